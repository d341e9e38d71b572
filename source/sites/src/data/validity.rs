//! Whether a pointer leads to storage where a stretch starts, if no region surely shows that it does.

use std::collections::BTreeSet;

use acctune_flow::{HostStep, Location, Mode, Place, StepKind, Target};

use super::facts::Facts;
use super::group::Group;
use super::stretch::Stretch;

/// Where it may be unallocated, have been freed before, or have been set on only some paths.
pub fn doubt(facts: &Facts, stretch: &Stretch, pointer: &Place) -> Option<Location> {
    // GCC's runtime stops at a Fortran component that is not allocated.
    let is_component =
        pointer.members.is_some() && facts.file(stretch.procedure).language.is_fortran();
    if facts.symbol(pointer).is_some_and(|it| is_component && (it.pointer || it.allocatable)) {
        return Some(stretch.at);
    }
    facts.symbol(pointer).filter(|it| it.pointer)?;
    freed_before(facts, stretch, pointer).or_else(|| perhaps_unset(facts, stretch, pointer))
}

/// It is a member of what a pointer leads to that may be null, and that the group was not mapped by.
pub fn may_lack_structure(facts: &Facts, group: &Group, member: &Place) -> bool {
    let root = Place::from(member.variable);
    let is_null =
        |it: &Place| facts.aliases.bindings(it).iter().any(|it| it.target == Target::Null);
    member.members.is_some()
        && facts.symbol(&root).is_some_and(|it| it.pointer)
        && group.names.iter().all(|(name, _)| name.variable != member.variable)
        && facts.aliases.origins(&root).iter().any(is_null)
}

fn freed_before(facts: &Facts, stretch: &Stretch, pointer: &Place) -> Option<Location> {
    let objects = facts.objects(pointer);
    let (mut seen, mut pending) = (BTreeSet::new(), vec![(stretch.procedure, stretch.at.span)]);
    while let Some((id, span)) = pending.pop() {
        let procedure = facts.program.procedure(id);
        let is_loop = |it: &&HostStep| matches!(it.kind, StepKind::Loop { .. }) && it.span != span;
        let end = procedure
            .steps_around(span)
            .into_iter()
            .find(is_loop)
            .map_or(span.start, |it| it.span.end);
        let mut freed = None;
        procedure.walk(&mut |step| {
            if freed.is_none()
                && step.span.start < end
                && !step.span.overlaps(span)
                && !step.actions.is_empty()
            {
                let effects = facts.summaries.of_actions(id, step).list;
                let own = effects
                    .iter()
                    .find(|it| it.mode == Mode::Reshape && facts.overlaps(&it.place, &objects));
                freed = own.map(|it| it.at);
            }
        });
        if freed.is_some() {
            return freed;
        } else if seen.insert(id) {
            pending.extend(&procedure.callers);
        }
    }
    None
}

/// A local pointer that only branches set, none of which holds the stretch, has no first value.
fn perhaps_unset(facts: &Facts, stretch: &Stretch, pointer: &Place) -> Option<Location> {
    facts.aliases.origins(pointer).iter().find_map(|origin| {
        let variable = facts.program.variable(origin.variable);
        let is_local = !variable.is_static() && !variable.symbol.dummy && origin.members.is_none();
        let owner = facts.program.procedure(variable.owner.filter(|_| is_local)?);
        let is_in_branch = |at: Location| {
            let is_apart = |it: &&HostStep| {
                matches!(&it.kind, StepKind::If { otherwise, .. } if otherwise.is_empty())
                    && !(at.file == stretch.at.file && it.span.contains(stretch.at.span))
                    && variable.scope.is_none_or(|scope| !it.span.contains(scope))
            };
            at.file == owner.file && owner.steps_around(at.span).iter().any(is_apart)
        };
        let bindings = facts.aliases.bindings(origin);
        let is_unset = bindings.iter().all(|it| it.target != Target::Null && is_in_branch(it.at));
        bindings.first().filter(|_| is_unset && variable.symbol.pointer).map(|it| it.at)
    })
}
