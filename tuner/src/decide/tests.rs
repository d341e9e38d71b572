//! The search of several regions, against a made-up model of a GPU and a made-up clock.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use acctune_loops::{Dialect, Gangs, Schedule, Sizes};
use acctune_profiler::Limits;
use acctune_results::{Evidence, Outcome, Program, Variant};
use acctune_source::{ParseOptions, SourceFile};
use acctune_spaces::{DeviceLimits, KernelSpace, Spec};
use acctune_wire::{Band, KernelTrace, Launch};

use super::screen::{Allowance, Screen};
use super::trips::Trips;
use super::*;
use crate::Budget;
use crate::locate::Origin;
use crate::measurement::Measurement;
use crate::sources::RegionId;
use crate::survey::Found;
use crate::timing::RegionTrace;

const ORIGINAL_NS: u64 = 1_000_000;
const ROWS: u64 = 3000;
const COLUMNS: u64 = 640;
const SPACE: &str =
    "version = 1\nstructure = 'as-written'\nplacement = ['i*j:gang,vector', 'i:gang j:vector']
num_gangs = [396, 512, 'trip']\nvector_length = [96, 128, 1024]";

/// A program of like regions, of which each takes a millisecond, ten times.
struct Fixture {
    file: SourceFile,
    found: Vec<Found>,
}

/// For a region and a schedule, the times of its launches; none if it is wrong.
type Model<'m> = &'m dyn Fn(usize, &Schedule) -> Vec<u64>;

#[derive(Default)]
struct Log {
    /// The regions of each trial, and how many other trials were under way when it was asked for.
    trials: Vec<(Vec<usize>, usize)>,
    mixes: Vec<Mix>,
    tried: BTreeSet<(usize, Schedule)>,
    /// Those that were compiled with their sizes.
    exact: BTreeSet<Schedule>,
    standing_out: BTreeSet<usize>,
}

impl Fixture {
    fn new(regions: usize) -> Self {
        Self::of(regions, "", "a[i][j] = 1")
    }

    fn of(regions: usize, clauses: &str, statement: &str) -> Self {
        let region = format!(
            "#pragma acc parallel loop {clauses}\nfor (int i = 0; i < n; i++)\n\
             for (int j = 0; j < m; j++)\n{statement};\n"
        );
        let all = region.repeat(regions);
        let text =
            format!("float f(int n, int m, float a[][1024], float s)\n{{\n{all}return s;\n}}\n");
        let file = acctune_source::parse("f.c".as_ref(), text.into(), &ParseOptions::default());
        let (count, total_ns) = (10, 10 * ORIGINAL_NS);
        let bands = vec![Band { count, total_ns, first: vec![0, 1, 2] }];
        let kernels = vec![KernelTrace { count, total_ns, bands, ..KernelTrace::default() }];
        let found = |index| Found {
            origin: Origin::Region(RegionId { file: 0, region: index }),
            index,
            trace: RegionTrace { kernels: kernels.clone() },
        };
        Self { file, found: (0..regions).map(found).collect() }
    }

    fn tunables(&self, space: &str) -> Vec<Tunable<'_>> {
        let (spec, device) = (Spec::parse(space, "test").unwrap(), DeviceLimits::default());
        let tunable = |(region, found): (usize, _)| {
            let plan = acctune_loops::plan(&self.file, region, Dialect::Gcc);
            let space = KernelSpace::new(&plan.structures, &spec, &device, Dialect::Gcc).unwrap();
            let (id, sizes) = (RegionId { file: 0, region }, self.found[region].trace.sizes());
            let (file, space, axes) = (&self.file, Arc::new(space), spec.toolchains.clone());
            Tunable { id, found, file, plan, space, axes, sizes, named: false }
        };
        self.found.iter().enumerate().map(tunable).collect()
    }
}

fn conditions() -> Conditions {
    let (threads_per_block, threads, blocks, registers) = (1024, 2048, 32, 65536);
    let (shared_bytes, reserved_shared_bytes) = (228 << 10, 1024);
    Conditions {
        program: Program { kernel_ns: 10 * ORIGINAL_NS, ..Program::default() },
        build_time: Duration::from_secs(1),
        launch_ns: 30_000,
        run_time_sizes: true,
        staged_copies: false,
        tolerance: None,
        jobs: 4,
        limits: Some(Limits {
            threads_per_block,
            threads,
            blocks,
            registers,
            shared_bytes,
            reserved_shared_bytes,
        }),
        gpus: 1,
        queues: false,
        counters: false,
    }
}

