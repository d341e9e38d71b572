//! From the agent's numbered directives to the report's, which are one for each line.

use std::cmp::Reverse;

use acctune_results::{Breakdown, Causes, DirectiveTime, Timeline, TimelineStep, VariableCopies};
use acctune_wire::{Cause, Trace};

use super::Legend;

/// `None` unless the run was a detailed one. The timeline is that of the longest trace.
pub fn of<'t>(traces: impl Iterator<Item = &'t Trace>, legend: &Legend) -> Option<Breakdown> {
    let traces: Vec<_> = traces.filter_map(|trace| Some((trace, trace.detail.as_ref()?))).collect();
    let mut directives = Vec::new();
    for (trace, detail) in &traces {
        for charge in &detail.charges {
            let row = place(&mut directives, legend.directive(trace, charge.directive));
            let more = times([(charge.cause, charge.time_ns)]).into();
            directives[row].times = [directives[row].times, more].into_iter().sum();
        }
        for &(number, entries) in &detail.entries {
            let row = place(&mut directives, legend.directive(trace, Some(number)));
            directives[row].entries += entries;
        }
    }
    directives.sort_by_key(|directive| Reverse(directive.times.total_ns()));

    let mut copies: Vec<VariableCopies> = Vec::new();
    for (trace, tally) in
        traces.iter().flat_map(|(trace, it)| it.copies.iter().map(move |it| (trace, it)))
    {
        let directive = place(&mut directives, legend.directive(trace, tally.directive));
        let variable = legend.variable(trace, tally.directive, tally.variable.as_ref());
        let key = (directive, &variable, tally.to_device);
        let known = copies.iter().position(|it| (it.directive, &it.variable, it.to_device) == key);
        let row = known.unwrap_or_else(|| {
            let to_device = tally.to_device;
            copies.push(VariableCopies { directive, variable, to_device, ..Default::default() });
            copies.len() - 1
        });
        let row = &mut copies[row];
        row.count += tally.count;
        row.bytes += tally.bytes;
        row.time_ns += tally.time_ns;
        row.compared += tally.compared;
        row.unchanged += tally.unchanged;
    }
    copies.sort_by_key(|row| Reverse(row.time_ns));

    let (trace, detail) = traces.iter().max_by_key(|(trace, _)| trace.span_ns())?;
    let step = |step: &acctune_wire::TimeSlice| TimelineStep {
        times_ns: times(step.times_ns.iter().copied()),
        directive: step
            .directive
            .map(|it| place(&mut directives, legend.directive(trace, Some(it)))),
    };
    let steps = detail.steps.iter().map(step).collect();
    let timeline = Timeline { step_ns: detail.step_ns, steps, events_id: None };
    Some(Breakdown { directives, copies, timeline })
}

/// The row of that directive, which is added if it has none. Inlining and templates give one
/// directive many addresses.
fn place(rows: &mut Vec<DirectiveTime>, directive: DirectiveTime) -> usize {
    let same = |row: &DirectiveTime| {
        (row.line, &row.file, &row.name) == (directive.line, &directive.file, &directive.name)
            && (row.line > 0 || row.function == directive.function)
    };
    rows.iter().position(same).unwrap_or_else(|| {
        rows.push(directive);
        rows.len() - 1
    })
}

fn times(parts: impl IntoIterator<Item = (Cause, u64)>) -> [u64; 7] {
    let mut times = Causes::default();
    for (cause, time_ns) in parts {
        match cause {
            Cause::Kernel => times.kernel_ns += time_ns,
            Cause::Copy => times.copy_ns += time_ns,
            Cause::Allocation => times.allocation_ns += time_ns,
            Cause::Launch => times.launch_ns += time_ns,
            Cause::Wait => times.wait_ns += time_ns,
            Cause::Runtime => times.runtime_ns += time_ns,
            Cause::Host => times.host_ns += time_ns,
            Cause::Tracing => {}
        }
    }
    times.times_ns()
}
