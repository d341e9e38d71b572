//! Colours, from the 256 that survive ssh and tmux. None carries a meaning that a glyph does not.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier};

pub const BACKGROUND: Color = Color::Indexed(233);
pub const SELECTION: Color = Color::Indexed(237);
pub const TEXT: Color = Color::Indexed(252);
pub const BRIGHT: Color = Color::Indexed(231);
pub const DIM: Color = Color::Indexed(245);
pub const FAINT: Color = Color::Indexed(240);
pub const ACCENT: Color = Color::Indexed(75);
pub const KEY: Color = Color::Indexed(210);
pub const GOOD: Color = Color::Indexed(84);
pub const BAD: Color = Color::Indexed(203);
pub const WARNING: Color = Color::Indexed(221);
pub const FRONT: Color = Color::Indexed(213);
pub const FRONT_LINE: Color = Color::Indexed(96);
pub const BASELINE: Color = Color::Indexed(215);

/// The borders of panels about kernels, variants, charts, and the run as a whole.
pub const KERNEL_EDGE: Color = Color::Indexed(65);
pub const VARIANT_EDGE: Color = Color::Indexed(61);
pub const CHART_EDGE: Color = Color::Indexed(66);
pub const RUN_EDGE: Color = Color::Indexed(101);

/// From slow, or little, to fast.
pub fn speed(share: f64) -> Color {
    pick(&[60, 61, 25, 31, 37, 43, 42, 84, 120], share)
}

/// From a small share of the time to all of it.
pub fn heat(share: f64) -> Color {
    pick(&[78, 114, 150, 186, 222, 216, 210, 203], share)
}

fn pick(ramp: &[u8], share: f64) -> Color {
    Color::Indexed(ramp[((share * ramp.len() as f64) as usize).min(ramp.len() - 1)])
}

/// Leaves the terminal's own colours, with a selection in reverse video.
pub fn strip(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if cell.bg == SELECTION {
            cell.modifier |= Modifier::REVERSED;
        } else if cell.fg == FAINT {
            cell.modifier |= Modifier::DIM;
        }
        (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
    }
}