fn measurement(times: &[u64], samples: u32) -> Measurement {
    let launches: Vec<_> =
        times.iter().map(|&time_ns| Launch { time_ns, ..Launch::default() }).collect();
    match times {
        [] => Measurement::failed(Outcome::Wrong, ""),
        _ => Measurement { samples: vec![launches; samples as usize], ..Measurement::default() },
    }
}

fn variant(found: &Measurement, evidence: Evidence, registers: u32) -> Variant {
    let launch = |it: &Launch| acctune_results::Launch {
        time_ns: it.time_ns,
        registers,
        ..Default::default()
    };
    let launches = found.samples.iter().take(1).flatten().map(launch).collect();
    let (outcome, time_ns, registers) = (found.outcome, found.time_ns(), Some(registers));
    Variant { outcome, time_ns, evidence, launches, registers, ..Variant::default() }
}

fn search<'a>(
    tunables: &'a [Tunable<'a>],
    plan: (Option<Budget>, &str),
    registers: u32,
) -> Search<'a> {
    let baseline = variant(&measurement(&[ORIGINAL_NS], 1), Evidence::Program, registers);
    let region =
        |tunable| RegionSearch::new(tunable, (plan.1, 0), &baseline, &conditions()).unwrap();
    Search::new(tunables.iter().map(region).collect(), plan, conditions(), Duration::ZERO)
}

/// Serves a search to its end. Trials run one at a time, and each takes a second.
fn serve(search: &mut Search, registers: u32, model: Model) -> Log {
    let (mut log, mut now, mut waiting) =
        (Log::default(), Duration::ZERO, VecDeque::<Trial>::new());
    loop {
        match search.next(now) {
            Some(SearchRequest::Trials(trials)) => {
                let regions = |trial: &Trial| trial.iter().map(|it| it.region).collect();
                log.trials.extend(trials.iter().map(|trial| (regions(trial), waiting.len())));
                waiting.extend(trials);
            }
            Some(SearchRequest::WholeRuns(mixes)) => {
                for mix in mixes {
                    log.mixes.push(mix.clone());
                    if mix.len() > 1 && mix.iter().any(|(at, it)| model(*at, it).is_empty()) {
                        search.halve(mix);
                        continue;
                    }
                    for (at, schedule) in mix {
                        let found = measurement(&model(at, &schedule), 1);
                        search.regions[at]
                            .learn(&schedule, &variant(&found, Evidence::Program, registers));
                    }
                }
                search.whole_runs_ended(now);
            }
            None => {
                let Some(trial) = waiting.pop_front() else { return log };
                for job in trial.iter().flat_map(|it| it.jobs(&conditions())) {
                    log.standing_out.extend(job.stands_out.then_some(job.region));
                    let region = &mut search.regions[job.region];
                    region.observe(0, ReplayEvent::Original(ORIGINAL_NS));
                    for mut task in job.tasks {
                        if let ReplayTask::Screen(screen) = &mut task {
                            let Briefing { best_ns, prospects, .. } = region.briefing(0);
                            screen.catch_up(best_ns, &prospects);
                        }
                        while let Some(order) = task.next() {
                            let schedule = order.case.schedule.unwrap();
                            let found = measurement(&model(job.region, &schedule), order.samples);
                            if let Some(ReplayEvent::Measured(it)) =
                                task.observe(found, Duration::ZERO)
                            {
                                region.learn(
                                    &schedule,
                                    &variant(&it.measurement, it.evidence(), registers),
                                );
                                region.observe(0, ReplayEvent::Measured(it));
                            }
                            log.exact.extend(order.case.knobs.is_empty().then(|| schedule.clone()));
                            log.tried.insert((job.region, schedule));
                        }
                    }
                    region.observe(0, ReplayEvent::RaceOver);
                }
                now += Duration::from_secs(1);
                search.trial_ended(&trial.iter().map(|it| it.region).collect::<Vec<_>>(), now);
            }
        }
    }
}

fn sizes(schedule: &Schedule) -> Sizes {
    schedule.parts[0].sizes
}

fn chosen(search: &Search) -> Vec<Sizes> {
    search.winners().iter().map(|winners| sizes(&winners[0])).collect()
}

const EVERYTHING: (Option<Budget>, &str) = (None, "exhaustive");
const PLAIN: Sizes = Sizes { gangs: Gangs::PerTrip(1), workers: None, vector: Some(128) };
const ODD: Sizes = Sizes { gangs: Gangs::Fixed(396), workers: None, vector: Some(96) };

