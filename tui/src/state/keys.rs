//! Which key or click does what.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::{App, Overlay, Request, Target, View};

const PAGE: isize = 10;
const WHEEL_LINES: isize = 3;

/// A filter longer than this is a paste by mistake.
const MAX_FILTER_BYTES: usize = 200;

impl App {
    /// Takes in a key, a click or a resize.
    pub fn handle(&mut self, event: &Event) -> Option<Request> {
        self.refresh();
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(*key),
            Event::Mouse(mouse) => self.mouse(*mouse),
            _ => None,
        }
    }

    fn key(&mut self, key: KeyEvent) -> Option<Request> {
        if !key.modifiers.contains(KeyModifiers::CONTROL) {
            return self.press(key.code);
        }
        match key.code {
            KeyCode::Char('c') => Some(Request::Interrupt),
            KeyCode::Char('l') => Some(Request::Repaint),
            KeyCode::Char('h') => self.press(KeyCode::Backspace),
            KeyCode::Char('u') if self.overlay == Some(Overlay::Filter) => {
                self.edit_filter(|filter| filter.text.clear());
                None
            }
            KeyCode::Char('u' | 'b') => self.press(KeyCode::PageUp),
            KeyCode::Char('d' | 'f') => self.press(KeyCode::PageDown),
            _ => None,
        }
    }

    fn press(&mut self, key: KeyCode) -> Option<Request> {
        match (self.overlay.take(), key) {
            (None, _) => return self.press_in_view(key),
            (Some(Overlay::Filter), _) => self.type_in_filter(key),
            (Some(Overlay::Apply { kernel, position }), KeyCode::Char('y' | 'Y')) => {
                let variant = self.report().kernels[kernel].variants[position].id.clone();
                return Some(Request::Apply { kernel, variant });
            }
            (Some(Overlay::ApplyPicks), KeyCode::Char('y' | 'Y')) => {
                return Some(Request::ApplyAll(self.picked_choices()));
            }
            (Some(Overlay::Stop { then_quit: true }), KeyCode::Char('y' | 'Y')) => {
                return Some(Request::Quit);
            }
            (Some(Overlay::Stop { .. }), KeyCode::Char('y' | 'Y')) => return self.stop(),
            (Some(_), _) => {}
        }
        None
    }

    fn type_in_filter(&mut self, key: KeyCode) {
        match key {
            KeyCode::Enter => return,
            KeyCode::Esc => return self.edit_filter(|filter| filter.text.clear()),
            KeyCode::Backspace => self.edit_filter(|filter| _ = filter.text.pop()),
            KeyCode::Char(typed) if self.filter.text.len() < MAX_FILTER_BYTES => {
                self.edit_filter(|filter| filter.text.push(typed));
            }
            KeyCode::Up => self.step(-1),
            KeyCode::Down => self.step(1),
            _ => {}
        }
        self.overlay = Some(Overlay::Filter);
    }

    fn press_in_view(&mut self, key: KeyCode) -> Option<Request> {
        let views = self.views();
        let at = views.iter().position(|(view, _)| *view == self.view).unwrap_or(0);
        let picking = self.view == View::Patch;
        match key {
            KeyCode::Char('q') if self.is_running() => {
                self.overlay = Some(Overlay::Stop { then_quit: true });
            }
            KeyCode::Char('q') => return Some(Request::Quit),
            KeyCode::Char(' ') | KeyCode::Enter if picking && !self.is_running() => {
                self.toggle_change()
            }
            KeyCode::Char('a') if picking => self.ask_to_apply_picks(),
            KeyCode::Char('b') if picking => self.pick_the_patch(),
            KeyCode::Char('p' | ' ') => return self.toggle_pause(),
            KeyCode::Char('S') if self.is_running() => {
                self.overlay = Some(Overlay::Stop { then_quit: false });
            }
            KeyCode::Char('?') | KeyCode::F(1) => self.overlay = Some(Overlay::Help),
            KeyCode::Char('a') => self.ask_to_apply(),

            KeyCode::Char(digit @ '1'..='8') => self.show(View::ALL[digit as usize - '1' as usize]),
            KeyCode::Char('0') => self.show(View::Patch),
            KeyCode::Tab => self.show(views[(at + 1) % views.len()].0),
            KeyCode::BackTab => self.show(views[(at + views.len() - 1) % views.len()].0),
            KeyCode::Enter => self.go_in(),
            KeyCode::Esc | KeyCode::Backspace => self.go_back(),

            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::Left | KeyCode::Char('h') => self.step_sideways(-1),
            KeyCode::Right | KeyCode::Char('l') => self.step_sideways(1),
            KeyCode::PageUp => self.page(-PAGE),
            KeyCode::PageDown => self.page(PAGE),
            KeyCode::Home | KeyCode::Char('g') => self.step(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.step(isize::MAX),
            KeyCode::Char('[') => self.step_kernel(-1),
            KeyCode::Char(']') => self.step_kernel(1),
            KeyCode::Char('b') => self.variant = None,

            KeyCode::Char('z') => self.moment.zoomed ^= self.view == View::Timeline,
            KeyCode::Char('x') => self.cycle_axis(0),
            KeyCode::Char('y') => self.cycle_axis(1),
            KeyCode::Char('s') => self.cycle_sort(),
            KeyCode::Char('r') => self.sort_by(self.sort),
            KeyCode::Char('f') => self.edit_filter(|filter| filter.subset = filter.subset.next()),
            KeyCode::Char('/') => {
                self.show(View::Variants);
                self.overlay = Some(Overlay::Filter);
            }
            _ => {}
        }
        None
    }

    fn mouse(&mut self, mouse: MouseEvent) -> Option<Request> {
        let pointer = Position::new(mouse.column, mouse.row);
        let turn = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => return self.click(pointer),
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::ScrollDown => 1,
            _ => return None,
        };
        match self.surface.target_at(pointer) {
            _ if self.overlay.is_some() => {}
            _ if self.surface.scrollers.iter().any(|area| area.contains(pointer)) => {
                self.scroll_by(turn * WHEEL_LINES);
            }
            Some(Target::Kernel(_)) => self.step_kernel(turn),
            Some(Target::Variant(_)) if self.view == View::Overview => self.step_variant(turn),
            _ => self.step(turn),
        }
        None
    }

    fn click(&mut self, pointer: Position) -> Option<Request> {
        self.overlay.take_if(|overlay| *overlay == Overlay::Filter);
        match self.surface.target_at(pointer) {
            Some(Target::Key(key)) => return self.press(key),
            _ if self.overlay.is_some() => self.overlay = None,
            Some(Target::Kernel(index)) => self.select_kernel(index),
            Some(Target::Variant(position)) => self.click_variant(position),
            Some(Target::Change(row)) => self.click_change(row),
            Some(Target::Sort(measure)) => self.sort_by(measure),
            Some(Target::Parameter(index)) => self.map_parameter(index),
            Some(Target::Moment(step)) => self.moment.step = step,
            Some(Target::Plot) | None => {}
        }
        None
    }
}
