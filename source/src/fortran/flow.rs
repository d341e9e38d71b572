//! Feeding a Fortran procedure's reads and writes to [`Liveness`].

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::item::Item;
use super::statement::{Block, Form, Statement, assignment};
use crate::liveness::{Liveness, Point, Reads};
use crate::text::{Kind, Token, Tokens};
use crate::{Directive, DirectiveKind};

/// The reads of an executable part, and the point after each item of `ends`.
pub fn trace(
    items: &[Item],
    part: Range<usize>,
    ends: &HashSet<usize>,
) -> (Reads, HashMap<usize, Point>) {
    let mut flow = Liveness::default();
    let mut points = HashMap::default();
    // For each open block, the item that ends its present arm, and whether it has a default arm.
    let mut open: Vec<(usize, bool)> = Vec::new();
    let mut in_construct = false;
    let targets = jump_targets(&items[part.clone()]);
    if !targets.is_empty() {
        flow.jump();
    }
    for at in part {
        match &items[at] {
            Item::Directive(raw) => {
                flow.directive(raw);
                // These constructs write copies of scalars, and leave the host's as they were.
                let Directive { kind, is_end, .. } = raw.directive;
                let copies = matches!(kind, DirectiveKind::Parallel | DirectiveKind::Serial);
                if copies && is_end == in_construct {
                    in_construct = !is_end;
                    if is_end { flow.close(false) } else { flow.open(false) }
                }
            }
            Item::Unread(_) => {}
            Item::Statement(statement) => {
                if statement.label.is_some_and(|label| targets.contains(&label)) {
                    flow.label();
                }
                step(statement, at, &mut flow, &mut open);
                while let Some((_, exhaustive)) = open.pop_if(|(end, _)| *end <= at) {
                    flow.close(exhaustive);
                }
            }
        }
        if ends.contains(&at) {
            points.insert(at, flow.here());
        }
    }
    (flow.finish(), points)
}

fn jump_targets(items: &[Item]) -> HashSet<u32> {
    let jumps = |tokens: &&Vec<Token>| {
        let is_arithmetic_if = tokens.word(0) == "if"
            && tokens.parenthesised(1).is_some_and(|(_, after)| {
                tokens.get(after).is_some_and(|t| t.kind == Kind::Number)
            });
        is_arithmetic_if
            || tokens
                .windows(2)
                .any(|pair| (pair[0].is("end") || pair[0].is("eor")) && pair[1].is("="))
            || tokens.iter().any(|token| matches!(token.text.as_str(), "go" | "goto" | "err"))
    };
    let statements = items.iter().filter_map(Item::statement).map(|statement| &statement.tokens);
    statements.filter(jumps).flatten().filter_map(|token| token.text.parse().ok()).collect()
}

fn step(statement: &Statement, at: usize, flow: &mut Liveness, open: &mut Vec<(usize, bool)>) {
    let tokens = &statement.tokens[..];
    match (statement.form, statement.next) {
        (Form::Assignment(1), _) => assign(tokens, flow),
        (Form::Open(Block::Do), Some(next)) => {
            let (_, control) = statement.loop_control();
            if assignment(control) == Some(1) {
                assign(control, flow);
                flow.open(true);
                flow.write(control.word(0));
            } else {
                flow.open(true);
                flow.read(control);
            }
            open.push((next, false));
        }
        (Form::Open(_), Some(next)) => {
            flow.read(tokens);
            flow.open(false);
            open.push((next, false));
        }
        (Form::Arm(block), Some(next)) if open.last().is_some_and(|&(end, _)| end == at) => {
            flow.next_arm();
            flow.read(tokens);
            open.pop();
            open.push((next, block == Block::If && statement.is_default_arm()));
        }
        _ => match tokens.parenthesised(1).filter(|_| tokens[0].is("if")) {
            Some((condition, after)) if assignment(&tokens[after..]) == Some(1) => {
                flow.read(condition);
                flow.read(&tokens[after + 1..]);
            }
            _ => flow.read(tokens),
        },
    }
}

fn assign(tokens: &[Token], flow: &mut Liveness) {
    flow.read(&tokens[1..]);
    flow.write(&tokens[0].text);
}
