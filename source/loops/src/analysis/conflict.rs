//! Why something is not legal, in words and places.

use std::fmt;

use acctune_source::Span;
use serde::Serialize;

/// A place in the source that a conflict involves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mention {
    #[serde(skip)]
    pub span: Span,
    pub line: u32,
    pub text: String,
    pub writes: bool,
}

/// Why something is not legal, with the one or two places that show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    /// A phrase without line numbers.
    pub reason: String,
    /// Empty where no variable is involved.
    pub variable: String,
    pub first: Mention,
    pub second: Option<Mention>,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = |site: &Mention| if site.writes { "written" } else { "read" };
        let first = &self.first;
        match &self.second {
            Some(second) => write!(
                f,
                "{}: `{}` is {} on line {} and `{}` is {} on line {}",
                self.reason,
                first.text,
                verb(first),
                first.line,
                second.text,
                verb(second),
                second.line
            ),
            None => write!(f, "{}: `{}` on line {}", self.reason, first.text, first.line),
        }
    }
}
