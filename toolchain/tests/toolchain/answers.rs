//! Output in, verdict out.

use std::time::Duration;

use acctune_process::Status;
use acctune_toolchain::answer::{Check, Reference, Run, Spec, Verdict};

use super::assert_says;

fn run(stdout: &str) -> Run {
    Run {
        status: Status::Exited(0),
        wall: Duration::from_secs(2),
        stdout: stdout.into(),
        stderr: Vec::new(),
        truncated: false,
        files: Default::default(),
        unread_files: Vec::new(),
        check: None,
    }
}

fn with_file(name: &str, bytes: impl Into<Vec<u8>>) -> Run {
    Run { files: [(name.into(), bytes.into())].into(), ..run("") }
}

fn learn(first: &str, second: &str) -> Reference {
    Reference::learn(&[run(first), run(second)], &Spec::default()).unwrap()
}

fn kind(reference: &Reference, run: &Run, reorders: bool) -> &'static str {
    match reference.judge(run, reorders).verdict {
        Verdict::Identical => "identical",
        Verdict::WithinRounding(_) => "rounding",
        Verdict::Wrong(_) => "wrong",
    }
}

/// Each case is a baseline that repeats exactly, and the output of a variant that may reorder.
#[track_caller]
fn assert_all(expected: &str, cases: &[(&str, &str)]) {
    for (baseline, variant) in cases {
        let found = kind(&learn(baseline, baseline), &run(variant), true);
        assert_eq!(found, expected, "{baseline:?} against {variant:?}");
    }
}

#[test]
fn timers_are_ignored_even_where_they_printed_the_same_twice() {
    assert_all(
        "identical",
        &[
            (" total: 0.012 s", " total: 0.004 s"),
            ("done in 1.5ms", "done in 980us"),
            (
                "Time in seconds = 1.20\nMop/s total = 1250.35",
                "Time in seconds = 0.10\nMop/s total = inf",
            ),
            ("sum 7, elapsed 0.3", "sum 7, elapsed 0.1"),
            ("kernel_time=4.00000019E-03", "kernel_time=8.00000038E-03"),
            ("Time for 100 iterations: 0.52", "Time for 100 iterations: 0.11"),
            ("Init: 1.5s (= 536.3 MBytes/sec)", "Init: 0.1s (= ***** MBytes/sec)"),
            ("2.5 ms/step, 40 cells per second", "1.0 ms/step, 100 cells per second"),
            ("Speedup: 3.0x", "Speedup: 9.1x"),
            ("Elapsed time:\n 0.25", "Elapsed time:\n 0.05"),
            ("Started Fri Dec 25 13:00:01 2026", "Started Sat Dec 26 01:02:03 2026"),
            ("2026-12-25T13:00:01 pid 17", "2026-12-26T01:02:03 pid 18"),
            (
                "Function MB/s Min (sec) Max\nCopy 100.0 0.01 0.02\nDot 90.0 0.01 0.03",
                "Function MB/s Min (sec) Max\nCopy 900.0 0.00 0.01\nDot 80.0 0.02 0.04",
            ),
            (
                "Profiler Output Time Percentage\n\nHalo : 0.10 5.0\nPdV : 0.20 9.0",
                "Profiler Output Time Percentage\n\nPdV : 0.02 3.0\nHalo : 0.01 1.0",
            ),
            ("step time energy\n1 0.10 5.125", "step time energy\n1 0.02 5.125"),
        ],
    );
}

#[test]
fn results_beside_timers_are_still_compared() {
    assert_all(
        "wrong",
        &[
            ("sum 7, elapsed 0.3", "sum 8, elapsed 0.3"),
            ("time 0.5 s, total 12.50", "time 0.5 s, total 13.50"),
            ("Time 0.5 umax 1.250", "Time 0.5 umax 1.350"),
            ("Energy at time 5 = 1.250", "Energy at time 5 = 1.350"),
            ("time-averaged error: 0.250", "time-averaged error: 0.350"),
            ("Step 2 time 0.0246503 timestep 1.50E-02", "Step 2 time 0.0256503 timestep 1.50E-02"),
            ("time step 1.50E-02", "time step 1.70E-02"),
            ("wind 12.50 m/s", "wind 13.50 m/s"),
            ("GPU result: 1.250", "GPU result: 1.350"),
            ("Starting timer\npi = 3.142", "Starting timer\npi = 3.242"),
            (
                "Timing results\nsolve 0.5\nchecksum 12.50",
                "Timing results\nsolve 0.5\nchecksum 13.50",
            ),
            ("step time energy\n1 0.10 5.125", "step time energy\n1 0.10 5.225"),
            ("Time for 100 iterations: 0.52", "Time for 3 iterations: 0.52"),
        ],
    );
}

