//! The stretches of host code over which data might stay on the device.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use acctune_flow::{Action, Call, Callee, HostStep, Location, Object, ProcedureId, StepKind};
use acctune_source::host::{Jump, Standing};
use acctune_source::{DirectiveKind, Span};

use super::facts::{Facts, Objects, span_of};
use super::insert;
use super::spell::Speller;
use crate::candidate::RegionId;

/// Consecutive steps of one procedure.
#[derive(Clone)]
pub struct Stretch<'p> {
    pub procedure: ProcedureId,
    pub steps: &'p [HostStep],
    pub at: Location,
    /// The procedures that it leads to.
    pub reached: BTreeSet<ProcedureId>,
    /// Those of them that nothing else leads to.
    pub exclusive: BTreeSet<ProcedureId>,
    pub remote: Option<Remote>,
}

/// For variables that only other procedures can name: those called just before and after.
#[derive(Clone, Copy)]
pub struct Remote {
    pub opener: ProcedureId,
    /// `None` where the stretch runs to the end of the program.
    pub closer: Option<ProcedureId>,
}

/// Each run from a region to a later one, and each loop with regions. One that holds or leads to
/// another comes before it.
pub fn stretches<'p>(facts: &Facts<'p>) -> Vec<Stretch<'p>> {
    let program = facts.program;
    let usable = |id: &ProcedureId| {
        program.procedure(*id).has_regions && program.procedure(*id).obscure.is_none()
    };
    let mut procedures: Vec<ProcedureId> = program.ids().filter(usable).collect();
    // A caller leads to more procedures than any of its callees.
    procedures.sort_by_cached_key(|&id| {
        let procedure = program.procedure(id);
        (!procedure.is_main(), Reverse(facts.reached(&procedure.body).len()))
    });
    let mut found = Vec::new();
    for id in procedures {
        add_stretches(facts, id, &program.procedure(id).body, &mut found);
    }
    found
}

fn add_stretches<'p>(
    facts: &Facts<'p>,
    id: ProcedureId,
    list: &'p [HostStep],
    found: &mut Vec<Stretch<'p>>,
) {
    let launches = |step: &HostStep| facts.program.has_regions(step);
    let (Some(first), Some(last)) =
        (list.iter().position(launches), list.iter().rposition(launches))
    else {
        return;
    };
    if first < last {
        found.push(Stretch::new(facts, id, &list[first..=last]));
    }
    let is_repeated =
        first < last || matches!(list[first].kind, StepKind::Loop { .. } | StepKind::Block(_));
    if is_repeated && std::ptr::eq(list, &facts.program.procedure(id).body[..]) {
        found.extend(remote_stretches(facts, id, list, first, last));
    }
    for step in list[first..=last].iter().filter(|step| launches(step) && !step.is_region()) {
        let is_loop = |step: &HostStep| matches!(step.kind, StepKind::Loop { .. });
        // A C `for` that does not count is a block of its first part and the loop.
        let is_for = matches!(&step.kind, StepKind::Block(pieces) if pieces.last().is_some_and(|it| is_loop(it) && it.span == step.span));
        if is_for || is_loop(step) && step.standing != Standing::Part {
            found.push(Stretch::new(facts, id, std::slice::from_ref(step)));
        }
        step.lists().into_iter().for_each(|inner| add_stretches(facts, id, inner, found));
    }
}

/// For each file whose regions the steps `first..=last` lead to, the stretch between the nearest calls
/// into that file.
fn remote_stretches<'p>(
    facts: &Facts<'p>,
    id: ProcedureId,
    list: &'p [HostStep],
    first: usize,
    last: usize,
) -> Vec<Stretch<'p>> {
    let program = facts.program;
    let only_callee = |at: usize| {
        let calls: Vec<_> =
            list[at].calls().filter(|call| !matches!(call.callee, Callee::Library(_))).collect();
        let [Call { callee: Callee::Procedure(callee), sure: true, .. }] = calls[..] else {
            return None;
        };
        let own = program.procedure(*callee);
        let is_single = own.callers.len() == 1 && !own.called_unseen && facts.revision.is_whole;
        let is_plain = own.obscure.is_none()
            && !own.has_directives
            && !own.body.is_empty()
            && list[at].kind == StepKind::Simple;
        let touches = |action: &Action| matches!(action, Action::Read(it) | Action::Write(it) if facts.is_array(&it.place));
        (is_single
            && is_plain
            && !list[at].actions.iter().any(touches)
            && insert::check(facts, *callee, &own.body).is_ok())
        .then_some((at, *callee))
    };
    let inside = facts.reached(&list[first..=last]);
    let files: BTreeSet<usize> = inside
        .iter()
        .map(|&it| program.procedure(it))
        .filter(|it| it.has_regions)
        .map(|it| it.file)
        .collect();
    let stretch = |file: usize| {
        let is_there = |(_, callee): &(usize, ProcedureId)| program.procedure(*callee).file == file;
        let ends = |(_, callee): &(usize, ProcedureId)| {
            program
                .procedure(*callee)
                .body
                .iter()
                .flat_map(HostStep::exits)
                .all(|(_, jump)| jump == Jump::Stop)
        };
        let (before, opener) =
            (0..first).rev().filter_map(only_callee).filter(is_there).find(ends)?;
        let closer = (last + 1..list.len()).filter_map(only_callee).find(is_there);
        let returns = list.last().is_some_and(|step| {
            !step.exits().is_empty()
                && facts
                    .effects(id, std::slice::from_ref(step))
                    .list
                    .iter()
                    .all(|it| !facts.is_array(&it.place))
        });
        let end =
            closer.map_or(list.len() - usize::from(returns && last + 1 < list.len()), |(at, _)| at);
        let remote = Some(Remote { opener, closer: closer.map(|(_, closer)| closer) });
        Some(Stretch { remote, ..Stretch::new(facts, id, &list[before + 1..end]) })
    };
    files.into_iter().filter_map(stretch).collect()
}

