//! Comments that allow a finding: `acctune: allow(CODE, …)`.

use std::ops::RangeInclusive;

use acctune_source::{Language, SourceFile, Span};

use crate::code::Code;
use crate::report::Findings;

const MARK: &str = "acctune: allow";

/// Drops the findings that comments allow, and reports the comments that name no code.
pub fn apply(findings: &mut Findings) {
    let file = findings.file;
    let marks = file.bytes.windows(MARK.len()).enumerate();
    let mut allowed: Vec<(Code, RangeInclusive<u32>)> = Vec::new();
    for (at, _) in marks.filter(|(_, text)| text.eq_ignore_ascii_case(MARK.as_bytes())) {
        let line = file.lines.span_of(file.line_of(at));
        let rest = file.text(Span::new(at + MARK.len(), line.end)).to_ascii_lowercase();
        let list = rest.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        for name in list.map_or("", |(list, _)| list).split(',').map(str::trim) {
            match Code::named(name) {
                Some(code) => allowed.push((code, covered(file, file.line_of(at)))),
                None => {
                    let message = match name {
                        "" => "this comment names no code to allow".to_owned(),
                        _ => format!("lint has no code `{name}`"),
                    };
                    let help =
                        "write `acctune: allow(CODE)`, with the code in a finding's brackets";
                    findings.add(Code::UnknownAllow, Span::new(at, at + MARK.len()), message, help);
                }
            }
        }
    }
    findings.list.retain(|finding| {
        !allowed.iter().any(|(code, lines)| *code == finding.code && lines.contains(&finding.line))
    });
}

fn is_comment(file: &SourceFile, line: u32) -> bool {
    let whole = file.slice(file.lines.span_of(line));
    let text = whole.trim_ascii();
    match file.language {
        _ if text.is_empty() => true,
        Language::C | Language::Cpp => text.starts_with(b"//") || text.starts_with(b"/*"),
        Language::FortranFixed if b"cC*".contains(&whole[0]) => true,
        Language::FortranFixed | Language::FortranFree => text.starts_with(b"!"),
    }
}

/// The line that a comment is on, or the next with code if it stands alone. That of a directive
/// stands for all its lines, and that of a compute construct for its region.
fn covered(file: &SourceFile, comment: u32) -> RangeInclusive<u32> {
    let directive_at = |line: u32| {
        let span = file.lines.span_of(line);
        let next = file.directives.partition_point(|directive| directive.span.end <= span.start);
        file.directives.get(next).filter(|directive| directive.span.start < span.end)
    };
    let has_code = |&line: &u32| directive_at(line).is_some() || !is_comment(file, line);
    let line = (comment..=file.lines.count()).find(has_code).unwrap_or(comment);
    let Some(directive) = directive_at(line) else { return line..=line };
    match file.regions.binary_search_by_key(&directive.line, |region| region.line) {
        Ok(at) => directive.line..=file.regions[at].end_line,
        Err(_) => directive.line..=file.line_of(directive.span.end.saturating_sub(1)),
    }
}
