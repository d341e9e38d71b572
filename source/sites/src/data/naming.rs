//! The names and sections to map a group by.

use std::collections::{BTreeMap, BTreeSet};

use acctune_flow::{
    Action, Binding, Callee, Effect, Effects, HostStep, Location, Mode, Place, Range, Section,
    Target, Value,
};

use super::facts::{Facts, Obstacle};
use super::frames::{self, is_in_frame};
use super::group::{Group, whole};
use super::lengths::Lengths;
use super::spell::Speller;
use super::stretch::Stretch;
use super::validity;

pub struct Naming<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub lengths: &'a Lengths<'a, 'p>,
    pub stretch: &'a Stretch<'p>,
    pub effects: &'a Effects,
}

impl Naming<'_, '_> {
    fn speller(&self) -> Speller<'_, '_> {
        self.stretch.speller(self.facts)
    }

    /// The variable comes to life inside the stretch.
    pub fn is_inner(&self, place: &Place) -> bool {
        let variable = self.facts.program.variable(place.variable);
        let is_declared_inside =
            variable.scope.is_some_and(|it| self.stretch.at.span.range().contains(&it.start));
        variable.owner == Some(self.stretch.procedure)
            && (is_declared_inside || variable.symbol.aliased && self.effects.may_change(place))
    }

    /// The storage stays where it is while the stretch runs.
    pub fn check_stays(&self, group: &Group) -> Result<(), Obstacle> {
        let name = |place| self.facts.name(place, self.stretch.procedure);
        let is_hit = |place| self.facts.overlaps(place, &group.objects);
        if let Some(freed) =
            self.effects.list.iter().find(|it| it.mode == Mode::Reshape && is_hit(&it.place))
        {
            return Err(Obstacle::new(
                freed.at,
                format!("`{}` is freed or moved in between", name(&freed.place)),
            ));
        }
        for binding in self.effects.bindings.iter().filter(|it| is_hit(&it.pointer)) {
            // Setting one name would change another, and only the first shows as set.
            let variable = self.facts.program.variable(binding.pointer.variable);
            let is_namesake = |it: &Place| {
                *it != binding.pointer
                    && it.members.is_some()
                    && it.last_member() == binding.pointer.last_member()
                    && self.facts.overlaps(
                        &it.variable.into(),
                        &self.facts.objects(&binding.pointer.variable.into()),
                    )
            };
            let is_reference = variable.symbol.reference
                && variable.symbol.allocatable
                && !variable.symbol.dummy
                && self.facts.aliases.bindings(&binding.pointer).len() > 1;
            let why = match &binding.target {
                _ if is_reference || group.places.iter().any(is_namesake) => {
                    "is set under another name"
                }
                Target::Fresh { shape, sure: false }
                    if self.lengths.keeps_shape(&binding.pointer, shape) =>
                {
                    continue;
                }
                Target::Same(_) | Target::Within(_) | Target::Null => continue,
                Target::Fresh { sure: true, .. } => "is allocated in between",
                Target::Fresh { .. } => "may be allocated anew by an assignment",
                Target::Device | Target::Unknown => "is set to something that cannot be followed",
            };
            return Err(Obstacle::new(binding.at, format!("`{}` {why}", name(&binding.pointer))));
        }
        let owners = self
            .effects
            .list
            .iter()
            .filter(|it| it.mode == Mode::Write || it.mode == Mode::Reshape);
        let holds = |owner: &Place| {
            group.places.iter().any(|it| it != owner && owner.contains(it) && !self.is_inner(it))
        };
        owners.into_iter().find(|it| holds(&it.place)).map_or(Ok(()), |it| {
            Err(Obstacle::new(it.at, format!("all of `{}` may change in between", name(&it.place))))
        })
    }

