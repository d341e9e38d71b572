//! How one structure is written.

use std::collections::BTreeSet;
use std::sync::Arc;

use acctune_source::SourceFile;
use acctune_steps::{Step, structure_name};

use crate::Structure;
use crate::nest::offer::Built;
use crate::write::{Form, Piece};

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub pieces: Vec<Piece>,
    /// For each part, one form for each placement.
    pub forms: Vec<Arc<Vec<Form>>>,
    /// Each part is launched exactly once, in order.
    pub straight: bool,
    /// What the text needs declared in the enclosing procedure.
    pub declarations: BTreeSet<String>,
}

/// A structure, and its recipe.
pub(super) fn structure(
    steps: Vec<Step>,
    pieces: Vec<Piece>,
    parts: Vec<Built>,
    straight: bool,
) -> (Structure, Recipe) {
    let (parts, forms) = parts.into_iter().map(|built| (built.part, built.forms)).unzip();
    let recipe = Recipe { pieces, forms, straight, declarations: BTreeSet::new() };
    (Structure { name: structure_name(&steps), steps, parts }, recipe)
}

impl Recipe {
    /// The region's text, with what `part` gives for each part's number.
    pub fn write(&self, file: &SourceFile, part: &mut dyn FnMut(usize) -> Vec<u8>) -> Vec<u8> {
        let (mut text, mut parts) = (Vec::new(), 0..);
        for piece in &self.pieces {
            if text.last().is_some_and(|&byte| byte != b'\n') {
                text.extend(file.line_end.bytes());
            }
            match piece {
                Piece::Text(fixed) => text.extend(fixed),
                Piece::Part => text.extend(parts.next().into_iter().flat_map(&mut *part)),
            }
        }
        text
    }
}
