//! The stretches of host code over which data might stay on the device.

use std::collections::BTreeSet;

use acctune_flow::{Location, ProcedureId, Step, StepKind};
use acctune_source::host::Standing;
use acctune_source::{DirectiveKind, Span};

use super::facts::{Facts, Objects};
use crate::candidate::RegionId;

/// Consecutive steps of one procedure.
#[derive(Clone)]
pub struct Stretch<'p> {
    pub procedure: ProcedureId,
    pub steps: &'p [Step],
    pub at: Location,
    /// The procedures that it leads to.
    pub reached: BTreeSet<ProcedureId>,
    /// Those of them that nothing else leads to.
    pub exclusive: BTreeSet<ProcedureId>,
}

pub fn span_of(steps: &[Step]) -> Span {
    steps.iter().map(|step| step.span).reduce(Span::to).unwrap_or_default()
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
        std::cmp::Reverse(facts.reached(&program.procedure(id).body).len())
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
    list: &'p [Step],
    found: &mut Vec<Stretch<'p>>,
) {
    let launches = |step: &Step| facts.program.has_regions(step);
    let (Some(first), Some(last)) =
        (list.iter().position(launches), list.iter().rposition(launches))
    else {
        return;
    };
    if first < last {
        found.push(Stretch::new(facts, id, &list[first..=last]));
    }
    for step in list[first..=last].iter().filter(|step| launches(step) && !step.is_region()) {
        let is_loop = |step: &Step| matches!(step.kind, StepKind::Loop { .. });
        // A C `for` that does not count is a block of its first part and the loop.
        let is_for = matches!(&step.kind, StepKind::Block(pieces) if pieces.last().is_some_and(|it| is_loop(it) && it.span == step.span));
        if is_for || is_loop(step) && step.standing != Standing::Part {
            found.push(Stretch::new(facts, id, std::slice::from_ref(step)));
        }
        step.lists().into_iter().for_each(|inner| add_stretches(facts, id, inner, found));
    }
}

impl<'p> Stretch<'p> {
    pub fn new(facts: &Facts<'p>, procedure: ProcedureId, steps: &'p [Step]) -> Self {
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
                return Self { procedure, steps, at, reached, exclusive };
            }
            shared.iter().for_each(|id| _ = exclusive.remove(id));
        }
    }

    /// Its own steps, and the bodies of the procedures that it leads to.
    pub fn bodies(&self, facts: &Facts<'p>) -> Vec<(ProcedureId, &'p [Step])> {
        let called = self.reached.iter().map(|&id| (id, &facts.program.procedure(id).body[..]));
        [(self.procedure, self.steps)].into_iter().chain(called).collect()
    }

    pub fn walk(&self, facts: &Facts<'p>, visit: &mut impl FnMut(ProcedureId, &'p Step)) {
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
                around.filter_map(Step::operation).filter(|it| it.kind == DirectiveKind::Data)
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
            if seen.insert(id) {
                pending.extend(&procedure.callers);
            }
        }
        held
    }
}
