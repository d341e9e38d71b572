//! The one place where acctune starts other programs.
//!
//! Each child leads a session of its own. When it ends, runs past its deadline or is dropped,
//! whatever it started ends with it. A watchdog does the same if acctune itself is killed.
//!
//! ```
//! use acctune_process::{Command, Status};
//!
//! let finished = Command::new("echo").arg("hello").run()?;
//! assert_eq!(finished.status, Status::Exited(0));
//! assert_eq!(finished.stdout, b"hello\n");
//! # Ok::<(), acctune_process::Error>(())
//! ```

mod capture;
mod child;
mod clock;
mod command;
mod family;
mod finished;
mod interrupt;
mod priority;
mod watchdog;

pub use child::Child;
pub use clock::{Stopwatch, raise_time_limits, ran_past, time_limit, undisturbed};
pub use command::{Command, Error};
pub use finished::{Finished, Status};
pub use interrupt::{install_interrupt_handler, interrupt, interrupted, survive_file_size_limit};
pub use priority::give_way;
