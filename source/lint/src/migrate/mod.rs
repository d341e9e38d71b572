//! Rewriting PGI Accelerator directives as OpenACC, word by word and in place.

mod loops;
mod section;

use acctune_loops::Dialect;
use acctune_source::{
    Clause, Directive, DirectiveKind, Edit, Language, SourceFile, Span, apply_edits,
};
use serde::Serialize;

use crate::checks::lint;
use crate::code::{Code, Severity};
use crate::edits::lead;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Migration {
    /// The whole new file. Lines keep their numbers, unless a note says that one was added.
    pub bytes: Vec<u8>,
    /// How many directives changed.
    pub directives: usize,
    pub notes: Vec<Note>,
}

/// Something that has no exact equivalent, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    pub line: u32,
    pub message: String,
}

/// `None` for a file without PGI Accelerator directives.
pub fn migrate(file: &SourceFile) -> Option<Migration> {
    file.directives.iter().any(|directive| directive.legacy).then_some(())?;
    // `update` is spelt alike in both models, so only its company tells what its sections mean.
    let is_mixed = file.directives.iter().any(|d| !d.legacy && d.kind != DirectiveKind::Update);
    let mut writer = Writer { file, edits: Vec::new(), notes: Vec::new() };
    let mut directives = 0;
    for (at, directive) in file.directives.iter().enumerate() {
        let before = writer.edits.len();
        if directive.legacy && directive.generated {
            writer.note(directive, "a macro makes this directive, so migrate it by hand");
        } else if directive.legacy {
            writer.directive(at);
        } else if directive.kind == DirectiveKind::Update && !directive.generated {
            writer.plain_update(directive, is_mixed);
        }
        directives += usize::from(writer.edits.len() > before);
    }
    for dead in file.inactive_regions.iter().filter(|dead| dead.directive.legacy) {
        writer.note(
            &dead.directive,
            "this region is not compiled, so it is left; migrate again with its macros set by -D",
        );
    }
    let renamed = file.reparse(apply_edits(&file.bytes, &writer.edits).ok()?);
    let (migrated, remarks) = loops::complete(file, renamed);
    let faults = lint(&migrated, Dialect::Gcc).into_iter().filter(|finding| {
        let is_of_kernels = matches!(finding.code, Code::SerialKernels | Code::CopiedConstant);
        let is_of_speed = matches!(finding.code, Code::StridedVector | Code::LaunchSize);
        let is_noted = finding.code == Code::LegacyDirective;
        finding.severity != Severity::Note && !(is_of_kernels || is_of_speed || is_noted)
    });
    let faults = faults.map(|finding| Note {
        line: original_line(file, &migrated, finding.span.start),
        message: format!("a fault is carried over: {}; {}", finding.message, finding.help),
    });
    let mut notes = writer.notes;
    notes.extend(remarks.into_iter().map(|(line, message)| Note { line, message }).chain(faults));
    notes.extend(library_use(file));
    notes.sort_by_key(|note| note.line);
    Some(Migration { bytes: migrated.bytes, directives, notes })
}

/// Lines are added only to directives, so a region's end is as far from a statement as it was.
fn original_line(file: &SourceFile, migrated: &SourceFile, offset: usize) -> u32 {
    let line = migrated.line_of(offset);
    let at = migrated.regions.partition_point(|region| region.line <= line).checked_sub(1);
    let pair = at.and_then(|at| file.regions.get(at).zip(migrated.regions.get(at)));
    pair.map_or(line, |(old, new)| (line + old.end_line).saturating_sub(new.end_line).max(old.line))
}

/// PGI's run-time library had names of its own.
fn library_use(file: &SourceFile) -> impl Iterator<Item = Note> {
    (1..=file.lines.count()).filter_map(|line| {
        let text = file.text(file.lines.span_of(line)).to_ascii_lowercase();
        let (old, new) =
            [("accel_lib", "openacc"), ("accel.h", "openacc.h"), ("accelmath.h", "math.h")]
                .into_iter()
                .find(|(old, _)| text.contains(old))?;
        Some(Note { line, message: format!("only PGI's compilers have `{old}`: use `{new}`") })
    })
}

struct Writer<'a> {
    file: &'a SourceFile,
    edits: Vec<Edit>,
    notes: Vec<Note>,
}

