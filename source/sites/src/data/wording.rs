//! Writes the directives that keep data on the device, and the updates.

use std::collections::{BTreeMap, BTreeSet};

use acctune_flow::{HostStep, Item, Location, Place, ProcedureId, Section};
use acctune_source::Span;

use super::empty::{doubtful_lengths, may_be_empty_part, may_be_negative, suits_present};
use super::facts::{Facts, Objects};
use super::group::Group;
use super::liveness::is_read_after;
use super::patch::{Layer, Line, Patch, can_reword, declaration};
use super::spell::{Speller, needs_pointer};
use super::stretch::{Remote, Stretch};
use super::threads::holds_openmp;
use super::transfer::Transfer;
use super::updates::{Placed, Updates};
use super::uses::Uses;
use super::{captures, guard};
use crate::text::hints;

/// One array in the directives at a stretch's ends.
pub struct ListedArray {
    pub opening: Spelt,
    pub closing: Spelt,
    pub copies_in: bool,
    pub copies_out: bool,
}

/// A clause's entry, and the conditions under which it is not empty, where that matters.
#[derive(Clone)]
pub struct Spelt(pub String, pub Vec<String>);

/// A clause, and the entries that it is for.
type Choice = (&'static str, fn(&ListedArray) -> bool);

const DATA: [Choice; 3] = [
    ("copy", |it| it.copies_out),
    ("copyin", |it| it.copies_in && !it.copies_out),
    ("create", |it| !it.copies_in),
];
const ENTER: [Choice; 2] = [("copyin", |it| it.copies_in), ("create", |it| !it.copies_in)];
const EXIT: [Choice; 2] = [("copyout", |it| it.copies_out), ("delete", |it| !it.copies_out)];

/// One directive for each set of conditions.
fn directives(name: &'static str, choices: &[Choice], entries: &[ListedArray]) -> Vec<Line> {
    let mut by_conditions: BTreeMap<&[String], Vec<(&ListedArray, &String)>> = BTreeMap::new();
    for entry in entries {
        let Spelt(text, conditions) =
            if name == "exit data" { &entry.closing } else { &entry.opening };
        by_conditions.entry(conditions).or_default().push((entry, text));
    }
    let directive = |(conditions, own): (&[String], Vec<(&ListedArray, &String)>)| {
        let list = |fits: fn(&ListedArray) -> bool| {
            own.iter().filter(|it| fits(it.0)).map(|it| it.1.clone()).collect()
        };
        let clauses = choices.iter().map(|&(name, fits)| (name, list(fits)));
        let clauses = clauses.chain([("if", conditions.to_vec())]);
        Line::Directive(name, clauses.filter(|(_, list)| !list.is_empty()).collect())
    };
    by_conditions.into_iter().map(directive).collect()
}

/// `enter data`, and `exit data`.
pub fn enter_and_exit(entries: &[ListedArray]) -> [Vec<Line>; 2] {
    [directives("enter data", &ENTER, entries), directives("exit data", &EXIT, entries)]
}

/// The conditions that `enter data` and `exit data` need for a section.
pub fn conditions(speller: &Speller, section: &Section) -> Vec<String> {
    let matters = !speller.fortran() || may_be_negative(speller.facts, section);
    let lengths = doubtful_lengths(speller.facts, section).into_iter().filter(|_| matters);
    lengths.filter_map(|length| speller.is_positive(&length)).collect()
}

const ASSOCIATE: &str = "associate";

fn wait() -> Line {
    Line::Directive("wait", Vec::new())
}

pub struct Writer<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub stretch: &'a Stretch<'p>,
    pub groups: &'a [Group],
    pub patch: &'a mut Patch<'p>,
}

