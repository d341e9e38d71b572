//! Writes new code in the manner of its file, in C or Fortran, around the author's own expressions.
//!
//! Whatever cannot be written faithfully spoils the printer, which then gives no text at all.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use acctune_source::{Edit, Expr, ExprKind, Language, Span, Stmt};
use acctune_steps::Step;

use super::changes::Rewrite;
use super::draft::Draft;
use super::promises::hands_on_an_index;
use crate::analysis::syntax::words;
use crate::analysis::{Analysis, Operator};
use crate::write::{Style, Temporary, Wording, comments, edited, joined, owns_lines};

pub(crate) struct Printer<'p> {
    pub analysis: &'p Analysis<'p>,
    pub style: &'p Style,
    /// What is printed in the place of each of these variables.
    pub renames: BTreeMap<String, String>,
    /// The same for single expressions.
    pub replacements: BTreeMap<Span, String>,
    /// The lines that the text is to replace.
    lines: Span,
    text: Vec<u8>,
    indent: String,
    /// The indentation and the last line of each construct that is open.
    open: Vec<(String, String)>,
    /// All the comments in `lines`, and those that are still to be printed.
    comments: (Vec<Span>, VecDeque<Span>),
    temporaries: Vec<Temporary>,
    through_macros: BTreeSet<String>,
    edits: Vec<Edit>,
    spoiled: bool,
}

impl<'p> Printer<'p> {
    pub fn new(analysis: &'p Analysis<'p>, draft: &'p Draft<'p>) -> Self {
        Self {
            analysis,
            style: draft.style,
            renames: BTreeMap::new(),
            replacements: BTreeMap::new(),
            lines: Span::default(),
            text: Vec::new(),
            indent: String::new(),
            open: Vec::new(),
            comments: Default::default(),
            temporaries: Vec::new(),
            through_macros: BTreeSet::new(),
            edits: Vec::new(),
            spoiled: false,
        }
    }

    /// What is printed from now on replaces `lines`, and is indented like the code at `like`.
    pub fn replace(&mut self, lines: Span, like: usize) {
        self.flush();
        let file = self.analysis.context.file;
        let all = self.need(comments(file, lines).filter(|_| self.style.has_own_sentinel()));
        self.comments = (all.clone(), all.into());
        self.lines = lines;
        self.indent_like(like);
    }

    /// What is printed next is indented like the code at this offset.
    pub fn indent_like(&mut self, like: usize) {
        let file = self.analysis.context.file;
        self.indent = file.indent_at(like).to_owned();
        if file.language == Language::FortranFixed && !self.indent.contains('\t') {
            self.indent = format!("{:6}", self.indent);
        }
    }

    /// What is printed from now on replaces a loop and its directive, as one statement. False where
    /// other code shares its lines, or its directive is the region's own.
    pub fn replace_statement(&mut self, stmt: &Stmt) -> bool {
        let (file, span) = (self.analysis.context.file, stmt.full_span());
        let directive = stmt.as_loop().and_then(|counted| counted.directive.as_ref());
        let is_joined =
            stmt.as_loop().is_some_and(|own| self.analysis.context.stated.header(own).is_some());
        // A labelled loop may share its last line with the loop around it.
        let shares_end = self.analysis.loops.iter().any(|outer| {
            outer.stmt.span.start < span.start
                && outer.stmt.span.end == span.end
                && self.style.fortran()
        });
        let is_free = directive.map_or(!is_joined, |own| {
            !own.kind.is_combined() && own.clauses.iter().all(|own| own.variables.is_empty())
        });
        let mut is_directed = false;
        stmt.walk(&mut |own| {
            is_directed |= own.as_loop().is_some_and(|own| own.directive.is_some())
        });
        let loses_a_copy = is_directed && hands_on_an_index(self.analysis, stmt);
        let fits = owns_lines(file, span) && is_free && !shares_end && !loses_a_copy;
        if fits {
            self.replace(file.lines.whole_lines(span), stmt.span.start);
            self.begin_scope();
        }
        fits
    }

    fn flush(&mut self) {
        self.comments_before(usize::MAX);
        self.close_to(0);
        if !self.lines.is_empty() || !self.text.is_empty() {
            self.edits.push(Edit::replace(self.lines, std::mem::take(&mut self.text)));
        }
    }

    /// Everything that was printed, unless something spoiled it.
    pub fn finish(mut self, step: Step) -> Option<Rewrite> {
        self.flush();
        let Self { edits, temporaries, through_macros: gone, spoiled, .. } = self;
        (!spoiled).then(|| Rewrite { temporaries, gone, ..Rewrite::new(step, edits) })
    }

    /// The text at `span` is among what is being printed anew.
    pub fn replaces(&self, span: Span) -> bool {
        self.lines.contains(span)
    }

