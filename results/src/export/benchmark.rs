//! The `customSmallerIsBetter` input of github-action-benchmark.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use crate::compare::{Total, kernels_as_written};
use crate::model::{Kernel, Report};
use crate::words::sections::headline;
use crate::{Estimate, histogram};

/// One entry for each kernel as written, and then the totals. The action follows an entry by its name, so names give a
/// kernel's place in its function, which outlasts its line.
pub fn github_benchmark(report: &Report) -> String {
    let host = if report.is_host() { " (host time)" } else { "" };
    let written = kernels_as_written(report);
    let mut kernels: Vec<&Kernel> = written.iter().collect();
    kernels.sort_by_key(|kernel| (&kernel.file, kernel.line, &kernel.symbols));
    let mut seen: BTreeMap<String, u32> = BTreeMap::new();
    let mut entries = Vec::new();
    for kernel in kernels {
        let scope = plain(&scope(kernel));
        let place = *seen.entry(scope.clone()).and_modify(|count| *count += 1).or_insert(1);
        let Some(time) = kernel.baseline.time_ns else { continue };
        let mut entry = json!({
            "name": format!("{scope} kernel {place}{host}"),
            "unit": "ns",
            "value": time,
            "extra": plain(&format!("{}, {}", kernel.id, headline(report))),
        });
        if let Some(median) = Estimate::median_of(&histogram(&kernel.baseline.samples_ns)) {
            entry["range"] = format!("± {:.0}", (median.high - median.low) / 2.0).into();
        }
        entries.push(entry);
    }
    for what in Total::ALL.into_iter().filter(|_| report.program.iter().all(|it| !it.partial)) {
        let unit = match what {
            Total::SpanNs | Total::KernelNs => "ns",
            Total::Launches => "launches",
            Total::CopiedBytes => "bytes",
        };
        entries.extend(what.of(report).map(|value| {
            let (name, extra) =
                (format!("whole program {}", what.name()), plain(&headline(report)));
            json!({"name": name, "unit": unit, "value": value, "extra": extra})
        }));
    }
    super::json(&entries.into())
}

fn scope(kernel: &Kernel) -> String {
    match (Path::new(&kernel.file).file_name(), kernel.function.as_str()) {
        (None, "") => kernel.symbols.first().unwrap_or(&kernel.id).clone(),
        (_, function) => format!("{} {function}", kernel.file).trim().to_owned(),
    }
}

/// The action puts names into Markdown comments and an HTML page as they are.
fn plain(text: &str) -> String {
    let keep = |c: char| if c.is_alphanumeric() || " _./,+-".contains(c) { c } else { '_' };
    text.chars().map(keep).collect()
}
