//! What release 0.1.0 promised: its library calls still compile, and its files still open.

mod entry_points;
mod files;
