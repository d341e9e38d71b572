//! The tables that say where the device span went.

use super::layout::Table;
use super::or_dash;
use crate::breakdown::{Breakdown, Causes, DirectiveTime, VariableCopies};
use crate::{format_bytes, format_count, format_percent, format_time};

/// The rest of a table's rows are summed up in one.
const MOST_ROWS: usize = 12;

pub(super) fn tables(breakdown: &Breakdown) -> [Table; 3] {
    [causes(breakdown), directives(breakdown), copies(breakdown)]
}

fn share(time_ns: u64, breakdown: &Breakdown) -> String {
    format_percent(time_ns as f64 / breakdown.span().total_ns().max(1) as f64)
}

fn causes(breakdown: &Breakdown) -> Table {
    let mut table = Table::new(&["Device span", ">Time", ">Share", ""]);
    let meanings = [
        "",
        "",
        "allocating and freeing on the device",
        "the driver's calls that launch kernels",
        "waiting while the device is idle",
        "the OpenACC runtime's own work",
        "the program's code between directives",
    ];
    let rows = Causes::NAMES.into_iter().zip(breakdown.span().times_ns()).zip(meanings);
    for ((name, time), meaning) in rows.filter(|((_, time), _)| *time > 0) {
        table.push([name.into(), format_time(time), share(time, breakdown), meaning.into()]);
    }
    table
}

fn directives(breakdown: &Breakdown) -> Table {
    let titles = ["Directive", ">Share", ">Kernels", ">Copies", ">Alloc.", ">Launch", ">Host"];
    let mut table = Table::new(&titles);
    let mut add = |label: String, times: Causes| {
        let launching = [times.wait_ns, times.runtime_ns].into_iter();
        let launching = launching.fold(times.launch_ns, u64::saturating_add);
        let cells = [times.kernel_ns, times.copy_ns, times.allocation_ns, launching, times.host_ns];
        let cells = cells.map(|time| or_dash((time > 0).then_some(time), format_time));
        table.push([label, share(times.total_ns(), breakdown)].into_iter().chain(cells));
    };
    let in_span = breakdown.directives.iter().filter(|it| it.times.total_ns() > 0);
    let in_span: Vec<&DirectiveTime> = in_span.collect();
    let (listed, others) = split(&in_span);
    listed.iter().for_each(|directive| add(directive.label(), directive.times));
    if !others.is_empty() {
        add(format!("{} others", others.len()), others.iter().map(|it| it.times).sum());
    }
    table
}

fn copies(breakdown: &Breakdown) -> Table {
    let titles = ["Copies", "Variable", "To", ">Count", ">Bytes", ">Time", ">Unchanged"];
    let mut table = Table::new(&titles);
    let amounts = |rows: &[VariableCopies]| {
        let sum = |of: fn(&VariableCopies) -> u64| rows.iter().map(of).fold(0, u64::saturating_add);
        let unchanged = (sum(|it| it.unchanged), sum(|it| it.compared));
        [
            format_count(sum(|it| it.count)),
            format_bytes(sum(|it| it.bytes)),
            format_time(sum(|it| it.time_ns)),
            or_dash(Some(unchanged).filter(|(_, compared)| *compared > 0), |(same, compared)| {
                format!("{same}/{compared}")
            }),
        ]
    };
    let (listed, others) = split(&breakdown.copies);
    for row in listed {
        let directive = or_dash(breakdown.directives.get(row.directive), DirectiveTime::label);
        let to = if row.to_device { "GPU" } else { "host" };
        let names = [directive, row.label().into(), to.into()];
        table.push(names.into_iter().chain(amounts(std::slice::from_ref(row))));
    }
    if !others.is_empty() {
        let names = [format!("{} others", others.len()), String::new(), String::new()];
        table.push(names.into_iter().chain(amounts(others)));
    }
    table
}

/// One row more is listed rather than summed up.
fn split<T>(rows: &[T]) -> (&[T], &[T]) {
    rows.split_at(if rows.len() <= MOST_ROWS + 1 { rows.len() } else { MOST_ROWS })
}
