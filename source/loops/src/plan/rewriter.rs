//! Applies rewrites of a region's statements.
//!
//! The new text is parsed and analysed as if the author had written it. So every other
//! transformation applies to it, and the analysis checks the rewrite's work a second time.

use std::sync::Arc;

use acctune_source::SourceFile;

use super::revised::Revised;
use crate::analysis::Analysis;
use crate::nest::changes::Rewrite;
use crate::nest::draft::{Draft, Settled};
use crate::transformation::{Findings, Transformation};
use crate::write::{Style, edited, room};
use crate::{Dialect, Rewritten};

/// The most rewrites that are applied one after another.
pub(super) const LONGEST_CHAIN: usize = 3;

/// What stays the same for all the texts that come from one region.
pub(super) struct Rewriter<'r> {
    pub style: &'r Style,
    pub dialect: Dialect,
}

impl Rewriter<'_> {
    pub fn find(
        &self,
        all: &[&dyn Transformation<Rewrite>],
        analysis: &Analysis,
    ) -> Findings<Rewrite> {
        let settled = Settled::default();
        Findings::of(all, analysis, &Draft::new(self.style, &settled, analysis.context.region.span))
    }

    /// The file with the rewrite applied.
    pub fn apply(
        &self,
        file: &SourceFile,
        region: usize,
        rewrite: &Rewrite,
    ) -> Option<Arc<Revised>> {
        let own = &file.regions[region];
        let declarations = self.style.declarations(file, own, &rewrite.temporaries);
        let source = Rewritten { text: edited(file, own.span, &rewrite.edits), declarations };
        // A line may have grown past the margin, where the compiler would not read all of it.
        let lines = |text: &'_ [u8]| {
            text.split(|&byte| byte == b'\n')
                .map(|line| line.trim_ascii_end().to_vec())
                .collect::<Vec<_>>()
        };
        let is_read = |line: &Vec<u8>| {
            let code = line.iter().position(|&byte| byte == b'!').unwrap_or(line.len());
            room(file, line).is_none_or(|limit| code <= limit)
                || lines(file.slice(own.span)).contains(line)
        };
        lines(&source.text).iter().all(is_read).then_some(())?;
        let revised = Revised::new(file, region, source)?;
        let new = revised
            .file
            .regions
            .get(revised.regions.start..revised.regions.end.checked_sub(rewrite.kept)?)?;
        let mut is_sound = !new.is_empty();
        for region in new {
            region.walk(&mut |stmt| {
                is_sound &= !stmt
                    .expressions()
                    .iter()
                    .any(|expr| rewrite.gone.iter().any(|name| expr.mentions(name)));
            });
        }
        is_sound.then(|| Arc::new(revised))
    }
}
