//! The statements of a C function, as ranges of tokens.

use std::ops::Range;

use super::scan::Stream;
use crate::text::Tokens;
use crate::{DirectiveKind, limits};

pub struct Node {
    pub tokens: Range<usize>,
    pub shape: Shape,
}

pub enum Shape {
    /// An expression, a declaration or a jump, with the bodies of lambdas in it that hold directives.
    Simple(Vec<Node>),
    Block(Vec<Node>),
    /// `head` is what the parentheses hold.
    For {
        head: Range<usize>,
        body: Box<Node>,
    },
    /// `while`, or `do … while` when the head follows the body.
    While {
        head: Range<usize>,
        body: Box<Node>,
    },
    Switch {
        head: Range<usize>,
        body: Box<Node>,
    },
    /// Each condition with its statement, and the last `else`.
    If {
        arms: Vec<(Range<usize>, Node)>,
        otherwise: Option<Box<Node>>,
    },
    /// A directive, which is the first token, and the statement that it applies to.
    Directive(Option<Box<Node>>),
    /// A label, `case …:` or `default:`.
    Label,
    /// It never ends, or nests too deeply.
    Broken,
}

impl Stream {
    /// The block whose `{` is at `open`.
    pub fn block(&self, open: usize, depth: usize) -> Node {
        let close = self.skip(open) - 1;
        let mut nodes = Vec::new();
        let mut at = open + 1;
        while at < close {
            let node = self.statement(at, close, depth + 1);
            at = node.tokens.end.max(at + 1);
            nodes.push(node);
        }
        if close >= self.tokens.len() {
            nodes.push(Node {
                tokens: self.tokens.len() - 1..self.tokens.len(),
                shape: Shape::Broken,
            });
        }
        Node { tokens: open..self.tokens.len().min(close + 1), shape: Shape::Block(nodes) }
    }

    fn head(&self, open: usize, end: usize) -> Option<Range<usize>> {
        let close = self.skip(open) - 1;
        let is_pair = self.tokens.word(open) == "(" && self.tokens.word(close) == ")";
        (is_pair && close < end).then_some(open + 1..close)
    }

    /// The statement that starts at `at`, within a block that ends at `end`.
    pub fn statement(&self, at: usize, end: usize, depth: usize) -> Node {
        // A braced loop takes up to three levels here for each one in the model.
        if at >= end || depth > 3 * limits::STATEMENT_DEPTH {
            return Node { tokens: at.min(end - 1)..end, shape: Shape::Broken };
        }
        let inner = |start: usize| Box::new(self.statement(start, end, depth + 1));
        let tokens = &self.tokens;
        let (shape, stop) = match (tokens.word(at), self.head(at + 1, end)) {
            ("{", _) => return self.block(at, depth),
            ("if", _) if tokens.word(at + 1) == "(" || tokens.word(at + 1) == "constexpr" => {
                self.branches(at, end, depth)
            }
            (word @ ("for" | "while" | "switch" | "catch"), Some(head)) => {
                let body = inner(head.end + 1);
                let stop = body.tokens.end;
                let shape = match word {
                    "for" => Shape::For { head, body },
                    "while" => Shape::While { head, body },
                    _ => Shape::Switch { head, body },
                };
                (shape, stop)
            }
            ("do", _) => {
                let body = inner(at + 1);
                match self.head(body.tokens.end + 1, end) {
                    Some(head) => {
                        let stop = end.min(head.end + 2);
                        (Shape::While { head, body }, stop)
                    }
                    None => (Shape::Broken, body.tokens.end),
                }
            }
            ("try", _) if tokens.word(at + 1) == "{" => return self.block(at + 1, depth),
            ("case", _) => {
                (Shape::Label, self.find(at, end, &[":", ";"]).map_or(end, |colon| colon + 1))
            }
            _ if tokens[at].is_name() && tokens.word(at + 1) == ":" => (Shape::Label, at + 2),
            ("#acc", _) => {
                let takes_statement =
                    self.directive(at).map(|raw| raw.directive.kind).is_some_and(|kind| {
                        use DirectiveKind::{Atomic, Data, HostData, Loop};
                        kind.construct().is_some()
                            || matches!(kind, Loop | Data | HostData | Atomic)
                    });
                let body = (takes_statement && at + 1 < end).then(|| inner(at + 1));
                let stop = body.as_ref().map_or(at + 1, |body| body.tokens.end);
                (Shape::Directive(body), stop)
            }
            _ => self.simple(at, end, depth),
        };
        Node { tokens: at..stop, shape }
    }

    fn branches(&self, mut at: usize, end: usize, depth: usize) -> (Shape, usize) {
        let mut arms = Vec::new();
        loop {
            let open = at + 1 + usize::from(self.tokens.word(at + 1) == "constexpr");
            let Some(head) = self.head(open, end) else { return (Shape::Broken, end) };
            let body = self.statement(head.end + 1, end, depth + 1);
            let next = body.tokens.end;
            arms.push((head, body));
            if next >= end || self.tokens.word(next) != "else" {
                return (Shape::If { arms, otherwise: None }, next);
            } else if self.tokens.word(next + 1) != "if" {
                let last = self.statement(next + 1, end, depth + 1);
                let stop = last.tokens.end;
                return (Shape::If { arms, otherwise: Some(Box::new(last)) }, stop);
            }
            at = next + 1;
        }
    }

    fn simple(&self, start: usize, end: usize, depth: usize) -> (Shape, usize) {
        // A macro that is defined out of sight may stand without a semicolon.
        let found = self.find(
            start + usize::from(!self.tokens[start].is(";") && self.tokens[start].nesting() <= 0),
            end,
            &[";", "#acc", "for", "if", "while"],
        );
        let stop = found.map_or(end, |at| at + usize::from(self.tokens[at].is(";")));
        let mut lambdas = Vec::new();
        let mut at = start;
        while at < stop {
            let after = self.skip(at).min(stop);
            if self.tokens[at].is("{") {
                if self.tokens[at..after].iter().any(|token| token.is("#acc")) {
                    lambdas.push(self.block(at, depth + 1));
                }
                at = after;
            } else {
                at += 1;
            }
        }
        (Shape::Simple(lambdas), stop)
    }
}