    /// Fills in `names`, `is_total` and `is_steady`. `unconditional` says that some region with each
    /// name runs on every pass, and `together` that one directive has them all.
    pub fn name(
        &self,
        group: &mut Group,
        unconditional: bool,
        together: bool,
    ) -> Result<(), Obstacle> {
        let facts = self.facts;
        let at = group.at;
        let mut names: Vec<&Place> =
            group.places.iter().filter(|it| !self.is_inner(it) && self.has_value(it)).collect();
        // A pointer that only ever picks one of the others needs no mapping of its own.
        let stable: Vec<&Place> = names.iter().copied().filter(|it| !self.is_set(it)).collect();
        names.retain(|name| !self.is_set(name) || !self.picks_among(name, &stable));
        let targets = self.fortran_targets(&names);
        if let Some(targets) = &targets {
            names = targets.iter().collect();
        }
        group.is_steady = self.only_permutes(&names);
        // Where one name leads into the middle of another's array, neither may take in more.
        let may_widen = names.len() == 1 || names.iter().all(|it| self.lengths.is_start(it));
        group.is_total = true;
        for name in &names {
            if let Some(at) =
                (!unconditional).then(|| validity::doubt(facts, self.stretch, name)).flatten()
            {
                let name = facts.name(name, self.stretch.procedure);
                let why = format!(
                    "`{name}` is copied only on some paths, and may lead to nothing on the others"
                );
                return Err(Obstacle::new(at, why));
            }
            let (section, is_total) = self.extent(name, unconditional, may_widen, at)?;
            group.is_total &= is_total;
            group.names.push(((*name).clone(), section));
        }
        let Some((first, section)) = group.names.first() else {
            return Err(Obstacle::new(at, "it has no name where the stretch starts"));
        };
        let is_alike = |(name, own): &(Place, Section)| {
            self.lengths.is_start(name) && (own == section || group.is_total)
        };
        let is_as_written = |(name, own): &(Place, Section)| self.clauses(name).all(|it| it == own);
        if group.names.len() > 1
            && !(together && group.names.iter().all(is_as_written))
            && !group.names.iter().all(is_alike)
        {
            return Err(Obstacle::new(
                at,
                format!(
                    "`{}` may overlap another array in part",
                    facts.name(first, self.stretch.procedure)
                ),
            ));
        }
        let moves = names.iter().any(|name| self.is_set(name));
        if moves && !group.is_total && group.names.iter().any(|(_, own)| own != section) {
            return Err(Obstacle::new(at, "pointers with different sections trade places"));
        }
        let setting = self
            .effects
            .bindings
            .iter()
            .find(|it| names.contains(&&it.pointer) && self.is_set(&it.pointer));
        let is_pointer = |it: &Binding| {
            facts.symbol(&it.pointer).is_some_and(|it| it.pointer) && self.stretch.remote.is_none()
        };
        match setting.filter(|it| self.speller().fortran() && !is_pointer(it)) {
            Some(setting) => Err(Obstacle::new(
                setting.at,
                "GCC would keep the old descriptor of a Fortran array that is moved",
            )),
            None => Ok(()),
        }
    }

    /// The declared arrays that Fortran pointers take turns to stand for, where those can be named.
    fn fortran_targets(&self, names: &[&Place]) -> Option<Vec<Place>> {
        let (aliases, speller) = (&self.facts.aliases, self.speller());
        (speller.fortran() && names.iter().any(|name| self.is_set(name))).then_some(())?;
        let mut targets = BTreeSet::new();
        for origin in names.iter().flat_map(|name| aliases.origins(name)) {
            let symbol =
                self.facts.symbol(&origin).filter(|it| !it.dummy && origin.members.is_none())?;
            let points = |it: &Binding| matches!(it.target, Target::Same(_) | Target::Null);
            if symbol.pointer {
                aliases.bindings(&origin).iter().all(points).then_some(())?;
            } else {
                (speller.place(&origin).is_some() && !self.is_set(&origin)).then_some(())?;
                targets.insert(origin);
            }
        }
        Some(targets.into_iter().collect())
    }

    /// The stretch may make it stand for other storage.
    fn is_set(&self, place: &Place) -> bool {
        self.effects.bindings.iter().any(|it| {
            it.pointer.contains(place) && !matches!(it.target, Target::Fresh { sure: false, .. })
        })
    }

    /// It is no pointer that only the stretch itself ever sets.
    fn has_value(&self, place: &Place) -> bool {
        let is_own = |binding: &Binding| {
            binding.target == Target::Null
                || self.effects.bindings.iter().any(|it| it.at == binding.at)
        };
        let is_unset = |place: &Place| {
            self.facts.symbol(place).is_some_and(|it| it.pointer && !it.dummy && !it.global)
                && self.facts.aliases.bindings(place).iter().all(is_own)
        };
        !is_unset(place) && !place.structures().iter().any(is_unset)
    }

    fn picks_among(&self, pointer: &Place, stable: &[&Place]) -> bool {
        let aliases = &self.facts.aliases;
        let is_pointer =
            |place: &Place| self.facts.symbol(place).is_some_and(|it| it.pointer && !it.dummy);
        let (mut seen, mut pending) = (BTreeSet::new(), vec![pointer]);
        while let Some(place) = pending.pop() {
            if stable.contains(&place) && (!is_pointer(place) || aliases.bindings(place).len() == 1)
                || !seen.insert(place)
            {
                continue;
            } else if !is_pointer(place)
                && !self.facts.symbol(place).is_some_and(|it| it.dummy && it.pointer)
            {
                return false;
            }
            for binding in aliases.bindings(place) {
                match &binding.target {
                    Target::Same(next) | Target::Within(next) => pending.push(next),
                    Target::Null => {}
                    _ => return false,
                }
            }
        }
        !stable.is_empty()
    }

