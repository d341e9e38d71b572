//! How two nests that follow each other compare: their bounds, and which iterations meet.
//!
//! The two are analysed as one region, so that their values are stated in the same terms. Their
//! loops are then taken as one, and the usual test says whether such a loop would carry a
//! dependence. The author's promises vouch for each nest alone, and count for nothing here.

use std::collections::BTreeSet;

use acctune_source::{Loop, Region, Span, Symbol};

use super::access::{Access, Call, Reach, Storage};
use super::bounds::Range;
use super::context::Context;
use super::dependence::Relation;
use super::findings::Analysis;
use super::nest::{Nest, Objection};
use super::poly::Poly;
use super::syntax::prefixes;

/// How far a later loop's lowest and highest index lie above an earlier one's. `None` where only
/// the run can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shift {
    pub low: Option<i128>,
    pub high: Option<i128>,
}

impl Shift {
    pub const NONE: Self = Self { low: Some(0), high: Some(0) };
}

/// The loops of two nests, from the outermost, in which an iteration meets only its namesake.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    pub shifts: Vec<Shift>,
    /// What stands against the next pair of loops, where both nests have one.
    pub end: Option<Objection>,
    /// The arrays that the nests use with different subscripts.
    pub elsewhere: BTreeSet<String>,
    /// The arrays that only the caller knew to be apart from another.
    pub vouched: BTreeSet<String>,
}

