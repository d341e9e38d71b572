//! The costs here are made up: a model of a program answers each request.

use super::*;

const MS: u64 = 1_000_000;
const SITES: Rules = Rules { yardstick: Yardstick::Span, screen: true, keep_all: false };
const KERNELS: Rules = Rules { yardstick: Yardstick::Kernels, screen: false, keep_all: false };

fn cost((kernel_ms, gaps_ms): (u64, u64)) -> Cost {
    let (kernel_ns, span_ns) = (kernel_ms * MS, (kernel_ms + gaps_ms) * MS);
    Cost { span_ns, kernel_ns, launches: 1, copied_bytes: 0 }
}

fn wrong() -> Failure {
    Failure { outcome: Outcome::Wrong, detail: "line 1 differs".into() }
}

/// Each entrant's (kernel, gaps) in ms: first as written, then under each alternative.
struct Program<'a>(&'a [&'a [(u64, u64)]]);

impl Program<'_> {
    fn costs(&self, picks: &Picks) -> Costs {
        let own = |(times, pick): (&&[(u64, u64)], &Option<usize>)| {
            cost(times[pick.map_or(0, |pick| pick + 1)])
        };
        let each: Vec<Cost> = self.0.iter().zip(picks).map(own).collect();
        Costs { whole: each.iter().copied().sum(), each }
    }

    fn contest(&self, rules: Rules) -> Contest {
        let entrant = |times: &&[(u64, u64)]| Entrant {
            before: cost(times[0]),
            alternatives: vec![Alternative::default(); times.len() - 1],
            can_win: true,
            first_gain_wins: false,
        };
        let whole = self.costs(&vec![None; self.0.len()]).whole;
        Contest::new(rules, whole, self.0.iter().map(entrant).collect())
    }
}

/// Gives every request that was made.
fn decide(
    contest: &mut Contest,
    answer: impl Fn(&Request) -> Result<Costs, Failure>,
) -> Vec<Request> {
    let mut asked = Vec::new();
    loop {
        let requests = contest.requests();
        if requests.is_empty() {
            return asked;
        }
        for request in requests {
            contest.observe(request.clone(), answer(&request));
            asked.push(request);
        }
        assert!(asked.len() < 100, "the contest does not end");
    }
}

fn exit(contest: &Contest, entrant: usize) -> Option<Exit> {
    contest.entrants()[entrant].alternatives[0].exit.clone()
}

#[test]
fn each_site_gets_its_own_best_from_shared_runs() {
    let program = Program(&[&[(1, 90), (1, 30), (1, 50)], &[(1, 90), (9, 80), (1, 40)]]);
    let mut contest = program.contest(SITES);
    let asked = decide(&mut contest, |request| Ok(program.costs(&request.picks)));
    assert_eq!(contest.leaders(), [Some(0), Some(1)]);
    let purposes: Vec<_> = asked.iter().map(|request| request.purpose).collect();
    assert_eq!(purposes, [Purpose::Screen, Purpose::Screen, Purpose::Confirm]);
}

#[test]
fn a_clear_gain_is_run_once_and_a_narrow_one_again() {
    for (gaps, runs) in [(30, 1), (85, 2)] {
        let times = [(1, 100), (1, gaps)];
        let program = Program(&[&times]);
        let mut contest = program.contest(SITES);
        let asked = decide(&mut contest, |request| Ok(program.costs(&request.picks)));
        assert_eq!((contest.leaders(), asked.len()), (vec![Some(0)], runs));
    }
}

#[test]
fn a_gain_that_does_not_come_again_is_dropped() {
    let (lucky, usual) = (Program(&[&[(1, 100), (1, 85)]]), Program(&[&[(1, 100), (1, 99)]]));
    let mut contest = lucky.contest(SITES);
    decide(&mut contest, |request| {
        Ok(if request.purpose == Purpose::Screen { &lucky } else { &usual }.costs(&request.picks))
    });
    assert_eq!(exit(&contest, 0), Some(Exit::NoGain));
}

#[test]
fn halving_finds_the_wrong_variant_and_its_runner_up_takes_its_place() {
    let times: &[_] = &[(100, 1), (10, 1), (20, 1)];
    let program = Program(&[times; 5]);
    let mut contest = program.contest(KERNELS);
    decide(&mut contest, |request| match request.picks[3] {
        Some(0) => Err(wrong()),
        _ => Ok(program.costs(&request.picks)),
    });
    assert_eq!(contest.leaders(), [Some(0), Some(0), Some(0), Some(1), Some(0)]);
    assert_eq!(exit(&contest, 3), Some(Exit::Failed(wrong())));
}

#[test]
fn of_two_changes_that_only_fail_together_the_later_gives_way() {
    let times: &[_] = &[(100, 1), (10, 1)];
    let program = Program(&[times; 2]);
    let mut contest = program.contest(KERNELS);
    decide(&mut contest, |request| match request.picks[..] {
        [Some(_), Some(_)] => Err(wrong()),
        _ => Ok(program.costs(&request.picks)),
    });
    assert_eq!(contest.leaders(), [Some(0), None]);
    assert_eq!(exit(&contest, 1), Some(Exit::Clashes(wrong())));
}

