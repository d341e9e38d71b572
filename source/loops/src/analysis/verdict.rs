//! Whether each loop may run in parallel.

use std::collections::BTreeSet;

use acctune_source::Construct;

use super::access::{Access, Call, Effect, Reach, Storage};
use super::conflict::Conflict;
use super::dependence::Relation;
use super::facts::{LoopVerdict, VariableClass};
use super::findings::Analysis;
use super::poly::Poly;
use super::stated::Promise;
use super::values::bit;

impl Analysis<'_> {
    pub(super) fn judge(&self, id: usize) -> LoopVerdict {
        let facts = &self.loops[id];
        let (Some(index), true) = (facts.index(), facts.countable) else {
            let reason = "the number of iterations is not known when the loop starts";
            return LoopVerdict::Unknown(self.obstacle(reason, facts.stmt.span));
        };
        if let Some(span) = facts.left_at {
            return LoopVerdict::Forbidden(self.obstacle("control may leave the loop early", span));
        }
        let last_value = "its last value is needed after the loop";
        if let Some((write, read)) = self.escape(id, index) {
            return LoopVerdict::Unknown(self.conflict(last_value, write, read));
        }
        for (root, class) in &facts.variables {
            let mut writes = self.uses(root).filter(|a| a.writes() && a.loops.contains(&id));
            let Some(write) = writes.next().filter(|write| write.storage == Storage::Scalar) else {
                continue;
            };
            let conflict = match (class, self.escape(id, root)) {
                (VariableClass::LiveOut, Some((write, read))) => {
                    self.conflict(last_value, write, read)
                }
                (VariableClass::Carried, _) => {
                    let reason = "a value passes from one iteration to the next";
                    self.conflict(reason, write, self.exposed(id, root))
                }
                _ => continue,
            };
            let certain = write.effect == Effect::Write && write.guard <= facts.depth + 1;
            return if certain {
                LoopVerdict::Forbidden(conflict)
            } else {
                LoopVerdict::Unknown(conflict)
            };
        }
        let vouched = self.context.derived && facts.promise == Promise::Independent;
        if let Some((write, other)) = (!vouched).then(|| self.collision(id)).flatten() {
            let reason = "two iterations use the same element";
            return LoopVerdict::Forbidden(self.conflict(reason, write, Some(other)));
        }
        let doubt = match facts.promise {
            Promise::Independent if vouched => None,
            Promise::Independent => self.common_scratch(id),
            Promise::Hint | Promise::None => self.doubt_about(id, Relation::carried(facts.depth)),
        };
        let unfit = || Some(self.obstacle(facts.unfit?, facts.stmt.span));
        match doubt.or_else(unfit).or_else(|| self.lacks_a_clause(id)) {
            Some(conflict) => LoopVerdict::Unknown(conflict),
            None if facts.promise == Promise::Independent => LoopVerdict::Promised,
            None => LoopVerdict::Proven,
        }
    }

    /// The accesses in a loop to memory that its iterations share.
    fn contested<'s>(&'s self, id: usize) -> Vec<&'s Access> {
        let shared = |access: &&Access| match access.storage {
            Storage::Scalar => false,
            Storage::Private => {
                self.loops[id].variables.get(&access.root) != Some(&VariableClass::Private)
            }
            Storage::Shared => true,
        };
        // Unrolled code repeats its references, and each pair of them costs a proof.
        let mut seen = BTreeSet::new();
        let distinct = |a: &&'s Access| {
            seen.insert((
                &a.path,
                &a.subscripts,
                a.loops.last(),
                a.effect as u8,
                a.guard,
                (a.atomic, a.atomic_update),
                a.aim.as_ref().map(|aim| aim.declaration),
                a.value_varies,
            ))
        };
        self.inside(id).iter().filter(shared).filter(distinct).collect()
    }

    /// A write and another access that surely hit one element in different iterations.
    pub(super) fn collision(&self, id: usize) -> Option<(&Access, &Access)> {
        let depth = self.loops[id].depth;
        let accesses = self.contested(id);
        let certain = |access: &&&Access| access.effect != Effect::MayWrite && !access.atomic;
        // Under a promise, iterations that all store one value in one place do no harm.
        let harmless = |write: &Access| {
            self.loops[id].promise == Promise::Independent
                && write.value_varies & bit(depth) == 0
                && write.subscripts.iter().all(|s| self.atoms.mask_of(s) & bit(depth) == 0)
        };
        let writes =
            accesses.iter().filter(|a| a.effect == Effect::Write && !a.atomic && !harmless(a));
        writes.into_iter().find_map(|&write| {
            let others =
                accesses.iter().filter(certain).filter(|other| other.path == write.path).copied();
            let reads = others.clone().filter(|other| !other.writes());
            let mut others = reads.chain(others.filter(|other| other.writes()));
            others.find(|other| self.witness(write, other, depth)).map(|other| (write, other))
        })
    }

    /// Something in the loop that cannot be proven free of dependences under `relation`.
    pub fn doubt_about(&self, id: usize, relation: Relation) -> Option<Conflict> {
        // What a call only reads is among the accesses; what it writes may lie beyond them.
        let hides = |call: &&Call| call.loops.contains(&id) && call.reach == Reach::Anything;
        if let Some(call) = self.calls.iter().find(hides) {
            return Some(self.obstacle("what this reads and writes cannot be seen", call.span));
        }
        let accesses = self.contested(id);
        accesses.iter().filter(|access| access.writes()).find_map(|write| {
            let meets = |other: &&&Access| {
                let commute = write.atomic_update.is_some()
                    && (&write.path, write.atomic_update) == (&other.path, other.atomic_update);
                !commute
                    && (self.may_meet(write, other, relation)
                        || !other.writes() && self.may_meet(other, write, relation))
            };
            accesses.iter().find(meets).map(|other| self.doubt(write, other))
        })
    }

    /// Elements that every iteration may set and then use. A compiler that runs `kernels` on one
    /// thread, as GCC mostly does, never shows the author that `independent` is untrue of them.
    fn common_scratch(&self, id: usize) -> Option<Conflict> {
        let facts = &self.loops[id];
        let still = |poly: &Poly| self.atoms.mask_of(poly) & bit(facts.depth) == 0;
        let sweeps_alike = |&inner: &usize| {
            let range = &self.loops[inner].range;
            [&range.low, &range.high].into_iter().all(|end| end.as_ref().is_some_and(still))
        };
        let kernels = self.context.region.construct == Construct::Kernels;
        let plain =
            |a: &&Access| kernels && a.storage == Storage::Shared && !a.atomic && !a.rebased;
        let mut writes = self.inside(id).iter().filter(plain).filter(|write| {
            write.effect == Effect::Write
                && write.value_varies & bit(facts.depth) != 0
                && write.subscripts.iter().all(still)
                && write.loops[facts.depth + 1..].iter().all(sweeps_alike)
        });
        writes.find_map(|write| {
            let uses = |read: &&Access| {
                !read.writes()
                    && read.path == write.path
                    && (read.subscripts == write.subscripts
                        || read.covered_from > facts.start && read.subscripts.iter().all(still))
            };
            self.inside(id).iter().find(uses).map(|read| self.doubt(write, read))
        })
    }
}
