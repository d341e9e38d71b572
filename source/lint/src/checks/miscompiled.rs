//! Valid directives that GCC turns into wrong code for a GPU.

use acctune_source::{Clause, Loop, Region, Stmt, StmtKind};

use crate::code::Code;
use crate::report::Findings;

pub fn check(findings: &mut Findings, region: &Region) {
    if let Some(clause) = region.directive.clause("num_gangs")
        && let Some(most) = findings.dialect.most_constant_gangs()
        && let Some(gangs) = clause.constant().filter(|&gangs| gangs > most.into())
    {
        let message = format!("GCC cuts the constant {gangs} to 16 bits, and skips iterations");
        let help = format!("use at most {most} gangs, or take the number from a variable");
        findings.add(Code::GangOverflow, clause.span, message, help);
    }
    region.walk(&mut |stmt| {
        let Some(first) = stmt.as_loop() else { return };
        let clause = first.directive.as_ref().and_then(|directive| directive.clause("tile"));
        let Some(clause) = clause else { return };
        if let Some(counted) = partly_tiled(first, clause) {
            let message = format!(
                "the `{}` loop's last tile may not be full, where GCC 12 gives wrong results",
                counted.index
            );
            let help = "use `collapse`, or tile sizes that divide constant trip counts";
            findings.add(Code::PartialTile, clause.span, message, help);
        }
    });
}

/// A loop whose tile size is not known to divide its trip count. The sizes run from the inside out.
fn partly_tiled<'a>(first: &'a Loop, clause: &Clause) -> Option<&'a Loop> {
    let nest = std::iter::successors(Some(first), |outer| sole_loop(&outer.body));
    let (counted, _) = nest.zip(clause.values.iter().rev()).find(|(counted, size)| {
        let size = size.constant().and_then(|size| u64::try_from(size).ok());
        let trip = counted.trip();
        size != Some(1) && !trip.zip(size).is_some_and(|(trip, size)| trip.is_multiple_of(size))
    })?;
    Some(counted)
}

fn sole_loop(body: &[Stmt]) -> Option<&Loop> {
    match body {
        [Stmt { kind: StmtKind::Block(inside), .. }] => sole_loop(inside),
        [only] => only.as_loop(),
        _ => None,
    }
}
