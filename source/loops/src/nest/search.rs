//! A search for the least or greatest value and its place, and the text that its rewrites share.
//!
//! Every rewrite keeps which of equal values wins: the first under `<` and `>`, the last under `<=` and
//! `>=`. The starting value can win too, and then the place is left as it was.

use acctune_source::{
    BinaryOp, Edit, Expr, ExprKind, Language, SourceFile, Span, Stmt, StmtKind, TypeClass,
};

use super::clauses::Needs;
use super::inner::SequentialLoop;
use crate::analysis::syntax::{are_apart, bounds, excerpt, is_integer};
use crate::analysis::{Access, List, Operator, Storage, VariableClass, chosen, flatten};
use crate::write::{Temporary, edited, owns_lines};

/// `if (value < best) { best = value; place = index; }`.
pub(crate) struct Search<'a, 'b, 'c> {
    pub sequential: &'c SequentialLoop<'a, 'b>,
    test: &'a Stmt,
    pub value: &'a Expr,
    pub target: &'a Expr,
    /// The target as it is spelt.
    pub best: String,
    operator: Operator,
    /// Of equal values.
    pub first_wins: bool,
    /// The assignments that record the place.
    records: Vec<&'a Stmt>,
    pub needs: Needs,
    /// The index of the winner, and the value that the search started from.
    pub at: Temporary,
    pub start: Temporary,
}

/// A search as two loops that each reduce.
pub(crate) struct Passes {
    /// The clauses and the text of each loop.
    pub loops: [(Needs, Vec<u8>); 2],
    /// The statements before, between and after them.
    pub around: [String; 3],
    pub temporaries: Vec<Temporary>,
}

impl<'a, 'b, 'c> Search<'a, 'b, 'c> {
    pub fn of(sequential: &'c SequentialLoop<'a, 'b>) -> Option<Self> {
        flatten(&sequential.counted.body).into_iter().find_map(|stmt| Self::new(sequential, stmt))
    }

    /// The same inside a parallel loop, each iteration of which has a best value of its own.
    pub fn inner(sequential: &'c SequentialLoop<'a, 'b>) -> Option<Self> {
        let search = Self::of(sequential)?;
        let class = sequential.analysis.loops[0].variables.get(search.target.as_name()?);
        (class == Some(&VariableClass::Private)).then_some(search)
    }

    /// What the statements around the two passes use.
    pub fn host_spans(&self) -> Vec<Span> {
        self.records
            .iter()
            .map(|stmt| stmt.span)
            .chain([self.target.span, self.sequential.counted.header])
            .collect()
    }

