//! Runs cases of one region from the state on entry, as acctune orders.
//!
//! The cases are part of the program, so each execution means returning to it. `Replay::next` is
//! called between executions, and picks up where it left off.

use std::collections::{HashMap, VecDeque};
use std::mem::take;
use std::path::PathBuf;

use acctune_wire::{FromAgent, Launch, Ran, Run, Stop, ToAgent};

use crate::cuda::{Cuda, Object, Result};
use crate::device_state::DeviceState;
use crate::host_state::HostState;
use crate::launches::{self, Capture};
use crate::turn::Turn;
use crate::watch::Watch;
use crate::{Agent, activity, blocks, channel, counters, linker, pinning, runtime, uploads};

/// For each sample of an order, the local memory of each of its launches.
type Executed = Vec<Vec<u32>>;

pub struct Replay {
    agent: &'static Agent,
    device: DeviceState,
    host: HostState,
    modules: HashMap<Vec<PathBuf>, Object>,
    /// The order being carried out.
    run: Run,
    ran: Ran,
    executed: Executed,
    /// The orders that came with it: those still to begin, and those that lack only their times.
    queued: VecDeque<Run>,
    untimed: Vec<(Ran, Executed)>,
    _turn: Turn,
}

impl Replay {
    /// Takes the snapshot and starts on the first order, unless there is none.
    ///
    /// # Safety
    /// The watches must name the program's variables at the region where it is waiting.
    pub unsafe fn enter(agent: &'static Agent, stop: Stop, watches: &[Watch]) -> Option<Self> {
        let (cuda, turn) = (Cuda(&agent.driver), Turn::take());
        let device = settle(cuda).and_then(|()| {
            launches::let_others_rest();
            match obstacle(cuda, watches) {
                Some(why) => Err(why.into()),
                None => DeviceState::snapshot(cuda, watches),
            }
        });
        let refusal = device.as_ref().err().cloned();
        let order = channel::ask(&FromAgent::Entered { stop, refusal });
        let mut replay = Self {
            agent,
            device: device.ok()?,
            // SAFETY: the caller vouches for the watches.
            host: unsafe { HostState::new(watches, stop.scalars_complete) },
            modules: HashMap::new(),
            run: Run::default(),
            ran: Ran::default(),
            executed: Vec::new(),
            queued: VecDeque::new(),
            untimed: Vec::new(),
            _turn: turn,
        };
        activity::begin_replay(agent);
        counters::preload(agent);
        replay.obey(order).then_some(replay)
    }

    /// The order whose case the program must execute now.
    pub fn current(&self) -> &Run {
        &self.run
    }

    /// Called after each execution. Returns false when the program may go on.
    pub fn next(&mut self) -> bool {
        let ran = match self.go_on() {
            Ok(true) => return true,
            Ok(false) => self.with_times(),
            Err(error) => Err(error),
        };
        self.obey(channel::ask(&FromAgent::Ran(ran)))
    }

    fn obey(&mut self, mut order: Option<ToAgent>) -> bool {
        while let Some(ToAgent::Run(runs)) = order {
            (self.queued, self.untimed) = (runs.into(), Vec::new());
            order = match self.begin_next() {
                Ok(true) => return true,
                Ok(false) => None,
                Err(error) => channel::ask(&FromAgent::Ran(Err(error))),
            };
        }
        // Should this fail, the context is broken, and the program's next call says so.
        let _ = self.device.restore(&Run { cold: true, ..Run::default() }, false);
        self.host.restore(false);
        pinning::release(Cuda(&self.agent.driver));
        uploads::release();
        counters::release();
        activity::end_replay(self.agent);
        false
    }

    /// Prepares the next sample or order, and says whether there is one.
    fn go_on(&mut self) -> Result<bool> {
        if !self.executed_once()? {
            return Ok(true);
        }
        self.conclude()?;
        self.begin_next()
    }

    fn begin_next(&mut self) -> Result<bool> {
        let Some(run) = self.queued.pop_front() else { return Ok(false) };
        (self.run, self.ran) = (run, Ran::default());
        self.executed.clear();
        if self.run.counters.is_some() {
            counters::measure_ceilings(self.agent);
        }
        self.prepare().map(|()| true)
    }

    fn prepare(&mut self) -> Result<()> {
        let cubins = &self.run.cubins;
        if !cubins.is_empty() && !self.modules.contains_key(cubins) {
            let module = linker::load_cubins(Cuda(&self.agent.driver), cubins)?;
            self.modules.insert(cubins.clone(), module);
        }
        self.host.restore(self.run.poison);
        self.device.restore(&self.run, is_only_timed(&self.run, self.executed.len()))?;
        launches::begin_capture(Capture {
            module: self.modules.get(cubins).copied(),
            counters: self.run.counters,
            kept: self.host.kept(),
            ..Capture::default()
        });
        Ok(())
    }

