//! What made a variant faster: the step that was taken, with the figure that it moved.

use acctune_steps::{Step, describe_loops};

use super::counted;
use super::figures::{Pair, longest, threads};
use crate::format_count;
use crate::model::{Kernel, Variant};

/// With this many times fewer gangs, it is their number that mattered to a reduction.
const FAR_FEWER: u64 = 2;

/// What the directives of a region say, where the report holds its text.
pub(super) struct Directives(Vec<String>);

impl Directives {
    pub fn of(kernel: &Kernel, variant: &Variant) -> Self {
        let text = String::from_utf8_lossy(&kernel.source_of(variant)).to_lowercase();
        let mut continued = false;
        let lines = text.lines().filter(|line| {
            let is_directive = continued || line.contains("$acc") || line.contains("pragma acc");
            continued = is_directive && line.trim_end().ends_with('\\');
            is_directive
        });
        Self(lines.map(|line| line.replace(" (", "(")).collect())
    }

    pub fn have(&self, word: &str) -> bool {
        self.0.iter().any(|line| line.contains(word))
    }

    /// The construct or its outermost loop has a reduction, so the gangs take part in it.
    pub fn reduce_across_gangs(&self) -> bool {
        let mut loops = 0;
        let outer = self.0.iter().take_while(|line| {
            loops += usize::from(line.split_whitespace().any(|word| word == "loop"));
            loops < 2
        });
        outer.into_iter().any(|line| line.contains("reduction("))
    }
}

impl Pair<'_> {
    /// The most telling first, each a sentence without its capital and full stop.
    pub fn causes(&self, kernel: &Kernel) -> Vec<String> {
        let (written, steps) = (Directives::of(kernel, self.old), self.new.typed_steps());
        let steps: Vec<&Step> =
            steps.structure.iter().chain(steps.parts.iter().flatten()).collect();
        let mut causes = Vec::from_iter(self.one_thread(&written));
        causes.extend(self.queue(&written));
        causes.extend(steps.iter().filter_map(|step| self.cause_of(step)));
        if causes.is_empty() {
            causes.extend(steps.iter().find_map(|step| self.collapse(step)));
        }
        let unrolled = steps.iter().any(|step| matches!(step, Step::Unroll { .. }));
        if let Some(stall) =
            self.stall().filter(|_| unrolled && causes.is_empty() && self.coalescing().is_none())
        {
            causes.push(("unrolling keeps more loads in flight".into(), Some(stall)));
        }
        let mut seen = std::collections::HashSet::new();
        // Each figure is given once, for the first step that it speaks for.
        let sentence = |(cause, figure): (String, Option<String>)| {
            let figure = figure.filter(|figure| seen.insert(figure.clone()));
            seen.insert(cause.clone())
                .then(|| figure.map_or(cause.clone(), |figure| format!("{cause}: {figure}")))
        };
        causes.into_iter().filter_map(sentence).collect()
    }

    fn one_thread(&self, written: &Directives) -> Option<(String, Option<String>)> {
        let (old, new) = (longest(self.old)?, longest(self.new)?);
        let alone = written.have("kernels")
            && old.gangs == 1
            && old.workers <= 1
            && threads(new) > threads(old);
        let now = format!("as `parallel` it has {} threads", format_count(threads(new)));
        alone.then(|| ("the compiler ran this `kernels` region on one thread".into(), Some(now)))
    }

    fn queue(&self, written: &Directives) -> Option<(String, Option<String>)> {
        let (old, new) = (longest(self.old)?.gangs, longest(self.new)?.gangs);
        let (gangs, now) = (counted(old, "gang", "gangs"), format_count(new));
        (written.reduce_across_gangs() && new.saturating_mul(FAR_FEWER) <= old).then(|| {
            (
                format!("{gangs} queued on one reduction, each with an atomic update; now {now}"),
                None,
            )
        })
    }

    /// A collapse is the cause where it brought more threads to work.
    fn collapse(&self, step: &Step) -> Option<(String, Option<String>)> {
        let loops = &step.partition().filter(|it| it.loops.len() > 1)?.loops;
        let figure = self.threads().or_else(|| self.lanes()).or_else(|| self.achieved())?;
        Some((
            format!("the threads share all the iterations of {}", describe_loops(loops)),
            Some(figure),
        ))
    }

    fn cause_of(&self, step: &Step) -> Option<(String, Option<String>)> {
        let parallelism = || {
            self.threads()
                .or_else(|| self.lanes())
                .or_else(|| self.achieved())
                .or_else(|| self.shape())
        };
        let reuse = || self.cache_traffic().or_else(|| self.stall()).or_else(|| self.shape());
        let shape = |sizes: &[u32]| sizes.iter().map(u32::to_string).collect::<Vec<_>>().join("×");
        Some(match step {
            Step::Atomics { .. } => (
                "`atomic` updates, which retry whenever threads meet, became a reduction".into(),
                reuse(),
            ),
            Step::Pieces { .. } => (
                "there were few parallel iterations, each a long reduction, which is now cut into \
                 pieces that a second kernel joins"
                    .into(),
                parallelism(),
            ),
            Step::Jam { sizes, .. } => (
                format!(
                    "each thread keeps a tile of {} results in registers, so one load serves several of them",
                    shape(sizes)
                ),
                reuse(),
            ),
            Step::Tiles { sizes, .. } => (
                format!(
                    "the loops run in tiles of {}, which reuse what is in the cache",
                    shape(sizes)
                ),
                reuse().filter(|_| self.coalescing().is_none()),
            ),
            Step::TwoPass { best, .. } | Step::Narrow { best, .. } => (
                format!(
                    "the sequential search for `{best}` and its place became two reductions, which the lanes share"
                ),
                parallelism(),
            ),
            Step::SearchKernels { .. } => (
                "the sequential search for a best value and its place became two reductions".into(),
                parallelism(),
            ),
            Step::Lanes { best, lanes, .. } => (
                format!(
                    "{lanes} lanes share the search for `{best}` and its place, which was sequential"
                ),
                parallelism(),
            ),
            Step::Split { line, .. } | Step::Expand { line } => (
                format!(
                    "the nest is split before line {line}, so what must run in order no longer holds back the rest"
                ),
                parallelism(),
            ),
            Step::FreeLoop { line } => (
                format!(
                    "the loop on line {line} is split off from what must run in order, and runs in parallel"
                ),
                parallelism(),
            ),
            Step::FreeAll { index, .. } => (
                format!(
                    "each loop inside the `{index}` loop is split off, so only those that must run in order do"
                ),
                parallelism(),
            ),
            Step::HostLoop { line } => (
                format!(
                    "the sequential loop on line {line} runs on the host, so the loops inside it get all the gangs"
                ),
                parallelism(),
            ),
            Step::RunTimeTest { line } | Step::OverlapTest { line } => (
                format!("a test at run time lets the loop on line {line} run in parallel"),
                parallelism(),
            ),
            Step::Privatise { variable } => (
                format!("each iteration has its own `{variable}`, so they can run in parallel"),
                parallelism(),
            ),
            Step::Flag { .. } => (
                "a flag that the loop sets became a reduction, so it can run in parallel".into(),
                parallelism(),
            ),
            Step::LoadFirst { .. } => (
                "the loads come before the stores, so they wait for memory together".into(),
                Some(self.stall()?),
            ),
            Step::ScalarSum { .. } | Step::KeepElement { .. } => (
                "a scalar takes the place of an element that was stored on every pass".into(),
                Some(self.cache_traffic()?),
            ),
            _ => return None,
        })
    }
}
