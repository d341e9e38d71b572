//! Running the built program in its copy, and gathering what it wrote.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use acctune_process::{Command, Finished, Status};

use super::snapshot::{Snapshot, Stamp, calls_openacc, is_library};
use super::{Slot, copy, room};
use crate::answer::{Check, Run};
use crate::error::IoContext;
use crate::project::{Builder, patterns};
use crate::{Error, Result};

/// In bytes, over all of a run's files: how much is read to be compared.
const NAMED_FILES_LIMIT: u64 = 1 << 30;
const FOUND_FILES_LIMIT: u64 = 64 << 20;

/// In the workspace's folder.
pub(super) const STDIN_FILE: &str = "stdin";

const CHECK_DEADLINE: Duration = Duration::from_secs(600);

impl Slot {
    /// Has this slot run one of [`Project::input_lines`](crate::Project::input_lines), or with `None`
    /// the main one.
    pub fn use_input(&mut self, input: Option<usize>) {
        self.input = input;
    }

    /// Chooses the input that every slot of the workspace runs by default.
    pub fn set_main_input(&self, input: usize) {
        self.shared.main_input.store(input, Ordering::Relaxed);
    }

    /// The input that the next run gets.
    pub fn input(&self) -> usize {
        self.input.unwrap_or_else(|| self.shared.main_input.load(Ordering::Relaxed))
    }

    /// The command that runs the program on the workspace's target. Files that an earlier run
    /// wrote are put back first, so that every run starts alike. Hand the result to
    /// [`observe`](Self::observe).
    pub fn run_command(&mut self) -> Result<Command> {
        if self.built.is_none() {
            return Err(Error::input("there is no program to run, because it was not built"));
        }
        self.tidy()?;
        let project = &self.shared.project;
        let args = &project.args[self.input()];
        let relocate = |word: &String| self.shared.relocator.word(word, &self.root);
        // A shell opens the file, so that the command means the same on a node of a cluster.
        let stdin = self.shared.folder.path().join(STDIN_FILE);
        let opening = project.stdin.as_ref().map(|_| format!("exec <{}\n", stdin.display()));
        let shell = |line: &OsStr| {
            Command::shell(
                [opening.as_deref().unwrap_or_default().as_ref(), line].join(OsStr::new("")),
            )
        };
        let command = match &project.run {
            Some(run) if args.is_empty() => shell(&relocate(run)),
            Some(run) => shell(&relocate(&format!("{} \"$@\"", run.trim_end()))),
            None if opening.is_some() => {
                shell("exec \"$@\"".as_ref()).arg(self.root.join(self.program()?))
            }
            None => Command::new(self.root.join(self.program()?)),
        };
        let command = self.in_copy(command.args(args.iter().map(relocate)));
        Ok(self.shared.target.confine(command))
    }

    /// The run command as the user would type it in the project's root.
    pub fn run_line(&self) -> String {
        let project = &self.shared.project;
        let program = || format!("./{}", self.program().unwrap_or(Path::new("")).display());
        let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let start = project.run.clone().unwrap_or_else(|| quote(&program()));
        let words: Vec<_> = [start]
            .into_iter()
            .chain(project.given_args[self.input()].iter().map(|a| quote(a)))
            .collect();
        words.join(" ")
    }

    /// The program to run where no run command was given: the only one built with OpenACC.
    fn program(&self) -> Result<&Path> {
        if let Builder::Recipe(recipe) = &self.shared.project.builder {
            return Ok(&recipe.program);
        }
        let mut programs: Vec<_> = self.products.iter().filter(|path| !is_library(path)).collect();
        let offloads = |path: &&PathBuf| calls_openacc(&self.root.join(path));
        if programs.len() > 1 && programs.iter().any(offloads) {
            programs.retain(offloads);
        }
        match programs[..] {
            [program] => Ok(program),
            [] => Err(Error::input("the build makes only libraries; say what to run with --run")),
            [first, ..] => {
                let names: Vec<_> = programs.iter().map(|path| path.to_string_lossy()).collect();
                Err(Error::input(format!(
                    "the build makes several programs ({}); choose one, as in --run ./{}",
                    names.join(", "),
                    first.display()
                )))
            }
        }
    }

    /// Runs the program as it is, and observes it.
    pub fn run(&mut self, deadline: Option<Duration>) -> Result<Run> {
        let finished = self.run_command()?.deadline(deadline).run()?;
        self.observe(finished)
    }

