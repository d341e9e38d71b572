//! Makes every launch cheaper, by holding a small block of device memory.
//!
//! GCC's runtime allocates device memory for a kernel's arguments at each launch, and frees it when
//! the kernel ends. The driver serves small requests from a 2 MiB page, which it maps for the first
//! and unmaps when the last is freed. Unless the program holds another small block, each launch pays
//! for both.
//!
//! The block is a static array that `enter data` names and nothing else does. Meeting the directive
//! again only counts a reference, so it is right however often its procedure is called. It stands
//! beside a directive of the program's, so the device has been chosen by then.

use std::cmp::Reverse;

use acctune_loops::write::{Style, Temporary, Wording, starts_line};
use acctune_source::{
    Directive, DirectiveKind, Edit, ExprKind, Function, Language, Region, SourceFile, Span,
};

use crate::candidate::{Candidate, FileEdit, RegionId};
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;
use crate::text::lines::line_start;
use crate::text::tokens::{Kind, code, spelling, tokens};

/// The program may never reach the first place, or reach it late.
const PLACES_TRIED: usize = 3;
const REASON: [&str; 2] = [
    "GCC allocates device memory at each launch. While this block is",
    "held, the driver need not map and unmap a page every time.",
];

pub struct Launches;

impl Transformation for Launches {
    fn name(&self) -> &'static str {
        "launches"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        let regions: Vec<_> = revision.ids().filter(|&id| revision.may_change(id)).collect();
        let Some(&any) =
            regions.first().filter(|_| revision.dialect.capabilities().allocates_at_launch)
        else {
            return Vec::new();
        };
        let everywhere = regions.len() == revision.ids().count();
        let mut places = Vec::new();
        for (number, file) in revision.files.iter().enumerate() {
            for function in &file.functions {
                let holds = |id: &&RegionId| {
                    id.file == number && revision.get(**id).1.function.as_ref() == Some(function)
                };
                let own = regions.iter().filter(holds).filter(|&&id| !revision.is_idle(id)).count();
                // The main program and set-up code run early, and a procedure of many regions surely runs.
                let main = function.is_program || function.name == "main";
                let may_run = main || !regions.iter().any(|id| holds(&id));
                if let Some((directive, edit)) = place(file, function, revision.get(any).1)
                    .filter(|_| own > 0 || (everywhere && may_run))
                {
                    let rank = (!main, directive.kind.construct().is_some(), Reverse(own));
                    places.push((
                        rank,
                        FileEdit { file: number, edit },
                        revision.line(number, directive.span.start),
                    ));
                }
            }
        }
        places.sort_by_key(|(rank, ..)| *rank);
        // One place is the busiest procedure's, whatever else there is.
        if let Some(busiest) =
            (0..places.len()).min_by_key(|&at| places[at].0.2).filter(|&at| at >= PLACES_TRIED)
        {
            places.swap(PLACES_TRIED - 1, busiest);
        }
        places.truncate(PLACES_TRIED);
        let Some((_, first, line)) = places.first() else { return Vec::new() };
        let site = OfferedSite { file: first.file, line: *line, regions };
        let candidate = |(_, edit, line): (_, FileEdit, u32)| {
            let file = revision.files[edit.file].path.display().to_string();
            Candidate {
                steps: vec![SiteStep::HoldMemory { file, line }],
                edits: vec![edit],
                ..Candidate::default()
            }
        };
        vec![Offer {
            site,
            candidates: places.into_iter().map(candidate).collect(),
            refusals: Vec::new(),
        }]
    }
}

/// The procedure's first directive that uses the device and can have statements before it, with the
/// edit that puts them there. `pattern` is any region.
fn place<'f>(
    file: &'f SourceFile,
    function: &Function,
    pattern: &Region,
) -> Option<(&'f Directive, Edit)> {
    let nested =
        |inner: &&Function| inner.span != function.span && function.span.contains(inner.span);
    let is_own = |directive: &&Directive| {
        function.span.contains(directive.span)
            && !file
                .functions
                .iter()
                .filter(nested)
                .any(|inner| inner.span.contains(directive.span))
    };
    let uses_device = |directive: &&Directive| {
        let data = matches!(directive.kind, DirectiveKind::Data | DirectiveKind::EnterData);
        (data || directive.kind.construct().is_some()) && !directive.is_end
    };
    let directive = (file.directives.iter().filter(is_own).filter(uses_device))
        .find(|directive| begins_statement(file, function, directive))?;
    let style = Style::of(
        file,
        &Region {
            directive: directive.clone(),
            span: file.lines.whole_lines(directive.span),
            function: Some(function.clone()),
            body: file.regions.first().map_or(Vec::new(), |region| region.body.clone()),
            ..pattern.clone()
        },
    );
    Some((
        directive,
        Edit::insert(above_comments(file, function, directive), lines(file, &style, directive)),
    ))
}

