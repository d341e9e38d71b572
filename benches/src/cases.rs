//! The five programs of `benches/cases`.

/// A source file.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub name: &'static str,
    pub text: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub name: &'static str,
    pub program: Source,
    /// The same program with the best schedule that was found by editing it. acctune never sees it.
    pub reference: Source,
}

macro_rules! case {
    ($name:literal, $extension:literal) => {
        Case {
            name: $name,
            program: Source {
                name: concat!($name, $extension),
                text: include_str!(concat!("../cases/", $name, "/", $name, $extension)),
            },
            reference: Source {
                name: concat!("reference", $extension),
                text: include_str!(concat!("../cases/", $name, "/reference", $extension)),
            },
        }
    };
}

pub const ATAX: Case = case!("atax", ".c");
pub const TURBULENCE: Case = case!("turbulence", ".f90");
pub const CASES: [Case; 5] =
    [ATAX, case!("life", ".c"), case!("dft", ".c"), case!("nearest", ".f90"), TURBULENCE];
