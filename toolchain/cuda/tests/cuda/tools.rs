//! NVIDIA's tools and GCC's output, made once for all tests.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use acctune_cuda::{Assembler, embedded_ptx};
use acctune_process::Command;

pub fn succeed(command: Command) -> String {
    let finished = command.run().unwrap();
    assert!(finished.success(), "{command}: {}", finished.tail(20));
    format!("{}{}", finished.stdout_text(), finished.stderr_text())
}

/// A file of one of NVIDIA's Python packages: from the folder that `ACCTUNE_TEST_NVIDIA` names, or
/// else installed with pip under `target`.
fn nvidia_file(package: &str, file: &str) -> PathBuf {
    let given = env::var_os("ACCTUNE_TEST_NVIDIA").map(|folder| Path::new(&folder).join(file));
    if let Some(path) = given.filter(|path| path.exists()) {
        return path;
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(package);
    if !folder.exists() {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let pip = Command::new("python3").args(["-m", "pip", "install", "--no-deps", "--target"]);
        succeed(pip.arg(scratch.path()).arg(package));
        fs::rename(scratch.path(), &folder).unwrap();
    }
    folder.join(file)
}

pub static PTXAS_13: LazyLock<Assembler> = LazyLock::new(|| {
    Assembler::at(&nvidia_file("nvidia-cuda-nvcc==13.0.88", "nvidia/cu13/bin/ptxas")).unwrap()
});

pub static PTXAS_12: LazyLock<Assembler> = LazyLock::new(|| {
    let path = nvidia_file("nvidia-cuda-nvcc-cu12==12.4.131", "nvidia/cuda_nvcc/bin/ptxas");
    Assembler::at(&path).unwrap()
});

pub const PROGRAM: &str = include_str!("program.c");

/// The PTX objects of `program.c`.
pub static OBJECTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("program.c"), PROGRAM).unwrap();
    let flags = "-O2 -g1 -Wall -Wextra -Werror -fopenacc -foffload=nvptx-none -no-pie \
                 -foffload-options=nvptx-none=-misa=sm_80 -foffload-options=-lm \
                 -foffload-options=nvptx-none=-Wa,--no-verify program.c -lm";
    succeed(Command::new("gcc").args(flags.split_whitespace()).dir(folder.path()));
    let executable = fs::read(folder.path().join("a.out")).unwrap();
    embedded_ptx(&executable).into_iter().map(str::to_owned).collect()
});

pub fn objects() -> Vec<&'static str> {
    OBJECTS.iter().map(String::as_str).collect()
}
