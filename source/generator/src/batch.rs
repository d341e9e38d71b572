//! Compiles many programs of one language as one file.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use acctune_process::{Command, Finished};
use anyhow::{anyhow, bail, ensure};
use regex::Regex;
use tempfile::TempDir;

use crate::apart;
use crate::costs::Costs;
use crate::lines::regex;
use crate::program::Language;
use crate::shuffle::{C_DECLARATIONS, FORTRAN_DECLARATIONS};

const DRIVER: &str = include_str!("driver.c");

/// Compiling takes most of a campaign's time. Addresses that are checked by calls save a third of it,
/// and undefined behaviour that traps with SIGILL, in place of a message, a third of the rest.
const HOST_FLAGS: &str = "-fopenacc -foffload=disable -fsanitize=address,undefined \
    -fno-sanitize=alignment,pointer-overflow,object-size,vptr -fsanitize-undefined-trap-on-error \
    --param asan-instrumentation-with-call-threshold=0 -fno-asynchronous-unwind-tables -pipe";

/// A GPU's machine may lack the sanitizers' libraries, and these checks need none. C ignores the
/// last, which is Fortran's.
const TRAPPING_FLAGS: &str = "-fopenacc -foffload=disable -fsanitize-undefined-trap-on-error \
    -fsanitize=bounds,null,integer-divide-by-zero -fcheck=bounds";

const APART_FLAGS: &str = "-O1 -fopenacc -foffload=disable -pipe";

const FORTRAN_FLAGS: [&str; 2] = ["-cpp", "-ffree-line-length-none"];

/// Ample for a compilation or a run on a machine that is busy with other work.
pub const DEADLINE: Duration = Duration::from_secs(900);

static SUFFIX: LazyLock<Regex> = LazyLock::new(|| regex(r"_q\b"));
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^batch\.\w+:(\d+):.*?([Ee]rror|sorry)"));

/// Where variants run.
#[derive(Clone, Debug)]
pub enum Target {
    /// On one thread, under GCC's sanitizers, in three orders of iterations.
    Host,
    /// On one thread, but under GCC's real runtime and with the memory and queues of `apart.c`.
    Apart,
    /// Built with these flags, which make GCC offload.
    Gpu { flags: String },
}

/// One program's text, ready for the compiler.
pub struct Version {
    pub text: String,
    /// It runs on the host whatever the target. If it fails, those up to the next such do not run.
    pub is_reference: bool,
    /// A value of `n` at which it should run for longer than anyone waits.
    pub huge: Option<String>,
}

/// Its digests, or why it has none.
pub type Outcome = Result<String, String>;

#[derive(Clone)]
pub struct Builder {
    flags: String,
    pub on_device: bool,
    pub costs: Arc<Costs>,
    pub driver: PathBuf,
    /// The folder with the plugin that stands in for a GPU's, if one does.
    pub stand_in: Option<PathBuf>,
}

impl Builder {
    /// Compiles the driver into `folder`.
    pub fn new(target: Target, folder: &Path) -> anyhow::Result<Self> {
        fs::write(folder.join("driver.c"), DRIVER)?;
        let built = Command::new("gcc")
            .dir(folder)
            .args(["-O2", "-c", "driver.c"])
            .deadline(DEADLINE)
            .run()?;
        ensure!(built.success(), "gcc cannot compile the driver: {}", built.tail(6));
        let (flags, on_device, stand_in) = match target {
            Target::Host => (HOST_FLAGS.to_owned(), false, None),
            Target::Apart => (APART_FLAGS.to_owned(), true, Some(apart::build(folder)?)),
            Target::Gpu { flags } => (flags, true, None),
        };
        let driver = folder.join("driver.o");
        Ok(Self { flags, on_device, driver, stand_in, costs: Arc::default() })
    }

    /// One for the host, to keep from a GPU the programs that are wrong themselves.
    pub fn for_screening(&self) -> Self {
        Self { flags: TRAPPING_FLAGS.to_owned(), on_device: false, ..self.clone() }
    }
}

pub struct Batch<'b> {
    pub builder: &'b Builder,
    folder: TempDir,
    language: Language,
    pub versions: &'b [Version],
    /// The versions that the program now holds.
    built: RefCell<BTreeSet<usize>>,
}

impl<'b> Batch<'b> {
    pub fn new(
        builder: &'b Builder,
        language: Language,
        versions: &'b [Version],
    ) -> anyhow::Result<Self> {
        Ok(Self {
            builder,
            folder: tempfile::tempdir()?,
            language,
            versions,
            built: RefCell::default(),
        })
    }

