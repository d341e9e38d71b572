//! Why something is not legal, in words and places.

use std::fmt;

use acctune_source::Span;
use serde::Serialize;

use super::syntax::excerpt;
use super::{Access, Analysis};

/// A place in the source that a conflict involves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Site {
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
    pub first: Site,
    pub second: Option<Site>,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = |site: &Site| if site.writes { "written" } else { "read" };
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

impl Analysis<'_> {
    fn site(&self, span: Span, writes: bool) -> Site {
        Site { span, line: self.line(span), text: excerpt(self.context.file, span), writes }
    }

    pub(crate) fn conflict(
        &self,
        reason: &str,
        first: &Access,
        second: Option<&Access>,
    ) -> Conflict {
        let site = |access: &Access| {
            let site = self.site(access.span, access.writes());
            if access.is_index { Site { text: access.path.clone(), ..site } } else { site }
        };
        Conflict {
            reason: reason.to_owned(),
            variable: first.path.clone(),
            first: site(first),
            second: second.map(site),
        }
    }

    pub(crate) fn obstacle(&self, reason: &str, span: Span) -> Conflict {
        let first_line = self.context.file.lines.span_of(self.line(span));
        let first = self.site(Span::new(span.start, span.end.min(first_line.end)), false);
        Conflict { reason: reason.to_owned(), variable: String::new(), first, second: None }
    }

    /// Two accesses that may meet, with the reason that their names give.
    pub(crate) fn doubt(&self, first: &Access, second: &Access) -> Conflict {
        let reason = if first.path == second.path {
            "two iterations may use the same element"
        } else if self.context.fortran() {
            "two names may share storage"
        } else {
            "two pointers may overlap, unless one is declared `restrict`"
        };
        self.conflict(reason, first, Some(second))
    }
}
