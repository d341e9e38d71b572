//! Directives and the code around them, in C, C++ and free-form Fortran.
#![no_main]

use acctune_source::ParseOptions;

acctune_fuzz::target!(read);

fn read(input: &[u8]) {
    let holds = |mark: &[u8; 2]| input.windows(2).any(|pair| pair == mark);
    let name = match (holds(b"!$"), holds(b"::")) {
        (true, _) => "a.F90",
        (false, true) => "a.cpp",
        (false, false) => "a.c",
    };
    acctune_fuzz::inspect(name, input, &ParseOptions::default());
}
