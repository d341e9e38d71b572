//! Carries a state along every path through some steps and the procedures that they call.

use acctune_source::host::Jump;
use foldhash::HashMap;

use crate::place::{Location, Place, ProcedureId};
use crate::program::Program;
use crate::step::{Call, Callee, HostStep, StepKind};

/// A procedure, and the calls that led to it.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub procedure: ProcedureId,
    pub caller: Option<(&'a Frame<'a>, &'a Call)>,
}

impl Frame<'_> {
    /// The procedure where the walk started.
    pub fn root(&self) -> ProcedureId {
        self.caller.map_or(self.procedure, |(caller, _)| caller.root())
    }

    /// What `place` is called where the walk started, and whether it is all of that. A parameter
    /// whose argument is no single variable stays as it is.
    pub fn resolve(&self, program: &Program, place: &Place) -> (Place, bool) {
        let Some((caller, call)) = self.caller else { return (place.clone(), true) };
        let parameters = &program.procedure(self.procedure).parameters;
        let at = parameters.iter().position(|&parameter| parameter == place.variable);
        match at.and_then(|at| call.arguments.get(at)).map(|argument| &argument.references[..]) {
            Some([given]) => {
                let (outer, whole) = caller.resolve(program, &place.moved_to(&given.place));
                (outer, whole && given.exact && given.section.is_whole())
            }
            // It may be a parameter of the host procedure.
            _ => caller.resolve(program, place),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Visit<'a, 'p> {
    pub frame: &'a Frame<'a>,
    pub step: &'p HostStep,
    pub at: Location,
    /// The state has settled. Each step is visited so once for each chain of calls that leads to
    /// it, and that is the time to report.
    pub settled: bool,
}

pub trait Analysis<'p> {
    type State: Clone + PartialEq;

    /// A state that has not settled after so many passes of a loop has no finite height.
    const MOST_PASSES: usize = 16;

    /// Makes `state` hold for the paths of `other` too.
    fn join(&self, state: &mut Self::State, other: &Self::State);

    /// Applies a step, and returns whether to go on into the procedures that it calls and the steps
    /// inside it. If not, it has to apply their effects too.
    fn enter(&mut self, visit: &Visit<'_, 'p>, state: &mut Self::State) -> bool;

    /// Before one arm of an `if`.
    fn branch(&mut self, _visit: &Visit<'_, 'p>, _taken: bool, _state: &mut Self::State) {}

    /// Returns whether to go into a procedure. If not, it has to apply the call's effects.
    fn call(&mut self, _callee: &Frame, _state: &mut Self::State) -> bool {
        true
    }

    /// After a procedure that was gone into, with the state if it returns.
    fn returned(&mut self, _callee: &Frame, _state: Option<&mut Self::State>) {}

    /// After the steps inside one that was entered, on the paths that reach its end.
    fn leave(&mut self, _visit: &Visit<'_, 'p>, _state: &mut Self::State) {}
}

/// The state where `steps` end or return; `None` if they never do.
pub fn follow<'p, A: Analysis<'p>>(
    program: &'p Program,
    procedure: ProcedureId,
    steps: &'p [HostStep],
    analysis: &mut A,
    state: A::State,
) -> Option<A::State> {
    Walk { program, analysis }.body(&Frame { procedure, caller: None }, steps, state, true)
}

struct Walk<'a, 'p, A> {
    program: &'p Program,
    analysis: &'a mut A,
}

/// The states that jumps carry off. The loops come outermost first.
struct Jumps<S> {
    exits: Vec<Option<S>>,
    cycles: Vec<Option<S>>,
    returns: Option<S>,
    /// By label; `None` for a jump that may go to any.
    gotos: HashMap<Option<String>, Option<S>>,
}

impl<'p, A: Analysis<'p>> Walk<'_, 'p, A> {
    fn merge(&self, into: &mut Option<A::State>, other: Option<&A::State>) {
        match (into.as_mut(), other) {
            (Some(state), Some(other)) => self.analysis.join(state, other),
            (None, _) => *into = other.cloned(),
            (_, None) => {}
        }
    }

    fn body(
        &mut self,
        frame: &Frame,
        steps: &'p [HostStep],
        state: A::State,
        settled: bool,
    ) -> Option<A::State> {
        let mut jumps = Jumps {
            exits: Vec::new(),
            cycles: Vec::new(),
            returns: None,
            gotos: HashMap::default(),
        };
        let mut has_goto = false;
        let mut note =
            |step: &HostStep| has_goto |= matches!(step.kind, StepKind::Jump(Jump::Goto(_)));
        steps.iter().for_each(|step| step.walk(&mut note));
        for _ in 0..if has_goto { A::MOST_PASSES } else { 0 } {
            let before = jumps.gotos.clone();
            self.list(frame, steps, Some(state.clone()), &mut jumps, false);
            if jumps.gotos == before {
                break;
            }
        }
        let mut end = self.list(frame, steps, Some(state), &mut jumps, settled);
        self.merge(&mut end, jumps.returns.as_ref());
        // These may leave the steps, where those are only part of a procedure.
        jumps.gotos.values().for_each(|state| self.merge(&mut end, state.as_ref()));
        end
    }

    fn list(
        &mut self,
        frame: &Frame,
        steps: &'p [HostStep],
        mut state: Option<A::State>,
        jumps: &mut Jumps<A::State>,
        settled: bool,
    ) -> Option<A::State> {
        let procedure = self.program.procedure(frame.procedure);
        for step in steps {
            if !jumps.gotos.is_empty() {
                step.walk(&mut |inner| {
                    let StepKind::Label(label) = &inner.kind else { return };
                    // A jump may enter a block, but a `switch`'s own jumps start inside it.
                    if label.starts_with('\'') && !std::ptr::eq(inner, step) {
                        return;
                    }
                    for to in [Some(label.clone()), None] {
                        self.merge(&mut state, jumps.gotos.get(&to).and_then(Option::as_ref));
                    }
                });
            }
            let visit = Visit { frame, step, at: procedure.at(step.span), settled };
            state = state.and_then(|state| self.step(&visit, state, jumps));
        }
        state
    }

    fn jump(&self, jump: &Jump, state: &A::State, jumps: &mut Jumps<A::State>) {
        let depth = jumps.exits.len();
        let slot = match jump {
            Jump::Exit(levels) => jumps.exits.get_mut(depth.wrapping_sub(*levels as usize)),
            Jump::Cycle(levels) => jumps.cycles.get_mut(depth.wrapping_sub(*levels as usize)),
            Jump::Goto(label) => Some(jumps.gotos.entry(label.clone()).or_default()),
            Jump::Return => None,
            Jump::Stop => return,
        };
        self.merge(slot.unwrap_or(&mut jumps.returns), Some(state));
    }

    /// Applies a step's own actions. `Err` holds the state after a step that is not entered.
    fn head(&mut self, visit: &Visit<'_, 'p>, mut state: A::State) -> Result<A::State, A::State> {
        if !self.analysis.enter(visit, &mut state) {
            return Err(state);
        }
        for call in visit.step.calls() {
            let Callee::Procedure(procedure) = call.callee else { continue };
            let callee = self.program.procedure(procedure);
            let frame = Frame { procedure, caller: Some((visit.frame, call)) };
            if callee.obscure.is_none() && self.analysis.call(&frame, &mut state) {
                let mut after = self.body(&frame, &callee.body, state.clone(), visit.settled);
                self.analysis.returned(&frame, after.as_mut());
                match after {
                    Some(after) if call.sure => state = after,
                    Some(after) => self.analysis.join(&mut state, &after),
                    None => {}
                }
            }
        }
        Ok(state)
    }

    fn step(
        &mut self,
        visit: &Visit<'_, 'p>,
        state: A::State,
        jumps: &mut Jumps<A::State>,
    ) -> Option<A::State> {
        let Visit { frame, step, settled, .. } = *visit;
        let is_loop = matches!(step.kind, StepKind::Loop { .. });
        let first = Visit { settled: settled && !is_loop, ..*visit };
        let before = is_loop.then(|| state.clone());
        let state = match (self.head(&first, state), &step.kind) {
            (Ok(state) | Err(state), StepKind::Jump(jump)) => {
                self.jump(jump, &state, jumps);
                return None;
            }
            (Ok(state), _) => state,
            (Err(mut state), _) => {
                if let Some(before) = before.filter(|_| settled) {
                    state = before;
                    self.analysis.enter(visit, &mut state);
                }
                step.exits().iter().for_each(|(_, jump)| self.jump(jump, &state, jumps));
                return Some(state);
            }
        };
        let mut end = match (&step.kind, before) {
            (StepKind::Loop { body, .. }, Some(before)) => {
                self.repeat(visit, body, before, state, jumps)
            }
            (StepKind::If { then, otherwise, .. }, _) => {
                let [mut end, other] = [(then, true), (otherwise, false)].map(|(steps, taken)| {
                    let mut state = state.clone();
                    self.analysis.branch(visit, taken, &mut state);
                    self.list(frame, steps, Some(state), jumps, settled)
                });
                self.merge(&mut end, other.as_ref());
                end
            }
            _ => self.list(frame, step.lists()[0], Some(state), jumps, settled),
        }?;
        self.analysis.leave(visit, &mut end);
        Some(end)
    }

    /// `top` is the state before the loop's header, and `inside` the one after it.
    fn repeat(
        &mut self,
        visit: &Visit<'_, 'p>,
        body: &'p [HostStep],
        mut top: A::State,
        mut inside: A::State,
        jumps: &mut Jumps<A::State>,
    ) -> Option<A::State> {
        jumps.exits.push(None);
        jumps.cycles.push(None);
        for _ in 0..A::MOST_PASSES {
            let mut bottom = self.list(visit.frame, body, Some(inside.clone()), jumps, false);
            self.merge(&mut bottom, jumps.cycles.last().and_then(Option::as_ref));
            let earlier = top.clone();
            bottom.inspect(|bottom| self.analysis.join(&mut top, bottom));
            if top == earlier {
                break;
            }
            let (Ok(state) | Err(state)) =
                self.head(&Visit { settled: false, ..*visit }, top.clone());
            inside = state;
        }
        if visit.settled {
            let (Ok(state) | Err(state)) = self.head(visit, top);
            self.list(visit.frame, body, Some(state), jumps, true);
        }
        jumps.cycles.pop();
        let mut end = Some(inside);
        self.merge(&mut end, jumps.exits.pop().flatten().as_ref());
        end
    }
}
