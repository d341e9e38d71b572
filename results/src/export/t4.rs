//! The T4 results format, which other autotuners and `acctune simulate` read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use crate::model::{Kernel, Outcome, Report, Value, Variant};
use crate::sanitize;

/// A parameter that a variant leaves as the project has it.
const UNSET: &str = "default";

/// One kernel's variants, as a search space with times in milliseconds.
pub fn t4(report: &Report, kernel: &Kernel) -> String {
    let variants = super::variants(kernel);
    let settings: Vec<_> = variants.iter().map(configuration).collect();
    let names: BTreeSet<&String> = settings.iter().flat_map(BTreeMap::keys).collect();
    let overhead_ms = report.elapsed_ns as f64 / 1e6 / measured(report).max(1) as f64;
    let results = variants.iter().zip(&settings).map(|(variant, own)| {
        let value = |name: &String| own.get(name).cloned().unwrap_or_else(|| UNSET.into());
        result(
            variant,
            names.iter().map(|&name| (name.clone(), value(name))).collect(),
            overhead_ms,
        )
    });
    let metadata = json!({
        "timeunit": "milliseconds",
        "kernel": kernel.label(),
        "device": sanitize(&report.run.device.name),
        "device_kind": super::device_kind(report),
    });
    // A result a line keeps a large space quick to write and easy to search.
    let results = results.map(|result| result.to_string()).collect::<Vec<_>>().join(",\n");
    format!(
        "{{\"schema_version\":\"1.0.0\",\"metadata\":{metadata},\"results\":[\n{results}\n]}}\n"
    )
}

fn measured(report: &Report) -> usize {
    report.kernels.iter().map(|kernel| kernel.variants.len()).sum()
}

fn configuration(variant: &Variant) -> BTreeMap<String, Json> {
    let schedule = variant.schedule.iter().map(|(name, value)| match value {
        Value::Number(number) => (sanitize(name), json!(number)),
        Value::Word(word) => (sanitize(name), json!(sanitize(word))),
    });
    let toolchain = &variant.toolchain;
    let settings = [
        ("cuda", json!(toolchain.cuda.as_deref().map(sanitize))),
        ("compiler", json!(toolchain.compiler.as_deref().map(sanitize))),
        ("max_registers", json!(toolchain.max_registers)),
        ("opt_level", json!(toolchain.opt_level)),
        ("fma", json!(toolchain.fma.map(u8::from))),
        ("fast_math", json!(toolchain.fast_math.map(u8::from))),
    ];
    let set = settings.into_iter().filter(|(_, value)| !value.is_null());
    schedule.chain(set.map(|(name, value)| (name.to_owned(), value))).collect()
}

/// Variants are built and checked in batches, so an even share of the run's time stands for all of that.
fn result(
    variant: &Variant,
    configuration: serde_json::Map<String, Json>,
    overhead_ms: f64,
) -> Json {
    let milliseconds = |time_ns: &u64| *time_ns as f64 / 1e6;
    let time = variant.correct_time_ns();
    let invalidity = match variant.outcome {
        Outcome::Wrong => "correctness",
        Outcome::BuildFailed => "compile",
        Outcome::TimedOut => "timeout",
        _ if time.is_some() => "correct",
        _ => "runtime",
    };
    let value = time.map_or(json!(variant.outcome.describe()), |time| json!(milliseconds(&time)));
    let mut measurements = vec![json!({ "name": "time", "value": value, "unit": "ms" })];
    for (name, value) in
        [("registers", json!(variant.registers)), ("occupancy", json!(variant.occupancy))]
    {
        if !value.is_null() {
            measurements.push(json!({ "name": name, "value": value, "unit": "" }));
        }
    }
    json!({
        "configuration": configuration,
        "times": {
            "runtimes": variant.samples_ns.iter().map(milliseconds).collect::<Vec<_>>(),
            "framework": overhead_ms,
            "compilation": 0,
            "search_algorithm": 0,
            "validation": 0,
        },
        "invalidity": invalidity,
        "correctness": u8::from(time.is_some()),
        "measurements": measurements,
        "objectives": ["time"],
    })
}
