//! The choices for one part of one structure.

use std::collections::HashSet;
use std::sync::Arc;

use acctune_loops::{Dialect, DialectRules, Gangs, PartSchedule, Placement, Sizes, Structure};
use rand::{Rng, SeedableRng};

use super::estimate::{Launch, gang_count};
use super::limits::{DeviceLimits, threads};
use super::registers::most_threads;
use crate::space::{Choice, Factor, Random};
use crate::spec::Spec;
use crate::spec::expression::Scope;
use crate::spec::read::MOST_GANGS;
use crate::spec::values::{GangValue, Steps, select};

/// Under constraints, a part with more cells than this has its size estimated from as many draws.
const COUNTED: u64 = 1 << 20;

/// What a gang that may not launch adds to a prior. A rewrite can need fewer registers after all.
const SHORT_OF_REGISTERS: f32 = 2.0;

/// What all parts of a space share.
pub(super) struct Setting {
    spec: Spec,
    pub device: DeviceLimits,
    compiler: &'static DialectRules,
    /// Counts that follow the trip count come first, so that placements without one can skip them.
    gangs: Vec<Gangs>,
    per_trip: u64,
    /// Further counts, after those that are listed.
    long: Option<Steps>,
}

impl Setting {
    pub fn new(spec: &Spec, device: &DeviceLimits, dialect: Dialect) -> Self {
        let (long, compiler) = (spec.gangs.long, dialect.capabilities());
        let mut gangs: Vec<_> = (spec.gangs.listed.iter())
            .map(|value| match *value {
                GangValue::Plain(gangs) => gangs,
                GangValue::PerMultiprocessor(each) => {
                    Gangs::Fixed(each.saturating_mul(device.multiprocessors).clamp(1, MOST_GANGS))
                }
            })
            .map(|gangs| match (gangs, compiler.most_constant_gangs) {
                (Gangs::Fixed(count), Some(most)) => Gangs::Fixed(count.min(most)),
                _ => gangs,
            })
            .filter(|gangs| !matches!((gangs, long), (Gangs::Fixed(count), Some(long)) if long.position(*count).is_some()))
            .collect();
        gangs.sort_by_key(|&gangs| Self::order(gangs));
        gangs.dedup();
        let per_trip = gangs.partition_point(|gangs| matches!(gangs, Gangs::PerTrip(_))) as u64;
        Self { spec: spec.clone(), device: *device, compiler, gangs, per_trip, long }
    }

    fn order(gangs: Gangs) -> (u8, i64) {
        match gangs {
            Gangs::PerTrip(each) => (0, -i64::from(each)),
            Gangs::Auto => (1, 0),
            Gangs::Fixed(count) => (2, count.into()),
        }
    }

    fn gang_values(&self) -> u64 {
        self.gangs.len() as u64 + self.long.map_or(0, |long| long.count.into())
    }

    fn gangs_at(&self, index: u64) -> Gangs {
        match (index.checked_sub(self.gangs.len() as u64), self.long) {
            (Some(beyond), Some(long)) => Gangs::Fixed(long.get(beyond)),
            _ => self.gangs[index as usize],
        }
    }

    fn gangs_position(&self, gangs: Gangs) -> Option<u64> {
        match (self.gangs.binary_search_by_key(&Self::order(gangs), |&g| Self::order(g)), gangs) {
            (Ok(index), _) => Some(index as u64),
            (_, Gangs::Fixed(count)) => Some(self.gangs.len() as u64 + self.long?.position(count)?),
            _ => None,
        }
    }
}

/// A placement and a vector length, with the worker counts that share their compile.
#[derive(Clone)]
struct Build {
    placement: usize,
    vector: Option<u32>,
    workers: Vec<Option<u32>>,
    /// The stretch of the gang axis that applies; `None` for a placement without gangs.
    gangs: Option<std::ops::Range<u64>>,
}

impl Build {
    fn gang_values(&self) -> u64 {
        self.gangs.as_ref().map_or(1, |range| range.end - range.start)
    }

    fn cells(&self) -> u64 {
        self.workers.len() as u64 * self.gang_values()
    }
}

#[derive(Clone)]
pub(super) struct PartSpace {
    pub setting: Arc<Setting>,
    structure: Arc<Structure>,
    /// The same with any measured trip counts, which only guesses at the time depend on.
    pub estimated: Arc<Structure>,
    /// Larger gangs are not expected to get their registers.
    pub most_threads: u32,
    part: usize,
    /// The placements that the spec selects.
    placements: Vec<usize>,
    /// In order of placement, vector length and workers.
    builds: Vec<Build>,
    /// Where given, nothing else is contained.
    only: Option<HashSet<PartSchedule>>,
    axes: [u64; 4],
    size: u64,
    pub size_is_exact: bool,
}

