//! nvc, nvc++ and nvfortran, from their documented flags. It has not been run against them.

use std::path::Path;

use super::{Backend, Capabilities, Compiler, Dialect, Settings, Target, owned};
use crate::Language;

pub(super) struct Nvhpc;

impl Backend for Nvhpc {
    fn name(&self) -> &'static str {
        "NVHPC"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            links_ptx: false,
            direct_copies: false,
            cuda_flags: true,
            splits_calls: false,
            blocks_in_constructs: false,
        }
    }

    fn driver_names(&self) -> &'static [[&'static str; 3]] {
        &[["nvc", "nvc++", "nvfortran"], ["pgcc", "pgc++", "pgfortran"], ["pgcc", "pgc++", "pgf90"]]
    }

    /// The banner is like `nvc 24.5-1 64-bit target on x86-64 Linux`, after a blank line.
    fn version(&self, banner: &str) -> Option<String> {
        let mut words = banner.split_whitespace();
        let release = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        let ours = banner.contains("NVIDIA Compilers") || banner.contains("PGI Compilers");
        ours.then(|| release.split('-').next().unwrap_or(release).into())
    }

    fn offloads(&self, _driver: &Path) -> bool {
        true
    }

    fn openacc_pattern(&self) -> &'static str {
        "-acc|-acc=*|-ta=*"
    }

    fn flags(&self, _compiler: &Compiler, target: Target) -> Vec<String> {
        match target {
            Target::Gpu { compute_capability: (major, minor) } => {
                owned(&["-O2", "-acc=gpu", &format!("-gpu=cc{major}{minor}")])
            }
            Target::Host => owned(&["-O2", "-acc=host"]),
        }
    }

    fn adapting_flags(&self, _compiler: &Compiler, target: Target) -> Vec<String> {
        if target == Target::Host { owned(&["-acc=host"]) } else { Vec::new() }
    }

    /// Its kernels carry their line in their name.
    fn line_flags(&self, _target: Target) -> Vec<String> {
        Vec::new()
    }

    fn settings_flags(&self, settings: &Settings) -> Vec<String> {
        let gpu = [
            settings.cuda.as_ref().map(|version| format!("cuda{version}")),
            settings.max_registers.map(|count| format!("maxregcount:{count}")),
            settings.fma.map(|on| if on { "fma" } else { "nofma" }.into()),
            settings.fast_math.filter(|&on| on).map(|_| "fastmath".into()),
        ];
        let gpu: Vec<String> = gpu.into_iter().flatten().collect();
        let flags = [
            settings.opt_level.map(|level| format!("-O{level}")),
            settings.fma.map(|on| if on { "-Mfma" } else { "-Mnofma" }.into()),
            settings.fast_math.filter(|&on| !on).map(|_| "-Kieee".into()),
            (!gpu.is_empty()).then(|| format!("-gpu={}", gpu.join(","))),
        ];
        flags.into_iter().flatten().collect()
    }

    fn dialect_flags(&self, _compiler: &Compiler, dialect: &Dialect) -> Vec<String> {
        match dialect {
            Dialect::Preprocessed => owned(&["-Mpreprocess"]),
            Dialect::FreeForm => owned(&["-Mfree"]),
            Dialect::Restrict => owned(&["-Drestrict=__restrict__"]),
            Dialect::LateInclude(folder) => vec![format!("-I{folder}")],
            Dialect::LongLines | Dialect::Spelled(_) | Dialect::LooseArguments => Vec::new(),
        }
    }

    fn libraries(&self, _: &Compiler, languages: &[Language], _: Target) -> Vec<String> {
        let both = languages.contains(&Language::Fortran) && languages.contains(&Language::Cpp);
        if both { owned(&["-lm", "-c++libs"]) } else { owned(&["-lm"]) }
    }

    /// The drivers lie in `RELEASE/compilers/bin`, and the toolkits in `RELEASE/cuda/X.Y`, wherever
    /// the release was installed.
    fn bundled_cuda(&self, driver: &Path) -> Vec<String> {
        let driver = driver.canonicalize().unwrap_or_default();
        let folders =
            driver.ancestors().nth(3).and_then(|release| release.join("cuda").read_dir().ok());
        let names = folders.into_iter().flatten().flatten().map(|folder| folder.file_name());
        let is_version = |name: &String| name.split('.').all(|part| part.parse::<u32>().is_ok());
        names.filter_map(|name| name.into_string().ok()).filter(is_version).collect()
    }

    /// Its own timer subscribes to CUPTI, which takes one subscriber.
    fn harmful_variables(&self) -> &'static [&'static str] {
        &["NVCOMPILER_ACC_TIME", "NV_ACC_TIME", "PGI_ACC_TIME"]
    }
}