/// A statement may be put before the directive, and its `if` clause be worked out twice.
fn begins_statement(file: &SourceFile, function: &Function, directive: &Directive) -> bool {
    let mut plain =
        !directive.generated && !directive.legacy && starts_line(file, directive.span.start);
    for clause in &directive.clauses {
        plain &= !clause.from_macro
            && acctune_source::is_known_clause(&clause.name)
            && clause.name != "self";
        for value in clause.values.iter().filter(|_| clause.name == "if") {
            value.walk(&mut |part| {
                plain &= !matches!(
                    part.kind,
                    ExprKind::Call { intrinsic: false, .. } | ExprKind::Opaque { .. }
                )
            });
        }
    }
    let before = code(file, Span::new(function.span.start, directive.span.start));
    let opens_branch = |span| spelling(file, span).replace(' ', "").starts_with("#if");
    let previous =
        before.iter().rfind(|token| token.kind != Kind::Foreign || !opens_branch(token.span));
    plain
        && previous.is_some_and(|token| match token.kind {
            Kind::Foreign => {
                spelling(file, token.span).starts_with("#endif") && file.language.is_fortran()
            }
            _ => file.language.is_fortran() || matches!(file.slice(token.span), b";" | b"{" | b"}"),
        })
}

/// The start of the comments that belong to the directive.
fn above_comments(file: &SourceFile, function: &Function, directive: &Directive) -> usize {
    let mut start = line_start(file, directive.span.start);
    for token in tokens(file, Span::new(function.span.start, start)).iter().rev() {
        if token.kind != Kind::Comment
            || !starts_line(file, token.span.start)
            || file.lines.whole_lines(token.span).end != start
        {
            break;
        }
        start = line_start(file, token.span.start);
    }
    start
}

fn lines(file: &SourceFile, style: &Style, directive: &Directive) -> String {
    let name = Temporary::new(file, "launch_anchor", "", None).name;
    let name = if style.fortran() { style.keyword(&name) } else { name };
    let next =
        code(file, Span::new(directive.span.end, file.bytes.len().min(directive.span.end + 1000)));
    let statement =
        next.iter().find(|token| token.kind == Kind::Word && starts_line(file, token.span.start));
    let own = file.indent_at(directive.span.start);
    let indent =
        statement.filter(|_| own.is_empty()).map_or(own, |token| file.indent_at(token.span.start));
    let mut clauses = vec![style.clause("create", &name).into()];
    // A program that may run without a device must not be made to need one.
    let condition = directive.clause("if").and_then(|clause| clause.argument.as_ref());
    clauses.extend(condition.map(|condition| style.clause("if", condition).into()));
    let enter = |indent: &str| {
        let wording = Wording { name: "enter data", items: clauses.clone() };
        wording.line(style, style.margin.as_deref().unwrap_or(indent))
    };
    let (end, [first, second]) = (file.line_end, REASON);
    if style.fortran() {
        let mark = if file.language == Language::FortranFixed {
            "C    ".to_owned()
        } else {
            format!("{indent}!")
        };
        let inner = format!("{indent}{}", style.step);
        let declaration = style.keyword(&format!("integer, save :: {name}(4)"));
        format!("{mark} {first}{end}{mark} {second}{end}")
            + &style.statement(indent, &style.keyword("block"))
            + &style.statement(&inner, &declaration)
            + &enter(&inner)
            + &style.statement(indent, &style.keyword("end block"))
    } else {
        // Without OpenACC the array would be unused, which some builds take for an error.
        format!("#ifdef _OPENACC{end}{indent}/* {first}{end}{indent}   {second} */{end}")
            + &style.statement(indent, &format!("static int {name}[4];"))
            + &enter(indent)
            + &format!("#endif{end}")
    }
}
