//! Logical lines, and the tokens in them.

use compact_str::CompactString;

use super::{Kind, Token};
use crate::Span;

/// A logical line without its comments and continuation marks, and where each byte came from.
#[derive(Default)]
pub struct Joined {
    pub text: Vec<u8>,
    origin: Vec<usize>,
}

impl Joined {
    /// Text that lies in no file.
    pub fn of(text: &str) -> Self {
        Self { text: text.as_bytes().to_vec(), origin: vec![0; text.len()] }
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.origin.clear();
    }

    pub fn push(&mut self, byte: u8, origin: usize) {
        self.text.push(byte);
        self.origin.push(origin);
    }

    pub fn extend(&mut self, bytes: &[u8], span: Span) {
        self.text.extend_from_slice(&bytes[span.range()]);
        self.origin.extend(span.range());
    }

    pub fn lex(&self, fortran: bool) -> Vec<Token> {
        let text = &self.text;
        let mut tokens = Vec::with_capacity(text.trim_ascii().len() / 3);
        let mut at = 0;
        while at < text.len() {
            if is_blank(text[at]) {
                at += 1;
                continue;
            }
            let (kind, length) = next_token(&text[at..], fortran);
            // An unclosed string takes in the blank that stands for its line's end, which lies in
            // no file.
            let last = at + text[at..at + length].trim_ascii_end().len() - 1;
            tokens.push(Token {
                kind,
                text: CompactString::new(String::from_utf8_lossy(&text[at..at + length])),
                span: Span::new(self.origin[at], self.origin[last] + 1),
                spaced: at > 0 && is_blank(text[at - 1]),
                expanded: false,
                foreign: false,
            });
            at += length;
        }
        tokens
    }
}

fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

fn next_token(text: &[u8], fortran: bool) -> (Kind, usize) {
    let first = text[0];
    if first.is_ascii_digit() || (first == b'.' && text.get(1).is_some_and(u8::is_ascii_digit)) {
        (Kind::Number, number_length(text, fortran))
    } else if in_name(first) {
        (Kind::Name, text.iter().take_while(|&&byte| in_name(byte)).count())
    } else if first == b'"' || first == b'\'' {
        (Kind::Text, quoted_length(text, !fortran))
    } else if fortran {
        let pair = matches!(
            text.get(..2),
            Some(b"**" | b"//" | b"==" | b"/=" | b"<=" | b">=" | b"=>" | b"::" | b"##")
        );
        let kind = if first == b'%' { Kind::Member } else { Kind::Punct };
        (kind, dotted_length(text).unwrap_or(1 + usize::from(pair)))
    } else {
        match text {
            [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] => {
                (Kind::Punct, 3)
            }
            [b'-', b'>', ..] => (Kind::Member, 2),
            [b'.', ..] => (Kind::Member, 1),
            [a, b, ..] if a == b && b"+-&|<>:#".contains(a) => (Kind::Punct, 2),
            [a, b'=', ..] if b"+-*/%&|^<>=!".contains(a) => (Kind::Punct, 2),
            _ => (Kind::Punct, 1),
        }
    }
}

/// The length of a Fortran `.and.` or `.true.` at the start.
fn dotted_length(text: &[u8]) -> Option<usize> {
    let letters = text.strip_prefix(b".")?.iter().take_while(|b| b.is_ascii_alphabetic()).count();
    (letters > 0 && text.get(letters + 1) == Some(&b'.')).then_some(letters + 2)
}

fn number_length(text: &[u8], fortran: bool) -> usize {
    let exponents: &[u8] = match text {
        _ if fortran => b"eEdDqQ",
        [b'0', b'x' | b'X', ..] => b"pP",
        _ => b"eE",
    };
    let mut in_kind = false;
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        let belongs = match byte {
            b'.' => !fortran || dotted_length(&text[at..]).is_none(),
            b'+' | b'-' => !in_kind && exponents.contains(&text[at - 1]),
            b'\'' => !fortran && text.get(at + 1).is_some_and(u8::is_ascii_hexdigit),
            _ => in_name(byte),
        };
        if !belongs {
            break;
        }
        in_kind |= byte == b'_';
        at += 1;
    }
    at
}

/// An unclosed literal ends with its line.
fn quoted_length(text: &[u8], escapes: bool) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        let doubled = !escapes && byte == text[0] && text.get(at + 1) == Some(&byte);
        if doubled || (escapes && byte == b'\\') {
            at += if text.get(at + 1..at + 3) == Some(b"\r\n") { 3 } else { 2 };
        } else if byte == text[0] {
            return at + 1;
        } else if byte == b'\n' {
            return at;
        } else {
            at += 1;
        }
    }
    text.len()
}

/// The length of a backslash and line end at the start.
fn splice_length(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\\")?;
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    (rest.get(blanks) == Some(&b'\n')).then_some(blanks + 2)
}

fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    text.windows(needle.len()).position(|window| window == needle)
}

/// The length of C++'s `R"x(…)x"` from its first quote.
fn raw_string_length(text: &[u8]) -> Option<usize> {
    let open = text.iter().take(18).position(|&byte| byte == b'(')?;
    let closer = [b")", &text[1..open], b"\""].concat();
    Some(find(text, &closer).map_or(text.len(), |at| at + closer.len()))
}

/// Reads one line as the C preprocessor does, and returns where the next starts.
pub fn join_c_line(bytes: &[u8], mut at: usize, line_comments: bool, line: &mut Joined) -> usize {
    line.clear();
    let mut in_comment = false;
    let mut in_number = false;
    while at < bytes.len() {
        let rest = &bytes[at..];
        if let Some(length) = splice_length(rest) {
            at += length;
            continue;
        }
        let previous = line.text.last().copied().unwrap_or(b' ');
        in_number = if in_name(previous) { in_number } else { rest[0].is_ascii_digit() };
        at += match rest {
            [b'\n', ..] => return at + 1,
            _ if in_comment => 1,
            [b'/', b'/', ..] if line_comments => {
                in_comment = true;
                2
            }
            [b'/', b'*', inside @ ..] => {
                line.push(b' ', at);
                find(inside, b"*/").map_or(rest.len(), |end| end + 4)
            }
            [b'"', ..] if previous == b'R' && raw_string_length(rest).is_some() => {
                line.push(b'"', at);
                line.push(b'"', at);
                raw_string_length(rest).unwrap_or(1)
            }
            [quote @ (b'"' | b'\''), ..] if *quote == b'"' || !in_number => {
                let length = quoted_length(rest, true).min(rest.len());
                line.extend(bytes, Span::new(at, at + length));
                length
            }
            _ => {
                line.push(rest[0], at);
                1
            }
        };
    }
    bytes.len()
}

/// The offset after any byte-order mark.
pub fn start_of_text(bytes: &[u8]) -> usize {
    if bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }
}
