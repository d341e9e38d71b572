//! What transformations share: the shapes of loop nests, the clauses that they need, and their text.

pub(crate) mod band;
pub(crate) mod changes;
pub(crate) mod clauses;
pub(crate) mod construct;
pub(crate) mod draft;
pub(crate) mod group;
pub(crate) mod headers;
pub(crate) mod host;
pub(crate) mod inner;
pub(crate) mod layout;
pub(crate) mod limits;
pub(crate) mod offer;
pub(crate) mod score;
pub(crate) mod search;
pub(crate) mod surround;
