//! The choices of one part that are worth considering for one batch, with the hopes for each.

use std::collections::{BTreeSet, HashMap, HashSet};

use acctune_spaces::{Choice, Factor, Random};
use rand::Rng;

use super::history::{History, guess, slowdown};
use super::process::{Belief, Process};
use crate::moves::{neighbour, neighbours};

/// The optimism with which candidates are gathered. An optimism is how many standard deviations
/// below its predicted time a choice is hoped to come.
const GATHERING: f32 = 2.5;

/// A choice whose prior is this far above the part's lowest is not worth a measurement.
const HOPELESS: f32 = 3.0;

/// How many choices of each kind are considered, besides some for each point wanted.
const GUESSES: usize = 96;
const DRAWS: usize = 320;
const LEADERS: usize = 4;

/// After this many picks the model is no longer updated, which bounds the cost of a large batch.
const FORESEEN: usize = 64;

/// A choice and its time: the measured one, or the one hoped for.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub choice: Choice,
    pub time: f64,
}

/// The best that a part, or one build of it, has to offer.
#[derive(Clone, Copy, Default)]
pub(super) struct Offers {
    pub fresh: Option<Offer>,
    /// Measured, or about to be.
    pub known: Option<Offer>,
}

fn keep_faster(slot: &mut Option<Offer>, offer: Offer) {
    if slot.is_none_or(|held| offer.time < held.time) {
        *slot = Some(offer);
    }
}

struct Candidate {
    choice: Choice,
    belief: Belief,
    hope: f64,
}

pub(super) struct Outlook {
    process: Process,
    /// The time that the model's slowdowns are against.
    reference: f64,
    optimism: f32,
    candidates: Vec<Candidate>,
    known: Vec<Offer>,
    /// How often each build was picked for this batch.
    picks: HashMap<u32, i32>,
    foreseen: usize,
}

/// What a batch wants of a part.
pub(super) struct Wanted<'a> {
    pub count: usize,
    /// Builds that must be represented.
    pub builds: &'a BTreeSet<u32>,
    /// Whether others may be.
    pub open: bool,
    /// The time to assume for the best guess while nothing is measured.
    pub assumed: f64,
}

impl Outlook {
    pub fn new(
        factor: &dyn Factor,
        history: &mut History,
        wanted: &Wanted,
        random: &mut Random,
    ) -> Self {
        let process = history.model(factor);
        let known: Vec<_> = (history.ranked().into_iter())
            .filter(|(_, time)| time.is_finite())
            .map(|(choice, time)| Offer { choice, time })
            .collect();
        let reference = known.first().map_or(wanted.assumed, |best| best.time);
        let mut choices = Vec::new();
        for &build in wanted.builds {
            choices.extend(guess(factor, Some(build), random).map(|(_, choice)| choice));
            let draws = (DRAWS + 2 * wanted.count).div_ceil(wanted.builds.len()) as u64;
            let draws = draws.min(2 * factor.cells(build));
            choices.extend((0..draws).filter_map(|_| factor.sample(Some(build), random)));
        }
        if wanted.open {
            let guesses = history.guesses.iter().filter(|&&choice| history.is_fresh(choice));
            choices.extend(guesses.take(GUESSES + wanted.count));
            choices.extend((0..DRAWS + wanted.count).filter_map(|_| factor.sample(None, random)));
        }
        let usable = |choice: &Choice| wanted.open || wanted.builds.contains(&choice.build);
        for leader in known.iter().map(|offer| offer.choice).filter(usable).take(LEADERS) {
            choices.extend(neighbours(factor, leader, random));
            choices.extend(
                (0..DRAWS / LEADERS / 2)
                    .filter_map(|_| neighbour(factor, leader, random.random_range(2..=3), random)),
            );
        }

        let mut outlook = Self {
            process,
            reference,
            optimism: GATHERING,
            candidates: Vec::new(),
            known,
            picks: HashMap::new(),
            foreseen: 0,
        };
        // A part is as good as what was measured of it, whatever the prior says.
        let best = outlook.known.first().map_or(history.floor, |best| factor.prior(best.choice));
        let mut considered = HashSet::new();
        // The second pass climbs from the most hopeful candidates of the first.
        for _ in 0..2 {
            for choice in choices.drain(..).filter(usable) {
                if considered.insert(choice)
                    && history.is_fresh(choice)
                    && factor.prior(choice) < best + HOPELESS
                {
                    let belief = outlook.process.belief(history.input(factor, choice));
                    outlook.candidates.push(Candidate {
                        choice,
                        hope: hope(&belief, reference, GATHERING),
                        belief,
                    });
                }
            }
            outlook.candidates.sort_by(|a, b| a.hope.total_cmp(&b.hope));
            for candidate in outlook.candidates.iter().take(2) {
                choices.extend(neighbours(factor, candidate.choice, random));
            }
        }
        outlook
    }

