//! Finds out in the whole program what a toolchain adds to the patch.
//!
//! Under GCC the search has already tried assemblers, which are swapped in as the program runs.
//! Every other setting needs a build of its own, and holds for all kernels alike.

use acctune_results::{
    Confirmation, Outcome, Severity, Toolchain, ToolchainChoice, Variant, beats, format_time,
};
use acctune_spaces::{CudaVersions, ToolchainAxes};
use acctune_toolchain::{BuildOptions, Compiler, Settings};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::gist;
use crate::machine::Machine;
use crate::measurement::Measurement;
use crate::patched::{Patched, Runs, runs_to_confirm};
use crate::searched::{Choice, Searched, name, reorders, rewrites};
use crate::variants::{VariantSource, recorded, variant_id};
use crate::{Error, parallel};

/// The note on another compiler names the hottest kernels. The report holds them all.
const MOST_COMPARED: usize = 5;

/// Settings that save less are not worth running the program under them.
const LEAST_SHARE_OF_SPAN: f64 = 0.005;

struct Trying<'a> {
    context: &'a Context<'a>,
    machine: &'a Machine,
    baseline: &'a Baseline,
    regions: &'a [Searched<'a>],
    choices: &'a [Choice<'a>],
}

/// `proof` is the confirmed build of the patch, if there is one.
pub fn confirm<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    regions: &'a [Searched<'a>],
    choices: &'a [Choice<'a>],
    proof: Option<(Patched<'a>, Runs)>,
    confirmation: &mut Confirmation,
) -> Result<(), Error> {
    let Some(machine) = context.machine() else { return Ok(()) };
    let trying = Trying { context, machine, baseline, regions, choices };
    let builds = trying.build_settings()?;
    let rebuild = |(toolchain, settings)| trying.rebuild(&toolchain, settings);
    let (assembled, rebuilt) = std::thread::scope(|scope| {
        let rebuilt = scope.spawn(|| parallel::map(builds, context.options.jobs, rebuild));
        (trying.assemblers(proof), parallel::join(rebuilt))
    });
    let mut found = Vec::new();
    for runs in [assembled].into_iter().chain(rebuilt) {
        found.extend(runs?);
    }
    if let Some((runs, toolchains)) =
        found.into_iter().min_by_key(|(runs, _)| runs.program.kernel_ns)
        && !toolchains.is_empty()
        && let Some(alone) = confirmation.after.kernel_ns
        && alone.saturating_sub(runs.program.kernel_ns) as f64
            > LEAST_SHARE_OF_SPAN * runs.program.span_ns as f64
    {
        (confirmation.with_toolchain, confirmation.toolchains) = (Some(runs.totals()), toolchains);
    }
    Ok(())
}

type Gains = Option<(Runs, Vec<ToolchainChoice>)>;

impl<'a> Trying<'a> {
    fn chosen(&self, region: &Searched) -> Option<&VariantSource> {
        self.choices.iter().find(|(own, _)| own.id == region.id).map(|(_, source)| *source)
    }

    /// Records a kernel's run under a toolchain, and gives the choice if that made it faster.
    fn judge(
        &self,
        region: &Searched,
        toolchain: &Toolchain,
        runs: &Runs,
    ) -> Result<Option<ToolchainChoice>, Error> {
        let (source, measurement) = (self.chosen(region), runs.of(region.id));
        region.record(self.context, source, toolchain, &measurement)?;
        let usual = variant_id(source, &Toolchain::default());
        let usual = recorded(self.context, region.found.index, &usual).and_then(|it| it.time_ns);
        let faster =
            measurement.time_ns().zip(usual).is_some_and(|(time, usual)| beats(time, usual));
        Ok(faster.then(|| ToolchainChoice {
            kernel: region.found.index,
            variant: variant_id(source, toolchain),
            symbols: runs.trace(region.id).map(|trace| trace.symbols()).unwrap_or_default(),
            toolchain: toolchain.clone(),
            flags: Vec::new(),
        }))
    }