impl Writer<'_> {
    fn note(&mut self, directive: &Directive, message: impl Into<String>) {
        self.notes.push(Note { line: directive.line, message: message.into() });
    }

    /// `words` in the case of the text at `model`.
    fn cased(&self, model: Span, words: &str) -> String {
        let is_upper = self.file.slice(model).first().is_some_and(u8::is_ascii_uppercase);
        if is_upper { words.to_ascii_uppercase() } else { words.to_owned() }
    }

    fn directive(&mut self, at: usize) {
        let directive = &self.file.directives[at];
        let first_edit = self.edits.len();
        let opener = self.file.directives[..at]
            .iter()
            .rev()
            .take_while(|_| directive.is_end)
            .find(|d| d.kind.construct().is_some());
        let name = match directive.kind {
            DirectiveKind::Kernels if opener.is_some_and(|opener| opener.kind.is_combined()) => {
                "kernels loop"
            }
            DirectiveKind::Kernels => "kernels",
            DirectiveKind::KernelsLoop => "kernels loop",
            DirectiveKind::Loop => "loop",
            DirectiveKind::Data => "data",
            DirectiveKind::Declare => "declare",
            _ => "update",
        };
        let mut name = self.cased(
            directive.name_span,
            &format!("{}{name}", if directive.is_end { "end " } else { "" }),
        );
        for clause in &directive.clauses {
            if clause.from_macro {
                self.note(directive, "a macro makes a clause, so migrate that by hand");
            } else {
                self.clause(at, clause);
            }
        }
        // In `mirror(a)` and its kin, the directive's name is also its clause.
        let is_own_clause = directive
            .clauses
            .first()
            .is_some_and(|first| first.span.start == directive.name_span.start);
        let span = if is_own_clause {
            Span::new(directive.name_span.start, directive.name_span.start)
        } else {
            directive.name_span
        };
        name += if is_own_clause { " " } else { "" };
        let line = self.file.lines.span_of(directive.line);
        let on_line = self.edits[first_edit..].iter().filter(|edit| {
            directive.span.contains(edit.span)
                && line.contains(edit.span)
                && !edit.text.contains(&b'\n')
        });
        let (added, removed) = on_line.fold((name.len(), span.len()), |sum, edit| {
            (sum.0 + edit.text.len(), sum.1 + edit.span.len())
        });
        let code_end =
            directive.span.end.min(line.start + self.file.slice(line).trim_ascii_end().len());
        if self
            .file
            .column_limit
            .is_some_and(|limit| code_end - line.start + added > limit + removed)
            && !directive.clauses.is_empty()
        {
            let mark = if self.file.language == Language::FortranFree { " &" } else { "" };
            name = format!(
                "{}{mark}{}{}&{}",
                name.trim_end(),
                self.file.line_end,
                lead(self.file, directive),
                if is_own_clause { " " } else { "" }
            );
            self.note(directive, "a line was added, to stay within the column limit");
        }
        self.edits.insert(first_edit, Edit::replace(span, name));
    }

    /// An `update` that could belong to either model. In a mixed file it goes by the nearest
    /// directive above that maps its first section, and is otherwise left.
    fn plain_update(&mut self, directive: &Directive, is_mixed: bool) {
        let mut variables = directive.clauses.iter().flat_map(|clause| &clause.variables);
        let Some(section) = variables.find(|variable| variable.has_section) else { return };
        let above = self.file.directives.iter().take_while(|other| other.span < directive.span);
        let maps = |other: &&Directive| {
            other.kind != DirectiveKind::Update
                && other.kind.construct().is_none()
                && crate::syntax::lists(other, &section.name)
        };
        match above.filter(maps).last().map(|other| other.legacy) {
            _ if self.file.language.is_fortran() => {}
            Some(false) => {}
            None if is_mixed => self.note(
                directive,
                "this `update` is left as OpenACC; if it is PGI's, turn each last index into a length",
            ),
            _ => directive.clauses.iter().for_each(|clause| self.sections(clause)),
        }
    }

    fn clause(&mut self, at: usize, clause: &Clause) {
        let directive = &self.file.directives[at];
        let stands_alone = directive.kind == DirectiveKind::Update;
        let is_parallel = directive.has("parallel") || directive.has("vector");
        let is_sequential = directive.has("seq") || directive.has("host");
        let written = self.file.text(clause.span);
        let renamed = match clause.name.as_str() {
            "parallel" => "gang",
            "local" | "mirror" => "create",
            "reflected" => "present",
            "updatein" if stands_alone => "device",
            "updateout" if stands_alone => "self",
            "update" => return self.remove(clause.span),
            "updatein" | "device" => return self.update(at, clause, true),
            "updateout" | "host" if clause.argument.is_some() && !directive.kind.is_loop() => {
                return self.update(at, clause, false);
            }
            "independent" if is_sequential && !is_parallel => return self.remove(clause.span),
            "seq" | "host" if !is_parallel => {
                if clause.name == "host" || clause.argument.is_some() {
                    self.note(
                        directive,
                        format!("`{written}` has no equivalent, and became `seq`"),
                    );
                }
                return self.edits.push(Edit::replace(clause.span, self.cased(clause.span, "seq")));
            }
            "seq" | "host" | "kernel" | "unroll" | "cache" | "shortloop" => {
                self.note(
                    directive,
                    format!("`{written}` has no equivalent on a loop, and was dropped"),
                );
                return self.remove(clause.span);
            }
            _ => return self.sections(clause),
        };
        let name = Span::new(clause.span.start, clause.span.start + clause.name.len());
        self.edits.push(Edit::replace(name, self.cased(name, renamed)));
        self.sections(clause);
    }

    /// Deletes a clause, with the blanks and comma before it where it is not the first on its line.
    fn remove(&mut self, clause: Span) {
        let is_gap = |byte: &&u8| b" \t,".contains(byte);
        let floor = self
            .edits
            .iter()
            .rev()
            .take(2)
            .map(|edit| edit.span.end)
            .filter(|&end| end <= clause.start)
            .max()
            .unwrap_or(0);
        let before = self.file.bytes[floor..clause.start].iter().rev().take_while(is_gap).count();
        let has_comma = self.file.bytes[clause.start - before..clause.start].contains(&b',');
        let next = self.file.bytes[clause.end..].first();
        let end = clause.end + usize::from(!has_comma && next == Some(&b','));
        // The next clause must not run into the word before.
        let keeps_blank = self.file.bytes.get(end).is_some_and(u8::is_ascii_alphabetic);
        self.edits.push(Edit::replace(
            Span::new(clause.start - before, end),
            if keeps_blank { " " } else { "" },
        ));
    }

    fn sections(&mut self, clause: &Clause) {
        let in_c = clause
            .variables
            .iter()
            .filter(|variable| variable.has_section && !self.file.language.is_fortran());
        for variable in in_c.filter(|variable| self.file.slice(variable.span).ends_with(b"]")) {
            self.edits.push(Edit::replace(variable.span, section::convert(&variable.text)));
        }
    }

    /// A region's update clause becomes a directive of its own, before or after it.
    fn update(&mut self, at: usize, clause: &Clause, to_device: bool) {
        let file = self.file;
        let directive = &file.directives[at];
        let region = file.regions.iter().find(|region| region.directive.span == directive.span);
        let mut depth = 0;
        let closes = |other: &&Directive| {
            depth += if other.is_end { -1 } else { 1 };
            depth == 0
        };
        let data_end = file.directives[at..]
            .iter()
            .filter(|other| other.kind == DirectiveKind::Data)
            .find(closes);
        let place = match region {
            Some(region) if region.sole_statement => None,
            _ if to_device => Some(file.lines.whole_lines(directive.span).start),
            Some(region) => Some(region.span.end),
            None => data_end.map(|end| file.lines.whole_lines(end.span).end),
        };
        let written = file.text(clause.span);
        let Some(place) = place else {
            return self.note(
                directive,
                format!("`{written}` is left: make it an `update` directive by hand"),
            );
        };
        let entry = |text: &str| {
            if file.language.is_fortran() { text.to_owned() } else { section::convert(text) }
        };
        let list: Vec<String> =
            clause.variables.iter().map(|variable| entry(&variable.text)).collect();
        let words = self
            .cased(directive.name_span, if to_device { "update device" } else { "update self" });
        self.edits.push(Edit::insert(
            place,
            format!("{} {words}({}){}", lead(self.file, directive), list.join(","), file.line_end),
        ));
        self.remove(clause.span);
        self.note(
            directive,
            format!("a line was added, since `{written}` is a directive of its own in OpenACC"),
        );
    }
}
