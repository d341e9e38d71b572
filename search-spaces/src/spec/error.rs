//! Mistakes in a space file, and where they are.

use std::ops::Range;

/// The characters of a line that are shown on either side of a mistake.
const CONTEXT: usize = 100;

/// Why a space file cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error(
        "cannot read the space `{origin}`: {cause}; name a TOML file, or one of the presets quick, \
         default and thorough"
    )]
    Unreadable { origin: String, cause: String },
    #[error("{origin}:{line}:{column}: {message}\n{excerpt}")]
    Invalid {
        origin: String,
        line: usize,
        column: usize,
        message: String,
        /// The line, and under it a mark at the mistake.
        excerpt: String,
    },
}

/// A message about a range of bytes.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub span: Range<usize>,
    pub message: String,
}

impl Mistake {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }

    /// `name` is no `kind` that is known: suggests the nearest, or lists them all.
    pub fn unknown(span: Range<usize>, kind: &str, name: &str, known: &[&str]) -> Self {
        let advice = match acctune_text::suggest(name, known) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("use one of {}", known.join(", ")),
        };
        Self::new(span, format!("unknown {kind} `{name}`; {advice}"))
    }

    pub fn locate(self, text: &str, origin: &str) -> SpecError {
        let at = (0..=self.span.start.min(text.len())).rfind(|&at| text.is_char_boundary(at));
        let (before, after) = text.split_at(at.unwrap_or(0));
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let column = lead.chars().count() + 1;
        let lead: String = lead.chars().skip(column.saturating_sub(CONTEXT)).collect();
        let rest: String = after.lines().next().unwrap_or_default().chars().take(CONTEXT).collect();
        let indent: String = lead.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let width = rest.char_indices().take_while(|(at, _)| *at < self.span.len()).count();
        SpecError::Invalid {
            origin: origin.to_owned(),
            line: before.matches('\n').count() + 1,
            column,
            message: self.message,
            excerpt: format!("    {lead}{rest}\n    {indent}{}", "^".repeat(width.max(1))),
        }
    }
}