#[test]
fn rounding_is_excused() {
    assert_all(
        "rounding",
        &[
            ("y = 619.4496", "y = 619.4501"),
            ("amplitude 0.500", "amplitude 0.499"),
            ("0.1234567890123456D+03", "0.1234567890123471D+03"),
            ("1.000000000000001-100", "1.000000000000002-100"),
            ("1.5-2.500001", "1.5-2.500002"),
            ("x 1", "x 1.00001"),
            ("Error is 5.1226400332279E-14", "Error is 0.0000000000000E+00"),
            ("d_mass: 1.269619e-14", "d_mass: -3.1e-15"),
            ("d_te: -2.0622201747794880E-006", "d_te: -2.0622201861234567E-006"),
            ("it ||r|| zeta\n1 2.6E-15 17.13", "it ||r|| zeta\n1 1.1E-15 17.13"),
            ("v 1000.0\nv 1.0e-17", "v 1000.0\nv -4.0e-17"),
        ],
    );
}

#[test]
fn more_than_rounding_is_wrong() {
    assert_all(
        "wrong",
        &[
            ("index sum 9007199254740993", "index sum 9007199254740992"),
            ("found 1000000.", "found 1000001."),
            ("y = 619.4496", "y = 619.6496"),
            ("17.1302350540299", "17.1302360540299"),
            ("p 0.5", "p 0.6"),
            ("p 1e-05", "p 2e-05"),
            ("mass 1.67e-27", "mass 3.34e-27"),
            ("diffusivity 1.00e-06", "diffusivity 3.00e-06"),
            ("error 0.250000", "error 0.000000"),
            ("x 1.0", "x NaN"),
            ("x Infinity", "x -Infinity"),
            ("x ******", "x NaN"),
            ("PASSED", "FAILED"),
            ("a 1\na 2", "a 2\na 1"),
            ("a 1\na 2", "a 1"),
            ("a 1", ""),
        ],
    );
}

#[test]
fn a_judgement_gives_the_size_of_the_difference_or_the_line() {
    let reference = learn("n 3\nx 23000.002", "n 3\nx 23000.002");
    let judgement = reference.judge(&run("n 3\nx 23000.004"), true);
    let Verdict::WithinRounding(difference) = judgement.verdict else { panic!("{judgement:?}") };
    assert_eq!((judgement.values_compared, difference.ulps.round()), (2, 1.0));
    assert!((difference.relative - 8.7e-8).abs() < 1e-9);
    let Verdict::Wrong(mismatch) = reference.judge(&run("n 3\nx 23000.004"), false).verdict else {
        panic!("only a variant that reorders may round differently")
    };
    assert_eq!(
        mismatch.to_string(),
        "line 2 of stdout: expected `x 23000.002`, found `x 23000.004`"
    );
    let crashed = Run { status: Status::Signalled(11), ..run("n 3\nx 23000.002") };
    assert_eq!(kind(&reference, &crashed, true), "wrong");
}

#[test]
fn what_varies_between_baseline_runs_is_a_timer_or_noise_or_a_fault() {
    let unlabelled = learn("0.512345\nsum 3", "0.498765\nsum 3");
    assert_eq!(kind(&unlabelled, &run("0.1\nsum 3"), false), "identical");
    let noisy = learn("sum 1000.00", "sum 1000.20");
    assert_eq!(kind(&noisy, &run("sum 1000.90"), false), "rounding");
    assert_eq!(kind(&noisy, &run("sum 1009.00"), false), "wrong");
    for second in ["n 1\nsum 0.75", "n 2\nsum 0.50", "n 1"] {
        let runs = [run("n 1\nsum 0.50"), run(second)];
        assert_says(Reference::learn(&runs, &Spec::default()).unwrap_err(), "of stdout was `");
    }
}

