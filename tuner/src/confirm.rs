//! Proves the winners in a plain build of the whole program. Only what passes goes into the patch.

use std::collections::BTreeMap;

use acctune_results::{
    BASELINE, Confirmation, Event, Outcome, PATCH_FILE, Program, Severity, Toolchain, Totals,
    Verdict, beats, explain, format_count, write_atomically,
};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::gist;
use crate::measurement::Measurement;
use crate::patched::{Patched, Runs, runs_to_confirm};
use crate::searched::Searched;
use crate::sources::{RegionId, Rewrites};
use crate::variants::{VariantSource, build_name, variant_id};
use crate::{Error, toolchains};

/// How many of a kernel's winners may fail before it stays as written.
const TRIES: usize = 3;
/// A kernel with less of the time gets no second try, which would cost another build and run.
const WORTH_ANOTHER_TRY: f64 = 0.1;

/// A kernel, and the source that the patch gives it.
pub type Choice<'a> = (&'a Searched<'a>, &'a VariantSource);

struct Confirming<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    /// Each region's winners that have not failed yet.
    left: BTreeMap<RegionId, &'a [VariantSource]>,
}

pub fn rewrites(choices: &[Choice]) -> Rewrites {
    choices.iter().map(|(region, source)| (region.id, source.text.clone())).collect()
}

pub fn reorders(choices: &[Choice]) -> bool {
    choices.iter().any(|(_, source)| source.reorders)
}

pub fn name(choices: &[Choice]) -> String {
    build_name(choices.iter().map(|(region, source)| (region.found.index, *source)))
}

/// Decides every region, and writes the patch.
pub fn confirm<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    regions: &'a [Searched<'a>],
) -> Result<(), Error> {
    let left = regions.iter().map(|it| (it.id, &it.winners[..it.winners.len().min(TRIES)]));
    let mut confirming = Confirming { context, baseline, left: left.collect() };
    let mut attempt = 0;
    let (choices, proof) = loop {
        let first = |region: &'a Searched<'a>| Some((region, confirming.left[&region.id].first()?));
        let choices: Vec<Choice> = regions.iter().filter_map(first).collect();
        if choices.is_empty() {
            break (choices, None);
        }
        context.recorder.progress("confirming the patch in a plain build", 0.92)?;
        match confirming.try_patch(&choices)? {
            Ok((patched, runs)) => {
                if confirming.all_gain(&choices, &runs, attempt)? {
                    break (choices, Some((patched, runs)));
                }
            }
            Err(failure) => confirming.reject_culprits(&choices, failure)?,
        }
        attempt += 1;
    };

    let on_gpu = context.machine().is_some();
    let before = Totals {
        span_ns: on_gpu.then_some(baseline.program.span_ns),
        kernel_ns: on_gpu.then_some(baseline.program.kernel_ns),
        wall_ns: baseline.program.wall_ns,
    };
    let mut confirmation = Confirmation { before, after: before, ..Confirmation::default() };
    if let Some((_, runs)) = &proof {
        for (region, source) in &choices {
            region.record(context, Some(source), &Toolchain::default(), &runs.of(region.id))?;
        }
        (confirmation.outcome, confirmation.after) = (runs.answer.outcome, runs.totals());
        confirmation.values_compared = baseline.reference.values();
        crate::rounding::explain_patch(context, baseline, &choices, &runs.answer)?;
    }
    for region in regions {
        decide(
            context,
            region,
            choices.iter().find(|(own, _)| own.id == region.id).map(|(_, source)| *source),
        )?;
    }
    write_atomically(
        &context.recorder.folder().join(PATCH_FILE),
        &baseline.sources.patch(&rewrites(&choices)),
    )?;
    toolchains::confirm(context, baseline, regions, &choices, proof, &mut confirmation)?;
    if choices.is_empty() && confirmation.with_toolchain.is_none() {
        return Ok(());
    }
    context.recorder.emit([Event::Confirmed(confirmation)])
}

impl<'a> Confirming<'a> {
    fn drop_first(&mut self, region: &Searched) {
        self.left.entry(region.id).and_modify(|left| *left = &left[1..]);
    }

    fn warn(&self, region: &Searched, message: String) -> Result<(), Error> {
        let (file, region) = self.baseline.sources.get(region.id);
        let at = Some((file.path.as_path(), region.line));
        self.context.recorder.note("unconfirmed", Severity::Warning, at, message)
    }

    /// The inner error says why the patch will not do.
    fn try_patch(
        &self,
        choices: &[Choice],
    ) -> Result<Result<(Patched<'a>, Runs), Measurement>, Error> {
        let baseline = self.baseline;
        let mut patched = match Patched::build(
            self.context,
            baseline,
            &name(choices),
            rewrites(choices),
            &baseline.build_options(),
        )? {
            Ok(patched) => patched,
            Err(log) => return Ok(Err(Measurement::failed(Outcome::BuildFailed, gist(&log)))),
        };
        let runs = patched.run(runs_to_confirm(baseline), reorders(choices), None)?;
        Ok(if !runs.answer.outcome.is_correct() {
            Err(runs.answer)
        } else if copies_cost_the_gain(&baseline.program, &runs.program) {
            Err(Measurement::failed(
                Outcome::Wrong,
                "it copies more data than the original, which costs more than it gains",
            ))
        } else {
            Ok((patched, runs))
        })
    }

