//! Puts the regions of a host loop on one queue, and waits for it only where the host has to.
//!
//! One queue keeps the regions in their order. The host waits before all that could tell the
//! difference: any other directive, any use of a region's arrays, a clock, MPI and code out of sight.

use std::collections::BTreeMap;

use acctune_flow::{
    Action, Analysis, Call, Callee, Effects, HostStep, Item, Operation, ProcedureId, Role, Side,
    StepKind, Visit, follow,
};
use acctune_source::host::{Jump, Standing};
use acctune_source::{Construct, DirectiveKind, Symbol};

use crate::candidate::{Candidate, RegionId};
use crate::data::captures;
use crate::data::facts::{Facts, Obstacle, is_object, with_facts};
use crate::data::group::Group;
use crate::data::insert;
use crate::data::messages::arrivals;
use crate::data::obstacles::Obstacles;
use crate::data::patch::{Layer, Line, Patch, can_reword};
use crate::data::resident::{Held, is_held};
use crate::data::stretch::{Stretch, stretches};
use crate::data::uses::MOST_VISITS;
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;

const QUEUE: &str = "1";

/// The library's calls that may overtake the regions, since they only print or work on numbers.
const UNTIMED: &[&str] =
    &["printf", "fprintf", "puts", "fflush", "sprintf", "snprintf", "rand", "random_number"];

pub struct Queues;

impl Transformation for Queues {
    fn name(&self) -> &'static str {
        "async"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        with_facts(revision, |facts| {
            let arrivals = arrivals(facts);
            let obstacles = Obstacles { facts, arrivals: &arrivals };
            let mut offers: Vec<Offer> = Vec::new();
            let mut taken: Vec<Stretch> = Vec::new();
            for stretch in
                stretches(facts).into_iter().filter(|it| it.steps.len() == 1 && it.remote.is_none())
            {
                let meets = |other: &Stretch| {
                    other.encloses(&stretch) || !other.reached.is_disjoint(&stretch.reached)
                };
                if !taken.iter().any(meets)
                    && let Some(offer) = offer(&obstacles, &stretch)
                {
                    taken.extend((!offer.candidates.is_empty()).then_some(stretch));
                    offers.push(offer);
                }
            }
            offers
        })
    }
}

fn offer<'p>(obstacles: &Obstacles<'_, 'p>, stretch: &Stretch<'p>) -> Option<Offer> {
    let (facts, revision) = (obstacles.facts, obstacles.facts.revision);
    let regions: Vec<RegionId> = stretch.regions(facts).into_iter().collect();
    let (mut queued, mut arrays, mut has_queue) = (Vec::new(), Group::default(), false);
    stretch.walk(facts, &mut |id, step| {
        let Some(operation) = step.operation() else { return };
        has_queue |= operation.queue.is_some() || !operation.waits.is_empty();
        if stretch.owns(id) && can_queue(facts, id, operation) && only_computes(facts, id, step) {
            queued.push((id, step));
            for place in operation
                .items
                .iter()
                .filter(|it| !matches!(it.role, Role::Private | Role::FirstPrivate))
                .map(|it| &it.reference.place)
            {
                arrays.objects.extend(facts.objects(place).iter().cloned());
                arrays.places.insert(place.clone());
            }
        }
    });
    // What a callee's `declare` maps leaves the device when it returns.
    let declares = |&id: &ProcedureId| {
        let span = facts.program.procedure(id).function.span;
        let mut directives = facts.file(id).directives.iter();
        directives.any(|it| it.kind == DirectiveKind::Declare && span.contains(it.span))
    };
    (!stretch.reached.iter().any(declares)).then_some(())?;
    (!has_queue && !queued.is_empty() && regions.iter().all(|&id| revision.may_change(id)))
        .then_some(())?;
    arrays.surround(facts);
    let (file, line) = (stretch.at.file, revision.line(stretch.at.file, stretch.at.span.start));
    let mut waits = Waits {
        facts,
        queued: &queued,
        arrays: &arrays,
        before: BTreeMap::new(),
        overlaps: false,
        obstacle: None,
        visits: 0,
    };
    follow(facts.program, stretch.procedure, stretch.steps, &mut waits, false);
    let general = obstacles.general(stretch, &facts.effects(stretch.procedure, stretch.steps));
    let obstacle =
        general.or_else(|| obstacles.check_hidden(stretch, &arrays).err()).or(waits.obstacle);
    let mut offer = Offer {
        site: OfferedSite { file, line, regions },
        candidates: Vec::new(),
        refusals: Vec::new(),
    };
    if let Some(obstacle) = obstacle {
        offer.refusals.push(obstacle.refusal(
            revision,
            file,
            format!("queue the regions of the loop on line {line}"),
        ));
        return Some(offer);
    }
    waits.overlaps.then_some(())?;
    let mut patch = Patch::default();
    let wait = || vec![Line::Wait(QUEUE)];
    for &(id, step) in &queued {
        let added = &mut patch.reword(facts, id, step.operation()?.directive.as_ref()?).added;
        added.push(("async", Some(QUEUE.into())));
        // Else the queue would copy these back while the host goes on with them.
        let (_, region) = captures::regions_in(facts, id, std::slice::from_ref(step))[0];
        let scalars = captures::captured(region, captures::around(facts, id, step));
        added.extend(scalars.map(|name| ("firstprivate", Some(name.into()))));
    }
    waits.before.extend(
        stretch.exits(facts).into_iter().map(|exit| ((stretch.procedure, exit.span.start), exit)),
    );
    waits
        .before
        .into_iter()
        .for_each(|((id, _), step)| patch.before(id, step, Layer::Update, wait()));
    patch.after(stretch.procedure, &stretch.steps[0], Layer::Leaving, wait());
    let edits = patch.edits(facts, offer.site.regions[0]);
    offer.candidates.push(Candidate {
        steps: vec![SiteStep::Queue { line }],
        edits,
        ..Candidate::default()
    });
    Some(offer)
}

