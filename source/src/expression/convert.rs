//! From tree-sitter's tree of a skeleton to an [`Expr`].

use tree_sitter::Node;

use super::intrinsics::is_intrinsic;
use super::literal;
use super::opaque::opaque;
use super::skeleton::{Skeleton, Word};
use crate::c::is_type_word;
use crate::names::{self, Meaning, Names};
use crate::text::{Kind, Token, Tokens};
use crate::{BinaryOp, Expr, ExprKind, MemberAccess, TypeClass, UnaryOp, limits};

pub struct Converter<'a> {
    pub skeleton: &'a Skeleton,
    pub tokens: &'a [Token],
    pub fortran: bool,
    pub names: &'a dyn Names,
}

impl Converter<'_> {
    /// The expression, if it is one name or literal.
    pub fn sole_leaf(&self) -> Option<Expr> {
        let [word] = &self.skeleton.words[..] else { return None };
        let kind = self.leaf(word).unwrap_or_else(|| opaque(self.tokens, self.fortran).kind);
        Some(Expr { span: self.tokens.span(), kind })
    }

    fn tokens_of(&self, node: Node) -> &[Token] {
        let first = self.skeleton.word_at(node.start_byte());
        let last = self.skeleton.word_at(node.end_byte().saturating_sub(1));
        self.tokens.between(first.tokens.start, last.tokens.end)
    }

    fn key(&self, node: Node) -> &Token {
        &self.tokens[self.skeleton.word_at(node.start_byte()).key]
    }

    /// `None` when it nests too deeply.
    pub fn convert(&self, node: Node, depth: usize) -> Option<Expr> {
        if depth > limits::EXPRESSION_DEPTH {
            return None;
        }
        let tokens = self.tokens_of(node);
        let kind = match node.kind() {
            "identifier" | "number_literal" => self.leaf(self.skeleton.word_at(node.start_byte())),
            "parenthesized_expression" => Some(self.convert(node.named_child(0)?, depth + 1)?.kind),
            "keyword_argument" => {
                return self.convert(node.child_by_field_name("value")?, depth + 1);
            }
            "binary_expression"
            | "math_expression"
            | "relational_expression"
            | "logical_expression"
            | "concatenation_expression"
                if node.child_count() == 3 =>
            {
                let left = self.convert(node.child(0)?, depth + 1)?;
                let right = self.convert(node.child(2)?, depth + 1)?;
                self.binary(node, left, right)
            }
            _ => self.composite(node, depth + 1),
        };
        Some(kind.map_or_else(
            || opaque(tokens, self.fortran),
            |kind| Expr { span: tokens.span(), kind },
        ))
    }

    fn leaf(&self, word: &Word) -> Option<ExprKind> {
        let token = &self.tokens[word.key];
        Some(match (token.kind, token.text.as_str()) {
            (Kind::Number, text) => literal::number(text, self.fortran)?,
            (Kind::Text, _) => ExprKind::Text,
            (_, ".true.") => ExprKind::Bool(true),
            (_, ".false.") => ExprKind::Bool(false),
            (_, "true" | "false") if !self.fortran => ExprKind::Bool(token.is("true")),
            (_, "sizeof") if !self.fortran => {
                ExprKind::Call { name: "sizeof".into(), arguments: Vec::new(), intrinsic: true }
            }
            (Kind::Name, name) => {
                let value = match self.names.lookup(&[name]) {
                    // A qualified name may be another scope's constant.
                    Meaning::Variable(symbol) if word.tokens.len() == 1 => symbol.value,
                    _ => crate::text::kept_number(name).map(|(_, value)| value),
                };
                ExprKind::Name { name: name.to_owned(), value }
            }
            _ => return None,
        })
    }

    fn binary(&self, node: Node, left: Expr, right: Expr) -> Option<ExprKind> {
        let op = binary_operator(&self.key(node.child(1)?).text)?;
        if op == BinaryOp::Pow {
            return Some(self.power(left, right).kind);
        }
        Some(ExprKind::Binary { op, left: Box::new(left), right: Box::new(right) })
    }

    /// The grammar reads `-a**b` as `(-a)**b` and `a**b**c` as `(a**b)**c`; Fortran does not.
    fn power(&self, left: Expr, right: Expr) -> Expr {
        let span = left.span.to(right.span);
        let kind = match left.kind {
            ExprKind::Unary { op, operand }
                if operand.span.end == left.span.end && operand.span != left.span =>
            {
                ExprKind::Unary { op, operand: Box::new(self.power(*operand, right)) }
            }
            ExprKind::Binary { op: BinaryOp::Pow, left: base, right: exponent }
                if exponent.span.end == left.span.end && exponent.span != left.span =>
            {
                ExprKind::Binary {
                    op: BinaryOp::Pow,
                    left: base,
                    right: Box::new(self.power(*exponent, right)),
                }
            }
            kind => {
                let left = Box::new(Expr { span: left.span, kind });
                ExprKind::Binary { op: BinaryOp::Pow, left, right: Box::new(right) }
            }
        };
        Expr { span, kind }
    }

    /// Puts subscripts, arguments or a member, which end with `suffix`, on `base`. The grammar reads
    /// `-a(i)` as `(-a)(i)`; in Fortran only a name or a part of one takes a suffix.
    fn suffixed(
        &self,
        base: Expr,
        suffix: &[Token],
        attach: impl FnOnce(Expr) -> Option<ExprKind>,
    ) -> Option<Expr> {
        let span = base.span.to(suffix.span());
        let kind = match base.kind {
            _ if !self.fortran => attach(base)?,
            ExprKind::Unary { op, operand } => {
                ExprKind::Unary { op, operand: Box::new(self.suffixed(*operand, suffix, attach)?) }
            }
            ExprKind::Name { .. }
            | ExprKind::Member { .. }
            | ExprKind::Index { .. }
            | ExprKind::Call { .. } => attach(base)?,
            _ => return None,
        };
        Some(Expr { span, kind })
    }

    fn list(&self, node: Node, depth: usize) -> Option<Vec<Expr>> {
        node.named_children(&mut node.walk()).map(|child| self.convert(child, depth)).collect()
    }

    fn composite(&self, node: Node, depth: usize) -> Option<ExprKind> {
        let child = |at: usize| self.convert(node.child(at)?, depth).map(Box::new);
        Some(match node.kind() {
            "unary_expression" | "logical_expression" | "pointer_expression" => {
                let operand = child(1)?;
                match self.key(node).text.as_str() {
                    "+" => operand.kind,
                    "-" => ExprKind::Unary { op: UnaryOp::Negate, operand },
                    "!" | ".not." | "not" => ExprKind::Unary { op: UnaryOp::Not, operand },
                    "~" => ExprKind::Unary { op: UnaryOp::BitNot, operand },
                    "*" => ExprKind::Deref(operand),
                    "&" => ExprKind::AddressOf(operand),
                    _ => return None,
                }
            }
            "conditional_expression" => ExprKind::Conditional {
                condition: child(0)?,
                then: child(2)?,
                otherwise: child(4)?,
            },
            "cast_expression" => {
                let written = &self.tokens[self.skeleton.word_at(node.start_byte()).tokens.clone()];
                let operand = Box::new(self.convert(node.child_by_field_name("value")?, depth)?);
                ExprKind::Cast { to: written.parenthesised(0)?.0.spell(), operand }
            }
            "subscript_expression" => {
                let (base, subscript) = (child(0)?, *child(2)?);
                match base.kind {
                    ExprKind::Index { base, mut subscripts } => {
                        subscripts.push(subscript);
                        ExprKind::Index { base, subscripts }
                    }
                    _ => ExprKind::Index { base, subscripts: vec![subscript] },
                }
            }
            "field_expression" | "derived_type_member_expression" => {
                let access = match self.key(node.child(1)?).text.as_str() {
                    "%" => MemberAccess::Percent,
                    "." => MemberAccess::Dot,
                    _ => MemberAccess::Arrow,
                };
                let name = self.key(node.child(2)?).text.to_string();
                let member = |base| Some(ExprKind::Member { base: Box::new(base), name, access });
                self.suffixed(*child(0)?, self.tokens_of(node), member)?.kind
            }
            "extent_specifier" => self.section(node, depth)?,
            "array_literal" => ExprKind::List(self.list(node, depth)?),
            "complex_literal" => ExprKind::Call {
                name: "cmplx".into(),
                arguments: self.list(node, depth)?,
                intrinsic: true,
            },
            "call_expression" => {
                let mut callee = *child(0)?;
                for list in node.children(&mut node.walk()).skip(1) {
                    let arguments = self.list(list, depth)?;
                    callee = self.suffixed(callee, self.tokens_of(list), |callee| {
                        if self.fortran {
                            Some(self.fortran_reference(callee, arguments))
                        } else {
                            self.c_call(self.tokens_of(node.child(0)?), callee, arguments)
                        }
                    })?;
                }
                callee.kind
            }
            _ => return None,
        })
    }

    fn section(&self, node: Node, depth: usize) -> Option<ExprKind> {
        let mut parts = [None, None, None];
        let mut colons = 0;
        for child in node.children(&mut node.walk()) {
            if child.is_named() {
                *parts.get_mut(colons)? = Some(Box::new(self.convert(child, depth)?));
            } else {
                colons += 1;
            }
        }
        let [lower, upper, stride] = parts;
        Some(ExprKind::Section { lower, upper, stride })
    }

    /// Tells an array element from a function call.
    fn fortran_reference(&self, callee: Expr, mut arguments: Vec<Expr>) -> ExprKind {
        let path = callee.path().unwrap_or_default();
        let has_section =
            arguments.iter().any(|argument| matches!(argument.kind, ExprKind::Section { .. }));
        let is_name = callee.as_name().is_some();
        let meaning = self.names.lookup(&names::parts(&path));
        let is_call = match &meaning {
            _ if has_section => false,
            Meaning::Variable(symbol) => {
                is_name && symbol.declared && symbol.rank == 0 && symbol.class != TypeClass::Derived
            }
            Meaning::Implicit(_) | Meaning::Procedure | Meaning::Type => true,
            Meaning::Unknown => arguments.is_empty() || is_intrinsic(&path, true),
        };
        if !is_call {
            return ExprKind::Index { base: Box::new(callee), subscripts: arguments };
        }
        if let ExprKind::Member { base, .. } = callee.kind {
            arguments.insert(0, *base);
        }
        let intrinsic = !matches!(meaning, Meaning::Procedure) && is_intrinsic(&path, true);
        ExprKind::Call { name: path, arguments, intrinsic }
    }

    fn c_call(
        &self,
        written: &[Token],
        callee: Expr,
        mut arguments: Vec<Expr>,
    ) -> Option<ExprKind> {
        let name = match callee.kind {
            ExprKind::Name { name, .. } => name,
            ExprKind::Member { base, name, .. } => {
                arguments.insert(0, *base);
                return Some(ExprKind::Call { name, arguments, intrinsic: false });
            }
            _ => return None,
        };
        let meaning = self.names.lookup(&[&name]);
        let to = match name.as_str() {
            "static_cast" | "const_cast" | "reinterpret_cast" => {
                Some(written.between(2, written.len() - 1).spell())
            }
            _ => (is_type_word(&name) || matches!(meaning, Meaning::Type)).then(|| written.spell()),
        };
        if let Some(to) = to.filter(|_| arguments.len() == 1) {
            return Some(ExprKind::Cast { to, operand: Box::new(arguments.pop()?) });
        }
        if matches!(meaning, Meaning::Variable(_)) {
            // An object's `operator()` or a function pointer: the variable is one more argument.
            arguments.insert(
                0,
                Expr {
                    span: callee.span,
                    kind: ExprKind::Name { name: name.clone(), value: None },
                },
            );
        }
        let intrinsic = (matches!(meaning, Meaning::Unknown) || written.word(0) == "std")
            && is_intrinsic(&name, false);
        Some(ExprKind::Call { name, arguments, intrinsic })
    }
}

pub fn binary_operator(text: &str) -> Option<BinaryOp> {
    Some(match text {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Sub,
        "*" => BinaryOp::Mul,
        "/" => BinaryOp::Div,
        "%" => BinaryOp::Rem,
        "**" => BinaryOp::Pow,
        "<<" => BinaryOp::Shl,
        ">>" => BinaryOp::Shr,
        "&" => BinaryOp::BitAnd,
        "|" => BinaryOp::BitOr,
        "^" => BinaryOp::BitXor,
        "&&" | "and" | ".and." => BinaryOp::And,
        "||" | "or" | ".or." => BinaryOp::Or,
        ".eqv." => BinaryOp::Eqv,
        ".neqv." | ".xor." => BinaryOp::Neqv,
        "==" | ".eq." => BinaryOp::Eq,
        "!=" | "/=" | ".ne." => BinaryOp::Ne,
        "<" | ".lt." => BinaryOp::Lt,
        "<=" | ".le." => BinaryOp::Le,
        ">" | ".gt." => BinaryOp::Gt,
        ">=" | ".ge." => BinaryOp::Ge,
        "//" => BinaryOp::Concat,
        _ => return None,
    })
}
