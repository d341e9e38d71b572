//! Which loops are proven parallel, and what their variables are.

use acctune_loops::Dialect;
use acctune_loops::analysis::{Analysis, LoopVerdict, Operator, Stride, VariableClass};

use crate::support::{Planned, c, fortran, planned};

/// One letter for each loop: Proven, Vouched for, Forbidden or Unknown.
fn verdicts(planned: &Planned) -> String {
    let letter = |verdict: &LoopVerdict| match verdict {
        LoopVerdict::Proven => 'P',
        LoopVerdict::Promised => 'V',
        LoopVerdict::Forbidden(_) => 'F',
        LoopVerdict::Unknown(_) => 'U',
    };
    Analysis::of(&planned.file, 0, Dialect::Gcc)
        .loops
        .iter()
        .map(|facts| letter(&facts.verdict))
        .collect()
}

fn one_loop(body: &str) -> Planned {
    c(&format!("#pragma acc kernels\nfor (i = 0; i < n; i++) {{\n{body}\n}}"))
}

fn two_loops(body: &str) -> String {
    verdicts(&one_loop(&format!("for (j = 0; j < m; j++) {{\n{body}\n}}")))
}

#[test]
fn subscripts_of_one_loop_are_compared_exactly() {
    for (body, verdict) in [
        ("a[i] = a[i] + b[i + 1];", "P"),
        ("a[i] = a[i + 1];", "F"),
        ("a[2 * i] = a[2 * i + 1];", "P"),
        ("a[i] = a[i + n];", "P"),
        ("a[i] = a[i + n - 1];", "U"),
        ("a[i] = a[i + m];", "U"),
        ("a[0] += b[i];", "F"),
        ("a[x[i]] = b[i];", "U"),
        ("a[i] = b[x[i]];", "P"),
        ("a[i / 2] = b[i];", "U"),
        ("k = i + 1; a[k] = a[i + 1];", "P"),
        ("unsigned char low = i; a[low] = b[i];", "U"),
        ("double *row = a + 1; row[i] = a[i];", "U"),
        ("if (b[i] > 0) break; a[i] = 1;", "F"),
        ("if (b[i] > 0) continue; a[i] = 1;", "P"),
        ("a[i] = unseen(b[i]);", "U"),
    ] {
        assert_eq!(verdicts(&one_loop(body)), verdict, "{body}");
    }
}

#[test]
fn flattened_subscripts_are_independent_only_where_rows_cannot_overlap() {
    assert_eq!(two_loops("a[i * m + j] += 1;"), "PP");
    assert_eq!(two_loops("a[j * n + i] += 1;"), "PP");
    assert_eq!(two_loops("a[i * n + j] += 1;"), "UP");
    assert_eq!(two_loops("a[i * m + j] = a[(i - 1) * m + j];"), "FP");
    assert_eq!(two_loops("for (k = 0; k < 9; k++) a[(i * m + j) * 9 + k] = 1;"), "PPP");
    assert_eq!(two_loops("for (k = 0; k < 10; k++) a[(i * m + j) * 9 + k] += 1;"), "UUP");
}

#[test]
fn triangular_bounds_keep_a_pivot_row_apart_from_the_rest() {
    let lu = c(
        "#pragma acc kernels\nfor (k = 0; k < n; k++)\nfor (i = k + 1; i < n; i++)\nfor (j = k + 1; j < n; j++)\ng[i][j] -= g[i][k] * g[k][j];",
    );
    assert_eq!(verdicts(&lu), "UPP");
}

#[test]
fn pointers_may_overlap_unless_restrict_says_otherwise() {
    let copy = |head: &str| {
        planned(
            "t.c",
            format!(
                "void f({head}\n#pragma acc kernels\nfor (int i = 0; i < 99; i++)\na[i] = b[i];\n}}\n"
            ),
        )
    };
    let unknown = copy("double *a, double *b) {");
    assert_eq!(verdicts(&unknown), "U");
    let refusal = unknown.plan.refusals[0].to_string();
    assert!(
        refusal.contains("`restrict`: `a[i]` is written on line 4 and `b[i]` is read on line 4"),
        "{refusal}"
    );
    assert_eq!(verdicts(&copy("double *restrict a, double *b) {")), "P");
    assert_eq!(verdicts(&copy("double *restrict a) { double *b = a + 1;")), "U");
}

#[test]
fn members_are_apart_unless_they_are_pointers() {
    let copy = |attribute: &str| {
        let types = format!(
            "type t\n real, {attribute} :: u(:), v(:)\nend type\ntype(t) :: p\ninteger :: i"
        );
        verdicts(&planned(
            "t.f90",
            format!(
                "subroutine f(p)\n{types}\n!$acc kernels\ndo i = 2, 9\np%u(i) = p%v(i - 1)\nend do\n!$acc end kernels\nend\n"
            ),
        ))
    };
    assert_eq!(copy("allocatable"), "P");
    assert_eq!(copy("pointer"), "U");
}

