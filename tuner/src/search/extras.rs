//! What the last race also gathers while the program waits: the winner under other assemblers and
//! register caps, and the counters of the baseline and the Pareto set.

use std::time::Duration;

use acctune_cuda::AssembleError;
use acctune_loops::Schedule;
use acctune_results::{Evidence, Outcome, Severity, Toolchain, beats};
use acctune_spaces::CudaVersions;

use super::Subject;
use super::entry::{Entry, case};
use crate::baseline::Baseline;
use crate::gpu::{Case, Replayer};
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::{Error, counters, parallel};

/// Kernels with a smaller share of the time get neither, unless they are tuned alone.
const LEAST_SHARE: f64 = 0.03;
const SAMPLES: u32 = 7;
/// Slower kernels get fewer samples, and the slowest keep their toolchain.
const QUICK: Duration = Duration::from_millis(1);
const TOO_SLOW: Duration = Duration::from_millis(100);
/// Each costs a tenth of a second.
pub const COUNTED_OF_FRONT: usize = 3;

pub struct Extras<'a> {
    subject: &'a Subject<'a>,
    baseline: &'a Baseline,
}

impl<'a> Extras<'a> {
    pub fn new(subject: &'a Subject<'a>, baseline: &'a Baseline) -> Self {
        Self { subject, baseline }
    }

    /// `schedules` are the trial's units, and `winner` is the best of them, if it beats the original.
    pub fn gather(
        &self,
        schedules: &[Schedule],
        winner: Option<usize>,
        entry: &Entry,
        replayer: &mut Replayer,
    ) -> Result<(), Error> {
        let subject = self.subject;
        let share = subject.found.trace.total_ns() as f64 / self.baseline.program.kernel_ns as f64;
        let Some(machine) =
            subject.context.machine().filter(|_| share >= LEAST_SHARE || subject.named)
        else {
            return Ok(());
        };
        let pick = |unit: Option<usize>| match unit {
            Some(unit) => (Some(&schedules[unit]), case(subject, unit, &schedules[unit], false)),
            None => (None, Case::original()),
        };
        if self.baseline.capabilities().links_ptx {
            self.sweep(machine, pick(winner), entry, replayer)?;
        }
        if !subject.context.options.counters || replayer.is_broken() {
            return Ok(());
        }
        let front = subject
            .front()
            .into_iter()
            .filter_map(|it| schedules.iter().position(|own| *own == it));
        let others = front.filter(|unit| Some(*unit) != winner).take(COUNTED_OF_FRONT - 1);
        let is_quick = |(schedule, _): &(Option<&Schedule>, Case)| {
            let known = subject.recorded(&subject.variant_id(*schedule, &Toolchain::default()));
            known.and_then(|it| it.time_ns).is_some_and(|time| time <= counters::SLOWEST_NS)
        };
        let units = [None].into_iter().chain(winner.into_iter().chain(others).map(Some));
        let (counted, cases): (Vec<_>, Vec<_>) = units.map(pick).filter(is_quick).unzip();
        let readings = match replayer.count(&cases)? {
            Ok(readings) => readings,
            Err(why) => return counters::unavailable(subject.context.recorder, &why),
        };
        for (schedule, launches) in counted.into_iter().zip(readings) {
            subject.record_counters(schedule, counters::of_launches(&launches))?;
        }
        counters::record_ceilings(subject.context.recorder, replayer.execution.ceilings.take())
    }

    fn sweep(
        &self,
        machine: &Machine,
        (schedule, case): (Option<&Schedule>, Case),
        entry: &Entry,
        replayer: &mut Replayer,
    ) -> Result<(), Error> {
        let subject = self.subject;
        let known = subject
            .recorded(&subject.variant_id(schedule, &Toolchain::default()))
            .unwrap_or_default();
        let time = Duration::from_nanos(known.time_ns.unwrap_or(u64::MAX));
        let toolchains = self.toolchains(machine, known.registers.unwrap_or(0))?;
        if toolchains.is_empty() || time > TOO_SLOW {
            return Ok(());
        }
        let objects = replayer.execution.objects.clone();
        if objects.iter().any(|ptx| acctune_cuda::has_mutable_globals(ptx)) {
            let message = "other CUDA versions and register caps were not tried, because a second \
                           copy of the module would have its own `declare` variables";
            return subject.context.recorder.note("no-toolchains", Severity::Note, None, message);
        }
        let samples = if time < QUICK { SAMPLES } else { 2 };
        let usual = replayer.measure(&case, samples, false, entry.patience)?;
        let Some(mut best_ns) = usual.time_ns() else { return Ok(()) };
        let (usual_ns, launches) = (best_ns, &usual.samples[0]);
        let symbols: Vec<&str> = launches.iter().map(|launch| launch.symbol.as_str()).collect();
        let objects: Vec<&str> = objects.iter().map(String::as_str).collect();
        let launcher = machine.launcher(0, self.baseline.capabilities());
        let assembled =
            parallel::map(toolchains, subject.context.options.jobs, |(toolchain, settings)| {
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
        for (toolchain, assembled) in assembled {
            let measurement = match assembled {
                _ if replayer.is_broken() => break,
                Ok(assembled) => {
                    let case = Case { assembled: Some(assembled), ..case.clone() };
                    replayer.measure(&case, samples, true, entry.patience)?
                }
                Err(refusal @ AssembleError::Refused { .. }) => {
                    Measurement::failed(Outcome::BuildFailed, refusal.to_string())
                }
                Err(error) => return Err(error.into()),
            };
            subject.record(schedule, &toolchain, &measurement, Evidence::Replayed)?;
            if let Some(time) =
                measurement.time_ns().filter(|&time| time < best_ns && beats(time, usual_ns))
            {
                best_ns = time;
                subject.state().assembled = Some((schedule.cloned(), toolchain));
            }
        }
        Ok(())
    }

    /// Every version with every cap that would bind, and with every optimisation level.
    fn toolchains(
        &self,
        machine: &Machine,
        registers: u32,
    ) -> Result<Vec<(Toolchain, acctune_cuda::Settings)>, Error> {
        let axes = &self.subject.axes;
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
                        self.subject.context.recorder.note(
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
