//! Turns `kernels` into `parallel`, whose loops run as their directives say.
//!
//! The two differ in their scalars: `kernels` copies them, and so uses the device's where there is
//! one, while `parallel` gives each gang the host's value.

use acctune_source::Construct;
use acctune_steps::Step;

use crate::analysis::{Analysis, Storage};
use crate::nest::changes::Conversion;
use crate::nest::draft::Draft;
use crate::nest::host::KEEPERS;
use crate::transformation::{Findings, Transformation};

pub(super) struct ToParallel;

impl Transformation<Conversion> for ToParallel {
    fn find(&self, analysis: &Analysis, _: &Draft, found: &mut Findings<Conversion>) {
        let context = &analysis.context;
        if context.region.construct != Construct::Kernels {
            return;
        }
        let is_resident = |root: &&String| {
            analysis.uses(root).next().is_some_and(|first| first.storage == Storage::Scalar)
                && context.symbol(root).is_some_and(|symbol| symbol.rank == 0)
                && !context.stated.mapped.contains(*root)
                && analysis.is_resident(root, &KEEPERS)
        };
        let resident = context.region.symbols.keys().filter(is_resident).cloned().collect();
        found.proven(Conversion { step: Step::ToParallel, resident });
    }
}
