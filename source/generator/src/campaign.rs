//! Goes through seeds on several threads, and keeps the tally.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;
use std::{fmt, fs, thread};

use anyhow::Context;

use crate::batch::{Builder, Outcome, Target, Version};
use crate::model::{self, Homes};
use crate::offered::Variant;
use crate::program::{Language, Program};
use crate::{lines, offered, shuffle};

/// Enough for the compiler's start and the link to cost little beside them.
const PROGRAMS_PER_BATCH: usize = 12;

pub struct Campaign {
    pub acctune: PathBuf,
    pub target: Target,
    pub seeds: Range<u64>,
    /// Only the patterns whose name holds this.
    pub only: String,
    pub variants_per_program: usize,
    /// No batch starts once this many variants have run, or after `end`.
    pub enough: usize,
    pub end: Option<Instant>,
    pub threads: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    pub programs: usize,
    /// Programs that are wrong themselves, and whose variants therefore prove nothing.
    pub invalid: usize,
    /// No two are the same text.
    pub variants: usize,
    pub wrong: usize,
}

/// Something wrong with one program, or with one of its variants.
#[derive(Debug)]
pub struct Fault {
    pub program: Program,
    pub variant: Option<String>,
    pub what: String,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub by_pattern: BTreeMap<&'static str, Count>,
    /// How many of the variants that ran took each kind of step.
    pub by_step: BTreeMap<String, usize>,
    /// The first wrong variant of each program that has one, and each failure of acctune itself.
    pub faults: Vec<Fault>,
    pub invalid: Vec<Fault>,
}

/// What the threads share.
struct Progress {
    seeds: Range<u64>,
    waiting: BTreeMap<Language, Vec<Program>>,
    seen: HashSet<u64>,
    hasher: RandomState,
    tally: Tally,
}

impl Campaign {
    pub fn run(&self) -> anyhow::Result<Tally> {
        Program::new(0, &self.only)
            .with_context(|| format!("no pattern's name holds `{}`", self.only))?;
        let folder = tempfile::tempdir()?;
        let builder = Builder::new(self.target.clone(), folder.path())?;
        let (waiting, seen, hasher, tally) = Default::default();
        let progress =
            Mutex::new(Progress { seeds: self.seeds.clone(), waiting, seen, hasher, tally });
        let work = || {
            while let Some(programs) = self.next_batch(&progress) {
                self.check(&builder, programs, &progress)?;
            }
            anyhow::Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads.max(1)).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|own| own.join().expect("a pattern is well formed"))
        })?;
        let mut tally = progress.into_inner().expect("no thread has panicked").tally;
        tally.faults.sort_by_key(|fault| (fault.program.pattern, fault.program.seed));
        Ok(tally)
    }

    fn next_batch(&self, progress: &Mutex<Progress>) -> Option<Vec<Program>> {
        let Progress { seeds, waiting, tally, .. } = &mut *progress.lock().ok()?;
        let late = self.end.is_some_and(|end| Instant::now() > end);
        if late || tally.total().variants >= self.enough || acctune_process::interrupted() {
            return None;
        }
        let on_gpu = matches!(self.target, Target::Gpu { .. });
        let programs = seeds.filter_map(|seed| Program::new(seed, &self.only));
        for program in programs.filter_map(|own| if on_gpu { own.for_gpu() } else { Some(own) }) {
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
            let offered = offered::variants(&self.acctune, &program, self.variants_per_program)?;
            if acctune_process::interrupted() {
                return Ok(());
            }
            let Progress { seen, hasher, tally, .. } = &mut *lock();
            tally.by_pattern.entry(program.pattern).or_default().programs += 1;
            let mut variants = offered.unwrap_or_else(|what| {
                tally.faults.push(Fault { program: program.clone(), variant: None, what });
                Vec::new()
            });
            variants.retain(|variant| seen.insert(hasher.hash_one(&variant.text)));
            offers.extend((!variants.is_empty()).then_some((program, variants)));
        }
        if builder.on_gpu {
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
        for (outcomes, (program, variants)) in outcomes.into_iter().zip(offers) {
            lock().tally.add(program, variants, &outcomes);
        }
        Ok(())
    }
}

