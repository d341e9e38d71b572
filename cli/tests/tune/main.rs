//! The whole pipeline, through the real binary and the real GCC, with `--device host`.

mod history;
mod input;
mod inputs;
mod kills;
mod limits;
mod outcomes;
mod patches;
mod playback;
mod programs;
mod proofs;
mod refusals;
mod resume;
mod sites;
mod stdin;
mod terminal;
mod user;