    pub fn is_sound(&self) -> bool {
        !self.spoiled
    }

    /// Takes over from a printer whose expressions this one is to print. Those stand outside any
    /// region, where nothing could show that a macro has an index of its own.
    pub fn inherit(&mut self, other: &Self) {
        self.require(other.through_macros.is_empty());
    }

    /// Declares variables that were named elsewhere.
    pub fn adopt(&mut self, temporaries: &[Temporary]) {
        self.temporaries.extend_from_slice(temporaries);
    }

    /// Spoils the text unless the condition holds.
    pub fn require(&mut self, holds: bool) {
        self.spoiled |= !holds;
    }

    /// Spoils the text unless there is a value.
    pub fn need<T: Default>(&mut self, value: Option<T>) -> T {
        self.require(value.is_some());
        value.unwrap_or_default()
    }

    /// Prints the author's comments that start before `offset`, each once.
    pub fn comments_before(&mut self, offset: usize) {
        let file = self.analysis.context.file;
        while let Some(&comment) = self.comments.1.front().filter(|span| span.start < offset) {
            let text = file.slice(comment);
            let flush = file.language == Language::FortranFixed && !text.starts_with(b"!");
            let indent = if flush { "" } else { &self.indent };
            self.text.extend([indent.as_bytes(), text, self.style.line_end.as_bytes()].concat());
            self.comments.1.pop_front();
        }
    }

    /// The author's own lines, one level further in, comments and all.
    pub fn verbatim(&mut self, lines: Span, edits: &[Edit]) {
        self.comments.1.retain(|comment| !lines.contains(*comment));
        let file = self.analysis.context.file;
        let text = edited(file, lines, edits);
        let room = |line: &[u8]| {
            line.len() + self.style.step.len() <= file.column_limit.unwrap_or(usize::MAX)
        };
        let shifts = text.split(|&byte| byte == b'\n').all(room);
        self.text.extend(if shifts { self.style.indented(text) } else { text });
        if !self.text.ends_with(b"\n") {
            self.text.extend(self.style.line_end.bytes());
        }
    }

    /// The author's own lines where they stand, with the replacements in these expressions. No line
    /// may be joined to another or grow too wide.
    pub fn in_place(&mut self, lines: Span, expressions: &[&Expr]) {
        let (file, mut edits) = (self.analysis.context.file, Vec::new());
        expressions.iter().for_each(|expr| self.substitute(expr, &mut edits));
        let Some(edits) = ordered(edits, lines) else { return self.require(false) };
        let (old, new) = (file.slice(lines), edited(file, lines, &edits));
        let [old_lines, new_lines] =
            [old, &new].map(|it| Vec::from_iter(it.split(|&c| c == b'\n')));
        let fits = |(old, new): (&&[u8], &&[u8])| {
            new.len() <= old.len() || new.trim_ascii_end().len() <= self.style.width
        };
        self.require(
            old_lines.len() == new_lines.len() && old_lines.iter().zip(&new_lines).all(fits),
        );
        self.comments_before(lines.start);
        self.comments.1.retain(|comment| !lines.contains(*comment));
        self.text.extend(new);
    }

    /// The author's text of `span` on one line. The `expressions` are all that it holds, and
    /// `edits` lie outside them.
    pub fn source(&mut self, span: Span, expressions: &[&Expr], mut edits: Vec<Edit>) -> String {
        let file = self.analysis.context.file;
        expressions.iter().for_each(|expr| self.substitute(expr, &mut edits));
        let inside = self.comments.0.iter().filter(|comment| span.contains(**comment));
        let apart = |comment: &&Span| !edits.iter().any(|edit| edit.span.contains(**comment));
        let blanks: Vec<_> =
            inside.filter(apart).map(|comment| Edit::replace(*comment, " ")).collect();
        edits.extend(blanks);
        let Some(edits) = ordered(edits, span).filter(|_| self.lines.contains(span)) else {
            return self.need(None);
        };
        let text = self.need(String::from_utf8(edited(file, span, &edits)).ok());
        joined(file.language, &text)
    }

