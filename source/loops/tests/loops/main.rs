//! Text in, text out; and the same text through GCC.

mod cases;
mod collapse;
mod dependences;
mod faults;
mod gang_names;
mod gcc_faults;
mod guards;
mod hidden;
mod outputs;
mod races;
mod refusals;
mod restructuring;
mod rewrites;
mod shapes;
mod size;
mod support;
mod writing;
