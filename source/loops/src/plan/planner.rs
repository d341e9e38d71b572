//! Puts a region's structures together, and decides its level.

use acctune_source::{Construct, Span};
use acctune_steps::Step;

use super::kernels::{Cut, choices};
use super::level::Level;
use super::part::{self, can_reorder, has_gangs, lane_loops};
use super::recipe::Recipe;
use super::untouched;
use crate::analysis::{Analysis, LoopVerdict, Race};
use crate::nest::draft::{Draft, Frame, Settled};
use crate::nest::group::describe_loop;
use crate::nest::layout::{Layout, is_one_nest};
use crate::nest::limits;
use crate::nest::offer::Built;
use crate::transformation::{Findings, Refusal, Transformation};
use crate::transformations::{
    CONSTRUCTS, GROUPS, KERNELS, LANE_LOOPS, LAYOUTS, ORDERS, STATEMENTS,
};
use crate::write::{Piece, Style};

/// The most structures that one region offers.
const MOST_STRUCTURES: usize = 24;

/// How much of a plan is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// Only the level, so no placement is written out.
    Level,
    /// Only the structure that keeps the region one kernel.
    Whole,
    /// The same, with its outermost loops joined in the order that they have.
    InOrder,
    All,
}

pub(super) struct Planner<'a> {
    analysis: &'a Analysis<'a>,
    style: &'a Style,
    effort: Effort,
    /// The steps that every structure starts with, unless it is the region as written.
    first_steps: Vec<Step>,
    pub refusals: Vec<Refusal>,
    pub level: Level,
    pub held_back: Vec<String>,
    pub race: Option<Race>,
    pub recipes: Vec<Recipe>,
}

impl<'a> Planner<'a> {
    pub fn run(analysis: &'a Analysis<'a>, style: &'a Style, effort: Effort) -> Self {
        let race = analysis.races().into_iter().next();
        let mut held_back = limits::against_any_change(analysis);
        held_back.extend(race.as_ref().map(|race| format!("it has a race: {race}")));
        let mut planner = Self {
            analysis,
            style,
            effort,
            first_steps: Vec::new(),
            refusals: Vec::new(),
            level: Level::Profile,
            held_back,
            race,
            recipes: Vec::new(),
        };
        if planner.held_back.is_empty() {
            planner.explore();
        }
        planner
    }

    /// Why each loop that is not parallel is not, and what the transformations refused.
    pub fn all_refusals(&self) -> Vec<Refusal> {
        let (analysis, settled) = (self.analysis, Settled::default());
        let draft = Draft::new(self.style, &settled, analysis.context.region.span);
        let mut all = self.refusals.clone();
        all.extend(analysis.loops.iter().enumerate().filter_map(|(id, facts)| {
            Some(Refusal {
                conflict: facts.verdict.conflict()?.clone(),
                what: format!("run {} in parallel", describe_loop(analysis, id)),
                proven: matches!(facts.verdict, LoopVerdict::Forbidden(_)),
            })
        }));
        all.extend(Findings::of(GROUPS, analysis, &draft).refusals);
        all.extend(Findings::of(ORDERS, analysis, &draft).refusals);
        all.extend(Findings::of(LANE_LOOPS, analysis, &draft).refusals);
        all.sort_by_key(|refusal| refusal.conflict.first.span);
        all.dedup();
        all
    }

    fn explore(&mut self) {
        let region = self.analysis.context.region;
        self.held_back = limits::against_remapping(self.analysis);
        let understood = self.held_back.is_empty();
        let settled = if understood { self.settle() } else { None };
        let draft = settled.as_ref().map(|settled| Draft::new(self.style, settled, region.span));
        let whole =
            draft.is_some() && is_one_nest(self.analysis) && has_gangs(self.analysis, Frame::Whole);
        let kernels = region.construct == Construct::Kernels;
        if !whole && !kernels && matches!(self.effort, Effort::Level | Effort::All) {
            self.keep_untouched();
        }
        if let Some(draft) = &draft {
            if whole {
                self.keep_whole(draft);
            }
            if self.effort == Effort::All || self.is_quick() && self.level < Level::Restructure {
                self.cut(draft, whole);
            }
        }
        if self.level == Level::Profile && kernels {
            self.keep_untouched();
        }
        self.explain(understood);
    }

