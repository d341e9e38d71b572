//! Writes a Fortran array assignment in `kernels` as the loops that it stands for.

use acctune_source::{Edit, Expr, ExprKind, Language, Stmt, StmtKind};
use acctune_steps::{LoopName, Step};

use crate::analysis::{Analysis, Grain};
use crate::nest::clauses::Needs;
use crate::nest::construct;
use crate::nest::draft::Draft;
use crate::nest::offer::{Offer, partition};
use crate::nest::sections::{Scalarizer, are_elementwise};
use crate::nest::uncombine::uncombined;
use crate::nest::work::thread_work;
use crate::transformation::{Findings, Transformation};
use crate::write::{Form, Head, Item, Style, Trip, Wording, edited};
use crate::{Placement, Spread};

pub(super) struct ArraySyntax;

impl Transformation<Offer> for ArraySyntax {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Offer>) {
        offers(analysis, draft).into_iter().for_each(|offer| found.proven(offer));
    }

    fn claims(&self, analysis: &Analysis, style: &Style, stmt: &Stmt) -> bool {
        scalarize(analysis, style, stmt).is_some()
    }
}

/// The statement with single elements, if it is an array assignment whose elements are independent.
fn scalarize<'a, 'b>(
    analysis: &'b Analysis<'a>,
    style: &'b Style,
    stmt: &Stmt,
) -> Option<Scalarizer<'a, 'b>> {
    let StmtKind::Assign { target, value, .. } = &stmt.kind else { return None };
    let file = analysis.context.file;
    let commented = file.slice(stmt.span).contains(&b'!');
    let fixed = file.language == Language::FortranFixed && file.slice(stmt.span).contains(&b'\n');
    let is_plain = !commented
        && !fixed
        && stmt.span.start == target.span.start
        && are_elementwise(analysis, stmt);
    let mut scalarizer = Scalarizer::new(analysis, style, stmt).filter(|_| is_plain)?;
    scalarizer.array(target)?;
    scalarizer.visit(value)?;
    if !analysis.context.dialect.capabilities().collapses_negative_counts {
        // As for any collapsed loops, all but one of the counts must be kept from going negative.
        for dimension in scalarizer.space.iter_mut().filter(|d| d.may_be_negative).skip(1) {
            dimension.upper = dimension.clamped.take()?;
        }
    }
    let distinct = scalarizer.edits.windows(2).all(|pair| pair[0].span.end < pair[1].span.start);
    distinct.then_some(scalarizer)
}

/// The placements of a part that is one array assignment; none for any other.
fn offers(analysis: &Analysis, draft: &Draft) -> Vec<Offer> {
    let [stmt] = analysis.body else { return Vec::new() };
    let Some(Scalarizer { indices, space, edits, .. }) = scalarize(analysis, draft.style, stmt)
    else {
        return Vec::new();
    };
    let (file, style) = (analysis.context.file, draft.style);
    let indent =
        |depth: usize| format!("{}{}", file.indent_at(stmt.span.start), style.step.repeat(depth));
    let mut opening = String::new();
    for (depth, (index, dimension)) in indices.iter().zip(&space).rev().enumerate() {
        let header = format!(
            "{} {} = {}, {}",
            style.keyword("do"),
            index.name,
            dimension.lower,
            dimension.upper
        );
        opening += &style.statement(&indent(depth), &header);
    }
    let element = String::from_utf8_lossy(&edited(file, stmt.span, &edits)).into_owned();
    let pieces: Vec<_> = element.lines().map(|line| line.trim().trim_matches('&').trim()).collect();
    let body = style.statement(&indent(space.len()), &pieces.join(" "));
    let closing: String = (0..space.len())
        .rev()
        .map(|depth| style.statement(&indent(depth), &style.keyword("end do")))
        .collect();
    let comment = file.slice(acctune_source::Span::new(stmt.span.end, draft.lines.end));
    let comment = if comment.trim_ascii().starts_with(b"!") {
        [indent(0).as_bytes(), comment.trim_ascii_start()].concat()
    } else {
        Vec::new()
    };
    let text = [opening.into_bytes(), comment, (body + &closing).into_bytes()].concat();
    let target = stmt.expressions()[0];
    let (array, sections) = match &target.kind {
        ExprKind::Index { base, subscripts } => (&**base, &subscripts[..]),
        _ => (target, &[][..]),
    };
    let is_section = |own: &&Expr| matches!(own.kind, ExprKind::Section { .. });
    let mut ends = sections.iter().filter(is_section).flat_map(Expr::children);
    let needs_device =
        ends.clone().any(|end| analysis.needs_the_device(end)) || !analysis.host_knows_shape(array);
    let trip = (analysis.host_knows_shape(array)
        && ends.all(|end| analysis.host_may_estimate(end)))
    .then(|| Trip::of_ranges(space.iter().rev().map(|d| (d.lower.as_str(), d.upper.as_str()))));
    let name = |n: usize| LoopName { index: analysis.fresh_name(&format!("i{n}")), line: None };
    let loops: Vec<_> = (1..=indices.len()).rev().map(name).collect();
    let offer = |grains: &[Grain]| {
        let spread = |grain| {
            grains.contains(&grain).then_some(Spread { depth: 0, trip: None, reduces: false })
        };
        let levels: Vec<_> = grains.iter().map(|grain| grain.name()).collect();
        let mut items: Vec<Item> = levels.iter().map(|level| style.keyword(level).into()).collect();
        items.extend((space.len() > 1).then(|| style.clause("collapse", space.len()).into()));
        let sizes_at = items.len();
        items.extend(construct::items(analysis, draft, &Needs::default(), |_| false));
        let placement = Placement {
            name: String::new(),
            steps: vec![
                Step::ArrayLoops { line: analysis.line(stmt.span) },
                Step::Partition(partition(loops.clone(), grains)),
            ],
            gang: spread(Grain::Gang),
            worker: spread(Grain::Worker),
            vector: spread(Grain::Vector),
            collapse: space.len() as u32,
            tile: Vec::new(),
            coalescing: 1.0,
            trip_expressible: trip.is_some(),
            reorders: false,
            mixes_reductions: false,
            forced_vector_length: None,
            work: thread_work(analysis, |_| false),
        };
        let form = Form {
            lines: draft.lines,
            edits: vec![Edit::replace(draft.lines, text.clone())],
            head: Head::Inserted(draft.lines.start, style.indent_above(file, stmt.span.start)),
            wording: Wording { name: "parallel loop", items },
            inner: None,
            sizes_at,
            trip: trip.clone(),
            temporaries: indices.clone(),
        };
        let form = if needs_device { uncombined(analysis, draft, form)? } else { form };
        Some(Offer { placement, form, score: 4.0 })
    };
    [offer(&[Grain::Gang, Grain::Vector]), offer(&Grain::ALL)].into_iter().flatten().collect()
}
