//! A visit to a region that is settled beforehand, so that a worker on another machine can make it.

use std::time::{Duration, Instant};

use acctune_wire::Stop;
use serde::{Deserialize, Serialize};

use super::entry::{Approach, Entry};
use super::race::Track;
use super::screen::look;
use crate::Error;
use crate::gpu::{Case, Replayer, Visitor};

/// A visitor whose work can be done elsewhere.
pub trait Scripted {
    /// One for each problem size, costliest first.
    fn scripts(&self) -> Vec<Script>;

    /// Takes a script back once it has been played.
    fn adopt(&mut self, size: usize, script: Script) -> Result<(), Error>;
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Order {
    /// Each case once, in turn. After `time`, only the first `least`.
    Screen {
        least: usize,
        time: Option<Duration>,
    },
    Race,
}

/// The cases for one region at one problem size, and what came of them.
#[derive(Serialize, Deserialize)]
pub struct Script {
    pub approach: Approach,
    cases: Vec<Case>,
    order: Order,
    spent: Duration,
    /// The times of the original and the cases.
    pub track: Track,
    /// Why the region cannot be replayed.
    pub failure: Option<String>,
}

impl Script {
    pub fn new(mut approach: Approach, cases: Vec<Case>, order: Order) -> Self {
        if cases.is_empty() {
            approach.stops.clear();
        }
        let (spent, track, failure) = Default::default();
        Self { approach, cases, order, spent, track, failure }
    }

    /// Says whether it is done, which it may not be if the replayer breaks.
    fn play(&mut self, entry: &Entry, replayer: &mut Replayer) -> Result<bool, Error> {
        let Order::Screen { least, time } = self.order else {
            self.track.run(&self.cases, entry, replayer, |_, _| Ok(()))?;
            return Ok(self.track.is_over());
        };
        self.track.time_original(entry, replayer)?;
        for (index, case) in self.cases.iter().enumerate().skip(self.track.measured.len()) {
            if index >= least && time.is_some_and(|time| self.spent > time) {
                break;
            } else if replayer.is_broken() {
                return Ok(false);
            }
            let (began, best_ns) = (Instant::now(), &mut self.approach.best_ns);
            let measurement = look(replayer, case, *best_ns, entry.patience)?;
            *best_ns = best_ns.iter().copied().chain(measurement.time_ns()).min();
            self.track.measured.insert(index, measurement);
            self.spent += began.elapsed();
        }
        Ok(true)
    }
}

impl Visitor for Script {
    fn stops(&self) -> Vec<Stop> {
        self.approach.stops.clone()
    }

    fn visit(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<(), Error> {
        match self.approach.enter(stop, replayer)? {
            Ok(Some(entry)) if self.play(&entry, replayer)? => self.approach.stops.clear(),
            Ok(_) => {}
            Err(why) => self.give_up(&why)?,
        }
        Ok(())
    }

    fn give_up(&mut self, why: &str) -> Result<(), Error> {
        self.approach.stops.clear();
        self.failure = Some(why.into());
        Ok(())
    }
}
