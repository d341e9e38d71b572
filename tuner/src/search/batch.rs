//! Puts many variants of many kernels into trial builds, builds those side by side, and runs them.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use acctune_loops::Schedule;
use acctune_results::{Evidence, Outcome, Toolchain};
use acctune_spaces::Point;

use super::script::Scripted;
use super::{Subject, knobs};
use crate::Error;
use crate::baseline::Baseline;
use crate::cluster::{Slurm, Trial};
use crate::context::Context;
use crate::executor::{Built, gist};
use crate::gpu::{TrialRegion, Visitor};
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::parallel::{self, lock};
use crate::sources::Rewrites;

/// One copy of a region in a trial.
#[derive(Clone, Debug)]
pub struct Unit {
    pub schedule: Schedule,
    /// Its gang and worker counts are set at run time.
    pub open: bool,
    /// What to screen with it.
    pub points: Vec<Point>,
}

/// One kernel's share of a trial. Its cases are numbered in the order of its units.
#[derive(Clone)]
pub struct Assignment<'a> {
    pub subject: &'a Subject<'a>,
    pub units: Vec<Unit>,
}

pub type Batch<'a> = Vec<Assignment<'a>>;

/// Deals the units out to `count` batches, each of which keeps their order. The batches grow in
/// size, so that the later ones are still building while the first are measured.
pub fn deal(assignments: Vec<Assignment>, count: usize) -> Vec<Batch> {
    let mut batches: Vec<Batch> = vec![Vec::new(); count];
    let mut dealt = vec![0; count];
    for Assignment { subject, units } in assignments {
        let mut hands = vec![Vec::new(); count];
        for unit in units {
            let fullness = |batch: &usize| f64::from(dealt[*batch] + 1) / (*batch + 1) as f64;
            let next = (0..count).min_by(|a, b| fullness(a).total_cmp(&fullness(b))).unwrap_or(0);
            hands[next].push(unit);
            dealt[next] += 1;
        }
        for (batch, units) in batches.iter_mut().zip(hands).filter(|(_, units)| !units.is_empty()) {
            batch.push(Assignment { subject, units });
        }
    }
    batches.retain(|batch| !batch.is_empty());
    batches
}

#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub context: &'a Context<'a>,
    pub machine: &'a Machine,
    pub baseline: &'a Baseline,
    /// It runs beside another round, whose time covers it.
    pub aside: bool,
}

#[derive(Default)]
struct Clock {
    first_build: Option<Instant>,
    trials: usize,
}

/// What to do with a batch once it is built.
type Then<'t, 'a> = &'t (dyn Fn(Batch<'a>, Built<'a>) -> Result<(), Error> + Sync);

