//! One run of a program under the agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use acctune_cuda::{Assembled, Settings};
use acctune_process::{Child, Command, Finished, Status};
use acctune_profiler::{Inbox, Incoming, Injection, Peer};
use acctune_wire::{
    Ceilings, FromAgent, Passes, Problem, Ran, Reading, Setup, Stop, ToAgent, Trace,
};
use serde::{Deserialize, Serialize};

use super::lock::{GpuLock, Lease};
use crate::Error;

/// How often to look whether the program has ended.
const POLL: Duration = Duration::from_millis(1);
/// How long to wait for the last messages of a program that has ended.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// For each kernel's name, how to assemble it in place of the driver.
pub type Assembly = Arc<dyn Fn(&str) -> Settings + Send + Sync>;

/// What all runs on one GPU share.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    pub lock: &'a GpuLock,
    pub injection: &'a Injection,
    pub cache: &'a Path,
    /// The MPI rank that is replayed and counted.
    pub rank: u32,
    /// The program's runtime hands PTX to the driver's linker before it uses the GPU, as libgomp
    /// does, so it can be held there with its context already made.
    pub links_ptx: bool,
}

/// What a program did that its owner must act on.
#[derive(Debug)]
pub enum ProgramEvent {
    Entered {
        stop: Stop,
        refusal: Option<String>,
    },
    Ran(Result<Vec<Ran>, String>),
    Counted {
        symbol: String,
        passes: Passes,
        reading: Result<Reading, String>,
    },
    Ended,
    /// It said nothing in the time given.
    Silent,
}

/// What the agents saw of a whole run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunTrace {
    /// Each process that started CUDA and exited properly, with its MPI rank.
    pub traces: Vec<(Option<u32>, Trace)>,
    /// How many others started CUDA.
    pub cut_off: usize,
    /// The PTX of the program's modules.
    pub objects: Vec<String>,
}

impl RunTrace {
    /// A process outside MPI belongs to every rank.
    pub fn of_rank(&self, rank: u32) -> impl Iterator<Item = &Trace> {
        self.traces
            .iter()
            .filter(move |(own, _)| own.is_none_or(|own| own == rank))
            .map(|(_, trace)| trace)
    }
}

pub struct Execution<'a> {
    // The child comes first, so that it is dead before its lease lets the next one in.
    child: Child,
    lease: Option<Lease<'a>>,
    launcher: Launcher<'a>,
    inbox: Inbox,
    setup: Setup,
    assembly: Option<Assembly>,
    ranks: BTreeMap<usize, Option<u32>>,
    /// Processes that may still use the GPU, and those still connected.
    working: BTreeSet<usize>,
    connected: BTreeSet<usize>,
    /// The process that waits for an order.
    waiting: Option<Peer>,
    traces: Vec<(Option<u32>, Trace)>,
    held: Duration,
    /// The PTX of the program's modules.
    pub objects: Vec<String>,
    pub assembled: Option<Assembled>,
    pub ceilings: Option<Ceilings>,
}

/// A program that is being ended, which takes the driver a tenth of a second. Dropping this waits for it.
pub struct Leaving {
    _child: Child,
    /// Without it the program would run on.
    _connection: Option<Peer>,
}

impl<'a> Launcher<'a> {
    pub fn start(
        self,
        command: Command,
        setup: Setup,
        assembly: Option<Assembly>,
    ) -> Result<Execution<'a>, Error> {
        let inbox = Inbox::open(self.injection, &setup).map_err(Error::Socket)?;
        let command = command.envs(inbox.environment());
        let command = command.envs((!self.links_ptx).then(|| inbox.events_variable()));
        Ok(Execution {
            child: command.spawn()?,
            lease: None,
            launcher: self,
            inbox,
            setup: Setup { assembles: assembly.is_some(), ..setup },
            assembly,
            ranks: BTreeMap::new(),
            working: BTreeSet::new(),
            connected: BTreeSet::new(),
            waiting: None,
            traces: Vec::new(),
            held: Duration::ZERO,
            objects: Vec::new(),
            assembled: None,
            ceilings: None,
        })
    }
}

