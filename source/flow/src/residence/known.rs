//! The values that decide a test: constants, constant arguments, and flags that are set from them.

use super::state::State;
use super::walker::{Walker, passed};
use crate::condition::Condition;
use crate::follow::Frame;
use crate::place::Place;
use crate::value::{Atom, Value};

impl Walker<'_, '_> {
    /// `None` where runs may go either way.
    pub fn decide(&self, frame: &Frame, state: &State, condition: &Condition) -> Option<bool> {
        condition.holds(&|value| self.number(frame, state, value), &|it| self.is_given(frame, it))
    }

    fn is_given(&self, frame: &Frame, place: &Place) -> Option<bool> {
        let (caller, argument) = passed(self.program, frame, place)?;
        let Some(given) = argument.references.first() else {
            return Some(argument.written);
        };
        let symbol = self.program.symbol(&given.place)?;
        match symbol.optional && given.place.members.is_none() {
            true => self.is_given(caller, &given.place),
            // One that is not allocated counts as left out.
            false => (!symbol.pointer && !symbol.allocatable).then_some(true),
        }
    }

    fn number(&self, frame: &Frame, state: &State, value: &Value) -> Option<i64> {
        if let Some(number) = value.constant() {
            return Some(number);
        }
        let own = value.substituted(&mut |atom| match atom {
            Atom::Variable(place) => self.variable(frame, state, place).map(Value::from),
            _ => None,
        });
        own?.constant()
    }

    fn variable(&self, frame: &Frame, state: &State, place: &Place) -> Option<i64> {
        let variable = self.program.variable(place.variable);
        let symbol = &variable.symbol;
        if place.members.is_some() {
            None
        } else if symbol.constant && !symbol.dummy && !symbol.volatile {
            let local = || state.known.get(&place.variable).copied();
            symbol.value.or(symbol.initial.map(i64::from)).or_else(local)
        } else if !self.survey.scalars.is_fixed(place.variable) {
            state.known.get(&place.variable).copied()
        } else if let Some((caller, argument)) = passed(self.program, frame, place) {
            self.number(caller, state, argument.value.as_ref()?)
        } else {
            symbol.initial.map(i64::from)
        }
    }

    /// A scalar is written, with `value` where that is known.
    pub fn learn(&self, frame: &Frame, state: &mut State, place: &Place, value: Option<&Value>) {
        if place.members.is_none() && self.survey.scalars.is_followed(place.variable) {
            match value.and_then(|value| self.number(frame, state, value)) {
                Some(number) => state.known.insert(place.variable, number),
                None => state.known.remove(&place.variable),
            };
        }
    }
}
