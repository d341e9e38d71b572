//! `acctune toolchains`

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use acctune_cuda::{Assembler, Cupti, find_assemblers, find_cupti};
use acctune_toolchain::{Compiler, find_compilers};
use serde::Serialize;

use super::{Document, install};
use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install one version of NVIDIA's ptxas and CUPTI into your data folder
    Install(install::Arguments),
}

#[derive(Serialize)]
struct Toolchains {
    compilers: Vec<FoundCompiler>,
    assemblers: Vec<Assembler>,
    cupti: Vec<Cupti>,
}

#[derive(Serialize)]
struct FoundCompiler {
    family: String,
    version: String,
    offloads: bool,
    /// By language.
    drivers: BTreeMap<String, PathBuf>,
}

impl From<Compiler> for FoundCompiler {
    fn from(Compiler { family, version, offloads, drivers }: Compiler) -> Self {
        let drivers = drivers.into_iter().map(|(language, path)| (language.to_string(), path));
        Self { family: family.to_string(), version, offloads, drivers: drivers.collect() }
    }
}

pub fn run(arguments: Arguments, output: Output) -> anyhow::Result<Exit> {
    if let Some(Command::Install(arguments)) = arguments.command {
        return install::run(arguments, output);
    }
    let compilers = find_compilers().into_iter().map(FoundCompiler::from).collect();
    let found = Toolchains { compilers, assemblers: find_assemblers(), cupti: find_cupti() };
    output.emit(&Document::new(&found), || found.text())?;
    Ok(Exit::Done)
}

impl Toolchains {
    fn text(&self) -> String {
        let compilers = self.compilers.iter().map(|compiler| {
            let languages: Vec<_> = compiler.drivers.keys().map(String::as_str).collect();
            let driver = compiler.drivers.values().next().cloned().unwrap_or_default();
            let limit = if compiler.offloads { "" } else { "; host only" };
            let FoundCompiler { family, version, .. } = compiler;
            format!("{family} {version}  {}  ({}{limit})", driver.display(), languages.join(", "))
        });
        let assemblers = self
            .assemblers
            .iter()
            .map(|ptxas| format!("{}  {}", ptxas.version, ptxas.path.display()));
        let cupti = self.cupti.iter().map(|cupti| {
            let limit = if cupti.has_range_profiler() { "" } else { "  (times only, no counters)" };
            format!("{}  {}{limit}", cupti.version, cupti.path.display())
        });
        let sections: [(&str, Vec<String>); 3] = [
            ("Compilers", compilers.collect()),
            ("Assemblers (ptxas)", assemblers.collect()),
            ("CUPTI", cupti.collect()),
        ];
        let mut text = String::new();
        for (title, lines) in sections {
            let lines = if lines.is_empty() { "none found".into() } else { lines.join("\n  ") };
            let _ = writeln!(text, "{title}\n  {lines}");
        }
        text + "\n`acctune toolchains install 12.4` adds a CUDA version; `acctune doctor` checks them.\n"
    }
}
