//! `acctune variants`: what may be done to a kernel, and each such rewrite as a file.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use acctune_loops::{Dialect, Schedule};
use acctune_results::format_count;
use acctune_sites::{RegionId, Revision};
use acctune_source::{SourceFile, select};
use acctune_spaces::{DeviceLimits, KernelSpace, Spec};
use acctune_strategies::{Request, strategy};
use anyhow::{Context, bail};

use super::emit;
use super::listing::{ListedVariant, Listing, Shown, SiteListing};
use crate::exit::Exit;
use crate::inspect::Compile;
use crate::output::Output;
use crate::sites;

/// The most variants that are listed or written at once.
const MOST_VARIANTS: usize = 50_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The source file
    file: PathBuf,
    /// The kernel: l_N, FILE:LINE or a function. Not needed if the file has only one. Name
    /// several for the sites among them
    #[arg(long, short, value_name = "K")]
    kernel: Vec<String>,
    /// Show the sites in place of one kernel's schedules: fusion, data and launches
    #[arg(long, conflicts_with = "sample")]
    sites: bool,
    /// Write each distinct rewrite as DIR/<variant>/<file name>
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    /// Take this many variants at random, in place of all
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// The seed of the sample
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// quick, default, thorough, or a TOML file
    #[arg(long, value_name = "SPACE", default_value = "default")]
    space: PathBuf,
    /// The compiler whose rules the variants must obey [default: that of --compiler]
    #[arg(long, value_enum)]
    dialect: Option<Rules>,
    /// The GPU's multiprocessors, of which some gang counts are multiples [default: an H100's 132]
    #[arg(long, value_name = "N")]
    multiprocessors: Option<NonZeroU32>,
    #[command(flatten)]
    compile: Compile,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rules {
    Gcc,
    Nvhpc,
}

pub fn run(arguments: Arguments, output: Output) -> anyhow::Result<Exit> {
    let spec = Spec::load(&arguments.space)?;
    let reader = arguments.compile.reader_for(&arguments.file)?;
    let file = reader.read(&arguments.file)?;
    let dialect = match arguments.dialect {
        Some(Rules::Gcc) => Dialect::Gcc,
        Some(Rules::Nvhpc) => Dialect::Nvhpc,
        None => reader.dialect,
    };
    let mut revision = Revision::new(vec![file.clone()], dialect);
    if arguments.sites || arguments.kernel.len() > 1 {
        if !arguments.kernel.is_empty() {
            let named = arguments.kernel.iter().map(|name| revision.select(name));
            let named = named.collect::<Result<Vec<_>, _>>()?;
            revision.restrict_to(named);
        }
        let mut listing = SiteListing { sites: sites::find(&revision) };
        if let Some(folder) = &arguments.emit {
            emit::write_sites(folder, &file, &mut listing.sites)?;
        }
        output.emit(&listing, || listing.text(&file))?;
        return Ok(Exit::Done);
    }
    let region = region(&file, arguments.kernel.first().map(String::as_str))?;
    let plan = acctune_loops::plan(&file, region, dialect);
    let mut listing = Listing::new(&file, region, &plan);

    if plan.race.is_none() && !plan.structures.is_empty() {
        let files = std::slice::from_ref(&file);
        let spec = spec.for_kernel(|name| select(files, name) == Ok((0, region)));
        let mut device = DeviceLimits::default();
        device.multiprocessors =
            arguments.multiprocessors.map_or(device.multiprocessors, u32::from);
        let space =
            KernelSpace::new(&plan.structures, &spec, &device, dialect).with_context(|| {
                format!("`{}` leaves {} no variants", arguments.space.display(), listing.kernel)
            })?;
        let space = Arc::new(space);
        listing.count(&space);

        let (shown, mut schedules) = choose(&space, &arguments, output)?;
        let mut paths = Vec::new();
        if let Some(folder) = &arguments.emit {
            let rewrites = schedules
                .iter()
                .map(|schedule| (space.variant_id(schedule), plan.rewritten(&file, schedule)));
            let written = emit::write(folder, &file, &file.regions[region], rewrites)?;
            (schedules, paths) = (schedules.into_iter().zip(written))
                .filter_map(|(schedule, path)| Some((schedule, path?)))
                .unzip();
        }
        let mut paths = paths.iter().map(|path| path.display().to_string());
        listing.shown = shown;
        listing.variants = (schedules.iter())
            .map(|schedule| ListedVariant {
                id: space.variant_id(schedule),
                schedule: space.parameters(schedule),
                steps: plan.steps(schedule),
                path: paths.next(),
            })
            .collect();
    }
    listing.sites = sites::find(&revision);
    listing.sites.retain(|site| site.concerns(RegionId { file: 0, region }));
    // A kernel that is named, or a sample of a given size, is all that is written.
    let everything =
        arguments.kernel.is_empty() && arguments.sample.is_none() && plan.race.is_none();
    if let Some(folder) = arguments.emit.as_ref().filter(|_| everything) {
        emit::write_sites(folder, &file, &mut listing.sites)?;
    }
    output.emit(&listing, || listing.text(arguments.emit.as_deref()))?;
    Ok(Exit::Done)
}

fn region(file: &SourceFile, name: Option<&str>) -> anyhow::Result<usize> {
    match (name, &file.regions[..]) {
        (Some(name), _) => Ok(select(std::slice::from_ref(file), name)?.1),
        (None, [_]) => Ok(0),
        (None, []) => bail!(
            "{} holds no OpenACC compute region; `acctune list` finds those that do",
            file.path.display()
        ),
        (None, regions) => {
            let ids: Vec<_> = regions.iter().map(|region| region.id()).collect();
            bail!(
                "{} has several kernels; give --kernel one of {}, or --sites for the changes that span several",
                file.path.display(),
                ids.join(", ")
            )
        }
    }
}

/// The schedules to list or write.
fn choose(
    space: &Arc<KernelSpace>,
    arguments: &Arguments,
    output: Output,
) -> anyhow::Result<(Shown, Vec<Schedule>)> {
    let size = usize::try_from(space.size()).unwrap_or(usize::MAX);
    let sample = arguments.sample.map(usize::from).filter(|&count| count < size);
    let count = sample.unwrap_or(size);
    let asked = arguments.emit.is_some() || arguments.sample.is_some();
    if count > MOST_VARIANTS && asked {
        bail!(
            "that is {} variants, and at most {} are taken at once; take fewer with `--sample 100` or `--space quick`",
            format_count(count as u64),
            format_count(MOST_VARIANTS as u64),
        );
    }
    let (shown, points) = match sample {
        // One at a time, since the points of one batch share their placements.
        Some(count) => {
            let mut random = strategy("random", space.clone(), arguments.seed)?;
            (Shown::Sample, (0..count).flat_map(|_| random.ask(&Request::any(1))).collect())
        }
        None if asked || output.json && count <= MOST_VARIANTS => (
            Shown::All,
            strategy("exhaustive", space.clone(), 0)?.ask(&Request::any(MOST_VARIANTS)),
        ),
        None => (Shown::None, Vec::new()),
    };
    Ok((shown, points.iter().map(|point| space.schedule(point)).collect()))
}
