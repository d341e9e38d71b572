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
fn without_counters_the_shape_of_the_launch_is_the_reason() {
    let baseline = variant(BASELINE, 29_000, 32, 1.0);
    let mut winner = variant("v", 18_000, 32, 1.0);
    winner.launches[0].gangs = 512;
    assert!(
        why(&baseline, &winner)
            .starts_with("There are fewer gangs to start: the launch went from 4,096 gangs")
    );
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
    assert_snapshot!("the_verbose_summary_of_a_made_up_run", verbose_summary(&made_up::report()));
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
    for text in [summary(&report), verbose_summary(&report), profile_table(&report)] {
        assert!(text.contains("<script>") && !has_controls(&text), "{text}");
    }
}

/// A kernel of this text, whose baseline launches this many gangs.
fn region(text: &str, gangs: u64) -> Kernel {
    let mut baseline = variant(BASELINE, 800_000, 32, 1.0);
    (baseline.launches[0].gangs, baseline.launches[0].workers) = (gangs, 1);
    made_up::found(1, text.as_bytes(), baseline).0
}

#[test]
fn the_cause_comes_from_the_directives_and_the_launch() {
    let mut winner = variant("v", 8_000, 32, 1.0);
    winner.launches[0].gangs = 132;
    let reason = |kernel: Kernel| explain(&kernel, &kernel.baseline, &winner, &device());
    let queued = "8,448 gangs queued on one reduction, each with an atomic update; now 132.";
    assert!(
        reason(region("#pragma acc parallel loop \\\n reduction(+:s)\n", 8448)).starts_with(queued)
    );
    let inner = "!$acc parallel loop\ndo i = 1, n\n!$acc loop reduction(+:s)\n";
    assert!(!reason(region(inner, 8448)).contains("queued"));
    assert!(reason(region("!$acc kernels\n", 1)).contains("`kernels` region on one thread"));
    assert!(!reason(region("!$acc parallel\n", 1)).contains("one thread"));
}

#[test]
fn a_diagnosis_names_the_limit_and_the_distance_from_the_ceiling() {
    let report = made_up::report();
    let of = |kernel: &Kernel| diagnose(&report, kernel).unwrap();
    let scattered = of(&report.kernels[0]);
    assert_eq!(scattered.limit, "scattered accesses");
    assert!(scattered.distance.ends_with("it would take 64.0 µs, not 800 µs"), "{scattered:?}");
    let streaming =
        Kernel { baseline: report.kernels[0].best.clone(), ..report.kernels[0].clone() };
    assert_eq!(of(&streaming).limit, "memory bandwidth");
    assert_eq!(of(&region("!$acc kernels\n", 1)).limit, "one thread");
    assert_eq!(of(&Kernel { total_ns: 21_000, ..streaming.clone() }).limit, "copies");
    let tiny = Kernel { total_ns: 21_000, transfers: Transfers::default(), ..streaming };
    assert_eq!(of(&tiny).limit, "launches");
    assert_eq!(diagnose(&made_up::host_report(), &report.kernels[0]), None);
}

fn chain() -> Report {
    serde_json::from_str(include_str!("../../runs/chain-h100.json")).unwrap()
}

#[test]
fn the_first_line_gives_the_span_and_says_when_it_is_unchanged() {
    let mut report = chain();
    let first_line = |report: &Report| summary(report).lines().next().unwrap().to_owned();
    assert!(first_line(&report).starts_with("Device span 1.88 s → "), "{}", summary(&report));
    let confirmation = report.confirmation.as_mut().unwrap();
    confirmation.after.span_ns = confirmation.before.span_ns.map(|span| span - span / 100);
    assert!(first_line(&report).starts_with("The device span is unchanged"));
    report.confirmation = None;
    report.sites.clear();
    report.kernels.iter_mut().for_each(|kernel| kernel.verdict = Verdict::AlreadyBest);
    assert!(first_line(&report).starts_with("No patch: the device span is unchanged"));
}

#[test]
fn a_sites_reason_names_its_cause() {
    let reasons: Vec<_> =
        chain().sites.iter().filter(|it| it.best.is_some()).map(explain_site).collect();
    assert!(
        reasons[0].contains("with the kernels fused, launches fell from 14,000 to 4,000"),
        "{reasons:?}"
    );
    assert!(reasons[1].contains("map and unmap memory at every launch"), "{reasons:?}");
}

#[test]
fn the_summary_of_a_large_program_fits_a_screen_and_groups_what_is_alike() {
    let mut report = made_up::report();
    let copy = |line: u32| {
        let mut kernel = report.kernels[line as usize % 2].clone();
        kernel.best.schedule.insert("num_gangs".into(), Value::Number((line % 20).into()));
        Kernel {
            id: format!("l_{line}"),
            function: format!("step{}", line % 9),
            reason: "Long. ".repeat(90),
            ..kernel
        }
    };
    report.kernels = (0..200).map(copy).collect();
    report.kernels[199].verdict = Verdict::Refused;
    report.notes = vec![report.notes[0].clone(); 70];
    let text = summary(&report);
    assert!(
        text.lines().count() <= 45 && text.lines().all(|line| line.chars().count() <= 80),
        "{text}"
    );
    assert!(
        ["10 kernels in step0 and 8 more", "l_199 ", "more notes"]
            .iter()
            .all(|it| text.contains(it)),
        "{text}"
    );
    assert!(verbose_summary(&report).contains("l_198 src/solver.c in step0"));
}

#[test]
fn the_summary_names_each_kernel_that_the_output_ignores_once() {
    let mut report = chain();
    let blind = |kernel: &Kernel| acctune_results::Note {
        code: acctune_results::BLIND_OUTPUT.into(),
        severity: acctune_results::Severity::Warning,
        file: Some(kernel.file.clone()),
        line: Some(kernel.line),
        message: "the output ignores it".into(),
    };
    let notes: Vec<_> = report.patched_kernels().take(2).map(blind).collect();
    for (count, is_listed) in [(1, false), (2, true)] {
        report.notes = notes[..count].to_vec();
        let text = summary(&report);
        assert!(text.contains("the output ignores it"), "{text}");
        assert_eq!(text.contains("The output does not depend on"), is_listed, "{text}");
    }
}

#[test]
fn picking_a_change_brings_what_it_builds_on() {
    let report = chain();
    let (changes, (_, before, after)) = (report.changes(), report.yardstick().unwrap());
    let mut picked = vec![true; changes.len()];
    assert_eq!(report.estimate_ns(&changes, &picked), Some(after));
    report.pick(&changes, &mut picked, 0, false);
    let schedules = |picked: &[bool]| {
        changes.iter().zip(picked).filter(|(it, on)| it.kernel.is_some() && **on).count()
    };
    assert_eq!(schedules(&picked), 0);
    picked.fill(false);
    assert_eq!(report.estimate_ns(&changes, &picked), Some(before));
    report.pick(&changes, &mut picked, changes.len() - 1, true);
    assert!(picked[0] && schedules(&picked) == 1);
}

#[test]
fn a_toolchain_table_appears_only_where_a_toolchain_matters() {
    let mut report = made_up::report();
    assert!(verbose_summary(&report).contains("Toolchains"));
    let others = report.kernels[0].variants.iter_mut().filter(|it| !it.toolchain.is_default());
    others.for_each(|variant| variant.time_ns = Some(80_500));
    assert!(!verbose_summary(&report).contains("Toolchains"));
}
