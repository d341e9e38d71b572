//! Constraints: small expressions over one part's parameters.

use std::ops::Range;

use acctune_loops::Gangs;

use super::error::Mistake;
use super::values::{self, GangValue};

/// Bounds the recursion of parsing, evaluating and dropping an expression.
const MOST_TOKENS: usize = 256;

const NAMES: [&str; 9] = [
    "num_gangs",
    "num_workers",
    "vector_length",
    "collapse",
    "part",
    "parts",
    "sm",
    "placement",
    "structure",
];

/// Operators, from the loosest binding to the tightest.
const LEVELS: [&[(&str, Operator)]; 5] = {
    use Operator::*;
    [
        &[("or", Or), ("||", Or)],
        &[("and", And), ("&&", And)],
        &[
            ("==", Equal),
            ("!=", Unequal),
            ("<=", AtMost),
            (">=", AtLeast),
            ("<", Less),
            (">", More),
            ("~", Fits),
        ],
        &[("+", Add), ("-", Subtract)],
        &[("*", Multiply), ("/", Divide), ("%", Remainder)],
    ]
};
const COMPARISONS: usize = 2;

/// The values of the names for one part. A level that the placement does not use counts as 1.
pub(crate) struct Scope<'a> {
    pub gangs: Gangs,
    /// What `gangs` comes to, where that is known.
    pub gang_count: Option<u64>,
    /// `num_workers`, `vector_length`, `collapse`, `part`, `parts` and `sm`.
    pub numbers: [u32; 6],
    pub placement: &'a str,
    pub structure: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Constraint(Node);

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Number(i64),
    Text(String),
    Gangs,
    /// `num_gangs == "auto"` and the like.
    GangsAre(Gangs),
    /// An index into [`Scope::numbers`].
    Named(usize),
    Placement,
    Structure,
    Not(Box<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    More,
    Fits,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Number,
    Text,
    Truth,
}

impl Constraint {
    pub fn parse(source: &str) -> Result<Self, Mistake> {
        let mut parser = Parser { source, tokens: tokens(source)?, at: 0 };
        let (node, kind) = parser.level(0)?;
        match parser.peek() {
            "" if kind == Type::Truth => Ok(Self(node)),
            "" => Err(Mistake::new(
                0..source.len(),
                "a constraint must compare, as in `num_workers <= 8`",
            )),
            "=" => Err(Mistake::new(parser.span(), "write `==` to compare")),
            other => {
                Err(Mistake::new(parser.span(), format!("expected an operator before `{other}`")))
            }
        }
    }

    /// False too where the answer depends on a number that is not known.
    pub fn holds(&self, scope: &Scope) -> bool {
        self.0.value(scope) == Some(1)
    }
}

impl Node {
    /// Truth is 1 or 0. `None` is unknown: an open gang count, an overflow, a division by zero.
    fn value(&self, scope: &Scope) -> Option<i64> {
        use Operator::*;
        let (operator, left, right) = match self {
            Self::Number(number) => return Some(*number),
            Self::Gangs => return scope.gang_count?.try_into().ok(),
            Self::GangsAre(gangs) => return Some((scope.gangs == *gangs).into()),
            Self::Named(index) => return Some(scope.numbers[*index].into()),
            Self::Not(inner) => return Some(1 - inner.value(scope)?),
            Self::Text(_) | Self::Placement | Self::Structure => return None,
            Self::Binary(operator, left, right) => (*operator, left, right),
        };
        if let (Some(a), Some(b)) = (left.text(scope), right.text(scope)) {
            let same = if operator == Fits { values::fits(b, a) } else { a == b };
            return Some((same != (operator == Unequal)).into());
        }
        let (a, b) = match (operator, left.value(scope), right.value(scope)) {
            (Or, Some(1), _) | (Or, _, Some(1)) => return Some(1),
            (And, Some(0), _) | (And, _, Some(0)) => return Some(0),
            (_, a, b) => (a?, b?),
        };
        match operator {
            Or | And => Some(a),
            Equal | Fits => Some((a == b).into()),
            Unequal => Some((a != b).into()),
            AtMost => Some((a <= b).into()),
            AtLeast => Some((a >= b).into()),
            Less => Some((a < b).into()),
            More => Some((a > b).into()),
            Add => a.checked_add(b),
            Subtract => a.checked_sub(b),
            Multiply => a.checked_mul(b),
            Divide => a.checked_div(b),
            Remainder => a.checked_rem(b),
        }
    }

    fn text<'a>(&'a self, scope: &Scope<'a>) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Placement => Some(scope.placement),
            Self::Structure => Some(scope.structure),
            _ => None,
        }
    }
}

