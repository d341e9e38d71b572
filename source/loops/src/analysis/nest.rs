//! What is known about a nest of parallel loops as a whole.

use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{Construct, Expr, ExprKind, Loop, Region, Span, Stmt, StmtKind};

use super::access::{Access, Effect, Storage};
use super::conflict::Conflict;
use super::facts::{LoopFacts, LoopVerdict, VariableClass};
use super::findings::Analysis;
use super::stated::Grain;
use super::syntax::declaration_of_more;
use super::syntax::tight_child;

/// Tightly nested loops, each of which may run its iterations in any order.
#[derive(Clone, Debug)]
pub struct Nest<'a> {
    pub analysis: &'a Analysis<'a>,
    /// Indices into [`Analysis::loops`], outermost first. Never empty.
    pub loops: Vec<usize>,
}

/// Why something may not be done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub conflict: Conflict,
    /// It is known to be wrong, rather than not known to be right.
    pub proven: bool,
}

impl From<Conflict> for Objection {
    fn from(conflict: Conflict) -> Self {
        Self { conflict, proven: false }
    }
}

impl<'a> Nest<'a> {
    /// The nest that starts at `stmt`, as deep as it is parallel.
    pub fn at(analysis: &'a Analysis<'a>, stmt: &Stmt) -> Result<Self, Box<Objection>> {
        let unfit = |reason, span| Box::new(analysis.obstacle(reason, span).into());
        let first = analysis.id_of(stmt).filter(|_| stmt.as_loop().is_some());
        let first = first.ok_or_else(|| unfit("a statement is not a counted loop", stmt.span))?;
        let facts = &analysis.loops[first];
        if let Some(conflict) = facts.verdict.conflict() {
            let proven = matches!(facts.verdict, LoopVerdict::Forbidden(_));
            return Err(Box::new(Objection { conflict: conflict.clone(), proven }));
        }
        let redundant = analysis.context.region.construct == Construct::Parallel
            && !facts.grains.contains(&Grain::Gang);
        if redundant {
            return Err(unfit("a loop is not divided among the gangs", stmt.span));
        }
        if let Some(root) = unsettled(facts) {
            let write = analysis.inside(first).iter().find(|a| a.root == root && a.writes());
            let reason = "a variable is neither a temporary nor a reduction";
            return Err(unfit(reason, write.map_or(stmt.span, |write| write.span)));
        }
        if let Some(span) = declaration_of_more(analysis.context.file, std::slice::from_ref(stmt)) {
            return Err(unfit("a loop declares more than variables", span));
        }
        let inner = |&outer: &usize| {
            let child = tight_child(analysis.loops[outer].counted()?)?;
            let is_child =
                |facts: &LoopFacts| facts.counted().is_some_and(|l| std::ptr::eq(l, child));
            let id = analysis.loops.iter().position(is_child)?;
            let facts = &analysis.loops[id];
            (facts.is_parallel() && unsettled(facts).is_none()).then_some(id)
        };
        Ok(Self { analysis, loops: std::iter::successors(Some(first), inner).collect() })
    }

    pub fn region(&self) -> &'a Region {
        self.analysis.context.region
    }

    pub fn stmt(&self) -> &'a Stmt {
        self.analysis.loops[self.loops[0]].stmt
    }

    /// Its loops, outermost first.
    pub fn levels(&self) -> impl Iterator<Item = &'a Loop> + Clone {
        self.loops.iter().filter_map(|&id| self.analysis.loops[id].counted())
    }

    pub fn accesses(&self) -> &'a [Access] {
        self.analysis.inside(self.loops[0])
    }

    /// The temporaries and reductions, which are all the scalars and private arrays that it writes
    /// apart from its outermost index.
    pub fn variables(&self) -> &'a BTreeMap<String, VariableClass> {
        &self.analysis.loops[self.loops[0]].variables
    }

    /// Each iteration sets the variable before it reads it, and nothing else needs the value.
    pub fn is_temporary(&self, root: &str) -> bool {
        self.levels().any(|counted| counted.index == root)
            || self.variables().get(root) == Some(&VariableClass::Private)
    }

    /// The nest declares the variable before it first uses it.
    pub fn declares(&self, root: &str) -> bool {
        let declares_index = |access: &Access| {
            let own = access.loops.last().and_then(|&id| self.analysis.loops[id].counted());
            access.is_index && own.is_some_and(|counted| counted.declares_index)
        };
        let first = self.accesses().iter().find(|access| access.root == root);
        first.is_some_and(|first| first.effect == Effect::Declare || declares_index(first))
    }

    /// The variables whose new values outlive it.
    pub fn results(&self) -> BTreeSet<&'a str> {
        let lasts = |a: &&Access| a.storage == Storage::Shared || !self.is_temporary(&a.root);
        self.accesses().iter().filter(|a| a.writes()).filter(lasts).map(|a| &*a.root).collect()
    }

    /// A jump passes over the rest of an iteration of one of its first `depth` loops.
    pub fn skips(&self, depth: usize) -> bool {
        self.loops[..depth].iter().any(|&id| self.analysis.loops[id].skips)
    }

    pub fn calls(&self) -> bool {
        self.analysis.calls.iter().any(|call| call.loops.contains(&self.loops[0]))
    }

    /// Every reference to `array`, if in one iteration of the first `depth` loops they all mean one
    /// element.
    pub fn sole_element(&self, array: &str, depth: usize) -> Option<Vec<Span>> {
        let rank = self.region().symbol(array)?.rank;
        let mut accesses = self.accesses().iter().filter(|access| access.root == array);
        let first = accesses.clone().next()?;
        let steady = first.subscripts.iter().all(|s| self.analysis.atoms.mask_of(s) >> depth == 0);
        let alike = accesses.all(|own| {
            own.subscripts == first.subscripts
                && own.effect != Effect::MayWrite
                && !own.hidden
                && !own.rebased
        });
        let (mut spans, mut mentions, mut exposed) = (Vec::new(), 0, false);
        let mut visit = |part: &Expr| match &part.kind {
            ExprKind::Name { name, .. } => mentions += usize::from(name == array),
            ExprKind::Index { base, subscripts }
                if base.as_name() == Some(array) && subscripts.len() == rank =>
            {
                spans.push(part.span);
            }
            ExprKind::AddressOf(_) | ExprKind::Call { intrinsic: false, .. } => {
                exposed |= part.mentions(array)
            }
            _ => {}
        };
        let mut passed = false;
        self.stmt().walk(&mut |stmt| {
            passed |= matches!(stmt.kind, StmtKind::Call { .. });
            stmt.expressions().into_iter().for_each(|expr| expr.walk(&mut visit));
        });
        (steady && alike && mentions == spans.len() && !exposed && !passed).then_some(spans)
    }
}

/// A variable that the loop writes, whose value may depend on the order of its iterations.
fn unsettled<'f>(facts: &'f LoopFacts) -> Option<&'f str> {
    let settled = |class| matches!(class, VariableClass::Private | VariableClass::Reduction(_));
    facts.variables.iter().find(|(_, class)| !settled(**class)).map(|(root, _)| root.as_str())
}