impl Nest<'_> {
    /// `apart` says whether an array of this nest and one of the later are known to share no storage.
    pub fn align(&self, later: &Nest, apart: &dyn Fn(&str, &str) -> bool) -> Alignment {
        let region = match self.joined_with(later) {
            Ok(region) => region,
            Err(objection) => return Alignment { end: Some(*objection), ..Alignment::default() },
        };
        let own = &self.analysis.context;
        let mut both = Analysis::new(Context::new(own.file, &region, own.dialect), &region.body);
        let (mut shifts, mut end) = (Vec::new(), None);
        for (first, second) in self.levels().zip(later.levels()) {
            match both.identify([first, second], [self, later]) {
                Ok(shift) => shifts.push(shift),
                Err(reason) => {
                    end = Some(both.obstacle(reason, second.header).into());
                    break;
                }
            }
        }
        let (first, second) = (both.shared_accesses(self), both.shared_accesses(later));
        let differs =
            |a: &&Access| second.iter().any(|b| a.path == b.path && a.subscripts != b.subscripts);
        let elsewhere = first.iter().filter(differs).map(|access| access.root.clone()).collect();
        let mut vouched = BTreeSet::new();
        let mut excuses = |a: &Access, b: &Access| {
            let excused = a.path != b.path
                && !a.rebased
                && !b.rebased
                && a.lead == 0
                && b.lead == 0
                && apart(&a.path, &b.path);
            vouched
                .extend([a, b].into_iter().filter(|_| excused).map(|access| access.path.clone()));
            excused
        };
        for depth in 0..shifts.len() {
            if let Some(objection) = both.meeting([&first, &second], depth, &mut excuses) {
                shifts.truncate(depth);
                return Alignment { shifts, end: Some(objection), elsewhere, vouched };
            }
        }
        Alignment { shifts, end, elsewhere, vouched }
    }

    /// Whether one of the two may write an array that the other uses.
    pub fn must_precede(&self, later: &Nest) -> Result<bool, Box<Objection>> {
        let (own, region) = (&self.analysis.context, self.joined_with(later)?);
        let both = Analysis::new(Context::new(own.file, &region, own.dialect), &region.body);
        let (first, second) = (both.shared_accesses(self), both.shared_accesses(later));
        let mut pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
        Ok(pairs.any(|(a, b)| (a.writes() || b.writes()) && both.may_overlap(a, b)))
    }

    /// A region of the two nests, if only arrays that they name pass between them.
    fn joined_with(&self, later: &Nest) -> Result<Region, Box<Objection>> {
        let shared = self.shared_variable(later).or_else(|| self.second_name(later));
        if let Some(objection) = shared.or_else(|| self.hidden_effect(later)) {
            return Err(objection.into());
        }
        let reason = "the two loops give one name to different variables";
        self.region_with(later)
            .map_err(|span| Box::new(self.analysis.obstacle(reason, span).into()))
    }

    /// A scalar or private array that one nest writes, and whose value matters to the other.
    fn shared_variable(&self, later: &Nest) -> Option<Objection> {
        let clash = |writer: &Nest, other: &Nest| {
            let mut writes = writer.accesses().iter().filter(|a| a.writes());
            writes.find_map(|write| {
                let root = write.root.as_str();
                let class = writer.variables().get(root);
                let apart = write.storage == Storage::Shared
                    || writer.declares(root)
                    || other.declares(root)
                    || writer.is_temporary(root) && other.is_temporary(root)
                    || class.is_some() && class == other.variables().get(root);
                let used = other.accesses().iter().find(|a| !apart && a.root == root)?;
                let reason = "one loop sets a variable whose value the other needs";
                Some(Objection {
                    conflict: self.analysis.conflict(reason, write, Some(used)),
                    proven: true,
                })
            })
        };
        clash(self, later).or_else(|| clash(later, self))
    }

    /// A scalar that one nest hands on, and that the other may use under another name.
    fn second_name(&self, later: &Nest) -> Option<Objection> {
        let is_alias = |s: &Symbol| s.rank == 0 && (s.reference || s.pointer || s.aliased);
        let is_aimed_at = |s: &Symbol| s.pointed_at || s.target || is_alias(s);
        let may_be = |set: &Symbol, used: &Symbol| {
            let is_pointer = used.pointer && !used.fresh && !used.exclusive;
            is_alias(used) && (is_aimed_at(set) || set.global || set.saved)
                || is_pointer && is_aimed_at(set)
                || is_alias(set) && (is_aimed_at(used) || used.global || used.rank > 0)
        };
        let clash = |writer: &Nest, other: &Nest| {
            let is_result = |own: &&Access| {
                own.writes() && own.storage != Storage::Shared && !writer.is_temporary(&own.root)
            };
            writer.accesses().iter().filter(is_result).find_map(|write| {
                let set = writer.region().symbol(&write.root)?;
                let reaches = |own: &&Access| {
                    let mut symbols =
                        prefixes(&own.path).filter_map(|it| other.region().symbol(it));
                    own.root != write.root && symbols.any(|used| may_be(set, used))
                };
                let used = other.accesses().iter().find(reaches)?;
                let reason = "one loop sets a variable that the other may use under another name";
                Some(self.analysis.conflict(reason, write, Some(used)).into())
            })
        };
        clash(self, later).or_else(|| clash(later, self))
    }

    /// A call or a pointer through which one nest may touch what the other does.
    fn hidden_effect(&self, later: &Nest) -> Option<Objection> {
        let hidden = |nest: &Nest, other: &Nest| {
            // What a call reads of shared memory is among the accesses, but not a module's scalars.
            let is_global = |root: &String| other.region().symbol(root).is_none_or(|s| s.global);
            let sets_global = other.variables().keys().any(is_global);
            let unseen = |call: &&Call| {
                call.loops.contains(&nest.loops[0])
                    && (call.reach == Reach::Anything || call.reach == Reach::Reads && sets_global)
            };
            let analysis = nest.analysis;
            let call = analysis.calls.iter().find(unseen).map(|call| call.span);
            let pointer = nest.accesses().iter().find(|a| analysis.is_through_private(a));
            let span = call.or(pointer.map(|access| access.span))?;
            Some(analysis.obstacle("what this reads and writes cannot be seen", span).into())
        };
        hidden(self, later).or_else(|| hidden(later, self))
    }

    /// A region that holds the two nests, or the place of a name that cannot stand for both.
    fn region_with(&self, later: &Nest) -> Result<Region, Span> {
        let mut region = self.region().clone();
        region.body = vec![self.stmt().clone(), later.stmt().clone()];
        region.span = region.span.to(later.region().span);
        region.directive.clauses.extend(later.region().directive.clauses.iter().cloned());
        for (name, symbol) in &later.region().symbols {
            let known = region.symbols.entry(name.clone()).or_insert_with(|| symbol.clone());
            let shape = |s: &Symbol| (s.rank, s.pointer, s.reference, s.saved);
            let indirect = symbol.pointer || symbol.reference;
            let namesakes = known.declaration != symbol.declaration;
            if shape(known) != shape(symbol)
                || namesakes && indirect && known.declared_inside != symbol.declared_inside
            {
                return Err(symbol.declaration.unwrap_or(later.stmt().span));
            }
            if namesakes && known.type_spelling != symbol.type_spelling {
                (known.type_spelling, known.class, known.integer) = Default::default();
            }
            if namesakes && !symbol.declared_inside {
                *known = Symbol { type_spelling: known.type_spelling.clone(), ..symbol.clone() };
            }
        }
        Ok(region)
    }
}

