//! Whether anything may read an array after a stretch.

use acctune_flow::{
    Callee, Effect, Effects, HostStep, Mode, Object, Procedure, ProcedureId, StepKind,
};
use acctune_source::host::Jump;
use acctune_source::{Language, Span};

use super::facts::Facts;
use super::group::Group;
use super::hidden::declarers;

/// The host, or a later copy to the device, may read the group after the steps in `span`.
pub fn is_read_after(facts: &Facts, id: ProcedureId, span: Span, group: &Group) -> bool {
    let procedure = facts.program.procedure(id);
    let is_local = |object: &Object| match object {
        Object::Variable(variable) => {
            let variable = facts.program.variable(*variable);
            variable.owner == Some(id) && !variable.symbol.saved && !variable.symbol.dummy
        }
        _ => false,
    };
    let is_own_allocatable = |place| {
        facts.symbol(place).is_some_and(|it| it.allocatable && !it.target)
            && place.members.is_none()
            && is_local(&Object::Variable(place.variable))
    };
    // A destructor runs where no statement calls it.
    let may_run_unseen = |it: &Procedure| {
        it.called_unseen
            || it.function.module.is_some() && it.callers.is_empty() && it.language == Language::Cpp
    };
    let may_read = |&id: &ProcedureId| {
        let effects = facts.summaries.of_procedure(id);
        let reads = |it: &Effect| !matches!(it.mode, Mode::Write | Mode::Reshape);
        effects.unseen.is_some() && group.is_exposed
            || effects.list.iter().any(|it| reads(it) && group.is_hit(facts, &it.place))
    };
    // What C code out of sight has been handed, it may run or read when the program ends.
    let mut leaves_handlers = false;
    for own in
        facts.program.procedures.iter().filter(|it| !it.language.is_fortran() && group.is_exposed)
    {
        own.walk(&mut |step| leaves_handlers |= step.calls().any(|it| it.callee == Callee::Unseen));
    }
    let dies = (procedure.is_main()
        && !procedure.called_unseen
        && procedure.callers.is_empty()
        && !facts.program.procedures.iter().any(may_run_unseen)
        || group.objects.iter().all(is_local)
        || group.places.iter().all(is_own_allocatable))
        && !leaves_handlers
        && !facts.implicit.iter().any(may_read)
        && declarers(facts, group).next().is_none();
    let is_result = procedure.result.is_some_and(|result| group.is_hit(facts, &result.into()));
    let mut jumps = facts.hidden_jump(id).is_some();
    procedure.walk(&mut |step| jumps |= matches!(&step.kind, StepKind::Jump(Jump::Goto(to)) if !to.as_ref().is_some_and(|it| it.starts_with('\''))));
    let is_loop = |it: &&HostStep| matches!(it.kind, StepKind::Loop { .. }) && it.span != span;
    let again = procedure.steps_around(span).into_iter().find(is_loop);
    let from = again.map_or(span.end, |it| it.span.start);
    let is_dormant = |(at, _): &(Span, Vec<String>)| at.start >= from;
    if !dies || is_result || jumps || procedure.dormant.iter().any(is_dormant) {
        return true;
    }
    let reads = |steps: &[HostStep]| {
        let Effects { list, unseen, .. } = facts.summaries.of_steps(id, steps);
        unseen.is_some() && group.is_exposed
            || list.iter().any(|it| {
                !matches!(it.mode, Mode::Write | Mode::Reshape) && group.is_hit(facts, &it.place)
            })
            || facts.reached(steps).iter().any(|&it| {
                facts.program.procedure(it).obscure.is_some()
                    || !facts.program.procedure(it).dormant.is_empty()
            })
    };
    let after =
        |list: &[HostStep]| reads(&list[list.partition_point(|step| step.span.start < span.end)..]);
    let around = procedure.steps_around(span).into_iter().filter(|step| step.span != span);
    after(&procedure.body)
        || around.into_iter().any(|step| match step.kind {
            StepKind::Loop { .. } => reads(std::slice::from_ref(step)),
            _ => step.lists().into_iter().any(after),
        })
}
