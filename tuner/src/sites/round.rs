//! Builds and runs what a contest of one transformation's sites asks for.

use std::collections::BTreeMap;

use acctune_results::{BASELINE, Outcome, Severity, format_bytes, format_count};
use acctune_sites::{Offer, RevisionError};

use crate::baseline::Baseline;
use crate::contest::{Costs, Failure, Picks, Purpose, Request, Yardstick, picked};
use crate::context::Context;
use crate::executor::Observed;
use crate::patched::{Patched, Runs, costs, runs_to_confirm};
use crate::reads::{ReadCheck, ReadsVerdict};
use crate::sources::{RegionId, Rewrites, Sources};
use crate::{Error, parallel};

/// Data that is kept on the device may fill no more of its memory than this, which leaves room for
/// another process and a slightly larger input.
const MOST_OF_MEMORY: f64 = 0.9;

/// The program that candidates are to beat: the user's, with the winners of earlier transformations.
pub struct Incumbent<'a> {
    pub sources: &'a Sources,
    /// The ids of those winners.
    pub ids: Vec<String>,
    /// Empty where a resumed run took the winners over.
    pub runs: Runs,
}

pub struct Round<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    yardstick: Yardstick,
    sources: &'a Sources,
    earlier: Vec<String>,
    offers: &'a [Offer],
    /// Of each offer's candidates.
    ids: Vec<Vec<String>>,
    reads: ReadCheck<'a>,
    /// All right runs of each build so far. The incumbent is the one without picks.
    runs: BTreeMap<Picks, Runs>,
}

/// What came of a build that gave the right answer. An inspection that passes gives the default.
#[derive(Default)]
pub struct Passed {
    pub costs: Costs,
    pub outcome: Outcome,
    /// The sites that make another input slower, each with that input.
    pub harmful: Vec<(usize, String)>,
}

pub type MeasuredRound = Result<Passed, Failure>;

/// What a build that holds these candidates is called, in every run.
fn build_name<'i>(ids: impl IntoIterator<Item = &'i String>) -> String {
    let ids: Vec<_> = ids.into_iter().map(String::as_str).collect();
    if ids.is_empty() { BASELINE.into() } else { ids.join(" ") }
}

