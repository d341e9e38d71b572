//! A procedure's statements, reduced to what they do with memory.

use acctune_source::host::{Jump, Standing};
use acctune_source::{Directive, DirectiveKind, Span};

use crate::condition::Condition;
use crate::place::{Place, ProcedureId};
use crate::section::Section;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct HostStep {
    pub span: Span,
    /// Whether text may be put around it.
    pub standing: Standing,
    /// What the statement itself does, in order, without the steps inside it. A loop's are those of
    /// its header, and happen before each pass and after the last.
    pub actions: Vec<Action>,
    pub kind: StepKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    Simple,
    Block(Vec<HostStep>),
    If {
        /// Equal for two conditions that are written alike in one procedure.
        condition: u64,
        asks: Condition,
        then: Vec<HostStep>,
        otherwise: Vec<HostStep>,
    },
    Loop {
        counter: Option<Box<Counter>>,
        body: Vec<HostStep>,
    },
    Jump(Jump),
    Label(String),
    /// A compute region, whose body runs on the device, or `data` or `host_data`. Directives inside
    /// a region leave no step.
    Construct(Box<Operation>, Vec<HostStep>),
    /// `enter data`, `exit data`, `update`, `wait`, `declare`, or a call of the runtime library.
    Directive(Box<Operation>),
}

/// The values of a counted loop's index lie from `low` to `high`, whichever way it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Counter {
    pub index: Place,
    pub low: Option<Value>,
    pub high: Option<Value>,
    /// It takes every one of them.
    pub dense: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Read(Reference),
    Write(Reference),
    /// Follows the write of an integer or logical scalar whose new value is known.
    Set(Place, Value),
    /// Also Fortran's `associate`, and a C++ reference.
    Point(Place, Target),
    /// Two pointers or vectors trade their data.
    Swap(Place, Place),
    Free(Place),
    Call(Box<Call>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub place: Place,
    /// It holds every element that is meant.
    pub section: Section,
    /// All of `section` is meant: no subscript is unknown or has a stride.
    pub exact: bool,
    /// It is evaluated whenever its statement is: not in one arm of `?:`, say.
    pub sure: bool,
    pub span: Span,
}

/// What a pointer or an allocatable comes to stand for.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Null,
    /// New storage with these bounds. An assignment that may reallocate is not `sure`.
    Fresh {
        shape: Section,
        sure: bool,
    },
    /// The same elements under the same subscripts.
    Same(Place),
    /// Some of its elements, or all under other subscripts.
    Within(Place),
    /// Memory on the device, as from `acc_malloc`.
    Device,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: String,
    pub callee: Callee,
    /// For a procedure in sight, one for each of its parameters.
    pub arguments: Vec<Argument>,
    /// The pointer that takes the result.
    pub result: Option<Place>,
    /// It is made whenever its statement runs.
    pub sure: bool,
    pub span: Span,
}

impl Call {
    /// For a call of a method, its object, which stands as the first argument.
    pub(crate) fn object(&self) -> Option<&Place> {
        Some(&self.arguments.first()?.references.first()?.place)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Procedure(ProcedureId),
    /// The language's library, MPI, netCDF and the like, which touch only their arguments. The
    /// reads and writes are actions of their own, which follow the call.
    Library(Library),
    /// It may read and write its arguments, all that earlier such calls got, and global variables.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Plain,
    /// It goes on using the argument `buffer` until a [`Library::Completes`] gets its `request`.
    Starts {
        buffer: usize,
        request: usize,
        writes: bool,
    },
    Completes,
    /// It keeps its arguments, and may use them at any later time.
    Keeps,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Argument {
    /// The storage that the callee gets to reach. Nothing for a value, and two for `c ? a : b`.
    /// C's `a + k` is the section of `a` that starts at `k`.
    pub references: Vec<Reference>,
    pub value: Option<Value>,
    /// It is the address of a C pointer, which the callee may thus change.
    pub pointer_address: bool,
    /// Its elements may not be adjacent, so that the callee may get a copy.
    pub scattered: bool,
    /// It is made of literals and named constants only.
    pub literal: bool,
    /// The call does not leave it out.
    pub written: bool,
}

/// A directive, or the call of the runtime library that stands for one.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub kind: DirectiveKind,
    /// `None` for a call.
    pub directive: Option<Directive>,
    /// For a compute region, its index in its file's `regions`.
    pub region: Option<usize>,
    /// The variables of its clauses. A region also has one for each array that it copies implicitly.
    pub items: Vec<Item>,
    /// `None` where the host waits for it.
    pub queue: Option<Queue>,
    /// What it waits for first.
    pub waits: Vec<Queue>,
    /// It has an `if` or `self` clause, so it may not happen on the device.
    pub conditional: bool,
    /// What must hold for it to happen there.
    pub asks: Condition,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Queue {
    /// `async` with no argument.
    Default,
    Numbered(Value),
    /// One whose number is not known.
    Some,
    /// Only among those that are waited for.
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub role: Role,
    pub reference: Reference,
    /// Indices into the directive's clauses and that clause's variables. `None` where no clause
    /// names it.
    pub written: Option<(usize, usize)>,
    /// The clause is spelt like `present_or_create`: its author expects that it may be there.
    pub expected: bool,
}

/// What a clause asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Copy,
    CopyIn,
    CopyOut,
    Create,
    Present,
    Delete,
    UpdateHost,
    UpdateDevice,
    /// `deviceptr`, `use_device` and `device_resident`.
    DeviceAddress,
    Private,
    FirstPrivate,
    Reduction,
    /// A C pointer that a region follows, and that none of its clauses names.
    Unmapped,
    /// `attach`, `detach`, `no_create`, `link`, and all that is not known.
    Other,
}

impl Role {
    /// It allocates on the device what is not there yet, or in `exit data` gives that up.
    pub fn maps(self) -> bool {
        matches!(self, Self::Copy | Self::CopyIn | Self::CopyOut | Self::Create)
    }

