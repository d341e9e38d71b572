//! The facts about a region that every transformation, and lint, asks for.
//!
//! [`Analysis`] holds the region's loops and accesses, and answers from four accounts. Each lists
//! what is safe, so that what it does not know is refused.
//!
//! | File | Answers |
//! |---|---|
//! | `effects` | What a statement or a call may read and write |
//! | `counts` | What a bound may be, and when it may be evaluated, joined with others or stepped past |
//! | `residence` | Whether the host, the device or a queue has a value |
//! | `gate` | What may be written: which loops take a directive, and how a name or a type is spelt |
//!
//! No file uses one that uses it. Types come first (`access`, `facts`, `findings`), then the walk
//! that fills them (`collect`), then the accounts and proofs, and last `judged`, which runs them.

mod access;
mod aim;
mod alias;
mod barrier;
mod bounds;
mod collect;
mod collector;
mod conflict;
mod context;
mod counts;
mod coverage;
mod dependence;
mod effects;
mod ends;
mod facts;
mod findings;
mod gate;
mod header;
mod integers;
mod judged;
mod neighbours;
mod nest;
mod outputs;
mod poly;
mod race;
mod races;
mod reach;
mod reduction;
mod references;
mod residence;
mod stated;
mod stride;
pub mod syntax;
mod values;
mod variables;
mod verdict;

pub use access::{Access, Call, Effect, Reach, Storage, common_depth};
pub use conflict::{Conflict, Mention};
pub use context::Context;
pub use dependence::Relation;
pub use ends::Ends;
pub use facts::{LoopFacts, LoopVerdict, VariableClass};
pub use findings::Analysis;
pub use gate::List;
pub use integers::Interval;
pub use neighbours::{Alignment, Shift};
pub use nest::{Nest, Objection};
pub use race::{Race, RaceKind};
pub use reduction::{Operator, accumulation, chosen};
pub use residence::Home;
pub use stated::{DATA_CLAUSES, Grain, Promise};
pub use stride::Stride;
pub use syntax::flatten;
