//! The table of macros, and their expansion.

use std::cell::Cell;

use compact_str::{CompactString, format_compact};
use foldhash::HashMap;

use super::{Kind, Token, Tokens};
use crate::{Span, limits};

struct Macro {
    /// `None` for an object-like macro.
    parameters: Option<Vec<CompactString>>,
    /// The last parameter takes all remaining arguments.
    variadic: bool,
    body: Vec<Token>,
}

impl Macro {
    fn number(&self) -> Option<u32> {
        let inside = self.body.parenthesised(0).filter(|&(_, after)| after == self.body.len());
        let [digits] = inside.map_or(&self.body[..], |(inside, _)| inside) else { return None };
        let is_decimal = !digits.text.starts_with('0') || digits.is("0");
        digits.text.parse().ok().filter(|_| self.parameters.is_none() && is_decimal)
    }
}

#[derive(Default)]
pub struct Macros {
    table: HashMap<CompactString, Macro>,
    spent: Cell<usize>,
    /// How many tokens were given to expand.
    given: Cell<usize>,
    exhausted: Cell<bool>,
    /// A macro for one whole number becomes a name that [`kept_number`] takes apart.
    pub keeps_numbers: bool,
}

/// The macro and its value, in a name that stands for both.
pub fn kept_number(name: &str) -> Option<(&str, i64)> {
    name.split_once("$$").and_then(|(name, value)| Some((name, value.parse().ok()?)))
}

/// Input that is still to be scanned, last first.
enum Pending {
    Token(Token),
    /// The innermost active macro ends here.
    End,
}

impl Macros {
    /// Takes what follows `#define`.
    pub fn define(&mut self, tokens: &[Token]) {
        let Some(name) = tokens.name_at(0) else { return };
        let list = tokens.parenthesised(1).filter(|_| !tokens[1].spaced);
        let parameter = |piece: &[Token]| piece.name_at(0).unwrap_or("__VA_ARGS__").into();
        let definition = Macro {
            parameters: list
                .map(|(list, _)| list.split_outside(",").into_iter().map(parameter).collect()),
            variadic: list.and_then(|(list, _)| list.last()).is_some_and(|t| t.text.ends_with('.')),
            body: tokens.from(list.map_or(1, |(_, after)| after)).to_vec(),
        };
        self.table.insert(name.into(), definition);
    }

    pub fn undefine(&mut self, name: &str) {
        self.table.remove(name);
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.table.keys().map(CompactString::as_str)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.table.contains_key(name)
    }

    /// What `text` expands to, on one line.
    pub fn spell(&self, text: &str, fortran: bool) -> String {
        self.expand(super::lex::Joined::of(text).lex(fortran)).spell()
    }

    /// Expansion has stopped at its limit.
    pub fn exhausted(&self) -> bool {
        let allowed =
            limits::MACRO_GROWTH.saturating_mul(self.given.get() + limits::EXPRESSION_TOKENS);
        if self.spent.get() > allowed.min(limits::MACRO_TOKENS) {
            self.exhausted.set(true);
        }
        self.exhausted.get()
    }

    pub fn expand(&self, tokens: Vec<Token>) -> Vec<Token> {
        self.given.set(self.given.get() + tokens.len());
        self.expand_within(tokens, &mut Vec::new(), 0)
    }

