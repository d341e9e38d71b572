//! The default strategy: a model of each part's time, which starts from the space's priors.
//!
//! Each part has a Gaussian process over its choices. A structure bids the point whose parts have
//! the lowest optimistic times, and the lowest bid takes the next place in the batch. The models
//! then suppose that the point comes out as predicted, which spreads the batch.

mod contender;
mod front;
mod history;
mod outlook;
mod process;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use acctune_spaces::{BuildKey, Point, Random, Space};
use rand::Rng;

use crate::batch::{Batch, SpentPoints};
use crate::strategy::{Observation, Request, Strategy};
use contender::{Bid, Contender};
use front::Front;
use history::History;
use outlook::{Outlook, Wanted};

/// The most structures that bid for one batch with new builds.
const CONTENDERS: usize = 12;

/// The most points that one auction gathers candidates for.
const MOST_AT_ONCE: usize = 256;

/// The optimism among builds that exist, where a measurement is cheap.
const REFINING: f32 = 2.0;

/// What each further launch is assumed to add, in passes over the data and launch costs.
const SPLIT_COST: f64 = 1.1;

/// Where builds are rationed, each use of one makes it look this much slower, so that the ration
/// goes to many and the cheap variation within them is left for later.
const CROWDING: f64 = 1.25;

/// One point in this many tunes a member of the Pareto front other than the fastest.
const FRONT_SHARE: usize = 8;

/// Builds that exist are done with once their points are hoped to be this many times slower than
/// the best.
const NOT_WORTH_A_RUN: f64 = 1.5;

/// Exploring takes the least optimism at which some point is hoped to take this share of the best
/// time. So the better the region around the best is known, the further afield the search goes.
const TARGET: f64 = 0.78;
const LEAST_OPTIMISM: f32 = 1.25;
const MOST_OPTIMISM: f32 = 8.0;

/// Before anything is measured the priors may be far off, so the first batch spreads widely.
const FIRST_OPTIMISM: f32 = 5.0;

/// One new build in this many takes the least optimism, to collect the small gains near the best.
const POLISH_SHARE: usize = 4;

/// Where even this optimism promises no gain, the search has settled.
const LAST_HOPE: f32 = 3.0;

/// The share of the time that a part counts with if the host never launched it.
const UNLAUNCHED: f64 = 1e-6;

/// A gain smaller than this is within the noise of a measurement.
const GAIN: f64 = 0.99;

/// The search has settled after this many measurements and new builds without a gain.
const QUIET: (usize, usize) = (200, 24);

pub(crate) struct Guided {
    spent: SpentPoints,
    random: Random,
    /// For each structure, for each part.
    histories: Vec<Vec<History>>,
    /// For each structure, what its last measurement held beyond the times of its parts.
    overheads: Vec<f64>,
    front: Front,
    best: Option<(Point, f64)>,
    proposed: usize,
    /// How many new builds were allowed so far.
    explorations: usize,
    told_keys: HashSet<BuildKey>,
    /// The time at the last gain, and the measurements and new builds since.
    quiet: (f64, usize, usize),
    /// The last batch with new builds held nothing that was hoped to gain.
    out_of_hope: bool,
}

impl Guided {
    pub fn new(space: Arc<dyn Space>, mut random: Random) -> Self {
        let histories = (0..space.structures())
            .map(|structure| {
                let factors = (0..space.parts(structure)).map(|part| space.factor(structure, part));
                factors.map(|factor| History::new(factor, &mut random)).collect()
            })
            .collect();
        Self {
            overheads: vec![0.0; space.structures()],
            spent: SpentPoints::new(space),
            random,
            histories,
            front: Front::default(),
            best: None,
            proposed: 0,
            explorations: 0,
            told_keys: HashSet::new(),
            quiet: (f64::INFINITY, 0, 0),
            out_of_hope: false,
        }
    }

