//! Splits text as it is written into words, marks and comments, without expanding macros.

use acctune_loops::write::room;
use acctune_source::{Language, SourceFile, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name, a keyword or a run of digits.
    Word,
    /// Any other character, a string, or OpenACC's sentinel.
    Mark,
    Comment,
    /// A line for the preprocessor or for another tool, such as OpenMP.
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The tokens of `span`, which must not start inside one.
pub fn tokens(file: &SourceFile, span: Span) -> Vec<Token> {
    let fortran = file.language.is_fortran();
    let (mut found, mut at) = (Vec::new(), span.start);
    while at < span.end {
        let line = file.lines.span_of(file.line_of(at));
        let text = file.slice(line).trim_ascii_end();
        let fixed = file.language == Language::FortranFixed;
        let margin = room(file, text).filter(|_| fixed).unwrap_or(usize::MAX);
        let column = at.saturating_sub(line.start);
        let Some(rest) = text.get(column..).filter(|rest| !rest.is_empty() && column < margin)
        else {
            at = line.end.max(at + 1);
            continue;
        };
        let leads = text[..column].iter().all(u8::is_ascii_whitespace);
        let continues = fixed && column == 5 && text.starts_with(b"     ");
        let comment =
            fortran && (rest[0] == b'!' || fixed && column == 0 && b"cC*".contains(&rest[0]));
        let (kind, length) = if rest[0].is_ascii_whitespace() || continues {
            at += 1;
            continue;
        } else if comment
            && leads
            && rest.get(1..5).is_some_and(|s| s.eq_ignore_ascii_case(b"$acc"))
        {
            (Kind::Mark, if fixed { rest.len().min(6) } else { 5 })
        } else if comment {
            let sentinel =
                rest.iter().take(5).take_while(|byte| **byte != b' ').any(|b| *b == b'$');
            (if leads && sentinel { Kind::Foreign } else { Kind::Comment }, rest.len())
        } else if leads && rest[0] == b'#' {
            let words = rest[1..].split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            let ours = words.take(2).eq([&b"pragma"[..], b"acc"]);
            if ours { (Kind::Mark, 1) } else { (Kind::Foreign, rest.len()) }
        } else if !fortran && rest.starts_with(b"//") {
            // A backslash at its end takes the next line into the comment.
            (if rest.ends_with(b"\\") { Kind::Foreign } else { Kind::Comment }, rest.len())
        } else if !fortran && rest.starts_with(b"/*") {
            let inside = &file.bytes[at + 2..];
            let close = inside.windows(2).position(|pair| pair == b"*/");
            (Kind::Comment, 2 + close.map_or(inside.len(), |close| close + 2))
        } else if b"\"'".contains(&rest[0]) {
            let mut escaped = false;
            let closes = |&byte: &u8| {
                let closes = byte == rest[0] && !escaped;
                escaped = !fortran && byte == b'\\' && !escaped;
                closes
            };
            (Kind::Mark, rest[1..].iter().position(closes).map_or(1, |close| close + 2))
        } else {
            let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
            match rest.iter().take(margin - column).take_while(is_letter).count() {
                0 => (Kind::Mark, 1),
                length => (Kind::Word, length),
            }
        };
        found.push(Token { kind, span: Span::new(at, at + length) });
        at += length;
    }
    found
}

/// The tokens that are not comments.
pub fn code(file: &SourceFile, span: Span) -> Vec<Token> {
    tokens(file, span).into_iter().filter(|token| token.kind != Kind::Comment).collect()
}

/// A token's text, in lower case where the language ignores case.
pub fn spelling(file: &SourceFile, span: Span) -> String {
    let text = file.text(span);
    if file.language.is_fortran() { text.to_ascii_lowercase() } else { text.into_owned() }
}

/// The words that may name a variable: not members, and not the keywords of arguments.
pub fn names(file: &SourceFile, span: Span) -> Vec<(String, Span)> {
    let all = code(file, span);
    let text = |at: usize| all.get(at).map_or(&[][..], |token| file.slice(token.span));
    let is_name = |&at: &usize| {
        let (before, earlier) = (text(at.wrapping_sub(1)), text(at.wrapping_sub(2)));
        let other = if file.language.is_fortran() {
            let keyword =
                matches!(before, b"(" | b",") && text(at + 1) == b"=" && text(at + 2) != b"=";
            before == b"%" || keyword
        } else {
            before == b"." || before == b">" && earlier == b"-"
        };
        all[at].kind == Kind::Word && !text(at)[0].is_ascii_digit() && !other
    };
    (0..all.len()).filter(is_name).map(|at| (spelling(file, all[at].span), all[at].span)).collect()
}

/// The words that the text may set: all but those that are evidently only read.
pub fn assigned(file: &SourceFile, span: Span) -> Vec<String> {
    const OUTPUT: [&str; 7] = ["printf", "fprintf", "print", "write", "cout", "cerr", "assert"];
    let all = code(file, span);
    let text = |at: usize| all.get(at).map_or(&[][..], |token| file.slice(token.span));
    let line = |at: usize| file.line_of(all[at].span.start);
    let is_output = |at: &usize| OUTPUT.contains(&spelling(file, all[*at].span).as_str());
    let printing: Vec<u32> = (0..all.len()).filter(is_output).map(line).collect();
    let is_read = |at: usize| {
        // The path of a member starts at its outermost structure.
        let mut first = at;
        loop {
            first -= match [text(first.wrapping_sub(2)), text(first.wrapping_sub(1))] {
                [b"-", b">"] if first >= 3 => 3,
                [_, b"." | b"%"] if first >= 2 => 2,
                _ => break,
            };
        }
        let before = [text(first.wrapping_sub(2)), text(first.wrapping_sub(1))];
        match (before, [text(at + 1), text(at + 2)]) {
            ([b"+", b"+"] | [b"-", b"-"] | [b">", b">"], _) => false,
            ([b"(" | b"," | b"=" | b")", b"&"], _) => false,
            (_, [b"=" | b"!" | b"<" | b">", b"="]) => true,
            (_, [b"+", b"+"] | [b"-", b"-"] | [b"=", _] | [_, b"="]) => false,
            (_, [b"<", b"<"] | [b">", b">"]) => text(at + 3) != b"=",
            (_, [b"+" | b"-" | b"*" | b"/" | b"<" | b">" | b"]" | b":", _]) => true,
            ([_, b"+" | b"-" | b"*" | b"/" | b"<" | b">" | b"=" | b"[" | b":"], _) => true,
            _ => printing.contains(&line(at)),
        }
    };
    let set = (0..all.len()).filter(|&at| all[at].kind == Kind::Word && !is_read(at));
    set.map(|at| spelling(file, all[at].span)).collect()
}
