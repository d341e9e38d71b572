//! Whole procedures, with the host's statements as well as the regions.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Directive, Expr, Function, Span, Symbol};

/// All the code of one file.
///
/// Macros that stand for one whole number stay names here. Where a procedure has several variables
/// of one name, all but the first get a suffix, so a name in an expression is a key of `variables`.
#[derive(Clone, Debug, Default)]
pub struct HostCode {
    pub procedures: Vec<HostProcedure>,
    /// What stands outside all procedures: `declare` directives, and C's initialisers.
    pub outer: Vec<Body>,
    pub bindings: Vec<TypeBinding>,
    /// The members of the C structures and C++ classes that are defined in sight.
    pub members: Vec<String>,
    /// Each declaration of a common block: its name and its variables.
    pub commons: Vec<(String, Vec<String>)>,
    /// The C++ variables outside all functions.
    pub globals: Vec<Global>,
    /// Each definition of a function, and in C++ each declaration.
    pub prototypes: Vec<Prototype>,
    pub teams: Vec<(Span, Team)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Shared,
    /// Only its own file can call it.
    Static,
    /// One file's copy of a header's function.
    Included,
}

#[derive(Clone, Debug)]
pub struct Prototype {
    pub name: String,
    /// Its namespace or class, and what is known of its parameters' types. Overloads differ in it.
    pub signature: String,
    pub has_body: bool,
}

/// A name by which a procedure of a Fortran type is called.
#[derive(Clone, Debug)]
pub struct TypeBinding {
    pub owner: String,
    pub name: String,
    /// The procedure's own name.
    pub procedure: String,
    /// It is neither generic nor a pointer, and passes its object first.
    pub is_plain: bool,
}

/// One of the procedures that a name may stand for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Meant {
    /// The Fortran module that declares it.
    pub module: Option<String>,
    pub name: String,
    /// False for a dummy, a pointer, a statement function, and an interface to another language.
    pub is_direct: bool,
    /// It is meant only if the arguments' types and ranks fit it.
    pub is_generic: bool,
}

impl Meant {
    /// A procedure outside all modules.
    pub fn external(name: &str) -> Self {
        Self { module: None, name: name.into(), is_direct: true, is_generic: false }
    }
}

/// What an OpenMP directive does to the team of threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Team {
    /// They, or vector lanes, share the next loop.
    ForLoop,
    /// In Fortran, they run up to an `end parallel`.
    ForBlock,
    /// Any other that starts them, whose end Fortran may not mark.
    Combined,
    End,
    /// Any other directive.
    Same,
}

/// Variables are told apart by their names, though C++ lets several have one.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    /// The namespaces and classes around it, joined by `::`.
    pub scope: String,
    /// This file gives it storage that other files could name.
    pub is_defined: bool,
}

#[derive(Clone, Debug)]
pub struct HostProcedure {
    pub function: Function,
    /// Unique in its file.
    pub key: usize,
    /// The first of a C++ method is `this`, whose members are the class's variables.
    pub parameters: Vec<String>,
    /// The variable that holds a function's result. In C, `return` assigns to it.
    pub result: Option<String>,
    pub linkage: Linkage,
    pub body: Body,
    /// Each stretch of it that is not compiled now, with the words in it: the dead branches of
    /// `#if`, and Fortran's `!$` lines.
    pub dormant: Vec<(Span, Vec<String>)>,
    /// Each group in it from `#if` to `#endif`.
    pub groups: Vec<Span>,
}

/// Statements, and what their names mean.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub statements: Vec<HostStmt>,
    pub variables: BTreeMap<String, HostVariable>,
    /// The members whose types are in sight, by [`Expr::path`].
    pub members: BTreeMap<String, Arc<Symbol>>,
    /// For the name of a procedure that is declared in sight, those that it may stand for.
    pub procedures: BTreeMap<String, Vec<Meant>>,
    /// The variables that Fortran's statement functions and namelists use.
    pub captured: Vec<String>,
    /// Why the statements do not tell all that happens.
    pub obscure: Option<(Span, &'static str)>,
    /// What is not accounted for, besides the statements and expressions that are opaque.
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Debug)]
pub struct Doubt {
    pub span: Span,
    pub kind: DoubtKind,
    /// Keys of variables, and names of procedures.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DoubtKind {
    /// Anything may use these, at any time and under any name.
    Shared,
    /// Opaque text may keep the variables themselves, and so set a pointer or a number later.
    Kept,
    /// A declaration of the procedure with this key reads or calls these.
    Declared(usize),
    /// Any variable or member that is spelt so may be meant.
    Spelt,
    /// The same, but for plain numbers.
    Listed,
    /// As `Spelt`, in a line that may do anything.
    Foreign,
    /// A file is included here that is out of sight.
    Unread,
}

