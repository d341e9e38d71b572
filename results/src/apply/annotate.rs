//! What `apply` can write beside a change: a comment with its reason, and the original under `#else`.
//!
//! These are the outermost layer. They are taken off before anything else is looked for.

use std::ops::Range;
use std::path::Path;

use crate::model::{Candidate, Kernel, Report, Site, Variant};
use crate::source::{changes, split_lines, without_line_end};
use crate::{Gain, format_speedup, sanitize};

/// The macro that switches the changes on where the original is kept.
pub const MACRO: &str = "ACCTUNE";
const MARK: &str = "acctune: ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Annotations {
    /// A one-line comment above each change, with the reason, the GPU and the compiler.
    pub comments: bool,
    /// Each change under `#ifdef ACCTUNE`, and the original under `#else`.
    pub keep_original: bool,
}

pub(super) fn of_kernel(report: &Report, kernel: &Kernel, variant: &Variant) -> String {
    let gain = Gain::expected(&kernel.baseline, variant).map(Gain::describe);
    let reason = if variant.id == kernel.best.id { &kernel.reason } else { "" };
    comment(report, gain, reason)
}

pub(super) fn of_site(report: &Report, site: &Site, candidate: &Candidate) -> String {
    let gain = candidate.cost().map(|cost| format_speedup(site.before.span_ns, cost.span_ns));
    comment(report, gain, if site.best.as_ref() == Some(&candidate.id) { &site.reason } else { "" })
}

/// Whether `apply` could have written this comment from the report.
pub(super) fn is_from(report: &Report, text: &str) -> bool {
    let of_kernel =
        |kernel: &Kernel| kernel.variants.iter().any(|it| of_kernel(report, kernel, it) == text);
    let of_site = |site: &Site| site.candidates.iter().any(|it| of_site(report, site, it) == text);
    report.sites.iter().any(of_site) || report.kernels.iter().any(of_kernel)
}

/// In ASCII, which every source's encoding holds.
fn comment(report: &Report, gain: Option<String>, reason: &str) -> String {
    let device = if report.is_host() { "the CPU" } else { &report.run.device.name };
    let reason = reason.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let gain = gain.map_or("tuned".into(), |gain| format!("{gain} as fast"));
    let text = format!("{gain} on {device} with {}: {reason}", report.run.compiler);
    let text = sanitize(text.trim_end_matches([':', ' '])).replace('×', "x").replace('µ', "u");
    // The last two could open or close a comment of C, which the preprocessor also sees in Fortran.
    text.replace(|c: char| !c.is_ascii() || matches!(c, '\\' | '*'), "")
}

/// The whole line for a comment that stands above `below`.
pub(super) fn line(file: &str, text: &str, below: &[u8]) -> Vec<u8> {
    let indent = &below[..below.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()];
    let end = if below.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    let (indent, comment) = match is_fortran(file) {
        // In column 6 of fixed form, `!` would continue a line.
        true => (if indent.len() == 5 { &[] } else { indent }, format!("! {MARK}{text}{end}")),
        false => (indent, format!("/* {MARK}{text} */{end}")),
    };
    [indent, comment.as_bytes()].concat()
}

/// The file without those of its comments whose texts are among `known`, if it has any.
pub(super) fn without_comments(file: &[u8], known: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
    let is_ours = |line: &&[u8]| {
        let line = str::from_utf8(line.trim_ascii()).unwrap_or_default();
        let text = line
            .strip_prefix("! ")
            .or(line.strip_prefix("/* ").and_then(|it| it.strip_suffix(" */")));
        text.and_then(|text| text.strip_prefix(MARK)).is_some_and(&known)
    };
    let (ours, others): (Vec<_>, Vec<_>) = split_lines(file).into_iter().partition(is_ours);
    (!ours.is_empty()).then(|| others.concat())
}

fn extension(file: &str) -> &str {
    Path::new(file).extension().and_then(|it| it.to_str()).unwrap_or_default()
}

fn is_fortran(file: &str) -> bool {
    extension(file).starts_with(['f', 'F'])
}

/// Fortran is only preprocessed on request, or if its extension is in upper case.
pub(super) fn is_preprocessed(report: &Report, file: &str) -> bool {
    let asked = report.run.flags.iter().any(|flag| matches!(&**flag, "-cpp" | "-Mpreprocess"));
    !extension(file).starts_with('f') || extension(file) == "fpp" || asked
}

