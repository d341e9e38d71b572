//! What one physical line of Fortran holds, in free and in fixed form.

use crate::Span;
use crate::text::Macros;

pub enum Line {
    /// Blank, or a comment.
    Nothing,
    /// It starts with `#` at this offset.
    Preprocessor(usize),
    /// A line of the fypp preprocessor.
    Template,
    Text(Piece),
}

pub struct Piece {
    /// The `!$acc`, on a directive's line.
    pub sentinel: Option<Span>,
    /// Fixed form's label field.
    pub label: Span,
    /// Without continuation marks, but with any trailing comment.
    pub text: Span,
    /// Fixed form's column 6 is set, or a free-form line starts with `&`.
    pub continuation: bool,
    /// A token may run on from this fixed-form line's last column.
    pub full: bool,
}

/// The physical lines, without their ends.
pub fn lines(bytes: &[u8], start: usize) -> impl Iterator<Item = Span> {
    let mut at = start;
    bytes[start..].split_inclusive(|&byte| byte == b'\n').map(move |line| {
        let text = line.strip_suffix(b"\n").unwrap_or(line);
        let span = Span::new(at, at + text.strip_suffix(b"\r").unwrap_or(text).len());
        at += line.len();
        span
    })
}

fn indent(text: &[u8]) -> usize {
    text.len() - text.trim_ascii_start().len()
}

/// `text` follows the comment character.
fn is_sentinel(text: &[u8]) -> bool {
    text.get(..4).is_some_and(|word| word.eq_ignore_ascii_case(b"$acc"))
}

pub fn has_sentinel(bytes: &[u8]) -> bool {
    lines(bytes, 0).any(|line| {
        bytes[line.range()].trim_ascii_start().strip_prefix(b"!").is_some_and(is_sentinel)
    })
}

/// Some line could not be fixed form.
pub fn looks_free(bytes: &[u8]) -> bool {
    let mut in_macro = false;
    lines(bytes, crate::text::start_of_text(bytes)).any(|line| {
        let text = bytes[line.range()].trim_ascii_end();
        let continues_macro = std::mem::replace(&mut in_macro, text.ends_with(b"\\"));
        let at = indent(text);
        match text.get(at) {
            _ if continues_macro => false,
            None | Some(b'#' | b'!' | b'/' | b'*') => false,
            Some(b'c' | b'C' | b'd' | b'D') if at == 0 => false,
            Some(first) => {
                let early = at < 5 && !text[..at].contains(&b'\t') && first.is_ascii_alphabetic();
                early
                    || text.ends_with(b"&")
                        && text.len() > 6
                        && text.len() < 73
                        && !text.contains(&b'!')
            }
        }
    })
}

fn special(text: &[u8], start: usize) -> Option<Line> {
    let at = indent(text);
    match &text[at..] {
        [] => Some(Line::Nothing),
        [b'#' | b'$' | b'@', b':', ..] | [b'#', b'!', ..] => Some(Line::Template),
        [b'#', ..] => Some(Line::Preprocessor(start + at)),
        _ => None,
    }
}

/// The length of the sentinel that starts `text`. A macro may stand for it, or for its `$acc`.
fn free_sentinel(text: &[u8], macros: &Macros) -> Option<usize> {
    let mark = usize::from(text[0] == b'!');
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
    let length = mark + text[mark..].iter().take_while(in_name).count();
    let name = std::str::from_utf8(&text[mark..length]).ok()?;
    let is_it = mark == 1 && name.eq_ignore_ascii_case("$acc")
        || macros.is_defined(name)
            && macros.spell(name, true).eq_ignore_ascii_case(&"!$acc"[mark..]);
    (is_it && text.get(length).is_none_or(|byte| b" \t&".contains(byte))).then_some(length)
}

pub fn free(bytes: &[u8], line: Span, macros: &Macros) -> Line {
    let text = &bytes[line.range()];
    if let Some(found) = special(text, line.start) {
        return found;
    }
    let mut at = indent(text);
    let mut sentinel = None;
    if let Some(length) = free_sentinel(&text[at..], macros) {
        sentinel = Some(Span::new(line.start + at, line.start + at + length));
        at += length + indent(&text[at + length..]);
    } else if text[at] == b'!' {
        return Line::Nothing;
    }
    // A mark that is all of a directive's line leads on to the next.
    let is_all =
        || sentinel.is_some() && matches!(text[at + 1..].trim_ascii_start(), [] | [b'!', ..]);
    let continuation = text.get(at) == Some(&b'&') && !is_all();
    let text = Span::new(line.start + at + usize::from(continuation), line.end);
    Line::Text(Piece { sentinel, label: Span::default(), text, continuation, full: false })
}

pub fn fixed(bytes: &[u8], line: Span, limit: Option<usize>) -> Line {
    let text = &bytes[line.range()];
    let at = indent(text);
    let marks_column_six = at == 5 && !text[..at].contains(&b'\t');
    if let Some(found) = special(text, line.start).filter(|_| !marks_column_six || at == text.len())
    {
        return found;
    }
    let span = |start: usize, end: usize| {
        Span::new(line.start + start.min(text.len()), line.start + end.min(text.len()))
    };
    let is_comment = b"cC*dD".contains(&text[0]) || text[at] == b'!' && !marks_column_six;
    if is_comment && (at > 0 || !is_sentinel(&text[1..])) {
        return Line::Nothing;
    }
    // A tab ends the label field, and a digit after it continues the statement.
    let (label_end, start, continuation) = match text.iter().take(6).position(|&byte| byte == b'\t')
    {
        Some(tab) if matches!(text.get(tab + 1), Some(b'1'..=b'9')) => (tab, tab + 2, true),
        Some(tab) => (tab, tab + 1, false),
        None => (5, 6, text.get(5).is_some_and(|byte| !b" 0".contains(byte))),
    };
    let end = limit.map_or(usize::MAX, |limit| start + limit.saturating_sub(6));
    let piece = Piece {
        sentinel: is_comment.then(|| span(0, 5)),
        label: if is_comment { Span::default() } else { span(0, label_end) },
        text: span(start, end),
        continuation,
        full: text.len() >= end,
    };
    let is_blank = matches!(bytes[piece.text.range()].trim_ascii_start(), [] | [b'!', ..]);
    if is_blank && !continuation && at >= label_end { Line::Nothing } else { Line::Text(piece) }
}

/// Where the code in `text` ends and its comment starts. `quote` carries an open string across lines.
pub fn code_length(text: &[u8], quote: &mut Option<u8>) -> usize {
    let starts_comment = |&byte: &u8| {
        match *quote {
            None if byte == b'!' => return true,
            None if byte == b'\'' || byte == b'"' => *quote = Some(byte),
            Some(open) if byte == open => *quote = None,
            _ => {}
        }
        false
    };
    text.iter().position(starts_comment).unwrap_or(text.len())
}
