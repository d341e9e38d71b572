//! Checks a statement's model against its text. A rule that passes over a variable or a procedure
//! has not understood the statement, which is then opaque.

use foldhash::HashMap;

use super::model::{HostKind, HostStmt, Standing};
use super::namer::{Homes, Namer, Residency};
use crate::names::Meaning;
use crate::text::{Token, Tokens};
use crate::{Expr, ExprKind};

/// How often a model holds each name.
#[derive(Default)]
struct Tally<'a>(HashMap<&'a str, usize>);

impl<'a> Tally<'a> {
    /// `text` is a key, a path or a type.
    fn add(&mut self, text: &'a str, times: usize) {
        for word in text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$')) {
            let count = self.0.entry(word).or_default();
            *count = count.saturating_add(times);
        }
    }

    fn take(&mut self, name: &str) -> bool {
        self.0.get_mut(name).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    fn exprs(&mut self, list: impl IntoIterator<Item = &'a Expr>) {
        for expr in list {
            expr.walk(&mut |inner| match &inner.kind {
                ExprKind::Name { name, .. }
                | ExprKind::Call { name, .. }
                | ExprKind::Member { name, .. } => self.add(name, 1),
                ExprKind::Opaque { names, .. } => {
                    names.iter().for_each(|name| self.add(name, usize::MAX))
                }
                _ => {}
            });
        }
    }

    fn statements(&mut self, list: &'a [HostStmt]) {
        list.iter().for_each(|stmt| self.kind(&stmt.kind));
    }

    fn kind(&mut self, kind: &'a HostKind) {
        match kind {
            HostKind::Evaluate(list)
            | HostKind::Input(list)
            | HostKind::Allocate(list)
            | HostKind::Free(list) => self.exprs(list),
            HostKind::Assign { target, value: other, .. }
            | HostKind::Associate { pointer: other, target } => self.exprs([target, other]),
            HostKind::Declare { name, values, .. } => {
                self.add(name, 1);
                self.exprs(values);
            }
            HostKind::Call { name, arguments } => {
                self.add(name, 1);
                self.exprs(arguments.iter().map(|(_, value)| value));
            }
            HostKind::Block(list) | HostKind::Construct(_, list) => self.statements(list),
            HostKind::If { condition, then, otherwise } => {
                self.exprs([condition]);
                [then, otherwise].into_iter().for_each(|list| self.statements(list));
            }
            HostKind::Loop { count, header, body } => {
                if let Some(count) = count {
                    self.exprs([&count.index, &count.start, &count.limit]);
                    self.exprs(&count.step);
                }
                [header, body].into_iter().for_each(|list| self.statements(list));
            }
            HostKind::Opaque(names) => names.iter().for_each(|name| self.add(name, usize::MAX)),
            HostKind::Jump(_) | HostKind::Label(_) | HostKind::Directive(_) => {}
        }
    }
}

impl Namer {
    /// `kind`, after an opaque statement if it leaves out a name of `tokens`.
    pub fn accounted(&mut self, tokens: &[Token], kind: HostKind, homes: &impl Homes) -> HostKind {
        if self.holds_every_name(tokens, &kind, homes) {
            return kind;
        }
        let pieces = [HostKind::Opaque(self.mentioned(tokens, homes)), kind];
        let piece = |kind| HostStmt { span: tokens.span(), standing: Standing::Part, kind };
        HostKind::Block(pieces.map(piece).into())
    }

    pub fn holds_every_name(&self, tokens: &[Token], kind: &HostKind, homes: &impl Homes) -> bool {
        let mut tally = Tally::default();
        tally.kind(kind);
        let has_object = tally.0.get("this") == Some(&usize::MAX);
        tokens.roots().all(|(at, token)| {
            let is_keyword = self.fortran
                && (at == 0
                    || matches!(tokens.word(at - 1), "(" | ",") && tokens.word(at + 1) == "=");
            let is_idle = || match homes.lookup(&[&token.text]) {
                Meaning::Variable(symbol) => {
                    symbol.constant
                        || has_object
                            && matches!(homes.residency(&token.text), Residency::OwnMember(_))
                }
                Meaning::Procedure => false,
                _ => true,
            };
            is_keyword || tally.take(&token.text) || is_idle()
        })
    }
}
