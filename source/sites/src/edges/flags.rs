//! The scalars that stand for a run's conditions. Those that are written alike share one.

use std::collections::BTreeSet;

use acctune_loops::write::Style;

use super::conditions::Condition;

pub struct Flags<'c> {
    conditions: &'c [Condition],
    /// For each condition, the first that has its value.
    firsts: Vec<usize>,
    names: Vec<Option<String>>,
}

impl<'c> Flags<'c> {
    pub fn of(conditions: &'c [Condition], fresh: &mut dyn FnMut() -> String) -> Self {
        let first = |own: &Condition| {
            conditions.iter().position(|it| (&it.text, &it.needs) == (&own.text, &own.needs))
        };
        let firsts: Vec<_> = conditions.iter().filter_map(first).collect();
        let names = firsts.iter().enumerate().map(|(at, &first)| (at == first).then(&mut *fresh));
        Self { conditions, names: names.collect(), firsts }
    }

    pub fn name(&self, condition: usize) -> &str {
        self.names[self.firsts[condition]].as_deref().unwrap_or_default()
    }

    pub fn names(&self) -> Vec<String> {
        self.names.iter().flatten().cloned().collect()
    }

    pub fn any_outermost(&self, style: &Style) -> String {
        let outermost = (0..self.firsts.len()).filter(|&at| self.conditions[at].is_outermost);
        let firsts: BTreeSet<_> = outermost.map(|at| self.firsts[at]).collect();
        firsts
            .into_iter()
            .map(|at| self.name(at).to_owned())
            .reduce(|a, b| style.either(&a, &b))
            .unwrap_or_default()
    }

    pub fn statements(&self, style: &Style, indent: &str) -> String {
        let not = if style.fortran() { style.keyword(".not. ") } else { "!".into() };
        let set = |(name, Condition { text, is_truth, needs, .. }): (&String, &Condition)| {
            let outcome = |&(at, holds): &(usize, bool)| {
                format!("{}{}", if holds { "" } else { &not }, self.name(at))
            };
            let reached = needs.iter().map(outcome).reduce(|a, b| style.both(&a, &b));
            match reached {
                None if style.fortran() => style.assignment(indent, name, text),
                // Fortran may work out both sides of an `.and.`.
                Some(reached) if style.fortran() => {
                    style.assignment(indent, name, &reached)
                        + &style.conditional(indent, name, &[format!("{name} = {text}")])
                }
                None if *is_truth => style.wrapped(indent, &format!("const int {name} = {text};")),
                None => style.wrapped(indent, &format!("const int {name} = ({text}) != 0;")),
                Some(reached) => {
                    style.wrapped(indent, &format!("const int {name} = {reached} && ({text});"))
                }
            }
        };
        let own = self.names.iter().zip(self.conditions);
        own.filter_map(|(name, condition)| Some((name.as_ref()?, condition))).map(set).collect()
    }
}
