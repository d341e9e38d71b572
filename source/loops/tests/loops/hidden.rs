//! Dependences that the text of a loop does not show, each beside a loop that has none.

use crate::support::{c, is_partitioned, planned, texts};

fn fortran(uses: &str, before: &str, body: &str, after: &str) -> bool {
    let head =
        format!("subroutine f(n, a, b, x)\n{uses}\ninteger n, x(n), i, j\nreal a(n), b(n), t");
    let region = format!("!$acc kernels\ndo i = 2, n\n{body}\nend do\n!$acc end kernels");
    is_partitioned(&planned("a.f90", format!("{head}\n{before}\n{region}\n{after}\nend\n")), "i")
}

fn cpp(before: &str, body: &str) -> bool {
    let head = "void f(int n, double *__restrict a, double *b) {";
    let region = format!("#pragma acc kernels\nfor (int i = 0; i < n; i++) {{\n{body}\n}}");
    is_partitioned(&planned("a.cpp", format!("{head}\n{before}\n{region}\n}}\n")), "i")
}

fn inner(before: &str, header: &str, body: &str, after: &str) -> bool {
    let nest =
        format!("for (i = 0; i < n; i++) {{\n{before}\nfor ({header}) {{\n{body}\n}}\n{after}\n}}");
    is_partitioned(&c(&format!("#pragma acc parallel loop gang\n{nest}")), "j")
}

#[test]
fn a_schedule_in_kernels_does_not_vouch_for_a_recurrence() {
    let with = |body: &str| {
        let region =
            format!("#pragma acc kernels loop gang\nfor (i = 9; i < n; i++) {{\n{body}\n}}");
        is_partitioned(&c(&region), "i")
    };
    for body in [
        "a[i] = a[i - 8];",
        "a[i] = a[i - m];",
        "a[i] = a[n - i];",
        "a[i] += a[m];",
        "a[i] = 1; a[i + m] = 2;",
        "a[x[i]] = b[i];",
        "a[i * m] += b[i - 1];",
        "for (j = 0; j < 64; j++) a[i * m + j] += g[i][j];",
        "if (b[i] > 0) a[0] = i;",
        "for (j = 0; j < i; j++) a[0] += b[j];",
        "for (j = 0; j < i; j++) a[i] -= g[i][j] * a[j];",
    ] {
        assert!(!with(body), "{body}");
    }
    for body in ["a[i * 3] += b[i - 1];", "a[i] += a[0];"] {
        assert!(with(body), "{body}");
    }
}

#[test]
fn an_array_out_of_sight_may_have_the_name_of_an_intrinsic() {
    assert!(!fortran("use far", "", "count(i) = count(i - 1) + 1", ""));
    assert!(!fortran("use far, only: scale", "", "scale(i) = 1\na(i) = scale(n)", ""));
    assert!(fortran("use far", "", "a(i) = count(x > i)", ""));
}

#[test]
fn a_statement_function_reads_what_it_names() {
    assert!(!fortran("", "real gamma\ngamma(j) = a(j - 1)", "a(i) = gamma(i)", ""));
    assert!(!fortran("", "gamma(j) = a(j - 1)", "a(i) = gamma(i)", ""));
    assert!(fortran("", "real gamma", "a(i) = gamma(b(i))", ""));
    assert!(!fortran("", "z(j) = t * j", "t = a(i)\nb(i) = t", "print *, z(1)"));
    assert!(fortran("", "z(t) = t * 2", "t = a(i)\nb(i) = t", "print *, z(1.0)"));
    assert!(fortran("", "a(n) = t", "t = a(i)\nb(i) = t", ""));
}

#[test]
fn the_size_of_an_expression_depends_on_its_values() {
    assert!(!fortran("", "", "x(i) = size(pack(a, x > 0))", ""));
    assert!(fortran("", "", "x(i) = size(x)", ""));
}

#[test]
fn a_cray_pointee_may_lie_anywhere() {
    assert!(!fortran("", "real p(*)\npointer (ip, p)", "a(i) = p(i - 1)", ""));
    assert!(fortran("", "real p(99)", "a(i) = p(i - 1)", ""));
}

#[test]
fn a_pointer_or_reference_may_be_aimed_before_the_region() {
    assert!(!cpp("b = a + 1;", "b[i] = a[i];"));
    assert!(!cpp("double l[99]; b = l + 1;", "b[i] = l[i];"));
    assert!(cpp("double l[99];", "b[i] = l[i] + a[i];"));
    assert!(!cpp("double &pivot = a[3];", "a[i] /= pivot;"));
    assert!(cpp("double pivot = a[3];", "a[i] /= pivot;"));
}

