//! Learns the trip counts that the source leaves open, from the launches of variants whose gang
//! count follows the trip count.

use acctune_loops::{Gangs, LoopName, Partition, Placement, Schedule, Step, Structure};
use acctune_results::Launch;

use super::knobs;

/// A launch of fewer gangs tells the count too roughly.
const LEAST_GANGS: u64 = 4;

/// For sets of loops, the product of their trip counts.
#[derive(Default)]
pub struct Trips(Vec<(Vec<LoopName>, u64)>);

/// The loops that a level is spread over. Tiles and the like change their counts, so they give none.
fn loops(placement: &Placement, level: fn(&Partition) -> bool) -> Option<&[LoopName]> {
    let plain =
        placement.steps.iter().all(|it| matches!(it, Step::Partition(_) | Step::Clamp { .. }));
    let partition = placement.steps.iter().filter_map(Step::partition).find(|it| level(it))?;
    (plain && partition.tile.is_empty() && !partition.loops.is_empty()).then_some(&partition.loops)
}

impl Trips {
    /// `launches` are one for each of the schedule's parts. Says whether they told anything new.
    pub fn learn(
        &mut self,
        structures: &[Structure],
        schedule: &Schedule,
        launches: &[Launch],
    ) -> bool {
        let known = self.0.len();
        let parts = structures[schedule.structure].parts.iter().zip(&schedule.parts);
        for ((part, chosen), launch) in parts.zip(launches) {
            let placement = &part.placements[chosen.placement];
            if let Gangs::PerTrip(each) = chosen.sizes.gangs
                && placement.gang.as_ref().is_some_and(|gang| gang.trip.is_none())
                && launch.gangs >= LEAST_GANGS
                && let Some(loops) = loops(placement, |it| it.gang)
                && self.of(loops).is_none()
            {
                let each = u64::from(each) * u64::from(knobs::sharing(placement, chosen.sizes));
                self.0.push((loops.to_vec(), launch.gangs * each));
            }
        }
        self.0.len() > known
    }

    /// Directly, or as the quotient of two sets that differ by just these loops.
    fn of(&self, wanted: &[LoopName]) -> Option<u64> {
        let is_union = |all: &[LoopName], rest: &[LoopName]| {
            all.len() == wanted.len() + rest.len()
                && wanted.iter().chain(rest).all(|it| all.contains(it))
        };
        let rests =
            || [(&[][..], 1)].into_iter().chain(self.0.iter().map(|(it, trip)| (&it[..], *trip)));
        rests().find_map(|(rest, divisor)| {
            let disjoint = !rest.iter().any(|it| wanted.contains(it));
            let (_, trip) = self.0.iter().find(|(all, _)| disjoint && is_union(all, rest))?;
            Some(trip.div_ceil(divisor))
        })
    }

    /// The structures, with every count filled in that is known by now.
    pub fn fill(&self, structures: &[Structure]) -> Vec<Structure> {
        let mut structures = structures.to_vec();
        let parts = structures.iter_mut().flat_map(|structure| &mut structure.parts);
        for placement in parts.flat_map(|part| &mut part.placements) {
            let levels: [fn(&Partition) -> bool; 3] =
                [|it| it.gang, |it| it.worker, |it| it.vector];
            let trips = levels.map(|level| self.of(loops(placement, level)?));
            let spreads = [&mut placement.gang, &mut placement.worker, &mut placement.vector];
            for (spread, trip) in spreads.into_iter().zip(trips) {
                spread.iter_mut().for_each(|spread| spread.trip = spread.trip.or(trip));
            }
        }
        structures
    }
}
