//! Schedules that look legal and are not, each beside one that is.

use acctune_loops::Level;

use crate::support::{Planned, c, c_function, fortran, is_partitioned, planned, run, texts};

/// A C++ region with `body` in a gang loop, after some types and `before`.
fn cpp(before: &str, clauses: &str, body: &str) -> Planned {
    let types = "struct View { double *p, w[4]; int n; };\nstruct Link { View *next; };\n\
                 struct Triple { double &operator[](int); };";
    let head = "void f(int n, double *__restrict a, View *views, Link *links) {";
    let region = format!("#pragma acc parallel loop {clauses}\nfor (int i = 0; i < n; i++) {{");
    planned("a.cpp", format!("{types}\n{head}\n{before}\n{region}\n{body}\n}}\n}}\n"))
}

#[test]
fn a_private_variable_that_holds_a_pointer_keeps_its_loops_as_they_are() {
    for (before, clauses, body) in [
        ("View v;", "private(v)", "v.p = views[i].p;\nv.p[0] = 1;"),
        ("", "", "View v = views[i];\na[i] = v.p[0];"),
        ("", "", "Link l = links[i];\nl.next->w[0] = 1;"),
        ("", "", "Unseen u = links[i];\nu.p[0] = 1;"),
        ("double *rows[2];", "private(rows)", "rows[0] = a + i;\nrows[0][0] = 1;"),
        ("Triple t;", "private(t)", "t[0] = a[i];\na[i] = t[0];"),
    ] {
        let plan = cpp(before, clauses, body).plan;
        assert_eq!((plan.level, plan.race), (Level::Sizes, None), "{body}");
    }
    let plain = cpp("View v;", "private(v)", "v.w[0] = a[i];\na[i] = v.w[0];");
    assert!(plain.text(&["i:gang,vector"]).contains("private(v)"));
}

#[test]
fn a_standard_array_is_as_private_as_any_other() {
    let body = "for (int d = 0; d < 3; d++)\nt[d] = a[i];\na[i] = t[1];";
    let planned = cpp("std::array<double, 3> t;", "private(t)", body);
    assert_eq!(planned.structures(), ["as-written"]);
    assert!(planned.text(&["i:gang,vector"]).contains("private(t)"));
}

#[test]
fn an_extreme_is_no_reduction_where_storing_it_may_wrap() {
    let with = |best: &str, value: &str| {
        let inner = format!("for (j = 0; j < m; j++)\nif ({value} > top) top = {value};");
        let nest = format!("for (i = 0; i < n; i++) {{\n{best} top = 0;\n{inner}\na[i] = top;\n}}");
        is_partitioned(&c(&format!("#pragma acc parallel loop gang\n{nest}")), "j")
    };
    assert!(with("int", "x[j]") && with("long", "x[j] + i"));
    assert!(!with("short", "x[j]") && !with("unsigned", "x[j]") && !with("int", "(long)x[j] * i"));
}

#[test]
fn a_search_in_two_passes_still_passes_over_a_nan() {
    let search =
        "t = huge(t)\nk = 0\ndo j = 1, m\nif (g(j, i) < t) then\nt = g(j, i)\nk = j\nend if";
    let region = format!("!$acc parallel loop\ndo i = 1, n\n{search}\nend do\nx(i) = k\nend do");
    let text = fortran(&region).text(&["i:gang j@8:vector,two-pass"]);
    assert!(text.contains("if (g(j, i) < t) t = g(j, i)\n"), "{text}");
}

#[test]
fn a_result_is_not_read_by_gangs_while_others_reduce_it() {
    let with = |value: &str| {
        let nest = "for (i = 0; i < n; i++)\ns += t * a[i];";
        c(&format!("#pragma acc kernels\n{{\nt = {value};\n{nest}\n}}")).structures().join(" ")
    };
    assert_eq!([with("2 * s"), with("2 * m")], ["nests pieces-8", "parallel"]);
}

#[test]
fn a_global_is_not_read_again_after_a_call_that_may_change_it() {
    let splits = |array: &str| {
        let inner = "for (j = 0; j < 64; j++)\ng[i][j] = t;";
        let nest = format!("for (i = 0; i < n; i++) {{\nt = {array}[i];\ntouch(i);\n{inner}\n}}");
        let function = c_function(&format!("#pragma acc parallel loop gang\n{nest}"));
        let text =
            format!("double work[99];\n#pragma acc routine seq\nvoid touch(int);\n{function}");
        planned("a.c", text).structures().len() > 1
    };
    assert!(splits("b") && !splits("work"));
}

#[test]
fn every_copy_of_a_split_nest_has_the_declarations_that_it_names() {
    let declarations = "const int two = 2;\nstatic const double c[2] = {1, 2};\n\
                        k = x[i];\ndouble (*rows)[k] = 0;";
    let inner = "for (j = 0; j < 64; j++)\ng[i][j] = two * c[j & 1] + sizeof(*rows);";
    let nest = format!("for (i = 0; i < n; i++) {{\n{declarations}\na[i] = two;\n{inner}\n}}");
    let planned = c(&format!("#pragma acc parallel loop gang\n{nest}"));
    let split = planned.text(&["i:gang,vector", "i:gang j:vector"]);
    assert_eq!(split.matches("k = x[i];").count(), 1, "{split}");
    let program = format!("{}int main(void) {{}}\n", c_function(&split));
    assert_eq!(run("a.c", program.as_bytes(), &["-Werror=uninitialized"]), "");
}

