//! The bottom line: the keys that matter in this view, or the filter as it is typed.

use crossterm::event::KeyCode::{self, Char, Down, Enter, Esc, PageDown, Right};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::figures::hint;
use crate::draw::{Pen, paint, strong, theme};
use crate::state::{App, Overlay, Pace, Target, View};

/// The key as shown, what it does, and the key that a click on it presses.
type Hint = (&'static str, &'static str, KeyCode);

const ALWAYS: [Hint; 2] = [("?", "help", Char('?')), ("q", "quit", Char('q'))];
const FRONT: Hint = ("←→", "front", Right);
const KERNEL: Hint = ("[]", "kernel", Char(']'));
const DETAIL: Hint = ("↵", "detail", Enter);

pub fn draw(pen: &mut Pen, area: Rect, app: &App) {
    if app.overlay == Some(Overlay::Filter) {
        let prompt = vec![
            strong(" /", theme::KEY),
            paint(&app.filter.text, theme::BRIGHT),
            paint("█", theme::ACCENT),
            paint(
                "  such as  split v128 regs<64 time<2ms !wrong   ↵ keeps, Esc clears",
                theme::DIM,
            ),
        ];
        return pen.line(area, 0, prompt);
    }
    let reserved: u16 = ALWAYS.iter().map(|entry| button(entry).width() as u16).sum();
    let mut left = Rect { width: area.width - reserved, ..area };
    let mut right = Rect { x: left.right(), width: reserved, ..area };
    for entry in hints(app) {
        if button(&entry).width() <= usize::from(left.width) {
            left = pen.button(left, button(&entry), Target::Key(entry.2));
        }
    }
    for entry in ALWAYS {
        right = pen.button(right, button(&entry), Target::Key(entry.2));
    }
}

fn button((key, meaning, _): &Hint) -> Line<'static> {
    [vec![Span::raw(" ")], hint(key, meaning), vec![Span::raw(" ")]].concat().into()
}

/// The most needed first, since those that do not fit are left out.
fn hints(app: &App) -> Vec<Hint> {
    let mut hints = match app.pace {
        _ if !app.is_running() => vec![("a", "apply", Char('a'))],
        Pace::Going => vec![("p", "pause", Char('p')), ("S", "stop", Char('S'))],
        Pace::Paused => vec![("p", "resume", Char('p')), ("S", "stop", Char('S'))],
        Pace::Stopping => Vec::new(),
    };
    let (x, y) = (("x", "axis", Char('x')), ("y", "axis", Char('y')));
    hints.extend_from_slice(&match app.view {
        View::Patch => vec![
            ("Space", "pick", Char(' ')),
            ("↑↓", "change", Down),
            ("PgDn", "scroll", PageDown),
            ("b", "as tuned", Char('b')),
        ],
        View::Overview => vec![("↑↓", "kernel", Down), FRONT, ("↵", "variants", Enter), x, y],
        View::Variants => vec![
            DETAIL,
            ("/", "filter", Char('/')),
            ("s", "sort", Char('s')),
            x,
            y,
            FRONT,
            ("f", "front or failed", Char('f')),
            ("r", "reverse", Char('r')),
            ("b", "best", Char('b')),
            KERNEL,
        ],
        View::Detail => {
            vec![("↑↓", "variant", Down), FRONT, ("↵", "source", Enter), ("Esc", "back", Esc)]
        }
        View::Source => vec![("↑↓", "scroll", PageDown), FRONT, ("Esc", "back", Esc), KERNEL],
        View::Space => {
            let (across, down) = (("x", "columns", Char('x')), ("y", "rows", Char('y')));
            vec![("←↑↓→", "cell", Right), across, down, DETAIL, KERNEL]
        }
        View::Toolchain => vec![("↑↓", "settings", Down), DETAIL, KERNEL],
        View::Run => vec![("↑↓", "scroll", PageDown), KERNEL],
        View::Timeline => {
            vec![("←→", "time", Right), ("z", "zoom", Char('z')), ("↑↓", "scroll", PageDown)]
        }
    });
    hints
}
