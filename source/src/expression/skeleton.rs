//! The normalised text that tree-sitter parses, and the way back from it to the tokens.

use std::ops::Range;

use crate::c::is_type_word;
use crate::cpp::template_end;
use crate::limits;
use crate::names::{Meaning, Names};
use crate::text::{Kind, Token, Tokens};

/// One word of the skeleton, and the tokens that it stands for.
pub struct Word {
    offset: usize,
    pub tokens: Range<usize>,
    /// The token that gives its meaning: `max` in `std::max<int>`.
    pub key: usize,
}

pub struct Skeleton {
    /// A whole program around the expression.
    pub text: String,
    pub expression: Range<usize>,
    pub words: Vec<Word>,
}

impl Skeleton {
    /// `None` when the brackets do not balance, or nest too deeply.
    pub fn of(tokens: &[Token], fortran: bool, names: &dyn Names) -> Option<Self> {
        let mut depth = 0;
        for token in tokens {
            depth += token.nesting();
            if !(0..=limits::EXPRESSION_DEPTH as isize).contains(&depth) || token.is(";") {
                return None;
            }
        }
        let (before, after) =
            if fortran { ("program p\nv=", "\nend\n") } else { ("int v=(", ");") };
        let mut text = String::from(before);
        let mut words = Vec::with_capacity(tokens.len());
        let mut at = 0;
        while at < tokens.len() {
            let (word, key, end) =
                if fortran { fortran_word(tokens, at)? } else { c_word(tokens, at, names)? };
            if at > 0 {
                text.push(' ');
            }
            words.push(Word { offset: text.len(), tokens: at..end, key });
            text.push_str(word);
            at = end;
        }
        let expression = before.len()..text.len();
        text.push_str(after);
        (depth == 0).then_some(Self { text, expression, words })
    }

    /// The word that holds this byte of the text.
    pub fn word_at(&self, offset: usize) -> &Word {
        &self.words[self.words.partition_point(|word| word.offset <= offset).saturating_sub(1)]
    }
}

/// The word for the tokens at `at`, its key token, and the index after them.
type Found<'a> = Option<(&'a str, usize, usize)>;

fn fortran_word(tokens: &[Token], at: usize) -> Found<'_> {
    let token = &tokens[at];
    let next = tokens.get(at + 1);
    let (word, length) = match (token.kind, token.text.as_str()) {
        (Kind::Name, _) if next.is_some_and(|next| next.kind == Kind::Text) => ("1", 2),
        (Kind::Name, _) => ("v", 1),
        (Kind::Number | Kind::Text, _) => ("1", 1),
        (_, ".true." | ".false.") => ("1", 1 + usize::from(tokens.word(at + 1).starts_with('_'))),
        (_, "(") if tokens.word(at + 1) == "/" => ("[", 2),
        (_, "/") if tokens.word(at + 1) == ")" => ("]", 2),
        (_, "::") => (": :", 1),
        (_, ".xor.") => (".neqv.", 1),
        (_, "!" | "&" | "#") => return None,
        (_, text) => (text, 1),
    };
    Some((word, if word == "1" && token.is_name() { at + 1 } else { at }, at + length))
}

fn c_word<'a>(tokens: &'a [Token], at: usize, names: &dyn Names) -> Found<'a> {
    let token = &tokens[at];
    // In C, `and` and `or` are ordinary names.
    let follows_operand = at > 0
        && (matches!(tokens[at - 1].kind, Kind::Name | Kind::Number)
            || tokens[at - 1].nesting() < 0);
    match (token.kind, token.text.as_str()) {
        (Kind::Directive(_), _) | (_, "#" | "{") => None,
        (Kind::Number, _) => Some(("1", at, at + 1)),
        (Kind::Text, _) => {
            Some(("1", at, at + tokens[at..].iter().take_while(|t| t.kind == Kind::Text).count()))
        }
        (_, "(") => {
            Some(cast_end(tokens, at, names).map_or(("(", at, at + 1), |end| ("(int)", at, end)))
        }
        (_, "sizeof") => Some(
            tokens.parenthesised(at + 1).map_or(("sizeof", at, at + 1), |(_, end)| ("1", at, end)),
        ),
        (_, "and") if follows_operand => Some(("&&", at, at + 1)),
        (_, "or") if follows_operand => Some(("||", at, at + 1)),
        (_, "not") => Some(("!", at, at + 1)),
        (Kind::Name, _) | (_, "::") => {
            let mut key = at + usize::from(token.is("::"));
            if token.is("this") && tokens.word(at + 1) == "->" {
                key += 2;
            }
            loop {
                tokens.name_at(key)?;
                let is_variable =
                    || matches!(names.lookup(&[tokens.word(key)]), Meaning::Variable(_));
                let end = template_end(tokens, key + 1)
                    .filter(|&end| matches!(tokens.word(end), "(" | "::") && !is_variable())
                    .unwrap_or(key + 1);
                if tokens.word(end) != "::" {
                    // The grammar would take `(v) * v` and `(v[v]) - v` for casts.
                    let opens =
                        at > 0 && tokens[at - 1].is("(") && !tokens.word(end).ends_with('=');
                    return Some((if opens { "1" } else { "v" }, key, end));
                }
                key = end + 1;
            }
        }
        (_, text) => Some((text, at, at + 1)),
    }
}

/// The index after `(type)`, if the parenthesis at `open` starts a cast.
fn cast_end(tokens: &[Token], open: usize, names: &dyn Names) -> Option<usize> {
    let in_type = |token: &&Token| token.is_name() || matches!(token.text.as_str(), "*" | "::");
    let close = open + 1 + tokens.from(open + 1).iter().take_while(in_type).count();
    let inside = &tokens[open + 1..close];
    let first = inside.name_at(0)?;
    let follows_callee = open > 0 && (tokens[open - 1].is_name() || tokens[open - 1].is("]"));
    let operand = tokens.get(close + 1).filter(|_| tokens.word(close) == ")" && !follows_callee)?;
    // Nothing is multiplied by a pointer, so in `(real)*p` the unknown name is a type.
    let pointer = matches!(names.lookup(&[tokens.word(close + 2)]), Meaning::Variable(p) if p.rank > 0)
        && !matches!(tokens.word(close + 3), "[" | "->" | ".");
    let is_type = is_type_word(first)
        || operand.is("*") && pointer && matches!(names.lookup(&[first]), Meaning::Unknown)
        || inside.last()?.is("*")
        || matches!(operand.kind, Kind::Name | Kind::Number)
            && !matches!(operand.text.as_str(), "and" | "or")
        || matches!(names.lookup(&[first]), Meaning::Type);
    is_type.then_some(close + 1)
}