    fn best_time(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |(_, time)| *time)
    }

    /// How many times slower than the ideal a structure is expected to be at best. The geometric
    /// mean allows for a badly parallel part being a small one, which is why it was split off.
    fn handicap(&self, structure: usize) -> f64 {
        let parts = &self.histories[structure];
        let mean = parts.iter().map(|part| f64::from(part.floor)).sum::<f64>() / parts.len() as f64;
        mean.exp() * SPLIT_COST.powi(parts.len().min(4) as i32 - 1)
    }

    /// The time to assume for the best guess of a part that has not been measured.
    fn assumed(&self, structure: usize) -> f64 {
        let ideal =
            self.best.as_ref().map_or(1.0, |(point, time)| time / self.handicap(point.structure));
        ideal * self.handicap(structure) / self.histories[structure].len() as f64
    }

    /// The structures that look fastest, shaken a little so that none is left out for good.
    fn shortlist(&mut self) -> Vec<usize> {
        let mut ranked = Vec::new();
        for (structure, parts) in self.histories.iter().enumerate() {
            let time = |history: &History| {
                history.best().map_or_else(|| 0.7 * self.assumed(structure), |(_, time)| time)
            };
            let time = self.overheads[structure] + parts.iter().map(time).sum::<f64>();
            ranked.push((time * self.random.random_range(1.0..1.5), structure));
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().take(CONTENDERS).map(|(_, structure)| structure).collect()
    }

    fn contenders(&mut self, batch: &Batch, trades: &[BuildKey]) -> Vec<Contender> {
        let open = batch.is_open();
        let keys = if open { trades } else { batch.keys() };
        let mut structures: BTreeSet<_> = keys.iter().map(|key| key.structure).collect();
        if open {
            structures.extend(self.shortlist());
        }
        let space = self.spent.space.clone();
        let count = batch.room().min(MOST_AT_ONCE);
        let contender = |structure: usize| {
            let outlook = |part: usize| {
                let own = keys.iter().filter(|key| key.structure == structure);
                let builds = &own.map(|key| key.parts[part]).collect();
                let wanted = Wanted { count, builds, open, assumed: self.assumed(structure) };
                let history = &mut self.histories[structure][part];
                Outlook::new(space.factor(structure, part), history, &wanted, &mut self.random)
            };
            let parts = (0..space.parts(structure)).map(outlook).collect();
            Contender { structure, parts, overhead: self.overheads[structure] }
        };
        structures.into_iter().map(contender).collect()
    }

    fn propose(&mut self, point: Point, batch: &mut Batch) {
        for (history, &choice) in self.histories[point.structure].iter_mut().zip(&point.parts) {
            history.set_awaited(choice, true);
        }
        self.proposed += 1;
        self.spent.propose(point, batch);
    }

    /// Proposes the best choices of a structure's parts together, where that promises a gain.
    fn recombine(&mut self, batch: &mut Batch) {
        for structure in 0..self.histories.len() {
            let bests: Option<Vec<_>> =
                self.histories[structure].iter().map(History::best).collect();
            let Some(bests) = bests else { continue };
            let point =
                Point { structure, parts: bests.iter().map(|(choice, _)| *choice).collect() };
            let time = self.overheads[structure] + bests.iter().map(|(_, time)| time).sum::<f64>();
            if time < self.best_time() && !self.spent.is_spent(&point) && batch.admits(&point) {
                self.propose(point, batch);
            }
        }
    }

    /// The optimism for an auction that is open to new builds.
    fn explore(&mut self, contenders: &[Contender]) -> f32 {
        let Some((_, best)) = self.best else { return FIRST_OPTIMISM };
        let reaches = |optimism: f32, share: f64| {
            contenders.iter().any(|contender| contender.prospect(optimism) < share * best)
        };
        self.out_of_hope = !reaches(LAST_HOPE, GAIN);
        let (mut low, mut high) = (LEAST_OPTIMISM, MOST_OPTIMISM);
        for _ in 0..6 {
            let middle = low.midpoint(high);
            *if reaches(middle, TARGET) { &mut high } else { &mut low } = middle;
        }
        high
    }

    /// Adds the best bids to the batch, until it is full or runs out of builds or of bids.
    fn auction(&mut self, batch: &mut Batch, request: &Request) {
        let open = batch.is_open();
        let mut trades = self.front.trades();
        trades.retain(|key| open || batch.keys().contains(key));
        let mut contenders = self.contenders(batch, &trades);
        let optimism = if open { self.explore(&contenders) } else { REFINING };
        if open && self.best.is_some() {
            let before = self.explorations;
            self.explorations += batch.room().min(request.max_builds).min(MOST_AT_ONCE);
            let polished = self.explorations / POLISH_SHARE - before / POLISH_SHARE;
            outlooks(&mut contenders).for_each(|outlook| outlook.set_optimism(LEAST_OPTIMISM));
            self.sell(polished, &mut contenders, &trades, batch, request);
        }
        if batch.is_open() == open {
            for outlook in outlooks(&mut contenders) {
                outlook.set_optimism(optimism);
                outlook.prune(batch.room().min(MOST_AT_ONCE));
            }
            self.sell(batch.room(), &mut contenders, &trades, batch, request);
        }
    }

    /// Gives at most this many places to the lowest bidders, and some to the front's `trades`.
    fn sell(
        &mut self,
        places: usize,
        contenders: &mut [Contender],
        trades: &[BuildKey],
        batch: &mut Batch,
        request: &Request,
    ) {
        let (open, full) = (batch.is_open(), batch.points.len() + places);
        let crowding = if request.max_builds <= request.count { CROWDING } else { 1.0 };
        let limit = request.among.map_or(f64::INFINITY, |_| NOT_WORTH_A_RUN * self.best_time());
        let bid = |contender: &Contender, batch: &Batch, spent: &SpentPoints| match open {
            true => contender.bid(crowding, spent),
            false => contender.bid_among(batch.keys(), spent),
        };
        let mut bids: Vec<_> =
            contenders.iter().map(|contender| bid(contender, batch, &self.spent)).collect();
        while batch.points.len() < full && batch.is_open() == open {
            let due = self.proposed % FRONT_SHARE == FRONT_SHARE - 1 && !trades.is_empty();
            let trade =
                due.then(|| &trades[self.proposed / FRONT_SHARE % trades.len()]).and_then(|key| {
                    let contender =
                        contenders.iter().find(|contender| contender.structure == key.structure)?;
                    contender.bid_among(std::slice::from_ref(key), &self.spent)
                });
            let lowest = (bids.iter().flatten().min_by(|a, b| a.time.total_cmp(&b.time)))
                .filter(|bid| bid.time < limit);
            let Some(Bid { point, .. }) = trade.or_else(|| lowest.cloned()) else { return };
            let at = contenders.partition_point(|contender| contender.structure < point.structure);
            for (outlook, &choice) in contenders[at].parts.iter_mut().zip(&point.parts) {
                outlook.pick(choice, batch.room() > 1);
            }
            self.propose(point, batch);
            bids[at] = bid(&contenders[at], batch, &self.spent);
        }
    }

    /// Blames a failure on the part that is least likely to have run.
    fn record_failure(&mut self, point: &Point) {
        let histories = &mut self.histories[point.structure];
        let doubt = |part: usize| {
            self.spent.space.factor(point.structure, part).prior(point.parts[part])
                - histories[part].floor
        };
        let suspect = (0..histories.len())
            .filter(|&part| histories.len() == 1 || !histories[part].has_run(point.parts[part]))
            .max_by(|&a, &b| doubt(a).total_cmp(&doubt(b)));
        for (part, (history, &choice)) in histories.iter_mut().zip(&point.parts).enumerate() {
            history.set_awaited(choice, false);
            if suspect == Some(part) {
                history.record(choice, f64::INFINITY);
            }
        }
    }
}

