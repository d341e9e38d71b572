//! Walks the outermost parallel loops in tiles, by the `tile` clause.

use crate::analysis::Analysis;
use crate::nest::band::band;
use crate::nest::draft::Draft;
use crate::nest::group::{Group, head};
use crate::transformation::{Findings, Transformation};

/// Tiles that hold 128 and 256 threads, innermost loop first.
const TILES: [[u32; 2]; 2] = [[32, 4], [16, 16]];

pub(super) struct Tile;

impl Transformation<Group> for Tile {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Group>) {
        let tiles = analysis.context.dialect.capabilities().tiles;
        let Some(head) = head(analysis, draft.frame).filter(|_| tiles) else { return };
        let loops = band(analysis, head);
        for sizes in TILES.into_iter().filter(|_| loops.len() > 1) {
            let tile = sizes.into_iter().chain(std::iter::repeat(1)).take(loops.len()).collect();
            found.proven(Group { tile, ..Group::new(&loops, &[]) });
        }
    }
}
