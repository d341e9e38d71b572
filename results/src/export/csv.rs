//! One row for each variant.

use std::collections::{BTreeSet, HashSet};

use crate::model::{Report, Value};
use crate::sanitize;

const COLUMNS: [&str; 17] = [
    "kernel",
    "file",
    "line",
    "function",
    "variant",
    "outcome",
    "best",
    "pareto",
    "device",
    "time_ns",
    "registers",
    "occupancy",
    "local_bytes",
    "relative_difference",
    "ulps",
    "evidence",
    "toolchain",
];

/// The fixed columns come first, then one for each schedule parameter. `device` is `gpu` or `host`.
pub fn csv(report: &Report) -> String {
    let variants = report.kernels.iter().flat_map(super::variants);
    let parameters: BTreeSet<&String> = variants.flat_map(|v| v.schedule.keys()).collect();
    // Quoting all text keeps a `;` in it from starting a cell where that is the separator.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    let mut write = |row: Vec<String>| {
        writer.write_record(row).expect("every row is as long as the header, and goes to memory");
    };
    write(
        COLUMNS.into_iter().chain(parameters.iter().map(|name| name.as_str())).map(text).collect(),
    );
    for kernel in &report.kernels {
        let front: HashSet<&String> = kernel.pareto.iter().collect();
        for variant in super::variants(kernel) {
            let mut row = vec![
                text(&kernel.id),
                text(&kernel.file),
                kernel.line.to_string(),
                text(&kernel.function),
                text(&variant.id),
                name(variant.outcome),
                (variant.id == kernel.best.id).to_string(),
                front.contains(&variant.id).to_string(),
                super::device_kind(report).to_owned(),
                number(variant.time_ns),
                number(variant.registers),
                number(variant.occupancy),
                number(variant.local_bytes()),
                number(variant.difference.map(|difference| format!("{:e}", difference.relative))),
                number(variant.difference.map(|difference| difference.ulps)),
                name(variant.evidence),
                text(&variant.toolchain.describe()),
            ];
            row.extend(parameters.iter().map(|&name| match variant.schedule.get(name) {
                Some(Value::Word(word)) => text(word),
                value => number(value),
            }));
            write(row);
        }
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn text(cell: &str) -> String {
    let cell = sanitize(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

fn number(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// As in `report.json`.
fn name(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}
