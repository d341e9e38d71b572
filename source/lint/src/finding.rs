//! One thing that lint has to say.

use acctune_source::{Edit, Span};

use crate::code::{Code, Severity};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    /// Where `span` starts.
    pub line: u32,
    pub span: Span,
    pub message: String,
    /// The suggested fix.
    pub help: String,
    /// Words for `span` and for the other places that take part.
    pub labels: Vec<Label>,
    /// An index into the file's regions.
    pub region: Option<usize>,
    /// The cure, where it is certain.
    pub fix: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

impl Finding {
    pub(crate) fn label(&mut self, span: Span, text: impl Into<String>) -> &mut Self {
        self.labels.push(Label { span, text: text.into() });
        self
    }
}
