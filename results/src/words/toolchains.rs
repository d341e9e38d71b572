//! One schedule under each toolchain, version by version.

use std::collections::BTreeMap;

use super::layout::Table;
use super::or_dash;
use super::times::TimeColumns;
use crate::model::{Kernel, Toolchain, Variant};
use crate::{Gain, beats, format_percent};

/// Up to this many rows, every setting is shown. Beyond it each version shows two: as it comes, and
/// with its fastest settings.
const MOST_ROWS: usize = 16;

/// The table, and a variant with the schedule that it is for: the best schedule if that was tried
/// with other toolchains, and otherwise the one that was tried with the most. `None` where no
/// toolchain makes a difference.
pub(crate) fn toolchain_table(kernel: &Kernel, host: bool) -> Option<(&Variant, Table)> {
    let mut tried = BTreeMap::new();
    for variant in kernel.variants.iter().filter(|variant| !variant.toolchain.is_default()) {
        *tried.entry(&variant.schedule).or_insert(0usize) += 1;
    }
    let (schedule, _) =
        tried.into_iter().max_by_key(|&(s, count)| (*s == kernel.best.schedule, count))?;
    let mut rows: Vec<&Variant> =
        kernel.variants.iter().filter(|variant| variant.schedule == *schedule).collect();
    rows.sort_by_cached_key(|variant| (version(&variant.toolchain), variant.toolchain.clone()));
    if rows.len() > MOST_ROWS {
        let versions = rows.chunk_by(|a, b| version(&a.toolchain) == version(&b.toolchain));
        rows = versions.flat_map(plain_and_fastest).collect();
    }
    let own = rows.iter().find(|variant| variant.toolchain.is_default());
    // A cap on registers that loses is no news, but a version that loses is.
    let matters = |variant: &&Variant| {
        let plain =
            Toolchain { cuda: None, compiler: None, ..variant.toolchain.clone() }.is_default();
        let Some(gain) = own.and_then(|own| Gain::ranking(own, variant)) else { return plain };
        gain.is_alike()
            && (beats(gain.after_ns, gain.before_ns)
                || plain && beats(gain.before_ns, gain.after_ns))
    };
    rows.iter().copied().filter(|variant| !variant.toolchain.is_default()).find(matters)?;
    let times = TimeColumns::of(kernel, host);
    let titles = [&["Toolchain"], times.titles(), &[">Gain", ">Regs", ">Occupancy"]].concat();
    let mut table = Table::new(&titles);
    for variant in &rows {
        let name = match variant.toolchain.is_default() {
            true => "the project's own".to_owned(),
            false => variant.toolchain.describe(),
        };
        // Toolchains differ by less than replay and the program may.
        let gain = own.and_then(|own| Gain::ranking(own, variant)).filter(Gain::is_alike);
        table.push([name].into_iter().chain(times.cells(variant)).chain([
            or_dash(gain, Gain::describe),
            or_dash(variant.registers, |registers| registers.to_string()),
            or_dash(variant.occupancy, format_percent),
        ]));
    }
    Some((rows[0], table.without_empty_columns()))
}

/// Sorts 12.10 after 12.9, and 9.2 before both.
fn version(toolchain: &Toolchain) -> (Option<String>, Vec<u32>) {
    let numbers = toolchain.cuda.iter().flat_map(|cuda| cuda.split('.'));
    (toolchain.compiler.clone(), numbers.map(|number| number.parse().unwrap_or(0)).collect())
}

fn plain_and_fastest<'a>(version: &[&'a Variant]) -> Vec<&'a Variant> {
    let time = |variant: &&&Variant| variant.correct_time_ns().and(variant.ranking_ns());
    let fastest = version[1..].iter().min_by_key(|variant| time(variant).unwrap_or(u64::MAX));
    [version[0]].into_iter().chain(fastest.copied()).collect()
}
