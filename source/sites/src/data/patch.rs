//! Collects new directives and changed clauses, and turns them into edits.

use std::collections::{BTreeMap, BTreeSet};

use acctune_flow::{HostStep, Place, ProcedureId, StepKind};
use acctune_loops::analysis::syntax::unused_name;
use acctune_loops::write::{Item, Style, Wording, remove_directive};
use acctune_source::{
    Clause, Directive, DirectiveKind, Edit, Language, Region, SourceFile, Span, is_known_clause,
};

use super::facts::Facts;
use super::insert::{self, Around};
use super::spell::Speller;
use crate::candidate::{FileEdit, RegionId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// Each clause with its list, which is empty for one such as `if_present`.
    Directive(&'static str, Vec<(&'static str, Vec<String>)>),
    Wait(&'static str),
    Code(String),
}

/// Where among the lines on one side of a step something goes, counting outwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Update,
    /// What an early exit needs, or a loop's next pass.
    Leaving,
    /// What the host has written before an early exit.
    Sending,
    /// The start or end of a stretch. Those of longer stretches lie further out.
    Stretch(usize),
}

#[derive(Clone)]
struct Insertion<'p> {
    procedure: ProcedureId,
    step: &'p HostStep,
    after: bool,
    layer: Layer,
    lines: Vec<Line>,
}

/// Changes to the clauses of one directive.
#[derive(Clone, Default)]
pub struct Rewording {
    /// By the indices of a clause and of its entry, the clause to move that entry to.
    pub moved: BTreeMap<(usize, usize), Option<&'static str>>,
    /// Clauses to add, each with its entry, if it has a list.
    pub added: Vec<(&'static str, Option<String>)>,
}

#[derive(Clone, Default)]
pub struct Patch<'p> {
    insertions: Vec<Insertion<'p>>,
    rewordings: BTreeMap<(usize, usize), (ProcedureId, &'p Directive, Rewording)>,
    /// The variables that it declares.
    names: BTreeSet<String>,
}

/// Its text can be printed anew.
pub fn can_reword(file: &SourceFile, directive: &Directive) -> bool {
    let text = file.slice(directive.span);
    let is_spliced = text
        .split(|&byte| byte == b'\n')
        .skip(1)
        .any(|line| line.trim_ascii_start().starts_with(b"#"));
    let is_plain = |clause: &Clause| {
        !clause.from_macro
            && is_known_clause(&clause.name)
            && clause.name != "device_type"
            && clause.variables.iter().all(|it| {
                file.slice(it.span).len() >= it.name.len()
                    && clause.argument.as_ref().is_some_and(|all| all.contains(&it.text))
            })
    };
    !directive.generated && !is_spliced && directive.clauses.iter().all(is_plain)
}

impl<'p> Patch<'p> {
    pub fn is_empty(&self) -> bool {
        self.insertions.is_empty() && self.rewordings.is_empty()
    }

    pub fn before(
        &mut self,
        procedure: ProcedureId,
        step: &'p HostStep,
        layer: Layer,
        lines: Vec<Line>,
    ) {
        self.insertions.extend((!lines.is_empty()).then_some(Insertion {
            procedure,
            step,
            after: false,
            layer,
            lines,
        }));
    }

    pub fn after(
        &mut self,
        procedure: ProcedureId,
        step: &'p HostStep,
        layer: Layer,
        lines: Vec<Line>,
    ) {
        self.insertions.extend((!lines.is_empty()).then_some(Insertion {
            procedure,
            step,
            after: true,
            layer,
            lines,
        }));
    }

    pub fn reword(
        &mut self,
        facts: &Facts,
        procedure: ProcedureId,
        directive: &'p Directive,
    ) -> &mut Rewording {
        let key = (facts.program.procedure(procedure).file, directive.span.start);
        &mut self
            .rewordings
            .entry(key)
            .or_insert_with(|| (procedure, directive, Rewording::default()))
            .2
    }

    pub fn append(&mut self, other: Patch<'p>) {
        self.insertions.extend(other.insertions);
        for (key, (procedure, directive, rewording)) in other.rewordings {
            let own = &mut self
                .rewordings
                .entry(key)
                .or_insert_with(|| (procedure, directive, Rewording::default()))
                .2;
            own.moved.extend(rewording.moved);
            own.added.extend(rewording.added);
        }
    }

    /// An empty patch whose variables will differ from this one's.
    pub fn next(&self) -> Self {
        Self { names: self.names.clone(), ..Self::default() }
    }

    pub fn procedures(&self) -> BTreeSet<ProcedureId> {
        self.insertions
            .iter()
            .map(|it| it.procedure)
            .chain(self.rewordings.values().map(|it| it.0))
            .collect()
    }

    /// A name for the data of what is written so, which its file does not have yet.
    pub fn new_name(&mut self, speller: &Speller, written: &str) -> String {
        let file = speller.facts.file(speller.procedure);
        let stem = format!(
            "{}_data",
            written.rsplit(['.', '>', '%']).next().unwrap_or(written).trim_end_matches('_')
        );
        let name = unused_name(&stem, |it| self.names.contains(it) || file.has_name(it));
        self.names.insert(name.clone());
        name
    }

