//! Tests of the results crate. Every time and counter in them is made up: none was measured.

mod made_up;
mod words;