impl Execution<'_> {
    /// Serves the program until its owner is needed. Time that we hold it does not count against
    /// `patience`.
    pub fn next(&mut self, patience: Duration) -> Result<ProgramEvent, Error> {
        let (began, held_before) = (acctune_process::Stopwatch::start(), self.held);
        let patience = acctune_process::time_limit(patience);
        loop {
            if let Some(incoming) = self.inbox.receive(POLL) {
                if let Some(step) = self.serve(incoming)? {
                    return Ok(step);
                }
            } else if let Some(finished) = self.child.try_wait() {
                if finished.status == Status::Interrupted {
                    return Err(Error::Interrupted);
                }
                return Ok(ProgramEvent::Ended);
            } else if began.elapsed().saturating_sub(self.held - held_before) > patience {
                return Ok(ProgramEvent::Silent);
            }
        }
    }

    /// Serves a run that may be cut until it ends or `is_over`. Then its agents finish their traces, the
    /// program is ended, and the result is true.
    pub fn cut_when(&mut self, is_over: impl Fn() -> bool) -> Result<bool, Error> {
        const WRAPPING_UP: Duration = Duration::from_secs(5);
        while !is_over() {
            if let Some(incoming) = self.inbox.receive(POLL) {
                self.serve(incoming)?;
            } else if self.child.try_wait().is_some() {
                return Ok(false);
            }
        }
        self.inbox.cut();
        while !self.working.is_empty() {
            let Some(incoming) = self.inbox.last_words(WRAPPING_UP) else { break };
            self.serve(incoming)?;
        }
        self.child.kill();
        Ok(true)
    }

    /// Answers the process that last entered a stop or ran a case.
    pub fn order(&mut self, order: &ToAgent) {
        if let Some(peer) = self.waiting.take() {
            peer.answer(order);
        }
    }

    /// Ends a program whose one process waits for an order. It runs nothing on the GPU, so the next
    /// may start at once. Any other program has ended when this returns.
    pub fn dismiss(mut self) -> Option<Leaving> {
        if self.waiting.is_none() || self.working.len() > 1 || self.launcher.lock.gpu.exclusive {
            return None;
        }
        self.child.kill();
        Some(Leaving { _child: self.child, _connection: self.waiting })
    }

    /// How the program ended and what it last said, once it has ended.
    pub fn last_words(&mut self) -> String {
        self.child.try_wait().map_or_else(String::new, |finished| {
            format!("the program {}\n{}", finished.status, finished.tail(8)).trim_end().to_owned()
        })
    }

    /// Lets the program run to its end, or kills it after `patience`. Its wall time leaves out the
    /// time that it was held.
    pub fn finish(mut self, patience: Duration) -> Result<(Finished, RunTrace), Error> {
        let mut timed_out = false;
        loop {
            match self.next(patience)? {
                ProgramEvent::Ended => break,
                ProgramEvent::Silent => {
                    timed_out = true;
                    self.child.kill();
                }
                _ => self.order(&ToAgent::Leave),
            }
        }
        while !self.connected.is_empty() {
            let Some(incoming) = self.inbox.last_words(LAST_WORDS) else { break };
            self.serve(incoming)?;
        }
        let mut finished = self.child.wait();
        if timed_out {
            finished.status = Status::TimedOut;
        }
        finished.wall = finished.wall.saturating_sub(self.held);
        let cut_off = self.ranks.len() - self.traces.len();
        Ok((finished, RunTrace { traces: self.traces, cut_off, objects: self.objects }))
    }

    fn serve(
        &mut self,
        Incoming { peer, message }: Incoming,
    ) -> Result<Option<ProgramEvent>, Error> {
        let step = match message {
            Some(FromAgent::Hello { rank, problem }) => {
                self.greet(&peer, rank, problem)?;
                None
            }
            Some(FromAgent::Compiling) => {
                // Compiling needs no GPU, so another program may have its turn meanwhile.
                self.lease.take_if(|lease| !lease.has_turn());
                None
            }
            Some(FromAgent::Module { objects }) => {
                self.load(&peer, objects)?;
                None
            }
            Some(FromAgent::Entered { stop, refusal }) => {
                Some(ProgramEvent::Entered { stop, refusal })
            }
            Some(FromAgent::Ran(ran)) => Some(ProgramEvent::Ran(ran)),
            Some(FromAgent::Counted { symbol, passes, reading }) => {
                return Ok(Some(ProgramEvent::Counted { symbol, passes, reading }));
            }
            Some(FromAgent::Ceilings(ceilings)) => {
                self.ceilings = Some(ceilings);
                None
            }
            Some(FromAgent::Finished(trace)) => {
                self.traces.push((self.ranks.get(&peer.id).copied().flatten(), *trace));
                self.release(&peer);
                None
            }
            // The inbox deals with these itself.
            Some(FromAgent::Records(_) | FromAgent::Tick) => None,
            None => {
                self.connected.remove(&peer.id);
                self.release(&peer);
                None
            }
        };
        if step.is_some() {
            self.waiting = Some(peer);
        }
        Ok(step)
    }

    fn greet(
        &mut self,
        peer: &Peer,
        rank: Option<u32>,
        problem: Option<Problem>,
    ) -> Result<(), Error> {
        if let Some(problem) = problem {
            return Err(Error::Cupti { path: self.launcher.injection.cupti.clone(), problem });
        }
        self.ranks.insert(peer.id, rank);
        self.working.insert(peer.id);
        self.connected.insert(peer.id);
        self.hold(!self.launcher.links_ptx);
        let setup = if rank.is_none_or(|rank| rank == self.launcher.rank) {
            self.setup.clone()
        } else {
            Setup { stops: Vec::new(), counted: Vec::new(), ..self.setup.clone() }
        };
        peer.answer(&ToAgent::Setup(setup));
        Ok(())
    }

    fn load(&mut self, peer: &Peer, objects: Vec<String>) -> Result<(), Error> {
        let mut cubins = Vec::new();
        if let Some(assembly) = &self.assembly {
            let began = Instant::now();
            let texts: Vec<&str> = objects.iter().map(String::as_str).collect();
            let arch = self.launcher.lock.gpu.compute_capability;
            let assembled =
                acctune_cuda::assemble(&texts, arch, &**assembly, None, self.launcher.cache)?;
            cubins.clone_from(&assembled.cubins);
            self.assembled = Some(assembled);
            self.held += began.elapsed();
        }
        if !objects.first().is_some_and(|first| self.objects.contains(first)) {
            self.objects.extend(objects);
        }
        self.hold(true);
        peer.answer(&ToAgent::Load { cubins });
        Ok(())
    }

    /// Waits until the program may start or, with `turn`, may use the GPU.
    fn hold(&mut self, turn: bool) {
        let began = Instant::now();
        let lease = self.lease.get_or_insert_with(|| self.launcher.lock.start());
        if turn {
            lease.take_turn();
        }
        self.held += began.elapsed();
    }

    fn release(&mut self, peer: &Peer) {
        self.working.remove(&peer.id);
        // A context lasts until its process is gone.
        if self.working.is_empty() && !self.launcher.lock.gpu.exclusive {
            self.lease = None;
        }
    }
}
