//! Tunes each case with the defaults, and judges the patch in a build of its own.

use acctune_results::Outcome;
use anyhow::Context;

use crate::answers;
use crate::bench::{Bench, Project};
use crate::cases::Case;
use crate::score::Target::AtMost;
use crate::score::median;

const RUNS: usize = 3;

/// Sizes that leave every tile, piece and warp unfilled.
const SMALL_SIZES: [usize; 3] = [1, 2, 33];

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    bench.each_case(check);
    Ok(())
}

fn check(
    bench: &mut Bench,
    Case { name, program, reference, resized }: Case,
) -> anyhow::Result<()> {
    let project = bench.project(name, program)?;
    let tuned = bench.tune(&project, "--all")?;
    crate::reasons::check(&mut bench.score, name, &tuned.report);
    let mut failed = tuned.report.kernels.iter().flat_map(|kernel| &kernel.variants).filter(|it| {
        matches!(it.outcome, Outcome::Wrong | Outcome::Crashed | Outcome::BuildFailed)
    });
    let failed = failed.next().map(|it| format!("{}: {:?}", it.id, it.detail));
    let subject = format!("{name}: every variant builds and is right");
    bench.score.fact(&subject, failed.is_none(), &failed.unwrap_or_default());
    let seconds = tuned.finished.wall.as_secs_f64();
    let variants: usize = tuned.report.kernels.iter().map(|kernel| kernel.variants.len()).sum();
    let detail = format!("{seconds:.1} s, {variants} variants");
    match bench.peer_seconds {
        Some(peer) => bench.score.target(
            &format!("{name}: tuning time / peer's"),
            seconds / peer,
            AtMost(0.4),
            &detail,
        ),
        None => bench.score.figure(&format!("{name}: tuning time in s"), seconds, &detail),
    }

    let patched = bench.build_patched(&project)?;
    let reference = bench.project("reference", reference)?;
    bench.build(&project)?;
    bench.build(&reference)?;
    let (expected, found) = (bench.answer(&project)?, bench.answer(&patched)?);
    let same = answers::same(&expected, &found);
    let detail =
        if expected == found { String::new() } else { format!("{expected:?} became {found:?}") };
    bench.score.fact(&format!("{name}: same answers"), same, &detail);

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        ours.push(kernel_micros(bench, &patched)?);
        theirs.push(kernel_micros(bench, &reference)?);
    }
    let (ours, theirs) = (median(ours), median(theirs));
    let before = tuned.report.program.map_or(f64::NAN, |program| program.kernel_ns as f64 / 1e3);
    let detail = format!("{before:.0} -> {ours:.1} us, reference {theirs:.1}");
    bench.score.target(
        &format!("{name}: kernel time / reference's"),
        ours / theirs,
        AtMost(1.05),
        &detail,
    );
    resized.map_or(Ok(()), |change| check_small_sizes(bench, name, [&project, &patched], change))
}

/// Builds the program and its patched copy again, so that they take a size, and compares them.
fn check_small_sizes(
    bench: &mut Bench,
    name: &str,
    projects: [&Project; 2],
    change: [&str; 2],
) -> anyhow::Result<()> {
    for project in projects {
        bench.rebuild_with(project, &[change])?;
    }
    for size in SMALL_SIZES {
        let [expected, found] = projects.map(|project| {
            let command = bench.command(project, project.folder.join("app"));
            let finished = bench.run(&command.args(vec![size.to_string(); size]))?;
            anyhow::Ok(finished.stdout_text().into_owned())
        });
        let (expected, found) = (expected?, found?);
        let detail = if expected == found {
            String::new()
        } else {
            format!("{expected:?} became {found:?}")
        };
        bench.score.fact(
            &format!("{name}: same answers at size {size}"),
            answers::same(&expected, &found),
            &detail,
        );
    }
    Ok(())
}

fn kernel_micros(bench: &mut Bench, project: &Project) -> anyhow::Result<f64> {
    let program = bench.profile(project, "--no-counters", "")?.report.program;
    let nanos = program.map(|program| program.kernel_ns).filter(|&nanos| nanos > 0);
    Ok(nanos.context("the profile holds no kernel time")? as f64 / 1e3)
}