#[test]
fn a_size_of_one_stays_where_it_may_be_all_that_keeps_a_loop_in_order() {
    let gangs_vary = |body: &str| {
        let region = "#pragma acc parallel loop gang num_gangs(1)\nfor (i = 1; i < n; i++)";
        texts(&c(&format!("{region}\n{body}"))).iter().any(|text| !text.contains("num_gangs(1)"))
    };
    assert!(!gangs_vary("a[i] += a[i - 1];") && !gangs_vary("a[x[i]] += 1;"));
    assert!(gangs_vary("a[i] += b[x[i]];"));
}

#[test]
fn independent_in_kernels_does_not_vouch_for_a_shared_scratch_array() {
    let with = |clauses: &str| {
        let nest = "for (i = 0; i < n; i++)\nif (a[i] > 0) {\nw[0] = a[i];\na[i] = w[0] * w[0];\n}";
        is_partitioned(&c(&format!("#pragma acc kernels loop independent {clauses}\n{nest}")), "i")
    };
    assert!(!with("") && with("private(w)"));
}

#[test]
fn an_element_is_not_stored_for_a_loop_that_may_leave_it_alone() {
    let with = |limit: &str, element: &str| {
        let inner = format!("for (j = 0; j < {limit}; j++)\n{element} += g[i][j];");
        let planned = c(&format!("#pragma acc parallel loop\nfor (i = 0; i < n; i++)\n{inner}"));
        texts(&planned).into_iter().find(|text| text.contains("a_sum")).unwrap()
    };
    assert!(with("i", "a[i - 1]").contains("if (i > 0) {\na_sum = a[i - 1];"));
    assert!(with("m", "a[i]").contains("if (m > 0) {\na_sum = a[i];"));
    assert!(!with("64", "a[i]").contains("if ("));
}

#[test]
fn a_new_scalar_has_the_kind_of_a_module_s_array_whatever_its_name_means_here() {
    let module = "module m\ninteger, parameter :: wp = 8\nreal(wp) y(9), g(9, 9)\nend module";
    let head = "subroutine f\nuse m, only: y, g\ninteger, parameter :: wp = 4";
    let nest = "do i = 1, 9\ndo j = 1, 9\ny(i) = y(i) + g(j, i)\nend do\nend do";
    let planned = planned("a.f90", format!("{module}\n{head}\n!$acc parallel loop\n{nest}\nend\n"));
    let schedule = planned.schedule(&["i:gang j@10:vector,scalar-sum"], Default::default());
    assert_eq!(
        planned.plan.declarations(&schedule),
        ["real(kind(y)) :: y_sum\n".to_owned()].into()
    );
}

#[test]
fn a_tab_fills_six_columns_of_fixed_form() {
    let sums = |blanks: usize| {
        let line = format!("\ty(i)=y(i)+{}g(j,i)", " ".repeat(blanks));
        let nest = format!("\tdo i=1,9\n\tdo j=1,9\n{line}\n\tend do\n\tend do");
        let head = "\tsubroutine f(y,g)\n\treal y(9),g(9,9)\n!$acc parallel loop";
        let planned = planned("a.f", format!("{head}\n{nest}\n\tend\n"));
        planned.placements().iter().any(|name| name.contains("scalar-sum"))
    };
    assert!(sums(48) && !sums(49));
}

#[test]
fn a_type_that_a_typedef_names_may_be_unsigned_or_narrow() {
    let with = |index: &str, best: &str, record: &str| {
        let search = format!("if (views[j].n >= best) {{\nbest = views[j].n;\n{record}\n}}");
        let inner = format!("for ({index} j = 0; j < n; j++)\n{search}");
        let body = format!("{best} best = 0;\nint at = 0;\n{inner}\na[i] = at + best;");
        let types = "typedef unsigned place;\ntypedef short level;";
        is_partitioned(&cpp(types, "gang", &body), "j")
    };
    assert!(with("int", "int", "at = j;") && !with("place", "int", "at = j;"));
    assert!(with("int", "int", "") && !with("int", "level", ""));
}

#[test]
fn a_choice_between_two_variables_to_set_keeps_its_loops_as_they_are() {
    let planned = cpp("double u, v;", "private(u, v)", "(i & 1 ? u : v) = a[i];");
    assert_eq!(planned.plan.level, Level::Sizes);
}

#[test]
fn a_region_that_names_a_common_block_keeps_its_loops_as_they_are() {
    let level = |clause: &str| {
        let head = "subroutine s(a)\nreal :: a(99)\ncommon /b/ t";
        let body = "do i = 1, 99\nt = a(i)\na(i) = t*t\nend do";
        planned("a.f90", format!("{head}\n!$acc parallel loop {clause}\n{body}\nend\n")).plan.level
    };
    assert_eq!(level("private(/b/)"), Level::Sizes);
    assert!(level("private(t)") > Level::Sizes);
}
