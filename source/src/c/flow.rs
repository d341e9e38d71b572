//! Feeding a C function's reads and writes to [`Liveness`].

use foldhash::{HashMap, HashSet};

use super::placed::callee;
use super::scan::Stream;
use super::syntax::{Node, Shape};
use super::types::is_type_word;
use crate::liveness::{Liveness, Point, Reads};
use crate::text::{Token, Tokens};
use crate::{Symbol, TypeClass};

const ALLOCATORS: &[&str] = &["malloc", "calloc", "aligned_alloc", "acc_malloc", "new"];

/// What a function does with its variables.
pub struct Trace<'a> {
    reads: Reads,
    /// For the token of each compute directive, the point after its region.
    points: HashMap<usize, Point>,
    /// Names whose address is taken, or to which a reference may be bound.
    addressed: HashSet<&'a str>,
    /// Those of them whose address is not just handed to a function.
    pointed_at: HashSet<&'a str>,
    /// Names that appear without a subscript, so that an array may live on as a pointer.
    bare: HashSet<&'a str>,
    /// For each name that is assigned to, whether that is always from an allocation.
    allocated: HashMap<&'a str, bool>,
    captures_all: bool,
    /// It includes a file that could not be read, and which may read any variable.
    pub unread: bool,
}

impl<'a> Trace<'a> {
    pub fn of(stream: &'a Stream, body: &Node) -> Self {
        let tokens = &stream.tokens[body.tokens.clone()];
        let mut walk =
            LivenessWalk { stream, flow: Liveness::default(), points: HashMap::default() };
        if tokens.iter().any(|token| token.is("goto")) {
            walk.flow.jump();
        }
        walk.node(body);
        let mut trace = Self {
            reads: walk.flow.finish(),
            points: walk.points,
            addressed: HashSet::default(),
            pointed_at: HashSet::default(),
            bare: HashSet::default(),
            allocated: HashMap::default(),
            captures_all: tokens.windows(2).any(|pair| pair[0].is("[") && pair[1].is("&")),
            unread: false,
        };
        for (at, token) in tokens.roots() {
            let before = |distance: usize| tokens.word(at.wrapping_sub(distance));
            let name = token.text.as_str();
            let is_unary = at < 2
                || !(tokens[at - 2].is_name() || tokens[at - 2].nesting() < 0)
                || before(2) == ")"
                || before(2) == "return";
            let bound = matches!(before(1), "=" | "(" | "{") && before(3) == "&"
                || before(1) == "(" && matches!(before(2), "&" | "ref" | "cref");
            if before(1) == "&" && is_unary || bound {
                trace.addressed.insert(name);
            }
            let stored = before(1) == "&" && is_unary && callee(tokens, at).is_none();
            trace.pointed_at.extend((stored || bound).then_some(name));
            if tokens.word(at + 1) != "[" {
                trace.bare.insert(name);
            }
            if tokens.word(at + 1) == "=" {
                let value = tokens.from(at + 2);
                let is_cast = value.word(0) == "(";
                let callee = if is_cast {
                    value.iter().take(32).position(|t| t.is(")")).map_or(0, |close| close + 1)
                } else {
                    0
                };
                *trace.allocated.entry(name).or_insert(true) &=
                    ALLOCATORS.contains(&value.word(callee));
            }
        }
        trace
    }

    /// Fills in what the function as a whole tells about a symbol of the region at this token.
    pub fn complete(&self, symbol: &mut Symbol, directive: usize) {
        let name = symbol.name.as_str();
        let addressed = self.captures_all || self.addressed.contains(name);
        symbol.target = addressed;
        symbol.pointed_at = self.pointed_at.contains(name);
        symbol.reassigned = symbol.pointer && self.allocated.contains_key(name);
        symbol.exclusive = symbol.restrict
            && symbol.dummy
            && symbol.rank == 1
            && matches!(symbol.class, TypeClass::Integer | TypeClass::Real)
            && !(addressed || self.unread || self.bare.contains(name));
        symbol.fresh = symbol.pointer
            && !symbol.dummy
            && !symbol.global
            && !addressed
            && self.allocated.get(name) == Some(&true)
            && symbol.extents.iter().skip(1).all(|extent| !extent.text.is_empty());
        let escapes = symbol.global
            || symbol.saved
            || symbol.pointer
            || symbol.reference
            || addressed
            || symbol.rank > 0 && self.bare.contains(name);
        let read = escapes
            || self.unread
            || self.points.get(&directive).is_none_or(|point| self.reads.after(name, point));
        symbol.read_after = (symbol.read_after || read) && !symbol.declared_inside;
    }
}

