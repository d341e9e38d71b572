//! Collapsed loops run the iterations that exist and no others, whatever their counts.

use acctune_loops::{Dialect, plan};

use std::collections::BTreeSet;

use crate::support::{Planned, c, fortran, planned, run, schedules, texts};

/// Every variant that collapses loops.
fn collapsed(planned: &Planned) -> Vec<String> {
    let flat = |text: &String| text.contains("collapse") && !text.contains("worker");
    texts(planned).into_iter().filter(flat).filter(|text| !text.contains("static")).collect()
}

/// Runs each nest as written and in every collapsed form, for sizes that empty any of its loops.
fn check_c(name: &str, nests: &[(&str, [&str; 2])]) {
    let (mut program, mut calls) = ("#include <stdio.h>\n#include <stddef.h>\n".to_owned(), 0);
    let mut main = String::new();
    for (sizes, [outer, inner]) in nests {
        let function = |name: usize, region: &str| {
            format!(
                "long f{name}({sizes} n, {sizes} m, int step) {{\nstatic int g[64][64];\n\
                 long s = 0;\n{region}return s;\n}}\n"
            )
        };
        let nest = format!(
            "for ({outer})\n  for ({inner})\n    s += g[j + 9][i + 9] + 1000 + 30 * i + j;\n"
        );
        let region = format!("#pragma acc parallel loop gang reduction(+:s)\n{nest}");
        let variants = collapsed(&planned(name, function(0, &region)));
        assert!(variants.len() >= 2, "{nest}");
        let first = calls;
        for text in [nest.clone()].iter().chain(&variants) {
            program += &function(calls, text);
            let least = if *sizes == "int" { -7 } else { 1 };
            main += &format!(
                "for (int n = {least}; n < 9; n++) for (int m = {least}; m < 9; m++)\n\
                 if (f{calls}(n, m, 2) != f{first}(n, m, 2)) printf(\"f{calls} %d %d\\n\", n, m);\n"
            );
            calls += 1;
        }
    }
    program += &format!("int main(void) {{\n{main}}}\n");
    assert_eq!(run(name, program.as_bytes(), &[]), "", "{program}");
}

#[test]
fn collapsed_c_loops_with_negative_counts_run_nothing() {
    let nests = [
        ("int", ["int i = 1; i < n - 1; i++", "int j = 1; j < m - 1; j++"]),
        ("int", ["int i = 0; i < n; i++", "long j = 0; j <= m; ++j"]),
        ("int", ["int i = n - 2; i >= 0; i--", "int j = m; j > 2; j -= 2"]),
        ("int", ["int i = m; n >= i; i += 3", "int j = n; j < 4; j++"]),
        ("int", ["int i = n; i > 1; i -= step", "int j = 3; j < m; j += step"]),
        ("size_t", ["size_t i = 2; i < n - 1; i++", "size_t j = 2; j < m - 1; j++"]),
        ("unsigned", ["int i = n - 3; i >= 0; i--", "int j = m - 3; j > 0; j--"]),
    ];
    check_c("nests.c", &nests);
    check_c("nests.cpp", &nests[..3]);
}

/// The same in Fortran. Each case is its declarations and its region.
fn check_fortran(name: &str, cases: &[(&str, String)], flags: &[&str]) {
    let (mut program, mut main, mut calls) = (String::new(), String::new(), 0);
    for (declarations, region) in cases {
        let procedure = |name: usize, region: &str| {
            format!(
                "      subroutine f{name}(nn, mm, s)\n      integer nn, mm, s, g(-9:9, -9:9)\n\
                 {declarations}\n      n = nn\n      m = mm\n      g = 0\n{region}      \
                 s = sum(g)\n      end\n"
            )
        };
        let planned = planned(name, procedure(0, region));
        let variants = collapsed(&planned);
        let added =
            schedules(&planned.plan).into_iter().flat_map(|own| planned.plan.declarations(&own));
        let added = String::from_iter(added.collect::<BTreeSet<_>>());
        assert!(!variants.is_empty(), "{region}");
        let first = calls;
        for text in [region.replace("$acc", " acc")].iter().chain(&variants) {
            program += &procedure(calls, text).replace("-9:9)\n", &format!("-9:9)\n{added}"));
            main += &format!(
                "      call f{calls}(n, m, k)\n      call f{first}(n, m, l)\n      \
                 if (k /= l) print *, {calls}, n, m\n"
            );
            calls += 1;
        }
    }
    program += &format!(
        "      program main\n      do n = -7, 8\n      do m = -7, 8\n{main}      end do\n      \
         end do\n      end\n"
    );
    assert_eq!(run(name, program.as_bytes(), flags), "", "{program}");
}

fn fortran_nest(outer: &str, inner: &str) -> String {
    format!(
        "!$acc parallel loop gang copy(g)\n      do {outer}\n      do {inner}\n      \
         g(i, j) = g(i, j) + 1000 + 30*i + j\n      end do\n      end do\n"
    )
}

