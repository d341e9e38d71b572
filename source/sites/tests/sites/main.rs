mod fusion;
mod fusion_property;
mod revision;
mod running;
mod support;
