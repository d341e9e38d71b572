//! One walk from a procedure: the clock, the names of storage, and the hazards found.

use std::rc::Rc;

use acctune_source::TypeClass;
use acctune_source::host::Standing;
use foldhash::HashMap;

use super::hazard::{Hazard, HazardKind};
use super::overlap::{Overlap, Part};
use super::path::{Mark, Odds, Tick};
use super::state::{Aim, Fact, Mapping, Pass, Presence, State, Table};
use super::survey::Survey;
use super::unported::Unported;
use crate::effect::Effect;
use crate::follow::{Frame, Visit};
use crate::place::{Location, Place};
use crate::program::Program;
use crate::section::Section;
use crate::step::{Argument, HostStep, Reference, Role};
use crate::summary::Summaries;
use crate::value::{Atom, Value};

/// A use of storage.
#[derive(Clone)]
pub struct Use {
    /// As the procedure names it.
    pub own: Place,
    /// As the state does.
    pub storage: Place,
    pub part: Part,
    /// The subscripts are those of `storage`, and mean no other element of an array of structures.
    pub direct: bool,
    /// The name stands for a piece of `storage`, such as one of several arrays cut from a pool.
    pub is_piece: bool,
    /// It goes through a pointer whose target is not known.
    pub is_vague: bool,
    pub at: Location,
}

/// A clause's variable, between the start and the end of its construct.
pub struct Opened {
    pub target: Use,
    pub role: Role,
    pub is_written: bool,
    pub before: Presence,
    /// What had left it off the device, where the clause is only implied.
    pub absent_since: Option<Mark>,
    /// Another part of the same array is on the device, and this one may not be.
    pub is_beside: bool,
}

pub struct Walker<'a, 'p> {
    pub program: &'p Program,
    pub summaries: &'a Summaries<'p>,
    pub survey: &'a Survey<'p>,
    pub unported: &'a Unported<'p>,
    pub hazards: &'a mut Vec<Hazard>,
    /// By procedure: some walk has been through it.
    pub visited: &'a mut [bool],
    /// How many more steps may be visited before calls are no longer followed.
    pub fuel: usize,
    pub clock: Tick,
    /// When each scalar was last set, on whichever path.
    pub changed: HashMap<Place, Tick>,
    /// When the last loop over each index ended.
    pub retired: HashMap<Place, Tick>,
    /// When each `if` was last tested, and its outcome where that is known.
    pub forks: HashMap<*const HostStep, (Tick, Option<bool>)>,
    pub opened: HashMap<*const HostStep, Vec<Opened>>,
    pub effects: HashMap<*const HostStep, Rc<[Effect]>>,
    /// The state's path and number of loops at each call that is under way.
    pub calls: Vec<(super::path::Path, usize)>,
}

/// The argument for the parameter that `place` starts from, and the frame that passes it.
pub fn passed<'f>(
    program: &Program,
    mut frame: &'f Frame<'f>,
    place: &Place,
) -> Option<(&'f Frame<'f>, &'f Argument)> {
    let variable = program.variable(place.variable);
    let owner = variable.owner.filter(|_| variable.symbol.dummy || variable.name == "this")?;
    while frame.procedure != owner {
        frame = frame.caller?.0;
    }
    let (caller, call) = frame.caller?;
    let at = program.procedure(owner).parameters.iter().position(|&it| it == place.variable)?;
    Some((caller, call.arguments.get(at)?))
}

impl Walker<'_, '_> {
    pub fn tick(&mut self) -> Tick {
        self.clock += 1;
        self.clock
    }

    pub fn mark(&mut self, visit: &Visit, state: &State, at: Location) -> Mark {
        let (path, is_optional) = (state.path.clone(), state.path.ends_in_clause());
        Mark { tick: self.tick(), at, procedure: visit.frame.procedure, path, is_optional }
    }

    /// A value in terms of the callers' variables and of numbers.
    pub fn value(&self, frame: &Frame, value: &Value) -> Option<Value> {
        if value.constant().is_some() {
            return Some(value.clone());
        }
        let value = self.program.folded(value)?;
        if !value.mentions(&mut |place| passed(self.program, frame, place).is_some()) {
            return Some(value);
        }
        value.substituted(&mut |atom| match atom {
            Atom::Variable(place) => match passed(self.program, frame, place) {
                Some((caller, given)) if place.members.is_none() => {
                    self.value(caller, given.value.as_ref()?)
                }
                Some(_) => Some(Atom::Variable(frame.resolve(self.program, place).0).into()),
                None => Some(atom.clone().into()),
            },
            _ => Some(atom.clone().into()),
        })
    }

