//! acctune's own size over a search of 100,000 variants.

use std::fs;

use acctune_results::Report;

use crate::bench::Bench;
use crate::cases::Source;
use crate::score::Target::{AtLeast, AtMost};

const PROGRAM: Source = Source { name: "many.c", text: include_str!("../../programs/many.c") };
const SPACE: &str = "version = 1\nplacement = 'i:gang,worker,vector'\n\
                     num_gangs = { from = 1, to = 8000 }\nnum_workers = { from = 2, to = 16 }\n\
                     vector_length = 32\n";
const VARIANTS: u32 = 100_000;

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("many", PROGRAM)?;
    fs::write(project.folder.join("space.toml"), SPACE)?;
    let flags = format!("--all --space space.toml --budget {VARIANTS} --no-counters");
    let (finished, peak_mb) = bench.run_watched(&bench.tune_command(&project, &flags))?;
    let report = Report::load(&project.out())?;
    let variants = report.kernels.iter().flat_map(|kernel| &kernel.variants);
    let verified = variants.filter(|variant| variant.time_ns.is_some()).count() as f64;
    let seconds = format!("in {:.0} s", finished.wall.as_secs_f64());
    bench.score.target("variants verified", verified, AtLeast(VARIANTS.into()), &seconds);
    bench.score.target("acctune's peak size in MB", peak_mb, AtMost(500.0), "");
    Ok(())
}
