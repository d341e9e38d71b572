//! From the TOML of a space file to its layers.

use std::ops::RangeInclusive;

use acctune_loops::Gangs;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::Mistake;
use super::expression::Constraint;
use super::values::{GangValue, GangValues, Steps};
use super::{CudaVersions, Layer, PRESETS};

/// The newest version of the format that this release reads.
const VERSION: u32 = 1;

/// A range of `num_gangs` with more values than this is never listed.
const LONG: u32 = 4096;

/// The most values that `num_gangs` may list, beside its one long range.
const MOST_LISTED: usize = 1 << 20;

/// The most names, patterns or constraints in one list. Each is tried on every schedule.
const MOST_ENTRIES: usize = 4096;

/// The most that a C `int` holds.
pub(crate) const MOST_GANGS: u32 = i32::MAX as u32;

const LAYER_KEYS: [&str; 7] = [
    "structure",
    "placement",
    "num_gangs",
    "num_workers",
    "vector_length",
    "constraints",
    "toolchain",
];
const TOP_KEYS: [&str; 3] = ["version", "preset", "kernel"];
const TOOLCHAIN_KEYS: [&str; 6] =
    ["cuda", "compiler", "max_registers", "opt_level", "fma", "fast_math"];
const RANGE_KEYS: [&str; 4] = ["from", "to", "step", "times"];

type Node<'a> = Spanned<DeValue<'a>>;

pub(super) struct Document {
    pub preset: Option<&'static str>,
    pub top: Layer,
    pub kernels: Vec<(String, Layer)>,
}

pub(super) fn document(text: &str) -> Result<Document, Mistake> {
    let root = DeTable::parse(text).map_err(|error| {
        Mistake::new(error.span().unwrap_or(0..0), format!("this is not TOML: {}", error.message()))
    })?;
    let root = root.get_ref();
    // A later version may have keys that this one would call misspelt.
    if let Some(node) = root.get("version")
        && number(node, "version", 1..=u32::MAX)? > VERSION
    {
        let message = format!("this release reads spaces of version {VERSION}; update acctune");
        return Err(Mistake::new(node.span(), message));
    }
    let top = layer(root, &TOP_KEYS, text)?;
    if root.get("version").is_none() {
        let message = format!("the space has no version; start it with `version = {VERSION}`");
        return Err(Mistake::new(0..0, message));
    }
    let preset = root.get("preset").map(preset).transpose()?;
    let mut kernels = Vec::new();
    if let Some(node) = root.get("kernel") {
        let mut tables: Vec<_> = table(node, "[kernel.l_14]")?.iter().collect();
        tables.sort_by_key(|(name, _)| name.span().start);
        for (name, node) in tables {
            let layer = layer(table(node, "[kernel.l_14]")?, &[], text)?;
            kernels.push((name.get_ref().to_string(), layer));
        }
    }
    Ok(Document { preset, top, kernels })
}

fn preset(node: &Node) -> Result<&'static str, Mistake> {
    let name = word(node, "preset")?;
    (PRESETS.into_iter().find(|preset| *preset == name))
        .ok_or_else(|| Mistake::unknown(node.span(), "preset", &name, &PRESETS))
}

fn layer(entries: &DeTable, other_keys: &[&str], text: &str) -> Result<Layer, Mistake> {
    let mut layer = Layer::default();
    for (key, node) in entries {
        let name: &str = key.get_ref();
        match name {
            "structure" => layer.structures = Some(each(some(node, name)?, name, word)?),
            "placement" => layer.placements = Some(each(some(node, name)?, name, word)?),
            "num_gangs" => layer.gangs = Some(gangs(some(node, name)?)?),
            "num_workers" => layer.workers = Some(numbers(some(node, name)?, name, 1..=1024)?),
            "vector_length" => {
                layer.vector_lengths = Some(numbers(some(node, name)?, name, 1..=1024)?);
            }
            "constraints" => {
                layer.constraints = each(node, name, |node, _| constraint(node, text))?;
            }
            "toolchain" => toolchain(table(node, "[toolchain]")?, &mut layer)?,
            _ if other_keys.contains(&name) => {}
            _ if TOOLCHAIN_KEYS.contains(&name) => {
                let message = format!("`{name}` belongs in a [toolchain] table; move it there");
                return Err(Mistake::new(key.span(), message));
            }
            _ => return Err(unknown_key(key, &[&LAYER_KEYS, other_keys].concat())),
        }
    }
    Ok(layer)
}

