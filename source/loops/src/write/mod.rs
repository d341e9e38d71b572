//! Writes schedules as source, in the manner of the file that they go into.

mod clamp;
mod code;
mod comments;
mod count;
mod directive;
mod gang_name;
mod labels;
mod lines;
mod names;
mod style;
mod template;
mod trip;

pub(crate) use clamp::Clamp;
pub(crate) use comments::comments;
pub use comments::joined;
pub(crate) use count::grouped;
pub use directive::{Item, Wording};
pub(crate) use gang_name::GangName;
pub(crate) use labels::{defines_label, is_labelled, jumps_within, make_unique};
pub use lines::{owns_lines, remove_directive, room, starts_line};
pub(crate) use names::Names;
pub use names::Temporary;
pub use style::Style;
pub(crate) use template::{Form, Head, Piece, edited};
pub(crate) use trip::Trip;
