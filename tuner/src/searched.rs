//! What the search hands to confirmation.

use acctune_results::{Evidence, Toolchain};
use acctune_spaces::ToolchainAxes;

use crate::Error;
use crate::context::Context;
use crate::measurement::Measurement;
use crate::sources::RegionId;
use crate::survey::Found;
use crate::variants::{VariantLog, VariantSource};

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
