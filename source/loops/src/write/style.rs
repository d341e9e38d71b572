//! The habits of a file's author: case, spacing, width and continuation lines.

use std::collections::HashSet;
use std::sync::Arc;

use acctune_source::{Language, Region, SourceFile, Span};

use super::lines::{room, words};
use super::names::Names;

#[derive(Clone, Debug)]
pub struct Style {
    pub language: Language,
    pub line_end: &'static str,
    pub sentinel: String,
    /// What ends a directive: the `)` of a macro that makes it, or nothing.
    pub closer: &'static str,
    /// Where an `#if` takes over the construct's directive, to pick its queue.
    pub queue_clauses_from: Option<(Span, usize)>,
    /// What starts a continuation line, after the indentation.
    pub continuation: String,
    pub upper_case: bool,
    pub macros: Arc<HashSet<String>>,
    /// What separates the names in a clause.
    pub comma: &'static str,
    /// The column that new lines stay within.
    pub width: usize,
    /// The indentation of every directive, where they do not follow their statements'.
    pub margin: Option<String>,
    /// One level of indentation.
    pub step: String,
    pub names: Names,
}

/// Authors whose lines are all short still accept this many columns.
const CUSTOMARY_WIDTH: usize = 80;
/// How many bytes on either side of a region show how wide its author writes.
const NEARBY: usize = 2000;
/// How many of a file's directives show its habits. They are read again for each region.
const SAMPLED: usize = 256;
/// Wider lines are outliers that a directive should not imitate.
const WIDEST: usize = 120;

impl Style {
    pub fn of(file: &SourceFile, region: &Region) -> Self {
        let directive = &region.directive;
        let sentinel = file.text(directive.sentinel).into_owned();
        let function = region.function.as_ref().map_or(region.span, |function| function.span);
        let around = Span::new(
            function.start.max(region.span.start.saturating_sub(NEARBY)),
            function.end.min(region.span.end + NEARBY),
        );
        let lines = file.slice(around).split(|&byte| byte == b'\n');
        let longest = lines.map(|line| line.trim_ascii_end().len()).max().unwrap_or(0);
        let own_lines = file.slice(region.span).split(|&byte| byte == b'\n');
        let limit = own_lines.filter_map(|line| room(file, line)).min();
        let width = longest.clamp(CUSTOMARY_WIDTH, WIDEST).min(limit.unwrap_or(usize::MAX));
        let nearby = || {
            [directive]
                .into_iter()
                .chain(file.directives.iter().take(SAMPLED))
                .filter(|d| !d.generated)
        };
        let mut lists =
            nearby().flat_map(|d| &d.clauses).filter(|clause| clause.variables.len() > 1);
        let tight = lists.next().is_some_and(|clause| {
            file.slice(Span::new(clause.variables[0].span.end, clause.variables[1].span.start))
                == b","
        });
        let own = file.indent_at(directive.span.start);
        let code = region.body.first().map_or(own, |stmt| file.indent_at(stmt.span.start));
        let flush = own.is_empty() && !code.is_empty() || file.language == Language::FortranFixed;
        let continued = nearby().find_map(|d| continuation(file, d.span, &sentinel));
        Self {
            language: file.language,
            line_end: file.line_end,
            continuation: continued.unwrap_or_else(|| match file.language {
                Language::C | Language::Cpp => "    ".into(),
                _ => format!("{sentinel}& "),
            }),
            sentinel,
            closer: file.directive_closer(directive),
            queue_clauses_from: region.guard.queue_clauses_from.map(|at| (directive.span, at)),
            upper_case: !file.slice(directive.name_span).iter().any(u8::is_ascii_lowercase),
            macros: file.macros.clone(),
            comma: if tight { "," } else { ", " },
            width,
            margin: flush.then(String::new),
            step: step(file, region),
            names: Names::new(file, region, region.line),
        }
    }

    pub fn fortran(&self) -> bool {
        self.language.is_fortran()
    }