    /// Declares a pointer to the data of a vector or a member. Returns its name too.
    pub fn pointer_to(&mut self, speller: &Speller, place: &Place) -> Option<(String, Line)> {
        let (written, symbol) = (speller.place(place)?, speller.facts.symbol(place)?);
        let (name, element) = (self.new_name(speller, &written), &symbol.type_spelling);
        let (kind, value) = match (symbol.allocatable, symbol.read_only) {
            (false, true) => (format!("const {element} *"), written),
            (false, false) => (format!("{element} *"), written),
            (true, false) if place.members.is_none() => {
                (format!("{element} *"), format!("{written}.data()"))
            }
            (true, _) => ("auto *".into(), format!("{written}.data()")),
        };
        let line = declaration(speller, &kind, &name, &value);
        Some((name, line))
    }

    /// `model` is a region whose directive shows the author's habits, for files that have none.
    pub fn edits(&self, facts: &Facts<'p>, model: RegionId) -> Vec<FileEdit> {
        let mut by_step: BTreeMap<*const HostStep, Vec<&Insertion>> = BTreeMap::new();
        self.insertions.iter().for_each(|it| by_step.entry(it.step).or_default().push(it));
        let mut edits = Vec::new();
        for mut own in by_step.into_values() {
            own.sort_by_key(|it| it.layer);
            let Insertion { procedure, step, .. } = *own[0];
            let (file, style, guard) = style_at(facts, procedure, step.span.start, model);
            let lines = |after: bool| -> Vec<&Line> {
                let side = own.iter().filter(|it| it.after == after);
                let ordered: Vec<_> = if after { side.collect() } else { side.rev().collect() };
                ordered.into_iter().flat_map(|it| &it.lines).collect()
            };
            let (before, after) = (lines(false), lines(true));
            let print = |lines: &[&Line], indent: &str| {
                let text: String = lines.iter().map(|line| printed(line, &style, indent)).collect();
                String::from_utf8_lossy(&guard.0.guarded(guard.1, text.into())).into_owned()
            };
            let is_construct =
                after.is_empty() && matches!(before[..], [Line::Directive("data", _)]);
            let around = Around {
                before: &|it| print(&before, it),
                after: &|it| print(&after, it),
                is_construct,
            };
            let [opening, closing] = insert::edits(facts, procedure, step, &style, &around);
            // At one place, inner statements end first, and outer ones start first.
            let length = step.span.len() as isize;
            edits
                .extend(closing.into_iter().map(|edit| ((false, length), FileEdit { file, edit })));
            edits
                .extend(opening.into_iter().map(|edit| ((true, -length), FileEdit { file, edit })));
        }
        edits.sort_by_key(|(order, it)| (it.file, it.edit.span, *order));
        let mut edits: Vec<FileEdit> = edits.into_iter().map(|(_, edit)| edit).collect();
        // Two statements on one line both ask for the blanks between them.
        edits.dedup_by(|next, first| {
            let is_shared = (next.file, next.edit.span) == (first.file, first.edit.span)
                && !next.edit.span.is_empty();
            if is_shared {
                first.edit.text.truncate(first.edit.text.trim_ascii_end().len());
                first.edit.text.append(&mut next.edit.text);
            }
            is_shared
        });
        for (procedure, directive, rewording) in self.rewordings.values() {
            let (file, style, _) = style_at(facts, *procedure, directive.span.start, model);
            edits.push(FileEdit {
                file,
                edit: reworded(&facts.revision.files[file], &style, directive, rewording),
            });
        }
        edits
    }
}

/// A new C variable. C++ lets no `goto` or `case` lead past one that is declared with a value.
pub fn declaration(speller: &Speller, kind: &str, name: &str, value: &str) -> Line {
    let procedure = speller.facts.program.procedure(speller.procedure);
    let mut may_be_passed = false;
    procedure.walk(&mut |step| {
        may_be_passed |= matches!(step.kind, StepKind::Label(_)) && step.span.start > speller.offset
    });
    Line::Code(match may_be_passed && procedure.language == Language::Cpp {
        true => format!("decltype(+{value}) {name}; {name} = {value};"),
        false => format!("{kind}{name} = {value};"),
    })
}

/// The file, the habits at an offset in it, and the region that they are taken from.
fn style_at<'p>(
    facts: &Facts<'p>,
    procedure: ProcedureId,
    offset: usize,
    model: RegionId,
) -> (usize, Style, (&'p SourceFile, &'p Region)) {
    let (index, file) = (facts.program.procedure(procedure).file, facts.file(procedure));
    let step = indentation_step(file, facts.program.procedure(procedure).function.span);
    if let Some(nearest) =
        file.regions.iter().min_by_key(|region| region.directive.span.start.abs_diff(offset))
    {
        let style = Style::of(file, nearest);
        return (
            index,
            Style { step: step.unwrap_or(style.step.clone()), ..style },
            (file, nearest),
        );
    }
    let (other, region) = facts.revision.get(model);
    let mut style = Style {
        line_end: file.line_end,
        language: file.language,
        closer: "",
        macros: file.macros.clone(),
        ..Style::of(other, region)
    };
    let sentinel =
        if file.language.is_fortran() { style.keyword("!$acc") } else { "#pragma acc".into() };
    if other.language != file.language || style.sentinel != sentinel {
        style.continuation =
            if file.language.is_fortran() { format!("{sentinel}& ") } else { "    ".into() };
        style.sentinel = sentinel;
    }
    style.step = step.unwrap_or(style.step);
    style.width = style.width.min(file.column_limit.unwrap_or(usize::MAX));
    style.margin = style.margin.or((file.language == Language::FortranFixed).then(String::new));
    (index, style, (other, region))
}

