//! Every way that is offered to fuse a random run of regions computes what the run does, whichever
//! way round its iterations go. Each region is right by construction; many pairs are wrong to fuse.
//!
//! `ACCTUNE_RUNS=FIRST..LAST` checks other seeds than the usual ones.

use std::fmt::Write;

use acctune_loops::{Assessment, Level, assess};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::running::printed;
use crate::support::{offers_of, program};

struct Generator {
    random: ChaCha8Rng,
    fortran: bool,
    depth: usize,
    kernels: bool,
    text: String,
}

impl Generator {
    fn run(seed: u64, fortran: bool) -> String {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (depth, kernels) = (random.random_range(1..=2), random.random_bool(0.25));
        let mut this = Self { random, fortran, depth, kernels, text: String::new() };
        let together = kernels && this.chance(0.7);
        if together {
            this.open("kernels");
        }
        for _ in 0..this.random.random_range(2..=4) {
            this.nest(together);
        }
        if together {
            this.close("kernels");
        }
        this.text
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn line(&mut self, c: &str, fortran: &str) {
        writeln!(self.text, "{}", if self.fortran { fortran } else { c }).unwrap();
    }

    fn directive(&mut self, words: &str) {
        self.line(&format!("#pragma acc {words}"), &format!("!$acc {words}"));
    }

    fn open(&mut self, words: &str) {
        self.directive(words);
        self.line("{", "");
    }

    fn close(&mut self, construct: &str) {
        self.line("}", &format!("!$acc end {construct}"));
    }

    fn assign(&mut self, target: &str, value: &str) {
        self.line(&format!("{target} = {value};"), &format!("{target} = {value}"));
    }

    fn header(&mut self, index: &str, first: &str, last: &str) {
        let test = if self.chance(0.3) { format!("< {last} + 1") } else { format!("<= {last}") };
        self.line(
            &format!("for ({index} = {first}; {index} {test}; {index}++) {{"),
            &format!("do {index} = {first}, {last}"),
        );
    }

    /// An element of `array`. With `shift`, it may belong to another iteration.
    fn element(&mut self, array: &str, indices: &[&str], shift: bool) -> String {
        let mut subscript = |level: usize| {
            let offset = if shift { self.pick(&["", " + 1", " - 1"]) } else { "" };
            indices.get(level).map_or("3".to_owned(), |index| format!("{index}{offset}"))
        };
        let (outer, inner) = (subscript(0), subscript(1));
        if self.fortran {
            format!("{array}({inner}, {outer})")
        } else {
            format!("{array}[{outer}][{inner}]")
        }
    }

    fn nest(&mut self, inside: bool) {
        let names =
            self.pick(&[["i", "j", "k"], ["i", "j", "k"], ["j", "i", "k"], ["k", "j", "i"]]);
        let depth = if self.chance(0.1) { 3 - self.depth } else { self.depth };
        let (indices, spare) = (&names[..depth], names[2]);
        let target = self.pick(&["a", "b", "c", "w"]);
        let sum = self.chance(0.25).then(|| self.pick(&["s", "r"]));
        let temporary = self.chance(0.3);
        let local = temporary && !self.fortran && self.chance(0.5);
        if let Some(sum) = sum.filter(|_| !inside && self.chance(0.5)) {
            self.assign(sum, "0");
        }
        let mut clauses = sum.map_or(String::new(), |sum| format!(" reduction(+:{sum})"));
        let collapsed = depth == 2 && self.chance(0.7);
        let divided = depth == 2 && !collapsed && self.chance(0.7);
        let private = if temporary && !local && (self.kernels || self.chance(0.5)) {
            " private(t)"
        } else {
            ""
        };
        let inner = format!("loop vector{clauses}{private}");
        clauses += if collapsed { " collapse(2)" } else { "" };
        clauses += if divided { "" } else { private };
        let construct = if self.kernels { "kernels" } else { "parallel" };
        let separate = !inside && sum.is_none() && self.chance(0.2);
        if separate {
            self.open(construct);
        }
        let opening = if inside || separate { "" } else { construct };
        self.directive(format!("{opening} loop{clauses}").trim_start());
        for (level, index) in indices.iter().enumerate() {
            if level == 1 && divided {
                self.directive(&inner);
            }
            let (first, last) = self.pick(&[
                ("2", "n"),
                ("2", "n"),
                ("2", "n"),
                ("2", "n"),
                ("1", "n + 1"),
                ("3", "n"),
                ("2", "m"),
            ]);
            self.header(index, first, last);
        }
        let operand = |this: &mut Self| {
            let array = this.pick(&["a", "b", "c", "w"]);
            let shift = array != target && this.chance(0.6);
            this.element(array, indices, shift)
        };
        let mut value = format!("{} + {}", operand(self), indices[0]);
        if temporary {
            self.assign(if local { "int t" } else { "t" }, &value);
            if self.chance(0.4) {
                self.line(
                    &format!("for ({spare} = 1; {spare} < 3; {spare}++) t += {spare};"),
                    &format!("do {spare}=1, 2; t = t + {spare}; end do"),
                );
            }
            value = "2*t".into();
        } else if self.chance(0.15) {
            value = format!(
                "{value} + {}",
                self.pick(&["t", if sum == Some("s") { "r" } else { "s" }])
            );
        }
        if self.chance(0.07) {
            self.line(
                &format!("if ({} == 4) continue;", indices[0]),
                &format!("if ({} == 4) cycle", indices[0]),
            );
        }
        let (element, other) = (self.element(target, indices, false), operand(self));
        self.assign(&element, &format!("{value} - {other}"));
        if let Some(sum) = sum {
            self.assign(sum, &format!("{sum} + {element}"));
        }
        indices.iter().for_each(|_| self.line("}", "end do"));
        if separate {
            self.close(construct);
        }
    }
}

/// The procedure `run`. Nothing but its regions reads `w`, which they may find unset.
fn procedure(body: &str, fortran: bool) -> String {
    if fortran {
        format!(
            "subroutine run(n, m)\ninteger :: n, m, i, j, k, s, r, t\n\
             integer :: a(0:15, 0:15), b(0:15, 0:15), c(0:15, 0:15)\ninteger, save :: w(0:15, 0:15)\n\
             call fill(a, b, c)\ns = 2; r = 3; t = 5\n{body}call digest(a, b, c, s, r)\nend subroutine\n"
        )
    } else {
        format!(
            "void run(int n, int m)\n{{\nint i, j, k, s = 2, r = 3, t = 5;\nint a[16][16], b[16][16], c[16][16];\n\
             static int w[16][16];\nfill(a[0], b[0], c[0]);\n{body}digest(a[0], b[0], c[0], s, r);\n}}\n"
        )
    }
}

const C_HELPERS: &str = r#"#include <stdio.h>
void fill(int *a, int *b, int *c)
{
  for (int e = 0; e < 256; e++) a[e] = e * 37 % 23, b[e] = e * 53 % 97, c[e] = e * e % 31;
}
void digest(int *a, int *b, int *c, int s, int r)
{
  unsigned long sum = 0;
  for (int e = 0; e < 256; e++) sum = ((sum * 31 + a[e]) * 31 + b[e]) * 31 + c[e];
  printf("%lu %d %d\n", sum, s, r);
}
"#;

const FORTRAN_HELPERS: &str = "subroutine fill(a, b, c)
  integer :: a(256), b(256), c(256), e
  do e = 1, 256
    a(e) = mod(e*37, 23); b(e) = mod(e*53, 97); c(e) = mod(e*e, 31)
  end do
end subroutine
subroutine digest(a, b, c, s, r)
  integer :: a(256), b(256), c(256), s, r, e
  integer(8) :: sum
  sum = 0
  do e = 1, 256
    sum = modulo(((sum*31 + a(e))*31 + b(e))*31 + c(e), 1000000007_8)
  end do
  print *, sum, s, r
end subroutine
";

/// Runs backwards each loop that [`Generator::header`] wrote, all of which are parallel. It reads
/// only the text, and so shares no mistake with the analysis.
fn reversed(text: &str) -> String {
    let reverse = |line: &str| {
        if let Some((index, range)) =
            line.trim().strip_prefix("do ").and_then(|it| it.split_once(" = "))
        {
            let (first, last) = range.split_once(", ")?;
            return Some(format!("do {index} = {last}, {first}, -1"));
        }
        let parts: Vec<_> =
            line.trim().strip_prefix("for (")?.strip_suffix("++) {")?.split("; ").collect();
        let (index, first) = parts[0].split_once(" = ")?;
        let (test, limit) = parts[1][index.len() + 1..].split_once(' ')?;
        let beyond = i32::from(test == "<");
        Some(format!("for ({index} = {limit} - {beyond}; {index} >= {first}; {index}--) {{"))
    };
    text.lines().map(|line| reverse(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// What each procedure prints for three sizes, one of which leaves some loops empty. None makes a
/// count negative, since GCC multiplies those of a collapsed nest as they are.
fn results(procedures: &[String], fortran: bool) -> Vec<String> {
    let (mut text, mut calls) =
        (String::from(if fortran { FORTRAN_HELPERS } else { C_HELPERS }), String::new());
    for (number, procedure) in procedures.iter().enumerate() {
        text += &procedure.replacen("run(", &format!("run{number}("), 1);
        let call = if fortran { "call " } else { "" };
        calls.extend(
            ["9, 12", "12, 6", "2, 4"].map(|sizes| format!("{call}run{number}({sizes});\n")),
        );
    }
    let output = match fortran {
        true => printed("runs.f90", &format!("{text}program main\n{calls}end\n")),
        false => printed("runs.c", &format!("{text}int main(void)\n{{\n{calls}}}\n")),
    };
    let lines: Vec<_> = output.lines().collect();
    assert_eq!(lines.len(), 3 * procedures.len());
    lines.chunks(3).map(<[_]>::concat).collect()
}

fn check(fortran: bool) {
    let range = std::env::var("ACCTUNE_RUNS").unwrap_or("0..80".into());
    let (first, last) = range.split_once("..").expect("ACCTUNE_RUNS is FIRST..LAST");
    let seeds = first.parse::<u64>().unwrap()..last.parse().unwrap();
    let (mut procedures, mut originals, mut fused, mut refused) = (Vec::new(), Vec::new(), 0, 0);
    for seed in seeds.clone() {
        let text = procedure(&Generator::run(seed, fortran), fortran);
        let revision = program(if fortran { "run.f90" } else { "run.c" }, &text);
        let offers = offers_of("fusion", &revision);
        refused += usize::from(offers.iter().flat_map(|offer| &offer.refusals).any(|it| it.proven));
        let most = offers.iter().map(|offer| offer.candidates.len()).max().unwrap_or(0);
        if most == 0 {
            continue;
        }
        fused += 1;
        let original = procedures.len();
        procedures.push(text);
        for rank in 0..most {
            let next =
                revision.revise(offers.iter().filter_map(|it| it.candidates.get(rank))).unwrap();
            let text = String::from_utf8(next.files[0].bytes.clone()).unwrap();
            // A lost `private` is a race, which one thread does not show. It must stay tunable, too.
            for id in next.ids().filter(|&id| next.members(id).count() > 1) {
                let Assessment { level, held_back } =
                    assess(&next.files[0], id.region, next.dialect);
                assert!(level >= Level::Remap, "seed {seed}: {held_back:?} in\n{text}");
            }
            procedures.extend([reversed(&text), text]);
        }
        originals.resize(procedures.len(), (seed, original));
    }
    assert!(fused.min(refused) * 5 > seeds.count(), "{fused} runs fused, {refused} refused");
    let results = results(&procedures, fortran);
    for (at, (seed, original)) in originals.into_iter().enumerate() {
        assert_eq!(
            results[at], results[original],
            "seed {seed}:\n{}became\n{}",
            procedures[original], procedures[at]
        );
    }
    println!("{fused} runs fused, {refused} refused, {} procedures compared", procedures.len());
}

#[test]
fn every_fusion_of_a_random_c_run_computes_the_same() {
    check(false);
}

#[test]
fn every_fusion_of_a_random_fortran_run_computes_the_same() {
    check(true);
}

#[test]
fn reversing_shows_a_wrong_fusion_that_running_in_order_hides() {
    let (open, first, second) =
        ("for (i = 2; i <= n; i++) {\n", "a[i][3] = i;\n", "b[i][3] = a[i - 1][3];\n");
    let apart = procedure(&format!("{open}{first}}}\n{open}{second}}}\n"), false);
    let joined = procedure(&format!("{open}{first}{second}}}\n"), false);
    let results = results(&[apart, reversed(&joined), joined], false);
    assert!(results[0] == results[2] && results[0] != results[1]);
}
