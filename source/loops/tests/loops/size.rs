//! A region that is too large is given a reason, and not minutes of analysis.

use acctune_loops::Level;

use crate::support::c;

#[test]
fn a_region_of_too_many_statements_or_loops_is_only_profiled() {
    let body: String = (0..9000).map(|k| format!("a[i * 9000 + {k}] = b[i + {k}];\n")).collect();
    let long = c(&format!("#pragma acc parallel loop\nfor (i = 0; i < n; i++) {{\n{body}}}"));
    let nests = "for (i = 0; i < n; i++)\na[i] += 1;\n".repeat(401);
    let many = c(&format!("#pragma acc kernels\n{{\n{nests}}}"));
    for (planned, reason) in [(long, "at most 60000 are analysed"), (many, "it has 401 loops")] {
        assert_eq!(planned.plan.level, Level::Profile);
        assert!(planned.plan.held_back[0].contains(reason), "{:?}", planned.plan.held_back);
        assert!(!planned.plan.outputs().scalars_complete);
    }
}
