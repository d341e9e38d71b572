//! Gives a long gang count a name, on a line just before the directive that takes it.
//!
//! The statement stands where the clause would be evaluated, so it reads the same values. Wherever a
//! statement there might change the meaning of other text, the count stays in the clause.

use std::collections::BTreeSet;

use acctune_source::{Language, Region, SourceFile, Span};

use super::{Style, Temporary};
use crate::analysis::syntax::words;

/// A count of more characters than this gets a name.
const LONGEST_INLINE: usize = 32;

/// Unlike any name that a header or a module out of sight may bring.
const STEM: &str = "tuned_gangs";

/// What a region's surroundings allow.
#[derive(Clone, Debug)]
pub(crate) struct GangName {
    name: String,
    /// Fortran's, for the procedure.
    pub declarations: BTreeSet<String>,
    /// The region is a body by itself, or a label or a jump may meet a declaration before it.
    needs_scope: bool,
    /// Only some builds compile the region's directive, which lies here.
    guarded: Option<Span>,
}

/// The statement that sets the name for one part.
pub(crate) struct Naming {
    pub name: String,
    pub statement: String,
}

impl GangName {
    /// `None` where counts must stay in their clauses. `fresh` makes a name that the file does not use.
    pub fn of(
        file: &SourceFile,
        region: &Region,
        style: &Style,
        tag: u32,
        fresh: &dyn Fn(&str) -> String,
    ) -> Option<Self> {
        let function = region.function.as_ref()?;
        let code = file.text(function.span).to_ascii_lowercase();
        let above =
            file.slice(Span::new(function.span.start, region.span.start.max(function.span.start)));
        // OpenMP's threads would share a Fortran procedure's variable.
        let is_declarable = region.declaration_point.is_some() && !code.contains("$omp");
        let is_free = region.guard.cut == (0, 0)
            && style.has_own_sentinel()
            && (is_declarable || !style.fortran())
            && last_code(file.language, above).is_ok();
        let neighbours = file.regions.iter().filter(|other| other.function == region.function);
        let alone = neighbours.count() == 1;
        let name = fresh(&if alone { STEM.to_owned() } else { format!("{STEM}_{tag}") });
        let spelling = style.keyword("integer");
        let variable = Temporary { name: name.clone(), spelling, length: None };
        is_free.then(|| Self {
            name,
            declarations: style.declarations(file, region, &[variable]),
            needs_scope: region.sole_statement || may_jump(&code),
            guarded: (!region.guard.conditions.is_empty()).then_some(region.directive.span),
        })
    }

    /// The same for one of many copies of the region, which may share a block.
    pub fn for_copy(&self) -> Self {
        Self { needs_scope: true, ..self.clone() }
    }

    /// `None` for a short count, and for a new `directive` in a region that only some builds offload.
    /// C declares the name anew for each `part`, which counts from 1 in a region that has several.
    pub fn naming(
        &self,
        (style, indent): (&Style, &str),
        count: &str,
        directive: Option<Span>,
        part: Option<usize>,
    ) -> Option<Naming> {
        if count.len() <= LONGEST_INLINE || self.guarded.is_some_and(|own| directive != Some(own)) {
            return None;
        }
        let name = match part.filter(|_| !style.fortran()) {
            Some(part) => format!("{}_part{part}", self.name),
            None => self.name.clone(),
        };
        let statement = match style.fortran() {
            true => style.assignment(indent, &name, count),
            false => style.wrapped(indent, &format!("const int {name} = {count};")),
        };
        Some(Naming { name, statement })
    }

    /// Makes `text`, a part that holds the statement, fit to follow the region's `earlier` text.
    /// `None` where it cannot be.
    pub fn settle(
        &self,
        (style, indent): (&Style, &str),
        naming: &Naming,
        earlier: &[u8],
        text: Vec<u8>,
    ) -> Option<Vec<u8>> {
        let statement = naming.statement.as_bytes();
        let lead = &text[..text.windows(statement.len()).position(|own| own == statement)?];
        let before = last_code(style.language, earlier).ok()?;
        let within = last_code(style.language, lead).ok()?;
        if style.fortran() {
            return Some(text);
        }
        let ends = |line: &String| line.ends_with([';', '{', '}']) && !line.starts_with('#');
        within.as_ref().is_none_or(ends).then_some(())?;
        let is_listed = !self.needs_scope && before.as_ref().is_none_or(ends);
        Some(if is_listed { text } else { style.scope(indent, &[], text) })
    }
}

/// A line that may belong to the statement after it, as OpenMP's directives and compilers' hints do.
struct Attached;

/// The last line of `text` that is code or OpenACC. Where an `#if` group ends the text, any of its
/// lines may be the last in some build.
fn last_code(language: Language, text: &[u8]) -> Result<Option<String>, Attached> {
    let text = String::from_utf8_lossy(text).replace("\r\n", "\n");
    let text = if language.is_fortran() { text } else { text.replace("\\\n", " ") };
    let (mut last, mut groups) = (None, 0);
    for line in text.lines().rev() {
        match line.trim_start().strip_prefix('#').and_then(|rest| words(rest).next()) {
            Some("endif") => groups += 1,
            Some("if" | "ifdef" | "ifndef") => groups = 0.max(groups - 1),
            Some("elif" | "else") => {}
            _ => last = last.or(code(language, line)?),
        }
        if last.is_some() && groups == 0 {
            break;
        }
    }
    Ok(last)
}

/// What a line holds beside a comment, if anything.
fn code(language: Language, whole: &str) -> Result<Option<String>, Attached> {
    let line = whole.trim().to_ascii_lowercase();
    let marked = language.is_fortran() && line.starts_with('!')
        || language == Language::FortranFixed && whole.starts_with(['c', 'C', '*']);
    let code = if let Some(directive) = line.strip_prefix('#') {
        words(directive).take(2).eq(["pragma", "acc"]).then_some(&line[..]).ok_or(Attached)?
    } else if marked {
        match line[1..].split(char::is_whitespace).next().unwrap_or_default() {
            sentinel if sentinel.starts_with("$acc") => &line,
            sentinel if sentinel.contains('$') => return Err(Attached),
            _ => "",
        }
    } else if language.is_fortran() {
        &line
    } else if line.contains("_pragma") {
        return Err(Attached);
    } else if line.starts_with("* ") && !line.ends_with(';') || line == "*" || line == "*/" {
        ""
    } else {
        let code = line.split("//").next().and_then(|own| own.split("/*").next());
        code.unwrap_or_default().trim_end()
    };
    Ok((!code.is_empty()).then(|| code.to_owned()))
}

/// The C function may have a label. None can stand before a declaration, and C++ jumps past none.
fn may_jump(code: &str) -> bool {
    let is_label = |line: &str| {
        let rest = line.trim_start().trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        rest.trim_start().strip_prefix(':').is_some_and(|rest| !rest.starts_with(':'))
    };
    words(code).any(|word| matches!(word, "goto" | "switch" | "case")) || code.lines().any(is_label)
}
