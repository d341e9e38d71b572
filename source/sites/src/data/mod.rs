//! What the transformations that move data have in common.

pub mod captures;
pub mod closed;
pub mod coherence;
pub mod empty;
pub mod episode;
pub mod facts;
mod frames;
pub mod group;
mod guard;
mod hidden;
mod implicit;
pub mod insert;
pub mod lengths;
pub mod liveness;
pub mod messages;
pub mod naming;
pub mod obstacles;
pub mod patch;
pub mod plan;
pub mod spell;
pub mod stretch;
mod threads;
pub mod transfer;
pub mod updates;
pub mod uses;
mod validity;
pub mod wording;
