//! The compiler calls that a build made.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::project::normalise;
use crate::{Compiler, Language};

/// How one source file is compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileCommand {
    /// From the root. A build may compile a file that it generated.
    pub file: PathBuf,
    pub driver: PathBuf,
    /// `None` for a family that acctune does not know.
    pub compiler: Option<Compiler>,
    /// Where the compiler ran: an absolute path in the slot.
    pub directory: PathBuf,
    /// The arguments without input files, `-c` and `-o`.
    pub flags: Vec<String>,
    /// Whether the flags switch OpenACC on.
    pub openacc: bool,
}

/// Options whose value is the next argument.
const WITH_VALUE: [&str; 18] = [
    "-o", "-I", "-D", "-U", "-L", "-l", "-J", "-x", "-MF", "-MT", "-MQ", "-include", "-imacros",
    "-isystem", "-iquote", "-module", "-Xlinker", "-tp",
];

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub succeeded: bool,
    pub directory: PathBuf,
    pub driver: PathBuf,
    pub openacc: bool,
    /// Absolute.
    pub sources: Vec<PathBuf>,
    pub flags: Vec<String>,
}

impl Call {
    pub fn new(directory: PathBuf, driver: PathBuf, arguments: &[String], openacc: bool) -> Self {
        // Build tools put long command lines into a file.
        let expand = |argument: &String| {
            let text = fs::read_to_string(directory.join(argument.strip_prefix('@')?)).ok()?;
            shlex::split(&text)
        };
        let mut arguments = arguments.iter().flat_map(|a| expand(a).unwrap_or(vec![a.clone()]));
        let (mut sources, mut flags) = (Vec::new(), Vec::new());
        while let Some(argument) = arguments.next() {
            if argument == "-o" {
                arguments.next();
            } else if WITH_VALUE.contains(&argument.as_str()) {
                flags.extend([argument].into_iter().chain(arguments.next()));
            } else if argument.starts_with('-') {
                flags.extend(Some(argument).filter(|flag| flag != "-c"));
            } else if Language::of(Path::new(&argument)).is_some() {
                let source = directory.join(argument);
                sources.push(fs::canonicalize(&source).unwrap_or_else(|_| normalise(&source)));
            }
        }
        Self { succeeded: true, directory, driver, openacc, sources, flags }
    }

    /// Reads what the shims recorded, oldest first.
    pub fn read_all(calls: &Path) -> Vec<Self> {
        let entries = fs::read_dir(calls).into_iter().flatten().flatten();
        let mut records: Vec<_> =
            entries.map(|e| (e.metadata().and_then(|m| m.modified()).ok(), e.path())).collect();
        records.sort();
        let mut all = Vec::new();
        for (_, record) in records {
            let bytes = fs::read(record).unwrap_or_default();
            let fields: Vec<_> =
                String::from_utf8_lossy(&bytes).split('\0').map(Into::into).collect();
            let mut rest: &[String] = &fields;
            while let [status, directory, driver, openacc, count, tail @ ..] = rest
                && let Some((arguments, tail)) =
                    count.parse().ok().and_then(|n| tail.split_at_checked(n))
            {
                let call =
                    Self::new(directory.into(), driver.into(), arguments, !openacc.is_empty());
                all.push(Self { succeeded: status == "0", ..call });
                rest = tail;
            }
        }
        all
    }

    /// Reads a `compile_commands.json`.
    pub fn read_database(path: &Path) -> Vec<Self> {
        #[derive(Deserialize)]
        struct ListedCommand {
            directory: PathBuf,
            command: Option<String>,
            arguments: Option<Vec<String>>,
        }
        let text = fs::read(path).unwrap_or_default();
        let entries: Vec<ListedCommand> = serde_json::from_slice(&text).unwrap_or_default();
        let calls = entries.into_iter().filter_map(|entry| {
            let words = entry.arguments.or_else(|| shlex::split(&entry.command?))?;
            let (driver, arguments) = words.split_first()?;
            let openacc = arguments.iter().any(|a| a == "-fopenacc" || a.starts_with("-acc"));
            Some(Self::new(entry.directory, driver.into(), arguments, openacc))
        });
        calls.collect()
    }

    /// One command for each source under `root`, but for the probes of `configure` and CMake.
    pub fn commands(&self, root: &Path, compiler: Option<&Compiler>) -> Vec<CompileCommand> {
        let files = self.sources.iter().filter_map(|source| source.strip_prefix(root).ok());
        let files = files.filter(|file| !is_probe(file)).map(|file| CompileCommand {
            file: file.into(),
            driver: self.driver.clone(),
            compiler: compiler.cloned(),
            directory: self.directory.clone(),
            flags: self.flags.clone(),
            openacc: self.openacc,
        });
        files.collect()
    }
}

pub(super) fn is_probe(path: &Path) -> bool {
    let in_probe_folder = path.iter().any(|part| part == "CMakeFiles" || part == "meson-private");
    // Ninja builds keep preprocessed Fortran in a target's own folder there.
    let in_target_folder = path.iter().any(|part| {
        let part = part.to_string_lossy();
        part.ends_with(".dir") && !part.starts_with("cmTC_")
    });
    in_probe_folder && !in_target_folder || path.file_stem().is_some_and(|stem| stem == "conftest")
}
