//! Renames statement labels and construct names, so that copies of a region can share a procedure.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use acctune_source::{Edit, Language, Loop, Region, SourceFile, Span, apply_edits};

/// The words, numbers and marks of one statement in Fortran, or of all the text in C.
type Tokens = Vec<Range<usize>>;

/// Splits code into statements, leaving out comments, strings and directives.
fn statements(text: &[u8], language: Language, limit: Option<usize>) -> Vec<Tokens> {
    let fortran = language.is_fortran();
    let fixed = language == Language::FortranFixed;
    let mut all: Vec<Tokens> = vec![Vec::new()];
    let (mut start, mut continues, mut in_comment) = (0, false, false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let (offset, trimmed) = (start, line.trim_ascii());
        start += line.len();
        let skipped = !fortran && continues || trimmed.starts_with(b"#");
        if skipped || trimmed.is_empty() || fixed && b"cC*".contains(&line[0]) {
            continues = if fortran { continues } else { trimmed.ends_with(b"\\") };
            continue;
        }
        let marked = fixed
            && line.starts_with(b"     ")
            && line.get(5).is_some_and(|c| !b" 0\r\n".contains(c));
        if fortran && !marked && trimmed.starts_with(b"!") {
            continue;
        }
        if fortran && !marked && !continues {
            all.push(Vec::new());
        }
        let end = limit.filter(|_| fixed).map_or(line.len(), |limit| limit.min(line.len()));
        let mut at = if marked { 6 } else { 0 };
        continues = false;
        while at < end {
            let rest = &line[at..end];
            let length = if in_comment || !fortran && rest.starts_with(b"/*") {
                let close = rest.windows(2).position(|pair| pair == b"*/");
                in_comment = close.is_none();
                close.map_or(rest.len(), |close| close + 2)
            } else if rest.starts_with(if fortran { b"!" } else { b"//" }) {
                rest.len()
            } else if b"\"'".contains(&rest[0]) {
                rest[1..]
                    .iter()
                    .position(|&byte| byte == rest[0])
                    .map_or(rest.len(), |close| close + 2)
            } else if rest[0].is_ascii_whitespace() {
                1
            } else if fortran && rest[0] == b'&' {
                continues = rest[1..].trim_ascii().first().is_none_or(|&next| next == b'!');
                1
            } else if fortran && rest[0] == b';' {
                all.push(Vec::new());
                1
            } else {
                let word =
                    rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
                let length = word.count().max(1);
                all.last_mut()
                    .into_iter()
                    .for_each(|tokens| tokens.push(offset + at..offset + at + length));
                length
            };
            at += length;
        }
    }
    all
}

/// The labels and construct names that `text` defines, and every token that stands for one.
struct Labels {
    defined: BTreeSet<String>,
    tokens: Vec<(Range<usize>, String)>,
}

fn labels(text: &[u8], file: &SourceFile) -> Labels {
    let fortran = file.language.is_fortran();
    let (mut defined, mut mentions) = (BTreeSet::new(), Vec::new());
    for tokens in statements(text, file.language, file.column_limit) {
        let spell = |range: &Range<usize>| {
            let word = String::from_utf8_lossy(&text[range.clone()]);
            match word.parse::<u32>() {
                Ok(number) => number.to_string(),
                Err(_) if fortran => word.to_ascii_lowercase(),
                Err(_) => word.into_owned(),
            }
        };
        let words: Vec<String> = tokens.iter().map(spell).collect();
        let word = |at: usize| words.get(at).map_or("", String::as_str);
        let numeric = |at: usize| word(at).parse::<u32>().is_ok();
        let named = |at: usize| word(at).starts_with(|c: char| c.is_alphabetic() || c == '_');
        let first = usize::from(numeric(0));
        let arithmetic_if = word(first) == "if"
            && words.len() > 6
            && word(words.len() - 6) == ")"
            && numeric(words.len() - 1);
        for at in 0..words.len() {
            let before = word(at.wrapping_sub(1));
            let colon = named(at) && word(at + 1) == ":" && word(at + 2) != ":";
            let (defines, refers) = if !fortran {
                (
                    colon && word(at) != "default" && ["", ";", "{", "}"].contains(&before),
                    before == "goto",
                )
            } else if numeric(at) {
                let jump = |from: usize| {
                    word(from) == "goto" || word(from) == "to" && word(from.wrapping_sub(1)) == "go"
                };
                let listed =
                    (0..at).rfind(|&from| !numeric(from) && word(from) != ",").is_some_and(
                        |from| jump(from) || word(from) == "(" && jump(from.wrapping_sub(1)),
                    );
                (at == 0, before == "do" || listed || arithmetic_if && at + 5 >= words.len())
            } else {
                let closes = word(first).starts_with("end")
                    || word(first).starts_with("else")
                    || word(first) == "case";
                let last = at + 1 == words.len() && at > first;
                (colon && at == first, last && (closes || ["exit", "cycle"].contains(&before)))
            };
            if defines {
                defined.insert(words[at].clone());
            }
            if defines || refers {
                mentions.push((tokens[at].clone(), words[at].clone()));
            }
        }
    }
    Labels { defined, tokens: mentions }
}

