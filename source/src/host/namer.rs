//! Parses a procedure's expressions, and notes what each name in them stands for.

use std::sync::Arc;

use foldhash::HashMap;

use super::model::{Body, Doubt, DoubtKind, Home, HostDirective, HostVariable};
use crate::clauses::RawDirective;
use crate::gather::binary;
use crate::names::{self, Meaning, Names};
use crate::text::{Joined, Kind, Token, Tokens, kept_number};
use crate::{BinaryOp, Expr, ExprKind, MemberAccess, Span, Symbol, TypeClass, expression};

pub enum Residency {
    Variable(Home, Arc<Symbol>),
    /// A variable of the C++ class whose method this is.
    OwnMember(Arc<Symbol>),
    /// A procedure or a type.
    Other,
}

/// What a language adds to [`Names`].
pub trait Homes: Names {
    fn residency(&self, name: &str) -> Residency;

    /// The symbol as the model of host code gives it.
    fn refined(&self, symbol: Arc<Symbol>) -> Arc<Symbol> {
        symbol
    }
}

pub struct Namer {
    pub(super) fortran: bool,
    /// The key of the procedure.
    procedure: usize,
    keys: HashMap<(String, Home), String>,
    pub body: Body,
}

impl Namer {
    pub fn new(fortran: bool, procedure: usize) -> Self {
        Self { fortran, procedure, keys: HashMap::default(), body: Body::default() }
    }

    pub fn expr(&mut self, tokens: &[Token], homes: &impl Homes) -> Expr {
        let mut expr = expression::parse(tokens, self.fortran, homes);
        self.rename(&mut expr, tokens, homes);
        expr
    }

    /// The keys of the variables among the tokens, and the other names as they are.
    pub fn mentioned(&mut self, tokens: &[Token], homes: &impl Homes) -> Vec<String> {
        let mut names = self.keys_of(tokens.mentioned(), homes);
        names.extend(methods(tokens, self.fortran));
        names
    }

    pub fn doubt(&mut self, span: Span, kind: DoubtKind, names: Vec<String>) {
        if !names.is_empty() || kind == DoubtKind::Unread {
            self.body.doubts.push(Doubt { span, kind, names });
        }
    }

    pub fn keys_of(&mut self, names: Vec<String>, homes: &impl Homes) -> Vec<String> {
        let key = |name: String| match homes.residency(&name) {
            // Keywords are among them, so only a declaration proves a variable.
            Residency::Variable(..) if !matches!(homes.lookup(&[&name]), Meaning::Variable(_)) => {
                name
            }
            Residency::Variable(home, symbol) => self.key(&name, home, symbol, homes),
            Residency::OwnMember(_) => "this".into(),
            Residency::Other => name,
        };
        names.into_iter().map(key).collect()
    }

    /// The key of a variable, which is noted on its first use.
    pub fn variable(&mut self, name: &str, homes: &impl Homes) -> Option<String> {
        if let Some((spelling, value)) = kept_number(name) {
            let symbol = Symbol { constant: true, value: Some(value), ..integer() };
            self.add(name, spelling, Home::Macro(value), symbol.into());
            return Some(name.into());
        }
        let Residency::Variable(home, symbol) = homes.residency(name) else { return None };
        Some(self.key(name, home, symbol, homes))
    }

    pub fn add(&mut self, key: &str, name: &str, home: Home, symbol: Arc<Symbol>) {
        let variable = || HostVariable { name: name.into(), symbol, home, bounds: Vec::new() };
        self.body.variables.entry(key.into()).or_insert_with(variable);
    }

    fn key(&mut self, name: &str, home: Home, symbol: Arc<Symbol>, homes: &impl Homes) -> String {
        let identity = (name.to_owned(), home);
        if let Some(key) = self.keys.get(&identity) {
            return key.clone();
        }
        let is_taken = self.body.variables.contains_key(name);
        let key = if is_taken { format!("{name}'{}", self.keys.len()) } else { name.to_owned() };
        let is_own =
            matches!(identity.1, Home::Local { procedure, .. } if procedure == self.procedure);
        self.add(&key, name, identity.1.clone(), homes.refined(symbol.clone()));
        self.keys.insert(identity, key.clone());
        if is_own && symbol.rank > 0 {
            let extents = symbol.extents.iter();
            let bounds = extents.map(|extent| self.bounds(&extent.text, homes)).collect();
            self.body.variables.entry(key.clone()).and_modify(|own| own.bounds = bounds);
        }
        key
    }

    fn bounds(&mut self, text: &str, homes: &impl Homes) -> Expr {
        let tokens = Joined::of(text).lex(self.fortran);
        if self.fortran {
            let colon = tokens.find_outside(":");
            let lower = colon.map_or(Some(number(1)), |at| self.bound(&tokens[..at], homes));
            section(lower, self.bound(tokens.from(colon.map_or(0, |at| at + 1)), homes))
        } else {
            let last =
                self.bound(&tokens, homes).map(|size| binary(BinaryOp::Sub, size, number(1)));
            section(Some(number(0)), last)
        }
    }

    fn bound(&mut self, tokens: &[Token], homes: &impl Homes) -> Option<Expr> {
        (!matches!(tokens.word(0), "" | "*")).then(|| self.expr(tokens, homes))
    }

