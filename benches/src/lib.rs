//! Benchmarks and GPU tests.
