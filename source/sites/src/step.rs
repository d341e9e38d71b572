//! The typed steps that candidates are made of. Lines are those of the user's own files.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SiteStep {
    /// These arrays stay on the device over the statements that start on this line.
    Keep { arrays: Vec<String>, line: u32 },
    /// The updates of these arrays, in the `data` construct on this line, take only what the host uses.
    NarrowUpdates { arrays: Vec<String>, line: u32 },
    /// The construct on this line no longer copies an array in a direction that nothing needs.
    NarrowCopy { array: String, clause: &'static str, line: u32 },
    /// The host no longer waits for the regions of the loop on this line until it needs to.
    Queue { line: u32 },
    /// So many `data` constructs no longer stand around their regions. Unless `maps`, they only said
    /// that arrays are present.
    Unnest { constructs: usize, maps: bool },
    /// The `data` construct on this line copies these scalars once, which each launch copied before.
    CopyOnce { scalars: Vec<String>, line: u32 },
    /// The regions, or the nests of one region, on these lines become one loop nest.
    Fuse { lines: Vec<u32> },
    /// So many regions along the edges of a grid, from this line on, become one.
    Merge { regions: usize, line: u32 },
    /// An array that only fused loops use becomes a scalar in them.
    Scalarise { array: String },
    /// Fusion needs these pointers to be apart, as they are everywhere in the program.
    Apart { arrays: Vec<String> },
    /// A small block of device memory is held from this line on, which makes launches cheaper.
    HoldMemory { file: String, line: u32 },
}

impl SiteStep {
    /// A short name that is the same in every run. It is printed, and never parsed.
    pub fn name(&self) -> String {
        match self {
            Self::Keep { arrays, line } => format!("keep-{line}-{}", arrays.join("-")),
            Self::NarrowUpdates { arrays, line } => format!("updates-{line}-{}", arrays.join("-")),
            Self::NarrowCopy { array, clause, line } => format!("{clause}-{line}-{array}"),
            Self::Queue { line } => format!("async-{line}"),
            Self::Unnest { maps, .. } => if *maps { "unnest-all" } else { "unnest-present" }.into(),
            Self::CopyOnce { scalars, line } => format!("once-{line}-{}", scalars.join("-")),
            Self::Fuse { lines } => format!("fuse-{}", joined(lines, "-")),
            Self::Merge { line, .. } => format!("merge-{line}"),
            Self::Scalarise { array } => format!("scalar-{array}"),
            Self::Apart { .. } => "apart".into(),
            Self::HoldMemory { file, line } => format!("hold-{file}-{line}"),
        }
    }

    /// Whether a region could find other values in its arrays if the step were wrong. The program's
    /// output need not show that, so such a candidate gets a harder check.
    pub fn needs_inspection(&self) -> bool {
        // A construct that only says `present` neither maps nor copies.
        self.moves_data() && !matches!(self, Self::Unnest { maps: false, .. })
    }

    /// It changes how regions get their data, and not what they compute.
    pub fn moves_data(&self) -> bool {
        match self {
            Self::Keep { .. }
            | Self::NarrowUpdates { .. }
            | Self::NarrowCopy { .. }
            | Self::Unnest { .. }
            | Self::Queue { .. } => true,
            Self::Fuse { .. }
            | Self::Merge { .. }
            | Self::Scalarise { .. }
            | Self::Apart { .. }
            | Self::CopyOnce { .. }
            | Self::HoldMemory { .. } => false,
        }
    }

    /// Its proof rests on no code outside its edits.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Fuse { .. } | Self::HoldMemory { .. } => true,
            Self::Keep { .. }
            | Self::NarrowUpdates { .. }
            | Self::NarrowCopy { .. }
            | Self::Queue { .. }
            | Self::Unnest { .. }
            | Self::CopyOnce { .. }
            | Self::Merge { .. }
            | Self::Scalarise { .. }
            | Self::Apart { .. } => false,
        }
    }
}

/// What the step does, as a phrase for a reader.
impl fmt::Display for SiteStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keep { arrays, line } => {
                write!(f, "keep `{}` on the device from line {line}", arrays.join("`, `"))
            }
            Self::NarrowUpdates { arrays, .. } => write!(
                f,
                "update `{}` only where and as far as the host needs",
                arrays.join("`, `")
            ),
            Self::NarrowCopy { array, clause, line } => {
                write!(f, "put `{array}` in `{clause}` on line {line}")
            }
            Self::Queue { line } => {
                write!(f, "put the regions of the loop on line {line} on a queue")
            }
            Self::Unnest { constructs, maps } => {
                let plural = if *constructs == 1 { "" } else { "s" };
                let with = if *maps { "`enter data`, `exit data` and " } else { "" };
                write!(
                    f,
                    "replace {constructs} `data` construct{plural} with {with}`present` clauses"
                )
            }
            Self::CopyOnce { scalars, line } => write!(
                f,
                "copy `{}` to the device once, in the `data` construct on line {line}",
                scalars.join("`, `")
            ),
            Self::Fuse { lines } => write!(f, "fuse the loops on lines {}", joined(lines, ", ")),
            Self::Merge { regions, line } => {
                write!(f, "launch the {regions} regions from line {line} on as one")
            }
            Self::HoldMemory { file, line } => {
                write!(f, "hold a small block of device memory from {file}:{line} on")
            }
            Self::Apart { arrays } => write!(
                f,
                "rely on `{}` not overlapping, which holds throughout this program",
                arrays.join("`, `")
            ),
            Self::Scalarise { array } => {
                write!(f, "keep `{array}` in a scalar, since nothing else reads it")
            }
        }
    }
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
