//! What `acctune remarks` prints.

use std::fmt::Write;

use acctune_remarks::{Change, Difference, Log, Remark, RemarkedKernel, Resources, Timing};

fn heading(id: &str, function: &str, file: Option<&str>) -> String {
    let parts = [id, function, file.unwrap_or_default()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
}

pub fn listing(log: &Log) -> String {
    let mut sections: Vec<_> = log.kernels.iter().map(kernel_section).collect();
    let same_place = |a: &Remark, b: &Remark| (&a.file, &a.function) == (&b.file, &b.function);
    for remarks in log.remarks.chunk_by(same_place) {
        let Remark { function, file, .. } = &remarks[0];
        let mut text = heading("outside kernels", function, file.as_deref()) + "\n";
        for remark in remarks {
            let _ = writeln!(text, "{:>7}  {}", remark.line, remark.text);
        }
        sections.push(text);
    }
    sections.join("\n")
}

fn kernel_section(kernel: &RemarkedKernel) -> String {
    let mut text = heading(&kernel.id, &kernel.function, kernel.file.as_deref()) + "\n";
    let loops = kernel.loops.iter().map(|each| (each.line, format!("loop {}", each.schedule)));
    let remarks = kernel.remarks.iter().map(|remark| (remark.line, remark.text.clone()));
    let mut lines: Vec<_> = loops.chain(remarks).collect();
    lines.sort_by_key(|(line, _)| *line);
    for (line, words) in lines {
        let _ = writeln!(text, "{line:>7}  {words}");
    }
    for resources in &kernel.resources {
        let _ = writeln!(
            text,
            "{:>7}  {}",
            format!("cc {}", resources.compute_capability),
            used(resources)
        );
    }
    if let Some(timing) = &kernel.timing {
        let _ = writeln!(text, "{:>7}  {}", "time", timed(timing));
    }
    text
}

fn used(resources: &Resources) -> String {
    let counts = [
        (resources.registers, "registers"),
        (resources.shared_bytes, "B shared"),
        (resources.local_bytes, "B local"),
        (resources.spill_bytes, "B spilled"),
    ];
    let mut parts: Vec<_> =
        counts.iter().filter_map(|(count, unit)| Some(format!("{} {unit}", (*count)?))).collect();
    parts.extend(resources.occupancy.map(|share| format!("{:.0}% occupancy", share * 100.0)));
    parts.join(", ")
}

fn timed(timing: &Timing) -> String {
    let Timing { launches, grid, block, .. } = timing;
    let noun = if *launches == 1 { "launch" } else { "launches" };
    let mut text = format!("{launches} {noun} of grid {grid}, block {block}");
    let times = [
        (timing.total_ns, "on the device"),
        (timing.reduction_ns, "more for reductions"),
        (timing.elapsed_ns.filter(|_| timing.total_ns.is_none()), "on the host's clock"),
    ];
    for (nanos, clock) in times {
        if let Some(nanos) = nanos {
            let _ = write!(text, ", {} us {clock}", nanos / 1000);
        }
    }
    text
}

pub fn comparison(differences: &[Difference]) -> String {
    if differences.is_empty() {
        return "No differences.\n".into();
    }
    let sections = differences.iter().map(|difference| {
        let id = match (&difference.old_id, &difference.new_id) {
            (Some(old), Some(new)) if old != new => format!("{old} -> {new}"),
            (Some(id), _) | (_, Some(id)) => id.clone(),
            (None, None) => "outside kernels".into(),
        };
        let mut text = heading(&id, &difference.function, difference.file.as_deref()) + "\n";
        for change in &difference.changes {
            let _ = writeln!(text, "  {}", changed(change));
        }
        text
    });
    sections.collect::<Vec<_>>().join("\n")
}

fn changed(Change { what, old, new }: &Change) -> String {
    match (*what, old, new) {
        (_, Some(old), Some(new)) => format!("{what}: {old} -> {new}"),
        ("kernel", Some(_), _) => "only in the first log".into(),
        ("kernel", None, _) => "only in the second log".into(),
        ("remark", Some(old), _) => format!("- {old}"),
        ("remark", _, Some(new)) => format!("+ {new}"),
        (_, Some(old), None) => format!("no longer {what}: {old}"),
        (_, None, new) => format!("now {what}: {}", new.as_deref().unwrap_or_default()),
    }
}
