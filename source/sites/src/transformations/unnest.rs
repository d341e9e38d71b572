//! Takes regions out of the text of `data` constructs, inside which GCC [copies scalars](captures) to
//! the device and back at each launch.
//!
//! A construct that only says `present` goes, and any other becomes `enter data` and `exit data`. Each
//! region then says for itself which of the construct's arrays it expects.

use std::collections::BTreeSet;

use acctune_flow::{HostStep, Item, Operation, ProcedureId, Role, StepKind};
use acctune_source::host::Standing;
use acctune_source::{Construct, Directive, DirectiveKind, Region, TypeClass};

use crate::candidate::{Candidate, RegionId};
use crate::data::captures::{self, regions_in};
use crate::data::empty::suits_present;
use crate::data::facts::{Facts, with_facts};
use crate::data::messages::arrivals;
use crate::data::obstacles::Obstacles;
use crate::data::patch::{Layer, Patch, can_reword};
use crate::data::spell::Speller;
use crate::data::stretch::Stretch;
use crate::data::wording::{ListedArray, Spelt, conditions, enter_and_exit};
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;

pub struct Unnest;

/// The change of one construct.
struct Unnested<'p> {
    patch: Patch<'p>,
    maps: bool,
    file: usize,
    line: u32,
    regions: Vec<RegionId>,
}

impl Transformation for Unnest {
    fn name(&self) -> &'static str {
        "unnest"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        let mut directives = revision.files.iter().flat_map(|file| &file.directives);
        if !revision.dialect.capabilities().allocates_at_launch
            || !directives.any(|it| it.kind == DirectiveKind::Data)
        {
            return Vec::new();
        }
        with_facts(revision, |facts| {
            let arrivals = arrivals(facts);
            let obstacles = Obstacles { facts, arrivals: &arrivals };
            let mut all = Vec::new();
            for id in
                facts.program.ids().filter(|&id| facts.program.procedure(id).obscure.is_none())
            {
                facts
                    .program
                    .procedure(id)
                    .walk(&mut |step| all.extend(unnest(&obstacles, id, step)));
            }
            offer(facts, &all).into_iter().collect()
        })
    }
}

/// One construct gains too little to be measured, so all of a program's are one site.
fn offer<'p>(facts: &Facts<'p>, all: &[Unnested<'p>]) -> Option<Offer> {
    let regions: BTreeSet<RegionId> =
        all.iter().flat_map(|it| it.regions.iter().copied()).collect();
    let busiest = all.iter().min_by_key(|it| std::cmp::Reverse(it.regions.len()))?;
    let site = OfferedSite {
        file: busiest.file,
        line: busiest.line,
        regions: regions.into_iter().collect(),
    };
    let candidate = |maps: bool| {
        all.iter().find(|it| it.maps == maps)?;
        let (mut patch, mut constructs) = (Patch::default(), 0);
        for own in all.iter().filter(|it| maps || !it.maps) {
            patch.append(own.patch.clone());
            constructs += 1;
        }
        let steps = vec![SiteStep::Unnest { constructs, maps }];
        Some(Candidate {
            steps,
            edits: patch.edits(facts, site.regions[0]),
            ..Candidate::default()
        })
    };
    let candidates = [false, true].into_iter().filter_map(candidate).collect();
    Some(Offer { site, candidates, refusals: Vec::new() })
}