    fn new(sequential: &'c SequentialLoop<'a, 'b>, test: &'a Stmt) -> Option<Self> {
        let SequentialLoop { analysis, id, counted, .. } = *sequential;
        let file = analysis.context.file;
        let StmtKind::If { condition, then, otherwise } = &test.kind else { return None };
        let ExprKind::Binary { op, .. } = &condition.kind else { return None };
        let assignment = |stmt: &'a Stmt| match &stmt.kind {
            StmtKind::Assign { target, op: None, value } => Some((stmt, target, value)),
            _ => None,
        };
        let mut assignments: Vec<_> =
            flatten(then).into_iter().map(assignment).collect::<Option<_>>()?;
        let n = assignments
            .iter()
            .position(|(_, target, value)| chosen(condition, value, target).is_some())?;
        let (_, target, value) = assignments.remove(n);
        let best = target.as_name().filter(|best| !value.mentions(best))?;
        let changes = |name: &str| analysis.loops[id].variables.contains_key(name);
        let steady = |expr: &Expr| {
            let mut steady = true;
            expr.walk(&mut |part| steady &= !part.as_name().is_some_and(changes));
            steady
        };
        let inside = analysis.inside(id);
        // What records the place is used nowhere else in the loop, and depends on the index alone.
        let records = |(_, target, value): &(&Stmt, &Expr, &Expr)| {
            let write = inside.iter().find(|access| access.writes() && access.span == target.span);
            let alone = |write: &Access| {
                inside
                    .iter()
                    .all(|other| std::ptr::eq(other, write) || !analysis.may_overlap(write, other))
            };
            let fixed =
                target.as_name().is_some() || steady(target) && !target.mentions(&counted.index);
            write.is_some_and(alone)
                && fixed
                && steady(value)
                && target.span.end <= value.span.start
        };
        let recorded =
            |access: &Access| assignments.iter().any(|(_, target, _)| target.span == access.span);
        let first_wins = matches!(op, BinaryOp::Lt | BinaryOp::Gt);
        let sound = otherwise.is_empty()
            && !assignments.is_empty()
            && are_apart(flatten(then))
            && are_apart(flatten(&counted.body))
            && assignments.iter().all(records)
            && inside.iter().filter(|access| access.root == best).count() == 2
            && inside.iter().all(|access| {
                access.storage != Storage::Shared || !access.writes() || recorded(access)
            })
            && is_stored_exactly(sequential, value, best)
            && counted.constant_step() == Some(1)
            && counted.start.span.end <= counted.limit.span.start
            && bounds(counted).all(|bound| steady(bound) && bound.span != counted.header)
            && if first_wins { analysis.has_room_above(id) } else { analysis.has_room_below(id) }
            && analysis.name_in(List::Reduction(chosen(condition, value, target)?), best).is_some()
            && (counted.declares_index
                || analysis.name_in(List::Private, &counted.index).is_some())
            && target.span.end <= value.span.start
            && can_be_reprinted(sequential, test)
            && owns_lines(file, test.span)
            && ["min", "max"].iter().all(|name| analysis.may_call(name));
        let handled = |root: &str| {
            root == best || assignments.iter().any(|(_, target, _)| target.as_name() == Some(root))
        };
        sound.then_some(())?;
        Some(Self {
            sequential,
            test,
            value,
            target,
            best: analysis.spelling(best)?,
            operator: chosen(condition, value, target)?,
            first_wins,
            needs: sequential.needs(handled)?,
            records: assignments.iter().map(|(stmt, _, _)| *stmt).collect(),
            at: sequential.temporary(&format!("{best}_at"), &counted.index, None)?,
            start: sequential.temporary(&format!("{best}_before"), best, None)?,
        })
    }

    pub fn text(&self, span: Span) -> String {
        let text = excerpt(self.sequential.analysis.context.file, span);
        if self.sequential.style.fortran() { text.replace('&', "") } else { text }
    }

    /// An operand, in parentheses unless it is a name or a number.
    pub fn operand(&self, expr: &Expr) -> String {
        let simple = matches!(expr.kind, ExprKind::Int(_)) || expr.path().is_some();
        if simple { self.text(expr.span) } else { format!("({})", self.text(expr.span)) }
    }

    /// A value of `at` that no iteration has, and that loses every tie.
    pub fn nowhere(&self) -> String {
        let SequentialLoop { analysis, style, id, counted, .. } = *self.sequential;
        // The sum has the bound's type, which may be narrower than the index's.
        let one = |bound| match analysis.context.integer_type(bound).map(|it| it.bits) {
            _ if analysis.index_type(id).bits <= 32 => "1",
            Some(64..) => "1",
            _ if style.fortran() => "1_8",
            _ => "1L",
        };
        match (self.first_wins, counted.inclusive, &counted.start.kind) {
            (true, true, _) => {
                format!("{} + {}", self.operand(&counted.limit), one(&counted.limit))
            }
            (true, false, _) => self.operand(&counted.limit),
            (false, _, ExprKind::Int(first))
                if self.text(counted.start.span) == first.to_string() =>
            {
                (first - 1).to_string()
            }
            (false, _, _) => format!("{} - {}", self.operand(&counted.start), one(&counted.start)),
        }
    }

    /// `a` is a better value than `b`.
    pub fn beats(&self, a: &str, b: &str) -> String {
        format!("{a} {} {b}", if self.operator == Operator::Min { '<' } else { '>' })
    }

    /// `a` is the index that wins a tie with `b`.
    pub fn precedes(&self, a: &str, b: &str) -> String {
        format!("{a} {} {b}", if self.first_wins { '<' } else { '>' })
    }

    /// The loop, with `test` in place of its own and with `more` edits.
    pub fn with_test(&self, test: String, more: Vec<Edit>) -> Vec<u8> {
        let file = self.sequential.analysis.context.file;
        let lines = file.lines.whole_lines(self.test.span);
        let mut text = Vec::new();
        for line in file.slice(lines).split_inclusive(|&byte| byte == b'\n') {
            if let Some(at) = comment_start(file, line) {
                let indent = if at == 0 { "" } else { self.test_indent() };
                text.extend([indent.as_bytes(), &line[at..]].concat());
            }
        }
        text.extend(test.into_bytes());
        let edits = [vec![Edit::replace(lines, text)], more].concat();
        edited(file, self.sequential.lines, &edits)
    }

    pub fn test_indent(&self) -> &str {
        self.sequential.analysis.context.file.indent_at(self.test.span.start)
    }

    pub fn condition(&self) -> String {
        self.text(self.test.expressions()[0].span)
    }

    /// Records the winner's place, if `also` holds and some iteration won.
    pub fn conclusion(&self, also: Option<String>) -> String {
        let (file, style) = (self.sequential.analysis.context.file, self.sequential.style);
        let record = |stmt: &&Stmt| {
            let mut edits = Vec::new();
            for expr in stmt.expressions() {
                expr.walk(&mut |part| {
                    let is_index = part.as_name() == Some(&self.sequential.counted.index);
                    edits.extend(is_index.then(|| Edit::replace(part.span, self.at.name.clone())));
                });
            }
            edits.dedup();
            let text = String::from_utf8_lossy(&edited(file, stmt.span, &edits)).into_owned();
            let words: Vec<_> =
                text.split_whitespace().filter(|word| !style.fortran() || *word != "&").collect();
            words.join(" ").trim_end_matches(';').to_owned()
        };
        let found = self.precedes(&self.at.name, &self.nowhere());
        let condition = also.map_or(found.clone(), |also| style.both(&also, &found));
        style.conditional(
            self.sequential.indent,
            &condition,
            &self.records.iter().map(record).collect::<Vec<_>>(),
        )
    }

    /// One reduction finds the value, and a second the winning index among those that have it.
    pub fn passes(&self) -> Passes {
        self.passes_with(Default::default())
    }

    /// The same, with more edits to each loop.
    pub fn passes_with(&self, [to_first, to_second]: [Vec<Edit>; 2]) -> Passes {
        let SequentialLoop { style, indent, counted, .. } = *self.sequential;
        let (best, at, value) = (&self.best, &self.at.name, self.text(self.value.span));
        let (indent_of_test, index) = (self.test_indent(), &counted.index);
        let pass = |operator: Operator, name: &str, test: String, edits: Vec<Edit>| {
            let needs = Needs {
                reductions: [(operator, vec![name.to_owned()])].into(),
                private: self.needs.private.clone(),
            };
            (needs, self.with_test(test, edits))
        };
        let equal = format!("{} == {best}", self.operand(self.value));
        let by_index = if self.first_wins { Operator::Min } else { Operator::Max };
        let start = self.first_wins.then_some(&self.start);
        // One instruction, where a test and an assignment are two.
        let intrinsic = |operator, kept: &str, new: &str| {
            let name = if operator == Operator::Min { "min" } else { "max" };
            style.fortran().then(|| style.clause(name, format!("{kept}, {new}")))
        };
        // The test passes over a NaN, which `min` and `max` may return.
        let whole = is_integer(self.target, self.sequential.analysis.context.region);
        let find_value = match intrinsic(self.operator, best, &value).filter(|_| whole) {
            Some(call) => style.assignment(indent_of_test, best, &call),
            None => {
                style.conditional(indent_of_test, &self.condition(), &[format!("{best} = {value}")])
            }
        };
        let (ties, place) = match intrinsic(by_index, at, index) {
            Some(call) => (equal, call),
            None => (style.both(&equal, &self.precedes(index, at)), index.clone()),
        };
        Passes {
            loops: [
                pass(self.operator, self.target.as_name().unwrap_or(best), find_value, to_first),
                pass(
                    by_index,
                    at,
                    style.conditional(indent_of_test, &ties, &[format!("{at} = {place}")]),
                    to_second,
                ),
            ],
            around: [
                start.map(|start| style.assignment(indent, &start.name, best)).unwrap_or_default(),
                style.assignment(indent, at, &self.nowhere()),
                self.conclusion(start.map(|start| self.beats(best, &start.name))),
            ],
            temporaries: [&self.at].into_iter().chain(start).cloned().collect(),
        }
    }
}