impl<'a> Round<'a> {
    /// Measures the batches, each with the visitors that `visitor` makes.
    pub fn run<V: Visitor + Scripted>(
        &self,
        batches: Vec<Batch<'a>>,
        visitor: &(impl Fn(Assignment<'a>) -> V + Sync),
    ) -> Result<(), Error> {
        let (began, clock) = (Instant::now(), Mutex::<Clock>::default());
        let visitors = |batch: Batch<'a>| batch.into_iter().map(visitor).collect::<Vec<V>>();
        let result = match self.context.executor.slurm() {
            None => self.all(batches, &|batch, slot| self.here(visitors(batch), slot, &clock)),
            Some(remote) => self.build_all(batches).and_then(|built| {
                lock(&clock).first_build = Some(Instant::now());
                let trials = built.into_iter().map(|(batch, slot)| (visitors(batch), slot));
                self.on_cluster(remote, trials.collect())
            }),
        };
        if !self.aside {
            let built = lock(&clock).first_build.unwrap_or_else(Instant::now);
            self.context.recorder.spent("building variants", built - began);
            self.context.recorder.spent("measuring variants", built.elapsed());
        }
        result
    }

    fn all(&self, batches: Vec<Batch<'a>>, then: Then<'_, 'a>) -> Result<(), Error> {
        let one = |mut batch: Batch<'a>| {
            batch.retain(|assignment| assignment.subject.replays());
            if batch.is_empty() {
                return Ok(());
            }
            match self.build(&batch)? {
                Ok(slot) => then(batch, slot),
                Err(log) => self.all(self.narrow(batch, &log)?, then),
            }
        };
        parallel::map(batches, self.context.options.jobs, one).into_iter().collect()
    }

    fn here(
        &self,
        mut visitors: Vec<impl Visitor>,
        mut slot: Built,
        clock: &Mutex<Clock>,
    ) -> Result<(), Error> {
        let gpu = {
            let mut clock = lock(clock);
            clock.first_build.get_or_insert_with(Instant::now);
            clock.trials += 1;
            // A program of several processes may count on seeing several GPUs.
            if self.baseline.processes == 1 { clock.trials - 1 } else { 0 }
        };
        let ceilings = self
            .context
            .recorder
            .read(|ledger| ledger.report().run.device.peak_bytes_per_second.is_none());
        let (capabilities, patience) = (self.baseline.capabilities(), self.baseline.patience());
        self.machine.replay(gpu, capabilities, ceilings, &mut visitors, patience, || {
            Ok(slot.run_command()?)
        })
    }

    fn build_all(&self, batches: Vec<Batch<'a>>) -> Result<Vec<(Batch<'a>, Built<'a>)>, Error> {
        let built = Mutex::new(Vec::new());
        self.all(batches, &|batch, slot| {
            lock(&built).push((batch, slot));
            Ok(())
        })?;
        Ok(std::mem::take(&mut lock(&built)))
    }

    /// Sends the trials off as one job array, and keeps all that comes back even if some fail.
    fn on_cluster(
        &self,
        remote: &Slurm,
        mut built: Vec<(Vec<impl Scripted>, Built)>,
    ) -> Result<(), Error> {
        let trials = built.iter_mut().map(|(visitors, slot)| Trial {
            slot,
            scripts: visitors.iter().map(Scripted::scripts).collect(),
        });
        let played = remote.replay(
            trials.collect(),
            self.baseline.capabilities(),
            self.baseline.patience(),
        )?;
        let adopt = |((mut visitors, _), played): ((Vec<_>, _), Result<Vec<Vec<_>>, Error>)| {
            for (visitor, scripts) in visitors.iter_mut().zip(played?) {
                for (size, script) in scripts.into_iter().enumerate() {
                    Scripted::adopt(visitor, size, script)?;
                }
            }
            Ok(())
        };
        built.into_iter().zip(played).map(adopt).collect::<Vec<_>>().into_iter().collect()
    }

    fn build(&self, batch: &[Assignment]) -> Result<Result<Built<'a>, String>, Error> {
        let mut copies = 0;
        let trial = |Assignment { subject, units }: &Assignment| {
            let Subject { plan, file, .. } = subject;
            let mut copy = || {
                copies += 1;
                copies
            };
            let original = plan.original_trial(file, copy());
            let render = |unit: &Unit| {
                let open = unit.open.then(|| knobs::open_sizes(file.language, &unit.schedule));
                plan.render_trial(file, &unit.schedule, open.as_deref(), copy())
            };
            let region = TrialRegion {
                language: file.language,
                number: subject.found.index as u32,
                outputs: &plan.outputs().outputs,
                original: &original,
                variants: &units.iter().map(render).collect::<Vec<_>>(),
            };
            (subject.id, region.text())
        };
        let rewrites: Rewrites = batch.iter().map(trial).collect();
        let mut overlay = self.baseline.overlay(&rewrites);
        for file in &self.baseline.sources.files {
            if let Some(bytes) = overlay.get_mut(&file.path) {
                crate::gpu::complete_file(file.language, bytes);
            }
        }
        self.context.build("trial", &overlay, &self.baseline.build_options())
    }

    /// Splits a batch that does not build, until the fault lies with one variant or with the
    /// trial around one region.
    fn narrow(&self, mut batch: Batch<'a>, log: &str) -> Result<Vec<Batch<'a>>, Error> {
        if batch.len() > 1 {
            let second = batch.split_off(batch.len() / 2);
            return Ok(vec![batch, second]);
        }
        let Some(Assignment { subject, mut units }) = batch.pop() else { return Ok(Vec::new()) };
        if subject.state().proofs.is_empty()
            && let Err(log) = self.build(&[Assignment { subject, units: Vec::new() }])?
        {
            subject.fall_back(&format!("its trial does not build: {}", gist(&log)))?;
        } else if units.len() > 1 {
            let second = units.split_off(units.len() / 2);
            return Ok([units, second].map(|units| vec![Assignment { subject, units }]).into());
        } else if let Some(unit) = units.first() {
            let failure = Measurement::failed(Outcome::BuildFailed, gist(log));
            let others = unit.points.iter().skip(1).map(|point| subject.space.schedule(point));
            for schedule in [unit.schedule.clone()].into_iter().chain(others) {
                subject.record(
                    Some(&schedule),
                    &Toolchain::default(),
                    &failure,
                    Evidence::Screened,
                )?;
            }
        }
        Ok(Vec::new())
    }

    /// What it costs to start a trial and bring it to these kernels, apart from other trials.
    pub fn start_cost(&self, subjects: &[&Subject]) -> Duration {
        let program = &self.baseline.program;
        let reached = |subject: &&Subject| {
            let entries = subject.found.trace.hottest().map_or(1, |kernel| kernel.count);
            let entry = subject.sizes.first().map_or(0, |size| size.entries[0]);
            entry as f64 / entries as f64
        };
        let working = Duration::from_nanos(
            program.wall_ns.saturating_sub(program.startup_ns + program.kernel_ns),
        );
        let kernels = Duration::from_nanos(program.kernel_ns)
            .mul_f64(subjects.iter().map(reached).fold(0.0, f64::max));
        let originals: Duration = subjects.iter().map(|subject| subject.original_time()).sum();
        // The rest of a plain start is the driver compiling the program, which a trial skips.
        const CONTEXT: Duration = Duration::from_millis(400);
        Duration::from_nanos(program.startup_ns).min(CONTEXT) + working / 2 + kernels + originals
    }
}
