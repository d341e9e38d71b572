//! `acctune lint`.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::PathBuf;

use acctune_lint::{Code, Coverage, Draft, Finding, ProgramFaults, ProgramReader, Severity, fix};
use acctune_results::{FileChange, patch};
use acctune_source::SourceFile;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::files::{Input, Standing};
use super::inputs::Inputs;
use super::migrate::patch_path;
use super::{counted, excerpt, sarif};
use crate::exit::Exit;
use crate::output::{Output, write_stdout};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Leave out findings of this code (repeatable, or separated by commas)
    #[arg(long, value_name = "CODE", value_delimiter = ',', hide_possible_values = true, value_parser = code_parser())]
    allow: Vec<Code>,
    /// Print a patch with the cures that are certain, and the findings on stderr
    #[arg(long, conflicts_with = "format")]
    fix: bool,
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For code scanning
    Sarif,
}

fn code_parser() -> impl TypedValueParser<Value = Code> {
    let by_name = |name: String| Code::named(&name).ok_or("unknown code");
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.name())).try_map(by_name)
}

#[derive(Serialize)]
struct Document {
    schema_version: u32,
    findings: Vec<ListedFinding>,
    regions: Coverage,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct ListedFinding {
    code: Code,
    severity: Severity,
    file: String,
    line: u32,
    message: String,
    help: String,
    kernel: Option<String>,
    fixable: bool,
    #[serde(skip)]
    rendered: String,
    #[serde(skip)]
    sarif: serde_json::Value,
}

/// What is kept of a file once it is linted.
struct Linted {
    path: PathBuf,
    standing: Standing,
    entries: Vec<ListedFinding>,
    coverage: Coverage,
    patch: Vec<u8>,
    cured: usize,
}

impl Arguments {
    /// Each file is linted while the program is being read, and read again if that has faults in it.
    fn lint_all(&self, format: Format) -> anyhow::Result<Vec<Linted>> {
        let mut files = self.inputs.files(true)?;
        let (mut reader, none) = (ProgramReader::default(), ProgramFaults::none());
        let alone = |file: &SourceFile, input: &Input| {
            let draft = Draft::of(file, input.reader.dialect);
            let linted = self.examine(draft.complete(&none, file), file, input, format);
            (linted, (file.path.clone(), draft))
        };
        let (mut linted, drafts): (Vec<_>, HashMap<_, _>) =
            files.each(alone, |file| reader.add(file))?.into_iter().unzip();
        let faults = reader.finish(files.is_whole);
        files.all.retain(|input| faults.concerns(input.shown()));
        let together = |file: &SourceFile, input: &Input| {
            self.examine(drafts[&file.path].complete(&faults, file), file, input, format)
        };
        for again in files.each(together, |_| {})? {
            if let Some(first) = linted.iter_mut().find(|first| first.path == again.path) {
                *first = again;
            }
        }
        linted.retain(|file| file.standing != Standing::Plain || !file.entries.is_empty());
        Ok(linted)
    }

    fn examine(
        &self,
        mut findings: Vec<Finding>,
        file: &SourceFile,
        input: &Input,
        format: Format,
    ) -> Linted {
        let dialect = input.reader.dialect;
        let here = std::env::current_dir().unwrap_or_default();
        let is_terminal = if self.fix {
            std::io::stderr().is_terminal()
        } else {
            std::io::stdout().is_terminal()
        };
        let colour = is_terminal && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
        // A file without directives is read only for what it does to the others' data.
        findings.retain(|it| input.standing != Standing::Plain || it.code != Code::Malformed);
        findings.retain(|finding| !self.allow.contains(&finding.code));
        let fixed = self.fix.then(|| fix(file, dialect, &findings)).flatten();
        let path = patch_path(&file.path, &here);
        let entry = |finding: Finding| ListedFinding {
            rendered: match format {
                Format::Text => excerpt::render(file, &finding, colour),
                _ => String::new(),
            },
            sarif: match format {
                Format::Sarif => sarif::result(
                    file,
                    file.path.strip_prefix(&here).unwrap_or(&file.path),
                    &finding,
                ),
                _ => serde_json::Value::Null,
            },
            code: finding.code,
            severity: finding.severity,
            file: file.path.display().to_string(),
            line: finding.line,
            kernel: finding.region.map(|at| file.regions[at].id()),
            fixable: !finding.fix.is_empty(),
            message: finding.message,
            help: finding.help,
        };
        Linted {
            path: file.path.clone(),
            standing: input.standing,
            entries: findings.into_iter().map(entry).collect(),
            coverage: Coverage::of(file),
            cured: fixed.as_ref().map_or(0, |fixed| fixed.cured),
            patch: fixed.map_or(Vec::new(), |fixed| {
                patch([FileChange { path: &path, old: &file.bytes, new: &fixed.bytes }])
            }),
        }
    }
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let format = match (arguments.format, output.json) {
        (Some(Format::Text), true) => {
            return Err(Exit::Usage.because("--json and --format text disagree; give one of them"));
        }
        (Some(format), _) => format,
        (None, true) => Format::Json,
        (None, false) => Format::Text,
    };
    let files = arguments.lint_all(format)?;
    let patch: Vec<u8> = files.iter().flat_map(|file| &file.patch).copied().collect();
    let (count, cured) = (files.len(), files.iter().map(|file| file.cured).sum());
    let document = Document {
        schema_version: 1,
        regions: files.iter().map(|file| file.coverage).sum(),
        findings: files.into_iter().flat_map(|file| file.entries).collect(),
        patch: arguments.fix.then(|| String::from_utf8_lossy(&patch).into_owned()),
    };
    let failed = document.findings.iter().any(|entry| entry.severity == Severity::Error);
    let json = Output { json: true };
    match format {
        Format::Json => json.emit(&document, String::new)?,
        Format::Sarif => {
            let results = document.findings.into_iter().map(|entry| entry.sarif).collect();
            json.emit(&sarif::log(results), String::new)?;
        }
        Format::Text if arguments.fix => {
            write_stdout(&patch)?;
            eprint!("{}", text(&document, count));
            match cured {
                0 => eprintln!("no finding has a cure that is certain"),
                _ => eprintln!(
                    "the patch cures {}; apply it with `patch -p1`",
                    counted(cured, "finding")
                ),
            }
        }
        Format::Text => write_stdout(text(&document, count).as_bytes())?,
    }
    Ok(if failed { Exit::Finding } else { Exit::Done })
}

fn text(document: &Document, files: usize) -> String {
    let findings = &document.findings;
    let mut text: String = findings.iter().map(|entry| format!("{}\n\n", entry.rendered)).collect();
    let Coverage { checked, not_understood, not_compiled } = document.regions;
    text += &format!("{} checked", counted(checked, "region"));
    if not_understood > 0 {
        text += &format!(", {not_understood} not understood in full (`acctune list` says why)");
    }
    if not_compiled > 0 {
        text += &format!(", {not_compiled} not compiled under these flags (set macros with -D)");
    }
    let fixable = findings.iter().filter(|entry| entry.fixable).count();
    if fixable > 0 && document.patch.is_none() {
        text += &format!("\n--fix prints a patch for {}", counted(fixable, "finding"));
    }
    let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| {
        counted(findings.iter().filter(|entry| entry.severity == severity).count(), severity.name())
    });
    text + &format!("\n{errors} and {warnings} in {}\n", counted(files, "file"))
}