fn comment_start(file: &SourceFile, line: &[u8]) -> Option<usize> {
    match file.language {
        Language::FortranFixed if line.first().is_some_and(|first| b"cC*".contains(first)) => {
            Some(0)
        }
        Language::FortranFixed | Language::FortranFree => {
            line.iter().position(|&byte| byte == b'!')
        }
        Language::C | Language::Cpp => {
            line.windows(2).position(|pair| pair == b"//" || pair == b"/*")
        }
    }
}

/// Its expressions can be put on one line, the index can be replaced in them, and its comments
/// can be lifted out line by line.
fn can_be_reprinted(sequential: &SequentialLoop, test: &Stmt) -> bool {
    let (file, index) = (sequential.analysis.context.file, &sequential.counted.index);
    let joinable = |span: Span| {
        let text = file.slice(span);
        !text.contains(&b'\n')
            || file.language != Language::FortranFixed && comment_start(file, text).is_none()
    };
    let mut fit = bounds(sequential.counted).all(|bound| joinable(bound.span));
    test.walk(&mut |stmt| {
        fit &= !matches!(stmt.kind, StmtKind::Assign { .. }) || joinable(stmt.span);
        for expr in stmt.expressions() {
            fit &= joinable(expr.span);
            let is_record = !std::ptr::eq(stmt, test);
            expr.walk(&mut |part| {
                fit &= !is_record
                    || part.as_name() != Some(index)
                    || file.text(part.span).eq_ignore_ascii_case(index)
            });
        }
    });
    let text = file.text(file.lines.whole_lines(test.span));
    fit && text.lines().all(|line| {
        !line.contains("/*") || line.trim_end().ends_with("*/") && line.matches("/*").count() == 1
    })
}

