//! What has to be reconciled when the bodies of several nests stand under one set of loops.

mod clauses;
mod loops;
mod names;
mod scalars;

pub use loops::SharedLoops;