/// The region hands nothing back to the host, and its arrays are on the device already.
fn can_queue(facts: &Facts, id: ProcedureId, operation: &Operation) -> bool {
    let file = facts.file(id);
    let Some(region) = operation.region.map(|at| &file.regions[at]) else { return false };
    let first = file.directives.partition_point(|it| it.span.start < region.span.start);
    let mut inside =
        file.directives[first..].iter().take_while(|it| it.span.start < region.span.end);
    let is_own = |name: &str| {
        region.symbol(name).is_some_and(|it| it.declared_inside)
            || region.directive.variables("private").any(|it| it.name == name)
    };
    let is_resident = |item: &Item| match item.role {
        Role::Private => true,
        Role::FirstPrivate => {
            facts.symbol(&item.reference.place).is_some_and(|it| it.rank == 0 && !is_object(it))
        }
        Role::Present => true,
        role => {
            (role.maps() || role == Role::Unmapped)
                && is_held(facts, id, region.span, item, Held::InPart)
        }
    };
    // Such a scalar is fetched when its turn comes, and not when the region is queued.
    let is_fetched_late = |it: &Symbol| {
        it.rank == 0 && !it.declared_inside && (it.pointer || it.allocatable || it.aliased)
    };
    // An array is mapped even if the region only asks for its shape, or has it by an associated name.
    let has_item = |(variable, name): &(_, String), wanted: &str| {
        name == wanted && operation.items.iter().any(|it| it.reference.place.variable == *variable)
    };
    let is_accounted_for = |(name, symbol): (&String, &Symbol)| {
        let is_mapped = (symbol.rank > 0 || is_object(symbol)) && !symbol.constant && !is_own(name);
        let names = &facts.program.procedure(id).names;
        !is_mapped
            || names.iter().all(|it| it.1 != *name)
            || names.iter().any(|it| has_item(it, name))
    };
    // `kernels` copies its scalars back when it ends.
    region.construct != Construct::Kernels
        && !region.symbols.values().any(is_fetched_late)
        && !operation.conditional
        && can_reword(file, &region.directive)
        && inside.all(|directive| directive.variables("reduction").all(|it| is_own(&it.name)))
        && operation.items.iter().all(is_resident)
        && region.symbols.iter().all(is_accounted_for)
}

/// The region neither prints, stops nor sets a scalar of the host, and calls only procedures that are in sight.
fn only_computes<'p>(facts: &Facts<'p>, id: ProcedureId, region: &'p HostStep) -> bool {
    let steps = std::slice::from_ref(region);
    let copies_back = |(step, own)| captures::has_temporaries(facts, id, step, own);
    let mut is_quiet = facts.effects(id, steps).unseen.is_none()
        && !(facts.revision.dialect.capabilities().allocates_at_launch
            && captures::regions_in(facts, id, steps).into_iter().any(copies_back))
        && !captures::is_one_set(facts, id, steps, captures::around(facts, id, region));
    Stretch::new(facts, id, steps).walk(facts, &mut |id, step| {
        let file = facts.file(id);
        let first = file.slice(step.span).split(|byte| !byte.is_ascii_alphanumeric()).next();
        let prints = |word: &[u8]| {
            word.eq_ignore_ascii_case(b"print") || word.eq_ignore_ascii_case(b"write")
        };
        is_quiet &= step.kind != StepKind::Jump(Jump::Stop)
            && step.calls().all(|call| matches!(call.callee, Callee::Procedure(_)))
            && !(file.language.is_fortran() && first.is_some_and(prints));
    });
    is_quiet
}