    fn expand_within(
        &self,
        tokens: Vec<Token>,
        active: &mut Vec<CompactString>,
        depth: usize,
    ) -> Vec<Token> {
        let is_macro = |token: &Token| token.is_name() && self.is_defined(&token.text);
        if depth > limits::REFERENCE_DEPTH || !tokens.iter().any(is_macro) {
            return tokens;
        }
        let mut output = Vec::with_capacity(tokens.len());
        let mut pending: Vec<Pending> = tokens.into_iter().rev().map(Pending::Token).collect();
        while let Some(next) = pending.pop() {
            let Pending::Token(token) = next else {
                active.pop();
                continue;
            };
            let usable = |_: &&Macro| {
                !self.exhausted()
                    && active.len() <= limits::REFERENCE_DEPTH
                    && !active.contains(&token.text)
            };
            let found =
                token.is_name().then(|| self.table.get(&token.text)).flatten().filter(usable);
            if let Some(value) = found.filter(|_| self.keeps_numbers).and_then(Macro::number) {
                output.push(Token { text: format_compact!("{}$${value}", token.text), ..token });
                continue;
            }
            let call = found.and_then(|definition| match definition.parameters {
                None => Some((definition, Vec::new())),
                Some(_) => Some((definition, self.take_arguments(&mut pending, active)?)),
            });
            let Some((definition, arguments)) = call else {
                output.push(token);
                continue;
            };
            let span = arguments.last().map_or(token.span, |close| token.span.to(close.span));
            let inside = arguments.between(1, arguments.len().saturating_sub(1));
            let mut body = self.substitute(definition, inside, active, depth);
            if let Some(first) = body.first_mut() {
                first.spaced = token.spaced;
            }
            self.spent.set(self.spent.get() + body.len() + 1);
            pending.push(Pending::End);
            let placed = |made| {
                Pending::Token(Token { span, expanded: true, foreign: token.foreign, ..made })
            };
            pending.extend(body.into_iter().rev().map(placed));
            active.push(token.text);
        }
        output
    }

    /// Removes a parenthesised list from the input, if one comes next.
    fn take_arguments(
        &self,
        pending: &mut Vec<Pending>,
        active: &mut Vec<CompactString>,
    ) -> Option<Vec<Token>> {
        let mut depth = 0;
        let mut start = None;
        for (at, piece) in pending.iter().enumerate().rev() {
            let Pending::Token(token) = piece else { continue };
            self.spent.set(self.spent.get() + 1);
            depth += isize::from(token.is("(")) - isize::from(token.is(")"));
            if depth <= 0 {
                start = (depth == 0 && token.is(")")).then_some(at);
                break;
            }
        }
        let taken = pending.drain(start?..).rev().filter_map(|piece| match piece {
            Pending::Token(token) => Some(token),
            Pending::End => active.pop().and(None),
        });
        Some(taken.collect())
    }

    fn substitute(
        &self,
        definition: &Macro,
        list: &[Token],
        active: &mut Vec<CompactString>,
        depth: usize,
    ) -> Vec<Token> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let mut arguments = list.split_outside(",");
        if definition.variadic && !parameters.is_empty() && arguments.len() > parameters.len() {
            let named = &arguments[..parameters.len() - 1];
            let skipped = named.iter().map(|argument| argument.len() + 1).sum();
            arguments[parameters.len() - 1] = list.from(skipped);
        }
        let argument = |token: &Token| {
            let at = parameters.iter().position(|parameter| *parameter == token.text)?;
            Some(arguments.get(at).copied().unwrap_or_default())
        };
        let body = &definition.body;
        let mut output: Vec<Token> = Vec::new();
        for (at, token) in body.iter().enumerate() {
            let before = body.word(at.wrapping_sub(1));
            if token.is("##") || (token.is("#") && !parameters.is_empty()) || self.exhausted() {
                continue;
            }
            let mut pieces = match argument(token) {
                Some(given) if before == "#" => {
                    vec![Token::new(Kind::Text, &format!("\"{}\"", given.spell()), Span::default())]
                }
                Some(given) if before == "##" || body.word(at + 1) == "##" => given.to_vec(),
                Some(given) => self.expand_within(given.to_vec(), active, depth + 1),
                None => vec![token.clone()],
            };
            self.spent.set(
                self.spent.get() + pieces.iter().map(|p| 1 + p.text.len() / 32).sum::<usize>(),
            );
            if let Some(first) = pieces.first_mut() {
                first.spaced = token.spaced;
            }
            let pastes = before == "##" && !pieces.is_empty();
            if let Some(left) = output.last_mut().filter(|left| pastes && left.kind != Kind::Punct)
            {
                left.text = format_compact!("{}{}", left.text, pieces.remove(0).text);
            }
            output.extend(pieces);
        }
        output
    }
}