    /// Adds to a finished run the files that it wrote and the verdict of the check command, and
    /// then puts the copy back as it was.
    pub fn observe(&mut self, finished: Finished) -> Result<Run> {
        if finished.status == Status::Interrupted {
            return Err(Error::interrupted());
        }
        let mut run = Run::from(finished);
        self.read_written_files(&mut run)?;
        match run.status {
            // A variant that runs away may have filled the disk itself.
            Status::TimedOut => {}
            Status::Exited(0) if run.files.is_empty() => {}
            Status::Exited(0) => room::check(&self.folder, "")?,
            _ => room::check(&self.folder, &String::from_utf8_lossy(&run.stderr))?,
        }
        if let (Some(check), Status::Exited(_)) = (&self.shared.project.answer.check, run.status) {
            run.check = Some(self.check(check, &run.stdout)?);
        }
        // Output that names the copy must not differ between slots.
        let root = regex::bytes::Regex::new(&regex::escape(&self.root.to_string_lossy()));
        let root = root.expect("an escaped path is a pattern");
        let texts = run.files.values_mut().filter(|text| !text.contains(&0));
        for text in texts.chain([&mut run.stdout, &mut run.stderr]).filter(|t| root.is_match(t)) {
            *text = root.replace_all(text, &b"."[..]).into_owned();
        }
        self.tidy()?;
        Ok(run)
    }

    fn read_written_files(&self, run: &mut Run) -> Result<()> {
        let named = self.shared.project.answer.files.as_deref().map(patterns).transpose()?;
        let is_answer = |path: &Path| match &named {
            Some(named) => named.matched_path_or_any_parents(path, false).is_ignore(),
            None => true,
        };

        let Some(built) = &self.built else { return Ok(()) };
        let mut room = if named.is_some() { NAMED_FILES_LIMIT } else { FOUND_FILES_LIMIT };
        let now = Snapshot::take(&self.root);
        for path in now.written_since(built).filter(|path| is_answer(path)) {
            let Stamp::File { len, .. } = now.0[path] else { continue };
            if len > room {
                run.unread_files.push(path.clone());
                continue;
            }
            room -= len;
            let (full, mut bytes) = (self.root.join(path), Vec::new());
            fs::File::open(&full)
                .and_then(|mut f| f.read_to_end(&mut bytes))
                .cannot("read", &full)?;
            run.files.insert(path.clone(), bytes);
        }
        Ok(())
    }

    fn check(&self, check: &str, stdout: &[u8]) -> Result<Check> {
        let saved = self.folder.join("stdout");
        fs::write(&saved, stdout).cannot("write", &saved)?;
        let script = format!("exec <\"$ACCTUNE_STDOUT\"\n{check}");
        let command = Command::shell(self.shared.relocator.word(script, &self.root));
        let command = self.in_copy(command).env("ACCTUNE_STDOUT", saved);
        let finished = command.deadline(CHECK_DEADLINE).run()?;
        match finished.status {
            Status::Interrupted => Err(Error::interrupted()),
            Status::Exited(0) => Ok(Check::Passed),
            Status::TimedOut => Ok(Check::Failed(acctune_process::ran_past(CHECK_DEADLINE))),
            status => Ok(Check::Failed(format!("{status}: {}", finished.tail(3)))),
        }
    }

    /// Undoes what runs have done to the copy since its build.
    pub(super) fn tidy(&mut self) -> Result<()> {
        let Some(built) = &self.built else { return Ok(()) };
        let now = Snapshot::take(&self.root);
        if now.0 == built.0 {
            return Ok(());
        }
        for path in now.0.keys().filter(|&path| !built.0.contains_key(path)) {
            copy::remove(&self.root.join(path)).cannot("remove", &self.root.join(path))?;
        }
        for (path, _) in built.0.iter().filter(|&(path, stamp)| now.0.get(path) != Some(stamp)) {
            let is_users = self.shared.project.tree.entries.contains_key(path);
            if let Some(text) = self.overlay.get(path) {
                self.write_source(path, text)?;
            } else if is_users && !self.products.contains(path) {
                copy::remove(&self.root.join(path)).cannot("remove", &self.root.join(path))?;
                self.shared.copy_entry(path, &self.root, &self.shims_folder())?;
            }
        }
        self.built = Some(Snapshot::take(&self.root));
        Ok(())
    }
}
