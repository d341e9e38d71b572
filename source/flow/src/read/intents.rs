//! The Fortran dummies that a call sets before any statement runs.

use acctune_source::{SourceFile, Span, Symbol, TypeClass};

fn says(text: &[u8], word: &[u8]) -> bool {
    let signs = text.iter().filter(|it| !it.is_ascii_whitespace() && **it != b'&');
    let packed: Vec<u8> = signs.map(u8::to_ascii_lowercase).collect();
    packed.windows(word.len()).any(|it| it == word)
}

/// A structure that is `intent(out)` gets its type's default values. One is taken to be so if its
/// procedure has that intent anywhere, and its own declaration states no other.
pub fn may_be_reset(source: &SourceFile, procedure: Span, dummy: &Symbol) -> bool {
    let is_in_out = |name: Span| {
        let mut pieces = source.bytes[..name.start].rsplit(|it| matches!(it, b'\n' | b';'));
        pieces.next().is_some_and(|it| says(it, b"intent(inout)"))
    };
    source.language.is_fortran()
        && matches!(dummy.class, TypeClass::Derived | TypeClass::Unknown)
        && !dummy.read_only
        && !dummy.pointer
        && !dummy.declaration.is_some_and(is_in_out)
        && says(source.slice(procedure), b"(out)")
}
