//! Writes Fortran's array statements as `do` loops, which can then be shared out like any others:
//! `where`, intrinsics that reduce an array, and assignments to sections inside a loop.

use acctune_source::{Construct, Edit, Expr, ExprKind, Stmt, StmtKind, TypeClass};
use acctune_steps::Step;

use crate::analysis::{Analysis, Operator};
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::nest::printer::Printer;
use crate::nest::sections::{Scalarizer, are_elementwise};
use crate::transformation::{Findings, Transformation};
use crate::write::{grouped, owns_lines};

/// A section with fewer elements than this is not worth any lanes.
const FEWEST_ELEMENTS: i64 = 8;

/// Elemental intrinsics whose result has the type of their arguments.
const TYPE_KEEPING: [&str; 12] =
    ["abs", "min", "max", "sqrt", "exp", "log", "sin", "cos", "tan", "mod", "modulo", "sign"];

pub(super) struct ArrayLoops;

impl Transformation<Rewrite> for ArrayLoops {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let (file, mut out) = (analysis.context.file, Printer::new(analysis, draft));
        let (mut first, mut reorders, mut done) = (None, false, 0);
        analysis.context.region.walk(&mut |stmt| {
            let in_a_loop = analysis.loops.iter().any(|facts| facts.stmt.span.contains(stmt.span));
            // Outside the loops of `parallel`, every gang runs the statement.
            let is_run_once = in_a_loop || analysis.context.region.construct == Construct::Kernels;
            let text = file.text(stmt.span).to_ascii_lowercase();
            let in_construct = stmt.span.start < done;
            if matches!(stmt.kind, StmtKind::Atomic { .. })
                || text.starts_with("where") && matches!(stmt.kind, StmtKind::If { .. })
            {
                done = done.max(stmt.span.end);
            }
            if !file.language.is_fortran()
                || !is_run_once
                || in_construct
                || !owns_lines(file, stmt.span)
            {
                return;
            }
            let is_printed = match &stmt.kind {
                StmtKind::If { .. } => text.starts_with("where") && elementwise(&mut out, stmt),
                StmtKind::Assign { target, .. } if target.span.start == stmt.span.start => {
                    let reduced = reduction(&mut out, stmt);
                    reorders |=
                        reduced.is_some_and(|own| matches!(own, Operator::Add | Operator::Mul));
                    reduced.is_some() || in_a_loop && elementwise(&mut out, stmt)
                }
                _ => false,
            };
            first = first.or(is_printed.then(|| analysis.line(stmt.span)));
        });
        if let Some(rewrite) = first.and_then(|line| out.finish(Step::WriteLoops { line })) {
            found.proven(Rewrite { reorders, ..rewrite });
        }
    }
}

/// Prints an assignment or a `where` construct as one nest, if its elements are independent.
fn elementwise(out: &mut Printer, stmt: &Stmt) -> bool {
    let Some(mut scalarizer) = Scalarizer::new(out.analysis, out.style, stmt) else { return false };
    let mut is_plain = are_elementwise(out.analysis, stmt);
    stmt.walk(&mut |inner| {
        is_plain &= match &inner.kind {
            StmtKind::If { condition, .. } => scalarizer.array(condition).is_some(),
            StmtKind::Assign { target, value, .. } => {
                scalarizer.array(target).is_some() && scalarizer.visit(value).is_some()
            }
            _ => false,
        };
    });
    if !is_plain || scalarizer.elements().is_some_and(|count| count < FEWEST_ELEMENTS) {
        return false;
    }
    begin_statement(out, stmt);
    begin_loops(out, &scalarizer);
    print_element(out, stmt, &scalarizer.edits);
    true
}

fn begin_statement(out: &mut Printer, stmt: &Stmt) {
    out.replace(out.analysis.context.file.lines.whole_lines(stmt.span), stmt.span.start);
    out.comments_before(usize::MAX);
}

fn begin_loops(out: &mut Printer, scalarizer: &Scalarizer) {
    out.adopt(&scalarizer.indices);
    for (index, own) in scalarizer.indices.iter().zip(&scalarizer.space).rev() {
        let header =
            format!("{} {} = {}, {}", out.style.keyword("do"), index.name, own.lower, own.upper);
        out.begin(&header, "do");
    }
}

fn element(out: &mut Printer, expr: &Expr, edits: &[Edit]) -> String {
    let own = edits.iter().filter(|edit| expr.span.contains(edit.span)).cloned().collect();
    out.source(expr.span, &[], own)
}

fn print_element(out: &mut Printer, stmt: &Stmt, edits: &[Edit]) {
    let texts: Vec<_> = stmt.expressions().iter().map(|expr| element(out, expr, edits)).collect();
    let StmtKind::If { then, otherwise, .. } = &stmt.kind else {
        return out.assign(&texts[0], &texts[1]);
    };
    out.begin_if(&texts[0]);
    then.iter().for_each(|inner| print_element(out, inner, edits));
    if !otherwise.is_empty() {
        out.otherwise();
        otherwise.iter().for_each(|inner| print_element(out, inner, edits));
    }
    out.close();
}

/// `huge` is the extreme of an empty array of reals, but no start for one that holds only infinities.
fn start_from_first(out: &mut Printer, scalarizer: &Scalarizer, result: &str, term: &str) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let at_first = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        let own = scalarizer.indices.iter().position(|index| index.name == word);
        own.map_or(piece.to_owned(), |own| {
            format!("{}{}", grouped(scalarizer.space[own].lower.clone()), &piece[word.len()..])
        })
    };
    let first: String = term.split_inclusive(|c| !is_word(c)).map(at_first).collect();
    let runs = scalarizer.space.iter().map(|own| format!("{} >= {}", own.upper, own.lower));
    let runs = runs.reduce(|a, b| out.style.both(&a, &b));
    let test = runs.filter(|_| scalarizer.elements().is_none());
    test.iter().for_each(|test| out.begin_if(test));
    out.assign(result, &first);
    out.close_to(0);
}

