//! The checks that depend most on the compiler, again under GCC 14.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, ensure};

use crate::bench::Bench;
use crate::cases::Source;

const DECAY: Source = Source { name: "decay.c", text: include_str!("../../programs/decay.c") };

/// Names the folder that holds `gcc-14`, if that is not on `PATH`.
const FOLDER_VARIABLE: &str = "GCC_14_BIN";

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders =
        env::var_os(FOLDER_VARIABLE).map(PathBuf::from).into_iter().chain(env::split_paths(&path));
    let bin = folders.find(|folder| folder.join("gcc-14").is_file()).with_context(|| {
        format!(
            "there is no gcc-14; install it with its offloading package, or set {FOLDER_VARIABLE}"
        )
    })?;
    let links = tempfile::tempdir()?;
    for name in ["gcc", "g++", "gfortran"] {
        symlink(fs::canonicalize(&bin)?.join(format!("{name}-14")), links.path().join(name))?;
    }
    // GCC looks for its offloading compiler beside the name by which it was called.
    let offloader = format!("{}-linux-gnu-accel-nvptx-none-gcc-14", env::consts::ARCH);
    symlink(fs::canonicalize(&bin)?.join(&offloader), links.path().join(offloader))?;
    // A GCC that was unpacked in a folder of its own brings its OpenACC runtime along.
    let own = [bin.join(format!("../lib/{}-linux-gnu", env::consts::ARCH)), bin.join("../lib64")];
    let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [links.path().into(), bin].into_iter().chain(env::split_paths(&path));
    bench.environment = vec![
        ("PATH", env::join_paths(folders)?),
        ("LD_LIBRARY_PATH", env::join_paths(own.into_iter().chain(env::split_paths(&libraries)))?),
    ];
    bench.attempt("a kernel that calls exp", sweeps_despite_libm);
    bench.attempt("the planted variants", super::planted::run);
    let cases = super::cases::run(bench);
    bench.environment.clear();
    cases
}

fn sweeps_despite_libm(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("decay", DECAY)?;
    let report = bench.tune(&project, "--all --no-counters")?.report;
    ensure!(report.run.compiler.starts_with("GCC 14"), "it was built by {}", report.run.compiler);
    let variants = report.kernels.iter().flat_map(|kernel| &kernel.variants);
    let swept =
        variants.filter(|it| it.toolchain.cuda.is_some() && it.outcome.is_correct()).count();
    bench.score.fact(
        "a kernel that calls exp gets its CUDA versions",
        swept > 0,
        &format!("{swept} variants"),
    );
    let compared = report.notes.iter().find(|note| note.code == "compilers");
    let said = compared.map_or("no other GCC that offloads is on PATH", |note| &note.message);
    let verdicts = [" is faster, ", " is slower, ", " ties, "];
    let has_verdict = verdicts.iter().any(|verdict| said.contains(verdict));
    bench.score.fact("the same run compares it with another GCC", has_verdict, said);
    Ok(())
}
