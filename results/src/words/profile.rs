//! What `acctune profile` prints.

use super::diagnosis::hot_kernels;
use super::figures::describe_stall;
use super::layout::{Table, blocks};
use super::summary::{entry, heading, notes};
use super::{counted, format_decimal, or_dash};
use crate::model::{Counters, Kernel, Limiter, Program, Report, Status};
use crate::{ceiling, format_bytes, format_count, format_percent, format_time, percentile};

/// Each kernel's times, launches, counters and transfers, and the whole program's, in 80 columns.
pub fn profile_table(report: &Report) -> String {
    let mut parts = vec![heading(report)];
    if report.kernels.is_empty() {
        let done = report.status == Status::Done;
        parts.push(if done { "No kernel ran.\n" } else { "No kernel was timed.\n" }.to_owned());
    }
    parts.extend(profile_tables(report).iter().map(|table| table.text(0)));
    let diagnoses = hot_kernels(report).into_iter().map(|(kernel, diagnosis)| {
        let share = or_dash(report.share(kernel), format_percent);
        entry(&kernel.name(), &format!("{share} of kernel time"), &diagnosis.facts())
    });
    parts.push(diagnoses.collect());
    parts.push(notes(report));
    blocks(parts)
}

/// The tables that have something in them.
pub(crate) fn profile_tables(report: &Report) -> Vec<Table> {
    let mut tables = vec![times(report), launches(report), memory(report), execution(report)];
    let breakdown = report.program.as_ref().and_then(|program| program.breakdown.as_ref());
    if breakdown.is_none() {
        tables.push(transfers(report));
    }
    if let Some(program) = &report.program {
        tables.push(whole_program(program, report.is_host()));
        tables.extend(breakdown.into_iter().flat_map(|it| super::breakdown::tables(it)));
        tables.push(ranks(program));
    }
    tables.retain(|table| !table.rows.is_empty());
    tables.into_iter().map(Table::without_empty_columns).collect()
}

fn times(report: &Report) -> Table {
    let (total, median) =
        if report.is_host() { (">Host total", ">Host time") } else { (">Total", ">Median") };
    let mut table = Table::new(&["Kernel", ">Share", ">Entries", total, median, ">p90", ">p99"]);
    for kernel in &report.kernels {
        let at = |share| percentile(&kernel.histogram, share);
        table.push([
            kernel.name(),
            or_dash(report.share(kernel), format_percent),
            or_dash(Some(kernel.entries).filter(|&count| count > 0), format_count),
            or_dash(Some(kernel.total_ns).filter(|&time| time > 0), format_time),
            or_dash(kernel.baseline.time_ns.or(at(0.5)), format_time),
            or_dash(at(0.9), format_time),
            or_dash(at(0.99), format_time),
        ]);
    }
    table
}

/// Later tables leave out the file, unless two kernels share an id.
fn short_name(report: &Report, kernel: &Kernel) -> String {
    let shared = report.kernels.iter().filter(|other| other.id == kernel.id).count() > 1;
    if shared {
        kernel.name()
    } else {
        format!("{} {}", kernel.id, kernel.function).trim_end().to_owned()
    }
}

fn launches(report: &Report) -> Table {
    let mut table = Table::new(&[
        "Launch",
        ">Gangs×workers×vector",
        ">Regs",
        ">Shared",
        ">Local",
        ">Spills",
        "Occupancy, limit",
    ]);
    let bytes = |count: u32| or_dash((count > 0).then_some(count.into()), format_bytes);
    for kernel in &report.kernels {
        for launch in &kernel.baseline.launches {
            let limit = match launch.limited_by {
                Limiter::Nothing => "",
                Limiter::SharedMemory => "shared",
                limiter => limiter.describe(),
            };
            table.push([
                short_name(report, kernel),
                format!("{}×{}×{}", launch.gangs, launch.workers, launch.vector_length),
                launch.registers.to_string(),
                bytes(launch.shared_bytes),
                bytes(launch.local_bytes),
                or_dash(launch.spill_bytes, bytes),
                format!("{:>4} {limit}", format_percent(launch.occupancy)),
            ]);
        }
    }
    table
}

fn with_counters(report: &Report) -> impl Iterator<Item = (&Kernel, &Counters)> {
    report.kernels.iter().filter_map(|kernel| Some((kernel, kernel.baseline.counters.as_deref()?)))
}

