//! Puts the bodies of several nests under the loops of the last one.
//!
//! The bodies stay where they are, and so does the end of the last nest. Its opening lines move up,
//! and all else between the bodies goes, except comments.

use acctune_loops::write::{Style, owns_lines, starts_line};
use acctune_source::{Directive, Edit, Language, Loop, SourceFile, Span};

use super::lines::{edited, fit, line_start, reindent};
use super::tokens::{Kind, tokens};
use crate::hindrance::Hindrance;

/// One nest's share of the joined body.
pub struct Body<'a> {
    /// The loops that are joined, outermost first.
    pub loops: Vec<&'a Loop>,
    /// Those of the compute construct, where that is joined too.
    pub directives: Vec<&'a Directive>,
    /// What must all hold for it to run.
    pub tests: Vec<String>,
    /// Changes within its lines.
    pub edits: Vec<Edit>,
}

impl Body<'_> {
    fn innermost(&self) -> &Loop {
        self.loops[self.loops.len() - 1]
    }

    /// From its first statement to its last.
    pub fn span(&self) -> Span {
        let statements = self.innermost().body.iter().map(|stmt| stmt.full_span());
        statements.reduce(Span::to).unwrap_or(self.innermost().body_span)
    }

    fn all_directives(&self) -> impl Iterator<Item = &Directive> {
        let own = self.loops.iter().flat_map(|l| l.directive.iter().chain(&l.end_directive));
        own.chain(self.directives.iter().copied())
    }

    /// The text that only opens and closes it.
    fn frame(&self) -> impl Iterator<Item = Span> {
        let loops = self.loops.iter().flat_map(|l| l.end.into_iter().chain([l.header]));
        loops.chain(self.all_directives().map(|directive| directive.span))
    }

    fn start(&self) -> usize {
        self.frame().map(|span| span.start).min().unwrap_or_default()
    }
}

pub struct Splice<'a> {
    pub file: &'a SourceFile,
    pub style: &'a Style,
    pub bodies: Vec<Body<'a>>,
    /// Changes to the directives and headers of the last nest.
    pub opening: Vec<Edit>,
    /// Whole lines between the nests that move above them all.
    pub lifted: Vec<Span>,
}