#[test]
fn among_ties_round_sizes_that_scale_win_and_otherwise_the_fastest() {
    let fixture = Fixture::new(1);
    let tunables = fixture.tunables(SPACE);
    for (odd_ns, winner) in [(99_500, PLAIN), (95_000, ODD)] {
        let mut search = search(&tunables, EVERYTHING, 32);
        serve(&mut search, 32, &|_, it| match sizes(it) {
            ODD => vec![odd_ns],
            Sizes { vector: Some(128), gangs: Gangs::PerTrip(1) | Gangs::Fixed(512), .. } => {
                vec![100_000]
            }
            _ => vec![150_000],
        });
        assert_eq!(chosen(&search), [winner]);
    }
}

#[test]
fn regions_share_a_setting_unless_that_costs_the_program() {
    let fixture = Fixture::new(8);
    let tunables = fixture.tunables(SPACE);
    // The last region prefers odd sizes, by 4% or by half.
    for (odd_ns, last) in [(96_000, PLAIN), (50_000, ODD)] {
        let mut search = search(&tunables, EVERYTHING, 32);
        serve(&mut search, 32, &|region, it| match sizes(it) {
            ODD if region == 7 => vec![odd_ns],
            PLAIN => vec![100_000],
            _ => vec![150_000],
        });
        assert_eq!(chosen(&search), [[PLAIN; 7].as_slice(), &[last]].concat());
    }
}

#[test]
fn of_many_like_regions_those_that_gain_least_stand_out_unless_there_is_a_budget() {
    let fixture = Fixture::new(8);
    let tunables = fixture.tunables(SPACE);
    let standing_out = |plan| {
        let mut search = search(&tunables, plan, 32);
        serve(&mut search, 32, &|region, _| vec![100_000 * (region as u64 + 1)]).standing_out
    };
    assert_eq!(standing_out((None, "exhaustive")), (0..8).collect());
    assert_eq!(standing_out((None, "guided")), (2..8).collect());
}

#[test]
fn the_last_race_begins_with_the_regions_that_stand_out() {
    let fixture = Fixture::new(16);
    let tunables = fixture.tunables(SPACE);
    let mut search = search(&tunables, (None, "guided"), 32);
    let log = serve(&mut search, 32, &|region, _| vec![50_000 * (region as u64 + 1)]);
    // Each region is in one trial of the last race.
    let raced = log.trials.iter().flat_map(|(regions, _)| regions).rev().take(16);
    let first: BTreeSet<_> = raced.skip(16 - log.standing_out.len()).copied().collect();
    assert_eq!((first, log.standing_out), ((10..16).collect(), (10..16).collect()));
}

#[test]
fn splits_that_only_tie_with_one_kernel_get_few_places_in_the_last_race() {
    let fixture = Fixture::of(1, "reduction(+:s)", "s += a[i][j]");
    let tunables = fixture.tunables("version = 1");
    let raced_splits = |whole_ns: u64| {
        let mut search = search(&tunables, (Some(Budget::Variants(200)), "random"), 32);
        let log = serve(&mut search, 32, &|_, it| match it.parts.len() {
            1 => vec![whole_ns],
            _ => vec![85_000; 2],
        });
        log.exact.iter().filter(|it| it.parts.len() > 1).count()
    };
    // With its second launch, a split costs 200 µs.
    assert_eq!([201_000, 240_000].map(raced_splits), [3, 12]);
}

#[test]
fn the_fastest_kernels_of_raced_splits_are_raced_together() {
    let fixture = Fixture::of(1, "reduction(+:s)", "s += a[i][j]");
    let tunables = fixture.tunables("version = 1");
    let mut search = search(&tunables, (None, "guided"), 32);
    let region = &mut search.regions[0];
    let request = acctune_strategies::Request::any(400);
    let asked: Vec<_> =
        region.ask(request).iter().map(|it| tunables[0].space.schedule(it)).collect();
    let first = asked.iter().find(|it| it.parts.len() == 2).unwrap();
    let differs = |it: &&Schedule| {
        it.structure == first.structure && (0..2).all(|at| it.parts[at] != first.parts[at])
    };
    let second = asked.iter().find(differs).unwrap();
    for (schedule, times) in [(first, [10_000, 50_000]), (second, [60_000, 20_000])] {
        region.learn(schedule, &variant(&measurement(&times, 1), Evidence::Replayed, 32));
    }
    search.stop();
    let log = serve(&mut search, 32, &|_, _| vec![50_000; 2]);
    let together = Schedule { parts: vec![first.parts[0], second.parts[1]], ..first.clone() };
    assert_eq!(log.exact, [first.clone(), second.clone(), together].into());
}