fn outlooks(contenders: &mut [Contender]) -> impl Iterator<Item = &mut Outlook> {
    contenders.iter_mut().flat_map(|contender| &mut contender.parts)
}

impl Strategy for Guided {
    fn ask(&mut self, request: &Request) -> Vec<Point> {
        let mut batch = Batch::new(request, &*self.spent.space);
        self.recombine(&mut batch);
        while batch.room() > 0 {
            let before = batch.room();
            self.auction(&mut batch, request);
            if batch.room() == before {
                break;
            }
        }
        // Only what looks hopeless is left, but a caller that keeps asking is owed all of it.
        if batch.points.is_empty() && request.among.is_none() {
            self.spent.fill_at_random(&mut batch, request, &mut self.random);
        }
        batch.points
    }

    fn tell(&mut self, point: &Point, observation: &Observation) {
        if !self.spent.spend(point) {
            return;
        }
        self.quiet.1 += 1;
        self.quiet.2 += usize::from(self.told_keys.insert(point.build_key()));
        let Some(time) = observation.usable_time() else {
            if self.best.as_ref().is_some_and(|(best, _)| best == point) {
                self.best = None;
            }
            return self.record_failure(point);
        };
        let parts = point.parts.len();
        let apart = observation.part_times.len() == parts
            && parts > 1
            && observation.part_times.iter().all(|time| time.is_finite() && *time >= 0.0);
        let in_parts = if apart { observation.part_times.iter().sum() } else { time };
        self.overheads[point.structure] = (time - in_parts).max(0.0);
        for (part, history) in self.histories[point.structure].iter_mut().enumerate() {
            let own = if apart { observation.part_times[part] } else { time / parts as f64 };
            history.record(point.parts[part], own.max(UNLAUNCHED * time));
        }
        self.front.record(point, time, observation);
        if self.best.as_ref().is_none_or(|(best, best_time)| time < *best_time || best == point) {
            self.best = Some((point.clone(), time));
        }
        if time < GAIN * self.quiet.0 {
            self.quiet = (time, 0, 0);
            self.out_of_hope = false;
        }
    }

    fn settled(&self) -> bool {
        let (_, measurements, builds) = self.quiet;
        self.spent.is_used_up()
            || self.out_of_hope
            || (measurements >= QUIET.0 && builds >= QUIET.1)
            || measurements >= 4 * QUIET.0
    }
}
