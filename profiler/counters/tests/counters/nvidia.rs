use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use acctune_counters::{CounterError, CounterPlan, LAYOUTS, METRICS, ONE_PASS};
use acctune_process::Command;
use libloading::Library;

use crate::succeed;

/// The `nvidia/cu13` folder of NVIDIA's Python packages: under the folder that
/// `ACCTUNE_TEST_NVIDIA` names, or else installed with pip under `target`.
pub static CUDA_13: LazyLock<PathBuf> = LazyLock::new(|| {
    let installed = || {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cupti-13.0");
        if !folder.exists() {
            let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
            let packages = ["nvidia-cuda-cupti==13.0.85", "nvidia-cuda-runtime==13.0.96"];
            let pip = Command::new("python3").args(["-m", "pip", "install", "--no-deps"]);
            succeed(pip.arg("--target").arg(scratch.path()).args(packages));
            fs::rename(scratch.path(), &folder).unwrap();
        }
        folder
    };
    env::var_os("ACCTUNE_TEST_NVIDIA").map_or_else(installed, PathBuf::from).join("nvidia/cu13")
});

#[test]
fn every_structure_matches_the_headers() {
    let mut source = String::new();
    for header in ["target", "profiler_target", "profiler_host", "range_profiler"] {
        writeln!(source, "#include <cuda.h>\n#include <cupti_{header}.h>").unwrap();
    }
    for (name, size, fields) in LAYOUTS {
        writeln!(source, "static_assert({name}_STRUCT_SIZE == {size});").unwrap();
        for (field, offset, size) in *fields {
            writeln!(source, "static_assert(offsetof({name}, {field}) == {offset});").unwrap();
            writeln!(source, "static_assert(sizeof({name}::{field}) == {size});").unwrap();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("layouts.cpp");
    fs::write(&file, source).unwrap();
    let compiler = Command::new("g++").args(["-std=c++17", "-fsyntax-only", "-I"]);
    succeed(compiler.arg(CUDA_13.join("include")).arg(file));
}

#[test]
fn cupti_accepts_the_metrics_and_only_an_unknown_one_is_dropped() {
    // SAFETY: this is NVIDIA's library, which is never unloaded.
    let cupti = unsafe { Library::new(CUDA_13.join("lib/libcupti.so.13")) }.unwrap();
    let cupti = Box::leak(Box::new(cupti));
    // SAFETY: as above.
    let plan = |chip, metrics: &[_]| unsafe { CounterPlan::new(cupti, chip, metrics) };
    for chip in [c"GH100", c"GA100", c"GA102", c"AD102", c"TU104", c"GB100"] {
        assert_eq!(plan(chip, ONE_PASS).unwrap().passes(), 1, "{chip:?}");
        let plan = plan(chip, METRICS).unwrap();
        assert_eq!(plan.metrics(), METRICS, "{chip:?}");
        assert!((1..=8).contains(&plan.passes()), "{chip:?} takes {} passes", plan.passes());
    }
    let mixed = plan(c"GH100", &[METRICS[0], "launch__registers_per_thread", METRICS[2]]).unwrap();
    assert_eq!(mixed.metrics(), [METRICS[0], METRICS[2]]);
    assert!(matches!(plan(c"GZ999", METRICS), Err(CounterError::Unsupported { .. })));
}
