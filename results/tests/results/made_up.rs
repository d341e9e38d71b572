//! A made-up run to test with. None of its numbers was measured.

use acctune_results::*;

pub const FILE: &str = "src/solver.c";

pub const HEAD: &str = "#include <math.h>\n\nvoid step(int n, float **a, float *x, float *y)\n{\n";
pub const ROWS: &str = "#pragma acc parallel loop gang vector
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] *= x[j];
";
pub const ROWS_TUNED: &str = "#pragma acc parallel loop gang vector_length(128)
    for (int i = 0; i < n; i++)
#pragma acc loop vector
        for (int j = 0; j < n; j++)
            a[i][j] *= x[j];
";
pub const SCALE: &str = "#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        y[i] = sqrtf(x[i]);
";
pub const SCALE_TUNED: &str = "#pragma acc parallel loop num_gangs(512)
    for (int i = 0; i < n; i++)
        y[i] = sqrtf(x[i]);
";

pub fn source(rows: &str, scale: &str) -> String {
    format!("{HEAD}{rows}\n{scale}}}\n")
}

pub fn device() -> Device {
    Device {
        kind: DeviceKind::Gpu,
        name: "Made-up GPU".into(),
        compute_capability: Some("9.0".into()),
        multiprocessors: Some(100),
        driver: Some("500.1".into()),
        cuda: Some("13.0".into()),
        peak_bytes_per_second: Some(2e12),
        peak_flops_f32: Some(4e13),
        peak_flops_f64: Some(2e13),
    }
}

pub fn started() -> Event {
    let run = Run {
        acctune_version: "0.1.0".into(),
        started: 1_800_000_000,
        device: device(),
        compiler: "GCC 12.2.0".into(),
        flags: vec!["-O2".into(), "-fopenacc".into()],
        run_command: "./solver".into(),
        root: "..".into(),
        source_hash: "made-up".into(),
        strategy: "random".into(),
        objectives: vec![Objective::Time, Objective::Registers, Objective::Occupancy],
        ..Run::default()
    };
    Event::Started { schema_version: SCHEMA_VERSION, run: Box::new(run) }
}

pub fn variant(id: &str, time_ns: u64, registers: u32, occupancy: f64) -> Variant {
    let limited_by = if occupancy < 1.0 { Limiter::Registers } else { Limiter::Nothing };
    let launch = Launch {
        time_ns,
        gangs: 4096,
        workers: 1,
        vector_length: 128,
        registers,
        occupancy,
        limited_by,
        ..Launch::default()
    };
    Variant {
        id: id.into(),
        time_ns: Some(time_ns),
        registers: Some(registers),
        occupancy: Some(occupancy),
        samples_ns: (0..21)
            .map(|step| time_ns + step * (time_ns / 2000) - 10 * (time_ns / 2000))
            .collect(),
        launches: vec![launch],
        ..Variant::default()
    }
}

pub fn placed(mut variant: Variant, placement: &str, sectors: f64) -> Variant {
    variant.schedule.insert("structure".into(), Value::Word("as-written".into()));
    variant.schedule.insert("placement".into(), Value::Word(placement.into()));
    variant.counters = Some(Box::new(Counters {
        achieved_occupancy: variant.occupancy.map(|share| share * 0.9),
        dram_read_bytes: Some(64e6),
        dram_write_bytes: Some(64e6),
        l2_bytes: Some(32e6 * sectors),
        l2_hit_rate: Some(0.5),
        load_sectors_per_request: Some(sectors),
        store_sectors_per_request: Some(4.0),
        active_threads_per_warp: Some(32.0),
        flops_f32: Some(16e6),
        flops_f64: Some(0.0),
        stalls: [("long_scoreboard".into(), sectors), ("wait".into(), 1.5)].into(),
        ..Counters::default()
    }));
    variant
}

