//! Faults of a region as it is written, each shown by the accesses that collide.

use acctune_source::{Construct, ObstacleKind, Stmt, StmtKind};

use super::access::{Access, Effect, Storage};
use super::facts::{LoopVerdict, VariableClass};
use super::findings::Analysis;
use super::race::{Race, RaceKind};
use super::reduction::Operator;
use super::stated::Grain;
use super::values::bit;

impl Analysis<'_> {
    /// The proven races, outermost loop first. Code that was not fully read has none.
    pub fn races(&self) -> Vec<Race> {
        let region = self.context.region;
        let unread = [ObstacleKind::Malformed, ObstacleKind::Unparsed];
        let mut jumps = false;
        region.walk(&mut |stmt: &Stmt| jumps |= stmt.kind == StmtKind::Goto);
        if jumps || region.obstacles.iter().any(|obstacle| unread.contains(&obstacle.kind)) {
            return Vec::new();
        }
        let mut races = Vec::new();
        for id in 0..self.loops.len() {
            races.extend(self.hidden_values(id));
            if self.is_partitioned(id) {
                races.extend(self.array_race(id));
                if region.construct == Construct::Parallel {
                    let variables = self.loops[id].variables.iter();
                    races.extend(variables.filter_map(|(root, class)| {
                        self.scalar_race(id, root, *class)
                            .or_else(|| self.shared_scratch(id, root, *class))
                    }));
                }
            }
        }
        races.extend(self.missing_barrier());
        let mut seen = Vec::new();
        races.retain(|race| {
            let key = (race.kind, race.conflict.first.span);
            let new = !seen.contains(&key);
            seen.push(key);
            new
        });
        races
    }

    fn array_race(&self, id: usize) -> Option<Race> {
        if !matches!(self.loops[id].verdict, LoopVerdict::Forbidden(_)) {
            return None;
        }
        let (write, other) = self.collision(id)?;
        let index = self.loops[id].index()?;
        let reduced = self.context.stated.reductions.keys().any(|name| *name == write.path);
        // A gang runs its iterations one by one, on its own copy of a private array.
        if reduced || write.storage == Storage::Private && self.loops[id].grains == [Grain::Gang] {
            return None;
        }
        let reason = format!("two iterations of the `{index}` loop use the same element");
        let conflict = self.conflict(&reason, write, Some(other));
        Some(if write.storage == Storage::Private {
            let cure = format!("put `private({})` on that loop", write.root);
            self.race(RaceKind::SharedScratch, id, conflict, cure)
        } else {
            let cure = format!("run the `{index}` loop sequentially");
            self.race(RaceKind::CarriedDependence, id, conflict, cure)
        })
    }

    /// Each iteration fills and uses an array, but the copy that it has belongs to a coarser level.
    fn shared_scratch(&self, id: usize, root: &str, class: VariableClass) -> Option<Race> {
        let facts = &self.loops[id];
        let lists = |&inner: &usize| self.lists_private(inner, root);
        let within =
            self.uses(root).filter(|a| a.storage == Storage::Private && a.loops.contains(&id));
        let write = within
            .clone()
            .find(|a| a.effect == Effect::Write && a.value_varies & bit(facts.depth) != 0)?;
        let shared = class == VariableClass::Private
            && facts.grains.iter().any(|&grain| grain != Grain::Gang)
            && !write.loops[facts.depth..].iter().any(lists)
            && !self.declares(id, root)
            && write.subscripts.iter().all(|s| self.atoms.mask_of(s) & bit(facts.depth) == 0);
        let read = within.clone().find(|access| !access.writes()).filter(|_| shared)?;
        let conflict = self.conflict(
            "the loop's threads share one copy of a scratch array",
            write,
            Some(read),
        );
        let cure = format!("put `private({root})` on the `{}` loop", facts.index()?);
        Some(self.race(RaceKind::SharedScratch, id, conflict, cure))
    }

    fn scalar_race(&self, id: usize, root: &str, class: VariableClass) -> Option<Race> {
        let facts = &self.loops[id];
        let stated = &self.context.stated;
        let within =
            self.uses(root).filter(|a| a.loops.contains(&id) && a.storage == Storage::Scalar);
        let write =
            within.clone().find(|access| access.effect == Effect::Write && !access.atomic)?;
        let read = within.clone().find(|access| !access.writes() && !access.hidden);
        let lists = |id: usize| {
            let header = self.loops[id].counted().and_then(|counted| stated.header(counted));
            header.is_some_and(|header| header.reductions.iter().any(|name| name == root))
        };
        let compiler = self.context.dialect.capabilities();
        let always = |access: &Access| access.guard <= facts.depth + 1 && !facts.skips;
        let private = format!("put `private({root})` on the `{}` loop", facts.index()?);
        match class {
            VariableClass::Reduction(operator) => {
                let on_construct =
                    self.context.region.directive.variables("reduction").any(|v| v.name == root);
                let enough = lists(id) || on_construct && facts.grains == [Grain::Gang];
                (!compiler.infers_reductions && !enough)
                    .then(|| self.missing_reduction(id, write, read, operator))
            }
            VariableClass::LiveOut
                if stated.mapped.contains(root) && !self.is_private_copy(write) =>
            {
                let reason = "a data clause makes all threads share one temporary";
                (read.is_some() && write.value_varies & bit(facts.depth) != 0).then(|| {
                    self.race(
                        RaceKind::SharedScalar,
                        id,
                        self.conflict(reason, write, read),
                        private,
                    )
                })
            }
            VariableClass::Private
                if compiler.shares_inner_reductions && facts.grains.contains(&Grain::Gang) =>
            {
                let reduced = |a: &&Access| a.writes() && a.loops.iter().any(|&inner| lists(inner));
                let update = within.clone().filter(reduced).find(|a| !self.is_private_copy(a))?;
                let reason =
                    "GCC gives all gangs one copy of a variable that only an inner loop reduces";
                Some(self.race(
                    RaceKind::SharedReduction,
                    id,
                    self.conflict(reason, write, Some(update)),
                    private,
                ))
            }
            VariableClass::Carried
                if !lists(id) && always(write) && write.loops.last() == Some(&id) =>
            {
                // Only the first access settles it: a conditional write before it may always run.
                let read = within
                    .clone()
                    .next()
                    .filter(|a| !a.writes() && always(a) && a.statement == write.statement)?;
                let reason = "a value passes from one iteration to the next";
                let cure = format!("run the `{}` loop sequentially", facts.index()?);
                let conflict = self.conflict(reason, write, Some(read));
                (!stated.reductions.contains_key(root))
                    .then(|| self.race(RaceKind::CarriedDependence, id, conflict, cure))
            }
            _ => None,
        }
    }

    fn missing_reduction(
        &self,
        id: usize,
        write: &Access,
        read: Option<&Access>,
        operator: Operator,
    ) -> Race {
        let operator = operator.spelling(self.context.fortran());
        let cure = format!("put `reduction({operator}:{})` on the loop", write.root);
        let conflict =
            self.conflict("the loop accumulates without a `reduction` clause", write, read);
        self.race(RaceKind::MissingReduction, id, conflict, cure)
    }

    fn hidden_values(&self, id: usize) -> Vec<Race> {
        let header =
            self.loops[id].counted().and_then(|counted| self.context.stated.header(counted));
        let hidden = |root: &String| {
            let body = self.loops[id].counted()?.body_span;
            let mut within =
                self.uses(root).filter(|a| a.loops.contains(&id) && body.contains(a.span));
            let read = within.next().filter(|first| !first.writes() && !first.hidden)?;
            let unset = within.all(|access| !access.writes());
            let reason = "`private` gives the loop an unset copy, which it reads";
            let cure = format!("take `{root}` out of the `private` clause");
            unset.then(|| {
                self.race(RaceKind::HiddenValue, id, self.conflict(reason, read, None), cure)
            })
        };
        header.iter().flat_map(|header| &header.private).filter_map(hidden).collect()
    }
}
