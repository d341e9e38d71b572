//! Finds CUDA versions, and assembles PTX with them.
//!
//! Under GCC the driver compiles a program's PTX, one kernel after another. [`assemble`] does the
//! same work with any `ptxas`, on all cores and with settings for each kernel, and gives cubins that
//! the driver links in place of the PTX.

mod assemble;
mod assemblers;
mod cache;
mod claim;
mod cupti;
mod folders;
mod ptx;
mod resources;
mod split;
mod version;

pub use assemble::{AssembleError, Assembled, Settings, assemble};
pub use assemblers::{Assembler, find_assemblers, find_assemblers_in};
pub use cupti::{
    CUPTI_VARIABLE, Cupti, CuptiError, best_cupti, choose_cupti, find_cupti, find_cupti_in,
};
pub use folders::{Environment, install_folder};
pub use ptx::{Entry, embedded_ptx, entries, has_mutable_globals};
pub use resources::Resources;
pub use version::{Version, VersionError};
