//! OpenMP's directives, as far as they bear on where host code runs.

use std::sync::LazyLock;

use regex::Regex;

use super::model::{Body, Doubt, DoubtKind, HostCode, Team};
use crate::Span;

/// They only share out or order the host's work among threads that `parallel` has started.
const ON_THE_HOST: &str = "atomic barrier critical do end flush for masked master ordered section \
    sections simd single task taskgroup taskloop taskwait workshare";

/// What may follow `parallel` in a directive that Fortran must close.
const IN_BLOCKS: &str = "allocate copyin default firstprivate if num_threads private proc_bind \
    reduction sections shared workshare";

/// A clause's name, its argument up to the next parenthesis, and that parenthesis. One that opens may
/// begin a call, unless it is of OpenMP's own enquiries.
static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\w+)[\s&]*\(((?:omp_get_\w+\s*\(\s*\)|[^()])*)([()])")
        .expect("the pattern is valid")
});

/// Adds one directive, given the text after its sentinel.
pub fn note(code: &mut HostCode, span: Span, text: &str) {
    let all: Vec<&str> = words(text).collect();
    let mut doubt = |kind, names: &[&str]| {
        let names = names.iter().map(ToString::to_string).collect();
        code.outer.push(Body { doubts: vec![Doubt { span, kind, names }], ..Body::default() });
    };
    let team = match all[..] {
        ["parallel", "for" | "do", ..] | ["paralleldo", ..] => Team::ForLoop,
        ["parallel", next, ..] if IN_BLOCKS.split(' ').all(|it| it != next) => Team::Combined,
        ["parallel", ..] => Team::ForBlock,
        ["end", "parallel", ..] | ["endparallel", ..] => Team::End,
        [] | ["declare", "simd" | "reduction", ..] => return,
        [word, ..] if word.starts_with("end") || ON_THE_HOST.split(' ').any(|it| it == word) => {
            Team::Same
        }
        ["threadprivate", ..] => return doubt(DoubtKind::Spelt, &all[1..]),
        _ => return doubt(DoubtKind::Foreign, &all[1..]),
    };
    // A clause reads, writes or replaces what it names, and no statement shows that.
    for clause in CLAUSE.captures_iter(text).filter(|it| &it[1] != "shared") {
        match &clause[3] {
            ")" => doubt(DoubtKind::Listed, &words(&clause[2]).collect::<Vec<_>>()),
            _ => doubt(DoubtKind::Foreign, &all[1..]),
        }
    }
    code.teams.push((span, team));
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Adds the directives of a Fortran file, each with its continuation lines.
pub fn note_fortran(code: &mut HostCode, bytes: &[u8]) {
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
        let rest = String::from_utf8_lossy(rest).to_lowercase();
        let Some(text) = rest.strip_prefix("omp").and_then(|it| it.split('!').next()) else {
            continue;
        };
        let continues = goes_on || text.starts_with(|c: char| !c.is_whitespace() && c != '0');
        goes_on = text.trim_end().ends_with('&');
        match directives.last_mut().filter(|_| continues) {
            Some((whole, all)) => (*whole, *all) = (whole.to(span), format!("{all} {text}")),
            None => directives.push((span, text.into())),
        }
    }
    directives.iter().for_each(|(span, text)| note(code, *span, text));
}
