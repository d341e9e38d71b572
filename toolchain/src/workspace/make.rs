//! Building a project with the user's own command, and checking that it really did.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::{env, fs};

use acctune_process::Command;

use super::attempt::Attempt;
use super::call::{Call, is_probe};
use super::log::{OUTSIDE, missing_tool, reaches_outside};
use super::shim::{COMPILER_VARIABLES, inherited};
use super::snapshot::{Snapshot, is_linked};
use super::{BuildOptions, Overlay, Slot, cmake, copy};
use crate::error::IoContext;
use crate::{Compiler, Error, Language, Result, Settings};

/// A build may compile a preprocessed copy, so `solve.F90` is known by `solve`.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').next().unwrap_or_default().into()
}

impl Slot {
    pub(super) fn make(
        &mut self,
        command: &str,
        overlay: &Overlay,
        options: &BuildOptions,
        attempt: &mut Attempt,
    ) -> Result<Result<(), String>> {
        let fresh = self.products.is_empty();
        let compiled_before: HashSet<_> = self.commands.iter().map(|c| stem(&c.file)).collect();
        let is_compiled =
            |path: &PathBuf| Language::of(path).is_some() && compiled_before.contains(&stem(path));
        if !fresh && !self.pending.iter().all(is_compiled) {
            // Many Makefiles do not know which sources include a header.
            let sources = self.shared.project.tree.files().map(|(path, _)| path);
            self.mark_as_new(sources.filter(|path| is_compiled(path)))?;
        }
        // A build that failed may have compiled some of these already.
        self.mark_as_new(self.pending.iter())?;
        let calls_folder = self.calls_folder();
        copy::remove(&calls_folder).cannot("remove", &calls_folder)?;
        fs::create_dir(&calls_folder).cannot("create", &calls_folder)?;
        let before = Snapshot::take(&self.root);
        if fresh && !cmake::configures(command) {
            for folder in cmake::build_folders(&self.shared.project) {
                // If the build needs this folder, it will fail and the log will say why.
                let configure = Command::shell(r#"cmake "$1""#).arg(self.root.join(folder));
                let _ = attempt.run(self.with_shims(configure), "CMake")?;
            }
        }
        let script = Command::shell(self.shared.relocator.word(command, &self.root))
            .env("ACCTUNE_COMPILERS", options.compilers.to_string());
        if let Err(why) = attempt.run(self.with_shims(script), "the build")? {
            let why =
                if reaches_outside(&attempt.log) { format!("{why} ({OUTSIDE})") } else { why };
            return missing_tool(&attempt.log).filter(|_| fresh).map_or(Ok(Err(why)), Err);
        }
        let after = Snapshot::take(&self.root);
        let calls = Call::read_all(&calls_folder);
        let sources = calls.iter().flat_map(|call| &call.sources);
        self.outside.extend(sources.filter(|source| !source.starts_with(&self.root)).cloned());
        if self.hides_a_failure(&calls, overlay, &compiled_before) {
            return Ok(Err("the build exited with status 0, but the compiler failed".into()));
        }
        let written = after.written_since(&before).filter(|path| !is_probe(path));
        let linked: Vec<_> = written.filter(|path| is_linked(&self.root.join(path))).collect();
        let compiled: HashSet<_> = calls.iter().flat_map(|c| &c.sources).map(|s| stem(s)).collect();
        let missed = |path: &PathBuf| is_compiled(path) && !compiled.contains(&stem(path));
        let stale = linked.is_empty() || self.intercepted && self.pending.iter().any(missed);
        if stale && !fresh {
            self.start_afresh(overlay, options)?;
            let outcome = self.make(command, overlay, options, attempt)?;
            self.shared.always_clean.fetch_or(outcome.is_ok(), Ordering::Relaxed);
            return Ok(outcome);
        } else if stale {
            let why = "the build exited with status 0, but made no program in acctune's copy of \
                       the project";
            return missing_tool(&attempt.log).map_or(Ok(Err(why.into())), Err);
        }
        self.learn_commands(&calls, &after, options)?;
        let settings = self.compiler().map(|compiler| compiler.settings_flags(&options.settings));
        let adds = settings.map_or(options.settings != Settings::default(), |s| !s.is_empty())
            || options.settings.compiler.is_some()
            || !self.flags(options).is_empty();
        if (adds || !options.link_flags.is_empty()) && !self.intercepted {
            return Ok(Err(
                "acctune cannot add flags to this build, which calls its compiler by a \
                           full path; have it call the compiler by name"
                    .into(),
            ));
        }
        self.products.extend(linked.into_iter().cloned());
        self.products.sort();
        self.products.dedup();
        Ok(Ok(()))
    }

    fn with_shims(&self, command: Command) -> Command {
        let mut command = self.in_copy(command);
        let shims = self.shims_folder();
        let own = command.get_envs().find(|&(name, _)| name == "PATH").and_then(|(_, path)| path);
        let mut path = OsString::from(format!("{}:", shims.display()));
        path.push(own.map(OsString::from).or_else(|| env::var_os("PATH")).unwrap_or_default());
        for (language, variable) in Language::ALL.into_iter().zip(COMPILER_VARIABLES) {
            let chosen = self.shared.compiler.as_ref().and_then(|c| c.driver(language));
            let chosen = chosen.and_then(Path::file_name).map(OsString::from);
            let name = chosen.or_else(|| Some(inherited(variable)?.0.into()));
            if let Some(name) = name.filter(|name| shims.join(name).exists()) {
                command = command.env(variable, name);
            }
        }
        command.env("PATH", path)
    }

    /// Whether the last compilation of a source that matters failed. Probes are meant to fail.
    fn hides_a_failure(
        &self,
        calls: &[Call],
        overlay: &Overlay,
        compiled: &HashSet<String>,
    ) -> bool {
        let ours = self.shared.project.sources.iter().chain(overlay.keys()).map(|path| stem(path));
        let matter: HashSet<_> = ours.chain(compiled.iter().cloned()).collect();
        let mut last = BTreeMap::new();
        for call in calls {
            last.extend(call.sources.iter().map(|source| (source, call.succeeded)));
        }
        last.iter().any(|(source, ok)| !ok && !is_probe(source) && matter.contains(&stem(source)))
    }

    fn learn_commands(
        &mut self,
        calls: &[Call],
        files: &Snapshot,
        options: &BuildOptions,
    ) -> Result<()> {
        let shared = self.shared.clone();
        let compiler_of = |driver: &Path| -> Option<&Compiler> {
            let mut known = shared.drivers.iter().map(|driver| shared.behind(driver, options));
            known.find(|&(path, _)| path == driver || path.ends_with(driver))?.1
        };
        let commands_of = |calls: &[Call]| -> Vec<_> {
            let calls = calls.iter().filter(|call| call.succeeded);
            calls.flat_map(|call| call.commands(&self.root, compiler_of(&call.driver))).collect()
        };
        let mut commands = commands_of(calls);
        self.intercepted |= !commands.is_empty();
        if !self.intercepted {
            let databases = files.0.keys().filter(|path| path.ends_with("compile_commands.json"));
            let calls = databases.flat_map(|path| Call::read_database(&self.root.join(path)));
            commands = commands_of(&calls.collect::<Vec<_>>());
        }
        self.record(commands);
        if self.intercepted && !self.commands.iter().any(|command| command.openacc) {
            let mut ours =
                self.commands.iter().filter(|c| shared.project.sources.contains(&c.file));
            let driver = &ours.next().unwrap_or(&self.commands[0]).driver;
            let driver = driver.file_name().unwrap_or_default().display();
            return Err(Error::input(format!(
                "the build calls {driver} without switching OpenACC on, so the directives are \
                 ignored; add -fopenacc (GCC) or -acc (NVIDIA) to its flags, or pass that \
                 with --flags"
            )));
        }
        self.compiler().map_or(Ok(()), |compiler| compiler.check(&[], shared.target))
    }
}
