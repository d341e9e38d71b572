//! Proves that the checks mean something: that the text which acctune changes is what runs, and that
//! the program's output changes when a kernel is spoilt.
//!
//! Where variants are replayed, this goes on beside the search and the confirmation. Where whole runs are all there is, it
//! comes first, and a kernel that fails it is not tuned.

mod prover;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

use acctune_results::{BASELINE, BLIND_OUTPUT, Event, Method, Severity, UNTESTED_CHECK, Verdict};

use prover::{Kernels, Prover, Sight};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::Built;
use crate::locate::Origin;
use crate::parallel::{join, lock};
use crate::proven::Proven;
use crate::searched::Searched;
use crate::sources::RegionId;
use crate::{Budget, Error, SearchOptions};

/// At the start, kernels are spoilt one by one for this long, or for this part of a budget of time.
const FIRST_ALLOWANCE: Duration = Duration::from_millis(1500);
const BUDGET_PARTS: u32 = 20;
/// Where nothing else checks them, this many kernels get a run of their own however long it takes.
const LEAST_KERNELS: usize = 2;
/// After the search, the winners that are left get this part of the time so far.
const ELAPSED_PARTS: u32 = 12;

const CURE: &str = "print a checksum of what it writes, or give --check";

#[derive(Default)]
pub struct Proof {
    state: Mutex<Option<State>>,
}

struct State {
    prover: Prover,
    sights: BTreeMap<usize, Sight>,
    /// Why the probed program is of no use.
    doubt: Option<String>,
}

/// Lets those who wait go on, even if the proof panics.
struct Release<'a>(&'a Proven);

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
    rest: impl FnOnce(Baseline, &Proof) -> Result<(), Error>,
) -> Result<(), Error> {
    let (executor, proof) = (&context.executor, &Proof::default());
    if executor.machine().is_some() && executor.local_machine().is_none() && !executor.queues() {
        // A recording answers, and no program runs.
        return rest(baseline, proof);
    }
    let named = search.kernels.iter().map(|name| baseline.sources.select(name));
    let named = named.collect::<Result<Vec<_>, _>>()?;
    let prover = prover_of(context, &baseline, &named);
    let allowance = match search.budget {
        Some(Budget::Time(time)) => FIRST_ALLOWANCE.max(time / BUDGET_PARTS),
        _ => FIRST_ALLOWANCE,
    };
    if context.machine().is_none() || !search.replay {
        proof.go_first(context, prover, allowance)?;
        return rest(baseline, proof);
    }
    context.proof.is_first.get_or_init(|| false);
    std::thread::scope(|scope| {
        let beside = scope.spawn(|| {
            proof.begin(context, prover, allowance).inspect_err(|_| context.controls.stop())
        });
        let result = rest(baseline, proof);
        join(beside).and(result)
    })
}

/// The proof alone, for a run that searches nothing.
pub fn first(context: &Context, baseline: &Baseline) -> Result<(), Error> {
    Proof::default().go_first(context, prover_of(context, baseline, &[]), FIRST_ALLOWANCE)
}

/// For the `named` regions, or else for all that ran.
fn prover_of(context: &Context, baseline: &Baseline, named: &[RegionId]) -> Prover {
    let ran = baseline.kernels.iter().filter_map(|found| match found.origin {
        Origin::Region(id) if named.is_empty() || named.contains(&id) => Some((found.index, id)),
        _ => None,
    });
    Prover::new(context, baseline, ran.collect::<Kernels>())
}

impl Proof {
    fn go_first(
        &self,
        context: &Context,
        prover: Prover,
        allowance: Duration,
    ) -> Result<(), Error> {
        context.proof.is_first.get_or_init(|| true);
        context.recorder.progress("testing that the output depends on the kernels", 0.06)?;
        context.recorder.phase("testing the checks", || self.begin(context, prover, allowance))
    }

