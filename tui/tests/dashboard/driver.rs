//! A dashboard on a screen in memory.

use acctune_results::{DeviceKind, Event, Ledger, Status};
use acctune_tui::{App, Link, Request};
use crossterm::event::{
    Event as Input, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;

use crate::made_up;

pub const SMALL: (u16, u16) = (80, 24);
pub const LARGE: (u16, u16) = (170, 50);

/// The key of each view.
pub const VIEWS: [&str; 7] = ["1", "2", "3", "4", "5", "6", "7"];

pub struct Driver {
    pub app: App,
    terminal: Terminal<TestBackend>,
}

/// The events of a made-up run that came to its end.
pub fn finished(variants: usize, kind: DeviceKind) -> Vec<Event> {
    [made_up::searching(variants, kind), made_up::ending(Status::Done)].concat()
}

/// `\n` is Enter, `\t` Tab, `\x1b` Escape, `\x08` Backspace, `\x03` Ctrl-C, and `⇟` Page Down.
pub fn key(character: char) -> Input {
    Input::Key(match character {
        '\n' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x08' => KeyCode::Backspace.into(),
        '\x03' => KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL),
        '↑' => KeyCode::Up.into(),
        '↓' => KeyCode::Down.into(),
        '←' => KeyCode::Left.into(),
        '→' => KeyCode::Right.into(),
        '⇟' => KeyCode::PageDown.into(),
        _ => KeyCode::Char(character).into(),
    })
}

pub fn text_of(buffer: &Buffer) -> String {
    let row = |y| (0..buffer.area.width).map(|x| buffer[(x, y)].symbol()).collect::<String>();
    (0..buffer.area.height).map(|y| row(y).trim_end().to_owned() + "\n").collect()
}

impl Driver {
    pub fn new(app: App, (width, height): (u16, u16)) -> Self {
        let terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let mut driver = Self { app, terminal };
        driver.draw();
        driver
    }

    pub fn saved(events: Vec<Event>, size: (u16, u16)) -> Self {
        Self::new(App::new(Ledger::from_events(events), Link::Saved, true), size)
    }

    pub fn live(events: Vec<Event>, size: (u16, u16)) -> Self {
        let mut driver = Self::new(App::new(Ledger::new(), Link::Live, true), size);
        driver.absorb(events);
        driver
    }

    /// A finished, made-up run of 40 variants.
    pub fn sample(size: (u16, u16)) -> Self {
        Self::saved(finished(40, DeviceKind::Gpu), size)
    }

    pub fn absorb(&mut self, events: Vec<Event>) {
        events.into_iter().for_each(|event| self.app.absorb(event));
        self.draw();
    }

    pub fn resize(&mut self, (width, height): (u16, u16)) {
        self.terminal.backend_mut().resize(width, height);
        self.send(&Input::Resize(width, height));
    }

    /// Returns what the keys asked for.
    pub fn press(&mut self, keys: &str) -> Vec<Request> {
        keys.chars().filter_map(|character| self.send(&key(character))).collect()
    }

    /// The screen after the keys.
    pub fn after(&mut self, keys: &str) -> String {
        self.press(keys);
        self.text()
    }

    pub fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> Option<Request> {
        self.send(&Input::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    /// Clicks where `text` first starts.
    pub fn click(&mut self, text: &str) -> Option<Request> {
        self.mouse(MouseEventKind::Down(MouseButton::Left), self.find(text))
    }

    pub fn find(&self, text: &str) -> (u16, u16) {
        let screen = self.text();
        let found = screen
            .lines()
            .zip(0..)
            .find_map(|(line, row)| Some((line[..line.find(text)?].chars().count() as u16, row)));
        found.unwrap_or_else(|| panic!("no `{text}` in\n{screen}"))
    }

    /// The first line that holds `text`, with single spaces between its words.
    pub fn line_with(&self, text: &str) -> String {
        let row = self.find(text).1.into();
        self.text().lines().nth(row).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    pub fn text(&self) -> String {
        text_of(self.buffer())
    }

    fn send(&mut self, input: &Input) -> Option<Request> {
        let request = self.app.handle(input);
        self.draw();
        request
    }

    fn draw(&mut self) {
        self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
    }
}

#[track_caller]
pub fn assert_shows(screen: &str, text: &str) {
    assert!(screen.contains(text), "no `{text}` in\n{screen}");
}
