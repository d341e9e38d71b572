//! Describing a program to start.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fmt, io};

use crate::{Child, Finished};

/// Far more than a program's answer or a build's log, and harmless on any node.
const OUTPUT_LIMIT: usize = 64 << 20;

/// A program could not be started.
#[derive(Debug, thiserror::Error)]
#[error("cannot start `{program}`: {cause}")]
pub struct Error {
    pub program: String,
    pub cause: io::Error,
}

impl Error {
    pub fn is_not_found(&self) -> bool {
        self.cause.kind() == io::ErrorKind::NotFound
    }
}

/// A program and how to run it. By default stdin is empty, both outputs are captured, and there is
/// no deadline.
#[derive(Clone, Debug)]
#[must_use]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    env: BTreeMap<OsString, Option<OsString>>,
    dir: Option<PathBuf>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) output_limit: usize,
    pub(crate) interruptible: bool,
    inherit: bool,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            env: BTreeMap::new(),
            dir: None,
            deadline: None,
            output_limit: OUTPUT_LIMIT,
            interruptible: true,
            inherit: false,
        }
    }

    /// Runs a command line that the user wrote. Further arguments become `$1` and so on.
    pub fn shell(script: impl AsRef<OsStr>) -> Self {
        Self::new("/bin/sh").arg("-c").arg(script).arg("sh")
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().into());
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), Some(value.as_ref().into()));
        self
    }

    pub fn envs(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        variables.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), None);
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().into());
        self
    }

    /// How long the child may run, not counting time in which acctune is suspended.
    pub fn deadline(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.deadline = limit.into();
        self
    }

    /// How many bytes of each stream to keep: half from its start and half from its end.
    pub fn output_limit(mut self, bytes: usize) -> Self {
        self.output_limit = bytes;
        self
    }

    /// Hands the child our own stdin, stdout and stderr.
    pub fn inherit_streams(mut self) -> Self {
        self.inherit = true;
        self
    }

    /// For cleaning up: the child starts and goes on even after an interrupt.
    pub fn uninterruptible(mut self) -> Self {
        self.interruptible = false;
        self
    }

    pub fn get_program(&self) -> &OsStr {
        &self.program
    }

    pub fn get_args(&self) -> &[OsString] {
        &self.args
    }

    /// The changes to our own environment; `None` removes a variable.
    pub fn get_envs(&self) -> impl Iterator<Item = (&OsStr, Option<&OsStr>)> {
        self.env.iter().map(|(name, value)| (name.as_os_str(), value.as_deref()))
    }

    pub fn get_dir(&self) -> Option<&Path> {
        self.dir.as_deref()
    }

    pub fn get_deadline(&self) -> Option<Duration> {
        self.deadline
    }

    pub fn spawn(&self) -> Result<Child, Error> {
        Child::start(self).map_err(|cause| {
            let cause = match &self.dir {
                Some(dir) if !dir.is_dir() => {
                    io::Error::other(format!("there is no folder {}", dir.display()))
                }
                _ => cause,
            };
            Error { program: self.program.to_string_lossy().into_owned(), cause }
        })
    }

    pub fn run(&self) -> Result<Finished, Error> {
        self.spawn().map(Child::wait)
    }

    pub(crate) fn to_std(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args);
        if let Some(dir) = &self.dir {
            // Makefiles read `$(PWD)`, which would otherwise still name our own folder.
            command.current_dir(dir).env("PWD", std::path::absolute(dir).as_ref().unwrap_or(dir));
        }
        for (name, value) in self.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if !self.inherit {
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        command
    }
}

/// The program and its arguments, for a message.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = std::iter::once(&self.program).chain(&self.args);
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        let line = shlex::Quoter::new().allow_nul(true).join(words.iter().map(AsRef::as_ref));
        f.write_str(&line.unwrap_or_default())
    }
}