#[test]
fn a_cast_to_a_type_out_of_sight_hides_no_read() {
    assert!(!cpp("", "a[i] = (real)*a + 1;"));
    assert!(cpp("", "a[i] = (factor)*a[i];"));
}

#[test]
fn a_private_variable_may_be_used_through_a_pointer() {
    let (header, pointer) = ("j = 1; j < 64; j++", "double u[64], *p = u;\nu[0] = 1;");
    assert!(!inner(pointer, header, "u[j] = p[j - 1] + 1;", "a[i] = u[63];"));
    assert!(inner("double u[64];", header, "u[j] = b[j - 1] + 1;", "a[i] = u[63];"));
    assert!(!inner("double *p = &t;", header, "t = b[j];", "a[i] = *p;"));
    // The lanes may share `u`, but may not each get a copy.
    let nest = format!(
        "for (i = 0; i < n; i++) {{\n{pointer}\nfor ({header}) u[j] = b[j];\na[i] = p[9];\n}}"
    );
    let planned = c(&format!("#pragma acc parallel loop gang\n{nest}"));
    for text in texts(&planned) {
        assert!(!text.contains("private(u"), "{text}");
    }
}

#[test]
fn only_a_loop_of_the_form_that_compilers_take_is_partitioned() {
    let with = |header| inner("j = x[i];", header, "g[i][j] = 1;", "");
    for header in [
        "j = j + 1; j < m; j++",
        "j = 0; j < sqrt(m); j++",
        "j = 0; j < b[i]; j++",
        "j = 0; j != m; j++",
    ] {
        assert!(!with(header), "{header}");
    }
    assert!(with("j = 0; j < (int)sqrt(m); j++"));
}

#[test]
fn a_name_that_may_be_a_whole_array_stays_on_the_device() {
    let kernels = |statement: &str| {
        let region = format!("!$acc kernels\n{statement}\na = 1\na = a * t\n!$acc end kernels");
        let head = "subroutine f(n, a)\nuse far\ninteger n, i\nreal a(n), t";
        planned("a.f90", format!("{head}\n{region}\nend\n")).plan.structures[0].parts.len()
    };
    for statement in ["field = 0", "t = maxval(field)", "if (any(field > 0)) t = 1"] {
        assert_eq!(kernels(statement), 3, "{statement}");
    }
    assert_eq!(kernels("t = max(dt, 1.0)"), 2);
}

#[test]
fn a_split_keeps_what_the_clauses_wait_for_and_do() {
    let splits = |clauses: &str, between: &str| {
        let nest = "for (i = 0; i < n; i++)\na[i] = t;";
        let region = format!("#pragma acc kernels {clauses}\n{{\n{between}\n{nest}\n{nest}\n}}");
        c(&region).structures().contains(&"nests")
    };
    assert!(splits("wait(1)", "") && splits("async(k)", "") && splits("", "t = 2 * s;"));
    assert!(!splits("wait(1)", "t = 2 * s;"));
    assert!(!splits("async(k++)", ""));
}

#[test]
fn two_asynchronous_kernels_share_a_sum_only_on_the_device() {
    let splits = |clauses: &str| {
        let nest =
            "for (i = 0; i < n; i++) {\ns += a[i];\nfor (j = 0; j < m; j++)\ns += g[i][j];\n}";
        c(&format!("#pragma acc parallel loop reduction(+:s) {clauses}\n{nest}")).structures().len()
            > 1
    };
    assert!(splits("") && splits("async present(s)") && !splits("async"));
}

#[test]
fn namesakes_in_other_scopes_are_other_variables() {
    let with = |globals: &str, body: &str| {
        let region = format!("#pragma acc kernels\nfor (int i = 1; i < n; i++)\n{body}");
        let text = format!("{globals}\nvoid f(int n, int m, double *a) {{\n{region}\n}}\n");
        is_partitioned(&planned("a.cpp", text), "i")
    };
    let two = "namespace p { const int K = 1; }\nnamespace q { const int K = 0; }";
    assert!(!with(two, "a[i] = a[i - p::K];"));
    assert!(!with(two, "a[i + q::K] = a[i + p::K];"));
    assert!(!with(&format!("{two}\nusing namespace p;"), "a[i] = a[i - K];"));
    assert!(!with("namespace p { int m; }", "a[i + m] = a[i + p::m];"));
    assert!(!with("", "a[i + sizeof(int)] = a[i + sizeof(char)];"));
    assert!(with(two, "a[i + p::K] = std::max(a[i + p::K], 1.0);"));
}

