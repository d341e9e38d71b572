//! Which part of an array to update for what the host does with it, and under which name.

use acctune_flow::{
    Atom, Effect, Effects, Frame, Mode, Object, Place, Range, Section, Target, Value,
};

use super::facts::Facts;
use super::group::{Group, whole};
use super::lengths::Lengths;
use super::spell::Speller;

/// More sections of one array than this are updated as one.
const MOST_SECTIONS: usize = 4;

/// One entry of an `update`, in the terms of the procedure where it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    pub place: Place,
    pub section: Section,
    /// It is made only if these are all positive.
    pub guards: Vec<Value>,
    /// The host needs the device's values first.
    pub fetches: bool,
    /// The device needs the host's values afterwards.
    pub sends: bool,
    /// The name certainly stands for something that the stretch has mapped.
    pub is_mapped: bool,
    /// It is all of what the stretch has mapped under one name.
    pub is_all: bool,
    /// It is all that can be updated through its own name.
    pub is_whole: bool,
}

/// Host code that uses a group, on one path of calls.
pub struct Use<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub lengths: &'a Lengths<'a, 'p>,
    pub frame: &'a Frame<'a>,
    pub speller: Speller<'a, 'p>,
    pub group: &'a Group,
    /// All that the code does.
    pub effects: &'a Effects,
}

impl Use<'_, '_> {
    /// What these reads and writes need. `None` if the names or lengths are out of sight.
    pub fn transfers(&self, touches: &[&Effect]) -> Option<Vec<Transfer>> {
        let direct: Option<Vec<Transfer>> =
            touches.iter().map(|touch| self.direct(touch)).collect();
        match direct {
            Some(direct) => Some(self.joined(direct)),
            None => self.everything(touches.iter().any(|touch| touch.mode == Mode::Write)),
        }
    }

    /// All that is mapped, by the names that it was mapped by.
    pub fn everything(&self, sends: bool) -> Option<Vec<Transfer>> {
        let transfer = |(name, section): &(Place, Section)| {
            let place = self.place_here(self.frame, name)?;
            let section = match whole(self.facts, self.speller.fortran(), &place) {
                Some(whole) => whole,
                None => self.section_here(section)?,
            };
            let transfer = Transfer {
                place,
                section,
                guards: Vec::new(),
                fetches: true,
                sends,
                is_mapped: true,
                is_all: true,
                is_whole: true,
            };
            self.can_spell(&transfer).then_some(transfer)
        };
        self.group
            .names
            .iter()
            .filter(|_| self.group.is_steady)
            .map(transfer)
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
    }

    fn can_spell(&self, transfer: &Transfer) -> bool {
        let mut values = transfer.section.values().chain(&transfer.guards);
        // The update afterwards must mean the same part.
        let changes = transfer.sends
            && values.any(|value| value.mentions(&mut |it| self.effects.may_change(it)));
        !changes
            && self.speller.entry(&transfer.place, &transfer.section).is_some()
            && transfer.guards.iter().all(|guard| self.speller.is_positive(guard).is_some())
    }

    /// The mapped name that a name of the stretch's procedure always stands for.
    fn mapped_name<'n>(&'n self, place: &'n Place) -> Option<&'n Place> {
        let aliases = &self.facts.aliases;
        let is_fixed = |it: &Place| {
            aliases.bindings(it).iter().filter(|it| it.target != Target::Null).count() <= 1
        };
        let is_set_to = |pointer: &Place, target: &Place| {
            is_fixed(pointer)
                && is_fixed(target)
                && aliases
                    .bindings(pointer)
                    .iter()
                    .any(|it| it.pointer == *pointer && it.target == Target::Same(target.clone()))
        };
        let mut names = self.group.names.iter().map(|(name, _)| name);
        self.group
            .section_of(place)
            .map(|_| place)
            .or_else(|| names.find(|name| is_set_to(name, place) || is_set_to(place, name)))
    }

