//! What the search hands to confirmation.

use acctune_results::{Evidence, Toolchain};
use acctune_spaces::ToolchainAxes;

use crate::Error;
use crate::context::Context;
use crate::measurement::Measurement;
use crate::sources::{RegionId, Rewrites};
use crate::survey::Found;
use crate::variants::{VariantLog, VariantSource, build_name};

/// A region whose search is over.
pub struct Searched<'a> {
    pub id: RegionId,
    pub found: &'a Found,
    /// The variants that were measured as faster than the region as written, best first.
    pub winners: Vec<VariantSource>,
    /// Assembler settings that speed up the variant with this id, which may be the baseline's.
    pub assembled: Option<(String, Toolchain)>,
    pub axes: ToolchainAxes,
}

impl Searched<'_> {
    /// Journals what a plain build of the whole program showed. `None` is the region as written.
    pub fn record(
        &self,
        context: &Context,
        source: Option<&VariantSource>,
        toolchain: &Toolchain,
        measurement: &Measurement,
    ) -> Result<(), Error> {
        let mut log = VariantLog::open(context, self.found.index);
        log.record(context, source, toolchain, measurement, Evidence::Program).map(drop)
    }
}

/// A kernel, and the source that the patch gives it.
pub type Choice<'a> = (&'a Searched<'a>, &'a VariantSource);

pub fn rewrites(choices: &[Choice]) -> Rewrites {
    choices.iter().map(|(region, source)| (region.id, source.text.clone())).collect()
}

pub fn reorders(choices: &[Choice]) -> bool {
    choices.iter().any(|(_, source)| source.reorders)
}

pub fn name(choices: &[Choice]) -> String {
    build_name(choices.iter().map(|(region, source)| (region.found.index, *source)))
}
