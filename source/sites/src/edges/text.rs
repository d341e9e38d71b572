//! Writes a run as one region. Its statements stay where they are, and get a frame around them.

use std::collections::BTreeSet;

use acctune_flow::{HostStep, StepKind};
use acctune_loops::write::{Item, Style, Temporary, Wording, owns_lines, remove_directive};
use acctune_source::host::Body;
use acctune_source::{Edit, Language, Region, SourceFile, Span};

use super::arrays;
use super::conditions::{Condition, conditions};
use super::edge::Edge;
use super::flags::Flags;
use super::frame::Frame;
use super::run::Run;
use crate::data::facts::{Facts, span_of};
use crate::hindrance::Hindrance;
use crate::text::hints;
use crate::text::lines::{fit, line_start, reindent};
use crate::text::tokens::names;

/// With their numbers, these are unlike any name that a header or a module out of sight may bring.
const FLAG: &str = "when";
const PART: &str = "edge_part";

/// `body` is the run's procedure, and `taken` the names that its other runs have added.
pub fn merged(
    facts: &Facts,
    run: &Run,
    edges: &[Edge],
    body: &Body,
    taken: &mut BTreeSet<String>,
) -> Result<Vec<Edit>, Hindrance> {
    let (file, procedure) = (facts.file(run.procedure), facts.program.procedure(run.procedure));
    let (whole, first) = (span_of(run.statements), edges[0].region());
    let style = Style::of(file, first);
    let is_bare =
        hints::above(file, procedure.function.span, whole.start) == line_start(file, whole.start);
    if !is_bare
        || !style.has_own_sentinel()
        || !run.statements.iter().all(|it| owns_lines(file, it.span))
    {
        return Err(Hindrance::at(whole.start, "other code shares the lines of the regions"));
    }
    let (parts, conditions) = (run.parts(edges)?, conditions(facts, run, edges, body)?);
    let is_optional =
        |it: &HostStep| matches!(&it.kind, StepKind::If { otherwise, .. } if otherwise.is_empty());
    let is_gated = run.statements.iter().all(is_optional);
    let data = arrays::clauses(facts, run, is_gated)?;

    let mut fresh = |stem: &str| {
        let is_used = |name: &str| {
            file.has_name(name) || edges.iter().any(|it| it.region().symbol(name).is_some())
        };
        let mut names = (1..).map(|number| format!("{stem}_{number}"));
        names.find(|name| !is_used(name) && taken.insert(name.clone())).unwrap_or_default()
    };
    let flags = Flags::of(&conditions, &mut || fresh(FLAG));
    let part = (parts.len() > 1).then(|| fresh(PART));
    let mut has_label = false;
    procedure.walk(&mut |it| has_label |= matches!(it.kind, StepKind::Label(_)));

    let code = if run.statements[0].is_region() { first.body[0].span.start } else { whole.start };
    let base = file.indent_at(code);
    let mut frame = Frame::new(&style, base);
    frame.flags(&flags, has_label);
    if is_gated {
        frame.gate(&flags.any_outermost(&style));
    }
    frame.region(part.as_deref(), parts.len(), clauses(&style, parts.len(), &data, &flags));

    // The declarations come first, since the run may begin at the same place.
    let mut edits = declarations(file, &style, first, &flags, part)?;
    edits.extend(frame.around(file, run, &parts));
    let lines = file.lines.whole_lines(whole);
    let moves = has_room(file, &style, lines, frame.indent.len() - base.len());
    let shift = (base, if moves { &frame.indent } else { base });
    let mut inner: Vec<_> =
        edges.iter().flat_map(|edge| directives(file, &style, edge, shift)).collect();
    for (at, &Condition { span, .. }) in conditions.iter().enumerate() {
        let test = Edit::replace(span, flags.name(at));
        if !file.slice(span).contains(&b'\n') && !fit(file, std::slice::from_ref(&test)) {
            return Err(Hindrance::at(span.start, "a line would grow too long"));
        }
        inner.push(test);
    }
    let mut moved = reindent(file, lines, shift.0, shift.1);
    moved.retain(|it| {
        let start = Span::new(it.span.start, it.span.end.max(it.span.start + 1));
        inner.iter().all(|edit| !edit.span.overlaps(start))
    });
    Ok([edits, inner, moved].concat())
}

