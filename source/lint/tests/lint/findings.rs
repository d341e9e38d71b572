use acctune_lint::{lint, reference};
use acctune_loops::Dialect::{self, Gcc, Nvhpc};
use acctune_source::SourceFile;

use crate::{NONE, read, stored};

fn found(file: &SourceFile, dialect: Dialect) -> String {
    let lines = lint(file, dialect)
        .into_iter()
        .map(|f| format!("{} {} {}", f.line, f.severity.name(), f.code));
    lines.collect::<Vec<_>>().join(", ")
}

/// The codes for statements inside a C function.
fn c(text: &str) -> Vec<&'static str> {
    let head = "#pragma acc routine vector\nvoid lanes(void);\nfloat g[9][9], h[9];\nvoid f(int n, float a[9][9], float *restrict p) {\nint i, j;";
    lint(&read("a.c", format!("{head}\n{text}\n}}\n")), Gcc).iter().map(|f| f.code.name()).collect()
}

fn fortran(text: &str) -> Vec<&'static str> {
    let file = read("a.f90", format!("subroutine s(n, a, b)\nreal a(n), b(n)\n{text}\nend\n"));
    lint(&file, Gcc).iter().map(|f| f.code.name()).collect()
}

#[test]
fn each_hazard_gets_the_findings_that_its_comment_names() {
    for (name, expected) in [
        ("collapsed_recurrence.f90", "9 error carried-dependence"),
        ("legacy_minimum.f90", "9 warning legacy-directive, 15 warning stale-extreme"),
        ("loose_collapse.c", "4 error loose-collapse"),
        ("missing_reduction.c", "9 error missing-reduction"),
        ("missing_wait.f90", "12 warning missing-wait"),
        ("overwritten_sum.c", "9 warning overwritten-sum"),
        ("private_outer_index.f90", "10 error hidden-value"),
        ("scalars_in_create.c", "7 warning launch-size, 9 error shared-scalar"),
        ("shared_scratch.f90", "11 error shared-scratch"),
        ("sibling_gang_loops.c", "8 error sibling-gangs"),
    ] {
        assert_eq!(found(&stored(&format!("tests/hazards/{name}")), Gcc), expected, "{name}");
    }
}

#[test]
fn a_reduction_that_nvidia_infers_is_only_a_warning_there() {
    assert_eq!(
        found(&stored("tests/hazards/missing_reduction.c"), Nvhpc),
        "9 warning missing-reduction"
    );
}

#[test]
fn the_cases_have_no_errors_and_only_their_slow_patterns() {
    for (name, expected) in [
        ("atax/atax.c", "15 warning strided-vector, 26 warning strided-vector"),
        ("dft/dft.c", "12 warning serial-kernels, 13 warning launch-size"),
        ("life/life.c", ""),
        ("nearest/nearest.f90", ""),
        ("turbulence/turbulence.f90", ""),
    ] {
        assert_eq!(found(&stored(&format!("../../benches/cases/{name}")), Gcc), expected, "{name}");
    }
}

#[test]
fn lanes_stride_only_where_there_are_lanes_and_a_long_enough_loop_for_them() {
    let strides = |construct: &str, width: u32| {
        let text = format!(
            "void f(int n, double (*restrict a)[{width}]) {{\n#pragma acc {construct} loop independent gang vector copy(a[0:n])\nfor (int i = 0; i < n; i++)\nfor (int j = 0; j < {width}; j++) a[i][j] = 0;\n}}\n"
        );
        crate::found_in("a.c", &text).contains(&(3, "strided-vector"))
    };
    assert!(strides("parallel", 64));
    assert!(!strides("parallel", 3));
    assert!(!strides("kernels", 64));
}

#[test]
fn a_pointer_needs_a_section_and_an_array_does_not() {
    let with = |clauses: &str, target: &str| {
        c(&format!("#pragma acc parallel loop {clauses}\nfor (i = 0; i < n; i++) {target} = 1;"))
    };
    assert_eq!(with("copyout(a)", "a[0][i]"), ["pointer-mapped"]);
    assert_eq!(with("copyout(a[0:9][0:9])", "a[0][i]"), NONE);
    assert_eq!(with("copyout(g) default(present)", "g[0][i]"), NONE);
    assert_eq!(with("default(present)", "p[i]"), ["pointer-default"]);
    assert_eq!(with("default(present) present(p[0:n])", "p[i]"), NONE);
}

#[test]
fn collapse_needs_a_rectangle() {
    let with = |limit: &str| {
        c(&format!(
            "#pragma acc parallel loop collapse(2)\nfor (i = 0; i < n; i++) {{ for (j = 0; j < {limit}; j++) g[i][j] = 1; }}"
        ))
    };
    assert_eq!(with("i"), ["loose-collapse"]);
    assert_eq!(with("n"), NONE);
}

#[test]
fn what_gcc_miscompiles_is_reported() {
    let with = |clause: &str, rows: &str| {
        let nest = format!("for (i = 0; i < {rows}; i++) for (j = 0; j < 9; j++) g[i][j] = 1;");
        c(&format!("#pragma acc parallel loop {clause}\n{nest}"))
    };
    assert_eq!(with("collapse(2) num_gangs(256 * 256)", "n"), ["gang-overflow"]);
    assert_eq!(with("collapse(2) num_gangs(65535)", "n"), NONE);
    assert_eq!(with("collapse(2) num_gangs(n)", "n"), NONE);
    for (tile, rows) in [("tile(3, 4)", "n"), ("tile(4, 3)", "8"), ("tile(*, *)", "8")] {
        assert_eq!(with(tile, rows), ["partial-tile"], "{tile}");
    }
    assert_eq!(with("tile(3, 4)", "8"), NONE);
    assert_eq!(with("tile(3, 1)", "n"), NONE);
}

