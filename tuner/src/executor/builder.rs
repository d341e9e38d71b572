//! Builds copies of the project, each starting from what an earlier build left.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use acctune_toolchain::{Build, BuildOptions, Overlay, Project, Slot, Target, Workspace};

use crate::Error;
use crate::parallel::lock;

/// More would gain little, and the time of a build alone would say too little of one among many.
const MOST_COMPILERS: usize = 6;

pub struct Builder {
    idle: Mutex<Vec<Slot>>,
    workspace: Workspace,
    /// They are shared among the builds that are under way.
    jobs: usize,
    under_way: AtomicUsize,
}

/// A built copy, which goes back to its builder on drop.
pub struct Built<'a> {
    /// Which variants and settings it holds, in the same words in every run.
    pub name: String,
    /// Its runs may skip the driver's compiler, which is serial, and have `ptxas` make the same code
    /// on all cores. The program as written and the patch are also run without this.
    pub starts_quickly: bool,
    slot: Option<Slot>,
    idle: &'a Mutex<Vec<Slot>>,
}

impl Builder {
    pub fn new(
        project: &Project,
        scratch: &Path,
        target: Target,
        jobs: usize,
    ) -> Result<Self, Error> {
        let workspace = Workspace::new(project, scratch, target)?;
        Ok(Self { idle: Mutex::default(), workspace, jobs, under_way: AtomicUsize::new(0) })
    }

    pub fn folder(&self) -> &Path {
        self.workspace.folder()
    }

    /// The inner error is the log of a build that failed.
    pub fn build(
        &self,
        name: &str,
        overlay: &Overlay,
        options: &BuildOptions,
    ) -> Result<Result<Built<'_>, String>, Error> {
        let slot = lock(&self.idle).pop().unwrap_or_else(|| self.workspace.slot());
        let mut built =
            Built { name: name.into(), starts_quickly: false, slot: Some(slot), idle: &self.idle };
        let under_way = self.under_way.fetch_add(1, Ordering::Relaxed) + 1;
        let compilers = (self.jobs / under_way).min(MOST_COMPILERS);
        let outcome = built.build(overlay, &BuildOptions { compilers, ..options.clone() });
        self.under_way.fetch_sub(1, Ordering::Relaxed);
        if let Build::Failed { log } = outcome? {
            return Ok(Err(log));
        }
        let settings = &options.settings;
        let flags = built.compiler().map(|compiler| compiler.settings_flags(settings));
        let compiler = settings.compiler.as_ref().map(ToString::to_string);
        for word in compiler.into_iter().chain(flags.unwrap_or_default()) {
            built.name += &format!(" {word}");
        }
        Ok(Ok(built))
    }
}

impl Deref for Built<'_> {
    type Target = Slot;

    fn deref(&self) -> &Slot {
        self.slot.as_ref().expect("the slot stays until the drop")
    }
}

impl DerefMut for Built<'_> {
    fn deref_mut(&mut self) -> &mut Slot {
        self.slot.as_mut().expect("the slot stays until the drop")
    }
}

impl Drop for Built<'_> {
    fn drop(&mut self) {
        lock(self.idle).extend(self.slot.take());
    }
}

/// The lines of a build's log that tell most: from its first error on, and its last line.
pub fn gist(log: &str) -> String {
    const LINES: usize = 12;
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_error = |line: &&str| {
        ["error", "Error", "undefined reference"].iter().any(|word| line.contains(word))
    };
    // gfortran prints the place and an excerpt before the word.
    let first = lines.iter().position(is_error).map_or(usize::MAX, |first| first.saturating_sub(4));
    let first = first.min(lines.len().saturating_sub(LINES));
    let last = lines.last().filter(|_| first + LINES < lines.len());
    lines[first..].iter().take(LINES).chain(last).copied().collect::<Vec<_>>().join("\n")
}
