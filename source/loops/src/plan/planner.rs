//! Puts a region's structures together, and decides its level.

use std::collections::BTreeSet;

use acctune_source::{Construct, SourceFile, Stmt};

use super::clauses::needs;
use super::construct::Frame;
use super::fission::{Fission, fissions};
use super::layout::{self, Layout, Unit};
use super::part::{self, Built, Source, derive};
use super::placements::Group;
use super::surround::shared_roots;
use super::{
    Assessment, Level, Plan, Recipe, Refusal, arrays, interchange, limits, refusals, rewrite,
    untouched,
};
use crate::analysis::{Analysis, Grain, Race};
use crate::write::{Piece, Style};
use crate::{Dialect, Structure};

/// The most structures that one region offers.
const MOST_STRUCTURES: usize = 24;

struct Planner<'a> {
    analysis: Analysis<'a>,
    style: Style,
    /// Only the level is wanted, so no placement is written out.
    quick: bool,
    level: Level,
    held_back: Vec<String>,
    refusals: Vec<Refusal>,
    race: Option<Race>,
    structures: Vec<Structure>,
    recipes: Vec<Recipe>,
}

pub(super) fn build(file: &SourceFile, region: usize, dialect: Dialect) -> Plan {
    let mut planner = Planner::run(file, region, dialect, false);
    planner.refusals.extend(refusals::of_loops(&planner.analysis));
    let outputs = planner.analysis.outputs();
    let Planner { level, held_back, structures, mut refusals, race, recipes, style, .. } = planner;
    refusals.sort_by_key(|refusal| refusal.conflict.first.span);
    refusals.dedup();
    Plan { level, held_back, structures, refusals, race, outputs, recipes, style, region, dialect }
}

pub(super) fn assess(file: &SourceFile, region: usize, dialect: Dialect) -> Assessment {
    let Planner { level, held_back, .. } = Planner::run(file, region, dialect, true);
    Assessment { level, held_back }
}

/// Some loop of these statements can take the gangs, as they stand or after an interchange.
fn has_gangs(analysis: &Analysis, frame: Frame) -> bool {
    let leads = |head: usize| needs(analysis, &[Group::new(&[head], &[Grain::Gang])]).is_some();
    part::head(analysis, frame).is_some_and(leads)
}

impl<'a> Planner<'a> {
    fn run(file: &'a SourceFile, region: usize, dialect: Dialect, quick: bool) -> Self {
        let analysis = Analysis::of(file, region, dialect);
        let mut planner = Self {
            style: Style::of(file, &file.regions[region]),
            held_back: limits::against_any_change(&analysis),
            race: analysis.races().into_iter().next(),
            analysis,
            quick,
            level: Level::Profile,
            refusals: Vec::new(),
            structures: Vec::new(),
            recipes: Vec::new(),
        };
        planner
            .held_back
            .extend(planner.race.as_ref().map(|race| format!("it has a race: {race}")));
        if planner.held_back.is_empty() {
            planner.explore();
        }
        planner
    }

    fn explore(&mut self) {
        self.held_back = limits::against_remapping(&self.analysis);
        let understood = self.held_back.is_empty();
        let whole = understood
            && layout::is_one_nest(&self.analysis)
            && has_gangs(&self.analysis, Frame::Whole);
        let kernels = self.analysis.context.region.construct == Construct::Kernels;
        if whole {
            self.keep_whole();
        }
        if !whole && !kernels {
            self.keep_untouched();
        }
        if understood && !(self.quick && self.level == Level::Restructure) {
            for hoist_loops in [false, true].into_iter().take(if whole { 1 } else { 2 }) {
                let outcome = layout::cut(&self.analysis, &self.style, hoist_loops)
                    .and_then(|layout| self.split(&layout, whole, hoist_loops));
                self.held_back
                    .extend(outcome.err().map(|reason| format!("it cannot be split: {reason}")));
            }
        }
        if self.level == Level::Profile && kernels {
            self.keep_untouched();
        }
        if self.level == Level::Restructure {
            self.held_back.clear();
        } else if self.level < Level::Remap && understood {
            let outermost = self.analysis.loops.iter().filter(|facts| facts.depth == 0);
            let first =
                outermost.filter_map(|facts| Some((facts, facts.verdict.conflict()?))).next();
            self.held_back.extend(first.map(|(facts, conflict)| {
                format!(
                    "the loop on line {} is not parallel: {conflict}",
                    self.analysis.line(facts.stmt.span)
                )
            }));
        }
        self.held_back.dedup();
        if self.held_back.is_empty() && self.level < Level::Restructure {
            self.held_back.push(
                if self.level == Level::Remap {
                    "no loop can be split or swapped"
                } else {
                    "no loop can take the gangs"
                }
                .into(),
            );
        }
    }

