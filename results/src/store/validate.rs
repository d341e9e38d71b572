//! Checks the indices in a report or a journal, which may come from anyone.

use crate::event::Event;
use crate::model::{Confirmation, Kernel, Report, Variant};

/// The most text that one variant may stand for. Runs can repeat lines, so without a limit a
/// small file could ask for any amount of memory.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

pub(super) fn report(report: &Report) -> Result<(), String> {
    let mut counts = Counts::default();
    report.kernels.iter().try_for_each(|kernel| counts.add_kernel(kernel))?;
    report.confirmation.iter().try_for_each(|confirmation| counts.check_choices(confirmation))
}

/// What exists so far, for later indices to refer to.
#[derive(Clone, Debug, Default)]
pub(super) struct Counts {
    /// For each kernel, the bytes before each line of its text and after the last.
    line_starts: Vec<Vec<u64>>,
}

impl Counts {
    pub fn admit(&mut self, event: &Event) -> Result<(), String> {
        match event {
            Event::Started { .. } => self.line_starts.clear(),
            Event::Found(kernel) => self.add_kernel(kernel)?,
            Event::Lines { kernel, lines } => extend(self.kernel(*kernel)?, lines),
            Event::Measured { kernel, variant } => check_source(self.kernel(*kernel)?, variant)?,
            Event::Planned { kernel, .. } | Event::Decided { kernel, .. } => {
                self.kernel(*kernel)?;
            }
            Event::Confirmed(confirmation) => self.check_choices(confirmation)?,
            _ => {}
        }
        Ok(())
    }

    fn kernel(&mut self, index: usize) -> Result<&mut Vec<u64>, String> {
        let count = self.line_starts.len();
        self.line_starts
            .get_mut(index)
            .ok_or_else(|| format!("it refers to kernel {index}, but has {count}, counted from 0"))
    }

    fn add_kernel(&mut self, kernel: &Kernel) -> Result<(), String> {
        let mut starts = vec![0];
        extend(&mut starts, &kernel.text.lines);
        for variant in [&kernel.baseline, &kernel.best].into_iter().chain(&kernel.variants) {
            check_source(&starts, variant).map_err(|why| format!("in {}, {why}", kernel.id))?;
        }
        self.line_starts.push(starts);
        Ok(())
    }

    fn check_choices(&mut self, confirmation: &Confirmation) -> Result<(), String> {
        confirmation.toolchains.iter().try_for_each(|choice| self.kernel(choice.kernel).map(drop))
    }
}

fn extend(starts: &mut Vec<u64>, lines: &[String]) {
    let mut end = starts.last().copied().unwrap_or(0);
    starts.extend(lines.iter().map(|line| {
        end += line.len() as u64;
        end
    }));
}

fn check_source(starts: &[u64], variant: &Variant) -> Result<(), String> {
    let mut size = 0;
    for &(first, count) in &variant.source {
        let Some(end) = starts.get(first as usize + count as usize) else {
            return Err(format!("variant {} refers to source lines that are missing", variant.id));
        };
        size += (end - starts[first as usize]).max(u64::from(count));
        if size > MAX_SOURCE_BYTES {
            let limit = MAX_SOURCE_BYTES >> 20;
            return Err(format!("the source of variant {} is over {limit} MiB", variant.id));
        }
    }
    Ok(())
}