/// Why a part has no choices, the least telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lack {
    Placements,
    Sizes,
    Constraints,
}

impl PartSpace {
    pub fn new(
        setting: Arc<Setting>,
        structure: Arc<Structure>,
        part: usize,
    ) -> Result<Self, Lack> {
        let Setting { spec, device, compiler, .. } = &*setting;
        let all = &structure.parts[part].placements;
        let names: Vec<_> = all.iter().map(|placement| placement.name.as_str()).collect();
        let mut placements = select(&spec.placements, &names);
        // A forced length that the spec does not list is taken only for want of any other.
        let listed = |&index: &usize| {
            all[index]
                .forced_vector_length
                .is_none_or(|length| spec.vector_lengths.contains(&length))
        };
        if placements.iter().any(listed) {
            placements.retain(listed);
        }
        let options = |used: bool, values: &[u32]| -> Vec<_> {
            if used { values.iter().copied().map(Some).collect() } else { vec![None] }
        };
        let mut builds = Vec::new();
        for &index in &placements {
            let placement = &all[index];
            let first = if placement.trip_expressible { 0 } else { setting.per_trip };
            let gangs = placement.gang.as_ref().map(|_| first..setting.gang_values());
            let forced = placement.forced_vector_length.as_slice();
            let lengths = if forced.is_empty() { &spec.vector_lengths } else { forced };
            for vector in options(placement.vector.is_some(), lengths) {
                let mut workers = options(placement.worker.is_some(), &spec.workers);
                workers.retain(|&workers| {
                    device.takes(compiler, placement, workers, vector)
                        && threads(workers, vector)
                            <= most_threads(placement, spec.spares_registers)
                });
                let together = if compiler.run_time_sizes { usize::MAX } else { 1 };
                builds.extend(workers.chunks(together).map(|workers| Build {
                    placement: index,
                    vector,
                    workers: workers.to_vec(),
                    gangs: gangs.clone(),
                }));
            }
        }
        builds.retain(|build| build.cells() > 0);
        if builds.is_empty() {
            return Err(if placements.is_empty() { Lack::Placements } else { Lack::Sizes });
        }
        let axes = [
            placements.len() as u64,
            spec.vector_lengths.len() as u64,
            spec.workers.len() as u64,
            setting.gang_values(),
        ];
        let (only, size, size_is_exact) = (None, 0, true);
        let space = Self {
            setting,
            estimated: structure.clone(),
            most_threads: u32::MAX,
            structure,
            part,
            placements,
            builds,
            only,
            axes,
            size,
            size_is_exact,
        };
        space.counted().ok_or(Lack::Constraints)
    }

    /// The same part with only these choices; `None` if it has none of them.
    pub fn restricted(&self, only: HashSet<PartSchedule>) -> Option<Self> {
        Self { only: Some(only), ..self.clone() }.counted()
    }

    /// Sets the size, and drops the builds in which nothing is found.
    fn counted(mut self) -> Option<Self> {
        let cells: u64 = self.builds.iter().map(Build::cells).sum();
        let filtered = !self.setting.spec.constraints.is_empty() || self.only.is_some();
        let draws =
            if cells <= COUNTED { u64::MAX } else { COUNTED / self.builds.len() as u64 + 1 };
        let mut random = Random::seed_from_u64(0);
        let mut exact = true;
        let mut count = |build: u32| {
            let cells = self.cells(build);
            let holds = |&cell: &u64| self.contains(Choice { build, cell });
            if !filtered {
                cells
            } else if cells <= draws {
                (0..cells).filter(holds).count() as u64
            } else {
                exact = false;
                let hits = (0..draws).map(|_| random.random_range(0..cells)).filter(holds).count();
                (hits as f64 / draws as f64 * cells as f64).ceil() as u64
            }
        };
        let counts: Vec<u64> = (0..self.builds()).map(&mut count).collect();
        self.size = counts.iter().sum();
        self.size_is_exact = exact;
        let mut counts = counts.into_iter();
        self.builds.retain(|_| counts.next() != Some(0));
        (self.size > 0).then_some(self)
    }

    pub fn used_placements(&self) -> Vec<usize> {
        let mut used: Vec<_> = self.builds.iter().map(|build| build.placement).collect();
        used.dedup();
        used
    }

    fn placement(&self, index: usize) -> &Placement {
        &self.structure.parts[self.part].placements[index]
    }

