//! OpenMP's directives, as far as they bear on where host code runs.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::model::{Body, Doubt, DoubtKind, HostCode, Team};
use crate::Span;
use crate::words;

/// The words of the directives that only start threads, or share out and order the host's work. What
/// these do not name keeps its meaning.
const UNDERSTOOD: &str = "atomic barrier capture critical do end enddo endparallel endparalleldo flush \
    for master nowait ordered parallel paralleldo read section sections simd single update workshare \
    write";

/// The clauses that read, write or replace what they name, and nothing else.
const NAMING: &str = "collapse copyin copyprivate critical firstprivate flush if lastprivate \
    num_threads private proc_bind safelen schedule simdlen";

/// A word, perhaps with an argument. That holds no parenthesis but for OpenMP's own enquiries.
static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\w+)(?:[\s&]*\(((?:omp_get_\w+\s*\(\s*\)|[^()])*)\))?")
        .expect("the pattern is valid")
});

/// Adds one directive, given the text after its sentinel, with its macros expanded.
pub fn note(code: &mut HostCode, span: Span, text: &str) {
    let all: Vec<&str> = words(text).collect();
    match all[..] {
        [] | ["declare", "simd" | "reduction", ..] => return,
        ["threadprivate", ..] => return doubt(code, span, DoubtKind::Spelt, text),
        _ => {}
    }
    let (mut bare, mut is_understood) = (Vec::new(), true);
    for phrase in PHRASE.captures_iter(text) {
        let is_in = |list: &str| list.split(' ').any(|it| it == &phrase[1]);
        match (&phrase[1], phrase.get(2).map(|it| it.as_str().trim())) {
            (word, None) if is_in(UNDERSTOOD) => bare.push(word.to_owned()),
            ("shared", Some(_)) | ("default", Some("shared" | "none")) => {}
            // Each thread's copy starts with a value that no statement shows.
            ("reduction", Some(list)) => doubt(code, span, DoubtKind::Spelt, list),
            (_, Some(list)) if is_in(NAMING) => doubt(code, span, DoubtKind::Listed, list),
            _ => is_understood = false,
        }
    }
    if !is_understood {
        doubt(code, span, DoubtKind::Foreign, text);
    }
    let team = match bare.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["parallel", "for" | "do", ..] | ["paralleldo" | "simd", ..] => Team::ForLoop,
        ["parallel"] | ["parallel", "sections" | "workshare", ..] if is_understood => {
            Team::ForBlock
        }
        ["parallel", ..] => Team::Combined,
        ["end", "parallel", ..] | ["endparallel" | "endparalleldo", ..] | ["end", "simd"] => {
            Team::End
        }
        _ => Team::Same,
    };
    code.teams.push((span, team));
}

fn doubt(code: &mut HostCode, span: Span, kind: DoubtKind, text: &str) {
    let names = words(text).map(Into::into).collect();
    code.outer.push(Body { doubts: vec![Doubt { span, kind, names }], ..Body::default() });
}

/// Adds the directives of a Fortran file, each with its continuation lines.
pub fn note_fortran(code: &mut HostCode, bytes: &[u8], macros: &HashSet<String>) {
    let mut directives: Vec<(Span, String)> = Vec::new();
    let (mut start, mut goes_on) = (0, false);
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let span = Span::new(start, start + line.len());
        start = span.end;
        let Some(rest) = (match line {
            [b'c' | b'C' | b'*', b'$', rest @ ..] => Some(rest),
            _ => line.trim_ascii_start().strip_prefix(b"!$"),
        }) else {
            continue;
        };
        let written = String::from_utf8_lossy(rest);
        let rest = written.to_lowercase();
        let Some(text) = rest.strip_prefix("omp").and_then(|it| it.split('!').next()) else {
            continue;
        };
        if words(&written).any(|word| macros.contains(word)) {
            doubt(code, span, DoubtKind::Foreign, text);
        }
        let continues = goes_on || text.starts_with(|c: char| !c.is_whitespace() && c != '0');
        goes_on = text.trim_end().ends_with('&');
        match directives.last_mut().filter(|_| continues) {
            Some((whole, all)) => (*whole, *all) = (whole.to(span), format!("{all} {text}")),
            None => directives.push((span, text.into())),
        }
    }
    directives.iter().for_each(|(span, text)| note(code, *span, text));
}
