//! The parts of a program that a run on a GPU does not reach, or reaches only in another build.

use acctune_source::host::Jump;
use acctune_source::{DirectiveKind, TypeClass};
use foldhash::HashSet;

use crate::condition::Condition;
use crate::place::{Place, ProcedureId, VariableId};
use crate::program::{Procedure, Program};
use crate::step::{Action, Call, Callee, HostStep, Item, Role, StepKind};

/// What projects call the procedure that reports an error and stops.
const ENDING: [&str; 5] = ["finish", "abort", "fatal", "die", "abor1"];

pub struct Unported<'p> {
    program: &'p Program,
    /// By procedure: it most likely never returns.
    ends: Vec<bool>,
    /// By procedure: it has a directive of its own, other than `wait`.
    is_ported: Vec<bool>,
    /// By variable: a directive needs it on the device, under this name or a callee's.
    is_needed: Vec<bool>,
    /// The options for some value of which this build, and not every build, ends the run.
    /// The value is given where the test names it.
    refused: HashSet<(Setting<'p>, Option<i64>)>,
}

/// A variable, or any member of a name.
#[derive(PartialEq, Eq, Hash)]
enum Setting<'a> {
    Variable(VariableId),
    Member(&'a str),
}

fn setting(place: &Place) -> Setting<'_> {
    place.last_member().map_or(Setting::Variable(place.variable), Setting::Member)
}

fn any_step(procedure: &Procedure, is_it: impl Fn(&HostStep) -> bool) -> bool {
    let mut found = false;
    procedure.walk(&mut |step| found |= is_it(step));
    found
}

fn needed(program: &Program) -> Vec<bool> {
    let (mut pending, mut handed) = (Vec::new(), Vec::new());
    for procedure in program.procedures.iter().filter(|it| it.has_directives) {
        procedure.walk(&mut |step| {
            let items = step.operation().into_iter().flat_map(|operation| &operation.items);
            let needs = |item: &&Item| {
                use Role::{DeviceAddress, Present, UpdateDevice, UpdateHost};
                matches!(item.role, Present | UpdateHost | UpdateDevice | DeviceAddress)
            };
            pending.extend(items.filter(needs).map(|item| item.reference.place.variable));
            for call in step.calls() {
                let Callee::Procedure(id) = call.callee else { continue };
                for (&own, given) in program.procedure(id).parameters.iter().zip(&call.arguments) {
                    handed.extend(given.references.iter().map(|it| (own, it.place.variable)));
                }
            }
        });
    }
    handed.sort_unstable();
    let mut is_needed = vec![false; program.variables.len()];
    while let Some(next) = pending.pop() {
        if !std::mem::replace(&mut is_needed[next.0], true) {
            let own = handed[handed.partition_point(|it| it.0 < next)..].iter();
            pending.extend(own.take_while(|it| it.0 == next).map(|it| it.1));
        }
    }
    is_needed
}

impl<'p> Unported<'p> {
    /// `blind` says which procedures lead to code that is out of sight.
    pub fn of(program: &'p Program, blind: &[bool]) -> Self {
        let is_stop = |step: &HostStep| step.kind == StepKind::Jump(Jump::Stop);
        let ends = |(procedure, &is_blind): (&Procedure, &bool)| {
            let may_leave =
                |step: &HostStep| matches!(step.kind, StepKind::Jump(Jump::Return | Jump::Goto(_)));
            let stop = procedure.body.iter().find(|step| match &step.kind {
                StepKind::Block(inside) => inside.iter().any(is_stop),
                _ => is_stop(step),
            });
            let is_named = ENDING.contains(&procedure.function.name.as_str());
            let has_message = || {
                let mut own = procedure.parameters.iter().map(|&it| &program.variable(it).symbol);
                own.any(|it| it.type_spelling.to_ascii_lowercase().contains("char"))
            };
            stop.is_some_and(|stop| {
                !any_step(procedure, |it| may_leave(it) && it.span.start < stop.span.start)
            }) || is_named && has_message() && (is_blind || any_step(procedure, is_stop))
        };
        let moves =
            |step: &HostStep| step.operation().is_some_and(|it| it.kind != DirectiveKind::Wait);
        let is_ported = |it| any_step(it, moves);
        let mut unported = Self {
            program,
            ends: program.procedures.iter().zip(blind).map(ends).collect(),
            is_ported: program.procedures.iter().map(is_ported).collect(),
            is_needed: needed(program),
            refused: HashSet::default(),
        };
        for procedure in program.procedures.iter().filter(|it| !it.groups.is_empty()) {
            procedure.walk(&mut |step| unported.note_refusal(procedure, step));
        }
        unported
    }

