//! The timeline of the program's run.

use acctune_results::{
    Breakdown, DeviceKind, DirectiveTime, Event, Program, Timeline, TimelineStep, VariableCopies,
};

use crate::driver::{Driver, LARGE, SMALL, assert_shows, finished};

/// Made up: 300 ms of a kernel, and then 100 ms of an update.
fn run(size: (u16, u16), edit: impl FnOnce(&mut Breakdown)) -> Driver {
    let directive = |name: &str, line, times: [u64; 7]| DirectiveTime {
        name: name.into(),
        file: "heat.c".into(),
        line,
        times: times.into(),
        ..DirectiveTime::default()
    };
    let step = |index| {
        let (mut times_ns, directive) = ([0; 7], usize::from(index >= 300));
        times_ns[directive] = 1_000_000;
        TimelineStep { times_ns, directive: Some(directive) }
    };
    let copies = VariableCopies {
        directive: 1,
        variable: "next".into(),
        count: 50,
        compared: 40,
        unchanged: 38,
        ..VariableCopies::default()
    };
    let mut breakdown = Breakdown {
        directives: vec![
            directive("kernels", 16, [300_000_000, 0, 0, 0, 0, 0, 0]),
            directive("update", 30, [0, 100_000_000, 0, 0, 0, 0, 0]),
        ],
        copies: vec![copies],
        timeline: Timeline {
            step_ns: 1_000_000,
            steps: (0..400).map(step).collect(),
            events_id: None,
        },
    };
    edit(&mut breakdown);
    let program = Program { breakdown: Some(Box::new(breakdown)), ..Program::default() };
    Driver::saved([finished(5, DeviceKind::Gpu), vec![Event::Profiled(program)]].concat(), size)
}

#[test]
fn each_cause_has_a_lane_that_is_as_long_as_its_time() {
    let mut driver = run(SMALL, |_| {});
    let screen = driver.after("8");
    let length = |lane| driver.line_with(lane).matches('█').count();
    assert_eq!((length("kernels     75%"), length("copies      25%")), (45, 15), "{screen}");
    assert_shows(&driver.line_with("38/40"), "update heat.c:30 next host");
}

#[test]
fn the_cursor_names_the_directive_under_it_and_zoom_shows_single_steps() {
    let mut driver = run(SMALL, |_| {});
    assert_shows(&driver.after("8"), "at 0 ns: 100% kernels, kernels heat.c:16");
    assert_shows(&driver.after(&"→".repeat(45)), "at 300 ms: 100% copies, update heat.c:30");
    assert_shows(&driver.after("z←"), "at 299 ms: 100% kernels");
    driver.click("█");
    assert_shows(&driver.text(), "at 269 ms");
}

#[test]
fn a_damaged_or_missing_timeline_draws_at_any_size() {
    for size in [(60, 16), SMALL, LARGE] {
        let damage = |breakdown: &mut Breakdown| {
            breakdown.directives.clear();
            breakdown.timeline.step_ns = u64::MAX;
        };
        assert_shows(&run(size, damage).after("8→z→⇟"), "Timeline");
        assert_shows(&run(size, |it| it.timeline.steps.clear()).after("8→z→"), "Timeline");
        assert_shows(&Driver::sample(size).after("8→"), "no timeline");
    }
}
