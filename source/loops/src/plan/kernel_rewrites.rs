//! Offers what becomes of each kernel of a structure once it is written anew.

use std::sync::Arc;

use acctune_source::{Construct, SourceFile};
use acctune_steps::Step;

use super::level::Level;
use super::planner::{Effort, Planner};
use super::recipe::{Choices, Recipe};
use super::revised::Revised;
use super::rewriter::{LONGEST_CHAIN, Rewriter};
use crate::analysis::Analysis;
use crate::nest::band::band;
use crate::nest::changes::Rewrite;
use crate::nest::group::trip_of_modest;
use crate::transformation::Refusal;
use crate::transformations::KERNEL_REWRITES;
use crate::write::Piece;
use crate::{PartSchedule, Placement, Sizes};

/// How many of a region's structures have their kernels rewritten.
const STRUCTURES_REWRITTEN: usize = 3;

impl Rewriter<'_> {
    /// Adds to the first `recipes` the placements that rewriting a kernel gives, and gives the
    /// structures in which it becomes several.
    pub fn rewrite_kernels(
        &self,
        analysis: &Analysis,
        region: usize,
        recipes: &mut [Recipe],
        refusals: &mut Vec<Refusal>,
    ) -> Vec<Recipe> {
        let (file, mut more) = (analysis.context.file, Vec::new());
        let is_parallel = analysis.context.region.construct == Construct::Parallel;
        for recipe in
            recipes.iter_mut().filter(|own| !own.is_untouched()).take(STRUCTURES_REWRITTEN)
        {
            let found = if is_parallel && recipe.steps.is_empty() {
                vec![self.kernels(analysis, region, 1, refusals)]
            } else {
                self.of_each_part(file, region, recipe).unwrap_or_default()
            };
            let plain = recipe.clone();
            for (part, new) in found.into_iter().enumerate() {
                for mut new in new {
                    if new.parts.len() > 1 {
                        more.push(with_part(&plain, part, new));
                    } else {
                        recipe.parts[part].extend(into_choices(&mut new));
                    }
                }
            }
        }
        more
    }

    /// Writes the structure out, so that each of its parts is a `parallel` region to rewrite.
    fn of_each_part(
        &self,
        file: &SourceFile,
        region: usize,
        recipe: &Recipe,
    ) -> Option<Vec<Vec<Recipe>>> {
        let chosen: Vec<_> = recipe.parts.iter().map(plainest).collect();
        let schedule = |own: &Option<usize>| PartSchedule {
            placement: own.unwrap_or(0),
            sizes: Sizes::default(),
        };
        let schedules: Vec<_> = chosen.iter().map(schedule).collect();
        let source = recipe.write(file, (self.style, self.dialect), &schedules, None, None);
        let written = Arc::new(Revised::new(file, region, source)?);
        (written.regions.len() == chosen.len()).then_some(())?;
        let rewrite = |((region, chosen), choices): ((usize, Option<usize>), &Choices)| {
            let Some((placement, _)) = chosen.map(|n| &choices[n]) else { return Vec::new() };
            let analysis = Analysis::of(&written.file, region, self.dialect);
            let mut all = self.kernels(&analysis, region, 1, &mut Vec::new());
            for recipe in &mut all {
                recipe.adopt(&written);
                let swaps =
                    placement.steps.iter().filter(|own| matches!(own, Step::Interchange { .. }));
                recipe.steps.splice(..0, swaps.cloned());
                recipe
                    .parts
                    .iter_mut()
                    .flatten()
                    .for_each(|own| own.0.reorders |= placement.reorders);
            }
            all
        };
        Some(written.regions.clone().zip(chosen).zip(&recipe.parts).map(rewrite).collect())
    }

    /// A recipe for each rewrite of a region that is one kernel, which is the `nth` in its chain.
    fn kernels(
        &self,
        analysis: &Analysis,
        region: usize,
        nth: usize,
        refusals: &mut Vec<Refusal>,
    ) -> Vec<Recipe> {
        let (found, mut all) = (self.find(KERNEL_REWRITES, analysis), Vec::new());
        refusals.extend(found.refusals);
        for rewrite in found.changes {
            let Some(revised) = self.apply(analysis.context.file, region, &rewrite) else {
                continue;
            };
            let regions = revised.regions.start..revised.regions.end - rewrite.kept;
            let analyses: Vec<_> =
                regions.clone().map(|own| Analysis::of(&revised.file, own, self.dialect)).collect();
            let parts = analyses
                .iter()
                .enumerate()
                .map(|(n, own)| self.choices(own, &rewrite, rewrite.laid_out && n == 0));
            let Some(parts) = parts.collect::<Option<Vec<_>>>() else { continue };
            let mut gaps = revised.gaps(regions.clone());
            // An earlier rewrite's text has no schedule yet, and so cannot stay as it is.
            if nth > 1 && rewrite.kept > 0 {
                let Some(last) = self.with_schedule(&revised, regions.end) else { continue };
                gaps[parts.len()] = last;
            }
            let around = |inner: Vec<Vec<Piece>>| {
                let texts = gaps.iter().map(|text| vec![Piece::Text(text.clone())]);
                let inner = inner.into_iter().chain([Vec::new()]);
                texts.zip(inner).flat_map(|(text, inner)| [text, inner].concat()).collect()
            };
            let pieces = vec![vec![Piece::Part]; parts.len()];
            let mut own =
                vec![Recipe { steps: Vec::new(), pieces: around(pieces), parts, straight: true }];
            own.retain(|recipe| recipe.parts.iter().all(|choices| !choices.is_empty()));
            if let [only] = &analyses[..]
                && rewrite.enables
                && nth < LONGEST_CHAIN
            {
                let later = self.kernels(only, regions.start, nth + 1, &mut Vec::new());
                own.extend(later.into_iter().map(|recipe| Recipe {
                    pieces: around(vec![recipe.pieces.clone()]),
                    ..recipe
                }));
            }
            all.extend(own.into_iter().map(|recipe| recipe.after(&rewrite, &revised)));
        }
        all
    }

    /// The text from the end of the region before this one, with this one in its first placement.
    fn with_schedule(&self, revised: &Revised, region: usize) -> Option<Vec<u8>> {
        let analysis = Analysis::of(&revised.file, region, self.dialect);
        let recipe = Planner::run(&analysis, self.style, Effort::Whole).recipes.pop()?;
        let chosen =
            [PartSchedule { placement: plainest(recipe.parts.first()?)?, sizes: Sizes::default() }];
        let text =
            recipe.write(&revised.file, (self.style, self.dialect), &chosen, None, None).text;
        let mut gaps = revised.gaps(region - 1..region + 1).into_iter().skip(1);
        Some([gaps.next()?, text, gaps.next()?].concat())
    }

    /// The placements that suit a kernel that `rewrite` made. `None` if the analysis finds fault.
    fn choices(&self, analysis: &Analysis, rewrite: &Rewrite, laid_out: bool) -> Option<Choices> {
        let effort = if laid_out { Effort::InOrder } else { Effort::Whole };
        let planner = Planner::run(analysis, self.style, effort);
        let recipe = planner.recipes.into_iter().next().filter(|_| planner.level >= Level::Remap);
        let mut choices = recipe?.parts.pop()?;
        choices.retain(|(placement, _)| (rewrite.suits)(placement));
        if laid_out {
            let loops = band(analysis, 0);
            choices.retain(|(placement, _)| placement.tile.is_empty());
            for (placement, text) in choices.iter_mut().filter(|_| rewrite.modest) {
                let form = Arc::make_mut(&mut text.form);
                form.trip = form.trip.take().or_else(|| trip_of_modest(analysis, &loops));
                placement.trip_expressible = form.trip.is_some();
                let levels = [&mut placement.gang, &mut placement.worker, &mut placement.vector];
                for outermost in levels.into_iter().flatten().filter(|own| own.depth == 0) {
                    outermost.trip = outermost.trip.or(rewrite.trip);
                }
            }
        }
        let is_hinted = |own: &Placement| matches!(own.steps[..], [Step::Unroll { .. }, ..]);
        let hinted = choices.iter().find(|own| is_hinted(&own.0)).cloned();
        choices.retain(|own| !is_hinted(&own.0));
        choices.truncate(rewrite.most_placements);
        choices.extend(hinted.filter(|_| !laid_out));
        for (placement, _) in &mut choices {
            placement.forced_vector_length = placement.forced_vector_length.or(rewrite.lanes);
        }
        Some(choices)
    }
}

