//! Records the GPU's answers for a whole space, which the tests of the search play back.

use std::fs;

use acctune_results::{Outcome, Report};

use crate::bench::Bench;
use crate::cases::Source;

const PROGRAM: Source = Source { name: "rows.c", text: include_str!("../../recording/rows.c") };
const SPACE: &str = include_str!("../../recording/space.toml");
const FLAGS: &str = "--kernel l_11 --space space.toml --strategy exhaustive --tolerance 1e-12";

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("rows", PROGRAM)?;
    fs::write(project.folder.join("space.toml"), SPACE)?;
    let recording = project.folder.with_file_name("rows.jsonl");
    let mut tune = |variable: &str, flags: &str| -> anyhow::Result<Report> {
        let command = bench.tune_command(&project, &format!("{FLAGS} {flags}"));
        bench.run(&command.env(variable, &recording))?;
        Ok(Report::load(&project.out())?)
    };
    let live = tune("ACCTUNE_RECORD", "")?;
    tune("ACCTUNE_RECORD", "--no-replay")?;
    let played = tune("ACCTUNE_PLAYBACK", "")?;
    bench.keep("rows.jsonl", &fs::read(&recording)?)?;

    let verdicts = |report: &Report| {
        let kernel = &report.kernels[0];
        let mut outcomes: Vec<(String, bool)> = kernel
            .variants
            .iter()
            .map(|it| (it.id.clone(), it.outcome == Outcome::Wrong))
            .collect();
        outcomes.sort();
        (kernel.best.id.clone(), outcomes)
    };
    let (live, played) = (verdicts(&live), verdicts(&played));
    let wrong = live.1.iter().filter(|(_, wrong)| *wrong).count();
    let detail = format!("{} wins, {wrong} are wrong", live.0);
    bench.score.fact("playback gives the GPU's verdicts", live == played && wrong > 0, &detail);
    Ok(())
}
