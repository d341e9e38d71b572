//! Tunes from the outside in, before any schedule: each transformation's sites are measured in whole
//! runs, and their winners become the program that the next one sees.

mod journal;
mod round;

use std::collections::BTreeSet;
use std::time::Duration;

use acctune_results::{Report, Site, Verdict};
use acctune_sites::{Candidate, Offer, TRANSFORMATIONS, Transformation};

use journal::{Logged, ONLY_ON_A_GPU};
use round::Round;

use crate::baseline::Baseline;
use crate::contest::{Contest, Entrant, Picks, Purpose, Request, Rules, Yardstick, picked};
use crate::context::Context;
use crate::patched::Runs;
use crate::sources::{RegionId, Sources};
use crate::{Budget, Error, SearchOptions, TuneSettings};

/// A candidate costs a build and a run, so its site must have at least this much time to win back.
const LEAST_AT_STAKE_NS: u64 = 1_000_000;
/// And this share of the span. It is small because the kernels may yet shrink a hundredfold.
const LEAST_SHARE_AT_STAKE: f64 = 0.002;
/// The sites get one part in this many of a budget of time.
const BUDGET_PARTS: u32 = 3;

/// The names that [`TuneSettings::without`] takes.
pub fn transformation_names() -> impl Iterator<Item = &'static str> {
    BTreeSet::from_iter(TRANSFORMATIONS.iter().map(|it| it.name())).into_iter()
}

struct Stage<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    rules: Rules,
    /// When screening ends, from the start of the run.
    deadline: Option<Duration>,
    /// With the winners so far.
    sources: Sources,
    /// What they cost. A resumed run takes over winners without running them.
    runs: Option<Runs>,
    won: Vec<Logged>,
    /// Regions of the user's text, each with a site that changed it.
    rewrote: BTreeSet<(RegionId, usize)>,
}

/// Gives the baseline from which schedules are tuned: the program with every site's winner in it.
pub fn tune(
    context: &Context,
    baseline: Baseline,
    search: &SearchOptions,
    settings: &TuneSettings,
) -> Result<Baseline, Error> {
    let mut sources = baseline.sources.clone();
    sources.prepare(baseline.dialect(), &search.kernels)?;
    let on_gpu = context.machine().is_some();
    let mut stage = Stage {
        context,
        baseline: &baseline,
        rules: Rules {
            yardstick: if on_gpu { Yardstick::Span } else { Yardstick::HostWall },
            screen: true,
            keep_all: settings.keep_all,
        },
        deadline: match search.budget {
            Some(Budget::Time(time)) => Some(context.recorder.elapsed() + time / BUDGET_PARTS),
            _ => None,
        },
        sources,
        runs: Some(Runs::of_baseline(&baseline, on_gpu)),
        won: Vec::new(),
        rewrote: BTreeSet::new(),
    };
    for (layer, &transformation) in (0..).zip(TRANSFORMATIONS) {
        if !settings.without.iter().any(|name| name == transformation.name()) {
            stage.tune(layer, transformation)?;
        }
    }
    journal::close_others(context, &stage.won)?;
    let was_revised = |report: &Report| report.kernels.iter().any(|it| it.revised.is_some());
    if stage.won.is_empty() && !context.recorder.read(|ledger| was_revised(ledger.report())) {
        return Ok(baseline);
    }
    let runs = stage.take_runs()?;
    let Stage { sources, rewrote, .. } = stage;
    let kernels = journal::revise_kernels(context, &baseline, (&sources, &runs), &rewrote)?;
    Ok(Baseline { sources, kernels, program: runs.program, ..baseline })
}

