//! Narrows `copy` to `copyin`, `copyout` or `create` where nothing needs the other direction.

use acctune_flow::{
    Effect, Effects, HostStep, Item, Mode, Operation, ProcedureId, Role, Section, Side, StepKind,
    Value,
};
use acctune_source::{DirectiveKind, TypeClass};

use crate::candidate::{Candidate, RegionId};
use crate::data::facts::{Facts, with_facts};
use crate::data::group::{Group, groups};
use crate::data::lengths::Lengths;
use crate::data::liveness::is_read_after;
use crate::data::messages::arrivals;
use crate::data::obstacles::Obstacles;
use crate::data::patch::{Patch, can_reword};
use crate::data::spell::Speller;
use crate::data::stretch::Stretch;
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;

pub struct Copies;

impl Transformation for Copies {
    fn name(&self) -> &'static str {
        "copies"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        with_facts(revision, |facts| {
            let (lengths, arrivals) = (Lengths::new(facts), arrivals(facts));
            let obstacles = Obstacles { facts, arrivals: &arrivals };
            let mut offers = Vec::new();
            for id in
                facts.program.ids().filter(|&id| facts.program.procedure(id).obscure.is_none())
            {
                let (mut patch, mut steps, mut regions) =
                    (Patch::default(), Vec::new(), Vec::new());
                facts.program.procedure(id).walk(&mut |step| {
                    let narrowed = narrow(&obstacles, &lengths, id, step, &mut patch);
                    if !narrowed.is_empty() {
                        regions.extend(
                            Stretch::new(facts, id, std::slice::from_ref(step)).regions(facts),
                        );
                        steps.extend(narrowed);
                    }
                });
                regions.sort_unstable();
                regions.dedup();
                let Some(&SiteStep::NarrowCopy { line, .. }) = steps.first() else { continue };
                let candidate = Candidate {
                    steps,
                    edits: patch.edits(facts, regions[0]),
                    ..Candidate::default()
                };
                let site = OfferedSite { file: facts.program.procedure(id).file, line, regions };
                offers.push(Offer { site, candidates: vec![candidate], refusals: Vec::new() });
            }
            offers
        })
    }
}

/// Narrows the clauses of one construct.
fn narrow<'p>(
    obstacles: &Obstacles<'_, 'p>,
    lengths: &Lengths,
    id: ProcedureId,
    step: &'p HostStep,
    patch: &mut Patch<'p>,
) -> Vec<SiteStep> {
    let facts = obstacles.facts;
    let is_plain = |it: &&Operation| {
        (it.is_region() || it.kind == DirectiveKind::Data)
            && !it.conditional
            && it.items.iter().any(|it| it.role.copies_out())
    };
    let Some(operation) = step.operation().filter(is_plain) else { return Vec::new() };
    let Some(directive) = operation.directive.as_ref().filter(|it| can_reword(facts.file(id), it))
    else {
        return Vec::new();
    };
    let stretch = Stretch::new(facts, id, std::slice::from_ref(step));
    let regions = stretch.regions(facts);
    let may_change = |id: &RegionId| facts.revision.may_change(*id);
    let (effects, held) = (facts.effects(id, stretch.steps), stretch.held(facts));
    if regions.is_empty()
        || !regions.iter().all(may_change)
        || !is_repeated(facts, id, step)
        || obstacles.general(&stretch, &effects).is_some()
    {
        return Vec::new();
    }
    let line = facts.revision.line(stretch.at.file, step.span.start);
    let speller = Speller { facts, procedure: id, offset: step.span.start };
    let mut steps = Vec::new();
    for group in &groups(facts, &effects, &held) {
        let items: Vec<&Item> =
            operation.items.iter().filter(|it| group.is_hit(facts, &it.reference.place)).collect();
        let [item] = items[..] else { continue };
        let is_plain = facts
            .symbol(&item.reference.place)
            .is_some_and(|it| it.class != TypeClass::Derived && !it.optional);
        let is_seen = !(effects.unseen.is_some() && group.is_exposed)
            && obstacles.check_hidden(&stretch, group).is_ok();
        let Some(array) = speller
            .place(&item.reference.place)
            .filter(|_| item.role.copies_out() && is_plain && is_seen)
        else {
            continue;
        };
        let own: Vec<&Effect> =
            effects.list.iter().filter(|it| group.is_hit(facts, &it.place)).collect();
        let only_reads = |it: &&Effect| match it.mode {
            Mode::Clause(role) => {
                role.maps() || matches!(role, Role::Present | Role::Unmapped | Role::FirstPrivate)
            }
            mode => mode == Mode::Read,
        };
        let is_changed = !own.iter().all(only_reads);
        let copies_out =
            (is_changed || !item.role.copies_in()) && is_read_after(facts, id, step.span, group);
        let copies_in =
            item.role.copies_in() && !is_overwritten(facts, lengths, &effects, group, item);
        let clause = match (copies_in, copies_out) {
            (true, true) => continue,
            (false, true) if item.role == Role::CopyOut => continue,
            (true, false) => "copyin",
            (false, true) => "copyout",
            (false, false) => "create",
        };
        match item.written {
            Some(written) if directive.clauses[written.0].modifier.is_some() => continue,
            Some(written) => {
                _ = patch.reword(facts, id, directive).moved.insert(written, Some(clause))
            }
            None => patch.reword(facts, id, directive).added.push((clause, Some(array.clone()))),
        }
        steps.push(SiteStep::NarrowCopy { array, clause, line });
    }
    steps
}