    pub fn copies_in(self) -> bool {
        matches!(self, Self::Copy | Self::CopyIn)
    }

    pub fn copies_out(self) -> bool {
        matches!(self, Self::Copy | Self::CopyOut)
    }
}

impl Operation {
    pub fn is_region(&self) -> bool {
        self.kind.construct().is_some()
    }

    /// `if_present`, `finalize` and the like.
    pub fn has(&self, clause: &str) -> bool {
        self.directive.as_ref().is_some_and(|directive| directive.has(clause))
    }
}

impl HostStep {
    /// The lists of steps directly inside this one.
    pub fn lists(&self) -> [&[HostStep]; 2] {
        match &self.kind {
            StepKind::If { then, otherwise, .. } => [then, otherwise],
            StepKind::Block(body) | StepKind::Loop { body, .. } | StepKind::Construct(_, body) => {
                [body, &[]]
            }
            _ => [&[], &[]],
        }
    }

    /// Visits this step and then all inside it, in source order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a HostStep)) {
        visit(self);
        self.lists().into_iter().flatten().for_each(|inner| inner.walk(visit));
    }

    pub fn operation(&self) -> Option<&Operation> {
        match &self.kind {
            StepKind::Construct(operation, _) | StepKind::Directive(operation) => Some(operation),
            _ => None,
        }
    }

    pub fn is_region(&self) -> bool {
        self.operation().is_some_and(Operation::is_region)
    }

    /// Its own calls, without those of the steps inside it.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.actions.iter().filter_map(|action| match action {
            Action::Call(call) => Some(&**call),
            _ => None,
        })
    }

    /// The jumps inside it that may lead out of it, each with the loops that it leaves beyond it.
    pub fn exits(&self) -> Vec<(&HostStep, Jump)> {
        let mut labels = Vec::new();
        self.walk(&mut |step| {
            if let StepKind::Label(label) = &step.kind {
                labels.push(label);
            }
        });
        let mut exits = Vec::new();
        self.add_exits(0, &mut exits);
        exits.retain(|(_, jump)| !matches!(jump, Jump::Goto(Some(to)) if labels.contains(&to)));
        exits
    }

    fn add_exits<'a>(&'a self, loops: u32, exits: &mut Vec<(&'a HostStep, Jump)>) {
        match &self.kind {
            StepKind::Jump(Jump::Exit(levels) | Jump::Cycle(levels)) if *levels <= loops => {}
            StepKind::Jump(Jump::Exit(levels)) => exits.push((self, Jump::Exit(levels - loops))),
            StepKind::Jump(Jump::Cycle(levels)) => exits.push((self, Jump::Cycle(levels - loops))),
            StepKind::Jump(jump) => exits.push((self, jump.clone())),
            kind => {
                let loops = loops + u32::from(matches!(kind, StepKind::Loop { .. }));
                self.lists().into_iter().flatten().for_each(|step| step.add_exits(loops, exits));
            }
        }
    }
}