impl<'p> Writer<'_, 'p> {
    /// With the hints that belong to its first and last statement.
    fn lines_of_stretch(&self) -> Location {
        let Stretch { procedure, at, .. } = *self.stretch;
        let (file, scope) =
            (self.facts.file(procedure), self.facts.program.procedure(procedure).function.span);
        let end = file.lines.span_of(hints::last_line(file, scope, at.span)).end;
        Location { span: Span::new(hints::above(file, scope, at.span.start), end), ..at }
    }

    /// The directives at the stretch's ends, and the updates in between.
    pub fn keep(&mut self, placed: &Placed<'p>) {
        let (facts, stretch) = (self.facts, self.stretch);
        let (id, first, last) =
            (stretch.procedure, &stretch.steps[0], &stretch.steps[stretch.steps.len() - 1]);
        let (exits, fortran) = (stretch.exits(facts), facts.file(id).language.is_fortran());
        // In C a `data` construct takes just one statement.
        let is_one = stretch.steps.len() == 1
            && !placed.waits
            && !placed.updates.iter().any(|it| std::ptr::eq(&it.steps[0], first));
        let is_structured = exits.is_empty()
            && stretch.remote.is_none()
            && (fortran || is_one)
            && !holds_openmp(facts.program, self.lines_of_stretch())
            && !self
                .groups
                .iter()
                .filter(|it| !it.is_total)
                .flat_map(|it| &it.names)
                .any(|it| may_be_negative(facts, &it.1))
            && !captures::is_one_set(facts, id, stretch.steps, stretch.at.span);
        let mut opening: Vec<Line> = self.may_be_queued_before().then(wait).into_iter().collect();
        let mut closing: Vec<Line> = placed.waits.then(wait).into_iter().collect();
        let mut pointers = BTreeMap::new();
        let mut entries = self.entries(is_structured, &mut opening, &mut pointers);
        let associates = fortran && opening.iter().any(|line| matches!(line, Line::Code(_)));
        if is_structured {
            // A construct takes empty sections, so its one condition is for guarded groups alone.
            let all = entries.iter().flat_map(|it| &it.opening.1).filter(|_| self.is_guarded());
            let all: Vec<String> = all.cloned().collect::<BTreeSet<_>>().into_iter().collect();
            entries.iter_mut().for_each(|it| it.opening.1.clone_from(&all));
            opening.extend(directives("data", &DATA, &entries));
            closing.extend(fortran.then(|| Line::Directive("end data", Vec::new())));
        } else {
            let [enter, exit] = enter_and_exit(&entries);
            opening.extend(enter);
            closing.extend(exit);
        }
        let layer = Layer::Stretch(stretch.at.span.len());
        if let Some(Remote { opener, closer }) = stretch.remote {
            let body = |id| &facts.program.procedure(id).body;
            self.patch.after(opener, &body(opener)[body(opener).len() - 1], layer, opening);
            closer.into_iter().for_each(|closer| {
                self.patch.before(closer, &body(closer)[0], layer, closing.clone())
            });
        } else {
            self.patch.before(id, first, layer, opening);
            exits
                .iter()
                .for_each(|exit| self.patch.before(id, exit, Layer::Leaving, closing.clone()));
            closing.extend(associates.then(|| Line::Code(format!("end {ASSOCIATE}"))));
            self.patch.after(id, last, layer, closing);
        }
        // What an early exit itself reads has been copied out by then.
        let is_at_exit = |own: &&Updates| {
            own.procedure == id && exits.iter().any(|exit| exit.span.contains(own.steps[0].span))
        };
        for own in placed.updates.iter().filter(|own| !is_at_exit(own)) {
            let pointers = if own.procedure == id { pointers.clone() } else { BTreeMap::new() };
            let mut own = own.clone();
            own.transfers.iter_mut().for_each(|it| it.1.is_mapped &= !self.is_guarded());
            write_updates(facts, self.patch, &own, &pointers);
        }
    }

    /// The arrays may stay off the device after all, so nothing may expect them there.
    pub fn is_guarded(&self) -> bool {
        self.groups.iter().any(|group| group.is_guarded)
    }

    /// Adds to `opening` the new names that the entries need, and to `pointers` those that stay right.
    fn entries(
        &mut self,
        is_structured: bool,
        opening: &mut Vec<Line>,
        pointers: &mut BTreeMap<Place, String>,
    ) -> Vec<ListedArray> {
        let (facts, stretch) = (self.facts, self.stretch);
        let (speller, effects) =
            (stretch.speller(facts), facts.effects(stretch.procedure, stretch.steps));
        let closer = stretch.remote.and_then(|remote| remote.closer);
        let closer = closer.map(|procedure| Speller {
            facts,
            procedure,
            offset: facts.program.procedure(procedure).body[0].span.start,
        });
        let (mut entries, mut associations) = (Vec::new(), Vec::new());
        for group in self.groups {
            let is_needed = || {
                !stretch.exits(facts).is_empty()
                    || is_read_after(facts, stretch.procedure, stretch.at.span, group)
            };
            let copies_out = group.is_written && !group.is_scratch && is_needed();
            for (name, section) in &group.names {
                if speller.fortran()
                    && effects.may_change(name)
                    && facts.symbol(name).is_some_and(|it| it.pointer)
                {
                    let Some(pointer) = speller.place(name) else { continue };
                    let own = self.patch.new_name(&speller, &pointer);
                    associations.push(format!("{own} => {pointer}"));
                    let test = group.is_guarded.then(|| format!("size({own}) > 0"));
                    let spelt = Spelt(own, test.into_iter().collect());
                    entries.push(ListedArray {
                        opening: spelt.clone(),
                        closing: spelt,
                        copies_in: !group.is_scratch,
                        copies_out,
                    });
                    continue;
                }
                let spelt = |speller: &Speller, text| {
                    let tests = guard::tests(speller, name, section).filter(|_| group.is_guarded);
                    Spelt(text, tests.unwrap_or_else(|| conditions(speller, section)))
                };
                let is_vector = facts.symbol(name).is_some_and(|it| it.allocatable);
                let entry = match needs_pointer(facts, stretch.procedure, name)
                    .then(|| self.patch.pointer_to(&speller, name))
                    .flatten()
                {
                    Some((pointer, line)) => {
                        opening.push(line);
                        pointers.extend(
                            (!effects.may_change(name)).then(|| (name.clone(), pointer.clone())),
                        );
                        // By the time of `exit data`, the vector may have been swapped for a longer one.
                        if is_vector && effects.may_change(name) && !is_structured {
                            let vector = speller.place(name).unwrap_or_default();
                            let (size, value) =
                                (format!("{pointer}_size"), format!("{vector}.size()"));
                            opening.push(declaration(&speller, "const auto ", &size, &value));
                            let condition = format!("{pointer}_size > 0");
                            Some(Spelt(format!("{pointer}[0:{pointer}_size]"), vec![condition]))
                        } else {
                            speller.section(&pointer, 1, section).map(|it| spelt(&speller, it))
                        }
                    }
                    None => speller.entry(name, section).map(|it| spelt(&speller, it)),
                };
                let Some(opening) = entry else { continue };
                let closing = closer
                    .and_then(|it| Some(spelt(&it, it.entry(name, section)?)))
                    .unwrap_or_else(|| opening.clone());
                entries.push(ListedArray {
                    opening,
                    closing,
                    copies_in: !group.is_scratch,
                    copies_out,
                });
            }
        }
        // Mapping a Fortran pointer by its own name would leave its old descriptor on the device.
        if !associations.is_empty() {
            opening.push(Line::Code(format!("{} ({})", ASSOCIATE, associations.join(", "))));
        }
        entries
    }

    fn may_be_queued_before(&self) -> bool {
        let (program, stretch) = (self.facts.program, self.stretch);
        let mut found = false;
        for id in program.ids().filter(|&id| id == stretch.procedure || !stretch.owns(id)) {
            program.procedure(id).walk(&mut |step| {
                let is_inside = id == stretch.procedure && stretch.at.span.contains(step.span);
                found |= !is_inside && step.operation().is_some_and(|it| it.queue.is_some());
            });
        }
        found
    }

    /// Turns the clauses that can no longer copy anything into `present`.
    pub fn mark_present(&mut self, uses: &[Uses<'p>]) {
        let groups = self.groups;
        let kept: Objects = groups.iter().flat_map(|group| group.objects.iter().cloned()).collect();
        let facts = self.facts;
        let mut entries: BTreeMap<*const Item, (ProcedureId, &HostStep, &Item)> = BTreeMap::new();
        entries.extend(
            uses.iter()
                .flat_map(|it| &it.entries)
                .map(|&(id, step, item, _)| (item as *const Item, (id, step, item))),
        );
        for (id, step, item) in entries.into_values().filter(|(id, ..)| self.stretch.owns(*id)) {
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
            let is_kept = facts.objects(&item.reference.place).is_subset(&kept)
                && groups.iter().zip(uses).all(is_mapped);
            // For a member, the clause also maps and attaches the pointer in its structure.
            if is_kept
                && item.reference.place.members.is_none()
                && suits_present(facts, facts.file(id).language.is_fortran(), &item.reference)
                && can_reword(facts.file(id), directive)
                && directive.clauses[written.0].modifier.is_none()
            {
                self.patch.reword(facts, id, directive).moved.insert(written, Some("present"));
            }
        }
    }
}

/// `pointers` names the data of vectors and members.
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
            if needs_pointer(facts, id, place)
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
                updates.transfers.iter().all(|(_, it)| it.place != *place || it.is_mapped)
                    && !(speller.fortran() && may_be_empty_part(facts, place, section));
            let mut counts = guards.clone();
            counts.extend(
                doubtful_lengths(facts, section).into_iter().filter(|it| !guards.contains(it)),
            );
            let guards: Vec<String> =
                counts.iter().filter_map(|it| speller.is_positive(it)).collect();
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
