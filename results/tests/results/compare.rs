use acctune_results::compare::Judgement::{self, *};
use acctune_results::compare::{Basis, CompareError, Comparison, Options, compare, trend};
use acctune_results::*;
use insta::assert_snapshot;
use proptest::prelude::*;

use crate::made_up::{self, ROWS, ROWS_TUNED, SCALE, variant};

const LOOP: &str = "!$acc parallel loop\ndo k = 1, nz\n  do i = 1, nx\n";
const FLUX: &str = "    t = u(i,k) * rho(i,k) + 0.5 * dudz(i,k)\n    flux(i,k) = t * area(i)\n";
const HEAT: &str = "    theta(i,k) = theta(i,k) + dt * heating(i,k) / cp\n";

fn nest(body: &str) -> String {
    format!("{LOOP}{body}  end do\nend do\n")
}

/// A profile of kernels given as (line, text, time).
fn profile(kernels: &[(u32, &str, u64)]) -> Report {
    let found = kernels.iter().map(|&(line, text, time)| {
        let (kernel, _) = made_up::found(line, text.as_bytes(), variant(BASELINE, time, 32, 1.0));
        Event::Found(Box::new(kernel))
    });
    let report = Ledger::from_events([made_up::started()].into_iter().chain(found)).into_report();
    Report { status: Status::Done, ..report }
}

fn one(time: u64) -> Report {
    profile(&[(5, ROWS, time)])
}

fn sampled(samples: &[u64]) -> Report {
    let mut report = one(median(samples).unwrap());
    report.kernels[0].baseline.samples_ns = samples.to_vec();
    report.kernels[0].histogram = histogram(samples);
    report
}

fn without_text(mut report: Report) -> Report {
    report.kernels.iter_mut().for_each(|kernel| kernel.baseline.source.clear());
    report
}

fn compared(old: &Report, new: &Report) -> Comparison {
    compare(old, new, Options::default()).unwrap()
}

fn verdict(old: &Report, new: &Report) -> Judgement {
    compared(old, new).kernels[0].verdict
}

/// Such as `5>9+20 same`: old lines, new lines, verdict.
fn outline(old: &Report, new: &Report) -> Vec<String> {
    let lines = |places: &[compare::Place]| {
        places.iter().map(|place| place.line.to_string()).collect::<Vec<_>>().join("+")
    };
    let kernels = compared(old, new).kernels;
    kernels.iter().map(|k| format!("{}>{} {}", lines(&k.old), lines(&k.new), k.verdict)).collect()
}

#[test]
fn verdicts_follow_the_threshold() {
    let verdicts =
        [90_000, 99_000, 102_000, 104_000, 110_000].map(|t| verdict(&one(100_000), &one(t)));
    assert_eq!(verdicts, [Faster, Same, Same, Inconclusive, Slower]);
    let lenient = Options { threshold: 0.2, ..Options::default() };
    assert!(!compare(&one(100_000), &one(110_000), lenient).unwrap().regression);
}

#[test]
fn scattered_samples_and_tiny_kernels_are_inconclusive() {
    let (old, new) = ([80_000, 100_000, 120_000, 130_000], [90_000, 110_000, 130_000, 140_000]);
    assert_eq!(verdict(&sampled(&old), &sampled(&new)), Inconclusive);
    assert_eq!(verdict(&one(2_000), &one(2_150)), Inconclusive);
}

#[test]
fn a_short_program_on_a_busy_host_raises_no_alarm() {
    let host = |milliseconds: u64| {
        let mut report = one(milliseconds * 1_000_000);
        report.run.device.kind = DeviceKind::Host;
        report
    };
    assert_eq!(verdict(&host(18), &host(27)), Inconclusive);
    assert_eq!(verdict(&host(180), &host(270)), Slower);
}

#[test]
fn a_cold_first_launch_hides_nothing() {
    let (old, new) = ([190_000, 100_000, 100_200], [200_000, 110_000, 110_100]);
    assert_eq!(verdict(&sampled(&old), &sampled(&new)), Slower);
}

#[test]
fn a_kernel_of_several_sizes_is_judged_by_its_mean() {
    let levels = |largest: u64| sampled(&[5_000, 20_000, 80_000, largest].repeat(25));
    assert_eq!(verdict(&levels(640_000), &levels(645_000)), Same);
    let kernel = &compared(&levels(640_000), &levels(720_000)).kernels[0];
    assert_eq!((kernel.verdict, kernel.basis), (Slower, Basis::Mean));
}

#[test]
fn a_slowdown_after_the_sampled_entries_is_seen() {
    let (mut old, mut new) = (one(100_000), one(100_000));
    old.kernels[0].histogram = vec![(100_000, 5000)];
    new.kernels[0].histogram = vec![(100_000, 21), (120_000, 4979)];
    assert_eq!(verdict(&old, &new), Slower);
}

#[test]
fn a_replayed_baseline_is_not_held_against_a_plain_run() {
    let (mut plain, mut replayed) = (one(100_000), one(100_000));
    plain.kernels[0].baseline.evidence = Evidence::Program;
    replayed.kernels[0].baseline.time_ns = Some(120_000);
    assert_eq!(verdict(&plain, &replayed), Same);
}

