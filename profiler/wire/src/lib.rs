//! The messages between acctune and its agent.
//!
//! Each process that starts CUDA connects to a Unix socket and exchanges JSON lines. The agent
//! speaks first and waits for the answer, so acctune can hold a program at any message. Both ends
//! are always from one build, so the format needs no version.

mod detail;
pub mod hook;
mod reads;
mod record;
mod replay;
mod trace;

use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use detail::*;
pub use reads::*;
pub use record::*;
pub use replay::*;
pub use trace::*;

/// The environment variable that holds the socket's path.
pub const SOCKET_VARIABLE: &str = "ACCTUNE_AGENT_SOCKET";
/// The environment variable that holds the path of the CUPTI library to load.
pub const CUPTI_VARIABLE: &str = "ACCTUNE_AGENT_CUPTI";
/// The environment variable that holds the Slurm job step in which acctune itself runs.
pub const OWN_STEP_VARIABLE: &str = "ACCTUNE_AGENT_STEP";

#[derive(Debug, Serialize, Deserialize)]
pub enum FromAgent {
    /// Answered by [`ToAgent::Setup`]. A problem that shows later is told in another.
    Hello {
        rank: Option<u32>,
        problem: Option<Problem>,
    },
    /// A module is about to be compiled, which leaves the GPU alone until [`Self::Module`].
    Compiling,
    /// The PTX objects of a module that is about to be loaded. Answered by [`ToAgent::Load`].
    Module {
        objects: Vec<String>,
    },
    /// The program waits at a [`Stop`]. Answered by `Run` or `Leave`.
    Entered {
        stop: Stop,
        refusal: Option<String>,
    },
    /// One for each order, or the fault that ended them. Answered by `Run` or `Leave`.
    Ran(Result<Vec<Ran>, String>),
    Counted {
        symbol: String,
        passes: Passes,
        reading: Result<Reading, String>,
    },
    Ceilings(Ceilings),
    Records(Vec<Record>),
    /// Sent several times a second if the trace may be cut. Answered by `GoOn` or `Cut`.
    Tick,
    /// Last of all. A trace that was cut off has none, so it cannot pass for a fast run. The agent
    /// leaves empty all that the inbox can work out from its records.
    Finished(Box<Trace>),
}

/// Why the agent cannot measure in this process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Problem {
    Unloadable(String),
    /// CUPTI serves one tool at a time.
    OtherSubscriber,
    Refused {
        status: i32,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToAgent {
    Setup(Setup),
    /// Relocatable cubins to link in place of the PTX; none leaves it to the driver.
    Load {
        cubins: Vec<PathBuf>,
    },
    /// At least one order, to be carried out in turn.
    Run(Vec<Run>),
    /// Put the program's data back, run the region as written, and go on.
    Leave,
    GoOn,
    /// Finish the trace now, since the program is about to be ended.
    Cut,
}

/// What the agent does in one process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// Time every launch and copy.
    pub trace: bool,
    /// Also time each directive and driver call. The timeline is written into this folder.
    pub detailed: Option<PathBuf>,
    /// acctune may end the trace early, so the agent sends its records often, and asks.
    pub may_cut: bool,
    /// Digest what launches read: of each kernel this many, and then ever fewer.
    pub reads: Option<u64>,
    /// acctune may answer [`FromAgent::Module`] with cubins, so the driver should not compile.
    pub assembles: bool,
    pub stops: Vec<Stop>,
    pub counted: Vec<Counted>,
    /// Counters will be read at a stop, so their library is loaded while cases are timed.
    pub expects_counters: bool,
    /// Measure the device's ceilings along with the counters.
    pub ceilings: bool,
    /// Empty L2 before each reading of one pass.
    pub cold_caches: bool,
}

impl Setup {
    /// Whether the agent stands in for the runtime's entry points, to hear of each directive.
    pub fn follows_directives(&self) -> bool {
        self.detailed.is_some() || self.reads.is_some()
    }
}

/// A launch whose hardware counters are read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counted {
    pub symbol: String,
    /// Counted from 0 among the symbol's.
    pub launch: u64,
    pub passes: Passes,
}

pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}

/// The next message, or an error if the other end has gone.
pub fn receive<T: DeserializeOwned>(mut from: impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_slice(&line)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_was_cut_off_is_not_received() {
        let mut bytes = Vec::new();
        send(&mut bytes, &FromAgent::Finished(Box::default())).unwrap();
        assert!(matches!(receive(&bytes[..]), Ok(FromAgent::Finished(_))));
        assert!(receive::<FromAgent>(&bytes[..bytes.len() - 1]).is_err());
    }
}
