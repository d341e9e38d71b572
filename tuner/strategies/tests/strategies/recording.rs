use std::io::Write;

use acctune_results::{Evidence, Kernel, Launch, Variant};
use acctune_strategies::{Recording, RecordingError, Request, Score, SpaceFile, strategy};
use serde_json::{Value, json};

use crate::landscape::*;

fn entry(size: u32, invalidity: &str, time: Value) -> Value {
    json!({
        "configuration": { "size": size, "layout": "rows", "padded": true },
        "invalidity": invalidity,
        "measurements": [{ "name": "energy", "value": 0.1 }, { "name": "time", "value": time }],
    })
}

fn t4(entries: Vec<Value>) -> Vec<u8> {
    json!({ "schema_version": "1.0.0", "results": entries }).to_string().into_bytes()
}

fn read(bytes: &[u8]) -> Result<Recording, RecordingError> {
    SpaceFile::parse(bytes, "space.json".as_ref()).map(|file| match file {
        SpaceFile::T4(recording) => recording,
        SpaceFile::Report(_) => panic!("read as a report"),
    })
}

fn mixed() -> Vec<u8> {
    t4(vec![
        entry(1, "runtime", json!("RuntimeFailedConfig")),
        entry(2, "correct", json!(4.0)),
        entry(2, "correct", json!(4.5)),
        entry(3, "correctness", json!(0.5)),
        entry(4, "constraints", json!("InvalidConfig")),
        entry(5, "correct", json!(3.0)),
    ])
}

#[test]
fn failures_cost_an_evaluation_and_never_win() {
    let recording = read(&mixed()).unwrap();
    assert_eq!((recording.size(), recording.optimum()), (4, 3.0));
    let score = |budget| recording.search("exhaustive", 0, budget, 2).unwrap();
    assert_eq!(score(1), Score { evaluations: 1, best_time: None, found_at: None });
    assert_eq!(score(3), Score { evaluations: 3, best_time: Some(4.0), found_at: Some(2) });
    assert_eq!(score(99), Score { evaluations: 4, best_time: Some(3.0), found_at: Some(4) });
}

#[test]
fn gzip_is_known_by_its_content_and_a_cut_stream_is_refused() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&mixed()).unwrap();
    let packed = encoder.finish().unwrap();
    assert_eq!(read(&packed).unwrap().size(), 4);
    assert!(matches!(read(&packed[..packed.len() / 2]), Err(RecordingError::Gzip(_))));
}

#[test]
fn other_files_are_refused() {
    for text in ["", "{}", "[1]", r#"{"results": [{"times": 1}]}"#] {
        assert!(matches!(read(text.as_bytes()), Err(RecordingError::Format(_))), "{text}");
    }
    for entries in [vec![], vec![entry(1, "compile", json!("failed"))]] {
        assert!(matches!(read(&t4(entries)), Err(RecordingError::NothingMeasured)));
    }
}

#[test]
fn the_default_finds_the_floor_of_a_valley_in_a_table() {
    let mut entries = Vec::new();
    for (a, b, c) in (0..1000).map(|n| (n % 10, n / 10 % 10, n / 100)) {
        let time = 1.0
            + 0.2 * f64::from(a - b - 2i32).powi(2)
            + 0.05 * f64::from((a - 7i32).pow(2) + (c - 3i32).abs());
        entries.push(json!({
            "configuration": { "a": a, "b": b, "c": c },
            "measurements": [{ "name": "time", "value": time }],
        }));
    }
    let recording = read(&t4(entries)).unwrap();
    assert_eq!(recording.search("guided", 0, 50, 1).unwrap().best_time, Some(1.0));
}

#[test]
fn a_report_keeps_its_parts_only_where_every_combination_was_measured() {
    let measured = space(SMALL);
    let points =
        strategy("exhaustive", measured.clone(), 0).unwrap().ask(&Request::any(usize::MAX));
    let variants = points.iter().map(|point| {
        let (schedule, observation) = (measured.schedule(point), observe(&measured, point));
        let launch = |&time: &f64| Launch { time_ns: time as u64, ..Launch::default() };
        Variant {
            id: measured.variant_id(&schedule),
            schedule: measured.parameters(&schedule),
            time_ns: observation.time.map(|time| time as u64),
            launches: observation.part_times.iter().map(launch).collect(),
            ..Variant::default()
        }
    });
    let mut kernel = Kernel { variants: variants.collect(), ..Kernel::default() };
    let recording = Recording::of_kernel_in(&kernel, &space("")).unwrap();
    assert_eq!(recording.size(), points.len());
    assert_eq!(recording.search("guided", 0, 30, 1).unwrap().best_time, Some(recording.optimum()));

    kernel.variants.pop();
    assert!(Recording::of_kernel_in(&kernel, &space("")).is_none());
    assert_eq!(Recording::of_kernel(&kernel).unwrap().size(), points.len() - 1);
}

#[test]
fn a_report_s_points_are_compared_as_they_were_first_timed() {
    let variant = |gangs: i64, time_ns, earlier: &[(Evidence, u64)]| Variant {
        id: gangs.to_string(),
        schedule: [("num_gangs".to_owned(), acctune_results::Value::Number(gangs))].into(),
        time_ns,
        earlier_ns: earlier.iter().copied().collect(),
        ..Variant::default()
    };
    let variants = vec![
        variant(1, Some(100), &[]),
        variant(2, Some(70), &[(Evidence::Screened, 104), (Evidence::Replayed, 90)]),
        // It failed when it was raced.
        variant(3, None, &[(Evidence::Screened, 50)]),
    ];
    let recording = Recording::of_kernel(&Kernel { variants, ..Kernel::default() }).unwrap();
    assert_eq!(recording.optimum(), 100.0);
}
