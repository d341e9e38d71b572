//! A running trial, as replay talks to it.

use std::time::Duration;

use acctune_cuda::{AssembleError, Assembled};
use acctune_results::Outcome;
use acctune_wire::{Ceilings, Ran, Run, Stop, ToAgent};

use super::execution::{Execution, Leaving, ProgramEvent};
use crate::Error;
use crate::measurement::Measurement;

pub enum Arrival {
    /// The program waits here, and the agent may say why it cannot replay.
    At(Stop, Option<String>),
    /// Why it will reach no further stop.
    Never(String),
}

pub trait TrialProcess {
    /// Lets the program go on to its next stop.
    fn advance(&mut self, patience: Duration) -> Result<Arrival, Error>;

    /// Runs the variant of this name. The inner error is a crash or a hang, which ends the process.
    fn run(
        &mut self,
        name: &str,
        run: Run,
        patience: Duration,
    ) -> Result<Result<Ran, Measurement>, Error>;

    /// Runs several variants in turn, which is quicker than one by one, or none if it cannot. `None`
    /// means that one of them crashed or that they took too long, which ends the process.
    fn run_all(&mut self, _runs: Vec<Run>, _patience: Duration) -> Result<Option<Vec<Ran>>, Error> {
        Ok(Some(Vec::new()))
    }

    /// Says that nothing more will be asked of it.
    fn dismiss(self) -> Option<Leaving>
    where
        Self: Sized,
    {
        None
    }

    /// The PTX of the program's modules.
    fn objects(&self) -> &[String] {
        &[]
    }

    /// Its kernels, if acctune ran the assembler.
    fn assembled(&self) -> Option<&Assembled> {
        None
    }

    /// Known once counters have been read, if they were asked for.
    fn take_ceilings(&mut self) -> Option<Ceilings> {
        None
    }
}

impl TrialProcess for Execution<'_> {
    fn advance(&mut self, patience: Duration) -> Result<Arrival, Error> {
        self.order(&ToAgent::Leave);
        Ok(Arrival::Never(match self.next(patience) {
            Ok(ProgramEvent::Entered { stop, refusal }) => return Ok(Arrival::At(stop, refusal)),
            Ok(ProgramEvent::Ended) => {
                format!("the trial never reached the region: {}", self.last_words())
            }
            Ok(_) => "the trial took too long to reach the region".into(),
            Err(Error::Assemble(error @ AssembleError::Refused { .. })) => error.to_string(),
            Err(error) => return Err(error),
        }))
    }

    fn run(
        &mut self,
        _: &str,
        run: Run,
        patience: Duration,
    ) -> Result<Result<Ran, Measurement>, Error> {
        self.order(&ToAgent::Run(vec![run]));
        Ok(Err(match self.next(patience)? {
            ProgramEvent::Ran(Ok(mut ran)) => return Ok(Ok(ran.swap_remove(0))),
            ProgramEvent::Ran(Err(fault)) => Measurement::failed(Outcome::Crashed, fault),
            ProgramEvent::Silent => {
                let why = acctune_process::ran_past(patience);
                Measurement::failed(Outcome::TimedOut, format!("it {why}"))
            }
            _ => Measurement::failed(Outcome::Crashed, self.last_words()),
        }))
    }

    fn run_all(&mut self, runs: Vec<Run>, patience: Duration) -> Result<Option<Vec<Ran>>, Error> {
        self.order(&ToAgent::Run(runs));
        Ok(match self.next(patience)? {
            ProgramEvent::Ran(ran) => ran.ok(),
            _ => None,
        })
    }

    fn dismiss(self) -> Option<Leaving> {
        Execution::dismiss(self)
    }

    fn objects(&self) -> &[String] {
        &self.objects
    }

    fn assembled(&self) -> Option<&Assembled> {
        self.assembled.as_ref()
    }

    fn take_ceilings(&mut self) -> Option<Ceilings> {
        self.ceilings.take()
    }
}
