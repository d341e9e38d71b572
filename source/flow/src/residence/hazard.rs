//! What a walk finds wrong with the way data lives on the host, the device and its queues.

use crate::place::Location;
use crate::step::Queue;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    /// The array, member or scalar.
    pub name: String,
    /// The use, or the call that leads to it in a procedure without directives.
    pub at: Location,
    /// The statement that holds `at`, if a directive may be put before it.
    pub statement: Option<Location>,
    /// What made the use wrong: a write, a clause, an allocation or work on a queue.
    pub since: Location,
    /// It happens on every path to `at`, and nothing out of sight can change that.
    pub sure: bool,
    /// The two places name elements of an array of structures, perhaps different members of them.
    pub of_structures: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HazardKind {
    /// The host reads what only the device has written.
    StaleHost,
    /// The device reads what only the host has written.
    StaleDevice,
    /// The device gets a copy of what the host never got back from it.
    Lost,
    /// The device reads what was created there and never set.
    Unset,
    /// A directive needs it on the device, where nothing has put it.
    NotPresent,
    /// A region follows a pointer to memory that nothing has put on the device.
    Unmapped,
    /// The same for the pointer or allocatable member of a structure.
    Shallow,
    /// The host frees it while it is on the device.
    FreedWhileMapped,
    /// A region goes beyond the section that is on the device.
    ShortSection,
    /// It is used while this queue may still be reading or writing it.
    Unwaited { queue: Queue, writes: bool, user: User },
    /// The loop at `at` moves it in every pass, and the host does not touch it there.
    CopiedEachPass,
}

/// What fails to wait for a queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum User {
    Host,
    Region,
    Transfer,
    Removal,
    /// A library procedure of this name, which gets the device's address.
    Library(String),
}
