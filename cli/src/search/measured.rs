//! From a file of measurements to the space that `simulate` searches.

use std::path::Path;

use acctune_loops::Dialect;
use acctune_results::{Kernel, Report, sanitize};
use acctune_source::ParseOptions;
use acctune_spaces::{DeviceLimits, KernelSpace, Spec};
use acctune_strategies::{Recording, SpaceFile};
use anyhow::{Context, bail};
use serde::Serialize;

use crate::inspect::Reader;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    T4,
    /// A report's kernel, with the parts and priors that tuning has.
    Kernel,
    /// A report's kernel, as rows of parameters.
    KernelTable,
}

pub struct Measured {
    pub recording: Recording,
    pub kind: Kind,
}

pub fn load(path: &Path, kernel: Option<&str>, source: Option<&Path>) -> anyhow::Result<Measured> {
    let cannot = || format!("cannot simulate on {}", path.display());
    let file = if path.is_dir() {
        SpaceFile::Report(Report::load(path)?.into())
    } else {
        SpaceFile::parse(&std::fs::read(path).with_context(cannot)?, path).with_context(cannot)?
    };
    let report = match file {
        SpaceFile::T4(_) if kernel.is_some() || source.is_some() => {
            bail!(
                "{} is a T4 file, which holds one space; leave out --kernel and --source",
                path.display()
            )
        }
        SpaceFile::T4(recording) => return Ok(Measured { recording, kind: Kind::T4 }),
        SpaceFile::Report(report) => report,
    };
    let kernel = match kernel {
        Some(name) => &report.kernels[report.find_kernel(name)?],
        None => only_searched(&report).with_context(cannot)?,
    };
    let table = Recording::of_kernel(kernel).with_context(cannot)?;
    if report.is_host() {
        eprintln!("note: the report's times are host times, and say nothing about a GPU");
    }
    let recorded = report.root(path).join(&kernel.file);
    match structured(&report, kernel, source.unwrap_or(&recorded)) {
        Ok(recording) => Ok(Measured { recording, kind: Kind::Kernel }),
        Err(error) if source.is_some() => Err(error),
        Err(error) => {
            let why = sanitize(&format!("{error:#}"));
            eprintln!("note: searching a plain table, without what loop analysis suggests: {why}");
            Ok(Measured { recording: table, kind: Kind::KernelTable })
        }
    }
}

fn only_searched(report: &Report) -> anyhow::Result<&Kernel> {
    let searched: Vec<_> =
        report.kernels.iter().filter(|kernel| kernel.variants.len() > 1).collect();
    match searched[..] {
        [] => bail!(
            "none of its kernels was searched; record one with `acctune --strategy exhaustive`"
        ),
        [only] => Ok(only),
        _ => {
            let name = |kernel: &&Kernel| sanitize(&format!("{}:{}", kernel.file, kernel.line));
            let names: Vec<_> = searched.iter().map(name).collect();
            bail!("it holds several kernels; give --kernel one of {}", names.join(", "))
        }
    }
}

/// The kernel's variants in the space that its source gives.
fn structured(report: &Report, kernel: &Kernel, path: &Path) -> anyhow::Result<Recording> {
    let run = &report.run;
    let file =
        Reader::near(&[path.to_owned()], &ParseOptions::from_flags(&run.flags)).read(path)?;
    let region = (file.regions.iter().position(|region| region.line == kernel.line))
        .with_context(|| format!("no region starts at {}:{}", path.display(), kernel.line))?;
    let is_nvidia = ["NV", "PGI"].iter().any(|name| run.compiler.to_uppercase().starts_with(name));
    let dialect = if is_nvidia { Dialect::Nvhpc } else { Dialect::Gcc };
    let mut device = DeviceLimits::default();
    device.multiprocessors = run.device.multiprocessors.unwrap_or(device.multiprocessors);
    let spec = Spec::covering(kernel.variants.iter().map(|variant| &variant.schedule));
    let structures = acctune_loops::plan(&file, region, dialect).structures;
    let space = KernelSpace::new(&structures, &spec, &device, dialect)?;
    Recording::of_kernel_in(kernel, &space).with_context(|| {
        format!("the run was not exhaustive, or {} is not the source that it tuned", path.display())
    })
}
