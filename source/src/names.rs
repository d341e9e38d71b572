//! Asking what a name stands for, whatever the language.

use std::sync::Arc;

use crate::Symbol;

#[derive(Clone, Debug)]
pub enum Meaning {
    Variable(Arc<Symbol>),
    /// No declaration exists, so Fortran's implicit typing makes it this scalar, or a function.
    Implicit(Arc<Symbol>),
    Procedure,
    Type,
    /// It may be declared out of sight.
    Unknown,
}

pub trait Names {
    /// `path` is a name followed by those of its members.
    fn lookup(&self, path: &[&str]) -> Meaning;
}

/// A scope with no declarations.
pub struct Nothing;

impl Names for Nothing {
    fn lookup(&self, _path: &[&str]) -> Meaning {
        Meaning::Unknown
    }
}

/// Splits the form that [`Expr::path`](crate::Expr::path) gives.
pub fn parts(path: &str) -> Vec<&str> {
    path.split(['%', '.']).collect()
}
