//! Writing a command's result to stdout.

use std::io::{self, ErrorKind, Write};

use anyhow::Context;
use serde::Serialize;

/// How the user asked for results.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Output {
    /// Put one JSON document on stdout, and nothing else
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Writes `value` under `--json`, and otherwise the text.
    pub fn emit(self, value: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<()> {
        if self.json {
            write_json(&(serde_json::to_string(value)? + "\n"))
        } else {
            write_stdout(text().as_bytes())
        }
    }
}

/// JSON allows a string to hold some characters as they are that steer a terminal. As escapes they
/// read back the same.
pub fn write_json(document: &str) -> anyhow::Result<()> {
    let mut safe = String::with_capacity(document.len());
    for character in document.chars() {
        match character {
            '\u{7F}'.. if acctune_results::steers(character) => {
                safe += &format!("\\u{:04x}", u32::from(character));
            }
            _ => safe.push(character),
        }
    }
    write_stdout(safe.as_bytes())
}

/// A reader that has left, as `head` does, is no error.
pub fn write_stdout(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to stdout"),
    }
}
