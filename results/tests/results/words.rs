use acctune_results::*;
use insta::assert_snapshot;

use crate::made_up::{self, device, has_controls, placed, variant};

fn why(baseline: &Variant, winner: &Variant) -> String {
    explain(&Kernel::default(), baseline, winner, &device())
}

#[test]
fn units_keep_three_digits_and_carry_into_the_next_unit() {
    let times = [0, 999, 1000, 25_340, 999_600, 99_960_000, 119_000_000_000, 200_000_000_000];
    let expected =
        ["0 ns", "999 ns", "1.00 µs", "25.3 µs", "1.00 ms", "100 ms", "119 s", "3 min 20 s"];
    assert_eq!(times.map(format_time), expected);
    assert_eq!([512, 16_777_216, u64::MAX].map(format_bytes), ["512 B", "16.8 MB", "18.4 EB"]);
    assert_eq!(format_count(1_000_007), "1,000,007");
    assert_eq!([0.0, 0.004, 0.62].map(format_percent), ["0%", "0.4%", "62%"]);
    assert_eq!([format_speedup(342, 100), format_speedup(1, 0)], ["3.42×", "-"]);
}

#[test]
fn sanitize_keeps_text_and_drops_controls() {
    assert_eq!(sanitize("a\tb é\x1b[2J\u{9b}\u{202e}\r\n"), "a   b é�[2J��");
    assert_eq!(sanitize("one\ntwo"), "one two");
    assert_eq!(sanitize_lines("one\r\n\x07two"), "one\n�two\n");
}

#[test]
fn a_split_schedule_is_described_part_by_part() {
    let word = |text: &str| Value::Word(text.into());
    let schedule = [
        ("structure", word("split-39+swap-i-k")),
        ("placement", word("k*i:gang,vector")),
        ("num_gangs", word("auto")),
        ("vector_length", Value::Number(128)),
        ("placement_2", word("k*i:gang,tile8x4 j@41:worker")),
        ("num_gangs_2", word("trip/4")),
        ("num_workers_2", Value::Number(4)),
    ];
    let variant = Variant {
        schedule: schedule.map(|(name, value)| (name.to_owned(), value)).into(),
        toolchain: Toolchain {
            cuda: Some("12.4".into()),
            fma: Some(false),
            ..Toolchain::default()
        },
        ..Variant::default()
    };
    assert_eq!(
        variant.describe(),
        "split before line 39, swap-i-k; part 1: gang vector on collapsed k×i, vector length 128; \
         part 2: gang on 8×4 tiles of k×i, worker on j (line 41), \
         gangs for 4 iterations a thread, 4 workers; CUDA 12.4, FMA off"
    );
    assert_eq!(Variant::default().describe(), "as written");
}

#[test]
fn fewer_sectors_are_put_down_to_vector_only_where_it_moved() {
    let baseline = placed(variant(BASELINE, 800_000, 32, 1.0), "i:gang,vector", 32.0);
    let moved = placed(variant("v", 80_000, 32, 1.0), "i:gang j:vector", 4.0);
    let text = why(&baseline, &moved);
    let start = "Loads went from 32 to 4 sectors a request, because vector moved from i to j";
    assert!(text.starts_with(start), "{text}");
    assert!(text.ends_with("It uses 80% of the measured memory bandwidth."), "{text}");
    let unplaced = Variant { schedule: Default::default(), ..baseline.clone() };
    assert!(why(&unplaced, &moved).contains("because vector is on j, where adjacent lanes"));
    let scattered = placed(variant("v", 80_000, 32, 1.0), "i:gang j:vector", 16.0);
    assert!(why(&unplaced, &scattered).contains("sectors a request, with vector on j. "));
    let stayed = placed(variant("v", 80_000, 32, 1.0), "k*i:gang,vector", 4.0);
    assert!(why(&baseline, &stayed).starts_with("Loads went from 32 to 4 sectors a request. "));
}

#[test]
fn a_cause_that_loads_and_stores_share_is_given_once() {
    let mut baseline = placed(variant(BASELINE, 800_000, 32, 1.0), "i:gang,vector", 32.0);
    baseline.counters.as_mut().unwrap().store_sectors_per_request = Some(32.0);
    let text = why(&baseline, &placed(variant("v", 80_000, 32, 1.0), "i:gang j:vector", 4.0));
    assert!(text.contains("Stores went from 32 to 4 sectors a request. "), "{text}");
    assert_eq!(text.matches("because vector").count(), 1, "{text}");
}

