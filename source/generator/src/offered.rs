//! Asks an `acctune` binary for a program's variants.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use acctune_process::Command;
use anyhow::Context;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use regex::Regex;
use serde::Deserialize;

use crate::lines::{self, regex};
use crate::program::Program;

/// Variants that differ only in their numbers count as one, so this many times more are drawn.
const DRAWN: usize = 4;

/// Planning a small program takes milliseconds.
const DEADLINE: Duration = Duration::from_secs(120);

static CONSTRUCT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^\s*(#pragma |!\$)acc (parallel|kernels)"));
static SIZES: LazyLock<Regex> =
    LazyLock::new(|| regex(r" (num_workers|vector_length)\(\d+\)| num_gangs\(\d+\)|\d+|\s"));

static PARTICULARS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(`[^`]*`|\S*\d\S*)((,? | and | by )(`[^`]*`|\S*\d\S*))*"));

pub struct OfferedVariant {
    pub text: String,
    /// What acctune says that it did, without the names and numbers.
    pub steps: BTreeSet<String>,
}

/// What `acctune variants --json` prints, and each of its sites.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    #[serde(alias = "candidates")]
    variants: Vec<Listed>,
    sites: Vec<Listing>,
}

#[derive(Deserialize)]
struct Listed {
    steps: Vec<String>,
    /// Where it was written, if it was.
    path: Option<PathBuf>,
}

/// At most `most` variants, with as many kinds of step as can be. The inner `Err` is what acctune said where it failed.
pub fn variants(
    acctune: &Path,
    program: &Program,
    most: usize,
) -> anyhow::Result<Result<Vec<OfferedVariant>, String>> {
    let folder = tempfile::tempdir()?;
    let name = program.file_name();
    fs::write(folder.path().join(&name), &program.text)?;
    let regions = program.text.lines().zip(1..).filter(|(line, _)| CONSTRUCT.is_match(line));
    let sample = format!("--sample {} --seed {}", DRAWN * most, program.seed);
    let mut requests: Vec<_> =
        regions.map(|(_, line)| format!("--kernel l_{line} {sample}")).collect();
    // A rewrite has few of a region's variants, so its own are drawn apart from the rest.
    let steps: Vec<_> = program.setting("steps").map(|step| format!("\"*{step}*\"")).collect();
    if !steps.is_empty() {
        let plain = std::mem::take(&mut requests);
        for key in ["structure", "placement"] {
            let space = format!("version = 1\n{key} = [{}]\n", steps.join(", "));
            fs::write(folder.path().join(format!("{key}.toml")), space)?;
            requests.extend(plain.iter().map(|own| format!("{own} --space {key}.toml")));
        }
    }
    if program.setting("variants").any(|own| own == "sites") {
        requests = vec!["--sites".to_owned()];
    }
    let mut distinct = BTreeMap::new();
    for (number, request) in requests.iter().enumerate() {
        let (dialect, emitted) = (if program.nvhpc { "nvhpc" } else { "gcc" }, number.to_string());
        let command = Command::new(acctune).dir(folder.path()).deadline(DEADLINE);
        let command = command.args(["variants", &name, "--dialect", dialect, "--emit", &emitted]);
        let finished = command.arg("--json").args(request.split(' ')).run()?;
        if !finished.success() {
            // A release from before there were sites has none to offer, nor has every program its steps.
            let said = [finished.stderr_text(), finished.stdout_text()].concat();
            if said.contains("'--sites'") || said.contains("fits none of this kernel's") {
                continue;
            }
            return Ok(Err(format!("acctune {}: {}", finished.status, finished.tail(3))));
        }
        let listing: Listing = serde_json::from_str(&finished.stdout_text())
            .with_context(|| format!("cannot read the variants of seed {}", program.seed))?;
        let of_sites = listing.sites.into_iter().flat_map(|site| site.variants);
        for Listed { steps, path } in listing.variants.into_iter().chain(of_sites) {
            let Some(path) = path.map(|path| folder.path().join(path)) else { continue };
            let text = fs::read_to_string(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            let mut steps: BTreeSet<_> =
                steps.iter().map(|step| PARTICULARS.replace_all(step, "_").into()).collect();
            let all = lines::read(&text, program.language.is_fortran());
            if all.iter().any(|line| line.gang_variable().is_some()) {
                steps.insert("(its gang count has a name)".to_owned());
            }
            distinct
                .entry(SIZES.replace_all(&text, "").into_owned())
                .or_insert(OfferedVariant { text, steps });
        }
    }
    let mut variants: Vec<_> = distinct.into_values().collect();
    variants.shuffle(&mut ChaCha8Rng::seed_from_u64(program.seed));
    // One of each set of steps comes before a second of any.
    let mut taken = BTreeMap::new();
    variants.sort_by_cached_key(|variant| {
        *taken.entry(variant.steps.clone()).and_modify(|count| *count += 1).or_insert(0)
    });
    variants.truncate(most);
    Ok(Ok(variants))
}
