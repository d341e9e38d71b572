use acctune_results::*;

use crate::made_up;

fn timed(replay_ns: Option<u64>, program_ns: Option<u64>) -> Variant {
    match program_ns {
        None => Variant { time_ns: replay_ns, evidence: Evidence::Replayed, ..Variant::default() },
        Some(_) => {
            let steps = |time| [(Evidence::Screened, 2 * time), (Evidence::Replayed, time)];
            let earlier_ns = replay_ns.into_iter().flat_map(steps).collect();
            let evidence = Evidence::Program;
            Variant { time_ns: program_ns, evidence, earlier_ns, ..Variant::default() }
        }
    }
}

#[test]
fn a_gain_takes_like_times_where_there_are_any_and_is_marked_where_not() {
    let gains = |reference, variant| {
        [Gain::expected, Gain::ranking].map(|gain| gain(&reference, &variant).unwrap().describe())
    };
    let both = || timed(Some(800), Some(900));
    assert_eq!(gains(both(), timed(Some(200), Some(300))), ["3.00×", "4.00×"]);
    assert_eq!(gains(both(), timed(Some(200), None)), ["4.00×", "4.00×"]);
    assert_eq!(gains(both(), timed(None, Some(300))), ["3.00×", "3.00×"]);
    assert_eq!(gains(timed(None, Some(900)), timed(Some(200), None)), ["~4.50×", "~4.50×"]);
}

#[test]
fn a_variant_that_failed_in_the_program_has_no_gain_from_replay() {
    let failed = Variant { outcome: Outcome::Wrong, time_ns: None, ..timed(Some(200), Some(300)) };
    assert_eq!(failed.ranking_ns(), None);
    assert_eq!(Gain::ranking(&timed(Some(800), Some(900)), &failed), None);
}

#[test]
fn a_toolchain_gains_nothing_by_being_timed_in_replay() {
    let row = |replay_ns: Option<u64>| {
        let mut report = made_up::report();
        let kernel = &mut report.kernels[0];
        kernel.baseline.evidence = Evidence::Program;
        let own = kernel.variants.iter_mut().find(|variant| variant.id == "rows-j").unwrap();
        (own.evidence, own.time_ns) = (Evidence::Program, Some(120_000));
        own.earlier_ns.extend(replay_ns.map(|time| (Evidence::Replayed, time)));
        let text = export::markdown(&report);
        text.lines().find(|line| line.starts_with("| CUDA 12.10 |")).map(str::to_owned)
    };
    assert_eq!(row(Some(100_000)).unwrap(), "| CUDA 12.10 | 79.0 µs | - | 1.27× | 62 | 50% |");
    assert_eq!(row(Some(79_000)).unwrap(), "| CUDA 12.10 | 79.0 µs | - | 1.00× | 62 | 50% |");
    // Without two like times no toolchain is known to matter, and then there is no table.
    assert_eq!(row(None), None);
}