impl<'a> Round<'a> {
    pub fn new(
        (context, baseline): (&'a Context<'a>, &'a Baseline),
        yardstick: Yardstick,
        Incumbent { sources, ids: earlier, runs }: Incumbent<'a>,
        offers: &'a [Offer],
        ids: Vec<Vec<String>>,
    ) -> Self {
        let reads = ReadCheck::new(context, baseline, sources, build_name(&earlier));
        let runs = BTreeMap::from([(vec![None; offers.len()], runs)]);
        Self { context, baseline, yardstick, sources, earlier, offers, ids, reads, runs }
    }

    fn no_picks(&self) -> Picks {
        vec![None; self.offers.len()]
    }

    /// What the incumbent costs, by all its runs so far.
    pub fn before(&self) -> Costs {
        costs(&self.runs[&self.no_picks()], &self.shares(self.sources))
    }

    /// The runs of the incumbent, and those of the build with these picks if that is another.
    pub fn into_runs(mut self, picks: &Picks) -> (Runs, Option<Runs>) {
        let incumbent = self.runs.remove(&self.no_picks()).expect("it is there from the start");
        (incumbent, self.runs.remove(picks))
    }

    /// One slow run of the incumbent would pass for a gain. So it is timed again beside a
    /// confirmation, and beside any gain that fewer launches or copies do not account for.
    pub fn measure(&mut self, requests: &[Request]) -> Result<Vec<MeasuredRound>, Error> {
        let measured = self.build_and_run(requests)?;
        if requests.iter().zip(&measured).any(|(request, result)| self.loses(request, result)) {
            self.follow_drift()?;
        }
        let (picks, before) = (self.no_picks(), self.before().whole);
        let needs_proof = |(request, result): (&Request, &MeasuredRound)| {
            let Ok(Passed { costs: Costs { whole: after, .. }, .. }) = result else { return false };
            let does_less =
                after.launches < before.launches || after.copied_bytes < before.copied_bytes;
            match request.purpose {
                Purpose::Screen => after.span_ns < before.span_ns && !does_less,
                Purpose::Confirm => true,
                Purpose::Inspect => false,
            }
        };
        if self.runs[&picks].count < runs_to_confirm(self.baseline)
            && requests.iter().zip(&measured).any(needs_proof)
        {
            // If this run fails, the earlier one stands.
            self.build_and_run(&[Request { picks, purpose: Purpose::Confirm }])?;
        }
        Ok(measured)
    }

    /// Whether a candidate in this build would be put out for its time.
    fn loses(&self, request: &Request, result: &MeasuredRound) -> bool {
        let (Ok(Passed { costs: after, .. }), Purpose::Screen | Purpose::Confirm) =
            (result, request.purpose)
        else {
            return false;
        };
        let before = self.before();
        picked(&request.picks).any(|(site, _)| {
            self.yardstick.saving_ns(before.each[site], after.each[site]) <= 0
                || self.yardstick.is_slower(before.whole, after.whole)
        })
    }

    /// What a launch costs drifts by a quarter within a minute on some machines. If the incumbent has
    /// become slower too, its earlier runs no longer count.
    fn follow_drift(&mut self) -> Result<(), Error> {
        if self.yardstick == Yardstick::HostWall || runs_to_confirm(self.baseline) < 2 {
            return Ok(());
        }
        let picks = self.no_picks();
        let earlier = std::mem::take(&mut self.incumbent().timed);
        self.build_and_run(&[Request { picks, purpose: Purpose::Screen }])?;
        let now = &mut self.incumbent().timed;
        if now.count == 0 || Yardstick::Span.saving_ns(earlier.whole(), now.whole()) >= 0 {
            now.absorb(earlier);
        }
        Ok(())
    }

    fn incumbent(&mut self) -> &mut Runs {
        let picks = self.no_picks();
        self.runs.get_mut(&picks).expect("it is there from the start")
    }

    /// The builds are made side by side, and their first runs are handed over together.
    fn build_and_run(&mut self, requests: &[Request]) -> Result<Vec<MeasuredRound>, Error> {
        let (context, baseline) = (self.context, self.baseline);
        let revised: Vec<_> = requests.iter().map(|request| self.revise(&request.picks)).collect();
        let work = requests.iter().map(|request| self.name(&request.picks)).zip(&revised).collect();
        let built = parallel::map(work, context.options.jobs, |(name, sources)| {
            let sources = match sources {
                Ok(sources) => (baseline, sources),
                Err(failure) => return Ok(Err(failure.clone())),
            };
            let options = baseline.build_options();
            let mut built = Patched::of(context, sources, &name, Rewrites::new(), &options)?;
            built.iter_mut().for_each(|patched| patched.slot().starts_quickly = true);
            Ok(built.map_err(|log| Failure::of_build(&log)))
        });
        let mut built = built.into_iter().collect::<Result<Vec<_>, Error>>()?;
        let timed = built.iter_mut().zip(requests).filter(|(_, it)| it.purpose != Purpose::Inspect);
        let slots = timed.filter_map(|(patched, _)| Some(patched.as_mut().ok()?.slot()));
        let mut first_runs = context.run_each(slots, Some(baseline.patience()))?.into_iter();
        context.proof.permits_whole_runs()?;
        let mut measured = Vec::new();
        for (request, patched) in requests.iter().zip(built) {
            measured.push(match patched {
                Ok(mut patched) if request.purpose == Purpose::Inspect => {
                    self.inspect(&mut patched)?.map(|()| Passed::default())
                }
                Ok(mut patched) => {
                    let first = first_runs.next().expect("each build was run")?;
                    self.time(request, &mut patched, &first)?
                }
                Err(failure) => Err(failure),
            });
        }
        Ok(measured)
    }

    /// Adds `first` to the build's earlier runs, and makes those that are still needed.
    fn time(
        &mut self,
        request: &Request,
        patched: &mut Patched,
        first: &Observed,
    ) -> Result<MeasuredRound, Error> {
        let mut runs = self.runs.get(&request.picks).cloned().unwrap_or_default();
        patched.judge(first, false, &mut runs);
        if request.purpose == Purpose::Confirm {
            let lacking = runs_to_confirm(self.baseline).saturating_sub(runs.count);
            patched.run_more(lacking, false, None, &mut runs)?;
        }
        if runs.others.is_empty() {
            patched.run_others(false, &mut runs)?;
        }
        let (old, new) = (self.shares(self.sources), self.shares(patched.sources()));
        let before = &self.runs[&self.no_picks()].others;
        let harmful = patched.harmful(
            (self.yardstick, &request.picks),
            (before, &old),
            (&mut runs, &new),
            false,
        )?;
        Ok(runs.verdict().and_then(|()| self.fits(&runs)).map(|()| {
            let passed =
                Passed { costs: costs(&runs, &new), outcome: runs.answer.outcome, harmful };
            self.runs.insert(request.picks.clone(), runs);
            passed
        }))
    }

    fn inspect(&mut self, patched: &mut Patched) -> Result<Result<(), Failure>, Error> {
        let (severity, message) = match self.reads.judge(patched.slot())? {
            ReadsVerdict::Differs(detail) => {
                return Ok(Err(Failure { outcome: Outcome::Wrong, detail }));
            }
            ReadsVerdict::Same { launches } => {
                let launches = format_count(launches as u64);
                (
                    Severity::Note,
                    format!(
                        "with the data moved, kernels read on the device what they read before, in all {launches} launches compared"
                    ),
                )
            }
            ReadsVerdict::Unchecked(why) => (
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
        build_name(self.earlier.iter().chain(own))
    }

    /// Whether what the build keeps on the device leaves room there, on every input.
    fn fits(&self, runs: &Runs) -> Result<(), Failure> {
        let Some(memory) = self.context.machine().map(|it| it.gpu().memory_bytes) else {
            return Ok(());
        };
        let others = runs
            .others
            .iter()
            .zip(&self.baseline.inputs)
            .map(|(it, input)| (it, &input.so_far.program));
        for (after, before) in [(&runs.timed, &self.baseline.program)].into_iter().chain(others) {
            let peak = after.program.peak_device_bytes;
            if peak > before.peak_device_bytes + memory / 100
                && peak as f64 > MOST_OF_MEMORY * memory as f64
            {
                let (peak, memory) = (format_bytes(peak), format_bytes(memory));
                let detail = format!("it keeps {peak} on a device that has {memory}");
                return Err(Failure { outcome: Outcome::Unlaunchable, detail });
            }
        }
        Ok(())
    }

    /// Each offer's regions, as they are numbered in these sources.
    fn shares(&self, sources: &Sources) -> Vec<Vec<RegionId>> {
        let own = |offer: &Offer| sources.holders(self.sources, &offer.site.regions);
        self.offers.iter().map(own).collect()
    }
}