    fn part(&self, frame: &Frame, section: &Section, exact: bool) -> Part {
        let own = section.mapped(&mut |value| self.value(frame, value));
        Part { exact: exact && own.values().count() == section.values().count(), section: own }
    }

    pub fn used(&self, visit: &Visit, state: &State, reference: &Reference) -> Option<Use> {
        let at = Location { span: reference.span, ..visit.at };
        self.resolve(
            visit.frame,
            state,
            &reference.place,
            (&reference.section, reference.exact),
            at,
        )
    }

    /// `None` for what no directive can concern, such as an argument that is left out.
    pub fn resolve(
        &self,
        frame: &Frame,
        state: &State,
        own: &Place,
        (section, exact): (&Section, bool),
        at: Location,
    ) -> Option<Use> {
        let (mut frame, mut storage, mut is_vague) = (frame, own.clone(), false);
        let mut direct = exact || own.members.is_none();
        let mut subscripts = (frame, section, exact);
        let (nothing, mut is_piece) = (Section::default(), false);
        loop {
            let aimed = state.aims.around(&storage).last();
            if let Some((pointer, (mark, aim))) = aimed {
                let holds = mark.path.beyond(&state.path).next().is_none();
                match aim {
                    Aim::At(target, is_same) if holds => {
                        let is_same = *is_same || *pointer != storage;
                        subscripts = if is_same { subscripts } else { (frame, &nothing, false) };
                        (direct, is_piece) = (direct && is_same, is_piece || !is_same);
                        storage = storage.rebased(pointer, target);
                    }
                    Aim::Own => {}
                    Aim::Nowhere => return None,
                    _ => is_vague = true,
                }
                break;
            }
            let Some((caller, argument)) = passed(self.program, frame, &storage) else { break };
            let [given] = &argument.references[..] else { return None };
            let is_all = given.exact && given.section.is_whole();
            if !given.section.is_whole() && storage.members.is_none() {
                (subscripts, is_piece) = ((caller, &given.section, false), true);
            }
            direct &= is_all;
            (storage, frame) = (storage.moved_to(&given.place), caller);
        }
        let is_shared = |place: &Place| self.survey.is_shared(place.variable);
        (is_shared(&storage) || is_shared(own) || !state.pending.is_empty()).then(|| Use {
            part: self.part(subscripts.0, subscripts.1, subscripts.2),
            own: own.clone(),
            storage,
            direct,
            is_piece,
            is_vague,
            at,
        })
    }

    /// The member lies in memory of its own, which a copy of `owner` leaves out.
    pub fn lies_apart(&self, member: &Place, owner: &Place) -> bool {
        let members = member.members.as_deref().unwrap_or_default();
        let from = owner.members.as_deref().map_or(0, str::len);
        let ends = members.match_indices('.').map(|(end, _)| end).chain([members.len()]);
        ends.filter(|&end| end > from).any(|end| {
            let inner = Place { variable: member.variable, members: Some(members[..end].into()) };
            self.program
                .symbol(&inner)
                .is_none_or(|it| it.pointer || it.allocatable || it.reference)
        })
    }

