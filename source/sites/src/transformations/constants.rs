//! Makes launches cheaper, by copying the scalars that regions only read once for a whole `data` construct.
//!
//! At each launch, GCC allocates device memory for a region's scalars, copies them there and frees them.
//! A scalar that an enclosing construct names is used where it lies. Fortran gains nothing by this,
//! since gfortran passes scalars of its own for every loop and array.

use std::collections::{BTreeMap, BTreeSet};

use acctune_flow::{HostStep, Item, Place, ProcedureId, StepKind};
use acctune_source::{Construct, DirectiveKind, Language, Region, Span, Symbol, TypeClass};

use crate::candidate::{Candidate, RegionId};
use crate::data::captures::regions_in;
use crate::data::facts::{Facts, with_facts};
use crate::data::messages::arrivals;
use crate::data::obstacles::Obstacles;
use crate::data::patch::{Patch, can_reword};
use crate::data::spell::Speller;
use crate::data::stretch::Stretch;
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;
use crate::text::tokens::{Kind, code};

pub struct Constants;

impl Transformation for Constants {
    fn name(&self) -> &'static str {
        "constants"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        let mut files = revision.files.iter().filter(|file| !file.language.is_fortran());
        if !revision.dialect.capabilities().allocates_at_launch
            || !files.any(|file| file.directives.iter().any(|it| it.kind == DirectiveKind::Data))
        {
            return Vec::new();
        }
        with_facts(revision, |facts| {
            if !maps_no_frame_for_good(facts) {
                return Vec::new();
            }
            let (arrivals, mut offers) = (arrivals(facts), Vec::new());
            let obstacles = Obstacles { facts, arrivals: &arrivals };
            let is_open = |id: &ProcedureId| {
                let procedure = facts.program.procedure(*id);
                procedure.obscure.is_none() && !procedure.language.is_fortran()
            };
            for id in facts.program.ids().filter(is_open) {
                let mut taken = Span::default();
                facts.program.procedure(id).walk(&mut |step| {
                    // Offers must not share regions, so the outermost construct that gains has them.
                    if !taken.contains(step.span)
                        && let Some(offer) = offer(&obstacles, id, step)
                    {
                        taken = step.span;
                        offers.push(offer);
                    }
                });
            }
            offers
        })
    }
}

/// A mapping of the stack can outlive its frame. A scalar that later gets the same address would pass
/// for present, and not be copied. So all that `enter data` maps must be static or allocated.
fn maps_no_frame_for_good(facts: &Facts) -> bool {
    let is_elsewhere = |item: &Item| {
        let place = &item.reference.place;
        let is_static = |it: &Symbol| (it.saved || it.global) && !it.pointer && !it.reference;
        let is_allocated =
            |it: &Symbol| it.fresh && it.rank == 1 && !item.reference.section.is_whole();
        place.members.is_none()
            && facts.symbol(place).is_some_and(|it| is_static(it) || is_allocated(it))
    };
    let mut is_safe = facts.stray.is_none();
    for procedure in &facts.program.procedures {
        procedure.walk(&mut |step| {
            let entering = step.operation().filter(|it| it.kind == DirectiveKind::EnterData);
            is_safe &=
                entering.is_none_or(|it| !it.items.is_empty() && it.items.iter().all(is_elsewhere));
        });
    }
    is_safe
}

fn offer<'p>(obstacles: &Obstacles<'_, 'p>, id: ProcedureId, data: &'p HostStep) -> Option<Offer> {
    let facts = obstacles.facts;
    let StepKind::Construct(operation, body) = &data.kind else { return None };
    let directive = operation.directive.as_ref().filter(|it| it.kind == DirectiveKind::Data)?;
    let whole = std::slice::from_ref(data);
    let (stretch, effects) = (Stretch::new(facts, id, whole), facts.effects(id, whole));
    let regions = Vec::from_iter(stretch.regions(facts));
    // A region on a queue could still be running when the construct frees its scalars.
    let mut waits = true;
    stretch
        .walk(facts, &mut |_, step| waits &= step.operation().is_none_or(|it| it.queue.is_none()));
    // GCC maps a reference in a `kernels` region in a way that clashes with a mapping of its scalar.
    let maps_reference = |&it: &RegionId| {
        let region = facts.revision.get(it).1;
        region.construct == Construct::Kernels
            && region.symbols.values().any(|it| it.reference && it.rank == 0)
    };
    (waits
        && !regions.iter().any(maps_reference)
        && !operation.conditional
        && can_reword(facts.file(id), directive)
        && regions.iter().all(|&it| facts.revision.may_change(it))
        && obstacles.general(&stretch, &effects).is_none())
    .then_some(())?;

    let speller = Speller { facts, procedure: id, offset: data.span.start };
    // Under an `#if`, a macro or an included file could set a variable without its name showing.
    let is_unconditional =
        code(facts.file(id), data.span).iter().all(|it| it.kind != Kind::Foreign);
    let is_constant = |place: &Place, symbol: &Symbol| {
        is_own_number(symbol)
            && facts.symbol(place).is_some_and(is_own_number)
            && symbol.declaration.is_some_and(|it| it.end <= data.span.start)
            && speller.place(place).is_some_and(|name| name == symbol.name)
            && !effects.may_change(place)
            && is_alike_in_every_build(facts, id, &symbol.name)
            && (symbol.constant
                || symbol.read_only
                || is_unconditional && only_assignments_change(facts, id, place, &symbol.name))
            && !facts.overlaps(place, &facts.managed)
    };
    let (mut scalars, mut judged) = (BTreeSet::new(), BTreeMap::new());
    for (step, region) in regions_in(facts, id, body) {
        let around = facts.program.procedure(id).steps_around(step.span);
        let repeats = |it: &&HostStep| {
            data.span.contains(it.span) && matches!(it.kind, StepKind::Loop { .. })
        };
        if !around.iter().any(repeats) {
            continue;
        }
        let mut read = passed(facts, id, region);
        let own = facts.effects(id, std::slice::from_ref(step));
        read.retain(|(place, _)| !own.may_change(place));
        let is_known_constant = |(place, symbol): &(Place, &Symbol)| {
            *judged.entry(place.clone()).or_insert_with(|| is_constant(place, symbol))
        };
        // One scalar that is still copied costs as much as all of them.
        if read.iter().all(is_known_constant) {
            scalars.extend(read.into_iter().map(|(_, symbol)| symbol.name.clone()));
        }
    }
    (!scalars.is_empty()).then_some(())?;

    let mut patch = Patch::default();
    let entries = scalars.iter().map(|name| ("copyin", Some(name.clone())));
    patch.reword(facts, id, directive).added.extend(entries);
    let line = facts.revision.line(stretch.at.file, data.span.start);
    let candidate = Candidate {
        steps: vec![SiteStep::CopyOnce { scalars: Vec::from_iter(scalars), line }],
        edits: patch.edits(facts, regions[0]),
        ..Candidate::default()
    };
    let site = OfferedSite { file: stretch.at.file, line, regions };
    Some(Offer { site, candidates: vec![candidate], refusals: Vec::new() })
}

