//! Writes a Fortran array assignment in `kernels` as the loops that it stands for.

use acctune_source::{Edit, Expr, ExprKind, Stmt, StmtKind, TypeClass};
use acctune_steps::{LoopName, Step};

use crate::analysis::syntax::excerpt;
use crate::analysis::{Analysis, Ends, Grain, Storage};
use crate::nest::clauses::Needs;
use crate::nest::construct;
use crate::nest::draft::Draft;
use crate::nest::host::ELEMENTAL;
use crate::nest::limits::is_pinned;
use crate::nest::offer::{Offer, partition};
use crate::transformation::{Findings, Transformation};
use crate::write::{Clamp, Form, Head, Item, Style, Temporary, Trip, Wording, edited};
use crate::{Placement, Spread};

pub(super) struct ArraySyntax;

impl Transformation<Offer> for ArraySyntax {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Offer>) {
        offers(analysis, draft).into_iter().for_each(|offer| found.proven(offer));
    }

    fn claims(&self, analysis: &Analysis, _: &Style, stmt: &Stmt) -> bool {
        scalarize(analysis, stmt).is_some()
    }
}

/// One dimension that a reference spans.
struct Dimension {
    lower: String,
    upper: String,
    may_be_negative: bool,
    /// The upper bound in a form that keeps the count from going negative.
    clamped: Option<String>,
}

/// Rewrites the references of one statement to name single elements.
struct Scalarizer<'a, 'b> {
    analysis: &'b Analysis<'a>,
    indices: Vec<Temporary>,
    /// The target's dimensions, over which the indices run.
    space: Vec<Dimension>,
    edits: Vec<Edit>,
    /// Some bound may not fit a default integer.
    wide: bool,
}

impl Scalarizer<'_, '_> {
    fn text(&self, expr: &Expr) -> String {
        excerpt(self.analysis.context.file, expr.span).replace('&', "")
    }

    fn dimension(&self, array: &Expr, d: usize, [lower, upper]: [Option<&Expr>; 2]) -> Dimension {
        let symbol = array.path().and_then(|path| self.analysis.context.symbol(&path));
        let fixed =
            symbol.filter(|symbol| symbol.declared && !symbol.pointer && !symbol.allocatable);
        let from_one = fixed
            .and_then(|symbol| symbol.extents.get(d))
            .is_some_and(|e| e.text == ":" || !e.text.contains(':'));
        let kind = if self.wide { ", 8" } else { "" };
        let bound = |name: &str| format!("{name}({}, {}{kind})", self.text(array), d + 1);
        let origin = || if from_one { "1".to_owned() } else { bound("lbound") };
        let first = lower.map_or_else(origin, |e| self.text(e));
        let last = upper.map_or_else(|| bound("ubound"), |e| self.text(e));
        let context = &self.analysis.context;
        let may_be_negative = match (lower, upper) {
            (None, None) => false,
            (Some(lower), Some(upper)) => {
                Ends { lower, upper, inclusive: true }.may_be_negative(context)
            }
            (Some(lower), None) => !from_one || lower.constant().is_none_or(|first| first > 1),
            (None, Some(_)) => true,
        };
        let clamp = Clamp { file: context.file, region: context.region };
        let clamped = clamp.section([(lower, &first), (upper, &last)]);
        Dimension { lower: first, upper: last, may_be_negative, clamped }
    }

    /// The subscript that the `n`-th index gives a dimension. The target's come first, and set the space.
    fn subscript(&mut self, n: usize, own: Dimension, is_target: bool) -> Option<String> {
        if is_target {
            self.indices.push(Temporary::new(
                self.analysis.context.file,
                &self.analysis.fresh_name(&format!("i{}", n + 1)),
                if self.wide { "integer(8)" } else { "integer" },
                None,
            ));
            self.space.push(own);
            return Some(self.indices[n].name.clone());
        }
        let (index, origin) = (&self.indices.get(n)?.name, &self.space[n].lower);
        Some(match (own.lower.parse::<i64>(), origin.parse::<i64>()) {
            _ if own.lower == *origin => index.clone(),
            (Ok(own), Ok(origin)) => {
                format!("{index} {} {}", if own < origin { '-' } else { '+' }, own.abs_diff(origin))
            }
            _ => format!("{index} - ({origin}) + ({})", own.lower),
        })
    }

