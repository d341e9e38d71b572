//! Makes text from a source file or a report safe to show.

const TAB_STOP: usize = 4;

/// One line that cannot steer a terminal. Tabs become spaces, a line end at the end is dropped and
/// any other becomes a space, and control characters become `�`.
pub fn sanitize(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut column = 0;
    for character in text.trim_end_matches(['\r', '\n']).chars() {
        let (shown, count) = match character {
            '\t' => (' ', TAB_STOP - column % TAB_STOP),
            '\n' | '\u{2028}' | '\u{2029}' => (' ', 1),
            '\u{FEFF}' => continue,
            _ if steers(character) => (char::REPLACEMENT_CHARACTER, 1),
            _ => (character, 1),
        };
        clean.extend(std::iter::repeat_n(shown, count));
        column += count;
    }
    clean
}

/// As [`sanitize`], but lines stay lines, and each ends in a line feed.
pub fn sanitize_lines(text: &str) -> String {
    text.lines().map(|line| sanitize(line) + "\n").collect()
}

/// Whether a terminal would obey the character instead of showing it.
pub fn steers(character: char) -> bool {
    character.is_control() || reorders(character)
}

/// The marks that change the direction of text can make code read as other code.
fn reorders(character: char) -> bool {
    matches!(character, '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}
