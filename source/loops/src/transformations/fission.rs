//! Distributes a nest's statements over several copies of its loops, each a kernel of its own.
//!
//! Statements that only set temporaries belong to no copy. Each copy takes those that it needs, so
//! a scalar that crosses a cut is computed again on the far side.

use std::collections::BTreeSet;

use acctune_source::{Declarator, Edit, Expr, Span, Stmt, StmtKind};
use acctune_steps::{Step, sentences};

use crate::analysis::syntax::{are_apart, holds_loop, words};
use crate::analysis::{
    Access, Analysis, Conflict, Effect, Relation, Storage, VariableClass, common_depth,
};
use crate::nest::changes::{Fission, NestCopy};
use crate::nest::draft::Draft;
use crate::nest::limits::is_pinned;
use crate::transformation::{Findings, Transformation};
use crate::write::{defines_label, is_labelled, owns_lines};

/// The most cuts between plain statements that one list of statements is given.
const MOST_PLAIN_CUTS: usize = 6;

/// The most accesses that are compared in pairs for one cut.
const MOST_COMPARED: usize = 600;

/// A statement that goes into a copy whole.
struct Movable<'a> {
    stmt: &'a Stmt,
    /// Its place in the list that is cut; before or after all of that list for an outer statement.
    place: isize,
    floats: bool,
}

/// The statements of the loop `id`, and those beside the loops around it.
struct Cuttable<'a, 'b> {
    analysis: &'b Analysis<'a>,
    id: usize,
    units: Vec<Movable<'a>>,
    /// For each access, its unit; `None` in the headers of the loops that are copied.
    owners: Vec<Option<usize>>,
}

pub(super) struct Distribute;

impl Transformation<Fission> for Distribute {
    /// The fissions of the nest that is all of `analysis`, those that free a loop first.
    fn find(&self, analysis: &Analysis, _: &Draft, found: &mut Findings<Fission>) {
        let mut caches = false;
        analysis.body.iter().for_each(|s| {
            s.walk(&mut |inner| caches |= matches!(inner.kind, StmtKind::Directive(_)))
        });
        let unnamed = analysis.accesses.iter().any(|access| analysis.keeps_address(access));
        if caches
            || unnamed
            || is_pinned(analysis)
            || !matches!(analysis.body, [only] if only.as_loop().is_some())
        {
            return;
        }
        let lists: Vec<_> =
            (0..analysis.loops.len()).filter_map(|id| Cuttable::new(analysis, id)).collect();
        let mut seen = Vec::new();
        for frees_loop in [true, false] {
            for list in &lists {
                for proposal in list.proposals(frees_loop) {
                    let mut tries =
                        proposal.groupings.iter().map(|grouping| list.distribute(grouping));
                    let first = tries.next().expect("a proposal has a grouping");
                    match first
                        .or_else(|conflict| tries.find(Result::is_ok).unwrap_or(Err(conflict)))
                    {
                        Ok(members) if members.len() > 1 && !seen.contains(&members) => {
                            let copies = members.iter().map(|kept| list.piece(kept)).collect();
                            found.proven(Fission { step: proposal.step, frees_loop, copies });
                            seen.push(members);
                        }
                        Err(conflict) if frees_loop => {
                            found.unknown(sentences([&proposal.step]).concat(), *conflict)
                        }
                        _ => {}
                    }
                    if found.is_full() {
                        return;
                    }
                }
            }
        }
    }
}

struct Proposal {
    step: Step,
    /// The copy that each unit goes to. The first legal one is taken.
    groupings: Vec<Vec<usize>>,
}

