//! Checks that the directives of a stretch do the same with a group when it is already on the device.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use acctune_flow::{
    Callee, Frame, HostStep, Item, Mode, Operation, Place, ProcedureId, Role, Side, StepKind,
};
use acctune_source::{Construct, DirectiveKind};

use super::facts::{Facts, Objects, Obstacle};
use super::group::Group;
use super::members::{self, Part};
use super::stretch::Stretch;

/// Calls multiply the paths to a step. A stretch with more visits than this is left alone.
pub const MOST_VISITS: usize = 200_000;

/// How the directives of a stretch use one group.
#[derive(Clone, Default)]
pub struct Uses<'p> {
    pub obstacle: Option<Obstacle>,
    /// How often it is copied: once for each directive, and twice for one in a loop.
    pub copies: usize,
    pub is_written: bool,
    pub is_scratch: bool,
    /// The names with which some directive runs on every pass.
    pub unconditional: BTreeSet<Place>,
    /// Each directive with it that runs on every pass, by the number of the visit to that.
    pub surely_in: BTreeSet<usize>,
    /// One of those names it as a member of a structure.
    pub is_surely_member: bool,
    /// The most of its names that one directive has.
    pub together: usize,
    /// Each clause's entry, and the name that it stands for on one path to it.
    pub entries: Vec<(ProcedureId, &'p HostStep, &'p Item, Place)>,
    /// What directives map of the structures that it lies in.
    pub beside: Vec<Part>,
    /// A clause that copies it, and one that only creates it.
    kinds: [Option<Obstacle>; 2],
}

#[derive(Clone, Default)]
struct Around {
    in_loop: bool,
    conditional: bool,
    /// What `data` constructs inside the stretch hold here.
    held: Vec<Place>,
}

struct Walk<'a, 'p> {
    facts: &'a Facts<'p>,
    groups: &'a [Group],
    /// For each group, the structures that it lies in.
    structures: Vec<Objects>,
    uses: Vec<Uses<'p>>,
    visits: usize,
    /// The groups that each place overlaps, since every path to a step asks again.
    hits: RefCell<HashMap<Place, Vec<usize>>>,
}

/// One for each group.
pub fn uses<'p>(facts: &Facts<'p>, stretch: &Stretch<'p>, groups: &[Group]) -> Vec<Uses<'p>> {
    let fortran = facts.file(stretch.procedure).language.is_fortran();
    let structures = groups.iter().map(|it| members::structures(facts, fortran, it)).collect();
    let uses = vec![Uses::default(); groups.len()];
    let mut walk = Walk { facts, groups, structures, uses, visits: 0, hits: RefCell::default() };
    walk.list(
        &Frame { procedure: stretch.procedure, caller: None },
        stretch.steps,
        Around::default(),
    );
    for uses in &mut walk.uses {
        let [copied, created] = std::mem::take(&mut uses.kinds);
        uses.is_scratch = copied.is_none() && created.is_some();
        let too_large = (walk.visits > MOST_VISITS)
            .then(|| Obstacle::new(stretch.at, "too many paths of calls lead through it"));
        uses.obstacle = uses.obstacle.take().or(copied.and(created)).or(too_large);
    }
    walk.uses
}

/// How many groups the directive with the most of them has, and which.
pub fn busiest(all: &[Uses]) -> Vec<usize> {
    let mut by_step: HashMap<*const HostStep, BTreeSet<usize>> = HashMap::new();
    for (group, uses) in all.iter().enumerate() {
        uses.entries.iter().for_each(|entry| _ = by_step.entry(entry.1).or_default().insert(group));
    }
    by_step
        .into_values()
        .max_by_key(|groups| (groups.len(), groups.clone()))
        .unwrap_or_default()
        .into_iter()
        .collect()
}

