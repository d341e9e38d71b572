//! The hard check of a patch that moves data: each region must read on the device what it read in
//! the program as written. A stale copy then shows even if nothing that is printed depends on it.

mod compare;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use acctune_results::Toolchain;
use acctune_toolchain::Slot;
use acctune_wire::{ArrayRead, LaunchReads, PROBED_REGISTERS, Setup, Trace, Variable};

use compare::{Difference, Finding, differences};

use crate::baseline::Baseline;
use crate::context::Context;
use crate::detail::Legend;
use crate::executor::{Built, gist};
use crate::gpu::{Assembly, RunTrace};
use crate::locate::{self, Origin};
use crate::sources::{Rewrites, Sources};
use crate::{Error, parallel};

/// About how many launches are digested before they are thinned out, shared among the kernels.
const DENSE_LAUNCHES: usize = 2048;
const FEWEST_DENSE: usize = 8;
/// How many times slower than the program as written a probed run may be, and how much more.
const SLOWEST: u32 = 10;
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq)]
pub enum ReadsVerdict {
    /// In this many launches.
    Same { launches: usize },
    /// Names the region, the array and the entry.
    Differs(String),
    /// Says why nothing can be told.
    Unchecked(String),
}

pub struct ReadCheck<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    /// The program to compare with, and the name of its build.
    sources: &'a Sources,
    name: String,
    /// Built and run when first needed.
    original: Option<Result<Original<'a>, String>>,
}

struct Original<'a> {
    built: Built<'a>,
    first: Reads,
    /// Made only once a patch has differed from the first.
    second: Option<Reads>,
}

/// One probed run. Each MPI rank is compared with its like.
struct Reads {
    seen: RunTrace,
    by_rank: BTreeMap<Option<u32>, Vec<LaunchReads>>,
}

/// Why a run gave no digests.
enum Failure {
    Program(String),
    Probes(String),
}

impl Failure {
    fn why(self) -> String {
        let (Self::Program(why) | Self::Probes(why)) = self;
        why
    }
}

impl<'a> ReadCheck<'a> {
    pub fn new(
        context: &'a Context<'a>,
        baseline: &'a Baseline,
        sources: &'a Sources,
        name: String,
    ) -> Self {
        Self { context, baseline, sources, name, original: None }
    }

    /// `patched` must be a plain build that has the same kernels as the program to compare with.
    pub fn judge(&mut self, patched: &mut Slot) -> Result<ReadsVerdict, Error> {
        if self.context.executor.local_machine().is_none() {
            return Ok(ReadsVerdict::Unchecked("it needs a GPU in this machine".into()));
        } else if !self.baseline.capabilities().links_ptx {
            return Ok(ReadsVerdict::Unchecked("only GCC's kernels can be probed".into()));
        }
        let (mut original, reads) = match self.original.take() {
            Some(Err(why)) => (Err(why.clone()), Err(Failure::Probes(why))),
            Some(original) => (original, self.run(patched)?),
            // The probed kernels of one are assembled while the other runs.
            None => std::thread::scope(|scope| {
                let original = scope.spawn(|| self.run_original());
                let reads = self.run(patched);
                Ok::<_, Error>((parallel::join(original)?, reads?))
            })?,
        };
        let verdict = match (&mut original, reads) {
            (Err(why), _) => Ok(ReadsVerdict::Unchecked(why.clone())),
            (Ok(_), Err(Failure::Program(why))) => Ok(ReadsVerdict::Differs(why)),
            (Ok(_), Err(Failure::Probes(why))) => Ok(ReadsVerdict::Unchecked(why)),
            (Ok(original), Ok(reads)) => self.judge_by(original, patched, &reads),
        };
        self.original = Some(original);
        verdict
    }

