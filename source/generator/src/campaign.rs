//! Goes through seeds on several threads, and checks their variants.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};

use crate::batch::{Builder, Outcome, Target, Version};
use crate::offered::OfferedVariant;
use crate::program::{Language, Program};
use crate::tally::{Fault, Tally};
use crate::{lines, offered, running, shuffle};

/// Enough for the compiler's start and the link to cost little beside them.
const PROGRAMS_PER_BATCH: usize = 12;

pub struct Campaign {
    pub acctune: PathBuf,
    pub target: Target,
    pub seeds: Range<u64>,
    /// Only the patterns whose name holds this.
    pub only: String,
    pub variants_per_program: usize,
    /// No batch starts once this many variants have run or are under way, or after `end`.
    pub enough: usize,
    pub end: Option<Instant>,
    pub threads: usize,
}

/// What the threads share.
struct Progress {
    seeds: Range<u64>,
    waiting: BTreeMap<Language, Vec<Program>>,
    seen: HashSet<u64>,
    hasher: RandomState,
    tally: Tally,
    /// The most variants that the batches under way can add to the tally.
    under_way: usize,
    /// A thread has ended with an error, so its batch will never come in.
    failed: bool,
}

impl Campaign {
    pub fn run(&self) -> anyhow::Result<Tally> {
        self.run_watched(|_| Ok(()))
    }

    /// Calls `watch` after each batch.
    pub fn run_watched(
        &self,
        watch: impl Fn(&Tally) -> anyhow::Result<()> + Sync,
    ) -> anyhow::Result<Tally> {
        Program::new(0, &self.only)
            .with_context(|| format!("no pattern's name holds `{}`", self.only))?;
        let folder = tempfile::tempdir()?;
        let builder = Builder::new(self.target.clone(), folder.path())?;
        let (waiting, seen, hasher, tally, under_way, failed) = Default::default();
        let progress = Mutex::new(Progress {
            seeds: self.seeds.clone(),
            waiting,
            seen,
            hasher,
            tally,
            under_way,
            failed,
        });
        let work = || {
            while let Some(programs) = self.next_batch(&progress) {
                self.check(&builder, programs, &progress)?;
                let tally = &mut progress.lock().expect("no thread has panicked").tally;
                tally.costs = builder.costs.so_far();
                watch(tally)?;
            }
            anyhow::Ok(())
        };
        let work = || {
            let outcome = std::panic::catch_unwind(AssertUnwindSafe(work));
            let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("a pattern is not well formed")));
            outcome.inspect_err(|_| progress.lock().iter_mut().for_each(|own| own.failed = true))
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads.max(1)).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|own| own.join().expect("panics are caught"))
        })?;
        let mut tally = progress.into_inner().expect("no thread has panicked").tally;
        tally.faults.sort_by_key(|fault| (fault.program.pattern, fault.program.seed));
        Ok(tally)
    }

    /// Waits while the batches under way may be enough, since they often bring fewer than they might.
    fn next_batch(&self, progress: &Mutex<Progress>) -> Option<Vec<Program>> {
        loop {
            let mut own = progress.lock().ok()?;
            let (late, run) =
                (self.end.is_some_and(|end| Instant::now() > end), own.tally.total().variants);
            if late || own.failed || run >= self.enough || acctune_process::interrupted() {
                return None;
            }
            if run + own.under_way < self.enough {
                let programs = self.next_programs(&mut own)?;
                own.under_way += programs.len() * self.variants_per_program;
                return Some(programs);
            }
            drop(own);
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn next_programs(
        &self,
        Progress { seeds, waiting, .. }: &mut Progress,
    ) -> Option<Vec<Program>> {
        let on_device = !matches!(self.target, Target::Host);
        let programs = seeds.filter_map(|seed| Program::new(seed, &self.only));
        for program in
            programs.filter_map(|own| if on_device { own.for_device() } else { Some(own) })
        {
            let language = program.language;
            waiting.entry(language).or_default().push(program);
            if waiting[&language].len() == PROGRAMS_PER_BATCH {
                return waiting.remove(&language);
            }
        }
        waiting.pop_first().map(|(_, programs)| programs)
    }

    /// Runs each program without its directives, as written, and as each of its variants.
    fn check(
        &self,
        builder: &Builder,
        programs: Vec<Program>,
        progress: &Mutex<Progress>,
    ) -> anyhow::Result<()> {
        let lock = || progress.lock().expect("no thread has panicked");
        let (language, mut offers) = (programs[0].language, Vec::new());
        for program in programs {
            let offer = || offered::variants(&self.acctune, &program, self.variants_per_program);
            let offered = builder.costs.of("asking acctune", offer)?;
            if acctune_process::interrupted() {
                return Ok(());
            }
            let Progress { seen, hasher, tally, under_way, .. } = &mut *lock();
            tally.by_pattern.entry(program.pattern).or_default().programs += 1;
            let mut variants = offered.unwrap_or_else(|what| {
                tally.faults.push(Fault { program: program.clone(), variant: None, what });
                Vec::new()
            });
            variants.retain(|variant| seen.insert(hasher.hash_one(&variant.text)));
            *under_way -= self.variants_per_program - variants.len();
            offers.extend((!variants.is_empty()).then_some((program, variants)));
        }
        let offered: usize = offers.iter().map(|(_, variants)| variants.len()).sum();
        if builder.on_device {
            let alone: Vec<_> =
                offers.iter().map(|(program, _)| (program.clone(), Vec::new())).collect();
            let Some(outcomes) = run(&builder.for_screening(), language, &alone)? else {
                return Ok(());
            };
            let mut outcomes = outcomes.into_iter();
            offers.retain(|(program, _)| {
                outcomes.next().is_some_and(|own| lock().tally.is_valid(program, &own))
            });
        }
        let outcomes = run(builder, language, &offers)?.unwrap_or_default();
        let progress = &mut *lock();
        for (outcomes, (program, variants)) in outcomes.into_iter().zip(offers) {
            progress.tally.add(program, variants, &outcomes);
        }
        progress.under_way -= offered;
        Ok(())
    }
}

/// For each program, the outcomes of its reference, of itself, and then of its variants.
/// `None` after an interrupt, which fails whatever is running.
fn run(
    builder: &Builder,
    language: Language,
    offers: &[(Program, Vec<OfferedVariant>)],
) -> anyhow::Result<Option<Vec<Vec<Outcome>>>> {
    let fortran = language.is_fortran();
    let mut versions = Vec::new();
    for (program, variants) in offers {
        let texts = variants.iter().map(|variant| &variant.text);
        for (place, text) in [&program.text; 2].into_iter().chain(texts).enumerate() {
            let is_reference = place == 0;
            let in_order = is_reference || builder.on_device;
            let mut text = if in_order { text.clone() } else { shuffle::shuffled(text, fortran) };
            if is_reference || program.nvhpc {
                text = lines::sequential(&text, fortran);
            }
            versions.push(Version {
                text,
                is_reference,
                huge: program.setting("huge").next().map(str::to_owned),
            });
        }
    }
    let outcomes = running::outcomes(builder, language, &versions);
    if acctune_process::interrupted() {
        return Ok(None);
    }
    let mut outcomes = outcomes?.into_iter();
    let own = |(_, variants): &(_, Vec<_>)| outcomes.by_ref().take(2 + variants.len()).collect();
    Ok(Some(offers.iter().map(own).collect()))
}
