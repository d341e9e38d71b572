//! `acctune toolchains install`: NVIDIA's `ptxas` and CUPTI, through the user's package manager.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use acctune_cuda::{
    Assembler, Cupti, Environment, Version, find_assemblers_in, find_cupti_in, install_folder,
};
use acctune_process::{Command, Status};
use anyhow::{Context, bail};
use serde::Serialize;

use super::Document;
use crate::exit::Exit;
use crate::output::Output;

/// Enough for 60 MB over a slow line.
const DEADLINE: Duration = Duration::from_secs(1800);

/// The first release that NVIDIA published for pip, and that knows sm_80.
const OLDEST: Version = Version::new(11, 2);

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as 12.4
    #[arg(value_name = "VERSION")]
    cuda: Version,
    /// The package manager to use [default: pip, and micromamba if that fails]
    #[arg(long, value_name = "MANAGER")]
    with: Option<Manager>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Manager {
    Pip,
    Micromamba,
}

impl Manager {
    fn name(self) -> &'static str {
        match self {
            Self::Pip => "pip",
            Self::Micromamba => "micromamba",
        }
    }

    fn command(self, version: Version, folder: &Path) -> Command {
        match self {
            Self::Pip => {
                let suffix = if version.major < 13 {
                    format!("-cu{}", version.major)
                } else {
                    String::new()
                };
                Command::new("python3")
                    .args(["-m", "pip", "install", "--disable-pip-version-check", "--no-deps"])
                    .args(["--no-user", "--only-binary=:all:", "--target"])
                    .arg(folder)
                    .args(
                        ["nvcc", "cupti"]
                            .map(|part| format!("nvidia-cuda-{part}{suffix}=={version}.*")),
                    )
            }
            Self::Micromamba => Command::new("micromamba")
                .args([
                    "create",
                    "--yes",
                    "--override-channels",
                    "--channel",
                    "conda-forge",
                    "--prefix",
                ])
                .arg(folder)
                .args(["cuda-nvcc-tools", "cuda-cupti", &format!("cuda-version={version}")]),
        }
    }
}

#[derive(Serialize)]
struct Installed {
    assembler: Assembler,
    cupti: Cupti,
}

impl Installed {
    fn in_folder(folder: &Path, version: Version) -> Option<Self> {
        let variables = ["CUDA_HOME", "PYTHONPATH"].map(|name| (name.into(), folder.into()));
        let only_there = Environment { variables: variables.into(), root: folder.to_owned() };
        let assembler =
            find_assemblers_in(&only_there).into_iter().find(|a| a.version == version)?;
        Some(Self { assembler, cupti: find_cupti_in(&only_there).into_iter().next()? })
    }
}

pub fn run(Arguments { cuda: version, with }: Arguments, output: Output) -> anyhow::Result<Exit> {
    if version < OLDEST {
        bail!("NVIDIA has no such package of CUDA {version}; name {OLDEST} or a later version");
    }
    let folder = install_folder()
        .context("there is no folder to install into; set HOME or XDG_DATA_HOME")?
        .join(version.to_string());
    let (verb, installed) = match Installed::in_folder(&folder, version) {
        Some(installed) => ("is already", installed),
        None => {
            let managers = with.map_or(vec![Manager::Pip, Manager::Micromamba], |one| vec![one]);
            fetch(version, &managers, &folder)?;
            let installed = Installed::in_folder(&folder, version);
            (
                "is now",
                installed.with_context(|| format!("ptxas does not run in {}", folder.display()))?,
            )
        }
    };
    output.emit(&Document::new(&installed), || {
        format!("CUDA {version} {verb} in {}. Delete that folder to remove it.\n", folder.display())
    })?;
    Ok(Exit::Done)
}

/// Fills a hidden folder and then renames it, so that half an installation is never found.
fn fetch(version: Version, managers: &[Manager], folder: &Path) -> anyhow::Result<()> {
    let parent = folder.parent().map_or_else(PathBuf::new, Path::to_owned);
    let cannot_write =
        || format!("cannot write to {}; set XDG_DATA_HOME to another folder", parent.display());
    fs::create_dir_all(&parent).with_context(cannot_write)?;
    acctune_process::install_interrupt_handler()?;
    let mut failures = String::new();
    for manager in managers {
        let scratch = tempfile::tempdir_in(&parent).with_context(cannot_write)?;
        let staged = scratch.path().join("cuda");
        eprintln!("Fetching NVIDIA's ptxas and CUPTI {version} with {}", manager.name());
        let failure = match manager.command(version, &staged).deadline(DEADLINE).run() {
            Err(error) => error.to_string(),
            Ok(finished) if finished.status == Status::Interrupted => {
                return Err(Exit::Interrupted.because("interrupted; nothing was installed"));
            }
            Ok(finished) if !finished.success() => finished.tail(3),
            Ok(_) if Installed::in_folder(&staged, version).is_none() => {
                "its packages hold no working ptxas and CUPTI of that version".into()
            }
            Ok(_) => {
                // What is there is damaged, and goes with the scratch folder.
                let _ = fs::rename(folder, scratch.path().join("damaged"));
                return fs::rename(&staged, folder).with_context(cannot_write);
            }
        };
        failures += &format!("\n{}: {failure}", manager.name());
    }
    Err(Exit::Lacking.because(format!(
        "cannot install CUDA {version}; check the version, and that pip or micromamba works on \
         this machine{failures}"
    )))
}
