//! Common ways to write a legal loop, each beside a near miss that is not parallel.

use crate::support::{c, fortran, is_partitioned, planned};

/// The `j` loop around `body` is found to be parallel.
fn inner(before: &str, body: &str) -> bool {
    let nest =
        format!("for (i = 0; i < n; i++) {{\n{before}\nfor (j = 1; j < m; j++) {{\n{body}\n}}\n}}");
    is_partitioned(&c(&format!("#pragma acc parallel loop gang\n{nest}")), "j")
}

#[test]
fn names_in_parentheses_are_no_casts() {
    assert!(inner("", "a[(i)*(m)+(j)] = (b[j])*(b[j]) - (t)-(s) + (x[j])&(k);"));
    assert!(!inner("", "a[(i)*(m)+(j)] = a[(i)*(m)+(j)-1];"));
}

#[test]
fn a_for_that_does_not_count_may_lie_in_a_parallel_loop() {
    assert!(inner("", "t = 0;\nfor (k = 0; k < 9 && t < 4; k++) t += b[k];\ng[i][j] = k;"));
    assert!(inner("", "for (int l = 1; l < n; l *= 2) g[i][j] += l;"));
    assert!(!inner("k = 0;", "for (; k < 9 && b[k] < j; k++);\ng[i][j] = k;"));
    // `continue` goes straight to the step, which then reads the last iteration's `k`.
    assert!(!inner("k = 1;", "for (t = 0; t * t < 9; t += k) {\nif (x[j]) continue;\nk = j;\n}"));
}

#[test]
fn a_counter_may_be_stepped_inside_an_expression() {
    assert!(inner("", "k = j;\ng[i][j] = b[k++];\ng[i][j] += b[++k];"));
    assert!(!inner("k = 0;", "g[i][j] = b[k++];"));
}

#[test]
fn a_pointer_to_a_row_is_followed_into_its_array() {
    let rows = "double *row = a + i * m;\nconst double *in = &b[i * m];";
    assert!(inner(rows, "row[j] = 2 * row[j] + in[j - 1];"));
    assert!(inner("double *row = g[i];", "row[j] = b[j];"));
    assert!(!inner(rows, "row[j] = row[j - 1];"));
    assert!(!inner(rows, "row[j] = a[j];"));
    assert!(!inner("double *row = a + i * m, *next = a + i * m + 1;", "next[j] = row[j];"));
    assert!(!inner(&format!("{rows}\nif (x[i]) row = b;"), "row[j] = in[j - 1];"));
    assert!(!inner("", "double *own = a + i * m - j;\nown[j] = j;"));
}

#[test]
fn atomic_updates_by_one_operator_may_run_in_any_order() {
    let atomic =
        |clause: &str, statement: &str| format!("#pragma acc atomic {clause}\n{statement}");
    let add = atomic("", "a[x[j]] += b[j];");
    assert!(inner("", &format!("{add}\n{}", atomic("update", "a[0] = a[0] - 1;"))));
    for other in [
        atomic("", "a[0] *= 2;"),
        atomic("", "a[0] += a[1];"),
        atomic("write", "a[0] = j;"),
        atomic("capture", "g[i][j] = a[0] += 1;"),
        "g[i][j] = a[0];".into(),
    ] {
        assert!(!inner("", &format!("{add}\n{other}")), "{other}");
    }
}

#[test]
fn a_goto_to_the_end_of_a_loop_is_a_cycle() {
    let with = |label: u32| {
        let body = format!("if (g(i, j) < 0) go to {label}\ng(i, j) = 0\n10 continue");
        let nest = format!("do 20 j = 1, m\ndo 10 i = 1, n\n{body}\n15 t = 0\n20 continue");
        let planned = fortran(&format!("!$acc kernels\n{nest}\n!$acc end kernels"));
        ["j", "i"].map(|index| is_partitioned(&planned, index))
    };
    assert_eq!([with(10), with(20), with(15)], [[true, true], [true, false], [false, false]]);
}

