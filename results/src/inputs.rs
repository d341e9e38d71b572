//! What a report holds in order to try its patch on other inputs, and what comes of that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Device, DeviceKind, Note, Outcome, Totals};
use crate::words::counted;
use crate::{format_speedup, format_time, sanitize};

/// The code of the note on an input that was left out, because the program as written fails on it.
pub const FAILED_INPUT: &str = "failed-input";

/// Two runs' spans differ by less than this share when nothing has changed.
const SPAN_NOISE: f64 = 0.1;

/// A project as the command line would name it in its root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProjectRecord {
    pub paths: Vec<String>,
    pub build: Option<String>,
    pub run: Option<String>,
    pub compiler: Option<String>,
    pub flags: Option<String>,
    pub tolerance: Option<f64>,
    pub check: Option<String>,
    /// The program's arguments for each input, as a shell would read them.
    pub inputs: Vec<String>,
}

/// The patched program against the program as written, on one input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InputResult {
    /// As a shell would read them.
    pub arguments: String,
    pub outcome: Outcome,
    /// For a failure: the mismatch, or the program's last words.
    pub detail: Option<String>,
    pub values_compared: u64,
    pub before: Totals,
    /// Null unless the answer was right.
    pub after: Option<Totals>,
}

/// What `acctune verify` found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Verification {
    pub schema_version: u32,
    /// The patch builds, is right on each input and slower on none, and the output could have shown
    /// otherwise.
    pub passed: bool,
    /// The output depends on none of the kernels that the patch changes.
    pub blind: bool,
    pub device: Device,
    pub compiler: String,
    pub inputs: Vec<InputResult>,
    pub notes: Vec<Note>,
}

impl InputResult {
    /// By more than the noise. Times on the host never are, since they say nothing about a GPU.
    pub fn is_slower(&self) -> bool {
        let spans = self.before.span_ns.zip(self.after.and_then(|after| after.span_ns));
        spans.is_some_and(|(before, after)| after as f64 > before as f64 * (1.0 + SPAN_NOISE))
    }

    /// A sentence. With `blind`, the output is known to say nothing about the patch.
    pub fn describe(&self, blind: bool) -> String {
        let input = match self.arguments.as_str() {
            "" => "With no arguments".to_owned(),
            arguments => format!("On `{arguments}`"),
        };
        let (outcome, before) = (self.outcome.describe(), self.before);
        let Some(after) = self.after else {
            let detail = self.detail.as_deref().unwrap_or_default();
            return sanitize(&format!("{input}: {outcome}: {detail}"));
        };
        let (name, (old, new)) = match before.span_ns.zip(after.span_ns) {
            Some(spans) => ("device span", spans),
            None => ("host time", (before.wall_ns, after.wall_ns)),
        };
        let answer = match blind {
            true => "the output proves nothing".to_owned(),
            false => format!(
                "{outcome} ({} compared)",
                counted(self.values_compared, "number", "numbers")
            ),
        };
        let gain = format_speedup(old, new);
        let slower = if self.is_slower() { ", which is slower" } else { "" };
        let (old, new) = (format_time(old), format_time(new));
        sanitize(&format!("{input}: {answer}; {name} {old} → {new}, {gain}{slower}."))
    }
}

impl Verification {
    pub fn text(&self) -> String {
        let mut lines = vec![sanitize(&format!("{}, {}", self.device.name, self.compiler))];
        lines.extend(self.inputs.iter().map(|input| input.describe(self.blind)));
        let verdict = if self.inputs.iter().any(|input| !input.outcome.is_correct()) {
            "The patch fails here. Do not use it; tune again with this input among the --input options."
        } else if self.blind {
            "Not verified: the output does not depend on the kernels that the patch changes."
        } else if self.inputs.iter().any(InputResult::is_slower) {
            "The patch is right here, but slower. Tune again with this input among the --input options."
        } else if self.device.kind == DeviceKind::Host {
            "The patch gives the right answer on the host, which says nothing about a GPU's speed."
        } else {
            "The patch gives the right answer here, and is no slower."
        };
        let skipped = self.notes.iter().filter(|note| note.code == FAILED_INPUT).count() as u64;
        if skipped > 0 {
            let count = counted(skipped, "input was", "inputs were");
            lines.push(format!("{count} left out, where the program as written fails."));
        }
        lines.join("\n") + "\n\n" + verdict + "\n"
    }
}
