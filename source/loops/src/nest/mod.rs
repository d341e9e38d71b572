//! What transformations share: the shapes of loop nests, the clauses that they need, and their text.

pub(crate) mod band;
pub(crate) mod changes;
pub(crate) mod clauses;
pub(crate) mod construct;
pub(crate) mod doubts;
pub(crate) mod draft;
pub(crate) mod elements;
pub(crate) mod group;
pub(crate) mod headers;
pub(crate) mod host;
pub(crate) mod inner;
pub(crate) mod kept;
pub(crate) mod kernel;
pub(crate) mod layout;
pub(crate) mod limits;
pub(crate) mod offer;
pub(crate) mod printer;
pub(crate) mod promises;
pub(crate) mod reprint;
pub(crate) mod run;
pub(crate) mod score;
pub(crate) mod scratch;
pub(crate) mod search;
pub(crate) mod sections;
pub(crate) mod surround;
pub(crate) mod temporaries;
