//! Builds and runs what a contest of one transformation's sites asks for.

use acctune_results::{Outcome, format_bytes};
use acctune_sites::{Offer, RevisionError};

use crate::baseline::Baseline;
use crate::contest::{Costs, Failure, Picks, Purpose, Request, picked};
use crate::context::Context;
use crate::patched::{Patched, Runs, runs_to_confirm};
use crate::sources::{RegionId, Rewrites, Sources};
use crate::{Error, parallel};

/// Data that is kept on the device may fill no more of its memory than this, which leaves room for
/// another process and a slightly larger input.
const MOST_OF_MEMORY: f64 = 0.9;

pub struct Round<'a> {
    pub context: &'a Context<'a>,
    pub baseline: &'a Baseline,
    /// With the winners of earlier transformations, whose ids are `earlier`.
    pub sources: &'a Sources,
    pub earlier: Vec<String>,
    pub offers: &'a [Offer],
    /// Of each offer's candidates.
    pub ids: Vec<Vec<String>>,
}

pub type Measured = Result<(Costs, Runs), Failure>;

impl Round<'_> {
    /// The builds are made side by side, and their first runs are handed over together.
    pub fn measure(&self, requests: &[Request]) -> Result<Vec<Measured>, Error> {
        let (context, baseline) = (self.context, self.baseline);
        let revised: Vec<_> = requests.iter().map(|request| self.revise(&request.picks)).collect();
        let work = requests.iter().zip(&revised).collect();
        let built = parallel::map(work, context.options.jobs, |(request, sources)| match sources {
            Ok(sources) => self.build(&request.picks, sources),
            Err(failure) => Ok(Err(failure.clone())),
        });
        let mut built = built.into_iter().collect::<Result<Vec<_>, _>>()?;
        let slots = built.iter_mut().flatten().map(Patched::slot);
        let mut first_runs = context.run_each(slots, Some(baseline.patience()))?.into_iter();
        let mut measured = Vec::new();
        for (request, patched) in requests.iter().zip(built) {
            measured.push(match patched {
                Ok(mut patched) => {
                    let mut runs = Runs::default();
                    let first = first_runs.next().expect("each build was run")?;
                    patched.judge(&first, false, &mut runs);
                    if request.purpose == Purpose::Confirm {
                        patched.run_more(runs_to_confirm(baseline) - 1, false, None, &mut runs)?;
                    }
                    self.costs(patched.sources(), runs)
                }
                Err(failure) => Err(failure),
            });
        }
        Ok(measured)
    }

    fn revise(&self, picks: &Picks) -> Result<Sources, Failure> {
        let candidates = picked(picks).map(|(site, pick)| &self.offers[site].candidates[pick]);
        let failed = |error: RevisionError| Failure {
            outcome: Outcome::BuildFailed,
            detail: error.to_string(),
        };
        self.sources.revise(candidates).map_err(failed)
    }

    fn build<'s>(
        &'s self,
        picks: &Picks,
        sources: &'s Sources,
    ) -> Result<Result<Patched<'s>, Failure>, Error> {
        let own = picked(picks).map(|(site, pick)| &self.ids[site][pick]);
        let name = self.earlier.iter().chain(own).cloned().collect::<Vec<_>>().join(" ");
        let (baseline, options) = (self.baseline, self.baseline.build_options());
        let built =
            Patched::of(self.context, (baseline, sources), &name, Rewrites::new(), &options);
        Ok(built?.map_err(|log| Failure::of_build(&log)))
    }

    fn costs(&self, revised: &Sources, runs: Runs) -> Measured {
        runs.verdict()?;
        let (peak, before) = (runs.program.peak_device_bytes, &self.baseline.program);
        if let Some(memory) = self.context.machine().map(|machine| machine.gpu().memory_bytes)
            && peak > before.peak_device_bytes + memory / 100
            && peak as f64 > MOST_OF_MEMORY * memory as f64
        {
            let (peak, memory) = (format_bytes(peak), format_bytes(memory));
            let detail = format!("it keeps {peak} on a device that has {memory}");
            return Err(Failure { outcome: Outcome::Unlaunchable, detail });
        }
        let own = |offer: &Offer| {
            let members = offer.site.regions.iter().flat_map(|&id| self.sources.members(id));
            let mut regions: Vec<RegionId> = members.filter_map(|it| revised.holder(it)).collect();
            regions.sort_unstable();
            regions.dedup();
            runs.cost(&regions)
        };
        Ok((Costs { whole: runs.whole(), each: self.offers.iter().map(own).collect() }, runs))
    }
}
