//! GCC's `-fopt-info-optimized-omp`, and its warnings about OpenACC.

use std::collections::BTreeSet;

use crate::log::{Format, Log, RemarkedLoop, RemarkedRegion};
use crate::pattern;
use crate::remark::Remark;

pub(crate) fn read(
    text: &str,
    region_at: &mut dyn FnMut(&str, u32) -> Option<RemarkedRegion>,
    log: &mut Log,
) {
    let located = pattern!(r"^\s*([^:]+):([0-9]+):(?:[0-9]+:)? *(.*)$");
    let labelled = pattern!(r"^(?i:optimized|missed|note|warning): (.+)$");
    let relevant = pattern!(r"OpenACC|vector_length|num_workers|num_gangs|partition");
    // The host's and the device's compilers both speak, in no fixed order.
    let mut messages = BTreeSet::new();
    let mut place = None;
    for line in text.lines() {
        let mut rest = line;
        if let Some(parts) = located.captures(line) {
            let (_, [file, number, text]) = parts.extract();
            (place, rest) = (number.parse::<u32>().ok().map(|number| (file, number)), text);
        }
        // gfortran puts the quoted source between a place and its message.
        if let Some(message) = labelled.captures(rest).and_then(|parts| parts.get(1))
            && let Some((file, number)) = place.take()
            && relevant.is_match(message.as_str())
        {
            messages.insert((file, number, schedule(message.as_str()).is_none(), message.as_str()));
        }
    }
    let mut last: Option<(&str, usize)> = None;
    for (file, line, _, message) in messages {
        log.formats.insert(Format::OptInfo);
        let schedule = schedule(message);
        let index = match (region_at(file, line), last.filter(|last| last.0 == file)) {
            (Some(region), _) => log.kernel_at(Some(file), &region.function, region.line),
            (None, Some((_, index))) if schedule.is_some_and(|s| !s.contains("gang")) => index,
            (None, _) if schedule.is_some() => log.kernel_at(Some(file), "", line),
            (None, Some((_, index))) if log.kernels[index].loops.iter().any(|l| l.line == line) => {
                index
            }
            (None, _) => {
                log.remarks.push(Remark::new(Some(file), "", line, message));
                continue;
            }
        };
        last = Some((file, index));
        let kernel = &mut log.kernels[index];
        match schedule {
            Some(levels) => {
                kernel.loops.push(RemarkedLoop { line, schedule: levels.replace(' ', ", ") })
            }
            None => kernel.remarks.push(Remark::new(Some(file), &kernel.function, line, message)),
        }
    }
}

fn schedule(message: &str) -> Option<&str> {
    message.trim_end().strip_prefix("assigned OpenACC ")?.strip_suffix(" loop parallelism")
}
