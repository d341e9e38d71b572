//! The part that an update takes, where the host's subscripts are not what they seem.

use crate::patches::patched;

fn updates(name: &str, text: String) -> Vec<String> {
    let text = patched("data", &[(name, text)]).remove(0);
    text.lines().filter_map(|line| Some(line.split_once("update ")?.1.to_owned())).collect()
}

fn in_c(top: &str, setup: &str, host: &str) -> Vec<String> {
    let text = format!(
        "{top}\nint main(int z) {{\ndouble a[16];\n{setup}\nfor (int t = 0; t < 9; t++) {{\n#pragma acc parallel loop
        for (int i = 0; i < 16; i++) a[i] = t;\n{host}\n}}\n}}\n"
    );
    updates("a.c", text)
}

fn in_fortran(top: &str, setup: &str, host: &str) -> Vec<String> {
    let text = format!(
        "module m\n{top}\nend module\nuse m\nreal(8), target :: a(16)\n{setup}\ndo k = 1, 9\n!$acc kernels\na = k
        !$acc end kernels\n{host}\nend do\nend\n"
    );
    updates("a.f90", text)
}

const WHOLE: [&str; 2] = ["self(a)", "device(a)"];

#[test]
fn an_index_that_changes_under_another_name_is_not_known() {
    let once = |body: &str| format!("for (int j = 0; j < 1; j++) {{ {body} }}");
    assert_eq!(in_c("", "int k = 0, l, *p = &l;", &once("*p += 1; a[k] = 1;")), ["device(a[k:1])"]);
    assert_eq!(in_c("", "int k = 0, *p = &k;", &once("*p += 1; a[k] = 1;")), WHOLE);
    let callback = "static int k; static void next(void) { k++; }";
    assert_eq!(in_c(callback, "void (*f)(void) = next;", &once("f(); a[k] = 1;")), WHOLE);
    let setup = "integer, target :: j\ninteger, pointer :: q\nq => j";
    assert_eq!(in_fortran("", setup, "do i = 1, 1\nq = q + 1\na(j) = 1\nend do"), WHOLE);
}

#[test]
fn only_whole_numbers_that_do_not_wrap_give_a_section() {
    assert_eq!(
        in_c("", "unsigned char k;", "for (int j = 0; j < 1; j++) { k = t + 256; a[k] = 1; }"),
        WHOLE
    );
    assert_eq!(in_c("", "real m = 2.5;", "for (int j = 0; j < m; j++) a[j] = 1;"), WHOLE);
    assert_eq!(in_fortran("", "", "a(size(a, kind=2) - k) = 1"), WHOLE);
}

#[test]
fn no_division_is_moved_out_of_a_loop_that_may_make_no_pass() {
    assert_eq!(in_c("", "", "for (int j = 0; j < z; j++) a[4 / z + j] = 1;"), WHOLE);
}

#[test]
fn a_pointer_with_gaps_is_never_named() {
    let pointer = |section: &str| format!("real(8), pointer :: q(:)\nq => a({section})");
    assert_eq!(in_fortran("", &pointer("2:16:3"), "q = 1"), WHOLE);
    let aim = "contains\nsubroutine aim(to, x)\nreal(8), pointer :: to(:)\nreal(8), target :: x(:)
        to => x(2:16:3)\nend subroutine";
    assert_eq!(in_fortran(aim, "real(8), pointer :: q(:)\ncall aim(q, a)", "q = 1"), WHOLE);
    assert_eq!(in_fortran("", &pointer("2:6"), "q = 1").last().unwrap(), "device(q) if_present");
}

#[test]
fn a_generic_name_may_mean_an_elemental_procedure() {
    let module = "interface set\nmodule procedure one, first\nend interface\ncontains
        elemental subroutine one(x)\nreal(8), intent(out) :: x\nx = 1\nend subroutine
        subroutine first(x)\nreal(4) :: x(:)\nx(1) = 1\nend subroutine";
    assert_eq!(in_fortran(module, "", "call set(a)"), WHOLE);
}
