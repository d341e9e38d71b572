//! Findings that one region shows by itself.

use acctune_lint::{Coverage, lint};
use acctune_loops::Dialect;
use acctune_source::{ParseOptions, parse};

use crate::{NONE, codes_in, found_in, read};

fn c_loop(extension: &str, above: &str, body: &str) -> Vec<&'static str> {
    let head = "void f(int n, float *__restrict a, float *__restrict b) {\nint k = 0;";
    let nest = format!(
        "#pragma acc parallel loop present(a[0:n], b[0:n])\nfor (int i = 0; i < n; i++) {{\n{body}\n}}"
    );
    codes_in(&format!("a.{extension}"), &format!("{above}\n{head}\n{nest}\n}}\n"))
}

fn fortran_loop(above: &str, declared: &str, body: &str) -> Vec<&'static str> {
    let nest = format!("!$acc parallel loop present(a, z)\ndo i = 1, n\n{body}\nend do");
    let head = format!("subroutine s(n, a, z)\n{declared}\nreal a(n)\ncomplex z(n)\nk = 0");
    codes_in("a.f90", &format!("{above}\n{head}\n{nest}\nend\n"))
}

#[test]
fn a_complex_constant_may_be_stored_by_every_iteration() {
    for constant in ["(0.0, 0.0)", "(-1.d0, +2_8)", "(one, one)", "2 * (0., 1.)"] {
        let body = format!("z(1) = {constant}");
        assert_eq!(fortran_loop("", "real, parameter :: one = 1", &body), NONE, "{constant}");
    }
    assert_eq!(fortran_loop("", "", "z(1) = (0., 1.) * i"), ["carried-dependence"]);
}

#[test]
fn commas_in_template_arguments_do_not_end_a_declarator() {
    let above = "#pragma acc routine seq\ntemplate <class T, int N> T g(T x) { return x; }";
    for declaration in [
        "float u = g<float, 2>(a[i]), v = 1;",
        "float u = ns::h<pair<int, int>, 1 + 1>(a[i]), v = 1;",
        "float u, v; u = g<float, 2>(a[i]), v = 1;",
        "float u = i < n, v = k > (i);",
    ] {
        assert_eq!(c_loop("cpp", above, &format!("{declaration}\nv *= u; b[i] = v;")), NONE);
    }
}

#[test]
fn a_routine_directive_before_a_lambda_belongs_to_it() {
    let after = "float g(float x) { return x; }";
    for lambda in [
        "#pragma acc routine vector\nauto wipe = [](float *p) { *p = 0; };",
        "auto wipe =\n#pragma acc routine vector\n[](float *p) { *p = 0; };",
    ] {
        let above = format!("{lambda}\n{after}");
        let with = |call: &str| {
            let nest =
                format!("#pragma acc parallel loop vector\nfor (int i = 0; i < 9; i++) {call};");
            codes_in("a.cpp", &format!("{above}\nvoid f() {{\nfloat a[9];\n{nest}\n}}\n"))
        };
        assert_eq!(with("a[i] = g(a[i])"), NONE);
        assert_eq!(with("wipe(&a[i])"), ["level-order"]);
    }
}

#[test]
fn a_running_index_is_an_error_in_all_its_spellings() {
    for body in [
        "b[k++] = a[i];",
        "b[++k] = a[i];",
        "b[k] = a[i]; k += 2;",
        "k = k + 1; b[k] = a[i];",
        "if (a[i] > 0) b[k++] = a[i];",
        "for (int j = 0; j < 3; j++) { b[k] = a[i]; k++; }",
        "*b++ = a[i];",
    ] {
        assert_eq!(c_loop("c", "", body), ["carried-dependence"], "{body}");
    }
    assert_eq!(fortran_loop("", "", "a(k + 1) = i\nk = k + 1"), ["carried-dependence"]);
}

#[test]
fn an_index_that_each_iteration_restarts_or_captures_does_not_run() {
    for body in [
        "k = 2 * i; b[k++] = 1; b[k++] = 2;",
        "int m = 2 * i; b[m++] = 1;",
        "int m;\n#pragma acc atomic capture\nm = k++;\nb[m] = a[i];",
    ] {
        assert_eq!(c_loop("c", "", body), NONE, "{body}");
    }
}

#[test]
fn a_callee_in_sight_needs_a_routine_directive() {
    let call = "b[i] = g(a[i]);";
    assert_eq!(c_loop("c", "float g(float);", call), ["missing-routine"]);
    assert_eq!(c_loop("c", "#pragma acc routine seq\nfloat g(float);", call), NONE);
    assert_eq!(c_loop("c", "#include \"unseen.h\"", call), NONE);
    assert_eq!(c_loop("c", "static float g(float x) { return x; }", call), NONE);
    assert_eq!(c_loop("c", "float sqrtf(float);", "b[i] = sqrtf(a[i]);"), NONE);

    let module = |directive: &str| {
        format!(
            "module m\ncontains\nreal function g(x)\n{directive}\ng = x\nend function\nend module"
        )
    };
    assert_eq!(fortran_loop(&module(""), "use m", "a(i) = g(a(i))"), ["missing-routine"]);
    assert_eq!(fortran_loop(&module("!$acc routine seq"), "use m", "a(i) = g(a(i))"), NONE);
    assert_eq!(fortran_loop("", "", "call h(a(i))"), ["missing-routine"]);
    assert_eq!(fortran_loop("", "real, external :: h", "a(i) = h(a(i))"), ["missing-routine"]);
    assert_eq!(fortran_loop("", "real h", "a(i) = h(a(i))"), ["missing-routine"]);
    assert_eq!(fortran_loop("", "!$acc routine(h) seq", "call h(a(i))"), NONE);
    assert_eq!(fortran_loop("", "use unseen", "call h(a(i))"), NONE);
    assert_eq!(fortran_loop("", "", "call random_number(a(i))"), NONE);
    let inline = "subroutine s(a)\nreal a(9), g\ng(x) = 2 * x\n!$acc parallel loop\ndo i = 1, 9\na(i) = g(a(i))\nend do\nend\n";
    assert_eq!(codes_in("a.f90", inline), NONE);
}

