//! The structures of a region that is cut into several kernels.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use acctune_steps::Step;

use super::part::{self, can_reorder, has_gangs};
use super::recipe::Recipe;
use crate::analysis::Analysis;
use crate::nest::changes::{Fission, derive};
use crate::nest::draft::{Draft, Frame};
use crate::nest::idle::may_not_launch;
use crate::nest::layout::Layout;
use crate::nest::offer::Built;
use crate::nest::surround::shared_roots;
use crate::transformation::{Findings, Refusal};
use crate::transformations::{FISSIONS, KERNELS, STATEMENTS};
use crate::write::{Piece, Wording};

/// For each of a layout's stretches, its fission if it has one.
pub(super) type Choice<'f> = Vec<Option<&'f Fission>>;

/// One layout of a region.
pub(super) struct Cut<'a> {
    analysis: &'a Analysis<'a>,
    draft: &'a Draft<'a>,
    layout: &'a Layout,
    /// The analysis of each stretch.
    nests: Vec<Analysis<'a>>,
    /// The part of each stretch that is not split: without and with a `data` construct.
    built: Vec<[OnceCell<Option<Built>>; 2]>,
}

impl<'a> Cut<'a> {
    pub fn new(analysis: &'a Analysis<'a>, draft: &'a Draft<'a>, layout: &'a Layout) -> Self {
        let stretches = || layout.stretches.iter();
        let nests = stretches().map(|own| derive(analysis, &own.body, own.live.clone())).collect();
        let built = stretches().map(|_| Default::default()).collect();
        Self { analysis, draft, layout, nests, built }
    }

    /// The nest can become a parallel kernel.
    fn is_useful(&self, nest: &Analysis) -> bool {
        let claimed = |stmt| STATEMENTS.iter().any(|own| own.claims(nest, self.draft.style, stmt));
        has_gangs(nest, Frame::Bare)
            || matches!(nest.body, [only] if claimed(only))
            || can_reorder(nest, self.draft)
    }

    /// It has a parallel kernel without any fission.
    pub fn stands_alone(&self) -> bool {
        self.layout.stretches.iter().any(|stretch| stretch.several)
            || self.nests.iter().any(|nest| self.is_useful(nest))
    }

    /// The fissions of each stretch that leave a parallel kernel: at most `kept`, out of its share of
    /// the `most` that are looked for.
    pub fn fissions(
        &self,
        most: usize,
        kept: usize,
        refusals: &mut Vec<Refusal>,
    ) -> Vec<Vec<Fission>> {
        let share = most.div_ceil(self.nests.len().max(1));
        let mut all = Vec::new();
        for (nest, stretch) in self.nests.iter().zip(&self.layout.stretches) {
            let wanted = if stretch.several { 0 } else { share };
            let found = Findings::up_to(wanted, FISSIONS, nest, self.draft);
            refusals.extend(found.refusals);
            let gains = |fission: &Fission| {
                let mut copies = fission.copies.iter();
                copies.any(|copy| self.is_useful(&derive(nest, &copy.body, nest.live.clone())))
            };
            all.push(found.changes.into_iter().filter(gains).take(kept).collect());
        }
        all
    }

    /// The `data` directive around the kernels, if they need one. `Err` says why they cannot stand apart.
    pub fn wrapper(&self, choice: &Choice) -> Result<Option<Wording>, String> {
        let mut uses = Vec::new();
        for ((stretch, nest), fission) in self.layout.stretches.iter().zip(&self.nests).zip(choice)
        {
            let roots = match fission {
                None => vec![used_by(nest)?],
                Some(fission) => (fission.copies.iter())
                    .map(|copy| used_by(&derive(nest, &copy.body, nest.live.clone())))
                    .collect::<Result<_, _>>()?,
            };
            if stretch.repeated || stretch.several {
                uses.extend(roots.clone());
            }
            uses.extend(roots);
        }
        self.layout.wrapper(self.analysis, self.draft.style, &uses)
    }

    /// The structure for one choice. `steps` are those that came before the cut.
    pub fn assemble(
        &self,
        choice: &Choice,
        wrapper: Option<&Wording>,
        mut steps: Vec<Step>,
    ) -> Result<Recipe, String> {
        let Self { analysis, layout, .. } = *self;
        let line = |&id: &usize| analysis.line(analysis.loops[id].stmt.span);
        steps.extend(layout.host_loops.iter().map(|id| Step::HostLoop { line: line(id) }));
        let frame = if wrapper.is_some() { Frame::Wrapped } else { Frame::Bare };
        let (mut parts, mut contents) = (Vec::new(), Vec::new());
        for (n, (stretch, nest)) in layout.stretches.iter().zip(&self.nests).enumerate() {
            let draft = |edits| self.draft.part(frame, stretch.lines, edits);
            if let Some(Fission { copies, .. }) = choice[n] {
                contents.push(vec![Piece::Part; copies.len()]);
                parts.extend(copies.iter().map(|copy| {
                    let own = derive(nest, &copy.body, nest.live.clone());
                    part::build(&own, &draft(copy.edits.clone()), true)
                }));
            } else if stretch.several {
                let found = Findings::up_to(1, KERNELS, nest, &draft(Vec::new())).changes.pop();
                let kernels = found.ok_or("its search cannot be rewritten")?;
                steps.push(kernels.step);
                contents.push(kernels.pieces);
                parts.extend(kernels.parts.into_iter().map(Some));
            } else {
                let built = &self.built[n][usize::from(wrapper.is_some())];
                contents.push(vec![Piece::Part]);
                parts.push(
                    built.get_or_init(|| part::build(nest, &draft(Vec::new()), true)).clone(),
                );
            }
        }
        let parts = parts.into_iter().collect::<Option<_>>();
        let parts = parts.ok_or("one of its kernels has no legal placement")?;
        steps.push(Step::Nests { count: layout.stretches.len() as u32 });
        steps.extend(choice.iter().flatten().map(|fission| fission.step.clone()));
        let pieces = layout.pieces(analysis, self.draft.style, wrapper, contents);
        Ok(Recipe::new(steps, pieces, parts, layout.stretches.iter().all(|own| !own.nested)))
    }
}

/// The shared variables of a kernel. `Err` where the compiler could not launch it.
fn used_by(kernel: &Analysis) -> Result<BTreeSet<String>, String> {
    match kernel.body.first() {
        Some(first) if may_not_launch(kernel) => Err(format!(
            "line {} may have no effect, and GCC cannot launch such a kernel",
            kernel.line(first.span)
        )),
        _ => Ok(shared_roots(kernel)),
    }
}

/// Every nest's first fission at once, where those free loops; and then each fission by itself.
pub(super) fn choices(all: &[Vec<Fission>]) -> Vec<Choice<'_>> {
    let freeing: Choice = all.iter().map(|own| own.first().filter(|f| f.frees_loop)).collect();
    let together = (freeing.iter().flatten().count() > 1).then_some(freeing);
    let alone = all.iter().enumerate().flat_map(|(n, own)| {
        own.iter().map(move |fission| (0..all.len()).map(|m| (m == n).then_some(fission)).collect())
    });
    together.into_iter().chain(alone).collect()
}
