//! A `parallel` region that is one nest, which a rewrite prints anew from its directive on.

use acctune_source::{Construct, Loop, Stmt};

use super::band::band;
use super::clauses::Needs;
use super::draft::Draft;
use super::host::{host_knows_bounds, takes_host_variables};
use super::limits::{LOOP_CLAUSES, is_pinned, is_spliced};
use super::printer::Printer;
use super::reprint::Reprint;
use crate::analysis::syntax::root_of;
use crate::analysis::{Analysis, Grain, flatten};
use crate::write::{Item, Wording};

pub(crate) struct Kernel<'k> {
    pub analysis: &'k Analysis<'k>,
    pub draft: &'k Draft<'k>,
    /// The outermost loops, which are parallel, nest tightly and may go in any order.
    pub band: Vec<usize>,
}

impl<'k> Kernel<'k> {
    pub fn of(analysis: &'k Analysis<'k>, draft: &'k Draft<'k>) -> Option<Self> {
        let region = analysis.context.region;
        let is_plain = region.construct == Construct::Parallel
            && matches!(analysis.body, [only] if only.as_loop().is_some())
            && analysis.loops[0].is_parallel()
            && !is_pinned(analysis)
            && !is_spliced(analysis);
        let band = is_plain.then(|| band(analysis, 0))?;
        // A rewrite prints a combined directive.
        let may_combine = !band.iter().any(|&id| analysis.is_counted_on_device(id));
        may_combine.then_some(Self { analysis, draft, band })
    }

    pub fn counted(&self, id: usize) -> &'k Loop {
        self.analysis.loops[id].counted().expect("a parallel loop counts")
    }

    /// The innermost loop of the band.
    pub fn last(&self) -> usize {
        self.band[self.band.len() - 1]
    }

    /// The statements inside the band.
    pub fn body(&self) -> Vec<&'k Stmt> {
        flatten(&self.counted(self.last()).body)
    }

    pub fn line(&self, id: usize) -> u32 {
        self.analysis.line(self.analysis.loops[id].stmt.span)
    }

    /// A printer whose text replaces the region.
    pub fn printer(&self) -> Printer<'k> {
        let mut out = Printer::new(self.analysis, self.draft);
        out.replace(self.analysis.context.region.span, self.analysis.body[0].span.start);
        out
    }

    /// Prints the region's directive for a new outermost loop, without sizes or levels. It joins
    /// `collapse` loops, whose counts must not be negative, nor too large together.
    pub fn directive(&self, out: &mut Printer, collapse: usize, needs: &Needs) {
        let (file, own) = (self.analysis.context.file, &self.analysis.context.region.directive);
        let is_kept = |name: &str| {
            !LOOP_CLAUSES.contains(&name) && Grain::ALL.iter().all(|g| g.size_clause() != name)
        };
        let kept = own.clauses.iter().filter(|clause| is_kept(&clause.name)).filter_map(|clause| {
            let keep = |path: &str| match clause.name.as_str() {
                "firstprivate" => !needs.names(root_of(path)),
                _ => !needs.private.iter().any(|name| name == root_of(path)),
            };
            Item::copy(file, out.style, (own, clause), keep)
        });
        let kept = kept.collect();
        self.directive_with(out, collapse, needs, kept);
    }

    /// The same with other clauses than the region's own.
    pub fn directive_with(
        &self,
        out: &mut Printer,
        collapse: usize,
        needs: &Needs,
        rest: Vec<Item>,
    ) {
        let joined = (collapse > 1).then(|| out.style.clause("collapse", collapse).into());
        let items = joined.into_iter().chain(needs.items(self.analysis, out.style)).chain(rest);
        out.comments_before(self.analysis.body[0].span.start);
        out.directive(&Wording { name: "parallel loop", items: items.collect() });
    }

    /// Prints that directive, and starts the band's loops as they are.
    pub fn begin_band(&self, out: &mut Printer, how: &dyn Reprint) {
        for &id in &self.band {
            self.band_directive(out, id, how);
            out.begin_authors_loop(self.counted(id));
        }
    }

    /// Prints the directive of one of the band's loops.
    pub fn band_directive(&self, out: &mut Printer, id: usize, how: &dyn Reprint) {
        let mut needs = out.needs_of(id);
        how.amend(out, id, &mut needs);
        if id == 0 {
            self.directive(out, 1, &needs);
        } else {
            out.loop_directive(&needs);
        }
    }

    /// How many tiles the band has, where the source settles it. `size` gives their length along each loop.
    pub fn tile_count(&self, size: impl Fn(usize) -> u32) -> Option<u64> {
        let along = |id: usize| Some(self.analysis.loops[id].trip()?.div_ceil(size(id).into()));
        self.band.iter().try_fold(1, |all: u64, &id| all.checked_mul(along(id)?))
    }

    /// The host can count the loop `id` into a variable that the region then reads.
    pub fn host_knows_bounds(&self, id: usize) -> bool {
        takes_host_variables(self.analysis) && host_knows_bounds(self.analysis, id)
    }
}
