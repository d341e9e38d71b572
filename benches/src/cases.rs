//! The programs of `benches/cases`.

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
    /// Text in the main program, and what replaces it so that every loop gets its size from the
    /// arguments: from the first in C, and from how many there are in Fortran.
    pub resized: Option<[&'static str; 2]>,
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
            resized: None,
        }
    };
}

pub const ATAX: Case = case!("atax", ".c");
pub const TURBULENCE: Case = case!("turbulence", ".f90");
pub const CASES: [Case; 8] = [
    ATAX,
    case!("life", ".c"),
    case!("dft", ".c"),
    case!("nearest", ".f90"),
    TURBULENCE,
    Case {
        resized: Some(["n = m + 2, depth = m - 4", "n = m, depth = m"]),
        ..case!("matmul", ".c")
    },
    Case { resized: Some([": 3000017", ": 0"]), ..case!("moments", ".c") },
    Case {
        resized: Some([
            "150 + command_argument_count()\n  np = 700",
            "command_argument_count()\n  np = nr + 2",
        ]),
        ..case!("rings", ".f90")
    },
];