    /// The latest entry of a place, or of a structure that holds it.
    pub fn latest<'t, T: Fact>(
        &self,
        table: &'t Table<T>,
        place: &'t Place,
    ) -> Option<&'t (Mark, T)> {
        let around = table.around(place).filter(|(owner, _)| !self.lies_apart(place, owner));
        around.map(|(_, entry)| entry).max_by_key(|(mark, _)| mark.tick)
    }

    /// The mapping that holds at `now`, with the odds that it does.
    pub fn mapping(
        &self,
        state: &State,
        place: &Place,
        now: &Mark,
    ) -> Option<(Mark, Mapping, Odds)> {
        let around = state.mappings.around(place).filter(|(it, _)| !self.lies_apart(place, it));
        let entries = around.map(|(_, entry)| entry);
        let (mark, mapping) = entries.max_by_key(|(mark, it)| (it.holders > 0, mark.tick))?;
        // What every path has put there stays there, whichever tests come later.
        let stays = mapping.presence() == Presence::Present
            && !mark.is_optional
            && mark.path.beyond(&now.path).next().is_none();
        Some((mark.clone(), mapping.clone(), if stays { Odds::Sure } else { mark.precedes(now) }))
    }

    pub fn presence(&self, state: &State, place: &Place, now: &Mark) -> Presence {
        match self.mapping(state, place, now) {
            Some((_, mapping, Odds::Sure)) => mapping.presence(),
            Some((_, mapping, _)) if mapping.is_first => Presence::Absent,
            _ if self.survey.is_declared(place.variable) && place.members.is_none() => {
                Presence::Present
            }
            _ => Presence::Unknown,
        }
    }

    /// What a value from the time `then` is now. An index has moved on by one with each pass.
    pub fn aged(&self, state: &State, value: &Value, then: Tick) -> Option<Value> {
        if !value.mentions(&mut |place| self.changed.get(place) > Some(&then)) {
            return Some(value.clone());
        }
        value.substituted(&mut |atom| {
            let (Atom::Variable(place) | Atom::Inquiry(_, place, _)) = atom else { return None };
            let (own, place) = (Value::from(atom.clone()), place.clone());
            match state.carrier(then) {
                Some(pass) if pass.index.as_ref() == Some(&place) => own.offset(-1),
                _ => (self.changed.get(&place) <= Some(&then)).then_some(own),
            }
        })
    }

    /// How `part`, which was used at the time `then`, lies to a present one.
    pub fn overlap(&self, state: &State, (part, then): (&Part, Tick), present: &Part) -> Overlap {
        let is_moving = |place: &Place| {
            self.changed.get(place) > Some(&then)
                && self.retired.get(place) < Some(&then)
                && present.section.values().any(|value| value.mentions(&mut |it| it == place))
        };
        let mut moves_on = false;
        let section = part.section.mapped(&mut |value| {
            let aged = self.aged(state, value, then);
            moves_on |= aged.is_none() && value.mentions(&mut |place| is_moving(place));
            aged
        });
        let exact = part.exact && section.values().count() == part.section.values().count();
        // Both follow a variable that has changed in between, as the chunks of a pipeline do.
        if moves_on { Overlap::Apart } else { Part { section, exact }.overlap(present) }
    }

    /// The odds that `since` leads to `now`. A test in a loop may single out some of its passes.
    pub fn odds(&self, state: &State, since: &Mark, now: &Mark) -> Odds {
        let is_tested_again = state.carrier(since.tick).is_some_and(|pass| {
            let is_new = |fork| fork > pass.began;
            let mut again = now.path.branches().take_while(|branch| is_new(branch.fork));
            again.any(|branch| {
                since.path.branches().all(|earlier| earlier.condition != branch.condition)
                    || branch.reads.iter().any(|read| self.changed.get(read) > Some(&pass.entered))
            })
        });
        let is_ahead = |pass: &&Pass| pass.entered > since.tick;
        let indices = || state.loops.iter().filter(is_ahead).filter_map(|pass| pass.index.as_ref());
        let mut tests = now.path.beyond(&since.path);
        let picks_pass = tests.any(|test| {
            indices().any(|index| test.reads.contains(index) && !test.subscripts.contains(index))
        });
        if is_tested_again || picks_pass { Odds::Doubtful } else { since.precedes(now) }
    }

    pub fn report(
        &mut self,
        visit: &Visit,
        kind: HazardKind,
        used: &Use,
        since: &Mark,
        sure: bool,
    ) {
        let (mut frame, mut at, mut place) = (visit.frame, used.at, used.own.clone());
        while let Some((caller, call)) = frame.caller
            && !self.program.procedure(frame.procedure).has_directives
        {
            if let Some((_, Argument { references, .. })) = passed(self.program, frame, &place) {
                place = references.first().map_or(place.clone(), |it| place.moved_to(&it.place));
            }
            (frame, at) = (caller, self.program.procedure(caller.procedure).at(call.span));
        }
        let procedure = self.program.procedure(frame.procedure);
        let around = procedure.steps_around(at.span);
        let on_host =
            around.iter().position(|step| step.is_region()).map_or(around.len(), |at| at + 1);
        let statement = around[..on_host].iter().rfind(|step| step.standing != Standing::Part);
        let statement = statement.filter(|step| step.standing == Standing::Listed);
        let statement = statement.map(|step| procedure.at(step.span));
        let symbol = self.program.symbol(&used.storage);
        let of_structures = symbol.is_some_and(|it| it.class == TypeClass::Derived && it.rank > 0);
        let name = self.program.name(&place, procedure.language);
        self.hazards.push(Hazard {
            kind,
            name,
            at,
            statement,
            since: since.at,
            sure,
            of_structures,
        });
    }
}