fn toolchain(entries: &DeTable, layer: &mut Layer) -> Result<(), Mistake> {
    for (key, node) in entries {
        let name: &str = key.get_ref();
        match name {
            "cuda" if matches!(items(node), [only] if only.get_ref().as_str() == Some("all")) => {
                layer.cuda = Some(CudaVersions::AllFound);
            }
            "cuda" => layer.cuda = Some(CudaVersions::Listed(each(node, name, cuda_version)?)),
            "compiler" => layer.compiler = Some(each(node, name, word)?),
            "max_registers" => layer.max_registers = Some(numbers(node, name, 16..=255)?),
            "opt_level" => layer.opt_level = Some(numbers(node, name, 0..=4)?),
            "fma" => layer.fma = Some(each(node, name, switch)?),
            "fast_math" => layer.fast_math = Some(each(node, name, switch)?),
            _ => return Err(unknown_key(key, &TOOLCHAIN_KEYS)),
        }
    }
    Ok(())
}

fn unknown_key(key: &Spanned<impl AsRef<str>>, known: &[&str]) -> Mistake {
    let name = key.get_ref().as_ref();
    if LAYER_KEYS.contains(&name) || TOP_KEYS.contains(&name) {
        let message = format!("`{name}` does not belong in this table; move it above the table");
        return Mistake::new(key.span(), message);
    }
    Mistake::unknown(key.span(), "key", name, known)
}

fn table<'a, 'b>(node: &'a Node<'b>, example: &str) -> Result<&'a DeTable<'b>, Mistake> {
    (node.get_ref().as_table())
        .ok_or_else(|| Mistake::new(node.span(), format!("expected a table such as {example}")))
}

/// A lone value stands for a list of one.
fn items<'a, 'b>(node: &'a Node<'b>) -> &'a [Node<'b>] {
    node.get_ref().as_array().map_or(std::slice::from_ref(node), |array| array)
}

fn some<'a, 'b>(node: &'a Node<'b>, key: &str) -> Result<&'a Node<'b>, Mistake> {
    if items(node).is_empty() {
        let message =
            format!("`{key}` is empty; give it a value, or leave it out for the preset's");
        return Err(Mistake::new(node.span(), message));
    }
    Ok(node)
}

fn each<T: PartialEq>(
    node: &Node,
    key: &str,
    read: impl Fn(&Node, &str) -> Result<T, Mistake>,
) -> Result<Vec<T>, Mistake> {
    if let Some(excess) = items(node).get(MOST_ENTRIES) {
        let message = format!("`{key}` has over {MOST_ENTRIES} entries; join some of them");
        return Err(Mistake::new(excess.span(), message));
    }
    let mut values = Vec::new();
    for item in items(node) {
        let value = read(item, key)?;
        if !values.contains(&value) {
            values.push(value);
        }
    }
    Ok(values)
}

fn word(node: &Node, key: &str) -> Result<String, Mistake> {
    (node.get_ref().as_str().map(str::to_owned))
        .ok_or_else(|| Mistake::new(node.span(), format!("`{key}` takes text in quotes")))
}

fn switch(node: &Node, key: &str) -> Result<bool, Mistake> {
    (node.get_ref().as_bool())
        .ok_or_else(|| Mistake::new(node.span(), format!("`{key}` takes true or false")))
}

fn cuda_version(node: &Node, _key: &str) -> Result<String, Mistake> {
    (node.get_ref().as_str())
        .filter(|text| text.split('.').all(|part| part.parse::<u32>().is_ok()))
        .map(str::to_owned)
        .ok_or_else(|| {
            Mistake::new(
                node.span(),
                "`cuda` takes \"all\", or versions in quotes such as \"12.8\"",
            )
        })
}

fn constraint(node: &Node, text: &str) -> Result<Constraint, Mistake> {
    let source = word(node, "constraints")?;
    Constraint::parse(&source).map_err(|mistake| {
        // Escapes make the string differ from its spelling; then the whole of it is marked.
        let span = match text[node.span()].find(&source).map(|at| node.span().start + at) {
            Some(start) => start + mistake.span.start..start + mistake.span.end,
            None => node.span(),
        };
        Mistake { span, ..mistake }
    })
}

