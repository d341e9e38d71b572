//! The text of a placement, complete but for its sizes.

use acctune_source::{Directive, Edit, SourceFile, Span, apply_edits};

use super::{Item, Style, Temporary, Trip, Wording};
use crate::analysis::Grain;
use crate::{Capabilities, Dialect, Gangs, OpenSizes, Placement, Sizes, Spread};

/// A stretch of a structure's text.
#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Text(Vec<u8>),
    /// The structure's next part.
    Part,
}

impl Piece {
    /// Empty for a part.
    pub fn text(&self) -> &[u8] {
        match self {
            Self::Text(text) => text,
            Self::Part => &[],
        }
    }
}

/// Where the directive that takes the sizes goes.
#[derive(Clone, Debug)]
pub(crate) enum Head {
    Replaces(Box<Directive>),
    /// A new line, and its indentation.
    Inserted(usize, String),
    /// The directive cannot be printed anew, so the sizes go in after its name.
    Extends(Box<Directive>),
}

#[derive(Clone, Debug)]
pub(crate) struct Form {
    /// The lines of the original that the part is made from.
    pub lines: Span,
    pub edits: Vec<Edit>,
    pub head: Head,
    pub wording: Wording,
    /// Where the sizes go among the wording's items.
    pub sizes_at: usize,
    pub trip: Option<Trip>,
    /// Declared in braces around the part, or in the Fortran procedure.
    pub temporaries: Vec<Temporary>,
}

/// The text of `span` with edits that lie within it.
pub(crate) fn edited(file: &SourceFile, span: Span, edits: &[Edit]) -> Vec<u8> {
    let shift =
        |offset: usize| offset.checked_sub(span.start).expect("an edit lies within its part");
    let shifted: Vec<_> = (edits.iter())
        .map(|edit| {
            Edit::replace(
                Span::new(shift(edit.span.start), shift(edit.span.end)),
                edit.text.clone(),
            )
        })
        .collect();
    apply_edits(file.slice(span), &shifted).expect("the edits of a part are disjoint")
}

impl Form {
    pub fn render(&self, file: &SourceFile, style: &Style, sizes: Vec<Item>) -> Vec<u8> {
        let mut wording = self.wording.clone();
        wording.items.splice(self.sizes_at..self.sizes_at, sizes.clone());
        let head = match &self.head {
            Head::Replaces(old) => wording.replace(file, style, old),
            Head::Inserted(at, indent) => Edit::insert(*at, wording.line(style, indent)),
            Head::Extends(old) => extend(file, style, old, &sizes),
        };
        let edits: Vec<_> = [head].into_iter().chain(self.edits.iter().cloned()).collect();
        let text = edited(file, self.lines, &edits);
        if self.temporaries.is_empty() {
            text
        } else {
            style.scope(&self.indent(file), &self.temporaries, text)
        }
    }

    /// The indentation of the part's first statement.
    fn indent(&self, file: &SourceFile) -> String {
        let lines = file.slice(self.lines).split(|&byte| byte == b'\n');
        let mut code = lines.filter(|line| line.first().is_some_and(|byte| b" \t".contains(byte)));
        let line = code.find(|line| {
            line.trim_ascii().get(..2).is_some_and(|word| {
                [b"do", b"fo"].iter().any(|start| word.eq_ignore_ascii_case(*start))
            })
        });
        line.map_or_else(
            || file.indent_at(self.lines.start).to_owned(),
            |line| {
                String::from_utf8_lossy(&line[..line.len() - line.trim_ascii_start().len()])
                    .into_owned()
            },
        )
    }

    /// The size clauses for the levels that `placement` uses.
    pub fn sizes(
        &self,
        (style, dialect): (&Style, Dialect),
        placement: &Placement,
        sizes: Sizes,
        open: Option<&OpenSizes>,
    ) -> Vec<Item> {
        let vector = placement.forced_vector_length.or(sizes.vector);
        let sharing = |level: &Option<Spread>, size: u32| match (level, &placement.gang) {
            (Some(level), Some(gang)) if level.depth == gang.depth => u64::from(size.max(1)),
            _ => 1,
        };
        let Capabilities { default_lanes, most_constant_gangs: most, .. } = *dialect.capabilities();
        let threads = sharing(&placement.worker, sizes.workers.unwrap_or(1))
            * sharing(&placement.vector, vector.unwrap_or(default_lanes));
        let gangs = match (open, sizes.gangs) {
            (Some(open), _) => {
                let trip =
                    self.trip.as_ref().map_or_else(|| "1".to_owned(), |trip| trip.whole(style));
                Some(open.gangs.replace("{trip}", &trip))
            }
            (None, Gangs::Auto) => None,
            (None, Gangs::Fixed(count)) => {
                Some(count.clamp(1, most.unwrap_or(u32::MAX)).to_string())
            }
            (None, Gangs::PerTrip(each)) => self
                .trip
                .as_ref()
                .map(|trip| trip.share(style, threads.saturating_mul(each.into()), most)),
        };
        let workers =
            open.and_then(|open| open.workers.clone()).or(sizes.workers.map(|n| n.to_string()));
        let levels = [&placement.gang, &placement.worker, &placement.vector];
        (Grain::ALL.into_iter().zip(levels).zip([gangs, workers, vector.map(|n| n.to_string())]))
            .filter_map(|((grain, level), size)| {
                level.as_ref().and(size).map(|size| style.clause(grain.size_clause(), size).into())
            })
            .collect()
    }
}

fn extend(file: &SourceFile, style: &Style, old: &Directive, sizes: &[Item]) -> Edit {
    let at = old.name_span.end;
    let line = file.lines.span_of(file.line_of(at.saturating_sub(1)));
    let indent = file.indent_at(at);
    let mut text = style.continued(sizes, indent, at - line.start);
    let rest = file.slice(Span::new(at, line.end)).trim_ascii_end();
    let last = text.rfind('\n').map_or(at - line.start + text.len(), |end| text.len() - end - 1);
    let only_continues = matches!(rest.trim_ascii(), b"" | b"&" | b"\\");
    let mut span = Span::new(at, at);
    if !sizes.is_empty() && last + rest.len() > style.width {
        span.end += rest.len() - rest.trim_ascii_start().len();
        text += &if only_continues { " ".to_owned() } else { style.line_break(indent) };
    }
    Edit::replace(span, text)
}