#[test]
fn fewer_sectors_from_fewer_lanes_are_no_reason() {
    let baseline = placed(variant(BASELINE, 800_000, 32, 1.0), "i:gang,vector", 32.0);
    let mut winner = placed(variant("v", 400_000, 32, 1.0), "i:gang", 1.0);
    winner.counters.as_mut().unwrap().active_threads_per_warp = Some(1.0);
    assert!(!why(&baseline, &winner).contains("sectors"));
}

#[test]
fn launches_alone_explain_idle_multiprocessors_and_occupancy() {
    let mut baseline = variant(BASELINE, 800_000, 96, 0.25);
    baseline.launches[0].gangs = 16;
    assert_eq!(
        why(&baseline, &variant("v", 80_000, 32, 1.0)),
        "The baseline's 16 gangs left 84 of 100 multiprocessors idle; now there are 4,096. \
         Theoretical occupancy went from 25% to 100%, because registers fell from 96 to 32."
    );
}

#[test]
fn registers_get_no_credit_where_the_baseline_stayed_far_below_their_limit() {
    let achieving = |variant: Variant, share| {
        let counters = Counters { achieved_occupancy: Some(share), ..Counters::default() };
        Variant { counters: Some(counters.into()), ..variant }
    };
    let winner = achieving(variant("v", 80_000, 32, 1.0), 0.9);
    let from = |share| why(&achieving(variant(BASELINE, 800_000, 96, 0.25), share), &winner);
    assert!(from(0.24).contains("to 90%, because registers fell"), "{}", from(0.24));
    assert!(from(0.02).contains("too few threads at work to reach its limit of 25%."));
}

#[test]
fn a_gain_that_nothing_accounts_for_is_called_that() {
    let baseline = variant(BASELINE, 29_000, 32, 1.0);
    let mut winner = variant("v", 18_000, 32, 1.0);
    assert!(why(&baseline, &winner).contains("nothing measured accounts for the gain"));
    winner.toolchain.cuda = Some("11.8".into());
    assert!(why(&baseline, &winner).starts_with("Only the toolchain differs (CUDA 11.8)"));
}

#[test]
fn what_does_not_win_gets_no_reason_for_winning() {
    let baseline = variant(BASELINE, 100_000, 64, 1.0);
    let tie = variant("v", 98_000, 32, 1.0);
    assert_eq!(why(&baseline, &tie), "It ties with the baseline. Registers fell from 64 to 32.");
    let slower = variant("v", 200_000, 64, 1.0);
    assert_eq!(why(&baseline, &slower), "It takes 2.00× as long as the baseline.");
    let wrong = Variant { outcome: Outcome::Wrong, ..variant("v", 10_000, 8, 1.0) };
    assert_eq!(why(&baseline, &wrong), "It cannot be used: wrong.");
    let host = Device { kind: DeviceKind::Host, ..Device::default() };
    let faster = variant("v", 50_000, 8, 1.0);
    assert!(explain(&Kernel::default(), &baseline, &faster, &host).contains("in host time"));
}

#[test]
fn ceilings_are_shares_of_what_the_device_was_measured_to_do() {
    let shares = ceiling(&placed(variant("v", 80_000, 32, 1.0), "i:vector", 4.0), &device());
    assert!((shares.bandwidth.unwrap() - 0.8).abs() < 1e-9);
    assert!((shares.arithmetic.unwrap() - 0.005).abs() < 1e-9);
    assert_eq!(ceiling(&variant("v", 80_000, 32, 1.0), &device()), Ceiling::default());
}

#[test]
fn the_summary_of_a_made_up_run() {
    assert_snapshot!(summary(&made_up::report()));
}

#[test]
fn the_profile_of_a_made_up_run() {
    assert_snapshot!(profile_table(&made_up::report()));
}

#[test]
fn host_times_are_labelled() {
    let report = made_up::host_report();
    assert_snapshot!(summary(&report) + "\n" + &profile_table(&report));
}

#[test]
fn long_paths_still_fit_80_columns() {
    let mut report = made_up::report();
    report.kernels[0].file = "src/atmosphere/dynamics/nonhydrostatic/mo_solve_nonhydro.f90".into();
    for text in [summary(&report), profile_table(&report)] {
        assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
        assert!(text.contains("nonhydro.f90"));
    }
}

#[test]
fn no_escape_sequence_reaches_the_terminal() {
    let report = made_up::hostile_report();
    for text in [summary(&report), profile_table(&report)] {
        assert!(text.contains("<script>") && !has_controls(&text), "{text}");
    }
}