/// The placement that shows the most loops to be parallel, among those that change no statement.
fn plainest(choices: &Choices) -> Option<usize> {
    let is_plain = |step: &Step| {
        matches!(step, Step::Partition(_) | Step::Interchange { .. } | Step::Clamp { .. })
    };
    let shown = |placement: &Placement| {
        let parallel = placement
            .steps
            .iter()
            .filter_map(Step::partition)
            .filter(|own| own.gang || own.worker || own.vector);
        parallel.map(|own| own.loops.len()).sum::<usize>()
    };
    let plain = choices.iter().enumerate().filter(|(_, (own, text))| {
        own.gang.is_some()
            && own.tile.is_empty()
            && own.steps.iter().all(is_plain)
            && text.source.is_none()
    });
    plain.rev().max_by_key(|(_, (placement, _))| shown(placement)).map(|(n, _)| n)
}

/// The placements of a recipe of one part, each with the recipe's steps and all of its text.
fn into_choices(recipe: &mut Recipe) -> Choices {
    let sides: Vec<Vec<u8>> = (recipe.pieces.split(|piece| matches!(piece, Piece::Part)))
        .map(|side| side.iter().flat_map(Piece::text).copied().collect())
        .collect();
    let mut choices = recipe.parts.pop().unwrap_or_default();
    for (placement, text) in &mut choices {
        placement.steps.splice(..0, recipe.steps.iter().cloned());
        text.around = [sides[0].clone(), sides[1].clone()];
    }
    choices
}

/// The structure `outer`, with the kernels of `inner` in the place of one of its parts.
fn with_part(outer: &Recipe, part: usize, inner: Recipe) -> Recipe {
    let mut recipe = outer.clone();
    let mut places = (0..outer.pieces.len()).filter(|&at| matches!(outer.pieces[at], Piece::Part));
    let at = places.nth(part).expect("each part has its place");
    recipe.pieces.splice(at..=at, inner.pieces);
    recipe.parts.splice(part..=part, inner.parts);
    recipe.steps.extend(inner.steps);
    recipe
}
