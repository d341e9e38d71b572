//! Whole searches on a recording of a real GPU run. A test that needs a fault plants it in its own
//! copy of the recording.

use std::collections::{BTreeMap, BTreeSet};

use acctune_results::{BASELINE, Event, Evidence, Kernel, Method, Outcome, Variant, Verdict};
use serde_json::{Value, json};

use crate::user::{ACCTUNE, Said, User, note};

const PROGRAM: &str = include_str!("../../../benches/recording/rows.c");
const SPACE: &str = include_str!("../../../benches/recording/space.toml");
const RECORDING: &str = include_str!("../../../benches/recording/rows.jsonl");
const EXHAUSTIVE: [&str; 2] = ["--strategy", "exhaustive"];

struct Recording(Vec<Value>);

impl Recording {
    fn new() -> Self {
        Self(RECORDING.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    /// Each screened variant's least time and whether the GPU found it wrong, fastest first.
    fn screened(&self) -> Vec<(u64, String, bool)> {
        let answers = self.0.iter().map(|line| &line["replayed"]);
        let mut variants = BTreeMap::new();
        for answer in answers.filter(|it| it["kind"]["open"] == true) {
            let id = answer["variant"].as_str().unwrap().to_owned();
            let (least, wrong) = variants.entry(id).or_insert((u64::MAX, false));
            let samples = answer["times_ns"].as_array().unwrap().iter();
            *least = samples.map(|sample| sample[0].as_u64().unwrap()).fold(*least, u64::min);
            *wrong |= !answer["ran"]["Ok"]["check"]["mismatch"].is_null();
        }
        let mut all: Vec<_> =
            variants.into_iter().map(|(id, (time, wrong))| (time, id, wrong)).collect();
        all.sort();
        all
    }

    /// The two fastest that are right.
    fn leaders(&self) -> [String; 2] {
        let mut right = self.screened().into_iter().filter(|(.., wrong)| !wrong);
        [(); 2].map(|()| right.next().unwrap().1)
    }

    fn replays(&mut self, id: &str) -> impl Iterator<Item = &mut Value> {
        let answers = self.0.iter_mut().filter_map(|line| line.get_mut("replayed"));
        answers.filter(move |answer| answer["variant"] == id)
    }

    fn user(&self) -> User {
        let user = User::with([("rows.c", PROGRAM), ("space.toml", SPACE)]);
        let lines: Vec<_> = self.0.iter().map(Value::to_string).collect();
        std::fs::write(user.notes.join("gpu.jsonl"), lines.join("\n")).unwrap();
        user
    }

    #[track_caller]
    fn tune(&self, arguments: &[&str]) -> (User, Kernel) {
        let user = self.user();
        play(&user, arguments).exits(0);
        let kernel = user.report().kernels.remove(0);
        (user, kernel)
    }
}

fn play(user: &User, arguments: &[&str]) -> Said {
    let mut command = user.command(ACCTUNE);
    command.env("ACCTUNE_PLAYBACK", user.notes.join("gpu.jsonl"));
    command.args("rows.c --kernel l_11 --space space.toml --tolerance 1e-12 --jobs 1".split(' '));
    Said::by(command.args(arguments))
}

/// Every record of a variant that the journal got with this evidence, in order.
fn records(user: &User, evidence: Evidence) -> Vec<Variant> {
    let measured = user.journal().into_iter().filter_map(|event| match event {
        Event::Measured { variant, .. } => Some(*variant),
        _ => None,
    });
    measured.filter(|it| it.id != BASELINE && it.evidence == evidence).collect()
}

fn outcome(kernel: &Kernel, id: &str) -> Outcome {
    kernel.variants.iter().find(|variant| variant.id == id).unwrap().outcome
}

#[test]
fn the_fastest_right_variant_wins_though_a_wrong_one_is_faster() {
    let mut recording = Recording::new();
    let (screened, [fastest, _]) = (recording.screened(), recording.leaders());
    let (_, tempting, _) = screened.iter().find(|(.., wrong)| *wrong).unwrap();
    recording.replays(tempting).for_each(|answer| answer["times_ns"] = json!([[1000]]));
    let (user, kernel) = recording.tune(&EXHAUSTIVE);

    assert_eq!((kernel.method, kernel.variants.len()), (Method::Replay, 1 + screened.len()));
    let mut first_looks = records(&user, Evidence::Screened);
    for (_, id, wrong) in &screened {
        let look = first_looks.remove(first_looks.iter().position(|it| it.id == *id).unwrap());
        assert_eq!(look.outcome, if *wrong { Outcome::Wrong } else { Outcome::Identical }, "{id}");
    }
    assert_eq!((kernel.verdict, &kernel.best.id), (Verdict::Faster, &fastest));
    assert_eq!(kernel.best.evidence, Evidence::Program);
    assert!(kernel.best.counters.is_some());
    assert!(user.report().run.device.name.ends_with("(played back)"));
    user.apply_both_ways();
    user.shell("grep -q 'num_gangs(132)' rows.c");
}

#[test]
fn screening_samples_again_only_what_could_still_win() {
    let (user, _) = Recording::new().tune(&EXHAUSTIVE);
    let (mut best, mut counts) = (u64::MAX / 2, BTreeSet::new());
    for Variant { id, time_ns, samples_ns, .. } in records(&user, Evidence::Screened) {
        let Some(time) = time_ns else { continue };
        if time < best.min(1_000_000) {
            assert_eq!(samples_ns.len(), 3, "{id} leads");
        } else if time > 2 * best {
            assert_eq!(samples_ns.len(), 1, "{id} is out of reach");
        }
        counts.insert(samples_ns.len());
        best = best.min(time);
    }
    assert_eq!(counts, [1, 3].into());
}

#[test]
fn the_race_and_not_the_screening_names_the_winner() {
    let mut recording = Recording::new();
    let [first, second] = recording.leaders();
    // Compiled exactly, the second is the faster, but only once its caches are warm.
    for (id, cold_ns, warm_ns) in [(&first, 160_000, 120_000), (&second, 190_000, 100_000)] {
        let checked = recording.replays(id).find(|answer| answer["kind"]["checked"] == true);
        let mut answer = checked.unwrap().clone();
        answer["kind"]["open"] = false.into();
        recording.0.retain(|it| {
            it["replayed"]["variant"] != **id || it["replayed"]["kind"] != answer["kind"]
        });
        for times in [json!([[cold_ns]]), json!([[warm_ns], [warm_ns]])] {
            answer["times_ns"] = times;
            recording.0.push(json!({ "replayed": answer }));
        }
    }
    let (user, kernel) = recording.tune(&EXHAUSTIVE);
    assert_eq!((&kernel.best.id, kernel.best.earlier_ns[&Evidence::Replayed]), (&second, 100_000));
    let raced = records(&user, Evidence::Replayed);
    let samples = |id: &str| raced.iter().rfind(|it| it.id == id).unwrap().samples_ns.len();
    assert_eq!(samples(&first), 7, "it is out after one warm heat");
    assert!(samples(&second) > 7);
}

#[test]
fn every_strategy_keeps_to_a_count_and_repeats_nothing() {
    for strategy in ["guided", "random", "annealing"] {
        let (user, kernel) = Recording::new().tune(&["--strategy", strategy, "--budget", "10"]);
        let screened = records(&user, Evidence::Screened).len();
        assert_eq!((kernel.variants.len() - 1, screened), (10, 10), "{strategy}");
    }
}

#[test]
fn a_deadline_that_has_passed_still_gives_one_round_and_a_confirmed_patch() {
    let (user, kernel) = Recording::new().tune(&["--budget", "0.001s"]);
    let screens = |event: &&Event| matches!(event, Event::Progress(it) if it.activity.starts_with("screening"));
    assert_eq!(user.journal().iter().filter(screens).count(), 1);
    assert_eq!((kernel.verdict, kernel.best.evidence), (Verdict::Faster, Evidence::Program));
}

#[test]
fn a_variant_that_crashes_costs_only_itself() {
    let mut recording = Recording::new();
    let ([first, second], all) = (recording.leaders(), recording.screened().len());
    let crash = json!({ "Err": { "outcome": "crashed", "samples": [], "spill_bytes": {} } });
    recording.replays(&first).for_each(|answer| answer["ran"] = crash.clone());
    let (_, kernel) = recording.tune(&EXHAUSTIVE);
    assert_eq!((outcome(&kernel, &first), &kernel.best.id), (Outcome::Crashed, &second));
    assert_eq!((kernel.method, kernel.variants.len()), (Method::Replay, 1 + all));
}

#[test]
fn a_winner_that_changes_the_programs_output_gives_way_to_the_next() {
    let mut recording = Recording::new();
    let [first, second] = recording.leaders();
    for whole in recording.0.iter_mut().filter_map(|line| line.get_mut("whole")) {
        if whole["build"].as_str().unwrap().ends_with(&first) {
            whole["stdout"] = whole["stdout"].as_str().unwrap().replacen("344.", "345.", 1).into();
        }
    }
    let (user, kernel) = recording.tune(&EXHAUSTIVE);
    assert_eq!((outcome(&kernel, &first), &kernel.best.id), (Outcome::Wrong, &second));
    assert!(note(&user.report(), "unconfirmed").unwrap().contains(&first));
}

#[test]
fn a_site_is_judged_against_the_machine_as_it_is_now() {
    // The program's gaps grow from 40 ms to `later_ms` after its second run, and the candidate's are 50.
    let verdict = |later_ms: u64| {
        let mut recording = Recording::new();
        let is_baseline = |line: &Value| line["whole"]["build"] == BASELINE;
        let model = recording.0.iter().find(|line| is_baseline(line)).unwrap().clone();
        recording.0.retain(|line| !is_baseline(line));
        let runs = [(BASELINE, 40); 2].into_iter().chain([(BASELINE, later_ms); 4]);
        for (build, gaps_ms) in runs.chain([("launches_27:hold-rows.c-27", 50)]) {
            let mut line = model.clone();
            line["whole"]["build"] = build.into();
            let kernel = &mut line["whole"]["traces"][0][1]["kernels"][0];
            kernel["span_ns"] = (kernel["total_ns"].as_u64().unwrap() + gaps_ms * 1_000_000).into();
            recording.0.push(line);
        }
        let user = recording.user();
        play(&user, &["--budget", "4"]);
        user.report().sites.iter().find(|site| site.id == "launches_27").unwrap().verdict
    };
    assert_eq!([verdict(80), verdict(40)], [Verdict::Faster, Verdict::AlreadyBest]);
}

#[test]
fn a_check_that_cannot_fail_ends_replay_and_whole_runs_take_over() {
    let mut recording = Recording::new();
    recording.replays("nothing").for_each(|it| it["ran"]["Ok"]["check"]["mismatch"] = Value::Null);
    let (user, kernel) = recording.tune(&["--budget", "4", "--strategy", "exhaustive"]);
    assert!(note(&user.report(), "no-replay").is_some());
    assert_eq!((kernel.method, kernel.variants.len()), (Method::RunPerVariant, 1 + 4));
    assert!(kernel.variants.iter().all(|variant| variant.evidence == Evidence::Program));
}

#[test]
fn a_search_that_was_cut_off_measures_only_what_is_left() {
    let recording = Recording::new();
    let (user, _) = recording.tune(&EXHAUSTIVE);
    user.shell(
        r#"cd acctune.out; rm report.json best.patch
           last=$(grep -n 'measured.*"evidence":"screened"' journal.jsonl | sed -n '10s/:.*//p')
           head -n "$last" journal.jsonl > cut; mv cut journal.jsonl"#,
    );
    play(&user, &EXHAUSTIVE).exits(0).says("kept its 10 measurements");
    assert_eq!(records(&user, Evidence::Screened).len(), recording.screened().len());
    assert_eq!(user.report().kernels[0].best.id, recording.leaders()[0]);
}

#[test]
fn a_recording_that_cannot_be_read_is_named() {
    let user = Recording(vec![json!({ "other": 1 })]).user();
    play(&user, &[]).exits(2).says("cannot read the recording").says("record it anew");
}