    /// Drops the schedules that the whole program does not bear out. After the first attempt a tie
    /// may stay, or noise would keep a large patch from ever settling.
    fn all_gain(&mut self, choices: &[Choice], runs: &Runs, attempt: usize) -> Result<bool, Error> {
        let mut all = true;
        for (region, source) in choices {
            let (before, after) = match &runs.regions {
                Some(_) => (
                    region.found.trace.total_ns(),
                    runs.trace(region.id).map_or(u64::MAX, |trace| trace.total_ns()),
                ),
                None => (
                    self.baseline.program.wall_ns,
                    runs.program.wall_ns + host_noise(runs.program.wall_ns),
                ),
            };
            let share = before as f64 / self.baseline.program.kernel_ns.max(before) as f64;
            let minor = share < WORTH_ANOTHER_TRY;
            if beats(after, before) || (attempt > 0 && minor && after <= before) {
                continue;
            }
            all = false;
            region.record(
                self.context,
                Some(source),
                &Toolchain::default(),
                &runs.of(region.id),
            )?;
            // Its runners-up were no faster in replay, so they only have a chance if replay misled.
            if minor || runs.regions.is_none() || !beats(before, after) {
                self.left.insert(region.id, &[]);
            } else {
                self.drop_first(region);
            }
        }
        Ok(all)
    }

    /// Finds by halving which of the choices make a patch fail. Where each half passes alone, the
    /// kernels that matter least give way.
    fn reject_culprits(&mut self, choices: &[Choice], failure: Measurement) -> Result<(), Error> {
        if let [(region, source)] = choices {
            region.record(self.context, Some(source), &Toolchain::default(), &failure)?;
            self.drop_first(region);
            let (id, why) = (&source.id, failure.detail.unwrap_or_default());
            let message =
                format!("variant {id} failed in the whole program and was dropped: {why}");
            return self.warn(region, message);
        }
        let (first, second) = choices.split_at(choices.len() / 2);
        let mut found = false;
        for half in [first, second] {
            if let Err(failure) = self.try_patch(half)? {
                self.reject_culprits(half, failure)?;
                found = true;
            }
        }
        for (region, _) in second.iter().filter(|_| !found) {
            self.left.insert(region.id, &[]);
            let why = failure.detail.as_deref().unwrap_or_default();
            self.warn(
                region,
                format!(
                    "left as written, because its best variant fails together with others: {why}"
                ),
            )?;
        }
        Ok(())
    }
}

/// How much a whole run's time on a CPU varies by itself, far more than a kernel's on a GPU.
fn host_noise(wall_ns: u64) -> u64 {
    wall_ns / 5 + 20_000_000
}

/// The time of copies varies too much to compare, so added bytes are priced at the baseline's rate.
fn copies_cost_the_gain(before: &Program, after: &Program) -> bool {
    let bytes = |program: &Program| {
        (program.transfers.to_device_bytes + program.transfers.to_host_bytes) as f64
    };
    let added = bytes(after) / bytes(before).max(1.0) - 1.0;
    // Argument blocks grow with the number of kernels, and take no time to speak of.
    let substantial = bytes(after) - bytes(before) > 16e6;
    substantial
        && added * before.transfers.time_ns as f64
            > before.kernel_ns.saturating_sub(after.kernel_ns) as f64
}

fn decide(
    context: &Context,
    region: &Searched,
    chosen: Option<&VariantSource>,
) -> Result<(), Error> {
    let id = variant_id(chosen, &Toolchain::default());
    let (verdict, reason) = context.recorder.read(|ledger| {
        let (report, index) = (ledger.report(), region.found.index);
        let kernel = &report.kernels[index];
        let others = || kernel.variants.iter().filter(|variant| variant.id != BASELINE);
        let correct = others().filter(|variant| variant.outcome.is_correct()).count();
        match (chosen.and(ledger.variant(index, &id)), others().next()) {
            (Some(winner), _) => {
                (Verdict::Faster, explain(kernel, &kernel.baseline, winner, &report.run.device))
            }
            (None, None) => (Verdict::NotTuned, "the budget ended before its turn".to_owned()),
            (None, Some(first)) if correct == 0 => (
                Verdict::NotTuned,
                format!(
                    "no variant ran correctly; the first: {}",
                    first.detail.as_deref().unwrap_or_default()
                ),
            ),
            (None, Some(_)) => (
                Verdict::AlreadyBest,
                format!(
                    "none of {} correct variants was confirmed as faster by more than the noise",
                    format_count(correct as u64)
                ),
            ),
        }
    });
    context.recorder.emit([Event::Decided {
        kernel: region.found.index,
        verdict,
        best: id,
        reason,
    }])
}
