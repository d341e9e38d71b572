//! A made-up run of any size, for tests and the benchmark. None of its figures was measured.

use std::collections::BTreeMap;

use acctune_results::{
    BASELINE, Device, DeviceKind, Event, Kernel, Launch, LineTable, Method, Objective, Outcome,
    Program, Progress, Run, SCHEMA_VERSION, Status, Toolchain, Value, Variant, Verdict,
};

pub const SOURCE: &str =
    "#pragma acc parallel loop\nfor (int i = 0; i < n; i++)\n  y[i] += x[i];\n";
pub const BASELINE_NS: u64 = 900_000;

const PLACEMENTS: [(&str, f64); 4] =
    [("i:gang,vector", 1.0), ("i:gang j:vector", 2.0), ("j*i:gang,vector", 4.0), ("j:gang", 16.0)];
const VECTOR_LENGTHS: [(i64, f64); 5] = [(128, 1.0), (64, 1.2), (256, 1.3), (32, 1.5), (512, 1.7)];
const GANG_COUNTS: usize = 25;

/// Everything up to the last variant's measurement, with the search still open.
///
/// Variant `n` has the id `n` in six digits. Variant 0 is the fastest, at 100 µs. Time depends most
/// on the placement, less on the vector length, and hardly on anything else. Variant 7 of every 20
/// is wrong, and variant 13 fails to build.
pub fn searching(variants: usize, kind: DeviceKind) -> Vec<Event> {
    let run = Run {
        device: Device { kind, name: "Made-up device".into(), ..Device::default() },
        objectives: vec![Objective::Time, Objective::Registers, Objective::Occupancy],
        ..Run::default()
    };
    let mut table = LineTable::new(SOURCE.as_bytes(), 10);
    let baseline = Variant {
        id: BASELINE.into(),
        source: table.intern(SOURCE.as_bytes()).runs,
        ..measured(BASELINE_NS, 96, kind)
    };
    let kernel = |id: &str, line, total_ns| Kernel {
        id: id.into(),
        file: "made_up.c".into(),
        line,
        entries: 10,
        total_ns: if kind == DeviceKind::Gpu { total_ns } else { 0 },
        baseline: baseline.clone(),
        text: table.text().clone(),
        ..Kernel::default()
    };
    let kernel_ns = if kind == DeviceKind::Gpu { 12_000_000 } else { 0 };
    let mut events = vec![
        Event::Started { schema_version: SCHEMA_VERSION, run: Box::new(run) },
        Event::Profiled(Program { wall_ns: 50_000_000, kernel_ns, ..Program::default() }),
        Event::Found(Box::new(kernel("l_10", 10, 9_000_000))),
        Event::Found(Box::new(kernel("l_40", 40, 3_000_000))),
        Event::Planned { kernel: 0, method: Method::Replay, space_size: 1_000_000 },
    ];
    for number in 0..variants {
        let mut variant = variant(number, kind);
        let clause = format!("parallel loop vector_length({})", variant.schedule["vector_length"]);
        let interned = table.intern(SOURCE.replace("parallel loop", &clause).as_bytes());
        if !interned.new_lines.is_empty() {
            events.push(Event::Lines { kernel: 0, lines: interned.new_lines });
        }
        variant.source = interned.runs;
        variant.at_ns =
            1_000_000_000 + (variants - number) as u64 * 9_000_000_000 / variants as u64;
        events.push(Event::Measured { kernel: 0, variant: Box::new(variant) });
    }
    events.push(Event::Progress(Progress {
        activity: "building 48 variants".into(),
        done: 0.4,
        elapsed_ns: 10_000_000_000,
        remaining_ns: Some(15_000_000_000),
    }));
    events
}

/// What follows [`searching`].
pub fn ending(status: Status) -> Vec<Event> {
    let reason = "A made-up reason.".to_owned();
    vec![
        Event::Decided { kernel: 0, verdict: Verdict::Faster, best: "000000".into(), reason },
        Event::Finished { status, phases: Vec::new(), elapsed_ns: 12_000_000_000 },
    ]
}

fn variant(number: usize, kind: DeviceKind) -> Variant {
    let (placement, slowdown) = PLACEMENTS[number % 4];
    let (vector_length, penalty) = VECTOR_LENGTHS[number / 4 % 5];
    let (gangs, rest) = (number / 20 % GANG_COUNTS, number / 20 / GANG_COUNTS);
    let schedule = BTreeMap::from([
        ("structure".to_owned(), Value::Word(format!("tile-{}", rest % 10))),
        ("placement".to_owned(), Value::Word(placement.into())),
        ("num_gangs".to_owned(), Value::Number(132 * (gangs as i64 + 1))),
        ("num_workers".to_owned(), Value::Number(1 + (rest / 10 % 5) as i64)),
        ("vector_length".to_owned(), Value::Number(vector_length)),
    ]);
    let toolchain = Toolchain {
        max_registers: (rest >= 50).then_some(16 * (rest / 50) as u32),
        ..Toolchain::default()
    };
    let jitter = (number / 20 * 37 % 1000) as u64;
    let time_ns = (100_000.0 * slowdown * penalty).round() as u64 + jitter;
    let registers = 80 - 8 * (number % 4) as u32 + (number / 4 % 5) as u32;
    let id = format!("{number:06}");
    let variant = Variant { id, schedule, toolchain, ..measured(time_ns, registers, kind) };
    match number % 20 {
        7 => {
            let detail = Some("y[3] is 4 and should be 5".into());
            Variant { outcome: Outcome::Wrong, detail, time_ns: Some(1000), ..variant }
        }
        13 => {
            let log = (1..=60).map(|line| format!("made_up.c:{line}: error: made up\n")).collect();
            let Variant { id, schedule, toolchain, .. } = variant;
            let outcome = Outcome::BuildFailed;
            Variant { id, schedule, toolchain, outcome, detail: Some(log), ..Variant::default() }
        }
        _ => variant,
    }
}

fn measured(time_ns: u64, registers: u32, kind: DeviceKind) -> Variant {
    let samples_ns =
        [97, 99, 100, 100, 101, 102, 108].map(|percent| time_ns * percent / 100).into();
    let timed = Variant { time_ns: Some(time_ns), samples_ns, ..Variant::default() };
    if kind == DeviceKind::Host {
        return timed;
    }
    let occupancy = 32.0 / f64::from(registers);
    let shape = Launch { gangs: 264, workers: 1, vector_length: 128, ..Launch::default() };
    let launches = vec![Launch { time_ns, registers, occupancy, ..shape }];
    Variant { registers: Some(registers), occupancy: Some(occupancy), launches, ..timed }
}
