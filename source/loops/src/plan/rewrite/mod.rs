//! Placements that give an inner loop to the vector lanes by rewriting its statements.

mod accumulator;
mod location;
pub(super) mod outermost;

use std::collections::BTreeSet;

use acctune_source::{Edit, Language, Loop, Span, Symbol, TypeClass};

use super::clauses::{Needs, needs};
use super::collapse;
use super::limits::is_pinned;
use super::part::{self, Offer, Source};
use super::placements::{Group, band, coalescing, score};
use crate::Spread;
use crate::analysis::syntax::{prefixes, words};
use crate::analysis::{Analysis, Grain, Promise, VariableClass};
use crate::write::{Style, Temporary, Wording, owns_lines, room};

/// New text for one inner loop.
struct Rewrite {
    id: usize,
    /// Ends the placement's name.
    name: String,
    step: String,
    text: Vec<u8>,
    /// Each is private to the gang loop.
    temporaries: Vec<Temporary>,
    /// The text is written for this many lanes, which share arrays and so leave no room for workers.
    lanes: Option<u32>,
    reorders: bool,
    /// What it costs beside the original loop, on the scale of a placement's score.
    cost: f32,
}

/// An inner loop whose lines may be replaced.
struct Candidate<'a, 'b> {
    analysis: &'b Analysis<'a>,
    style: &'b Style,
    id: usize,
    counted: &'a Loop,
    /// Its own lines, without its directive.
    lines: Span,
    indent: &'a str,
}

