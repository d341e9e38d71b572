//! Checks the indices in a report or a journal, which may come from anyone.

use crate::event::Event;
use crate::model::{Confirmation, Kernel, Report, Revised, Site, Variant};

/// The most text that one variant may stand for. Runs can repeat lines, so without a limit a
/// small file could ask for any amount of memory.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

pub(super) fn report(report: &Report) -> Result<(), String> {
    let mut counts = Counts::default();
    report.kernels.iter().try_for_each(|kernel| counts.add_kernel(kernel))?;
    report.sites.iter().enumerate().try_for_each(|(index, site)| counts.add_site(index, site))?;
    let mut revised = report.kernels.iter().flat_map(|kernel| &kernel.revised);
    revised.try_for_each(|revised| counts.check_revised(revised))?;
    report.confirmation.iter().try_for_each(|confirmation| counts.check_choices(confirmation))
}

/// What exists so far, for later indices to refer to.
#[derive(Clone, Debug, Default)]
pub(super) struct Counts {
    /// For each kernel, the bytes before each line of its text and after the last.
    line_starts: Vec<Vec<u64>>,
    sites: usize,
}

impl Counts {
    pub fn admit(&mut self, event: &Event) -> Result<(), String> {
        match event {
            Event::Started { .. } => *self = Self::default(),
            Event::Found(kernel) => {
                self.add_kernel(kernel)?;
                kernel.revised.iter().try_for_each(|revised| self.check_revised(revised))?;
            }
            Event::Site { index, site } => self.add_site(*index, site)?,
            Event::Revised { kernel, revised, text, baseline } => {
                self.check_revised(revised)?;
                let starts = self.kernel(*kernel)?;
                if let Some(text) = text {
                    starts.truncate(1);
                    extend(starts, &text.lines);
                }
                check_source(starts, baseline)?;
            }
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
        let changes = || confirmation.changes.iter();
        changes().flat_map(|change| change.site).try_for_each(|site| before(site, self.sites))?;
        let toolchains = confirmation.toolchains.iter().map(|choice| choice.kernel);
        self.check_kernels(toolchains.chain(changes().flat_map(|change| change.kernel)))
    }

    fn check_kernels(&mut self, kernels: impl IntoIterator<Item = usize>) -> Result<(), String> {
        kernels.into_iter().try_for_each(|kernel| self.kernel(kernel).map(drop))
    }

    fn add_site(&mut self, index: usize, site: &Site) -> Result<(), String> {
        before(index, self.sites + 1)?;
        site.needs.iter().try_for_each(|&needed| before(needed, index))?;
        self.sites = self.sites.max(index + 1);
        self.check_kernels(site.kernels.iter().copied())
    }

    fn check_revised(&mut self, revised: &Revised) -> Result<(), String> {
        revised.sites.iter().try_for_each(|&site| before(site, self.sites))?;
        self.check_kernels(revised.fused_into)
    }
}

fn before(site: usize, count: usize) -> Result<(), String> {
    match site < count {
        true => Ok(()),
        false => Err(format!("it refers to site {site}, where only {count} come before")),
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