impl<'p> Stretch<'p> {
    pub fn new(facts: &Facts<'p>, procedure: ProcedureId, steps: &'p [HostStep]) -> Self {
        let at = facts.program.procedure(procedure).at(span_of(steps));
        let reached = facts.reached(steps);
        let mut exclusive = reached.clone();
        loop {
            let is_inside = |&(caller, span): &(ProcedureId, Span)| {
                exclusive.contains(&caller) || caller == procedure && at.span.contains(span)
            };
            let is_shared = |id: &&ProcedureId| {
                let own = facts.program.procedure(**id);
                own.called_unseen || !facts.revision.is_whole || !own.callers.iter().all(is_inside)
            };
            let shared: Vec<ProcedureId> = exclusive.iter().filter(is_shared).copied().collect();
            if shared.is_empty() {
                return Self { procedure, steps, at, reached, exclusive, remote: None };
            }
            shared.iter().for_each(|id| _ = exclusive.remove(id));
        }
    }

    /// Its own steps, and the bodies of the procedures that it leads to.
    pub fn bodies(&self, facts: &Facts<'p>) -> Vec<(ProcedureId, &'p [HostStep])> {
        let called = self.reached.iter().map(|&id| (id, &facts.program.procedure(id).body[..]));
        [(self.procedure, self.steps)].into_iter().chain(called).collect()
    }

    pub fn walk(&self, facts: &Facts<'p>, visit: &mut impl FnMut(ProcedureId, &'p HostStep)) {
        for (id, steps) in self.bodies(facts) {
            steps.iter().for_each(|step| step.walk(&mut |inner| visit(id, inner)));
        }
    }

    pub fn regions(&self, facts: &Facts<'p>) -> BTreeSet<RegionId> {
        let mut regions = BTreeSet::new();
        self.walk(facts, &mut |id, step| {
            let file = facts.program.procedure(id).file;
            regions.extend(
                step.operation().and_then(|it| it.region).map(|region| RegionId { file, region }),
            );
        });
        regions
    }

    /// The statements that leave the stretch before its end.
    pub fn exits(&self, facts: &Facts<'p>) -> Vec<&'p HostStep> {
        let mut labels = Vec::new();
        self.steps.iter().for_each(|step| {
            step.walk(&mut |it| {
                labels.extend(match &it.kind {
                    StepKind::Label(label) => Some(label),
                    _ => None,
                })
            })
        });
        let leaves = |(_, jump): &(&HostStep, Jump)| {
            *jump != Jump::Stop && !matches!(jump, Jump::Goto(Some(to)) if labels.contains(&to))
        };
        let exits = self.steps.iter().flat_map(HostStep::exits).filter(leaves);
        exits.map(|(jump, _)| insert::statement_of(facts, self.procedure, jump)).collect()
    }

    /// Where its arrays are named to put them on the device.
    pub fn speller<'a>(&self, facts: &'a Facts<'p>) -> Speller<'a, 'p> {
        let last = |remote: Remote| {
            Some((remote.opener, facts.program.procedure(remote.opener).body.last()?.span.end - 1))
        };
        let (procedure, offset) =
            self.remote.and_then(last).unwrap_or((self.procedure, self.at.span.start));
        Speller { facts, procedure, offset }
    }

    /// The other may run while this one does.
    pub fn encloses(&self, other: &Stretch) -> bool {
        self.reached.contains(&other.procedure)
            || self.procedure == other.procedure && self.at.span.contains(other.at.span)
    }

    /// Only this stretch runs the procedure's steps that it leads to.
    pub fn owns(&self, procedure: ProcedureId) -> bool {
        procedure == self.procedure || self.exclusive.contains(&procedure)
    }

    /// What the program's own directives may have on the device while it runs.
    pub fn held(&self, facts: &Facts) -> Objects {
        let mut held = facts.entered.clone();
        let mut seen = BTreeSet::new();
        let mut pending = vec![(self.procedure, self.at.span)];
        while let Some((id, span)) = pending.pop() {
            let procedure = facts.program.procedure(id);
            let around = procedure.steps_around(span).into_iter().filter(|step| step.span != span);
            for data in
                around.filter_map(HostStep::operation).filter(|it| it.kind == DirectiveKind::Data)
            {
                held.extend(
                    data.items
                        .iter()
                        .flat_map(|item| Objects::clone(&facts.objects(&item.reference.place))),
                );
            }
            if procedure.called_unseen || procedure.obscure.is_some() {
                held.extend(facts.managed.iter().cloned());
            }
            // A call that is not followed may pass it any of that.
            if procedure.called_unseen
                && procedure.language.is_fortran()
                && !facts.managed.is_empty()
            {
                held.extend(procedure.parameters.iter().map(|&it| Object::Variable(it)));
            }
            if seen.insert(id) {
                pending.extend(&procedure.callers);
            }
        }
        held
    }
}