/// By how much the first line of code in `span` that is indented further than the last is so.
fn indentation_step(file: &SourceFile, span: Span) -> Option<String> {
    let text = file.text(file.lines.whole_lines(span));
    let is_code = |line: &&str| {
        line.trim_start().starts_with(char::is_alphabetic)
            && (file.language != Language::FortranFixed || line.starts_with("      "))
    };
    let indents: Vec<&str> = text
        .lines()
        .filter(is_code)
        .map(|line| &line[..line.len() - line.trim_start().len()])
        .collect();
    indents
        .windows(2)
        .find_map(|pair| pair[1].strip_prefix(pair[0]).filter(|it| (1..=8).contains(&it.len())))
        .map(str::to_owned)
}

fn clause(style: &Style, name: &str, entries: &[String]) -> Item {
    match (name, entries) {
        (_, []) => style.keyword(name).into(),
        ("if", _) => style
            .clause(name, entries.join(if style.fortran() { " .and. " } else { " && " }))
            .into(),
        _ => style.clause(name, entries.join(style.comma)).into(),
    }
}

fn printed(line: &Line, style: &Style, indent: &str) -> String {
    match line {
        Line::Code(text) => style.statement(indent, text),
        Line::Wait(queue) => {
            let (indent, name) = (style.margin.as_deref().unwrap_or(indent), "wait");
            let bare = Wording { name, items: Vec::new() }
                .print(&Style { closer: "", ..style.clone() }, indent);
            format!("{indent}{bare}({queue}){}{}", style.closer, style.line_end)
        }
        Line::Directive(name, clauses) => {
            let items =
                clauses.iter().map(|(name, entries)| clause(style, name, entries)).collect();
            Wording { name, items }.line(style, style.margin.as_deref().unwrap_or(indent))
        }
    }
}

fn reworded(
    file: &SourceFile,
    style: &Style,
    directive: &Directive,
    rewording: &Rewording,
) -> Edit {
    // Each clause's name and entries, or the author's text of one that stays as it is.
    let mut clauses: Vec<(&str, Vec<String>, Option<Item>)> = Vec::new();
    fn add<'n>(
        clauses: &mut Vec<(&'n str, Vec<String>, Option<Item>)>,
        name: &'n str,
        entry: Option<String>,
    ) {
        match clauses.iter_mut().find(|(own, entries, _)| *own == name && !entries.is_empty()) {
            Some((_, entries, written)) => {
                entries.extend(entry.filter(|entry| !entries.contains(entry)));
                *written = None;
            }
            None => clauses.push((name, entry.into_iter().collect(), None)),
        }
    }
    for (at, own) in directive.clauses.iter().enumerate() {
        if !rewording.moved.keys().any(|(clause, _)| *clause == at) {
            let entries = own
                .variables
                .iter()
                .filter(|_| own.modifier.is_none())
                .map(|it| it.text.clone())
                .collect();
            clauses.push((&own.name, entries, Item::copy(file, style, (directive, own), |_| true)));
            continue;
        }
        for (entry, variable) in own.variables.iter().enumerate() {
            if let Some(name) =
                rewording.moved.get(&(at, entry)).copied().unwrap_or(Some(&own.name))
            {
                add(&mut clauses, name, Some(variable.text.clone()));
            }
        }
    }
    rewording.added.iter().for_each(|(name, entry)| add(&mut clauses, name, entry.clone()));
    if clauses.is_empty() && matches!(directive.kind, DirectiveKind::Update | DirectiveKind::Data) {
        return remove_directive(file, directive);
    }
    let items = clauses
        .into_iter()
        .map(|(name, entries, written)| written.unwrap_or_else(|| clause(style, name, &entries)));
    let name = match directive.kind {
        DirectiveKind::ParallelLoop => "parallel loop",
        DirectiveKind::KernelsLoop => "kernels loop",
        DirectiveKind::SerialLoop => "serial loop",
        DirectiveKind::Update => "update",
        kind => kind.construct().map_or("data", |construct| construct.name()),
    };
    Wording { name, items: items.collect() }.replace(file, style, directive)
}
