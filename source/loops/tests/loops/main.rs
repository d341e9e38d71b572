//! Text in, text out; and the same text through GCC.

mod cases;
mod collapse;
mod dependences;
mod generator;
mod hidden;
mod outputs;
mod property;
mod races;
mod restructuring;
mod shuffle;
mod support;
mod writing;