fn number(node: &Node, key: &str, allowed: RangeInclusive<u32>) -> Result<u32, Mistake> {
    (node.get_ref().as_integer())
        .and_then(|integer| u32::from_str_radix(integer.as_str(), integer.radix()).ok())
        .filter(|number| allowed.contains(number))
        .ok_or_else(|| {
            let (low, high) = allowed.into_inner();
            let limit = if high == u32::MAX { "up".to_owned() } else { format!("to {high}") };
            Mistake::new(node.span(), format!("`{key}` takes whole numbers from {low} {limit}"))
        })
}

/// A number or a range, as the runs of numbers that it stands for.
fn runs(node: &Node, key: &str, allowed: &RangeInclusive<u32>) -> Result<Vec<Steps>, Mistake> {
    let lone = |from| Steps { from, step: 1, count: 1 };
    let Some(range) = node.get_ref().as_table() else {
        return Ok(vec![lone(number(node, key, allowed.clone())?)]);
    };
    if let Some(key) = range.keys().find(|key| !RANGE_KEYS.contains(&key.get_ref().as_ref())) {
        return Err(Mistake::unknown(key.span(), "key", key.get_ref(), &RANGE_KEYS));
    }
    let wrong = |message| Err(Mistake::new(node.span(), message));
    let (Some(from), Some(to)) = (range.get("from"), range.get("to")) else {
        return wrong("a range needs both ends, as in { from = 32, to = 256, step = 32 }");
    };
    let (from, to) = (number(from, key, allowed.clone())?, number(to, key, allowed.clone())?);
    if from > to {
        return wrong("the range is empty; make `from` no larger than `to`");
    }
    match (range.get("step"), range.get("times")) {
        (Some(_), Some(_)) => wrong("a range takes `step` or `times`; remove one"),
        (None, Some(_)) if from == 0 => wrong("a range with `times` cannot start at 0"),
        (None, Some(times)) => {
            let times = number(times, "times", 2..=u32::MAX)?;
            let values = std::iter::successors(Some(from), |value| value.checked_mul(times));
            Ok(values.take_while(|&value| value <= to).map(lone).collect())
        }
        (step, None) => {
            let step = step.map_or(Ok(1), |step| number(step, "step", 1..=u32::MAX))?;
            Ok(vec![Steps { from, step, count: (to - from) / step + 1 }])
        }
    }
}

fn listed(run: Steps) -> impl Iterator<Item = u32> {
    (0..run.count).map(move |index| run.get(index.into()))
}

fn numbers(node: &Node, key: &str, allowed: RangeInclusive<u32>) -> Result<Vec<u32>, Mistake> {
    let mut values = Vec::new();
    for item in items(node) {
        values.extend(runs(item, key, &allowed)?.into_iter().flat_map(listed));
    }
    values.sort_unstable();
    values.dedup();
    Ok(values)
}

fn gangs(node: &Node) -> Result<GangValues, Mistake> {
    let mut values = GangValues::default();
    for item in items(node) {
        if let Some(word) = item.get_ref().as_str() {
            values.listed.push(GangValue::parse(word).ok_or_else(|| {
                let message = "`num_gangs` takes numbers, ranges, \"auto\", multiples of the \
                               multiprocessors such as \"4*sm\", \"trip\", and \"trip/4\"";
                Mistake::new(item.span(), message)
            })?);
            continue;
        }
        for run in runs(item, "num_gangs", &(1..=MOST_GANGS))? {
            if run.count <= LONG {
                values
                    .listed
                    .extend(listed(run).map(|count| GangValue::Plain(Gangs::Fixed(count))));
            } else if values.long.replace(run).is_some() {
                let message = format!(
                    "only one range may hold over {LONG} values; join them, or add a `step`"
                );
                return Err(Mistake::new(item.span(), message));
            }
        }
        if values.listed.len() > MOST_LISTED {
            let message =
                format!("`num_gangs` lists over {MOST_LISTED} values; write one long range");
            return Err(Mistake::new(item.span(), message));
        }
    }
    Ok(values)
}
