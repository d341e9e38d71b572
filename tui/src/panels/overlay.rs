//! Boxes over the view: help, questions and answers.

use acctune_results::{BASELINE, Evidence, Kernel, Variant};
use crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::figures::hint;
use crate::draw::{Pen, count_of, paint, strong, theme, wrap};
use crate::state::{App, Overlay, Target};

const WIDTH: u16 = 76;

const KEYS: [(&str, &str); 18] = [
    ("0-8 Tab", "change the view; Enter goes deeper and Esc back"),
    ("↑ ↓  k j", "move; also PgUp, PgDn, Ctrl-U, Ctrl-D, and g, G for the ends"),
    ("← →  h l", "walk along the Pareto front"),
    ("[ ]", "previous or next kernel"),
    ("b", "select the best variant, and follow it"),
    ("x y", "change an axis of the plot or the heat map"),
    ("s r", "sort by the next column; reverse the order"),
    ("f", "show all variants, the front, or the failures"),
    ("/", "filter: words, regs<64, time<2ms, occ>50, vector=128, !word"),
    ("a", "apply the variant, or in view 0 the changes that Space picks"),
    ("p S", "pause or resume the run; stop it and keep the results"),
    ("q Ctrl-C", "quit, which stops a run and keeps its results"),
    ("mouse", "click a tab, row, heading, point, cell or key; wheel scrolls"),
    ("", ""),
    ("marks", "★ best  ◆ Pareto front  ■ baseline  × failed  ● 3 or more"),
    ("times", "hollow marks and ~ set a program's time against replay's"),
    ("schedules", "k*i:gang,vector  loops k and i collapsed, on gang and vector"),
    ("", "g64 w4 v128  gangs, workers, vector length;  +  next kernel"),
];

pub fn draw(pen: &mut Pen, screen: Rect, app: &App) {
    let width = WIDTH.min(screen.width).saturating_sub(4);
    match &app.overlay {
        None | Some(Overlay::Filter) => {}
        Some(Overlay::Help) => {
            let line = |(keys, meaning): (&str, &str)| {
                Line::from(vec![
                    strong(format!("{keys:<11}"), theme::KEY),
                    paint(meaning, theme::TEXT),
                ])
            };
            tell(pen, screen, "Keys", theme::ACCENT, KEYS.map(line).into());
        }
        Some(Overlay::Message { title, text, good }) => {
            let edge = if *good { theme::GOOD } else { theme::BAD };
            tell(pen, screen, title, edge, wrap(text, width, theme::TEXT));
        }
        Some(Overlay::Stop { then_quit }) => {
            let title = if *then_quit { "Stop the run and quit?" } else { "Stop the run?" };
            let text = "Everything that was measured is kept in the output folder.";
            ask(pen, screen, title, "stop", wrap(text, width, theme::TEXT));
        }
        Some(Overlay::ApplyPicks) => {
            let rows = app.patch_rows();
            let action = format!(
                "This writes {} into the source.",
                count_of(rows.chosen().count(), "change")
            );
            let mut lines = wrap(&action, width, theme::BRIGHT);
            lines.push(super::patch::outcome(app.report(), &rows).into());
            if !rows.is_the_patch() {
                lines.extend(wrap(
                    "These changes were not run together as you picked them, so test the program.",
                    width,
                    theme::WARNING,
                ));
            }
            ask(pen, screen, "Change the source?", "apply", lines);
        }
        Some(Overlay::Apply { kernel, position }) => {
            let kernel = &app.report().kernels[*kernel];
            let lines = consequences(kernel, &kernel.variants[*position], app.on_host(), width);
            ask(pen, screen, "Change the source?", "apply", lines);
        }
    }
}

fn consequences(kernel: &Kernel, variant: &Variant, host: bool, width: u16) -> Vec<Line<'static>> {
    if variant.id == BASELINE {
        let action = format!("This puts {} back as it was written in {}.", kernel.id, kernel.file);
        return wrap(&action, width, theme::BRIGHT);
    }
    let action =
        format!("This writes variant {} of {} into {}.", variant.id, kernel.id, kernel.file);
    let mut lines = wrap(&action, width, theme::BRIGHT);
    lines.extend(wrap(&variant.describe_schedule(), width, theme::ACCENT));
    let mut warn = |text: &str| lines.extend(wrap(text, width, theme::WARNING));
    if host {
        warn("It was timed on the host, which says nothing about a GPU.");
    } else if variant.evidence != Evidence::Program {
        warn("It was measured in replay only, not in a plain build of the program.");
    }
    if !variant.toolchain.is_default() {
        let settings = variant.toolchain.describe();
        warn(&format!("Its time also needs {settings}, which is not written."));
    }
    lines
}

fn tell(pen: &mut Pen, screen: Rect, title: &str, edge: Color, lines: Vec<Line<'static>>) {
    let (area, inside) = open(pen, screen, title, edge, lines.len());
    pen.lines(inside, lines);
    pen.caption(area, vec![paint("any key closes", theme::DIM)]);
}

fn ask(pen: &mut Pen, screen: Rect, title: &str, verb: &str, lines: Vec<Line<'static>>) {
    let (_, inside) = open(pen, screen, title, theme::WARNING, lines.len() + 2);
    let Some(last) = inside.height.checked_sub(1) else { return };
    pen.lines(Rect { height: last, ..inside }, lines);
    let mut row = Rect { y: inside.y + last, height: 1, ..inside };
    for (key, meaning) in [('y', verb), ('n', "cancel")] {
        let button = [hint(&key.to_string(), meaning), vec![Span::raw("   ")]].concat();
        row = pen.button(row, button.into(), Target::Key(KeyCode::Char(key)));
    }
}

/// Returns the box and its inside. Nothing under it can be clicked: the footer's `y` must not
/// answer a question.
fn open(pen: &mut Pen, screen: Rect, title: &str, edge: Color, lines: usize) -> (Rect, Rect) {
    pen.surface.targets.clear();
    let height = lines.min(screen.height.into()) as u16 + 2;
    let area = screen.centered(Constraint::Length(WIDTH), Constraint::Length(height));
    pen.buffer.set_style(screen, Style::new().fg(theme::FAINT).bg(theme::BACKGROUND));
    Clear.render(area, pen.buffer);
    pen.buffer.set_style(area, Style::new().fg(theme::TEXT).bg(theme::BACKGROUND));
    (area, pen.panel(area, title, edge))
}
