//! The width of a Fortran integer, from its kind.

use crate::Integer;

/// `definition` gives the text that a named constant stands for.
pub fn integer(spelling: &str, definition: impl Fn(&str) -> Option<String>) -> Option<Integer> {
    let spelling = spelling.replace(' ', "");
    let selector = if spelling == "byte" { "*1" } else { spelling.strip_prefix("integer")? };
    let kind = match selector.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        Some(inside) => inside.trim_start_matches("kind="),
        None => selector.strip_prefix('*').unwrap_or("4"),
    };
    let bytes = bytes(&definition(kind).map_or(kind.to_owned(), |text| text.replace(' ', "")))?;
    Some(Integer { bits: 8 * bytes, signed: true })
}

fn bytes(kind: &str) -> Option<u32> {
    let argument = |name| kind.strip_prefix(name)?.strip_suffix(')')?.parse::<u32>().ok();
    Some(match kind {
        "1" | "int8" | "c_int8_t" | "c_signed_char" => 1,
        "2" | "int16" | "c_int16_t" | "c_short" => 2,
        "4" | "int32" | "c_int32_t" | "c_int" => 4,
        "8" | "int64" | "c_int64_t" | "c_long" | "c_long_long" | "c_size_t" | "c_intptr_t"
        | "c_ptrdiff_t" => 8,
        _ if argument("kind(").is_some() => 4,
        _ => match argument("selected_int_kind(")? {
            0..=2 => 1,
            3..=4 => 2,
            5..=9 => 4,
            10..=18 => 8,
            _ => return None,
        },
    })
}
