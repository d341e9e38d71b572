//! Every variant that is offered for a random region computes what the region does.
//!
//! `ACCTUNE_NESTS=FIRST..LAST` checks other seeds than the usual ones.

use std::ops::Range;

use acctune_loops::Level;

use crate::generator::Generator;
use crate::shuffle::{reversed, unprotected};
use crate::support::{planned, run, schedules};

const VARIANTS_PER_REGION: usize = 5;
const REGIONS_PER_PROGRAM: usize = 60;

/// A procedure that runs `body` on fresh data and prints a digest of the results.
fn procedure(name: &str, body: &str, fortran: bool) -> String {
    if fortran {
        format!(
            "subroutine {name}(n)
  implicit none
  integer :: n, i, j, k, s, m, t, r, w(0:39)
  integer :: a(0:39, 0:39), b(0:39, 0:39), c(0:39, 0:39), u(0:39), v(0:39), f(0:1599), x(0:39)
  call fill(a, b, c, u, v, f, x)
  s = 2; m = 1; t = 4; r = 5
{body}  call digest(a, b, u, v, f, s, m)
end subroutine\n"
        )
    } else {
        format!(
            "void {name}(int n)
{{
  int i, j, k, s = 2, m = 1, t = 4, r = 5, w[40];
  int a[40][40], b[40][40], c[40][40], u[40], v[40], f[1600], x[40];
  fill(a[0], b[0], c[0], u, v, f, x);
{body}  digest(a[0], b[0], u, v, f, s, m);
}}\n"
        )
    }
}

const C_HELPERS: &str = r#"#include <stdio.h>
void fill(int *a, int *b, int *c, int *u, int *v, int *f, int *x)
{
  for (int e = 0; e < 1600; e++) {
    a[e] = e * 37 % 23 * 41, b[e] = e * 53 % 997, c[e] = e * 29 % 7 * 150, f[e] = e * 71 % 991;
    u[e % 40] = e * 13 % 983, v[e % 40] = e * 17 % 5 * 200, x[e % 40] = e * e % 11;
  }
}
void digest(int *a, int *b, int *u, int *v, int *f, int s, int m)
{
  unsigned long sum = 0;
  for (int e = 0; e < 1600; e++)
    sum = ((((sum * 31 + a[e]) * 31 + b[e]) * 31 + u[e % 40]) * 31 + v[e % 40]) * 31 + f[e];
  printf("%lu %d %d\n", sum, s, m);
}
"#;

const FORTRAN_HELPERS: &str = "subroutine fill(a, b, c, u, v, f, x)
  integer :: a(0:1599), b(0:1599), c(0:1599), u(0:39), v(0:39), f(0:1599), x(0:39), e
  do e = 0, 1599
    a(e) = mod(e*37, 23)*41; b(e) = mod(e*53, 997); c(e) = mod(e*29, 7)*150; f(e) = mod(e*71, 991)
    u(mod(e, 40)) = mod(e*13, 983); v(mod(e, 40)) = mod(e*17, 5)*200; x(mod(e, 40)) = mod(e*e, 11)
  end do
end subroutine
subroutine digest(a, b, u, v, f, s, m)
  integer :: a(0:1599), b(0:1599), u(0:39), v(0:39), f(0:1599), s, m, e
  integer(8) :: sum
  sum = 0
  do e = 0, 1599
    sum = modulo(((((sum*31 + a(e))*31 + b(e))*31 + u(mod(e, 40)))*31 + v(mod(e, 40)))*31 + f(e), 1000000007_8)
  end do
  print *, sum, s, m
end subroutine
";

/// The usual size, and one at which most loops are empty.
const SIZES: [u32; 2] = [13, 1];

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("ACCTUNE_NESTS") else { return 0..60 };
    let (first, last) = range.split_once("..").expect("ACCTUNE_NESTS is FIRST..LAST");
    first.parse().unwrap()..last.parse().unwrap()
}

