//! Writes a run as one region. Its statements stay where they are, and get a frame around them.

use std::collections::BTreeSet;
use std::ops::Range;

use acctune_flow::{HostStep, StepKind};
use acctune_loops::write::{Item, Style, Temporary, Wording, owns_lines, remove_directive};
use acctune_source::host::Body;
use acctune_source::{Edit, Language, SourceFile, Span};

use super::arrays;
use super::conditions::{Condition, conditions};
use super::edge::Edge;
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
    let mut frame = Frame {
        style: &style,
        indent: base.into(),
        opening: String::new(),
        closing: String::new(),
    };
    // A jump may not pass a declaration, nor a label stand before one.
    if has_label && !style.fortran() && !conditions.is_empty() {
        frame.nest("{", "}");
    }
    frame.opening += &flags.statements(&style, &frame.indent);
    if is_gated {
        let gate = flags.any_outermost(&style);
        match style.fortran() {
            true => frame.nest(
                &format!("{} ({gate}) {}", style.keyword("if"), style.keyword("then")),
                &style.keyword("end if"),
            ),
            false => frame.nest(&format!("if ({gate}) {{"), "}"),
        }
    }
    let mut clauses = vec![("num_gangs", vec![parts.len().to_string()])];
    for name in ["present", "copy"] {
        clauses.push((
            name,
            data.iter().filter(|it| it.0 == name).map(|it| it.1.to_owned()).collect(),
        ));
    }
    // Inside a `data` construct, GCC would copy each of them back.
    clauses.extend((!style.fortran()).then(|| ("firstprivate", flags.names())));
    let clauses = clauses.into_iter().filter(|it| !it.1.is_empty());
    frame.region(
        part.as_deref(),
        parts.len(),
        clauses.map(|(name, list)| style.clause(name, list.join(style.comma))),
    );

    let lines = file.lines.whole_lines(whole);
    let shift = (
        base,
        if has_room(file, &style, lines, frame.indent.len() - base.len()) {
            &frame.indent
        } else {
            base
        },
    );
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
    let mut edits = [frame.around(file, run, &parts), inner, moved].concat();
    if style.fortran() {
        let named = |name: String, kind: &str| Temporary {
            name,
            spelling: style.keyword(kind),
            length: None,
        };
        let flags = Some(flags.names().join(", ")).filter(|it| !it.is_empty());
        let new: Vec<_> = flags
            .map(|it| named(it, "logical"))
            .into_iter()
            .chain(part.map(|it| named(it, "integer")))
            .collect();
        for line in style.declarations(file, first, &new) {
            let why = "the procedure has no line for a declaration";
            let point = first.declaration_point.ok_or_else(|| Hindrance::at(whole.start, why))?;
            // The run may begin at the same place.
            edits.insert(0, Edit::insert(point, line));
        }
    }
    Ok(edits)
}

/// The scalars that stand for the conditions. Those that are written alike share one.
struct Flags<'c> {
    conditions: &'c [Condition],
    /// For each condition, the first that has its value.
    firsts: Vec<usize>,
    names: Vec<Option<String>>,
}

impl<'c> Flags<'c> {
    fn of(conditions: &'c [Condition], fresh: &mut dyn FnMut() -> String) -> Self {
        let first = |own: &Condition| {
            conditions.iter().position(|it| (&it.text, &it.needs) == (&own.text, &own.needs))
        };
        let firsts: Vec<_> = conditions.iter().filter_map(first).collect();
        let names = firsts.iter().enumerate().map(|(at, &first)| (at == first).then(&mut *fresh));
        Self { conditions, names: names.collect(), firsts }
    }

    fn name(&self, condition: usize) -> &str {
        self.names[self.firsts[condition]].as_deref().unwrap_or_default()
    }

    fn names(&self) -> Vec<String> {
        self.names.iter().flatten().cloned().collect()
    }

    fn any_outermost(&self, style: &Style) -> String {
        let outermost = (0..self.firsts.len()).filter(|&at| self.conditions[at].is_outermost);
        let firsts: BTreeSet<_> = outermost.map(|at| self.firsts[at]).collect();
        firsts
            .into_iter()
            .map(|at| self.name(at).to_owned())
            .reduce(|a, b| style.either(&a, &b))
            .unwrap_or_default()
    }

