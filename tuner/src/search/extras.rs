//! What a race also gathers while the program waits: the winner under other assemblers and
//! register caps, and the counters of the baseline and the Pareto set.

use std::time::{Duration, Instant};

use acctune_cuda::AssembleError;
use acctune_loops::Schedule;
use acctune_results::{Ceiling, Outcome, Severity, Toolchain, Variant, beats, ceiling};
use acctune_spaces::CudaVersions;

use super::messages::{Message, Outbox};
use crate::baseline::Baseline;
use crate::case::Case;
use crate::context::Context;
use crate::decide::{Measured, Tunable, affordable_samples};
use crate::gpu::Replayer;
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::variants::recorded;
use crate::{Error, counters, parallel};

const SAMPLES: u32 = 7;
/// Slower kernels get fewer samples, and the slowest keep their toolchain.
const QUICK: Duration = Duration::from_millis(1);
const TOO_SLOW: Duration = Duration::from_millis(100);
/// Each costs a tenth of a second.
const COUNTED_OF_FRONT: usize = 3;
/// The original and the winner, however long that takes.
const ALWAYS_COUNTED: usize = 2;
/// A register cap that made a kernel this many times slower is not tried with further versions,
/// unless the kernel is quick even so.
const RUINOUS: u64 = 4;

pub struct Extras<'a> {
    pub context: &'a Context<'a>,
    pub baseline: &'a Baseline,
    pub outbox: &'a Outbox,
    pub region: usize,
    pub tunable: &'a Tunable<'a>,
    pub patience: Duration,
}

/// The schedules of a region's Pareto front, fastest first.
pub fn front(context: &Context, tunable: &Tunable) -> Vec<Schedule> {
    context.recorder.read(|ledger| {
        let (kernel, report) = (tunable.found.index, ledger.report());
        let ids = report.kernels[kernel].pareto.iter();
        ids.filter_map(|id| tunable.schedule_of(ledger.variant(kernel, id)?)).collect()
    })
}

