//! Tunes from the outside in, before any schedule: each transformation's sites are measured in whole
//! runs, and their winners become the program that the next one sees.

mod ahead;
mod journal;
mod round;

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use acctune_results::{Cost, Program, Report, Site, Verdict};
use acctune_sites::{Candidate, Offer, TRANSFORMATIONS, Transformation};

use journal::{Logged, ONLY_ON_A_GPU};
use round::{Incumbent, Round};

use crate::baseline::Baseline;
use crate::contest::{Contest, Entrant, Picks, Purpose, Request, Rules, Yardstick, picked};
use crate::context::Context;
use crate::locate::Origin;
use crate::patched::Runs;
use crate::sources::{RegionId, Rewrites, Sources};
use crate::{Budget, Error, SearchOptions, TuneSettings, parallel};

/// A candidate costs a build and a run, so its site must have at least this much time to win back.
const LEAST_AT_STAKE_NS: u64 = 1_000_000;
/// And this share of the span. It is small because the kernels may yet shrink a hundredfold.
const LEAST_SHARE_AT_STAKE: f64 = 0.002;
/// A site with less of the span takes its first candidate that gains, since each other costs a build.
const WORTH_EVERY_CANDIDATE: f64 = 0.01;
/// The sites get one part in this many of a budget of time.
const BUDGET_PARTS: u32 = 3;
/// Most transformations change nothing, so this many look at the same sources side by side.
const SIDE_BY_SIDE: usize = 4;
/// While one transformation is measured, the programs of this many more are built. That needs slow
/// builds to be worth it, and cores enough to leave the timed runs alone.
const BUILDS_AHEAD: usize = 2;
const SLOW_BUILD: Duration = Duration::from_secs(1);
const JOBS_TO_SPARE: usize = 8;

/// The names that [`TuneSettings::without`] takes.
pub fn transformation_names() -> impl Iterator<Item = &'static str> {
    BTreeSet::from_iter(TRANSFORMATIONS.iter().map(|it| it.name())).into_iter()
}

/// What an offer's candidates change, which says where they can gain.
#[derive(Clone, Copy)]
struct Changes {
    kernels: bool,
    data: bool,
}

impl Changes {
    fn of(offer: &Offer, sources: &Sources) -> Self {
        let rewrites = |it: &Candidate| sources.rewritten_by(it).next().is_some();
        Self {
            kernels: offer.candidates.iter().any(|it| !it.moves_data() && rewrites(it)),
            data: offer.candidates.iter().any(Candidate::moves_data),
        }
    }

    /// Whether a site that costs this much has enough to win back.
    fn could_pay(self, site: Cost, whole: Cost) -> bool {
        let at_stake = if self.kernels { site.span_ns } else { site.gaps_ns() };
        at_stake >= LEAST_AT_STAKE_NS.max((LEAST_SHARE_AT_STAKE * whole.span_ns as f64) as u64)
    }
}

struct Stage<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    rules: Rules,
    /// When screening ends, from the start of the run.
    deadline: Option<Duration>,
    /// The transformations that have not begun.
    later: &'a [&'static dyn Transformation],
    /// With the winners so far.
    sources: Sources,
    /// What they cost. A resumed run takes over winners without running them.
    runs: Option<Runs>,
    /// The user's own program, once a contest has timed it again.
    as_written: Option<Program>,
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
    let ran = |id| baseline.found(&Origin::Region(id)).is_some();
    sources.prepare(baseline.dialect(), &search.kernels, ran)?;
    let on_gpu = context.machine().is_some();
    let is_wanted =
        |it: &dyn Transformation| !settings.without.iter().any(|name| name == it.name());
    let wanted = (0..).zip(TRANSFORMATIONS.iter().copied()).filter(|(_, it)| is_wanted(*it));
    let (layers, transformations): (Vec<u32>, Vec<_>) = wanted.unzip();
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
        later: &transformations,
        sources,
        runs: Some(Runs::of_baseline(&baseline, on_gpu)),
        as_written: None,
        won: Vec::new(),
        rewrote: BTreeSet::new(),
    };
    let mut offers = VecDeque::new();
    for (layer, transformation) in layers.into_iter().zip(&transformations) {
        if offers.is_empty() {
            offers = context.recorder.phase("analysis", || stage.next_offers()).into();
        }
        stage.later = &stage.later[1..];
        if stage.tune(layer, transformation.name(), offers.pop_front().unwrap_or_default())? {
            offers.clear();
        }
    }
    journal::close_others(context, &stage.won)?;
    let was_revised = |report: &Report| report.kernels.iter().any(|it| it.revised.is_some());
    let is_revised =
        !stage.won.is_empty() || context.recorder.read(|ledger| was_revised(ledger.report()));
    let runs = is_revised.then(|| stage.take_runs()).transpose()?;
    let Stage { sources, rewrote, as_written, .. } = stage;
    let mut baseline = baseline;
    if let Some(program) = as_written {
        // Its wall time stays that of a plain start.
        baseline.as_written = Program { wall_ns: baseline.as_written.wall_ns, ..program };
        baseline.timed_once = None;
    }
    let Some(runs) = runs else { return Ok(baseline) };
    let kernels = journal::revise_kernels(context, &baseline, (&sources, &runs), &rewrote)?;
    baseline.inputs.iter_mut().zip(runs.others).for_each(|(input, timed)| input.so_far = timed);
    let (program, timed_runs) = (runs.timed.program, runs.timed.count);
    Ok(Baseline { sources, kernels, program, timed_runs, ..baseline })
}