fn memory(report: &Report) -> Table {
    let titles =
        ["Memory", ">DRAM read", ">Written", ">Of peak", ">L2", ">L2 hits", ">Sectors/load, store"];
    let mut table = Table::new(&titles);
    let bytes = |count: Option<f64>| or_dash(count, |count| format_bytes(count as u64));
    for (kernel, counters) in with_counters(report) {
        table.push([
            short_name(report, kernel),
            bytes(counters.dram_read_bytes),
            bytes(counters.dram_write_bytes),
            or_dash(ceiling(&kernel.baseline, &report.run.device).bandwidth, format_percent),
            bytes(counters.l2_bytes),
            or_dash(counters.l2_hit_rate, format_percent),
            [counters.load_sectors_per_request, counters.store_sectors_per_request]
                .map(|sectors| or_dash(sectors, format_decimal))
                .join(", "),
        ]);
    }
    table
}

fn execution(report: &Report) -> Table {
    let titles = ["Execution", ">Achieved occ.", ">Lanes", ">GFLOP/s", ">Of peak", "Main stall"];
    let mut table = Table::new(&titles);
    for (kernel, counters) in with_counters(report) {
        let flops = [counters.flops_f32, counters.flops_f64].into_iter().flatten();
        let time = kernel.baseline.time_ns.filter(|&time| time > 0);
        let stall = counters.stalls.iter().max_by(|a, b| a.1.total_cmp(b.1));
        table.push([
            short_name(report, kernel),
            or_dash(counters.achieved_occupancy, format_percent),
            or_dash(counters.active_threads_per_warp, format_decimal),
            or_dash(flops.reduce(|a, b| a + b).zip(time), |(flops, time)| {
                format_decimal(flops / time as f64)
            }),
            or_dash(ceiling(&kernel.baseline, &report.run.device).arithmetic, format_percent),
            or_dash(stall, |(name, _)| describe_stall(name)),
        ]);
    }
    table
}

fn transfers(report: &Report) -> Table {
    let mut table = Table::new(&["Transfers", ">Copies", ">To device", ">To host", ">Time"]);
    for kernel in report.kernels.iter().filter(|kernel| kernel.transfers.count > 0) {
        let copies = kernel.transfers;
        table.push([
            short_name(report, kernel),
            format_count(copies.count),
            format_bytes(copies.to_device_bytes),
            format_bytes(copies.to_host_bytes),
            format_time(copies.time_ns),
        ]);
    }
    table
}

fn whole_program(program: &Program, host: bool) -> Table {
    let time = if host { ">Host time" } else { ">Time" };
    let mut table = Table::new(&["Whole program", time, ">Share", ""]);
    let mut add = |name: &str, time: u64, remark: String| {
        let share = (program.wall_ns > 0 && !host).then(|| time as f64 / program.wall_ns as f64);
        table.push([name.to_owned(), format_time(time), or_dash(share, format_percent), remark]);
    };
    if !host {
        let copies = program.transfers;
        let moved = format!(
            "{}, {} to the device, {} back",
            counted(copies.count, "copy", "copies"),
            format_bytes(copies.to_device_bytes),
            format_bytes(copies.to_host_bytes)
        );
        add("start-up", program.startup_ns, String::new());
        add("transfers", copies.time_ns, moved);
        let launches =
            (program.launches > 0).then(|| counted(program.launches, "launch", "launches"));
        add("kernels", program.kernel_ns, launches.unwrap_or_default());
        // Kernels and copies can overlap, and then nothing is known to be left over.
        let rest =
            |parts: &[u64]| parts.iter().copied().try_fold(program.wall_ns, u64::checked_sub);
        if program.span_ns > 0 {
            add("device span", program.span_ns, "from the first kernel to the last".into());
            if let Some(rest) = rest(&[program.startup_ns, program.span_ns]) {
                add("outside it", rest, "before and after, without start-up".into());
            }
        } else if let Some(rest) = rest(&[program.startup_ns, copies.time_ns, program.kernel_ns]) {
            add("the rest", rest, String::new());
        }
    }
    let peak = (program.peak_device_bytes > 0).then(|| format_bytes(program.peak_device_bytes));
    let peak = peak.map(|peak| format!("at most {peak} of device memory"));
    add("wall time", program.wall_ns, peak.unwrap_or_default());
    table
}

fn ranks(program: &Program) -> Table {
    let mut table = Table::new(&["MPI rank", ">Kernels", ">Transfers", ">Span"]);
    for rank in &program.ranks {
        let times = [rank.kernel_ns, rank.transfers.time_ns].map(format_time);
        let span = or_dash((rank.span_ns > 0).then_some(rank.span_ns), format_time);
        table.push([rank.rank.to_string()].into_iter().chain(times).chain([span]));
    }
    table
}
