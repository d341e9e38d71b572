//! Kills a run in the middle of its search, and gives the same command again.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use acctune_results::{BASELINE, Event, JOURNAL_FILE, JournalReader, Variant};
use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, kill_process};

use crate::bench::Bench;
use crate::cases::ATAX;
use crate::score::Target::AtMost;

const FLAGS: &str = "--kernel l_14 --strategy random --seed 1 --budget 1000 --no-counters";
const KILL_AFTER: usize = 100;

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    let project = bench.project("atax", ATAX.program)?;
    let journal = project.out().join(JOURNAL_FILE);
    let events = || JournalReader::new(&journal).read().unwrap_or_default();
    let command = bench.tune_command(&project, FLAGS);
    let mut child = command.spawn()?;
    while measured(&events()).count() < KILL_AFTER {
        if let Some(finished) = child.try_wait() {
            bench.note(&command, finished);
            bail!("acctune {} before it could be killed: {}", finished.status, finished.tail(4));
        }
        thread::sleep(Duration::from_millis(20));
    }
    kill_process(
        Pid::from_raw(child.id().try_into()?).context("the child has no id")?,
        Signal::KILL,
    )?;
    bench.note(&command, &child.wait());
    let before = events();

    let report = bench.tune(&project, FLAGS)?.report;
    let all = events();
    let resumed = all.iter().rposition(|event| *event == Event::Resumed);
    let was_cut = !before.iter().any(|event| matches!(event, Event::Finished { .. }));
    bench.score.fact("the killed run is resumed", was_cut && resumed.is_some(), "");
    let known: HashMap<_, _> = measured(&before).map(|variant| (&variant.id, variant)).collect();
    let kept = |id: &str| report.kernels.iter().flat_map(|k| &k.variants).any(|v| v.id == id);
    let lost = known.keys().filter(|id| !kept(id)).count();
    bench.score.target("variants lost", lost as f64, AtMost(0.0), &format!("of {}", known.len()));
    let repeated = measured(&all[resumed.unwrap_or(0)..])
        .filter(|again| known.get(&again.id).is_some_and(|first| adds_nothing(first, again)))
        .count();
    bench.score.target("variants measured over again", repeated as f64, AtMost(0.0), "");
    Ok(())
}

fn measured(events: &[Event]) -> impl Iterator<Item = &Variant> {
    events.iter().filter_map(|event| match event {
        Event::Measured { variant, .. } if variant.id != BASELINE => Some(&**variant),
        _ => None,
    })
}

/// The best variants rightly get more samples, or a stronger kind of measurement.
fn adds_nothing(first: &Variant, again: &Variant) -> bool {
    again.evidence <= first.evidence && again.samples_ns.len() <= first.samples_ns.len()
}
