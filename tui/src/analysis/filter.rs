//! Which variants the table and the plot show.

use std::cmp::Ordering;

use acctune_results::{Kernel, Outcome, Value};

use super::{Measure, Parameter, VariantFacts};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subset {
    #[default]
    All,
    Front,
    Failed,
}

impl Subset {
    pub fn next(self) -> Self {
        match self {
            Self::All => Self::Front,
            Self::Front => Self::Failed,
            Self::Failed => Self::All,
        }
    }
}

/// What the user typed: terms that must all hold.
///
/// A term is a word found in a variant's id, outcome or parameters, or a comparison such as
/// `regs<64`, `time<1.5ms` or `vector=128`. `!` before a term negates it.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub text: String,
    pub subset: Subset,
}

impl Filter {
    /// Positions in the kernel's `variants`, in order. `front` holds those of the Pareto front.
    pub fn select(&self, kernel: &Kernel, facts: &VariantFacts, front: &[usize]) -> Vec<usize> {
        let mut kept: Vec<usize> = match self.subset {
            Subset::Front => front.to_vec(),
            _ => (0..facts.points.len()).collect(),
        };
        if self.subset == Subset::Failed {
            kept.retain(|&at| !facts.points[at].outcome.is_correct());
        }
        for term in self.text.to_lowercase().split_whitespace() {
            let (wanted, term) = term.strip_prefix('!').map_or((true, term), |rest| (false, rest));
            if let Some(holds) = test(term, kernel, facts) {
                kept.retain(|&at| holds(at) == wanted);
            }
        }
        kept
    }
}

/// A size as the table writes it, such as `v128`; `None` for any other parameter.
pub fn short_size(name: &str, value: &Value) -> Option<String> {
    let letters = [("num_gangs", 'g'), ("num_workers", 'w'), ("vector_length", 'v')];
    let (_, letter) = letters.into_iter().find(|(stem, _)| name.starts_with(stem))?;
    Some(match value {
        Value::Number(count) => format!("{letter}{count}"),
        Value::Word(rule) => format!("{letter}={rule}"),
    })
}

type Test<'a> = Box<dyn Fn(usize) -> bool + 'a>;

/// `None` for a term that is still being typed, which hides nothing.
fn test<'a>(term: &'a str, kernel: &'a Kernel, facts: &'a VariantFacts) -> Option<Test<'a>> {
    let Some(at) = term.find(['<', '>', '=']) else {
        return (!term.is_empty()).then(|| word(term, kernel, facts));
    };
    let (name, rest) = term.split_at(at);
    let operand = rest.trim_start_matches(['<', '>', '=']);
    let operator = &rest[..rest.len() - operand.len()];
    if name.is_empty() || operand.is_empty() {
        return None;
    }
    let accepts = move |ordering| match ordering {
        Ordering::Less => operator.contains('<'),
        Ordering::Equal => operator.contains('='),
        Ordering::Greater => operator.contains('>'),
    };
    if let Some(measure) = measure_named(name) {
        let limit = quantity(measure, operand)?;
        return Some(Box::new(move |at| {
            facts.points[at].get(measure).is_some_and(|value| accepts(value.total_cmp(&limit)))
        }));
    }
    let exact = facts.parameters.iter().any(|parameter| parameter.name == name);
    Some(any_parameter(facts, |parameter, value| {
        let named = if exact { parameter.name == name } else { parameter.name.contains(name) };
        named
            && match (value, operand.parse::<i64>()) {
                (Value::Number(number), Ok(limit)) => accepts(number.cmp(&limit)),
                _ => operator == "=" && value.to_string().to_lowercase() == operand,
            }
    }))
}

fn word<'a>(word: &'a str, kernel: &'a Kernel, facts: &'a VariantFacts) -> Test<'a> {
    let outcomes: Vec<Outcome> =
        Outcome::ALL.into_iter().filter(|outcome| outcome.describe().contains(word)).collect();
    let in_parameters = any_parameter(facts, |parameter, value| {
        let text = short_size(&parameter.name, value).unwrap_or_else(|| value.to_string());
        text.to_lowercase().contains(word)
    });
    Box::new(move |at| {
        in_parameters(at)
            || outcomes.contains(&facts.points[at].outcome)
            || kernel.variants[at].id.starts_with(word)
    })
}

/// Asks `holds` once for each distinct value, however many variants share it.
fn any_parameter<'a>(
    facts: &'a VariantFacts,
    holds: impl Fn(&Parameter, &Value) -> bool,
) -> Test<'a> {
    let mut masks: Vec<(&Parameter, Vec<bool>)> = Vec::new();
    for parameter in &facts.parameters {
        let values = parameter.values.iter();
        let mask: Vec<bool> =
            values.map(|value| value.as_ref().is_some_and(|v| holds(parameter, v))).collect();
        if mask.contains(&true) {
            masks.push((parameter, mask));
        }
    }
    Box::new(move |at| masks.iter().any(|(parameter, mask)| mask[parameter.codes[at] as usize]))
}

fn measure_named(name: &str) -> Option<Measure> {
    Some(match name {
        "time" => Measure::Time,
        "regs" | "registers" => Measure::Registers,
        "occ" | "occupancy" => Measure::Occupancy,
        "local" => Measure::LocalMemory,
        "diff" | "difference" => Measure::Difference,
        _ => return None,
    })
}

/// A time without a unit is in microseconds, and occupancy is a percentage.
fn quantity(measure: Measure, text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
    let value: f64 = number.parse().ok()?;
    Some(match (measure, &text[number.len()..]) {
        (Measure::Time, "ns") => value,
        (Measure::Time, "" | "us" | "µs") | (Measure::LocalMemory, "kb") => value * 1e3,
        (Measure::Time, "ms") => value * 1e6,
        (Measure::Time, "s") => value * 1e9,
        (Measure::Occupancy, "" | "%") => value / 100.0,
        (_, "") | (Measure::LocalMemory, "b") => value,
        _ => return None,
    })
}
