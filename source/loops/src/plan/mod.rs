//! The legal schedules of a region.

mod arrays;
mod clauses;
mod collapse;
mod construct;
mod fission;
mod host;
mod interchange;
mod layout;
mod limits;
mod part;
mod placements;
mod planner;
mod refusals;
mod rewrite;
mod surround;
mod untouched;

use std::fmt;
use std::sync::Arc;

use acctune_source::SourceFile;
use serde::Serialize;

use crate::analysis::{Conflict, Race};
use crate::write::{Form, Piece, Style, make_unique};
use crate::{Dialect, OpenSizes, Outputs, Schedule, Structure};

/// How much may be done to a region. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// It can be measured, but not changed.
    Profile,
    /// Its numbers of gangs, workers and lanes can change.
    Sizes,
    /// Gang, worker and vector can move between its loops.
    Remap,
    /// Its loops can be split, swapped or rewritten.
    Restructure,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["profile", "sizes", "remap", "restructure"][self as usize]
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A transformation that is not offered, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// Such as "run the `k` loop on line 40 in parallel".
    pub what: String,
    /// It is known to be wrong, rather than not known to be right.
    pub proven: bool,
    pub conflict: Conflict,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot {}, because {}", self.what, self.conflict)
    }
}

/// A region's level, without its schedules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assessment {
    pub level: Level,
    /// What keeps it from a higher level.
    pub held_back: Vec<String>,
}

/// How one structure is written.
#[derive(Clone, Debug)]
struct Recipe {
    pieces: Vec<Piece>,
    /// For each part, one form for each placement.
    forms: Vec<Arc<Vec<Form>>>,
    /// Each part is launched exactly once, in order.
    straight: bool,
}

/// Everything that may be chosen for a region, and the means to write it.
///
/// The methods that take a file must be given the one that the plan was made from.
#[derive(Clone, Debug)]
pub struct Plan {
    pub level: Level,
    /// What keeps the region from a higher level.
    pub held_back: Vec<String>,
    /// The one nearest to the region as written comes first. Empty at [`Level::Profile`].
    pub structures: Vec<Structure>,
    pub refusals: Vec<Refusal>,
    /// The region as written has this race, and so is not tuned.
    pub race: Option<Race>,
    outputs: Outputs,
    recipes: Vec<Recipe>,
    style: Style,
    region: usize,
    dialect: Dialect,
}

/// Plans `file.regions[region]`.
pub fn plan(file: &SourceFile, region: usize, dialect: Dialect) -> Plan {
    planner::build(file, region, dialect)
}

/// The level that [`plan`] would give, at a fraction of the cost.
pub fn assess(file: &SourceFile, region: usize, dialect: Dialect) -> Assessment {
    planner::assess(file, region, dialect)
}

impl Plan {
    pub fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    /// The schedule names one of this plan's structures, and a placement for each of its parts.
    /// The methods that take a schedule panic on any other.
    pub fn accepts(&self, schedule: &Schedule) -> bool {
        self.structures.get(schedule.structure).is_some_and(|structure| {
            structure.parts.len() == schedule.parts.len()
                && structure
                    .parts
                    .iter()
                    .zip(&schedule.parts)
                    .all(|(part, chosen)| chosen.placement < part.placements.len())
        })
    }

    /// One entry to the region launches each of the structure's parts once, in order. Otherwise
    /// the host chooses among them or repeats them.
    pub fn launches_in_order(&self, structure: usize) -> bool {
        self.recipes[structure].straight
    }

    /// The transformations of a schedule in words: its structure's, then its placements'.
    pub fn steps(&self, schedule: &Schedule) -> Vec<String> {
        let forms = self.recipes[schedule.structure].forms.iter().zip(&schedule.parts);
        let own = forms.flat_map(|(forms, chosen)| &forms[chosen.placement].steps);
        self.structures[schedule.structure].steps.iter().chain(own).cloned().collect()
    }

    /// The text that replaces the region's span.
    pub fn render(&self, file: &SourceFile, schedule: &Schedule) -> Vec<u8> {
        self.write(file, schedule, None)
    }

    /// The same for one of many copies in a procedure: `copy` makes its labels and construct names
    /// unique, and `open`, which has an entry for each part, stands in for the sizes.
    pub fn render_trial(
        &self,
        file: &SourceFile,
        schedule: &Schedule,
        open: Option<&[OpenSizes]>,
        copy: usize,
    ) -> Vec<u8> {
        self.as_copy(file, self.write(file, schedule, open), copy)
    }

    /// The region as written, as one of many copies.
    pub fn original_trial(&self, file: &SourceFile, copy: usize) -> Vec<u8> {
        self.as_copy(file, file.slice(file.regions[self.region].span).to_vec(), copy)
    }

    fn as_copy(&self, file: &SourceFile, mut text: Vec<u8>, copy: usize) -> Vec<u8> {
        if !text.ends_with(b"\n") {
            text.extend(file.line_end.bytes());
        }
        make_unique(file, &file.regions[self.region], text, copy)
    }

    fn write(&self, file: &SourceFile, schedule: &Schedule, open: Option<&[OpenSizes]>) -> Vec<u8> {
        assert!(self.accepts(schedule), "{schedule:?} is not a schedule of this plan");
        let (structure, recipe) =
            (&self.structures[schedule.structure], &self.recipes[schedule.structure]);
        let (mut text, mut part) = (Vec::new(), 0);
        for piece in &recipe.pieces {
            if text.last().is_some_and(|&byte| byte != b'\n') {
                text.extend(file.line_end.bytes());
            }
            match piece {
                Piece::Text(fixed) => text.extend(fixed),
                Piece::Part => {
                    let chosen = schedule.parts[part];
                    let form = &recipe.forms[part][chosen.placement];
                    let placement = &structure.parts[part].placements[chosen.placement];
                    let open = open.and_then(|open| open.get(part));
                    let sizes =
                        form.sizes((&self.style, self.dialect), placement, chosen.sizes, open);
                    text.extend(form.render(file, &self.style, sizes));
                    part += 1;
                }
            }
        }
        text
    }
}
