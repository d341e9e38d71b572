//! Works out which kernels of two reports are the same, since a kernel's id is only its line.
//!
//! The strongest evidence goes first: the same statements, then similar ones, then the place in a
//! function. Each pass sees only what the earlier ones left.

use std::collections::{BTreeMap, HashSet};

use super::statement::statement;
use crate::model::Kernel;

/// Two kernels are versions of one another where this share of the smaller is in the larger.
const SIMILAR: f64 = 0.5;

/// A kernel is a split-off part where this share of it is what another kernel lost.
const INHERITED: f64 = 0.4;

/// Indices of old and new kernels that do the same work, each in the order of their lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Group {
    pub old: Vec<usize>,
    pub new: Vec<usize>,
}

/// Every kernel is in exactly one group.
pub(super) fn match_kernels(old: &[Kernel], new: &[Kernel]) -> Vec<Group> {
    let mut matcher = Matcher { old: Side::new(old), new: Side::new(new), groups: Vec::new() };
    matcher.pair_by(|c| c.body().map(|body| (c.scope(), body)));
    matcher.pair_by(|c| c.body().map(|body| (c.kernel.file.as_str(), body)));
    matcher.pair_by(Candidate::body);
    matcher.pair_similar();
    matcher.attach_parts();
    matcher.pair_by(|c| Some(c.scope()));
    matcher.regroup_functions();
    matcher.pair_by(|c| Some(c.kernel.function.as_str()).filter(|name| !name.is_empty()));
    matcher.pair_by(|c| Some((c.kernel.file.as_str(), c.kernel.id.as_str())));
    let Matcher { old, new, mut groups } = matcher;
    groups.extend(new.free().map(|index| Group { old: Vec::new(), new: vec![index] }));
    groups.extend(old.free().map(|index| Group { old: vec![index], new: Vec::new() }));
    for group in &mut groups {
        group.old.sort_by_key(|&index| old.candidates[index].kernel.line);
        group.new.sort_by_key(|&index| new.candidates[index].kernel.line);
    }
    groups.sort_by_key(|group| (group.new.is_empty(), group.new.iter().min().copied()));
    groups
}

struct Candidate<'a> {
    kernel: &'a Kernel,
    /// The region's statements, without directives, comments, loop headers or spacing.
    statements: String,
    /// Runs of three tokens in the statements.
    shingles: HashSet<String>,
    taken: bool,
}

impl<'a> Candidate<'a> {
    fn new(kernel: &'a Kernel) -> Self {
        let source = String::from_utf8_lossy(&kernel.source_of(&kernel.baseline)).to_lowercase();
        let lines: Vec<Vec<&str>> = source.lines().filter_map(statement).collect();
        let shingles = lines.iter().flat_map(|line| line.windows(3)).map(|run| run.join(" "));
        Self {
            kernel,
            statements: lines.concat().join(" "),
            shingles: shingles.collect(),
            taken: false,
        }
    }

    fn body(&self) -> Option<String> {
        Some(self.statements.clone()).filter(|statements| !statements.is_empty())
    }

    /// The file and the function; for a kernel with neither, the compiler's name for it.
    fn scope(&self) -> (&'a str, &'a str) {
        let Kernel { file, function, symbols, id, .. } = self.kernel;
        match file.is_empty() && function.is_empty() {
            true => ("", symbols.first().unwrap_or(id)),
            false => (file, function),
        }
    }

    fn is_near(&self, other: &Self) -> bool {
        let (a, b) = (self.kernel, other.kernel);
        a.file == b.file || (!a.function.is_empty() && a.function == b.function)
    }
}

struct Side<'a> {
    candidates: Vec<Candidate<'a>>,
}

impl<'a> Side<'a> {
    fn new(kernels: &'a [Kernel]) -> Self {
        Self { candidates: kernels.iter().map(Candidate::new).collect() }
    }

    /// The kernels that are in no group yet, in the order of their lines.
    fn free(&self) -> std::vec::IntoIter<usize> {
        let mut free: Vec<usize> =
            (0..self.candidates.len()).filter(|&index| !self.candidates[index].taken).collect();
        free.sort_by_key(|&index| {
            let kernel = self.candidates[index].kernel;
            // Without lines, `f$9` comes before `f$10`.
            (&kernel.file, kernel.line, kernel.symbols.first().map(|name| (name.len(), name)))
        });
        free.into_iter()
    }

    /// The group that the free kernel `part` came from or went into: `own` and `other` pick the
    /// sides of a group.
    fn origin_of(
        &self,
        part: usize,
        opposite: &Self,
        groups: &[Group],
        sides: impl Fn(&Group) -> (&[usize], &[usize]),
    ) -> Option<usize> {
        let part = &self.candidates[part];
        let inherited = |group: &Group| {
            let (own, other) = sides(group);
            let holds = |side: &Self, members: &[usize], shingle: &String| {
                members.iter().any(|&member| side.candidates[member].shingles.contains(shingle))
            };
            if !other.iter().any(|&member| opposite.candidates[member].is_near(part)) {
                return 0.0;
            }
            let own_work = || part.shingles.iter().filter(|shingle| !holds(self, own, shingle));
            let lost = own_work().filter(|shingle| holds(opposite, other, shingle)).count();
            lost as f64 / own_work().count().max(1) as f64
        };
        let shares = groups.iter().map(inherited).enumerate().filter(|&(_, s)| s >= INHERITED);
        shares.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(group, _)| group)
    }
}

