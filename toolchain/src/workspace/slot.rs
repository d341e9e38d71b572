//! One copy of the project, and bringing it from one variant to the next.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use acctune_process::Command;

use super::attempt::Attempt;
use super::log::first_error;
use super::snapshot::{Snapshot, is_library};
use super::{Build, BuildOptions, CompileCommand, Overlay, Shared, copy, lock, room};
use crate::error::IoContext;
use crate::project::{Builder, TreeItem, normalise, stays_inside};
use crate::{Compiler, Error, Result};

/// An independent copy of the project. It builds or runs one thing at a time; use several slots
/// to do more at once.
pub struct Slot {
    pub(super) shared: Arc<Shared>,
    pub(super) folder: PathBuf,
    pub(super) root: PathBuf,
    /// What the objects in the copy were compiled with; `None` if they cannot be trusted.
    toolchain: Option<String>,
    pub(super) overlay: Overlay,
    /// Files changed since the last build that succeeded.
    pub(super) pending: BTreeSet<PathBuf>,
    /// The programs and shared libraries built since the copy was fresh.
    pub(super) products: Vec<PathBuf>,
    pub(super) commands: Vec<CompileCommand>,
    /// The sources outside the copy that the user's build compiled.
    pub(super) outside: BTreeSet<PathBuf>,
    /// Whether the user's build goes through the shims.
    pub(super) intercepted: bool,
    /// The copy as the last build left it; `None` if that failed.
    pub(super) built: Option<Snapshot>,
    /// In place of the workspace's main input, until the next build.
    pub(super) input: Option<usize>,
    log: String,
}

impl Slot {
    pub(super) fn new(shared: Arc<Shared>, number: usize) -> Self {
        let folder = shared.folder.path().join(number.to_string());
        Self {
            shared,
            root: folder.join("tree"),
            folder,
            toolchain: None,
            overlay: Overlay::new(),
            pending: BTreeSet::new(),
            products: Vec::new(),
            commands: Vec::new(),
            outside: BTreeSet::new(),
            intercepted: false,
            built: None,
            input: None,
            log: String::new(),
        }
    }

    /// The copy's counterpart of the project's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// How each source file was compiled. It is empty before the first build, and where the build
    /// calls its compiler by a full path and leaves no `compile_commands.json`.
    pub fn compile_commands(&self) -> &[CompileCommand] {
        &self.commands
    }

    /// The compiler of the OpenACC sources. That of a user's build is known once it has run.
    pub fn compiler(&self) -> Option<&Compiler> {
        let mut used = self.commands.iter().filter(|command| command.openacc);
        used.find_map(|command| command.compiler.as_ref()).or(self.shared.compiler.as_ref())
    }

    /// The programs and shared libraries that were built, as absolute paths.
    pub fn binaries(&self) -> Vec<PathBuf> {
        self.products.iter().map(|product| self.root.join(product)).collect()
    }

    /// What the last build printed: nothing, if it came from the cache.
    pub fn build_log(&self) -> &str {
        &self.log
    }

    /// Builds the project with `overlay` in place of any earlier one, compiling only what changed.
    pub fn build(&mut self, overlay: &Overlay, options: &BuildOptions) -> Result<Build> {
        let shared = self.shared.clone();
        self.tidy()?;
        (self.built, self.input) = (None, None);
        let toolchain = self.toolchain_key(options);
        let key = |slot: &Self| slot.cache_key(&toolchain, overlay);
        // A build may make more than programs, so only one that acctune does itself, or that has
        // run in this copy, can be skipped.
        let own_build = matches!(shared.project.builder, Builder::Recipe(_));
        let trusted = self.toolchain.take();
        let warm = trusted.is_some() && !self.products.is_empty();
        if warm {
            self.apply(overlay)?;
        } else {
            self.start_afresh(overlay, options)?;
        }
        let cached = (warm || own_build && !self.commands.is_empty())
            .then(|| lock(&shared.cache).restore(key(self), &self.root));
        if cached.flatten().is_some() {
            (self.toolchain, self.log) = (trusted.filter(|_| warm), String::new());
            self.built = Some(Snapshot::take(&self.root));
            return Ok(Build::Built);
        }
        if warm
            && (trusted != Some(toolchain.clone()) || shared.always_clean.load(Ordering::Relaxed))
        {
            self.start_afresh(overlay, options)?;
        }
        let temporary = self.folder.join("tmp");
        fs::create_dir_all(&temporary).cannot("create", &temporary)?;
        let mut attempt = Attempt::new(options.deadline, temporary);
        let outcome = match &shared.project.builder {
            Builder::Recipe(recipe) => self.compile(recipe, options, &mut attempt)?,
            Builder::Command(command) => self.make(command, overlay, options, &mut attempt)?,
        };
        // The user knows their files by their paths from the root.
        self.log = attempt.log.replace(&format!("{}/", self.root.display()), "");
        self.toolchain = Some(toolchain.clone()).filter(|_| !attempt.cut_short);
        if let Err(why) = outcome {
            room::check(&self.folder, &self.log)?;
            let cause = first_error(&self.log).map(|cause| format!(": {cause}"));
            let log = format!("{}\n{why}{}", self.log.trim_end(), cause.unwrap_or_default());
            return Ok(Build::Failed { log: log.trim_start().into() });
        }
        self.pending.clear();
        lock(&shared.cache).store(key(self), &self.root, &self.products);
        self.built = Some(Snapshot::take(&self.root));
        Ok(Build::Built)
    }

