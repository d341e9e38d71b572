//! One kernel being tuned: its space, its strategy, and all that was measured of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use acctune_loops::{Placement, Plan, Schedule};
use acctune_results::{BASELINE, Counters, Event, Evidence, Method, Severity, Toolchain, Variant};
use acctune_source::SourceFile;
use acctune_spaces::{KernelSpace, Point, ToolchainAxes};
use acctune_strategies::{Observation, Request, Strategy};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::gpu::Proof;
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::parallel::lock;
use crate::searched::Searched;
use crate::sources::RegionId;
use crate::survey::Found;
use crate::timing::Size;
use crate::variants::{self, VariantLog, VariantSource};
use crate::{Error, SearchOptions};

/// How many of an earlier run's best schedules are tried first.
const WARM_START: usize = 12;

pub struct Subject<'a> {
    pub context: &'a Context<'a>,
    pub found: &'a Found,
    pub id: RegionId,
    pub file: &'a SourceFile,
    pub plan: Plan,
    pub space: Arc<KernelSpace>,
    pub axes: ToolchainAxes,
    /// Costliest first; none on the host.
    pub sizes: Vec<Size>,
    /// The user asked for it by name.
    pub named: bool,
    state: Mutex<State>,
}

pub struct State {
    pub method: Method,
    pub strategy: Box<dyn Strategy>,
    /// Points to try before the strategy's.
    pub seeds: Vec<Point>,
    /// All that were handed out for replay.
    asked: Vec<Point>,
    /// How many more variants the budget allows.
    pub quota: usize,
    pub exhausted: bool,
    /// By problem size.
    pub proofs: HashMap<usize, Proof>,
    /// The correct schedules, with the project's own toolchain.
    pub correct: HashMap<Schedule, Timed>,
    pub best_ns: Option<u64>,
    /// What the last race put ahead of the original, best first.
    pub winners: Vec<Schedule>,
    /// Assembler settings that speed up a schedule, or with `None` the region as written.
    pub assembled: Option<(Option<Schedule>, Toolchain)>,
    log: VariantLog,
}

#[derive(Clone, Copy, Debug)]
pub struct Timed {
    pub time_ns: u64,
    pub evidence: Evidence,
}

