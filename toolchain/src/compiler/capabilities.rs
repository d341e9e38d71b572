//! What a family of compilers and its runtime do, as data. The tuner asks this, never the family.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    /// Programs hold PTX, and hand it to the driver's linker before they use the GPU. They can be
    /// held there with their context made, and another assembler's output can take its place.
    pub links_ptx: bool,
    /// Copies go straight to the program's memory, and not through the runtime's own buffers.
    pub direct_copies: bool,
    /// Flags choose the CUDA version and the register cap.
    pub cuda_flags: bool,
    /// A call that compiles and links several sources gives the same as one call for each.
    pub splits_calls: bool,
    /// A Fortran `block` may stand inside the scope of a directive.
    pub blocks_in_constructs: bool,
}

impl Capabilities {
    /// For a program whose compiler was not seen.
    pub const UNKNOWN: Self = Self {
        links_ptx: false,
        direct_copies: false,
        cuda_flags: false,
        splits_calls: false,
        blocks_in_constructs: false,
    };
}