    fn statements(&self, style: &Style, indent: &str) -> String {
        let not = if style.fortran() { style.keyword(".not. ") } else { "!".into() };
        let set = |(name, Condition { text, is_truth, needs, .. }): (&String, &Condition)| {
            let outcome = |&(at, holds): &(usize, bool)| {
                format!("{}{}", if holds { "" } else { &not }, self.name(at))
            };
            let reached = needs.iter().map(outcome).reduce(|a, b| style.both(&a, &b));
            match reached {
                None if style.fortran() => style.assignment(indent, name, text),
                // Fortran may work out both sides of an `.and.`.
                Some(reached) if style.fortran() => {
                    style.assignment(indent, name, &reached)
                        + &style.conditional(indent, name, &[format!("{name} = {text}")])
                }
                None if *is_truth => style.wrapped(indent, &format!("const int {name} = {text};")),
                None => style.wrapped(indent, &format!("const int {name} = ({text}) != 0;")),
                Some(reached) => {
                    style.wrapped(indent, &format!("const int {name} = {reached} && ({text});"))
                }
            }
        };
        let own = self.names.iter().zip(self.conditions);
        own.filter_map(|(name, condition)| Some((name.as_ref()?, condition))).map(set).collect()
    }
}

/// The lines before and after the statements, built from the outside in.
struct Frame<'s> {
    style: &'s Style,
    indent: String,
    opening: String,
    closing: String,
}

impl Frame<'_> {
    fn nest(&mut self, open: &str, close: &str) {
        self.opening += &self.style.statement(&self.indent, open);
        self.closing.insert_str(0, &self.style.statement(&self.indent, close));
        self.indent += &self.style.step;
    }

    fn directive(&self, name: &'static str, items: impl Iterator<Item = String>) -> String {
        let wording = Wording { name, items: items.map(Item::from).collect() };
        wording.line(self.style, self.style.margin.as_ref().unwrap_or(&self.indent))
    }

    /// Each gang takes the part that has its number.
    fn region(&mut self, index: Option<&str>, parts: usize, clauses: impl Iterator<Item = String>) {
        let (style, word) = (self.style, |word: &str| self.style.keyword(word));
        let Some(index) = index else {
            self.opening += &self.directive("parallel", clauses);
            return match style.fortran() {
                true => self.closing.insert_str(0, &self.directive("end parallel", [].into_iter())),
                false => self.nest("{", "}"),
            };
        };
        self.opening += &self.directive("parallel loop", [word("gang")].into_iter().chain(clauses));
        if style.fortran() {
            self.nest(&format!("{} {index} = 1, {parts}", word("do")), &word("end do"));
            self.nest(&format!("{} ({index})", word("select case")), &word("end select"));
        } else {
            self.nest(&format!("for (int {index} = 1; {index} <= {parts}; {index}++) {{"), "}");
            self.nest(&format!("switch ({index}) {{"), "}");
        }
    }

    fn around(&self, file: &SourceFile, run: &Run, parts: &[Range<usize>]) -> Vec<Edit> {
        let (style, has_cases) = (self.style, parts.len() > 1);
        let outer = self.indent.strip_suffix(&style.step).unwrap_or_default();
        let lines =
            |part: &Range<usize>| file.lines.whole_lines(span_of(&run.statements[part.clone()]));
        let (mut start, mut edits) = (lines(&parts[0]).start, Vec::new());
        edits.push(Edit::insert(start, self.opening.clone()));
        for (number, part) in (1..).zip(parts).filter(|_| has_cases) {
            let label = if style.fortran() {
                format!("{} ({number})", style.keyword("case"))
            } else {
                format!("case {number}:")
            };
            edits.push(Edit::insert(start, style.statement(outer, &label)));
            let end = lines(part).end;
            edits.extend(
                (!style.fortran())
                    .then(|| Edit::insert(end, style.statement(&self.indent, "break;"))),
            );
            // The next case begins with its comments.
            let blanks = file.bytes[end..].iter().take_while(|it| it.is_ascii_whitespace()).count();
            start = line_start(file, end + blanks).max(end);
        }
        edits.push(Edit::insert(lines(&(0..run.statements.len())).end, self.closing.clone()));
        edits
    }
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
