//! Whether each loop may run in parallel.

use std::collections::BTreeSet;

use acctune_source::{Construct, Symbol};

use super::poly::Poly;
use super::syntax::prefixes;
use super::values::bit;
use super::{Access, Analysis, Call, Conflict, Effect, Promise, Relation, Storage, VariableClass};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// No iteration depends on another.
    Proven,
    /// The author says so, and nothing refutes it.
    Promised,
    /// One iteration does depend on another.
    Forbidden(Conflict),
    Unknown(Conflict),
}

impl Verdict {
    pub fn conflict(&self) -> Option<&Conflict> {
        match self {
            Self::Proven | Self::Promised => None,
            Self::Forbidden(conflict) | Self::Unknown(conflict) => Some(conflict),
        }
    }
}

impl Analysis<'_> {
    pub(super) fn judge(&self, id: usize) -> Verdict {
        let facts = &self.loops[id];
        let (Some(index), true) = (facts.index(), facts.countable) else {
            let reason = "the number of iterations is not known when the loop starts";
            return Verdict::Unknown(self.obstacle(reason, facts.stmt.span));
        };
        if let Some(span) = facts.left_at {
            return Verdict::Forbidden(self.obstacle("control may leave the loop early", span));
        }
        let last_value = "its last value is needed after the loop";
        if let Some((write, read)) = self.escape(id, index) {
            return Verdict::Unknown(self.conflict(last_value, write, read));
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
            return if certain { Verdict::Forbidden(conflict) } else { Verdict::Unknown(conflict) };
        }
        let vouched = self.context.derived && facts.promise == Promise::Independent;
        if let Some((write, other)) = (!vouched).then(|| self.collision(id)).flatten() {
            let reason = "two iterations use the same element";
            return Verdict::Forbidden(self.conflict(reason, write, Some(other)));
        }
        match facts.promise {
            Promise::Independent if vouched => Verdict::Promised,
            Promise::Independent => {
                self.common_scratch(id).map_or(Verdict::Promised, Verdict::Unknown)
            }
            Promise::Hint => self.suspect_pair(id).map_or(Verdict::Promised, Verdict::Unknown),
            Promise::None => match self.doubt_about(id, Relation::carried(facts.depth)) {
                Some(conflict) => Verdict::Unknown(conflict),
                None => Verdict::Proven,
            },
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
            self.loops[id].promise != Promise::None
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
    pub(crate) fn doubt_about(&self, id: usize, relation: Relation) -> Option<Conflict> {
        // A pure function writes nothing, but may read whatever a module holds.
        let is_local = |access: &Access| {
            let own = |s: &Symbol| s.declared && !s.global && !s.pointer && !s.target && !s.aliased;
            prefixes(&access.path).all(|path| self.context.symbol(path).is_some_and(own))
        };
        let hides = |call: &&Call| {
            call.loops.contains(&id)
                && !self.context.is_self_contained(&call.name)
                && !(self.context.is_pure(&call.name)
                    && self.inside(id).iter().filter(|a| a.writes()).all(is_local))
        };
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

    /// Uses of one array that look like a recurrence or a histogram, and cannot be proven apart.
    /// Only `independent` vouches for them.
    fn suspect_pair(&self, id: usize) -> Option<Conflict> {
        let depth = self.loops[id].depth;
        let accesses = self.contested(id);
        let relation = Relation::carried(depth);
        let guarded = |access: &Access| access.guard > depth + 1;
        let looked_up = |access: &Access| {
            access.subscripts.iter().any(|s| self.atoms.is_irregular(s, !(bit(depth) - 1)))
        };
        let stays = |access: &Access| {
            access.subscripts.iter().all(|s| self.atoms.mask_of(s) & bit(depth) == 0)
        };
        let suspect = |write: &Access, other: &Access| {
            if std::ptr::eq(write, other) {
                (looked_up(write) || stays(write)) && write.value_varies & bit(depth) != 0
            } else {
                other.effect != Effect::MayWrite
                    && (write.subscripts != other.subscripts
                        || !other.writes()
                            && (looked_up(write)
                                || stays(write)
                                || guarded(write)
                                || guarded(other)))
            }
        };
        accesses.iter().filter(|access| access.effect == Effect::Write && !access.atomic).find_map(
            |write| {
                let meets = |other: &&&Access| {
                    other.path == write.path
                        && suspect(write, other)
                        && (self.may_meet(write, other, relation)
                            || self.may_meet(other, write, relation))
                };
                accesses.iter().find(meets).map(|other| self.doubt(write, other))
            },
        )
    }
}
