//! How much of a file lint could check.

use std::iter::Sum;

use acctune_source::{ObstacleKind, Region, SourceFile, StmtKind};
use serde::Serialize;

/// Counts of compute regions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub checked: usize,
    /// They hold something that is not understood, so their loops were not checked for races.
    pub not_understood: usize,
    /// They lie in `#if` branches that the flags leave out.
    pub not_compiled: usize,
}

impl Coverage {
    pub fn of(file: &SourceFile) -> Self {
        let is_unclear = |region: &&Region| {
            let mut jumps = false;
            region.walk(&mut |stmt| jumps |= stmt.kind == StmtKind::Goto);
            let unread = [ObstacleKind::Malformed, ObstacleKind::Unparsed];
            jumps || region.obstacles.iter().any(|obstacle| unread.contains(&obstacle.kind))
        };
        let not_understood = file.regions.iter().filter(is_unclear).count();
        Self {
            checked: file.regions.len() - not_understood,
            not_understood,
            not_compiled: file.inactive_regions.len(),
        }
    }
}

impl Sum for Coverage {
    fn sum<I: Iterator<Item = Self>>(files: I) -> Self {
        files.fold(Self::default(), |sum, file| Self {
            checked: sum.checked + file.checked,
            not_understood: sum.not_understood + file.not_understood,
            not_compiled: sum.not_compiled + file.not_compiled,
        })
    }
}
