//! The project's files in memory, whose changes are taken off and put on layer by layer.
//!
//! The sites' layers come first, and the kernels' variants lie on
//! top. A layer is found by its text, which the layers above it may have changed.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::annotate::{self, Annotations, MACRO};
use super::commit::Rewrite;
use super::parser::Parser;
use super::{ApplyError, locate};
use crate::error::shown;
use crate::model::{Candidate, Hunk, Kernel, Report, Variant};
use crate::source::{Finder, Side, split_lines, without_line_end};
use crate::{Error, code_digest};

pub(super) struct Layers<'a> {
    report: &'a Report,
    parser: &'a dyn Parser,
    /// By their paths, with no symbolic link in them.
    files: BTreeMap<PathBuf, File>,
    /// By the names that the report has for them.
    paths: BTreeMap<String, PathBuf>,
}

struct File {
    on_disk: Vec<u8>,
    text: Vec<u8>,
    /// Those that it was found with, which it keeps.
    annotations: Annotations,
    /// Without annotations: as it was found, as it was under `#else`, and with no change in it.
    found: Vec<u8>,
    original: Option<Vec<u8>>,
    bare: Vec<u8>,
}

/// New text for some lines of a file, counted from 0.
pub(super) struct Splice {
    path: PathBuf,
    pub lines: Range<usize>,
    text: Vec<u8>,
}

/// A kernel as a file has it.
pub(super) struct Standing<'r> {
    /// From 1.
    pub line: u32,
    pub variant: &'r Variant,
}

impl<'a> Layers<'a> {
    pub fn new(report: &'a Report, parser: &'a dyn Parser) -> Self {
        Self { report, parser, files: BTreeMap::new(), paths: BTreeMap::new() }
    }

    pub fn load(&mut self, name: &str, path: PathBuf, migrate: bool) -> Result<(), ApplyError> {
        if !self.files.contains_key(&path) {
            let on_disk = fs::read(&path).map_err(Error::io("read", &path))?;
            let migrated = migrate.then(|| self.parser.migrate(&path, &on_disk)).flatten();
            let text = migrated.unwrap_or_else(|| on_disk.clone());
            let (text, original) = match annotate::branches(&text) {
                Some([changed, original]) => (changed, Some(original)),
                None => (text, None),
            };
            let plain = annotate::without_comments(&text, |it| annotate::is_from(self.report, it));
            let annotations =
                Annotations { comments: plain.is_some(), keep_original: original.is_some() };
            let text = plain.unwrap_or(text);
            let (found, bare) = (text.clone(), Vec::new());
            self.files
                .insert(path.clone(), File { on_disk, text, annotations, found, original, bare });
        }
        self.paths.insert(name.into(), path);
        Ok(())
    }

    /// All that could be taken off has been.
    pub fn mark_bare(&mut self) {
        self.files.values_mut().for_each(|file| file.bare.clone_from(&file.text));
    }

    /// The line, from 0, at which a kernel starts.
    pub fn start_of(&self, kernel: &Kernel) -> Option<usize> {
        Some(locate::locate(&Finder::new(self.file(&kernel.file)?.1), kernel).ok()?.start)
    }

    /// The same for a hunk that is in place.
    pub fn start_of_hunk(&self, hunk: &Hunk) -> Option<usize> {
        Some(hunk.find(&Finder::new(self.file(&hunk.file)?.1), Side::New, true)?.start)
    }

    /// Gives each file that differs from the disk's, with its old and its new text. `comments` are
    /// each for a line of a file, and are written where they are `wanted` or were there before.
    pub fn finish(
        mut self,
        comments: Vec<(&str, usize, String)>,
        wanted: Annotations,
    ) -> Result<Vec<Rewrite>, ApplyError> {
        let is_same = |file: &File| {
            let Annotations { comments, keep_original } = file.annotations;
            file.text == file.found
                && file.annotations != Annotations::default()
                && (comments || !wanted.comments)
                && (keep_original || !wanted.keep_original)
        };
        self.files.retain(|_, file| !is_same(file));
        let comment = |(name, mut at, text): (&str, usize, String)| {
            let path = self.paths.get(name)?;
            let file =
                self.files.get(path).filter(|it| wanted.comments || it.annotations.comments)?;
            let lines = split_lines(&file.text);
            while at > 0 && matches!(lines[at - 1].trim_ascii_end().last(), Some(b'\\' | b'&')) {
                at -= 1;
            }
            let text = annotate::line(name, &text, lines.get(at)?);
            Some(Splice { path: path.clone(), lines: at..at, text })
        };
        self.splice(comments.into_iter().filter_map(comment).collect(), false)?;
        let mut rewrites = Vec::new();
        for (name, path) in self.paths {
            let Some(File { on_disk, mut text, annotations, original, bare, .. }) =
                self.files.remove(&path)
            else {
                continue;
            };
            let refuse = |why: &str| Err(ApplyError::Changed(format!("{name} {why}")));
            if original.is_some_and(|original| original != bare) {
                return refuse(&format!(
                    "has `#ifdef {MACRO}` groups that were edited or come from another run, so nothing \
                     was changed; keep one branch of each, and tune again"
                ));
            }
            if (wanted.keep_original || annotations.keep_original) && text != bare {
                if !annotations.keep_original && !annotate::is_preprocessed(self.report, &name) {
                    return refuse(
                        "is not preprocessed, so it cannot hold `#else`; give it an upper-case \
                         extension or build it with -cpp, and tune again",
                    );
                }
                let Some(both) = annotate::with_original(&bare, &text) else {
                    return refuse(
                        "has a change that crosses an `#if`; apply it without --keep-original",
                    );
                };
                text = both;
            }
            if text != on_disk {
                rewrites.push(Rewrite { name, path, old: on_disk, new: text });
            }
        }
        Ok(rewrites)
    }