    /// Each run of pointer assignments leaves the names standing for the same storage as before.
    fn only_permutes(&self, names: &[&Place]) -> bool {
        if !names.iter().any(|name| self.is_set(name)) {
            return true;
        }
        let mut is_permutation = true;
        let mut check = |list: &[HostStep]| {
            let only_sets = |step: &HostStep| {
                !step.actions.is_empty()
                    && step.lists() == [&[], &[]]
                    && step.actions.iter().all(|it| {
                        matches!(it, Action::Point(..) | Action::Swap(..) | Action::Call(_))
                    })
            };
            for run in list.chunk_by(|one, other| {
                only_sets(one)
                    && only_sets(other)
                    && one.calls().chain(other.calls()).next().is_none()
            }) {
                let mut now = BTreeMap::new();
                run.iter().for_each(|step| self.trade(step, &|it| it.clone(), &mut now, 0));
                // A member moves with the structure that holds it.
                let end = |&name: &&Place| match now.iter().rfind(|it| it.0.contains(name)) {
                    Some((set, target)) => Some(name.rebased(set, target.as_ref()?)),
                    None => Some(name.clone()),
                };
                let ends: BTreeSet<Place> = names.iter().filter_map(end).collect();
                is_permutation &= names.iter().all(|&name| ends.contains(name));
            }
        };
        check(self.stretch.steps);
        self.stretch
            .steps
            .iter()
            .for_each(|step| step.walk(&mut |it| it.lists().into_iter().for_each(&mut check)));
        is_permutation
    }