#[test]
fn ranks_may_interleave_their_lines() {
    let reference = learn("rank 0 sum 1\nrank 1 sum 2", "rank 1 sum 2\nrank 0 sum 1");
    assert_eq!(kind(&reference, &run("rank 1 sum 2\nrank 0 sum 1"), false), "identical");
    assert_eq!(kind(&reference, &run("rank 1 sum 1\nrank 0 sum 2"), false), "wrong");
}

#[test]
fn a_leading_number_is_a_rank_only_under_mpi() {
    let runs = [run("0 sum 1.5\n1 sum 2.5"), run("1 sum 2.5\n0 sum 1.5")];
    assert!(Reference::learn(&runs, &Spec::default()).is_err());
    let reference = Reference::learn(&runs, &Spec { has_ranks: true, ..Spec::default() }).unwrap();
    assert_eq!(kind(&reference, &runs[1], false), "identical");
    assert_eq!(kind(&reference, &run("1 sum 1.5\n0 sum 2.5"), false), "wrong");
}

#[test]
fn a_baseline_that_is_already_wrong_is_suspect() {
    for text in [
        "energy = -nan",
        "This test is considered NOT PASSED",
        "Verification = UNSUCCESSFUL",
        "Validation failed on sum",
        "FAILED",
    ] {
        assert_says(learn(text, text).suspect().unwrap_or("nothing"), text);
    }
    for text in ["0 tests FAILED", "checks failed: 0", "no NaN found", "banana 1", "rate nan GB/s"]
    {
        assert_eq!(learn(text, text).suspect(), None);
    }
    let complaint = Run { stderr: "Validation failed".into(), ..run("n 1") };
    assert_eq!(kind(&learn("n 1", "n 1"), &complaint, true), "wrong");
    assert_says(&learn("took 1 s", "took 2 s").notes()[0], "no number to compare");
}

#[test]
fn files_and_stderr_hold_the_answer_without_being_named() {
    let log = |text: &str| with_file("model.out", text);
    let runs = [log("Wall clock 0.5\nmass 28.00"), log("Wall clock 0.6\nmass 28.00")];
    let reference = Reference::learn(&runs, &Spec::default()).unwrap();
    assert_eq!(kind(&reference, &log("Wall clock 0.1\nmass 28.00"), false), "identical");
    assert_eq!(kind(&reference, &log("Wall clock 0.1\nmass 29.00"), true), "wrong");
    assert_eq!(kind(&reference, &run(""), true), "wrong");

    let runs = [with_file("log.17", "x"), with_file("log.18", "x")];
    assert_says(&Reference::learn(&runs, &Spec::default()).unwrap().notes()[0], "log.17 changes");

    let dump = |text: &str| Run { stderr: text.into(), ..run("n = 2") };
    let reference = Reference::learn(&[dump("1.00 2.00"), dump("1.00 2.00")], &Spec::default());
    assert_eq!(kind(&reference.unwrap(), &dump("1.00 3.00"), true), "wrong");
}

#[test]
fn binary_files_may_differ_by_rounding_and_no_more() {
    let file = |count: i32, values: [f64; 3]| {
        let doubles = values.into_iter().flat_map(f64::to_le_bytes);
        with_file("a.bin", count.to_le_bytes().into_iter().chain(doubles).collect::<Vec<_>>())
    };
    let baseline = file(24, [0.1, 0.7, 0.0]);
    let reference = Reference::learn(&[baseline.clone(), baseline], &Spec::default()).unwrap();
    assert_eq!(kind(&reference, &file(24, [0.1, 0.7, 0.0]), false), "identical");
    assert_eq!(kind(&reference, &file(24, [0.1 + 1e-16, 0.7, 1e-18]), true), "rounding");
    for wrong in [file(25, [0.1, 0.7, 0.0]), file(24, [0.1, 0.71, 0.0]), file(24, [0.1, 0.7, 1.0])]
    {
        assert_eq!(kind(&reference, &wrong, true), "wrong");
    }
}

