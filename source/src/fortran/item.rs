//! A file's statements and directives, and the pairing of those that open and close blocks.

use super::statement::{Block, Form, Statement, ends_unit};
use crate::Span;
use crate::clauses::RawDirective;

pub enum Item {
    Statement(Statement),
    Directive(Box<RawDirective>),
    /// A file is included here that could not be read.
    Unread(Span),
}

impl Item {
    pub fn span(&self) -> Span {
        match self {
            Self::Statement(statement) => statement.span,
            Self::Directive(raw) => raw.directive.span,
            Self::Unread(span) => *span,
        }
    }

    pub fn statement(&self) -> Option<&Statement> {
        match self {
            Self::Statement(statement) => Some(statement),
            _ => None,
        }
    }

    pub fn directive(&self) -> Option<&RawDirective> {
        match self {
            Self::Directive(raw) => Some(raw),
            _ => None,
        }
    }
}

/// Fills in [`Statement::next`]. A block that does not close properly is left without.
pub fn pair_blocks(items: &mut [Item]) {
    // The block, the item that opened its present arm, and a `do`'s closing label.
    let mut open: Vec<(Block, usize, Option<u32>)> = Vec::new();
    for at in 0..items.len() {
        let Some(statement) = items[at].statement() else { continue };
        let (form, label) = (statement.form, statement.label);
        let mut closed = Vec::new();
        while let Some((_, start, _)) = open.pop_if(|top| label.is_some() && top.2 == label) {
            closed.push(start);
        }
        match form {
            Form::Open(Block::Do) => open.push((Block::Do, at, statement.loop_control().0)),
            Form::Open(block) => open.push((block, at, None)),
            Form::Arm(block) | Form::Close(block) if closed.is_empty() => match open.pop() {
                Some((found, start, None)) if found == block => {
                    closed.push(start);
                    open.extend(matches!(form, Form::Arm(_)).then_some((block, at, None)));
                }
                _ => open.clear(),
            },
            Form::Other if ends_unit(&statement.tokens) => open.clear(),
            _ => {}
        }
        for start in closed {
            if let Item::Statement(opener) = &mut items[start] {
                opener.next = Some(at);
            }
        }
    }
}