#[test]
fn a_further_launch_must_gain_more_than_it_costs() {
    let fixture = Fixture::new(1);
    let tunables = fixture.tunables(SPACE);
    for (each_ns, winner) in [(40_000, PLAIN), (30_000, ODD)] {
        let mut search = search(&tunables, EVERYTHING, 32);
        serve(&mut search, 32, &|_, it| match sizes(it) {
            ODD => vec![each_ns; 2],
            PLAIN => vec![100_000],
            _ => vec![150_000],
        });
        assert_eq!(chosen(&search), [winner]);
    }
}

#[test]
fn a_reduction_with_many_registers_gets_a_full_first_round_with_single_kernels_in_it() {
    let fixture = Fixture::of(1, "reduction(+:s)", "s += a[i][j]");
    let tunables = fixture.tunables("version = 1");
    // The few large gangs that suit a reduction cannot get so many.
    let mut search = search(&tunables, (None, "guided"), 168);
    let request = acctune_strategies::Request { count: 8, max_builds: 4, among: None };
    let points = search.regions[0].ask(request);
    assert_eq!(points.len(), 8);
    assert!(points.iter().any(|it| it.parts.len() == 1));
}

#[test]
fn a_split_is_given_up_once_one_kernel_takes_less_than_a_launch() {
    let fixture = Fixture::of(1, "reduction(+:s)", "s += a[i][j]");
    let tunables = fixture.tunables("version = 1");
    let splits = |whole_ns: u64| {
        let mut search = search(&tunables, (Some(Budget::Variants(200)), "guided"), 32);
        let log = serve(&mut search, 32, &|_, it| match it.parts.len() {
            1 => vec![whole_ns],
            _ => vec![2000, 2000],
        });
        log.tried.iter().filter(|(_, it)| it.parts.len() > 1).count()
    };
    // The first round of a count takes an eighth of it.
    assert!(splits(29_000) <= 25 && splits(40_000) > 50);
}

#[test]
fn a_placement_that_takes_ages_is_run_only_twice() {
    let fixture = Fixture::new(1);
    let tunables = fixture.tunables(&SPACE.replace("[96, 128, 1024]", "[32, 64, 96, 128, 256]"));
    let is_slow = |it: &Schedule| tunables[0].placements(it).all(|it| it.collapse < 2);
    let slow_runs = |slow_ns: u64| {
        let mut search = search(&tunables, (None, "guided"), 32);
        let log =
            serve(&mut search, 32, &|_, it| vec![if is_slow(it) { slow_ns } else { 100_000 }]);
        log.tried.iter().filter(|(_, it)| is_slow(it)).count()
    };
    assert_eq!(slow_runs(400_000_000), 2);
    assert!(slow_runs(40_000_000) >= 5);
}

#[test]
fn some_regions_go_on_while_others_are_measured_and_each_stays_in_few_trials() {
    let fixture = Fixture::new(12);
    let tunables = fixture.tunables("version = 1");
    let mut search = search(&tunables, (None, "guided"), 32);
    let log =
        serve(&mut search, 32, &|_, it| vec![100_000 + u64::from(sizes(it).vector.unwrap_or(0))]);
    assert!(log.trials.iter().any(|(_, under_way)| *under_way > 0));
    assert!(log.trials.iter().all(|(regions, under_way)| regions.len() < 12 && *under_way < 4));
    assert!(search.winners().iter().all(|winners| !winners.is_empty()));
}

#[test]
fn effort_follows_what_is_left_to_gain_and_ends_at_the_ceiling() {
    let fixture = Fixture::new(3);
    let tunables = fixture.tunables("version = 1");
    let mut search = search(&tunables, (Some(Budget::Time(Duration::from_secs(60))), "guided"), 32);
    search.regions[2].floor_ns = Some(880_000);
    let log = serve(&mut search, 32, &|region, _| vec![[900_000, 9000, 900_000][region]]);
    let tried = |region| log.tried.iter().filter(|(own, _)| *own == region).count();
    assert!(tried(0) > 2 * tried(1) && tried(0) > 2 * tried(2), "{:?}", [0, 1, 2].map(tried));
}