/// It may run more than once, or has other regions after it. Else its copies lie outside the span.
fn is_repeated(facts: &Facts, id: ProcedureId, step: &HostStep) -> bool {
    let procedure = facts.program.procedure(id);
    let around = procedure.steps_around(step.span);
    let is_loop = |it: &&HostStep| matches!(it.kind, StepKind::Loop { .. });
    let is_other = |it: &HostStep| !it.span.contains(step.span) && facts.program.has_regions(it);
    !procedure.is_main() || around.iter().any(is_loop) || procedure.body.iter().any(is_other)
}

/// The device writes every element of the clause's section, and nothing reads any of them.
fn is_overwritten(
    facts: &Facts,
    lengths: &Lengths,
    effects: &Effects,
    group: &Group,
    item: &Item,
) -> bool {
    let own = || effects.list.iter().filter(|it| group.is_hit(facts, &it.place));
    let is_harmless = |it: &Effect| {
        matches!((it.side, it.mode), (Side::Device, Mode::Write))
            || matches!(it.mode, Mode::Clause(role) if role.maps() || role == Role::Present)
    };
    let place = &item.reference.place;
    let declared = &facts.program.variable(place.variable).shape;
    let plain = |section: &Section| section.mapped(&mut |value| lengths.plain(value));
    let is_bounded = |section: &Section| {
        Some(section.0.len()) == facts.symbol(place).map(|it| it.rank)
            && section.0.iter().all(|it| it.length().is_some())
    };
    let fills = |write: &Effect| {
        // A dummy's bounds were worked out on entry, so its variables must not have changed since.
        let is_fixed = || {
            !declared.values().any(|it| {
                it.mentions(&mut |it| {
                    lengths.is_written(it) && facts.symbol(it).is_none_or(|it| !it.constant)
                })
            })
        };
        let wanted = match item.reference.section.is_whole() {
            true if write.section.is_whole() => {
                return write.trips.is_empty() && facts.symbol(place).is_some_and(|it| !it.pointer);
            }
            true if place.members.is_none() && is_fixed() => declared,
            _ => &item.reference.section,
        };
        let counts: Vec<Value> = write.section.0.iter().filter_map(|it| it.length()).collect();
        // A loop that makes no pass must leave nothing to be filled.
        let divides = |trips: &Value| {
            counts.iter().any(|count| {
                count == trips
                    || write.trips.iter().any(|other| other.times(trips).as_ref() == Some(count))
            })
        };
        is_bounded(wanted)
            && is_bounded(&write.section)
            && is_bounded(&plain(wanted))
            && plain(&write.section) == plain(wanted)
            && write.trips.iter().all(divides)
    };
    item.reference.exact
        && !effects.may_change(place)
        && own().all(is_harmless)
        && effects
            .on(Side::Device, Mode::Write)
            .any(|it| it.place == *place && it.fills && fills(it))
}
