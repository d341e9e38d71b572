//! Drops the names of Fortran loops that no `cycle` or `exit` uses, so that the loops can be split.
//! A procedure may define a name only once, and a split copies the loop.

use acctune_source::{Edit, Language, Span};
use acctune_steps::Step;

use crate::analysis::syntax::words;
use crate::analysis::{Analysis, LoopFacts};
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::transformation::{Findings, Transformation};

pub(super) struct Unname;

impl Transformation<Rewrite> for Unname {
    fn find(&self, analysis: &Analysis, _: &Draft, found: &mut Findings<Rewrite>) {
        let named: Vec<_> = analysis
            .loops
            .iter()
            .filter_map(|facts| Some((facts, edits(analysis, facts)?)))
            .collect();
        // A split copies each loop around one that has several statements.
        let is_copied = |facts: &LoopFacts| {
            let mut inside =
                analysis.loops.iter().filter(|own| facts.stmt.span.contains(own.stmt.span));
            inside.any(|own| own.stmt.children().count() > 1)
        };
        let Some((first, _)) = named.iter().find(|(facts, _)| is_copied(facts)) else { return };
        let step = Step::Unname { line: analysis.line(first.stmt.span) };
        let is_split = |step: &Step| {
            matches!(step, Step::FreeLoop { .. } | Step::FreeAll { .. } | Step::Split { .. })
        };
        let edits = named.into_iter().flat_map(|(_, edits)| edits).collect();
        found.proven(Rewrite { makes: Some(is_split), ..Rewrite::new(step, edits) });
    }
}

/// Removes the name from the first and the last line of a loop, if it stands nowhere else.
fn edits(analysis: &Analysis, facts: &LoopFacts) -> Option<[Edit; 2]> {
    let (file, counted) = (analysis.context.file, facts.counted()?);
    let (name, end) = (counted.label.as_ref()?, counted.end?);
    let is_name = |word: &str| word.eq_ignore_ascii_case(name);
    let (header, closer) = (file.text(counted.header), file.text(end));
    let (label, rest) = header.split_once(':')?;
    let kept = closer.get(..closer.len().checked_sub(name.len())?)?;
    let is_plain = is_name(label.trim())
        && is_name(&closer[kept.len()..])
        && !header.contains('\n')
        && !closer.contains('\n')
        && words(&file.text(facts.stmt.span)).filter(|word| is_name(word)).count() == 2
        // What lies past the margin of fixed form would come into view.
        && file.language == Language::FortranFree;
    let opening = Span::new(counted.header.start, counted.header.end - rest.trim_start().len());
    let closing = Span::new(end.start + kept.trim_end().len(), end.end);
    is_plain.then(|| [opening, closing].map(Edit::delete))
}
