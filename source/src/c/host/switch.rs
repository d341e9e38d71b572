//! A `switch`, as jumps to labels.

use super::{CHostLowering, part};
use crate::c::syntax::{Node, Shape};
use crate::gather::binary;
use crate::host::{HostKind, HostStmt, Jump};
use crate::text::{Token, Tokens};
use crate::{BinaryOp, Expr, ExprKind, Span};

/// More cases than this share one label, which keeps the paths through them few.
const MOST_CASES: usize = 32;

impl CHostLowering<'_> {
    pub(super) fn switch(&mut self, head: &[Token], body: &Node) -> HostKind {
        let (span, key) = (self.tokens(&body.tokens).span(), body.tokens.start);
        let end = format!("'end{key}");
        let outer = self.switch_end.replace(end.clone());
        let selector = self.condition(head);
        let values = self.cases(body).filter(|_| selector.as_name().is_some());
        let mut inside = self.body(body);
        self.switch_end = outer;
        let label = |at: usize| format!("'case{key}.{}", if values.is_some() { at } else { 0 });
        let own = inside.iter_mut().filter_map(|stmt| match &mut stmt.kind {
            HostKind::Label(name) if is_case(name) => Some(name),
            _ => None,
        });
        own.enumerate().for_each(|(at, name)| *name = label(at));
        if let Some(nested) = inside.iter().find(|it| holds_case(&it.kind)) {
            self.obscure(nested.span, "a `case` lies inside another statement");
        }
        let jump = |to: String| part(head.span(), HostKind::Jump(Jump::Goto(Some(to))));
        let choice = |value: Expr, at: usize| {
            let condition = binary(BinaryOp::Eq, selector.clone(), value);
            let then = vec![jump(label(at))];
            part(head.span(), HostKind::If { condition, then, otherwise: Vec::new() })
        };
        let kind = ExprKind::Opaque { names: vec!["(case)".into()], writes: false };
        let any = [Some(Expr { span: head.span(), kind })];
        let values = values.as_deref().unwrap_or(&any);
        let tests = values.iter().zip(0..).filter_map(|(it, at)| Some(choice(it.clone()?, at)));
        let otherwise = values.iter().position(Option::is_none).map_or(end.clone(), label);
        inside.splice(..0, tests.chain([jump(otherwise)]));
        inside.push(part(Span::new(span.end, span.end), HostKind::Label(end)));
        HostKind::Block(inside)
    }

    /// The value of each label in order, if all are known. `default` has none.
    fn cases(&mut self, body: &Node) -> Option<Vec<Option<Expr>>> {
        let Shape::Block(nodes) = &body.shape else { return None };
        let mut values = Vec::new();
        for node in nodes.iter().filter(|node| matches!(node.shape, Shape::Label)) {
            let tokens = self.tokens(&node.tokens);
            match tokens.word(0) {
                "default" => values.push(None),
                "case" => {
                    let value = self.expr(tokens.between(1, tokens.len() - 1));
                    value.constant()?;
                    values.push(Some(value));
                }
                _ => {}
            }
        }
        (values.len() <= MOST_CASES).then_some(values)
    }
}

fn is_case(label: &str) -> bool {
    label == "case" || label == "default"
}

/// It holds a label that no `switch` has taken for its own.
fn holds_case(kind: &HostKind) -> bool {
    let lists: [&[HostStmt]; 2] = match kind {
        HostKind::Label(label) => return is_case(label),
        HostKind::If { then, otherwise, .. } => [then, otherwise],
        HostKind::Block(body) | HostKind::Loop { body, .. } | HostKind::Construct(_, body) => {
            [body, &[]]
        }
        _ => return false,
    };
    lists.into_iter().flatten().any(|stmt| holds_case(&stmt.kind))
}
