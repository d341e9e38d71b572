mod fusion;
mod fusion_property;
mod launches;
mod revision;
mod running;
mod support;
