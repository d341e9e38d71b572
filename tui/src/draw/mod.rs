//! The means of drawing that all panels share.

mod pen;
mod plot;
mod table;
mod text;
pub mod theme;

pub use pen::Pen;
pub use plot::{Plot, Scale};
pub use table::{Column, Table, keep_in_view};
pub use text::{bar, count_of, fit, paint, strong, wrap};