    /// The source of these versions, and the last line of each.
    fn source(&self, ids: &[usize]) -> (String, Vec<usize>) {
        let is_include = |line: &&str| line.starts_with("#include");
        let lines = |id: usize| self.versions[id].text.lines();
        let includes: BTreeSet<_> =
            ids.iter().flat_map(|&id| lines(id).filter(is_include)).collect();
        let mut text: String = includes.into_iter().map(|line| format!("{line}\n")).collect();
        text += &match self.language {
            Language::C => C_DECLARATIONS.to_owned(),
            Language::Cpp => format!("extern \"C\" {{\n{C_DECLARATIONS}}}\n"),
            Language::Fortran => FORTRAN_DECLARATIONS.to_owned(),
        };
        let (mut count, mut ends) = (text.lines().count(), Vec::new());
        for &id in ids {
            for line in lines(id).filter(|line| !is_include(line)) {
                text += &SUFFIX.replace_all(line, format!("_{id}"));
                text.push('\n');
                count += 1;
            }
            ends.push(count);
        }
        (text, ends)
    }

    /// The program, which holds at least these versions. All of them are known to compile.
    pub fn program_with(&self, ids: &[usize]) -> anyhow::Result<PathBuf> {
        if !ids.iter().all(|id| self.built.borrow().contains(id)) {
            self.rebuild(ids)?;
        }
        Ok(self.folder.path().join("batch"))
    }

    /// Makes the program of just these versions. All of them are known to compile.
    pub fn rebuild(&self, ids: &[usize]) -> anyhow::Result<()> {
        self.build(ids)?
            .map_err(|(failed, _)| anyhow!("a part of a batch fails: {}", failed.tail(6)))
    }

    /// Leaves `./batch`, or gives what the compiler said and the versions that it names.
    fn build(&self, ids: &[usize]) -> anyhow::Result<Result<(), (Finished, Vec<usize>)>> {
        let (name, (text, ends)) =
            (format!("batch.{}", self.language.extension()), self.source(ids));
        fs::write(self.folder.path().join(&name), text)?;
        let command =
            Command::new(self.language.compiler()).dir(self.folder.path()).deadline(DEADLINE);
        let command = command
            .args(self.builder.flags.split_whitespace())
            .args(["-w", "-fdiagnostics-plain-output"]);
        let command =
            command.args(self.language.is_fortran().then_some(FORTRAN_FLAGS).into_iter().flatten());
        let command =
            command.arg(name).arg(&self.builder.driver).args(["-rdynamic", "-o", "batch", "-lm"]);
        self.built.borrow_mut().clear();
        let finished = self.builder.costs.of("compiling", || command.run())?;
        if finished.success() {
            self.built.borrow_mut().extend(ids);
            return Ok(Ok(()));
        }
        let errors = finished.stderr_text().into_owned();
        let lines = ERROR.captures_iter(&errors).filter_map(|parts| parts[1].parse().ok());
        let named: BTreeSet<_> =
            lines.filter_map(|line| ids.get(ends.partition_point(|&end| end < line))).collect();
        Ok(Err((finished, named.into_iter().copied().collect())))
    }

    /// A version is blamed only if it fails by itself too, since one error may bring on others.
    pub fn build_those_that_compile(
        &self,
        outcomes: &mut [Option<Outcome>],
    ) -> anyhow::Result<Vec<usize>> {
        let mut ids: Vec<_> = (0..self.versions.len()).collect();
        while let Err((finished, named)) = self.build(&ids)? {
            let count = ids.len();
            if self.build(&[])?.is_err() {
                bail!("{} builds no program: {}", self.language.compiler(), finished.tail(6));
            }
            for suspects in [named, ids.clone()] {
                self.blame(&suspects, outcomes)?;
                ids.retain(|&id| outcomes[id].is_none());
                if ids.len() < count {
                    break;
                }
            }
            ensure!(
                ids.len() < count,
                "programs that compile apart do not together; does each global name end in `_q`? {}",
                finished.tail(6)
            );
        }
        Ok(ids)
    }

    /// Halves the suspects until each that fails is alone.
    fn blame(&self, suspects: &[usize], outcomes: &mut [Option<Outcome>]) -> anyhow::Result<()> {
        let Err((finished, _)) = self.build(suspects)? else { return Ok(()) };
        if let [id] = suspects {
            outcomes[*id] =
                Some(Err(format!("it does not compile: {}", first_complaint(&finished))));
            return Ok(());
        }
        let (first, second) = suspects.split_at(suspects.len() / 2);
        self.blame(first, outcomes)?;
        self.blame(second, outcomes)
    }
}

pub fn first_complaint(finished: &Finished) -> String {
    let text = finished.stderr_text();
    let telling =
        |line: &&str| ["rror", "ERROR", "libgomp", "sorry"].iter().any(|word| line.contains(word));
    text.lines().find(telling).map_or_else(|| text.trim().to_owned(), str::to_owned)
}
