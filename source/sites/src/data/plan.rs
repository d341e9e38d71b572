//! Decides which arrays stay on the device over one stretch, and writes the directives for that.

use std::collections::{BTreeMap, BTreeSet};

use acctune_flow::{Effects, Item, Location, Mode, Place, ProcedureId, Step, StepKind};
use acctune_source::host::Jump;

use super::episode::{Closed, Episodes};
use super::facts::{Facts, Objects, Obstacle};
use super::group::{Group, Naming, groups};
use super::insert;
use super::lengths::Lengths;
use super::liveness::is_read_after;
use super::messages::Arrival;
use super::patch::{Layer, Line, Patch, can_reword};
use super::spell::Speller;
use super::stretch::Stretch;
use super::transfer::Transfer;
use super::updates::{self, Placed, Updates};
use super::uses::{Uses, busiest, uses};
use crate::candidate::RegionId;

/// Whether a clause is for an entry, given whether that is copied in and whether it is copied out.
type Fits = fn(bool, bool) -> bool;

/// What is the same for all stretches of a program.
pub struct Planner<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub lengths: &'a Lengths<'a, 'p>,
    pub arrivals: &'a [Arrival<'p>],
    /// Keep no more at a time than one region already had.
    pub frugal: bool,
}

pub struct Plan<'p> {
    pub stretch: Stretch<'p>,
    pub patch: Patch<'p>,
    /// The names of the arrays that it keeps.
    pub kept: Vec<String>,
    pub objects: Objects,
    /// What its updates may also name when they run outside the stretch. Nothing else may keep that.
    pub pinned: Objects,
    /// The arrays that it leaves alone, and why.
    pub refused: Vec<(String, Obstacle)>,
    /// Those that it keeps, but still has to copy in whole, and why.
    pub blind: Vec<(String, Obstacle)>,
}

