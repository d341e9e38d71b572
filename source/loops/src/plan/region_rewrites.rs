//! Plans a region as it stands, and then each text that rewriting its statements gives.

use std::collections::BTreeSet;

use acctune_steps::Step;

use super::level::Level;
use super::planner::{Effort, Planner};
use super::recipe::Recipe;
use super::rewriter::{LONGEST_CHAIN, Rewriter};
use crate::analysis::Analysis;
use crate::nest::changes::Rewrite;
use crate::nest::host::takes_host_variables;
use crate::nest::limits::{against_any_change, is_pinned};
use crate::transformations::{KERNEL_REWRITES, REGION_REWRITES};
use crate::write::Piece;

/// How many structures a region keeps of each text that rewrites give it, and of them all.
const STRUCTURES_OF_ONE_TEXT: usize = 4;
const MOST_REWRITTEN_STRUCTURES: usize = 12;

impl<'r> Rewriter<'r> {
    /// Plans a region as it stands, and then with every rewrite.
    pub fn plan<'a>(&self, analysis: &'a Analysis<'a>, region: usize, effort: Effort) -> Planner<'a>
    where
        'r: 'a,
    {
        let mut planner = self.plan_as_it_stands(analysis, region, effort);
        // These apply to nearly any parallel loop, and so say nothing about a region.
        let is_telling = |rewrite: &Rewrite| {
            !matches!(rewrite.step, Step::Tiles { .. } | Step::LoadFirst { .. })
        };
        if planner.level == Level::Remap
            && self.find(KERNEL_REWRITES, analysis).changes.iter().any(is_telling)
        {
            (planner.level, planner.held_back) = (Level::Restructure, Vec::new());
        }
        if (effort == Effort::All || planner.level < Level::Restructure) && planner.race.is_none() {
            let mut more = self.rewrite_region(analysis, region, planner.level, 1);
            // What frees the most comes first.
            more.sort_by_key(|(chain, _)| std::cmp::Reverse(*chain));
            if !more.is_empty() {
                (planner.level, planner.held_back) = (Level::Restructure, Vec::new());
            }
            planner
                .recipes
                .extend(more.into_iter().map(|own| own.1).take(MOST_REWRITTEN_STRUCTURES));
        }
        let mut names = BTreeSet::new();
        planner.recipes.retain(|recipe| names.insert(recipe.name()));
        planner
    }

    /// The structures of each text that a rewrite of the region's statements gives, each with the
    /// length of its chain of rewrites. The first rewrite that gains is followed by the others.
    fn rewrite_region(
        &self,
        analysis: &Analysis,
        region: usize,
        level: Level,
        nth: usize,
    ) -> Vec<(usize, Recipe)> {
        let (mut all, mut is_first) = (Vec::new(), true);
        if is_pinned(analysis) || !against_any_change(analysis).is_empty() {
            return all;
        }
        let parallel =
            |analysis: &Analysis| analysis.loops.iter().filter(|own| own.is_parallel()).count();
        for rewrite in self.find(REGION_REWRITES, analysis).changes {
            let is_shared = analysis.context.fortran()
                && !rewrite.temporaries.is_empty()
                && !takes_host_variables(analysis);
            let Some(revised) =
                self.apply(analysis.context.file, region, &rewrite).filter(|_| !is_shared)
            else {
                continue;
            };
            let new = Analysis::of(&revised.file, region, self.dialect);
            let is_freer = parallel(&new) > parallel(analysis);
            if !is_freer && rewrite.makes.is_none() && level >= Level::Remap {
                continue;
            }
            let planner = self.plan_as_it_stands(&new, region, Effort::All);
            let is_made = |recipe: &Recipe| {
                let placed = recipe.parts.iter().flatten().flat_map(|(own, _)| &own.steps);
                let mut steps = recipe.steps.iter().chain(placed);
                !recipe.is_untouched() && rewrite.makes.is_none_or(|makes| steps.any(makes))
            };
            let gains = planner.race.is_none()
                && (is_freer || rewrite.makes.is_some() || planner.level > level);
            let own = planner.recipes.into_iter().filter(is_made).take(STRUCTURES_OF_ONE_TEXT);
            let mut own: Vec<_> = own.filter(|_| gains).map(|recipe| (nth, recipe)).collect();
            if gains && nth < LONGEST_CHAIN && std::mem::take(&mut is_first) {
                own.extend(self.rewrite_region(&new, region, planner.level, nth + 1));
            }
            let gaps = revised.gaps(region..region + 1);
            // A later rewrite's other branch would be an earlier one's text, and not the original.
            for (chain, mut recipe) in own.into_iter().filter(|_| nth == 1 || rewrite.kept == 0) {
                recipe.pieces.insert(0, Piece::Text(gaps[0].clone()));
                recipe.pieces.push(Piece::Text(gaps[1].clone()));
                all.push((chain, recipe.after(&rewrite, &revised)));
            }
        }
        all
    }

    fn plan_as_it_stands<'a>(
        &self,
        analysis: &'a Analysis<'a>,
        region: usize,
        effort: Effort,
    ) -> Planner<'a>
    where
        'r: 'a,
    {
        let mut planner = Planner::run(analysis, self.style, effort);
        if effort == Effort::All && !is_pinned(analysis) {
            let more =
                self.rewrite_kernels(analysis, region, &mut planner.recipes, &mut planner.refusals);
            planner.recipes.extend(more);
        }
        planner
    }
}
