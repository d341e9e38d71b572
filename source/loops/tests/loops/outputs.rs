//! What replay is told to compare.

use crate::support::{Planned, c, fortran};

/// Each output, with `!` after one whose old value is never read.
fn outputs(planned: &Planned) -> String {
    let all = planned.plan.outputs().outputs.iter();
    all.map(|o| format!("{}{}", o.expression, if o.overwritten { "!" } else { "" }))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn reductions_and_written_arrays_are_listed_and_temporaries_are_not() {
    let body = "t = b[i];\nw[0] = t;\ns += w[0];\na[i] += t;\ng[i][0] = t;";
    let planned = c(&format!(
        "#pragma acc parallel loop reduction(+:s) private(w)\nfor (i = 0; i < n; i++) {{\n{body}\n}}"
    ));
    assert_eq!(outputs(&planned), "s a[0] g[0][0]!");
    assert!(planned.plan.outputs().scalars_complete);
}

#[test]
fn scalars_leave_kernels_but_not_parallel() {
    let region = |construct: &str| {
        fortran(&format!(
            "!$acc {construct}\ns = a(1)\nt = 2\ndo i = 1, n\nb(i) = s*t\nend do\n!$acc end {construct}"
        ))
    };
    assert_eq!(outputs(&region("kernels")), "s! b!");
    assert_eq!(outputs(&region("parallel")), "b!");
}

#[test]
fn an_array_is_overwritten_only_if_every_read_follows_a_write_of_its_element() {
    let column = |first: u32| {
        let body = format!(
            "do k = 2, m\ng(i, k) = k\nend do\ndo k = {first}, m\nh(i, k) = g(i, k)\nend do"
        );
        outputs(&fortran(&format!("!$acc parallel loop\ndo i = 1, n\n{body}\nend do")))
    };
    assert_eq!(column(2), "g! h!");
    assert_eq!(column(1), "g h!");
}

#[test]
fn a_region_that_control_can_leave_is_not_replayable() {
    let why = |jump: &str| {
        let planned = fortran(&format!(
            "!$acc parallel loop\ndo i = 1, n\nif (a(i) < 0) {jump}\nb(i) = 1\n10 continue\nend do\n20 continue"
        ));
        planned.plan.outputs().not_replayable.clone()
    };
    assert_eq!(why("goto 10"), None);
    assert_eq!(why("goto 20").as_deref(), Some("control may leave the region on line 6"));
    assert!(why("stop").is_some());
}

#[test]
fn only_real_sums_that_threads_share_add_in_any_order() {
    let in_any_order = |clause: &str, body: &str| {
        let region =
            format!("#pragma acc parallel loop {clause}\nfor (i = 0; i < n; i++) {{\n{body}\n}}");
        acctune_loops::adds_in_any_order(&c(&region).file, 0, acctune_loops::Dialect::Gcc)
    };
    assert!(in_any_order("reduction(+:s)", "s += a[i];"));
    assert!(in_any_order("", "#pragma acc atomic\nb[x[i]] += a[i];"));
    assert!(!in_any_order("reduction(+:k)", "k += x[i];"));
    assert!(!in_any_order("reduction(max:s)", "if (a[i] > s) s = a[i];"));
    assert!(!in_any_order(
        "private(t)",
        "t = 0;\nfor (j = 0; j < m; j++) t += g[i][j];\nb[i] = t;"
    ));
}
