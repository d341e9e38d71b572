//! What `collapse` needs of its loops' counts, and the headers that give it that.
//!
//! GCC 12 multiplies the counts as they are, in the type of the widest index. Two negative counts,
//! as `do i = 2, n - 1` has for `n = 1`, therefore run iterations that do not exist.

use acctune_source::{Edit, Loop, Span};

use super::part::Source;
use super::placements::Group;
use crate::Dialect;
use crate::analysis::syntax::{control_key, is_long_integer, is_narrow_integer};
use crate::analysis::{Analysis, Ends};
use crate::write::{Clamp, edited, room};

/// Loops whose counts multiply to no more than this are taken to add nothing to an overflow.
const FEW_ITERATIONS: u64 = 1 << 10;

/// The line of the author's own directive that collapses the loop.
fn collapsed_by(analysis: &Analysis, id: usize) -> Option<u32> {
    analysis.context.stated.collapsed.get(&control_key(analysis.loops[id].counted()?)).copied()
}

/// Together the loops may have more iterations than their indices can count.
pub(super) fn may_overflow(analysis: &Analysis, loops: &[usize]) -> bool {
    let index = |id: usize| analysis.context.symbol(analysis.loops[id].index()?);
    let types = || loops.iter().map(|&id| index(id).map_or("", |symbol| &symbol.type_spelling));
    let own = collapsed_by(analysis, loops[0]);
    if own.is_some() && loops.iter().all(|&id| collapsed_by(analysis, id) == own) {
        return false;
    }
    let (known, open): (Vec<_>, Vec<_>) =
        loops.iter().partition(|&&id| analysis.loops[id].trip().is_some());
    let total = Group::new(&known, &[]).trip(analysis).unwrap_or(u64::MAX);
    if types().all(is_narrow_integer) {
        true
    } else if open.is_empty() {
        total > i32::MAX as u64
    } else {
        // A sum over all pairs of 50,000 bodies fits in memory, but not in 32 bits.
        let large = if total > FEW_ITERATIONS { loops } else { &open };
        large.len() > 1 && !types().any(is_long_integer) && !analysis.spans_an_array(large)
    }
}

/// The changes to a nest's loop headers.
#[derive(Default)]
pub(super) struct Headers {
    pub edits: Vec<Edit>,
    pub steps: Vec<String>,
}

/// Writes the moves of an interchange, and keeps all but one count of each group from going
/// negative. `None` where that cannot be written.
pub(super) fn headers(analysis: &Analysis, source: &Source, groups: &[Group]) -> Option<Headers> {
    let mut headers = Headers::default();
    let mut clamps = Vec::new();
    for group in groups.iter().filter(|_| analysis.context.dialect == Dialect::Gcc) {
        for (index, edit) in group_clamps(analysis, source, group)? {
            headers.steps.push(format!(
                "keep the count of the `{index}` loop from going negative, which GCC's `collapse` \
                 gets wrong"
            ));
            clamps.push(edit);
        }
    }
    for moved in &source.moves {
        let own: Vec<_> = clamps.extract_if(.., |edit| moved.from.contains(edit.span)).collect();
        headers
            .edits
            .push(Edit::replace(moved.to, edited(analysis.context.file, moved.from, &own)));
    }
    headers.edits.extend(clamps);
    Some(headers)
}

/// The index and the new bound of each loop that needs one.
fn group_clamps<'a>(
    analysis: &Analysis<'a>,
    source: &Source,
    group: &Group,
) -> Option<Vec<(&'a str, Edit)>> {
    let context = &analysis.context;
    let mut doubtful = Vec::new();
    for &id in &group.loops {
        let counted = analysis.loops[id].counted()?;
        let ends = Ends::of(counted, context.fortran());
        let runs = analysis.loops[id].trip().is_some_and(|trip| trip > 0);
        if !runs && ends.is_none_or(|ends| ends.may_be_negative(context)) {
            let edit = ends.and_then(|ends| clamp(analysis, source, counted, ends));
            doubtful.push((id, counted.index.as_str(), edit));
        }
    }
    // Loops that the author collapsed already are no worse off together than they were.
    let together = |a: usize, b: usize| {
        a == b
            || collapsed_by(analysis, a).is_some_and(|own| collapsed_by(analysis, b) == Some(own))
    };
    let sparing = |&(spared, ..): &(usize, _, _)| {
        let others = doubtful.iter().filter(|(id, ..)| !together(spared, *id));
        others.map(|(_, index, edit)| Some((*index, edit.clone()?))).collect::<Option<Vec<_>>>()
    };
    let fewest = doubtful.iter().rev().filter_map(sparing).min_by_key(Vec::len);
    fewest.or(doubtful.is_empty().then(Vec::new))
}

fn clamp(analysis: &Analysis, source: &Source, counted: &Loop, ends: Ends) -> Option<Edit> {
    let (file, region) = (analysis.context.file, analysis.context.region);
    let bound = ends.upper.span;
    // The new bound may name its terms twice.
    if analysis.calls.iter().any(|call| counted.header.contains(call.span)) {
        return None;
    }
    let clamp = Clamp { file, region };
    if !source.style.fortran() {
        return Some(Edit::replace(bound, clamp.in_c(ends)?));
    }
    let text = clamp.in_fortran(counted, ends)?;
    let (from, to) = (source.moves.iter().find(|moved| moved.from.contains(bound)))
        .map_or((bound, bound), |moved| (moved.from, moved.to));
    let line = file.lines.span_of(file.line_of(to.start));
    let Some(limit) = room(file, file.slice(line)) else { return Some(Edit::replace(bound, text)) };
    let before = to.start - line.start + (bound.start - from.start);
    let rest = file.slice(Span::new(to.end, line.end)).trim_ascii_end();
    let code = rest.split(|&byte| byte == b'!').next().unwrap_or(rest).trim_ascii_end();
    let visible = code.get(..(line.start + limit).saturating_sub(to.end)).unwrap_or(code);
    let after = from.end - bound.end + visible.trim_ascii_end().len();
    if before + text.len() + after <= limit {
        return Some(Edit::replace(bound, text));
    }
    // What lies past the margin of fixed form would come into view on a shorter line.
    let (mark, lead) = source.style.statement_break(file.indent_at(to.start));
    let fits =
        visible == code && before + mark.len() <= limit && lead.len() + text.len() + after <= limit;
    fits.then(|| Edit::replace(bound, format!("{}{}{lead}{text}", mark.trim(), file.line_end)))
}
