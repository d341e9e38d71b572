//! Shares an inner search among the lanes, and seeks the winner's place in one piece of the loop only.
//!
//! The first pass goes piece by piece, and notes the last piece that brought a better value. The first
//! of equal values lies there.

use acctune_source::{Edit, ExprKind};
use acctune_steps::Step;

use crate::analysis::Analysis;
use crate::analysis::syntax::is_integer;
use crate::nest::draft::Draft;
use crate::nest::inner::{LaneLoop, SequentialLoop};
use crate::nest::search::{Passes, Search};
use crate::transformation::{Findings, Transformation};

/// Each piece costs a reduction among the lanes, and shortens the second pass.
const PIECES: u32 = 8;

/// A loop with fewer iterations than this, where that is known, spends its time on those reductions.
const SHORTEST: u64 = 4096;

pub(super) struct Narrow;

impl Transformation<LaneLoop> for Narrow {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<LaneLoop>) {
        for own in SequentialLoop::inner(analysis, draft.style) {
            let search = Search::inner(&own).filter(|it| it.first_wins && can_be_cut(&own));
            search.as_ref().and_then(narrowed).into_iter().for_each(|it| found.proven(it));
        }
    }
}

/// Pieces of an eighth of the limit, counted in the index's type, all lie within the loop.
fn can_be_cut(own: &SequentialLoop) -> bool {
    let SequentialLoop { analysis, style, id, counted, .. } = *own;
    let index = analysis.index_type(id);
    let limit = analysis.context.integer_type(&counted.limit);
    let fits_index = limit.is_some_and(|it| it.bits <= index.bits);
    matches!(counted.start.kind, ExprKind::Int(0 | 1))
        && is_integer(&counted.limit, analysis.context.region)
        && analysis.loops[id].trip().is_none_or(|trip| trip >= SHORTEST)
        // Fortran converts the limit to the index's type. An unsigned `end - 1` would wrap.
        && (style.fortran() || fits_index && (index.signed || !counted.inclusive))
}

fn narrowed(search: &Search) -> Option<LaneLoop> {
    let own = search.sequential;
    let SequentialLoop { style, indent, counted, .. } = *own;
    let (best, before, index) = (&search.best, &search.start.name, &counted.index);
    let like_index = |stem: &str, word: &str| own.temporary(&format!("{stem}_{word}"), index, None);
    let mut temporaries = vec![
        like_index(index, "piece")?,
        like_index(index, "first")?,
        like_index(index, "end")?,
        like_index(best, "first")?,
        like_index(best, "end")?,
    ];
    let [piece, first, end, best_first, best_end] =
        std::array::from_fn(|n| temporaries[n].name.as_str());
    let within = |first: &str, end: &str| {
        let limit = if counted.inclusive { format!("{end} - 1") } else { end.to_owned() };
        vec![Edit::replace(counted.start.span, first), Edit::replace(counted.limit.span, limit)]
    };
    let Passes { loops, around: [_, forget_place, _], temporaries: more } =
        search.passes_with([within(first, end), within(best_first, best_end)]);
    let [find_value, find_place] =
        loops.map(|(needs, text)| [own.vector_directive(&needs).into_bytes(), text].concat());

    let (start, inner) = (search.text(counted.start.span), format!("{indent}{}", style.step));
    let (open, close) = style.counting(indent, piece, PIECES);
    let last_piece = if style.fortran() { PIECES } else { PIECES - 1 };
    let opening = [
        [end, best_first, best_end].map(|name| style.assignment(indent, name, &start)).concat(),
        open,
        style.assignment(&inner, first, end),
        style.assignment(
            &inner,
            end,
            &format!("{first} + {}/{PIECES}", search.operand(&counted.limit)),
        ),
        style.conditional(
            &inner,
            &format!("{piece} == {last_piece}"),
            &[format!("{end} = {}", search.nowhere())],
        ),
        style.assignment(&inner, before, best),
    ];
    let noted = [format!("{best_first} = {first}"), format!("{best_end} = {end}")];
    let between =
        [style.conditional(&inner, &search.beats(best, before), &noted), close, forget_place];
    let text = [
        opening.concat().into_bytes(),
        style.indented(find_value),
        between.concat().into_bytes(),
        find_place,
        search.conclusion(None).into_bytes(),
    ];
    temporaries.extend(more);
    let step = Step::Narrow { best: best.clone(), line: own.line() };
    Some(own.rewritten(step, text.concat(), temporaries))
}
