//! Starts child processes, each with its own group and deadline.
