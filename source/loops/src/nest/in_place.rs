//! Prints a kernel in its author's layout, for a rewrite that moves no statement.

use acctune_source::{Loop, Span, StmtKind};

use super::kernel::Kernel;
use super::printer::Printer;
use super::reprint::Reprint;
use crate::write::owns_lines;

pub(crate) struct InPlace<'k> {
    kernel: &'k Kernel<'k>,
    /// The lines between the innermost loop's first line and its last.
    lines: Span,
}

impl<'k> InPlace<'k> {
    /// `None` unless the loops have no label or name, and hold assignments, declarations and
    /// branches on lines of their own.
    pub fn of(kernel: &'k Kernel<'k>) -> Option<Self> {
        let (file, inner) = (kernel.analysis.context.file, kernel.counted(kernel.last()));
        let mut is_plain = kernel.band.iter().all(|&id| kernel.counted(id).label.is_none());
        for stmt in &inner.body {
            stmt.walk(&mut |own| {
                use StmtKind::{Assign, Declaration, If};
                is_plain &= matches!(own.kind, Assign { .. } | Declaration(_) | If { .. });
            });
        }
        let statements = inner.body.iter().map(|stmt| stmt.span).reduce(Span::to)?;
        let start = file.lines.whole_lines(inner.header).end;
        let lines = Span::new(start, file.lines.span_of(file.line_of(inner.end?.start)).start);
        let holds_all = start < lines.end && lines.contains(statements);
        let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
        (is_plain && holds_all && owns_lines(file, statements)).then_some(())?;
        // Comments at either end are printed on their own, since one may begin on the header's line.
        let own = file.lines.whole_lines(statements);
        let before = is_blank(file.slice(Span::new(lines.start, own.start)));
        let after = is_blank(file.slice(Span::new(own.end, lines.end)));
        let start = if before { lines.start } else { own.start };
        Some(Self { kernel, lines: Span::new(start, if after { lines.end } else { own.end }) })
    }

    /// As [`Kernel::begin_band`].
    pub fn begin_band(&self, out: &mut Printer, how: &dyn Reprint) {
        for &id in &self.kernel.band {
            let counted = self.kernel.counted(id);
            out.indent_like(counted.header.start);
            self.kernel.band_directive(out, id, how);
            match self.fortran_ends(counted) {
                Some([header, end]) => {
                    out.comments_before(counted.header.end);
                    out.begin_with(&header, end);
                }
                None => out.begin_authors_loop(counted),
            }
            counted.body.iter().take(1).for_each(|first| out.indent_like(first.span.start));
        }
    }

    /// The text of `do` and of `end do`, where each takes one line and has no label.
    fn fortran_ends(&self, counted: &Loop) -> Option<[String; 2]> {
        let file = self.kernel.analysis.context.file;
        let texts = [counted.header, counted.end?].map(|span| file.text(span).into_owned());
        let is_plain =
            |text: &String| text.starts_with(char::is_alphabetic) && !text.contains('\n');
        (file.language.is_fortran() && texts.iter().all(is_plain)).then_some(texts)
    }

    /// Prints the band's statements, with the printer's replacements.
    pub fn body(&self, out: &mut Printer) {
        let mut expressions = Vec::new();
        for stmt in &self.kernel.counted(self.kernel.last()).body {
            stmt.walk(&mut |own| expressions.extend(own.expressions()));
        }
        out.in_place(self.lines, &expressions);
    }
}