impl Extras<'_> {
    /// `cases` have just been raced.
    pub fn gather(&self, cases: &[Case], replayer: &mut Replayer) -> Result<(), Error> {
        let (context, tunable) = (self.context, self.tunable);
        let case = |schedule| cases.iter().find(|case| case.schedule.as_ref() == Some(&schedule));
        let leader = self.outbox.ask(|reply| Message::Leader { region: self.region, reply })?;
        let (winner, original) = (leader.and_then(case), Case::original());
        if let Some(machine) = context.executor.local_machine()
            && self.baseline.capabilities().links_ptx
        {
            self.sweep(machine, winner.unwrap_or(&original), replayer)?;
        }
        if !context.options.counters || replayer.is_broken() {
            return Ok(());
        }
        let others = front(context, tunable).into_iter().filter_map(case);
        let others = others.filter(|it| winner.is_none_or(|winner| winner.name != it.name));
        let all = [&original].into_iter().chain(winner).chain(others.take(COUNTED_OF_FRONT - 1));
        self.count(all, replayer)
    }

    /// Tells the search the least time that the leader's work, or the original's, could take.
    pub fn gauge(&self, leader: &[Case], replayer: &mut Replayer) -> Result<(), Error> {
        let original = Case::original();
        let cases = || leader.iter().chain([&original]);
        // The answer comes once the race is in the journal.
        self.outbox.ask(|reply| Message::Leader { region: self.region, reply })?;
        self.count(cases(), replayer)?;
        let device = self.context.recorder.read(|ledger| ledger.report().run.device.clone());
        let floor = |variant: Variant| {
            let Ceiling { bandwidth, arithmetic } = ceiling(&variant, &device);
            Some((variant.time_ns? as f64 * bandwidth?.max(arithmetic.unwrap_or(0.0))) as u64)
        };
        let floor_ns = cases().filter_map(|case| floor(self.known(case))).min();
        self.outbox.send(Message::Gauged { region: self.region, floor_ns })
    }

    fn count<'c>(
        &self,
        all: impl Iterator<Item = &'c Case>,
        replayer: &mut Replayer,
    ) -> Result<(), Error> {
        let (context, tunable) = (self.context, self.tunable);
        let is_quick =
            |it: &&Case| self.known(it).time_ns.is_some_and(|ns| ns <= counters::SLOWEST_NS);
        let counted: Vec<_> = all.filter(is_quick).cloned().collect();
        let readings = match replayer.count(&counted, ALWAYS_COUNTED)? {
            Ok(readings) => readings,
            Err(why) => return counters::unavailable(context.recorder, &why),
        };
        for (case, launches) in counted.iter().zip(readings) {
            let found = counters::of_launches(&launches);
            counters::record(context.recorder, tunable.found.index, &case.name, found)?;
        }
        counters::record_ceilings(context.recorder, replayer.process.take_ceilings())
    }

    fn known(&self, case: &Case) -> Variant {
        recorded(self.context, self.tunable.found.index, &case.name).unwrap_or_default()
    }

    fn sweep(&self, machine: &Machine, case: &Case, replayer: &mut Replayer) -> Result<(), Error> {
        let known = self.known(case);
        let time = Duration::from_nanos(known.time_ns.unwrap_or(u64::MAX));
        let toolchains = self.toolchains(machine, known.registers.unwrap_or(0))?;
        if toolchains.is_empty() || time > TOO_SLOW {
            return Ok(());
        }
        let objects = replayer.process.objects().to_vec();
        if objects.iter().any(|ptx| acctune_cuda::has_mutable_globals(ptx)) {
            let message = "other CUDA versions and register caps were not tried, because a second \
                           copy of the module would have its own `declare` variables";
            return self.context.recorder.note("no-toolchains", Severity::Note, None, message);
        }
        let samples = if time < QUICK { SAMPLES } else { 2 };
        let began = Instant::now();
        let usual = replayer.measure(case, samples, false, self.patience)?;
        let samples = affordable_samples(samples, began.elapsed() / samples);
        let Some(mut best_ns) = usual.time_ns() else { return Ok(()) };
        let (usual_ns, launches) = (best_ns, &usual.samples[0]);
        let symbols: Vec<&str> = launches.iter().map(|launch| launch.symbol.as_str()).collect();
        let objects: Vec<&str> = objects.iter().map(String::as_str).collect();
        let launcher = machine.launcher(0, self.baseline.capabilities());
        let assembled =
            parallel::map(toolchains, self.context.options.jobs, |(toolchain, settings)| {
                let arch = machine.gpu().compute_capability;
                (
                    toolchain,
                    acctune_cuda::assemble(
                        &objects,
                        arch,
                        &|_| settings.clone(),
                        Some(&symbols),
                        launcher.cache,
                    ),
                )
            });
        let mut ruinous = Vec::new();
        for (toolchain, assembled) in assembled {
            let measurement = match assembled {
                _ if ruinous.contains(&toolchain.max_registers) => continue,
                _ if replayer.is_broken() => break,
                Ok(assembled) => {
                    let case = Case { assembled: Some(assembled), ..case.clone() };
                    replayer.measure(&case, samples, true, self.patience)?
                }
                Err(refusal @ AssembleError::Refused { .. }) => {
                    Measurement::failed(Outcome::BuildFailed, refusal.to_string())
                }
                Err(error) => return Err(error.into()),
            };
            if measurement.time_ns() > Some(RUINOUS * usual_ns.max(QUICK.as_nanos() as u64)) {
                ruinous.extend(toolchain.max_registers.map(Some));
            }
            let best = measurement.time_ns().filter(|&ns| ns < best_ns && beats(ns, usual_ns));
            best_ns = best.unwrap_or(best_ns);
            let measured = Box::new(Measured { case: case.clone(), measurement });
            let (region, best) = (self.region, best.is_some());
            self.outbox.send(Message::Assembled { region, measured, toolchain, best })?;
        }
        Ok(())
    }

    /// Every version with every cap that would bind, and with every optimisation level.
    fn toolchains(
        &self,
        machine: &Machine,
        registers: u32,
    ) -> Result<Vec<(Toolchain, acctune_cuda::Settings)>, Error> {
        let axes = &self.tunable.axes;
        let versions = match &axes.cuda {
            CudaVersions::AllFound => {
                machine.assemblers().iter().map(|it| Some(it.version.to_string())).collect()
            }
            CudaVersions::Listed(listed) if listed.is_empty() => vec![None],
            CudaVersions::Listed(listed) => listed.iter().cloned().map(Some).collect(),
        };
        let with_none = |values: Vec<u32>| {
            [None].into_iter().chain(values.into_iter().map(Some)).collect::<Vec<_>>()
        };
        let caps =
            with_none(axes.max_registers.iter().copied().filter(|&cap| cap < registers).collect());
        let mut toolchains = Vec::new();
        for cuda in versions {
            for (&max_registers, opt_level) in caps.iter().flat_map(|cap| {
                with_none(axes.opt_level.clone()).into_iter().map(move |level| (cap, level))
            }) {
                let toolchain = Toolchain {
                    cuda: cuda.clone(),
                    max_registers,
                    opt_level,
                    ..Toolchain::default()
                };
                match (machine.assembling(&toolchain), &cuda) {
                    (Some(settings), _) if !toolchain.is_default() => {
                        toolchains.push((toolchain, settings))
                    }
                    (None, Some(version)) => {
                        let message = format!(
                            "CUDA {version} was not tried: no ptxas of that version suits this driver. \
                             See `acctune toolchains`"
                        );
                        self.context.recorder.note(
                            "no-toolchains",
                            Severity::Warning,
                            None,
                            message,
                        )?;
                    }
                    _ => {}
                }
            }
        }
        Ok(toolchains)
    }
}
