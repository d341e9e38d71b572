//! The agent leaves alone what a program prints and returns, whatever else that program does.

use std::fs;

use acctune_process::{Finished, Status};
use acctune_results::{Method, Toolchain, ToolchainChoice, Verdict};
use anyhow::{Context, ensure};

use crate::bench::Bench;
use crate::cases::Source;

const PROGRAM: Source = Source { name: "guest.c", text: include_str!("../../programs/guest.c") };

/// What a shell would show.
fn seen(finished: &Finished) -> (String, Status) {
    let status = match finished.status {
        Status::Signalled(signal) => Status::Exited(128 + signal),
        other => other,
    };
    (finished.stdout_text().into_owned(), status)
}

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("guest", PROGRAM)?;
    bench.build(&project)?;
    let expected = bench.answer(&project)?;
    ensure!(!expected.contains("failed"), "the program fails by itself:\n{expected}");

    let log = project.folder.with_file_name("log");
    let profile = bench.acctune(&project).env("GUEST_LOG", &log).args(["profile", "--", "./app"]);
    bench.run(&profile)?;
    let logged = fs::read_to_string(log)?;
    let runs = logged.len() / expected.len();
    let same = runs > 1 && logged == expected.repeat(runs);
    bench.score.fact("the same output when timed and counted", same, &format!("{runs} runs"));

    let mut report = bench.tune(&project, "--all --budget 8 --no-counters")?.report;
    let in_function = |name: &str| {
        let found = report.kernels.iter().find(|kernel| kernel.function == name);
        found.with_context(|| format!("the report has no kernel in {name}"))
    };
    let (alone, shared) = (in_function("main")?, in_function("in_thread")?);
    let replayed = (alone.method, alone.verdict) == (Method::Replay, Verdict::Faster);
    bench.score.fact("a region is replayed after the program's own CUDA calls", replayed, "");
    let sound = shared.variants.len() > 1 && shared.variants.iter().all(|it| it.time_ns.is_some());
    bench.score.fact("a region that threads share is measured", sound, &shared.reason);
    let patched = bench.build_patched(&project)?;
    let same = bench.answer(&patched)? == expected;
    bench.score.fact("the same output with the patch", same, "");

    // A register cap makes the agent take the place of the driver's assembler.
    let choice = ToolchainChoice {
        symbols: alone.symbols.clone(),
        toolchain: Toolchain { max_registers: Some(32), ..Toolchain::default() },
        ..ToolchainChoice::default()
    };
    report.confirmation.get_or_insert_default().toolchains = vec![choice];
    let capped = project.folder.with_file_name("capped.json");
    report.save(&capped)?;
    for ending in ["exit", "_exit", "abort"] {
        let bare =
            bench.try_run(&bench.command(&project, project.folder.join("app")).arg(ending))?;
        let run = bench.acctune(&project).arg("run").arg(&capped);
        let under = bench.try_run(&run.args(["--time", "--", "./app", ending]))?;
        let subject = format!("the same output and status under `acctune run`, ending by {ending}");
        bench.score.fact(&subject, seen(&under) == seen(&bare), &bare.status.to_string());
    }
    Ok(())
}
