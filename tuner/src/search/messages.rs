//! What the threads that build and run tell the one that decides, and what they ask it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Sender};

use acctune_loops::Schedule;
use acctune_results::Toolchain;

use crate::Error;
use crate::case::Case;
use crate::decide::{Briefing, Measured, Mix, ReplayEvent};
use crate::measurement::Measurement;

/// Regions are named by their places in the search.
pub enum Message {
    Replayed {
        region: usize,
        size: usize,
        event: ReplayEvent,
    },
    /// A variant under another assembler, and whether that is its fastest so far.
    Assembled {
        region: usize,
        measured: Box<Measured>,
        toolchain: Toolchain,
        best: bool,
    },
    Gauged {
        region: usize,
        floor_ns: Option<u64>,
    },
    /// What a plain build of the whole program showed of each of its variants. The reply says that
    /// this is in the journal.
    RanWhole {
        found: Vec<(usize, Schedule, Measurement)>,
        reply: Sender<()>,
    },
    MixFailed(Mix),
    Brief {
        region: usize,
        size: usize,
        reply: Sender<Option<Briefing>>,
    },
    Refill {
        region: usize,
        open: Vec<Case>,
        reply: Sender<Vec<Case>>,
    },
    Leader {
        region: usize,
        reply: Sender<Option<Schedule>>,
    },
    /// Trials have gone to the GPU, or have come back.
    Measuring(bool),
    /// The regions of each trial that has ended.
    TrialsEnded(Vec<Vec<usize>>),
    WholeRunsEnded,
    Failed(Error),
}

#[derive(Clone)]
pub struct Outbox(pub Sender<Message>);

impl Outbox {
    /// Fails only if the thread that decides has panicked.
    pub fn send(&self, message: Message) -> Result<(), Error> {
        self.0.send(message).map_err(|_| Error::Interrupted)
    }

    /// The answer takes in all that was sent before. There is none once the search has failed.
    pub fn ask<T>(&self, question: impl FnOnce(Sender<T>) -> Message) -> Result<T, Error> {
        let (reply, answer) = mpsc::channel();
        self.send(question(reply))?;
        answer.recv().map_err(|_| Error::Interrupted)
    }

    /// Does a request's work, and says how it ended even if it panics.
    pub fn report(&self, work: impl FnOnce() -> Result<Message, Error>) {
        match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(ended) => _ = self.send(ended.unwrap_or_else(Message::Failed)),
            Err(panic) => {
                _ = self.send(Message::Failed(Error::Interrupted));
                panic::resume_unwind(panic)
            }
        }
    }
}
