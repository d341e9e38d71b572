//! Makes what was found in a changed file speak of the lines that the user sees.

use crate::analysis::Conflict;

/// The user's line for each line of the file that was planned.
pub(super) type UsersLine<'l> = &'l dyn Fn(u32) -> u32;

pub(super) fn conflict(conflict: &mut Conflict, users_line: UsersLine) {
    for place in [&mut conflict.first].into_iter().chain(&mut conflict.second) {
        place.line = users_line(place.line);
    }
}

/// Changes each "line N" of a reason.
pub(super) fn phrase(phrase: &mut String, users_line: UsersLine) {
    let renumbered = |(n, piece): (usize, &str)| {
        let digits = piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len());
        match piece[..digits].parse() {
            Ok(line) if n > 0 => format!("{}{}", users_line(line), &piece[digits..]),
            _ => piece.to_owned(),
        }
    };
    *phrase = phrase.split_inclusive("line ").enumerate().map(renumbered).collect();
}