/// A kernel as it is found, and the table to intern its variants in.
pub fn found(line: u32, text: &[u8], mut baseline: Variant) -> (Kernel, LineTable) {
    let mut table = LineTable::new(text, line);
    baseline.source = table.intern(text).runs;
    let kernel = Kernel {
        id: format!("l_{line}"),
        file: FILE.into(),
        line,
        end_line: line + text.iter().filter(|&&byte| byte == b'\n').count() as u32 - 1,
        function: "step".into(),
        symbols: vec![format!("step$_omp_fn${line}")],
        entries: baseline.samples_ns.len() as u64,
        total_ns: baseline.samples_ns.iter().sum(),
        histogram: histogram(&baseline.samples_ns),
        baseline,
        text: table.text().clone(),
        ..Kernel::default()
    };
    (kernel, table)
}

pub fn measured(
    kernel: usize,
    table: &mut LineTable,
    mut variant: Variant,
    text: &[u8],
) -> [Event; 2] {
    let Interned { runs, new_lines } = table.intern(text);
    variant.source = runs;
    [
        Event::Lines { kernel, lines: new_lines },
        Event::Measured { kernel, variant: Box::new(variant) },
    ]
}

pub fn decided(kernel: usize, best: &str, reason: &str) -> Event {
    Event::Decided { kernel, verdict: Verdict::Faster, best: best.into(), reason: reason.into() }
}

/// A whole tuning run of [`source`], with every kind of event.
pub fn events() -> Vec<Event> {
    let baseline = placed(variant(BASELINE, 800_000, 64, 0.5), "i:gang,vector", 32.0);
    let mut winner = placed(variant("rows-j", 80_000, 64, 0.5), "i:gang j:vector", 4.0);
    winner.schedule.insert("vector_length".into(), Value::Number(128));
    let (mut rows, mut table) = found(5, ROWS.as_bytes(), baseline.clone());
    rows.transfers =
        Transfers { count: 42, to_device_bytes: 1 << 20, to_host_bytes: 512, time_ns: 90_000 };
    let (scale, mut scale_table) = found(10, SCALE.as_bytes(), variant(BASELINE, 20_000, 16, 1.0));
    let reason = explain(&rows, &baseline, &winner, &device());
    let program = Program {
        wall_ns: 400_000_000,
        startup_ns: 300_000_000,
        kernel_ns: rows.total_ns + scale.total_ns,
        transfers: rows.transfers,
        ..Program::default()
    };
    let mut events = vec![
        started(),
        Event::Resumed,
        Event::Device(device()),
        Event::Profiled(program),
        Event::Found(Box::new(rows)),
        Event::Found(Box::new(scale)),
        Event::Planned { kernel: 0, method: Method::Replay, space_size: 4096 },
        Event::Progress(Progress {
            activity: "measuring".into(),
            done: 0.5,
            ..Progress::default()
        }),
    ];
    let mut variants = vec![winner.clone()];
    for (cuda, cap, time, registers, occupancy) in [
        ("12.10", None, 79_000, 62, 0.5),
        ("12.4", None, 90_000, 70, 0.4375),
        ("12.4", Some(32), 72_000, 32, 1.0),
    ] {
        let id = format!("rows-j-{cuda}-{registers}");
        variants.push(Variant {
            schedule: winner.schedule.clone(),
            toolchain: Toolchain {
                cuda: Some(cuda.into()),
                max_registers: cap,
                ..Toolchain::default()
            },
            ..variant(&id, time, registers, occupancy)
        });
    }
    let toolchain = variants[3].toolchain.clone();
    variants.push(Variant { outcome: Outcome::Wrong, ..variant("racy", 10_000, 8, 1.0) });
    variants.push(Variant {
        id: "broken".into(),
        outcome: Outcome::BuildFailed,
        detail: Some("error: made up".into()),
        ..Variant::default()
    });
    for (step, variant) in (1..).zip(variants) {
        let variant = Variant { at_ns: step * 1_000_000_000, ..variant };
        events.extend(measured(0, &mut table, variant, ROWS_TUNED.as_bytes()));
    }
    let mut gangs = variant("gangs-512", 16_000, 16, 1.0);
    gangs.schedule.insert("num_gangs".into(), Value::Number(512));
    gangs.outcome = Outcome::WithinRounding;
    gangs.difference = Some(Difference { relative: 1.2e-7, ulps: 1.0 });
    events.push(decided(0, "rows-j", &reason));
    events.push(Event::Planned { kernel: 1, method: Method::RunPerVariant, space_size: 1 });
    events.extend(measured(1, &mut scale_table, gangs, SCALE_TUNED.as_bytes()));
    events.push(decided(1, "gangs-512", "A made-up reason."));
    events.extend(ending(toolchain));
    events
}

