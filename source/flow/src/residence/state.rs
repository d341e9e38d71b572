//! What is known at a point of a walk.
//!
//! Where paths meet, the later event on either of them counts. So a cure on any path silences a
//! fault, and a fault that only some paths have is kept with the branches that lead to it.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::overlap::Part;
use super::path::{Mark, Path, Tick};
use crate::effect::Side;
use crate::place::{Location, Place, VariableId};
use crate::section::Section;
use crate::step::Queue;

type Entry<T> = Rc<(Mark, T)>;

/// The last event of one sort for each place. Copies share it until one of them changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table<T> {
    entries: Rc<BTreeMap<Place, Entry<T>>>,
    /// When entries were last dropped.
    forgotten: Tick,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Rc::default(), forgotten: 0 }
    }
}

/// What a [`Table`] holds.
pub trait Fact: Clone + Default {
    fn is_like(&self, other: &Self) -> bool;
}

impl<T: Fact> Table<T> {
    pub fn get(&self, place: &Place) -> Option<&(Mark, T)> {
        self.entries.get(place).map(Rc::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Place, &(Mark, T))> {
        self.entries.iter().map(|(place, entry)| (place, &**entry))
    }

    /// The entries of `place` and of the structures that it is a member of, outermost first.
    pub fn around<'a>(
        &'a self,
        place: &'a Place,
    ) -> impl Iterator<Item = (&'a Place, &'a (Mark, T))> {
        let members = place.members.as_deref().unwrap_or_default();
        let owners = members.match_indices('.').map(|(end, _)| Some(members[..end].into()));
        let all = [None].into_iter().chain(owners).chain(place.members.clone().map(Some));
        all.filter(|_| !self.is_empty()).filter_map(|members| {
            let (key, entry) =
                self.entries.get_key_value(&Place { variable: place.variable, members })?;
            Some((key, &**entry))
        })
    }

    pub fn set(&mut self, place: &Place, mark: Mark, fact: T) {
        Rc::make_mut(&mut self.entries).insert(place.clone(), Rc::new((mark, fact)));
    }

    pub fn remove(&mut self, is_meant: impl Fn(&Place) -> bool) {
        if self.entries.keys().any(&is_meant) {
            Rc::make_mut(&mut self.entries).retain(|place, _| !is_meant(place));
        }
    }

    /// Removes entries here, and on any path that this one meets later.
    pub fn forget(&mut self, tick: Tick, is_meant: impl Fn(&Place) -> bool) {
        self.remove(is_meant);
        self.forgotten = tick;
    }

    fn join(&mut self, other: &Self) {
        if !Rc::ptr_eq(&self.entries, &other.entries) {
            for (place, entry) in self.differences(other) {
                let own = Rc::make_mut(&mut self.entries);
                match entry {
                    Some(entry) => own.insert(place, entry),
                    None => own.remove(&place),
                };
            }
        }
        self.forgotten = self.forgotten.max(other.forgotten);
    }

    /// The entries that meeting `other` sets or removes. Two paths share most of theirs.
    fn differences(&self, other: &Self) -> Vec<(Place, Option<Entry<T>>)> {
        let (mut ours, mut theirs) =
            (self.entries.iter().peekable(), other.entries.iter().peekable());
        let mut changes = Vec::new();
        loop {
            let order = match (ours.peek(), theirs.peek()) {
                (Some(one), Some(two)) if Rc::ptr_eq(one.1, two.1) => Ordering::Equal,
                (Some(one), Some(two)) => one.0.cmp(two.0),
                (Some(_), None) => Ordering::Less,
                _ => Ordering::Greater,
            };
            match (ours.next_if(|_| order.is_le()), theirs.next_if(|_| order.is_ge())) {
                (Some((place, one)), Some((_, two))) if !Rc::ptr_eq(one, two) => {
                    changes.push((place.clone(), Some(later(one, two))));
                }
                (Some((place, one)), None) if one.0.tick <= other.forgotten => {
                    changes.push((place.clone(), None));
                }
                (None, Some((place, two))) if two.0.tick > self.forgotten => {
                    changes.push((place.clone(), Some(two.clone())));
                }
                (None, None) => return changes,
                _ => {}
            }
        }
    }
}