#[test]
fn gangs_that_cannot_get_their_registers_are_not_tried() {
    let fixture = Fixture::new(1);
    let tunables = fixture.tunables("version = 1");
    let threads = |it: &Schedule| sizes(it).workers.unwrap_or(1) * sizes(it).vector.unwrap_or(32);
    let largest = |registers| {
        let mut search = search(&tunables, (Some(Budget::Variants(120)), "guided"), registers);
        let log =
            serve(&mut search, registers, &|_, it| vec![500_000 - 100 * u64::from(threads(it))]);
        assert_eq!(log.tried.len(), 120);
        log.tried.iter().map(|(_, it)| threads(it)).max().unwrap()
    };
    assert_eq!((largest(64), largest(128)), (1024, 512));
}

#[test]
fn without_replay_a_run_tries_every_region_and_halving_finds_the_wrong_variant() {
    let fixture = Fixture::new(8);
    let tunables = fixture.tunables(SPACE);
    let mut search = search(&tunables, EVERYTHING, 32);
    search.regions.iter_mut().for_each(|region| region.replays = false);
    let log = serve(&mut search, 32, &|region, it| match (sizes(it), it.parts[0].placement) {
        (PLAIN, _) if region == 5 => Vec::new(),
        (PLAIN, _) => vec![100_000],
        (ODD, _) => vec![140_000],
        _ => vec![200_000],
    });
    // The space has 18 variants. Two are wrong for one region, and each takes three halvings.
    assert_eq!(
        (log.mixes.iter().filter(|mix| mix.len() == 8).count(), log.mixes.len()),
        (18, 18 + 2 * 6)
    );
    assert_eq!(chosen(&search), [PLAIN, PLAIN, PLAIN, PLAIN, PLAIN, ODD, PLAIN, PLAIN]);
    assert!(
        search
            .regions
            .iter()
            .enumerate()
            .all(|(at, it)| it.correct.len() == if at == 5 { 16 } else { 18 })
    );
}

#[test]
fn the_leader_is_tried_with_as_many_gangs_as_the_device_holds() {
    let fixture = Fixture::new(1);
    let tunables = fixture.tunables(
        "version = 1\nstructure = 'as-written'\nplacement = 'i*j:gang,vector'\nvector_length = 128
num_gangs = [{ from = 1, to = 100000 }]",
    );
    // 128 registers leave room for four gangs of 128 threads on each of 132 multiprocessors.
    let mut search = search(&tunables, (None, "guided"), 128);
    let fills = |it: &Schedule| sizes(it).gangs == Gangs::Fixed(528);
    serve(&mut search, 128, &|_, it| vec![if fills(it) { 400_000 } else { 500_000 }]);
    assert!(fills(&search.winners()[0][0]));
}

#[test]
fn a_region_with_next_to_nothing_left_gets_one_round_and_the_others_winners() {
    let fixture = Fixture::new(2);
    let tunables = fixture.tunables("version = 1");
    let trials = |small_ns: u64| {
        let mut search = search(&tunables, (None, "guided"), 32);
        let log = serve(&mut search, 32, &|at, _| vec![[900_000, small_ns][at]]);
        assert!(!search.winners()[1].is_empty());
        log.tried.iter().filter(|(at, _)| *at == 1).count()
    };
    // The floor is 1.5 µs, so the first has 0.1% of the program's time left to gain.
    assert!(trials(2_400) < trials(3_600));
}

#[test]
fn a_leader_that_comes_late_is_still_tried_with_every_worker_count() {
    let fixture = Fixture::new(1);
    // Short vectors leave room for many worker counts, whichever leads.
    let space = "version = 1\nplacement = 'i*j:gang,worker,vector'\nvector_length = [32, 64]\n\
                 num_gangs = [{ from = 100, to = 400 }, 'trip']";
    let tunables = fixture.tunables(space);
    let mut search = search(&tunables, (None, "guided"), 32);
    // Each new schedule beats all before it, so every round ends on a new leader.
    let order = std::cell::RefCell::new(Vec::<Schedule>::new());
    let log = serve(&mut search, 32, &|_, it| {
        let mut order = order.borrow_mut();
        let place = order.iter().position(|own| own == it).unwrap_or_else(|| {
            order.push(it.clone());
            order.len() - 1
        });
        vec![900_000 - 1000 * place as u64]
    });
    // The last race adds other vector lengths, after the polishing.
    let last = sizes(order.borrow().iter().rfind(|it| !log.exact.contains(it)).unwrap());
    let tried: Vec<_> = log.tried.iter().map(|(_, it)| sizes(it)).collect();
    let wanted = |workers| Sizes { workers: Some(workers), gangs: Gangs::PerTrip(1), ..last };
    let fitting = [2, 3, 4, 6, 8, 12].into_iter().filter(|it| it * last.vector.unwrap() <= 1024);
    assert!(fitting.map(wanted).all(|it| tried.contains(&it)), "{last:?}");
}