fn ending(toolchain: Toolchain) -> [Event; 3] {
    let totals = |kernel_ns, wall_ns| Totals { kernel_ns: Some(kernel_ns), span_ns: None, wall_ns };
    let variant = "rows-j-12.4-32".into();
    let phase = |name: &str, time_ns| Phase { name: name.into(), time_ns };
    [
        Event::Confirmed(Confirmation {
            outcome: Outcome::WithinRounding,
            values_compared: 1024,
            before: totals(17_220_000, 400_000_000),
            after: totals(2_016_000, 385_000_000),
            with_toolchain: Some(totals(1_848_000, 384_000_000)),
            toolchains: vec![ToolchainChoice { variant, toolchain, ..ToolchainChoice::default() }],
            ..Confirmation::default()
        }),
        Event::Noted(Note {
            code: "made-up".into(),
            severity: Severity::Warning,
            file: Some(FILE.into()),
            line: Some(5),
            message: "every number in this run is made up for the tests; none was measured".into(),
        }),
        Event::Finished {
            status: Status::Done,
            phases: vec![phase("building", 4_000_000_000), phase("measuring", 2_500_000_000)],
            elapsed_ns: 7_000_000_000,
        },
    ]
}

pub fn report() -> Report {
    Ledger::from_events(events()).into_report()
}

/// The same run as if on the host.
pub fn host_report() -> Report {
    let mut report = report();
    report.run.device = Device { kind: DeviceKind::Host, ..Device::default() };
    for kernel in &mut report.kernels {
        (kernel.entries, kernel.total_ns, kernel.histogram) = (0, 0, Vec::new());
        kernel.transfers = Transfers::default();
        kernel.reason.clear();
        for variant in kernel.variants.iter_mut().chain([&mut kernel.baseline, &mut kernel.best]) {
            (variant.registers, variant.occupancy, variant.counters) = (None, None, None);
            variant.launches.clear();
        }
    }
    let confirmation = report.confirmation.as_mut().unwrap();
    (confirmation.before.kernel_ns, confirmation.after.kernel_ns) = (None, None);
    (confirmation.with_toolchain, confirmation.toolchains) = (None, Vec::new());
    report
}

/// Text that is markup, a formula and an escape sequence all at once.
pub const HOSTILE: &str =
    "=cmd|'x'!A1 <script>alert(1)</script> [a](b) ``` \x1b[2J\u{9b}\u{202e}\n# x";

/// The made-up run with [`HOSTILE`] in every piece of text.
pub fn hostile_report() -> Report {
    fn poison(value: &mut serde_json::Value, key: &str) {
        const ENUMS: [&str; 10] = [
            "status",
            "mode",
            "kind",
            "objectives",
            "method",
            "verdict",
            "outcome",
            "evidence",
            "limited_by",
            "severity",
        ];
        match value {
            serde_json::Value::String(text) if !ENUMS.contains(&key) && text != BASELINE => {
                *text = format!("{HOSTILE}{text}");
            }
            serde_json::Value::Array(items) => items.iter_mut().for_each(|item| poison(item, key)),
            serde_json::Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| poison(field, key));
                if ["schedule", "stalls"].contains(&key) {
                    fields.insert(HOSTILE.into(), 99.into());
                }
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(report()).unwrap();
    poison(&mut value, "");
    serde_json::from_value(value).unwrap()
}

/// Whether `text` holds anything that could steer a terminal.
pub fn has_controls(text: &str) -> bool {
    text.chars().any(|c| c != '\n' && (c.is_control() || c == '\u{202e}'))
}
