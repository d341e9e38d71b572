//! Host code that reaches the elements of a kept array under another name.

use crate::patches::patched;

fn in_cpp(setup: &str, host: &str) -> String {
    let text = format!(
        "struct P {{ double x, v, w[2]; }};\nstruct Cursor {{ P *at; }};\nint main() {{\nstatic P all[12];
        {setup}\nfor (int t = 0; t < 3; t++) {{\n#pragma acc parallel loop copy(all[0:12])
        for (int i = 0; i < 12; i++) all[i].x += all[i].v;\n{host}\n}}\n}}\n"
    );
    patched("data", &[("a.cpp", text)]).remove(0)
}

fn in_fortran(procedures: &str, setup: &str, host: &str) -> String {
    let text = format!(
        "module m\ntype t\nreal :: x = 0, v = 1\nend type\ntype view\nreal, pointer :: p(:)\ntype(t), pointer :: at => null()
        end type\nreal, pointer :: kept(:)\ncontains\n{procedures}\nend module\nprogram p\nuse m\n{setup}
        do k = 1, 3\n!$acc kernels copy(a)\na = a\n!$acc end kernels\n{host}\nend do\nprint *, a\nend\n"
    );
    patched("data", &[("a.f90", text)]).remove(0)
}

fn assert_sends(text: &str, name: &str) {
    assert!(text.contains(&format!("update device({name}")), "{text}");
}

const STRUCTURES: &str =
    "type(t), target :: a(9)\ntype(t), pointer :: one\ntype(view) :: w\nreal, pointer :: v";

#[test]
fn a_member_of_one_element_is_part_of_its_array_in_cpp() {
    for (setup, host) in [
        ("", "for (auto &p : all) if (p.x > 2) p.v = -1;"),
        ("P &one = all[4];", "one.v = one.x;"),
        ("P &one = all[4];", "one.w[1] = 2;"),
        ("P &one = all[4]; double &v = one.v;", "v = 2;"),
        ("P *one = all + 4; double *w = one->w;", "w[1] = 2;"),
        ("Cursor c; c.at = &all[4];", "c.at->v = 2;"),
    ] {
        assert_sends(&in_cpp(setup, host), "all");
    }
    let apart = in_cpp("P other; P &one = other;", "one.v = 2;");
    assert!(apart.contains("acc data") && !apart.contains("update"), "{apart}");
}

#[test]
fn a_member_of_one_element_is_part_of_its_array_in_fortran() {
    for (setup, host) in [
        ("one => a(3)", "one%v = one%x"),
        ("w%at => a(3)", "w%at%v = 2"),
        ("one => a(3)\nv => one%v", "v = 2"),
        ("", "associate (own => a(3))\nown%v = 2\nend associate"),
    ] {
        assert_sends(&in_fortran("", &format!("{STRUCTURES}\n{setup}"), host), "a");
    }
}

#[test]
fn intent_out_gives_structures_their_default_values() {
    let text = |intent: &str, body: &str| {
        let wipe = format!(
            "subroutine wipe(c, n)\ntype(t), intent({intent}) :: c(:)\ninteger, intent(out) :: n\n{body}\nend subroutine"
        );
        in_fortran(&wipe, STRUCTURES, "call wipe(a, n)")
    };
    assert_sends(&text("out", ""), "a");
    assert!(text("inout", "").contains("acc data") && !text("inout", "").contains("update"));
    // No update can stand between the call and its region.
    let launches = text("out", "!$acc parallel loop\ndo i = 1, 9\nc(i)%x = c(i)%v\nend do");
    assert!(!launches.contains("acc data"), "{launches}");
}

#[test]
fn a_pointer_that_may_have_gaps_is_updated_by_its_target() {
    let register = "subroutine register(x)\nreal, target :: x(:)\nkept => x\nend subroutine";
    for (setup, host) in
        [("call register(a(2, :))", "kept(2:5) = 1"), ("w = view(a(3, :))", "w%p(2:5) = 1")]
    {
        let setup = format!("real, target :: a(4, 9)\ntype(view) :: w\n{setup}");
        assert_sends(&in_fortran(register, &setup, host), "a)");
    }
}

#[test]
fn the_real_parts_of_an_array_are_a_section_with_gaps() {
    let twice = "subroutine twice(x)\nreal :: x(9)\n!$acc kernels\nx = 2 * x\n!$acc end kernels\nend subroutine";
    assert!(!in_fortran(twice, "complex :: a(9)", "call twice(a%re)").contains("acc data"));
    assert_sends(&in_fortran("", "complex :: a(9)", "a(2:4)%im = 1"), "a");
}

#[test]
fn an_array_that_a_callee_shares_with_a_contained_procedure_is_left_alone() {
    let text = |shown: &str| {
        let step = format!(
            "subroutine step(f)\nreal :: f(9)\n!$acc kernels\nf = f + 1\n!$acc end kernels\ncall show()
            contains\nsubroutine show()\nprint *, {shown}\nend subroutine\nend subroutine"
        );
        in_fortran(&step, "real :: a(9)", "call step(a)")
    };
    assert!(!text("f(1)").contains("acc data"));
    assert!(text("1").contains("acc data"));
}