    fn push(
        &mut self,
        name: String,
        mut steps: Vec<String>,
        pieces: Vec<Piece>,
        parts: Vec<Built>,
        straight: bool,
    ) {
        if self.structures.len() >= MOST_STRUCTURES
            || self.structures.iter().any(|other| other.name == name)
        {
            return;
        }
        if self.analysis.context.region.construct == Construct::Kernels && name != "as-written" {
            steps.insert(0, "turn `kernels` into `parallel`".into());
        }
        let (parts, forms) = parts.into_iter().map(|built| (built.part, built.forms)).unzip();
        self.structures.push(Structure { name, steps, parts });
        self.recipes.push(Recipe { pieces, forms, straight });
    }

    fn keep_untouched(&mut self) {
        match untouched::offer(&self.analysis, &self.style) {
            Ok(offer) => {
                self.level = self.level.max(Level::Sizes);
                self.push(
                    "as-written".into(),
                    Vec::new(),
                    vec![Piece::Part],
                    Built::of(vec![offer]).into_iter().collect(),
                    true,
                );
            }
            Err(reason) => self.held_back.push(reason),
        }
    }

    fn keep_whole(&mut self) {
        let analysis = &self.analysis;
        let region = analysis.context.region;
        self.level = if interchange::orders(analysis).is_empty()
            && !rewrite::applies(analysis, &self.style)
        {
            Level::Remap
        } else {
            Level::Restructure
        };
        if self.quick {
            return;
        }
        let source = Source::new(&self.style, Frame::Whole, region.span, Vec::new());
        let built = part::build(analysis, &source);
        let name = if region.construct == Construct::Kernels { "parallel" } else { "as-written" };
        self.push(name.into(), Vec::new(), vec![Piece::Part], built.into_iter().collect(), true);
    }

