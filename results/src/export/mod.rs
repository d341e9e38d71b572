//! A report in other formats. In each of them, text from the report stays text.

mod axis;
mod benchmark;
mod csv;
mod html;
mod markdown;
mod markup;
mod overview;
mod perfetto;
mod plot;
mod t4;

pub use benchmark::github_benchmark;
pub use csv::csv;
pub use html::html;
pub use markdown::markdown;
pub use perfetto::{TraceError, perfetto};
pub use t4::t4;

use crate::model::{DeviceKind, Kernel, Mode, Report, Variant, Verdict};
use crate::words::layout::Table;
use crate::words::or_dash;
use crate::words::times::TimeColumns;
use crate::{Gain, format_percent};

/// How many members of a Pareto front a page lists.
const MOST_OF_FRONT: usize = 20;

fn title(report: &Report) -> &'static str {
    match report.run.mode {
        Mode::Tune => "acctune results",
        Mode::Profile => "acctune profile",
    }
}

fn device_kind(report: &Report) -> &'static str {
    match report.run.device.kind {
        DeviceKind::Gpu => "gpu",
        DeviceKind::Host => "host",
    }
}

/// The kernels that there is more to say about than their profile.
fn tuned(report: &Report) -> impl Iterator<Item = &Kernel> {
    report.kernels.iter().filter(|k| k.verdict != Verdict::NotTuned || k.variants.len() > 1)
}

/// A kernel's variants, or its baseline where it lists none.
fn variants(kernel: &Kernel) -> &[Variant] {
    match kernel.variants.as_slice() {
        [] => std::slice::from_ref(&kernel.baseline),
        variants => variants,
    }
}

/// The Pareto front, and the note that its times need, if any.
fn front_table(kernel: &Kernel, host: bool) -> (Table, Option<&'static str>) {
    let times = TimeColumns::of(kernel, host);
    let gain = if host { ">Host gain" } else { ">Gain" };
    let rest = [gain, ">Registers", ">Occupancy", "Schedule"];
    let mut table = Table::new(&[&["Pareto front"], times.titles(), &rest].concat());
    let front = kernel.pareto.iter().take(MOST_OF_FRONT).filter_map(|id| kernel.variant(id));
    let mut alike = true;
    for variant in front {
        let gain = Gain::ranking(&kernel.baseline, variant);
        alike &= gain.is_none_or(|gain| gain.is_alike());
        table.push([variant.id.clone()].into_iter().chain(times.cells(variant)).chain([
            or_dash(gain, Gain::describe),
            or_dash(variant.registers, |registers| registers.to_string()),
            or_dash(variant.occupancy, format_percent),
            variant.describe(),
        ]));
    }
    let note = "A gain with ~ sets a time from replay against the baseline's in the whole program, \
                and is rough.";
    (table.without_empty_columns(), (!alike).then_some(note))
}

/// What is needed to repeat the run.
fn provenance(report: &Report) -> Table {
    let run = &report.run;
    let search = format!("{}, seed {}", run.strategy, run.seed);
    let rows = [
        ("Device", Some(run.device.name.clone())),
        ("Driver", run.device.driver.clone()),
        ("CUDA", run.device.cuda.clone()),
        ("Compiler", Some(run.compiler.clone())),
        ("Flags", Some(run.flags.join(" "))),
        ("Build", run.build_command.clone()),
        ("Run", Some(run.run_command.clone())),
        ("Commit", run.commit.clone()),
        ("Source hash", Some(run.source_hash.clone())),
        ("Search", (run.mode == Mode::Tune).then_some(search)),
        ("acctune", Some(run.acctune_version.clone())),
    ];
    let mut table = Table::new(&["Setting", "Value"]);
    for (name, value) in rows {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            table.push([name.to_owned(), value]);
        }
    }
    table
}

fn json(value: &serde_json::Value) -> String {
    format!("{value:#}\n")
}
