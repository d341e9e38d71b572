//! Turns `kernels` into `parallel`, whose loops run as their directives say.
//!
//! The two differ in their scalars: `kernels` copies them, and so uses the device's where there is
//! one, while `parallel` gives each gang the host's value.

use std::collections::BTreeSet;

use acctune_source::Construct;
use acctune_steps::Step;

use crate::analysis::{Access, Analysis, List, Storage};
use crate::nest::changes::Conversion;
use crate::nest::draft::Draft;
use crate::transformation::{Findings, Transformation};

pub(super) struct ToParallel;

impl Transformation<Conversion> for ToParallel {
    fn find(&self, analysis: &Analysis, _: &Draft, found: &mut Findings<Conversion>) {
        let context = &analysis.context;
        if context.region.construct != Construct::Kernels {
            return;
        }
        let names = || context.region.symbols.keys();
        let resident: BTreeSet<_> =
            names().filter(|root| analysis.must_stay_mapped(root)).cloned().collect();
        let needs_a_clause = |access: &&Access| match access.writes() {
            true => {
                analysis.live.contains(&access.root)
                    || access.storage == Storage::Shared && resident.contains(&access.root)
            }
            false => resident.contains(&access.root) && access.covered_from == 0,
        };
        let mut listed = analysis.accesses.iter().filter(needs_a_clause);
        if let Some(access) = listed.find(|own| analysis.name_in(List::Data, &own.root).is_none()) {
            let reason = "it would need a data clause for a variable that none may hold";
            let conflict = analysis.conflict(reason, access, None);
            return found.unknown("turn `kernels` into `parallel`".into(), conflict);
        }
        found.proven(Conversion { step: Step::ToParallel, resident });
    }
}