#[test]
fn a_last_value_may_be_read_by_a_roundabout_way() {
    let with = |before: &str, after: &str| {
        let region =
            "#pragma acc kernels\nfor (int i = 0; i < n; i++) {\nt = a[i];\na[i] = t * t;\n}";
        let text =
            format!("void f(int n, double *a) {{\ndouble t;\n{before}\n{region}\n{after}\n}}\n");
        is_partitioned(&planned("a.cpp", text), "i")
    };
    for before in ["double *q = &(t);", "double &q{t};", "auto q = std::ref(t);"] {
        assert!(!with(before, "show(q);"), "{before}");
    }
    assert!(!with("", "#pragma acc serial\nt = 1;\nshow(t);"));
    assert!(with("", "t = 1;\nshow(t);"));
    assert!(!fortran("", "", "t = a(i)\nb(i) = t", "read (*, *, end=9) j\nt = 0\n9 print *, t"));
}

#[test]
fn a_last_value_may_be_read_by_lines_that_are_out_of_sight() {
    let after = |lines: &str| fortran("", "", "t = a(i)\nb(i) = t", lines);
    assert!(!after("include 'absent.inc'") && !after("!$ print *, t"));
    assert!(after("!$ print *, n") && after("!$omp flush (t)"));
    let contained = |declaration| format!("contains\nsubroutine g\n{declaration}\nprint *, t\nend");
    assert!(!after(&contained("real u")) && after(&contained("real t")));
    let with = |after: &str| {
        let region = "for (i = 0; i < n; i++) {\nt = a[i];\na[i] = t * t;\n}";
        is_partitioned(&c(&format!("#pragma acc kernels\n{region}\n{after}")), "i")
    };
    assert!(!with("#include \"absent.h\"") && with("#define K 1"));
}

#[test]
fn one_fortran_array_may_have_two_names() {
    let with = |uses: &str, before: &str, after: &str| {
        let region = "!$acc kernels\ndo i = 2, 9\nu(i) = v(i - 1)\nend do\n!$acc end kernels";
        let module = "module m\nreal v(9), w(9)\nend module";
        let text = format!(
            "{module}\nsubroutine f\n{uses}\ninteger i\n{before}\n{region}\n{after}\nend\n"
        );
        is_partitioned(&planned("a.f90", text), "i")
    };
    assert!(!with("use m, only: u => v, v", "", ""));
    assert!(with("use m, only: u => w, v", "", ""));
    assert!(!with("use m", "associate (u => v)", "end associate"));
}

#[test]
fn a_variable_of_a_fortran_block_is_not_its_namesake_outside() {
    let block = |name: &str| format!("block\nreal {name}\n{name} = a(i)\na(i) = {name}\nend block");
    let carried = "t = t/2\nb(i) = t";
    assert!(!fortran("", "", &format!("{}\n{carried}", block("t")), ""));
    assert!(fortran("", "", &format!("{0}\n{0}", block("u")), ""));
}

#[test]
fn bit_fields_share_their_bytes() {
    let with = |members: &str| {
        let region = "for (int i = 1; i < n; i++) {\np[i].u = 1;\np[i - 1].v = 0;\n}";
        let head = format!("struct s {{ {members}; }} p[99];\nvoid f(int n) {{");
        is_partitioned(&planned("a.c", format!("{head}\n#pragma acc kernels\n{region}\n}}\n")), "i")
    };
    assert!(!with("unsigned u : 1, v : 1") && with("unsigned u, v"));
}

#[test]
fn a_last_value_outlives_a_parallel_region_and_needs_no_declaration_to_be_kept() {
    let with = |before: &str, after: &str| fortran("", before, "u = a(i)\nb(i) = u", after);
    assert!(!with("", "!$acc parallel\nu = 1\n!$acc end parallel\nprint *, u"));
    assert!(with("", "!$acc parallel\nu = 1\nb(1) = u\n!$acc end parallel"));
    assert!(!with("namelist /group/ u", "write (*, group)"));
    assert!(!with("data u /1.0/\nprint *, u", "") && !with("save\nprint *, u", ""));
    assert!(with("real w(3)\ndata (w(i), i = 1, 3) /3*1.0/", ""));
}
