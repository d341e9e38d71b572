//! Source as a report's strings, and back. With `latin1` each `char` stands for one byte.

use std::borrow::Cow;

pub(super) fn decode(bytes: &[u8], latin1: bool) -> Cow<'_, str> {
    match latin1 {
        true => bytes.iter().copied().map(char::from).collect(),
        false => String::from_utf8_lossy(bytes),
    }
}

pub(super) fn encode(text: &str, latin1: bool) -> Vec<u8> {
    match latin1 {
        true => text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
        false => text.into(),
    }
}
