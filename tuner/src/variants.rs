//! A variant as plain values, and writing what was measured of it into the journal.

use std::collections::BTreeMap;

use acctune_loops::Rewritten;
use acctune_results::{BASELINE, Event, Evidence, LineTable, Toolchain, Value, Variant};

use crate::context::Context;
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::record::nanoseconds;
use crate::{Error, timing};

/// One way to write a region.
#[derive(Clone, Debug, PartialEq)]
pub struct VariantSource {
    pub id: String,
    pub parameters: BTreeMap<String, Value>,
    pub steps: acctune_loops::Steps,
    pub text: Rewritten,
    /// It may round differently.
    pub reorders: bool,
}

/// The id in the report. `None` is the region as written.
pub fn variant_id(source: Option<&VariantSource>, toolchain: &Toolchain) -> String {
    let Toolchain { cuda, compiler, max_registers, opt_level, fma, fast_math } = toolchain;
    let switch = |on: &Option<bool>, name: &str| {
        on.map(|on| format!("{}{name}", if on { "" } else { "no" }))
    };
    let words = [
        Some(source.map_or(BASELINE, |source| &source.id).to_owned()),
        compiler.as_ref().map(|name| name.to_lowercase().replace(' ', "")),
        cuda.as_ref().map(|version| format!("cuda{version}")),
        max_registers.map(|cap| format!("r{cap}")),
        opt_level.map(|level| format!("O{level}")),
        switch(fma, "fma"),
        switch(fast_math, "fastmath"),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join("+")
}

/// The name of a build that gives these kernels, by their places in the report, these variants.
pub fn build_name<'v>(chosen: impl IntoIterator<Item = (usize, &'v VariantSource)>) -> String {
    let words = chosen.into_iter().map(|(kernel, source)| format!("{kernel}:{}", source.id));
    Some(words.collect::<Vec<_>>().join(" "))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| BASELINE.into())
}

/// Journals one kernel's variants. It numbers their lines, so a kernel has one open at a time.
pub struct VariantLog {
    kernel: usize,
    lines: LineTable,
}

impl VariantLog {
    pub fn open(context: &Context, kernel: usize) -> Self {
        let lines = (context.recorder)
            .read(|ledger| LineTable::from_text(&ledger.report().kernels[kernel].text));
        Self { kernel, lines }
    }

    /// Journals a measurement in place of any earlier one, and gives the record.
    pub fn record(
        &mut self,
        context: &Context,
        source: Option<&VariantSource>,
        toolchain: &Toolchain,
        measurement: &Measurement,
        evidence: Evidence,
    ) -> Result<Variant, Error> {
        let (kernel, recorder) = (self.kernel, context.recorder);
        let mut variant = Variant {
            id: variant_id(source, toolchain),
            schedule: source.map(|source| source.parameters.clone()).unwrap_or_default(),
            steps: source.map(|source| source.steps.clone()),
            toolchain: toolchain.clone(),
            evidence,
            at_ns: nanoseconds(recorder.elapsed()),
            ..timing::variant(measurement, context.machine().map(Machine::gpu))
        };
        if let Some(earlier) = recorded(context, kernel, &variant.id) {
            (variant.at_ns, variant.counters) = (earlier.at_ns, earlier.counters);
            let times = earlier.time_ns.map(|time| (earlier.evidence, time));
            let times = earlier.earlier_ns.into_iter().chain(times);
            variant.earlier_ns = times.filter(|(weaker, _)| *weaker < evidence).collect();
            // Replay compares every element, and a program prints only a few.
            if variant.outcome.is_correct()
                && variant.difference.is_none()
                && earlier.difference.is_some()
            {
                (variant.outcome, variant.difference) = (earlier.outcome, earlier.difference);
            }
        }
        let mut events = Vec::new();
        if let Some(source) = source {
            let interned = self.lines.intern(&source.text.text);
            variant.declarations = source.text.declarations.iter().cloned().collect();
            variant.source = interned.runs;
            if !interned.new_lines.is_empty() {
                events.push(Event::Lines { kernel, lines: interned.new_lines });
            }
        }
        events.push(Event::Measured { kernel, variant: Box::new(variant.clone()) });
        recorder.emit(events).map(|()| variant)
    }
}

pub fn recorded(context: &Context, kernel: usize, id: &str) -> Option<Variant> {
    context.recorder.read(|ledger| ledger.variant(kernel, id).cloned())
}
