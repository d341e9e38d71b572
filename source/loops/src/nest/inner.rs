//! A sequential loop whose lines may be replaced, so that vector lanes can share it.

use std::collections::BTreeSet;

use acctune_source::{Language, Loop, Span};
use acctune_steps::Step;

use super::clauses::Needs;
use super::limits::is_pinned;
use crate::analysis::{Analysis, List, Promise, VariableClass};
use crate::write::{Style, Temporary, Wording, is_labelled, owns_lines, room};

/// New text for one inner loop.
pub(crate) struct LaneLoop {
    pub id: usize,
    pub step: Step,
    pub text: Vec<u8>,
    /// Each is private to the gang loop.
    pub temporaries: Vec<Temporary>,
    /// The text is written for this many lanes, which share arrays and so leave no room for workers.
    pub lanes: Option<u32>,
    pub reorders: bool,
    /// What it costs beside the original loop, on the scale of a placement's score.
    pub cost: f32,
}

/// A loop that is not parallel as it stands, and whose lines may be replaced.
pub(crate) struct SequentialLoop<'a, 'b> {
    pub analysis: &'b Analysis<'a>,
    pub style: &'b Style,
    pub id: usize,
    pub counted: &'a Loop,
    /// Its own lines, without its directive.
    pub lines: Span,
    pub indent: &'a str,
}

impl<'a, 'b> SequentialLoop<'a, 'b> {
    pub fn new(analysis: &'b Analysis<'a>, style: &'b Style, id: usize) -> Option<Self> {
        let (file, facts) = (analysis.context.file, &analysis.loops[id]);
        let counted = facts.counted()?;
        let plain = |inner: usize| {
            let facts = &analysis.loops[inner];
            facts.promise == Promise::None
                && facts.counted().is_none_or(|it| !is_labelled(file, it))
        };
        let fits = !facts.is_parallel()
            && facts.runs_to_its_end()
            && !facts.skips
            && analysis.escape(id, &counted.index).is_none()
            && (id..analysis.loops.len()).filter(|&inner| analysis.encloses(id, inner)).all(plain)
            && !analysis.calls.iter().any(|call| call.loops.contains(&id))
            && !is_pinned(analysis)
            && owns_lines(file, facts.stmt.full_span());
        let (lines, indent) =
            (file.lines.whole_lines(facts.stmt.span), file.indent_at(facts.stmt.span.start));
        fits.then_some(Self { analysis, style, id, counted, lines, indent })
    }

    /// Each such loop but the outermost.
    pub fn inner(analysis: &'b Analysis<'a>, style: &'b Style) -> impl Iterator<Item = Self> {
        (1..analysis.loops.len()).filter_map(|id| Self::new(analysis, style, id))
    }

    /// What the loop's variables need once it is partitioned, leaving out those that `handled` names.
    pub fn needs(&self, handled: impl Fn(&str) -> bool) -> Option<Needs> {
        let (analysis, mut needs) = (self.analysis, Needs::default());
        for (root, class) in
            analysis.loops[self.id].variables.iter().filter(|(root, _)| !handled(root))
        {
            let counter = analysis.is_counter(analysis.uses(root));
            match class {
                VariableClass::Private if counter || analysis.declares(self.id, root) => {}
                VariableClass::Private if analysis.name_in(List::Private, root).is_some() => {
                    needs.private.push(root.clone());
                }
                _ => return None,
            }
        }
        Some(needs)
    }

    /// A variable of the same type as `like`, under a name that the file does not use.
    pub fn temporary(&self, name: &str, like: &str, length: Option<u32>) -> Option<Temporary> {
        let spelling = self.analysis.type_of(like)?;
        let fresh = |stem: &str| self.analysis.fresh_name(stem);
        Some(self.style.names.temporary(&fresh, name, (&spelling, length), &[]))
    }

    pub fn vector_directive(&self, needs: &Needs) -> String {
        let items =
            [vec![self.style.keyword("vector").into()], needs.items(self.analysis, self.style)];
        let indent = self.style.indent_above(self.analysis.context.file, self.counted.header.start);
        Wording { name: "loop", items: items.concat() }.line(self.style, &indent)
    }

    pub fn line(&self) -> u32 {
        self.analysis.line(self.counted.header)
    }

    /// The loop becomes `text`, at no cost and with any number of lanes.
    pub fn rewritten(&self, step: Step, text: Vec<u8>, temporaries: Vec<Temporary>) -> LaneLoop {
        LaneLoop { id: self.id, step, text, temporaries, lanes: None, reorders: false, cost: 0.0 }
    }
}

impl LaneLoop {
    /// No line that is new, or that has changed, passes the compiler's limit now or did before.
    /// What lay past it would come into view on a shorter line.
    pub fn is_readable(&self, analysis: &Analysis) -> bool {
        let file = analysis.context.file;
        let lines = file.lines.whole_lines(analysis.loops[self.id].stmt.span);
        let long = |text| {
            let lines = <[u8]>::split(text, |&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
            let passes = |line: &&[u8]| room(file, line).is_some_and(|limit| line.len() > limit);
            lines.filter(passes).collect::<BTreeSet<_>>()
        };
        let (old, new) = (long(file.slice(lines)), long(&self.text));
        new == old || file.language != Language::FortranFixed && new.is_subset(&old)
    }
}
