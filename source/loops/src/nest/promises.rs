//! Adds a clause to a loop's directive, or gives the loop a directive to hold it.

use acctune_source::{DirectiveKind, Edit, Stmt};

use crate::analysis::{Access, Analysis, Promise};
use crate::write::{Item, Style, Wording, starts_line};

/// `None` where the loop can take no directive of its own, or has one that makes it sequential.
pub(crate) fn with_clause(
    analysis: &Analysis,
    style: &Style,
    id: usize,
    clause: String,
) -> Option<Edit> {
    let (file, facts) = (analysis.context.file, &analysis.loops[id]);
    let counted = facts.counted()?;
    let Some(own) = &counted.directive else {
        let at = facts.stmt.span.start;
        let is_joined =
            analysis.context.stated.header(counted).is_some() || facts.promise != Promise::None;
        let line = Wording { name: "loop", items: vec![clause.into()] }
            .line(style, &style.indent_above(file, at));
        let start = file.lines.span_of(file.line_of(at)).start;
        return (starts_line(file, at)
            && counted.label.is_none()
            && !is_joined
            && !hands_on_an_index(analysis, facts.stmt))
        .then(|| Edit::insert(start, line));
    };
    let name = match own.kind {
        DirectiveKind::Loop => "loop",
        DirectiveKind::KernelsLoop => "kernels loop",
        _ => return None,
    };
    (!["seq", "auto", "collapse", "tile"].iter().any(|name| own.has(name))).then_some(())?;
    let old =
        own.clauses.iter().filter_map(|clause| Item::copy(file, style, (own, clause), |_| true));
    let items = [Item::from(clause)].into_iter().chain(old).collect();
    Some(Wording { name, items }.replace(file, style, own))
}

/// The last value of the index of some loop in the statement may be used. A directive makes indices
/// private, so none may then be added or taken away.
pub(crate) fn hands_on_an_index(analysis: &Analysis, stmt: &Stmt) -> bool {
    let inside =
        analysis.loops.iter().enumerate().filter(|(_, own)| stmt.span.contains(own.stmt.span));
    let mut counted = inside.filter_map(|(id, own)| Some((id, own.counted()?)));
    counted.any(|(id, own)| {
        let is_read_later =
            analysis.context.symbol(&own.index).is_none_or(|index| index.read_after);
        let is_outside = |access: &Access| {
            !access.writes()
                && access
                    .loops
                    .iter()
                    .all(|&around| analysis.loops[around].index() != Some(&own.index))
        };
        !own.declares_index
            && (is_read_later
                || analysis.escape(id, &own.index).is_some()
                || analysis.uses(&own.index).any(is_outside))
    })
}
