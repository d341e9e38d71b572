//! What stands outside all functions.

use std::ops::Range;

use foldhash::HashSet;

use super::{CHostLowering, part};
use crate::DirectiveKind;
use crate::c::outline::Definition;
use crate::host::{Body, DoubtKind, HostKind};
use crate::names::{Meaning, Names};
use crate::text::{Kind, Token, Tokens};

/// The attributes that make no function run, and give none another name.
const IDLE: &str = "aligned always_inline cold const deprecated flatten format hot malloc noinline \
    nonnull noreturn nothrow optimize printf pure target unused used visibility warn_unused_result";

impl CHostLowering<'_> {
    pub(super) fn outer(mut self, initialised: &[Range<usize>], functions: &[&Definition]) -> Body {
        let (stream, mut statements) = (self.stream, Vec::new());
        let mut is_read = vec![false; stream.tokens.len()];
        let mut mark = |range: Range<usize>| {
            is_read.iter_mut().take(range.end).skip(range.start).for_each(|it| *it = true)
        };
        for range in initialised {
            let tokens = self.tokens(range);
            let kind = self.declaration(tokens).unwrap_or(HostKind::Block(Vec::new()));
            statements.push(part(tokens.span(), self.namer.accounted(tokens, kind, &self.sight)));
            mark(range.clone());
        }
        functions.iter().for_each(|it| mark(it.parameters.end..stream.skip(it.body)));
        let (mut start, mut nesting, mut acts) = (0, 0, false);
        let members: HashSet<_> = self.sight.scopes.member_names().cloned().collect();
        for (at, token) in stream.tokens.iter().enumerate().filter(|&(at, _)| !is_read[at]) {
            if let Some(raw) = stream.directive(at) {
                if raw.directive.kind == DirectiveKind::Declare {
                    let kind = HostKind::Directive(self.namer.directive(raw, &self.sight));
                    statements.push(part(raw.directive.span, kind));
                }
                continue;
            } else if at > 0 && is_read[at - 1] || token.is(";") {
                (start, nesting, acts) = (at, 0, false);
            }
            acts |= token.is("__attribute__")
                && !is_idle(stream.tokens.between(at, stream.skip(at + 1)))
                || token.is("gnu") && stream.tokens.word(at + 1) == "::";
            let is_list = token.is("{") && !opens_scope(&stream.tokens[start..at]);
            nesting += isize::from(is_list || token.is("(") || token.is("["));
            nesting = (nesting + token.nesting().min(0)).max(0);
            if token.is_name() && (acts || !self.is_declared(start, at, nesting)) {
                self.share(token);
                if members.contains(&token.text) {
                    self.share_member(token, stream.tokens.word(at.wrapping_sub(1)) == "&");
                }
            }
        }
        Body { statements, ..self.namer.body }
    }

    /// The name stands where a declaration introduces it, or is a member's.
    fn is_declared(&self, start: usize, at: usize, nesting: isize) -> bool {
        let tokens = &self.stream.tokens[start..=at];
        let last = tokens.len() - 1;
        let belongs = |&at: &usize| {
            matches!(tokens.word(at), "*" | "&" | "&&" | "~")
                || tokens[at].is("(") && matches!(tokens.word(at + 1), "*" | "&")
        };
        let Some(before) = (0..last).rev().find(|at| !belongs(at)).map(|at| &tokens[at]) else {
            return true;
        };
        let is_variable = || matches!(self.sight.lookup(&[&before.text]), Meaning::Variable(_));
        match before.text.as_str() {
            "," | "{" | "::" | ":" => nesting == 0 && !tokens.iter().any(|token| token.is("=")),
            ">" | ">>" | "}" | ";" | ")" => true,
            _ => before.kind == Kind::Member || before.is_name() && !is_variable(),
        }
    }

    /// A member's default value may name another member, which is not in sight outside its class.
    fn share_member(&mut self, token: &Token, takes_address: bool) {
        let kind = if takes_address { DoubtKind::Spelt } else { DoubtKind::Listed };
        self.namer.doubt(token.span, kind, vec![token.text.to_string()]);
    }

    /// A default argument, a member's default value or an object's arguments name it.
    fn share(&mut self, token: &Token) {
        match self.sight.lookup(&[&token.text]) {
            Meaning::Variable(symbol) if symbol.constant => {}
            Meaning::Type => {}
            _ => {
                let names = self.namer.mentioned(std::slice::from_ref(token), &self.sight);
                self.namer.doubt(token.span, DoubtKind::Shared, names);
            }
        }
    }
}

fn is_idle(attribute: &[Token]) -> bool {
    let is_listed = |name: &str| IDLE.split(' ').any(|it| it == name.trim_matches('_'));
    attribute.roots().skip(1).all(|(_, token)| is_listed(&token.text))
}

/// A brace after these tokens holds declarations.
fn opens_scope(head: &[Token]) -> bool {
    let mut own = head.iter().rev().take_while(|token| !token.is("{"));
    own.any(|it| {
        matches!(it.text.as_str(), "namespace" | "class" | "struct" | "union" | "enum" | "extern")
    })
}
