//! The dashboard as a user sees it: events and keys in, screens out.

mod browsing;
mod driver;
mod live;
mod made_up;
mod patch;
mod recorded;
mod robustness;
mod span;
mod svg;
mod times;
