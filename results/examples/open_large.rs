//! Times folding, saving, opening and exporting a report of made-up variants.
//!
//! `cargo run --release -p acctune-results --example open_large [VARIANTS]`

use std::error::Error;
use std::time::Instant;

use acctune_results::*;

fn main() -> Result<(), Box<dyn Error>> {
    let count = std::env::args().nth(1).map_or(Ok(100_000), |text| text.parse())?;
    let folder = tempfile::tempdir()?;
    let (report_path, journal_path) =
        (folder.path().join(REPORT_FILE), folder.path().join(JOURNAL_FILE));
    let events = made_up_events(count);
    let mut journal = Journal::create(folder.path())?;
    timed("append to the journal", || events.chunks(64).try_for_each(|some| journal.append(some)))?;
    let report = timed("fold the events", || Ledger::from_events(events)).into_report();
    timed("save the report", || report.save(&report_path))?;
    timed("parse it as untyped JSON", || -> Result<serde_json::Value, Box<dyn Error>> {
        Ok(serde_json::from_slice(&std::fs::read(&report_path)?)?)
    })?;
    timed("open and index the report", || Report::load(&report_path).map(Ledger::from_report))?;
    timed("open the journal", || Report::load(&journal_path))?;
    timed("summarise", || summary(&report));
    let page = timed("export HTML", || export::html(&report));
    let size = format_bytes(std::fs::metadata(&report_path)?.len());
    println!("{count} variants: a report of {size}, a page of {}", format_bytes(page.len() as u64));
    Ok(())
}

fn timed<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    println!("{name:<28}{}", format_time(start.elapsed().as_nanos() as u64));
    result
}

/// A tenth of the variants are measured a second time.
fn made_up_events(count: u64) -> Vec<Event> {
    let objectives = vec![Objective::Time, Objective::Registers, Objective::Occupancy];
    let run = Box::new(Run { objectives, ..Run::default() });
    let kernel = Kernel { baseline: made_up_variant(count, 0), ..Kernel::default() };
    let start =
        [Event::Started { schema_version: SCHEMA_VERSION, run }, Event::Found(Box::new(kernel))];
    let rounds = (0..count).map(|n| (n, 0)).chain((0..count).step_by(10).map(|n| (n, 1)));
    let variants = rounds.map(|(number, round)| Box::new(made_up_variant(number, round)));
    start
        .into_iter()
        .chain(variants.map(|variant| Event::Measured { kernel: 0, variant }))
        .collect()
}

fn made_up_variant(number: u64, round: u64) -> Variant {
    let scatter = (number + round * 7).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    let (time_ns, registers) = (20_000 + scatter % 2_000_000, 16 + (scatter % 97) as u32);
    let occupancy = (1 + scatter % 16) as f64 / 16.0;
    let schedule = [
        ("structure", Value::Word(format!("split-{}", number % 9))),
        ("placement", Value::Word("i:gang j:vector".into())),
        ("num_gangs", Value::Number(number as i64)),
        ("num_workers", Value::Number(4)),
        ("vector_length", Value::Number(128)),
    ];
    Variant {
        id: format!("made-up-{number}"),
        schedule: schedule.map(|(name, value)| (name.to_owned(), value)).into(),
        time_ns: Some(time_ns),
        registers: Some(registers),
        occupancy: Some(occupancy),
        samples_ns: (0..7).map(|step| time_ns + step).collect(),
        launches: vec![Launch {
            time_ns,
            gangs: number,
            registers,
            occupancy,
            ..Launch::default()
        }],
        at_ns: number * 3_000_000,
        ..Variant::default()
    }
}
