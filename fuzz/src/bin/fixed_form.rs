//! Fixed-form Fortran, at several line lengths.
#![no_main]

use acctune_source::ParseOptions;

acctune_fuzz::target!(read);

fn read(input: &[u8]) {
    // Left to guess the form, the reader would take most mutants for free form.
    let (fixed_form, fixed_line_length) = match input.len() % 8 {
        0 => (None, None),
        1 => (Some(true), Some(0)),
        2 => (Some(true), Some(132)),
        _ => (Some(true), None),
    };
    let options = ParseOptions { fixed_form, fixed_line_length, ..ParseOptions::default() };
    acctune_fuzz::inspect("a.F", input, &options);
}