/// Prints the first reduction of a whole array in an assignment as a loop before it.
fn reduction(out: &mut Printer, stmt: &Stmt) -> Option<Operator> {
    let (analysis, StmtKind::Assign { target, value, .. }) = (out.analysis, &stmt.kind) else {
        return None;
    };
    let mut scalarizer = Scalarizer::new(analysis, out.style, stmt)?;
    let (call, name, arguments) = reducing_call(value)?;
    let operator = match name {
        "sum" | "count" | "dot_product" => Operator::Add,
        "product" => Operator::Mul,
        "minval" => Operator::Min,
        _ => Operator::Max,
    };
    arguments.iter().try_for_each(|argument| scalarizer.array(argument))?;
    scalarizer.elements().is_none_or(|count| count >= FEWEST_ELEMENTS).then_some(())?;
    let tests = matches!(name, "count" | "any" | "all");
    let like = if tests { None } else { Some(common_type(analysis, arguments)?) };
    let is_whole = like.as_ref().is_none_or(|like| like.1 == TypeClass::Integer);

    begin_statement(out, stmt);
    let spelling = like.map(|(path, _)| out.type_of(&path)).unwrap_or_else(|| out.int());
    let result = out.name(&format!("{name}_so_far"), &spelling, None);
    let start = match operator {
        Operator::Mul => "1".to_owned(),
        Operator::Min => out.call("huge", &[&result]),
        Operator::Max if !tests => {
            format!("-{}{}", out.call("huge", &[&result]), if is_whole { " - 1" } else { "" })
        }
        _ => "0".to_owned(),
    };
    out.assign(&result, &start);
    let terms: Vec<_> =
        arguments.iter().map(|own| format!("({})", element(out, own, &scalarizer.edits))).collect();
    let is_magnitude =
        matches!(&arguments[0].kind, ExprKind::Call { name, intrinsic: true, .. } if name == "abs");
    if !is_whole && (operator == Operator::Min || operator == Operator::Max && !is_magnitude) {
        start_from_first(out, &scalarizer, &result, &terms[0]);
    }
    begin_loops(out, &scalarizer);
    if tests {
        out.begin_if(&if name == "all" {
            format!("{} {}", out.style.keyword(".not."), terms[0])
        } else {
            terms[0].clone()
        });
    }
    out.accumulate(&result, operator, &if tests { "1".to_owned() } else { terms.join("*") });
    out.close_to(0);
    let outcome = match name {
        "any" => format!("({result} > 0)"),
        "all" => format!("({result} == 0)"),
        _ => result,
    };
    out.replacements.insert(call.span, outcome);
    let [target, value] = [target, value].map(|side| out.expression(side));
    out.assign(&target, &value);
    Some(operator)
}

/// The outermost call that reduces its arguments whole, where it is evaluated just once.
fn reducing_call(expr: &Expr) -> Option<(&Expr, &str, &[Expr])> {
    match &expr.kind {
        ExprKind::Call { name, arguments, intrinsic: true } => {
            match (name.as_str(), arguments.len()) {
                ("sum" | "product" | "maxval" | "minval" | "count" | "any" | "all", 1)
                | ("dot_product", 2) => Some((expr, name, arguments)),
                _ if TYPE_KEEPING.contains(&name.as_str()) => {
                    arguments.iter().find_map(reducing_call)
                }
                _ => None,
            }
        }
        ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
            expr.children().into_iter().find_map(reducing_call)
        }
        _ => None,
    }
}

/// A variable whose type is that of the terms, since all their variables have it and no number in
/// them is wider.
fn common_type(analysis: &Analysis, terms: &[Expr]) -> Option<(String, TypeClass)> {
    let (mut pending, mut like, mut numbers): (Vec<_>, Option<&acctune_source::Symbol>, _) =
        (terms.iter().collect(), None, Vec::new());
    while let Some(expr) = pending.pop() {
        match (&expr.kind, expr.path()) {
            (_, Some(path)) => {
                let symbol = analysis.context.symbol(&path).filter(|symbol| symbol.declared)?;
                like.get_or_insert(symbol)
                    .type_spelling
                    .eq_ignore_ascii_case(&symbol.type_spelling)
                    .then_some(())?;
            }
            (ExprKind::Int(_) | ExprKind::Real(_), _) => numbers.push(expr),
            (ExprKind::Call { name, .. }, _) if !TYPE_KEEPING.contains(&name.as_str()) => {
                return None;
            }
            _ => pending.extend(expr.children()),
        }
    }
    let like = like.filter(|like| matches!(like.class, TypeClass::Integer | TypeClass::Real))?;
    let spelling = like.type_spelling.to_ascii_lowercase().replace(' ', "");
    let fits = |number: &&Expr| {
        let text = analysis.context.file.text(number.span).to_ascii_lowercase();
        let text = text.trim_matches(['(', ')']);
        let is_double =
            ["real(8)", "real(kind=8)", "real*8", "doubleprecision"].contains(&spelling.as_str());
        let has_kind = |kind: &str| {
            [format!("({kind})"), format!("={kind})")].iter().any(|end| spelling.ends_with(end))
        };
        text.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && (like.class == TypeClass::Real || matches!(number.kind, ExprKind::Int(_)))
            && text
                .split_once('_')
                .map_or(is_double || !text.contains(['d', 'q']), |(_, kind)| has_kind(kind))
    };
    numbers.iter().all(fits).then(|| (like.name.clone(), like.class))
}
