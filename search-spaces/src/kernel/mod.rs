//! The schedules of one region.

mod estimate;
mod limits;
mod names;
mod part;
mod registers;
mod rewrites;

use std::sync::Arc;

use acctune_loops::{Dialect, Schedule, Structure};

use crate::space::{Factor, Point, Space};
use crate::spec::Spec;
use crate::spec::values::select;
pub use limits::DeviceLimits;
use part::{Lack, PartSpace, Setting};

/// The most names that an error lists.
const LISTED: usize = 24;

/// The schedules of a region that a spec allows, and that compiler and device take unchanged.
pub struct KernelSpace {
    structures: Vec<Arc<Structure>>,
    /// The structures that have points, each with its index in `structures`.
    live: Vec<(usize, Vec<PartSpace>)>,
}

/// Why a region has no schedule to try.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EmptySpace {
    #[error("the region cannot be rewritten")]
    NoStructures,
    #[error("the space's `structure` fits none of this kernel's; choose from {0}")]
    Structures(String),
    #[error(
        "the space's `placement` fits none of this kernel's, or not all its parts; choose from {0}"
    )]
    Placements(String),
    #[error(
        "the compiler takes none of the space's sizes; `vector_length` must be a multiple of 32, \
         `num_workers` times that at most 1024, and `num_gangs` may follow `trip` only where the \
         trip count can be written before the region"
    )]
    Sizes,
    #[error("no schedule was found that meets the space's constraints; loosen them")]
    Constraints,
}

fn listing<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let mut quoted: Vec<String> = Vec::new();
    for name in names.map(|name| format!("\"{name}\"")) {
        if quoted.len() == LISTED {
            return quoted.join(", ") + " and the others that `acctune variants` lists";
        }
        if !quoted.contains(&name) {
            quoted.push(name);
        }
    }
    quoted.join(", ")
}

impl KernelSpace {
    /// What `sm` stands for.
    pub fn multiprocessors(&self) -> u32 {
        self.live[0].1[0].setting.device.multiprocessors
    }

    /// `spec` is this kernel's own, from [`Spec::for_kernel`].
    pub fn new(
        structures: &[Structure],
        spec: &Spec,
        device: &DeviceLimits,
        dialect: Dialect,
    ) -> Result<Self, EmptySpace> {
        let setting = Arc::new(Setting::new(spec, device, dialect));
        let names: Vec<_> = structures.iter().map(|structure| structure.name.as_str()).collect();
        let selected = select(&spec.structures, &names);
        let structures: Vec<_> = structures.iter().cloned().map(Arc::new).collect();
        let (mut live, mut lack) = (Vec::new(), None);
        for &index in &selected {
            let parts: Result<Vec<_>, _> = (0..structures[index].parts.len())
                .map(|part| PartSpace::new(setting.clone(), structures[index].clone(), part))
                .collect();
            match parts {
                Ok(parts) if parts.is_empty() => {}
                Ok(parts) => live.push((index, parts)),
                Err(why) => lack = lack.max(Some(why)),
            }
        }
        if !live.is_empty() {
            return Ok(Self { structures, live });
        }
        Err(match lack {
            None if structures.is_empty() => EmptySpace::NoStructures,
            None => {
                EmptySpace::Structures(listing(structures.iter().map(|structure| &structure.name)))
            }
            Some(Lack::Placements) => {
                let parts = selected.iter().flat_map(|&index| &structures[index].parts);
                let placements = parts.flat_map(|part| &part.placements);
                EmptySpace::Placements(listing(placements.map(|placement| &placement.name)))
            }
            Some(Lack::Sizes) => EmptySpace::Sizes,
            Some(Lack::Constraints) => EmptySpace::Constraints,
        })
    }

    /// The schedule of one of this space's points. Its indices are into the structures given to
    /// [`Self::new`].
    pub fn schedule(&self, point: &Point) -> Schedule {
        let (structure, parts) = &self.live[point.structure];
        let parts = parts.iter().zip(&point.parts).map(|(part, &choice)| part.schedule(choice));
        Schedule { structure: *structure, parts: parts.collect() }
    }

    /// `None` for a schedule that is not in the space.
    pub fn point(&self, schedule: &Schedule) -> Option<Point> {
        let structure = self.live.iter().position(|(index, parts)| {
            *index == schedule.structure && parts.len() == schedule.parts.len()
        })?;
        let parts = self.live[structure].1.iter().zip(&schedule.parts);
        let parts = parts.map(|(part, &chosen)| part.choice(chosen)).collect::<Option<_>>()?;
        Some(Point { structure, parts })
    }

    /// How many points there are, saturating.
    pub fn size(&self) -> u64 {
        Space::size(self)
    }

    /// False where constraints apply to more choices than can be counted, so that a sample stands
    /// for them.
    pub fn size_is_exact(&self) -> bool {
        self.live.iter().flat_map(|(_, parts)| parts).all(|part| part.size_is_exact)
    }

    /// The index, among the structures given to [`Self::new`], of one of [`Space::structures`].
    pub fn structure_index(&self, structure: usize) -> usize {
        self.live[structure].0
    }

    /// The placements that a part of one of [`Space::structures`] takes, as indices into its own.
    pub fn placements(&self, structure: usize, part: usize) -> Vec<usize> {
        self.live[structure].1[part].used_placements()
    }

    /// The same points, with priors by `structures`: those given to [`Self::new`], but with more
    /// trip counts known. Gangs of more than `most_threads` are expected to lack registers.
    pub fn estimating(&self, structures: Vec<Structure>, most_threads: u32) -> Self {
        let structures: Vec<_> = structures.into_iter().map(Arc::new).collect();
        let mut live = self.live.clone();
        for (index, parts) in &mut live {
            for part in parts {
                (part.estimated, part.most_threads) = (structures[*index].clone(), most_threads);
            }
        }
        Self { structures: self.structures.clone(), live }
    }

    /// The part of this space in which each part takes only the choices that it has in `schedules`.
    pub fn restricted(&self, schedules: &[Schedule]) -> Option<Self> {
        let live: Vec<_> = (self.live.iter())
            .filter_map(|(index, parts)| {
                let own = schedules.iter().filter(|schedule| schedule.structure == *index);
                let parts = parts.iter().enumerate().map(|(at, part)| {
                    part.restricted(
                        own.clone()
                            .filter_map(|schedule| schedule.parts.get(at).copied())
                            .collect(),
                    )
                });
                Some((*index, parts.collect::<Option<_>>()?))
            })
            .collect();
        (!live.is_empty()).then(|| Self { structures: self.structures.clone(), live })
    }
}

impl Space for KernelSpace {
    fn structures(&self) -> usize {
        self.live.len()
    }

    fn parts(&self, structure: usize) -> usize {
        self.live[structure].1.len()
    }

    fn factor(&self, structure: usize, part: usize) -> &dyn Factor {
        &self.live[structure].1[part]
    }
}
