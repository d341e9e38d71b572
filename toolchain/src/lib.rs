//! Builds and runs copies of the user's project with the user's compiler, and judges their answers.
//!
//! ```no_run
//! use std::path::Path;
//!
//! use acctune_toolchain::answer::Reference;
//! use acctune_toolchain::{Build, BuildOptions, Overlay, Project, ProjectOptions, Target, Workspace};
//!
//! let options = ProjectOptions { paths: vec!["atax.c".into()], ..Default::default() };
//! let project = Project::resolve(&options, Path::new("."))?;
//! let workspace = Workspace::new(&project, Path::new("/tmp"), Target::Host)?;
//! let mut slot = workspace.slot();
//! if let Build::Built = slot.build(&Overlay::new(), &BuildOptions::default())? {
//!     let reference = Reference::learn(&[slot.run(None)?, slot.run(None)?], &project.answer)?;
//!     println!("{:?}", reference.judge(&slot.run(None)?, false));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod answer;
mod compiler;
mod error;
mod language;
mod project;
pub mod slurm;
mod workspace;

pub use compiler::{Capabilities, Compiler, Family, Settings, Target, find_compilers};
pub use error::{Error, ErrorKind, Result};
pub use language::Language;
pub use project::{CONFIG_FILE, Configured, Gap, Project, ProjectOptions};
pub use workspace::{Build, BuildOptions, CompileCommand, Overlay, Slot, Workspace};
