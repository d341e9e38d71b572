//! Expressions and conditions.

use super::CHostLowering;
use crate::c::is_type_word;
use crate::expression::is_compound_operator;
use crate::host::{DoubtKind, HostKind, Meant};
use crate::names::{Meaning, Names};
use crate::text::{Kind, Token, Tokens};
use crate::{Expr, ExprKind};

impl CHostLowering<'_> {
    pub(super) fn expr(&mut self, tokens: &[Token]) -> Expr {
        if let Some(items) =
            tokens.closing(0).filter(|&at| tokens[0].is("{") && at + 1 == tokens.len())
        {
            let kind = ExprKind::List(self.exprs(&tokens[1..items]));
            return Expr { span: tokens.span(), kind };
        }
        self.note_qualified(tokens);
        self.note_functions(tokens);
        // A lambda may keep what it names, and use that whenever it is called.
        if tokens.iter().any(|token| token.is("{")) && tokens.iter().any(|token| token.is(";")) {
            return self.namer.opaque(tokens, &self.sight);
        }
        if let Some(open) = tokens.find_outside("[").filter(|_| tokens[0].is("new")) {
            if tokens.last().is_none_or(|last| last.nesting() >= 0) {
                return self.namer.opaque(tokens, &self.sight);
            }
            let length = self.expr(tokens.between(open + 1, tokens.closing(open).unwrap_or(open)));
            let kind =
                ExprKind::Call { name: "new".into(), arguments: vec![length], intrinsic: false };
            return Expr { span: tokens.span(), kind };
        }
        match tokens.iter().any(|token| token.is("sizeof")) {
            true => self.namer.expr(&with_sizes_named(tokens), &self.sight),
            false => self.namer.expr(tokens, &self.sight),
        }
    }

    /// Names are looked up without their qualifiers, so `::a` would be taken for a local `a`.
    fn note_qualified(&mut self, tokens: &[Token]) {
        for (at, token) in tokens.roots().filter(|&(at, _)| at > 0 && tokens[at - 1].is("::")) {
            let is_standard = tokens[..at]
                .rchunks(2)
                .take_while(|it| it.word(1) == "::")
                .any(|it| it[0].is("std"));
            let is_inner = matches!(self.sight.lookup(&[&token.text]), Meaning::Variable(it) if !it.global || it.member);
            if is_inner && !is_standard {
                self.namer.doubt(token.span, DoubtKind::Spelt, vec![token.text.to_string()]);
            }
        }
    }

    /// Notes the functions that are declared in sight, and so are not the library's.
    fn note_functions(&mut self, tokens: &[Token]) {
        for (at, token) in tokens.roots().filter(|&(at, _)| tokens.word(at + 1) == "(") {
            if tokens.word(at.wrapping_sub(2)) != "std"
                && matches!(self.sight.lookup(&[&token.text]), Meaning::Procedure)
            {
                let meant = vec![Meant::external(&token.text)];
                self.namer.body.procedures.insert(token.text.to_string(), meant);
            }
        }
    }

    /// One that is not understood may also declare its names.
    pub(super) fn condition(&mut self, tokens: &[Token]) -> Expr {
        let kind = HostKind::Evaluate(vec![self.expr(tokens)]);
        let is_whole = self.namer.holds_every_name(tokens, &kind, &self.sight);
        let may_declare = self.starts_with_type(tokens) || assignment(tokens).is_some();
        if let HostKind::Evaluate(mut only) = kind
            && is_whole
            && !may_declare
            && !has_statements(tokens)
        {
            return only.remove(0);
        }
        let names = tokens.mentioned();
        self.namer.doubt(tokens.span(), DoubtKind::Foreign, names);
        self.namer.opaque(tokens, &self.sight)
    }

    pub(super) fn starts_with_type(&self, tokens: &[Token]) -> bool {
        let first = tokens.word(0);
        is_type_word(first)
            || matches!(first, "decltype" | "typeof" | "__typeof__" | "static" | "typename")
            || matches!(self.sight.lookup(&[first]), Meaning::Type) && tokens.word(1) != "::"
    }

    pub(super) fn exprs(&mut self, list: &[Token]) -> Vec<Expr> {
        let is_flat =
            |item: &&[Token]| !(item.is_empty() || item[0].is("{") && item.word(1) == "{");
        let items = list.split_outside(",");
        match items.iter().filter(|item| !item.is_empty()).all(is_flat) {
            true => items.into_iter().filter(is_flat).map(|item| self.expr(item)).collect(),
            false => vec![self.namer.expr(list, &self.sight)],
        }
    }
}

/// It holds GNU C's `({ … })`, which may jump out of its expression.
pub(super) fn has_statements(tokens: &[Token]) -> bool {
    let opens = |at: usize| tokens[at].is("(") && tokens.word(at + 1) == "{";
    (0..tokens.len()).filter(|&at| opens(at)).any(|at| {
        let inside = tokens.between(at + 2, tokens.closing(at + 1).unwrap_or(at));
        inside.iter().any(|token| token.is(";"))
    })
}

/// The index of the outermost assignment's operator.
pub(super) fn assignment(tokens: &[Token]) -> Option<usize> {
    let mut nesting = 0;
    let assigns = |text: &str| {
        text.strip_suffix('=').is_some_and(|op| op.is_empty() || is_compound_operator(op))
    };
    let found = tokens.iter().position(|token| {
        nesting += token.nesting();
        nesting == 0 && (token.is("?") || assigns(&token.text))
    });
    found.filter(|&at| !tokens[at].is("?"))
}

/// Each `sizeof` with its operand becomes one name, such as `sizeof(*a)`.
fn with_sizes_named(tokens: &[Token]) -> Vec<Token> {
    let mut named = Vec::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let Some((operand, after)) =
            token.is("sizeof").then(|| size_operand(tokens, at + 1)).flatten()
        else {
            named.push(token.clone());
            at += 1;
            continue;
        };
        let text = format!("sizeof({})", operand.spell());
        named.push(Token::new(Kind::Name, &text, tokens.between(at, after).span()));
        at = after;
    }
    named
}

/// The operand that starts at `start`, and the index after it.
fn size_operand(tokens: &[Token], start: usize) -> Option<(&[Token], usize)> {
    if tokens.word(start) == "(" {
        return tokens.parenthesised(start);
    }
    let mut end = start + 1 + usize::from(tokens.word(start) == "*");
    loop {
        end = match tokens.word(end) {
            "[" => tokens.closing(end)? + 1,
            "." | "->" => end + 2,
            _ => return Some((tokens.get(start..end)?, end)),
        };
    }
}