    /// `tokens` hold the text of the expression, where that is at hand.
    fn rename(&mut self, expr: &mut Expr, tokens: &[Token], homes: &impl Homes) {
        let member = matches!(expr.kind, ExprKind::Member { .. }).then(|| expr.path()).flatten();
        let inner: Vec<&mut Expr> = match &mut expr.kind {
            ExprKind::Name { name, .. } => {
                if let Some(key) = self.variable(name, homes) {
                    *name = key;
                } else if let Residency::OwnMember(symbol) = homes.residency(name) {
                    self.body.members.insert(format!("this.{name}"), homes.refined(symbol));
                    let this = ExprKind::Name { name: "this".into(), value: None };
                    let (base, name) =
                        (Box::new(Expr { span: expr.span, kind: this }), name.clone());
                    expr.kind = ExprKind::Member { base, name, access: MemberAccess::Arrow };
                }
                return;
            }
            ExprKind::Opaque { names, writes } => {
                let own = tokens.iter().filter(|token| expr.span.overlaps(token.span));
                let own: Vec<Token> = own.cloned().collect();
                *names = self.keys_of(std::mem::take(names), homes);
                names.extend(methods(&own, self.fortran));
                *writes |= self.may_call(&own, homes);
                self.note_kept(&own, homes);
                return;
            }
            ExprKind::Index { base, subscripts } => {
                [&mut **base].into_iter().chain(subscripts).collect()
            }
            ExprKind::Section { lower, upper, stride } => {
                [lower, upper, stride].into_iter().filter_map(Option::as_deref_mut).collect()
            }
            ExprKind::Call { arguments: items, .. } | ExprKind::List(items) => {
                items.iter_mut().collect()
            }
            ExprKind::Member { base: inner, .. }
            | ExprKind::Unary { operand: inner, .. }
            | ExprKind::Cast { operand: inner, .. }
            | ExprKind::Deref(inner)
            | ExprKind::AddressOf(inner) => vec![inner],
            ExprKind::Binary { left, right, .. } => vec![left, right],
            ExprKind::Conditional { condition, then, otherwise } => {
                vec![condition, then, otherwise]
            }
            _ => return,
        };
        inner.into_iter().for_each(|inner| self.rename(inner, tokens, homes));
        if let Some((written, path)) = member.zip(expr.path())
            && !self.body.members.contains_key(&path)
        {
            self.note_member(&names::parts(&written), path, expr.span, homes);
        }
    }

    /// `path` is the same as `written`, with a key for its variable.
    fn note_member(&mut self, written: &[&str], path: String, span: Span, homes: &impl Homes) {
        let is_type = |path: &[&str]| self.fortran && matches!(homes.lookup(path), Meaning::Type);
        if let Meaning::Variable(symbol) = homes.lookup(written) {
            self.body.members.insert(path, homes.refined(symbol));
        } else if is_type(written) || is_type(&written[written.len() - 1..]) {
            // A parent component is a second name for the members that a type inherits.
            self.doubt(span, DoubtKind::Shared, vec![names::parts(&path)[0].into()]);
        }
    }

    pub fn directive(&mut self, raw: &RawDirective, homes: &impl Homes) -> Box<HostDirective> {
        let mut directive = raw.resolve(homes);
        let values = directive.clauses.iter_mut().filter(|clause| clause.name != "default");
        values
            .flat_map(|clause| &mut clause.values)
            .for_each(|value| self.rename(value, &[], homes));
        let mut references = Vec::new();
        for (clause, tokens) in raw.clause_tokens() {
            let entries = tokens.split_outside(",").into_iter().take(clause.variables.len());
            references.push(entries.map(|entry| self.listed(entry, homes)).collect());
        }
        Box::new(HostDirective { directive, references })
    }

    /// One variable of a clause.
    fn listed(&mut self, entry: &[Token], homes: &impl Homes) -> Expr {
        let mut ranges = Vec::new();
        let mut base = entry;
        while let Some(open) = last_brackets(base).filter(|_| !self.fortran) {
            let inside = &base[open + 1..base.len() - 1];
            ranges.push(self.range(inside, homes));
            base = &base[..open];
        }
        let base = self.expr(base, homes);
        if ranges.is_empty() {
            return base;
        }
        ranges.reverse();
        Expr { span: entry.span(), kind: ExprKind::Index { base: base.into(), subscripts: ranges } }
    }

    /// C's `start:length`.
    fn range(&mut self, inside: &[Token], homes: &impl Homes) -> Expr {
        let Some(colon) = inside.find_outside(":") else { return self.expr(inside, homes) };
        let start = if colon == 0 { number(0) } else { self.expr(&inside[..colon], homes) };
        let last = (colon + 1 < inside.len()).then(|| {
            let end = binary(BinaryOp::Add, start.clone(), self.expr(&inside[colon + 1..], homes));
            binary(BinaryOp::Sub, end, number(1))
        });
        section(Some(start), last)
    }
}

/// The `[` whose `]` ends the tokens.
fn last_brackets(tokens: &[Token]) -> Option<usize> {
    tokens.last().filter(|last| last.is("]"))?;
    let mut depth = 0;
    tokens.iter().rposition(|token| {
        depth += token.nesting();
        depth == 0
    })
}

fn integer() -> Symbol {
    Symbol { declared: true, class: TypeClass::Integer, ..Symbol::default() }
}

fn number(value: i64) -> Expr {
    Expr { span: Span::default(), kind: ExprKind::Int(value) }
}

fn section(lower: Option<Expr>, upper: Option<Expr>) -> Expr {
    let (lower, upper) = (lower.map(Box::new), upper.map(Box::new));
    Expr { span: Span::default(), kind: ExprKind::Section { lower, upper, stride: None } }
}

/// The members that the text may call. Fortran's are named `%binding`.
fn methods(tokens: &[Token], fortran: bool) -> impl Iterator<Item = String> {
    let is_call = |three: &&[Token]| three[0].kind == Kind::Member && three[2].is("(");
    let mark = if fortran { "%" } else { "" };
    tokens.windows(3).filter(is_call).map(move |three| format!("{mark}{}", three[1].text))
}