impl Analysis<'_> {
    /// Makes the second loop the first, which then runs over the indices of both.
    fn identify(&mut self, loops: [&Loop; 2], nests: [&Nest; 2]) -> Result<Shift, &'static str> {
        let find = |counted: &Loop| {
            let mut all = self.loops.iter();
            all.position(|facts| facts.counted().is_some_and(|own| own.header == counted.header))
        };
        let (Some(first), Some(second)) = (find(loops[0]), find(loops[1])) else {
            return Err("the loops cannot be compared");
        };
        let [first_type, second_type] = [0, 1].map(|side| {
            let symbol = nests[side].region().symbol(&loops[side].index);
            symbol.map(|s| s.type_spelling.to_ascii_lowercase().replace(' ', ""))
        });
        if first_type != second_type {
            return Err("the two indices have different types");
        }
        let step = loops[0].constant_step().filter(|&step| loops[1].constant_step() == Some(step));
        let step = step.ok_or("the two loops do not have the same constant step")?;
        let (a, b) = (&self.loops[first].range, &self.loops[second].range);
        let (Some(lows), Some(highs)) =
            (a.low.as_ref().zip(b.low.as_ref()), a.high.as_ref().zip(b.high.as_ref()))
        else {
            return Err("the bounds may change while the loops run");
        };
        let [low, high] = [lows, highs].map(|(a, b)| (b - a).as_constant());
        let shift = Shift { low, high };
        if step != 1 && shift != Shift::NONE {
            return Err("loops with a step other than 1 need the same bounds");
        }
        self.loops[first].range = Range {
            low: low.map(|by| lows.0.plus(by.min(0))),
            high: high.map(|by| highs.0.plus(by.max(0))),
        };
        let (kept, dropped) = (self.loops[first].atom, self.loops[second].atom);
        let rename = |poly: &mut Poly| *poly = poly.with(dropped, &Poly::atom(kept));
        for facts in &mut self.loops {
            facts.range.low.iter_mut().chain(&mut facts.range.high).for_each(rename);
        }
        for access in &mut self.accesses {
            access.subscripts.iter_mut().for_each(rename);
            access.loops.iter_mut().filter(|id| **id == second).for_each(|id| *id = first);
        }
        Ok(shift)
    }

    /// The accesses that `nest` makes to shared memory, as its own region sees them.
    fn shared_accesses(&self, nest: &Nest) -> Vec<Access> {
        let mut seen = BTreeSet::new();
        let shared = |access: &Access| {
            // A call also reaches the arrays that only the other nest names.
            if access.hidden && access.storage == Storage::Shared {
                return nest.stmt().span.contains(access.span).then(|| access.clone());
            }

            let own = nest.accesses().iter().find(|own| {
                own.storage == Storage::Shared
                    && (own.span, &own.path) == (access.span, &access.path)
            })?;
            let rebased = own.rebased || access.rebased;
            Some(Access { storage: Storage::Shared, rebased, ..access.clone() })
        };
        // Unrolled code repeats its references, and each pair of them costs a proof.
        let distinct = |a: &Access| {
            let aim = a.aim.as_ref().map(|aim| aim.declaration);
            seen.insert((a.path.clone(), a.subscripts.clone(), a.loops.clone(), a.writes(), aim))
        };
        self.accesses.iter().filter_map(shared).filter(distinct).collect()
    }

    /// Two accesses that may touch one element in different iterations of the loop at `depth`.
    fn meeting(
        &self,
        [first, second]: [&[Access]; 2],
        depth: usize,
        excuses: &mut dyn FnMut(&Access, &Access) -> bool,
    ) -> Option<Objection> {
        let relation = Relation::carried(depth);
        // The bounds of a loop further out are read before this one starts.
        let meet = |a: &Access, b: &Access| match a.loops.len().min(b.loops.len()) > depth {
            true => self.may_meet(a, b, relation) || self.may_meet(b, a, relation),
            false => self.may_overlap(a, b),
        };
        let mut pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
        let (a, b) =
            pairs.find(|(a, b)| (a.writes() || b.writes()) && meet(a, b) && !excuses(a, b))?;
        let proven = a.loops.len().min(b.loops.len()) > depth && self.witness(a, b, depth);
        let conflict = match proven {
            true => self.conflict("different iterations use the same element", a, Some(b)),
            false => self.doubt(a, b),
        };
        Some(Objection { conflict, proven })
    }
}