impl<'a, 'b> Candidate<'a, 'b> {
    fn new(analysis: &'b Analysis<'a>, style: &'b Style, id: usize) -> Option<Self> {
        let (file, facts) = (analysis.context.file, &analysis.loops[id]);
        let counted = facts.counted()?;
        let plain = |inner: usize| {
            let facts = &analysis.loops[inner];
            facts.promise == Promise::None && facts.counted().is_none_or(|l| l.label.is_none())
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

    /// What the loop's variables need once it is partitioned, leaving out those that `handled` names.
    fn needs(&self, handled: impl Fn(&str) -> bool) -> Option<Needs> {
        let (analysis, mut needs) = (self.analysis, Needs::default());
        for (root, class) in
            analysis.loops[self.id].variables.iter().filter(|(root, _)| !handled(root))
        {
            let counter = analysis.is_counter(analysis.uses(root));
            match class {
                VariableClass::Private if counter || analysis.declares(self.id, root) => {}
                VariableClass::Private => needs.private.push(root.clone()),
                _ => return None,
            }
        }
        Some(needs)
    }

    /// A variable of the same type as `like`, under a name that the file does not use.
    fn temporary(&self, name: &str, like: &str, length: Option<u32>) -> Option<Temporary> {
        let symbol = self.analysis.context.symbol(like)?;
        let known =
            matches!(symbol.class, TypeClass::Integer | TypeClass::Real | TypeClass::Complex);
        let spelled = !symbol.type_spelling.is_empty() && !symbol.type_spelling.contains("auto");
        (known && spelled).then_some(())?;
        let spelling = self.visible_type(symbol)?;
        Some(Temporary::new(self.analysis.context.file, name, &spelling, length))
    }

    /// A module's `real(wp)` may name a kind that is out of sight here, or that is another one.
    fn visible_type(&self, symbol: &Symbol) -> Option<String> {
        let (context, path) = (&self.analysis.context, &symbol.name);
        let (stem, kind) = symbol.type_spelling.split_once('(').unwrap_or_default();
        let named = words(kind).any(|word| word != "kind" && word.parse::<u32>().is_err());
        if !self.style.fortran() || !named || !symbol.global && !path.contains('%') {
            return Some(symbol.type_spelling.clone());
        }
        let mut parents = prefixes(path).filter(|parent| parent != path);
        let nameable = parents.all(|parent| context.symbol(parent).is_some_and(|s| s.rank == 0));
        (nameable && context.symbol("kind").is_none()).then(|| format!("{stem}(kind({path}))"))
    }

    fn vector_directive(&self, needs: &Needs) -> String {
        let items =
            [vec![self.style.keyword("vector").into()], needs.items(self.analysis, self.style)];
        let indent = self.style.indent_above(self.analysis.context.file, self.counted.header.start);
        Wording { name: "loop", items: items.concat() }.line(self.style, &indent)
    }

    /// No line that is new, or that has changed, passes the compiler's limit now or did before.
    /// What lay past it would come into view on a shorter line.
    fn is_readable(&self, text: &[u8]) -> bool {
        let file = self.analysis.context.file;
        let long = |text| {
            let lines = <[u8]>::split(text, |&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
            let passes = |line: &&[u8]| room(file, line).is_some_and(|limit| line.len() > limit);
            lines.filter(passes).collect::<BTreeSet<_>>()
        };
        let (old, new) = (long(file.slice(self.lines)), long(text));
        new == old || file.language != Language::FortranFixed && new.is_subset(&old)
    }
}

fn rewrites(analysis: &Analysis, style: &Style) -> Vec<Rewrite> {
    let mut all = Vec::new();
    for candidate in (1..analysis.loops.len()).filter_map(|id| Candidate::new(analysis, style, id))
    {
        let mut own = location::rewrites(&candidate).unwrap_or_default();
        own.extend(accumulator::rewrite(&candidate));
        all.extend(own.into_iter().filter(|rewrite| candidate.is_readable(&rewrite.text)));
    }
    all
}

/// Some inner loop can be rewritten.
pub(super) fn applies(analysis: &Analysis, style: &Style) -> bool {
    !rewrites(analysis, style).is_empty()
}

/// The placements that have gangs on `head` and lanes on a rewritten loop inside it.
pub(super) fn offers(analysis: &Analysis, source: &Source, head: usize) -> Vec<Offer> {
    let file = analysis.context.file;
    let mut outer = band(analysis, head);
    while collapse::headers(analysis, source, &[Group::new(&outer, &[])]).is_none() {
        outer.pop();
    }
    let mut all = Vec::new();
    for rewrite in rewrites(analysis, source.style) {
        let stmt = analysis.loops[rewrite.id].stmt;
        let lines = file.lines.whole_lines(stmt.full_span());
        // The new text is made from the loop as written, which a split or a swap may have changed.
        let mut changed =
            source.edits.iter().map(|edit| edit.span).chain(source.moves.iter().map(|m| m.to));
        if changed.any(|span| span.overlaps(lines)) {
            continue;
        }
        let mut text = rewrite.text.clone();
        let parent =
            analysis.loops[rewrite.id].parent.and_then(|parent| analysis.loops[parent].counted());
        let in_list = parent.is_some_and(|parent| {
            parent.end.is_some() && parent.body.iter().any(|own| std::ptr::eq(own, stmt))
        });
        if !source.style.fortran() && !in_list {
            let brace =
                |brace| source.style.statement(file.indent_at(stmt.span.start), brace).into_bytes();
            text = [brace("{"), text, brace("}")].concat();
        }
        let mut source = Source { replaced: Some(lines), ..source.clone() };
        source.edits.push(Edit::replace(lines, text));
        let levels: &[&[Grain]] = &[&[Grain::Gang], &[Grain::Gang, Grain::Worker]];
        for grains in &levels[..if rewrite.lanes.is_some() { 1 } else { 2 }] {
            let groups = [Group::new(&outer, grains)];
            let Some(mut clauses) = needs(analysis, &groups) else { continue };
            clauses[0]
                .private
                .extend(rewrite.temporaries.iter().map(|temporary| temporary.name.clone()));
            let Some(mut offer) = part::offer(analysis, &source, &groups, clauses) else {
                continue;
            };
            let (placement, index) =
                (&mut offer.placement, analysis.loops[rewrite.id].index().unwrap_or_default());
            placement.name +=
                &format!(" {index}@{}:vector,{}", analysis.line(stmt.span), rewrite.name);
            placement.vector = Some(Spread {
                depth: 1,
                trip: analysis.loops[rewrite.id].trip(),
                reduces: rewrite.lanes.is_none(),
            });
            placement.coalescing = coalescing(analysis, &[rewrite.id]);
            placement.reorders |= rewrite.reorders;
            placement.forced_vector_length = rewrite.lanes;
            let inner = Group::new(&[rewrite.id], &[Grain::Vector]);
            offer.score =
                score(analysis, &[groups[0].clone(), inner], placement.coalescing) - rewrite.cost;
            offer.form.steps.push(rewrite.step.clone());
            offer.form.temporaries = rewrite.temporaries.clone();
            all.push(offer);
        }
    }
    all
}
