//! Variants give the right answer on a GPU, where a race or a stale value can show.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Instant;

use acctune_generator::{Campaign, Target as Place};

use crate::bench::{Bench, GCC_FLAGS};
use crate::cases::Source;
use crate::score::Target;

/// How many variants of random programs must run.
const RANDOM: usize = 2000;

/// A stand-in for `acctune variants FILE --dialect D --emit DIR`.
const LOSES_UPDATES: &str = r#"#!/bin/sh
mkdir -p $6 && grep -v 'acc update' $2 >$6/$2
echo "{\"variants\": [{\"steps\": [], \"path\": \"$6/$2\"}]}"
"#;

macro_rules! fault {
    ($name:literal) => {
        Source {
            name: $name,
            text: include_str!(concat!("../../../source/loops/tests/faults/", $name)),
        }
    };
}

/// The programs whose wrong variants were right on the host: each, its kernel, and what it prints.
const FAULTS: [(Source, &str, &str); 4] = [
    (fault!("seqassoc.f90"), "l_25", "1 1 1 1 1 1 1 1"),
    (fault!("overlapadd.c"), "l_4", "1 4 4 1"),
    (fault!("waitscalar.c"), "l_11", "0.01 0.01"),
    (fault!("devptr.c"), "l_12", "99"),
];

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let campaign = Campaign {
        acctune: bench.acctune.clone(),
        target: Place::Gpu { flags: GCC_FLAGS.into() },
        seeds: 0..u64::MAX,
        only: String::new(),
        variants_per_program: 20,
        enough: RANDOM,
        end: Some(bench.end),
        threads: std::thread::available_parallelism()?.into(),
    };
    let start = Instant::now();
    let tally = campaign.run()?;
    let written = tally.faults.iter().chain(&tally.invalid).map(|fault| {
        let variant = fault.variant.as_deref().unwrap_or_default();
        format!("{fault}\n{}\n{variant}\n", fault.program.text)
    });
    bench.keep("found.txt", written.collect::<String>().as_bytes())?;
    bench.keep("tally.txt", tally.to_string().as_bytes())?;
    let first = tally.faults.first().map(ToString::to_string).unwrap_or_default();
    let total = tally.total();
    let programs = format!(
        "in {:.0} s, of {} programs, and {} more were invalid",
        start.elapsed().as_secs_f64(),
        total.programs - total.invalid,
        total.invalid
    );
    bench.score.target(
        "random variants run",
        total.variants as f64,
        Target::AtLeast(RANDOM as f64),
        &programs,
    );
    bench.score.target(
        "programs with a wrong one",
        tally.faults.len() as f64,
        Target::AtMost(0.0),
        &first,
    );
    bench.attempt("lost updates", |bench| planted(bench, campaign));
    for (source, kernel, answer) in FAULTS {
        bench.attempt(source.name, |bench| fault(bench, source, kernel, answer));
    }
    Ok(())
}

/// The campaign must notice a fault that only a device's own memory shows: a lost update.
fn planted(bench: &mut Bench, campaign: Campaign) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let acctune = folder.path().join("acctune");
    fs::write(&acctune, LOSES_UPDATES)?;
    fs::set_permissions(&acctune, fs::Permissions::from_mode(0o755))?;
    let only = "updates.c".into();
    let tally = Campaign { acctune, only, seeds: 0..4, end: None, ..campaign }.run()?;
    let total = tally.total();
    let differs = tally.faults.iter().any(|fault| fault.what.contains("its answer differs"));
    let found = format!("{} of {} were found wrong", total.wrong, total.variants);
    bench.score.fact("variants without their updates are caught", differs, &found);
    Ok(())
}

fn fault(bench: &mut Bench, source: Source, kernel: &str, answer: &str) -> anyhow::Result<()> {
    let project = bench.project("fault", source)?;
    let emit = ["variants", source.name, "--kernel", kernel, "--sample", "4", "--emit", "variants"];
    bench.run(&bench.acctune(&project).args(emit))?;
    let mut answers = Vec::new();
    for variant in fs::read_dir(project.folder.join("variants"))? {
        fs::copy(variant?.path().join(source.name), project.folder.join(source.name))?;
        bench.build(&project)?;
        answers.push(bench.answer(&project)?.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    let right = !answers.is_empty() && answers.iter().all(|own| own == answer);
    bench.score.fact(
        &format!("{} has only right variants", source.name),
        right,
        &answers.join("; "),
    );
    Ok(())
}
