//! What `acctune profile` costs a program that does little but launch kernels.

use std::fs;

use acctune_results::Report;
use anyhow::{Context, ensure};

use crate::bench::{Bench, Project};
use crate::cases::Source;
use crate::score::Target::AtMost;
use crate::score::median;

const PROGRAM: Source =
    Source { name: "launches.c", text: include_str!("../../programs/launches.c") };
const FLOOR: &str = include_str!("../../programs/floor.c");
const LAUNCHES: u64 = 100_000;
const RUNS: usize = 3;

/// Keeping even ten bytes of each further launch would pass this.
const MOST_GROWTH_MB: f64 = 8.0;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    None,
    /// CUPTI's records, thrown away.
    Floor,
    Acctune,
    /// acctune with the instrument that tuning compares by.
    NoBreakdown,
}

struct Cost {
    /// By the program's own clock, from its second launch to its last.
    loop_seconds: f64,
    wall_seconds: f64,
    program_mb: f64,
    /// Of the process that was started: acctune, where it profiles.
    own_mb: f64,
}

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("launches", PROGRAM)?;
    bench.build(&project)?;
    fs::write(project.folder.join("floor.c"), FLOOR)?;
    bench.run(
        &bench
            .command(&project, "gcc")
            .args(["-O2", "-shared", "-fPIC", "floor.c", "-o", "floor.so"]),
    )?;
    let plans = [
        (Tool::None, 1),
        (Tool::Acctune, 1),
        (Tool::Floor, LAUNCHES),
        (Tool::None, LAUNCHES),
        (Tool::Acctune, LAUNCHES),
        (Tool::NoBreakdown, LAUNCHES),
    ];
    let mut runs: [Vec<Cost>; 6] = Default::default();
    for _ in 0..RUNS {
        for (costs, (tool, launches)) in runs.iter_mut().zip(plans) {
            costs.push(measure(bench, &project, tool, launches)?);
        }
    }
    let middle =
        |of: fn(&Cost) -> f64| runs.each_ref().map(|costs| median(costs.iter().map(of).collect()));
    let [start, profiled_start, _, plain, profiled, _] = middle(|cost| cost.wall_seconds);
    bench.score.figure("fixed cost in s", profiled_start - start, "");
    let (plain, profiled) = (plain - start, profiled - profiled_start);
    let detail = format!("{plain:.2} -> {profiled:.2} s");
    bench.score.figure(
        "% added to 100,000 launches beyond that",
        100.0 * (profiled / plain - 1.0),
        &detail,
    );
    let [.., floor, plain, profiled, timed] =
        middle(|cost| cost.loop_seconds * 1e6 / LAUNCHES as f64);
    bench.score.figure(
        "us that CUPTI alone adds to a launch",
        floor - plain,
        &format!("{plain:.2} -> {floor:.2}"),
    );
    let detail = format!("{floor:.2} -> {profiled:.2} us");
    bench.score.target(
        "% that acctune adds to CUPTI alone",
        100.0 * (profiled / floor - 1.0),
        AtMost(5.0),
        &detail,
    );
    let detail = format!("{floor:.2} -> {timed:.2} us");
    bench.score.target(
        "the same with --no-breakdown",
        100.0 * (timed / floor - 1.0),
        AtMost(5.0),
        &detail,
    );

    let more = measure(bench, &project, Tool::Acctune, 10 * LAUNCHES)?;
    let sizes = [
        ("the program", middle(|cost| cost.program_mb)[4], more.program_mb),
        ("acctune", middle(|cost| cost.own_mb)[4], more.own_mb),
    ];
    for (whose, before, after) in sizes {
        let (subject, detail) =
            (format!("MB more in {whose} at 1,000,000"), format!("{before:.0} -> {after:.0}"));
        bench.score.target(&subject, after - before, AtMost(MOST_GROWTH_MB), &detail);
    }
    Ok(())
}

fn measure(
    bench: &mut Bench,
    project: &Project,
    tool: Tool,
    launches: u64,
) -> anyhow::Result<Cost> {
    let (app, figures) = (project.folder.join("app"), project.folder.with_file_name("figures"));
    let _ = fs::remove_file(&figures);
    let command = match tool {
        Tool::Acctune | Tool::NoBreakdown => {
            let lighter = (tool == Tool::NoBreakdown).then_some("--no-breakdown");
            let profile = bench.acctune(project).args(["profile", "--no-counters", "--json"]);
            profile.args(lighter).arg("--").arg(app)
        }
        Tool::Floor => {
            let gpu = &acctune_profiler::find_gpus()?[0];
            let cupti =
                acctune_cuda::choose_cupti(acctune_cuda::Version::new(gpu.cuda.0, gpu.cuda.1))?;
            let injection = project.folder.join("floor.so");
            bench
                .command(project, app)
                .env("FLOOR_CUPTI", cupti.path)
                .env("CUDA_INJECTION64_PATH", injection)
        }
        Tool::None => bench.command(project, app),
    };
    let command = command.arg(launches.to_string()).arg(&figures);
    let (finished, own_mb) = bench.run_watched(&command)?;
    if matches!(tool, Tool::Acctune | Tool::NoBreakdown) {
        let report = Report::parse(&finished.stdout, "the profile".as_ref())?;
        let seen: u64 = report.kernels.iter().map(|kernel| kernel.entries).sum();
        ensure!(seen == launches, "the profile has {seen} of {launches} launches");
        let program = report.program.context("the profile has no totals")?;
        if let Some(breakdown) = program.breakdown.filter(|_| launches > 1) {
            let (named, total) = (breakdown.named_share(), breakdown.span().total_ns() as f64);
            let share = total / program.span_ns as f64;
            ensure!(
                named >= 0.95 && (share - 1.0).abs() <= 0.01,
                "the breakdown adds up to {share:.3} of the span, and ties {named:.3} of it to a line"
            );
        }
    }
    let text = fs::read_to_string(figures)?;
    let (seconds, kilobytes) =
        text.trim().split_once(' ').context("the program wrote no figures")?;
    let (loop_seconds, program_mb) = (seconds.parse()?, kilobytes.parse::<f64>()? / 1e3);
    Ok(Cost { loop_seconds, wall_seconds: finished.wall.as_secs_f64(), program_mb, own_mb })
}
