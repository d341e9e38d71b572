//! Moving about a made-up run, whose right answers are known from how it is made.

use acctune_results::{DeviceKind, Event, Evidence, Toolchain};
use acctune_tui::Request;
use crossterm::event::MouseEventKind::ScrollDown;

use crate::driver::{Driver, LARGE, SMALL, assert_shows, finished};

fn apply(variant: &str) -> Vec<Request> {
    vec![Request::Apply { kernel: 0, variant: variant.into() }]
}

#[test]
fn kernels_are_ranked_with_their_share_and_speed_up() {
    let driver = Driver::sample(SMALL);
    let first = driver.line_with("▶");
    assert_shows(&first, "l_10 made_up.c 75%");
    assert_shows(&first, "900 µs 100 µs 9.00× faster");
    assert_shows(&driver.line_with("l_40"), "25%");
    assert_shows(&driver.line_with("l_40"), "900 µs – – not tuned");
}

#[test]
fn arrows_and_vi_keys_do_the_same() {
    let arrows = Driver::sample(SMALL).after("2↓↓↓↑→→→←");
    assert_eq!(arrows, Driver::sample(SMALL).after("2jjjklllh"));
    assert_ne!(arrows, Driver::sample(SMALL).after("2"));
}

#[test]
fn sideways_keys_walk_the_front_and_stop_at_its_ends() {
    // The first variant of each placement has its fewest registers.
    for (keys, id) in [("h", "000000"), ("l", "000001"), ("ll", "000002"), ("lllllll", "000003")] {
        assert_eq!(Driver::sample(SMALL).press(&format!("{keys}ay")), apply(id), "after {keys}");
    }
}

#[test]
fn the_table_sorts_both_ways_and_keeps_failures_last() {
    let mut driver = Driver::sample(LARGE);
    driver.press("2g");
    assert_shows(&driver.line_with("▶"), "100 µs 9.00×");
    driver.press("sg");
    assert_shows(&driver.line_with("▶"), "1.60 ms 0.56× 56");
    driver.press("rg");
    assert_shows(&driver.line_with("▶"), "900 µs 1.00× 96");
    driver.press("G");
    assert_shows(&driver.line_with("▶"), "failed to build");
}

#[test]
fn filters_keep_just_the_variants_that_match() {
    // 40 variants and the baseline: 4 placements, 5 vector lengths and 2 gang counts.
    let cases = [
        ("v128", 8),
        ("vector=128", 8),
        ("vector_length>=256", 16),
        ("placement=j:gang", 10),
        ("J*I", 10),
        ("regs<64", 10),
        ("regs<=64", 12),
        ("occ>50", 10),
        ("time<125 !wrong", 4),
        ("time>1.5ms", 8),
        ("wrong", 2),
        ("v128 g264", 4),
        ("00003", 10),
    ];
    for (filter, count) in cases {
        let screen = Driver::sample(LARGE).after(&format!("/{filter}\n"));
        assert_shows(&screen, &format!(" of {count}, {} hidden", 41 - count));
    }
}

#[test]
fn a_half_typed_term_hides_nothing_and_escape_clears_a_filter() {
    let mut driver = Driver::sample(SMALL);
    assert_shows(&driver.after("/regs<"), "of 41 ");
    assert_shows(&driver.after("1\n"), "No variant passes the filter");
    assert_shows(&driver.after("\x1b"), "of 41 ");
}

#[test]
fn keys_typed_into_a_filter_are_not_commands() {
    let mut driver = Driver::sample(SMALL);
    assert_eq!(driver.press("/qayx\x08"), []);
    assert_shows(&driver.text(), "/qay█");
}

#[test]
fn a_failure_shows_its_mismatch_or_its_whole_log() {
    assert_shows(&Driver::sample(SMALL).after("/wrong\n3"), "y[3] is 4 and should be 5");
    let mut driver = Driver::sample(SMALL);
    let screen = driver.after("2ffG3");
    assert_shows(&screen, "made_up.c:1: error");
    assert!(!screen.contains("made_up.c:60: error"));
    assert_shows(&driver.after("⇟⇟⇟⇟⇟⇟⇟⇟"), "made_up.c:60: error");
}

#[test]
fn a_wrong_variant_gets_no_speed_up_and_cannot_be_applied() {
    let mut driver = Driver::sample(LARGE);
    driver.press("/wrong\n");
    assert_shows(&driver.line_with("▶"), "1.00 µs – ");
    assert_shows(&driver.after("a"), "Its outcome is \"wrong\"");
    assert_eq!(driver.press("y"), []);
}

#[test]
fn a_wrong_variant_stretches_the_plot_only_while_it_is_selected() {
    let mut driver = Driver::sample(SMALL);
    assert_shows(&driver.after("2"), "│ 100 µs ");
    assert_shows(&driver.after("ff"), "│ 1.00 µs ");
}

#[test]
fn a_mark_lies_on_the_row_of_its_value() {
    let mut driver = Driver::sample(LARGE);
    assert_shows(&driver.after("2"), "80┤★");
}

