//! Makes one process's trace out of its agent's records.

use std::collections::BTreeMap;
use std::path::Path;

use acctune_wire::{Directive, LaunchReads, Record, Trace};

use crate::detail::Details;
use crate::summary::Summary;

#[derive(Default)]
pub struct Fold {
    summary: Summary,
    details: Option<Details>,
    directives: BTreeMap<u32, Directive>,
    reads: Vec<Result<LaunchReads, String>>,
    lost: u64,
}

impl Fold {
    /// A detailed run names the folder for its timeline.
    pub fn new(detailed: Option<&Path>) -> Self {
        Self { details: detailed.map(Details::new), ..Self::default() }
    }

    pub fn add(&mut self, mut records: Vec<Record>) {
        // The host's records keep their order, and come before the device's.
        records.sort_by_key(|record| match record {
            Record::Launch(at, _) | Record::Copy(at, _) => at.start,
            _ => 0,
        });
        for record in records {
            if let Some(details) = &mut self.details {
                details.add(&record);
            }
            match record {
                Record::Launch(at, launch) => self.summary.add_launch(at.start, launch),
                Record::Copy(_, copy) => self.summary.add_copy(copy),
                Record::Lost => self.lost += 1,
                Record::Directive(number, directive) => {
                    _ = self.directives.insert(number, directive)
                }
                Record::Reads(reads) => self.reads.push(reads),
                Record::Entry { .. } | Record::Call(_) | Record::Mark { .. } => {}
            }
        }
    }

    /// Completes what the agent said last. A trace that was `cut` is expected to lose the kernels
    /// that were still running.
    pub fn finish(self, told: Trace, cut: bool) -> Trace {
        let Trace { mut kernels, copies, .. } = self.summary.trace();
        let detail = self.details.map(|details| details.finish(&mut kernels));
        let Self { directives, reads, lost, .. } = self;
        let lost = if cut { 0 } else { lost };
        Trace { kernels, copies, lost, cut, directives, detail, reads, ..told }
    }
}
