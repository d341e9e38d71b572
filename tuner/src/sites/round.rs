//! Builds and runs what a contest of one transformation's sites asks for.

use acctune_results::{BASELINE, Outcome, Severity, format_bytes, format_count};
use acctune_sites::{Offer, RevisionError};

use crate::baseline::Baseline;
use crate::contest::{Costs, Failure, Picks, Purpose, Request, picked};
use crate::context::Context;
use crate::patched::{Patched, Runs, runs_to_confirm};
use crate::reads::{ReadCheck, Verdict};
use crate::sources::{RegionId, Rewrites, Sources};
use crate::{Error, parallel};

/// Data that is kept on the device may fill no more of its memory than this, which leaves room for
/// another process and a slightly larger input.
const MOST_OF_MEMORY: f64 = 0.9;

pub struct Round<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    /// With the winners of earlier transformations, whose ids are `earlier`.
    sources: &'a Sources,
    earlier: Vec<String>,
    offers: &'a [Offer],
    /// Of each offer's candidates.
    ids: Vec<Vec<String>>,
    reads: ReadCheck<'a>,
}

/// An inspection that passes gives the default.
pub type Measured = Result<(Costs, Runs), Failure>;

impl<'a> Round<'a> {
    pub fn new(
        context: &'a Context<'a>,
        (baseline, sources): (&'a Baseline, &'a Sources),
        earlier: Vec<String>,
        offers: &'a [Offer],
        ids: Vec<Vec<String>>,
    ) -> Self {
        let name = if earlier.is_empty() { BASELINE.into() } else { earlier.join(" ") };
        let reads = ReadCheck::new(context, baseline, sources, name);
        Self { context, baseline, sources, earlier, offers, ids, reads }
    }

    /// The builds are made side by side, and their first runs are handed over together.
    pub fn measure(&mut self, requests: &[Request]) -> Result<Vec<Measured>, Error> {
        let (context, baseline) = (self.context, self.baseline);
        let revised: Vec<_> = requests.iter().map(|request| self.revise(&request.picks)).collect();
        let work = requests.iter().map(|request| self.name(&request.picks)).zip(&revised).collect();
        let built = parallel::map(work, context.options.jobs, |(name, sources)| {
            let sources = match sources {
                Ok(sources) => (baseline, sources),
                Err(failure) => return Ok(Err(failure.clone())),
            };
            let options = baseline.build_options();
            let built = Patched::of(context, sources, &name, Rewrites::new(), &options)?;
            Ok(built.map_err(|log| Failure::of_build(&log)))
        });
        let mut built = built.into_iter().collect::<Result<Vec<_>, Error>>()?;
        let timed = built.iter_mut().zip(requests).filter(|(_, it)| it.purpose != Purpose::Inspect);
        let slots = timed.filter_map(|(patched, _)| Some(patched.as_mut().ok()?.slot()));
        let mut first_runs = context.run_each(slots, Some(baseline.patience()))?.into_iter();
        let mut measured = Vec::new();
        for (request, patched) in requests.iter().zip(built) {
            measured.push(match patched {
                Ok(mut patched) if request.purpose == Purpose::Inspect => {
                    self.inspect(&mut patched)?.map(|()| Default::default())
                }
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

    fn inspect(&mut self, patched: &mut Patched) -> Result<Result<(), Failure>, Error> {
        let (severity, message) = match self.reads.judge(patched.slot())? {
            Verdict::Differs(detail) => {
                return Ok(Err(Failure { outcome: Outcome::Wrong, detail }));
            }
            Verdict::Same { launches } => {
                let launches = format_count(launches as u64);
                (
                    Severity::Note,
                    format!(
                        "with the data moved, kernels read on the device what they read before, in all {launches} launches compared"
                    ),
                )
            }
            Verdict::Unchecked(why) => (
                Severity::Warning,
                format!(
                    "a change to where data lives was checked by the program's output alone, and not by what kernels read: {why}"
                ),
            ),
        };
        self.context.recorder.note("device-reads", severity, None, message).map(Ok)
    }

    fn revise(&self, picks: &Picks) -> Result<Sources, Failure> {
        let candidates = picked(picks).map(|(site, pick)| &self.offers[site].candidates[pick]);
        let failed = |error: RevisionError| Failure {
            outcome: Outcome::BuildFailed,
            detail: error.to_string(),
        };
        self.sources.revise(candidates).map_err(failed)
    }

    fn name(&self, picks: &Picks) -> String {
        let own = picked(picks).map(|(site, pick)| &self.ids[site][pick]);
        self.earlier.iter().chain(own).cloned().collect::<Vec<_>>().join(" ")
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
