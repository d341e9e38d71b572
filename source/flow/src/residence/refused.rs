//! The regions that this build never runs on the device, because it ends the run before them.

use acctune_source::Span;

use super::survey::Survey;
use super::unported::Unported;
use crate::condition::Condition;
use crate::place::{Location, Place};
use crate::program::{Procedure, Program};
use crate::step::{Action, Callee, HostStep, StepKind};

/// Those that follow an end under `#if`, or that hang on the test which leads to one.
pub fn refused_regions(program: &Program) -> Vec<Location> {
    let unported = Unported::of(program, &Survey::of(program, false).blind);
    let mut found = Vec::new();
    for procedure in program.procedures.iter().filter(|it| it.has_regions) {
        let mut search = Search { program, procedure, unported: &unported, found: Vec::new() };
        search.list(&procedure.body, Vec::new(), false);
        found.extend(search.found.into_iter().map(|span| procedure.at(span)));
    }
    found
}

struct Search<'a> {
    program: &'a Program,
    procedure: &'a Procedure,
    unported: &'a Unported<'a>,
    found: Vec<Span>,
}

impl<'a> Search<'a> {
    /// No run gets here with one of `excluded` holding, and with `is_over` none at all.
    fn list(&mut self, steps: &'a [HostStep], mut excluded: Vec<&'a Condition>, mut is_over: bool) {
        for step in steps {
            if is_over || !excluded.is_empty() {
                step.walk(&mut |inner| {
                    let is_label = matches!(inner.kind, StepKind::Label(_));
                    is_over &= !is_label;
                    excluded.retain(|test| !is_label && !self.may_change(inner, test));
                });
            }
            match step.operation().filter(|it| it.is_region()) {
                Some(own) if is_over || excluded.contains(&&own.asks) => self.found.push(step.span),
                Some(_) => {}
                None => {
                    let [then, otherwise] = step.lists();
                    let is_refused = matches!(&step.kind, StepKind::If { asks, .. } if self.unported.refuses(asks));
                    self.list(then, excluded.clone(), is_over || is_refused);
                    self.list(otherwise, excluded.clone(), is_over);
                }
            }
            let ends = |step: &HostStep| self.unported.is_refusal(self.procedure, step);
            is_over |= ends(step);
            if let StepKind::If { asks: asks @ Condition::Nonzero(_), then, .. } = &step.kind
                && then.first().is_some_and(ends)
            {
                excluded.push(asks);
            }
        }
    }

    fn may_change(&self, step: &HostStep, test: &Condition) -> bool {
        let Condition::Nonzero(value) = test else { return true };
        let is_tested = |place: &Place| value.mentions(&mut |it| it.overlaps(place));
        let is_outer = value.mentions(&mut |it| self.program.variable(it.variable).is_static());
        step.actions.iter().any(|action| match action {
            Action::Write(reference) => is_tested(&reference.place),
            Action::Call(call) => match call.callee {
                Callee::Procedure(id) if !is_outer => {
                    let callee = self.program.procedure(id);
                    let mut pairs = callee.parameters.iter().zip(&call.arguments);
                    callee.function.host.is_some()
                        || pairs.any(|(&parameter, given)| {
                            !self.program.variable(parameter).symbol.read_only
                                && given.references.iter().any(|it| is_tested(&it.place))
                        })
                }
                _ => is_outer,
            },
            _ => false,
        })
    }
}