struct LivenessWalk<'a> {
    stream: &'a Stream,
    flow: Liveness,
    points: HashMap<usize, Point>,
}

impl LivenessWalk<'_> {
    fn guarded(&mut self, node: &Node, repeats: bool) {
        self.flow.open(repeats);
        self.node(node);
        self.flow.close(false);
    }

    fn node(&mut self, node: &Node) {
        let tokens = &self.stream.tokens;
        match &node.shape {
            Shape::Simple(lambdas) => {
                self.simple(&tokens[node.tokens.clone()]);
                lambdas.iter().for_each(|lambda| self.guarded(lambda, true));
            }
            Shape::Broken => self.flow.read(&tokens[node.tokens.clone()]),
            Shape::Label => self.flow.label(),
            Shape::Block(nodes) => {
                self.flow.open(false);
                nodes.iter().for_each(|node| self.node(node));
                self.flow.close(false);
            }
            Shape::For { head, body } => {
                let head = &tokens[head.clone()];
                let (first, rest) = head.split_at(head.find_outside(";").unwrap_or(0));
                let declares = is_declaration(first);
                if declares {
                    self.flow.open(false);
                }
                self.simple(first);
                self.flow.open(true);
                self.flow.read(rest);
                self.node(body);
                (0..=usize::from(declares)).for_each(|_| self.flow.close(false));
            }
            Shape::While { head, body } | Shape::Switch { head, body } => {
                self.flow.open(matches!(node.shape, Shape::While { .. }));
                self.flow.read(&tokens[head.clone()]);
                self.node(body);
                self.flow.close(false);
            }
            Shape::If { arms, otherwise } => {
                self.flow.open(false);
                for (at, (test, arm)) in arms.iter().enumerate() {
                    if at > 0 {
                        self.flow.next_arm();
                    }
                    self.flow.read(&tokens[test.clone()]);
                    self.arm(arm);
                }
                if let Some(last) = otherwise {
                    self.flow.next_arm();
                    self.arm(last);
                }
                self.flow.close(otherwise.is_some());
            }
            Shape::Directive(body) => {
                let Some(raw) = self.stream.directive(node.tokens.start) else { return };
                self.flow.directive(raw);
                // A compute construct may write copies, and leave the host's values as they were.
                match body {
                    Some(body) if raw.directive.kind.construct().is_some() => {
                        self.guarded(body, false)
                    }
                    Some(body) => self.node(body),
                    None => {}
                }
                // A construct's `copyout` reads when it ends.
                if raw.directive.kind == crate::DirectiveKind::Data {
                    self.flow.directive(raw);
                }
                self.points.insert(node.tokens.start, self.flow.here());
            }
        }
    }

    /// An arm's own block need not be opened, unless it declares names that hide others.
    fn arm(&mut self, arm: &Node) {
        match &arm.shape {
            Shape::Block(nodes)
                if !nodes
                    .iter()
                    .any(|node| is_declaration(&self.stream.tokens[node.tokens.clone()])) =>
            {
                nodes.iter().for_each(|node| self.node(node));
            }
            _ => self.node(arm),
        }
    }

    fn simple(&mut self, tokens: &[Token]) {
        let skipped = if is_declaration(tokens) {
            tokens.iter().take_while(|t| t.is_name()).count().saturating_sub(1)
        } else {
            0
        };
        for piece in tokens[skipped..].split_outside(",") {
            let assigns = piece.word(1) == "=" || skipped > 0 && matches!(piece.word(1), "" | ";");
            match piece.name_at(0).filter(|_| assigns) {
                Some(name) => {
                    self.flow.read(&piece[1..]);
                    self.flow.write(name);
                }
                None => self.flow.read(piece),
            }
        }
    }
}

fn is_declaration(tokens: &[Token]) -> bool {
    let two_names = tokens.name_at(0).is_some() && tokens.name_at(1).is_some();
    is_type_word(tokens.word(0))
        || two_names
            && !matches!(
                tokens.word(0),
                "return" | "throw" | "delete" | "goto" | "extern" | "static"
            )
}