impl<'a, 'b> Cuttable<'a, 'b> {
    fn new(analysis: &'b Analysis<'a>, id: usize) -> Option<Self> {
        let file = analysis.context.file;
        let own = &analysis.loops[id].counted().filter(|counted| counted.body.len() > 1)?.body;
        let mut units: Vec<_> = own
            .iter()
            .zip(0..)
            .map(|(stmt, place)| Movable { stmt, place, floats: false })
            .collect();
        let mut inner = id;
        loop {
            let facts = &analysis.loops[inner];
            let counted = facts.counted()?;
            if !facts.runs_to_its_end()
                || facts.skips
                || is_labelled(file, counted)
                || analysis.escape(inner, &counted.index).is_some()
            {
                return None;
            }
            let Some(parent) = facts.parent else { break };
            let list = &analysis.loops[parent].counted()?.body;
            let at = list.iter().position(|stmt| std::ptr::eq(stmt, facts.stmt))?;
            let beside = |stmts: &'a [Stmt], place| {
                stmts.iter().map(move |stmt| Movable { stmt, place, floats: false })
            };
            units = beside(&list[..at], -1)
                .chain(units)
                .chain(beside(&list[at + 1..], isize::MAX))
                .collect();
            if list.len() > 1 && !owns_lines(file, facts.stmt.full_span()) {
                return None;
            }
            inner = parent;
        }
        if !units.iter().all(|unit| owns_lines(file, unit.stmt.full_span()))
            || !are_apart(units.iter().map(|unit| unit.stmt))
        {
            return None;
        }
        let owner = |access: &Access| {
            let n = units
                .partition_point(|unit| unit.stmt.span.start <= access.span.start)
                .checked_sub(1)?;
            units[n].stmt.span.contains(access.span).then_some(n)
        };
        let owners: Vec<_> = analysis.accesses.iter().map(owner).collect();
        let mut list = Self { analysis, id, units, owners };
        for n in 0..list.units.len() {
            list.units[n].floats = list.is_repeatable(n);
        }
        Some(list)
    }

    fn accesses(&self) -> impl Iterator<Item = (&'b Access, Option<usize>)> + Clone {
        self.analysis.accesses.iter().zip(self.owners.iter().copied())
    }

    /// The unit only sets temporaries, from values that are the same whenever it runs.
    fn is_repeatable(&self, n: usize) -> bool {
        let (analysis, stmt) = (self.analysis, self.units[n].stmt);
        let harmless = |access: &Access| match access.storage {
            Storage::Scalar => {
                !access.writes() || !analysis.live.contains(&access.root) && !access.atomic
            }
            Storage::Private => access.effect == Effect::Declare,
            Storage::Shared => !access.writes() && analysis.is_steady(access),
        };
        let is_static = |declarator: &Declarator| {
            analysis.context.symbol(&declarator.name).is_some_and(|s| s.saved && !s.read_only)
        };
        !holds_loop(stmt)
            && !defines_label(analysis.context.file, stmt.span)
            && !matches!(&stmt.kind, StmtKind::Declaration(list) if list.iter().any(is_static))
            && !analysis.calls.iter().any(|call| stmt.span.contains(call.span))
            && self
                .accesses()
                .filter(|(_, owner)| *owner == Some(n))
                .all(|(access, _)| harmless(access))
    }

    fn proposals(&self, frees_loop: bool) -> Vec<Proposal> {
        let analysis = self.analysis;
        let index = analysis.loops[self.id].index().unwrap_or_default();
        let grouping = |group: &dyn Fn(isize) -> usize| {
            self.units.iter().map(|unit| group(unit.place)).collect::<Vec<_>>()
        };
        let own = self.units.iter().filter(|unit| (0..isize::MAX).contains(&unit.place));
        let line = |unit: &Movable| analysis.line(unit.stmt.span);
        if !frees_loop {
            let cuts: Vec<_> = own.filter(|unit| !unit.floats).skip(1).collect();
            // A parallel loop gains from a cut only by needing fewer registers, so a short one gets few.
            let worth = if analysis.loops[self.id].is_parallel() {
                analysis.inside(self.id).len() / 32
            } else {
                usize::MAX
            };
            let gap = cuts.len().div_ceil(worth.clamp(1, MOST_PLAIN_CUTS)).max(1);
            let spaced = cuts.iter().skip(gap / 2).step_by(gap);
            let cut = |unit: &&Movable| Proposal {
                step: Step::Split { index: index.to_owned(), line: line(unit) },
                groupings: vec![grouping(&|place| usize::from(place >= unit.place))],
            };
            return spaced.map(cut).collect();
        }
        let loops: Vec<_> = own.filter(|unit| unit.stmt.as_loop().is_some()).collect();
        let free = |unit: &&Movable| {
            let by = |groups: [usize; 3]| {
                grouping(&|place| groups[(place.cmp(&unit.place) as isize + 1) as usize])
            };
            Proposal {
                step: Step::FreeLoop { line: line(unit) },
                groupings: vec![by([1, 0, 1]), by([0, 1, 0]), by([0, 1, 2])],
            }
        };
        let mut proposals: Vec<_> = loops.iter().map(free).collect();
        if loops.len() > 1 {
            let rank = |place: isize| {
                loops
                    .iter()
                    .map(|unit| usize::from(unit.place < place) + usize::from(unit.place <= place))
                    .sum()
            };
            proposals.push(Proposal {
                step: Step::FreeAll {
                    index: index.to_owned(),
                    line: analysis.line(analysis.loops[self.id].stmt.span),
                },
                groupings: vec![grouping(&rank)],
            });
        }
        proposals
    }

    /// The statements of each copy, by their spans, or the conflict that forbids the grouping.
    fn distribute(&self, grouping: &[usize]) -> Result<Vec<BTreeSet<Span>>, Box<Conflict>> {
        let fixed = |n: &usize| !self.units[*n].floats;
        let groups: BTreeSet<usize> =
            (0..self.units.len()).filter(fixed).map(|n| grouping[n]).collect();
        if groups.len() < 2 {
            return Ok(Vec::new());
        }
        self.check_memory(grouping)?;
        let mut copies = Vec::new();
        for group in groups {
            let members =
                (0..self.units.len()).filter(fixed).filter(|&n| grouping[n] == group).collect();
            let members = self.with_temporaries(members)?;
            copies.push(members.into_iter().map(|n| self.units[n].stmt.span).collect());
        }
        Ok(copies)
    }

    /// The unit `n` declares a constant, a type or anything else that `user` needs without reading
    /// a value from it. `None` stands for the headers of the copied loops.
    fn is_needed_by(&self, n: usize, user: Option<usize>) -> bool {
        let (file, declaration) = (self.analysis.context.file, self.units[n].stmt);
        let StmtKind::Declaration(list) = &declaration.kind else { return false };
        let is_declared = |word: &str| list.iter().any(|declarator| declarator.name == word);
        let names = |stmt: &Stmt, text: Span| {
            let mentioned = |expr: &&Expr| list.iter().any(|own| expr.mentions(&own.name));
            text.start > declaration.span.start
                && (stmt.expressions().iter().any(mentioned)
                    || words(&file.text(text)).any(is_declared))
        };
        let mut found = list.is_empty();
        match user {
            Some(user) => self.units[user].stmt.walk(&mut |inner| {
                let leaf = inner.children().next().is_none();
                let at = inner.span.start;
                found |= names(inner, if leaf { inner.span } else { Span::new(at, at) });
            }),
            None => {
                let copied = (0..=self.id).filter(|&l| self.analysis.encloses(l, self.id));
                for facts in copied.map(|l| &self.analysis.loops[l]) {
                    found |= facts.counted().is_some_and(|own| names(facts.stmt, own.header));
                }
            }
        }
        found
    }

    /// Adds the units that set the temporaries which `members` read.
    fn with_temporaries(
        &self,
        mut members: BTreeSet<usize>,
    ) -> Result<BTreeSet<usize>, Box<Conflict>> {
        let analysis = self.analysis;
        // Under `async` one kernel could copy a scalar in before the last has copied it out.
        let late = analysis.context.region.directive.has("async");
        let pooled = |root: &str| {
            let class = analysis.loops[0].variables.get(root);
            let mut users = self.accesses().filter(|(a, _)| a.root == root).map(|(_, unit)| unit);
            let first = users.next();
            matches!(class, Some(VariableClass::Reduction(_) | VariableClass::Flag))
                && (!late
                    || analysis.context.stated.mapped.contains(root)
                    || users.all(|unit| Some(unit) == first))
        };
        let mut pending: Vec<_> = members.iter().copied().map(Some).chain([None]).collect();
        while let Some(unit) = pending.pop() {
            for source in (0..self.units.len()).filter(|&n| self.is_needed_by(n, unit)) {
                if !members.contains(&source) && !self.units[source].floats {
                    let reason = "a declaration would have to pass from one kernel to the next";
                    return Err(analysis.obstacle(reason, self.units[source].stmt.span).into());
                }
                pending.extend(members.insert(source).then_some(Some(source)));
            }
            for (access, _) in
                self.accesses().filter(|(a, owner)| *owner == unit && a.storage != Storage::Shared)
            {
                if pooled(&access.root) && analysis.live.contains(&access.root) {
                    continue;
                }
                if access.writes() && analysis.live.contains(&access.root) {
                    return Err(analysis
                        .conflict("its last value is needed after the loop", access, None)
                        .into());
                }
                let supplies = |write: &Access| {
                    let declares = write.effect == Effect::Declare
                        && write.position < access.position
                        && write.loops.len() <= common_depth(write, access);
                    declares || analysis.reaches(write, access)
                };
                for write in analysis.uses(&access.root).filter(|write| supplies(write)) {
                    let source = self.owners[analysis
                        .accesses
                        .partition_point(|other| other.position < write.position)];
                    let Some(source) = source.filter(|source| !members.contains(source)) else {
                        continue;
                    };
                    if !self.units[source].floats {
                        let reason = "a temporary would have to pass from one kernel to the next";
                        return Err(analysis.conflict(reason, write, Some(access)).into());
                    }
                    members.insert(source);
                    pending.push(Some(source));
                }
            }
        }
        Ok(members)
    }

    /// No access of a later copy may have come before one of an earlier copy that it conflicts with.
    fn check_memory(&self, grouping: &[usize]) -> Result<(), Box<Conflict>> {
        let analysis = self.analysis;
        let shared = || self.accesses().filter(|(access, _)| access.storage == Storage::Shared);
        if let Some((bound, _)) =
            shared().find(|(access, owner)| owner.is_none() && !analysis.is_steady(access))
        {
            return Err(analysis
                .conflict("the nest may change one of its own bounds", bound, None)
                .into());
        }
        let group =
            |owner: Option<usize>| owner.filter(|&n| !self.units[n].floats).map(|n| grouping[n]);
        let in_order = (0..self.units.len()).filter_map(|n| group(Some(n))).is_sorted();
        let all_parallel = (0..=self.id)
            .filter(|&l| analysis.encloses(l, self.id))
            .all(|l| analysis.loops[l].is_parallel());
        if in_order && all_parallel {
            return Ok(());
        }
        if let Some(call) = analysis.calls.first() {
            return Err(analysis
                .obstacle("what this reads and writes cannot be seen", call.span)
                .into());
        }
        let placed = || shared().filter_map(|(access, owner)| Some((access, group(owner)?)));
        if placed().count() > MOST_COMPARED {
            return Err(analysis
                .obstacle("it has too many accesses to compare", analysis.loops[0].stmt.span)
                .into());
        }
        for (early, first) in placed() {
            for (late, _) in placed()
                .filter(|(late, second)| *second > first && (early.writes() || late.writes()))
            {
                let common = common_depth(early, late);
                let carried =
                    (0..common).filter(|&depth| !analysis.loops[early.loops[depth]].is_parallel());
                let within = Relation { later: None, ..Relation::carried(common) };
                let mut relations = carried
                    .map(Relation::carried)
                    .chain((late.position < early.position).then_some(within));
                if relations.any(|relation| analysis.may_meet(late, early, relation)) {
                    let reason = "two accesses that may meet would trade places";
                    return Err(analysis.conflict(reason, late, Some(early)).into());
                }
            }
        }
        Ok(())
    }

    fn piece(&self, kept: &BTreeSet<Span>) -> NestCopy {
        let mut piece = NestCopy { body: self.analysis.body.to_vec(), edits: Vec::new() };
        self.prune(&mut piece.body[0], kept, &mut piece.edits);
        piece
    }

    /// Drops from a loop's body what is not kept, together with the comments above it.
    fn prune(&self, stmt: &mut Stmt, kept: &BTreeSet<Span>, edits: &mut Vec<Edit>) {
        let StmtKind::Loop(counted) = &mut stmt.kind else { return };
        let lines = &self.analysis.context.file.lines;
        let opening = counted.body_span.start.max(counted.header.end);
        let mut start = self.analysis.end_of_line(opening);
        counted.body.retain_mut(|inner| {
            let own = lines.whole_lines(inner.full_span());
            let above = std::mem::replace(&mut start, own.end).min(own.start);
            let keep = kept.iter().any(|span| inner.span.contains(*span));
            if !keep {
                edits.push(Edit::delete(Span::new(above, own.end)));
            } else if !kept.contains(&inner.span) {
                self.prune(inner, kept, edits);
            }
            keep
        });
    }
}
