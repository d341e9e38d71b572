//! The kinds of finding.

use std::fmt::{self, Write};

use acctune_loops::Dialect;
use serde::{Serialize, Serializer};

use Severity::{Error, Note, Warning};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

struct Row {
    name: &'static str,
    gcc: Option<Severity>,
    nvhpc: Option<Severity>,
    meaning: &'static str,
}

macro_rules! codes {
    ($($variant:ident $name:literal, $gcc:expr, $nvhpc:expr, $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            fn row(self) -> Row {
                match self {
                    $(Self::$variant => Row { name: $name, gcc: $gcc, nvhpc: $nvhpc, meaning: $meaning },)*
                }
            }
        }
    };
}

codes! {
    Malformed "malformed", Some(Error), Some(Error),
        "A directive, block or `#if` is misspelt or never ends";
    CarriedDependence "carried-dependence", Some(Error), Some(Error),
        "Iterations of a parallel loop use the same element, or pass a scalar along";
    MissingReduction "missing-reduction", Some(Error), Some(Warning),
        "A parallel loop accumulates into a scalar without `reduction`";
    SharedReduction "shared-reduction", Some(Error), None,
        "The variable of an inner reduction is shared by all gangs";
    SharedScalar "shared-scalar", Some(Error), Some(Error),
        "A data clause makes all threads share a temporary";
    SharedScratch "shared-scratch", Some(Error), Some(Error),
        "An array is private to a gang or worker whose threads all write it";
    HiddenValue "hidden-value", Some(Error), Some(Error),
        "`private` replaces a value that the loop reads with an unset copy";
    SiblingGangs "sibling-gangs", Some(Error), Some(Error),
        "Two gang loops of one `parallel` region depend on each other";
    LooseCollapse "loose-collapse", Some(Error), Some(Error),
        "`collapse` or `tile` covers loops that do not nest tightly, or whose bounds vary";
    LevelOrder "level-order", Some(Error), Some(Error),
        "Loops or routines do not nest in the order gang, worker, vector";
    PointerMapped "pointer-mapped", Some(Error), Some(Warning),
        "A data clause names a C pointer or array parameter without a section";
    PointerDefault "pointer-default", Some(Error), None,
        "`default(present)` is left to translate a C pointer";
    UnmappedPointer "unmapped-pointer", Some(Error), None,
        "A region follows a C pointer to memory that nothing maps";
    ShallowCopy "shallow-copy", Some(Error), Some(Warning),
        "A region follows a pointer or allocatable member that nothing maps";
    NotPresent "not-present", Some(Error), Some(Error),
        "`present`, `update` or `use_device` names what is not on the device";
    ShortSection "short-section", Some(Error), Some(Error),
        "A region goes beyond the section that a data clause maps";
    StaleHost "stale-host", Some(Warning), Some(Warning),
        "The host reads what only the device has changed";
    StaleDevice "stale-device", Some(Warning), Some(Warning),
        "The device reads what only the host has changed, or what it never copied out";
    UnsetOnDevice "unset-on-device", Some(Warning), Some(Warning),
        "The device reads what was only created or copied out";
    FreedWhileMapped "freed-while-mapped", Some(Warning), Some(Warning),
        "Memory is freed before `exit data` takes it off the device";
    GangOverflow "gang-overflow", Some(Error), None,
        "A constant `num_gangs` exceeds 65,535, so GCC skips iterations";
    PartialTile "partial-tile", Some(Warning), None,
        "`tile` sizes may not divide the trip counts, where GCC 12 gives wrong results";
    CopiedConstant "copied-constant", Some(Warning), None,
        "`kernels` copies back a constant, or an argument that is given one";
    MissingBarrier "missing-barrier", Some(Warning), Some(Warning),
        "One gang may read what another writes, on an earlier pass of a sequential loop around them";
    MissingWait "missing-wait", Some(Warning), Some(Warning),
        "The host, a region, a transfer, a delete or MPI uses what a queue may still be using";
    OverwrittenSum "overwritten-sum", Some(Warning), Some(Warning),
        "A scalar is set up like a sum, but each pass overwrites it";
    StaleExtreme "stale-extreme", Some(Warning), Some(Warning),
        "A search compares with a best value that it never updates";
    MissingRoutine "missing-routine", Some(Warning), Some(Warning),
        "A region calls a procedure that has no `routine` directive";
    GccRejects "gcc-rejects", Some(Warning), None,
        "This version of GCC rejects or ignores the form";
    UnknownAllow "unknown-allow", Some(Warning), Some(Warning),
        "An `acctune: allow` comment names no code";
    UnknownClause "unknown-clause", Some(Warning), Some(Warning),
        "A clause is neither OpenACC nor a macro in sight";
    LegacyDirective "legacy-directive", Some(Warning), Some(Warning),
        "The file uses PGI Accelerator directives";
    LaunchSize "launch-size", Some(Warning), Some(Warning),
        "A vector length is no multiple of 32, or a block exceeds 1024 threads";
    StridedVector "strided-vector", Some(Warning), Some(Warning),
        "Vector lanes stride through memory, where another loop would not";
    SerialKernels "serial-kernels", Some(Warning), None,
        "GCC is likely to run this `kernels` region on one thread";
    RepeatedCopy "repeated-copy", Some(Note), Some(Note),
        "Each pass of a loop copies an array that the host does not touch there";
    FewGangs "few-gangs", Some(Note), Some(Note),
        "A large region runs on too few gangs to fill a GPU";
    TinyKernels "tiny-kernels", Some(Note), Some(Note),
        "Several kernels in a row each do less work than their launch costs";
    Generated "generated", Some(Note), Some(Note),
        "A macro or template makes the directive, so no patch can change it";
}

impl Code {
    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }

    pub fn meaning(self) -> &'static str {
        self.row().meaning
    }

    /// `None` where it does not apply to that compiler.
    pub fn severity(self, dialect: Dialect) -> Option<Severity> {
        match dialect {
            Dialect::Gcc => self.row().gcc,
            Dialect::Nvhpc => self.row().nvhpc,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Every code, as a Markdown table.
pub fn reference() -> String {
    let mut table = String::from("| Code | GCC | NVIDIA | Meaning |\n|---|---|---|---|\n");
    for code in Code::ALL {
        let Row { name, gcc, nvhpc, meaning } = code.row();
        let [gcc, nvhpc] = [gcc, nvhpc].map(|severity| severity.map_or("none", Severity::name));
        _ = writeln!(table, "| `{name}` | {gcc} | {nvhpc} | {meaning} |");
    }
    table
}
