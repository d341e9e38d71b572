//! Proves that the checks mean something: that the text which acctune changes is what runs, and that
//! the program's output changes when a kernel is spoilt.
//!
//! Where variants are replayed, this goes on beside the search. Where whole runs are all there is, it
//! comes first, and a kernel that fails it is not tuned.

mod prover;
mod text;

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use acctune_process::Stopwatch;
use acctune_results::{BASELINE, BLIND_OUTPUT, Event, Method, Severity, UNTESTED_CHECK, Verdict};

use prover::{Kernels, Prover, Sight};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::Built;
use crate::locate::Origin;
use crate::parallel::lock;
use crate::searched::Searched;
use crate::{Budget, Error, SearchOptions};

/// At the start, kernels are spoilt one by one for this long, or for this part of a budget of time.
const FIRST_ALLOWANCE: Duration = Duration::from_millis(1500);
const BUDGET_PARTS: u32 = 20;
/// However long a run takes, this many kernels get one of their own.
const LEAST_KERNELS: usize = 2;
/// After the search, the winners that are left get this part of the time so far.
const ELAPSED_PARTS: u32 = 12;

const CURE: &str = "print a checksum of what it writes, or give --check";

/// What is known so far. Before [`around`] starts, nothing waits on it.
#[derive(Default)]
pub struct Proof {
    began: OnceLock<()>,
    /// Whether variants would be the code that runs.
    runs: OnceLock<bool>,
    /// The kernels that no whole run can check, by their index in the report, and why.
    unchecked: OnceLock<BTreeMap<usize, String>>,
    /// They are left out of the search, since it cannot replay.
    excludes: OnceLock<()>,
    state: Mutex<Option<State>>,
}

struct State {
    prover: Prover,
    sights: BTreeMap<usize, Sight>,
    /// Why the probed program is of no use.
    doubt: Option<String>,
}

/// Lets those who wait go on, even if the proof panics.
struct Release<'a>(&'a Proof);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.runs.get_or_init(|| false);
        self.0.unchecked.get_or_init(BTreeMap::new);
    }
}

/// Does `rest`, which is all that follows the baseline, with the proof before it or beside it.
pub fn around(
    context: &Context,
    baseline: Baseline,
    search: &SearchOptions,
    rest: impl FnOnce(Baseline) -> Result<(), Error>,
) -> Result<(), Error> {
    let executor = &context.executor;
    if executor.machine().is_some() && executor.local_machine().is_none() && !executor.queues() {
        // A recording answers, and no program runs.
        return rest(baseline);
    }
    let named = search.kernels.iter().map(|name| baseline.sources.select(name));
    let named = named.collect::<Result<Vec<_>, _>>()?;
    let ran = baseline.kernels.iter().filter_map(|found| match found.origin {
        Origin::Region(id) if named.is_empty() || named.contains(&id) => Some((found.index, id)),
        _ => None,
    });
    let prover = Prover::new(context, &baseline, ran.collect::<Kernels>());
    let allowance = match search.budget {
        Some(Budget::Time(time)) => FIRST_ALLOWANCE.max(time / BUDGET_PARTS),
        _ => FIRST_ALLOWANCE,
    };
    let proof = &context.proof;
    proof.began.get_or_init(|| ());
    if context.machine().is_none() || !search.replay {
        proof.excludes.get_or_init(|| ());
        context.recorder.progress("testing that the output depends on the kernels", 0.06)?;
        context.recorder.phase("testing the checks", || proof.begin(context, prover, allowance))?;
        return rest(baseline);
    }
    std::thread::scope(|scope| {
        let beside = scope.spawn(|| {
            proof.begin(context, prover, allowance).inspect_err(|_| context.controls.stop())
        });
        let result = rest(baseline);
        beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(result)
    })
}

impl Proof {
    /// Waits until it is known that a whole run of a variant is a run of that variant.
    pub fn permits_whole_runs(&self) -> Result<(), Error> {
        if self.began.get().is_none() || *self.runs.wait() {
            return Ok(());
        }
        // `around` gives the cause instead.
        Err(Error::Input("the variants would not be what runs".into()))
    }

    /// Why the search leaves a kernel out.
    pub fn excludes(&self, kernel: usize) -> Option<&String> {
        self.excludes.get().and(self.unchecked.get())?.get(&kernel)
    }

    /// Why whole runs say nothing about a change to these kernels. It waits for the answer.
    pub fn cannot_check(&self, kernels: &[usize]) -> Option<&String> {
        let unchecked = self.began.get().map(|()| self.unchecked.wait())?;
        let all: Option<Vec<_>> = kernels.iter().map(|kernel| unchecked.get(kernel)).collect();
        all?.first().copied()
    }

    fn begin(&self, context: &Context, prover: Prover, allowance: Duration) -> Result<(), Error> {
        let (_release, mut state) = (Release(self), lock(&self.state));
        let state = state.insert(State { prover, sights: BTreeMap::new(), doubt: None });
        let mut unchecked = BTreeMap::new();
        let built = match state.prover.kernels.is_empty() {
            true => None,
            false => Some(state.prover.build(context)?),
        };
        match built {
            Some(Ok(mut built)) => {
                let presence = state.prover.presence(context, &mut built)?;
                (state.doubt, unchecked) = (presence.doubt, presence.absent);
                self.refuse_the_absent(state, &unchecked)?;
                self.runs.get_or_init(|| true);
                state.prover.kernels.retain(|number, _| !unchecked.contains_key(number));
                let numbers: Vec<_> = state.prover.kernels.keys().copied().collect();
                state.spoil(context, &mut built, &numbers, (allowance, LEAST_KERNELS))?;
            }
            Some(Err(log)) => state.doubt = Some(prover::does_not_build(&log)),
            None => {}
        }
        self.runs.get_or_init(|| true);
        if let Some(doubt) = &state.doubt {
            let message = format!(
                "acctune could not test that its variants are what runs and that a wrong one would \
                 show: {doubt}"
            );
            context.recorder.note(UNTESTED_CHECK, Severity::Warning, None, message)?;
        }
        let blind = state.sights.iter().filter(|(_, sight)| matches!(sight, Sight::Blind { .. }));
        unchecked.extend(blind.map(|(&number, _)| (number, blind_reason())));
        self.unchecked.get_or_init(|| unchecked);
        Ok(())
    }

