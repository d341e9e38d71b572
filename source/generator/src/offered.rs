//! Asks an `acctune` binary for a program's variants.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use acctune_process::Command;
use anyhow::Context;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use regex::Regex;

use crate::lines::regex;
use crate::program::Program;

/// Variants that differ only in their numbers count as one, so this many times more are drawn.
const DRAWN: usize = 3;

/// Planning a small program takes milliseconds.
const DEADLINE: Duration = Duration::from_secs(120);

static CONSTRUCT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^\s*(#pragma |!\$)acc (parallel|kernels)"));
static SIZES: LazyLock<Regex> =
    LazyLock::new(|| regex(r" (num_workers|vector_length)\(\d+\)| num_gangs\(\d+\)|\d+|\s"));

/// The texts of at most `most` variants. The inner `Err` is what acctune said where it failed.
pub fn variants(
    acctune: &Path,
    program: &Program,
    most: usize,
) -> anyhow::Result<Result<Vec<String>, String>> {
    let folder = tempfile::tempdir()?;
    let name = program.file_name();
    fs::write(folder.path().join(&name), &program.text)?;
    let regions = program.text.lines().zip(1..).filter(|(line, _)| CONSTRUCT.is_match(line));
    let sample = format!("--sample {} --seed {}", DRAWN * most, program.seed);
    let mut requests: Vec<_> =
        regions.map(|(_, line)| format!("--kernel l_{line} {sample}")).collect();
    if program.setting("variants").any(|own| own == "sites") {
        requests = vec!["--sites".to_owned()];
    }
    let mut distinct = BTreeMap::new();
    for (number, request) in requests.iter().enumerate() {
        let (dialect, emitted) = (if program.nvhpc { "nvhpc" } else { "gcc" }, number.to_string());
        let command = Command::new(acctune).dir(folder.path()).deadline(DEADLINE);
        let command = command.args(["variants", &name, "--dialect", dialect, "--emit", &emitted]);
        let finished = command.args(request.split(' ')).run()?;
        // A release from before there were sites has none to offer.
        if !finished.success() && !finished.stderr_text().contains("'--sites'") {
            return Ok(Err(format!("acctune {}: {}", finished.status, finished.tail(3))));
        }
        let entries = fs::read_dir(folder.path().join(emitted)).into_iter().flatten();
        let mut paths = entries
            .map(|entry| Ok(entry?.path().join(&name)))
            .collect::<anyhow::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            let text = fs::read_to_string(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            distinct.entry(SIZES.replace_all(&text, "").into_owned()).or_insert(text);
        }
    }
    let mut texts: Vec<_> = distinct.into_values().collect();
    texts.shuffle(&mut ChaCha8Rng::seed_from_u64(program.seed));
    texts.truncate(most);
    Ok(Ok(texts))
}