    /// The lowest time that is hoped of a fresh choice at this optimism, and the best known time.
    pub fn prospect(&self, optimism: f32) -> (f64, f64) {
        let values = self.candidates.iter().map(|candidate| candidate.belief.lowered(optimism));
        let fresh = values.min_by(f32::total_cmp).map(|value| self.reference * slowdown(value));
        (fresh.unwrap_or(f64::INFINITY), self.known.first().map_or(f64::INFINITY, |best| best.time))
    }

    pub fn set_optimism(&mut self, optimism: f32) {
        self.optimism = optimism;
        for candidate in &mut self.candidates {
            candidate.hope = hope(&candidate.belief, self.reference, optimism);
        }
    }

    /// Drops the candidates that stand no chance in a batch of `count`.
    pub fn prune(&mut self, count: usize) {
        self.candidates.sort_by(|a, b| a.hope.total_cmp(&b.hope));
        let (mut builds, mut rank) = (HashSet::new(), 0);
        self.candidates.retain(|candidate| {
            rank += 1;
            builds.insert(candidate.choice.build) || rank <= 8 * count
        });
    }

    /// The best of all builds. Each earlier pick of a build makes it look `crowding` times slower.
    pub fn offers(&self, crowding: f64) -> Offers {
        let mut offers = Offers::default();
        self.known.iter().for_each(|&offer| keep_faster(&mut offers.known, offer));
        for &Candidate { choice, hope, .. } in &self.candidates {
            if offers.fresh.is_none_or(|held| hope < held.time) {
                let picks = self.picks.get(&choice.build).copied().unwrap_or(0);
                keep_faster(&mut offers.fresh, Offer { choice, time: hope * crowding.powi(picks) });
            }
        }
        offers
    }

    pub fn offers_by_build(&self) -> HashMap<u32, Offers> {
        let mut offers: HashMap<u32, Offers> = HashMap::new();
        for &offer in &self.known {
            keep_faster(&mut offers.entry(offer.choice.build).or_default().known, offer);
        }
        for &Candidate { choice, hope, .. } in &self.candidates {
            keep_faster(
                &mut offers.entry(choice.build).or_default().fresh,
                Offer { choice, time: hope },
            );
        }
        offers
    }

    /// Supposes that the choice comes out as predicted, so that the next pick looks elsewhere.
    pub fn pick(&mut self, choice: Choice, more_to_come: bool) {
        let Some(at) = self.candidates.iter().position(|candidate| candidate.choice == choice)
        else {
            return;
        };
        let Candidate { belief, .. } = self.candidates.swap_remove(at);
        *self.picks.entry(choice.build).or_default() += 1;
        self.known.push(Offer { choice, time: self.reference * slowdown(belief.mean.max(0.0)) });
        if more_to_come && self.foreseen < FORESEEN {
            self.foreseen += 1;
            self.process.learn(&belief, belief.mean);
            for candidate in &mut self.candidates {
                self.process.update(&mut candidate.belief);
                candidate.hope = hope(&candidate.belief, self.reference, self.optimism);
            }
        }
    }
}

fn hope(belief: &Belief, reference: f64, optimism: f32) -> f64 {
    reference * slowdown(belief.lowered(optimism))
}
