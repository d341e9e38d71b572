//! Procedures, and their `routine` directives.

use super::Span;

/// A procedure that is compiled for the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    pub name: String,
    pub level: RoutineLevel,
    /// Its directive, when that is in this file.
    pub span: Option<Span>,
}

/// The outermost level of parallelism that a routine uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RoutineLevel {
    Seq,
    Vector,
    Worker,
    Gang,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Without class or namespace.
    pub name: String,
    /// The Fortran module, or the C++ class or namespace.
    pub module: Option<String>,
    /// The Fortran procedure or program that contains this one.
    pub host: Option<String>,
    /// A Fortran main program.
    pub is_program: bool,
    /// A C or C++ function that takes numbers by value, and reads and writes no other memory.
    pub self_contained: bool,
    /// For each dummy argument of a Fortran procedure, whether it is an array.
    pub array_dummies: Vec<bool>,
    pub span: Span,
}
