//! Which candidates and variants the sources are to hold, with all that each of them needs.

use std::collections::BTreeMap;

use super::choose::Chosen;
use crate::model::{BASELINE, Candidate, Report, Variant};

/// By their indices in the report. What is not here is as written.
#[derive(Clone, Default)]
pub(super) struct Held<'r> {
    pub sites: BTreeMap<usize, &'r Candidate>,
    pub kernels: BTreeMap<usize, &'r Variant>,
}

impl<'r> Held<'r> {
    /// Adds a choice with what it builds on, and takes out what built on the change that it replaces.
    pub fn choose(&mut self, report: &'r Report, chosen: Chosen<'r>) {
        match chosen {
            Chosen::Variant(kernel, variant) => {
                let revised = &report.kernels[kernel].revised;
                let as_written = variant.id == BASELINE;
                for &site in revised.iter().flat_map(|revised| &revised.sites) {
                    self.set(report, site, report.sites[site].winner().filter(|_| !as_written));
                }
                if as_written {
                    self.kernels.remove(&kernel);
                } else {
                    self.kernels.insert(kernel, variant);
                }
            }
            Chosen::Candidate(site, candidate) => self.set(report, site, candidate),
        }
    }

    fn set(&mut self, report: &'r Report, site: usize, candidate: Option<&'r Candidate>) {
        if self.sites.get(&site).map(|held| &held.id) == candidate.map(|new| &new.id) {
            return;
        }
        if self.sites.remove(&site).is_some() {
            self.kernels.retain(|&kernel, _| {
                report.kernels[kernel].revised.as_ref().is_none_or(|it| !it.sites.contains(&site))
            });
            for later in
                (0..report.sites.len()).filter(|&it| report.sites[it].needs.contains(&site))
            {
                self.set(report, later, None);
            }
        }
        if let Some(candidate) = candidate {
            for &needed in &report.sites[site].needs {
                self.set(report, needed, report.sites[needed].winner());
            }
            self.sites.insert(site, candidate);
        }
    }
}