    /// Applies a step's own pointer assignments to what each pointer stood for at first.
    fn trade(
        &self,
        step: &HostStep,
        rename: &dyn Fn(&Place) -> Place,
        now: &mut BTreeMap<Place, Option<Place>>,
        depth: usize,
    ) {
        let value = |now: &BTreeMap<Place, Option<Place>>, place: &Place| {
            now.get(place).cloned().unwrap_or(Some(place.clone()))
        };
        for action in &step.actions {
            match action {
                Action::Point(pointer, Target::Same(target)) => {
                    _ = now.insert(rename(pointer), value(now, &rename(target)))
                }
                Action::Point(_, Target::Fresh { sure: false, .. }) => {}
                Action::Point(pointer, _) => _ = now.insert(rename(pointer), None),
                Action::Swap(one, other) => {
                    let [one, other] = [one, other].map(rename);
                    let swapped = [(one.clone(), value(now, &other)), (other, value(now, &one))];
                    now.extend(swapped);
                }
                Action::Call(call) => {
                    let Callee::Procedure(id) = call.callee else { continue };
                    let callee = self.facts.program.procedure(id);
                    let inner = |place: &Place| {
                        let at = callee.parameters.iter().position(|&it| it == place.variable);
                        let symbol = &self.facts.program.variable(place.variable).symbol;
                        let is_shared = symbol.reference
                            || place.members.is_some()
                            || callee.language.is_fortran();
                        let given = at
                            .map(|at| &call.arguments[at])
                            .filter(|it| it.pointer_address || is_shared);
                        given
                            .and_then(|it| it.references.first())
                            .map_or(place.clone(), |it| rename(&place.moved_to(&it.place)))
                    };
                    for step in callee
                        .body
                        .iter()
                        .filter(|_| !self.facts.summaries.of_procedure(id).bindings.is_empty())
                    {
                        if step.lists() == [&[], &[]]
                            && depth < 4
                            && callee.body.iter().all(|it| it.exits().is_empty())
                        {
                            self.trade(step, &inner, now, depth + 1);
                        } else {
                            let effects =
                                self.facts.summaries.of_steps(id, std::slice::from_ref(step));
                            now.extend(
                                effects.bindings.iter().map(|it| (inner(&it.pointer), None)),
                            );
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// The sections with which the stretch's clauses map a name.
    fn clauses<'s>(&'s self, name: &'s Place) -> impl Iterator<Item = &'s Section> {
        let is_clause = move |effect: &&Effect| {
            effect.place == *name && matches!(effect.mode, Mode::Clause(role) if role.maps())
        };
        self.effects.list.iter().filter(is_clause).map(|it| &it.section)
    }

    /// The section to map, and whether it is all of the allocation.
    fn extent(
        &self,
        name: &Place,
        unconditional: bool,
        may_widen: bool,
        at: Location,
    ) -> Result<(Section, bool), Obstacle> {
        let (facts, speller) = (self.facts, self.speller());
        let refuse = |why: &str| {
            Err(Obstacle::new(at, format!("`{}` {why}", facts.name(name, self.stretch.procedure))))
        };
        let Some(symbol) = facts.symbol(name).filter(|it| it.declared) else {
            return refuse("is declared out of sight");
        };
        let is_associated = symbol.aliased && !facts.aliases.bindings(name).is_empty();
        if symbol.aliased && !is_associated {
            return refuse("shares its storage with other names");
        } else if is_in_frame(facts, name) || frames::is_hosts_dummy(facts, self.stretch, name) {
            return refuse(frames::SHARED);
        } else if symbol.optional && !unconditional
            || name.members.is_some() && may_be_missing(facts, name)
        {
            return refuse("may be absent");
        } else if speller.place(name).is_none() {
            return refuse("cannot be named where the stretch starts");
        } else if speller.fortran()
            && symbol.extents.iter().all(|it| it.text.ends_with(':'))
            && !symbol.allocatable
            && !self.lengths.is_start(name)
        {
            return refuse("may be a section with gaps");
        } else if let Some(whole) = whole(facts, speller.fortran(), name) {
            let is_part = symbol.dummy
                && name.members.is_none()
                && !symbol.allocatable
                && !self.is_all_of_its_array(name);
            return Ok((whole, !is_part));
        } else if symbol.extents.iter().skip(1).any(|extent| extent.text.is_empty()) {
            return refuse("is an array of pointers");
        }
        let is_usable = |section: &Section| {
            section.0.first().is_some_and(|it| it.length().is_some())
                && speller.entry(name, section).is_some()
                && !section.values().any(|it| it.mentions(&mut |it| may_be_missing(facts, it)))
                && !section
                    .values()
                    .any(|it| facts.program.folded(it).is_none_or(|it| it.may_fail()))
                && !section
                    .values()
                    .any(|value| value.mentions(&mut |it| self.effects.may_change(it)))
        };
        let clauses: Vec<&Section> = self.clauses(name).collect();
        let length = self.lengths.length(name).filter(|_| may_widen && !speller.fortran());
        if let Some((written, plain)) = length {
            let is_all = |section: &&Section| {
                let range = section.range(0);
                range.first == Some(0.into())
                    && range.length().and_then(|it| self.lengths.plain(&it)).as_ref()
                        == Some(&plain)
            };
            let from_start = |length: &Value| {
                Section(vec![Range { first: Some(0.into()), last: length.offset(-1) }])
            };
            let rows = |section: &Section| Section(section.0[..1].to_vec());
            let stated = clauses
                .iter()
                .copied()
                .filter(is_all)
                .map(|it| if symbol.rank == 1 { it.clone() } else { rows(it) });
            if let Some(section) =
                stated.chain(written.iter().chain([&plain]).map(from_start)).find(is_usable)
            {
                return Ok((section, true));
            }
        }
        let is_natural = |gap: &Value| facts.program.is_natural(gap);
        let hull = clauses
            .iter()
            .map(|it| (*it).clone())
            .reduce(|one, other| one.hull(&other, &is_natural));
        match hull.filter(is_usable) {
            Some(section) if unconditional => Ok((section, false)),
            Some(_) => {
                refuse("is copied only on some paths, and its allocation's length is not known")
            }
            None => refuse("has sections that change or that no one section is known to hold"),
        }
    }

    /// Each call gives this Fortran dummy a whole array, and it takes that array's shape.
    fn is_all_of_its_array(&self, dummy: &Place) -> bool {
        let takes_shape = |place: &Place| {
            self.facts.symbol(place).is_some_and(|it| {
                !it.dummy
                    || place.members.is_some()
                    || it.extents.iter().all(|it| it.text.ends_with(':'))
            })
        };
        self.lengths.is_start(dummy) && self.facts.aliases.origins(dummy).iter().all(takes_shape)
    }
}

/// It is optional, or a member of what a caller may give as a null pointer.
fn may_be_missing(facts: &Facts, place: &Place) -> bool {
    let is_passed_null = |it: &Place| {
        let variable = facts.program.variable(it.variable);
        (variable.symbol.dummy || variable.name.is_empty())
            && facts.aliases.bindings(it).iter().any(|it| it.target == Target::Null)
    };
    facts.program.variable(place.variable).symbol.optional
        || place.members.is_some()
            && facts.aliases.origins(&place.variable.into()).iter().any(is_passed_null)
}