#[test]
fn a_cpp_function_changes_only_what_it_may_take_by_reference() {
    let with = |callee: &str, directive: &str, call: &str| {
        let head = format!("#pragma acc routine seq\n{callee}\nvoid f(int n, int k, double *a) {{");
        let region =
            format!("#pragma acc {directive}\nfor (int i = 0; i < n; i++)\na[i] = {call};");
        is_partitioned(&planned("a.cpp", format!("{head}\n{region}\n}}\n")), "i")
    };
    assert!(with("int g(int);", "parallel loop", "g(i)"));
    assert!(with("int g(int v) { return v; }", "kernels loop independent", "g(k)"));
    assert!(!with("int g(int &v) { return ++v; }", "kernels loop independent", "g(k)"));
}

#[test]
fn a_pure_function_hides_only_reads_of_a_module() {
    let with = |prefix: &str, target: &str| {
        let function =
            format!("{prefix} real function g(v)\n!$acc routine seq\ng = v\nend function");
        let nest = format!("do i = 1, 9\n{target}(i) = g(t)\nend do");
        let caller =
            format!("subroutine f(a, t)\nreal a(9)\n!$acc kernels\n{nest}\n!$acc end kernels");
        let text =
            format!("module m\nreal u(9)\ncontains\n{function}\n{caller}\nend subroutine\nend\n");
        is_partitioned(&planned("a.f90", text), "i")
    };
    assert!(with("pure", "a") && with("elemental", "a"));
    assert!(!with("", "a") && !with("impure elemental", "a") && !with("pure", "u"));
}

#[test]
fn a_c_function_of_numbers_alone_hides_nothing() {
    let with = |functions: &str| {
        let nest = "#pragma acc kernels\nfor (int i = 0; i < 9; i++) a[i] = g(i, 2);";
        let top = "typedef float real;\nconst int k = 3;\nint count;\nfloat u[9];";
        let text = format!(
            "{top}\n{functions}\n#pragma acc routine(g) seq\nvoid f(float *a) {{\n{nest}\n}}\n"
        );
        is_partitioned(&planned("a.cpp", text), "i")
    };
    for contained in [
        "static real g(int v, const real w) { return v * w * k; }",
        "int g(int v, int w) { int n = 0, m = (v, w); while (n < m && v) n++; return n; }",
        "float h(float v) { return std::sqrt(v); }\nfloat g(int v, int w) { return fabsf(h(v)); }",
    ] {
        assert!(with(contained), "{contained}");
    }
    for open in [
        "int g(int v, int w);",
        "int g(int v, int w) { return count++; }",
        "int g(int v, int w) { { int count; } return count; }",
        "int g(int v, int w) { return unseen += v; }",
        "int g(int v, int w) { int n = fmax(v, unseen); return n; }",
        "int g(int v, int w) { return v, unseen++; }",
        "int g(int v, int w) { static int n; return n++; }",
        "int g(int v, int w) { int static n; return n++; }",
        "int g(int v, int w) { return u[v]; }",
        "int g(int v, int w) { return *u; }",
        "int g(long v, int w) { return *(int *)v; }",
        "int g(long v, int w) { int n, *p = v; return *p; }",
        "int g(int &v, int w) { return v++; }",
        "int g(int v, int w) { return rand(); }",
        "int exp2(int v) { return count++; }\nint g(int v, int w) { return exp2(v); }",
        "int g(int v, int w) { return v; }\nint g(long v, int w) { return count++; }",
    ] {
        assert!(!with(open), "{open}");
    }
}

#[test]
fn a_restrict_parameter_overlaps_only_what_may_be_derived_from_it() {
    let with = |x: &str, read: &str| {
        let nest =
            format!("#pragma acc kernels\nfor (int i = 0; i < 9; i++) y[i] = {read}[i + 1];");
        let heading = "struct m { float *val; };\nvoid f(struct m *m, float *restrict y)";
        is_partitioned(&planned("a.c", format!("{heading} {{\n{x};\n{nest}\n}}\n")), "i")
    };
    assert!(with("float *x = m->val", "x") && with("y[0] = 0", "m->val"));
    for derived in ["y", "y + 1", "&y[1]", "&(y[1])", "(float *)&y[1]", "0 ? 0 : &y[1]", "id(y)"] {
        assert!(!with(&format!("float *x = {derived}"), "x"), "{derived}");
        assert!(!with(&format!("m->val = {derived}"), "m->val"), "{derived}");
    }
}