    fn substitute(&mut self, expr: &Expr, edits: &mut Vec<Edit>) {
        if let Some(text) = self.replacements.get(&expr.span) {
            return edits.push(Edit::replace(expr.span, text.clone()));
        }
        if let ExprKind::Opaque { names, .. } = &expr.kind {
            self.require(names.iter().all(|name| !self.renames.contains_key(name)));
        }
        // `sizeof` keeps no operand in which to rename, and a macro may hide what it names.
        if matches!(&expr.kind, ExprKind::Call { name, .. } if name == "sizeof") {
            let text = self.analysis.context.file.text(expr.span);
            let is_seen = words(&text).next() == Some("sizeof") || self.renames.is_empty();
            self.require(is_seen && words(&text).all(|word| !self.renames.contains_key(word)));
        }
        if let Some((name, new)) = expr.as_name().and_then(|name| self.renames.get_key_value(name))
        {
            let text = self.analysis.context.file.text(expr.span);
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            let folded =
                if self.style.fortran() { text.to_ascii_lowercase() } else { text.to_string() };
            let places = folded.match_indices(name.as_str()).map(|(at, _)| at).filter(|&at| {
                let before = folded[..at].trim_end();
                let marks = if self.style.fortran() { &["%"][..] } else { &["->", "::", "."] };
                let is_part = folded[..at].ends_with(is_word)
                    || folded[at + name.len()..].starts_with(is_word);
                !is_part && marks.iter().all(|mark| !before.ends_with(mark))
            });
            let span =
                |at: usize| Span::new(expr.span.start + at, expr.span.start + at + name.len());
            edits.extend(places.map(|at| Edit::replace(span(at), new.clone())));
            // A macro may also use the name without being handed it.
            if folded.trim_matches(['(', ')', ' ']) != name {
                self.through_macros.insert(name.clone());
            }
        }
        expr.children().into_iter().for_each(|child| self.substitute(child, edits));
    }

    pub fn expression(&mut self, expr: &Expr) -> String {
        self.source(expr.span, &[expr], Vec::new())
    }

    /// An expression in parentheses, unless it is a variable or a number.
    pub fn operand(&mut self, expr: &Expr) -> String {
        let text = self.expression(expr);
        let number = text.bytes().all(|byte| byte.is_ascii_digit());
        let named = expr.path().is_some() && !text.starts_with('*') || expr.as_name().is_some();
        if number || named { text } else { format!("({text})") }
    }

    /// One line, which is continued where it is too long.
    pub fn line(&mut self, text: &str) {
        self.text.extend(self.style.wrapped(&self.indent, text).bytes());
    }

    /// A statement that C would end with a semicolon.
    pub fn simple(&mut self, text: &str) {
        self.line(&format!("{text}{}", if self.style.fortran() { "" } else { ";" }));
    }

    pub fn assign(&mut self, target: &str, value: &str) {
        self.simple(&format!("{target} = {value}"));
    }

    /// Folds `value`, which is an operand, into `target`.
    pub fn accumulate(&mut self, target: &str, operator: Operator, value: &str) {
        let sign = operator.spelling(self.style.fortran());
        let text = match (operator, self.style.fortran()) {
            (Operator::Add | Operator::Mul, true) => format!("= {target} {sign} {value}"),
            (_, true) => format!("= {}", self.call(sign, &[target, value])),
            (Operator::Max, false) => format!("= {value} > {target} ? {value} : {target}"),
            (Operator::Min, false) => format!("= {value} < {target} ? {value} : {target}"),
            (_, false) => format!("{sign}= {value}"),
        };
        self.require(operator < Operator::And);
        self.simple(&format!("{target} {text}"));
    }

    pub fn directive(&mut self, wording: &Wording) {
        let indent = self.style.margin.as_deref().unwrap_or(&self.indent);
        self.text.extend(wording.line(self.style, indent).bytes());
    }

    /// A call of a Fortran intrinsic.
    pub fn call(&mut self, name: &str, arguments: &[&str]) -> String {
        self.require(self.analysis.may_call(name));
        self.style.clause(name, arguments.join(", "))
    }

    /// The smaller of two 64-bit integers.
    pub fn smaller(&mut self, a: &str, b: &str) -> String {
        if self.style.fortran() {
            self.call("min", &[a, b])
        } else {
            format!("({a} < {b} ? {a} : {b})")
        }
    }

    pub fn differs(&self, a: &str, b: &str) -> String {
        format!("{a} {} {b}", if self.style.fortran() { "/=" } else { "!=" })
    }

    /// The type of a 64-bit integer.
    pub fn long(&self) -> String {
        if self.style.fortran() { self.style.keyword("integer(8)") } else { "long".into() }
    }

    pub fn int(&self) -> String {
        if self.style.fortran() { self.style.keyword("integer") } else { "int".into() }
    }

    /// The type of a number that the region names.
    pub fn type_of(&mut self, path: &str) -> String {
        // A Fortran declaration goes into the procedure, which does not see an associate's name.
        let root = self.analysis.context.symbol(crate::analysis::syntax::root_of(path));
        let hidden = self.style.fortran() && root.is_some_and(|root| root.aliased);
        let spelling = self.analysis.type_of(path).filter(|own| !(hidden && own.contains("kind(")));
        self.need(spelling)
    }