impl Stage<'_> {
    /// The offers of each of the next few transformations, for the sources as they stand.
    fn next_offers(&self) -> Vec<Vec<Offer>> {
        let count = SIDE_BY_SIDE.min(self.context.options.jobs).max(1);
        let next = self.later.iter().take(count).collect();
        parallel::map(next, count, |transformation| transformation.offers(&self.sources))
    }

    /// Decides one transformation's sites, and says whether that changed the sources.
    fn tune(&mut self, layer: u32, name: &str, offered: Vec<Offer>) -> Result<bool, Error> {
        let recorder = self.context.recorder;
        let (mut offers, mut changes, mut logged) = (Vec::new(), Vec::new(), Vec::new());
        for offer in offered {
            let site = journal::describe(self.baseline, &self.sources, name, &offer, &self.won);
            if site.kernels.is_empty() {
                continue;
            }
            let mut site = journal::open(self.context, Site { layer, ..site })?;
            let own = Changes::of(&offer, &self.sources);
            if offer.candidates.is_empty() {
                site.site.reason = site.site.refusals.first().cloned().unwrap_or_default();
            } else if site.is_decided() || self.is_worth_trying(&offer, own, &mut site)? {
                changes.push(own);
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
            let before = self.take_runs()?;
            let guide = self.may_build_ahead()?.then(|| before.clone());
            let (picks, runs) = std::thread::scope(|scope| {
                if let Some(runs) = &guide {
                    scope.spawn(|| self.build_ahead(&offers, runs));
                }
                let compete = || self.compete(name, before, &offers, &changes, &mut logged);
                recorder.phase("sites", compete)
            })?;
            self.keep_runs(&picks, runs);
            picks
        };
        let winners = || picked(&picks).map(|(site, pick)| (site, &offers[site].candidates[pick]));
        for (site, candidate) in winners() {
            let sources = &self.sources;
            let members = sources.rewritten_by(candidate).flat_map(|id| sources.members(id));
            self.rewrote.extend(members.map(|member| (member, logged[site].index)));
        }
        let has_winners = winners().next().is_some();
        if has_winners {
            let revised = self.sources.revise(winners().map(|(_, candidate)| candidate));
            self.sources = revised.expect("these candidates were built together");
        }
        self.won.extend(logged.into_iter().filter(|it| it.site.best.is_some()));
        Ok(has_winners)
    }

    fn may_build_ahead(&self) -> Result<bool, Error> {
        Ok(self.context.machine().is_some()
            && self.baseline.build_time > SLOW_BUILD
            && self.context.options.jobs >= JOBS_TO_SPARE
            && self.screens()?)
    }

    /// Starts the builds that are likely to follow these offers. It judges their sites by the `runs` of
    /// the sources as they stand.
    fn build_ahead(&self, offers: &[Offer], runs: &Runs) {
        let is_tried = |offer: &Offer, sources: &Sources| {
            let cost = runs.cost(&self.sources.holders(sources, &offer.site.regions));
            Changes::of(offer, sources).could_pay(cost, runs.whole())
        };
        let likely = ahead::likely_programs((&self.sources, offers), self.later, is_tried);
        for sources in likely.take(BUILDS_AHEAD) {
            let overlay = sources.overlay(&Rewrites::new());
            self.context.builder.build_ahead(overlay, self.baseline.build_options());
        }
    }

    /// Takes over a contest's runs: those of the sources as they stood, and those with its winners.
    fn keep_runs(&mut self, picks: &Picks, (incumbent, winner): (Runs, Option<Runs>)) {
        if self.won.is_empty() && incumbent.count > self.baseline.timed_runs {
            self.as_written = Some(incumbent.program.clone());
        }
        self.runs = if picked(picks).next().is_some() { winner } else { Some(incumbent) };
    }

    /// Waits out a pause, and says whether new candidates may still be tried.
    fn screens(&self) -> Result<bool, Error> {
        let is_late = self.deadline.is_some_and(|end| self.context.recorder.elapsed() > end);
        Ok(self.context.controls.proceed()? && !is_late)
    }

    /// Notes the site's cost, and why it is passed over if it is.
    fn is_worth_trying(
        &mut self,
        offer: &Offer,
        changes: Changes,
        logged: &mut Logged,
    ) -> Result<bool, Error> {
        let runs = self.take_runs()?;
        let (before, whole) = (runs.cost(&offer.site.regions), runs.whole());
        self.runs = Some(runs);
        logged.site.before = before;
        let has_variants = |report: &Report| report.kernels.iter().any(|it| it.variants.len() > 1);
        let (worth, why_not) = match self.rules.yardstick {
            // A winner here would change the regions whose measurements are being taken up again.
            _ if self.context.recorder.read(|ledger| has_variants(ledger.report())) => {
                (false, "the run that this one goes on with had left it out; --fresh tries it")
            }
            // It cannot win there, but it is worth knowing that it builds and gives the answer.
            Yardstick::HostWall => (changes.kernels || changes.data, ONLY_ON_A_GPU),
            _ => (changes.could_pay(before, whole), "it has too little time to gain"),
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

    fn compete(
        &self,
        name: &str,
        before: Runs,
        offers: &[Offer],
        changes: &[Changes],
        logged: &mut [Logged],
    ) -> Result<(Picks, (Runs, Option<Runs>)), Error> {
        let context = self.context;
        let least_ns = WORTH_EVERY_CANDIDATE * before.whole().span_ns as f64;
        let is_small =
            |it: &Logged| context.machine().is_some() && (it.site.before.span_ns as f64) < least_ns;
        let entrants =
            logged.iter().zip(offers).zip(changes).map(|((site, offer), changes)| Entrant {
                can_win: self.rules.yardstick != Yardstick::HostWall || changes.kernels,
                first_gain_wins: !changes.kernels && !changes.data || is_small(site),
                ..site.entrant(offer)
            });
        let mut contest = Contest::new(self.rules, before.whole(), entrants.collect());
        let ids =
            logged.iter().map(|it| it.site.candidates.iter().map(|it| it.id.clone()).collect());
        let mut round = self.round(before, offers, ids.collect());
        loop {
            if !self.screens()? {
                contest.stop_screening();
            }
            let requests = contest.requests();
            if requests.is_empty() {
                break;
            }
            let plural = if offers.len() == 1 { "" } else { "s" };
            let activity = format!("trying {name} at {} site{plural}", offers.len());
            context.recorder.progress(activity, 0.08)?;
            let results = round.measure(&requests)?;
            let before = round.before();
            contest.rebase(&before);
            logged.iter_mut().zip(before.each).for_each(|(it, cost)| it.site.before = cost);
            for (request, result) in requests.iter().zip(results) {
                let result = result.map(|passed| {
                    for (site, pick) in picked(&request.picks) {
                        logged[site].site.candidates[pick].outcome.get_or_insert(passed.outcome);
                    }
                    for (site, input) in passed.harmful {
                        contest.veto((site, request.picks[site].expect("it was picked")), input);
                    }
                    passed.costs
                });
                contest.observe(request.clone(), result);
                for (site, _) in picked(&request.picks) {
                    logged[site].update(&contest.entrants()[site]);
                    logged[site].save(context)?;
                }
            }
        }
        let picks = contest.leaders();
        let runs = round.into_runs(&picks);
        for ((site, entrant), &pick) in logged.iter_mut().zip(contest.entrants()).zip(&picks) {
            site.decide(entrant, pick);
            site.save(context)?;
        }
        Ok((picks, runs))
    }

    fn round<'r>(&'r self, runs: Runs, offers: &'r [Offer], ids: Vec<Vec<String>>) -> Round<'r> {
        let earlier = self.won.iter().flat_map(|won| won.site.best.clone()).collect();
        let incumbent = Incumbent { sources: &self.sources, ids: earlier, runs };
        Round::new((self.context, self.baseline), self.rules.yardstick, incumbent, offers, ids)
    }

    /// What the winners so far cost, which takes a run if they come from the journal.
    fn take_runs(&mut self) -> Result<Runs, Error> {
        if let Some(runs) = self.runs.take() {
            return Ok(runs);
        }
        let request = Request { picks: Picks::new(), purpose: Purpose::Confirm };
        let mut round = self.round(Runs::default(), &[], Vec::new());
        round.measure(&[request])?.remove(0).map_err(|failure| {
            Error::Finding(format!(
                "the changes that the interrupted run had chosen now fail: {}. --fresh starts anew",
                failure.detail
            ))
        })?;
        Ok(round.into_runs(&Picks::new()).0)
    }
}