    fn begin(&self, context: &Context, prover: Prover, allowance: Duration) -> Result<(), Error> {
        let (_release, mut state) = (Release(&context.proof), lock(&self.state));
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
                Self::refuse_the_absent(context, state, &unchecked)?;
                context.proof.runs.get_or_init(|| true);
                state.prover.kernels.retain(|number, _| !unchecked.contains_key(number));
                let numbers: Vec<_> = state.prover.kernels.keys().copied().collect();
                let least =
                    if context.proof.is_first.get() == Some(&true) { LEAST_KERNELS } else { 0 };
                // A slow program would keep the device from the search.
                if least > 0 || state.prover.run_time < allowance {
                    state.spoil(context, &mut built, &numbers, (allowance, least))?;
                }
            }
            Some(Err(log)) => state.doubt = Some(prover::does_not_build(&log)),
            None => {}
        }
        context.proof.runs.get_or_init(|| true);
        if let Some(doubt) = &state.doubt {
            let message = format!(
                "acctune could not test that its variants are what runs and that a wrong one would \
                 show: {doubt}"
            );
            context.recorder.note(UNTESTED_CHECK, Severity::Warning, None, message)?;
        }
        let blind = state.sights.iter().filter(|(_, sight)| matches!(sight, Sight::Blind { .. }));
        unchecked.extend(blind.map(|(&number, _)| (number, blind_reason())));
        context.proof.unchecked.get_or_init(|| unchecked);
        Ok(())
    }

    /// A search that is under way cannot leave a kernel out, and there each was seen to run, so any
    /// that is absent shows a fault in the set-up.
    fn refuse_the_absent(
        context: &Context,
        state: &State,
        absent: &BTreeMap<usize, String>,
    ) -> Result<(), Error> {
        let Prover { sources, kernels, .. } = &state.prover;
        let Some((number, why)) = absent.first_key_value() else { return Ok(()) };
        if context.proof.is_first.get() == Some(&true) && absent.len() < kernels.len() {
            return Ok(());
        }
        let (file, line) = sources.place(kernels[number]);
        Err(Error::Input(format!(
            "no variant of the kernel at {}:{line} would run: {why}",
            file.display()
        )))
    }

    /// Tests the winners that were not tested yet, as far as time allows, and does `rest` with those
    /// that something has checked. Where replay has checked them all, the two go on side by side.
    pub fn settle<'a>(
        &self,
        context: &Context,
        mut regions: Vec<Searched<'a>>,
        rest: impl FnOnce(Vec<Searched<'a>>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        context.proof.permits_whole_runs()?;
        context.proof.is_first.get().map(|_| context.proof.unchecked.wait());
        let Some(mut state) = lock(&self.state).take() else { return rest(regions) };
        let recorder = context.recorder;
        let was_replayed = |kernel: usize| {
            recorder.read(|it| it.report().kernels[kernel].method == Method::Replay)
        };
        let winners = regions.iter().filter(|it| !it.winners.is_empty()).map(|it| it.found.index);
        let winners: BTreeSet<_> = winners.collect();
        // A winner that replay did not check has only this.
        let unreplayed: BTreeSet<_> =
            winners.iter().copied().filter(|&it| !was_replayed(it)).collect();
        let drop_unchecked = |state: &State, regions: &mut Vec<Searched>| {
            let is_lost = |kernel: usize| {
                matches!(state.sights.get(&kernel), Some(Sight::Blind { .. }))
                    && !was_replayed(kernel)
            };
            recorder.emit(regions.extract_if(.., |it| is_lost(it.found.index)).map(|it| {
                Event::Decided {
                    kernel: it.found.index,
                    verdict: Verdict::NotTuned,
                    best: BASELINE.into(),
                    reason: blind_reason(),
                }
            }))
        };
        if !unreplayed.is_empty() || context.executor.local_machine().is_none() {
            state.test_winners(context, winners, &unreplayed, true)?;
            drop_unchecked(&state, &mut regions)?;
            return rest(regions);
        }
        drop_unchecked(&state, &mut regions)?;
        std::thread::scope(|scope| {
            let beside = scope.spawn(|| state.test_winners(context, winners, &unreplayed, false));
            let result = rest(regions);
            recorder.phase("testing the checks", || join(beside)).and(result)
        })
    }
}