#[test]
fn a_gang_may_reuse_its_own_array_and_its_lanes_may_not() {
    let with = |levels: &str| {
        let nest = "for (i = 0; i < n; i++) { h[1] = p[i]; p[i] = h[0] + h[1]; }";
        c(&format!("#pragma acc parallel loop {levels} firstprivate(h)\n{nest}"))
    };
    assert_eq!(with("gang"), NONE);
    assert_eq!(with("gang vector"), ["shared-scratch"]);
}

#[test]
fn levels_must_nest_in_order() {
    let with = |outer: &str, inside: &str| {
        c(&format!("#pragma acc parallel loop {outer}\nfor (i = 0; i < n; i++) {{\n{inside}\n}}"))
    };
    let inner = "#pragma acc loop worker\nfor (j = 0; j < n; j++) g[j][i] = 1;";
    assert_eq!(with("vector", inner), ["level-order"]);
    assert_eq!(with("gang", inner), NONE);
    assert_eq!(with("gang vector", "lanes();"), ["level-order"]);
    assert_eq!(with("gang", "lanes();"), NONE);
}

#[test]
fn misspelt_and_unfinished_directives_are_named() {
    assert_eq!(c("#pragma acc paralel loop\nfor (;;);"), ["malformed"]);
    assert_eq!(c("#pragma acc serial copyinn(h)\nh[0] = 1;"), ["unknown-clause"]);
    assert_eq!(c("#pragma acc serial copy(h\nh[0] = 1;"), ["malformed"]);
    assert_eq!(c("_Pragma(\"acc serial\")\nh[0] = 1;"), ["generated"]);
    assert_eq!(fortran("!$acc parallel\na = 1"), ["malformed"]);
}

#[test]
fn forms_that_gcc_rejects_are_warnings() {
    let with = |clauses: &str, end: &str| {
        fortran(&format!("!$acc parallel loop {clauses}\ndo i = 1, n\na(i) = 1\nend do\n{end}"))
    };
    assert_eq!(with("", "!$acc end parallel"), ["gcc-rejects"]);
    assert_eq!(with("gang vector(128)", ""), ["gcc-rejects"]);
    assert_eq!(with("gang(static:1) vector", "!$acc end parallel loop"), NONE);
}

#[test]
fn a_wait_or_a_shared_queue_orders_two_regions() {
    let with = |between: &str, clauses: &str| {
        let nest = |statement: &str| format!("do i = 1, n\n{statement}\nend do");
        fortran(&format!(
            "!$acc parallel loop async(1)\n{}\n{between}\n!$acc parallel loop {clauses}\n{}",
            nest("a(i) = 1"),
            nest("b(i) = a(i)")
        ))
    };
    assert_eq!(with("", ""), ["missing-wait"]);
    assert_eq!(with("!$acc wait(3)", "async(2)"), ["missing-wait"]);
    assert_eq!(with("!$acc wait(1)", "async(2)"), NONE);
    assert_eq!(with("", "async(2) wait(1)"), NONE);
    assert_eq!(with("", "async(1)"), NONE);
}

#[test]
fn kernels_may_copy_back_an_argument_that_is_a_constant() {
    let with = |clauses: &str| {
        fortran(&format!("!$acc kernels loop {clauses}\ndo i = 1, n\na(i) = 1\nend do"))
    };
    assert_eq!(with(""), ["copied-constant", "serial-kernels"]);
    assert_eq!(with("copyin(n)"), ["serial-kernels"]);
}

#[test]
fn gangs_inside_a_time_loop_must_keep_to_their_own_elements() {
    let with = |read: &str| {
        let nest =
            |statement: &str| format!("!$acc loop gang vector\ndo i = 2, n\n{statement}\nend do");
        fortran(&format!(
            "!$acc parallel\ndo k = 1, 9\n{}\n{}\nend do\n!$acc end parallel",
            nest(&format!("b(i) = {read}")),
            nest("a(i) = b(i)")
        ))
    };
    assert!(
        with("a(i - 1)").iter().any(|code| matches!(*code, "missing-barrier" | "sibling-gangs"))
    );
    assert_eq!(with("a(i)"), NONE);
}

#[test]
fn nvidias_compare_directive_is_no_error() {
    assert_eq!(fortran("!$acc compare(a)"), ["gcc-rejects"]);
}

#[test]
fn a_threshold_is_no_stale_extreme() {
    let with = |start: &str| {
        fortran(&format!(
            "!$acc serial\nt = {start}\ndo i = 1, n\nif (a(i) < t) b(1) = i\nend do\n!$acc end serial"
        ))
    };
    assert_eq!(with("huge(t)"), ["stale-extreme"]);
    assert_eq!(with("0.5"), NONE);
}

#[test]
fn the_manual_lists_todays_codes() {
    let table = reference();
    assert!(
        include_str!("../../../../docs/lint.md").contains(&table),
        "put this table in docs/lint.md:\n{table}"
    );
}