    /// By the name that the host itself uses.
    fn direct(&self, touch: &Effect) -> Option<Transfer> {
        let (facts, group) = (self.facts, self.group);
        let is_set = self.effects.bindings.iter().any(|it| {
            it.pointer.contains(&touch.place)
                && !matches!(it.target, Target::Fresh { sure: false, .. })
        });
        (!is_set && facts.is_array(&touch.place) && !facts.has_gaps(&touch.place)).then_some(())?;
        // Lengths count elements, so they mean nothing for a pointer of another type.
        let element = |place: &Place| facts.symbol(place).map(|it| it.type_spelling.as_str());
        let is_alike = |(name, _): &(Place, Section)| {
            element(name) == element(&touch.place) || element(name) == Some("")
        };
        (self.speller.fortran() || group.names.iter().any(is_alike)).then_some(())?;
        let (outer, is_whole) = self.frame.resolve(facts.program, &touch.place);
        facts.overlaps(&outer, &group.objects).then_some(())?;
        let name = self.mapped_name(&outer);
        let is_mapped = name.is_some() && group.is_steady || group.places.contains(&outer);
        // A Fortran pointer that was set out of sight may have gaps.
        let is_traced = !facts.objects(&outer).contains(&Object::Unknown);
        (is_mapped || is_traced || !self.speller.fortran()).then_some(())?;
        // A vector is updated through a pointer that the author already has, if there is one.
        let is_vector = !self.speller.fortran() && facts.symbol(&touch.place)?.allocatable;
        let pointer = name
            .filter(|_| is_vector && is_whole)
            .and_then(|name| self.place_here(self.frame, name));
        let place = pointer
            .filter(|it| self.speller.place(it).is_some())
            .unwrap_or_else(|| touch.place.clone());
        let is_start = name.is_some() && is_whole && group.is_steady
            || group.is_total && self.is_like_the_names(&touch.place);
        let mapped = name
            .and_then(|name| group.section_of(name))
            .or(group.names.first().map(|(_, section)| section));
        let mapped = mapped.filter(|_| is_start).and_then(|section| self.section_here(section));
        // All of a name lies inside what is mapped, if that is all of the storage or has that name.
        let is_inside =
            group.is_total || name.is_some() && mapped.as_ref().is_some_and(Section::is_whole);
        let own = whole(facts, self.speller.fortran(), &place).filter(|_| is_inside);
        let all = own.or(mapped.clone().filter(|it| !it.is_whole()));
        let sends = touch.mode == Mode::Write;
        let is_all = name.is_some() && outer == touch.place;
        // One name may also reach what another has mapped beside it.
        let is_beside = |(name, own): &(Place, Section)| {
            *own != group.names[0].1 || !self.lengths.is_start(name)
        };
        let is_alone =
            group.is_total || group.names.len() == 1 || !group.names.iter().any(is_beside);
        let whole = all.clone().filter(|_| is_alone).map(|section| Transfer {
            place: place.clone(),
            section,
            guards: Vec::new(),
            fetches: true,
            sends,
            is_mapped,
            is_all,
            is_whole: true,
        });
        let is_natural = |gap: &Value| facts.program.is_natural(gap);
        let part = self.part(touch, all.as_ref()).filter(|(section, ..)| {
            is_inside || mapped.as_ref().is_some_and(|it| it.covers(section, &is_natural))
        });
        let part = part.map(|(section, guards, fills)| {
            let is_whole = guards.is_empty() && all.as_ref() == Some(&section);
            let is_all = is_all && is_whole;
            Transfer {
                place,
                section,
                guards,
                fetches: !(sends && fills),
                sends,
                is_mapped,
                is_all,
                is_whole,
            }
        });
        part.into_iter().chain(whole).find(|transfer| self.can_spell(transfer))
    }

    /// A pointer that leads to the start of an allocation as long as the group's.
    fn is_like_the_names(&self, pointer: &Place) -> bool {
        let length = |place: &Place| self.lengths.length(place).map(|(_, plain)| plain);
        self.group
            .names
            .first()
            .is_some_and(|(name, _)| length(pointer).is_some() && length(pointer) == length(name))
    }

