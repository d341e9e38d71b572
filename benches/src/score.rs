//! The figures of a run, each against its target, printed as they come.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Debug, Serialize)]
struct Row {
    check: &'static str,
    subject: String,
    value: Option<f64>,
    target: Option<Target>,
    /// Null for a figure that has no target.
    passed: Option<bool>,
    detail: String,
}

#[derive(Debug, Serialize)]
pub struct Score {
    schema_version: u32,
    /// As the first report describes it.
    pub device: Option<acctune_results::Device>,
    /// How long each check took.
    pub seconds: BTreeMap<&'static str, f64>,
    rows: Vec<Row>,
    #[serde(skip)]
    pub check: &'static str,
}

impl Score {
    pub fn new() -> Self {
        Self {
            schema_version: 1,
            device: None,
            seconds: BTreeMap::new(),
            rows: Vec::new(),
            check: "",
        }
    }

    /// A figure with no target.
    pub fn figure(&mut self, subject: &str, value: f64, detail: &str) {
        self.add(subject, Some(value), None, None, detail);
    }

    /// A figure that is not finite misses any target.
    pub fn target(&mut self, subject: &str, value: f64, target: Target, detail: &str) {
        let passed = match target {
            Target::AtMost(most) => value <= most,
            Target::AtLeast(least) => value >= least,
        };
        self.add(subject, Some(value), Some(target), Some(passed && value.is_finite()), detail);
    }

    pub fn fact(&mut self, subject: &str, holds: bool, detail: &str) {
        self.add(subject, None, None, Some(holds), detail);
    }

    fn add(
        &mut self,
        subject: &str,
        value: Option<f64>,
        target: Option<Target>,
        passed: Option<bool>,
        detail: &str,
    ) {
        let (subject, detail) = (subject.to_owned(), detail.to_owned());
        let row = Row { check: self.check, subject, value, target, passed, detail };
        println!("{}", row.line());
        self.rows.push(row);
    }

    pub fn missed(&self) -> usize {
        self.rows.iter().filter(|row| row.passed == Some(false)).count()
    }

    pub fn summary(&self) -> String {
        let passed = self.rows.iter().filter(|row| row.passed == Some(true)).count();
        let device =
            self.device.as_ref().map_or(String::new(), |device| format!(" on {}", device.name));
        let seconds: f64 = self.seconds.values().sum();
        format!("{passed} passed and {} missed in {seconds:.0} s{device}", self.missed())
    }
}

impl Row {
    fn line(&self) -> String {
        let verdict = self.passed.map_or("", |passed| if passed { "pass" } else { "MISS" });
        let value = self.value.map_or(String::new(), |value| match value.abs() {
            size if size >= 100.0 || size.fract() == 0.0 => format!("{value:.0}"),
            10.0.. => format!("{value:.1}"),
            _ => format!("{value:.3}"),
        });
        let target = self.target.map_or(String::new(), |target| match target {
            Target::AtMost(most) => format!("<= {most}"),
            Target::AtLeast(least) => format!(">= {least}"),
        });
        let line = format!("{verdict:4} {:42} {value:>6} {target:7} {}", self.subject, self.detail);
        line.trim_end().to_owned()
    }
}

/// The middle value, or the upper of the middle two. NaN if there is none.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_could_not_be_measured_misses() {
        let mut score = Score::new();
        score.target("on the limit", 1.05, Target::AtMost(1.05), "");
        score.figure("no target", f64::NAN, "");
        assert_eq!(score.missed(), 0);
        score.target("over", 1.06, Target::AtMost(1.05), "");
        score.target("no samples", median(Vec::new()), Target::AtMost(1.05), "");
        score.target("divided by no time", f64::INFINITY, Target::AtLeast(10.0), "");
        assert_eq!(score.missed(), 3);
    }
}
