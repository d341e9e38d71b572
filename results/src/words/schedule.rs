//! A variant's schedule in words.

use crate::model::{BASELINE, Value, Variant};
use crate::sanitize;

const SIZES: [&str; 3] = ["num_gangs", "num_workers", "vector_length"];

/// The name of the structure that changes no loop.
const AS_WRITTEN: &str = "as-written";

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
        let steps =
            |name: String| name.split('+').map(describe_step).collect::<Vec<_>>().join(", ");
        phrases.extend(self.structure().map(steps));
        let parts = self.parts();
        for part in 1..=parts {
            let words = self.describe_part(part);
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

    /// The name of the structure, unless the loops are as written.
    pub(crate) fn structure(&self) -> Option<String> {
        self.schedule.get("structure").map(Value::to_string).filter(|name| name != AS_WRITTEN)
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

    fn describe_part(&self, part: usize) -> String {
        let mut phrases = Vec::new();
        if let Some(placement) = self.parameter("placement", part).map(Value::to_string) {
            let words = placement.split_whitespace().filter(|&word| word != AS_WRITTEN);
            phrases.extend(words.map(describe_placed));
        }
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

/// One step of a structure's name. One that this release does not know stays as it is.
fn describe_step(step: &str) -> String {
    let numbered = step.rsplit_once('-').filter(|(_, line)| line.parse::<u32>().is_ok());
    match numbered.unwrap_or((step, "")) {
        ("split", line) => format!("split before line {line}"),
        ("free", line) => format!("a kernel for the loop on line {line}"),
        ("free-all", line) => format!("a kernel for each loop in that on line {line}"),
        ("host", line) => format!("the loop on line {line} on the host"),
        ("nests", "") => "a kernel for each nest".to_owned(),
        ("scalar-sum", "") => "summed in a scalar".to_owned(),
        ("two-pass", "") => "searched by two reductions".to_owned(),
        _ => match step.strip_prefix("lanes") {
            Some(count) => format!("searched by {count} lanes"),
            None => step.to_owned(),
        },
    }
}

/// One word of a placement, such as `k*i:gang,vector` or `j*i:gang,vector,tile32x4`.
fn describe_placed(word: &str) -> String {
    let Some((loops, levels)) = word.split_once(':') else { return describe_step(word) };
    let tile = levels.split(',').find_map(|level| level.strip_prefix("tile"));
    let levels: Vec<&str> = levels.split(',').filter(|level| !level.starts_with("tile")).collect();
    let loops = match tile {
        Some(sizes) => format!("{} tiles of {}", sizes.replace('x', "×"), name_loops(loops)),
        None => describe_loops(loops),
    };
    format!("{} on {loops}", levels.join(" "))
}

/// `k*i` is two loops collapsed into one.
pub(crate) fn describe_loops(loops: &str) -> String {
    format!("{}{}", if loops.contains('*') { "collapsed " } else { "" }, name_loops(loops))
}

/// `i@12` is the `i` loop on line 12, where there are several.
fn name_loops(loops: &str) -> String {
    let name = |label: &str| match label.split_once('@') {
        Some((index, line)) => format!("{index} (line {line})"),
        None => label.to_owned(),
    };
    loops.split('*').map(name).collect::<Vec<_>>().join("×")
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
