//! Steps in words, for people.

use crate::names::shape;
use crate::step::{LoopName, Partition, Step};

/// What each step does to the code, as `acctune variants` lists it. A directive needs no sentence.
pub fn sentences<'s>(steps: impl IntoIterator<Item = &'s Step>) -> Vec<String> {
    steps.into_iter().filter_map(sentence).collect()
}

fn sentence(step: &Step) -> Option<String> {
    Some(match step {
        Step::ToParallel => "turn `kernels` into `parallel`".into(),
        Step::Nests { count: 2.. } => "give each nest a kernel of its own".into(),
        Step::HostLoop { line } => format!("run the loop on line {line} on the host"),
        Step::SearchKernels { line } => format!(
            "find the best value and its place in the loop on line {line} by two reductions"
        ),
        Step::FreeLoop { line } => format!("give the loop on line {line} a kernel of its own"),
        Step::FreeAll { index, .. } => {
            format!("give each loop inside the `{index}` loop a kernel of its own")
        }
        Step::Split { index, line } => format!("split the `{index}` loop before line {line}"),
        Step::Interchange { line, order } => {
            format!("put the loops from line {line} in the order `{}`", order.join("`, `"))
        }
        Step::Clamp { index } => format!(
            "keep the count of the `{index}` loop from going negative, which GCC's `collapse` \
             gets wrong"
        ),
        Step::ArrayLoops { line } => format!("write the array assignment on line {line} as loops"),
        Step::ScalarSum { line } => format!("accumulate in a scalar in the loop on line {line}"),
        Step::TwoPass { best, line } => {
            format!("find `{best}` and its place in the loop on line {line} by two reductions")
        }
        Step::Narrow { best, line } => format!(
            "find `{best}` in the loop on line {line} piece by piece, and its place in the one piece \
             that holds it"
        ),
        Step::Lanes { best, line, lanes } => format!(
            "find `{best}` and its place in the loop on line {line} with {lanes} lanes that each \
             keep their own"
        ),
        Step::Jam { loops, sizes } => format!(
            "give each thread {} iterations of `{}` to run side by side",
            shape(sizes, "×"),
            loops.join("`×`")
        ),
        Step::Tiles { loops, sizes } => {
            format!("walk `{}` in blocks of {}", loops.join("`×`"), shape(sizes, "×"))
        }
        Step::Unroll { factor: None } => "unroll the short inner loops whole".into(),
        Step::Unroll { factor: Some(n) } => format!("unroll the long inner loops {n} times"),
        Step::Pieces { line } => {
            format!("cut the reduction on line {line} into pieces, which a second kernel joins")
        }
        Step::Atomics { line } => format!("turn the `atomic` on line {line} into a reduction"),
        Step::KeepElement { line } => {
            format!("keep what the loop on line {line} updates in a scalar")
        }
        Step::LoadFirst { line } => {
            format!("read the elements of the nest on line {line} before storing any")
        }
        Step::Sink { line } => format!("move the temporaries from line {line} into the next loop"),
        Step::Expand { line } => {
            format!("split the nest before line {line}, and pass its scalars on in arrays")
        }
        Step::RunTimeTest { line } => format!(
            "test before the region that the loop on line {line} is parallel, or run the original"
        ),
        Step::OverlapTest { line } => {
            format!("share the loop on line {line} among lanes whenever its arrays lie apart")
        }
        Step::WriteLoops { line } => format!("write line {line} and its likes as `do` loops"),
        Step::Privatise { variable } => format!("give each iteration its own `{variable}`"),
        Step::Unname { line } => format!("drop the names of the loops from line {line}"),
        Step::Flag { line } => format!("set the flag on line {line} by a reduction"),
        Step::PlainSearch { line } => format!("write the search on line {line} as a plain one"),
        Step::Nests { .. }
        | Step::Partition(_)
        | Step::OneThread
        | Step::SearchPass
        | Step::Other { .. } => return None,
    })
}

/// A structure's or a placement's steps in a few words each, such as `gang on i`. Empty for a
/// region as written.
pub fn describe_steps(steps: &[Step]) -> Vec<String> {
    let mut phrases = Vec::new();
    for group in steps.chunk_by(|_, next| is_lane_rewrite(next)) {
        let Some(word) = group[0].word() else { continue };
        phrases.push(match &group[0] {
            Step::Partition(partition) => describe_partition(partition, &group[1..]),
            Step::HostLoop { line } => format!("the loop on line {line} on the host"),
            Step::FreeLoop { line } => format!("a kernel for the loop on line {line}"),
            Step::FreeAll { line, .. } => format!("a kernel for each loop in that on line {line}"),
            Step::Split { line, .. } => format!("split before line {line}"),
            Step::Jam { sizes, .. } => format!("{} iterations a thread", shape(sizes, "×")),
            Step::Tiles { sizes, .. } => format!("blocks of {}", shape(sizes, "×")),
            Step::Unroll { factor: None } => "short loops unrolled".into(),
            Step::Unroll { factor: Some(n) } => format!("unrolled {n} times"),
            Step::Pieces { line } => format!("the reduction on line {line} in pieces"),
            Step::Atomics { line } => format!("the atomic on line {line} as a reduction"),
            Step::KeepElement { line } => format!("the element on line {line} in a scalar"),
            Step::LoadFirst { .. } => "loads first".into(),
            Step::Sink { line } => format!("line {line} moved inwards"),
            Step::Expand { line } => format!("split before line {line} through arrays"),
            Step::RunTimeTest { line } | Step::OverlapTest { line } => {
                format!("line {line} parallel behind a test")
            }
            Step::WriteLoops { line } => format!("line {line} as loops"),
            Step::Privatise { variable } => format!("{variable} private"),
            Step::Unname { line } => format!("the loop on line {line} without its name"),
            Step::Flag { line } => format!("the flag on line {line} as a reduction"),
            Step::PlainSearch { line } => format!("the search on line {line} made plain"),
            _ => word,
        });
    }
    if phrases.is_empty() {
        if steps.iter().any(|step| matches!(step, Step::Nests { .. })) {
            phrases.push("a kernel for each nest".into());
        } else if steps.contains(&Step::ToParallel) {
            phrases.push("parallel".into());
        }
    }
    phrases
}

/// It says how the loop of the partition before it was made fit for its lanes.
fn is_lane_rewrite(step: &Step) -> bool {
    matches!(
        step,
        Step::ScalarSum { .. }
            | Step::TwoPass { .. }
            | Step::Narrow { .. }
            | Step::SearchPass
            | Step::Lanes { .. }
    )
}

fn describe_partition(partition: &Partition, rewrites: &[Step]) -> String {
    let levels = partition.levels().into_iter().map(str::to_owned);
    let levels: Vec<_> = levels.chain(rewrites.iter().filter_map(Step::word)).collect();
    let loops = match partition.tile[..] {
        [inner, outer, ..] => format!("{inner}×{outer} tiles of {}", name_loops(&partition.loops)),
        _ => describe_loops(&partition.loops),
    };
    format!("{} on {loops}", levels.join(" "))
}

/// Such as `j (line 12)` or `collapsed k×i`.
pub fn describe_loops(loops: &[LoopName]) -> String {
    format!("{}{}", if loops.len() > 1 { "collapsed " } else { "" }, name_loops(loops))
}

fn name_loops(loops: &[LoopName]) -> String {
    let name = |LoopName { index, line }: &LoopName| {
        line.map_or_else(|| index.clone(), |line| format!("{index} (line {line})"))
    };
    loops.iter().map(name).collect::<Vec<_>>().join("×")
}
