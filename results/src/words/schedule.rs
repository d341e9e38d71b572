//! A variant's schedule in words.

use std::borrow::Cow;

use acctune_steps::{Steps, describe_steps};

use super::old_names;
use crate::model::{BASELINE, Value, Variant};
use crate::sanitize;

const SIZES: [&str; 3] = ["num_gangs", "num_workers", "vector_length"];

impl std::fmt::Display for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Word(word) => word.fmt(formatter),
        }
    }
}

impl Variant {
    /// The schedule and the toolchain in one line that is safe for a terminal, such as
    /// `gang on i, vector on j, vector length 128; CUDA 12.4, at most 64 registers`.
    pub fn describe(&self) -> String {
        match self.toolchain.describe() {
            toolchain if toolchain.is_empty() => self.describe_schedule(),
            toolchain => format!("{}; {toolchain}", self.describe_schedule()),
        }
    }

    /// As [`describe`](Self::describe), without the toolchain.
    pub fn describe_schedule(&self) -> String {
        let mut phrases = Vec::new();
        let steps = self.typed_steps();
        let structure = describe_steps(&steps.structure).join(", ");
        phrases.extend((!structure.is_empty()).then_some(structure));
        let parts = self.parts();
        for part in 1..=parts {
            let words = self.describe_part(&steps, part);
            match parts {
                _ if words.is_empty() => {}
                1 => phrases.push(words),
                _ => phrases.push(format!("part {part}: {words}")),
            }
        }
        let others = self.schedule.iter().filter(|(name, _)| {
            let (stem, _) = split_part(name);
            !SIZES.contains(&stem) && !["structure", "placement"].contains(&stem)
        });
        phrases.extend(others.map(|(name, value)| format!("{name} {value}")));
        sanitize(&match phrases.join("; ") {
            words if words.is_empty() => "as written".to_owned(),
            words if self.id == BASELINE => format!("as written ({words})"),
            words => words,
        })
    }

    /// Its steps, which an old report holds only in its names.
    pub fn typed_steps(&self) -> Cow<'_, Steps> {
        let name = |key, part| self.parameter(key, part).map(Value::to_string);
        let recovered = || Steps {
            structure: name("structure", 1)
                .map_or_else(Vec::new, |name| old_names::structure(&name)),
            parts: (1..=self.parts())
                .map(|part| old_names::placement(&name("placement", part).unwrap_or_default()))
                .collect(),
        };
        self.steps.as_ref().map_or_else(|| Cow::Owned(recovered()), Cow::Borrowed)
    }

    /// How many parts the schedule names.
    pub(crate) fn parts(&self) -> usize {
        self.schedule.keys().map(|name| split_part(name).1).max().unwrap_or(1)
    }

    /// A parameter of one part, counted from 1.
    pub(crate) fn parameter(&self, name: &str, part: usize) -> Option<&Value> {
        match part {
            1 => self.schedule.get(name),
            _ => self.schedule.get(&format!("{name}_{part}")),
        }
    }

    fn describe_part(&self, steps: &Steps, part: usize) -> String {
        let mut phrases =
            steps.parts.get(part - 1).map_or_else(Vec::new, |own| describe_steps(own));
        for name in SIZES {
            phrases.extend(self.parameter(name, part).and_then(|value| describe_size(name, value)));
        }
        phrases.join(", ")
    }
}

/// `num_gangs_2` is `num_gangs` of part 2.
fn split_part(name: &str) -> (&str, usize) {
    let numbered = name.rsplit_once('_').and_then(|(stem, number)| {
        Some((stem, usize::from(number.parse::<u8>().ok().filter(|&part| part > 1)?)))
    });
    numbered.unwrap_or((name, 1))
}

/// Nothing for a size that is left to the compiler.
fn describe_size(name: &str, value: &Value) -> Option<String> {
    Some(match (name, value) {
        (_, Value::Number(0)) => return None,
        (_, Value::Word(word)) if ["auto", "default", "none"].contains(&word.as_str()) => {
            return None;
        }
        ("num_gangs", Value::Number(1)) => "1 gang".to_owned(),
        ("num_gangs", Value::Number(count)) => format!("{count} gangs"),
        ("num_gangs", Value::Word(rule)) => match rule.strip_prefix("trip/") {
            Some(each) => format!("gangs for {each} iterations a thread"),
            None if rule == "trip" => "gangs for 1 iteration a thread".to_owned(),
            None => format!("{rule} gangs"),
        },
        ("num_workers", Value::Number(1)) => "1 worker".to_owned(),
        ("num_workers", count) => format!("{count} workers"),
        (_, length) => format!("vector length {length}"),
    })
}