#[test]
fn a_patch_that_lengthens_the_span_is_never_chosen() {
    let program = Program(&[&[(10, 100), (5, 200)]]);
    let mut contest = program.contest(KERNELS);
    decide(&mut contest, |request| Ok(program.costs(&request.picks)));
    assert_eq!((contest.leaders(), exit(&contest, 0)), (vec![None], Some(Exit::LengthensSpan)));
}

#[test]
fn changes_that_gain_next_to_nothing_are_left_out_unless_all_are_wanted() {
    let program = Program(&[&[(9000, 0), (900, 0)], &[(100, 0), (50, 0)], &[(20, 0), (10, 0)]]);
    for (keep_all, last) in [(false, None), (true, Some(0))] {
        let mut contest = program.contest(Rules { keep_all, ..KERNELS });
        let asked = decide(&mut contest, |request| Ok(program.costs(&request.picks)));
        assert_eq!(contest.leaders(), [Some(0), Some(0), last]);
        assert_eq!(asked.last().unwrap().picks, contest.leaders(), "the patch itself was run");
    }
}

#[test]
fn a_patch_of_many_changes_is_not_built_again_to_lose_one() {
    let (large, small): (&[_], &[_]) = (&[(100, 9), (10, 9)], &[(2, 9), (1, 9)]);
    for (smalls, kept) in [(1, 12), (2, 11)] {
        let all = [vec![large; 11], vec![small; smalls]].concat();
        let (program, mut contest) = (Program(&all), Program(&all).contest(KERNELS));
        decide(&mut contest, |request| Ok(program.costs(&request.picks)));
        assert_eq!(picked(&contest.leaders()).count(), kept);
    }
}

#[test]
fn a_right_answer_is_not_enough_for_a_change_that_moves_data() {
    let program = Program(&[&[(1, 100), (1, 10), (1, 20)]]);
    let mut contest = program.contest(SITES);
    contest.entrants[0].alternatives.iter_mut().for_each(|it| it.needs_inspection = true);
    let asked = decide(&mut contest, |request| match (request.purpose, request.picks[0]) {
        (Purpose::Inspect, Some(0)) => Err(wrong()),
        _ => Ok(program.costs(&request.picks)),
    });
    assert_eq!(asked.last(), Some(&Request { picks: vec![Some(1)], purpose: Purpose::Inspect }));
    assert_eq!(contest.leaders(), [Some(1)]);
}

#[test]
fn what_was_not_screened_in_time_cannot_win() {
    let program = Program(&[&[(1, 100), (1, 50), (1, 10)]]);
    let mut contest = program.contest(SITES);
    let first = contest.requests().remove(0);
    contest.observe(first.clone(), Ok(program.costs(&first.picks)));
    contest.stop_screening();
    decide(&mut contest, |request| Ok(program.costs(&request.picks)));
    assert_eq!(contest.leaders(), [Some(0)]);
}

#[test]
fn on_the_host_sites_are_screened_one_at_a_time() {
    let times: &[_] = &[(0, 500), (0, 100)];
    let mut contest =
        Program(&[times; 2]).contest(Rules { yardstick: Yardstick::HostWall, ..SITES });
    let picks: Vec<_> = contest.requests().into_iter().map(|request| request.picks).collect();
    assert_eq!(picks, [[Some(0), None], [None, Some(0)]]);
}

#[test]
fn of_ways_to_the_same_gain_only_the_first_that_works_is_run() {
    let program = Program(&[&[(1, 100), (1, 100), (1, 30), (1, 30)]]);
    let entrants = program.contest(SITES).entrants.into_iter();
    let entrants = entrants.map(|entrant| Entrant { first_gain_wins: true, ..entrant });
    let mut contest = Contest::new(SITES, cost((1, 100)), entrants.collect());
    let asked = decide(&mut contest, |request| Ok(program.costs(&request.picks)));
    assert_eq!((contest.leaders(), asked.len()), (vec![Some(1)], 2));
}

#[test]
fn a_site_that_slows_another_input_gives_way_to_its_next_candidate() {
    let program = Program(&[&[(1, 90), (1, 10), (1, 50)]]);
    let mut contest = program.contest(SITES);
    contest.veto((0, 0), "64 5000".into());
    decide(&mut contest, |request| Ok(program.costs(&request.picks)));
    assert_eq!(contest.leaders(), [Some(1)]);
    assert_eq!(exit(&contest, 0), Some(Exit::SlowsInput("64 5000".into())));
}

#[test]
fn a_gain_over_one_slow_run_goes_when_the_program_is_timed_again() {
    let (noisy, calm) = (Program(&[&[(1, 100), (1, 85)]]), Program(&[&[(1, 86), (1, 85)]]));
    let mut contest = noisy.contest(SITES);
    let screening = contest.requests().remove(0);
    contest.observe(screening.clone(), Ok(noisy.costs(&screening.picks)));
    let confirmation = contest.requests().remove(0);
    assert_eq!(confirmation.purpose, Purpose::Confirm);
    contest.rebase(&calm.costs(&vec![None]));
    contest.observe(confirmation.clone(), Ok(calm.costs(&confirmation.picks)));
    decide(&mut contest, |request| Ok(calm.costs(&request.picks)));
    assert_eq!(exit(&contest, 0), Some(Exit::NoGain));
}
