//! What a campaign has found.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fmt, fs};

use crate::batch::Outcome;
use crate::model::{self, Homes};
use crate::offered::OfferedVariant;
use crate::program::Program;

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
    /// How often each kind of work was done, and its time on all threads together.
    pub costs: BTreeMap<&'static str, (usize, Duration)>,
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
    pub(crate) fn is_valid(&mut self, program: &Program, outcomes: &[Outcome]) -> bool {
        let Some(what) = difference(&outcomes[0], &outcomes[1]) else { return true };
        self.by_pattern.entry(program.pattern).or_default().invalid += 1;
        self.invalid.push(Fault { program: program.clone(), variant: None, what });
        false
    }

    pub(crate) fn add(
        &mut self,
        program: Program,
        variants: Vec<OfferedVariant>,
        outcomes: &[Outcome],
    ) {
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
        let fault =
            |(OfferedVariant { text: variant, .. }, outcome): (OfferedVariant, &Outcome)| {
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
        for (work, (count, time)) in &self.costs {
            writeln!(f, "{:8.1} s for {work}, {count} times", time.as_secs_f64())?;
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