#[test]
fn the_diff_is_numbered_as_the_file_is() {
    let mut driver = Driver::sample(SMALL);
    driver.press("4");
    assert_shows(&driver.line_with("-#pragma"), "10 -#pragma acc parallel loop");
    assert_shows(&driver.line_with("+#pragma"), "│ +#pragma acc parallel loop vector_length(128)");
    assert_shows(&driver.line_with("y[i]"), "12 y[i] += x[i];");
}

#[test]
fn axes_skip_each_other_and_what_was_not_measured() {
    let mut driver = Driver::sample(LARGE);
    assert_shows(&driver.after("2"), "y registers  x time (log)");
    assert_shows(&driver.after("x"), "y registers  x occupancy");
    assert_shows(&driver.after("y"), "y local memory  x occupancy");
    let mut on_host = Driver::saved(finished(40, DeviceKind::Host), LARGE);
    assert_shows(&on_host.after("2"), "y when tried  x host time");
}

#[test]
fn parameters_are_ranked_by_how_much_they_matter() {
    let mut driver = Driver::saved(finished(500, DeviceKind::Gpu), LARGE);
    driver.press("5");
    let top = driver.find("parameter ").1 as usize;
    let screen = driver.text();
    let ranked: Vec<&str> = screen.lines().skip(top + 1).take(3).collect();
    assert_shows(ranked[0], "placement         97%");
    assert_shows(ranked[1], "vector_length");
    // It has the most values, and no effect.
    assert_shows(ranked[2], "num_gangs          0%");
}

#[test]
fn the_heat_map_holds_the_best_of_each_pair_and_selects_it() {
    let mut driver = Driver::saved(finished(500, DeviceKind::Gpu), SMALL);
    driver.press("5");
    assert_shows(&driver.line_with(" 512 "), "unset 32 64 128 256 512");
    assert_shows(&driver.line_with("▶"), "i:gang,vector · 150 µs 120 µs ▶100 µs◀ 130 µs 170 µs");
    assert_eq!(driver.press("lay"), apply("000008"));
    assert_shows(&driver.after("x"), "y placement  x num_gangs");
}

#[test]
fn a_toolchain_is_compared_on_the_same_schedule_measured_alike() {
    let mut events = finished(40, DeviceKind::Gpu);
    let slow = events.iter().find_map(|event| match event {
        Event::Measured { variant, .. } if variant.id == "000001" => Some(variant.clone()),
        _ => None,
    });
    let mut variant = slow.unwrap();
    variant.id = "other".into();
    variant.toolchain = Toolchain { cuda: Some("12.4".into()), ..Toolchain::default() };
    variant.time_ns = variant.time_ns.map(|time| time * 4 / 5);
    let mut plain = variant.clone();
    (plain.id, plain.evidence) = ("plain".into(), Evidence::Program);
    (plain.toolchain.cuda, plain.time_ns) = (Some("13.0".into()), Some(180_000));
    events.extend([variant, plain].map(|variant| Event::Measured { kernel: 0, variant }));
    let mut driver = Driver::saved(events, SMALL);
    driver.press("6");
    assert_shows(&driver.line_with("CUDA 12.4"), "160 µs 1.25×");
    assert_shows(&driver.line_with("CUDA 13.0"), "180 µs – ");
    assert_shows(&driver.after("jja"), "also needs CUDA 12.4");
}

#[test]
fn only_a_yes_applies() {
    let mut driver = Driver::sample(SMALL);
    for answer in ["n", "\n", "\x1b", "q", "a"] {
        assert_eq!(driver.press(&format!("a{answer}")), []);
    }
    assert_shows(&driver.after("a"), "variant 000000 of l_10 into made_up.c");
    assert_eq!(driver.press("y"), apply("000000"));
    driver.app.applied(Err("the region has changed".into()));
    driver.resize(SMALL);
    assert_shows(&driver.text(), "the region has changed");
}

#[test]
fn a_click_on_a_key_under_a_question_does_not_answer_it() {
    let mut driver = Driver::sample(LARGE);
    driver.press("a");
    assert_eq!(driver.click("y axis"), None);
    driver.press("a");
    assert_eq!(driver.click("y apply"), apply("000000").pop());
}

#[test]
fn the_mouse_picks_tabs_kernels_points_and_headings() {
    let mut driver = Driver::sample(SMALL);
    driver.click("l_40");
    assert_shows(&driver.line_with("▶"), "l_40");
    driver.click("l_10");
    driver.click("Variants");
    driver.click("■");
    assert_shows(&driver.line_with("▶"), "as written");
    driver.click("regs");
    assert_shows(&driver.text(), "regs▲");
    driver.press("g");
    driver.mouse(ScrollDown, driver.find("▶"));
    assert_shows(&driver.text(), " 2 of 41");
    assert_eq!(driver.click("q quit"), Some(Request::Quit));
}