/// Storing `value` in `best` does not round it, so the two compare equal afterwards.
fn is_stored_exactly(sequential: &SequentialLoop, value: &Expr, best: &str) -> bool {
    let context = &sequential.analysis.context;
    let Some(symbol) = context.symbol(best) else { return false };
    let widest = !context.fortran() && symbol.type_spelling == "double";
    match &value.kind {
        ExprKind::Int(_) => symbol
            .integer
            .zip(context.integer_type(value))
            .is_none_or(|(own, it)| it.bits <= own.bits.max(32) && (it.signed || !own.signed)),
        ExprKind::Real(_) => widest,
        ExprKind::Unary { .. } | ExprKind::Binary { .. }
            if symbol.integer.is_some_and(|own| own.bits < 32) =>
        {
            false
        }
        ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
            value.children().into_iter().all(|part| is_stored_exactly(sequential, part, best))
        }
        ExprKind::Call { name, arguments, intrinsic: true } => {
            let generic = ["abs", "sqrt", "min", "max"].contains(&name.as_str())
                && (context.fortran() || symbol.class == TypeClass::Integer);
            let own = ["fabsf", "sqrtf", "hypotf"].contains(&name.as_str())
                || widest && ["fabs", "sqrt", "hypot"].contains(&name.as_str());
            (generic || own && symbol.class == TypeClass::Real)
                && arguments.iter().all(|part| is_stored_exactly(sequential, part, best))
        }
        _ => value.path().and_then(|path| context.symbol(&path)).is_some_and(|other| {
            other.type_spelling.eq_ignore_ascii_case(&symbol.type_spelling)
                || symbol.class == TypeClass::Real && is_integer(value, context.region) && widest
        }),
    }
}
