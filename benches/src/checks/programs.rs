//! Tunes programs that lose their time between kernels, and judges the patch by its device span.

use anyhow::Context;

use crate::answers;
use crate::bench::{Bench, Project};
use crate::cases::Source;
use crate::score::Target::AtMost;
use crate::score::median;

const RUNS: usize = 3;

struct Program {
    name: &'static str,
    source: Source,
    /// The same program after the usual edits. acctune never sees it.
    reference: Source,
    /// The most that the patched program's span may be, as a multiple of the reference's.
    target: f64,
    /// Arguments that give another problem than the one that is tuned.
    other_input: &'static str,
    /// The old and new texts that change that problem further, where no argument can.
    other_text: &'static [[&'static str; 2]],
}

macro_rules! program {
    ($name:literal, $extension:literal, $target:literal, $other_input:literal) => {
        Program {
            name: $name,
            source: Source {
                name: concat!($name, $extension),
                text: include_str!(concat!("../../programs/", $name, "/", $name, $extension)),
            },
            reference: Source {
                name: concat!("reference", $extension),
                text: include_str!(concat!("../../programs/", $name, "/reference", $extension)),
            },
            target: $target,
            other_input: $other_input,
            other_text: &[],
        }
    };
}

const FUSED: [Program; 2] =
    [program!("chain", ".f90", 1.0, "one more"), program!("tides", ".cpp", 1.0, "one more")];
const KEPT: [Program; 2] = [
    program!("plate", ".c", 1.1, "901 330"),
    Program {
        other_text: &[["ny = 1000", "ny = 700"], ["step = 1, 200", "step = 1, 130"]],
        ..program!("waves", ".f90", 1.1, "1 2 3")
    },
];

pub fn names() -> impl Iterator<Item = &'static str> {
    FUSED.iter().chain(&KEPT).map(|program| program.name)
}

pub fn fusion(bench: &mut Bench) -> anyhow::Result<()> {
    each(bench, &FUSED)
}

pub fn data(bench: &mut Bench) -> anyhow::Result<()> {
    each(bench, &KEPT)
}

fn each(bench: &mut Bench, programs: &[Program]) -> anyhow::Result<()> {
    for program in programs {
        if bench.wants(program.name) {
            bench.attempt(program.name, |bench| check(bench, program));
        }
    }
    Ok(())
}

fn check(bench: &mut Bench, program: &Program) -> anyhow::Result<()> {
    let Program { name, source, reference, target, other_input, other_text } = *program;
    let project = bench.project(name, source)?;
    let tuned = bench.tune(&project, "--all")?;
    crate::reasons::check(&mut bench.score, name, &tuned.report);
    let won: Vec<_> = tuned.report.sites.iter().flat_map(|site| site.best.as_deref()).collect();
    let seconds = tuned.finished.wall.as_secs_f64();
    bench.score.figure(&format!("{name}: tuning time in s"), seconds, &won.join(" "));

    let patched = bench.build_patched(&project)?;
    let reference = bench.project("reference", reference)?;
    bench.build(&project)?;
    bench.build(&reference)?;
    for (subject, input) in [(name.to_owned(), ""), (format!("{name}, another input"), other_input)]
    {
        if !input.is_empty() && !other_text.is_empty() {
            for own in [&project, &patched, &reference] {
                bench.rebuild_with(own, other_text)?;
            }
        }
        let (expected, found) = (answer(bench, &project, input)?, answer(bench, &patched, input)?);
        let detail = if expected == found {
            String::new()
        } else {
            format!("{expected:?} became {found:?}")
        };
        let same = answers::same(&expected, &found);
        bench.score.fact(&format!("{subject}: same answers"), same, &detail);

        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            ours.push(span_millis(bench, &patched, input)?);
            theirs.push(span_millis(bench, &reference, input)?);
        }
        let (ours, theirs) = (median(ours), median(theirs));
        let mut detail = format!("{ours:.1} ms, reference {theirs:.1}");
        if let Some(before) = tuned.report.program.as_ref().filter(|_| input.is_empty()) {
            detail = format!("{:.0} -> {detail}", before.span_ns as f64 / 1e6);
        }
        let subject = format!("{subject}: span / reference's");
        bench.score.target(&subject, ours / theirs, AtMost(target), &detail);
    }
    Ok(())
}

fn answer(bench: &mut Bench, project: &Project, input: &str) -> anyhow::Result<String> {
    let command = bench.command(project, project.folder.join("app")).args(input.split_whitespace());
    Ok(bench.run(&command)?.stdout_text().into_owned())
}

fn span_millis(bench: &mut Bench, project: &Project, input: &str) -> anyhow::Result<f64> {
    let program = bench.profile(project, "--no-counters", input)?.report.program;
    let nanos = program.map(|program| program.span_ns).filter(|&nanos| nanos > 0);
    Ok(nanos.context("the profile holds no span")? as f64 / 1e6)
}
