//! `acctune init`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use acctune_toolchain::CONFIG_FILE;
use anyhow::Context;
use serde_json::json;

use super::ProjectArgs;
use crate::exit::Exit;
use crate::output::Output;

pub fn run(arguments: &ProjectArgs, output: Output) -> anyhow::Result<Exit> {
    let project = arguments.resolve(None)?;
    let path = project.config_file.clone().unwrap_or_else(|| project.root.join(CONFIG_FILE));
    let cwd = std::env::current_dir().unwrap_or_default();
    let shown = path.strip_prefix(&cwd).unwrap_or(&path).display();
    match create(&path, &project.config_text()) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let cure = "edit it, or remove it and run `acctune init` again";
            return Err(Exit::Usage.because(format!("{shown} exists already; {cure}")));
        }
        other => other.with_context(|| format!("cannot write {shown}"))?,
    }
    for warning in &project.warnings {
        eprintln!("warning: {warning}");
    }
    let sources: Vec<_> = project.sources.iter().map(|source| source.to_string_lossy()).collect();
    let build = project.build_command();
    let found = json!({ "path": path.to_string_lossy(), "build": build, "sources": sources });
    output.emit(&found, || {
        let files = match &sources[..] {
            [only] => only.to_string(),
            many => format!("{} files", many.len()),
        };
        let build = build.map_or("acctune calls the compiler".into(), |b| format!("`{b}`"));
        format!(
            "Wrote {shown}\n  OpenACC in: {files}\n  Build: {build}\n\
             Read it over, then run `acctune` in its folder.\n"
        )
    })?;
    Ok(Exit::Done)
}

/// Never replaces a file, and leaves no half-written one.
fn create(path: &Path, text: &str) -> io::Result<()> {
    let written = fs::File::create_new(path)?.write_all(text.as_bytes());
    written.inspect_err(|_| drop(fs::remove_file(path)))
}
