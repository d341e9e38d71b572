//! Expression statements, declarations and jumps.

use super::expression::{assignment, has_statements};
use super::{CHostLowering, RESULT, name, part};
use crate::c::scope::CName;
use crate::gather::binary;
use crate::host::{DoubtKind, Homes, HostKind, Jump};
use crate::text::{Kind, Token, Tokens};
use crate::{BinaryOp, Expr, ExprKind, MemberAccess, TypeClass, limits};

/// Functions that end the program.
const ENDS: &[&str] = &["exit", "_Exit", "_exit", "abort", "quick_exit", "terminate", "MPI_Abort"];

impl CHostLowering<'_> {
    pub(super) fn simple(&mut self, tokens: &[Token]) -> HostKind {
        let tokens = tokens
            .between(0, tokens.len() - usize::from(tokens.last().is_some_and(|it| it.is(";"))));
        let kind = match has_statements(tokens) {
            true => self.opaque(tokens),
            false => self.known(tokens),
        };
        self.namer.accounted(tokens, kind, &self.sight)
    }

    fn known(&mut self, tokens: &[Token]) -> HostKind {
        let then = |first: HostKind, jump: Jump| {
            HostKind::Block([first, HostKind::Jump(jump)].map(|it| part(tokens.span(), it)).into())
        };
        match tokens.word(0) {
            "" => HostKind::Block(Vec::new()),
            "using" if matches!(tokens.word(1), "namespace" | "std") => HostKind::Block(Vec::new()),
            "static_assert" | "_Static_assert" => HostKind::Block(Vec::new()),
            "break" => HostKind::Jump(
                self.switch_end.clone().map_or(Jump::Exit(1), |end| Jump::Goto(Some(end))),
            ),
            "continue" => HostKind::Jump(Jump::Cycle(1)),
            "goto" => HostKind::Jump(Jump::Goto(tokens.name_at(1).map(Into::into))),
            "return" if tokens.len() == 1 => HostKind::Jump(Jump::Return),
            "return" => {
                let (target, value) = (name(RESULT, tokens[0].span), self.expr(&tokens[1..]));
                then(HostKind::Assign { target, updates: false, value }, Jump::Return)
            }
            // Whatever may catch it is obscure.
            "throw" => then(HostKind::Evaluate(vec![self.expr(&tokens[1..])]), Jump::Stop),
            // GNU C's parts of a complex number, which read like a declaration.
            "__real__" | "__imag__" | "__real" | "__imag" => {
                HostKind::Evaluate(vec![self.namer.opaque(tokens, &self.sight)])
            }
            "delete" => {
                let pointer = tokens.from(if tokens.word(1) == "[" { 3 } else { 1 });
                HostKind::Free(vec![self.expr(pointer)])
            }
            _ => self.declaration(tokens).unwrap_or_else(|| match &tokens.split_outside(",")[..] {
                _ if self.starts_with_type(tokens) => self.opaque(tokens),
                [_] => match self.effect(tokens, 0) {
                    HostKind::Evaluate(list) if ends_program(&list) => {
                        then(HostKind::Evaluate(list), Jump::Stop)
                    }
                    kind => kind,
                },
                pieces => HostKind::Block(
                    pieces.iter().map(|it| part(it.span(), self.effect(it, 0))).collect(),
                ),
            }),
        }
    }

    pub(super) fn declaration(&mut self, tokens: &[Token]) -> Option<HostKind> {
        let mut list = Vec::new();
        for declared in self.sight.scopes.declare(tokens, false)? {
            if !matches!(declared.entry, CName::Variable(..)) {
                continue;
            }
            let head = declared
                .tokens
                .between(0, declared.tokens.find_outside("=").unwrap_or(declared.tokens.len()));
            for open in (0..head.len()).filter(|&at| head[at].is("[") && !declared.constructed) {
                let size = head.between(open + 1, head.closing(open).unwrap_or(open));
                if size.iter().any(|token| token.is_name()) {
                    list.push(part(size.span(), HostKind::Evaluate(vec![self.expr(size)])));
                }
            }
            let values = match declared.value.filter(|value| !value.is_empty()) {
                Some(value) if declared.constructed => self.exprs(value),
                value => value.map(|value| self.expr(value)).into_iter().collect(),
            };
            let is_braced = declared.tokens.last().is_some_and(|last| last.is("}"));
            let values = match declared.constructed && is_braced && values.len() != 1 {
                true => vec![Expr { span: declared.tokens.span(), kind: ExprKind::List(values) }],
                false => values,
            };
            let Some(name) = self.namer.variable(&declared.name.text, &self.sight) else {
                continue;
            };
            let kind =
                HostKind::Declare { name, values, constructed: declared.constructed && !is_braced };
            list.push(part(declared.tokens.span(), kind));
        }
        Some(HostKind::Block(list))
    }

    /// What a constructor gives one member or base before its body, as in `n(size)`.
    pub(super) fn initialiser(&mut self, tokens: &[Token]) -> HostKind {
        let values = tokens.between(2, tokens.len().saturating_sub(1));
        let member =
            tokens.name_at(0).and_then(|name| self.sight.scopes.own_members()?.get(name)?.symbol());
        let Some(member) =
            member.map(|it| self.sight.refined(it.clone())).filter(|it| !it.reference)
        else {
            let names = self.namer.mentioned(values, &self.sight);
            self.namer.doubt(tokens.span(), DoubtKind::Kept, names);
            return HostKind::Evaluate(vec![self.namer.opaque(tokens, &self.sight)]);
        };
        let this = name("this", tokens[0].span).into();
        let kind = ExprKind::Member {
            base: this,
            name: tokens[0].text.to_string(),
            access: MemberAccess::Arrow,
        };
        let target = Expr { span: tokens[0].span, kind };
        self.namer.body.members.insert(format!("this.{}", tokens[0].text), member.clone());
        let mut values = self.exprs(values);
        if member.allocatable && tokens.word(1) == "(" {
            values.insert(0, target);
            let kind =
                ExprKind::Call { name: "assign".into(), arguments: values, intrinsic: false };
            return HostKind::Evaluate(vec![Expr { span: tokens.span(), kind }]);
        }
        match values.pop().filter(|_| {
            values.is_empty()
                && (member.pointer
                    || !matches!(member.class, TypeClass::Derived | TypeClass::Unknown))
        }) {
            Some(value) => HostKind::Assign { target, updates: false, value },
            None => {
                let given = tokens.between(2, tokens.len().saturating_sub(1));
                let value = self.namer.opaque(given, &self.sight);
                HostKind::Assign { target, updates: false, value }
            }
        }
    }

    /// `for (auto &x : all)`, in which `x` stands for any of the elements.
    pub(super) fn range_head(&mut self, head: &[Token]) -> HostKind {
        let declared = head.find_outside(":").and_then(|colon| {
            let all = self.expr(&head[colon + 1..]);
            let first =
                self.sight.scopes.declare(&head[..colon], false)?.first()?.name.text.clone();
            Some((self.namer.variable(&first, &self.sight)?, all))
        });
        let Some((name, all)) = declared else { return self.opaque(head) };
        let any =
            Expr { span: all.span, kind: ExprKind::Opaque { names: Vec::new(), writes: false } };
        let span = all.span;
        let element =
            Expr { span, kind: ExprKind::Index { base: all.into(), subscripts: vec![any] } };
        HostKind::Declare { name, values: vec![element], constructed: false }
    }

    fn effect(&mut self, tokens: &[Token], depth: usize) -> HostKind {
        if let Some(at) = assignment(tokens) {
            let (target, rest) = (self.expr(&tokens[..at]), &tokens[at + 1..]);
            if matches!(target.kind, ExprKind::Opaque { .. }) {
                return self.opaque(tokens);
            }
            let inner = assignment(rest).filter(|_| depth < limits::REFERENCE_DEPTH);
            let value = self.expr(&rest[..inner.unwrap_or(rest.len())]);
            let outer = match tokens[at].text.as_str() {
                "+=" | "-=" if target.as_name().is_some() => stepped(target, &tokens[at], value),
                operator => HostKind::Assign { target, updates: operator != "=", value },
            };
            // `a = b = c` is `b = c`, and then `a = b`.
            return match inner {
                Some(_) => HostKind::Block(vec![
                    part(rest.span(), self.effect(rest, depth + 1)),
                    part(tokens.span(), outer),
                ]),
                None => outer,
            };
        }
        let steps = |token: &Token| token.is("++") || token.is("--");
        let (sign, operand) = match tokens {
            [sign, operand @ ..] if steps(sign) => (sign, operand),
            [operand @ .., sign] if steps(sign) && !operand[0].is("*") => (sign, operand),
            _ => {
                let expr = self.expr(tokens);
                return match matches!(expr.kind, ExprKind::Opaque { .. }) && !is_call(tokens) {
                    true => self.opaque(tokens),
                    false => HostKind::Evaluate(vec![expr]),
                };
            }
        };
        let (target, one) = (self.expr(operand), Expr { span: sign.span, kind: ExprKind::Int(1) });
        match target.as_name() {
            Some(_) => stepped(target, sign, one),
            None => HostKind::Assign { target, updates: true, value: one },
        }
    }
}

/// It is one call, of a function or a method by its name, or output to a stream.
fn is_call(tokens: &[Token]) -> bool {
    let in_name = |token: &&Token| token.is_name() || token.kind == Kind::Member || token.is("::");
    let open = tokens.iter().take_while(in_name).count();
    let is_one_name = !tokens[..open].windows(2).any(|pair| pair.iter().all(Token::is_name));
    let is_last = tokens.parenthesised(open).is_some_and(|(_, after)| after == tokens.len());
    open > 0
        && is_one_name
        && !tokens.word(0).trim_matches('_').starts_with("asm")
        && (is_last || tokens.word(open) == "<<")
}

fn ends_program(list: &[Expr]) -> bool {
    matches!(list, [Expr { kind: ExprKind::Call { name, .. }, .. }] if ENDS.contains(&name.as_str()))
}

/// `i += k` as `i = i + k`.
fn stepped(target: Expr, sign: &Token, amount: Expr) -> HostKind {
    let op = if sign.text.starts_with('+') { BinaryOp::Add } else { BinaryOp::Sub };
    HostKind::Assign { value: binary(op, target.clone(), amount), target, updates: false }
}