    /// A search that is under way cannot leave a kernel out, and there each was seen to run, so any
    /// that is absent shows a fault in the set-up.
    fn refuse_the_absent(
        &self,
        state: &State,
        absent: &BTreeMap<usize, String>,
    ) -> Result<(), Error> {
        let Prover { sources, kernels, .. } = &state.prover;
        let Some((number, why)) = absent.first_key_value() else { return Ok(()) };
        if self.excludes.get().is_some() && absent.len() < kernels.len() {
            return Ok(());
        }
        let (file, line) = sources.place(kernels[number]);
        Err(Error::Input(format!(
            "no variant of the kernel at {}:{line} would run: {why}",
            file.display()
        )))
    }

    /// Tests the winners that were not tested yet, as far as time allows, and drops each that
    /// nothing has checked.
    pub fn settle(&self, context: &Context, regions: &mut Vec<Searched>) -> Result<(), Error> {
        self.permits_whole_runs()?;
        self.began.get().map(|()| self.unchecked.wait());
        let mut state = lock(&self.state);
        let Some(state) = state.as_mut() else { return Ok(()) };
        let recorder = context.recorder;
        let was_replayed = |kernel: usize| {
            recorder.read(|it| it.report().kernels[kernel].method == Method::Replay)
        };
        let winners = regions.iter().filter(|it| !it.winners.is_empty()).map(|it| it.found.index);
        let mut winners: Vec<_> = winners.collect();
        winners.sort_by_key(|&kernel| was_replayed(kernel));
        let mut untested = winners.clone();
        untested
            .retain(|it| state.prover.kernels.contains_key(it) && !state.sights.contains_key(it));
        let allowance = recorder.elapsed() / ELAPSED_PARTS;
        // A winner that replay did not check has only this.
        let least = untested.iter().filter(|&&it| !was_replayed(it)).count().min(LEAST_KERNELS);
        if !untested.is_empty()
            && state.doubt.is_none()
            && (least > 0 || state.prover.run_time < allowance)
        {
            recorder.progress("testing that the output depends on the kernels", 0.9)?;
            recorder.phase("testing the checks", || match state.prover.build(context)? {
                Ok(mut built) => state.spoil(context, &mut built, &untested, (allowance, least)),
                Err(_) => Ok(()),
            })?;
        }
        let is_lost = |kernel: usize| {
            matches!(state.sights.get(&kernel), Some(Sight::Blind { .. })) && !was_replayed(kernel)
        };
        recorder.emit(regions.extract_if(.., |it| is_lost(it.found.index)).map(|it| {
            Event::Decided {
                kernel: it.found.index,
                verdict: Verdict::NotTuned,
                best: BASELINE.into(),
                reason: blind_reason(),
            }
        }))?;
        winners.retain(|it| matches!(state.sights.get(it), None | Some(Sight::Unknown)));
        if winners.is_empty() || state.doubt.is_some() {
            return Ok(());
        }
        let unreplayed = winners.iter().filter(|&&it| !was_replayed(it)).count();
        let (severity, comfort) = match unreplayed {
            0 => (Severity::Note, "; replay compared all that they write".into()),
            _ => (Severity::Warning, format!(", and {unreplayed} of those had no other check")),
        };
        let message = format!(
            "for {} of the kernels that got faster, it was not shown that a wrong result would \
             change the program's output{comfort}. A longer --budget tests more of them",
            winners.len()
        );
        recorder.note(UNTESTED_CHECK, severity, None, message)
    }
}

fn blind_reason() -> String {
    format!(
        "the program's output does not depend on it, so no change to it could be checked; {CURE}"
    )
}

impl State {
    /// Spoils the kernels one by one, `least` of them and then as the allowance lasts, and the rest
    /// in one run. That run tells only if it goes unnoticed.
    fn spoil(
        &mut self,
        context: &Context,
        built: &mut Built,
        mut numbers: &[usize],
        (allowance, least): (Duration, usize),
    ) -> Result<(), Error> {
        let (watch, mut done) = (Stopwatch::start(), 0);
        while !numbers.is_empty() && self.doubt.is_none() {
            let has_time = done < least || watch.elapsed() + self.prover.run_time < allowance;
            let (own, rest) = numbers.split_at(if has_time { 1 } else { numbers.len() });
            let sight = self.prover.spoil(context, built, own)?;
            if own.len() == 1 || matches!(sight, Sight::Blind { .. }) {
                own.iter().try_for_each(|&number| self.record(context, number, sight))?;
            }
            (numbers, done) = (rest, done + 1);
        }
        Ok(())
    }

    fn record(&mut self, context: &Context, number: usize, sight: Sight) -> Result<(), Error> {
        self.sights.insert(number, sight);
        let Sight::Blind { altered } = sight else { return Ok(()) };
        let also = if altered { ", and with the values that it stores changed" } else { "" };
        let message = format!(
            "the program's output does not depend on this kernel: it passed for right with the \
             kernel left out{also}. To have it checked, {CURE}"
        );
        let at = self.prover.sources.place(self.prover.kernels[&number]);
        context.recorder.note(BLIND_OUTPUT, Severity::Warning, Some(at), message)
    }
}