/// For each program, the outcomes of its reference, of itself, and then of its variants.
/// `None` after an interrupt, which fails whatever is running.
fn run(
    builder: &Builder,
    language: Language,
    offers: &[(Program, Vec<Variant>)],
) -> anyhow::Result<Option<Vec<Vec<Outcome>>>> {
    let fortran = language.is_fortran();
    let mut versions = Vec::new();
    for (program, variants) in offers {
        let texts = variants.iter().map(|variant| &variant.text);
        for (place, text) in [&program.text; 2].into_iter().chain(texts).enumerate() {
            let is_reference = place == 0;
            let in_order = is_reference || builder.on_gpu;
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
    let outcomes = builder.run(language, &versions);
    if acctune_process::interrupted() {
        return Ok(None);
    }
    let mut outcomes = outcomes?.into_iter();
    let own = |(_, variants): &(_, Vec<_>)| outcomes.by_ref().take(2 + variants.len()).collect();
    Ok(Some(offers.iter().map(own).collect()))
}

/// How an outcome differs from the right one.
fn difference(right: &Outcome, outcome: &Outcome) -> Option<String> {
    match (right, outcome) {
        (Err(what), _) | (_, Err(what)) => Some(what.clone()),
        (Ok(right), Ok(own)) => {
            let (run, _) = right.split(' ').zip(own.split(' ')).find(|(a, b)| a != b)?;
            Some(format!("its answer differs at {}", run.split(':').next()?))
        }
    }
}

impl Tally {
    /// The program as written does what it does without its directives. One that does not is noted.
    fn is_valid(&mut self, program: &Program, outcomes: &[Outcome]) -> bool {
        let Some(what) = difference(&outcomes[0], &outcomes[1]) else { return true };
        self.by_pattern.entry(program.pattern).or_default().invalid += 1;
        self.invalid.push(Fault { program: program.clone(), variant: None, what });
        false
    }

    fn add(&mut self, program: Program, variants: Vec<Variant>, outcomes: &[Outcome]) {
        if !self.is_valid(&program, outcomes) {
            return;
        }
        let count = self.by_pattern.entry(program.pattern).or_default();
        count.variants += variants.len();
        for step in variants.iter().flat_map(|variant| &variant.steps) {
            *self.by_step.entry(step.clone()).or_default() += 1;
        }
        let homes = Homes {
            device: program.setting("device").collect(),
            pointers: program.setting("deviceptr").collect(),
        };
        let fault = |(Variant { text: variant, .. }, outcome): (Variant, &Outcome)| {
            let in_text =
                || model::fault(&program.text, &variant, program.language.is_fortran(), &homes);
            let what = difference(&outcomes[0], outcome).or_else(in_text)?;
            Some(Fault { program: program.clone(), variant: Some(variant), what })
        };
        let faults: Vec<_> = variants.into_iter().zip(&outcomes[2..]).filter_map(fault).collect();
        count.wrong += faults.len();
        self.faults.extend(faults.into_iter().next());
    }

    pub fn total(&self) -> Count {
        self.by_pattern.values().fold(Count::default(), |sum, own| Count {
            programs: sum.programs + own.programs,
            invalid: sum.invalid + own.invalid,
            variants: sum.variants + own.variants,
            wrong: sum.wrong + own.wrong,
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.by_step.iter().try_for_each(|(step, count)| writeln!(f, "{count:8} {step}"))?;
        writeln!(f, "{:24} programs  invalid  variants  wrong", "")?;
        for (name, count) in self.by_pattern.clone().into_iter().chain([("all", self.total())]) {
            let Count { programs, invalid, variants, wrong } = count;
            writeln!(f, "{name:24} {programs:8} {invalid:8} {variants:9} {wrong:6}")?;
        }
        self.faults.iter().try_for_each(|fault| writeln!(f, "{fault}"))
    }
}

impl Fault {
    /// Writes the program and the variant into a folder of their own, under `folder`.
    pub fn save(&self, folder: &Path) -> std::io::Result<()> {
        let Program { pattern, seed, language, text, .. } = &self.program;
        let folder = folder.join(format!("{pattern}-{seed}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(self.program.file_name()), text)?;
        if let Some(variant) = &self.variant {
            fs::write(folder.join("variant").with_extension(language.extension()), variant)?;
        }
        fs::write(folder.join("what.txt"), format!("{self}\n"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Program { pattern, seed, nvhpc, .. } = &self.program;
        write!(
            f,
            "{pattern}, seed {seed}{}: {}",
            if *nvhpc { ", for nvhpc" } else { "" },
            self.what
        )
    }
}
