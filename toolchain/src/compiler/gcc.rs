//! GCC, with its nvptx offload compiler.

use std::path::Path;

use super::{Backend, Capabilities, Compiler, Dialect, Settings, Target, find, owned};
use crate::Language;

pub(super) struct Gcc;

/// Hands an option to the offload compiler, in the spelling that changed with GCC 12.
fn offload_option(compiler: &Compiler, option: &str) -> String {
    let flag = if compiler.major_version() >= 12 { "-foffload-options" } else { "-foffload" };
    format!("{flag}={option}")
}

/// The assembler checks its output with any ptxas on PATH, and new ones refuse old targets.
fn no_verify(compiler: &Compiler) -> String {
    offload_option(compiler, "nvptx-none=-Wa,--no-verify")
}

/// The newest instruction set that both the compiler and the device have.
fn isa(compiler: &Compiler, (major, minor): (u32, u32)) -> u32 {
    let known: &[u32] = if compiler.major_version() >= 12 { &[80, 75, 70, 53] } else { &[] };
    known.iter().copied().find(|&isa| isa <= major * 10 + minor).unwrap_or(35)
}

impl Backend for Gcc {
    fn name(&self) -> &'static str {
        "GCC"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            links_ptx: true,
            direct_copies: true,
            cuda_flags: false,
            splits_calls: true,
            blocks_in_constructs: true,
        }
    }

    fn driver_names(&self) -> &'static [[&'static str; 3]] {
        &[["gcc", "g++", "gfortran"], ["cc", "c++", "f95"]]
    }

    fn version(&self, banner: &str) -> Option<String> {
        let (_, rest) = banner.lines().next()?.split_once(") ")?;
        let version = rest.split_whitespace().next()?;
        banner.contains("Free Software Foundation").then(|| version.into())
    }

    fn offloads(&self, driver: &Path) -> bool {
        // A program that is not installed is printed as it was asked for.
        find::ask(driver, "-print-prog-name=accel/nvptx-none/mkoffload")
            .is_some_and(|answer| answer.starts_with('/'))
    }

    fn openacc_pattern(&self) -> &'static str {
        "-fopenacc"
    }

    fn flags(&self, compiler: &Compiler, target: Target) -> Vec<String> {
        let Target::Gpu { compute_capability } = target else {
            return owned(&["-O2", "-fopenacc", "-foffload=disable"]);
        };
        let isa = format!("nvptx-none=-misa=sm_{}", isa(compiler, compute_capability));
        let options = [offload_option(compiler, &isa), offload_option(compiler, "-lm")];
        let mut flags = owned(&["-O2", "-fopenacc", "-foffload=nvptx-none"]);
        flags.extend(options.into_iter().chain([no_verify(compiler), "-no-pie".into()]));
        flags
    }

    fn adapting_flags(&self, compiler: &Compiler, target: Target) -> Vec<String> {
        match target {
            Target::Host => owned(&["-foffload=disable"]),
            Target::Gpu { .. } if compiler.offloads => vec![no_verify(compiler)],
            Target::Gpu { .. } => Vec::new(),
        }
    }

    fn line_flags(&self, target: Target) -> Vec<String> {
        if target == Target::Host { Vec::new() } else { owned(&["-g1"]) }
    }

    fn settings_flags(&self, settings: &Settings) -> Vec<String> {
        let flags = [
            settings.opt_level.map(|level| format!("-O{level}")),
            settings.fast_math.map(|on| if on { "-ffast-math" } else { "-fno-fast-math" }.into()),
            settings.fma.map(|on| format!("-ffp-contract={}", if on { "fast" } else { "off" })),
        ];
        flags.into_iter().flatten().collect()
    }

    fn dialect_flags(&self, compiler: &Compiler, dialect: &Dialect) -> Vec<String> {
        match dialect {
            Dialect::Preprocessed => owned(&["-cpp"]),
            Dialect::FreeForm => owned(&["-ffree-form"]),
            Dialect::LongLines => owned(&["-ffree-line-length-none"]),
            Dialect::Spelled(Language::C) => owned(&["-xc"]),
            Dialect::Spelled(Language::Cpp) => owned(&["-xc++"]),
            Dialect::Spelled(Language::Fortran) => owned(&["-xf77"]),
            Dialect::Restrict => owned(&["-Drestrict=__restrict__"]),
            Dialect::LooseArguments if compiler.major_version() < 10 => Vec::new(),
            Dialect::LooseArguments => owned(&["-fallow-argument-mismatch"]),
            Dialect::LateInclude(folder) => vec![format!("-idirafter{folder}")],
        }
    }

    fn libraries(
        &self,
        compiler: &Compiler,
        languages: &[Language],
        target: Target,
    ) -> Vec<String> {
        let mut libraries = owned(&["-lm"]);
        if languages.contains(&Language::Fortran) {
            if languages.contains(&Language::Cpp) {
                libraries.push("-lstdc++".into());
            }
            if target != Target::Host {
                // For `stop` and some intrinsics in a kernel.
                libraries.push(offload_option(compiler, "-lgfortran"));
                libraries.push(offload_option(compiler, "-lm"));
            }
        }
        libraries
    }

    fn install_hint(&self, driver: &str) -> Option<String> {
        Some(format!("on Debian or Ubuntu: apt install {driver}"))
    }

    fn harmful_variables(&self) -> &'static [&'static str] {
        &[]
    }
}
