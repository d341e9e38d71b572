//! From bytes to preprocessed tokens that remember where they came from.

mod lex;
mod macros;
mod preprocess;
mod token;

pub use lex::{Joined, join_c_line, start_of_text};
pub use macros::{Macros, kept_number};
pub use preprocess::{Layout, Preprocessor};
pub use token::{Kind, Token, Tokens};

/// The runs of letters, digits and underscores in text that is not read as code.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
