//! Names for storage, for procedures and for points in the source.

use std::sync::Arc;

/// An index into [`Program::variables`](crate::Program::variables). A module's variable has one,
/// whichever file names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub usize);

/// An index into [`Program::procedures`](crate::Program::procedures).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcedureId(pub usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// An index into the files that the program was read from.
    pub file: usize,
    pub span: acctune_source::Span,
}

/// A variable or a member of one. For a pointer or a `std::vector`, it is the data behind it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub variable: VariableId,
    /// The members' names, joined by dots in every language.
    pub members: Option<Arc<str>>,
}

impl From<VariableId> for Place {
    fn from(variable: VariableId) -> Self {
        Self { variable, members: None }
    }
}

impl Place {
    /// The same members, of `owner` in place of this variable.
    pub fn moved_to(&self, owner: &Place) -> Place {
        let members = match (&owner.members, &self.members) {
            (Some(outer), Some(inner)) => Some(format!("{outer}.{inner}").into()),
            (outer, inner) => outer.clone().or(inner.clone()),
        };
        Place { variable: owner.variable, members }
    }

    /// This place as a part of `to`, given that `from` contains it.
    pub fn rebased(&self, from: &Place, to: &Place) -> Place {
        let skipped = from.members.as_ref().map_or(0, |members| members.len() + 1);
        let rest = self.members.as_ref().and_then(|members| members.get(skipped..));
        Place { variable: self.variable, members: rest.map(Into::into) }.moved_to(to)
    }

    /// `other` is this place, or a member of it.
    pub fn contains(&self, other: &Place) -> bool {
        self.variable == other.variable
            && match (&self.members, &other.members) {
                (None, _) => true,
                (Some(_), None) => false,
                (Some(own), Some(others)) => others
                    .strip_prefix(&**own)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
            }
    }

    pub fn overlaps(&self, other: &Place) -> bool {
        self.contains(other) || other.contains(self)
    }

    /// `a` and `a.b` for `a.b.c`.
    pub fn structures(&self) -> Vec<Place> {
        let Some(path) = &self.members else { return Vec::new() };
        let inner = path.match_indices('.').map(|(at, _)| Some(path[..at].into()));
        let paths = [None].into_iter().chain(inner);
        paths.map(|members| Place { variable: self.variable, members }).collect()
    }

    pub fn last_member(&self) -> Option<&str> {
        self.members.as_ref()?.rsplit('.').next()
    }
}
