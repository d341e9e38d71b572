//! `acctune remarks`

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use acctune_remarks::{Log, RemarkedRegion, compare};
use acctune_results::sanitize_lines;
use acctune_source::{ParseOptions, SourceTree};
use acctune_text::LOG_BYTES;
use anyhow::{Context, bail};
use serde_json::json;

use super::Document;
use super::remarks_text::{comparison, listing};
use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// What the compiler or the program printed; `-` reads stdin
    log: PathBuf,
    /// A second log, to show what changed from the first
    new: Option<PathBuf>,
}

pub fn run(arguments: Arguments, output: Output) -> anyhow::Result<Exit> {
    let log = read(&arguments.log)?;
    match arguments.new {
        None => output.emit(&Document::new(&log), || sanitize_lines(&listing(&log)))?,
        Some(new) => {
            let differences = compare(&log, &read(&new)?);
            let document = Document::new(json!({ "differences": differences }));
            output.emit(&document, || sanitize_lines(&comparison(&differences)))?;
        }
    }
    Ok(Exit::Done)
}

fn read(path: &Path) -> anyhow::Result<Log> {
    let text = match path.as_os_str() == "-" {
        true => acctune_text::read_from(io::stdin(), LOG_BYTES),
        false => acctune_text::read(path, LOG_BYTES),
    }
    .with_context(|| format!("cannot read {}", path.display()))?;
    let mut sources = HashMap::new();
    let log = Log::parse_with(&text, &mut |file, line| {
        let regions = sources.entry(file.to_owned()).or_insert_with(|| regions_of(file, path));
        let found = regions.iter().find(|(region, end)| (region.line..=*end).contains(&line));
        found.map(|found| found.0.clone())
    });
    if log.formats.is_empty() {
        bail!(
            "{} holds no OpenACC remarks; compile with -Minfo=accel (NVIDIA, PGI) or \
             -fopt-info-optimized-omp (GCC), and save stderr with `2> build.log`",
            path.display()
        );
    }
    Ok(log)
}

/// The regions of a source file, each with its last line, if it lies beside the log or here.
fn regions_of(file: &str, log: &Path) -> Vec<(RemarkedRegion, u32)> {
    let places = [log.with_file_name(file), PathBuf::from(file)];
    let Some(bytes) = places.iter().find_map(|path| SourceTree::read_source(path).ok()) else {
        return Vec::new();
    };
    let source = acctune_source::parse(Path::new(file), bytes, &ParseOptions::default());
    let regions = source.regions.into_iter().map(|region| {
        let function = region.function.map(|function| function.name).unwrap_or_default();
        (RemarkedRegion { function, line: region.line }, region.end_line)
    });
    regions.collect()
}