    pub fn schedule(&self, choice: Choice) -> PartSchedule {
        let build = &self.builds[choice.build as usize];
        let (row, column) = (choice.cell / build.gang_values(), choice.cell % build.gang_values());
        let gangs = build
            .gangs
            .as_ref()
            .map_or(Gangs::Auto, |range| self.setting.gangs_at(range.start + column));
        let sizes = Sizes { gangs, workers: build.workers[row as usize], vector: build.vector };
        PartSchedule { placement: build.placement, sizes }
    }

    pub fn choice(&self, PartSchedule { placement, sizes }: PartSchedule) -> Option<Choice> {
        let index = self.builds.partition_point(|build| {
            (build.placement, build.vector, build.workers.last())
                < (placement, sizes.vector, Some(&sizes.workers))
        });
        let build = self
            .builds
            .get(index)
            .filter(|build| (build.placement, build.vector) == (placement, sizes.vector))?;
        let row = build.workers.binary_search(&sizes.workers).ok()? as u64;
        let column = match &build.gangs {
            Some(range) => self.setting.gangs_position(sizes.gangs)?.checked_sub(range.start)?,
            None => (sizes.gangs == Gangs::Auto).then_some(0)?,
        };
        let choice = Choice { build: index as u32, cell: row * build.gang_values() + column };
        self.contains(choice).then_some(choice)
    }

    fn launch(&self, choice: Choice) -> Launch<'_> {
        let PartSchedule { placement, sizes } = self.schedule(choice);
        let Setting { device, compiler, .. } = &*self.setting;
        Launch {
            placement: &self.estimated.parts[self.part].placements[placement],
            sizes,
            device,
            compiler,
        }
    }
}

impl Factor for PartSpace {
    fn size(&self) -> u64 {
        self.size
    }

    fn builds(&self) -> u32 {
        self.builds.len() as u32
    }

    fn cells(&self, build: u32) -> u64 {
        self.builds[build as usize].cells()
    }

    fn contains(&self, choice: Choice) -> bool {
        if choice.build >= self.builds() || choice.cell >= self.cells(choice.build) {
            return false;
        }
        let schedule = self.schedule(choice);
        let (placement, sizes) = (self.placement(schedule.placement), schedule.sizes);
        let scope = Scope {
            gangs: sizes.gangs,
            gang_count: gang_count(placement, sizes),
            numbers: [
                sizes.workers.unwrap_or(1),
                sizes.vector.unwrap_or(1),
                placement.collapse,
                self.part as u32 + 1,
                self.structure.parts.len() as u32,
                self.setting.device.multiprocessors,
            ],
            placement: &placement.name,
            structure: &self.structure.name,
        };
        self.only.as_ref().is_none_or(|only| only.contains(&schedule))
            && self.setting.spec.constraints.iter().all(|constraint| constraint.holds(&scope))
    }

    fn axes(&self) -> &[u64] {
        &self.axes
    }

    fn coordinates(&self, choice: Choice) -> Vec<u64> {
        let PartSchedule { placement, sizes } = self.schedule(choice);
        let among = |values: &[u32], value: Option<u32>| {
            value.and_then(|value| values.binary_search(&value).ok()).unwrap_or(0) as u64
        };
        vec![
            self.placements.partition_point(|&other| other < placement) as u64,
            among(&self.setting.spec.vector_lengths, sizes.vector),
            among(&self.setting.spec.workers, sizes.workers),
            self.setting.gangs_position(sizes.gangs).unwrap_or(0),
        ]
    }

    fn at(&self, coordinates: &[u64]) -> Option<Choice> {
        let &[placement, vector, workers, gangs] = coordinates else { return None };
        if coordinates.iter().zip(self.axes).any(|(&position, length)| position >= length) {
            return None;
        }
        let (index, spec) = (self.placements[placement as usize], &self.setting.spec);
        let placement = self.placement(index);
        let length = placement.forced_vector_length.unwrap_or(spec.vector_lengths[vector as usize]);
        let sizes = Sizes {
            gangs: placement.gang.as_ref().map_or(Gangs::Auto, |_| self.setting.gangs_at(gangs)),
            workers: placement.worker.as_ref().map(|_| spec.workers[workers as usize]),
            vector: placement.vector.as_ref().map(|_| length),
        };
        self.choice(PartSchedule { placement: index, sizes })
    }

    fn features(&self, choice: Choice) -> Vec<f32> {
        let placement = self.builds[choice.build as usize].placement as f32;
        std::iter::once(placement).chain(self.launch(choice).features()).collect()
    }

    fn labels(&self) -> usize {
        1
    }

    fn prior(&self, choice: Choice) -> f32 {
        let launch = self.launch(choice);
        let threads = launch.sizes.workers.unwrap_or(1) * launch.sizes.vector.unwrap_or(1);
        launch.prior() + if threads > self.most_threads { SHORT_OF_REGISTERS } else { 0.0 }
    }
}