#[test]
fn a_fill_value_excuses_no_error_beside_it() {
    for fill in ["1.000e+30", "9.969e+36", "-9999.000"] {
        let column = |value: &str| format!("t {fill}\nt 2.500\nt {value}\n");
        assert_all("wrong", &[(&column("0.1250"), &column("0.1260"))]);
        assert_all("rounding", &[(&column("0.000e+00"), &column("1.000e-09"))]);
    }
    let file = |values: [f64; 3]| with_file("a.bin", values.map(f64::to_le_bytes).concat());
    let baseline = file([1.1e20, 0.7, 0.1]);
    let reference = Reference::learn(&[baseline.clone(), baseline], &Spec::default()).unwrap();
    let [fill, near] = [1.1e20f64, 0.7].map(f64::next_up);
    assert_eq!(kind(&reference, &file([fill, near, 0.1]), true), "rounding");
    assert_eq!(kind(&reference, &file([fill, near, 0.2]), true), "wrong");
}

#[test]
fn a_digest_tells_another_problem_from_another_run() {
    let digest = |output: &str| learn(output, output).digest();
    let first = digest("steps 1000\nenergy 1.234567\nresidual 1e-12\ntime 3.5 s");
    let matches = |output: &str| digest(output).matches(&first, None);
    assert!(matches("steps 1000\nenergy 1.234571\nresidual 3e-12\ntime 9.1 s"));
    assert!(!matches("steps 1001\nenergy 1.234567\nresidual 1e-12\ntime 3.5 s"));
    assert!(!matches("steps 1000\nenergy 1.334567\nresidual 1e-12\ntime 3.5 s"));
    assert!(!matches("steps 1000\nenergy 1.234567"));
}

#[test]
fn a_line_that_makes_a_baseline_suspect_can_be_overruled_as_the_message_says() {
    let output = "fill value = NaN\nsum 4";
    assert_says(learn(output, output).suspect().unwrap(), "`ignore` under [answer]");
    let spec = Spec { ignore: vec!["^fill".into()], ..Spec::default() };
    assert_eq!(Reference::learn(&[run(output), run(output)], &spec).unwrap().suspect(), None);
}

#[test]
fn the_user_chooses_lines_a_tolerance_or_a_check() {
    let runs = [run("seed 1\ntime 5.00\nx 1.000"), run("seed 2\ntime 5.00\nx 1.000")];
    let learn = |spec: Spec| Reference::learn(&runs, &spec).unwrap();
    let ignoring = Spec { ignore: vec!["^seed".into()], ..Spec::default() };
    let variant = run("seed 3\ntime 6.00\nx 1.050");
    assert_eq!(kind(&learn(ignoring.clone()), &variant, true), "wrong");
    assert_eq!(
        kind(&learn(Spec { tolerance: Some(0.1), ..ignoring }), &variant, false),
        "rounding"
    );
    let only_time = learn(Spec { include: vec!["^time".into()], ..Spec::default() });
    assert_eq!(kind(&only_time, &variant, true), "wrong");
    assert_eq!(kind(&only_time, &run("time 5.00"), true), "identical");

    let checked = learn(Spec { check: Some("./verify".into()), ..Spec::default() });
    let judged = |check| kind(&checked, &Run { check: Some(check), ..variant.clone() }, false);
    assert_eq!(judged(Check::Passed), "rounding");
    assert_eq!(judged(Check::Failed("exited with status 1".into())), "wrong");
}

#[test]
fn any_output_matches_itself() {
    let pieces =
        ["1", "0.5", "e", "D", "-", "+", ".", " ", "\n", "time", "s", "é", "nan", "***", "(", ","];
    let mut state = 1u64;
    for _ in 0..300 {
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            pieces[(state >> 60) as usize]
        };
        let text: String = (0..60).map(|_| next()).collect();
        assert_all("identical", &[(&text, &text)]);
    }
}
