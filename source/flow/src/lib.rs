//! Facts about a whole program: who calls whom, what each statement reads and writes on the host and
//! on the device, and what lives where. Lint and the transformations ask the same facts.
//!
//! [`read`] makes a [`Program`] of [`Step`]s. [`Summaries`] gives the [`Effects`] of any steps with
//! all that they call. [`follow`] carries a state along every path, and so [`hazards`] finds
//! likely faults in where data lives.
//!
//! Every fact says whether it is sure or only possible. A transformation must heed all that is
//! possible, and an error of lint needs what is sure.
//!
//! A form that no rule accounts for becomes a call of code out of sight, which gets all that the form
//! names. Where even that would say too little, it is listed among the [`Doubts`].

mod alias;
mod condition;
mod doubts;
mod effect;
mod follow;
mod place;
mod program;
mod read;
mod residence;
mod section;
mod step;
mod summary;
mod value;

pub use alias::{Aliases, Object};
pub use condition::Condition;
pub use doubts::{Doubts, Loose, is_foreign};
pub use effect::{Binding, Effect, Effects, Mode, Side};
pub use follow::{Analysis, Frame, Visit, follow};
pub use place::{Location, Place, ProcedureId, VariableId};
pub use program::{Procedure, Program, Variable};
pub use read::{Reader, read};
pub use residence::{Hazard, HazardKind, User, hazards, refused_regions};
pub use section::{IsNatural, Range, Section};
pub use step::*;
pub use summary::Summaries;
pub use value::{Atom, Inquiry, Value};