impl<'p> Walk<'_, 'p> {
    fn refuse(&mut self, group: usize, obstacle: Obstacle) {
        self.uses[group].obstacle.get_or_insert(obstacle);
    }

    fn hit(&self, frame: &Frame, place: &Place) -> Vec<usize> {
        let (place, _) = frame.resolve(self.facts.program, place);
        let overlapped = |place: &Place| {
            let overlaps = |&group: &usize| self.facts.overlaps(place, &self.groups[group].objects);
            (0..self.groups.len()).filter(overlaps).collect()
        };
        self.hits.borrow_mut().entry(place).or_insert_with_key(overlapped).clone()
    }

    fn list(&mut self, frame: &Frame, steps: &'p [HostStep], mut around: Around) {
        let program = self.facts.program;
        for step in steps {
            self.visits += 1;
            if self.visits > MOST_VISITS {
                return;
            }
            if program.has_directives(step) {
                self.step(frame, step, around.clone());
            }
            around.conditional |= !step.exits().is_empty();
        }
    }

    fn step(&mut self, frame: &Frame, step: &'p HostStep, mut around: Around) {
        let program = self.facts.program;
        around.in_loop |= matches!(step.kind, StepKind::Loop { .. });
        for call in step.calls() {
            let Callee::Procedure(procedure) = call.callee else { continue };
            let scattered = call
                .arguments
                .iter()
                .filter(|it| self.facts.is_scattered(it))
                .flat_map(|it| &it.references);
            for group in scattered.flat_map(|it| self.hit(frame, &it.place)).collect::<Vec<_>>() {
                let at = program.procedure(frame.procedure).at(call.span);
                self.refuse(
                    group,
                    Obstacle::new(
                        at,
                        "a section with gaps is passed on, of which the callee may get a copy",
                    ),
                );
            }
            if program.procedure(procedure).obscure.is_none() {
                let inner =
                    Around { conditional: around.conditional || !call.sure, ..around.clone() };
                self.list(
                    &Frame { procedure, caller: Some((frame, call)) },
                    &program.procedure(procedure).body,
                    inner,
                );
            }
        }
        if let Some(operation) = step.operation() {
            self.operation(frame, step, operation, &around);
            if operation.is_region() {
                return;
            }
            around.held.extend(
                operation.items.iter().map(|it| frame.resolve(program, &it.reference.place).0),
            );
        }
        around.conditional |= matches!(step.kind, StepKind::If { .. });
        step.lists().into_iter().for_each(|list| self.list(frame, list, around.clone()));
    }

    fn operation(
        &mut self,
        frame: &Frame,
        step: &'p HostStep,
        operation: &'p Operation,
        around: &Around,
    ) {
        let (facts, program) = (self.facts, self.facts.program);
        let at = program.procedure(frame.procedure).at(step.span);
        if matches!(
            operation.kind,
            DirectiveKind::Set | DirectiveKind::Init | DirectiveKind::Shutdown
        ) {
            (0..self.groups.len()).for_each(|group| {
                self.refuse(group, Obstacle::new(at, "the device may be changed in between"))
            });
        }
        for (uses, structures) in self.uses.iter_mut().zip(&self.structures) {
            let items = operation.items.iter().filter(|_| !structures.is_empty());
            let part = |item| Part::of(facts, (frame, at), item, structures);
            uses.beside.extend(items.filter_map(part));
        }
        let mut names = vec![BTreeSet::new(); self.groups.len()];
        for item in operation
            .items
            .iter()
            .filter(|it| !matches!(it.role, Role::Private | Role::FirstPrivate))
        {
            let (place, _) = frame.resolve(program, &item.reference.place);
            let name = facts.name(&item.reference.place, frame.procedure);
            // The members of a kept array of structures would be attached and detached.
            let owners = item
                .reference
                .place
                .members
                .is_some()
                .then(|| self.hit(frame, &item.reference.place.variable.into()));
            for group in owners.unwrap_or_default() {
                self.refuse(
                    group,
                    Obstacle::new(at, format!("a region follows its member `{name}`")),
                );
            }
            for group in self.hit(frame, &item.reference.place) {
                let is_held = around.held.contains(&place)
                    || !item.role.maps()
                        && around
                            .held
                            .iter()
                            .any(|it| facts.overlaps(it, &self.groups[group].objects));
                let why = match item.role {
                    _ if operation.conditional => {
                        "a directive that names it has an `if` clause".into()
                    }
                    Role::Copy
                    | Role::CopyIn
                    | Role::CopyOut
                    | Role::Create
                    | Role::Present
                    | Role::Unmapped
                        if is_held =>
                    {
                        continue;
                    }
                    role if role.maps()
                        && (operation.is_region() || operation.kind == DirectiveKind::Data) =>
                    {
                        let uses = &mut self.uses[group];

                        uses.unconditional.extend((!around.conditional).then(|| place.clone()));
                        uses.surely_in.extend((!around.conditional).then_some(self.visits));
                        uses.is_surely_member |=
                            !around.conditional && item.reference.place.members.is_some();
                        uses.entries.push((frame.procedure, step, item, place.clone()));
                        let why = format!("one region copies `{name}` and another only creates it");
                        uses.kinds[usize::from(role == Role::Create)]
                            .get_or_insert(Obstacle::new(at, why));
                        names[group].insert(place.clone());
                        continue;
                    }
                    Role::Unmapped => format!("a region follows `{name}` with no clause for it"),
                    Role::Reduction => format!("`{name}` is reduced"),
                    _ => format!("a directive already expects `{name}` on the device"),
                };
                self.refuse(group, Obstacle::new(at, why));
            }
        }
        for (group, names) in names.iter().enumerate().filter(|(_, names)| !names.is_empty()) {
            self.uses[group].together = self.uses[group].together.max(names.len());
            self.uses[group].copies += 1 + usize::from(around.in_loop);
            self.inside(frame, step, operation, group);
        }
        if operation.is_region() {
            self.other_names(frame, step, operation, around);
        }
    }

    /// Refuses each group that a region uses with no clause for it, as through an associated name or a
    /// scalar that stands for one element.
    fn other_names(
        &mut self,
        frame: &Frame,
        step: &'p HostStep,
        operation: &Operation,
        around: &Around,
    ) {
        let facts = self.facts;
        let named = operation.items.iter().flat_map(|it| self.hit(frame, &it.reference.place));
        let held = around.held.iter().flat_map(|it| self.hit(frame, it));
        let mapped: BTreeSet<usize> = named.chain(held).collect();
        let effects = facts.effects(frame.procedure, std::slice::from_ref(step));
        let is_kernels = operation.kind.construct() == Some(Construct::Kernels);
        for effect in effects.list.iter().filter(|it| it.side == Side::Device) {
            // The region gets the host's value of such a scalar.
            let is_passed = !is_kernels
                && effect.mode == Mode::Read
                && facts.symbol(&effect.place).is_some_and(|it| it.rank == 0 && !it.aliased);
            for group in self.hit(frame, &effect.place) {
                if !is_passed && !mapped.contains(&group) {
                    let why = "a region uses it under a name that no clause maps";
                    self.refuse(group, Obstacle::new(effect.at, why));
                }
            }
        }
    }

    /// Checks what happens to a group inside a construct that copies it.
    fn inside(&mut self, frame: &Frame, step: &'p HostStep, operation: &Operation, group: usize) {
        let (facts, own) = (self.facts, &self.groups[group]);
        let effects = facts.effects(frame.procedure, std::slice::from_ref(step));
        if let Some(at) = effects.unseen.filter(|_| own.is_exposed && !operation.is_region()) {
            self.refuse(
                group,
                Obstacle::new(at, "code out of sight runs inside a `data` construct for it"),
            );
        }
        let items: Vec<&Item> = operation
            .items
            .iter()
            .filter(|it| it.role.maps() && self.hit(frame, &it.reference.place).contains(&group))
            .collect();
        for effect in effects
            .list
            .iter()
            .filter(|it| own.is_hit(facts, &frame.resolve(facts.program, &it.place).0))
        {
            let name = facts.name(&effect.place, frame.procedure);
            match (effect.side, effect.mode) {
                (Side::Host, Mode::Read | Mode::Write) if !operation.is_region() => {
                    self.refuse(
                        group,
                        Obstacle::new(
                            effect.at,
                            format!("the host uses `{name}` inside a `data` construct for it"),
                        ),
                    );
                }
                (Side::Device, Mode::Write) => {
                    self.uses[group].is_written = true;
                    let named: Vec<_> = items
                        .iter()
                        .filter(|it| it.reference.place.contains(&effect.place))
                        .collect();
                    let is_inner = facts
                        .program
                        .variable(effect.place.variable)
                        .scope
                        .is_some_and(|it| step.span.contains(it));
                    let mut concerned =
                        if named.is_empty() && !is_inner { items.iter().collect() } else { named }
                            .into_iter();
                    if concerned.any(|item| item.role == Role::CopyIn) {
                        let why = format!(
                            "a region writes `{name}`, which is only copied in, so that the host never sees it"
                        );
                        self.refuse(group, Obstacle::new(effect.at, why));
                    }
                }
                _ => {}
            }
        }
    }
}