#[test]
fn what_gcc_rejects_depends_on_its_version() {
    let with = |compiler: &str, directive: &str| {
        let text = format!("real a(9)\n!$acc {directive}\nend\n");
        let options = ParseOptions::from_flags(&[compiler.to_owned()]);
        let file = parse("a.f90".as_ref(), text.into_bytes(), &options);
        lint(&file, Dialect::Gcc).into_iter().map(|it| it.message).collect::<Vec<_>>()
    };
    let readonly = "enter data copyin(readonly: a)";
    assert_eq!(with("gfortran", readonly), ["GCC 12 rejects `readonly:`"]);
    assert_eq!(with("/opt/bin/x86_64-linux-gnu-gfortran-14", readonly), NONE);
    assert_eq!(with("gfortran-15", "set device_num(0)"), ["GCC 15 rejects the `set` directive"]);
    assert_eq!(with("gfortran-16", "set device_num(0)"), NONE);
}

#[test]
fn few_gangs_matter_only_over_much_work() {
    let with = |clauses: &str, outer: &str, inner: &str| {
        let nest = format!(
            "do j = 1, {outer}\n!$acc loop vector\ndo i = 1, {inner}\na(i, j) = 0\nend do\nend do"
        );
        codes_in(
            "a.f90",
            &format!(
                "subroutine s(a, n)\nreal a(n, n)\n!$acc parallel loop gang {clauses}\n{nest}\nend\n"
            ),
        )
    };
    assert_eq!(with("", "3", "n"), ["few-gangs"]);
    assert_eq!(with("num_gangs(4)", "n", "n"), ["few-gangs"]);
    assert_eq!(with("", "3", "64"), NONE);
    assert_eq!(with("", "n", "n"), NONE);
}

#[test]
fn tiny_kernels_count_only_in_an_unbroken_synchronous_run() {
    let with = |clauses: &str, count: &str, between: &str| {
        let kernel = format!(
            "#pragma acc parallel loop {clauses}\nfor (int i = 0; i < {count}; i++) a[i] += 1;\n"
        );
        let run = [&*kernel; 3].join(between);
        lint(&read("a.c", format!("float a[64];\nvoid f(int n) {{\n{run}}}\n")), Dialect::Gcc)
    };
    let [advice] = &with("", "64", "// next\n")[..] else { panic!() };
    assert!(advice.help.contains("`acctune a.c --kernel l_3 --kernel l_6 --kernel l_9`"));
    assert_eq!(with("async", "64", "").len() + with("", "n", "").len(), 0);
    assert_eq!(with("", "64", "g();\n"), []);
}

#[test]
fn a_comment_allows_the_finding_on_its_line_or_in_the_region_below() {
    let with = |above: &str, beside: &str| {
        let sum = |beside: &str| {
            format!("#pragma acc parallel loop\nfor (int i = 0; i < n; i++)\ns += i; {beside}")
        };
        found_in(
            "a.c",
            &format!("void f(int n, int s) {{\n{above}\n{}\ng();\n{}\n}}\n", sum(beside), sum("")),
        )
    };
    let (first, second) = ((5, "missing-reduction"), (9, "missing-reduction"));
    assert_eq!(with("", ""), [first, second]);
    assert_eq!(with("", "// acctune: allow(missing-reduction) one thread"), [second]);
    assert_eq!(with("/* acctune: allow(few-gangs, missing-reduction) */", ""), [second]);
    assert_eq!(with("// acctune: allow(few-gangs)", ""), [first, second]);
    assert_eq!(with("// acctune: allow(reduction)", ""), [(2, "unknown-allow"), first, second]);
}

#[test]
fn coverage_counts_what_was_not_checked() {
    let region = |body: &str| format!("!$acc serial\n{body}\n!$acc end serial\n");
    let text =
        format!("{}{}#ifdef X\n{}#endif\nend\n", region("x = 1"), region("print *, x"), region(""));
    let expected = Coverage { checked: 1, not_understood: 1, not_compiled: 1 };
    assert_eq!(Coverage::of(&read("a.F90", text)), expected);
}

#[test]
fn an_argument_is_a_copied_constant_only_if_some_caller_may_give_one() {
    let with = |argument: &str| {
        let kernel =
            "subroutine s(n, a)\nreal a(9)\n!$acc kernels\na(n) = 1\n!$acc end kernels\nend";
        let between = "subroutine t(m, a)\nreal a(9)\ncall s(m, a)\nend";
        let main =
            format!("real a(9)\nparameter (last = 9)\nread *, k\ncall t({argument}, a)\nend");
        codes_in("a.f90", &format!("{kernel}\n{between}\n{main}\n"))
    };
    assert_eq!([with("1"), with("last")], [["copied-constant"]; 2]);
    assert_eq!([with("k"), with("k + 1")], [NONE; 2]);
}
