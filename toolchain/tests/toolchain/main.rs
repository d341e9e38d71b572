//! Real compilers, make, CMake, Open MPI and Slurm, on the host.

mod answers;
mod builds;
mod compilers;
mod isolation;
mod projects;
mod slurm;

use std::fs;
use std::path::{Path, PathBuf};

use acctune_toolchain::{
    Build, BuildOptions, Error, Overlay, Project, ProjectOptions, Slot, Target, Workspace,
};
use tempfile::TempDir;

/// Prints `sum 4950` times `SCALE`.
const SUM: &str = r#"#include <stdio.h>
#ifndef SCALE
#define SCALE 1
#endif
int main(void) {
    int sum = 0;
    #pragma acc parallel loop reduction(+:sum)
    for (int i = 0; i < 100; i++) sum += SCALE * i;
    printf("sum %d\n", sum);
}
"#;

/// A user's folder. Workspaces go inside it, as they do by default.
struct Scene {
    folder: TempDir,
    root: PathBuf,
}

impl Scene {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::named("project", files)
    }

    fn named(name: &str, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        let scene = Self { folder, root };
        files.iter().for_each(|(path, text)| scene.write(path, text));
        scene
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn resolve(&self, options: &ProjectOptions) -> Result<Project, Error> {
        Project::resolve(options, &self.root)
    }

    fn workspace(&self, options: &ProjectOptions) -> Workspace {
        let project = self.resolve(options).unwrap();
        Workspace::new(&project, &self.root.join("acctune.out"), Target::Host).unwrap()
    }

    fn slot(&self, options: &ProjectOptions) -> Slot {
        self.workspace(options).slot()
    }

    /// Runs a command as the user, in their own folder.
    fn shell(&self, script: &str) {
        let finished = acctune_process::Command::shell(script).dir(&self.root).run().unwrap();
        assert!(finished.success(), "{}", finished.tail(20));
    }
}

fn folder() -> ProjectOptions {
    ProjectOptions::default()
}

fn files(paths: &[&str]) -> ProjectOptions {
    ProjectOptions { paths: paths.iter().map(PathBuf::from).collect(), ..folder() }
}

fn commands(build: &str, run: &str) -> ProjectOptions {
    ProjectOptions { build: Some(build.into()), run: Some(run.into()), ..folder() }
}

fn overlay(files: &[(&str, &str)]) -> Overlay {
    files.iter().map(|(path, text)| (path.into(), text.as_bytes().into())).collect()
}

fn scaled(scale: u32) -> String {
    SUM.replace("SCALE 1", &format!("SCALE {scale}"))
}

#[track_caller]
fn output_with(slot: &mut Slot, files: &[(&str, &str)], options: &BuildOptions) -> String {
    if let Build::Failed { log } = slot.build(&overlay(files), options).unwrap() {
        panic!("{log}");
    }
    let run = slot.run(None).unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    String::from_utf8(run.stdout).unwrap().trim().into()
}

/// Builds with an overlay, runs, and returns stdout.
#[track_caller]
fn output(slot: &mut Slot, files: &[(&str, &str)]) -> String {
    output_with(slot, files, &BuildOptions::default())
}

/// The last line of the log of a build that must fail.
#[track_caller]
fn failure(slot: &mut Slot, files: &[(&str, &str)]) -> String {
    match slot.build(&overlay(files), &BuildOptions::default()).unwrap() {
        Build::Failed { log } => log.lines().last().unwrap().into(),
        Build::Built => panic!("it was built"),
    }
}

/// Runs one test again in a process of its own, for those that need another environment.
/// Returns true in that process.
fn in_own_process(test: &str, launcher: &[&Path], variables: &[(&str, String)]) -> bool {
    if std::env::var_os("OWN_PROCESS").is_some() {
        return true;
    }
    let command = acctune_process::Command::new("env").args(launcher);
    let command = command.arg(std::env::current_exe().unwrap()).args(["--exact", test]);
    let finished = command.env("OWN_PROCESS", "1").envs(variables.iter().cloned()).run().unwrap();
    let passed = finished.success() && finished.stdout_text().contains(" 1 passed");
    assert!(passed, "{}{}", finished.stdout_text(), finished.stderr_text());
    false
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
