//! Why a change is not made, before it is put in terms of the user's lines.

use acctune_loops::analysis::Objection;

use crate::offer::SiteRefusal;
use crate::revision::Revision;

#[derive(Clone, Debug)]
pub enum Hindrance {
    /// What the analysis of loops found.
    Loops(Box<Objection>),
    /// A phrase without line numbers, and the byte that it is about.
    At(usize, String),
}

impl Hindrance {
    pub fn at(offset: usize, why: impl Into<String>) -> Self {
        Self::At(offset, why.into())
    }

    pub fn refusal(&self, revision: &Revision, file: usize, what: String) -> SiteRefusal {
        match self {
            Self::At(offset, why) => {
                let line = revision.line(file, *offset);
                SiteRefusal { what, why: format!("{why} (line {line})"), proven: false, file, line }
            }
            Self::Loops(objection) => {
                let mut conflict = objection.conflict.clone();
                for place in [&mut conflict.first].into_iter().chain(&mut conflict.second) {
                    place.line = revision.users_line(file, place.line);
                }
                let (proven, line) = (objection.proven, conflict.first.line);
                SiteRefusal { what, why: conflict.to_string(), proven, file, line }
            }
        }
    }
}
