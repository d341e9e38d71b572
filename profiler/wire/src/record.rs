//! What the agent reports as a run goes on. Times are nanoseconds on CUPTI's clock.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Launch, LaunchReads, RegionLine};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Launch(OnDevice, Launch),
    Copy(OnDevice, Transfer),
    /// A kernel without a time, as a fault leaves it.
    Lost,
    /// Gives a directive the number by which later records name it.
    Directive(u32, Directive),
    /// One thread's stay in the runtime for a directive. It follows the calls that were made there.
    Entry {
        thread: u32,
        time: Range<u64>,
        directive: u32,
        calls: Calls,
    },
    Call(Call),
    /// An NVTX range starts, or without a name ends.
    Mark {
        id: u32,
        time: u64,
        name: Option<String>,
    },
    Reads(Result<LaunchReads, String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OnDevice {
    pub start: u64,
    pub stream: u32,
    /// The id of the [`Call`] that asked for it.
    pub call: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub time_ns: u64,
    pub bytes: u64,
    pub to_device: bool,
}

/// Whether an entry to a directive had its driver calls timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Calls {
    #[default]
    Timed,
    /// Timed, and like the entries that are not.
    Sample,
    Untimed,
}

/// A call into the driver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: u32,
    pub thread: u32,
    pub time: Range<u64>,
    pub cause: Cause,
    pub directive: Option<u32>,
    /// The directive's `async` argument.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<i32>,
    /// What a copy moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<Variable>,
    /// Whether the last copy of the same range, in either direction, moved the same bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchanged: Option<bool>,
}

/// What a moment is spent on. Of several that go on at once, the first here counts.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Cause {
    Kernel,
    Copy,
    /// The agent's own comparing of bytes, which is no part of the program's time.
    Tracing,
    Allocation,
    Launch,
    Wait,
    /// In the OpenACC runtime, and in none of the calls above.
    Runtime,
    #[default]
    Host,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Variable {
    /// Its place among the addresses that GCC's code hands to the runtime.
    Mapped(u32),
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    pub kind: DirectiveKind,
    pub place: Place,
    /// How many addresses GCC's code hands to the runtime.
    pub maps: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DirectiveKind {
    Compute,
    /// Both ends of the construct.
    Data,
    EnterData,
    ExitData,
    Update,
    Wait,
    Declare,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// The call into the runtime, by its address in the file that holds it.
    Code {
        binary: PathBuf,
        address: u64,
    },
    Line(RegionLine),
}