    fn assemblers(&self, proof: Option<(Patched<'a>, Runs)>) -> Result<Gains, Error> {
        let wish = |region: &'a Searched<'a>| {
            let (id, toolchain) = region.assembled.clone()?;
            (id == variant_id(self.chosen(region), &Toolchain::default()))
                .then_some((region, toolchain))
        };
        let mut wishes: Vec<_> = self.regions.iter().filter_map(wish).collect();
        let (mut patched, plain) = match proof {
            _ if wishes.is_empty() => return Ok(None),
            Some((patched, runs)) => (patched, Some(runs)),
            None => match Patched::build(
                self.context,
                self.baseline,
                &name(&[]),
                rewrites(&[]),
                &self.baseline.build_options(),
            )? {
                Ok(patched) => (patched, None),
                Err(_) => return Ok(None),
            },
        };
        self.context.recorder.progress("confirming the toolchain settings", 0.96)?;
        while !wishes.is_empty() {
            let mut kernels = Vec::new();
            for (region, toolchain) in &wishes {
                let trace = plain
                    .as_ref()
                    .and_then(|runs| runs.trace(region.id))
                    .unwrap_or(&region.found.trace);
                let settings = self.machine.assembling(toolchain);
                kernels.extend(
                    trace
                        .symbols()
                        .into_iter()
                        .filter_map(|symbol| Some((symbol, settings.clone()?))),
                );
            }
            let runs = patched.run(
                runs_to_confirm(self.baseline),
                reorders(self.choices),
                self.machine.assembly(kernels),
            )?;
            let judged =
                wishes.iter().map(|(region, toolchain)| self.judge(region, toolchain, &runs));
            let kept: Vec<_> = judged.filter_map(Result::transpose).collect::<Result<_, _>>()?;
            if kept.len() == wishes.len() {
                return Ok(Some((runs, kept)));
            }
            wishes.retain(|(region, _)| {
                kept.iter().any(|choice| choice.kernel == region.found.index)
            });
        }
        Ok(None)
    }

    fn rebuild(&self, toolchain: &Toolchain, settings: Settings) -> Result<Gains, Error> {
        let compiler = settings.compiler.as_ref().or(self.baseline.compiler.as_ref());
        let flags = compiler.map(|compiler| compiler.settings_flags(&settings)).unwrap_or_default();
        let options = BuildOptions { settings, ..self.baseline.build_options() };
        let runs = match Patched::build(
            self.context,
            self.baseline,
            &name(self.choices),
            rewrites(self.choices),
            &options,
        )? {
            Ok(mut patched) => patched.run(runs_to_confirm(self.baseline), true, None)?,
            Err(log) => {
                let answer = Measurement::failed(Outcome::BuildFailed, gist(&log));
                Runs { answer, ..Runs::default() }
            }
        };
        let mut faster = Vec::new();
        for region in self.regions {
            faster.extend(
                self.judge(region, toolchain, &runs)?
                    .map(|choice| ToolchainChoice { flags: flags.clone(), ..choice }),
            );
        }
        toolchain.compiler.iter().try_for_each(|name| self.compare_compiler(toolchain, name))?;
        Ok((!faster.is_empty()).then_some((runs, faster)))
    }

    /// The CUDA versions that came with the project's compiler, and that the driver can run.
    fn bundled_cuda(&self) -> Result<Vec<String>, Error> {
        let mut versions: Vec<_> =
            self.baseline.compiler.iter().flat_map(Compiler::bundled_cuda).collect();
        let major = |version: &String| version.split('.').next()?.parse::<u32>().ok();
        versions.retain(|version| major(version) <= Some(self.machine.gpu().cuda.0));
        if versions.is_empty() {
            let message = "no other CUDA version was tried, because the compiler's `cuda` folder \
                           holds none that this driver runs; name some under `toolchain.cuda` in a space file";
            self.context.recorder.note("no-toolchains", Severity::Note, None, message)?;
        }
        Ok(versions)
    }

    /// Says for each kernel how another version of the compiler did, and what it changed.
    fn compare_compiler(&self, toolchain: &Toolchain, name: &str) -> Result<(), Error> {
        let compare = |region: &Searched| {
            let of = |toolchain| {
                recorded(
                    self.context,
                    region.found.index,
                    &variant_id(self.chosen(region), toolchain),
                )
            };
            let (own, other) = (of(&Toolchain::default())?, of(toolchain)?);
            Some(format!(
                "{} {}",
                self.baseline.sources.label(region.id),
                difference(&own, &other)?
            ))
        };
        let kernels: Vec<_> = self.regions.iter().take(MOST_COMPARED).filter_map(compare).collect();
        let own = self.baseline.compiler.as_ref().map(Compiler::to_string).unwrap_or_default();
        let message = format!("with {name} in place of {own}: {}", kernels.join("; "));
        self.context.recorder.note("compilers", Severity::Note, None, message)
    }

    /// The settings that need a build, one change at a time.
    fn build_settings(&self) -> Result<Vec<(Toolchain, Settings)>, Error> {
        let mut toolchains = Vec::new();
        for ToolchainAxes { cuda, compiler, max_registers, opt_level, fma, fast_math } in
            self.regions.iter().map(|it| &it.axes)
        {
            let usual = Toolchain::default;
            toolchains.extend(
                compiler.iter().map(|name| Toolchain { compiler: Some(name.clone()), ..usual() }),
            );
            toolchains.extend(fma.iter().map(|&on| Toolchain { fma: Some(on), ..usual() }));
            toolchains
                .extend(fast_math.iter().map(|&on| Toolchain { fast_math: Some(on), ..usual() }));
            if !self.baseline.capabilities().cuda_flags {
                continue;
            }
            let versions = match cuda {
                CudaVersions::AllFound => self.bundled_cuda()?,
                CudaVersions::Listed(listed) => listed.clone(),
            };
            toolchains.extend(
                versions.into_iter().map(|version| Toolchain { cuda: Some(version), ..usual() }),
            );
            toolchains.extend(
                max_registers.iter().map(|&cap| Toolchain { max_registers: Some(cap), ..usual() }),
            );
            toolchains.extend(
                opt_level.iter().map(|&level| Toolchain { opt_level: Some(level), ..usual() }),
            );
        }
        toolchains.sort();
        toolchains.dedup();

        let mut builds = Vec::new();
        for toolchain in toolchains {
            let Toolchain { cuda, compiler: name, max_registers, opt_level, fma, fast_math } =
                toolchain.clone();
            let settings =
                Settings { compiler: None, cuda, max_registers, opt_level, fma, fast_math };
            let Some(name) = name else {
                builds.push((toolchain, settings));
                continue;
            };
            let version = name.trim_start_matches(|letter: char| !letter.is_ascii_digit());
            let fitting = self.context.compilers().iter().filter(|compiler| {
                let other = self
                    .baseline
                    .compiler
                    .as_ref()
                    .is_some_and(|own| own.version != compiler.version);
                let named = (name == "all" && other)
                    || format!("{}.", compiler.version).starts_with(&format!("{version}."));
                named
                    && compiler.offloads
                    && Some(compiler.family)
                        == self.baseline.compiler.as_ref().map(|own| own.family)
            });
            let before = builds.len();
            builds.extend(fitting.map(|compiler| {
                let toolchain =
                    Toolchain { compiler: Some(compiler.to_string()), ..toolchain.clone() };
                (toolchain, Settings { compiler: Some(compiler.clone()), ..settings.clone() })
            }));
            if builds.len() == before && name != "all" {
                let message = format!(
                    "the compiler `{name}` was not tried: `acctune toolchains` lists none such that offloads"
                );
                self.context.recorder.note("no-toolchains", Severity::Warning, None, message)?;
            }
        }
        Ok(builds)
    }
}

/// Such as `is slower, 30.0 µs against 25.0 µs, with 40 registers against 32`.
fn difference(own: &Variant, other: &Variant) -> Option<String> {
    let (before, Some(after)) = (own.time_ns?, other.time_ns) else {
        return Some(format!("fails: {}", other.detail.as_deref()?.lines().next()?));
    };
    let verdict = match (beats(after, before), beats(before, after)) {
        (true, _) => "is faster",
        (_, true) => "is slower",
        _ => "ties",
    };
    let mut text = format!("{verdict}, {} against {}", format_time(after), format_time(before));
    let gangs = |variant: &Variant| variant.launches.iter().map(|launch| launch.gangs).sum();
    let figures = |it: &Variant| {
        [it.registers.unwrap_or(0).into(), it.local_bytes().unwrap_or(0).into(), gangs(it)]
    };
    let figures: [[u64; 3]; 2] = [figures(own), figures(other)];
    for (at, what) in ["registers", "bytes of local memory", "gangs"].into_iter().enumerate() {
        if figures[0][at] != figures[1][at] {
            text += &format!(", with {} {what} against {}", figures[1][at], figures[0][at]);
        }
    }
    Some(text)
}

#[test]
fn another_compiler_is_described_by_its_time_and_by_what_it_changed() {
    let variant =
        |time_ns, registers| Variant { time_ns, registers: Some(registers), ..Variant::default() };
    let own = variant(Some(25_000), 32);
    let said = |other| difference(&own, &other).unwrap();
    assert_eq!(said(variant(Some(25_100), 32)), "ties, 25.1 µs against 25.0 µs");
    assert_eq!(
        said(variant(Some(30_000), 40)),
        "is slower, 30.0 µs against 25.0 µs, with 40 registers against 32"
    );
    assert_eq!(
        said(Variant { detail: Some("no mpi.mod\nmore".into()), ..variant(None, 0) }),
        "fails: no mpi.mod"
    );
}
