use crate::support::{effects, program};

fn in_c(body: &str) -> Vec<String> {
    let text = format!("#define N 64\nvoid f(int n, int k, double *a, double *b) {{\n{body}\n}}\n");
    effects(&program(&[("f.c", &text)]), "f")
}

fn in_fortran(body: &str) -> Vec<String> {
    let text =
        format!("subroutine f(n, k, a, b)\n integer n, k, i\n real a(n, n), b(n)\n{body}\nend\n");
    effects(&program(&[("f.f90", &text)]), "f")
}

#[test]
fn loops_sweep_their_subscripts() {
    let rows =
        "double r[n]; for (int j = 0; j < k; j++) for (int i = 0; i < n; i++) a[j*n + i] = 0;";
    assert_eq!(in_c(rows), ["Host Write a[0:k*n-1]="]);
    assert_eq!(in_c("for (int i = n; i > 0; i--) a[2*i] = 0;"), ["Host Write a[2:2*n]!"]);
    assert_eq!(
        in_fortran("do i = 2, n\n a(i, k) = b(i - 1)\n end do"),
        ["Host Read b[1:n-1]=", "Host Write a[2:n][k:k]="]
    );
}

#[test]
fn a_macro_stays_a_name() {
    assert_eq!(in_c("a[N - 1] = 0;"), ["Host Write a[N-1:N-1]="]);
}

#[test]
fn subscripts_are_given_in_the_values_at_the_start() {
    assert_eq!(in_c("k = k + 1; a[k] = 0;"), ["Host Write a[k+1:k+1]="]);
    assert_eq!(in_c("if (n) k = 0; a[k] = 0;"), ["Host Write a[:]!"]);
    assert_eq!(in_c("while (n--) { a[k] = 0; k++; }"), ["Host Write a[:]?"]);
}

#[test]
fn branches_and_early_exits_make_an_effect_unsure() {
    assert_eq!(in_c("if (n) return; a[0] = 0;"), ["Host Write a[0:0]?"]);
    assert_eq!(
        in_c("for (int i = 0; i < n; i++) { a[i] = 0; if (k) break; }"),
        ["Host Write a[0:n-1]?"]
    );
    assert_eq!(in_c("k = n > 0 && a[n] > 0;"), ["Host Read a[n:n]?"]);
}

#[test]
fn a_region_touches_the_device_and_copies_what_no_clause_names() {
    let region = "!$acc parallel loop copyin(b)\n do i = 1, n\n a(i, 1) = b(i)\n end do";
    let expected = [
        "Host Clause(CopyIn) b=",
        "Host Clause(Copy) a=",
        "Device Read b[1:n]=",
        "Device Write a[1:n][1:1]=",
    ];
    assert_eq!(in_fortran(region), expected);
}

#[test]
fn input_writes_and_output_reads() {
    let both = "read (5, *) b(1)\n print *, (a(i, 1), i = 1, k), size(b)";
    assert_eq!(in_fortran(both), ["Host Write b[1:1]?", "Host Read a[1:k][1:1]="]);
}

#[test]
fn libraries_touch_their_buffers_and_unseen_code_all_that_it_gets() {
    assert_eq!(
        in_c("memcpy(a + k, b, n * sizeof *a);"),
        ["Host Write a[k:n+k-1]=", "Host Read b[0:n-1]="]
    );
    assert_eq!(in_c("MPI_Send(&a[k], n, MPI_DOUBLE, 0, 0, world);"), ["Host Read a[k:n+k-1]="]);
    assert_eq!(in_c("mystery(a + k);"), ["Host Read a?", "Host Write a?", "unseen"]);
}

#[test]
fn what_goes_through_a_pointer_counts_for_its_targets() {
    assert_eq!(in_c("double *p = a; p[k] = 0;"), ["Host Write p[k:k]=", "Host Write a[k:k]="]);
    assert_eq!(in_c("double *p = a + n; p[k] = 0;"), ["Host Write p[k:k]=", "Host Write a!"]);
}

#[test]
fn calls_across_files_take_their_arguments() {
    let files = [
        ("main.c", "void row(double *x, int m);\nvoid f(double *a, int n) { row(a + n, n); }"),
        ("row.c", "void row(double *x, int m) { for (int i = 0; i < m; i++) x[i] = 0; }"),
    ];
    assert_eq!(effects(&program(&files), "f"), ["Host Write a[n:2*n-1]="]);
}

#[test]
fn a_recursive_procedure_is_out_of_sight() {
    let text = "void g(double *x) { g(x); }\nvoid f(double *a) { g(a); }";
    assert_eq!(
        effects(&program(&[("f.c", text)]), "f"),
        ["Host Read a?", "Host Write a?", "unseen"]
    );
}

#[test]
fn a_static_variable_does_not_start_afresh() {
    assert_eq!(in_c("static int at = 0; a[at] = 0;"), ["Host Write a[at:at]="]);
}

#[test]
fn a_subscript_of_a_dereferenced_pointer_is_read() {
    let text = "double f(double **p) { return (*p)[3]; }";
    assert_eq!(effects(&program(&[("f.c", text)]), "f"), ["Host Read p[:][:]!"]);
}

#[test]
fn a_substring_is_not_all_of_its_element() {
    let text = "subroutine f(h)\n character(4) h(9)\n h(3)(1:1) = 'x'\nend\n";
    assert_eq!(effects(&program(&[("f.f90", text)]), "f"), ["Host Write h[3:3]!"]);
}
