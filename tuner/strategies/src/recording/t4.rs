//! The T4 format of fully measured spaces.

use std::collections::{BTreeMap, BTreeSet};

use acctune_spaces::Cell;
use serde::Deserialize;
use serde_json::Value;

use super::{Recording, RecordingError};
use crate::strategy::Observation;

#[derive(Deserialize)]
pub(super) struct T4Result {
    configuration: BTreeMap<String, Value>,
    invalidity: Option<String>,
    #[serde(default)]
    measurements: Vec<Measurement>,
}

#[derive(Deserialize)]
struct Measurement {
    name: String,
    /// Text, for a failure.
    value: Value,
}

impl T4Result {
    /// The measurement called `time`, or else the first with that in its name.
    fn observation(&self) -> Observation {
        let timings = self.measurements.iter().filter(|it| it.name.to_lowercase().contains("time"));
        let measurement = timings.min_by_key(|measurement| measurement.name != "time");
        let correct = self.invalidity.as_deref().is_none_or(|invalidity| invalidity == "correct");
        let time =
            measurement.and_then(|measurement| measurement.value.as_f64()).filter(|_| correct);
        Observation { time, ..Observation::default() }
    }
}

fn cell(value: Option<&Value>) -> Cell {
    match value {
        Some(Value::Bool(flag)) => Cell::Number(u8::from(*flag).into()),
        Some(Value::String(word)) => Cell::Word(word.clone()),
        Some(other) => other.as_f64().map_or_else(|| Cell::Word(other.to_string()), Cell::Number),
        None => Cell::Word(String::new()),
    }
}

pub(super) fn recording(mut entries: Vec<T4Result>) -> Result<Recording, RecordingError> {
    // What breaks a constraint is known without measuring, so it is no point of the space.
    entries.retain(|entry| entry.invalidity.as_deref() != Some("constraints"));
    let names: BTreeSet<&String> =
        entries.iter().flat_map(|entry| entry.configuration.keys()).collect();
    let names: Vec<String> = names.into_iter().cloned().collect();
    let rows = entries.iter().map(|entry| {
        (
            names.iter().map(|name| cell(entry.configuration.get(name))).collect(),
            entry.observation(),
        )
    });
    Recording::of_rows(&names, rows.collect())
}
