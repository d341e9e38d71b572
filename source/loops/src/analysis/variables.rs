//! How each loop uses the scalars and private arrays that it writes.

use std::collections::BTreeMap;

use acctune_source::Construct;

use super::access::{Access, Effect, Storage};
use super::facts::VariableClass;
use super::findings::Analysis;
use super::stated::Promise;

impl Analysis<'_> {
    pub(super) fn classify(&self, id: usize) -> BTreeMap<String, VariableClass> {
        let written = self.inside(id).iter().filter(|a| a.writes() && a.storage != Storage::Shared);
        let mut classes = BTreeMap::new();
        for access in written.filter(|access| Some(access.root.as_str()) != self.loops[id].index())
        {
            if !classes.contains_key(&access.root) {
                classes.insert(access.root.clone(), self.class(id, &access.root));
            }
        }
        classes
    }

    fn class(&self, id: usize, root: &str) -> VariableClass {
        let facts = &self.loops[id];
        let within = self.uses(root).filter(|access| access.loops.contains(&id));
        let first = within.clone().next();
        let exposed = self.exposed(id, root);
        let escapes = self.escape(id, root).is_some();
        let promised = facts.promise == Promise::Independent;
        let scalar = within.clone().all(|access| access.storage == Storage::Scalar);
        let operator = first.and_then(|access| access.reduction);
        let declared = self.context.stated.reductions.get(root);
        let listed = (facts.counted().and_then(|counted| self.context.stated.header(counted)))
            .is_some_and(|header| header.reductions.iter().any(|name| name == root));
        let renews = |&inner: &usize| self.lists_private(inner, root);
        let literal = first.and_then(|access| access.literal);
        if let Some(operator) = operator
            && within.clone().all(|a| a.reduction == Some(operator) && !a.atomic)
            && (!listed || declared == Some(&operator))
            && !self.declares(id, root)
            && within.clone().find(|a| !a.writes()).is_none_or(|a| a.covered_from < facts.start)
            && !within.clone().any(|a| a.loops[facts.depth + 1..].iter().any(renews))
        {
            VariableClass::Reduction(operator)
        } else if listed {
            VariableClass::Carried
        } else if exposed.is_none() && !escapes {
            VariableClass::Private
        } else if promised
            && scalar
            && self.live.contains(root)
            && (within.clone().all(|access| access.atomic)
                || literal.is_some() && within.clone().all(|access| access.literal == literal))
        {
            VariableClass::Flag
        } else if promised && scalar && self.is_unlisted(id, root, escapes) {
            VariableClass::Unlisted
        } else if exposed.is_none() {
            VariableClass::LiveOut
        } else {
            VariableClass::Carried
        }
    }

    /// The loop's own `private` clause names the variable.
    pub(super) fn lists_private(&self, id: usize, root: &str) -> bool {
        let header = self.loops[id].counted().and_then(|own| self.context.stated.header(own));
        header.is_some_and(|header| header.private.iter().any(|name| name == root))
    }

    fn is_unlisted(&self, id: usize, root: &str, escapes: bool) -> bool {
        let within = self.uses(root).filter(|access| access.loops.contains(&id));
        let only_passed = self.uses(root).all(|access| access.effect != Effect::Write);
        let feeds_itself = |read: &Access| {
            !read.writes()
                && read.covered_from < self.loops[id].start
                && within
                    .clone()
                    .any(|w| w.effect == Effect::Write && w.statement == read.statement)
        };
        let per_gang = self.context.region.construct == Construct::Parallel;
        per_gang && (only_passed || !escapes && !within.clone().any(feeds_itself))
    }

    /// A read in the loop whose value may come from before its own iteration.
    pub fn exposed(&self, id: usize, root: &str) -> Option<&Access> {
        let start = self.loops[id].start;
        self.uses(root).find(|a| !a.writes() && a.loops.contains(&id) && a.covered_from < start)
    }

    /// A write in the loop whose value is needed outside it, and the read that needs it, unless
    /// that comes after the region.
    pub fn escape(&self, id: usize, root: &str) -> Option<(&Access, Option<&Access>)> {
        let mut writes = self.uses(root).filter(|a| a.writes() && a.loops.contains(&id));
        // Seen from outside, a loop is one step, so its last write stands for them all.
        let last = writes.clone().last()?;
        let listed = self.lists_private(id, root);
        let needs = |read: &&Access| {
            !read.loops.contains(&id)
                && (self.reaches(last, read) || !listed && self.keeps_address(read))
        };
        match self.uses(root).find(needs) {
            Some(read) => Some((last, Some(read))),
            None if self.live.contains(root) => {
                Some((writes.find(|write| !self.is_private_copy(write))?, None))
            }
            None => None,
        }
    }

    /// Only Fortran's `do` sets the variable, so it is private without a clause.
    pub fn is_counter<'s>(&self, mut uses: impl Iterator<Item = &'s Access>) -> bool {
        self.context.fortran() && uses.all(|access| access.is_index || !access.writes())
    }
}
