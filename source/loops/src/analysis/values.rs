//! Gives each integer expression a polynomial, following scalar assignments forward.

use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{BinaryOp, Expr, ExprKind, Integer, Region, Symbol, TypeClass, UnaryOp};

use super::poly::{Atom, Poly};
use super::syntax::{inner_subscripts, is_inquiry, is_integer, label, prefixes, root_of};

/// Bit `d` is set where a value changes with the enclosing loop at depth `d`.
pub(crate) type Mask = u64;

/// The value differs within one execution of a statement, as a section's subscript does.
pub(crate) const WILD: Mask = 1 << 63;

pub(crate) fn bit(depth: usize) -> Mask {
    1 << depth.min(63)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Atoms {
    masks: Vec<Mask>,
    indices: BTreeSet<Atom>,
    named: BTreeMap<String, Atom>,
}

impl Atoms {
    pub fn fresh(&mut self, mask: Mask) -> Atom {
        self.masks.push(mask);
        (self.masks.len() - 1) as Atom
    }

    pub fn index(&mut self, depth: usize) -> Atom {
        let atom = self.fresh(bit(depth));
        self.indices.insert(atom);
        atom
    }

    /// The same atom for the same name.
    pub fn named(&mut self, name: String, mask: Mask) -> Poly {
        let known = self.named.get(&name).copied();
        let atom = known.unwrap_or_else(|| self.fresh(mask));
        self.named.insert(name, atom);
        Poly::atom(atom)
    }

    pub fn mask(&self, atom: Atom) -> Mask {
        self.masks[atom as usize]
    }

    pub fn mask_of(&self, poly: &Poly) -> Mask {
        poly.atoms().fold(0, |mask, atom| mask | self.mask(atom))
    }

    pub fn is_index(&self, atom: Atom) -> bool {
        self.indices.contains(&atom)
    }

    /// It changes with the loops in `mask` in a way that is not polynomial in their indices.
    pub fn is_irregular(&self, poly: &Poly, mask: Mask) -> bool {
        poly.atoms().any(|atom| !self.is_index(atom) && self.mask(atom) & mask != 0)
    }
}

/// The values of scalars at one point of a walk through the region.
pub(super) struct Values<'a> {
    pub region: &'a Region,
    pub fortran: bool,
    pub(super) atoms: Atoms,
    pub scalars: BTreeMap<String, Poly>,
    /// The paths that the code may change, through subscripts or as members.
    pub changing: BTreeSet<String>,
    /// The number of loops around this point.
    pub depth: usize,
}

impl Values<'_> {
    /// A value about which nothing is known.
    pub fn unknown(&mut self) -> Poly {
        Poly::atom(self.atoms.fresh(bit(self.depth) - 1))
    }

    pub fn wild(&mut self) -> Poly {
        Poly::atom(self.atoms.fresh(Mask::MAX))
    }

    pub fn forget(&mut self, name: &str) {
        let value = self.unknown();
        self.scalars.insert(name.to_owned(), value);
    }

    pub fn assign(&mut self, name: &str, op: Option<BinaryOp>, value: &Expr) {
        let exact = is_integer(value, self.region)
            && self.region.symbol(name).is_some_and(|symbol| self.holds_subscripts(symbol));
        let value = self.of(value);
        let value = match op {
            None if exact => value,
            None => {
                let mask = self.atoms.mask_of(&value) & (bit(self.depth) - 1);
                Poly::atom(self.atoms.fresh(mask))
            }
            Some(BinaryOp::Add) if exact => &self.scalar(name) + &value,
            Some(BinaryOp::Sub) if exact => &self.scalar(name) - &value,
            Some(_) => self.unknown(),
        };
        let value = if self.atoms.mask_of(&value) & WILD == 0 { value } else { self.unknown() };
        self.scalars.insert(name.to_owned(), value);
    }

    /// Storing a subscript in the variable keeps its value. A Fortran kind that is out of sight is
    /// taken to be wide enough.
    fn holds_subscripts(&self, symbol: &Symbol) -> bool {
        let unseen = self.fortran && symbol.class == TypeClass::Integer;
        symbol.integer.map_or(unseen, |integer| integer.bits >= 32)
    }

    /// The region also uses this name as a variable, so it is an array declared out of sight.
    pub fn hides_intrinsic(&self, name: &str) -> bool {
        self.fortran && self.region.symbol(name).is_some_and(|s| !s.declared || s.rank > 0)
    }

    fn scalar(&mut self, name: &str) -> Poly {
        let known = self.scalars.get(name).cloned();
        known.unwrap_or_else(|| self.atoms.named(name.to_owned(), 0))
    }

    pub fn of(&mut self, expr: &Expr) -> Poly {
        if let Some(value) = expr.constant() {
            return Poly::constant(value.into());
        }
        let poly = match &expr.kind {
            ExprKind::Binary { op: BinaryOp::Add, left, right } => &self.of(left) + &self.of(right),
            ExprKind::Binary { op: BinaryOp::Sub, left, right } => &self.of(left) - &self.of(right),
            ExprKind::Binary { op: BinaryOp::Mul, left, right } => &self.of(left) * &self.of(right),
            ExprKind::Unary { op: UnaryOp::Negate, operand } => self.of(operand).times(-1),
            ExprKind::Cast { to, operand }
                if Integer::of_c(to).is_some_and(|to| to.bits >= 32)
                    && is_integer(operand, self.region) =>
            {
                self.of(operand)
            }
            ExprKind::Section { .. } | ExprKind::List(_) => self.wild(),
            ExprKind::Opaque { .. } | ExprKind::Call { intrinsic: false, .. } => self.unknown(),
            ExprKind::Call { name, .. } if self.hides_intrinsic(name) => self.unknown(),
            ExprKind::Call { name, arguments, .. } if is_inquiry(name, arguments) => {
                let mut parts = inner_subscripts(&arguments[0]);
                parts.extend(&arguments[1..]);
                self.function(format!("{name}({:?})", arguments[0].path()), parts)
            }
            _ => match expr.path() {
                Some(path) => self.reference(expr, path),
                None => self.function(label(expr), expr.children()),
            },
        };
        if poly.is_modest() {
            poly
        } else {
            let mask = self.atoms.mask_of(&poly);
            Poly::atom(self.atoms.fresh(mask))
        }
    }

    fn reference(&mut self, expr: &Expr, path: String) -> Poly {
        let rank = self.region.symbol(&path).map_or(0, |symbol| symbol.rank);
        let root = root_of(&path);
        if self.fortran && rank > 0 && !matches!(expr.kind, ExprKind::Index { .. }) {
            self.wild()
        } else if prefixes(&path).any(|part| self.changing.contains(part)) {
            let subscripts = self.function(String::new(), inner_subscripts(expr));
            if self.atoms.mask_of(&subscripts) & WILD == 0 { self.unknown() } else { self.wild() }
        } else if expr.as_name().is_some() {
            self.scalar(&path)
        } else {
            let base = self.scalar(root);
            let value = self.function(format!("{path}{base:?}"), inner_subscripts(expr));
            // Reached through a pointer or a structure that the region sets.
            if self.scalars.contains_key(root) { self.unknown() } else { value }
        }
    }

    /// A pure function, whose value is the same for the same arguments.
    fn function(&mut self, name: String, arguments: Vec<&Expr>) -> Poly {
        let arguments: Vec<_> = arguments.into_iter().map(|e| self.of(e)).collect();
        let mask = arguments.iter().fold(0, |mask, poly| mask | self.atoms.mask_of(poly));
        self.atoms.named(format!("{name}{arguments:?}"), mask)
    }
}