impl Stage<'_> {
    fn tune(&mut self, layer: u32, transformation: &dyn Transformation) -> Result<(), Error> {
        let (name, recorder) = (transformation.name(), self.context.recorder);
        let (mut offers, mut logged) = (Vec::new(), Vec::new());
        for offer in recorder.phase("analysis", || transformation.offers(&self.sources)) {
            let site = journal::describe(self.baseline, &self.sources, name, &offer, &self.won);
            if site.kernels.is_empty() {
                continue;
            }
            let mut site = journal::open(self.context, Site { layer, ..site })?;
            if offer.candidates.is_empty() {
                site.site.reason = site.site.refusals.first().cloned().unwrap_or_default();
            } else if site.is_decided() || self.is_worth_trying(&offer, &mut site)? {
                offers.push(offer);
                logged.push(site);
                continue;
            }
            site.save(self.context)?;
        }
        let picks = if logged.iter().all(Logged::is_decided) {
            let picks: Picks = logged.iter().map(Logged::pick).collect();
            self.runs.take_if(|_| picked(&picks).next().is_some());
            picks
        } else {
            recorder.phase("sites", || self.compete(name, &offers, &mut logged))?
        };
        let winners = || picked(&picks).map(|(site, pick)| (site, &offers[site].candidates[pick]));
        for (site, candidate) in winners() {
            let sources = &self.sources;
            let members = sources.rewritten_by(candidate).flat_map(|id| sources.members(id));
            self.rewrote.extend(members.map(|member| (member, logged[site].index)));
        }
        if winners().next().is_some() {
            let revised = self.sources.revise(winners().map(|(_, candidate)| candidate));
            self.sources = revised.expect("these candidates were built together");
        }
        self.won.extend(logged.into_iter().filter(|it| it.site.best.is_some()));
        Ok(())
    }

    /// Notes the site's cost, and why it is passed over if it is.
    fn is_worth_trying(&mut self, offer: &Offer, logged: &mut Logged) -> Result<bool, Error> {
        let runs = self.take_runs()?;
        let (before, whole) = (runs.cost(&offer.site.regions), runs.whole());
        self.runs = Some(runs);
        logged.site.before = before;
        let changes_kernels = self.changes_kernels(offer);
        let at_stake = if changes_kernels { before.span_ns } else { before.gaps_ns() };
        let least = LEAST_AT_STAKE_NS.max((LEAST_SHARE_AT_STAKE * whole.span_ns as f64) as u64);
        let has_variants = |report: &Report| report.kernels.iter().any(|it| it.variants.len() > 1);
        let (worth, why_not) = match self.rules.yardstick {
            // A winner here would change the regions whose measurements are being taken up again.
            _ if self.context.recorder.read(|ledger| has_variants(ledger.report())) => {
                (false, "the run that this one goes on with had left it out; --fresh tries it")
            }
            // It cannot win there, but it is worth knowing that it builds and gives the answer.
            Yardstick::HostWall => (
                changes_kernels || offer.candidates.iter().any(Candidate::moves_data),
                ONLY_ON_A_GPU,
            ),
            _ => (at_stake >= least, "it has too little time to gain"),
        };
        if worth && let Some(why) = self.context.proof.cannot_check(&logged.site.kernels) {
            logged.site.reason.clone_from(why);
            return Ok(false);
        }
        if worth {
            logged.site.verdict = Verdict::Searching;
        } else {
            logged.site.reason = why_not.into();
        }
        Ok(worth)
    }

    /// Otherwise it only changes what happens between them.
    fn changes_kernels(&self, offer: &Offer) -> bool {
        let rewrites = |it: &Candidate| self.sources.rewritten_by(it).next().is_some();
        offer.candidates.iter().any(|it| !it.moves_data() && rewrites(it))
    }

    fn compete(
        &mut self,
        name: &str,
        offers: &[Offer],
        logged: &mut [Logged],
    ) -> Result<Picks, Error> {
        let (context, before) = (self.context, self.take_runs()?);
        let entrants = logged.iter().zip(offers).map(|(site, offer)| Entrant {
            can_win: self.rules.yardstick != Yardstick::HostWall || self.changes_kernels(offer),
            first_gain_wins: !self.changes_kernels(offer)
                && !offer.candidates.iter().any(Candidate::moves_data),
            ..site.entrant(offer)
        });
        let mut contest = Contest::new(self.rules, before.whole(), entrants.collect());
        let ids =
            logged.iter().map(|it| it.site.candidates.iter().map(|it| it.id.clone()).collect());
        let mut round = self.round(offers, ids.collect());
        let mut measured = vec![(vec![None; offers.len()], before)];
        loop {
            let late = self.deadline.is_some_and(|deadline| context.recorder.elapsed() > deadline);
            if !context.controls.proceed()? || late {
                contest.stop_screening();
            }
            let requests = contest.requests();
            if requests.is_empty() {
                break;
            }
            let plural = if offers.len() == 1 { "" } else { "s" };
            let activity = format!("trying {name} at {} site{plural}", offers.len());
            context.recorder.progress(activity, 0.08)?;
            for (request, result) in requests.iter().zip(round.measure(&requests)?) {
                let result = result.map(|(costs, runs)| {
                    for (site, pick) in picked(&request.picks) {
                        let outcome = &mut logged[site].site.candidates[pick].outcome;
                        outcome.get_or_insert(runs.answer.outcome);
                    }
                    if request.purpose != Purpose::Inspect {
                        measured.push((request.picks.clone(), runs));
                    }
                    costs
                });
                contest.observe(request.clone(), result);
                for (site, _) in picked(&request.picks) {
                    logged[site].update(&contest.entrants()[site]);
                    logged[site].save(context)?;
                }
            }
        }
        drop(round);
        let picks = contest.leaders();
        for ((site, entrant), &pick) in logged.iter_mut().zip(contest.entrants()).zip(&picks) {
            site.decide(entrant, pick);
            site.save(context)?;
        }
        let own = measured.into_iter().filter(|(built, _)| *built == picks).map(|(_, runs)| runs);
        self.runs = own.min_by_key(|runs| runs.whole().span_ns);
        Ok(picks)
    }

    fn round<'r>(&'r self, offers: &'r [Offer], ids: Vec<Vec<String>>) -> Round<'r> {
        let earlier = self.won.iter().flat_map(|won| won.site.best.clone()).collect();
        Round::new(self.context, (self.baseline, &self.sources), earlier, offers, ids)
    }

    /// What the winners so far cost, which takes a run if they come from the journal.
    fn take_runs(&mut self) -> Result<Runs, Error> {
        if let Some(runs) = self.runs.take() {
            return Ok(runs);
        }
        let request = Request { picks: Picks::new(), purpose: Purpose::Confirm };
        let result = self.round(&[], Vec::new()).measure(&[request])?.remove(0);
        result.map(|(_, runs)| runs).map_err(|failure| {
            Error::Finding(format!(
                "the changes that the interrupted run had chosen now fail: {}. --fresh starts anew",
                failure.detail
            ))
        })
    }
}
