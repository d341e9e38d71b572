//! Builds copies of the project, each starting from what an earlier build left.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use acctune_toolchain::{Build, BuildOptions, Overlay, Project, Slot, Target, Workspace};

use crate::Error;
use crate::gpu::Leaving;
use crate::parallel::lock;

/// More would gain little, and the time of a build alone would say too little of one among many.
const MOST_COMPILERS: usize = 12;

pub struct Builder {
    copies: Arc<Copies>,
    /// Each overlay that was asked for, by its hash, with the thread that builds it ahead.
    asked: Mutex<HashMap<u64, Option<JoinHandle<()>>>>,
}

/// The copies that are not in use, each after the program that still has to end in it. The last is next.
type Idle = Mutex<Vec<(Option<Leaving>, Slot)>>;

struct Copies {
    idle: Idle,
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
    /// Its last run, if that is still ending. The next whole run waits for it, as does a build in this copy.
    pub leaving: Option<Leaving>,
    slot: Option<Slot>,
    idle: &'a Idle,
}

impl Builder {
    pub fn new(
        project: &Project,
        scratch: &Path,
        target: Target,
        jobs: usize,
    ) -> Result<Self, Error> {
        let workspace = Workspace::new(project, scratch, target)?;
        let copies = Copies { idle: Mutex::default(), workspace, jobs, under_way: 0.into() };
        Ok(Self { copies: copies.into(), asked: Mutex::default() })
    }

    pub fn folder(&self) -> &Path {
        self.copies.workspace.folder()
    }

    /// The inner error is the log of a build that failed.
    pub fn build(
        &self,
        name: &str,
        overlay: &Overlay,
        options: &BuildOptions,
    ) -> Result<Result<Built<'_>, String>, Error> {
        let ahead = lock(&self.asked).insert(hash(overlay), None);
        ahead.flatten().into_iter().for_each(await_build);
        self.copies.build(name, overlay, options)
    }

    /// Waits until the trials that are still ending have given their memory on the GPU back.
    pub fn await_leaving(&self) {
        let leaving: Vec<_> = lock(&self.copies.idle).iter_mut().map(|it| it.0.take()).collect();
        drop(leaving);
    }

    /// Starts on a build that is likely to be wanted, unless it was made before. [`Self::build`] then
    /// finds it in the cache, or meets its failure again and reports it.
    pub fn build_ahead(&self, overlay: Overlay, options: BuildOptions) {
        let copies = self.copies.clone();
        lock(&self.asked).entry(hash(&overlay)).or_insert_with(|| {
            Some(std::thread::spawn(move || {
                acctune_process::give_way();
                _ = copies.build("ahead", &overlay, &options);
            }))
        });
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        lock(&self.asked).drain().filter_map(|(_, ahead)| ahead).for_each(await_build);
    }
}

fn hash(overlay: &Overlay) -> u64 {
    let mut hasher = DefaultHasher::new();
    overlay.hash(&mut hasher);
    hasher.finish()
}

fn await_build(thread: JoinHandle<()>) {
    // Whatever went wrong there happens again if the build is needed.
    _ = thread.join();
}

impl Copies {
    fn build(
        &self,
        name: &str,
        overlay: &Overlay,
        options: &BuildOptions,
    ) -> Result<Result<Built<'_>, String>, Error> {
        let (leaving, slot) =
            lock(&self.idle).pop().unwrap_or_else(|| (None, self.workspace.slot()));
        drop(leaving);
        let mut built = Built {
            name: name.into(),
            starts_quickly: false,
            leaving: None,
            slot: Some(slot),
            idle: &self.idle,
        };
        let under_way = self.under_way.fetch_add(1, Ordering::Relaxed) + 1;
        // A build also links, on one core, so each may start twice its share.
        let compilers = (2 * self.jobs / under_way).min(self.jobs).min(MOST_COMPILERS);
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
        let (mut idle, leaving) = (lock(self.idle), self.leaving.take());
        let place = if leaving.is_some() { 0 } else { idle.len() };
        idle.insert(place, (leaving, self.slot.take().expect("the slot stays until the drop")));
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

#[test]
fn what_is_built_ahead_is_built_once() {
    let (folder, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let program =
        |name: &str| format!("int {name};\nint main(void) {{\n#pragma acc serial\n;\n}}\n");
    std::fs::write(folder.path().join("p.c"), program("first")).unwrap();
    let options = acctune_toolchain::ProjectOptions {
        build: Some("gcc -fopenacc p.c -o app && echo built".into()),
        run: Some("./app".into()),
        ..Default::default()
    };
    let project = Project::resolve(&options, folder.path()).unwrap();
    let builder = Builder::new(&project, scratch.path(), Target::Host, 1).unwrap();
    let overlay = |name| Overlay::from([("p.c".into(), program(name).into_bytes())]);
    let log = |name| {
        let built = builder.build(name, &overlay(name), &BuildOptions::default()).unwrap();
        built.map(|built| built.build_log().to_owned())
    };
    assert_eq!(log("unforeseen"), Ok("built\n".into()));
    builder.build_ahead(overlay("foreseen"), BuildOptions::default());
    assert_eq!(log("foreseen"), Ok(String::new()));
    builder.build_ahead(overlay("not a name"), BuildOptions::default());
    assert!(log("not a name").unwrap_err().contains("error"));
}