fn unnest<'p>(
    obstacles: &Obstacles<'_, 'p>,
    id: ProcedureId,
    data: &'p HostStep,
) -> Option<Unnested<'p>> {
    let (facts, file) = (obstacles.facts, obstacles.facts.file(id));
    let StepKind::Construct(operation, body) = &data.kind else { return None };
    let directive = operation.directive.as_ref().filter(|it| it.kind == DirectiveKind::Data)?;
    let (inside, whole) = (regions_in(facts, id, body), std::slice::from_ref(data));
    let maps = operation.items.iter().any(|it| it.role.maps());
    let pays = |(_, region): &(&HostStep, &Region)| {
        captures::captured(region, data.span).next().is_some()
            || file.language.is_fortran() && region.construct != Construct::Kernels
    };
    (!inside.is_empty() && (!maps || inside.iter().any(pays))).then_some(())?;
    let stretch = Stretch::new(facts, id, whole);
    let regions: Vec<RegionId> = stretch.regions(facts).into_iter().collect();
    (data.standing == Standing::Listed
        && regions.iter().all(|&it| facts.revision.may_change(it))
        && is_plain(facts, &stretch, operation, directive)
        && !captures::is_one_set(facts, id, body, data.span)
        && obstacles.general(&stretch, &facts.effects(id, whole)).is_none())
    .then_some(())?;

    let mut patch = Patch::default();
    for (step, region) in inside {
        let own = step.operation()?.directive.as_ref()?;
        // Under `default(none)`, only the construct lets it use such scalars.
        (!own.has("default") || captures::captured(region, data.span).next().is_none())
            .then_some(())?;
        for item in
            operation.items.iter().filter(|it| is_expected(facts, id, data, (step, region), it))
        {
            let speller = Speller { facts, procedure: id, offset: step.span.start };
            speller
                .entry(&item.reference.place, &item.reference.section)
                .filter(|_| can_reword(file, own))?;
            let is_found =
                !item.role.maps() || suits_present(facts, speller.fortran(), &item.reference);
            let clause = if is_found { "present" } else { "copy" };
            patch.reword(facts, id, own).added.push((clause, Some(entry(directive, item)?)));
        }
    }
    let (speller, mut entries) = (stretch.speller(facts), Vec::new());
    for item in &operation.items {
        let spelt = Spelt(entry(directive, item)?, conditions(&speller, &item.reference.section));
        // Where the section is left off the device for being empty, Fortran's `present` would stop.
        (spelt.1.is_empty() || !speller.fortran() || !item.role.maps()).then_some(())?;
        let (copies_in, copies_out) = (item.role.copies_in(), item.role.copies_out());
        entries.extend(item.role.maps().then(|| ListedArray {
            opening: spelt.clone(),
            closing: spelt,
            copies_in,
            copies_out,
        }));
    }
    let written = operation.items.iter().map(|it| Some((it.written?, None)));
    patch.reword(facts, id, directive).moved = written.collect::<Option<_>>()?;
    if file.language.is_fortran() {
        let is_end = |it: &&Directive| it.is_end && it.span.end == data.span.end;
        patch.reword(
            facts,
            id,
            file.directives.iter().find(is_end).filter(|it| can_reword(file, it))?,
        );
    }
    let ([enter, exit], layer) = (enter_and_exit(&entries), Layer::Stretch(data.span.len()));
    patch.before(id, data, layer, enter);
    patch.after(id, data, layer, exit);
    let line = facts.revision.line(stretch.at.file, data.span.start);
    Some(Unnested { patch, maps, file: stretch.at.file, line, regions })
}

fn entry(directive: &Directive, item: &Item) -> Option<String> {
    let (clause, entry) = item.written?;
    Some(directive.clauses[clause].variables[entry].text.clone())
}

/// The construct only maps arrays of numbers, which mean the same all through it, and nothing inside
/// takes them off the device.
fn is_plain<'p>(
    facts: &Facts<'p>,
    stretch: &Stretch<'p>,
    operation: &Operation,
    directive: &Directive,
) -> bool {
    let (id, program) = (stretch.procedure, facts.program);
    let (effects, held) = (facts.effects(id, stretch.steps), stretch.held(facts));
    let is_fixed = |item: &Item| {
        let (place, section) = (&item.reference.place, &item.reference.section);
        let is_array = facts.symbol(place).is_some_and(|it| {
            it.rank > 0 && it.declared && !it.optional && it.class != TypeClass::Derived
        });
        let mut others = operation.items.iter().filter(|it| !std::ptr::eq(*it, item));
        let is_apart = !item.role.maps()
            || others.all(|it| !facts.overlaps(&it.reference.place, &facts.objects(place)));
        // GCC's `enter data` of a Fortran array that a `data` construct holds also counts a use of
        // the construct's next array, which is then never copied back.
        let is_miscounted = item.role.maps()
            && facts.file(id).language.is_fortran()
            && facts.overlaps(place, &held);
        (item.role.maps() || item.role == Role::Present)
            && !is_miscounted
            && is_array
            && is_apart
            && place.members.is_none()
            && item.reference.exact
            && !program.doubts.lost.iter().any(|it| it.0 == *place)
            && !effects.may_change(place)
            && !section.values().any(|value| value.mentions(&mut |it| effects.may_change(it)))
    };
    let mut is_held = true;
    stretch.walk(facts, &mut |_, step| {
        is_held &= step.operation().is_none_or(|it| {
            use DirectiveKind::{Data, HostData, Update, Wait};
            it.is_region() || matches!(it.kind, Data | HostData | Update | Wait)
        })
    });
    let has_list = |it: &acctune_source::Clause| !it.variables.is_empty() && it.modifier.is_none();
    is_held
        && can_reword(facts.file(id), directive)
        && directive.clauses.iter().all(has_list)
        && operation.items.iter().all(is_fixed)
}

/// The region uses the item's array, for which neither it nor a construct further in has a clause.
fn is_expected(
    facts: &Facts,
    id: ProcedureId,
    data: &HostStep,
    (step, region): (&HostStep, &Region),
    item: &Item,
) -> bool {
    let (procedure, place) = (facts.program.procedure(id), &item.reference.place);
    let is_used = |(own, name): &(_, String)| {
        *own == place.variable && region.symbol(name).is_some_and(|it| !it.declared_inside)
    };
    let around = procedure.steps_around(step.span).into_iter();
    let inner = around.filter(|it| data.span.contains(it.span) && !std::ptr::eq(*it, data));
    let mut items = inner.filter_map(HostStep::operation).flat_map(|it| &it.items);
    procedure.names.iter().any(is_used)
        && !items.any(|it| it.written.is_some() && it.reference.place.variable == place.variable)
}