struct Matcher<'a> {
    old: Side<'a>,
    new: Side<'a>,
    groups: Vec<Group>,
}

impl<'a> Matcher<'a> {
    fn add(&mut self, group: Group) {
        group.old.iter().for_each(|&index| self.old.candidates[index].taken = true);
        group.new.iter().for_each(|&index| self.new.candidates[index].taken = true);
        self.groups.push(group);
    }

    fn add_pair(&mut self, old: usize, new: usize) {
        self.add(Group { old: vec![old], new: vec![new] });
    }

    fn buckets<K: Ord>(&self, key: impl Fn(&Candidate<'a>) -> Option<K>) -> Vec<Group> {
        let mut buckets: BTreeMap<K, Group> = BTreeMap::new();
        for index in self.old.free() {
            if let Some(key) = key(&self.old.candidates[index]) {
                buckets.entry(key).or_default().old.push(index);
            }
        }
        for index in self.new.free() {
            if let Some(key) = key(&self.new.candidates[index]) {
                buckets.entry(key).or_default().new.push(index);
            }
        }
        buckets.into_values().collect()
    }

    /// Where as many old as new kernels share a key, pairs them in order.
    fn pair_by<K: Ord>(&mut self, key: impl Fn(&Candidate<'a>) -> Option<K>) {
        for Group { old, new } in self.buckets(key) {
            if old.len() == new.len() {
                old.into_iter().zip(new).for_each(|(old, new)| self.add_pair(old, new));
            }
        }
    }

    fn pair_similar(&mut self) {
        let mut pairs = Vec::new();
        let free: Vec<usize> = self.new.free().collect();
        for old in self.old.free() {
            let a = &self.old.candidates[old];
            for &new in free.iter().filter(|&&new| a.is_near(&self.new.candidates[new])) {
                let b = &self.new.candidates[new];
                let shared = a.shingles.intersection(&b.shingles).count() as f64;
                let (a_size, b_size) = (a.shingles.len() as f64, b.shingles.len() as f64);
                if shared > 0.0 && shared >= SIMILAR * a_size.min(b_size) {
                    let apart = (a.scope() != b.scope(), a.kernel.line.abs_diff(b.kernel.line));
                    pairs.push((shared / (a_size + b_size - shared), apart, old, new));
                }
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        for (_, _, old, new) in pairs {
            if !self.old.candidates[old].taken && !self.new.candidates[new].taken {
                self.add_pair(old, new);
            }
        }
    }

    /// Adds the other parts of kernels that were split or merged.
    fn attach_parts(&mut self) {
        for part in self.new.free() {
            if let Some(at) =
                self.new.origin_of(part, &self.old, &self.groups, |g| (&g.new, &g.old))
            {
                self.groups[at].new.push(part);
                self.new.candidates[part].taken = true;
            }
        }
        for part in self.old.free() {
            if let Some(at) =
                self.old.origin_of(part, &self.new, &self.groups, |g| (&g.old, &g.new))
            {
                self.groups[at].old.push(part);
                self.old.candidates[part].taken = true;
            }
        }
    }

    /// Where a function's number of kernels changed and their text is not known, those at either
    /// end that kept their length are paired, and the rest are compared as one.
    fn regroup_functions(&mut self) {
        for bucket in self.buckets(|candidate| Some(candidate.scope())) {
            let has_text = |side: &Side, indices: &[usize]| {
                indices.iter().all(|&index| !side.candidates[index].statements.is_empty())
            };
            if has_text(&self.old, &bucket.old) && has_text(&self.new, &bucket.new) {
                continue;
            }
            let (mut old, mut new) = (bucket.old.as_slice(), bucket.new.as_slice());
            while let ([a, old_rest @ ..], [b, new_rest @ ..]) = (old, new)
                && self.same_length(*a, *b)
            {
                self.add_pair(*a, *b);
                (old, new) = (old_rest, new_rest);
            }
            while let ([old_rest @ .., a], [new_rest @ .., b]) = (old, new)
                && self.same_length(*a, *b)
            {
                self.add_pair(*a, *b);
                (old, new) = (old_rest, new_rest);
            }
            if !old.is_empty() && !new.is_empty() {
                self.add(Group { old: old.to_vec(), new: new.to_vec() });
            }
        }
    }

    fn same_length(&self, old: usize, new: usize) -> bool {
        let length = |c: &Candidate| c.kernel.end_line.saturating_sub(c.kernel.line);
        let (old, new) = (length(&self.old.candidates[old]), length(&self.new.candidates[new]));
        old == new && old > 0
    }
}
