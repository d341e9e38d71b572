//! Profiles a project, searches its kernels and confirms the patch.
//!
//! Nothing here prints. All that happens becomes an event of the journal, which an observer sees.

mod apply;
mod baseline;
mod case;
mod cluster;
mod confirm;
mod contest;
mod context;
mod counters;
mod decide;
mod detail;
mod error;
mod executor;
mod gpu;
mod inputs;
mod locate;
mod machine;
mod measurement;
mod options;
mod parallel;
mod patched;
mod profile;
mod proof;
mod proven;
mod reads;
mod record;
mod rounding;
mod run_with;
mod search;
mod searched;
mod selftest;
mod settings;
mod sites;
mod sources;
mod survey;
mod timed;
mod timing;
mod toolchains;
mod tune;
mod variants;
mod verify;

pub use apply::{plan_apply, plan_apply_with};
pub use baseline::dialect_of;
pub use cluster::work;
pub use error::{Error, ErrorKind};
pub use options::{Budget, Controls, RunOptions, SearchOptions};
pub use profile::{
    Caches, ProfileSettings, profile, profile_as, profile_program, profile_program_as,
    profile_program_with, profile_with,
};
pub use record::Observer;
pub use run_with::{Ran, run_with};
pub use selftest::{Planted, self_test};
pub use settings::TuneSettings;
pub use sites::transformation_names;
pub use tune::{tune, tune_with};
pub use verify::verify;
