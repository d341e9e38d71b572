//! What stands against keeping data over a stretch, apart from its directives and its updates.

use acctune_flow::{Effects, HostStep, Location, Mode, StepKind};
use acctune_source::host::Jump;

use super::facts::{Facts, Obstacle};
use super::group::Group;
use super::hidden::{self, Hidden};
use super::insert;
use super::messages::Arrival;
use super::spell::Speller;
use super::stretch::{Remote, Stretch};
use crate::candidate::RegionId;

pub struct Obstacles<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub arrivals: &'a [Arrival<'p>],
}

impl<'p> Obstacles<'_, 'p> {
    /// What stands against keeping anything.
    pub fn general(&self, stretch: &Stretch<'p>, effects: &Effects) -> Option<Obstacle> {
        let (facts, program) = (self.facts, self.facts.program);
        let root = program.procedure(stretch.procedure);
        for procedure in
            stretch.reached.iter().map(|&id| program.procedure(id)).filter(|it| it.has_directives)
        {
            if let Some((span, why)) = procedure.obscure {
                return Some(Obstacle::new(
                    procedure.at(span),
                    format!("`{}` cannot be followed: {why}", procedure.function.name),
                ));
            }
        }
        if let Some(at) = effects.unseen.filter(|_| !facts.revision.is_whole) {
            return Some(Obstacle::new(
                at,
                "a call may lead to the directives of a generated file",
            ));
        }
        let callback = program.procedures.iter().find(|it| it.called_unseen && it.has_directives);
        if let Some((at, callback)) = effects.unseen.zip(callback) {
            return Some(Obstacle::new(
                at,
                format!(
                    "a call that cannot be followed may lead to the regions of `{}`",
                    callback.function.name
                ),
            ));
        }
        if let Some(obstacle) = hidden::general(facts, stretch, effects) {
            return Some(obstacle);
        }
        let mut found = insert::check(facts, stretch.procedure, stretch.steps)
            .err()
            .map(|why| Obstacle::new(stretch.at, why));
        let regions = stretch.regions(facts);
        let guard = |id| &facts.revision.get(id).1.guard.conditions;
        let mut labels = Vec::new();
        stretch.walk(facts, &mut |id, step| {
            let at = program.procedure(id).at(step.span);
            let own = step
                .operation()
                .and_then(|it| it.region)
                .map(|region| RegionId { file: at.file, region });
            let why = match &step.kind {
                StepKind::Label(label) if id == stretch.procedure => return labels.push(label),
                _ if step.operation().is_some() && facts.threads.may_run(id, at) => {
                    "several threads may run its directives"
                }
                _ if own.is_some_and(|own| {
                    Some(guard(own)) != regions.first().map(|&it| guard(it))
                }) =>
                {
                    "its regions are compiled under different conditions"
                }
                _ => return,
            };
            found.get_or_insert(Obstacle::new(at, why));
        });
        root.walk(&mut |step| {
            let StepKind::Jump(Jump::Goto(to)) = &step.kind else { return };
            let enters = !stretch.at.span.contains(step.span)
                && labels.iter().any(|it| to.as_ref().is_none_or(|to| to == *it));
            if enters || to.is_none() && stretch.at.span.contains(step.span) {
                found.get_or_insert(Obstacle::new(
                    root.at(step.span),
                    "a jump may lead into it or out of it",
                ));
            }
        });
        let unplaceable = |exit: &&HostStep| {
            let effects = facts.summaries.of_steps(stretch.procedure, std::slice::from_ref(*exit));
            program.has_directives(exit)
                || insert::check(facts, stretch.procedure, std::slice::from_ref(*exit)).is_err()
                || effects.unseen.is_some()
        };
        found.or_else(|| {
            stretch.exits(facts).into_iter().find(unplaceable).map(|it| {
                Obstacle::new(root.at(it.span), "no directive can stand before an early exit")
            })
        })
    }

    /// The group can be named wherever the stretch ends.
    pub fn check_end(&self, stretch: &Stretch<'p>, group: &Group) -> Result<(), Obstacle> {
        let facts = self.facts;
        let at = |step: &HostStep| facts.program.procedure(stretch.procedure).at(step.span);
        if !group.is_steady {
            return Err(Obstacle::new(
                group.at,
                "its pointers are set in a way that loses track of what is mapped",
            ));
        }
        if let Some(Remote { closer, .. }) = stretch.remote {
            let names_it = |closer| {
                let speller = Speller {
                    facts,
                    procedure: closer,
                    offset: facts.program.procedure(closer).body[0].span.start,
                };
                group.names.iter().all(|(name, section)| speller.entry(name, section).is_some())
            };
            let ends_program = facts.program.procedure(stretch.procedure).is_main()
                && stretch.exits(facts).is_empty();
            return match closer
                .map_or(ends_program, |closer| names_it(closer) && stretch.exits(facts).is_empty())
            {
                true => Ok(()),
                false => {
                    Err(Obstacle::new(group.at, "no later procedure can take it off the device"))
                }
            };
        }
        for exit in stretch.exits(facts) {
            let speller = Speller { facts, procedure: stretch.procedure, offset: exit.span.start };
            let writes = facts
                .summaries
                .of_steps(stretch.procedure, std::slice::from_ref(exit))
                .list
                .iter()
                .any(|it| it.mode != Mode::Read && group.is_hit(facts, &it.place));
            if writes
                || !group.names.iter().all(|(name, section)| speller.entry(name, section).is_some())
            {
                return Err(Obstacle::new(
                    at(exit),
                    "it cannot be copied back before an early exit",
                ));
            }
        }
        Ok(())
    }

    /// Nothing may use the group that the steps do not show.
    pub fn check_hidden(&self, stretch: &Stretch<'p>, group: &Group) -> Result<(), Obstacle> {
        let is_inside =
            |at: Location| at.file == stretch.at.file && stretch.at.span.contains(at.span);
        let is_cut = |it: &Arrival| {
            it.ends
                .iter()
                .any(|end| is_inside(Location { span: end.span, ..it.at }) != is_inside(it.at))
        };
        let is_loose = |it: &&Arrival| {
            group.is_hit(self.facts, it.buffer)
                && (it.ends.is_empty() || is_cut(it) || it.surrounds(self.facts, stretch))
        };
        match self.arrivals.iter().find(is_loose) {
            Some(loose) => Err(Obstacle::new(loose.at, "a library may write it at any time")),
            None => Hidden { facts: self.facts, stretch, group }.obstacle().map_or(Ok(()), Err),
        }
    }
}
