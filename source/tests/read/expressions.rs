use crate::sketch::{body, read};

fn fortran(value: &str) -> String {
    let text = format!(
        "subroutine s(a, p)\nuse elsewhere\nreal :: a(9, 9), f\n!$acc serial\nx = {value}\n!$acc end serial\nend\n"
    );
    body(&read("a.f90", text).regions[0].body).replacen("x = ", "", 1)
}

fn cpp(value: &str) -> String {
    let text = format!(
        "typedef float real;\nvoid f(int a, int b, int *p) {{\n#pragma acc serial\nx = {value};\n}}\n"
    );
    body(&read("a.cpp", text).regions[0].body).replacen("x = ", "", 1)
}

#[test]
fn fortran_powers_bind_before_signs_and_from_the_right() {
    assert_eq!(fortran("-b**2"), "Negate(Pow(b,2))");
    assert_eq!(fortran("(-b)**2"), "Pow(Negate(b),2)");
    assert_eq!(fortran("b**c**d"), "Pow(b,Pow(c,d))");
    assert_eq!(fortran("(b**c)**d"), "Pow(Pow(b,c),d)");
    assert_eq!(fortran("b - c - d*e"), "Sub(Sub(b,c),Mul(d,e))");
}

#[test]
fn fortran_literals_and_dotted_operators_are_told_apart() {
    assert_eq!(fortran("1.eq.i .AND. .not. 2.d0>.5_wp"), "And(Eq(1,i),Not(Gt(2.0,0.5)))");
    assert_eq!(fortran("1.e-3_wp-2_8"), "Sub(0.001,2)");
    assert_eq!(fortran("merge((/1, 2/), [3, 4], .true.)"), "merge([1,2],[3,4],true)");
}

#[test]
fn fortran_declarations_tell_arrays_from_functions() {
    assert_eq!(fortran("a(i, j) + f(i)"), "Add(a[i,j],f!(i))");
    assert_eq!(fortran("real(unseen(i), kind=8)"), "real(unseen[i],8)");
    assert_eq!(fortran("p%q(k)%r(:, 2:n:2)"), "p.q[k].r[::,2:n:2]");
    assert_eq!(fortran("sum(a(::2, 1))"), "sum(a[::2,1])");
}

#[test]
fn fortran_keywords_may_be_variables() {
    assert_eq!(fortran("type + do*if - end"), "Sub(Add(type,Mul(do,if)),end)");
}

#[test]
fn c_casts_are_told_from_parentheses() {
    assert_eq!(cpp("(real)-a"), "<real>Negate(a)");
    assert_eq!(cpp("(b)-a"), "Sub(b,a)");
    assert_eq!(cpp("(b)*a + (a*b)*(a)"), "Add(Mul(b,a),Mul(Mul(a,b),a))");
    assert_eq!(cpp("(unsigned long)a / (unseen_t)b"), "Div(<unsigned long>a,<unseen_t>b)");
    assert_eq!(cpp("static_cast<double>(a) + real(b)"), "Add(<double>a,<real>b)");
}

#[test]
fn cpp_names_lose_their_qualifiers() {
    assert_eq!(cpp("std::max<int>(this->n, ::m)"), "max(n,m)");
    assert_eq!(cpp("a < b ? *p : q->r.s[1][0x10]"), "If(Lt(a,b),*p,q.r.s[1,16])");
    assert_eq!(
        cpp("sqrtf(2.f) * other(&a) * v.size()"),
        "Mul(Mul(sqrtf(2.0),other!(&a)),size!(v))"
    );
}

#[test]
fn a_side_effect_inside_an_expression_is_opaque_and_writes() {
    assert_eq!(cpp("p[a++]"), "p[?!a]");
    assert_eq!(cpp("1 + (a = b)"), "Add(1,?!a,b)");
}

#[test]
fn a_fortran_sign_applies_to_the_whole_element() {
    assert_eq!(fortran("-a(i, j)"), "Negate(a[i,j])");
    assert_eq!(fortran("-f(i)*b"), "Mul(Negate(f!(i)),b)");
    assert_eq!(fortran("-p%q(k)%r"), "Negate(p.q[k].r)");
    assert_eq!(fortran("-a(i, j)**2"), "Negate(Pow(a[i,j],2))");
}
