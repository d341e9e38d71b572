//! What the report says about how a run was made.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use acctune_results::{Device, ProjectRecord, Run};
use acctune_toolchain::{Compiler, Project, ProjectOptions, Slot};

use crate::context::Context;

/// The parts of a run's header that need no project.
pub fn stamped(header: Run, device: Device, root: &Path, out: &Path) -> Run {
    Run {
        acctune_version: env!("CARGO_PKG_VERSION").into(),
        started: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()),
        device,
        root: relative(&out.canonicalize().unwrap_or_else(|_| out.into()), root)
            .to_string_lossy()
            .into(),
        ..header
    }
}

pub fn describe(context: &Context, slot: &Slot, header: Run) -> Run {
    let project = context.project;
    let commands = slot.compile_commands();
    let command = commands
        .iter()
        .find(|command| project.sources.contains(&command.file))
        .or(commands.first());
    let device = context.executor.device();
    let copy = slot.root().to_string_lossy();
    Run {
        compiler: slot.compiler().map(Compiler::to_string).unwrap_or_default(),
        flags: command
            .iter()
            .flat_map(|command| &command.flags)
            .map(|flag| flag.replace(&*copy, "."))
            .collect(),
        build_command: project.build_command().map(str::to_owned),
        run_command: slot.run_line(),
        project: Some(Box::new(record(project))),
        source_hash: project.source_hash.clone(),
        project_hash: project.identity(),
        commit: project.commit.clone(),
        rank: context.options.rank,
        ..stamped(header, device, &project.root, context.recorder.folder())
    }
}

fn record(project: &Project) -> ProjectRecord {
    let ProjectOptions { paths, build, run, compiler, flags, tolerance, check, .. } =
        project.options();
    let paths = paths.iter().map(|path| path.to_string_lossy().into()).collect();
    ProjectRecord {
        paths,
        build,
        run,
        compiler,
        flags,
        tolerance,
        check,
        inputs: project.input_lines(),
    }
}

/// The way from one absolute folder to another.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

#[test]
fn the_root_is_named_from_the_output_folder() {
    let way = |from: &str, to: &str| relative(from.as_ref(), to.as_ref());
    assert_eq!(way("/p/acctune.out", "/p"), Path::new(".."));
    assert_eq!(way("/tmp/out", "/home/p"), Path::new("../../home/p"));
    assert_eq!(way("/p", "/p"), Path::new("."));
}
