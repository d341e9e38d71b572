//! Parameters, constraints and points.