    /// Nothing in it has a shape.
    fn is_scalar(&self, expr: &Expr) -> bool {
        let rank = |expr: &Expr| {
            expr.path()
                .and_then(|path| self.analysis.context.symbol(&path))
                .filter(|s| s.declared)
                .map(|s| s.rank)
        };
        match &expr.kind {
            ExprKind::Name { .. } => rank(expr) == Some(0),
            ExprKind::Member { base, .. } => rank(expr) == Some(0) && self.is_scalar(base),
            ExprKind::Index { base, subscripts } => {
                rank(base).is_some()
                    && self.has_scalar_parent(base)
                    && subscripts.iter().all(|s| self.is_scalar(s))
            }
            ExprKind::Call { name, arguments, intrinsic: true }
                if ELEMENTAL.contains(&name.as_str()) =>
            {
                arguments.iter().all(|a| self.is_scalar(a))
            }
            ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
                expr.children().into_iter().all(|part| self.is_scalar(part))
            }
            kind => matches!(kind, ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Bool(_)),
        }
    }

    fn has_scalar_parent(&self, array: &Expr) -> bool {
        match &array.kind {
            ExprKind::Member { base, .. } => self.is_scalar(base),
            _ => array.as_name().is_some(),
        }
    }

    /// `None` where the expression is not simply element by element.
    fn visit(&mut self, expr: &Expr, is_target: bool) -> Option<()> {
        if self.is_scalar(expr) {
            return (!is_target).then_some(());
        }
        let mut spanned = 0;
        match &expr.kind {
            ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
                return expr.children().into_iter().try_for_each(|part| self.visit(part, false));
            }
            ExprKind::Call { name, arguments, intrinsic: true }
                if ELEMENTAL.contains(&name.as_str()) =>
            {
                return arguments.iter().try_for_each(|part| self.visit(part, false));
            }
            ExprKind::Index { base, subscripts }
                if self.has_scalar_parent(base) && base.span != expr.span =>
            {
                for (d, subscript) in subscripts.iter().enumerate() {
                    let ExprKind::Section { lower, upper, stride: None } = &subscript.kind else {
                        self.is_scalar(subscript).then_some(())?;
                        continue;
                    };
                    let own = self.dimension(base, d, [lower.as_deref(), upper.as_deref()]);
                    let text = self.subscript(spanned, own, is_target)?;
                    self.edits.push(Edit::replace(subscript.span, text));
                    spanned += 1;
                }
            }
            ExprKind::Name { .. } | ExprKind::Member { .. }
                if self.has_scalar_parent(expr) && !self.text(expr).ends_with(')') =>
            {
                spanned = self
                    .analysis
                    .context
                    .symbol(&expr.path()?)
                    .filter(|symbol| symbol.declared)?
                    .rank;
                let subscript =
                    |d| self.subscript(d, self.dimension(expr, d, [None, None]), is_target);
                let subscripts: Vec<_> = (0..spanned).map(subscript).collect::<Option<_>>()?;
                self.edits
                    .push(Edit::insert(expr.span.end, format!("({})", subscripts.join(", "))));
            }
            _ => return None,
        }
        (spanned > 0 && spanned == self.space.len()).then_some(())
    }
}

/// The statement with single elements, if it is an array assignment whose elements are independent.
fn scalarize<'a, 'b>(analysis: &'b Analysis<'a>, stmt: &Stmt) -> Option<Scalarizer<'a, 'b>> {
    let StmtKind::Assign { target, value, .. } = &stmt.kind else { return None };
    let (file, region) = (analysis.context.file, analysis.context.region);
    let own = || analysis.accesses.iter().filter(|access| stmt.span.contains(access.span));
    let write = own().find(|access| access.writes() && access.storage == Storage::Shared)?;
    let spelling = |span| excerpt(file, span).replace([' ', '&'], "").to_ascii_lowercase();
    // The whole right side is read before anything is stored, which loops keep only where each
    // element reads itself or nothing that is stored.
    let within = crate::analysis::Relation { same: 0, later: None };
    let safe = own().all(|read| {
        read.writes()
            || spelling(read.span) == spelling(write.span)
            || !analysis.may_meet(write, read, within)
    });
    let shadowed =
        ["lbound", "ubound", "max", "int"].iter().any(|name| region.symbol(name).is_some());
    let commented = file.slice(stmt.span).iter().any(|byte| b"!\"'".contains(byte));
    let not_a_number = analysis
        .context
        .symbol(&write.path)
        .is_some_and(|s| matches!(s.class, TypeClass::Character | TypeClass::Derived));
    let fixed = file.language == acctune_source::Language::FortranFixed
        && file.slice(stmt.span).contains(&b'\n');
    if !file.language.is_fortran()
        || is_pinned(analysis)
        || !safe
        || shadowed
        || commented
        || not_a_number
        || analysis.calls.iter().any(|call| stmt.span.contains(call.span))
        || fixed
        || stmt.span.start != target.span.start
        || target.span.end > value.span.start
    {
        return None;
    }
    let wide = [target, value].into_iter().any(|side| analysis.may_have_long_bounds(side));
    let mut scalarizer =
        Scalarizer { analysis, indices: Vec::new(), space: Vec::new(), edits: Vec::new(), wide };
    scalarizer.visit(target, true)?;
    scalarizer.visit(value, false)?;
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
    let Some(Scalarizer { indices, space, edits, .. }) = scalarize(analysis, stmt) else {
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
    let trip = (analysis.host_knows_shape(array)
        && ends.all(|end| analysis.host_may_estimate(end)))
    .then(|| Trip::of_ranges(space.iter().rev().map(|d| (d.lower.as_str(), d.upper.as_str()))));
    let name = |index: &Temporary| LoopName { index: index.name.clone(), line: None };
    let loops: Vec<_> = indices.iter().rev().map(name).collect();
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
            forced_vector_length: None,
        };
        let form = Form {
            lines: draft.lines,
            edits: vec![Edit::replace(draft.lines, text.clone())],
            head: Head::Inserted(draft.lines.start, style.indent_above(file, stmt.span.start)),
            wording: Wording { name: "parallel loop", items },
            sizes_at,
            trip: trip.clone(),
            temporaries: indices.clone(),
        };
        Offer { placement, form, score: 4.0 }
    };
    vec![offer(&[Grain::Gang, Grain::Vector]), offer(&Grain::ALL)]
}