    fn run_original(&self) -> Result<Result<Original<'a>, String>, Error> {
        let (overlay, options) =
            (self.sources.overlay(&Rewrites::new()), self.baseline.build_options());
        let mut built = match self.context.build(&self.name, &overlay, &options)? {
            Ok(built) => built,
            Err(log) => return Ok(Err(format!("the program no longer builds:\n{}", gist(&log)))),
        };
        Ok(self
            .run(&mut built)?
            .map(|first| Original { built, first, second: None })
            .map_err(Failure::why))
    }

    fn judge_by(
        &self,
        original: &mut Original,
        patched: &mut Slot,
        reads: &Reads,
    ) -> Result<ReadsVerdict, Error> {
        let mut launches = 0;
        for (rank, first) in &original.first.by_rank {
            let (found, compared) = differences(first, reads.of(*rank));
            if let Some(missing) = first.iter().find(|it| !reads.has_kernel(*rank, &it.symbol)) {
                return Ok(ReadsVerdict::Differs(format!(
                    "{} is no longer launched",
                    missing.symbol
                )));
            }
            launches += compared;
            let Some(&earliest) = found.first() else { continue };
            let second = match &mut original.second {
                Some(second) => second,
                none => match self.run(&mut original.built)? {
                    Ok(second) => none.insert(second),
                    Err(failure) => return Ok(ReadsVerdict::Unchecked(failure.why())),
                },
            };
            let (noise, _) = differences(first, second.of(*rank));
            let misread = match compare::judge(&found, &noise) {
                Finding::Misread(misread) => misread,
                Finding::Unsteady(launch) => {
                    let region = self.region(&original.first, *rank, &first[launch]);
                    let why = format!(
                        "the program as written reads other values in each run, at {region}"
                    );
                    return Ok(ReadsVerdict::Unchecked(why));
                }
                // If both programs repeat to the last bit, no difference between them is rounding.
                Finding::WithinRounding
                    if noise.is_empty() && self.repeats(patched, reads, *rank)? =>
                {
                    earliest
                }
                Finding::WithinRounding => continue,
            };
            let with_it = |it: &&Difference| {
                it.launch == misread.launch && (**it == misread || !it.is_rounding())
            };
            let arrays: Vec<_> = found.iter().filter(with_it).map(|it| it.array).collect();
            let names = self.names(original, *rank, &arrays);
            return Ok(ReadsVerdict::Differs(format!(
                "{} reads other values of `{}` on the device than in the program as written",
                self.region(&original.first, *rank, &first[misread.launch]),
                names.join("` and `")
            )));
        }
        Ok(match launches {
            0 => ReadsVerdict::Unchecked("no kernel was seen to read a mapped array".into()),
            _ => ReadsVerdict::Same { launches },
        })
    }

    fn repeats(&self, patched: &mut Slot, reads: &Reads, rank: Option<u32>) -> Result<bool, Error> {
        Ok(self
            .run(patched)?
            .is_ok_and(|again| differences(reads.of(rank), again.of(rank)).0.is_empty()))
    }

    fn run(&self, slot: &mut Slot) -> Result<Result<Reads, Failure>, Error> {
        let machine = self.context.executor.local_machine().expect("`judge` has seen to that");
        let dense = (DENSE_LAUNCHES / self.baseline.kernels.len().max(1)).max(FEWEST_DENSE);
        let setup = Setup { reads: Some(dense as u64), ..Setup::default() };
        let launcher = machine.launcher(0, self.baseline.capabilities());
        let mut run = |assembly: Option<Assembly>| {
            let execution = launcher.start(slot.run_command()?, setup.clone(), assembly)?;
            execution.finish(SLOWEST * self.baseline.wall() + MARGIN)
        };
        // Probes make kernels several times as long, and the driver compiles them on one core.
        let capped = Toolchain { max_registers: Some(PROBED_REGISTERS), ..Toolchain::default() };
        let assembly =
            machine.assembling(&capped).map(|it| Arc::new(move |_: &str| it.clone()) as _);
        let (finished, mut seen) = match run(assembly) {
            Err(Error::Assemble(_)) => run(None)?,
            ran => ran?,
        };
        let run = slot.observe(finished)?;
        if run.status != self.baseline.run.status || seen.cut_off > 0 {
            let said = gist(&String::from_utf8_lossy(&run.stderr));
            let why = format!("with its reads probed, the program {}\n{said}", run.status);
            return Ok(Err(Failure::Program(why.trim_end().into())));
        }
        let mut by_rank: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (rank, trace) in &mut seen.traces {
            let reads: Result<Vec<_>, _> = std::mem::take(&mut trace.reads).into_iter().collect();
            match (reads, by_rank.entry(*rank).or_default()) {
                (Err(why), _) => return Ok(Err(Failure::Probes(why))),
                (Ok(reads), all) if all.is_empty() || reads.is_empty() => all.extend(reads),
                (Ok(_), _) => {
                    let why = "the run starts several programs that use the GPU";
                    return Ok(Err(Failure::Probes(why.into())));
                }
            }
        }
        Ok(Ok(Reads { seen, by_rank }))
    }

    /// Such as `entry 3 to l_16 (heat.c)`.
    fn region(&self, reads: &Reads, rank: Option<u32>, launch: &LaunchReads) -> String {
        let (sources, symbol) = (self.sources, &launch.symbol);
        let mut kernel = acctune_wire::KernelTrace::default();
        kernel.launch.symbol.clone_from(symbol);
        let traces = vec![(None, Trace { kernels: vec![kernel], ..Trace::default() })];
        let only = RunTrace { traces, objects: reads.seen.objects.clone(), ..RunTrace::default() };
        let name = match locate::by_origin(&only, 0, sources, &Rewrites::new()).into_keys().next() {
            Some(Origin::Region(id)) => {
                let (file, region) = sources.get(id);
                format!("{} ({})", region.id(), file.path.display())
            }
            _ => symbol.clone(),
        };
        let rank = rank.map(|rank| format!(" on rank {rank}")).unwrap_or_default();
        format!("entry {} to {name}{rank}", launch.launch + 1)
    }

    fn names(&self, original: &Original, rank: Option<u32>, arrays: &[ArrayRead]) -> Vec<String> {
        let (seen, options) = (&original.first.seen, self.context.options);
        let own = seen.traces.iter().find(|(own, it)| *own == rank && !it.directives.is_empty());
        let Some((_, trace)) = own else { return Vec::new() };
        let mut legend = Legend::new(seen, options.rank, self.sources);
        let directives = arrays.iter().filter_map(|array| trace.directives.get(&array.directive));
        legend.name_variables(directives, &original.built, options.jobs);
        let name = |array: &ArrayRead| {
            legend.variable(trace, Some(array.directive), Some(&Variable::Mapped(array.map)))
        };
        arrays.iter().map(name).collect()
    }
}

impl Reads {
    fn of(&self, rank: Option<u32>) -> &[LaunchReads] {
        self.by_rank.get(&rank).map_or(&[], Vec::as_slice)
    }

    fn has_kernel(&self, rank: Option<u32>, symbol: &str) -> bool {
        self.of(rank).iter().any(|launch| launch.symbol == symbol)
    }
}
