//! Asks the compiler to unroll sequential loops, which it then does with the right remainders.
//!
//! A long loop gains by having several loads under way. A short one that is unrolled whole has
//! constant subscripts, so a small private array can live in registers.

use acctune_source::Edit;
use acctune_steps::Step;

use crate::analysis::syntax::holds_loop;
use crate::analysis::{Analysis, Storage};
use crate::nest::changes::Hints;
use crate::nest::draft::Draft;
use crate::nest::limits::is_pinned;
use crate::transformation::{Findings, Transformation};
use crate::write::starts_line;

const FACTOR: u32 = 4;

/// Loops of a known count up to this are unrolled whole.
const LONGEST_WHOLE: u64 = 16;

pub(super) struct Unroll;

impl Transformation<Hints> for Unroll {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Hints>) {
        let (file, style) = (analysis.context.file, draft.style);
        let hints = analysis.context.dialect.capabilities().unrolling_hints;
        let Some([c, fortran]) = hints.filter(|_| !is_pinned(analysis) && style.has_own_sentinel())
        else {
            return;
        };
        let hint = |id: usize, factor: u64| {
            let (facts, at) = (&analysis.loops[id], analysis.loops[id].stmt.span.start);
            let counted =
                facts.counted().filter(|own| own.directive.is_none() && own.label.is_none())?;
            let is_plain = starts_line(file, at)
                && counted.header.start == at
                && counted.start.span.start > at;
            let (indent, words) =
                (style.indent_above(file, at), if style.fortran() { fortran } else { c });
            let line = file.lines.span_of(file.line_of(at)).start;
            (is_plain && facts.depth > 0).then(|| {
                (id, Edit::insert(line, format!("{indent}{words} {factor}{}", style.line_end)))
            })
        };
        let short =
            |id: usize| analysis.loops[id].trip().filter(|trip| (2..=LONGEST_WHOLE).contains(trip));
        let is_long = |id: usize| {
            let facts = &analysis.loops[id];
            facts.trip().is_none_or(|trip| trip > LONGEST_WHOLE)
                && !facts.stmt.children().any(holds_loop)
                && analysis
                    .inside(id)
                    .iter()
                    .any(|access| access.storage == Storage::Shared && !access.writes())
        };
        let ids = || 0..analysis.loops.len();
        let whole = ids().filter_map(|id| hint(id, short(id)?)).collect();
        let partly =
            ids().filter(|&id| is_long(id)).filter_map(|id| hint(id, FACTOR.into())).collect();
        found.proven(Hints { step: Step::Unroll { factor: None }, edits: whole });
        found.proven(Hints { step: Step::Unroll { factor: Some(FACTOR) }, edits: partly });
    }
}
