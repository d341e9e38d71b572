//! Whether "Why" names the cause that each program was written to have.

use acctune_results::{Report, Verdict};

use crate::score::Score;

/// Each program, with words of which its reason must hold all.
const CAUSES: [(&str, &[&str]); 12] = [
    ("atax", &["sectors a request", "vector"]),
    ("matmul", &["in registers", "load"]),
    ("moments", &["long reduction", "pieces"]),
    ("rings", &["atomic", "retry"]),
    ("life", &["queued on one reduction"]),
    ("dft", &["on one thread"]),
    ("nearest", &["search", "sequential"]),
    ("turbulence", &["split", "in order"]),
    ("chain", &["launch cost", "fused"]),
    ("tides", &["launch cost", "fused"]),
    ("plate", &["copied again and again"]),
    ("waves", &["copied again and again"]),
];

pub fn check(score: &mut Score, name: &str, report: &Report) {
    let Some((_, words)) = CAUSES.iter().find(|(program, _)| *program == name) else { return };
    let sites = report.sites.iter().map(|site| (site.verdict, &site.reason));
    let all = sites.chain(report.kernels.iter().map(|kernel| (kernel.verdict, &kernel.reason)));
    let reasons: Vec<_> =
        all.filter(|it| it.0 == Verdict::Faster).map(|it| it.1.as_str()).collect();
    let names_it = |reason: &&&str| {
        words.iter().all(|word| reason.contains(word))
            && reason.contains(|c: char| c.is_ascii_digit())
    };
    let found = reasons.iter().find(names_it);
    let detail = found.map_or_else(|| reasons.join(" / "), |reason| (*reason).to_owned());
    score.fact(&format!("{name}: the reason names its cause"), found.is_some(), &detail);
}
