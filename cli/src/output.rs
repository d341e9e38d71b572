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
            let mut document = serde_json::to_vec(value)?;
            document.push(b'\n');
            write_stdout(&document)
        } else {
            write_stdout(text().as_bytes())
        }
    }
}

/// A reader that has left, as `head` does, is no error.
pub fn write_stdout(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to stdout"),
    }
}
