//! Compiles files again, to hear from GCC which variable each of a directive's addresses is.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use acctune_process::Command;
use acctune_remarks::{MAPS_FLAG, Maps};
use acctune_source::Language;
use acctune_toolchain::{CompileCommand, Slot};

use crate::parallel;

/// `files` are named as in the program's line information.
pub fn of_build(files: &BTreeSet<String>, slot: &Slot, jobs: usize) -> Vec<Maps> {
    let compiles = |command: &CompileCommand, file: &String| shared_end(&command.file, file) > 0;
    let commands = || slot.compile_commands().iter().filter(|command| command.openacc);
    // Any file may have included a header.
    let header = |file: &String| !file.is_empty() && !commands().any(|it| compiles(it, file));
    let any_header = files.iter().any(header);
    let wanted = commands().filter(|it| any_header || files.iter().any(|file| compiles(it, file)));
    let dumps = parallel::map(wanted.collect(), jobs, |command| {
        // The build's own files of dependencies must stay as they are.
        let mut is_value = false;
        let flags = command.flags.iter().filter(|flag| {
            let takes_value = ["-MF", "-MT", "-MQ"].contains(&flag.as_str());
            !(std::mem::replace(&mut is_value, takes_value) || flag.starts_with("-M"))
        });
        let compile = Command::new(&command.driver).args(flags).dir(&command.directory);
        dump(compile, &slot.root().join(&command.file))
    });
    dumps.into_iter().flatten().flatten().collect()
}

/// The flags are not known, so this gives names only where a file compiles without them. Another
/// version of GCC may order the addresses otherwise, and gives none.
pub fn of_binary(files: &BTreeSet<String>, binary: &Path, jobs: usize) -> Vec<Maps> {
    let version = Command::new("gcc").arg("-dumpfullversion").uninterruptible().run();
    let Ok(producer) = version.map(|said| format!(" {} -", said.stdout_text().trim())) else {
        return Vec::new();
    };
    let bytes = std::fs::read(binary).unwrap_or_default();
    if !bytes.windows(producer.len()).any(|window| window == producer.as_bytes()) {
        return Vec::new();
    }
    let dumps = parallel::map(files.iter().map(Path::new).collect(), jobs, |file| {
        // Fortran writes its modules where it runs.
        let scratch = tempfile::tempdir().ok()?;
        let folders = [file.parent()?, binary.parent()?, &std::env::current_dir().ok()?];
        let includes = folders.map(|folder| [OsString::from("-I"), folder.into()]).concat();
        let long_lines = is_fortran(file).then_some("-ffree-line-length-none");
        let compile = Command::new("gcc").args(["-O2", "-fopenacc"]).args(long_lines);
        dump(compile.args(includes).dir(scratch.path()), file)
    });
    dumps.into_iter().flatten().flatten().collect()
}

/// How many of two paths' last components are the same.
pub(super) fn shared_end(path: &Path, other: &str) -> usize {
    let pairs = path.components().rev().zip(Path::new(other).components().rev());
    pairs.take_while(|(ours, theirs)| ours == theirs).count()
}

fn is_fortran(file: &Path) -> bool {
    Language::of_path(file).is_some_and(Language::is_fortran)
}

fn dump(compile: Command, file: &Path) -> Option<Vec<Maps>> {
    let dump = tempfile::NamedTempFile::new().ok()?;
    // With -flto the compiler stops before it optimises.
    let own = ["-flto", "-S", "-o", "/dev/null", &format!("{MAPS_FLAG}={}", dump.path().display())];
    compile.args(own).arg(file).uninterruptible().run().ok()?;
    let text = std::fs::read(dump).ok()?;
    Some(acctune_remarks::maps(&String::from_utf8_lossy(&text), is_fortran(file)))
}

#[test]
fn a_built_program_gets_its_names_only_from_the_compiler_that_built_it() {
    let folder = tempfile::tempdir().unwrap();
    let [source, app] = ["a.f90", "app"].map(|name| folder.path().join(name));
    let text = "module m\nreal :: a(9), b(9)\nend\nuse m\n!$acc update self(a, b)\nend\n";
    std::fs::write(&source, text).unwrap();
    let build = Command::new("gfortran").args([
        "-g1",
        "-fopenacc",
        "-foffload=disable",
        "a.f90",
        "-o",
        "app",
    ]);
    assert!(build.dir(folder.path()).run().unwrap().success());
    let files = [source.to_string_lossy().into_owned()].into();
    let names: Vec<_> =
        of_binary(&files, &app, 1).into_iter().map(|it| (it.line, it.names)).collect();
    assert_eq!(names, [(5, vec![Some("a".into()), Some("b".into())])]);
    assert_eq!(of_binary(&files, &source, 1), []);
}
