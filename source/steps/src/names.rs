//! The names of structures and placements. Variant ids are hashes of them, so they never change.

use crate::step::{LoopName, Partition, Step};

const AS_WRITTEN: &str = "as-written";

/// Such as `as-written`, `parallel` or `host-12+split-39`.
pub fn structure_name(steps: &[Step]) -> String {
    let words: Vec<_> = steps.iter().filter_map(Step::word).collect();
    if !words.is_empty() {
        words.join("+")
    } else if steps.iter().any(|step| matches!(step, Step::Nests { .. })) {
        "nests".into()
    } else if steps.contains(&Step::ToParallel) {
        "parallel".into()
    } else {
        AS_WRITTEN.into()
    }
}

/// Such as `k*i:gang,vector` or `i:gang j@20:vector,scalar-sum`.
pub fn placement_name(steps: &[Step]) -> String {
    let mut name = String::new();
    for step in steps {
        let Some(word) = step.word() else { continue };
        if !name.is_empty() {
            name.push(if step.partition().is_some() { ' ' } else { ',' });
        }
        name += &word;
    }
    if name.is_empty() { AS_WRITTEN.into() } else { name }
}

impl Step {
    /// Its share of a name. The others follow from the steps that have one.
    pub(crate) fn word(&self) -> Option<String> {
        Some(match self {
            Self::HostLoop { line } => format!("host-{line}"),
            Self::FreeLoop { line } => format!("free-{line}"),
            Self::FreeAll { line, .. } => format!("free-all-{line}"),
            Self::Split { line, .. } => format!("split-{line}"),
            Self::Partition(partition) => partition.word(),
            Self::OneThread => "seq".into(),
            Self::ScalarSum { .. } => "scalar-sum".into(),
            Self::TwoPass { .. } | Self::SearchPass => "two-pass".into(),
            Self::Narrow { .. } => "narrow".into(),
            Self::Lanes { lanes, .. } => format!("lanes{lanes}"),
            Self::Jam { sizes, .. } => format!("jam{}", shape(sizes, "x")),
            Self::Tiles { sizes, .. } => format!("tiles{}", shape(sizes, "x")),
            Self::Unroll { factor } => format!("unroll{}", shape(factor.as_slice(), "")),
            Self::Pieces { line } => format!("pieces-{line}"),
            Self::Atomics { line } => format!("reduce-{line}"),
            Self::KeepElement { line } => format!("keep-{line}"),
            Self::LoadFirst { .. } => "load-first".into(),
            Self::Sink { line } => format!("sink-{line}"),
            Self::Expand { line } => format!("expand-{line}"),
            Self::RunTimeTest { line } => format!("test-{line}"),
            Self::OverlapTest { line } => format!("apart-{line}"),
            Self::WriteLoops { line } => format!("loops-{line}"),
            Self::Privatise { variable } => format!("private-{variable}"),
            Self::Unname { line } => format!("unname-{line}"),
            Self::Flag { line } => format!("flag-{line}"),
            Self::PlainSearch { line } => format!("search-{line}"),
            Self::Other { name } => name.clone(),
            Self::ToParallel
            | Self::Nests { .. }
            | Self::SearchKernels { .. }
            | Self::Interchange { .. }
            | Self::Clamp { .. }
            | Self::ArrayLoops { .. } => return None,
        })
    }
}

/// Such as `6x4`.
pub(crate) fn shape(sizes: &[u32], times: &str) -> String {
    sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(times)
}

impl Partition {
    pub(crate) fn levels(&self) -> Vec<&'static str> {
        let all = [
            (self.gang, "gang"),
            (self.worker, "worker"),
            (self.vector, "vector"),
            (self.round_robin, "static"),
            (!(self.gang || self.worker || self.vector), "seq"),
        ];
        all.into_iter().filter(|(used, _)| *used).map(|(_, name)| name).collect()
    }

    fn word(&self) -> String {
        let label = |LoopName { index, line }: &LoopName| {
            line.map_or_else(|| index.clone(), |line| format!("{index}@{line}"))
        };
        let loops: Vec<_> = self.loops.iter().map(label).collect();
        let tile = match self.tile[..] {
            [inner, outer, ..] => format!(",tile{inner}x{outer}"),
            _ => String::new(),
        };
        format!("{}:{}{tile}", loops.join("*"), self.levels().join(","))
    }
}
