//! A region's plan, as its callers see it.

use std::collections::BTreeSet;

use acctune_source::SourceFile;
use acctune_steps::{Step, Steps, sentences};

use super::level::{Assessment, Level};
use super::planner::{Effort, Planner};
use super::recipe::Recipe;
use super::renumber;
use super::rewriter::Rewriter;
use crate::analysis::{Analysis, Race};
use crate::nest::group::reorders;
use crate::transformation::Refusal;
use crate::write::{GangName, Names, Style, make_unique};
use crate::{Dialect, Gangs, OpenSizes, Outputs, Rewritten, Schedule, Structure};

/// Everything that may be chosen for a region, and the means to write it.
///
/// The methods that take a file must be given the one that the plan was made from.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The first line of the region's directive.
    pub line: u32,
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
    gang_name: Option<GangName>,
    region: usize,
    dialect: Dialect,
}

/// Plans `file.regions[region]`.
pub fn plan(file: &SourceFile, region: usize, dialect: Dialect) -> Plan {
    plan_tagged(file, region, dialect, file.regions[region].line)
}

/// The same for a file that was changed, with names and reasons in the user's own lines.
pub fn plan_revised(
    file: &SourceFile,
    region: usize,
    dialect: Dialect,
    users_line: &dyn Fn(u32) -> u32,
) -> Plan {
    let line = file.regions[region].line;
    let tags: BTreeSet<_> = file.regions.iter().map(|own| users_line(own.line)).collect();
    let tag = if tags.len() == file.regions.len() { users_line(line) } else { line };
    plan_tagged(file, region, dialect, tag).renumbered(users_line)
}

/// `tag` ends the names of new variables that other regions could meet, so no two share it.
fn plan_tagged(file: &SourceFile, region: usize, dialect: Dialect, tag: u32) -> Plan {
    let analysis = Analysis::of(file, region, dialect);
    let own = &file.regions[region];
    let style = Style { names: Names::new(file, own, tag), ..Style::of(file, own) };
    let rewriter = Rewriter { style: &style, dialect };
    let mut planner = rewriter.plan(&analysis, region, Effort::All);
    let refusals = planner.all_refusals();
    // A rewrite that takes a sum's directive away adds in another order, which its own text does not show.
    if reorders(&analysis, |_| false) {
        let placements = planner.recipes.iter_mut().flat_map(|it| it.parts.iter_mut().flatten());
        placements.for_each(|own| own.0.reorders = true);
    }
    let structures = planner.recipes.iter_mut().map(Recipe::finish).collect();
    let Planner { level, held_back, race, recipes, .. } = planner;
    let outputs = analysis.outputs();
    let fresh = |stem: &str| analysis.fresh_name(stem);
    let gang_name = GangName::of(file, own, &style, tag, &fresh);
    Plan {
        line: own.line,
        level,
        held_back,
        structures,
        refusals,
        race,
        outputs,
        recipes,
        style,
        gang_name,
        region,
        dialect,
    }
}

/// The level that [`plan`] would give, at a fraction of the cost.
pub fn assess(file: &SourceFile, region: usize, dialect: Dialect) -> Assessment {
    let analysis = Analysis::of(file, region, dialect);
    let style = Style::of(file, &file.regions[region]);
    let rewriter = Rewriter { style: &style, dialect };
    let Planner { level, held_back, .. } = rewriter.plan(&analysis, region, Effort::Level);
    Assessment { level, held_back }
}

/// As it is written, its threads add or multiply reals in whatever order they finish, so two runs on a
/// GPU may round differently.
pub fn adds_in_any_order(file: &SourceFile, region: usize, dialect: Dialect) -> bool {
    reorders(&Analysis::of(file, region, dialect), |_| false)
}

impl Plan {
    /// Where new text gives two choices one name, the first is kept.
    fn renumbered(mut self, users_line: renumber::UsersLine) -> Self {
        for recipe in &mut self.recipes {
            let placements = recipe.parts.iter_mut().flatten().map(|own| &mut own.0.steps);
            let steps = placements.chain([&mut recipe.steps]).flatten();
            steps.flat_map(Step::lines_mut).for_each(|line| *line = users_line(*line));
        }
        let mut names = BTreeSet::new();
        self.recipes.retain(|recipe| names.insert(recipe.name()));
        self.structures = self.recipes.iter_mut().map(Recipe::finish).collect();
        for refusal in &mut self.refusals {
            renumber::phrase(&mut refusal.what, users_line);
            renumber::conflict(&mut refusal.conflict, users_line);
        }
        if let Some(race) = &mut self.race {
            race.line = users_line(race.line);
            renumber::phrase(&mut race.cure, users_line);
            renumber::conflict(&mut race.conflict, users_line);
        }
        let reasons = self.held_back.iter_mut().chain(&mut self.outputs.not_replayable);
        reasons.for_each(|reason| renumber::phrase(reason, users_line));
        Self { line: users_line(self.line), ..self }
    }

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
        let Steps { structure, parts } = self.structures[schedule.structure].steps_of(schedule);
        sentences(structure.iter().chain(parts.iter().flatten()))
    }

    /// The region's source under this schedule.
    pub fn rewritten(&self, file: &SourceFile, schedule: &Schedule) -> Rewritten {
        self.write(file, schedule, None, self.gang_name.as_ref())
    }

    /// The [`Rewritten::declarations`] that a trial's copy of the text may need.
    pub fn declarations(&self, schedule: &Schedule) -> BTreeSet<String> {
        let mut all = self.recipes[schedule.structure].declarations(&schedule.parts);
        if schedule.parts.iter().any(|part| matches!(part.sizes.gangs, Gangs::PerTrip(_))) {
            all.extend(self.gang_name.iter().flat_map(|name| name.declarations.iter().cloned()));
        }
        all
    }

    /// [`Rewritten::text`] for one of many copies in a procedure: `copy` makes its labels and construct names
    /// unique, and `open`, which has an entry for each part, stands in for the sizes.
    pub fn render_trial(
        &self,
        file: &SourceFile,
        schedule: &Schedule,
        open: Option<&[OpenSizes]>,
        copy: usize,
    ) -> Vec<u8> {
        // The original is the one copy that ends and starts the groups which the span cuts.
        let (above, below) = file.regions[self.region].guard.cut;
        let gang_name = self.gang_name.as_ref().map(GangName::for_copy);
        let text = self.write(file, schedule, open, gang_name.as_ref()).text;
        let text = self.as_copy(file, text, copy);
        ["#if 1\n".repeat(above).into_bytes(), text, "#endif\n".repeat(below).into_bytes()].concat()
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

    fn write(
        &self,
        file: &SourceFile,
        schedule: &Schedule,
        open: Option<&[OpenSizes]>,
        gang_name: Option<&GangName>,
    ) -> Rewritten {
        assert!(self.accepts(schedule), "{schedule:?} is not a schedule of this plan");
        let recipe = &self.recipes[schedule.structure];
        let Rewritten { text, declarations } =
            recipe.write(file, (&self.style, self.dialect), &schedule.parts, open, gang_name);
        Rewritten { text: file.guarded(&file.regions[self.region], text), declarations }
    }
}