/// The texts to compare for one seed: the region as written, then variants and their reversals.
fn versions(seed: u64, fortran: bool) -> (Level, Vec<String>) {
    let region = Generator::region(seed, fortran);
    let planned =
        planned(if fortran { "nest.f90" } else { "nest.c" }, procedure("nest", &region, fortran));
    assert_eq!(planned.plan.race, None, "seed {seed}:\n{region}");
    let all = schedules(&planned.plan);
    let mut versions = vec![region];
    let stride = all.len().div_ceil(VARIANTS_PER_REGION).max(1);
    for (n, schedule) in all.iter().enumerate() {
        let text = String::from_utf8(planned.plan.render(&planned.file, schedule)).unwrap();
        let untouched = planned.plan.level == Level::Sizes;
        assert!(
            untouched || unprotected(&text, fortran).is_empty(),
            "seed {seed}: {:?} in\n{text}",
            unprotected(&text, fortran)
        );
        if n % stride == seed as usize % stride {
            versions.push(if n / stride % 4 == 3 { text } else { reversed(&text, fortran) });
        }
    }
    (planned.plan.level, versions)
}

fn check(fortran: bool) {
    let all: Vec<_> = seeds().map(|seed| (seed, versions(seed, fortran))).collect();
    let restructured = all.iter().filter(|(_, (level, _))| *level == Level::Restructure).count();
    let refused = all.iter().filter(|(_, (level, _))| *level < Level::Remap).count();
    assert!(
        restructured * 5 > all.len() && refused * 20 > all.len(),
        "{restructured} restructured, {refused} refused"
    );
    let mut compared = 0;
    for batch in all.chunks(REGIONS_PER_PROGRAM) {
        let offered = batch.iter().filter(|(_, (level, _))| *level >= Level::Remap);
        let texts: Vec<_> = offered
            .flat_map(|(seed, (_, texts))| {
                texts.iter().enumerate().map(move |(n, text)| (seed, n, text))
            })
            .collect();
        let (mut program, mut calls) =
            (if fortran { FORTRAN_HELPERS } else { C_HELPERS }.to_owned(), String::new());
        for (seed, n, text) in &texts {
            program += &procedure(&format!("v{seed}_{n}"), text, fortran);
            calls.extend(SIZES.map(|size| {
                format!("{}v{seed}_{n}({size});\n", if fortran { "call " } else { "" })
            }));
        }
        let printed = if fortran {
            run(
                "nests.f90",
                format!("{program}program main\n{calls}end\n").as_bytes(),
                &["-ffree-line-length-none"],
            )
        } else {
            run("nests.c", format!("{program}int main(void)\n{{\n{calls}}}\n").as_bytes(), &[])
        };
        let lines: Vec<_> = printed.lines().collect();
        let results: Vec<_> = lines.chunks(SIZES.len()).collect();
        assert_eq!(results.len(), texts.len());
        for (at, (seed, n, text)) in texts.iter().enumerate() {
            assert_eq!(
                results[at],
                results[at - n],
                "seed {seed}:\n{}became\n{text}",
                texts[at - n].2
            );
            compared += usize::from(*n > 0);
        }
    }
    println!("{} regions, {refused} refused, {compared} variants compared", all.len());
}

#[test]
fn every_variant_of_a_random_c_region_computes_the_same() {
    check(false);
}

#[test]
fn every_variant_of_a_random_fortran_region_computes_the_same() {
    check(true);
}

#[test]
fn reversing_a_loop_shows_a_dependence_that_running_it_in_order_hides() {
    let racy =
        "#pragma acc parallel loop gang\nfor (i = 2; i <= n; i += 1) {\nu[i] = u[i - 1] + 1;\n}\n";
    let procedures =
        procedure("forwards", racy, false) + &procedure("backwards", &reversed(racy, false), false);
    let program =
        format!("{C_HELPERS}{procedures}int main(void) {{ forwards(13); backwards(13); }}\n");
    let printed = run("racy.c", program.as_bytes(), &[]);
    assert_ne!(printed.lines().next(), printed.lines().nth(1));
}

#[test]
fn a_temporary_that_no_clause_names_is_noticed() {
    let text = "#pragma acc parallel loop gang private(r)\nfor (i = 2; i <= n; i += 1) {\nt = 1;\nr = 2;\n}\n";
    assert_eq!(unprotected(text, false), ["t".to_owned()].into());
}
