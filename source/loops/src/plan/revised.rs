//! A file in which one region has new text, parsed again so that it can be planned like any other.

use std::collections::BTreeSet;
use std::ops::Range;

use acctune_source::{SourceFile, Span, apply_edits};
use acctune_steps::Step;

use crate::Rewritten;

#[derive(Debug)]
pub(super) struct Revised {
    pub file: SourceFile,
    /// The new text, and the regions in it.
    pub span: Span,
    pub regions: Range<usize>,
    pub declarations: BTreeSet<String>,
    /// For each line of the new text, the line of the old file that it is most like.
    lines: Vec<u32>,
}

impl Revised {
    /// `None` where the new text is not understood, or has nowhere to declare its variables.
    pub fn new(old: &SourceFile, region: usize, source: Rewritten) -> Option<Self> {
        let own = &old.regions[region];
        (source.declarations.is_empty() || own.declaration_point.is_some()).then_some(())?;
        let file = old.reparse(apply_edits(&old.bytes, &source.edits(own)).ok()?);
        let start = own.span.start + source.declarations.iter().map(String::len).sum::<usize>();
        let span = Span::new(start, start + source.text.len());
        let count = file.regions.iter().filter(|new| span.contains(new.span)).count();
        let is_sound = file.regions.len() + 1 == old.regions.len() + count
            && file.diagnostics.len() == old.diagnostics.len();
        let mut last = own.line;
        let like = |line: &[u8]| {
            let is_same = |&n: &u32| {
                let text = old.slice(old.lines.span_of(n)).trim_ascii();
                let bare =
                    |text: &'_ [u8]| text.strip_suffix(b"{").unwrap_or(text).trim_ascii().to_vec();
                text.len() > "end do".len() && bare(text) == bare(line.trim_ascii())
            };
            last = (last..=own.end_line).chain(own.line..last).find(is_same).unwrap_or(last);
            last
        };
        let lines = source.text.split(|&byte| byte == b'\n').map(like).collect();
        let (regions, declarations) = (region..region + count, source.declarations);
        is_sound.then_some(Self { file, span, regions, declarations, lines })
    }

    /// Makes steps that were found in the new text speak of the old one's lines.
    pub fn relocate(&self, steps: &mut [Step]) {
        let first = self.file.line_of(self.span.start);
        for line in steps.iter_mut().flat_map(Step::lines_mut) {
            let own = self.lines.get(line.saturating_sub(first) as usize).or(self.lines.last());
            *line = own.copied().unwrap_or(*line);
        }
    }

    /// The text before each of these regions, and after the last.
    pub fn gaps(&self, regions: Range<usize>) -> Vec<Vec<u8>> {
        let spans =
            self.file.regions[regions].iter().flat_map(|own| [own.span.start, own.span.end]);
        let ends: Vec<_> =
            [self.span.start].into_iter().chain(spans).chain([self.span.end]).collect();
        ends.chunks(2).map(|pair| self.file.slice(Span::new(pair[0], pair[1])).to_vec()).collect()
    }
}
