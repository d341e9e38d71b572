//! Building a project that is only source files, by calling the compiler.

use std::path::{Path, PathBuf};

use acctune_process::Command;

use super::attempt::Attempt;
use super::call::Call;
use super::{BuildOptions, Slot};
use crate::compiler::{find_on_path, mpi_wrapper};
use crate::project::{Recipe, SourceToCompile};
use crate::{Compiler, Error, Language, Result};

/// Keeps a name that starts with `-` or `@` from being read as an option.
fn as_argument(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with(['-', '@']) { format!("./{text}") } else { text.into_owned() }
}

impl Slot {
    pub(super) fn compile(
        &mut self,
        recipe: &Recipe,
        options: &BuildOptions,
        attempt: &mut Attempt,
    ) -> Result<Result<(), String>> {
        let shared = self.shared.clone();
        let compiler = options.settings.compiler.as_ref().or(shared.compiler.as_ref());
        let compiler = compiler.expect("a workspace chooses the compiler for a recipe");
        let (backend, languages) = (compiler.family.backend(), recipe.languages());
        compiler.check(&languages, shared.target)?;
        let (libraries, flags): (Vec<_>, Vec<_>) =
            self.flags(options).into_iter().partition(|flag| is_for_linking(flag));
        let flags =
            [compiler.flags(shared.target), flags, compiler.settings_flags(&options.settings)];
        let flags = flags.concat();
        let own_libraries = backend.libraries(compiler, &languages, shared.target);
        let output = vec!["-o".into(), as_argument(&recipe.program)];
        let linking = [output, libraries, options.link_flags.clone(), own_libraries].concat();
        let arguments_for = |unit: &SourceToCompile| {
            let dialects = unit.dialects.iter().flat_map(|d| backend.dialect_flags(compiler, d));
            let rest = dialects.chain(["-I.".into(), as_argument(&unit.path)]);
            flags.iter().cloned().chain(rest).collect::<Vec<_>>()
        };

        let mut steps = Vec::new();
        if let [unit] = &recipe.units[..] {
            steps.push((unit.language, [arguments_for(unit), linking].concat()));
        } else {
            let is_unit = |path: &PathBuf| recipe.units.iter().any(|unit| unit.path == *path);
            let all = self.products.is_empty() || !self.pending.iter().all(is_unit);
            let (mut objects, mut module_changed) = (Vec::new(), false);
            for (index, unit) in recipe.units.iter().enumerate() {
                let object = self.folder.join(format!("{index}.o")).to_string_lossy().into_owned();
                let fortran = unit.language == Language::Fortran;
                if all || self.pending.contains(&unit.path) || fortran && module_changed {
                    let output = vec!["-c".into(), "-o".into(), object.clone()];
                    steps.push((unit.language, [arguments_for(unit), output].concat()));
                    module_changed |= fortran;
                }
                objects.push(object);
            }
            steps
                .push((languages[languages.len() - 1], [flags.clone(), objects, linking].concat()));
        }

        for (language, arguments) in steps {
            let command = driver(compiler, language, recipe.mpi)?.args(&arguments);
            let call = Call::new(self.root.clone(), command.get_program().into(), &arguments, true);
            if let Err(why) = attempt.run(self.in_copy(command), "the compiler")? {
                let no_main = attempt.log.contains("undefined reference to `main'");
                let cure = if no_main { " (name the file with the main program too)" } else { "" };
                return Ok(Err(why + cure));
            }
            self.record(call.commands(&self.root, Some(compiler)));
        }
        self.products = vec![recipe.program.clone()];
        Ok(Ok(()))
    }
}

fn is_for_linking(flag: &str) -> bool {
    let is_file = !flag.starts_with('-') && [".a", ".so", ".o"].iter().any(|e| flag.ends_with(e));
    is_file || flag.starts_with("-l") && flag.len() > 2 || flag.starts_with("-Wl,")
}

fn driver(compiler: &Compiler, language: Language, mpi: bool) -> Result<Command> {
    let driver = compiler.driver(language).expect("the compiler was checked");
    let wrapper = mpi_wrapper(language);
    if !mpi || driver.ends_with(wrapper) {
        return Ok(Command::new(driver));
    }
    let wrapper = find_on_path(wrapper).ok_or_else(|| {
        Error::lacking(format!(
            "the sources use MPI, and {wrapper} is not on PATH; load your MPI module, or on Debian \
             or Ubuntu: apt install libopenmpi-dev"
        ))
    })?;
    let name = super::shim::COMPILER_VARIABLES[language as usize];
    Ok(Command::new(wrapper)
        .env(format!("OMPI_{name}"), driver)
        .env(format!("MPICH_{name}"), driver))
}
