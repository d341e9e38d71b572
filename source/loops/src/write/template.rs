//! The text of a placement, complete but for its sizes.

use acctune_source::{Directive, Edit, SourceFile, Span, apply_edits};

use super::{GangName, Item, Style, Temporary, Trip, Wording, starts_line};
use crate::analysis::Grain;
use crate::{Dialect, DialectRules, Gangs, OpenSizes, Placement, Sizes, Spread};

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
    /// The `loop` directive that follows the head, where a combined one would not do.
    pub inner: Option<Wording>,
    /// Where the sizes go among the wording's items.
    pub sizes_at: usize,
    pub trip: Option<Trip>,
    /// Declared in braces around the part, or in the Fortran procedure.
    pub temporaries: Vec<Temporary>,
}

/// The arguments of `num_gangs`, `num_workers` and `vector_length`, for the clauses that are written.
type SizeValues = [Option<String>; 3];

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
    pub fn render(&self, file: &SourceFile, style: &Style, sizes: &SizeValues) -> Vec<u8> {
        self.render_after("", file, style, sizes)
    }

    /// The same with the gang count under a name. `None` where it is short, or cannot have one.
    /// `earlier` is the region's text before this `part`.
    pub fn render_named(
        &self,
        (file, style): (&SourceFile, &Style),
        [gangs, workers, vector]: &SizeValues,
        gang_name: &GangName,
        (earlier, part): (&[u8], Option<usize>),
    ) -> Option<Vec<u8>> {
        let old = match &self.head {
            Head::Replaces(old) | Head::Extends(old) => Some(old.span),
            Head::Inserted(..) => None,
        };
        old.is_none_or(|old| starts_line(file, old.start)).then_some(())?;
        let indent = self.indent(file);
        let naming = gang_name.naming((style, &indent), gangs.as_ref()?, old, part)?;
        let sizes = [Some(naming.name.clone()), workers.clone(), vector.clone()];
        let text = self.render_after(&naming.statement, file, style, &sizes);
        gang_name.settle((style, &indent), &naming, earlier, text)
    }

    /// With the lines of `statement` just before the directive that takes the sizes.
    fn render_after(
        &self,
        statement: &str,
        file: &SourceFile,
        style: &Style,
        sizes: &SizeValues,
    ) -> Vec<u8> {
        let clause = |(grain, size): (Grain, &Option<String>)| {
            Some(Item::from(style.clause(grain.size_clause(), size.as_ref()?)))
        };
        let sizes: Vec<_> = Grain::ALL.into_iter().zip(sizes).filter_map(clause).collect();
        let mut wording = self.wording.clone();
        wording.items.splice(self.sizes_at..self.sizes_at, sizes.clone());
        let mut head = match &self.head {
            Head::Replaces(old) => wording.replace(file, style, old),
            Head::Inserted(at, indent) => Edit::insert(*at, wording.line(style, indent)),
            Head::Extends(old) => extend(file, style, old, &sizes),
        };
        match (&self.inner, &self.head) {
            (Some(inner), Head::Inserted(_, indent)) => {
                head.text.extend(inner.line(style, indent).bytes())
            }
            (Some(inner), Head::Replaces(old)) => {
                let line = inner.line(style, file.indent_at(old.span.start));
                head.text.extend(style.line_end.bytes().chain(line.trim_end().bytes()));
            }
            _ => {}
        }
        if !statement.is_empty() {
            let start = match &self.head {
                Head::Replaces(old) | Head::Extends(old) => file.lines.whole_lines(old.span).start,
                Head::Inserted(at, _) => *at,
            };
            let kept = file.slice(Span::new(start, head.span.start));
            let text = [statement.as_bytes(), kept, &head.text].concat();
            head = Edit::replace(Span::new(start, head.span.end), text);
        }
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

    /// The sizes of the levels that `placement` uses.
    pub fn sizes(
        &self,
        (style, dialect): (&Style, Dialect),
        placement: &Placement,
        sizes: Sizes,
        open: Option<&OpenSizes>,
    ) -> SizeValues {
        let vector = placement.forced_vector_length.or(sizes.vector);
        let sharing = |level: &Option<Spread>, size: u32| match (level, &placement.gang) {
            (Some(level), Some(gang)) if level.depth == gang.depth => u64::from(size.max(1)),
            _ => 1,
        };
        let DialectRules { default_lanes, most_constant_gangs: most, .. } = *dialect.capabilities();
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
        let vector = vector.map(|n| n.to_string());
        [(&placement.gang, gangs), (&placement.worker, workers), (&placement.vector, vector)]
            .map(|(level, size)| level.as_ref().and(size))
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
