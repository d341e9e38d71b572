//! Legal OpenACC that GCC 12 gets wrong, and that is therefore offered only for other compilers.

use acctune_loops::{Dialect, Level, plan};

use crate::support::{Planned, c, fortran, texts};

const NESTS: &str = "do i = 1, 4\nw(i) = a(i)\nend do\ndo i = 1, n\nb(i) = a(i) + w(1)\nend do";

fn is_split_for_nvhpc(planned: &Planned) -> bool {
    plan(&planned.file, 0, Dialect::Nvhpc).level == Level::Restructure
}

fn with_contained(region: &str, printed: &str) -> Planned {
    fortran(&format!("{region}\ncontains\nsubroutine show()\nprint *, {printed}\nend subroutine"))
}

#[test]
fn a_variable_that_a_contained_procedure_shares_is_not_mapped_anew() {
    let kernels = |clauses: &str| format!("!$acc kernels {clauses}\n{NESTS}\n!$acc end kernels");
    for (clauses, shared) in [("", "w"), ("", "b"), ("", "a"), ("copyin(a)", "a")] {
        let planned = with_contained(&kernels(clauses), shared);
        assert!(texts(&planned).iter().all(|text| !text.contains("acc data")), "{shared}");
        assert!(is_split_for_nvhpc(&planned), "{shared}");
    }
    assert!(texts(&with_contained(&kernels(""), "n"))[0].contains("acc data"));
}

#[test]
fn no_statement_without_an_effect_becomes_a_kernel() {
    let around =
        |first: &str| fortran(&format!("!$acc kernels\n{first}\n{NESTS}\n!$acc end kernels"));
    for idle in
        ["t = a(1)", "if (1 > 2) a(1) = 0", "if (a(2) > 0 .and. .false.) a(1) = 0", "a(1) = a(1)"]
    {
        let planned = around(idle);
        assert!(planned.plan.level < Level::Restructure, "{idle}");
        assert!(is_split_for_nvhpc(&planned), "{idle}");
    }
    for acting in ["s = a(1)", "if (a(2) > 0) a(1) = 0"] {
        assert_eq!(around(acting).plan.level, Level::Restructure, "{acting}");
    }
}

#[test]
fn workers_hand_their_lanes_no_table_of_integers() {
    let has_workers_above_lanes = |table: &str| {
        c(&format!(
            "#pragma acc parallel loop\nfor (int i = 0; i < n; i++) {{\n{table};\ndouble t = 0;\n\
             for (int j = 0; j < n; j++) t += a[j] * w[j % 2];\nb[i] = t;\n}}"
        ))
        .offers("i:gang,worker j:vector")
    };
    assert!(!has_workers_above_lanes("int w[2] = {1, 2}"));
    assert!(has_workers_above_lanes("int w[2] = {i, 2}"));
    assert!(has_workers_above_lanes("double w[2] = {1, 2}"));
}
