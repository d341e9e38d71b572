//! Results in words, for people.

mod describe;
mod sanitize;
mod units;

pub use sanitize::{sanitize, sanitize_lines};
pub use units::{format_bytes, format_count, format_percent, format_speedup, format_time};
