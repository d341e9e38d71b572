//! Recovers the steps of a variant from its names, for reports that were written without steps.

use acctune_steps::{LoopName, Partition, Step};

/// Such as `host-12+split-39`. A name does not hold all that a step does, so the rest is left blank.
pub(super) fn structure(name: &str) -> Vec<Step> {
    let step = |word: &str| {
        let numbered =
            word.rsplit_once('-').and_then(|(stem, line)| Some((stem, line.parse().ok()?)));
        Some(match numbered.unwrap_or((word, 0)) {
            ("as-written", _) => return None,
            ("parallel", _) => Step::ToParallel,
            ("nests", _) => Step::Nests { count: 0 },
            ("host", line) => Step::HostLoop { line },
            ("free", line) => Step::FreeLoop { line },
            ("free-all", line) => Step::FreeAll { index: String::new(), line },
            ("split", line) => Step::Split { index: String::new(), line },
            _ => Step::Other { name: word.to_owned() },
        })
    };
    name.split('+').filter_map(step).collect()
}

/// Such as `k*i:gang,vector,tile32x4` or `i:gang j@20:vector,scalar-sum`.
pub(super) fn placement(name: &str) -> Vec<Step> {
    name.split_whitespace().flat_map(placed).collect()
}

fn placed(word: &str) -> Vec<Step> {
    let Some((loops, levels)) = word.split_once(':') else {
        return match word {
            "as-written" => Vec::new(),
            "seq" => vec![Step::OneThread],
            _ => vec![Step::Other { name: word.to_owned() }],
        };
    };
    let name = |label: &str| {
        let (index, line) = label.split_once('@').unwrap_or((label, ""));
        LoopName { index: index.to_owned(), line: line.parse().ok() }
    };
    let mut partition =
        Partition { loops: loops.split('*').map(name).collect(), ..Partition::default() };
    let mut rewrite = None;
    for level in levels.split(',') {
        match level {
            "gang" => partition.gang = true,
            "worker" => partition.worker = true,
            "vector" => partition.vector = true,
            "static" => partition.round_robin = true,
            "scalar-sum" => rewrite = Some(Step::ScalarSum { line: 0 }),
            "two-pass" => rewrite = Some(Step::SearchPass),
            _ => {
                if let Some(sizes) = level.strip_prefix("tile") {
                    partition.tile =
                        sizes.split('x').filter_map(|size| size.parse().ok()).collect();
                } else if let Some(lanes) = level.strip_prefix("lanes").and_then(|n| n.parse().ok())
                {
                    rewrite = Some(Step::Lanes { best: String::new(), line: 0, lanes });
                }
            }
        }
    }
    [Step::Partition(partition)].into_iter().chain(rewrite).collect()
}