#[test]
fn collapsed_fortran_loops_with_negative_counts_run_nothing() {
    let interior = || fortran_nest("i = 2, n - 1", "j = 2, m - 1");
    let section = |target| format!("!$acc kernels\n      {target} = 7\n!$acc end kernels\n");
    let cases = [
        ("", interior()),
        ("", fortran_nest("j = n, 2, -1", "i = m - 1, n, -2")),
        ("", fortran_nest("i = 1, n, 1 + abs(m)", "j = 1, m")),
        ("      integer(8) :: n, m", interior()),
        ("      integer :: max(9, 9)", interior()),
        ("      max = 3", interior()),
        ("", section("g(2:n - 1, 2:m - 1)")),
        ("", section("g(n:2, m:2)")),
    ];
    check_fortran("nests.f90", &cases, &["-std=f2008"]);
}

#[test]
fn a_new_bound_stays_within_the_columns_of_fixed_form() {
    let wide = |index: &str, size: &str| format!("{index} = 2,{:>57}", format!("{size} - 1"));
    let numbered = |control: &str| format!("{control:<63}00001230");
    let cases = [
        ("", fortran_nest(&wide("i", "n"), &wide("j", "m"))),
        ("", fortran_nest(&numbered("i = 2, n - 1"), &numbered("j = 2, m - 1"))),
    ];
    check_fortran("nests.f", &cases, &[]);
}

#[test]
fn a_new_bound_is_written_as_the_author_writes() {
    let nest = |outer: &str, inner: &str| {
        let region = format!("{outer}\n{inner}\ng(i, j) = 0\nend do\nend do");
        fortran(&format!("!$acc parallel loop\n{region}")).text(&["j*i:gang,vector"])
    };
    assert!(
        nest("do j = 2, m - 1", "do i = 2, n").contains("do j = 2, max(m - 1, 1)\ndo i = 2, n\n")
    );
    assert!(nest("DO j=k-1,m+1", "DO i=2,n").contains("DO j=k-1,MAX(m+1,k-2)\n"));
    let region = "for (i = 1; i < n - 1; i++)\nfor (j = 1; j < m - 1; j++)\ng[i][j] = 0;";
    let text = c(&format!("#pragma acc parallel loop\n{region}")).text(&["i*j:gang,vector"]);
    assert!(text.contains("i < (n > 2 ? n - 1 : 1); i++)\nfor (j = 1; j < m - 1;"), "{text}");
}

#[test]
fn bounds_are_kept_where_no_new_pair_of_counts_can_be_negative() {
    let nest = |clauses: &str, outer: &str| {
        let loops = format!("do j = {outer}\ndo i = 2, n - 1\ng(i, j) = 0\nend do\nend do");
        fortran(&format!("!$acc parallel loop {clauses}\n{loops}"))
    };
    let keeps = |clauses: &str, outer: &str| {
        nest(clauses, outer).text(&["j*i:gang,vector"]).contains(&format!("do j = {outer}\n"))
    };
    for outer in ["1, 8", "k, k + 1", "1, size(g, 2)", "lbound(g, 2), ubound(g, 2)", "2, max(m, 1)"]
    {
        assert!(keeps("", outer), "{outer}");
    }
    assert!(keeps("collapse(2)", "2, m - 1"));
    assert!(!keeps("", "2, size(g, 2)") && !keeps("", "1, m"));
    let mut other = nest("", "2, m - 1");
    other.plan = plan(&other.file, 0, Dialect::Nvhpc);
    assert!(other.text(&["j*i:gang,vector"]).contains("do j = 2, m - 1\n"));
    let region = "for (i = 0; i < n; i++)\nfor (j = 0; j < m; j++)\ng[i][j] = 0;";
    let mapped = c(&format!("#pragma acc parallel loop copy(g[0:n])\n{region}"));
    assert!(mapped.text(&["i*j:gang,vector"]).contains(region));
}

#[test]
fn two_loops_of_unknown_direction_are_not_collapsed() {
    let region = "do j = 1, m, k\ndo i = 1, n, k\ng(i, j) = 0\nend do\nend do";
    let planned = fortran(&format!("!$acc parallel loop\n{region}"));
    assert!(planned.offers("j:gang i:vector") && collapsed(&planned).is_empty());
}

#[test]
fn loops_are_not_collapsed_where_their_indices_may_not_count_all_iterations() {
    let collapses = |index: &str, clauses: &str, term: &str| {
        let nest = format!("for ({index} i = 0; i < n; i++)\nfor ({index} j = 0; j < n; j++)");
        let region = format!("#pragma acc parallel loop reduction(+:s) {clauses}\n{nest}");
        c(&format!("{region}\ns += {term};")).offers("i*j:gang,vector")
    };
    assert!(collapses("int", "", "g[i][j]") && collapses("int", "", "a[i * n + j]"));
    assert!(!collapses("short", "", "g[i][j]"));
    assert!(!collapses("int", "", "a[i] * a[j]") && !collapses("int", "", "a[x[i] ^ x[j]]"));
    assert!(collapses("long", "", "a[i] * a[j]") && collapses("int", "collapse(2)", "a[i] * a[j]"));
}
