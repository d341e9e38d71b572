//! The text around the kernels of a region that is cut: the host's statements, and a `data` construct.

use std::collections::BTreeSet;

use acctune_source::{DirectiveKind, Span};

use super::clauses::spelled;
use super::layout::{Layout, Stretch};
use crate::analysis::syntax::root_of;
use crate::analysis::{Analysis, DATA_CLAUSES, List, Storage};
use crate::write::{Item, Piece, Style, Wording, edited, remove_directive};

impl Layout {
    /// The `data` directive that keeps the transfers as they were, if the kernels need one.
    /// `uses` holds the shared variables of each kernel, twice for one that is launched repeatedly.
    pub fn wrapper(
        &self,
        analysis: &Analysis,
        style: &Style,
        uses: &[BTreeSet<String>],
    ) -> Result<Option<Wording>, String> {
        let (file, region) = (analysis.context.file, analysis.context.region);
        let directive = &region.directive;
        let moves = |name: &str| {
            DATA_CLAUSES.contains(&name) && !matches!(name, "present" | "deviceptr" | "no_create")
        };
        let (mut written, mut read) = (Vec::new(), Vec::new());
        let common: BTreeSet<&String> = uses
            .iter()
            .flatten()
            .filter(|root| uses.iter().filter(|set| set.contains(*root)).count() > 1)
            .collect();
        for root in common.into_iter().filter(|root| {
            !analysis.context.stated.mapped.contains(*root) && !directive.has("default")
        }) {
            let Some(symbol) = region.symbol(root) else { continue };
            let declared_on_device = analysis.is_resident(root, &[DirectiveKind::Declare]);
            if symbol.constant
                || symbol.member
                || declared_on_device
                || !style.fortran() && (symbol.pointer || !symbol.declared)
            {
                continue;
            }
            if symbol.declared_inside
                || analysis.calls.iter().any(|call| call.name == *root)
                || analysis.name_in(List::Data, root).is_none()
            {
                return Err(format!("`{root}` might be copied once for each kernel"));
            }
            if analysis.may_write(root) { &mut written } else { &mut read }.push(root.clone());
        }
        let explicit = directive.clauses.iter().any(|clause| moves(&clause.name));
        if !explicit && written.is_empty() && read.is_empty() {
            return Ok(None);
        }
        let mut named = analysis.context.stated.mapped.iter().chain(&written).chain(&read);
        if let Some(root) = named.find(|it| analysis.is_in_frame(it) || analysis.is_hosts_dummy(it))
        {
            return Err(format!(
                "a contained procedure shares `{root}`, so GCC takes no `data` construct for it"
            ));
        }
        if directive.has("async") {
            return Err(
                "it is `async`, and a `data` construct around its kernels would not wait for them"
                    .into(),
            );
        }
        if directive.has("wait") {
            return Err(
                "its transfers must wait for another queue, which a `data` construct cannot do"
                    .into(),
            );
        }
        let kept = directive.clauses.iter().filter(|c| {
            DATA_CLAUSES.contains(&c.name.as_str()) && c.name != "deviceptr" || c.name == "if"
        });
        let mut items: Vec<_> = kept
            .filter_map(|clause| Item::copy(file, style, (directive, clause), |_| true))
            .collect();
        items.iter_mut().take(1).for_each(|first| first.starts_line = false);
        for (name, roots) in
            [("copyin", read), ("copy", written)].iter().filter(|(_, roots)| !roots.is_empty())
        {
            items.push(style.clause(name, spelled(analysis, roots).join(style.comma)).into());
        }
        Ok(Some(Wording { name: "data", items }))
    }

    /// The region's text, in which each stretch has become its `contents`.
    pub fn pieces(
        &self,
        analysis: &Analysis,
        style: &Style,
        wrapper: Option<&Wording>,
        contents: Vec<Vec<Piece>>,
    ) -> Vec<Piece> {
        let (file, region) = (analysis.context.file, analysis.context.region);
        let mut edits = self.edits.clone();
        edits.push(match wrapper {
            Some(data) => data.replace(file, style, &region.directive),
            None => remove_directive(file, &region.directive),
        });
        edits.extend(region.end_directive.iter().map(|end| remove_directive(file, end)));
        let text = |span: Span| {
            let own: Vec<_> =
                edits.iter().filter(|edit| span.contains(edit.span)).cloned().collect();
            Piece::Text(edited(file, span, &own))
        };
        let brace = |stretch: &Stretch, brace: &str| {
            Piece::Text(
                style.statement(file.indent_at(stretch.body[0].span.start), brace).into_bytes(),
            )
        };
        let (mut pieces, mut done) = (Vec::new(), region.span.start);
        for (stretch, content) in self.stretches.iter().zip(contents) {
            let enclosed = stretch.nested
                || region.braces.is_none() && (wrapper.is_some() || region.sole_statement);
            let braced = !style.fortran() && content.len() > 1 && !stretch.several && enclosed;
            pieces.push(text(Span::new(done, stretch.lines.start)));
            pieces.extend(braced.then(|| brace(stretch, "{")));
            pieces.extend(content);
            pieces.extend(braced.then(|| brace(stretch, "}")));
            done = stretch.lines.end;
        }
        pieces.push(text(Span::new(done, region.span.end)));
        if wrapper.is_some() && style.fortran() {
            let end = Wording { name: "end data", items: Vec::new() };
            pieces.push(Piece::Text(
                end.line(style, file.indent_at(region.directive.span.start)).into_bytes(),
            ));
        }
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
        pieces
    }
}

/// The shared variables that some statements use.
pub(crate) fn shared_roots(analysis: &Analysis) -> BTreeSet<String> {
    let shared = analysis
        .accesses
        .iter()
        .filter(|access| access.storage == Storage::Shared && !access.path.is_empty());
    shared.map(|access| root_of(&access.path).to_owned()).collect()
}
