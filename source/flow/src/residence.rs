//! What lives where at a point of the program: on the host, on the device, or on a queue.

use std::collections::BTreeMap;

use crate::effect::Mode;
use crate::place::{Location, Place};
use crate::section::Section;
use crate::step::Queue;

/// Something that holds on some path to this point, and the statement that made it so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fact {
    /// It holds on every path, as far as the code in sight goes.
    pub sure: bool,
    pub since: Location,
}

impl Fact {
    pub fn either(one: Option<Fact>, other: Option<Fact>) -> Option<Fact> {
        let sure = one.zip(other).is_some_and(|(one, other)| one.sure && other.sure);
        one.or(other).map(|fact| Fact { sure, ..fact })
    }
}

/// The two copies of one array or structure.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Copies {
    /// A directive on the way has put it on the device. If not, a caller still may have.
    pub present: Option<Fact>,
    /// The device has written some of it since the host's copy was last brought up to date.
    pub host_stale: Option<Fact>,
    /// The host has written some of it since the device's copy was last brought up to date.
    pub device_stale: Option<Fact>,
    /// It was created on the device, and nothing has been written there.
    pub device_unset: Option<Fact>,
    pub freed: Option<Fact>,
}

/// Work on a queue that nothing has waited for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    pub queue: Queue,
    pub place: Place,
    /// A read or write by a region, or the clause of a directive.
    pub mode: Mode,
    pub section: Section,
    pub fact: Fact,
}

/// Places are named as in the procedure where the walk started.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Residence {
    pub copies: BTreeMap<Place, Copies>,
    pub pending: Vec<Pending>,
}
