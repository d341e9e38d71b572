//! Whole tuning runs that meet bad variants, or memory that is awkward to replay.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use acctune_results::{Method, Outcome, Verdict};
use anyhow::Context;

use crate::answers;
use crate::bench::Bench;
use crate::cases::Source;

const FAULTS: Source = Source { name: "faults.c", text: include_str!("../../programs/faults.c") };
const BUILD: &str = include_str!("../../programs/faults.sh");
const SPACE: &str = include_str!("../../programs/faults.toml");
const CROWDED: Source =
    Source { name: "crowded.c", text: include_str!("../../programs/crowded.c") };
const ADJACENT: Source =
    Source { name: "adjacent.c", text: include_str!("../../programs/adjacent.c") };

/// By the start of the variant's id.
const PLANTED: [(&str, &str, Outcome); 6] = [
    ("g101w4v32-", "faults", Outcome::Crashed),
    ("g102w4v32-", "takes seconds", Outcome::TimedOut),
    ("g103w4v32-", "spoils its input", Outcome::Wrong),
    ("g2112w4v32-", "gives another answer", Outcome::Wrong),
    ("g1056w32v32-", "needs too many registers", Outcome::Unlaunchable),
    ("g1056w4v96-", "crashes the build", Outcome::BuildFailed),
];
const SLOWER: &str = "g32w4v32-";
const WINNER: &str = "g1056w4v32-";

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    bench.attempt("the planted batch", planted_batch);
    bench.attempt("the crowded GPU", crowded);
    bench.attempt("arrays that share pages", adjacent);
    Ok(())
}

fn adjacent(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("adjacent", ADJACENT)?;
    let report = bench.tune(&project, "--kernel l_10 --budget 8 --no-counters")?.report;
    let kernel = report.kernels.first().context("the report has no kernel")?;
    let holds = (kernel.method, kernel.verdict) == (Method::Replay, Verdict::Faster)
        && kernel.variants.iter().all(|it| it.outcome == Outcome::Identical);
    bench.score.fact("large arrays that share pages are replayed", holds, &kernel.reason);
    Ok(())
}

fn planted_batch(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("faults", FAULTS)?;
    let script = project.folder.join("faults.sh");
    fs::write(&script, BUILD)?;
    fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
    fs::write(project.folder.join("space.toml"), SPACE)?;
    let flags = "--all --build ./faults.sh --run ./app --space space.toml --strategy exhaustive \
                 --jobs 1 --no-counters";
    let report = bench.tune(&project, flags)?.report;
    let kernel = report.kernels.first().context("the report has no kernel")?;
    let outcome = |start: &str| {
        kernel.variants.iter().find(|it| it.id.starts_with(start)).map(|it| it.outcome)
    };
    for (start, what, expected) in PLANTED {
        let (subject, found) = (format!("a variant that {what} is caught"), outcome(start));
        bench.score.fact(&subject, found == Some(expected), &format!("{found:?}"));
    }
    let wins = kernel.method == Method::Replay
        && kernel.verdict == Verdict::Faster
        && kernel.best.id.starts_with(WINNER)
        && outcome(SLOWER).is_some_and(Outcome::is_correct);
    bench.score.fact("the rest are replayed, and the right one wins", wins, &kernel.best.id);
    let patched = bench.build_patched(&project)?;
    bench.build(&project)?;
    let same = answers::same(&bench.answer(&project)?, &bench.answer(&patched)?);
    bench.score.fact("its patch gives the same answers", same, "");
    Ok(())
}

fn crowded(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("crowded", CROWDED)?;
    let report = bench.tune(&project, "--all --budget 2 --no-counters")?.report;
    let kernel = report.kernels.first().context("the report has no kernel")?;
    let note = report.notes.iter().find(|note| note.code == "no-replay");
    let why = note.map_or("", |note| &note.message);
    let fell_back = kernel.method == Method::RunPerVariant && why.contains("no room");
    bench.score.fact("a snapshot that does not fit falls back", fell_back, why);
    bench.score.fact("and the kernel is still tuned", kernel.verdict == Verdict::Faster, "");
    Ok(())
}
