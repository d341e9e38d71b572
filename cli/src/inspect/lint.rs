//! `acctune lint`.

use std::io::IsTerminal;

use acctune_lint::{Code, Severity, lint};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::inputs::Inputs;
use super::{counted, excerpt};
use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Leave out findings of this code (repeatable, or separated by commas)
    #[arg(long, value_name = "CODE", value_delimiter = ',', hide_possible_values = true, value_parser = code_parser())]
    allow: Vec<Code>,
}

fn code_parser() -> impl TypedValueParser<Value = Code> {
    let by_name = |name: String| {
        Code::ALL.iter().copied().find(|code| code.name() == name).ok_or("unknown code")
    };
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.name())).try_map(by_name)
}

#[derive(Serialize)]
struct Document {
    schema_version: u32,
    findings: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    code: Code,
    severity: Severity,
    file: String,
    line: u32,
    message: String,
    help: String,
    kernel: Option<String>,
    #[serde(skip)]
    rendered: String,
}

pub fn run(Arguments { inputs, allow }: &Arguments, output: Output) -> anyhow::Result<Exit> {
    let colour = std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let by_file = inputs.each(|file, dialect| {
        let wanted =
            lint(file, dialect).into_iter().filter(|finding| !allow.contains(&finding.code));
        let entries = wanted.map(|finding| Entry {
            rendered: if output.json {
                String::new()
            } else {
                excerpt::render(file, &finding, colour)
            },
            code: finding.code,
            severity: finding.severity,
            file: file.path.display().to_string(),
            line: finding.line,
            kernel: finding.region.map(|at| file.regions[at].id()),
            message: finding.message,
            help: finding.help,
        });
        entries.collect::<Vec<_>>()
    })?;
    let files = counted(by_file.len(), "file");
    let document =
        Document { schema_version: 1, findings: by_file.into_iter().flatten().collect() };
    let count =
        |severity| document.findings.iter().filter(|entry| entry.severity == severity).count();
    output.emit(&document, || {
        let excerpts: String =
            document.findings.iter().map(|entry| format!("{}\n\n", entry.rendered)).collect();
        let [errors, warnings] = [Severity::Error, Severity::Warning]
            .map(|severity| counted(count(severity), severity.name()));
        format!("{excerpts}{errors} and {warnings} in {files}\n")
    })?;
    Ok(if count(Severity::Error) > 0 { Exit::Finding } else { Exit::Done })
}