    /// Returns whether that was the order's last sample, and otherwise prepares the next.
    fn executed_once(&mut self) -> Result<bool> {
        let capture = launches::end_capture();
        let settled = settle(Cuda(&self.agent.driver));
        self.host.record(capture.overwritten);
        settled?;
        self.executed.push(capture.local_bytes);
        self.ran.counters = capture.readings;
        self.ran.unlaunchable = capture.unlaunchable;
        let done =
            self.executed.len() >= self.run.samples as usize || self.ran.unlaunchable.is_some();
        if !done {
            self.prepare()?;
        }
        Ok(done)
    }

    fn conclude(&mut self) -> Result<()> {
        let mut ran = take(&mut self.ran);
        if let Some(within) = self.run.check {
            self.host.compare(within, &mut ran.check);
            self.device.compare(within, &mut ran.check)?;
        }
        if self.run.adopt {
            self.host.adopt(self.run.poison)?;
            self.device.adopt(self.run.jitter)?;
        }
        ran.copies_unwatched = self.host.copies_unwatched();
        self.untimed.push((ran, take(&mut self.executed)));
        Ok(())
    }

    /// Asking CUPTI for times takes longer than many kernels, so it is done once for all orders.
    fn with_times(&mut self) -> Result<Vec<Ran>> {
        let (launches, untimed) = (activity::take_launches(self.agent), take(&mut self.untimed));
        let expected: usize = untimed.iter().flat_map(|(_, samples)| samples).map(Vec::len).sum();
        if launches.len() != expected && self.run.counters.is_none() {
            return Err(format!("CUPTI timed {} of {expected} launches", launches.len()));
        }
        Ok(share_out(launches, untimed))
    }
}

/// Whether nobody looks at the output of an order's sample, which is counted from 0.
fn is_only_timed(run: &Run, sample: usize) -> bool {
    sample + 1 < run.samples as usize || (run.check.is_none() && !run.adopt)
}

/// Gives each sample of each order its own of the launches, which are in the order that they ran.
fn share_out(launches: Vec<Launch>, untimed: Vec<(Ran, Executed)>) -> Vec<Ran> {
    let mut launches = launches.into_iter();
    let mut timed = |sample: Vec<u32>| {
        let launch = |(local_bytes, launch)| Launch { local_bytes, ..launch };
        sample.into_iter().zip(&mut launches).map(launch).collect()
    };
    let with_samples = |(ran, executed): (Ran, Executed)| Ran {
        samples: executed.into_iter().map(&mut timed).collect(),
        ..ran
    };
    untimed.into_iter().map(with_samples).collect()
}

/// What would let a variant change memory that is neither compared nor put back.
fn obstacle(cuda: Cuda, watches: &[Watch]) -> Option<&'static str> {
    let in_place = |watch: &Watch| {
        let start = watch.on_device().map(|range| range.start);
        start.is_some_and(|start| !cuda.is_device_memory(start))
    };
    if blocks::any_managed() {
        Some("the program uses managed memory")
    } else if runtime::shares_host_memory() || watches.iter().any(in_place) {
        Some("the program's kernels work in the host's own memory")
    } else if blocks::any_unplaced() {
        Some("the OpenACC runtime does not tell where it keeps the program's data")
    } else {
        None
    }
}

/// Waits for all that is queued. The driver comes first, since libgomp ends the program on a fault.
fn settle(cuda: Cuda) -> Result<()> {
    cuda.synchronize()?;
    runtime::wait_all();
    Ok(())
}

#[test]
fn each_order_gets_its_own_launches() {
    let launches = (1..=5).map(|time_ns| Launch { time_ns, ..Launch::default() }).collect();
    // The second could not be launched.
    let executed = [vec![vec![0, 8]], vec![vec![]], vec![vec![0], vec![0]], vec![vec![16]]];
    let all = share_out(launches, executed.map(|it| (Ran::default(), it)).into());
    let seen = |ran: &Ran| -> Vec<_> {
        ran.samples.iter().flatten().map(|it| (it.time_ns, it.local_bytes)).collect()
    };
    assert_eq!(all.iter().map(|ran| ran.samples.len()).collect::<Vec<_>>(), [1, 1, 2, 1]);
    assert_eq!(
        all.iter().map(seen).collect::<Vec<_>>(),
        [vec![(1, 0), (2, 8)], vec![], vec![(3, 0), (4, 0)], vec![(5, 16)]]
    );
}

#[test]
fn a_sample_that_is_compared_or_adopted_is_never_only_timed() {
    let only_timed = |run: Run| [0, 1, 2].map(|sample| is_only_timed(&run, sample));
    let timed = Run { samples: 3, ..Run::default() };
    let checked = Run { check: Some(Default::default()), ..timed.clone() };
    assert_eq!(only_timed(checked), [true, true, false]);
    assert_eq!(only_timed(Run { adopt: true, ..timed.clone() }), [true, true, false]);
    assert_eq!(only_timed(timed), [true; 3]);
}
