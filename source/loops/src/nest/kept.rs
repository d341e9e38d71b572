//! A sequential loop that works on scalars in the place of the fixed elements that it updates.

use acctune_source::{Expr, StmtKind};

use super::elements::{is_fixed, mentions, neutral};
use super::printer::Printer;
use super::run::Run;
use crate::analysis::syntax::same;
use crate::analysis::{Access, Analysis, Operator, Relation, Storage, accumulation, flatten};

pub(crate) struct Kept<'k> {
    pub id: usize,
    elements: Vec<Element<'k>>,
    /// That the loop runs at all, where an element may be touched only then.
    runs: Option<String>,
}

struct Element<'k> {
    target: &'k Expr,
    mentions: Vec<&'k Expr>,
    scalar: String,
    /// The loop may never touch it, so the scalar only gathers what this operator is to fold in.
    gathered: Option<Operator>,
}

impl<'k> Kept<'k> {
    pub fn of(out: &mut Printer<'k>, id: usize) -> Option<Self> {
        let (analysis, facts) = (out.analysis, &out.analysis.loops[id]);
        let counted =
            facts.counted().filter(|_| !facts.is_parallel() && facts.runs_to_its_end())?;
        // A parallel loop inside would need a clause for the scalar.
        let is_plain =
            |inner: usize| !analysis.encloses(id, inner) || !analysis.loops[inner].is_parallel();
        let unseen = analysis.calls.iter().any(|call| call.loops.contains(&id));
        (!unseen
            && !facts.skips
            && analysis.escape(id, &counted.index).is_none()
            && (id..analysis.loops.len()).all(is_plain))
        .then_some(())?;
        let mut assignments = Vec::new();
        facts.stmt.walk(&mut |stmt| {
            if let StmtKind::Assign { target, op, value } = &stmt.kind {
                assignments.push((
                    stmt,
                    target,
                    accumulation(analysis.context.region, target, *op, value),
                ));
            }
        });
        let (mut elements, mut runs) = (Vec::<Element>::new(), None);
        for &(_, target, _) in &assignments {
            let is_new = elements.iter().all(|element| !same(element.target, target));
            let Some(mentions) = mentions(facts.stmt, target).filter(|_| is_new) else { continue };
            let (Some(path), true) = (target.path(), is_alone(analysis, id, target, &mentions))
            else {
                continue;
            };
            let own = || assignments.iter().filter(|(_, other, _)| same(other, target));
            let always = own().any(|(stmt, ..)| {
                flatten(&counted.body).iter().any(|top| std::ptr::eq(*top, *stmt))
            });
            let operator =
                own().map(|(.., operator)| *operator).reduce(|a, b| a.filter(|_| a == b)).flatten();
            let only_folds = mentions
                .iter()
                .all(|mention| own().any(|(stmt, ..)| stmt.span.contains(mention.span)));
            let gathered =
                operator.filter(|&operator| !always && only_folds && neutral(operator).is_some());
            if gathered.is_none() && !always || analysis.type_of(&path).is_none() {
                continue;
            }
            if always && !analysis.surely_runs(id) && !is_set_just_before(analysis, id, target) {
                let Some(run) = Run::of(out, id) else { continue };
                runs = Some(run.runs());
            }
            let spelling = out.type_of(&path);
            let scalar = out.name(&format!("{path}_kept"), &spelling, None);
            elements.push(Element { target, mentions, scalar, gathered });
        }
        (!elements.is_empty()).then_some(Self { id, elements, runs })
    }

    pub fn names(&self) -> Vec<String> {
        self.elements.iter().map(|element| element.scalar.clone()).collect()
    }

    /// Some sum is rounded in another order.
    pub fn reorders(&self) -> bool {
        self.elements.iter().any(|element| element.gathered.is_some())
    }

    /// Prints the loop by `print_loop`, between loading the scalars and storing them.
    pub fn print(&self, out: &mut Printer, print_loop: &dyn Fn(&mut Printer)) {
        let depth = out.depth();
        self.runs.iter().for_each(|test| out.begin_if(test));
        let texts: Vec<_> = self.elements.iter().map(|own| out.expression(own.target)).collect();
        for (own, text) in self.elements.iter().zip(&texts) {
            out.declare(&own.scalar, Some(own.gathered.and_then(neutral).unwrap_or(text)));
            out.replacements.extend(own.mentions.iter().map(|at| (at.span, own.scalar.clone())));
        }
        print_loop(out);
        out.replacements.clear();
        for (own, text) in self.elements.iter().zip(&texts) {
            match own.gathered.and_then(|operator| Some((operator, neutral(operator)?))) {
                None => out.assign(text, &own.scalar),
                Some((operator, start)) => {
                    out.begin_if(&out.differs(&own.scalar, start));
                    out.accumulate(text, operator, &own.scalar);
                    out.close();
                }
            }
        }
        out.close_to(depth);
    }
}

/// The target is one element of shared memory, which the loop reads too, and touches only at its
/// `mentions`.
fn is_alone(analysis: &Analysis, id: usize, target: &Expr, mentions: &[&Expr]) -> bool {
    let inside = analysis.inside(id);
    let is_own = |access: &Access| {
        Some(&access.path) == target.path().as_ref()
            && mentions.iter().any(|own| own.span == access.span)
    };
    let Some(write) = inside.iter().find(|access| access.writes() && is_own(access)) else {
        return false;
    };
    let within = Relation { later: None, ..Relation::carried(analysis.loops[id].depth) };
    let header = analysis.loops[id].counted().map(|counted| counted.header);
    let is_volatile = analysis.context.symbol(&write.path).is_some_and(|symbol| symbol.volatile);
    write.storage == Storage::Shared
        && !is_volatile
        && is_fixed(analysis, id, target)
        && inside.iter().any(|access| !access.writes() && is_own(access))
        && inside.iter().all(|other| match is_own(other) {
            true => {
                !other.atomic
                    && !other.hidden
                    && !header.is_some_and(|own| own.contains(other.span))
            }
            false => !analysis.may_meet(write, other, within),
        })
}

/// The statement before the loop stores the same element, so it is there to be touched.
fn is_set_just_before(analysis: &Analysis, id: usize, target: &Expr) -> bool {
    let facts = &analysis.loops[id];
    let parent = facts.parent.and_then(|parent| analysis.loops[parent].counted());
    flatten(parent.map_or(analysis.body, |parent| &parent.body)).windows(2).any(|pair| {
        std::ptr::eq(pair[1], facts.stmt)
            && matches!(&pair[0].kind, StmtKind::Assign { target: own, .. } if same(own, target))
    })
}
