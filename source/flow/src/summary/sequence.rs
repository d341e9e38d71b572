//! Adds up the effects of code that runs in order.

use acctune_source::{Symbol, TypeClass};
use foldhash::HashMap;

use crate::effect::{Binding, Effect, Effects, Mode, Side};
use crate::place::{Location, Place};
use crate::program::Program;
use crate::section::Section;
use crate::step::{Role, Target};
use crate::value::{Atom, Value};

/// Further sections of one array, touched in one way, are joined with the last.
const MOST_SECTIONS: usize = 8;

pub struct Sequence<'p> {
    program: &'p Program,
    pub effects: Effects,
    /// What comes next runs whenever the sequence does.
    pub sure: bool,
    /// No jump leads into it, so the values that it sets still hold for what follows.
    pub in_order: bool,
    /// The present values of changed scalars, in terms of the values at the start.
    known: HashMap<Place, Value>,
    listed: HashMap<(Place, Side, Mode), Vec<usize>>,
}

impl<'p> Sequence<'p> {
    pub fn new(program: &'p Program) -> Self {
        let (known, listed) = Default::default();
        Self { program, effects: Effects::default(), sure: true, in_order: true, known, listed }
    }

    /// A present value in terms of those at the start.
    pub fn at_start(&self, value: &Value) -> Option<Value> {
        if !value.mentions(&mut |place| self.effects.may_change(place)) {
            return Some(value.clone());
        }
        value.substituted(&mut |atom| match atom {
            Atom::Variable(place) if self.effects.may_change(place) => {
                self.known.get(place).cloned()
            }
            Atom::Inquiry(_, place, _) if self.effects.may_change(place) => None,
            _ => Some(atom.clone().into()),
        })
    }

    pub fn know(&mut self, place: &Place, value: Option<Value>) {
        self.known.extend(
            value
                .filter(|_| self.in_order && place.members.is_none())
                .map(|it| (place.clone(), it)),
        );
    }

    fn change(&mut self, place: &Place) {
        self.known.remove(place);
        self.effects.changes.insert(place.clone());
    }

    /// Code runs that may change numbers without naming them.
    pub fn loosen(&mut self) {
        let loose = &self.program.doubts.loose;
        if !loose.is_empty() {
            self.known.retain(|place, _| !loose.contains(place));
            self.effects.loose = Some(loose.clone());
        }
    }

    pub fn add(&mut self, effect: Effect) {
        let effect = restated(effect, &mut |value| self.at_start(value));
        self.insert(effect, true);
    }

    /// `effect` is in terms of the values at the start.
    pub fn insert(&mut self, mut effect: Effect, sure: bool) {
        effect.sure &= sure && self.sure;
        effect.fills &= effect.sure;
        let is_scalar = || {
            self.program
                .symbol(&effect.place)
                .is_none_or(|it| it.rank == 0 || it.class == TypeClass::Derived)
        };
        let sets =
            matches!(effect.mode, Mode::Write | Mode::Clause(Role::UpdateHost | Role::CopyOut));
        if effect.mode == Mode::Reshape || sets && is_scalar() {
            self.change(&effect.place);
        }
        let is_indirect = |it: &Symbol| {
            matches!(it.class, TypeClass::Integer | TypeClass::Unknown)
                && (it.pointer || it.reference || it.aliased || it.object && !it.allocatable)
        };
        if effect.mode == Mode::Write
            && (self.program.symbol(&effect.place).is_none_or(is_indirect)
                || self.program.doubts.loose.contains(&effect.place))
        {
            self.loosen();
        }
        let list = &mut self.effects.list;
        let listed =
            self.listed.entry((effect.place.clone(), effect.side, effect.mode)).or_default();
        let strength = |it: &Effect| (it.sure, it.fills, std::cmp::Reverse(it.trips.len()));
        if let Some(&same) = listed.iter().find(|&&at| list[at].section == effect.section) {
            if strength(&effect) > strength(&list[same]) {
                list[same] = Effect { at: list[same].at, ..effect };
            }
        } else if let Some(&last) = listed.get(MOST_SECTIONS - 1) {
            let last = &mut list[last];
            last.section = last.section.hull(&effect.section, &|gap| self.program.is_natural(gap));
            (last.sure, last.fills) =
                (last.sure && effect.sure && last.trips == effect.trips, false);
        } else {
            listed.push(list.len());
            list.push(effect);
        }
    }

    pub fn reshape(&mut self, place: &Place, at: Location) {
        let (place, section, trips) = (place.clone(), Section::default(), Vec::new());
        self.insert(
            Effect {
                place,
                side: Side::Host,
                mode: Mode::Reshape,
                section,
                sure: true,
                fills: true,
                trips,
                at,
            },
            true,
        );
    }

    pub fn bind(&mut self, mut binding: Binding) {
        if let Target::Fresh { shape, .. } = &mut binding.target {
            *shape = shape.mapped(&mut |value| self.at_start(value));
        }
        self.change(&binding.pointer);
        self.effects.bindings.push(binding);
    }

    /// Adds the effects of code that runs next, or only may.
    pub fn append(&mut self, next: Effects, sure: bool) {
        let Effects { list, mut bindings, changes, loose, unseen } = next;
        let list: Vec<Effect> =
            list.into_iter().map(|it| restated(it, &mut |value| self.at_start(value))).collect();
        for binding in &mut bindings {
            if let Target::Fresh { shape, .. } = &mut binding.target {
                *shape = shape.mapped(&mut |value| self.at_start(value));
            }
        }
        list.into_iter().for_each(|effect| self.insert(effect, sure));
        changes
            .iter()
            .chain(bindings.iter().map(|it| &it.pointer))
            .for_each(|place| self.change(place));
        self.effects.bindings.extend(bindings);
        self.effects.unseen = self.effects.unseen.or(unseen);
        if loose.is_some() || unseen.is_some() {
            self.loosen();
        }
    }
}

/// The effect with each value replaced. Where that fails, it only says less.
pub fn restated(effect: Effect, change: &mut dyn FnMut(&Value) -> Option<Value>) -> Effect {
    let section = effect.section.mapped(change);
    let trips: Option<Vec<Value>> = effect.trips.iter().map(change).collect();
    let sure = effect.sure && trips.is_some();
    let fills = effect.fills && sure && section.values().count() == effect.section.values().count();
    Effect { section, sure, fills, trips: trips.unwrap_or_default(), ..effect }
}
