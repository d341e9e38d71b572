//! Results in words, for people.

mod breakdown;
mod causes;
mod describe;
pub(crate) mod diagnosis;
mod explain;
mod figures;
pub(crate) mod layout;
mod old_names;
pub(crate) mod outcome;
pub(crate) mod profile;
mod sanitize;
mod schedule;
pub(crate) mod sections;
mod site;
mod summary;
pub(crate) mod times;
pub(crate) mod toolchains;
mod units;

pub use diagnosis::{Diagnosis, diagnose};
pub use explain::explain;
pub use profile::profile_table;
pub use sanitize::{sanitize, sanitize_lines, steers};
pub use site::explain_site;
pub use summary::{summary, verbose_summary};
pub(crate) use units::{counted, format_decimal, or_dash};
pub use units::{format_bytes, format_count, format_percent, format_speedup, format_time};