#[test]
fn kernels_are_followed_when_they_trade_places_or_files() {
    let old = profile(&[(5, ROWS, 800_000), (20, SCALE, 20_000)]);
    let mut new = profile(&[(20, ROWS_TUNED, 80_000), (5, SCALE, 20_000)]);
    assert_eq!(outline(&old, &new), ["5>20 faster", "20>5 same"]);
    (new.kernels[1].file, new.kernels[1].function) = ("other.c".into(), "renamed".into());
    assert_eq!(outline(&old, &new), ["5>20 faster", "20>5 same"]);
}

#[test]
fn the_parts_of_a_split_kernel_are_summed() {
    let whole = profile(&[(5, &nest(&format!("{FLUX}{HEAT}")), 100_000)]);
    let flux = nest(&FLUX.replace(" t ", " t(i,k) "));
    let parts = profile(&[(5, &flux, 70_000), (14, &nest(HEAT), 50_000)]);
    assert_eq!(outline(&whole, &parts), ["5>5+14 slower"]);
    assert_eq!(outline(&parts, &whole), ["5+14>5 faster"]);
    assert_eq!(outline(&without_text(whole), &without_text(parts)), ["5>5+14 slower"]);
}

#[test]
fn a_new_kernel_with_the_same_loops_is_not_a_split() {
    let old = profile(&[(5, &nest(FLUX), 100_000)]);
    let new = profile(&[(5, &nest(HEAT), 50_000), (14, &nest(FLUX), 100_000)]);
    assert_eq!(outline(&old, &new), [">5 added", "5>14 same"]);
    assert_eq!(outline(&new, &old), ["14>5 same", "5> removed"]);
    assert_eq!(outline(&without_text(old), &without_text(new)), [">5 added", "5>14 same"]);
}

#[test]
fn without_text_kernels_keep_their_order_in_their_function() {
    let old = without_text(profile(&[(5, ROWS, 800_000), (10, SCALE, 20_000)]));
    let new = without_text(profile(&[(10, ROWS, 800_000), (15, SCALE, 20_000)]));
    assert_eq!(outline(&old, &new), ["5>10 same", "10>15 same"]);
}

#[test]
fn different_gpus_are_called_out_and_judged_only_on_request() {
    let mut new = one(200_000);
    new.run.device.name = "Another".into();
    let comparison = compared(&one(100_000), &new);
    assert!(comparison.warnings[0].starts_with("different GPUs (Made-up GPU, then Another)"));
    assert_eq!(comparison.kernels[0].verdict, Inconclusive);
    let across = Options { across_devices: true, ..Options::default() };
    assert!(compare(&one(100_000), &new, across).unwrap().regression);
}

#[test]
fn a_comparison_that_could_not_fail_is_an_error() {
    let error = |new: &Report| compare(&one(100), new, Options::default()).unwrap_err();
    assert_eq!(error(&made_up::host_report()), CompareError::HostAndGpu);
    assert_eq!(error(&profile(&[])), CompareError::NothingInCommon);
}

#[test]
fn what_changed_is_named() {
    let old = profile(&[(5, ROWS, 100_000), (20, SCALE, 20_000)]);
    let mut new = profile(&[(7, ROWS_TUNED, 164_000), (22, SCALE, 20_100)]);
    (new.run.compiler, new.run.device.cuda) = ("GCC 14.1.0".into(), Some("13.1".into()));
    new.run.flags[0] = "-O3".into();
    new.kernels[0].baseline.registers = Some(48);
    new.kernels[0].baseline.launches[0].gangs = 64;
    assert_snapshot!(compared(&old, &new).to_string());
}

#[test]
fn a_trend_shows_where_it_broke_or_that_it_crept() {
    let times = [(150, 100), (100, 102), (101, 104), (130, 106), (131, 108)];
    let reports = (0..).zip(times).map(|(day, (rows, scale))| {
        let mut report = profile(&[(5 + day, ROWS, rows * 1000), (20, SCALE, scale * 1000)]);
        report.run.compiler = if day < 3 { "GCC 12" } else { "GCC 13" }.into();
        (format!("day-{day}.json"), report)
    });
    let trend = trend(&reports.collect::<Vec<_>>(), Options::default()).unwrap();
    let breaks = trend.kernels.iter().flat_map(|k| &k.broke).map(|b| (b.last_good, b.first_bad));
    assert_eq!(breaks.collect::<Vec<_>>(), [(2, Some(3)), (1, None)]);
    assert!(trend.regression);
    assert_snapshot!(trend.to_string());
}

#[test]
fn a_regression_that_was_mended_is_none() {
    let reports = [100_000, 150_000, 101_000].map(|time| (String::new(), one(time)));
    assert!(!trend(&reports, Options::default()).unwrap().regression);
}

#[test]
fn no_escape_sequence_reaches_the_terminal() {
    let hostile = made_up::hostile_report();
    let text =
        compared(&Report { run: made_up::report().run, ..hostile.clone() }, &hostile).to_string();
    assert!(text.contains("<script>") && !made_up::has_controls(&text), "{text}");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn drift_of_three_percent_raises_no_alarm_and_hides_no_ten(
        drift in 0.97..1.03f64,
        noise in prop::collection::vec((0.995..1.005f64, 0.995..1.005f64), 1..200),
    ) {
        let old = sampled(&noise.iter().map(|n| (50_000.0 * n.0) as u64).collect::<Vec<_>>());
        let new = |factor: f64| {
            sampled(&noise.iter().map(|n| (50_000.0 * n.1 * drift * factor) as u64).collect::<Vec<_>>())
        };
        prop_assert!(!compared(&old, &new(1.0)).regression);
        prop_assert!(compared(&old, &new(1.1)).regression);
    }
}