impl Splice<'_> {
    pub fn edits(&self) -> Result<Vec<Edit>, Hindrance> {
        let (file, style) = (self.file, self.style);
        let last = &self.bodies[self.bodies.len() - 1];
        if let Some(body) = self.bodies.iter().find(|body| !starts_line(file, body.start())) {
            return Err(Hindrance::at(body.start(), "other code shares the line of a loop"));
        }
        let header_indent = file.indent_at(last.innermost().header.start);
        let indent =
            self.indent_of(last).unwrap_or_else(|| format!("{header_indent}{}", style.step));
        let mut text: Vec<u8> =
            self.lifted.iter().flat_map(|&line| file.slice(line)).copied().collect();
        text.extend(self.opening_lines(last)?);
        let (mut edits, mut from) = (Vec::new(), line_start(file, self.bodies[0].start()));
        for (at, body) in self.bodies.iter().enumerate() {
            // Neighbours with the same tests stand under one `if`.
            let shares =
                |other: usize| self.bodies.get(other).is_some_and(|own| own.tests == body.tests);
            let (opens, closes) = (!shares(at.wrapping_sub(1)), !shares(at + 1));
            let (span, guarded) = (body.span(), !body.tests.is_empty());
            let own_line = starts_line(file, span.start);
            let between =
                Span::new(from, if own_line { line_start(file, span.start) } else { span.start });

            let inner = if guarded { format!("{indent}{}", style.step) } else { indent.clone() };
            text.extend(self.comments(between, if opens { &indent } else { &inner })?);
            if let Some(test) =
                body.tests.iter().cloned().reduce(|a, b| style.both(&a, &b)).filter(|_| opens)
            {
                let open = if style.fortran() { style.keyword("then") } else { "{".into() };
                text.extend(
                    style
                        .statement(&indent, &format!("{} ({test}) {open}", style.keyword("if")))
                        .bytes(),
                );
            }
            if !own_line {
                text.extend(inner.bytes());
            }
            edits.push(Edit::replace(between, std::mem::take(&mut text)));
            let old = self.indent_of(body).unwrap_or_else(|| inner.clone());
            let mut moved = reindent(file, Span::new(between.end, span.end), &old, &inner);
            moved.extend(body.edits.iter().cloned());
            if !fit(file, &body.edits) {
                return Err(Hindrance::at(span.start, "a line of a loop would grow too long"));
            }
            edits.extend(if fit(file, &moved) { moved } else { body.edits.clone() });
            let last_line = Span::new(line_start(file, span.end - 1), span.end);
            from = if owns_lines(file, last_line) {
                file.lines.whole_lines(last_line).end
            } else {
                span.end
            };
            if file.bytes[from - 1] != b'\n' {
                text.extend(file.line_end.bytes());
            }
            if guarded && closes {
                text.extend(
                    style
                        .statement(
                            &indent,
                            &style.keyword(if style.fortran() { "end if" } else { "}" }),
                        )
                        .bytes(),
                );
            }
        }
        match last.innermost().end {
            None if style.fortran() && !last.tests.is_empty() => {
                return Err(Hindrance::at(
                    last.span().end,
                    "no test can enclose the labelled statement that ends a loop",
                ));
            }
            None if !style.fortran() => text.extend(style.statement(header_indent, "}").bytes()),
            _ => {}
        }
        edits.extend((!text.is_empty()).then(|| Edit::insert(from, text)));
        Ok(edits)
    }

    /// How its statements are indented, where they show it.
    fn indent_of(&self, body: &Body) -> Option<String> {
        let first = body.innermost().body.first()?.span.start;
        let labelled = self.file.bytes[first].is_ascii_digit();
        (starts_line(self.file, first) && !labelled).then(|| self.file.indent_at(first).to_owned())
    }

    /// The directives and headers of `last`, without the comments that stay with its body.
    fn opening_lines(&self, last: &Body) -> Result<Vec<u8>, Hindrance> {
        let (file, innermost) = (self.file, last.innermost());
        let braced = innermost.end.is_some() && !self.style.fortran();
        let end = if braced { innermost.body_span.start } else { innermost.header.end };
        let span = Span::new(line_start(file, last.start()), end);
        let mut edits = self.opening.clone();
        for comment in self.loose_comments(span) {
            let blanks =
                file.bytes[..comment.start].iter().rev().take_while(|b| b" \t".contains(b));
            let alone = owns_lines(file, comment);
            let with_blanks = Span::new(comment.start - blanks.count(), comment.end);
            edits.push(Edit::delete(if alone {
                file.lines.whole_lines(comment)
            } else {
                with_blanks
            }));
        }
        let unmovable = || Hindrance::at(span.start, "the opening lines of a loop cannot be moved");
        let mut text = edited(file, span, &edits).ok_or_else(unmovable)?;
        if !braced && !self.style.fortran() {
            text.extend(b" {");
        }
        text.extend(file.line_end.bytes());
        Ok(text)
    }

    /// The comments in `span` that do not move with a directive or a lifted line.
    fn loose_comments(&self, span: Span) -> Vec<Span> {
        let last = &self.bodies[self.bodies.len() - 1];
        let moving = || last.all_directives().map(|d| d.span).chain(self.lifted.iter().copied());
        let comments = tokens(self.file, span).into_iter().filter(|t| t.kind == Kind::Comment);
        comments
            .map(|token| token.span)
            .filter(|own| !moving().any(|span| span.contains(*own)))
            .collect()
    }

    /// What stays of the text between two bodies: its comments, and a blank line if it had any.
    fn comments(&self, between: Span, indent: &str) -> Result<Vec<u8>, Hindrance> {
        let file = self.file;
        let known: Vec<_> =
            self.bodies.iter().flat_map(Body::frame).chain(self.lifted.iter().copied()).collect();
        let separators: &[&[u8]] = if self.style.fortran() { &[b";"] } else { &[b"{", b"}"] };
        let stray = tokens(file, between).into_iter().find(|token| {
            token.kind == Kind::Foreign
                || token.kind != Kind::Comment
                    && !separators.contains(&file.slice(token.span))
                    && !known.iter().any(|span| span.overlaps(token.span))
        });
        if let Some(token) = stray {
            return Err(Hindrance::at(token.span.start, "other code lies between the loops"));
        }
        let mut lines = file.slice(between).split_inclusive(|&byte| byte == b'\n');
        let spaced = lines.any(|line| {
            line.trim_ascii().is_empty()
                && line.len() <= 2
                && between.start > self.bodies[0].start()
        });
        let mut text = if spaced { file.line_end.as_bytes().to_vec() } else { Vec::new() };
        for comment in self.loose_comments(between) {
            let flush = comment.start == line_start(file, comment.start);
            // In fixed form, a `!` in the sixth column would continue a statement.
            let indent = if file.language == Language::FortranFixed && indent.len() < 6 {
                ""
            } else {
                indent
            };
            text.extend(
                [
                    if flush { b"" } else { indent.as_bytes() },
                    file.slice(comment),
                    file.line_end.as_bytes(),
                ]
                .concat(),
            );
        }
        Ok(text)
    }
}