    /// The smallest section without gaps that holds what is touched, when that exists, and whether
    /// all of it is then touched.
    fn part(&self, touch: &Effect, all: Option<&Section>) -> Option<(Section, Vec<Value>, bool)> {
        let (program, fortran) = (self.facts.program, self.speller.fortran());
        let symbol = self
            .facts
            .symbol(&touch.place)
            .filter(|it| touch.sure && touch.section.0.len() <= it.rank)?;
        // A clause is worked out even if its `if` is false, where the loop would have made no pass.
        (touch.trips.is_empty() || !touch.section.values().any(Value::may_fail)).then_some(())?;
        let mut ranges: Vec<Range> =
            (0..symbol.rank).map(|dimension| touch.section.range(dimension)).collect();
        if fortran {
            ranges.reverse();
        }
        // The slowest subscript comes first here. Those after the first that varies have to be whole.
        let varying = ranges.iter().position(|range| !range.is_point()).unwrap_or(ranges.len() - 1);
        let mut fills = touch.fills && ranges[varying + 1..].iter().all(Range::is_whole);
        ranges[varying + 1..].fill(Range::default());
        if fortran {
            ranges.reverse();
            let is_open = whole(self.facts, true, &touch.place).is_none()
                && ranges[symbol.rank - 1].last.is_none();
            (!is_open).then_some(())?;
        } else {
            (symbol.rank == 1
                || symbol.extents.iter().skip(1).all(|extent| !extent.text.is_empty()))
            .then_some(())?;
            ranges.truncate(varying + 1);
            if ranges[varying].length().is_none() {
                fills &= ranges[varying].is_whole();
                ranges.pop();
            }
            if ranges.is_empty() {
                return Some((
                    all?.clone(),
                    Vec::new(),
                    fills && touch.trips.is_empty() && !symbol.pointer,
                ));
            }
        }
        let lengths: Vec<Value> = ranges.iter().filter_map(Range::length).collect();
        // A section that is always empty would not compile.
        (!lengths
            .iter()
            .chain(&touch.trips)
            .any(|it| program.folded(it).and_then(|it| it.constant()).is_some_and(|it| it < 1)))
        .then_some(())?;
        let is_plain = lengths.iter().chain(&touch.trips).all(|count| program.is_natural(count));
        // A loop that makes no pass writes nothing, so the section then has to be empty too.
        let empties = |trips: &Value| {
            lengths.iter().any(|length| length == trips || matches!(trips.terms(), [(atoms, _)] if matches!(&atoms[..], [atom] if length.linear_in(atom).is_some_and(|(_, rest)| rest.constant() == Some(0)))))
        };
        let doubtful = lengths.iter().filter(|length| {
            !program.is_natural(length)
                && (touch.trips.is_empty() || fortran && !touch.trips.contains(length))
                && length.constant().is_none()
        });
        let guards: Vec<Value> = if is_plain {
            Vec::new()
        } else {
            touch.trips.iter().chain(doubtful).cloned().collect()
        };
        fills &= !is_plain || touch.trips.iter().all(empties);
        Some((Section(ranges), guards, fills))
    }

    /// Drops what another transfer holds, and takes all of an array that has too many parts.
    fn joined(&self, transfers: Vec<Transfer>) -> Vec<Transfer> {
        let is_natural = |gap: &Value| self.facts.program.is_natural(gap);
        let holds = |one: &Transfer, other: &Transfer| {
            one.place == other.place
                && (one.is_whole || one.section.covers(&other.section, &is_natural))
                && one.guards.iter().all(|it| other.guards.contains(it))
        };
        // Each direction is settled by itself: a part may be sent where all is fetched.
        let fetched = transfers
            .iter()
            .filter(|it| it.fetches)
            .map(|it| Transfer { sends: false, ..it.clone() });
        let sent = transfers
            .iter()
            .filter(|it| it.sends)
            .map(|it| Transfer { fetches: false, ..it.clone() });
        let mut all = Vec::new();
        for direction in [fetched.collect::<Vec<_>>(), sent.collect()] {
            let mut kept: Vec<Transfer> = Vec::new();
            for transfer in direction {
                if !kept.iter().any(|other| holds(other, &transfer)) {
                    kept.retain(|other| !holds(&transfer, other));
                    kept.push(transfer);
                }
            }
            all.extend(kept);
        }
        let sends = all.iter().any(|it| it.sends);
        let is_many = all.iter().filter(|it| it.sends == sends).count()
            > MOST_SECTIONS * self.group.names.len();
        is_many.then(|| self.everything(sends)).flatten().unwrap_or(all)
    }

