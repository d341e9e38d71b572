//! What an expression that is not understood may call and keep.

use super::model::DoubtKind;
use super::namer::{Homes, Namer};
use crate::expression::{binary_operator, is_compound_operator, is_intrinsic};
use crate::names::Meaning;
use crate::text::{Kind, Token, Tokens};
use crate::{Expr, ExprKind, TypeClass};

/// Beside one of these, C takes a variable's value.
const ON_VALUES: &[&str] = &["+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!=", "[", "]"];

impl Namer {
    /// Text that may read, write and call all that it names.
    pub fn opaque(&mut self, tokens: &[Token], homes: &impl Homes) -> Expr {
        self.note_kept(tokens, homes);
        let names = self.mentioned(tokens, homes);
        Expr { span: tokens.span(), kind: ExprKind::Opaque { names, writes: true } }
    }

    /// Fortran text applies anything but arrays, strings and the language's own functions and
    /// operators.
    pub(super) fn may_call(&self, tokens: &[Token], homes: &impl Homes) -> bool {
        let calls = |(at, token): (usize, &Token)| match token.text.as_str() {
            ".not." | ".true." | ".false." | "integer" => false,
            text if token.kind != Kind::Number && text.starts_with('.') => {
                binary_operator(text).is_none()
            }
            _ if !token.is_name() || tokens.word(at + 1) != "(" => false,
            _ if tokens.word(at.wrapping_sub(1)) == "%" => true,
            name => match homes.lookup(&[name]) {
                Meaning::Variable(it) => it.rank == 0 && it.class != TypeClass::Character,
                Meaning::Procedure | Meaning::Type => true,
                _ => name == "loc" || !is_intrinsic(name, true),
            },
        };
        self.fortran && tokens.iter().enumerate().any(calls)
    }

    /// Notes the variables of C text whose own addresses it may take.
    pub(super) fn note_kept(&mut self, tokens: &[Token], homes: &impl Homes) {
        let only_counts = |token: &Token| {
            matches!(token.kind, Kind::Name | Kind::Number | Kind::Text | Kind::Member)
                || ON_VALUES.contains(&token.text.as_str())
                || matches!(token.text.as_str(), "++" | "--" | "(" | ")" | "," | "!")
                || assigns(&token.text)
        };
        if self.fortran || tokens.iter().all(only_counts) {
            return;
        }
        let is_value = |at: usize| {
            let (before, after) = (tokens.word(at.wrapping_sub(1)), tokens.word(at + 1));
            let is_element = after == "[" || after == "." && tokens.word(at + 2) == "size";
            is_element
                || (ON_VALUES.contains(&before) || ON_VALUES.contains(&after))
                    && !matches!(before, "&" | "++" | "--" | ">>")
                    && !matches!(after, "++" | "--" | "." | "->")
                    && !assigns(after)
        };
        let kept = tokens.roots().filter(|&(at, _)| !is_value(at));
        let names = self.keys_of(kept.map(|(_, it)| it.text.to_string()).collect(), homes);
        self.doubt(tokens.span(), DoubtKind::Kept, names);
    }
}

fn assigns(operator: &str) -> bool {
    operator.strip_suffix('=').is_some_and(|op| op.is_empty() || is_compound_operator(op))
}