    /// A new name, which C has yet to declare.
    pub fn name(&mut self, stem: &str, spelling: &str, length: Option<u32>) -> String {
        let (names, stem) = (&self.style.names, stem.rsplit(['%', '.']).next().unwrap_or(stem));
        let temporary = names.temporary(
            &|stem| self.analysis.fresh_name(stem),
            stem,
            (spelling, length),
            &self.temporaries,
        );
        self.temporaries.push(temporary);
        self.temporaries[self.temporaries.len() - 1].name.clone()
    }

    /// What Fortran must list as private, where C declares these inside the loop.
    pub fn private(&self, names: impl IntoIterator<Item = String>) -> Vec<String> {
        names.into_iter().filter(|_| self.style.fortran()).collect()
    }

    /// Declares a variable from [`Self::name`] in C, and in either language gives it any `value`.
    pub fn declare(&mut self, name: &str, value: Option<&str>) {
        let own = self.temporaries.iter().find(|own| own.name == name).cloned();
        let declared = match own.filter(|_| !self.style.fortran()) {
            Some(Temporary { spelling, length: Some(n), .. }) => format!("{spelling} {name}[{n}]"),
            Some(Temporary { spelling, .. }) => format!("{spelling} {name}"),
            None if value.is_none() => return,
            None => name.to_owned(),
        };
        match value {
            Some(value) => self.assign(&declared, value),
            None => self.simple(&declared),
        }
    }

    /// A new variable with its value.
    pub fn define(&mut self, stem: &str, spelling: &str, value: &str) -> String {
        let name = self.name(stem, spelling, None);
        self.declare(&name, Some(value));
        name
    }

    /// Starts a construct whose last line is `}`, or in Fortran `end` and the keyword.
    pub fn begin(&mut self, header: &str, keyword: &str) {
        let (header, end) = match self.style.fortran() {
            true => (header.to_owned(), self.style.keyword(&format!("end {keyword}"))),
            false => (format!("{header} {{").trim_start().to_owned(), "}".to_owned()),
        };
        self.begin_with(&header, end);
    }

    /// Starts a construct with this first and last line.
    pub fn begin_with(&mut self, header: &str, end: String) {
        self.line(header);
        self.open.push((self.indent.clone(), end));
        self.indent += &self.style.step;
    }

    /// Starts a scope in C, so that what follows is one statement. Fortran needs none.
    pub fn begin_scope(&mut self) {
        if !self.style.fortran() {
            self.begin("", "");
        }
    }

    pub fn begin_if(&mut self, condition: &str) {
        let then = if self.style.fortran() { self.style.keyword(" then") } else { String::new() };
        self.begin(&format!("{} ({condition}){then}", self.style.keyword("if")), "if");
    }

    pub fn otherwise(&mut self) {
        self.indent.truncate(self.indent.len() - self.style.step.len());
        self.line(&if self.style.fortran() {
            self.style.keyword("else")
        } else {
            "} else {".into()
        });
        self.indent += &self.style.step;
    }

    /// Starts a loop from `first` to just before `end`. C declares an index from [`Self::name`].
    pub fn begin_range(&mut self, index: &str, first: &str, end: &str) {
        let own = self.temporaries.iter().find(|own| own.name == index);
        let spelling = own.map(|own| own.spelling.clone());
        self.begin_typed_range(spelling.as_deref(), index, first, end);
    }

    pub fn begin_typed_range(
        &mut self,
        spelling: Option<&str>,
        index: &str,
        first: &str,
        end: &str,
    ) {
        let header = if self.style.fortran() {
            let last =
                end.parse::<i64>().map_or_else(|_| format!("{end} - 1"), |n| (n - 1).to_string());
            format!("{} {index} = {first}, {last}", self.style.keyword("do"))
        } else {
            let spelling = spelling.map(|own| format!("{own} ")).unwrap_or_default();
            format!("for ({spelling}{index} = {first}; {index} < {end}; {index}++)")
        };
        self.begin(&header, "do");
    }

    /// How many constructs are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn close(&mut self) {
        self.close_to(self.depth().saturating_sub(1));
    }

    pub fn close_to(&mut self, depth: usize) {
        for (indent, end) in self.open.split_off(depth).into_iter().rev() {
            self.indent = indent;
            self.line(&end);
        }
    }
}

/// The edits in order and each once, if they lie apart within `span`.
fn ordered(mut edits: Vec<Edit>, span: Span) -> Option<Vec<Edit>> {
    edits.sort_by_key(|edit| edit.span);
    edits.dedup();
    let ends = edits.iter().flat_map(|edit| [edit.span.start, edit.span.end]);
    [span.start].into_iter().chain(ends).chain([span.end]).is_sorted().then_some(edits)
}