    fn toolchain_key(&self, options: &BuildOptions) -> String {
        let BuildOptions { settings, flags, link_flags, .. } = options;
        // Settings for which the compiler has no flag do not change a build.
        let callable = self.shared.drivers.iter().filter_map(|driver| driver.compiler.as_ref());
        let compilers = self.shared.compiler.iter().chain(callable);
        let effects: BTreeSet<_> = compilers.map(|c| c.settings_flags(settings)).collect();
        format!("{:?}", (&settings.compiler, effects, flags, link_flags))
    }

    fn cache_key(&self, toolchain: &str, overlay: &Overlay) -> blake3::Hash {
        // A program may find its shared libraries by their absolute paths in this copy.
        let tied_to = self.products.iter().any(|product| is_library(product)).then_some(&self.root);
        let files: Vec<_> = overlay.iter().map(|(path, text)| (path, blake3::hash(text))).collect();
        blake3::hash(format!("{:?}", (toolchain, tied_to, files)).as_bytes())
    }

    pub(super) fn start_afresh(&mut self, overlay: &Overlay, options: &BuildOptions) -> Result<()> {
        self.write_shims(options)?;
        self.shared.copy_tree(&self.root, &self.shims_folder())?;
        self.overlay.clear();
        self.products.clear();
        self.apply(overlay)
    }

    fn apply(&mut self, overlay: &Overlay) -> Result<()> {
        let mut changed = Vec::new();
        for path in self.overlay.keys().filter(|&path| !overlay.contains_key(path)) {
            let path = self.writable(path)?;
            copy::remove(&self.root.join(&path)).cannot("remove", &self.root.join(&path))?;
            self.shared.copy_entry(&path, &self.root, &self.shims_folder())?;
            changed.push(path);
        }
        for (path, text) in overlay.iter().filter(|&(p, text)| self.overlay.get(p) != Some(text)) {
            let path = self.writable(path)?;
            self.write_source(&path, text)?;
            changed.push(path);
        }

        self.pending.extend(changed);
        self.overlay.clone_from(overlay);
        Ok(())
    }

    pub(super) fn write_source(&self, path: &Path, text: &[u8]) -> Result<()> {
        let to = self.root.join(path);
        let executable = self.shared.project.tree.file(path).is_some_and(|file| file.executable);
        fs::create_dir_all(to.parent().unwrap_or(&self.root))
            .cannot("create the folder of", &to)?;
        copy::write(&to, text, executable).map(drop).cannot("write", &to)
    }

    /// Refuses a path by which a write would leave the copy.
    fn writable(&self, path: &Path) -> Result<PathBuf> {
        let entries = &self.shared.project.tree.entries;
        let path = normalise(path);
        let linked =
            path.ancestors().any(|p| matches!(entries.get(p), Some(TreeItem::ReadOnlyLink(_))));
        if linked || !stays_inside(&path) {
            let path = path.display();
            return Err(Error::input(format!(
                "{path} is outside the project, or under `read_only`"
            )));
        }
        Ok(path)
    }

    /// Dates files after all else in the copy, waiting out a file system that counts in seconds.
    pub(super) fn mark_as_new<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let outputs = self.products.iter().flat_map(|path| fs::metadata(self.root.join(path)));
        let newest = outputs.flat_map(|metadata| metadata.modified()).max();
        for path in paths.map(|path| self.root.join(path)).filter(|path| path.exists()) {
            let touch = || {
                let file = fs::File::open(&path)?;
                file.set_modified(SystemTime::now())?;
                file.metadata()?.modified()
            };
            for _ in 0..200 {
                if Some(touch().cannot("date", &path)?) > newest {
                    break;
                }
                thread::sleep(Duration::from_millis(10));
            }
        }
        Ok(())
    }

    /// The user's extra flags, then the caller's.
    pub(super) fn flags(&self, options: &BuildOptions) -> Vec<String> {
        let project = &self.shared.project;
        let relocated = project.flags.iter().map(|flag| {
            let path = Path::new(flag.trim_start_matches("-I").trim_start_matches("-L"));
            // What a copy of a few sources lacks is read where it lies.
            match path.strip_prefix(&project.root) {
                Ok(inside) if inside.file_name().is_some() && !project.whole_folder => {
                    let copied =
                        flag.starts_with("-I") && project.tree.entries.contains_key(inside);
                    if copied { format!("-I{}", inside.display()) } else { flag.clone() }
                }
                _ => self.shared.relocator.word(flag, &self.root).to_string_lossy().into_owned(),
            }
        });
        relocated.chain(options.flags.iter().cloned()).collect()
    }

    /// Has a command run in the copy, with the project's variables.
    pub(super) fn in_copy(&self, command: Command) -> Command {
        let Shared { project, relocator, .. } = &*self.shared;
        let inherited = project.whole_folder.then(|| relocator.environment(&self.root));
        let own = project.env.iter().map(|(name, value)| (name, relocator.word(value, &self.root)));
        // The copy may lie inside the user's repository, which a `git stash` must not find.
        let command = command.dir(&self.root).env("GIT_CEILING_DIRECTORIES", &self.folder);
        command.envs(inherited.unwrap_or_default()).envs(own)
    }

    pub(super) fn record(&mut self, commands: Vec<CompileCommand>) {
        for command in commands {
            match self.commands.iter_mut().find(|known| known.file == command.file) {
                // A file may also be compiled for a serial twin of the program.
                Some(known) if known.openacc && !command.openacc => {}
                Some(known) => *known = command,
                None => self.commands.push(command),
            }
        }
    }

    pub(super) fn shims_folder(&self) -> PathBuf {
        self.folder.join("shims")
    }

    pub(super) fn calls_folder(&self) -> PathBuf {
        self.folder.join("calls")
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // Whatever stays goes with the workspace.
        let _ = copy::remove(&self.folder);
    }
}