/// The lines of `span` define a label or a construct name, which a procedure may have only once.
pub(crate) fn defines_label(file: &SourceFile, span: Span) -> bool {
    !labels(file.slice(file.lines.whole_lines(span)), file).defined.is_empty()
}

/// A copy of the loop's lines would define its name or a label a second time.
pub(crate) fn is_labelled(file: &SourceFile, counted: &Loop) -> bool {
    let mut own_lines = [counted.header].into_iter().chain(counted.end);
    counted.label.is_some() || own_lines.any(|own| defines_label(file, own))
}

/// Every target of the `goto` at `span` lies in the region.
pub(crate) fn jumps_within(file: &SourceFile, region: &Region, span: Span) -> bool {
    let Labels { defined, tokens } = labels(file.slice(region.span), file);
    let own = |range: &Range<usize>| span.range().contains(&(region.span.start + range.start));
    let mut targets = tokens.iter().filter(|(range, _)| own(range)).peekable();
    targets.peek().is_some() && targets.all(|(_, name)| defined.contains(name))
}

/// Gives what `text` defines names that no other copy of any region in the procedure has.
pub(crate) fn make_unique(
    file: &SourceFile,
    region: &Region,
    text: Vec<u8>,
    copy: usize,
) -> Vec<u8> {
    let Labels { defined, tokens } = labels(&text, file);
    if defined.is_empty() {
        return text;
    }
    let numbers = numbers(file, region, copy);
    let rename = |name: &String| match name.parse::<u32>() {
        Ok(number) => numbers.get(&number).map(u32::to_string),
        Err(_) => {
            let rank = defined.iter().position(|other| other == name)?;
            Some(format!("c{copy}_{}_{rank}", region.line))
        }
    };
    let mut edits = Vec::new();
    for (range, name) in tokens.iter().filter(|(_, name)| defined.contains(name)) {
        let Some(new) = rename(name) else { continue };
        let line =
            text[..range.start].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let line_end = text[range.end..]
            .iter()
            .position(|&byte| byte == b'\n')
            .map_or(text.len(), |n| range.end + n);
        let fixed = file.language == Language::FortranFixed;
        let mut span = Span::new(range.start, range.end);
        let full = file.column_limit.is_some_and(|limit| line_end - line + new.len() > limit);
        let after = text[range.end..line_end].trim_ascii();
        let new = if fixed && range.end <= line + 5 && !text[line..range.start].contains(&b'\t') {
            span = Span::new(
                line,
                range.end
                    + text[range.end..line_end.min(line + 5).max(range.end)]
                        .iter()
                        .take_while(|&&b| b == b' ')
                        .count(),
            );
            format!("{new:<5}")
        } else if full && fixed {
            // What follows keeps its columns, and so stays on the same side of the margin.
            format!(
                "{0}     &{new}{0}     &{1}",
                file.line_end,
                " ".repeat((range.end - line).saturating_sub(6))
            )
        } else if full && !after.is_empty() && !b"!&".contains(&after[0]) {
            format!("{new} &{}", file.line_end)
        } else {
            new
        };
        edits.push(Edit::replace(span, new));
    }
    apply_edits(&text, &edits).unwrap_or(text)
}

/// New numbers for the region's labels, from those that its procedure does not use.
fn numbers(file: &SourceFile, region: &Region, copy: usize) -> BTreeMap<u32, u32> {
    let scope =
        region.function.as_ref().map_or(Span::new(0, file.bytes.len()), |function| function.span);
    let numeric = |span: Span| -> Vec<u32> {
        let lines = file.lines.whole_lines(span);
        labels(file.slice(lines), file)
            .defined
            .iter()
            .filter_map(|name| name.parse().ok())
            .collect()
    };
    let (mut taken, own) = (numeric(scope), numeric(region.span));
    taken.extend(&own);
    let taken: BTreeSet<u32> = taken.into_iter().collect();
    let in_regions = file.regions.iter().filter(|other| scope.overlaps(other.span));
    let all: Vec<(usize, u32)> = in_regions
        .flat_map(|other| numeric(other.span).into_iter().map(|label| (other.span.start, label)))
        .collect();
    let free = (1..100_000).filter(|number| !taken.contains(number)).skip(copy * all.len());
    all.iter()
        .zip(free)
        .filter(|((start, _), _)| *start == region.span.start)
        .map(|((_, old), new)| (*old, new))
        .collect()
}
