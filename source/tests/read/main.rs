//! Source text in, model out.

mod c;
mod expressions;
mod fortran;
mod hostile;
mod naming;
mod preprocessor;
mod sketch;
mod symbols;
