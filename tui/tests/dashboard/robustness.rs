//! What must hold in every view, at every size, of any report.

use acctune_results::{DeviceKind, Event, Ledger, Note, Value};
use acctune_tui::{App, Link};
use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::style::{Color, Modifier};

use crate::driver::{Driver, LARGE, SMALL, VIEWS, assert_shows, finished};
use crate::made_up::searching;

#[test]
fn host_times_are_labelled_in_every_view() {
    for size in [SMALL, LARGE] {
        let mut on_host = Driver::saved(finished(40, DeviceKind::Host), size);
        let mut on_gpu = Driver::sample(size);
        for view in VIEWS {
            let screen = on_host.after(view);
            assert_shows(&screen, "HOST TIMES");
            assert!(!screen.contains("GPU time") && !screen.contains("Launch times"), "{screen}");
            assert!(!on_gpu.after(view).to_lowercase().contains("host"));
        }
    }
}

#[test]
fn without_colour_no_cell_has_one_and_the_selection_still_shows() {
    let ledger = Ledger::from_events(finished(500, DeviceKind::Gpu));
    let mut driver = Driver::new(App::new(ledger, Link::Saved, false), LARGE);
    for keys in VIEWS.into_iter().chain(["?", "\x1ba", "n2"]) {
        driver.press(keys);
        let plain =
            |cell: &ratatui::buffer::Cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset);
        assert!(driver.buffer().content.iter().all(plain), "after {keys}");
    }
    assert!(driver.buffer()[driver.find("▶")].modifier.contains(Modifier::REVERSED));
    assert_shows(&driver.after("5"), "█120 µs█");
}

#[test]
fn text_from_a_report_cannot_steer_the_terminal() {
    let nasty = || "\x1b]0;owned\x07\u{9b}2J\u{202e}\r界".to_owned();
    let mut events = finished(20, DeviceKind::Gpu);
    for event in &mut events {
        match event {
            Event::Started { run, .. } => (run.device.name, run.flags) = (nasty(), vec![nasty()]),
            Event::Found(kernel) => {
                (kernel.id, kernel.file, kernel.function) = (nasty(), nasty(), nasty());
                kernel.text.lines[1] = nasty() + "\n";
            }
            Event::Measured { variant, .. } => {
                variant.schedule.insert(nasty(), Value::Word(nasty() + &variant.id));
                variant.schedule.insert("placement".into(), Value::Word(nasty() + &variant.id));
                variant.detail = Some(nasty());
            }
            Event::Decided { reason, .. } => *reason = nasty(),
            _ => {}
        }
    }
    events.push(Event::Noted(Note { message: nasty(), ..Note::default() }));
    let mut driver = Driver::saved(events, LARGE);
    for keys in VIEWS.into_iter().chain(["a", "n2G3"]) {
        let screen = driver.after(keys).replace('\n', "");
        assert_shows(&screen, "�]0;owned�");
        assert!(!screen.contains(|c: char| c.is_control() || c == '\u{202e}'), "after {keys}");
    }
}

#[test]
fn it_follows_a_resize_and_says_when_there_is_too_little_room() {
    let mut driver = Driver::sample(SMALL);
    driver.resize((40, 10));
    assert_shows(&driver.text(), "needs 60×16");
    driver.resize(LARGE);
    assert_eq!(driver.text(), Driver::sample(LARGE).text());
}

#[test]
fn every_stage_of_a_run_can_be_browsed() {
    let mut driver = Driver::live(Vec::new(), SMALL);
    for event in searching(3, DeviceKind::Gpu) {
        driver.absorb(vec![event]);
        for view in VIEWS {
            assert_shows(&driver.after(&format!("{view}jlxysG]g[")), "q quit");
        }
    }
}

#[test]
fn any_input_at_any_size_leaves_a_working_dashboard() {
    let keys: Vec<char> = "1234567jjkhlGg[]bxysrf/a?\n\x1b\t⇟<".chars().collect();
    let sizes =
        [(0, 0), (1, 1), (59, 40), (60, 16), (61, 17), (80, 24), (130, 16), (130, 34), (60, 70)];
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for kind in [DeviceKind::Gpu, DeviceKind::Host] {
        let mut driver = Driver::saved(finished(60, kind), SMALL);
        for _ in 0..600 {
            let pointer = (below(130) as u16, below(34) as u16);
            match below(10) {
                0 => driver.resize(sizes[below(sizes.len())]),
                1 => _ = driver.mouse(MouseEventKind::Down(MouseButton::Left), pointer),
                2 => _ = driver.mouse(MouseEventKind::ScrollDown, pointer),
                _ => _ = driver.press(&keys[below(keys.len())].to_string()),
            }
        }
        driver.resize(SMALL);
        assert_shows(&driver.after("\x1b\x1b1"), "l_10 made_up.c");
    }
}
