//! Integer polynomials, in which subscripts and loop bounds are compared.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

/// An unknown integer: a loop index, a variable's value, or an expression that is not polynomial.
pub(crate) type Atom = u32;

/// Each key is a sorted product of atoms; no coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Poly(BTreeMap<Vec<Atom>, i128>);

impl Poly {
    pub fn constant(value: i128) -> Self {
        let mut poly = Self::default();
        poly.add_term(Vec::new(), value);
        poly
    }

    pub fn atom(atom: Atom) -> Self {
        Self(BTreeMap::from([(vec![atom], 1)]))
    }

    fn add_term(&mut self, product: Vec<Atom>, coefficient: i128) {
        let sum = self.0.remove(&product).unwrap_or(0).saturating_add(coefficient);
        if sum != 0 {
            self.0.insert(product, sum);
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i128)> {
        self.0.iter().map(|(product, &coefficient)| (&product[..], coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.0.keys().flatten().copied()
    }

    pub fn has(&self, atom: Atom) -> bool {
        self.atoms().any(|other| other == atom)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.offset())
    }

    /// The term without atoms.
    pub fn offset(&self) -> i128 {
        self.0.get(&[][..]).copied().unwrap_or(0)
    }

    pub fn plus(&self, value: i128) -> Self {
        self + &Self::constant(value)
    }

    pub fn times(&self, value: i128) -> Self {
        self * &Self::constant(value)
    }

    /// Small enough that arithmetic on it is quick and exact.
    pub fn is_modest(&self) -> bool {
        self.0.len() <= 24
            && self.terms().all(|(product, factor)| product.len() <= 6 && factor.abs() < 1 << 48)
    }

    /// What multiplies `atom`, or `None` where it is raised to a power.
    pub fn coefficient(&self, atom: Atom) -> Option<Self> {
        let mut result = Self::default();
        for (product, coefficient) in self.terms() {
            let rest: Vec<_> = product.iter().copied().filter(|&other| other != atom).collect();
            match product.len() - rest.len() {
                0 => {}
                1 => result.add_term(rest, coefficient),
                _ => return None,
            }
        }
        Some(result)
    }

    /// Replaces, all at once, each atom for which `value` has an answer.
    pub fn substitute(&self, value: impl Fn(Atom) -> Option<Self>) -> Self {
        let mut result = Self::default();
        for (product, coefficient) in self.terms() {
            let term = product.iter().fold(Self::constant(coefficient), |term, &atom| {
                &term * &value(atom).unwrap_or_else(|| Self::atom(atom))
            });
            term.0.into_iter().for_each(|(product, factor)| result.add_term(product, factor));
        }
        result
    }

    pub fn with(&self, atom: Atom, value: &Self) -> Self {
        self.substitute(|other| (other == atom).then(|| value.clone()))
    }

    pub fn rename(&self, name: impl Fn(Atom) -> Atom) -> Self {
        let mut result = Self::default();
        for (product, coefficient) in self.terms() {
            let mut product: Vec<_> = product.iter().map(|&atom| name(atom)).collect();
            product.sort_unstable();
            result.add_term(product, coefficient);
        }
        result
    }

    /// No integers make this zero, because the coefficients share a factor that the offset lacks.
    pub fn has_no_root(&self) -> bool {
        fn gcd(a: i128, b: i128) -> i128 {
            if b == 0 { a.abs() } else { gcd(b, a % b) }
        }
        let variable = self.terms().filter(|(product, _)| !product.is_empty());
        match variable.fold(0, |factor, (_, coefficient)| gcd(factor, coefficient)) {
            0 => self.offset() != 0,
            factor => self.offset() % factor != 0,
        }
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        let mut sum = self.clone();
        other.terms().for_each(|(product, factor)| sum.add_term(product.to_vec(), factor));
        sum
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        let mut difference = self.clone();
        for (product, factor) in other.terms() {
            difference.add_term(product.to_vec(), factor.saturating_neg());
        }
        difference
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        let mut result = Poly::default();
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut product = [left, right].concat();
                product.sort_unstable();
                result.add_term(product, a.saturating_mul(b));
            }
        }
        result
    }
}
