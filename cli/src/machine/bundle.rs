//! `acctune doctor --bundle`: one file that a user can send to acctune's developers.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::{env, fs};

use anyhow::Context;
use serde::Serialize;

use super::Document;
use crate::exit::Exit;

/// Printed, and written into the file.
pub const CONTENTS: &str = "It holds doctor's findings; what came of tuning acctune's own test programs; \
    the versions of Linux, the compilers and CUDA, and where those lie; and the settings of OpenACC, CUDA \
    and loaded modules. It holds none of your source, data or results, and your home folder is written as ~.";

/// Only these are read, since any other variable might hold a secret.
const VARIABLES: [&str; 14] = [
    "ACC_DEVICE_NUM",
    "ACC_DEVICE_TYPE",
    "ACC_PROFLIB",
    "ACCTUNE_CUPTI",
    "CUDA_HOME",
    "CUDA_INJECTION64_PATH",
    "CUDA_VISIBLE_DEVICES",
    "GOMP_OPENACC_DIM",
    "LOADEDMODULES",
    "NVCOMPILER_ACC_NOTIFY",
    "NVCOMPILER_ACC_TIME",
    "NVHPC_CUDA_HOME",
    "NVHPC_ROOT",
    "NV_ACC_TIME",
];

#[derive(Serialize)]
struct Bundle<'a, T> {
    contents: &'static str,
    diagnosis: &'a T,
    system: Vec<String>,
    compilers: Vec<String>,
    cupti: Vec<String>,
    assemblers: Vec<String>,
    environment: BTreeMap<&'static str, String>,
}

/// Asked before the checks, which take a while.
pub fn refuse_to_replace(path: &Path) -> anyhow::Result<()> {
    if path.exists() {
        let path = path.display();
        return Err(Exit::Usage
            .because(format!("{path} exists already; name another file, as in --bundle=NAME")));
    }
    Ok(())
}

pub fn write(path: &Path, diagnosis: &impl Serialize) -> anyhow::Result<()> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let release = read("/etc/os-release");
    let release = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    let system = [
        release.unwrap_or_default().trim_matches('"'),
        read("/proc/sys/kernel/osrelease").trim(),
        env::consts::ARCH,
    ]
    .map(String::from);
    let located = |version: String, path: &Path| format!("{version} at {}", path.display());
    let bundle = Bundle {
        contents: CONTENTS,
        diagnosis,
        system: system.into(),
        compilers: acctune_toolchain::find_compilers().iter().map(ToString::to_string).collect(),
        cupti: acctune_cuda::find_cupti()
            .iter()
            .map(|it| located(it.version.to_string(), &it.path))
            .collect(),
        assemblers: acctune_cuda::find_assemblers()
            .iter()
            .map(|it| located(it.version.to_string(), &it.path))
            .collect(),
        environment: VARIABLES
            .into_iter()
            .filter_map(|name| Some((name, env::var(name).ok()?)))
            .collect(),
    };
    let mut text = serde_json::to_string_pretty(&Document::new(bundle))? + "\n";
    if let Some(home) = env::var("HOME").ok().filter(|home| home.len() > 1) {
        text = text.replace(&format!("{}/", home.trim_end_matches('/')), "~/");
    }
    let written = fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
