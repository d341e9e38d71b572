//! What `acctune profile` costs a program that does little but launch kernels.

use std::time::Duration;
use std::{fs, thread};

use acctune_results::Report;
use anyhow::{Context, ensure};

use crate::bench::{Bench, Project};
use crate::cases::Source;
use crate::score::Target::AtMost;
use crate::score::median;

const PROGRAM: Source =
    Source { name: "launches.c", text: include_str!("../../programs/launches.c") };
const LAUNCHES: u64 = 100_000;
const RUNS: usize = 3;

/// Keeping even ten bytes of each further launch would pass this.
const MOST_GROWTH_MB: f64 = 8.0;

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
    // Without and with acctune, at one launch and at many.
    let mut runs: [Vec<Cost>; 4] = Default::default();
    for _ in 0..RUNS {
        for (index, costs) in runs.iter_mut().enumerate() {
            costs.push(measure(
                bench,
                &project,
                index % 2 == 1,
                if index < 2 { 1 } else { LAUNCHES },
            )?);
        }
    }
    let middle =
        |of: fn(&Cost) -> f64| runs.each_ref().map(|costs| median(costs.iter().map(of).collect()));
    let [start, profiled_start, plain, profiled] = middle(|cost| cost.wall_seconds);
    bench.score.figure("fixed cost in s", profiled_start - start, "");
    let (plain, profiled) = (plain - start, profiled - profiled_start);
    let detail = format!("{plain:.2} -> {profiled:.2} s");
    bench.score.target(
        "% added to 100,000 launches beyond that",
        100.0 * (profiled / plain - 1.0),
        AtMost(5.0),
        &detail,
    );
    let [.., plain, profiled] = middle(|cost| cost.loop_seconds * 1e6 / LAUNCHES as f64);
    bench.score.figure(
        "us added to a launch",
        profiled - plain,
        &format!("{plain:.2} -> {profiled:.2}"),
    );

    let more = measure(bench, &project, true, 10 * LAUNCHES)?;
    let sizes = [
        ("the program", middle(|cost| cost.program_mb)[3], more.program_mb),
        ("acctune", middle(|cost| cost.own_mb)[3], more.own_mb),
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
    profiled: bool,
    launches: u64,
) -> anyhow::Result<Cost> {
    let (app, figures) = (project.folder.join("app"), project.folder.with_file_name("figures"));
    let _ = fs::remove_file(&figures);
    let command = match profiled {
        true => bench.acctune(project).args(["profile", "--no-counters", "--json", "--"]).arg(app),
        false => bench.command(project, app),
    };
    let command = command.arg(launches.to_string()).arg(&figures);
    let mut child = command.spawn()?;
    // The size that the kernel reports at the end is the largest of any descendant's.
    let mut own_mb = f64::NAN;
    while child.try_wait().is_none() {
        own_mb = peak_mb(child.id()).unwrap_or(own_mb);
        thread::sleep(Duration::from_millis(10));
    }
    let finished = child.wait();
    bench.note(&command, &finished);
    ensure!(finished.success(), "the program {}: {}", finished.status, finished.tail(4));
    if profiled {
        let report = Report::parse(&finished.stdout, "the profile".as_ref())?;
        let seen: u64 = report.kernels.iter().map(|kernel| kernel.entries).sum();
        ensure!(seen == launches, "the profile has {seen} of {launches} launches");
    }
    let text = fs::read_to_string(figures)?;
    let (seconds, kilobytes) =
        text.trim().split_once(' ').context("the program wrote no figures")?;
    let (loop_seconds, program_mb) = (seconds.parse()?, kilobytes.parse::<f64>()? / 1e3);
    Ok(Cost { loop_seconds, wall_seconds: finished.wall.as_secs_f64(), program_mb, own_mb })
}

fn peak_mb(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name));
    // Sandboxed kernels tell only the present size.
    let kilobytes = field("VmHWM:").or_else(|| field("VmRSS:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1e3)
}
