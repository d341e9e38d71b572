//! Finds the comments in some lines, and joins the lines of one statement.

use acctune_source::{Language, SourceFile, Span};

use super::lines::room;

/// Each comment in `lines`, without its line end. `None` where those lines hold anything that is
/// neither code, a comment nor OpenACC, and so would be lost if they were printed anew.
pub fn comments(file: &SourceFile, lines: Span) -> Option<Vec<Span>> {
    let (fortran, fixed) = (file.language.is_fortran(), file.language == Language::FortranFixed);
    let (mut found, mut start, mut resume) = (Vec::new(), lines.start, lines.start);
    for whole in file.slice(lines).split_inclusive(|&byte| byte == b'\n') {
        let (line, offset) = (whole.trim_ascii_end(), start);
        start += whole.len();
        let lower = String::from_utf8_lossy(line.trim_ascii()).to_ascii_lowercase();
        let marked =
            lower.starts_with('!') || fixed && line.first().is_some_and(|c| b"cC*".contains(c));
        let sentinel = lower.get(1..).filter(|_| fortran && marked).unwrap_or_default();
        let pragma = lower.strip_prefix('#').map(|rest| rest.split_whitespace().take(2));
        if pragma.is_some_and(|words| !words.eq(["pragma", "acc"]))
            || sentinel.starts_with("gcc$")
            || sentinel.starts_with('$') && !sentinel.starts_with("$acc")
        {
            return None;
        }
        let indent = line.len() - line.trim_ascii_start().len();
        let mut at = match (sentinel.starts_with("$acc"), fortran && marked) {
            (true, _) => indent + 1,
            (false, true) if !fixed || indent != 5 => {
                found.push(Span::new(offset + indent, offset + line.len()));
                continue;
            }
            _ => resume.saturating_sub(offset).max(if fixed && indent == 5 { 6 } else { 0 }),
        };
        let mut code_end = line.len();
        while let Some(rest) = line.get(at..).filter(|rest| !rest.is_empty()) {
            at += if rest.starts_with(if fortran { b"!" } else { b"//" }) {
                found.push(Span::new(offset + at, offset + line.len()));
                code_end = line[..at].trim_ascii_end().len();
                rest.len()
            } else if !fortran && rest.starts_with(b"/*") {
                let tail = file.slice(Span::new(offset + at + 2, lines.end));
                resume = offset + at + tail.windows(2).position(|pair| pair == b"*/")? + 4;
                found.push(Span::new(offset + at, resume));
                resume - offset - at
            } else if b"\"'".contains(&rest[0]) {
                let length = rest[1..].iter().position(|&byte| byte == rest[0])? + 2;
                (!rest[..length].contains(&b'\\')).then_some(length)?
            } else {
                1
            };
        }
        if fixed && room(file, line).is_some_and(|limit| code_end > limit) {
            return None;
        }
    }
    Some(found)
}

/// Part of a statement, free of comments, on one line.
pub fn joined(language: Language, text: &str) -> String {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let mut whole = lines.next().unwrap_or_default().trim().to_owned();
    for line in lines {
        let rest = match language {
            Language::FortranFixed => {
                let tab = line.bytes().take(6).position(|byte| byte == b'\t');
                line.get(tab.map_or(6, |at| at + 2)..)
            }
            Language::FortranFree => line.trim_start().strip_prefix('&'),
            Language::C | Language::Cpp => None,
        };
        let mark = if language == Language::FortranFree { '&' } else { '\\' };
        let head = whole.strip_suffix(mark).unwrap_or(&whole);
        // A Fortran line may end in the middle of a name.
        let touches =
            !head.ends_with(' ') && rest.is_some_and(|rest| !rest.starts_with([' ', '\t']));
        whole = [head.trim_end(), rest.unwrap_or(line).trim()].join(if touches { "" } else { " " });
    }
    whole
}
