//! What the last frame put where, for the mouse and for scrolling.

use crossterm::event::KeyCode;
use ratatui::layout::{Position, Rect};

use crate::analysis::Measure;

/// What a click means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// The same as pressing it.
    Key(KeyCode),
    Kernel(usize),
    Variant(usize),
    /// A row of the patch.
    Change(usize),
    Sort(Measure),
    /// A parameter for the heat map.
    Parameter(usize),
    /// A step of the timeline.
    Moment(usize),
    /// The mark that is nearest to the click.
    Plot,
}

#[derive(Debug, Default)]
pub(crate) struct Surface {
    /// Later ones lie on top.
    pub targets: Vec<(Rect, Target)>,
    /// The plot's marks and their variants.
    pub marks: Vec<(Position, usize)>,
    /// Text that the wheel scrolls.
    pub scrollers: Vec<Rect>,
    /// The furthest that any of that text can scroll.
    pub scroll_limit: usize,
    pub timeline_width: usize,
    /// The first rows shown, which stay from frame to frame.
    pub kernel_top: usize,
    pub variant_top: usize,
    pub change_top: usize,
}

impl Surface {
    pub fn next_frame(&self) -> Self {
        Self {
            kernel_top: self.kernel_top,
            variant_top: self.variant_top,
            change_top: self.change_top,
            ..Self::default()
        }
    }

    pub fn target_at(&self, click: Position) -> Option<Target> {
        match self.targets.iter().rev().find(|(area, _)| area.contains(click))?.1 {
            Target::Plot => {
                // A cell is about twice as tall as it is wide.
                let distance = |mark: Position| {
                    u64::from(mark.x.abs_diff(click.x)).pow(2)
                        + 4 * u64::from(mark.y.abs_diff(click.y)).pow(2)
                };
                let nearest = self.marks.iter().rev().min_by_key(|(mark, _)| distance(*mark));
                nearest.map(|&(_, variant)| Target::Variant(variant))
            }
            target => Some(target),
        }
    }
}