#[test]
fn a_promise_holds_unless_it_is_refuted() {
    let promised = |clause: &str, body: &str| {
        verdicts(&c(&format!("#pragma acc kernels loop {clause}\nfor (i = 0; i < n; i++)\n{body}")))
    };
    assert_eq!(promised("independent", "a[x[i]] += b[i];"), "V");
    assert_eq!(promised("independent", "a[i] = a[i - 1];"), "F");
    assert_eq!(promised("gang vector", "a[i] = a[i + m];"), "U");
    assert_eq!(promised("gang vector", "a[i * m] += b[i];"), "U");
    assert_eq!(promised("gang vector", "a[i * 2] += b[i];"), "P");
    assert_eq!(promised("gang vector", "a[x[i]] += b[i];"), "U");
}

fn class(planned: &Planned, name: &str) -> VariableClass {
    Analysis::of(&planned.file, 0, Dialect::Gcc).loops[0].variables[name]
}

#[test]
fn every_reduction_operator_is_inferred() {
    use Operator::*;
    for (body, name, operator) in [
        ("s = a[i] + s - b[i];", "s", Add),
        ("s -= a[i];", "s", Add),
        ("s *= a[i];", "s", Mul),
        ("s = fmax(s, a[i]);", "s", Max),
        ("if (a[i] < s) s = a[i];", "s", Min),
        ("s = s > a[i] ? s : a[i];", "s", Max),
        ("k &= x[i];", "k", BitAnd),
        ("k |= x[i];", "k", BitOr),
        ("k = k ^ x[i];", "k", BitXor),
        ("k = k && x[i];", "k", And),
        ("k = x[i] || k;", "k", Or),
    ] {
        assert_eq!(class(&one_loop(body), name), VariableClass::Reduction(operator), "{body}");
    }
    for (word, operator) in [(".eqv.", Eqv), (".neqv.", Neqv)] {
        let planned = fortran(&format!(
            "logical :: l\n!$acc kernels\ndo i = 1, n\nl = l {word} a(i) > 0\nend do\n!$acc end kernels"
        ));
        assert_eq!(class(&planned, "l"), VariableClass::Reduction(operator));
    }
}

#[test]
fn what_only_looks_like_a_reduction_is_not_one() {
    for body in [
        "s = a[i] - s;",
        "s = 2 * s + a[i];",
        "s += a[i]; b[i] = s;",
        "s += a[i]; s *= 2;",
        "if (a[i] < s) s = b[i];",
        "s += s * a[i];",
    ] {
        assert_eq!(class(&one_loop(body), "s"), VariableClass::Carried, "{body}");
    }
    assert_eq!(class(&one_loop("k += a[i];"), "k"), VariableClass::Carried);
    assert_eq!(class(&one_loop("s = a[i];"), "s"), VariableClass::LiveOut);
}

#[test]
fn a_temporary_is_private_only_if_every_path_sets_it() {
    assert_eq!(
        class(&one_loop("if (x[i]) t = 1; else t = 2; a[i] = t;"), "t"),
        VariableClass::Private
    );
    assert_eq!(class(&one_loop("if (x[i]) t = 1; a[i] = t;"), "t"), VariableClass::Carried);
    assert_eq!(
        class(&one_loop("for (j = 0; j < m; j++) t = j; a[i] = t;"), "t"),
        VariableClass::Carried
    );
}

#[test]
fn a_private_array_moves_inwards_only_where_each_iteration_fills_what_it_reads() {
    let nest = |last: u32| {
        let body = format!("do k = 1, {last}\nw(k) = g(i, j)*k\nend do\nh(i, j) = w(1) + w(4)");
        verdicts(&fortran(&format!(
            "!$acc parallel loop gang private(w)\ndo i = 1, n\ndo j = 1, m\n{body}\nend do\nend do"
        )))
    };
    assert_eq!(nest(4), "VPP");
    assert_eq!(nest(3), "VFP");
}

#[test]
fn strides_follow_each_language_s_layout() {
    let strides = |planned: Planned| {
        let analysis = Analysis::of(&planned.file, 0, Dialect::Gcc);
        let arrays = analysis
            .accesses
            .iter()
            .filter(|access| ["a", "b", "g"].contains(&access.path.as_str()));
        arrays.map(|access| analysis.stride(access, 0)).collect::<Vec<_>>()
    };
    use Stride::*;
    assert_eq!(
        strides(one_loop("a[i] = g[m][i] + g[i][m] + b[m] + b[x[i]];")),
        [Unit, Wide, Zero, Irregular, Unit]
    );
    assert_eq!(
        strides(fortran("!$acc parallel loop\ndo i = 1, n\na(2*i) = g(m, i) + g(i, m)\nend do")),
        [Wide, Unit, Wide]
    );
}

#[test]
fn several_statements_may_add_to_one_sum() {
    let sum = VariableClass::Reduction(Operator::Add);
    assert_eq!(class(&one_loop("s += a[i];\ns -= b[i];"), "s"), sum);
    for rest in [
        "s *= b[i];",
        "b[i] = s;",
        "\n#pragma acc loop private(s)\nfor (j = 0; j < m; j++) s += b[j];",
    ] {
        assert_ne!(class(&one_loop(&format!("s += a[i];\n{rest}")), "s"), sum, "{rest}");
    }
}
