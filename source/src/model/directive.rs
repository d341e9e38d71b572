//! Directives and their clauses.

use super::{Expr, Span};

/// PGI's `region` counts as `Kernels`; its directive is marked `legacy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Construct {
    Parallel,
    Kernels,
    Serial,
}

impl Construct {
    pub fn name(self) -> &'static str {
        match self {
            Self::Parallel => "parallel",
            Self::Kernels => "kernels",
            Self::Serial => "serial",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DirectiveKind {
    Parallel,
    ParallelLoop,
    Kernels,
    KernelsLoop,
    Serial,
    SerialLoop,
    Loop,
    Data,
    EnterData,
    ExitData,
    HostData,
    Update,
    /// Its queues, if any, are the arguments of a first clause named `wait`.
    Wait,
    /// `read`, `write`, `update` and `capture` are clauses.
    Atomic,
    /// Its variables are those of a first clause named `cache`.
    Cache,
    Declare,
    /// The procedure that it names, if any, is the argument of a first clause named `routine`.
    Routine,
    Init,
    Shutdown,
    Set,
    Unknown,
}

impl DirectiveKind {
    /// The compute construct that this opens.
    pub fn construct(self) -> Option<Construct> {
        match self {
            Self::Parallel | Self::ParallelLoop => Some(Construct::Parallel),
            Self::Kernels | Self::KernelsLoop => Some(Construct::Kernels),
            Self::Serial | Self::SerialLoop => Some(Construct::Serial),
            _ => None,
        }
    }

    pub fn is_combined(self) -> bool {
        matches!(self, Self::ParallelLoop | Self::KernelsLoop | Self::SerialLoop)
    }

    /// It applies to the loop that follows.
    pub fn is_loop(self) -> bool {
        self == Self::Loop || self.is_combined()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    pub kind: DirectiveKind,
    /// Fortran's `end parallel` and the like; `kind` is what it ends.
    pub is_end: bool,
    /// Spelt as in the PGI Accelerator model (`region`, `do`, `for`, `data region`); `kind` is the
    /// OpenACC equivalent, and the clauses are as written.
    pub legacy: bool,
    pub line: u32,
    /// From the sentinel to the end of the last clause, across continuation lines. It leaves out
    /// the indentation, a trailing comment and the last line end.
    pub span: Span,
    /// `!$acc`, `C$ACC`, `#pragma acc`, or what a macro makes one of: `!GPU`, `ACC(`.
    pub sentinel: Span,
    /// `parallel loop`, `end kernels`.
    pub name_span: Span,
    pub clauses: Vec<Clause>,
    /// Its words come from `_Pragma` or a macro, and every span in it is that of the invocation.
    pub generated: bool,
}

impl Directive {
    pub fn clause(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.clause(name).is_some()
    }

    /// The variables of every clause of this name.
    pub fn variables<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Variable> {
        self.clauses.iter().filter(move |clause| clause.name == name).flat_map(|c| &c.variables)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// Lower case. Old aliases have today's name: `pcopy` and `present_or_copy` are `copy`.
    pub name: String,
    /// From the name to the closing parenthesis; for a clause out of a macro, the invocation.
    pub span: Span,
    /// The text between the parentheses, on one line, with macros unexpanded.
    pub argument: Option<String>,
    /// What precedes a colon at the start of the argument, in lower case: a reduction's operator
    /// (`+`, `max`, `.and.`), `static`, `num`, `length`, `force`, `readonly`, `zero`.
    pub modifier: Option<String>,
    /// The list of a data, `private`, `firstprivate` or `reduction` clause.
    pub variables: Vec<Variable>,
    /// The arguments of any other clause, after the modifier. `*` is an opaque expression.
    pub values: Vec<Expr>,
    /// A macro stands for the whole clause.
    pub from_macro: bool,
}

impl Clause {
    /// The value of the first argument, where it is a constant.
    pub fn constant(&self) -> Option<i64> {
        self.values.first()?.constant()
    }
}

/// One entry in a clause's list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Without subscripts, in the form of [`Expr::path`]: `a`, `p%q`, `s.x`. A common block is `/b/`.
    pub name: String,
    /// As written, on one line: `a[0:n]`.
    pub text: String,
    pub span: Span,
    /// It ends in a subscript or a section.
    pub has_section: bool,
}

impl Variable {
    pub fn is_common_block(&self) -> bool {
        self.name.starts_with('/')
    }
}
