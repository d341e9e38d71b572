//! Prints a directive, continued over as many lines as it needs.

use acctune_source::{Clause, Directive, Edit, Language, SourceFile, Span};

use super::Style;
use super::lines::words;

/// One clause.
#[derive(Clone, Debug)]
pub struct Item {
    pub text: String,
    /// The author began a line with it.
    pub starts_line: bool,
}

impl From<String> for Item {
    fn from(text: String) -> Self {
        Self { text, starts_line: false }
    }
}

impl Item {
    /// A clause of the author's with only the variables that `keep` accepts; `None` if none is left.
    pub fn copy(
        file: &SourceFile,
        style: &Style,
        (directive, clause): (&Directive, &Clause),
        keep: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let written = file.text(clause.span);
        let kept: Vec<_> =
            clause.variables.iter().filter(|v| keep(&v.name)).map(|v| v.text.as_str()).collect();
        let name =
            written.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        let text = if kept.len() < clause.variables.len() {
            let modifier = clause.modifier.as_ref().map_or(String::new(), |m| format!("{m}:"));
            (!kept.is_empty()).then(|| format!("{name}({modifier}{})", kept.join(style.comma)))?
        } else if written.contains('\n') {
            format!("{name}({})", clause.argument.as_deref().unwrap_or_default())
        } else {
            written.to_string()
        };
        let earlier = directive
            .clauses
            .iter()
            .map(|other| other.span.end)
            .filter(|&end| end <= clause.span.start);
        let gap = Span::new(earlier.max().unwrap_or(directive.name_span.end), clause.span.start);
        Some(Self { text, starts_line: file.slice(gap).contains(&b'\n') })
    }
}

/// A directive's name and clauses.
#[derive(Clone, Debug)]
pub struct Wording {
    pub name: &'static str,
    pub items: Vec<Item>,
}

impl Wording {
    /// From the sentinel to the last clause, for a line that is already indented.
    pub fn print(&self, style: &Style, indent: &str) -> String {
        let gap = if style.sentinel.ends_with('(') { "" } else { " " };
        let opening = format!("{}{gap}{}", style.sentinel, style.keyword(self.name));
        let column = columns(indent) + opening.len();
        opening + &style.continued(&self.items, indent, column) + style.closer
    }

    pub fn line(&self, style: &Style, indent: &str) -> String {
        format!("{indent}{}{}", self.print(style, indent), style.line_end)
    }

    /// Puts this in the place of `old`, below any comments that lay between its lines.
    pub fn replace(&self, file: &SourceFile, style: &Style, old: &Directive) -> Edit {
        if let Some((_, from)) = style.queue_clauses_from.filter(|(own, _)| *own == old.span) {
            let (head, tail): (Vec<_>, Vec<_>) =
                old.clauses.iter().partition(|clause| clause.span.end <= from);
            let mut wording = self.clone();
            wording.items.retain(|item| tail.iter().all(|it| file.text(it.span) != item.text));
            let end = head.last().map_or(old.name_span, |clause| clause.span).end;
            let head = Directive { span: Span::new(old.span.start, end), ..old.clone() };
            let style = Style { queue_clauses_from: None, ..style.clone() };
            return wording.replace(file, &style, &head);
        }
        let indent = file.indent_at(old.span.start);
        let mut text = Vec::new();
        for comment in comments(file, old) {
            text.extend([comment, style.line_end.as_bytes(), indent.as_bytes()].concat());
        }
        text.extend(self.print(style, indent).into_bytes());
        Edit::replace(with_margin(file, old.span), text)
    }
}

/// Fixed form ignores what lies past its last column, which a shorter line would pull into view.
fn with_margin(file: &SourceFile, span: Span) -> Span {
    let line = file.lines.span_of(file.line_of(span.end.saturating_sub(1)));
    let end = line.start + file.slice(line).trim_ascii_end().len();
    let numbered = file.language == Language::FortranFixed
        && file.column_limit.is_some_and(|limit| end > line.start + limit)
        && !file.slice(Span::new(span.end, end)).trim_ascii_start().starts_with(b"!");
    if numbered { Span::new(span.start, end) } else { span }
}

fn comments<'a>(file: &'a SourceFile, directive: &Directive) -> Vec<&'a [u8]> {
    let text = file.slice(directive.span);
    if !file.language.is_fortran() {
        let starts = (0..text.len()).filter(|&at| text[at..].starts_with(b"/*"));
        let close = |at: usize| {
            text[at..].windows(2).position(|pair| pair == b"*/").map(|n| &text[at..at + n + 2])
        };
        return starts.filter_map(close).collect();
    }
    let comment = |line: &'a [u8]| {
        let line = line.trim_ascii();
        let own = file.slice(directive.sentinel);
        let is = |at, word: &[u8]| {
            line.get(at..at + word.len()).is_some_and(|text| text.eq_ignore_ascii_case(word))
        };
        let start = match is(0, own).then_some(own.len()).or(is(1, b"$acc").then_some(5)) {
            Some(end) => line[end..].iter().position(|&byte| byte == b'!')? + end,
            None => 0,
        };
        Some(&line[start..]).filter(|comment| !comment.is_empty())
    };
    text.split(|&byte| byte == b'\n').filter_map(comment).collect()
}

fn columns(indent: &str) -> usize {
    indent.chars().map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

impl Style {
    /// What ends one line of a directive and begins the next.
    pub(super) fn line_break(&self, indent: &str) -> String {
        let mark = match self.language {
            Language::FortranFixed => "",
            Language::FortranFree => " &",
            Language::C | Language::Cpp => " \\",
        };
        format!("{mark}{}{indent}{}", self.line_end, self.continuation)
    }

    /// `items`, each after a blank or a line break, for a line that is filled up to `column`.
    pub(super) fn continued(&self, items: &[Item], indent: &str, mut column: usize) -> String {
        let room = self.width - if self.language == Language::FortranFixed { 0 } else { 2 };
        let margin = columns(indent) + self.continuation.len();
        let mut text = String::new();
        for item in items {
            let fits_alone = margin + item.text.len() <= room;
            let pieces = if fits_alone { vec![item.text.as_str()] } else { words(&item.text) };
            for (count, piece) in pieces.into_iter().enumerate() {
                let blank = usize::from(count == 0);
                let fresh =
                    count == 0 && (item.starts_line || !fits_alone && column > (margin + room) / 2);
                if fresh || column + blank + piece.trim_end().len() > room && column > margin {
                    text.truncate(text.trim_end().len());
                    text += &self.line_break(indent);
                    column = margin;
                } else {
                    text += &" "[..blank];
                    column += blank;
                }
                text += piece;
                column += piece.len();
            }
        }
        text
    }
}