/// The scalars that a region gets from the host without a clause of its own.
fn passed<'p>(facts: &Facts, id: ProcedureId, region: &'p Region) -> Vec<(Place, &'p Symbol)> {
    let is_passed = |symbol: &&Symbol| {
        let mut named = region.directive.clauses.iter().flat_map(|it| &it.variables);
        let is_literal = symbol.constant
            && (symbol.value.is_some() || symbol.global || symbol.declaration.is_none());
        symbol.rank == 0
            && symbol.declared
            && !symbol.declared_inside
            && !is_literal
            && !named.any(|it| it.name == symbol.name)
    };
    let place = |symbol: &'p Symbol| {
        let names = facts.program.procedure(id).names.iter().filter(|it| it.1 == symbol.name);
        let is_it =
            |it: &Place| facts.symbol(it).is_some_and(|it| it.declaration == symbol.declaration);
        Some((names.map(|it| Place::from(it.0)).find(is_it)?, symbol))
    };
    region.symbols.values().filter(is_passed).filter_map(place).collect()
}

/// The file's macros only compute with the scalar, and no code that another build would compile names it.
fn is_alike_in_every_build(facts: &Facts, id: ProcedureId, name: &str) -> bool {
    let is_it = |word: &str| word == name || word == "register";
    let mut dormant = facts.program.procedure(id).dormant.iter().flat_map(|(_, words)| words);
    let text =
        String::from_utf8_lossy(&facts.file(id).bytes).replace('\r', "").replace("\\\n", " ");
    let mut macros = text.lines().filter_map(|line| {
        line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("define")
    });
    let only_reads = |text: &str| {
        let mut words = acctune_source::words(text);
        let is_arithmetic =
            text.chars().all(|c| c.is_alphanumeric() || "_ \t()[],.+-*/%".contains(c))
                && !["++", "--", "register"].iter().any(|it| text.contains(it));
        words.next() != Some(name) && (is_arithmetic || !words.any(is_it))
    };
    !dormant.any(|word| is_it(word)) && macros.all(only_reads)
}

/// Nothing has the scalar's address, and no region leaves a value in it, which might arrive late. In
/// C++ any operator or call may bind a reference, so there only `const` shows that it stays.
fn only_assignments_change(facts: &Facts, id: ProcedureId, place: &Place, name: &str) -> bool {
    let (file, procedure) = (facts.file(id), facts.program.procedure(id));
    let words = code(file, procedure.function.span).into_iter().map(|it| file.slice(it.span));
    let words: Vec<_> = words.filter(|word| *word != b"(").collect();
    let is_pointed_at = |it: &[&[u8]]| it[0] != b"&" && it[1] == b"&" && it[2] == name.as_bytes();
    let mut is_kept = file.language == Language::C && !words.windows(3).any(is_pointed_at);
    procedure.walk(&mut |step| {
        // A macro may take the address too.
        let mut arguments = step.calls().flat_map(|call| &call.arguments);
        is_kept &= !arguments.any(|it| it.references.iter().any(|it| it.place == *place));
        let Some(operation) = step.operation() else { return };
        is_kept &= operation.queue.is_none()
            || !facts.effects(id, std::slice::from_ref(step)).may_change(place);
        let clauses = operation.directive.iter().flat_map(|it| &it.clauses);
        let mut naming = clauses.filter(|it| it.variables.iter().any(|it| it.name == name));
        is_kept &= naming.all(|it| it.name == "firstprivate");
    });
    is_kept
}

/// A number in its function's own frame, which no other name reaches.
fn is_own_number(symbol: &Symbol) -> bool {
    matches!(symbol.class, TypeClass::Integer | TypeClass::Real)
        && !(symbol.global || symbol.saved || symbol.member || symbol.captured)
        && !(symbol.reference || symbol.aliased || symbol.pointed_at)
        && !(symbol.register || symbol.volatile || symbol.on_device || symbol.placed)
}