    /// Directives begin with OpenACC's own sentinel, and not with a macro that stands for it.
    pub fn has_own_sentinel(&self) -> bool {
        let sentinel = self.sentinel.to_ascii_lowercase();
        sentinel.starts_with('#') || sentinel.get(1..) == Some("$acc")
    }

    /// In the file's case. Fortran gets another case for a word that the preprocessor would replace.
    pub fn keyword(&self, text: &str) -> String {
        let text = if self.upper_case { text.to_ascii_uppercase() } else { text.to_owned() };
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let spared = |piece: &str| {
            let is_macro = |own: &str| self.macros.contains(own.trim_end_matches(|c| !is_word(c)));
            if !self.fortran() || !piece.is_ascii() || !is_macro(piece) {
                return piece.to_owned();
            }
            let (lower, upper) = (piece.to_ascii_lowercase(), piece.to_ascii_uppercase());
            let mixed = format!("{}{}", &upper[..1], &lower[1..]);
            [lower, upper].into_iter().find(|own| !is_macro(own)).unwrap_or(mixed)
        };
        text.split_inclusive(|c| !is_word(c)).map(spared).collect()
    }

    /// `name(argument)`.
    pub fn clause(&self, name: &str, argument: impl std::fmt::Display) -> String {
        format!("{}({argument})", self.keyword(name))
    }

    /// The indentation for a new directive above the statement at `offset`.
    pub fn indent_above(&self, file: &SourceFile, offset: usize) -> String {
        self.margin.clone().unwrap_or_else(|| file.indent_at(offset).to_owned())
    }

    /// What ends a line of a Fortran statement that goes on, and what starts the next.
    pub fn statement_break(&self, indent: &str) -> (&'static str, String) {
        match self.language {
            Language::FortranFixed => ("", "     &   ".into()),
            _ => (" &", format!("{indent}{0}{0}", self.step)),
        }
    }

    /// Statement text that is continued wherever it would pass the limit, with its line end.
    pub fn statement(&self, indent: &str, text: &str) -> String {
        let fixed = self.language == Language::FortranFixed;
        let mut line = if fixed && indent.len() < 6 && !indent.contains('\t') {
            " ".repeat(6)
        } else {
            indent.to_owned()
        };
        let mut result = String::new();
        let room = if self.fortran() {
            self.width.saturating_sub(if fixed { 0 } else { 2 })
        } else {
            usize::MAX
        };
        for (count, word) in words(text).into_iter().enumerate() {
            if count > 0 && line.len() + word.trim_end().len() > room {
                let (mark, lead) = self.statement_break(indent);
                result += &format!("{}{mark}{}", line.trim_end(), self.line_end);
                line = lead;
            }
            line += word;
        }
        result + &line + self.line_end
    }
}

/// How a directive's second line starts, beyond the indentation of its first.
fn continuation(file: &SourceFile, span: Span, sentinel: &str) -> Option<String> {
    let text = file.text(span);
    let second = text.split('\n').nth(1)?;
    if !file.language.is_fortran() {
        let blanks = &second[..second.len() - second.trim_start().len()];
        let extra = blanks.strip_prefix(file.indent_at(span.start))?;
        return (1..=16).contains(&extra.len()).then(|| extra.to_owned());
    }
    let second = second.trim_start();
    let rest = second
        .get(..sentinel.len())
        .filter(|s| s.eq_ignore_ascii_case(sentinel))
        .map(|s| &second[s.len()..])?;
    let mark = usize::from(file.language == Language::FortranFixed);
    let lead = rest.get(mark..)?.find(|c| c != '&' && c != ' ')? + mark;
    (1..=8).contains(&lead).then(|| format!("{sentinel}{}", &rest[..lead]))
}

fn step(file: &SourceFile, region: &Region) -> String {
    let mut found = None;
    region.walk(&mut |stmt| {
        let inner = stmt.children().next().map(|child| file.indent_at(child.span.start));
        let extra = inner.and_then(|inner| inner.strip_prefix(file.indent_at(stmt.span.start)));
        found = found.or(extra.filter(|extra| !extra.is_empty()));
    });
    found.unwrap_or("  ").to_owned()
}
