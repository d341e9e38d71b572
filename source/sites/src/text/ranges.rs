//! Writes one range of indices that covers several loops', and the tests that keep each to its own.

use acctune_loops::analysis::syntax::{is_integer, operands};
use acctune_loops::analysis::{Nest, Shift};
use acctune_loops::write::Style;
use acctune_source::{BinaryOp, Edit, Expr, ExprKind, Integer, Loop, Region, SourceFile};

use super::lines::fit;
use crate::hindrance::Hindrance;

/// In a nest of several loops, a wider range multiplies the idle iterations, and could overflow a
/// collapsed count. This much allows for any halo.
const WIDEST_MARGIN: i128 = 16;

#[derive(Debug, Default)]
pub struct Cover {
    /// They widen the headers of the last nest.
    pub edits: Vec<Edit>,
    /// For each nest, what must hold for an iteration to be one of its own.
    pub tests: Vec<Vec<String>>,
}

/// Covers the first `depth` loops of `nests`. `shifts[n][level]` leads from a nest to the last one.
pub fn cover(
    file: &SourceFile,
    style: &Style,
    nests: &[&Nest],
    shifts: &[&[Shift]],
    depth: usize,
) -> Result<Cover, Hindrance> {
    let mut cover = Cover { edits: Vec::new(), tests: vec![Vec::new(); nests.len()] };
    for level in 0..depth {
        let loops: Vec<_> = nests.iter().filter_map(|nest| nest.levels().nth(level)).collect();
        let refuse = |why: &str| Err(Hindrance::at(loops[loops.len() - 1].header.start, why));
        let bounds = || {
            loops
                .iter()
                .zip(nests)
                .flat_map(|(l, nest)| [(&l.start, nest.region()), (&l.limit, nest.region())])
        };
        let guarded = cover.tests.iter().any(|tests| !tests.is_empty());
        let harmless = |(own, nest): (&&Loop, &&Nest)| {
            [&own.start, &own.limit].iter().all(|bound| nest.analysis.cannot_fault(bound, &[]))
        };
        if guarded && !loops.iter().zip(nests).all(harmless) {
            return refuse("an inner bound would be worked out where it was not before");
        }
        let shift = |nest: usize| shifts.get(nest).map_or(Shift::NONE, |own| own[level]);
        if (0..nests.len()).all(|nest| shift(nest) == Shift::NONE) {
            continue;
        }
        let is_index = |bound: &Expr, nest: &Nest| nest.levels().any(|l| bound.mentions(&l.index));
        let plain = bounds().all(|(bound, region)| {
            is_integer(bound, region)
                && !file.slice(bound.span).contains(&b'\n')
                && !nests.iter().any(|nest| is_index(bound, nest))
        });
        let mut types: Vec<_> = bounds().flat_map(|(bound, region)| types(bound, region)).collect();
        types.dedup();
        let index = nests[0].analysis.index_type(nests[0].loops[level]);
        let signed = index.signed && types.iter().all(|own| own.is_some_and(|own| own.signed));
        let from_zero = loops.iter().all(|l| l.start.constant().is_some_and(|start| start >= 0));
        if !plain || !signed && !from_zero {
            return refuse("the bounds differ, and cannot be compared safely in a test");
        }
        for upper in [false, true] {
            // How far each nest reaches beyond the last one.
            let reach = |nest| if upper { shift(nest).high.map(|by| -by) } else { shift(nest).low };
            let reaches: Option<Vec<_>> = (0..nests.len()).map(reach).collect();
            let last = loops[loops.len() - 1];
            let term = |own: &Loop| match (upper, own.inclusive, last.inclusive) {
                (false, ..) => operand(file, &own.start),
                (_, true, false) => operand(file, &own.limit) + " + 1",
                (_, false, true) => operand(file, &own.limit) + " - 1",
                _ => operand(file, &own.limit),
            };
            let (widest, narrow): (_, Vec<_>) = if let Some(reaches) = reaches {
                let (far, most) =
                    reaches.iter().enumerate().max_by_key(|(_, by)| **by).unwrap_or((0, &0));
                if depth > 1 && reaches.iter().any(|by| most - by > WIDEST_MARGIN) {
                    return refuse("the loops cover very different ranges");
                }
                (
                    (*most > 0).then(|| term(loops[far])),
                    reaches.iter().map(|by| by < most).collect(),
                )
            } else {
                let mut terms: Vec<_> = loops.iter().map(|own| term(own)).collect();
                terms.sort();
                terms.dedup();
                let name = if upper { "max" } else { "min" };
                let usable = depth == 1
                    && types.len() <= 1
                    && (signed || loops.iter().all(|own| own.inclusive == last.inclusive))
                    && nests.iter().all(|nest| nest.analysis.may_call(name));
                let widest = match &terms[..] {
                    [a, b] if usable && style.fortran() => {
                        format!("{}({a}, {b})", style.keyword(name))
                    }
                    [a, b] if usable => {
                        format!("({a} {} {b} ? {a} : {b})", if upper { '>' } else { '<' })
                    }
                    _ => {
                        return refuse("the bounds differ by an amount that only the run can tell");
                    }
                };
                (Some(widest), vec![true; nests.len()])
            };
            let bound = if upper { &last.limit } else { &last.start };
            cover.edits.extend(widest.map(|text| Edit::replace(bound.span, text)));
            for (nest, own) in loops.iter().enumerate().filter(|(nest, _)| narrow[*nest]) {
                let (sign, bound) = match (upper, own.inclusive) {
                    (false, _) => (">=", &own.start),
                    (true, true) => ("<=", &own.limit),
                    (true, false) => ("<", &own.limit),
                };
                let index =
                    if style.fortran() { style.keyword(&last.index) } else { last.index.clone() };
                cover.tests[nest].push(format!("{index} {sign} {}", operand(file, bound)));
            }
        }
        if !fit(file, &cover.edits) {
            return refuse("the wider bounds do not fit on the line");
        }
    }
    Ok(cover)
}

/// The types of the variables that an expression combines; `None` where one is unknown.
fn types(expr: &Expr, region: &Region) -> Vec<Option<Integer>> {
    let integer = |part: &Expr| region.symbol(&part.path()?)?.integer;
    let mut all: Vec<_> = operands(expr).into_iter().map(integer).collect();
    expr.walk(&mut |part| all.extend(matches!(part.kind, ExprKind::Cast { .. }).then_some(None)));
    all
}

/// Its text, fit to stand beside a comparison or a `+`.
fn operand(file: &SourceFile, expr: &Expr) -> String {
    use BinaryOp::{Add, Div, Mul, Pow, Rem, Sub};
    let loose = match &expr.kind {
        ExprKind::Binary { op, .. } => !matches!(op, Add | Sub | Mul | Div | Rem | Pow),
        kind => matches!(kind, ExprKind::Conditional { .. }),
    };
    let text = file.text(expr.span);
    if loose { format!("({text})") } else { text.into_owned() }
}