    /// Offers the layout as it is, unless the region is `whole` already, and with each fission.
    fn split(&mut self, layout: &Layout<'a>, whole: bool, hoist_loops: bool) -> Result<(), String> {
        if hoist_loops && layout.host_loops.is_empty() {
            return Ok(());
        }
        let nests: Vec<Analysis> = layout
            .units
            .iter()
            .map(|unit| derive(&self.analysis, unit.body, unit.live.clone()))
            .collect();
        let useful = |nest: &Analysis| {
            has_gangs(nest, Frame::Piece)
                || matches!(nest.body, [only] if arrays::is_assignment(nest, only))
                || !interchange::orders(nest).is_empty()
        };
        let mut choices: Vec<Vec<Option<&Fission>>> = Vec::new();
        if !whole && (layout.units.iter().any(|unit| unit.search) || nests.iter().any(useful)) {
            choices.push(vec![None; nests.len()]);
        }
        let mut refused = Vec::new();
        let most = if self.quick && !choices.is_empty() {
            0
        } else {
            MOST_STRUCTURES.div_ceil(nests.len().max(1))
        };
        let mut all: Vec<Vec<Fission>> =
            nests
                .iter()
                .zip(&layout.units)
                .map(|(nest, unit)| {
                    if most == 0 || unit.search {
                        vec![]
                    } else {
                        fissions(nest, most, &mut refused)
                    }
                })
                .collect();
        for (nest, options) in nests.iter().zip(&mut all) {
            let gains = |fission: &Fission| {
                fission
                    .pieces
                    .iter()
                    .any(|piece| useful(&derive(nest, &piece.body, nest.live.clone())))
            };
            if self.quick {
                *options = std::mem::take(options).into_iter().find(gains).into_iter().collect();
            } else {
                options.retain(gains);
            }
        }
        self.refusals.extend(refused.into_iter().map(|(what, conflict)| Refusal {
            what,
            proven: false,
            conflict,
        }));
        let frees = |options: &'_ Vec<Fission>| {
            options.first().is_some_and(|first| first.name.starts_with("free"))
        };
        if all.iter().filter(|options| frees(options)).count() > 1 {
            choices.push(
                all.iter().map(|options| options.first().filter(|_| frees(options))).collect(),
            );
        }
        for (n, options) in all.iter().enumerate() {
            choices.extend(
                options
                    .iter()
                    .map(|fission| (0..nests.len()).map(|m| (m == n).then_some(fission)).collect()),
            );
        }
        let mut kept = Parts::new(nests.len());
        let outcomes: Vec<_> =
            choices.iter().map(|choice| self.assemble(layout, &nests, choice, &mut kept)).collect();
        if outcomes.iter().any(Result::is_ok) {
            Ok(())
        } else {
            outcomes.into_iter().next().unwrap_or(Ok(()))
        }
    }

    fn assemble(
        &mut self,
        layout: &Layout,
        nests: &[Analysis],
        choice: &[Option<&Fission>],
        kept: &mut Parts,
    ) -> Result<(), String> {
        let derived = |nest, body| derive(nest, body, nest.live.clone());
        let mut uses: Vec<BTreeSet<String>> = Vec::new();
        let mut pieces: Vec<Vec<Analysis>> = Vec::new();
        for ((unit, nest), fission) in layout.units.iter().zip(nests).zip(choice) {
            let own: Vec<_> = fission
                .iter()
                .flat_map(|f| &f.pieces)
                .map(|piece| derived(nest, &piece.body[..] as &[Stmt]))
                .collect();
            let roots: Vec<_> = if own.is_empty() {
                vec![shared_roots(nest)]
            } else {
                own.iter().map(shared_roots).collect()
            };
            uses.extend(
                roots
                    .iter()
                    .cycle()
                    .take(roots.len() * (1 + usize::from(unit.repeated || unit.search)))
                    .cloned(),
            );
            pieces.push(own);
        }
        let wrapper = layout.wrapper(&self.analysis, &self.style, &uses)?;
        self.level = Level::Restructure;
        if self.quick {
            return Ok(());
        }
        let frame = if wrapper.is_some() { Frame::Wrapped } else { Frame::Piece };
        let style = &self.style;
        let source = |unit: &Unit, edits| Source::new(style, frame, unit.lines, edits);
        let mut parts = Vec::new();
        let mut contents: Vec<_> =
            pieces.iter().map(|own| vec![Piece::Part; own.len().max(1)]).collect();
        for (n, unit) in layout.units.iter().enumerate() {
            if let Some(fission) = choice[n] {
                parts.extend(
                    fission
                        .pieces
                        .iter()
                        .zip(&pieces[n])
                        .map(|(piece, own)| part::build(own, &source(unit, piece.edits.clone()))),
                );
            } else if unit.search {
                let (text, own) = rewrite::outermost::kernels(&nests[n], &source(unit, Vec::new()))
                    .ok_or("its search cannot be rewritten")?;
                contents[n] = text;
                parts.extend(own.into_iter().map(Some));
            } else {
                let slot = &mut kept.0[n][usize::from(wrapper.is_some())];
                parts.push(
                    slot.get_or_insert_with(|| part::build(&nests[n], &source(unit, Vec::new())))
                        .clone(),
                );
            }
        }
        let parts: Vec<Built> = parts
            .into_iter()
            .collect::<Option<_>>()
            .ok_or("one of its kernels has no legal placement")?;

        let text = layout.pieces(&self.analysis, style, wrapper.as_ref(), contents);
        let (mut names, mut steps) = (Vec::new(), Vec::new());
        for &id in &layout.host_loops {
            let line = self.analysis.line(self.analysis.loops[id].stmt.span);
            names.push(format!("host-{line}"));
            steps.push(format!("run the loop on line {line} on the host"));
        }
        for unit in layout.units.iter().filter(|unit| unit.search) {
            steps.push(format!(
                "find the best value and its place in the loop on line {} by two reductions",
                self.analysis.line(unit.body[0].span)
            ));
        }
        if layout.units.len() > 1 {
            steps.push("give each nest a kernel of its own".into());
        }
        names.extend(choice.iter().flatten().map(|fission| fission.name.clone()));
        steps.extend(choice.iter().flatten().map(|fission| fission.step.clone()));
        let name = if names.is_empty() { "nests".to_owned() } else { names.join("+") };
        self.push(name, steps, text, parts, layout.units.iter().all(|unit| !unit.nested));
        Ok(())
    }
}

/// The part of each unit that is not split, once built: without and with a `data` construct.
struct Parts(Vec<[Option<Option<Built>>; 2]>);

impl Parts {
    fn new(units: usize) -> Self {
        Self(vec![[None, None]; units])
    }
}