/// `new` with each difference from `old` as an `#ifdef` group. `None` if one of them would cut a
/// group of the file's own.
pub(super) fn with_original(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let (old, new) = (split_lines(old), split_lines(new));
    let continues =
        |lines: &[&[u8]], end: usize| end > 0 && without_line_end(lines[end - 1]).ends_with(b"\\");
    let mut groups: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for (mut from, mut to) in changes(&old, &new) {
        let floor = groups.last().map_or(0, |last| last.0.end);
        while from.start > floor && continues(&old, from.start) {
            (from.start, to.start) = (from.start - 1, to.start - 1);
        }
        match groups.last_mut() {
            Some(last) if from.start <= last.0.end => (last.0.end, last.1.end) = (from.end, to.end),
            _ => groups.push((from, to)),
        }
        let (from, to) = groups.last_mut()?;
        while from.end < old.len() && (continues(&old, from.end) || continues(&new, to.end)) {
            (from.end, to.end) = (from.end + 1, (to.end + 1).min(new.len()));
        }
    }
    let end: &[u8] =
        if old.first().is_some_and(|it| it.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
    let (mut text, mut copied) = (Vec::new(), 0);
    for (from, to) in groups {
        let (before, after) = (&old[from.clone()], &new[to]);
        if !is_balanced(before) || !is_balanced(after) {
            return None;
        }
        text.extend(old[copied..from.start].concat());
        let opening = format!("#if{}def {MACRO}", if after.is_empty() { "n" } else { "" });
        let middle =
            if after.is_empty() || before.is_empty() { vec![] } else { [b"#else", end].concat() };
        text.extend(
            [opening.as_bytes(), end, &after.concat(), &middle, &before.concat(), b"#endif", end]
                .concat(),
        );
        copied = from.end;
    }
    text.extend(old[copied..].concat());
    Some(text)
}

/// The file as it reads with the macro defined, and without it. `None` if it has no such group.
pub(super) fn branches(file: &[u8]) -> Option<[Vec<u8>; 2]> {
    let (mut texts, mut found) = ([Vec::new(), Vec::new()], false);
    // Which text the lines belong to, and how deep in other groups they lie.
    let mut within: Option<(usize, i32)> = None;
    for line in split_lines(file) {
        let bare = without_line_end(line);
        let opens = |word: &str| bare == format!("{word} {MACRO}").as_bytes();
        within = match within {
            None if opens("#ifdef") || opens("#ifndef") => {
                found = true;
                Some((usize::from(opens("#ifndef")), 0))
            }
            None => {
                texts.iter_mut().for_each(|text| text.extend(line));
                None
            }
            Some((side, 0)) if bare == b"#else" => Some((1 - side, 0)),
            Some((_, 0)) if bare == b"#endif" => None,
            Some((side, depth)) => {
                texts[side].extend(line);
                Some((side, depth + nesting(line).unwrap_or(0)))
            }
        };
    }
    found.then_some(texts)
}

/// 1 for a line that opens a group, -1 for one that closes it, and 0 for one that divides it.
fn nesting(line: &[u8]) -> Option<i32> {
    let word = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
    [("if", 1), ("endif", -1), ("el", 0)]
        .into_iter()
        .find(|it| word.starts_with(it.0.as_bytes()))
        .map(|it| it.1)
}

fn is_balanced(lines: &[&[u8]]) -> bool {
    let mut steps = lines.iter().filter_map(|line| nesting(line));
    let depth = steps.try_fold(0, |depth, step| (depth > 0 || step > 0).then_some(depth + step));
    depth == Some(0) && lines.last().is_none_or(|line| line.ends_with(b"\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn both(old: &str, new: &str) -> Option<String> {
        let text = with_original(old.as_bytes(), new.as_bytes())?;
        assert_eq!(branches(&text), Some([new.into(), old.into()]));
        String::from_utf8(text).ok()
    }

    #[test]
    fn added_removed_and_changed_lines_each_get_their_own_kind_of_group() {
        let text = both("a\nb\nc\nd\ne\nf\n", "x\na\nb\nd\ny\nf\n").unwrap();
        let groups = "#ifdef ACCTUNE\nx\n#endif\na\nb\n#ifndef ACCTUNE\nc\n#endif\nd\n\
                      #ifdef ACCTUNE\ny\n#else\ne\n#endif\nf\n";
        assert_eq!(text, groups);
    }

    #[test]
    fn a_continued_line_is_kept_whole() {
        let text = both("a \\\nb \\\nc\nd\n", "a \\\nx \\\nc\nd\n").unwrap();
        assert_eq!(text, "#ifdef ACCTUNE\na \\\nx \\\nc\n#else\na \\\nb \\\nc\n#endif\nd\n");
    }

    #[test]
    fn a_change_that_cuts_another_group_is_refused() {
        assert_eq!(both("#if A\na\n#else\nb\n#endif\n", "#if A\nx\n#endif\n"), None);
        assert!(both("a\n", "#if A\nx\n#else\ny\n#endif\n").is_some());
    }
}
