//! Narrows the author's updates of whole arrays to what the host uses, and drops those it does not need.

use acctune_flow::{HostStep, Item, Mode, ProcedureId, Role, Side, StepKind};
use acctune_source::DirectiveKind;

use crate::candidate::Candidate;
use crate::data::coherence::{AuthorsUpdates, prove};
use crate::data::facts::{Facts, Obstacle, with_facts};
use crate::data::group::{Group, groups};
use crate::data::lengths::Lengths;
use crate::data::liveness::is_read_after;
use crate::data::messages::arrivals;
use crate::data::naming::Naming;
use crate::data::obstacles::Obstacles;
use crate::data::patch::{Patch, can_reword};
use crate::data::plan::{Planner, label};
use crate::data::stretch::Stretch;
use crate::data::transfer::Transfer;
use crate::data::updates::Placed;
use crate::data::wording::write_updates;
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;

pub struct Updates;

impl Transformation for Updates {
    fn name(&self) -> &'static str {
        "updates"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        let has = |kind| {
            revision.files.iter().flat_map(|file| &file.directives).any(|it| it.kind == kind)
        };
        if !has(DirectiveKind::Data) || !has(DirectiveKind::Update) {
            return Vec::new();
        }
        with_facts(revision, |facts| {
            let (lengths, arrivals) = (Lengths::new(facts), arrivals(facts));
            let planner = Planner { facts, lengths: &lengths, arrivals: &arrivals, frugal: false };
            let mut offers: Vec<Offer> = Vec::new();
            for id in
                facts.program.ids().filter(|&id| facts.program.procedure(id).obscure.is_none())
            {
                facts.program.procedure(id).walk(&mut |step| {
                    let is_apart = |offer: &Offer| {
                        offers.iter().all(|it| {
                            it.site.regions.iter().all(|it| !offer.site.regions.contains(it))
                        })
                    };
                    offers.extend(offer(&planner, id, step).filter(is_apart));
                });
            }
            offers
        })
    }
}

/// An array of a `data` construct whose updates may be placed anew.
struct Redone<'p> {
    item: &'p Item,
    updates: AuthorsUpdates<'p>,
    /// The host relies on an update for its values after the construct.
    needs_copy_out: bool,
}

fn offer<'p>(planner: &Planner<'_, 'p>, id: ProcedureId, data: &'p HostStep) -> Option<Offer> {
    let (facts, revision) = (planner.facts, planner.facts.revision);
    let StepKind::Construct(operation, body) = &data.kind else { return None };
    let directive = operation
        .directive
        .as_ref()
        .filter(|it| it.kind == DirectiveKind::Data && can_reword(facts.file(id), it))?;
    let (whole, inside) =
        (Stretch::new(facts, id, std::slice::from_ref(data)), Stretch::new(facts, id, body));
    let regions: Vec<_> = inside.regions(facts).into_iter().collect();
    (!operation.conditional
        && !regions.is_empty()
        && regions.iter().all(|&it| revision.may_change(it)))
    .then_some(())?;
    let (file, line) = (whole.at.file, revision.line(whole.at.file, whole.at.span.start));
    let mut chosen: Vec<(Group, Redone)> = Vec::new();
    for mut group in groups(facts, &facts.effects(id, whole.steps), &Default::default()) {
        let Some(item) = operation
            .items
            .iter()
            .find(|it| it.role.maps() && group.places.contains(&it.reference.place))
        else {
            continue;
        };
        let Ok(redone) = examine(planner, &whole, &inside, &mut group, item) else { continue };
        let placed = planner.place(&inside, std::slice::from_ref(&group), &[]).ok();
        if placed.is_some_and(|placed| moves_less(facts, &placed, &redone.updates)) {
            chosen.push((group, redone));
        }
    }
    let (groups, redone): (Vec<Group>, Vec<Redone>) = chosen.into_iter().unzip();
    let placed = planner.place(&inside, &groups, &[]).ok().filter(|_| !groups.is_empty())?;
    let mut patch = Patch::default();
    placed
        .updates
        .iter()
        .for_each(|own| write_updates(facts, &mut patch, own, &Default::default()));
    for Redone { item, updates, needs_copy_out } in redone {
        for (procedure, step, item) in updates {
            patch
                .reword(facts, procedure, step.operation()?.directive.as_ref()?)
                .moved
                .insert(item.written?, None);
        }
        if needs_copy_out {
            patch.reword(facts, id, directive).moved.insert(item.written?, Some("copy"));
        }
    }
    let arrays = groups.iter().map(|group| label(facts, &whole, group)).collect();
    let candidate = Candidate {
        steps: vec![SiteStep::NarrowUpdates { arrays, line }],
        edits: patch.edits(facts, regions[0]),
        ..Candidate::default()
    };
    Some(Offer {
        site: OfferedSite { file, line, regions },
        candidates: vec![candidate],
        refusals: Vec::new(),
    })
}