#[test]
fn a_gang_for_each_iteration_is_raced_with_every_vector_length_that_came_near() {
    let fixture = Fixture::new(1);
    let tunables = fixture.tunables("version = 1\nplacement = 'i:gang j:vector'");
    let mut search = search(&tunables, (None, "guided"), 32);
    // By their screened times, these would be the last of their builds to get into a race.
    let log = serve(&mut search, 32, &|_, it| match sizes(it) {
        Sizes { vector: Some(96), gangs: Gangs::Fixed(_), .. } => vec![100_000],
        Sizes { gangs: Gangs::PerTrip(1), .. } => vec![140_000],
        _ => vec![120_000],
    });
    let exact = log.exact.iter().map(sizes).filter(|it| it.gangs == Gangs::PerTrip(1));
    assert!(exact.map(|it| it.vector).collect::<BTreeSet<_>>().len() >= 6);
}

#[test]
fn a_copy_that_is_far_behind_loses_its_other_turns() {
    let turns = |allowance| {
        let case = |number| crate::case::Case { number, ..crate::case::Case::original() };
        let mut screen = Screen::new(vec![vec![case(1); 3], vec![case(2); 3]], allowance);
        let mut turns = Vec::new();
        while let Some(order) = screen.next() {
            let time = if order.case.number == 1 { 3_000_000 } else { 90_000_000 };
            screen.observe(measurement(&[time], 1), Duration::ZERO);
            turns.push(order.case.number);
        }
        turns
    };
    assert_eq!(turns(Allowance { refills: true, time: Some(Duration::MAX) }), [1, 2, 1, 1]);
    // A strategy that does not learn gets all that it named.
    assert_eq!(turns(Allowance::default()), [1, 2, 1, 2, 1, 2]);
}

#[test]
fn a_region_that_copies_for_long_gets_fewer_samples_in_a_race() {
    let samples = |each_ms: u64| {
        let mut race = super::race::TimingRace::new(vec![crate::case::Case::original()], 0);
        race.observe(measurement(&[80_000], 1), Duration::from_millis(each_ms));
        race.next().unwrap().samples
    };
    assert_eq!([1, 40, 900].map(samples), [7, 3, 2]);
}

#[test]
fn a_winner_is_tried_on_like_regions() {
    let fixture = Fixture::new(2);
    let tunables = fixture.tunables("version = 1");
    let mut search = search(&tunables, (None, "guided"), 32);
    let space = &tunables[0].space;
    let placement = space.placements(0, 0).into_iter().map(|placement| Schedule {
        structure: space.structure_index(0),
        parts: vec![acctune_loops::PartSchedule { placement, sizes: ODD }],
    });
    let lucky = placement.into_iter().rfind(|it| space.point(it).is_some()).unwrap();
    search.regions[0].suggest(&lucky);
    serve(&mut search, 32, &|_, it| vec![if *it == lucky { 10_000 } else { 500_000 }]);
    assert_eq!(search.winners().iter().map(|it| &it[0]).collect::<Vec<_>>(), [&lucky; 2]);
}

#[test]
fn trip_counts_follow_from_gang_counts_also_for_an_inner_loop() {
    let fixture = Fixture::new(1);
    let structures = &fixture.tunables(SPACE)[0].plan.structures;
    let placements = &structures[0].parts[0].placements;
    let at = |name: &str| placements.iter().position(|it| it.name == name).unwrap();
    let mut trips = Trips::default();
    for (name, gangs) in [("i*j:gang,vector", ROWS * COLUMNS / 128), ("i:gang j:vector", ROWS)] {
        let parts = vec![acctune_loops::PartSchedule { placement: at(name), sizes: PLAIN }];
        let launch = acctune_results::Launch { gangs, ..Default::default() };
        assert!(trips.learn(structures, &Schedule { structure: 0, parts }, &[launch]));
    }
    let nested = &trips.fill(structures)[0].parts[0].placements[at("i:gang j:vector")];
    let trip = |level: &Option<acctune_loops::Spread>| level.as_ref().unwrap().trip;
    assert_eq!((trip(&nested.gang), trip(&nested.vector)), (Some(ROWS), Some(COLUMNS)));
}