fn clauses(
    style: &Style,
    gangs: usize,
    data: &[(&str, &str)],
    flags: &Flags,
) -> impl Iterator<Item = String> {
    let entries = |name| data.iter().filter(|it| it.0 == name).map(|it| it.1.to_owned()).collect();
    // Inside a `data` construct, GCC would copy each of C's flags back.
    let copied = if style.fortran() { Vec::new() } else { flags.names() };
    let lists = [
        ("num_gangs", vec![gangs.to_string()]),
        ("present", entries("present")),
        ("copy", entries("copy")),
        ("firstprivate", copied),
    ];
    lists
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .map(|(name, list)| style.clause(name, list.join(style.comma)))
}

/// Fortran's, for the procedure around `region`.
fn declarations(
    file: &SourceFile,
    style: &Style,
    region: &Region,
    flags: &Flags,
    part: Option<String>,
) -> Result<Vec<Edit>, Hindrance> {
    let lists = [("logical", flags.names().join(", ")), ("integer", part.unwrap_or_default())];
    let named = |(kind, name)| Temporary { name, spelling: style.keyword(kind), length: None };
    let new: Vec<_> = lists.into_iter().filter(|it| !it.1.is_empty()).map(named).collect();
    let why = "the procedure has no line for a declaration";
    let point = || region.declaration_point.ok_or_else(|| Hindrance::at(region.span.start, why));
    style
        .declarations(file, region, &new)
        .into_iter()
        .map(|line| Ok(Edit::insert(point()?, line)))
        .collect()
}

/// Gives an edge nothing but `loop` directives. Its lines are to move `from` one indentation `to` another.
fn directives(
    file: &SourceFile,
    style: &Style,
    edge: &Edge,
    (from, to): (&str, &str),
) -> Vec<Edit> {
    let region = edge.region();
    let own = Some(&region.directive).filter(|it| !it.kind.is_combined());
    let constructs = own.into_iter().chain(&region.end_directive);
    let mut edits: Vec<_> = constructs.map(|it| remove_directive(file, it)).collect();
    for counted in edge.nest.analysis.loops.iter().filter_map(|it| it.counted()) {
        let is_along = std::ptr::eq(counted, edge.along);
        let listed = counted.directive.iter().flat_map(|it| it.variables("private"));
        let mut private: Vec<_> = listed.map(|it| it.text.as_str()).collect();
        private.extend(edge.temporaries.iter().filter(|_| is_along).map(String::as_str));
        let levels = if is_along { &["worker", "vector"][..] } else { &["seq"] };
        let private =
            (!private.is_empty()).then(|| style.clause("private", private.join(style.comma)));
        let items = levels.iter().map(|it| style.keyword(it)).chain(private).map(Item::from);
        let (wording, at) =
            (Wording { name: "loop", items: items.collect() }, counted.header.start);
        edits.extend(match &counted.directive {
            Some(old) => Some(wording.replace(file, style, old)),
            None => edge.needs_directive(counted).then(|| {
                let indent = file
                    .indent_at(at)
                    .strip_prefix(from)
                    .map_or(to.into(), |rest| format!("{to}{rest}"));
                Edit::insert(
                    line_start(file, at),
                    wording.line(style, style.margin.as_ref().unwrap_or(&indent)),
                )
            }),
        });
    }
    edits
}

/// The lines can move to the right by so many columns, also with a flag in place of a condition.
fn has_room(file: &SourceFile, style: &Style, lines: Span, columns: usize) -> bool {
    let longest =
        file.slice(lines).split(|&byte| byte == b'\n').map(<[u8]>::len).max().unwrap_or(0);
    let longest = style.width.max(longest + format!("{FLAG}_100").len());
    // The limit holds for what a macro expands to.
    let has_macro =
        || names(file, lines).iter().any(|(_, span)| file.macros.contains(&*file.text(*span)));
    file.language != Language::FortranFixed
        && file.column_limit.is_none_or(|limit| longest + columns <= limit && !has_macro())
}
