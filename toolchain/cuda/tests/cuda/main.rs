//! Discovery on made-up file systems, and assembling what GCC really emits with NVIDIA's own tools.

mod assembling;
mod discovery;
mod reading;
mod tools;
