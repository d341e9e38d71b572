//! Decides which arrays stay on the device over one stretch.

use std::collections::BTreeSet;

use acctune_flow::Place;

use super::episode::{Closed, Episodes};
use super::facts::{Facts, Objects, Obstacle};
use super::group::{Group, groups};
use super::lengths::Lengths;
use super::messages::Arrival;
use super::naming::Naming;
use super::obstacles::Obstacles;
use super::patch::Patch;
use super::spell::{Speller, needs_pointer};
use super::stretch::Stretch;
use super::updates::{self, Failure, Placed};
use super::uses::{Uses, busiest, uses};
use super::wording::Writer;
use super::{frames, guard, members};

/// What is the same for all stretches of a program.
pub struct Planner<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub lengths: &'a Lengths<'a, 'p>,
    pub arrivals: &'a [Arrival<'p>],
    /// Keep no more at a time than one region already had.
    pub frugal: bool,
}

pub struct Plan<'p> {
    pub stretch: Stretch<'p>,
    pub patch: Patch<'p>,
    /// The names of the arrays that it keeps.
    pub kept: Vec<String>,
    pub objects: Objects,
    /// What its updates may also name when they run outside the stretch. Nothing else may keep that.
    pub pinned: Objects,
    /// The arrays that it leaves alone, and why.
    pub refused: Vec<(String, Obstacle)>,
    /// Those that it keeps, but still has to copy in whole, and why.
    pub blind: Vec<(String, Obstacle)>,
}

/// A group's names, as they stand between backquotes.
pub fn label(facts: &Facts, stretch: &Stretch, group: &Group) -> String {
    let speller = Speller { facts, procedure: stretch.procedure, offset: stretch.at.span.start };
    let spelt = |place: &Place| {
        speller.place(place).unwrap_or_else(|| facts.name(place, stretch.procedure))
    };
    let unnamed = group.places.first().filter(|_| group.names.is_empty());
    group
        .names
        .iter()
        .map(|(name, _)| name)
        .chain(unnamed)
        .map(spelt)
        .collect::<Vec<_>>()
        .join("`, `")
}

