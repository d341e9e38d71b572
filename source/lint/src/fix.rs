//! Applying the cures that are certain.

use acctune_loops::Dialect;
use acctune_source::{Edit, SourceFile, apply_edits};

use crate::checks::lint;
use crate::code::{Code, Severity};
use crate::finding::Finding;

/// A clause on one loop may show that the loop inside needs it too. No nest has more levels.
const ROUNDS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fixed {
    /// The whole new file.
    pub bytes: Vec<u8>,
    /// How many of the findings it cures.
    pub cured: usize,
}

/// The file with the cures of `findings`, and of those findings that the cures uncover. `None` if
/// there are none, or if lint finds an error in the result that the file did not have.
pub fn fix(file: &SourceFile, dialect: Dialect, findings: &[Finding]) -> Option<Fixed> {
    let before = lint(file, dialect);
    let (bytes, cured) = apply(file, findings.iter())?;
    let mut changed = file.reparse(bytes);
    let mut after = lint(&changed, dialect);
    // What the caller left out stays left out.
    let is_wanted = |finding: &&Finding| {
        let same = |other: &Finding| other.code == finding.code;
        findings.iter().any(same) || !before.iter().any(same)
    };
    for _ in 0..ROUNDS {
        let Some((bytes, _)) = apply(&changed, after.iter().filter(is_wanted)) else { break };
        changed = changed.reparse(bytes);
        after = lint(&changed, dialect);
    }
    let errors = |list: &[Finding], code: Code| {
        list.iter().filter(|it| it.code == code && it.severity == Severity::Error).count()
    };
    let is_sound = Code::ALL.iter().all(|&code| errors(&after, code) <= errors(&before, code));
    is_sound.then_some(Fixed { bytes: changed.bytes, cured })
}

/// Of two cures that touch the same text, the second waits for the next round.
fn apply<'a>(
    file: &SourceFile,
    findings: impl Iterator<Item = &'a Finding>,
) -> Option<(Vec<u8>, usize)> {
    let (mut edits, mut cured): (Vec<Edit>, _) = (Vec::new(), 0);
    for finding in findings.filter(|finding| !finding.fix.is_empty()) {
        let meets = |new: &Edit| {
            edits.iter().any(|old| old.span.start <= new.span.end && new.span.start <= old.span.end)
        };
        if !finding.fix.iter().any(meets) {
            edits.extend(finding.fix.iter().cloned());
        }
        cured += 1;
    }
    Some((apply_edits(&file.bytes, &edits).ok()?, cured)).filter(|_| cured > 0)
}
