//! The terminal dashboard: state, update and views over journal events.
//!
//! It knows nothing of the tuner. The terminal, the [`Input`] and the [`Host`] that supplies events
//! are passed to [`run`], so every screen can be drawn in a test.

mod analysis;
mod draw;
mod panels;
mod screen;
mod session;
mod state;
mod terminal;

pub use session::{Ending, Feed, Host, Input, Next, run};
pub use state::{App, Control, Link, Request};
pub use terminal::{colour_wanted, is_available, run_on_terminal};