fn blind_reason() -> String {
    format!(
        "the program's output does not depend on it, so no change to it could be checked; {CURE}"
    )
}

impl State {
    /// `holds_up`: nothing else goes on meanwhile, so the user is told.
    fn test_winners(
        &mut self,
        context: &Context,
        mut winners: BTreeSet<usize>,
        unreplayed: &BTreeSet<usize>,
        holds_up: bool,
    ) -> Result<(), Error> {
        let recorder = context.recorder;
        recorder.read(|ledger| {
            let won = ledger.report().sites.iter().filter(|site| site.best.is_some());
            winners.extend(won.flat_map(|site| &site.kernels));
        });
        let mut changed: Vec<_> =
            winners.iter().copied().filter(|it| self.prover.kernels.contains_key(it)).collect();
        changed.sort_by_key(|kernel| !unreplayed.contains(kernel));
        let is_untested = |kernel: &&usize| !self.sights.contains_key(kernel);
        let least = unreplayed.iter().filter(is_untested).count().min(LEAST_KERNELS);
        let allowance = recorder.elapsed() / ELAPSED_PARTS;
        let affords = least > 0 || !self.has_noticed(&changed) || self.prover.run_time < allowance;
        if changed.iter().any(|it| is_untested(&it)) && self.doubt.is_none() && affords {
            let mut test = || match self.prover.build(context)? {
                Ok(mut built) => self.spoil(context, &mut built, &changed, (allowance, least)),
                Err(_) => Ok(()),
            };
            if holds_up {
                recorder.progress("testing that the output depends on the kernels", 0.9)?;
                recorder.phase("testing the checks", test)?;
            } else {
                test()?;
            }
        }
        winners.retain(|it| matches!(self.sights.get(it), None | Some(Sight::Unknown)));
        if winners.is_empty() || self.doubt.is_some() {
            return Ok(());
        }
        let unreplayed = winners.intersection(unreplayed).count();
        let (severity, comfort) = match unreplayed {
            0 => (Severity::Note, String::new()),
            _ => (Severity::Warning, format!(", and {unreplayed} of those had no other check")),
        };
        let message = format!(
            "for {} of the kernels that got faster, it was not shown one by one that a wrong \
             result would change the program's output{comfort}. A longer --budget tests more of them",
            winners.len()
        );
        recorder.note(UNTESTED_CHECK, severity, None, message)
    }

    fn has_noticed(&self, numbers: &[usize]) -> bool {
        numbers.iter().any(|number| self.sights.get(number) == Some(&Sight::Noticed))
    }

    /// Spoils the untested kernels one by one, `least` of them and then as the allowance lasts. If the
    /// output has noticed none by then, the rest are spoilt together, to show that it can fail at all.
    fn spoil(
        &mut self,
        context: &Context,
        built: &mut Built,
        numbers: &[usize],
        (allowance, least): (Duration, usize),
    ) -> Result<(), Error> {
        let untested: Vec<_> =
            numbers.iter().copied().filter(|it| !self.sights.contains_key(it)).collect();
        let (spent_before, mut left, mut done) = (self.prover.spent, &untested[..], 0);
        while !left.is_empty() && self.doubt.is_none() {
            let (run, build) = (self.prover.run_time, self.prover.build_time);
            let spent = self.prover.spent - spent_before;
            let affords = |time: Duration| spent + time < allowance;
            // Where whole runs are the only check, one last kernel is not left out for want of time.
            let alone = done < least || least > 0 && left.len() == 1 || affords(run);
            let can_fail = self.has_noticed(numbers);
            if !alone && can_fail {
                break;
            }
            let (own, rest) = left.split_at(if alone { 1 } else { left.len() });
            let may_alter = least > 0 || !can_fail || affords(2 * run + build);
            let sight = self.prover.spoil(context, built, own, may_alter)?;
            if own.len() == 1 || matches!(sight, Sight::Blind { .. }) {
                own.iter().try_for_each(|&number| self.record(context, number, sight))?;
            }
            (left, done) = (rest, done + 1);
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