    fn note_refusal(&mut self, procedure: &Procedure, step: &'p HostStep) {
        let refuses = |inner: &HostStep| self.is_refusal(procedure, inner);
        let StepKind::If { asks, then, otherwise, .. } = &step.kind else { return };
        let (if_so, if_not) = (then.iter().any(refuses), otherwise.iter().any(refuses));
        if let Some(values) = asks.equalities().filter(|_| if_so && !if_not) {
            self.refused.extend(values.into_iter().map(|(it, value)| (setting(it), Some(value))));
        } else if if_so || if_not {
            for action in &step.actions {
                let Action::Read(reference) = action else { continue };
                self.refused.insert((setting(&reference.place), None));
                // A flag is often the copy of a member of its name.
                let variable = self.program.variable(reference.place.variable);
                if variable.symbol.class == TypeClass::Logical {
                    self.refused.insert((Setting::Member(&variable.name), None));
                }
            }
        }
    }

    /// It ends the run in this build, and not in every build.
    pub fn is_refusal(&self, procedure: &Procedure, step: &HostStep) -> bool {
        self.ends_run(step) && procedure.groups.iter().any(|group| group.contains(step.span))
    }

    fn ends_run(&self, step: &HostStep) -> bool {
        match &step.kind {
            StepKind::Jump(jump) => *jump == Jump::Stop,
            StepKind::Block(inside) => inside.iter().any(|it| self.ends_run(it)),
            _ => step.calls().any(|call| self.is_ending(call)),
        }
    }

    pub fn is_ending(&self, call: &Call) -> bool {
        call.sure
            && match call.callee {
                Callee::Procedure(id) => self.ends[id.0],
                Callee::Unseen => ENDING.contains(&call.name.as_str()),
                Callee::Library(_) => call.name.eq_ignore_ascii_case("mpi_abort"),
            }
    }

    /// A test of it may lead to code that this build refuses to run.
    pub fn is_refused(&self, place: &Place) -> bool {
        self.refused.contains(&(setting(place), None))
    }

    /// It holds only for values that this build refuses.
    pub fn refuses(&self, asks: &Condition) -> bool {
        let is_refused = |(place, value)| self.refused.contains(&(setting(place), Some(value)));
        asks.equalities().is_some_and(|values| values.into_iter().all(is_refused))
    }

    /// A procedure without directives hands an array of its own to one that needs it on the device,
    /// and that a ported procedure also calls. That is how a code keeps a route for the host beside that for the GPU.
    pub fn is_host_route(&self, caller: ProcedureId, call: &Call, callee: ProcedureId) -> bool {
        let program = self.program;
        let is_own_array = |place: &Place| {
            let variable = program.variable(place.variable);
            variable.owner == Some(caller) && !variable.symbol.dummy && variable.symbol.rank > 0
        };
        let callee = program.procedure(callee);
        let pairs = callee.parameters.iter().zip(&call.arguments);
        let mut given =
            pairs.filter(|(own, _)| self.is_needed[own.0]).flat_map(|it| &it.1.references);
        !self.is_ported[caller.0]
            && given.any(|it| is_own_array(&it.place))
            && callee.callers.iter().any(|(other, _)| self.is_ported[other.0])
    }

    /// Other macros would make it work on the device, where it now does not.
    pub fn is_switched_off(&self, id: ProcedureId) -> bool {
        let procedure = self.program.procedure(id);
        let offloads = |words: &[String]| {
            let has = |word: &str| words.iter().any(|it| it == word);
            has("acc") && ["parallel", "kernels", "serial", "host_data"].into_iter().any(has)
                || has("attributes") && has("device")
        };
        !procedure.has_regions && procedure.dormant.iter().any(|(_, words)| offloads(words))
    }
}
