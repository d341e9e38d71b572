//! From the effects of one pass of a loop to those of all.

use super::sequence::restated;
use crate::effect::{Effect, Effects};
use crate::program::Program;
use crate::section::Range;
use crate::step::{Counter, Target};
use crate::value::{Atom, Value};

/// `finishes` says that no jump ends the loop early.
pub fn repeated(
    program: &Program,
    mut pass: Effects,
    counter: Option<&Counter>,
    finishes: bool,
) -> Effects {
    let (list, mut bindings) = (std::mem::take(&mut pass.list), std::mem::take(&mut pass.bindings));
    let mut steady =
        |value: &Value| (!value.mentions(&mut |it| pass.may_change(it))).then(|| value.clone());
    let mut end = |end: &Option<Value>| end.as_ref().and_then(&mut steady);
    let counter = counter.filter(|it| !pass.may_change(&it.index));
    let counter =
        counter.map(|it| Counter { low: end(&it.low), high: end(&it.high), ..it.clone() });
    let widen = |effect: Effect| {
        let effect = restated(effect, &mut steady);
        match &counter {
            Some(counter) => swept(program, effect, counter, finishes),
            None => Effect { sure: false, fills: false, ..effect },
        }
    };
    let list = list.into_iter().map(widen).collect();
    for binding in &mut bindings {
        if let Target::Fresh { shape, .. } = &mut binding.target {
            let is_index = |value: &Value| {
                counter.as_ref().is_some_and(|it| value.mentions(&mut |place| *place == it.index))
            };
            *shape = shape.mapped(&mut |value| steady(value).filter(|it| !is_index(it)));
        }
    }
    Effects { list, bindings, ..pass }
}

fn swept(program: &Program, mut effect: Effect, counter: &Counter, finishes: bool) -> Effect {
    let moves = |value: &Value| value.mentions(&mut |place| *place == counter.index);
    let trips = Range { first: counter.low.clone(), last: counter.high.clone() }.length();
    effect.sure &= finishes && trips.is_some() && !effect.trips.iter().any(moves);
    let mut moving = effect
        .section
        .0
        .iter_mut()
        .filter(|it| it.first.iter().chain(&it.last).any(moves))
        .peekable();
    while let Some(range) = moving.next() {
        let slope = |end: &Option<Value>| {
            Some(end.as_ref()?.linear_in(&Atom::Variable(counter.index.clone()))?.0)
        };
        // The passes leave no gap where each moves on by the range's own length.
        let stride = slope(&range.first).filter(|first| Some(first) == slope(&range.last).as_ref());
        let abuts = stride
            .zip(range.length())
            .is_some_and(|(by, length)| by == length || by.plus(&length) == Some(0.into()));
        *range = Range {
            first: range.first.as_ref().and_then(|it| extreme(program, it, counter, false)),
            last: range.last.as_ref().and_then(|it| extreme(program, it, counter, true)),
        };
        effect.fills &= abuts && moving.peek().is_none() && range.length().is_some();
        // With a longer step the last pass may stop short of the limit, which may lie outside.
        effect.sure &= counter.dense;
    }
    effect.fills &= effect.sure;
    match trips.filter(|_| effect.sure) {
        Some(trips)
            if trips.constant().is_some_and(|trips| trips > 0) || effect.trips.contains(&trips) => {
        }
        Some(trips) => effect.trips.push(trips),
        None => effect.trips.clear(),
    }
    effect
}

/// The highest or lowest that a value gets over all passes.
fn extreme(program: &Program, value: &Value, counter: &Counter, highest: bool) -> Option<Value> {
    let (slope, rest) = value.linear_in(&Atom::Variable(counter.index.clone()))?;
    if slope.constant() == Some(0) {
        return Some(rest);
    }
    let rises = program.is_natural(&slope);
    (rises || program.is_natural(&Value::from(0).minus(&slope)?)).then_some(())?;
    let index = if rises == highest { &counter.high } else { &counter.low };
    slope.times(index.as_ref()?)?.plus(&rest)
}
