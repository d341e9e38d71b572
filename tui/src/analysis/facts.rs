//! A kernel's variants as columns of numbers, kept current one variant at a time.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use acctune_results::{Kernel, Objective, Outcome, Toolchain, Value, Variant, sanitize};

use super::Measure;

/// Each parameter costs a column, and a foreign report could name a new one in every variant.
const MAX_PARAMETERS: usize = 96;

/// The same order and length as the kernel's `variants`.
#[derive(Debug, Default)]
pub struct VariantFacts {
    pub points: Vec<Point>,
    /// Those of the schedule and of the toolchain.
    pub parameters: Vec<Parameter>,
    toolchains: HashMap<Toolchain, u32>,
    any_replayed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// By [`Measure`]; NaN where it was not measured.
    values: [f64; Measure::ALL.len()],
    pub outcome: Outcome,
    /// Its time is from replay, as most are wherever any is.
    pub replayed: bool,
    /// 0 for the project's own settings.
    pub toolchain: u32,
    /// A hash of the schedule.
    pub schedule: u64,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    /// By code. Code 0 is `None`, for variants that leave the parameter out.
    pub values: Vec<Option<Value>>,
    /// By variant.
    pub codes: Vec<u32>,
    lookup: HashMap<Value, u32>,
}

impl VariantFacts {
    pub fn of(kernel: &Kernel) -> Self {
        let mut facts = Self::default();
        kernel.variants.iter().enumerate().for_each(|(at, variant)| facts.set(at, variant));
        facts
    }

    /// Replaces the variant at `position`, or adds one just past the last.
    pub fn set(&mut self, position: usize, variant: &Variant) {
        let point = self.point(variant);
        self.any_replayed |= point.replayed;
        match self.points.get_mut(position) {
            Some(old) => *old = point,
            None => self.points.push(point),
        }
        for parameter in &mut self.parameters {
            parameter.codes.resize(self.points.len(), 0);
            parameter.codes[position] = 0;
        }
        for (name, value) in &variant.schedule {
            self.record(position, name, value);
        }
        for (name, value) in settings(&variant.toolchain) {
            self.record(position, name, &value);
        }
    }

    pub fn has(&self, measure: Measure) -> bool {
        self.points.iter().any(|point| point.get(measure).is_some())
    }

    /// Whether a variant's time is from the whole program, among others from replay.
    pub fn is_unlike(&self, position: usize) -> bool {
        let point = &self.points[position];
        self.any_replayed && !point.replayed && point.get(Measure::Time).is_some()
    }

    fn point(&mut self, variant: &Variant) -> Point {
        let values = Measure::ALL.map(|measure| match measure.objective() {
            Some(Objective::Time) => variant.ranking_ns().map_or(f64::NAN, |time| time as f64),
            Some(objective) => objective.of(variant).filter(|v| v.is_finite()).unwrap_or(f64::NAN),
            None => variant.at_ns as f64,
        });
        let next = self.toolchains.len() as u32 + 1;
        let toolchain = match variant.toolchain.is_default() {
            true => 0,
            false => *self.toolchains.entry(variant.toolchain.clone()).or_insert(next),
        };
        let mut hasher = DefaultHasher::new();
        variant.schedule.hash(&mut hasher);
        let replayed = variant.replay_ns().is_some();
        Point { values, outcome: variant.outcome, replayed, toolchain, schedule: hasher.finish() }
    }

    fn record(&mut self, position: usize, name: &str, value: &Value) {
        let known = self.parameters.iter().position(|parameter| parameter.name == name);
        if known.is_none() && self.parameters.len() < MAX_PARAMETERS {
            self.parameters.push(Parameter {
                name: name.to_owned(),
                values: vec![None],
                codes: vec![0; self.points.len()],
                lookup: HashMap::new(),
            });
        } else if known.is_none() {
            return;
        }
        let index = known.unwrap_or(self.parameters.len() - 1);
        let parameter = &mut self.parameters[index];
        parameter.codes[position] = parameter.code(value);
    }
}

impl Point {
    pub fn get(&self, measure: Measure) -> Option<f64> {
        Some(self.values[measure as usize]).filter(|value| !value.is_nan())
    }

    /// The time of a variant that gave the right output.
    pub fn correct_time(&self) -> Option<f64> {
        self.get(Measure::Time).filter(|&time| time > 0.0 && self.outcome.is_correct())
    }
}

impl Parameter {
    pub fn label(&self, code: u32) -> String {
        match &self.values[code as usize] {
            Some(value) => sanitize(&value.to_string()),
            None => "unset".to_owned(),
        }
    }

    fn code(&mut self, value: &Value) -> u32 {
        self.lookup.get(value).copied().unwrap_or_else(|| {
            let code = self.values.len() as u32;
            self.values.push(Some(value.clone()));
            self.lookup.insert(value.clone(), code);
            code
        })
    }
}

fn settings(toolchain: &Toolchain) -> impl Iterator<Item = (&'static str, Value)> {
    let number = |number: u32| Value::Number(number.into());
    let switch = |on: bool| Value::Word(if on { "on" } else { "off" }.to_owned());
    [
        ("cuda", toolchain.cuda.clone().map(Value::Word)),
        ("compiler", toolchain.compiler.clone().map(Value::Word)),
        ("max_registers", toolchain.max_registers.map(number)),
        ("opt_level", toolchain.opt_level.map(number)),
        ("fma", toolchain.fma.map(switch)),
        ("fast_math", toolchain.fast_math.map(switch)),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some((name, value?)))
}
