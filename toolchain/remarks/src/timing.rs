//! The table that NVIDIA's runtime prints at exit, from PGI 11's `-ta=nvidia,time` on.

use crate::log::{Format, Log, is_source_file};
use crate::pattern;
use crate::remark::Remark;

/// What the next times belong to.
#[derive(Clone, Copy)]
enum Subject {
    Nothing,
    Kernel(usize),
    Reduction(usize),
}

pub(crate) fn read(text: &str, log: &mut Log) {
    let (mut file, mut function) = (None, "");
    let (mut subject, mut last_kernel) = (Subject::Nothing, None);
    let mut started = false;
    for line in text.lines().map(str::trim) {
        started |= line.starts_with("Accelerator Kernel Timing data");
        if let Some(parts) =
            pattern!(r"^([0-9]+): (reduction )?kernel launched ([0-9,]+) time").captures(line)
        {
            log.formats.insert(Format::Timing);
            subject = match (parts.get(2), parts[1].parse()) {
                (Some(_), _) => last_kernel.map_or(Subject::Nothing, Subject::Reduction),
                (None, Err(_)) => Subject::Nothing,
                (None, Ok(line)) => {
                    let index = log.kernel_at(file, function, line);
                    let timing = log.kernels[index].timing.get_or_insert_default();
                    timing.launches =
                        timing.launches.saturating_add(number(&parts[3]).unwrap_or(0));
                    last_kernel = Some(index);
                    Subject::Kernel(index)
                }
            };
        } else if let Some(parts) = pattern!(r"^([0-9]+): (.*)").captures(line) {
            subject = Subject::Nothing;
            if let (true, Ok(line)) =
                (started && parts[2].contains(" transfers: "), parts[1].parse())
            {
                log.formats.insert(Format::Timing);
                log.remarks.push(Remark::new(file, function, line, &parts[2]));
            }
        } else if let Some(parts) = pattern!(r"^grid: \[(.*?)\]\s+block: \[(.*?)\]").captures(line)
        {
            if let Subject::Kernel(index) = subject {
                let timing = log.kernels[index].timing.get_or_insert_default();
                (timing.grid, timing.block) = (parts[1].to_owned(), parts[2].to_owned());
            }
        } else if let Some(parts) = pattern!(r"^(\w+ )?time\(us\): total=([0-9,]+)").captures(line)
        {
            let (Subject::Kernel(index) | Subject::Reduction(index)) = subject else { continue };
            let timing = log.kernels[index].timing.get_or_insert_default();
            let total = match (subject, line.starts_with("elapsed")) {
                (Subject::Kernel(_), true) => &mut timing.elapsed_ns,
                (Subject::Kernel(_), false) => &mut timing.total_ns,
                (_, true) => continue,
                (_, false) => &mut timing.reduction_ns,
            };
            // Each device and each process prints a table of its own.
            let nanos = number(&parts[2]).unwrap_or(0).saturating_mul(1000);
            *total = Some(total.unwrap_or(0).saturating_add(nanos));
        } else if started && is_source_file(line) {
            (file, subject) = (Some(line), Subject::Nothing);
        } else if let Some(parts) = pattern!(r"^(.+?)\s+NVIDIA\s+devicenum=|^(\w+)$").captures(line)
        {
            function = parts.get(1).or(parts.get(2)).map_or("", |name| name.as_str());
            (subject, last_kernel) = (Subject::Nothing, None);
        }
    }
}

fn number(text: &str) -> Option<u64> {
    text.replace(',', "").parse().ok()
}
