//! Plants right and wrong patches that move data, and sees that the check of what regions read
//! judges each as it should. No output shows the difference.

use acctune_results::{BASELINE, DeviceKind, Outcome, Run};
use acctune_toolchain::Overlay;

use super::{Planted, project};
use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::gist;
use crate::reads::{ReadCheck, ReadsVerdict};
use crate::record::Recorder;
use crate::sources::Sources;
use crate::{Controls, Error, RunOptions};

pub const PROGRAMS: [(&str, &str); 2] =
    [("moved.c", include_str!("moved.c.in")), ("moved.f90", include_str!("moved.f90.in"))];

/// The source with that patch in it, or as written.
fn source(template: &str, patch: Option<char>) -> Vec<u8> {
    let line = |line: &str| {
        let Some(marked) = line.strip_prefix('@') else { return Some(format!("{line}\n")) };
        let (letters, rest) = marked.split_once(' ').filter(|_| !marked.starts_with('='))?;
        (letters.contains(patch?) != letters.starts_with('!')).then(|| format!("{rest}\n"))
    };
    template.lines().filter_map(line).collect::<String>().into_bytes()
}

/// Each patch's letter, its expected outcome, and its title followed by what a refusal must say.
fn patches(template: &str) -> impl Iterator<Item = (char, &str, Vec<&str>)> {
    template.lines().filter_map(|line| {
        let (letter, rest) = line.strip_prefix("@=")?.split_once(' ')?;
        let (expected, words) = rest.split_once(' ')?;
        Some((letter.chars().next()?, expected, words.split(" | ").collect()))
    })
}

pub fn judge(file: &str, template: &str, agent: &[u8]) -> Result<Vec<Planted>, Error> {
    let (folder, project) = project(file, &source(template, None))?;
    let options = RunOptions {
        device: DeviceKind::Gpu,
        out: folder.path().join("acctune.out"),
        counters: false,
        compare_host: false,
        rank: 0,
        jobs: 1,
        slurm: None,
        agent: Vec::leak(agent.to_vec()),
    };
    let (recorder, controls) = (Recorder::new(&options.out, &|_| {})?, Controls::default());
    let context = Context::new(&project, &options, &controls, &recorder)?;
    let sources = Sources::of(&project, &[])?;
    let baseline = Baseline::measure(&context, &sources, Run::default(), false, 1)?;
    if !baseline.capabilities().links_ptx {
        return Ok(Vec::new());
    }
    let mut check = ReadCheck::new(&context, &baseline, &baseline.sources, BASELINE.into());
    let judge = |(letter, expected, words): (char, &str, Vec<&str>)| {
        let overlay = Overlay::from([(file.into(), source(template, Some(letter)))]);
        let verdict = match context.build(words[0], &overlay, &baseline.build_options())? {
            Ok(mut built) => check.judge(&mut built)?,
            Err(log) => ReadsVerdict::Unchecked(gist(&log)),
        };
        let (outcome, detail) = match verdict {
            ReadsVerdict::Same { launches } => {
                (Some(Outcome::WithinRounding), format!("in {launches} launches"))
            }
            ReadsVerdict::Differs(why) => {
                (words[1..].iter().all(|word| why.contains(word)).then_some(Outcome::Wrong), why)
            }
            ReadsVerdict::Unchecked(why) => (None, why),
        };
        let name = format!("{file}, a patch that {}", words[0]);
        Ok(Planted { name, expected: expected.into(), outcome, time_ns: None, detail })
    };
    patches(template).map(judge).collect()
}

#[test]
fn every_patch_is_another_program_that_prints_the_same() {
    for (file, template) in PROGRAMS {
        let letters = patches(template).map(|(letter, ..)| Some(letter)).chain([None]);
        let mut sources: Vec<_> = letters.map(|patch| source(template, patch)).collect();
        for text in &sources {
            let (_folder, mut slot) =
                super::build(file, text, acctune_toolchain::Target::Host).unwrap();
            assert_eq!(slot.run(None).unwrap().stdout, b"done\n");
        }
        sources.sort();
        sources.dedup();
        assert_eq!(sources.len(), patches(template).count() + 1);
    }
}