    /// What a place of the stretch's procedure is called in a frame, with all its elements.
    fn place_here(&self, frame: &Frame, place: &Place) -> Option<Place> {
        let Some((caller, call)) = frame.caller else { return Some(place.clone()) };
        let procedure = self.facts.program.procedure(frame.procedure);
        if procedure.names.iter().any(|(id, _)| *id == place.variable)
            && !self.facts.program.variable(place.variable).symbol.dummy
        {
            return Some(place.clone());
        }
        let outer = self.place_here(caller, place)?;
        let changes = &self.facts.summaries.of_procedure(frame.procedure).bindings;
        procedure.parameters.iter().zip(&call.arguments).find_map(|(&parameter, argument)| {
            let [given] = &argument.references[..] else { return None };
            let own = outer.rebased(&given.place, &parameter.into());
            let symbol = self.facts.symbol(&own)?;
            let is_same = !procedure.language.is_fortran()
                || own.members.is_some()
                || symbol.extents.iter().all(|it| it.text.ends_with(':'));
            let is_set = changes.iter().any(|it| it.pointer.contains(&own));
            // Lengths count elements, so they mean nothing for a C pointer of another type.
            let like = self.facts.symbol(&outer)?;
            let is_alike = symbol.rank == like.rank
                && (procedure.language.is_fortran() || symbol.type_spelling == like.type_spelling);
            (given.exact
                && given.section.0.is_empty()
                && given.place.contains(&outer)
                && is_same
                && is_alike
                && !is_set)
                .then_some(own)
        })
    }

    fn section_here(&self, section: &Section) -> Option<Section> {
        let range = |range: &Range| {
            let first = self.value_here(self.frame, range.first.as_ref()?)?;
            let last = first.plus(&self.value_here(self.frame, &range.length()?)?)?.offset(-1);
            Some(Range { first: Some(first), last })
        };
        section.0.iter().map(range).collect::<Option<Vec<_>>>().map(Section)
    }

    /// A value of the stretch's procedure, which does not change, in the terms of a frame.
    fn value_here(&self, frame: &Frame, value: &Value) -> Option<Value> {
        let Some((caller, call)) = frame.caller else { return Some(value.clone()) };
        let (program, outer) = (self.facts.program, self.value_here(caller, value)?);
        let inside = self.facts.summaries.of_procedure(frame.procedure);
        let passed = |value: &Value| {
            let mut given =
                program.procedure(frame.procedure).parameters.iter().zip(&call.arguments);
            let found = given.find(|&(&parameter, argument)| {
                argument.value.as_ref() == Some(value) && !inside.may_change(&parameter.into())
            });
            found.map(|(&parameter, _)| Value::from(Atom::Variable(parameter.into())))
        };
        let here = Frame {
            procedure: frame.procedure,
            caller: Some((&Frame { procedure: caller.procedure, caller: None }, call)),
        };
        passed(&outer).filter(|_| outer.constant().is_none()).or_else(|| {
            outer.substituted(&mut |atom| {
                passed(&atom.clone().into()).or_else(|| match atom {
                    Atom::Variable(place) if program.variable(place.variable).owner.is_none() => {
                        Some(atom.clone().into())
                    }
                    Atom::Variable(place) => {
                        Some(Atom::Variable(self.place_here(&here, place)?).into())
                    }
                    Atom::Inquiry(inquiry, place, dimension) => Some(
                        Atom::Inquiry(*inquiry, self.place_here(&here, place)?, *dimension).into(),
                    ),
                    _ => None,
                })
            })
        })
    }
}