impl<'p> Planner<'_, 'p> {
    /// `earlier` holds the plans of all stretches that hold or lead to this one.
    pub fn plan(&self, stretch: Stretch<'p>, earlier: &[Plan<'p>]) -> Plan<'p> {
        let facts = self.facts;
        let patch = earlier.last().map(|last| last.patch.next()).unwrap_or_default();
        let (kept, objects, pinned, refused, blind) = Default::default();
        let mut plan =
            Plan { stretch: stretch.clone(), patch, kept, objects, pinned, refused, blind };
        let (mut groups, mut uses) = self.candidates(&mut plan, earlier);
        let label = |group: &Group| label(facts, &stretch, group);
        while !groups.is_empty() {
            let together = members::check(facts, &groups, uses.iter().map(|it| &it.beside[..]));
            match together.and_then(|()| self.place(&stretch, &groups, earlier)) {
                Ok(placed) => {
                    let mut writer = Writer {
                        facts,
                        stretch: &stretch,
                        groups: &groups,
                        patch: &mut plan.patch,
                    };
                    writer.keep(&placed);
                    if !writer.is_guarded() {
                        writer.mark_present(&uses);
                    }
                    let unsure = placed
                        .updates
                        .iter()
                        .flat_map(|it| &it.transfers)
                        .filter(|(_, it)| !it.is_mapped);
                    plan.pinned = unsure
                        .flat_map(|(_, it)| Objects::clone(&facts.objects(&it.place)))
                        .collect();
                    plan.kept = groups.iter().map(label).collect();
                    plan.objects =
                        groups.iter().flat_map(|group| group.objects.iter().cloned()).collect();
                    plan.blind = placed
                        .blind
                        .into_iter()
                        .map(|(at, why)| (label(&groups[at]), why))
                        .collect();
                    break;
                }
                Err(failure) => {
                    uses.remove(failure.group);
                    plan.refused.push((label(&groups.remove(failure.group)), failure.obstacle));
                }
            }
        }
        plan
    }

    /// Puts updates as far inside host code as they can go, and moves them out where that fails.
    pub fn place(
        &self,
        stretch: &Stretch<'p>,
        groups: &[Group],
        earlier: &[Plan],
    ) -> Result<Placed<'p>, Failure> {
        let mut closed = BTreeSet::new();
        loop {
            let episodes = Episodes {
                facts: self.facts,
                stretch,
                groups,
                arrivals: self.arrivals,
                closed: &closed,
            };
            match updates::place(&episodes, self.lengths)
                .and_then(|it| self.check_shared(it, groups, earlier))
            {
                Err(failure) if failure.closable.is_some_and(|it| closed.insert(it)) => {}
                outcome => return outcome,
            }
        }
    }

    /// The groups that are worth keeping, and that nothing but their updates could stand against.
    fn candidates(&self, plan: &mut Plan<'p>, earlier: &[Plan]) -> (Vec<Group>, Vec<Uses<'p>>) {
        let (facts, stretch) = (self.facts, &plan.stretch.clone());
        let effects = facts.effects(stretch.procedure, stretch.steps);
        let naming = Naming { facts, lengths: self.lengths, stretch, effects: &effects };
        let mut held = stretch.held(facts);
        held.extend(
            earlier
                .iter()
                .filter(|it| it.stretch.encloses(stretch) || stretch.encloses(&it.stretch))
                .flat_map(|it| it.objects.iter().cloned()),
        );
        let mut all = groups(facts, &effects, &held);
        all.retain(|it| !it.places.iter().all(|it| naming.is_inner(it)));
        if stretch.remote.is_some() {
            let own =
                Speller { facts, procedure: stretch.procedure, offset: stretch.at.span.start };
            let is_hidden = |it: &Place| {
                facts.program.variable(it.variable).owner.is_none()
                    && own.place(it).is_none()
                    && !needs_pointer(facts, stretch.procedure, it)
            };
            all.retain(|group| group.places.iter().all(is_hidden));
        }
        let obstacles = Obstacles { facts, arrivals: self.arrivals };
        let all_uses = uses(facts, stretch, &all);
        let (general, needed) = (obstacles.general(stretch, &effects), busiest(&all_uses));
        let all: Vec<_> = all.into_iter().zip(all_uses).collect();
        let is_guarded = guard::is_needed(facts, self.lengths, stretch, &all);
        let mut usable = (Vec::new(), Vec::new());
        for (at, (mut group, uses)) in all.into_iter().enumerate() {
            if uses.copies < 2 && uses.obstacle.is_none() || self.frugal && !needed.contains(&at) {
                continue;
            }
            (group.is_written, group.is_scratch) = (uses.is_written, uses.is_scratch);
            let unconditional = !uses.unconditional.is_empty();
            let is_pinned =
                earlier.iter().any(|it| facts.aliases.may_overlap(&it.pinned, &group.objects));
            let pinned = is_pinned.then(|| {
                Obstacle::new(group.at, "it shares procedures and their updates with another loop")
            });
            let checked = general.clone().or(uses.obstacle.clone()).or(pinned).map_or(Ok(()), Err);
            let checked = checked
                .and_then(|()| naming.check_stays(&group))
                .and_then(|()| frames::check(facts, stretch, &group))
                .and_then(|()| obstacles.check_hidden(stretch, &group));
            let together =
                uses.together >= group.places.iter().filter(|it| !naming.is_inner(it)).count();
            let checked = checked.and_then(|()| naming.name(&mut group, unconditional, together));
            let checked = checked.and_then(|()| match is_guarded {
                true => guard::add(self.lengths, &stretch.speller(facts), &mut group),
                false => Ok(()),
            });
            match checked.and_then(|()| obstacles.check_end(stretch, &group)) {
                Ok(()) => {
                    usable.0.push(group);
                    usable.1.push(uses);
                }
                Err(obstacle) => plan.refused.push((label(facts, stretch, &group), obstacle)),
            }
        }
        usable
    }

    /// An update that may also run for other data must never find that on the device.
    fn check_shared(
        &self,
        placed: Placed<'p>,
        groups: &[Group],
        earlier: &[Plan],
    ) -> Result<Placed<'p>, Failure> {
        let facts = self.facts;
        for own in &placed.updates {
            for (group, transfer) in own.transfers.iter().filter(|(_, it)| !it.is_mapped) {
                let scratch =
                    groups.iter().filter(|group| group.is_scratch).map(|group| &group.objects);
                let mut others =
                    earlier.iter().map(|plan| &plan.objects).chain(scratch).chain([&facts.managed]);
                if others.any(|objects| facts.overlaps(&transfer.place, objects)) {
                    let at = facts.program.procedure(own.procedure).at(own.steps[0].span);
                    let obstacle = Obstacle::new(
                        at,
                        "an update here would also change data that other directives keep on the device",
                    );
                    return Err(Failure {
                        group: *group,
                        obstacle,
                        closable: Some(Closed::Procedure(own.procedure)),
                    });
                }
            }
        }
        Ok(placed)
    }
}