impl<'a> Subject<'a> {
    /// The inner error says why the region has nothing to try.
    pub fn new(
        context: &'a Context<'a>,
        baseline: &'a Baseline,
        options: &SearchOptions,
        (id, found): (RegionId, &'a Found),
        plan: Plan,
    ) -> Result<Result<Self, String>, Error> {
        let sources = &baseline.sources;
        let spec =
            options.spec.for_kernel(|name| sources.select(name).is_ok_and(|named| named == id));
        let limits = context.machine().map(Machine::limits).unwrap_or_default();
        let space = match KernelSpace::new(&plan.structures, &spec, &limits, baseline.dialect()) {
            Ok(space) => Arc::new(space),
            Err(empty) => return Ok(Err(empty.to_string())),
        };
        let state = State {
            method: Method::Replay,
            strategy: acctune_strategies::strategy(&options.strategy, space.clone(), options.seed)?,
            seeds: Vec::new(),
            asked: Vec::new(),
            quota: usize::MAX,
            exhausted: false,
            proofs: HashMap::new(),
            correct: HashMap::new(),
            best_ns: None,
            winners: Vec::new(),
            assembled: None,
            log: VariantLog::open(context, found.index),
        };
        let (file, sizes, state) =
            (&sources.files[id.file], found.trace.sizes(), Mutex::new(state));
        let (axes, named) = (spec.toolchains, !options.kernels.is_empty());
        let subject = Self { context, found, id, file, plan, space, axes, sizes, named, state };
        subject.warm_start(options);
        match &subject.plan.outputs().not_replayable {
            _ if context.machine().is_none() || !options.replay => {
                subject.use_method(Method::RunPerVariant)?
            }
            Some(why) => subject.fall_back(why)?,
            None => subject.use_method(Method::Replay)?,
        }
        Ok(Ok(subject))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn schedule_of(&self, variant: &Variant) -> Option<Schedule> {
        self.space.schedule_named(&variant.schedule).filter(|_| variant.toolchain.is_default())
    }

    /// Takes over what an unfinished run measured, and counts it against the quota.
    pub fn resume(&self) {
        let mut state = self.state();
        self.context.recorder.read(|ledger| {
            for variant in &ledger.report().kernels[self.found.index].variants {
                if let Some(schedule) = self.schedule_of(variant) {
                    state.learn(self, &schedule, variant);
                    state.quota = state.quota.saturating_sub(1);
                    state.seeds.retain(|seed| self.space.schedule(seed) != schedule);
                }
            }
        });
    }

    fn warm_start(&self, options: &SearchOptions) {
        let region = &self.file.regions[self.id.region];
        let function = region.function.as_ref().map_or("", |function| &function.name);
        let kernels = options.earlier.iter().flat_map(|report| &report.kernels);
        let nearby =
            kernels.filter(|kernel| *self.file.path == *kernel.file && kernel.function == function);
        let Some(kernel) = nearby.min_by_key(|kernel| kernel.line.abs_diff(region.line)) else {
            return;
        };
        let mut timed: Vec<_> =
            kernel.variants.iter().filter(|variant| variant.time_ns.is_some()).collect();
        timed.sort_by_key(|variant| variant.time_ns);
        let points =
            timed.into_iter().filter_map(|variant| self.space.point(&self.schedule_of(variant)?));
        self.state().seeds = points.take(WARM_START).collect();
    }

    fn use_method(&self, method: Method) -> Result<(), Error> {
        self.state().method = method;
        let planned =
            Event::Planned { kernel: self.found.index, method, space_size: self.space.size() };
        self.context.recorder.emit([planned])
    }

    /// Gives replay up for this kernel.
    pub fn fall_back(&self, why: &str) -> Result<(), Error> {
        if !self.replays() {
            return Ok(());
        }
        self.use_method(Method::RunPerVariant)?;
        self.note(
            "no-replay",
            Severity::Note,
            format!("measured with one run per variant, because {why}"),
        )
    }

    pub fn replays(&self) -> bool {
        self.state().method == Method::Replay
    }

    pub fn note(&self, code: &str, severity: Severity, message: String) -> Result<(), Error> {
        let line = self.file.regions[self.id.region].line;
        self.context.recorder.note(code, severity, Some((&self.file.path, line)), message)
    }

    /// The time of one entry as written, at the costliest size.
    pub fn original_time(&self) -> Duration {
        Duration::from_nanos(self.sizes.first().map_or(0, |size| size.time_ns))
    }

    /// The next points to measure, within the quota.
    pub fn ask(&self, request: Request) -> Vec<Point> {
        let mut state = self.state();
        let count = request.count.min(state.quota);
        let seeds = if request.among.is_none() { count.min(state.seeds.len()) } else { 0 };
        let mut points: Vec<_> = state.seeds.drain(..seeds).collect();
        if points.len() < count {
            let asked = state.strategy.ask(&Request { count: count - points.len(), ..request });
            state.exhausted |= asked.is_empty() && request.among.is_none();
            let new: Vec<_> = asked.into_iter().filter(|point| !points.contains(point)).collect();
            points.extend(new);
        }
        state.quota -= points.len();
        if state.method == Method::Replay {
            state.asked.extend(points.iter().cloned());
        }
        points
    }

    /// After a fall-back, puts first in line what replay found fastest and then what it never got
    /// to, and gives them back their share of the quota.
    pub fn take_back(&self) {
        let mut asked = std::mem::take(&mut self.state().asked);
        asked.retain(|point| {
            let id = self.variant_id(Some(&self.space.schedule(point)), &Toolchain::default());
            self.recorded(&id).is_none()
        });
        let mut state = self.state();
        let replayed = state.ranking().into_iter().filter(|it| it.1.evidence < Evidence::Program);
        let mut seeds: Vec<_> =
            replayed.filter_map(|it| self.space.point(it.0)).take(WARM_START).collect();
        state.quota = state.quota.saturating_add(asked.len() + seeds.len());
        seeds.extend(asked.into_iter().chain(std::mem::take(&mut state.seeds)));
        state.seeds = seeds;
    }

    pub fn placements<'s>(&'s self, schedule: &'s Schedule) -> impl Iterator<Item = &'s Placement> {
        let parts = &self.plan.structures[schedule.structure].parts;
        parts.iter().zip(&schedule.parts).map(|(part, chosen)| &part.placements[chosen.placement])
    }

    /// Whether the schedule may round differently. Any change of sizes reorders a reduction.
    pub fn reorders(&self, schedule: &Schedule) -> bool {
        self.placements(schedule).any(|placement| {
            let levels = [&placement.gang, &placement.worker, &placement.vector];
            placement.reorders || levels.into_iter().flatten().any(|spread| spread.reduces)
        })
    }

    pub fn render(&self, schedule: &Schedule) -> Vec<u8> {
        self.plan.render(self.file, schedule)
    }

    /// `None` is the region as written.
    pub fn variant_id(&self, schedule: Option<&Schedule>, toolchain: &Toolchain) -> String {
        variants::variant_id(schedule.map(|it| self.source(it)).as_ref(), toolchain)
    }

    pub fn source(&self, schedule: &Schedule) -> VariantSource {
        VariantSource {
            id: self.space.variant_id(schedule),
            parameters: self.space.parameters(schedule),
            steps: self.space.steps(schedule),
            text: self.render(schedule),
            reorders: self.reorders(schedule),
        }
    }

    pub fn searched(&self) -> Searched<'a> {
        let state = self.state();
        let assembled = state.assembled.clone().map(|(schedule, toolchain)| {
            (self.variant_id(schedule.as_ref(), &Toolchain::default()), toolchain)
        });
        let winners = state.winners.iter().map(|it| self.source(it)).collect();
        Searched { id: self.id, found: self.found, winners, assembled, axes: self.axes.clone() }
    }

    pub fn recorded(&self, id: &str) -> Option<Variant> {
        self.context.recorder.read(|ledger| ledger.variant(self.found.index, id).cloned())
    }

    /// Journals a measurement, which replaces any earlier one, and learns from it.
    pub fn record(
        &self,
        schedule: Option<&Schedule>,
        toolchain: &Toolchain,
        measurement: &Measurement,
        evidence: Evidence,
    ) -> Result<(), Error> {
        let source = schedule.map(|schedule| self.source(schedule));
        let mut state = self.state();
        let variant =
            state.log.record(self.context, source.as_ref(), toolchain, measurement, evidence)?;
        if let Some(schedule) = schedule.filter(|_| toolchain.is_default()) {
            state.learn(self, schedule, &variant);
        }
        Ok(())
    }

    /// The same for a plain build of the whole program.
    pub fn record_whole(&self, schedule: &Schedule, found: &Measurement) -> Result<(), Error> {
        self.record(Some(schedule), &Toolchain::default(), found, Evidence::Program)
    }

    /// Keeps the original's time under replay, with which replayed variants can be compared.
    pub fn record_original(&self, time_ns: u64) -> Result<(), Error> {
        let Some(mut variant) = self.recorded(BASELINE) else { return Ok(()) };
        variant.earlier_ns.insert(Evidence::Replayed, time_ns);
        let kernel = self.found.index;
        self.context.recorder.emit([Event::Measured { kernel, variant: Box::new(variant) }])
    }

    pub fn record_counters(
        &self,
        schedule: Option<&Schedule>,
        counters: Counters,
    ) -> Result<(), Error> {
        let id = self.variant_id(schedule, &Toolchain::default());
        crate::counters::record(self.context.recorder, self.found.index, &id, counters)
    }

    /// The schedules of the Pareto front, fastest first.
    pub fn front(&self) -> Vec<Schedule> {
        self.context.recorder.read(|ledger| {
            let ids = &ledger.report().kernels[self.found.index].pareto;
            ids.iter()
                .filter_map(|id| self.schedule_of(ledger.variant(self.found.index, id)?))
                .collect()
        })
    }
}

impl State {
    fn learn(&mut self, subject: &Subject, schedule: &Schedule, variant: &Variant) {
        match variant.time_ns {
            Some(time_ns) => {
                self.correct
                    .insert(schedule.clone(), Timed { time_ns, evidence: variant.evidence });
                self.best_ns = Some(self.best_ns.map_or(time_ns, |best| best.min(time_ns)));
            }
            None => _ = self.correct.remove(schedule),
        }
        let Some(point) = subject.space.point(schedule) else { return };
        let one_each = subject.plan.launches_in_order(schedule.structure)
            && variant.time_ns.is_some()
            && variant.launches.len() == schedule.parts.len();
        let part_times =
            variant.launches.iter().filter(|_| one_each).map(|launch| launch.time_ns as f64);
        let observation = Observation {
            time: variant.time_ns.map(|time| time as f64),
            part_times: part_times.collect(),
            registers: variant.registers,
            occupancy: variant.occupancy,
        };
        self.strategy.tell(&point, &observation);
    }

    /// The correct schedules, fastest first.
    pub fn ranking(&self) -> Vec<(&Schedule, Timed)> {
        let mut ranking: Vec<_> =
            self.correct.iter().map(|(schedule, timed)| (schedule, *timed)).collect();
        ranking.sort_by_key(|(schedule, timed)| (timed.time_ns, *schedule));
        ranking
    }
}
