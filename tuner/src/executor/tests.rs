//! A trial's jobs against a made-up process, in which case `n` takes `n` milliseconds.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use acctune_results::Outcome;
use acctune_wire::{Launch, Mismatch, Ran, Run, Stop, hook};

use super::{Listener, do_jobs};
use crate::Error;
use crate::case::Case;
use crate::decide::{Allowance, Briefing, ReplayEvent, ReplayJob, ReplayTask, Screen};
use crate::gpu::{Arrival, Replayer, Rounding, TrialProcess};
use crate::measurement::Measurement;
use crate::parallel::lock;

const STOP: Stop = Stop { region: 0, entry: 0, scalars_complete: true };
const CASES: std::ops::Range<u32> = 100..200;
const WRONG: u32 = 130;

#[derive(Default)]
struct Heard {
    measured: Mutex<Vec<(u32, Measurement)>>,
    /// How many cases each exchange held.
    exchanges: Mutex<Vec<usize>>,
}

impl Listener for Heard {
    fn tell(&self, _: (usize, usize), event: ReplayEvent) -> Result<(), Error> {
        if let ReplayEvent::Measured(it) = event {
            lock(&self.measured).push((it.case.number, it.measurement));
        }
        Ok(())
    }
}

struct MadeUp<'h> {
    heard: &'h Heard,
    crashing: Option<u32>,
    has_crashed: bool,
}

impl MadeUp<'_> {
    fn exchange(&mut self, runs: &[Run]) -> Option<Vec<Ran>> {
        assert!(!self.has_crashed, "a process that has crashed gets no order");
        lock(&self.heard.exchanges).push(runs.len());
        self.has_crashed = runs.iter().any(|run| Some(run.case) == self.crashing);
        let ran = |run: &Run| {
            let launch = Launch { time_ns: u64::from(run.case) * 1_000_000, ..Launch::default() };
            let mut ran = Ran { samples: vec![vec![launch]], ..Ran::default() };
            ran.check.mismatch = [hook::NOTHING, WRONG].contains(&run.case).then(Mismatch::default);
            ran
        };
        (!self.has_crashed).then(|| runs.iter().map(ran).collect())
    }
}

impl TrialProcess for MadeUp<'_> {
    fn advance(&mut self, _: Duration) -> Result<Arrival, Error> {
        Ok(Arrival::At(STOP, None))
    }

    fn run(&mut self, _: &str, run: Run, _: Duration) -> Result<Result<Ran, Measurement>, Error> {
        let ran = self.exchange(&[run]).map(|mut ran| ran.remove(0));
        Ok(ran.ok_or_else(|| Measurement::failed(Outcome::Crashed, "")))
    }

    fn run_all(&mut self, runs: Vec<Run>, _: Duration) -> Result<Option<Vec<Ran>>, Error> {
        Ok(self.exchange(&runs))
    }
}

/// Screens all cases. Gives the outcomes of those that failed, and the size of the largest batch.
fn screen(allowance: Allowance, crashing: Option<u32>) -> (BTreeMap<u32, Outcome>, usize) {
    let case = |number| vec![Case { number, ..Case::default() }];
    let job = ReplayJob {
        region: 0,
        size: 0,
        stops: vec![STOP],
        briefing: Briefing::default(),
        witness: None,
        outputs: Vec::new(),
        tolerance: None,
        once: false,
        staged_copies: false,
        expected: Duration::ZERO,
        times_original: false,
        last: false,
        gauges: false,
        stands_out: false,
        one_by_one: false,
        tasks: [ReplayTask::Screen(Screen::new(CASES.map(case).collect(), allowance))].into(),
    };
    let heard = Heard::default();
    let start = |_| Ok(MadeUp { heard: &heard, crashing, has_crashed: false });
    do_jobs(vec![job], &heard, Duration::MAX, start).unwrap();
    let (measured, exchanges) = (lock(&heard.measured), lock(&heard.exchanges));
    assert!(measured.iter().map(|(number, _)| *number).eq(CASES), "each is reported once");
    let (right, failed): (Vec<_>, Vec<_>) =
        measured.iter().partition(|it| it.1.outcome.is_correct());
    assert!(right.iter().all(|(number, it)| it.time_ns() == Some(u64::from(*number) * 1_000_000)));
    let failed = failed.iter().map(|(number, it)| (*number, it.outcome)).collect();
    (failed, exchanges.iter().copied().max().unwrap())
}

#[test]
fn cases_that_run_together_keep_their_own_times_and_verdicts() {
    let (failed, largest) = screen(Allowance::default(), None);
    assert_eq!(failed, [(WRONG, Outcome::Wrong)].into());
    assert!(largest > 1);
}

#[test]
fn a_crash_in_a_batch_is_blamed_on_its_own_case() {
    let (failed, _) = screen(Allowance::default(), Some(170));
    assert_eq!(failed, [(WRONG, Outcome::Wrong), (170, Outcome::Crashed)].into());
}

#[test]
fn cases_that_may_yet_be_left_out_run_one_by_one() {
    let timed = Allowance { refills: false, time: Some(Duration::from_secs(3600)) };
    assert_eq!(screen(timed, None).1, 1);
}

/// Case 1 takes a second, and the others no time.
#[derive(Default)]
struct Uneven {
    cold: Vec<bool>,
}

impl TrialProcess for Uneven {
    fn advance(&mut self, _: Duration) -> Result<Arrival, Error> {
        Ok(Arrival::At(STOP, None))
    }

    fn run(&mut self, _: &str, run: Run, _: Duration) -> Result<Result<Ran, Measurement>, Error> {
        self.cold.push(run.cold);
        let launch =
            Launch { time_ns: u64::from(run.case == 1) * 1_000_000_000, ..Launch::default() };
        Ok(Ok(Ran { samples: vec![vec![launch]], ..Ran::default() }))
    }

    fn run_all(&mut self, runs: Vec<Run>, limit: Duration) -> Result<Option<Vec<Ran>>, Error> {
        Ok(runs.into_iter().map(|run| self.run("", run, limit).ok()?.ok()).collect())
    }
}

fn screened(number: u32) -> Case {
    Case { number, knobs: vec![1], ..Case::default() }
}

#[test]
fn a_slow_case_is_not_charged_to_the_others_in_its_batch() {
    let (mut process, cases) = (Uneven::default(), [2, 1, 3].map(screened));
    let mut replayer = Replayer::new(&mut process);
    replayer.run_ahead(&cases.each_ref(), Duration::MAX).unwrap();
    let spent = cases.map(|case| {
        replayer.measure(&case, 1, true, Duration::ZERO).unwrap();
        replayer.take_spent_ahead().as_secs()
    });
    assert_eq!(spent, [0, 1, 0]);
}

#[test]
fn a_kernel_that_runs_once_has_all_memory_restored_unless_a_check_has_just_seen_it() {
    let (mut process, case) = (Uneven::default(), screened(2));
    let mut replayer = Replayer::new(&mut process);
    replayer.describe(&[], Rounding::default(), true);
    for (samples, check) in [(1, true), (1, true), (3, false)] {
        replayer.measure(&case, samples, check, Duration::ZERO).unwrap();
    }
    replayer.run_ahead(&[&case, &case], Duration::MAX).unwrap();
    assert_eq!(process.cold, [true, false, true, true, false]);
}