    /// Makes the construct `parallel`. `None` where it cannot be.
    fn settle(&mut self) -> Option<Settled> {
        let analysis = self.analysis;
        let mut settled = Settled::default();
        let region = analysis.context.region;
        if region.construct == Construct::Parallel {
            return Some(settled);
        }
        let draft = Draft::new(self.style, &settled, region.span);
        let Findings { mut changes, refusals, .. } = Findings::of(CONSTRUCTS, analysis, &draft);
        self.held_back.extend(refusals.iter().map(Refusal::to_string));
        let conversion = changes.pop()?;
        self.first_steps.push(conversion.step);
        settled.resident = conversion.resident;
        (settled.one_kernel, settled.several_kernels) =
            (self.claimed(STATEMENTS), self.claimed(KERNELS));
        Some(settled)
    }

    fn claimed<Change>(&self, all: &[&dyn Transformation<Change>]) -> Vec<Span> {
        let mut spans = Vec::new();
        self.analysis.context.region.walk(&mut |stmt| {
            if all.iter().any(|own| own.claims(self.analysis, self.style, stmt)) {
                spans.push(stmt.span);
            }
        });
        spans
    }

    /// Leaves in `held_back` what keeps the region from the next level.
    fn explain(&mut self, understood: bool) {
        let analysis = self.analysis;
        if self.level == Level::Restructure {
            return self.held_back.clear();
        }
        if self.level < Level::Remap && understood {
            let mut outermost = analysis.loops.iter().filter(|facts| facts.depth == 0);
            self.held_back.extend(outermost.find_map(|facts| {
                let (line, conflict) = (analysis.line(facts.stmt.span), facts.verdict.conflict()?);
                Some(format!("the loop on line {line} is not parallel: {conflict}"))
            }));
        }
        self.held_back.dedup();
        if self.held_back.is_empty() {
            self.held_back.push(match self.level {
                Level::Remap => "no loop can be split or swapped".into(),
                _ => "no loop can take the gangs".into(),
            });
        }
    }

    fn is_quick(&self) -> bool {
        self.effort == Effort::Level
    }

    fn push(&mut self, mut new: Recipe) {
        new.mark_mixed_reductions(self.analysis);
        let known = self.recipes.iter().any(|other| other.name() == new.name());
        if self.recipes.len() < MOST_STRUCTURES && !known {
            let context = &self.analysis.context;
            self.recipes.extend(new.declared(context.file, context.region, self.style));
        }
    }

    fn push_one_part(&mut self, steps: Vec<Step>, built: Option<Built>) {
        self.push(Recipe::new(steps, vec![Piece::Part], built.into_iter().collect(), true));
    }

    fn keep_untouched(&mut self) {
        match untouched::offer(self.analysis, self.style) {
            Ok(offer) => {
                self.level = self.level.max(Level::Sizes);
                self.push_one_part(Vec::new(), Built::of(vec![offer]));
            }
            Err(reason) => self.held_back.push(reason),
        }
    }

    fn keep_whole(&mut self, draft: &Draft) {
        let analysis = self.analysis;
        let changes = self.effort != Effort::InOrder
            && (can_reorder(analysis, draft) || !lane_loops(analysis, draft).is_empty());
        self.level = if changes { Level::Restructure } else { Level::Remap };
        if !self.is_quick() {
            self.push_one_part(
                self.first_steps.clone(),
                part::build(analysis, draft, self.effort != Effort::InOrder),
            );
        }
    }

    fn cut(&mut self, draft: &Draft, whole: bool) {
        let found = Findings::of(LAYOUTS, self.analysis, draft);
        let mut reasons: Vec<_> = found.refusals.into_iter().map(|it| it.conflict.reason).collect();
        for layout in &found.changes {
            reasons.extend(self.offer_layout(layout, draft, whole).err());
        }
        self.held_back.extend(reasons.iter().map(|why| format!("it cannot be split: {why}")));
    }

    /// Offers the layout as it is, unless the region is `whole` already, and with each fission.
    /// `Err` where all of those fail.
    fn offer_layout(&mut self, layout: &Layout, draft: &Draft, whole: bool) -> Result<(), String> {
        let cut = Cut::new(self.analysis, draft, layout);
        let plain = (!whole && cut.stands_alone()).then(|| vec![None; layout.stretches.len()]);
        let most = if self.is_quick() && plain.is_some() { 0 } else { MOST_STRUCTURES };
        let fissions =
            cut.fissions(most, if self.is_quick() { 1 } else { most }, &mut self.refusals);
        let mut offer = |choice| {
            let wrapper = cut.wrapper(&choice)?;
            self.level = Level::Restructure;
            if !self.is_quick() {
                self.push(cut.assemble(&choice, wrapper.as_ref(), self.first_steps.clone())?);
            }
            Ok(())
        };
        let outcomes: Vec<_> =
            plain.into_iter().chain(choices(&fissions)).map(&mut offer).collect();
        outcomes.into_iter().reduce(|first, next| next.or(first)).unwrap_or(Ok(()))
    }
}