impl<'p> Planner<'_, 'p> {
    /// `earlier` holds the plans of all stretches that hold or lead to this one.
    pub fn plan(&self, stretch: Stretch<'p>, earlier: &[Plan<'p>]) -> Plan<'p> {
        let facts = self.facts;
        let patch = earlier.last().map(|last| last.patch.next()).unwrap_or_default();
        let (kept, objects, pinned, refused, blind) = Default::default();
        let mut plan =
            Plan { stretch: stretch.clone(), patch, kept, objects, pinned, refused, blind };
        let (mut groups, mut uses) = self.candidates(&mut plan, earlier);
        let mut closed = BTreeSet::new();
        while !groups.is_empty() {
            let episodes = Episodes {
                facts,
                stretch: &stretch,
                groups: &groups,
                arrivals: self.arrivals,
                closed: &closed,
            };
            let placed = updates::place(&episodes, self.lengths)
                .and_then(|placed| self.check_shared(placed, earlier));
            match placed {
                Ok(placed) => {
                    self.write(&mut plan, &groups, &uses, placed);
                    break;
                }
                Err(failure) if failure.closable.is_some_and(|it| closed.insert(it)) => {}
                Err(failure) => {
                    uses.remove(failure.group);
                    plan.refused.push((
                        self.label(&stretch, &groups.remove(failure.group)),
                        failure.obstacle,
                    ));
                    closed.clear();
                }
            }
        }
        plan
    }

    fn label(&self, stretch: &Stretch, group: &Group) -> String {
        let named = group.names.iter().map(|(name, _)| name);
        let speller = Speller {
            facts: self.facts,
            procedure: stretch.procedure,
            offset: stretch.at.span.start,
        };
        let spelt = |place: &Place| {
            speller.place(place).unwrap_or_else(|| self.facts.name(place, stretch.procedure))
        };
        let names: Vec<String> = if group.names.is_empty() {
            group.places.iter().take(1).map(spelt).collect()
        } else {
            named.map(spelt).collect()
        };
        names.join("`, `")
    }

    /// The groups that are worth keeping, and that nothing but their updates could stand against.
    fn candidates(&self, plan: &mut Plan<'p>, earlier: &[Plan]) -> (Vec<Group>, Vec<Uses<'p>>) {
        let (facts, stretch) = (self.facts, &plan.stretch.clone());
        let effects = facts.effects(stretch.procedure, stretch.steps);
        let naming = Naming { facts, lengths: self.lengths, stretch, effects: &effects };
        let mut held = stretch.held(facts);
        held.extend(
            earlier
                .iter()
                .filter(|it| it.stretch.encloses(stretch))
                .flat_map(|it| it.objects.iter().cloned()),
        );
        let mut all = groups(facts, &effects);
        all.retain(|it| {
            !facts.aliases.may_overlap(&it.objects, &held)
                && !it.places.iter().all(|it| naming.is_inner(it))
        });
        let callbacks = facts.program.ids().filter(|&id| facts.program.procedure(id).called_unseen);
        let reachable: Vec<&Place> = callbacks
            .flat_map(|id| &facts.summaries.of_procedure(id).list)
            .map(|it| &it.place)
            .collect();
        let returned = facts
            .program
            .procedures
            .iter()
            .filter(|it| it.called_unseen)
            .filter_map(|it| it.result);
        let returned: Vec<Place> = returned.map(Place::from).collect();
        for group in &mut all {
            group.is_exposed = facts.aliases.escapes(&group.objects)
                || reachable.iter().copied().chain(&returned).any(|it| group.is_hit(facts, it));
        }
        let all_uses = uses(facts, stretch, &all);
        let (general, needed) = (self.obstacle(stretch, &effects), busiest(&all_uses));
        let mut usable = (Vec::new(), Vec::new());
        for (at, (mut group, uses)) in all.into_iter().zip(all_uses).enumerate() {
            if uses.copies < 2 && uses.obstacle.is_none() || self.frugal && !needed.contains(&at) {
                continue;
            }
            (group.is_written, group.is_scratch) = (uses.is_written, uses.is_scratch);
            let unconditional = !uses.unconditional.is_empty();
            let is_pinned =
                earlier.iter().any(|it| facts.aliases.may_overlap(&it.pinned, &group.objects));
            let pinned = is_pinned.then(|| {
                Obstacle::new(group.at, "it shares procedures and their updates with another loop")
            });
            let checked = general.clone().or(uses.obstacle.clone()).or(pinned).map_or(Ok(()), Err);
            let checked = checked
                .and_then(|()| naming.check_stays(&group))
                .and_then(|()| self.check_hidden(stretch, &group));
            let together =
                uses.together >= group.places.iter().filter(|it| !naming.is_inner(it)).count();
            let checked = checked.and_then(|()| naming.name(&mut group, unconditional, together));
            match checked.and_then(|()| self.check_end(stretch, &group)) {
                Ok(()) => {
                    usable.0.push(group);
                    usable.1.push(uses);
                }
                Err(obstacle) => plan.refused.push((self.label(stretch, &group), obstacle)),
            }
        }
        usable
    }

    /// What stands against keeping anything.
    fn obstacle(&self, stretch: &Stretch<'p>, effects: &Effects) -> Option<Obstacle> {
        let (facts, program) = (self.facts, self.facts.program);
        let root = program.procedure(stretch.procedure);
        for procedure in
            stretch.reached.iter().map(|&id| program.procedure(id)).filter(|it| it.has_directives)
        {
            if let Some((span, why)) = procedure.obscure {
                return Some(Obstacle::new(
                    procedure.at(span),
                    format!("`{}` cannot be followed: {why}", procedure.function.name),
                ));
            }
        }
        if let Some(at) = effects.unseen.filter(|_| !facts.revision.is_whole) {
            return Some(Obstacle::new(
                at,
                "a call may lead to the directives of a generated file",
            ));
        }
        let callback = program.procedures.iter().find(|it| it.called_unseen && it.has_directives);
        if let Some((at, callback)) = effects.unseen.zip(callback) {
            return Some(Obstacle::new(
                at,
                format!(
                    "a call that cannot be followed may lead to the regions of `{}`",
                    callback.function.name
                ),
            ));
        }
        let mut found = insert::check(facts, stretch.procedure, stretch.steps)
            .err()
            .map(|why| Obstacle::new(stretch.at, why));
        let catches = program
            .procedures
            .iter()
            .any(|it| it.has_regions && it.obscure.is_some() && !it.language.is_fortran());
        let regions = stretch.regions(facts);
        let guard = |id| &facts.revision.get(id).1.guard.conditions;
        let mut labels = Vec::new();
        stretch.walk(facts, &mut |id, step| {
            let at = program.procedure(id).at(step.span);
            let own = step
                .operation()
                .and_then(|it| it.region)
                .map(|region| RegionId { file: at.file, region });
            let why = match &step.kind {
                StepKind::Label(label) if id == stretch.procedure => return labels.push(label),
                StepKind::Jump(Jump::Stop)
                    if catches && facts.file(id).slice(step.span).starts_with(b"throw") =>
                {
                    "an exception may leave it"
                }
                _ if own.is_some_and(|own| {
                    Some(guard(own)) != regions.first().map(|&it| guard(it))
                }) =>
                {
                    "its regions are compiled under different conditions"
                }
                _ => return,
            };
            found.get_or_insert(Obstacle::new(at, why));
        });
        root.walk(&mut |step| {
            let StepKind::Jump(Jump::Goto(to)) = &step.kind else { return };
            let enters = !stretch.at.span.contains(step.span)
                && labels.iter().any(|it| to.as_ref().is_none_or(|to| to == *it));
            if enters || to.is_none() && stretch.at.span.contains(step.span) {
                found.get_or_insert(Obstacle::new(
                    root.at(step.span),
                    "a jump may lead into it or out of it",
                ));
            }
        });
        let unplaceable = |exit: &&Step| {
            let effects = facts.summaries.of_steps(stretch.procedure, std::slice::from_ref(*exit));
            program.has_directives(exit)
                || insert::check(facts, stretch.procedure, std::slice::from_ref(*exit)).is_err()
                || effects.unseen.is_some()
        };
        found.or_else(|| {
            self.exits(stretch).into_iter().find(unplaceable).map(|it| {
                Obstacle::new(root.at(it.span), "no directive can stand before an early exit")
            })
        })
    }

    /// The statements that leave the stretch before its end.
    fn exits(&self, stretch: &Stretch<'p>) -> Vec<&'p Step> {
        let mut labels = Vec::new();
        stretch.steps.iter().for_each(|step| {
            step.walk(&mut |it| {
                labels.extend(match &it.kind {
                    StepKind::Label(label) => Some(label),
                    _ => None,
                })
            })
        });
        let leaves = |(_, jump): &(&Step, Jump)| {
            *jump != Jump::Stop && !matches!(jump, Jump::Goto(Some(to)) if labels.contains(&to))
        };
        let exits = stretch.steps.iter().flat_map(Step::exits).filter(leaves);
        exits.map(|(jump, _)| insert::statement_of(self.facts, stretch.procedure, jump)).collect()
    }

    /// A `data` construct can go around the stretch. In C it needs braces for several statements.
    fn is_structured(&self, stretch: &Stretch<'p>) -> bool {
        self.exits(stretch).is_empty()
            && (stretch.steps.len() == 1
                || self.facts.file(stretch.procedure).language.is_fortran())
    }

    /// The group can be named wherever the stretch ends.
    fn check_end(&self, stretch: &Stretch<'p>, group: &Group) -> Result<(), Obstacle> {
        let facts = self.facts;
        let at = |step: &Step| facts.program.procedure(stretch.procedure).at(step.span);
        if !group.is_steady {
            return Err(Obstacle::new(
                group.at,
                "its pointers are set in a way that loses track of what is mapped",
            ));
        }
        for exit in self.exits(stretch) {
            let speller = Speller { facts, procedure: stretch.procedure, offset: exit.span.start };
            let writes = facts
                .summaries
                .of_steps(stretch.procedure, std::slice::from_ref(exit))
                .list
                .iter()
                .any(|it| it.mode != Mode::Read && group.is_hit(facts, &it.place));
            if writes
                || !group.names.iter().all(|(name, section)| speller.entry(name, section).is_some())
            {
                return Err(Obstacle::new(
                    at(exit),
                    "it cannot be copied back before an early exit",
                ));
            }
        }
        Ok(())
    }

    /// Nothing may use the group that the steps do not show.
    fn check_hidden(&self, stretch: &Stretch<'p>, group: &Group) -> Result<(), Obstacle> {
        let (facts, program) = (self.facts, self.facts.program);
        let is_hit = |place: &Place| group.is_hit(facts, place);
        let is_inside =
            |at: Location| at.file == stretch.at.file && stretch.at.span.contains(at.span);
        let is_cut = |it: &Arrival| {
            it.ends
                .iter()
                .any(|end| is_inside(Location { span: end.span, ..it.at }) != is_inside(it.at))
        };
        if let Some(loose) =
            self.arrivals.iter().find(|it| (it.ends.is_empty() || is_cut(it)) && is_hit(it.buffer))
        {
            return Err(Obstacle::new(loose.at, "a library may write it at any time"));
        }
        let names_it = |id: ProcedureId, word: &dyn Fn(&str) -> bool| {
            program
                .procedure(id)
                .names
                .iter()
                .any(|(variable, name)| word(name) && is_hit(&(*variable).into()))
        };
        for (id, _) in stretch.bodies(facts) {
            let procedure = program.procedure(id);
            let dormant = procedure
                .dormant
                .iter()
                .filter(|(span, _)| id != stretch.procedure || stretch.at.span.overlaps(*span));
            for (span, words) in dormant {
                let is_word =
                    |name: &str| words.binary_search_by(|word| word.as_str().cmp(name)).is_ok();
                let mut callees =
                    program.ids().filter(|&it| is_word(&program.procedure(it).function.name));
                let is_named = group.places.iter().any(|it| {
                    is_word(it.last_member().unwrap_or(&program.variable(it.variable).name))
                });
                if is_named
                    || names_it(id, &is_word)
                    || callees.any(|it| {
                        facts.summaries.of_procedure(it).list.iter().any(|it| {
                            !program.variable(it.place.variable).symbol.dummy && is_hit(&it.place)
                        })
                    })
                {
                    return Err(Obstacle::new(
                        procedure.at(*span),
                        "code that another build would compile may use it",
                    ));
                }
            }
            let Some((span, why)) = procedure.obscure else { continue };
            if !group.is_exposed
                && facts.reached(&procedure.body).into_iter().any(|it| {
                    program.procedure(it).names.iter().any(|&(own, _)| {
                        program.variable(own).owner != Some(it) && is_hit(&own.into())
                    })
                })
            {
                return Err(Obstacle::new(
                    procedure.at(span),
                    format!("`{}` cannot be followed: {why}", procedure.function.name),
                ));
            }
        }
        Ok(())
    }

    /// An update that may also run for other data must never find that on the device.
    fn check_shared(
        &self,
        placed: Placed<'p>,
        earlier: &[Plan],
    ) -> Result<Placed<'p>, updates::Failure> {
        let facts = self.facts;
        for own in &placed.updates {
            for (group, transfer) in own.transfers.iter().filter(|(_, it)| !it.is_mapped) {
                let mut others = earlier.iter().map(|plan| &plan.objects).chain([&facts.managed]);
                if others.any(|objects| facts.overlaps(&transfer.place, objects)) {
                    let at = facts.program.procedure(own.procedure).at(own.steps[0].span);
                    let obstacle = Obstacle::new(
                        at,
                        "an update here would also change data that other directives keep on the device",
                    );
                    return Err(updates::Failure {
                        group: *group,
                        obstacle,
                        closable: Some(Closed::Procedure(own.procedure)),
                    });
                }
            }
        }
        Ok(placed)
    }

    fn write(&self, plan: &mut Plan<'p>, groups: &[Group], uses: &[Uses<'p>], placed: Placed<'p>) {
        let (facts, stretch) = (self.facts, plan.stretch.clone());
        let (id, first, last) =
            (stretch.procedure, &stretch.steps[0], &stretch.steps[stretch.steps.len() - 1]);
        let speller = Speller { facts, procedure: id, offset: stretch.at.span.start };
        let effects = facts.effects(id, stretch.steps);
        let is_bare =
            !placed.waits && !placed.updates.iter().any(|it| std::ptr::eq(&it.steps[0], first));
        let is_structured = self.is_structured(&stretch) && (speller.fortran() || is_bare);
        let (mut opening, mut pointers) = (Vec::new(), BTreeMap::new());
        // Each entry, with whether it is copied in and whether it is copied out.
        let mut entries: Vec<(String, bool, bool)> = Vec::new();
        for group in groups {
            let copies_out = group.is_written
                && !group.is_scratch
                && (!self.exits(&stretch).is_empty()
                    || is_read_after(facts, id, stretch.at.span, group));
            for (name, section) in &group.names {
                let is_vector =
                    !speller.fortran() && facts.symbol(name).is_some_and(|it| it.allocatable);
                let entry = match is_vector.then(|| plan.patch.pointer_to(&speller, name)).flatten()
                {
                    Some((pointer, declaration)) => {
                        opening.push(declaration);
                        pointers.extend(
                            (!effects.may_change(name)).then(|| (name.clone(), pointer.clone())),
                        );
                        // By the time of `exit data`, the vector may have been swapped for a longer one.
                        if effects.may_change(name) && !is_structured {
                            let size = speller.place(name).unwrap_or_default();
                            opening.push(Line::Code(format!(
                                "const auto {pointer}_size = {size}.size();"
                            )));
                            Some(format!("{pointer}[0:{pointer}_size]"))
                        } else {
                            speller.section(&pointer, 1, section)
                        }
                    }
                    None => speller.entry(name, section),
                };
                entries.extend(entry.map(|entry| (entry, !group.is_scratch, copies_out)));
            }
            plan.kept.push(self.label(&stretch, group));
            plan.objects.extend(group.objects.iter().cloned());
        }
        let clauses = |choices: &[(&'static str, Fits)]| -> Vec<(&'static str, Vec<String>)> {
            let listed = |fits: &Fits| {
                entries
                    .iter()
                    .filter(|it| fits(it.1, it.2))
                    .map(|it| it.0.clone())
                    .collect::<Vec<_>>()
            };
            choices
                .iter()
                .map(|(name, fits)| (*name, listed(fits)))
                .filter(|(_, list)| !list.is_empty())
                .collect()
        };
        let wait = || Line::Directive("wait", Vec::new());
        if self.may_be_queued_before(&stretch) {
            opening.insert(0, wait());
        }
        let mut closing: Vec<Line> = placed.waits.then(wait).into_iter().collect();
        if is_structured {
            opening.push(Line::Directive(
                "data",
                clauses(&[
                    ("copy", |_, out| out),
                    ("copyin", |into, out| into && !out),
                    ("create", |into, _| !into),
                ]),
            ));
            closing.extend(speller.fortran().then(|| Line::Directive("end data", Vec::new())));
        } else {
            opening.push(Line::Directive(
                "enter data",
                clauses(&[("copyin", |into, _| into), ("create", |into, _| !into)]),
            ));
            closing.push(Line::Directive(
                "exit data",
                clauses(&[("copyout", |_, out| out), ("delete", |_, out| !out)]),
            ));
        }
        let layer = Layer::Stretch(stretch.at.span.len());
        plan.patch.before(id, first, layer, opening);
        let exits = self.exits(&stretch);
        // Updates for what an exit reads would find nothing on the device any more, and need nothing.
        let is_at_exit = |own: &&Updates| {
            exits.iter().any(|exit| exit.span.contains(own.steps[0].span)) && own.procedure == id
        };
        for exit in &exits {
            plan.patch.before(id, exit, Layer::Leaving, closing.clone());
        }
        plan.patch.after(id, last, layer, closing);
        for own in placed.updates.iter().filter(|own| !is_at_exit(own)) {
            let unsure = own.transfers.iter().filter(|(_, it)| !it.is_mapped);
            plan.pinned
                .extend(unsure.flat_map(|(_, it)| Objects::clone(&facts.objects(&it.place))));
            write_updates(
                facts,
                &mut plan.patch,
                own,
                &pointers
                    .iter()
                    .filter(|_| own.procedure == id)
                    .map(|(a, b)| (a.clone(), b.clone()))
                    .collect(),
            );
        }
        plan.blind = placed
            .blind
            .into_iter()
            .map(|(group, why)| (self.label(&stretch, &groups[group]), why))
            .collect();
        self.mark_present(plan, groups, uses);
    }

    fn may_be_queued_before(&self, stretch: &Stretch) -> bool {
        let mut found = false;
        for id in
            self.facts.program.ids().filter(|&id| id == stretch.procedure || !stretch.owns(id))
        {
            self.facts.program.procedure(id).walk(&mut |step| {
                let is_inside = id == stretch.procedure && stretch.at.span.contains(step.span);
                found |= !is_inside && step.operation().is_some_and(|it| it.queue.is_some());
            });
        }
        found
    }

    /// Turns the clauses that can no longer copy anything into `present`.
    fn mark_present(&self, plan: &mut Plan<'p>, groups: &[Group], uses: &[Uses<'p>]) {
        let facts = self.facts;
        let mut entries: BTreeMap<*const Item, (ProcedureId, &Step, &Item)> = BTreeMap::new();
        entries.extend(
            uses.iter()
                .flat_map(|it| &it.entries)
                .map(|&(id, step, item, _)| (item as *const Item, (id, step, item))),
        );
        for (id, step, item) in entries.into_values().filter(|(id, ..)| plan.stretch.owns(*id)) {
            let Some((directive, written)) =
                step.operation().and_then(|it| it.directive.as_ref()).zip(item.written)
            else {
                continue;
            };
            // Whatever the name may stand for has to be kept, on every path to it.
            let is_mapped = |(group, uses): (&Group, &Uses)| {
                uses.entries
                    .iter()
                    .filter(|it| std::ptr::eq(it.2, item))
                    .all(|it| group.places.contains(&it.3))
            };
            let is_kept = facts.objects(&item.reference.place).is_subset(&plan.objects)
                && groups.iter().zip(uses).all(is_mapped);
            if is_kept
                && can_reword(facts.file(id), directive)
                && directive.clauses[written.0].modifier.is_none()
            {
                plan.patch.reword(facts, id, directive).moved.insert(written, Some("present"));
            }
        }
    }
}

