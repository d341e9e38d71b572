//! `parallel loop` as two directives, so that gfortran leaves the loops' bounds to the device.

use acctune_source::Edit;

use super::draft::{Draft, Frame};
use super::limits::LOOP_CLAUSES;
use crate::analysis::Analysis;
use crate::write::{Form, Head, Item, Wording};

/// `None` where the author's directive cannot be printed anew.
pub(crate) fn uncombined(analysis: &Analysis, draft: &Draft, mut form: Form) -> Option<Form> {
    let (file, style) = (analysis.context.file, draft.style);
    let indent = match &form.head {
        Head::Inserted(_, indent) => indent.as_str(),
        Head::Replaces(old) if style.queue_clauses_from.is_none() => file.indent_at(old.span.start),
        _ => return None,
    };
    match analysis.context.region.end_directive.as_ref().filter(|_| draft.frame == Frame::Whole) {
        Some(end) => {
            form.edits.retain(|edit| edit.span != end.name_span);
            form.edits.push(Edit::replace(end.name_span, style.keyword("end parallel")));
        }
        None => {
            let end = Wording { name: "end parallel", items: Vec::new() };
            form.edits.push(Edit::insert(form.lines.end, end.line(style, indent)));
        }
    }
    let name = |item: &Item| item.text.split(['(', ' ']).next().unwrap_or_default().to_lowercase();
    let is_for_loop = |item: &&Item| LOOP_CLAUSES.contains(&name(item).as_str());
    let items = form.wording.items.iter().filter(is_for_loop).cloned().collect();
    form.wording.items.retain(|item| !is_for_loop(&item) || name(item) == "reduction");
    (form.wording.name, form.sizes_at) = ("parallel", 0);
    Some(Form { inner: Some(Wording { name: "loop", items }), ..form })
}
