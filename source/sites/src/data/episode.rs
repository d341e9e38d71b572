//! Cuts host code into episodes: the runs of statements that get updates before and after them.

use std::collections::{BTreeSet, HashMap};

use acctune_flow::{
    Action, Argument, Callee, Effect, HostStep, Mode, Place, ProcedureId, Side, StepKind,
    VariableId,
};
use acctune_source::host::Standing;

use super::facts::{Facts, span_of};
use super::group::Group;
use super::messages::Arrival;
use super::stretch::Stretch;

/// What is made of a step. That does not depend on the path to it.
#[derive(Clone, Copy)]
pub enum Part<'p> {
    /// It has directives, or updates are better put inside it.
    Entered,
    /// It starts this episode.
    Starts(&'p [HostStep]),
    /// It belongs to the episode of an earlier step.
    Follows,
}

/// Host code that has to get its updates from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closed {
    Step(*const HostStep),
    Procedure(ProcedureId),
}

pub struct Episodes<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub stretch: &'a Stretch<'p>,
    pub groups: &'a [Group],
    pub arrivals: &'a [Arrival<'p>],
    pub closed: &'a BTreeSet<Closed>,
}

impl<'p> Episodes<'_, 'p> {
    /// The part of every step that may be visited.
    pub fn cut(&self) -> HashMap<*const HostStep, Part<'p>> {
        let mut parts = HashMap::new();
        for (id, steps) in self.stretch.bodies(self.facts) {
            self.list(id, steps, &mut parts);
        }
        parts
    }

    fn list(
        &self,
        id: ProcedureId,
        steps: &'p [HostStep],
        parts: &mut HashMap<*const HostStep, Part<'p>>,
    ) {
        let mut at = 0;
        while let Some(step) = steps.get(at) {
            let length = self.message_length(&steps[at..]);
            if length.is_none() && self.is_entered(id, step) {
                parts.insert(step, Part::Entered);
                step.lists()
                    .into_iter()
                    .filter(|_| !step.is_region())
                    .for_each(|list| self.list(id, list, parts));
                at += 1;
                continue;
            }
            let mut end = at + length.unwrap_or(1);
            while steps.get(end).is_some_and(|next| self.joins(id, &steps[end - 1], next)) {
                end += self.message_length(&steps[end..]).unwrap_or(1);
            }
            parts.insert(step, Part::Starts(&steps[at..end]));
            parts.extend(
                steps[at + 1..end].iter().map(|step| (step as *const HostStep, Part::Follows)),
            );
            at = end;
        }
    }

    /// How many steps it takes until the messages that the first starts to receive have arrived, if
    /// only plain host code lies between.
    fn message_length(&self, steps: &[HostStep]) -> Option<usize> {
        let mut length = 1;
        let mut receives = false;
        loop {
            let span = span_of(&steps[..length]);
            let is_own = |it: &&Arrival| {
                steps[..length].iter().any(|step| holds(step, it.start)) && self.is_kept(it.buffer)
            };
            let ends = self
                .arrivals
                .iter()
                .filter(|it| span.contains(it.start.span))
                .filter(is_own)
                .flat_map(|it| &it.ends);
            let Some(last) = ends.map(|end| end.span.end).max() else { break };
            receives = true;
            let needed = steps.iter().position(|step| step.span.end >= last)? + 1;
            if needed <= length {
                break;
            }
            length = needed;
        }
        let is_plain = |step: &HostStep| {
            !self.facts.program.has_directives(step)
                && step.exits().is_empty()
                && !matches!(step.kind, StepKind::Label(_))
        };
        // A branch or a call around the whole exchange is better entered.
        (receives && length > 1 && steps[..length].iter().all(is_plain)).then_some(length)
    }

    fn is_kept(&self, place: &Place) -> bool {
        self.groups.iter().any(|group| !group.is_scratch && group.is_hit(self.facts, place))
    }

    fn touches(&self, id: ProcedureId, step: &'p HostStep) -> bool {
        let effects = self.facts.effects(id, std::slice::from_ref(step));
        effects.unseen.is_some() && self.groups.iter().any(|group| group.is_exposed)
            || effects.list.iter().any(|it| is_host_use(it) && self.is_kept(&it.place))
            || self
                .arrivals
                .iter()
                .any(|it| it.ends.iter().any(|end| holds(step, end)) && self.is_kept(it.buffer))
    }

    fn is_entered(&self, id: ProcedureId, step: &'p HostStep) -> bool {
        let program = self.facts.program;
        if program.has_directives(step) {
            return true;
        } else if self.closed.contains(&Closed::Step(step)) || !self.touches(id, step) {
            return false;
        }
        let mut calls = step.calls().filter(|call| !matches!(call.callee, Callee::Library(_)));
        match (&step.kind, calls.next(), calls.next()) {
            (StepKind::If { .. } | StepKind::Block(_), None, _) => step
                .lists()
                .into_iter()
                .flatten()
                .any(|it| it.standing != Standing::Part || it.lists() != [&[], &[]]),
            (StepKind::If { .. }, Some(_), _) => !step.calls().any(|call| match call.callee {
                Callee::Procedure(callee) => self.closed.contains(&Closed::Procedure(callee)),
                callee => callee == Callee::Unseen,
            }),
            (StepKind::Simple, Some(call), None) => {
                let Callee::Procedure(callee) = call.callee else { return false };
                let procedure = program.procedure(callee);
                let is_own = |action: &Action| matches!(action, Action::Read(it) | Action::Write(it) if self.is_kept(&it.place));
                let branches =
                    procedure.body.iter().any(|step| matches!(step.kind, StepKind::If { .. }));
                // A file with no directive may be compiled without OpenACC.
                let is_compiled = procedure.file == self.stretch.at.file
                    || !self.facts.file(callee).directives.is_empty();
                let is_element = |(&parameter, argument): (&VariableId, &Argument)| {
                    let is_array = self.facts.is_array(&parameter.into());
                    self.facts.is_scattered(argument)
                        || argument.references.iter().any(|it| {
                            !is_array && self.facts.is_array(&it.place) && self.is_kept(&it.place)
                        })
                };
                (self.stretch.owns(callee) || branches || self.stretch.remote.is_some())
                    && is_compiled
                    && procedure.obscure.is_none()
                    && !self.closed.contains(&Closed::Procedure(callee))
                    && !step.actions.iter().any(is_own)
                    && !procedure.parameters.iter().zip(&call.arguments).any(is_element)
            }
            _ => false,
        }
    }

    /// Two neighbours write the same array, so that one update can follow both, or share a Fortran line.
    fn joins(&self, id: ProcedureId, one: &'p HostStep, other: &'p HostStep) -> bool {
        let written = |step: &'p HostStep| -> BTreeSet<Place> {
            let effects = self.facts.effects(id, std::slice::from_ref(step));
            effects
                .on(Side::Host, Mode::Write)
                .map(|it| it.place.clone())
                .filter(|it| self.facts.is_array(it) && self.is_kept(it))
                .collect()
        };
        let is_plain = |step: &'p HostStep| {
            step.standing == Standing::Listed
                && step.exits().is_empty()
                && !self.is_entered(id, step)
        };
        let file = self.facts.file(id);
        let share_line = file.language.is_fortran()
            && file.line_of(one.span.end - 1) == file.line_of(other.span.start);
        is_plain(one)
            && is_plain(other)
            && (share_line || !written(one).is_disjoint(&written(other)))
    }
}

pub fn is_host_use(effect: &Effect) -> bool {
    effect.side == Side::Host && matches!(effect.mode, Mode::Read | Mode::Write)
}

/// `inner` is the step, or lies inside it.
pub fn holds(step: &HostStep, inner: &HostStep) -> bool {
    let mut found = false;
    if step.span.contains(inner.span) {
        step.walk(&mut |it| found |= std::ptr::eq(it, inner));
    }
    found
}