/// `pointers` names the data of vectors.
pub fn write_updates<'p>(
    facts: &Facts<'p>,
    patch: &mut Patch<'p>,
    updates: &Updates<'p>,
    pointers: &BTreeMap<Place, String>,
) {
    let (id, steps) = (updates.procedure, updates.steps);
    let speller = Speller { facts, procedure: id, offset: steps[0].span.start };
    let mut lines = |clause: &'static str, is_meant: fn(&Transfer) -> bool, waits: bool| {
        let mut lines: Vec<Line> = Vec::new();
        let mut pointers = pointers.clone();
        // Each directive's conditions, and its entries. No directive may name an array twice.
        type Directive<'t> = (bool, Vec<String>, Vec<(&'t Place, String)>);
        let mut directives: Vec<Directive> = Vec::new();
        for Transfer { place, section, guards, .. } in
            updates.transfers.iter().map(|it| &it.1).filter(|it| is_meant(it))
        {
            if !speller.fortran()
                && facts.symbol(place).is_some_and(|it| it.allocatable)
                && !pointers.contains_key(place)
                && let Some((pointer, declaration)) = patch.pointer_to(&speller, place)
            {
                lines.push(declaration);
                pointers.insert(place.clone(), pointer);
            }
            let entry = pointers.get(place).map_or_else(
                || speller.entry(place, section),
                |it| speller.section(it, 1, section),
            );
            let Some(entry) = entry else { continue };
            let is_mapped =
                updates.transfers.iter().all(|(_, it)| it.place != *place || it.is_mapped);
            let guards: Vec<String> =
                guards.iter().filter_map(|guard| speller.is_positive(guard)).collect();
            let is_alike = |it: &Directive| it.0 == is_mapped && it.1 == guards;
            if directives.iter().any(|it| is_alike(it) && it.2.iter().any(|(_, own)| *own == entry))
            {
                continue;
            }
            match directives.iter_mut().find(|it| {
                is_alike(it) && it.2.iter().all(|(own, _)| own.variable != place.variable)
            }) {
                Some(directive) => directive.2.push((place, entry)),
                None => directives.push((is_mapped, guards, vec![(place, entry)])),
            }
        }
        lines
            .extend((waits && !directives.is_empty()).then(|| Line::Directive("wait", Vec::new())));
        for (is_mapped, guards, entries) in directives {
            let mut clauses = vec![(clause, entries.into_iter().map(|(_, entry)| entry).collect())];
            clauses.extend((!guards.is_empty()).then_some(("if", guards)));
            clauses.extend((!is_mapped).then_some(("if_present", Vec::new())));
            lines.push(Line::Directive("update", clauses));
        }
        lines
    };
    let fetched = lines("self", |it| it.fetches, updates.waits);
    let again =
        updates.again_after.map(|last| (last, lines("self", |it| it.fetches, updates.waits)));
    let waits = updates.waits && fetched.is_empty();
    let at_exits: Vec<_> =
        updates.exits.iter().map(|&exit| (exit, lines("device", |it| it.sends, waits))).collect();
    let sent = lines("device", |it| it.sends, waits);
    patch.before(id, &steps[0], Layer::Update, fetched);
    patch.after(id, &steps[steps.len() - 1], Layer::Update, sent);
    again.into_iter().for_each(|(last, lines)| patch.after(id, last, Layer::Leaving, lines));
    at_exits.into_iter().for_each(|(exit, lines)| patch.before(id, exit, Layer::Sending, lines));
}
