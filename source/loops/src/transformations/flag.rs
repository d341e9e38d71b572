//! Makes a reduction of a flag that a loop in `kernels` may set, as in `if (a[i] < 0) bad = 1`.
//!
//! The loop only notes that it would have, and the flag is set after it.

use acctune_source::{Construct, Expr, ExprKind, Stmt, StmtKind};
use acctune_steps::Step;

use crate::analysis::syntax::same;
use crate::analysis::{Access, Analysis, Operator, Storage, VariableClass};
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::nest::printer::Printer;
use crate::nest::reprint::Reprint;
use crate::transformation::{Findings, Transformation};

pub(super) struct Flag;

impl Transformation<Rewrite> for Flag {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let (mut out, mut line, mut done) = (Printer::new(analysis, draft), None, 0);
        let is_kernels = analysis.context.region.construct == Construct::Kernels;
        for (id, facts) in analysis.loops.iter().enumerate() {
            let is_fresh = is_kernels && facts.stmt.span.start >= done && facts.runs_to_its_end();
            let classes = facts.variables.iter().filter(|(_, class)| {
                matches!(class, VariableClass::LiveOut | VariableClass::Carried)
            });
            let flags: Vec<_> = classes
                .filter(|_| is_fresh)
                .filter_map(|(root, _)| stores(analysis, id, root))
                .collect();
            if flags.is_empty() || !out.replace_statement(facts.stmt) {
                continue;
            }
            let int = out.int();
            let mut hit = |stores: Vec<_>| (stores, out.define("is_set", &int, "0"));
            let hits = Hits(flags.into_iter().map(&mut hit).collect());
            out.statement(facts.stmt, &hits);
            for (stores, hit) in &hits.0 {
                out.begin_if(&out.differs(hit, "0"));
                out.statement(stores[0], &());
                out.close();
            }
            (line, done) = (line.or(Some(analysis.line(hits.0[0].0[0].span))), facts.stmt.span.end);
        }
        if let Some(rewrite) = line.and_then(|line| out.finish(Step::Flag { line })) {
            found.proven(rewrite);
        }
    }
}

/// The statements that set the scalar, if all give it one constant and the loop never reads it.
fn stores<'a>(analysis: &Analysis<'a>, id: usize, root: &str) -> Option<Vec<&'a Stmt>> {
    let (mut all, mut constant, mut alike) = (Vec::new(), None::<&Expr>, true);
    analysis.loops[id].stmt.walk(&mut |stmt| {
        if let StmtKind::Assign { target, op: None, value } = &stmt.kind
            && target.as_name() == Some(root)
        {
            let is_literal =
                matches!(value.kind, ExprKind::Int(_) | ExprKind::Bool(_) | ExprKind::Real(_));
            alike &= is_literal && same(constant.get_or_insert(value), value);
            all.push(stmt);
        }
    });
    let mut uses = analysis.uses(root).filter(|access| access.loops.contains(&id));
    let is_store = |access: &Access| {
        access.writes()
            && access.storage == Storage::Scalar
            && !access.atomic
            && all.iter().any(|stmt| stmt.span.contains(access.span))
    };
    (alike && !all.is_empty() && uses.all(is_store)).then_some(all)
}

/// The stores of each flag, and the variable that notes them.
struct Hits<'h>(Vec<(Vec<&'h Stmt>, String)>);

impl Reprint for Hits<'_> {
    fn instead(&self, out: &mut Printer, stmt: &Stmt) -> bool {
        let own =
            self.0.iter().find(|(stores, _)| stores.iter().any(|own| std::ptr::eq(*own, stmt)));
        own.inspect(|(_, hit)| out.accumulate(hit, Operator::BitOr, "1")).is_some()
    }
}