    pub fn digest(&self, name: &str) -> Option<String> {
        self.file(name).map(|(_, text)| code_digest(text))
    }

    fn file(&self, name: &str) -> Option<(&Path, &[u8])> {
        let path = self.paths.get(name)?;
        Some((path, &self.files[path].text))
    }

    /// Whether every hunk of a candidate is in place. `None` where that cannot be told.
    pub fn holds(&self, candidate: &Candidate) -> Option<bool> {
        let sides =
            candidate.hunks.iter().map(|it| it.side_in(&Finder::new(self.file(&it.file)?.1)));
        let sides: Vec<_> = sides.collect::<Option<_>>()?;
        [(Side::New, true), (Side::Old, false)]
            .into_iter()
            .find_map(|(side, held)| sides.iter().all(|&it| it == side).then_some(held))
    }

    /// What puts a candidate's hunks on the side `to`. `None` if one is not found.
    pub fn turning(&self, candidate: &Candidate, to: Side) -> Option<Vec<Splice>> {
        let from = if to == Side::New { Side::Old } else { Side::New };
        let splices = candidate.hunks.iter().map(|hunk| {
            let (path, text) = self.file(&hunk.file)?;
            let finder = Finder::new(text);
            let lines = hunk.find(&finder, from, true)?;
            Some(Splice { path: path.into(), text: hunk.text_for(&finder, &lines, to), lines })
        });
        splices.collect()
    }

    /// Where the kernel stands, and what takes its variant off.
    pub fn stripping<'r>(&self, kernel: &'r Kernel) -> Option<(Standing<'r>, Vec<Splice>)> {
        let (path, text) = self.file(&kernel.file)?;
        let finder = Finder::new(text);
        let lines = locate::locate(&finder, kernel).ok()?;
        let variant = locate::variant_of(&finder.lines[lines.clone()], kernel)?;
        let splice = |lines, text| Splice { path: path.into(), lines, text };
        let declared = variant.declarations.iter().filter_map(|declaration| {
            let mut starts = finder.starts(declaration.as_bytes()).into_iter();
            let start = starts.rfind(|&start| start < lines.start)?;
            Some(splice(start..start + declaration.lines().count(), Vec::new()))
        });
        let text =
            locate::with_line_ends_of(&finder.lines[lines.clone()], kernel, &kernel.baseline);
        let splices = declared.chain([splice(lines.clone(), text)]).collect();
        Some((Standing { line: lines.start as u32 + 1, variant }, splices))
    }

    /// What puts a variant in the place of its kernel as written. The region's own splice is last.
    pub fn placing(&self, kernel: &Kernel, variant: &Variant) -> Result<Vec<Splice>, ApplyError> {
        let (path, text) = self.file(&kernel.file).expect("a chosen kernel's file is loaded");
        let finder = Finder::new(text);
        let lines = locate::locate(&finder, kernel)?;
        let (first, end) = (lines.start as u32 + 1, lines.end as u32 + 1);
        let refuse = |place: String| {
            ApplyError::Changed(format!(
                "the text of {} is now {place}, at {}:{first}, so nothing was applied; tune again, \
                 or name the other kernels with --kernel",
                kernel.id, kernel.file
            ))
        };
        if let Some(place) = self.parser.misplaced(path, text, kernel, first..end) {
            return Err(refuse(place));
        }
        let present = &finder.lines[lines.clone()];
        let mut splices = Vec::new();
        for declaration in &variant.declarations {
            let Some(line) = self.parser.declaration_line(path, text, first..end) else {
                return Err(refuse("where its variant's variables cannot be declared".into()));
            };
            let end = &present[0][without_line_end(present[0]).len()..];
            let own = split_lines(declaration.as_bytes()).into_iter();
            let text = own.flat_map(|line| [without_line_end(line), end].concat()).collect();
            let at = line as usize - 1;
            splices.push(Splice { path: path.into(), lines: at..at, text });
        }
        let text = locate::with_line_ends_of(present, kernel, variant);
        splices.push(Splice { path: path.into(), lines, text });
        Ok(splices)
    }

    /// Makes the splices of one layer. Those that are the same count once, as a declaration that two
    /// kernels share does.
    pub fn splice(&mut self, splices: Vec<Splice>, sorted: bool) -> Result<(), ApplyError> {
        let mut by_file = BTreeMap::<PathBuf, Vec<(Range<usize>, Vec<u8>)>>::new();
        for Splice { path, lines, text } in splices {
            by_file.entry(path).or_default().push((lines, text));
        }
        for (path, mut splices) in by_file {
            let file = self.files.get_mut(&path).expect("splices are made for loaded files");
            if sorted {
                splices.sort_by(|a, b| a.1.cmp(&b.1));
            }
            splices.sort_by_key(|(lines, _)| (lines.start, lines.end));
            splices.dedup_by(|a, b| sorted && a == b);
            let (old, mut new, mut copied) = (split_lines(&file.text), Vec::new(), 0);
            for (lines, text) in splices {
                let between = old.get(copied..lines.start).ok_or_else(|| {
                    ApplyError::Changed(format!(
                        "two changes overlap at line {} of {}; apply one of them with --kernel",
                        lines.start + 1,
                        shown(&path)
                    ))
                })?;
                new.extend(between.concat());
                new.extend(text);
                copied = lines.end;
            }
            new.extend(old[copied..].concat());
            file.text = new;
        }
        Ok(())
    }
}