#[derive(Clone, Debug)]
pub struct HostVariable {
    pub name: String,
    pub symbol: Arc<Symbol>,
    pub home: Home,
    /// A section for each dimension as declared, for a local variable or a parameter.
    pub bounds: Vec<Expr>,
}

/// Where a variable is declared. Two of one name and one home are the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// `procedure` is that procedure's key, and `scope` tells its blocks apart.
    Local {
        procedure: usize,
        scope: usize,
    },
    /// With the variable's name there.
    Module {
        module: String,
        name: String,
    },
    Common,
    /// A C variable that is `static` at the top of its file.
    File,
    /// Any other global variable, and any name that is declared out of sight.
    Global,
    /// A macro for this whole number.
    Macro(i64),
}

#[derive(Clone, Debug)]
pub struct HostStmt {
    /// With its directives, and in C its `;`.
    pub span: Span,
    pub standing: Standing,
    pub kind: HostKind,
}

/// Whether a statement may get neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Listed,
    /// The unbraced body of a C statement, or the action of Fortran's one-line `if`.
    Sole,
    /// Nothing may stand beside it: an `else if`, a piece of a statement, the body of a `where`, or
    /// what a macro or an included file makes.
    Part,
}

#[derive(Clone, Debug)]
pub enum HostKind {
    /// Expressions that are only read, with the calls in them. Output is among them.
    Evaluate(Vec<Expr>),
    /// Fortran's `read` into these variables.
    Input(Vec<Expr>),
    Assign {
        target: Expr,
        /// It is `+=` or the like.
        updates: bool,
        value: Expr,
    },
    /// Fortran's `=>`, also in `associate`.
    Associate {
        pointer: Expr,
        target: Expr,
    },
    /// One C variable. `new T[n]` is a call of `new` with the argument `n`, here and elsewhere.
    Declare {
        name: String,
        /// The initialiser, or the constructor's arguments.
        values: Vec<Expr>,
        constructed: bool,
    },
    /// Fortran's `call`, with each argument's keyword. A type-bound one is named `%binding`, and has
    /// its object first.
    Call {
        name: String,
        arguments: Vec<(Option<String>, Expr)>,
    },
    /// Each with its bounds as subscripts, if it has any.
    Allocate(Vec<Expr>),
    Free(Vec<Expr>),
    Block(Vec<HostStmt>),
    If {
        condition: Expr,
        then: Vec<HostStmt>,
        otherwise: Vec<HostStmt>,
    },
    Loop {
        count: Option<Box<Count>>,
        /// The condition, and the last part of a `for` that does not count.
        header: Vec<HostStmt>,
        body: Vec<HostStmt>,
    },
    Jump(Jump),
    /// Those that stand for the cases and the end of a `switch` start with `'`.
    Label(String),
    /// A compute region, `data` or `host_data`.
    Construct(Box<HostDirective>, Vec<HostStmt>),
    /// `loop`, `atomic`, `cache` and `routine` are left out, but for a `loop` with private or
    /// reduced variables, which comes before its loop.
    Directive(Box<HostDirective>),
    /// Any form that is not known. It may declare, use or keep these names, and jump anywhere.
    Opaque(Vec<String>),
}

/// The header of a counted loop.
#[derive(Clone, Debug)]
pub struct Count {
    pub index: Expr,
    pub start: Expr,
    pub limit: Expr,
    pub inclusive: bool,
    /// `None` for 1.
    pub step: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Jump {
    /// Out of so many loops.
    Exit(u32),
    /// To the next pass of the loop so many levels out, the innermost being 1.
    Cycle(u32),
    /// `None` where it may go to any label.
    Goto(Option<String>),
    Return,
    /// The program ends.
    Stop,
}

#[derive(Clone, Debug)]
pub struct HostDirective {
    pub directive: Directive,
    /// For each clause, its variables. C's `a[k:n]` has a section from `k` to `k + n - 1`.
    pub references: Vec<Vec<Expr>>,
}