fn later<T: Fact>(one: &Entry<T>, other: &Entry<T>) -> Entry<T> {
    let last = if one.0.tick > other.0.tick { one } else { other };
    let on_both = |fact: T| {
        Rc::new((Mark { path: one.0.path.shared_with(&other.0.path), ..last.0.clone() }, fact))
    };
    match one.1.is_like(&other.1) {
        true => on_both(last.1.clone()),
        // One arm is for the host and the other for the device, say.
        false if one.0.path.parts_from(&other.0.path) => on_both(T::default()),
        false => last.clone(),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    Unknown,
    Absent,
    Present,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    /// How many of the directives on the way keep it on the device.
    pub holders: u8,
    /// Whether it would be there without them.
    pub otherwise: Presence,
    /// What the first of them named.
    pub extent: Section,
    /// They name pieces of it, which are not told apart.
    pub is_piece: bool,
    /// The first of them is a `data` construct, which no call can end.
    pub is_scoped: bool,
    /// It has just got its first memory, so that it has none on the paths around that.
    pub is_first: bool,
    /// The host has freed it. It is then not known whether the device still has it.
    pub freed: bool,
}

impl Mapping {
    pub fn presence(&self) -> Presence {
        if self.holders > 0 { Presence::Present } else { self.otherwise }
    }
}

impl From<Presence> for Mapping {
    fn from(otherwise: Presence) -> Self {
        Self { otherwise, ..Self::default() }
    }
}

impl Fact for Mapping {
    fn is_like(&self, other: &Self) -> bool {
        self == other
    }
}

/// Which copy is behind the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Behind {
    #[default]
    Neither,
    Host,
    Device,
    /// The device's results were dropped, and its new copy comes from the host's old one.
    Both,
    /// The device's copy has no values yet.
    Unset,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lag {
    pub behind: Behind,
    pub part: Part,
    /// `part` is what a transfer has left out, as one of a halo means to.
    pub is_rest: bool,
}

impl Fact for Lag {
    fn is_like(&self, other: &Self) -> bool {
        self.behind == other.behind
    }
}

/// What a pointer has been set to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Aim {
    #[default]
    Unknown,
    /// Storage that goes by the pointer's own name.
    Own,
    /// With whether the subscripts are the same.
    At(Place, bool),
    /// Nothing that the host and the device both have.
    Nowhere,
}

impl Fact for Aim {
    fn is_like(&self, other: &Self) -> bool {
        self == other
    }
}

/// A clause has moved it, and the host has not touched it since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moved(pub bool);

impl Fact for Moved {
    fn is_like(&self, other: &Self) -> bool {
        self == other
    }
}

/// Work on a queue that nothing has waited for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    pub mark: Mark,
    /// Its own first, and then those that have been made to wait for it.
    pub queues: Vec<Queue>,
    pub place: Place,
    pub part: Part,
    /// The copy that it uses.
    pub side: Side,
    pub writes: bool,
}

/// A loop that is under way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pass {
    pub at: Location,
    pub index: Option<Place>,
    pub entered: Tick,
    /// When the present pass began.
    pub began: Tick,
}

/// Places are named as in the procedure where the walk started, or where they are declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub path: Path,
    pub loops: Vec<Pass>,
    pub mappings: Table<Mapping>,
    pub lags: Table<Lag>,
    pub aims: Table<Aim>,
    pub moved: Table<Moved>,
    pub pending: Vec<Rc<Pending>>,
    /// When anything was last waited for.
    pub waited: Tick,
    /// What `host_data` makes stand for the device's copy.
    pub lent: Vec<Place>,
    /// The local scalars that have the same value on every path.
    pub known: BTreeMap<VariableId, i64>,
    /// No run gets here: a test is known to go the other way, or a call has most likely ended it.
    pub is_over: bool,
}

impl State {
    pub fn join(&mut self, other: &State) {
        self.path = self.path.shared_with(&other.path);
        if other.is_over {
            return;
        } else if self.is_over {
            *self = State { path: self.path.clone(), ..other.clone() };
            return;
        }
        if other.loops.len() > self.loops.len() {
            self.loops.clone_from(&other.loops);
        }
        self.known.retain(|variable, value| other.known.get(variable) == Some(value));
        self.mappings.join(&other.mappings);
        self.lags.join(&other.lags);
        self.aims.join(&other.aims);
        self.moved.join(&other.moved);
        let find = |list: &[Rc<Pending>], work: &Pending| {
            list.binary_search_by_key(&work.mark.tick, |it| it.mark.tick).ok()
        };
        self.pending.retain(|it| it.mark.tick > other.waited || find(&other.pending, it).is_some());
        let own = self.pending.len();
        for work in &other.pending {
            match find(&self.pending[..own], work) {
                Some(at) if work.queues.len() > self.pending[at].queues.len() => {
                    self.pending[at] = work.clone();
                }
                None if work.mark.tick > self.waited => self.pending.push(work.clone()),
                _ => {}
            }
        }
        self.pending.sort_by_key(|work| work.mark.tick);
        self.waited = self.waited.max(other.waited);
    }

    /// The loop on an earlier pass of which something happened.
    pub fn carrier(&self, tick: Tick) -> Option<&Pass> {
        self.loops.iter().find(|pass| (pass.entered..pass.began).contains(&tick))
    }
}