fn tokens(source: &str) -> Result<Vec<Range<usize>>, Mistake> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let length = if in_word(first) {
            rest.find(|c| !in_word(c)).unwrap_or(rest.len())
        } else if first == '\'' || first == '"' {
            let open = || Mistake::new(at..source.len(), format!("close this text with {first}"));
            rest[1..].find(first).ok_or_else(open)? + 2
        } else if ["==", "!=", "<=", ">=", "&&", "||"].iter().any(|pair| rest.starts_with(pair)) {
            2
        } else {
            first.len_utf8()
        };
        if !first.is_whitespace() {
            tokens.push(at..at + length);
        }
        at += length;
    }
    if tokens.len() > MOST_TOKENS {
        return Err(Mistake::new(
            0..source.len(),
            "the constraint is too long; split it in several",
        ));
    }
    Ok(tokens)
}

struct Parser<'a> {
    source: &'a str,
    tokens: Vec<Range<usize>>,
    at: usize,
}

type Typed = (Node, Type);

impl<'a> Parser<'a> {
    fn span(&self) -> Range<usize> {
        self.tokens.get(self.at).cloned().unwrap_or(self.source.len()..self.source.len())
    }

    /// The next token, which is empty at the end.
    fn peek(&self) -> &'a str {
        &self.source[self.span()]
    }

    fn take(&mut self) -> Range<usize> {
        let span = self.span();
        self.at += 1;
        span
    }

    fn level(&mut self, level: usize) -> Result<Typed, Mistake> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        if level == COMPARISONS && matches!(self.peek(), "not" | "!") {
            let span = self.take();
            return match self.level(level)? {
                (inner, Type::Truth) => Ok((Node::Not(inner.into()), Type::Truth)),
                _ => Err(Mistake::new(span, "only a comparison can be negated")),
            };
        }
        let mut left = self.level(level + 1)?;
        while let Some(&(symbol, operator)) =
            operators.iter().find(|(symbol, _)| *symbol == self.peek())
        {
            let span = self.take();
            let right = self.level(level + 1)?;
            left = combine(operator, left, right)
                .map_err(|needs| Mistake::new(span, format!("`{symbol}` needs {needs}")))?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Typed, Mistake> {
        let (token, span) = (self.peek(), self.take());
        match token {
            "(" => {
                let inner = self.level(0)?;
                match (self.peek(), self.take()) {
                    (")", _) => Ok(inner),
                    (_, span) => Err(Mistake::new(span, "expected `)` here")),
                }
            }
            "num_gangs" => Ok((Node::Gangs, Type::Number)),
            "placement" => Ok((Node::Placement, Type::Text)),
            "structure" => Ok((Node::Structure, Type::Text)),
            _ if token.starts_with(['\'', '"']) => {
                Ok((Node::Text(token[1..token.len() - 1].to_owned()), Type::Text))
            }
            _ if token.starts_with(|c: char| c.is_ascii_digit()) => {
                (token.replace('_', "").parse())
                    .map(|number| (Node::Number(number), Type::Number))
                    .map_err(|_| Mistake::new(span, "write a whole number of at most 18 digits"))
            }
            _ if token.starts_with(char::is_alphabetic) => {
                match NAMES[1..].iter().position(|name| *name == token) {
                    Some(index) => Ok((Node::Named(index), Type::Number)),
                    None => Err(Mistake::unknown(span, "name", token, &NAMES)),
                }
            }
            _ => Err(Mistake::new(span, "expected a name, a number or text in quotes here")),
        }
    }
}

/// The error says what the operator needs.
fn combine(operator: Operator, left: Typed, right: Typed) -> Result<Typed, &'static str> {
    use Operator::*;
    if let (Equal | Unequal, Node::Gangs, Node::Text(word))
    | (Equal | Unequal, Node::Text(word), Node::Gangs) = (operator, &left.0, &right.0)
    {
        let Some(GangValue::Plain(gangs)) = GangValue::parse(word) else {
            return Err("a number, 'auto', 'trip' or 'trip/N' to compare with `num_gangs`");
        };
        let test = Node::GangsAre(gangs);
        return Ok((if operator == Equal { test } else { Node::Not(test.into()) }, Type::Truth));
    }
    let (takes, gives, needs) = match operator {
        Or | And => (Type::Truth, Type::Truth, "a comparison on each side"),
        Equal | Unequal => (left.1, Type::Truth, "two numbers, two texts or two comparisons"),
        Fits => (Type::Text, Type::Truth, "a name and a pattern, as in `placement ~ '*worker*'`"),
        AtMost | AtLeast | Less | More => {
            (Type::Number, Type::Truth, "a number on each side; join comparisons with `and`")
        }
        Add | Subtract | Multiply | Divide | Remainder => {
            (Type::Number, Type::Number, "a number on each side")
        }
    };
    if (left.1, right.1) != (takes, takes) {
        return Err(needs);
    }
    Ok((Node::Binary(operator, left.0.into(), right.0.into()), gives))
}
