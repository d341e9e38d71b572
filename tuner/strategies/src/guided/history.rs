//! What was measured of one part, and the model that is fitted to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use acctune_spaces::{Choice, Factor, Random};

use super::process::{Input, Kernel, Process};
use crate::moves::neighbour;

/// The most measurements that the model learns from, which bounds the cost of asking.
const REMEMBERED: usize = 128;

/// The most builds whose best guess is looked for, and the steps taken in each.
const SURVEYED: u32 = 768;
const SURVEY_STEPS: usize = 12;

/// The most choices that are asked and untold which the model is to steer clear of.
const AWAITED: usize = 48;

/// The kernel takes one step towards the data for each new measurement, up to this many at a time.
const FIT_STEPS: usize = 8;

/// Slowdowns beyond about `exp(BEND)` are squeezed together: how bad a bad point is matters little.
const BEND: f32 = 1.0;

/// Times count as no slower than this share of the measurements, for the same reason.
const CEILING_SHARE: f32 = 0.65;

/// The lowest that the ceiling gets, and the least that a failure counts as, on the model's scale.
const LOWEST_CEILING: f32 = 0.3;

/// From the logarithm of a slowdown to the scale that is modelled.
fn squeeze(log: f32) -> f32 {
    if log > 0.0 { BEND * (log / BEND).ln_1p() } else { log }
}

/// From the scale that is modelled to a slowdown.
pub(super) fn slowdown(value: f32) -> f64 {
    f64::from(if value > 0.0 { BEND * (value / BEND).exp_m1() } else { value }).min(50.0).exp()
}

pub(super) struct History {
    /// Infinite for a failure.
    times: HashMap<Choice, f64>,
    /// The measurements that the model learns from, oldest first.
    remembered: Vec<Choice>,
    awaited: BTreeSet<Choice>,
    /// The choice of each build that the prior likes best, best first.
    pub guesses: Vec<Choice>,
    /// The lowest prior of those.
    pub floor: f32,
    kernel: Kernel,
    /// Measurements since the kernel was last fitted.
    unfitted: usize,
}

impl History {
    pub fn new(factor: &dyn Factor, random: &mut Random) -> Self {
        let builds = factor.builds();
        let mut guesses: Vec<(f32, Choice)> = (0..builds.min(SURVEYED))
            .filter_map(|build| guess(factor, (builds <= SURVEYED).then_some(build), random))
            .collect();
        guesses.sort_by(|a, b| a.0.total_cmp(&b.0));
        let features = factor.features(Choice { build: 0, cell: 0 }).len();
        Self {
            times: HashMap::new(),
            remembered: Vec::new(),
            awaited: BTreeSet::new(),
            floor: guesses.first().map_or(0.0, |(prior, _)| *prior),
            guesses: guesses.into_iter().map(|(_, choice)| choice).collect(),
            kernel: Kernel::new(features, factor.labels()),
            unfitted: 0,
        }
    }

    pub fn is_fresh(&self, choice: Choice) -> bool {
        !self.times.contains_key(&choice) && !self.awaited.contains(&choice)
    }

    pub fn has_run(&self, choice: Choice) -> bool {
        self.times.get(&choice).is_some_and(|time| time.is_finite())
    }

    pub fn set_awaited(&mut self, choice: Choice, awaited: bool) {
        if awaited && !self.times.contains_key(&choice) {
            self.awaited.insert(choice);
        } else {
            self.awaited.remove(&choice);
        }
    }

    /// A choice that is measured again gets the mean of its last time and this one.
    pub fn record(&mut self, choice: Choice, time: f64) {
        self.awaited.remove(&choice);
        let known = self.times.entry(choice).or_insert(time);
        *known = if known.is_finite() { known.midpoint(time) } else { time };
        self.remembered.retain(|&other| other != choice);
        self.remembered.push(choice);
        self.unfitted += 1;
        if self.remembered.len() >= 2 * REMEMBERED {
            self.forget();
        }
    }

    /// The remembered choices with their times, fastest first and failures last.
    pub fn ranked(&self) -> Vec<(Choice, f64)> {
        let mut ranked: Vec<_> =
            self.remembered.iter().map(|choice| (*choice, self.times[choice])).collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranked
    }

    pub fn best(&self) -> Option<(Choice, f64)> {
        let timed = self.remembered.iter().map(|choice| (*choice, self.times[choice]));
        timed.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, time)| time.is_finite())
    }

    /// Keeps the fastest, the fastest of each build, the latest, and an even sample of the rest.
    fn forget(&mut self) {
        if self.remembered.len() <= REMEMBERED {
            return;
        }
        let ranked: Vec<Choice> = self.ranked().into_iter().map(|(choice, _)| choice).collect();
        let mut builds = HashSet::new();
        let leaders = ranked.iter().filter(|choice| builds.insert(choice.build));
        let wanted = (ranked.iter().take(REMEMBERED / 4))
            .chain(self.remembered.iter().rev().take(REMEMBERED / 8))
            .chain(ranked.iter().rev().step_by(ranked.len() / (REMEMBERED / 4)))
            .chain(leaders)
            .chain(&ranked);
        let mut kept = HashSet::new();
        for &choice in wanted {
            if kept.len() < REMEMBERED {
                kept.insert(choice);
            }
        }
        self.remembered.retain(|choice| kept.contains(choice));
    }

    pub fn input(&self, factor: &dyn Factor, choice: Choice) -> Input {
        Input::new(factor.features(choice), squeeze(factor.prior(choice) - self.floor))
    }

    /// The model of [`slowdown`] against the best time, or with none against the best guess.
    pub fn model(&mut self, factor: &dyn Factor) -> Process {
        self.forget();
        let ranked = self.ranked();
        let best = ranked.first().map_or(f64::INFINITY, |(_, time)| *time);
        let value = |time: f64| squeeze((time / best).ln() as f32);
        let timed = ranked.partition_point(|(_, time)| time.is_finite());
        let typical = ranked[..timed].get((CEILING_SHARE * timed as f32) as usize);
        let ceiling = typical.map_or(0.0, |(_, time)| value(*time)).max(LOWEST_CEILING);
        let data: Vec<_> = (ranked.iter())
            .map(|&(choice, time)| {
                let input = self.input(factor, choice);
                // What was expected to be bad may stay so.
                let ceiling = ceiling.max(input.expected);
                (input, if time.is_finite() { value(time).min(ceiling) } else { ceiling })
            })
            .collect();
        if data.len() > 3 {
            self.kernel.fit(&data, std::mem::take(&mut self.unfitted).min(FIT_STEPS));
        }
        let mut process = Process::new(self.kernel.clone(), &data);
        for &choice in self.awaited.iter().take(AWAITED) {
            let belief = process.belief(self.input(factor, choice));
            process.learn(&belief, belief.mean);
        }
        process
    }
}

/// A choice of the build, or of any one, that the prior likes, and that prior.
pub(super) fn guess(
    factor: &dyn Factor,
    build: Option<u32>,
    random: &mut Random,
) -> Option<(f32, Choice)> {
    let first = factor.sample(build, random)?;
    let mut best = (factor.prior(first), first);
    for step in 1..factor.cells(first.build).min(2 * SURVEY_STEPS as u64) {
        let next = match step % 2 {
            0 => factor.sample(Some(first.build), random),
            _ => neighbour(factor, best.1, 1, random).filter(|next| next.build == first.build),
        };
        if let Some(next) = next.map(|next| (factor.prior(next), next))
            && next.0 < best.0
        {
            best = next;
        }
    }
    Some(best)
}