fn examine<'p>(
    planner: &Planner<'_, 'p>,
    whole: &Stretch<'p>,
    inside: &Stretch<'p>,
    group: &mut Group,
    item: &'p Item,
) -> Result<Redone<'p>, Obstacle> {
    let facts = planner.facts;
    let effects = facts.effects(whole.procedure, whole.steps);
    let naming = Naming { facts, lengths: planner.lengths, stretch: whole, effects: &effects };
    let obstacles = Obstacles { facts, arrivals: planner.arrivals };
    obstacles.general(inside, &effects).map_or(Ok(()), Err)?;
    naming.check_stays(group)?;
    obstacles.check_hidden(inside, group)?;
    naming.name(group, true, false)?;
    let is_mapped = matches!(&group.names[..], [(name, section)] if *name == item.reference.place
        && (*section == item.reference.section || section.is_whole() && item.reference.section.is_whole()));
    let is_alone = whole.steps[0].operation().is_some_and(|it| {
        it.items.iter().filter(|it| group.is_hit(facts, &it.reference.place)).count() == 1
    });
    let is_held = facts.aliases.may_overlap(&group.objects, &whole.held(facts));
    if !is_mapped
        || !is_alone
        || is_held
        || !item.role.copies_in()
        || effects.may_change(&item.reference.place)
    {
        return Err(Obstacle::new(whole.at, "the construct may not be what copies all of it in"));
    }
    group.is_written =
        effects.on(Side::Device, Mode::Write).any(|it| group.is_hit(facts, &it.place));
    let (updates, stale) = prove(facts, planner.lengths, inside, group)?;
    let is_read = is_read_after(facts, whole.procedure, whole.at.span, group);
    let copies_out = item.role.copies_out();
    if updates.is_empty() || is_read && (if copies_out { stale.device } else { stale.host }) {
        return Err(Obstacle::new(whole.at, "the host may be left with old values after it"));
    }
    Ok(Redone { item, updates, needs_copy_out: is_read && !copies_out && group.is_written })
}

/// Some update of the author's has no twin of the whole array beside it.
fn moves_less(facts: &Facts, placed: &Placed, authors: &AuthorsUpdates) -> bool {
    let has_twin = |&(id, step, item): &(ProcedureId, &HostStep, &Item)| {
        let procedure = facts.program.procedure(id);
        let around = |step: &HostStep| {
            procedure
                .steps_around(step.span)
                .into_iter()
                .rfind(|it| it.span != step.span)
                .map(|it| it.span)
        };
        placed
            .updates
            .iter()
            .filter(|own| own.procedure != id || around(&own.steps[0]) == around(step))
            .any(|own| {
                let is_twin = |(_, it): &(usize, Transfer)| {
                    it.is_whole && if item.role == Role::UpdateHost { it.fetches } else { it.sends }
                };
                let is_nested = own.procedure != id
                    && facts.program.procedure(own.procedure).steps_around(own.steps[0].span).len()
                        > 1;
                !is_nested && own.transfers.iter().any(is_twin)
            })
    };
    !authors.iter().all(has_twin)
}
