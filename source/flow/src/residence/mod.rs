//! Follows where data lives, through calls, and finds the uses that are likely to be wrong.
//!
//! It errs on the side of silence: a cure on any path counts, and what code out of sight may have
//! changed is forgotten. So it can show a fault, but never that there is none.

mod copies;
mod device;
mod hazard;
mod host;
mod known;
mod overlap;
mod path;
mod queues;
mod refused;
mod scalars;
mod state;
mod steps;
mod survey;
mod unported;
mod walker;

use crate::follow::follow;
use crate::place::ProcedureId;
use crate::program::Program;
use crate::summary::Summaries;
use foldhash::HashSet;
pub use hazard::{Hazard, HazardKind, User};
pub use refused::refused_regions;
use state::State;
use survey::Survey;
use unported::Unported;
use walker::Walker;

/// How many steps a walk from a main program may visit before it stops following calls.
const MAIN_FUEL: usize = 400_000;
/// The same for any other walk, for each step of its own procedure. So time grows with the source.
const FUEL_PER_STEP: usize = 6;
/// What all those other walks may visit beyond that, which lets a small program be followed in full.
const SPARE_FUEL: usize = 200_000;

/// The hazards of a program, in the order of its files. `is_whole` says that it was read from all
/// the sources of its project.
pub fn hazards(program: &Program, is_whole: bool) -> Vec<Hazard> {
    let (summaries, survey) = (Summaries::new(program), Survey::of(program, is_whole));
    let unported = Unported::of(program, &survey.blind);
    let (mut hazards, mut visited) = (Vec::new(), vec![false; program.procedures.len()]);
    let (mut for_mains, mut spare) = (MAIN_FUEL, SPARE_FUEL);
    for id in callers_first(program) {
        let procedure = program.procedure(id);
        if visited[id.0] || !procedure.has_directives || procedure.obscure.is_some() {
            continue;
        }
        let mut own = 0;
        procedure.walk(&mut |_| own += FUEL_PER_STEP);
        let pool = if procedure.is_main() { &mut for_mains } else { &mut spare };
        let mut walker = Walker {
            program,
            summaries: &summaries,
            survey: &survey,
            unported: &unported,
            hazards: &mut hazards,
            visited: &mut visited,
            fuel: own + *pool,
            clock: 0,
            changed: Default::default(),
            retired: Default::default(),
            forks: Default::default(),
            opened: Default::default(),
            effects: Default::default(),
            calls: Vec::new(),
        };
        let mut state = State::default();
        walker.start(id, &mut state, procedure.is_main());
        follow(program, id, &procedure.body, &mut walker, state);
        *pool = walker.fuel.min(*pool);
    }
    hazards.sort_by_key(|hazard| (hazard.at, !hazard.sure));
    let mut seen = HashSet::default();
    hazards.retain(|hazard| {
        let kind = std::mem::discriminant(&hazard.kind);
        let is_new = seen.insert((kind, hazard.at, hazard.name.clone(), true));
        // One cause is cured once, however many uses it spoils.
        is_new && seen.insert((kind, hazard.since, hazard.name.clone(), false))
    });
    hazards
}

fn callers_first(program: &Program) -> Vec<ProcedureId> {
    let mut seen = vec![false; program.procedures.len()];
    let mut order = Vec::new();
    let (mains, others): (Vec<_>, Vec<_>) =
        program.ids().partition(|&id| program.procedure(id).is_main());
    for first in mains.into_iter().chain(others) {
        let mut path = vec![(first, 0)];
        while let Some((id, next)) = path.pop() {
            if next == 0 && std::mem::replace(&mut seen[id.0], true) {
                continue;
            }
            match program.procedure(id).callers.get(next) {
                Some(&(caller, _)) => path.extend([(id, next + 1), (caller, 0)]),
                None => order.push(id),
            }
        }
    }
    order
}
