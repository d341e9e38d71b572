//! Races between gangs that come from expecting a barrier where a `parallel` region has none.

use acctune_source::Construct;

use super::access::{Access, Effect, Storage};
use super::bounds::Bounds;
use super::findings::Analysis;
use super::poly::Poly;
use super::race::{Race, RaceKind};
use super::stated::Grain;
use super::values::{WILD, bit};

impl Analysis<'_> {
    pub(super) fn missing_barrier(&self) -> Option<Race> {
        let region = self.context.region;
        let is_gang =
            |id: &usize| self.loops[*id].grains.contains(&Grain::Gang) && self.is_partitioned(*id);
        if region.construct != Construct::Parallel || Grain::Gang.is_single(&region.directive) {
            return None;
        }
        let nests: Vec<_> = (0..self.loops.len()).filter(is_gang).collect();
        let mut pairs = nests
            .iter()
            .enumerate()
            .flat_map(|(n, &a)| nests[n + 1..].iter().map(move |&b| (a, b)));
        pairs
            .find_map(|(earlier, later)| self.between_siblings(earlier, later))
            .or_else(|| nests.iter().find_map(|&id| self.between_passes(id)))
    }

    /// The shared accesses that every iteration of a loop surely makes.
    fn certain(&self, id: usize) -> impl Iterator<Item = &Access> {
        self.inside(id)
            .iter()
            .filter(|a| a.storage == Storage::Shared && a.guard == 0 && !a.atomic && !a.rebased)
    }

    fn between_siblings(&self, earlier: usize, later: usize) -> Option<Race> {
        let (first, second) = (&self.loops[earlier], &self.loops[later]);
        // The same bounds give each gang the same iterations of both, so only a shift is a race.
        if first.parent != second.parent
            || first.range.low != second.range.low
            || first.range.high != second.range.high
        {
            return None;
        }
        self.certain(earlier).find_map(|a| {
            let collides = |b: &&Access| {
                (a.writes() || b.writes())
                    && a.path == b.path
                    && a.loops.len() == b.loops.len()
                    && a.subscripts.iter().any(|s| s.has(first.atom))
                    && self.witness(a, b, first.depth)
            };
            let conflict = self.conflict(
                "gangs share no barrier between two loops",
                a,
                Some(self.certain(later).find(collides)?),
            );
            let cure = "give each loop a `parallel` region of its own".to_owned();
            Some(self.race(RaceKind::SiblingGangs, later, conflict, cure))
        })
    }

    /// In each pass of a sequential loop, all gangs read what one of them wrote in the pass before.
    fn between_passes(&self, id: usize) -> Option<Race> {
        let facts = &self.loops[id];
        let outer = &self.loops[facts.parent?];
        let (low, high) = facts.range.low.as_ref().zip(facts.range.high.as_ref())?;
        let repeats =
            outer.grains.is_empty() && !outer.skips && outer.trip().is_none_or(|trip| trip > 1);
        if !repeats || facts.counted()?.constant_step()?.abs() != 1 {
            return None;
        }
        let mut bounds = Bounds::default();
        bounds.push(outer.atom, outer.range.clone());
        let same_each_pass =
            |poly: &Poly| self.atoms.mask_of(poly) & (bit(outer.depth) | WILD) == 0;
        let meets = |write: &Access, read: &Access| {
            let mut differing =
                write.subscripts.iter().zip(&read.subscripts).filter(|(w, r)| w != r);
            let (Some((owner, wanted)), None) = (differing.next(), differing.next()) else {
                return false;
            };
            *owner == Poly::atom(facts.atom)
                && *wanted == Poly::atom(outer.atom)
                && write.subscripts.iter().chain([low, high]).all(same_each_pass)
                && bounds.is_nonnegative(&(wanted - low))
                && bounds.is_nonnegative(&(high - wanted))
        };
        self.certain(id).filter(|access| access.effect == Effect::Write).find_map(|write| {
            let read = self
                .certain(id)
                .find(|read| !read.writes() && read.path == write.path && meets(write, read))?;
            let conflict = self.conflict(
                "gangs share no barrier between the passes of a sequential loop",
                write,
                Some(read),
            );
            let cure = format!("move the `{}` loop outside the region", outer.index()?);
            Some(self.race(RaceKind::SiblingGangs, id, conflict, cure))
        })
    }
}
