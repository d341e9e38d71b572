//! Writes the headers of loops that are swapped or collapsed.
//!
//! GCC 12 multiplies the counts as they are, in the type of the widest index. Two negative counts,
//! as `do i = 2, n - 1` has for `n = 1`, therefore run iterations that do not exist.

use acctune_source::{Edit, Loop, Span};
use acctune_steps::Step;

use super::draft::Draft;
use super::group::Group;
use crate::analysis::{Analysis, Ends};
use crate::write::{Clamp, edited, room};

/// The changes to a nest's loop headers.
#[derive(Default)]
pub(crate) struct Headers {
    pub edits: Vec<Edit>,
    pub steps: Vec<Step>,
}

/// Writes the moves of an interchange, and keeps all but one count of each group from going
/// negative. `None` where that cannot be written.
pub(crate) fn headers(analysis: &Analysis, draft: &Draft, groups: &[Group]) -> Option<Headers> {
    let mut headers = Headers::default();
    let mut clamps = Vec::new();
    let is_safe = analysis.context.dialect.capabilities().collapses_negative_counts;
    for group in groups.iter().filter(|_| !is_safe) {
        for (index, edit) in group_clamps(analysis, draft, group)? {
            headers.steps.push(Step::Clamp { index: index.to_owned() });
            clamps.push(edit);
        }
    }
    for moved in &draft.moves {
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
    draft: &Draft,
    group: &Group,
) -> Option<Vec<(&'a str, Edit)>> {
    let context = &analysis.context;
    let mut doubtful = Vec::new();
    for &id in &group.loops {
        let counted = analysis.loops[id].counted()?;
        let ends = Ends::of(counted, context.fortran());
        if group.loops.len() > 1
            && !analysis.surely_runs(id)
            && ends.is_none_or(|ends| ends.may_be_negative(context))
        {
            let edit = ends.and_then(|ends| clamp(analysis, draft, counted, ends));
            doubtful.push((id, counted.index.as_str(), edit));
        }
    }
    // Loops that the author collapsed already are no worse off together than they were.
    let sparing = |spared: Option<usize>| {
        let is_spared =
            |id| spared.is_some_and(|own| own == id || analysis.is_collapsed_already(&[own, id]));
        let others = doubtful
            .iter()
            .filter(|(id, ..)| !is_spared(*id) || analysis.must_not_be_negative(&group.loops, *id));
        others.map(|(_, index, edit)| Some((*index, edit.clone()?))).collect::<Option<Vec<_>>>()
    };
    let choices = doubtful.iter().rev().map(|&(id, ..)| Some(id)).chain([None]);
    choices.filter_map(sparing).min_by_key(Vec::len)
}

fn clamp(analysis: &Analysis, draft: &Draft, counted: &Loop, ends: Ends) -> Option<Edit> {
    let (file, region) = (analysis.context.file, analysis.context.region);
    let bound = ends.upper.span;
    // The new bound may name its terms twice.
    if analysis.calls.iter().any(|call| counted.header.contains(call.span)) {
        return None;
    }
    let clamp = Clamp { file, region };
    if !draft.style.fortran() {
        return Some(Edit::replace(bound, clamp.in_c(ends)?));
    }
    let text = clamp.in_fortran(counted, ends)?;
    let (from, to) = (draft.moves.iter().find(|moved| moved.from.contains(bound)))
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
    let (mark, lead) = draft.style.statement_break(file.indent_at(to.start));
    let fits =
        visible == code && before + mark.len() <= limit && lead.len() + text.len() + after <= limit;
    fits.then(|| Edit::replace(bound, format!("{}{}{lead}{text}", mark.trim(), file.line_end)))
}