struct Waits<'a, 'p> {
    facts: &'a Facts<'p>,
    queued: &'a [(ProcedureId, &'p HostStep)],
    /// All that the queued regions use.
    arrays: &'a Group,
    before: BTreeMap<(ProcedureId, usize), &'p HostStep>,
    /// Some region is launched while an earlier one may still run.
    overlaps: bool,
    obstacle: Option<Obstacle>,
    visits: usize,
}

impl<'p> Waits<'_, 'p> {
    fn tells(&self, effects: &Effects) -> bool {
        let is_hit = |place| self.arrays.is_hit(self.facts, place);
        effects.unseen.is_some()
            || effects.list.iter().any(|it| it.side == Side::Host && is_hit(&it.place))
            || effects.bindings.iter().any(|it| {
                is_hit(&it.pointer) && self.facts.revision.files[it.at.file].language.is_fortran()
            })
    }

    fn is_timed(step: &HostStep) -> bool {
        matches!(step.kind, StepKind::Jump(Jump::Stop))
            || step.calls().any(|call| {
                matches!(call.callee, Callee::Library(_)) && !UNTIMED.contains(&call.name.as_str())
            })
    }

    fn wait(&mut self, visit: &Visit<'_, 'p>, is_busy: &mut bool) {
        let id = visit.frame.procedure;
        if std::mem::take(is_busy) && visit.settled {
            self.before.insert((id, visit.step.span.start), visit.step);
            if let Err(why) = insert::check(self.facts, id, std::slice::from_ref(visit.step)) {
                self.obstacle.get_or_insert(Obstacle::new(visit.at, why));
            }
        }
    }

    fn refuse(&mut self, visit: &Visit, why: &str) {
        self.obstacle.get_or_insert(Obstacle::new(visit.at, why));
    }
}

impl<'p> Analysis<'p> for Waits<'_, 'p> {
    /// The queue may be at work.
    type State = bool;

    fn join(&self, is_busy: &mut bool, other: &bool) {
        *is_busy |= other;
    }

    fn enter(&mut self, visit: &Visit<'_, 'p>, is_busy: &mut bool) -> bool {
        let (facts, id, step) = (self.facts, visit.frame.procedure, visit.step);
        self.visits += 1;
        if self.visits > MOST_VISITS {
            self.refuse(visit, "too many paths of calls lead through it");
        }
        let mut own = HostStep {
            span: step.span,
            standing: step.standing,
            actions: step.actions.clone(),
            kind: StepKind::Simple,
        };
        let is_mixed = facts.program.has_directives(step);
        let has_directives = |call: &Call| matches!(call.callee, Callee::Procedure(id) if facts.program.procedure(id).has_directives);
        own.actions.retain(|it| !matches!(it, Action::Call(call) if has_directives(call)));
        let mut is_timed = Self::is_timed(step);
        let mut note = |it: &HostStep| is_timed |= Self::is_timed(it);
        facts
            .reached(std::slice::from_ref(&own))
            .into_iter()
            .for_each(|id| facts.program.procedure(id).walk(&mut note));
        let own_tells = is_timed || self.tells(&facts.summaries.of_actions(id, &own));
        let can_enter = step.lists().into_iter().flatten().all(|it| it.standing != Standing::Part);
        if self.queued.iter().any(|(_, it)| std::ptr::eq(*it, step)) {
            if own_tells {
                self.wait(visit, is_busy);
            }
            self.overlaps |= visit.settled && *is_busy;
            *is_busy = true;
            return false;
        } else if let Some(operation) = step.operation() {
            self.wait(visit, is_busy);
            return operation.kind == DirectiveKind::Data && self.obstacle.is_none();
        } else if is_mixed || matches!(step.kind, StepKind::If { .. }) && can_enter {
            if own_tells
                && is_mixed
                && (step.calls().any(has_directives) || matches!(step.kind, StepKind::Loop { .. }))
            {
                self.refuse(visit, "the host uses their arrays where no `wait` can stand");
            } else if own_tells {
                self.wait(visit, is_busy);
            }
            return self.obstacle.is_none();
        }
        step.walk(&mut |it| is_timed |= Self::is_timed(it));
        facts.reached(std::slice::from_ref(step)).into_iter().for_each(|id| {
            facts.program.procedure(id).walk(&mut |it| is_timed |= Self::is_timed(it))
        });
        if is_timed || self.tells(&facts.effects(id, std::slice::from_ref(step))) {
            self.wait(visit, is_busy);
        }
        false
    }

    fn leave(&mut self, visit: &Visit<'_, 'p>, is_busy: &mut bool) {
        if *is_busy && visit.step.operation().is_some() {
            self.refuse(visit, "a `data` construct inside the loop would end while they run");
        }
    }
}
