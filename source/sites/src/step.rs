//! The typed steps that candidates are made of. Lines are those of the user's own files.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// The regions, or the nests of one region, on these lines become one loop nest.
    Fuse { lines: Vec<u32> },
}

impl Step {
    /// A short name that is the same in every run. It is printed, and never parsed.
    pub fn name(&self) -> String {
        match self {
            Self::Fuse { lines } => format!("fuse-{}", joined(lines, "-")),
        }
    }

    /// Whether a region could find other values on the device if the step were wrong. The program's
    /// output need not show that, so such a candidate gets a harder check.
    pub fn moves_data(&self) -> bool {
        match self {
            Self::Fuse { .. } => false,
        }
    }
}

/// What the step does, as a phrase for a reader.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fuse { lines } => write!(f, "fuse the loops on lines {}", joined(lines, ", ")),
        }
    }
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
