//! Text in, text out; and the same text through GCC.

mod cases;
mod collapse;
mod dependences;
mod generator;
mod guards;
mod hidden;
mod layers;
mod outputs;
mod property;
mod races;
mod refusals;
mod restructuring;
mod shapes;
mod shuffle;
mod support;
mod writing;
