//! What one more launch would add to a program's span.

use acctune_wire::KernelTrace;

/// A longer gap before a kernel is the host's own work.
const DEAREST_NS: u64 = 200_000;

/// The shortest mean gap before any of the program's kernels, less the copies in it.
///
/// A copy waits for the device about as long as a launch does. Every launch may need one, for its
/// arguments. Any more, such as a reduction's, are not made twice when the region is split.
pub fn of<'k>(kernels: impl Iterator<Item = &'k KernelTrace> + Clone) -> u64 {
    let gaps = kernels.clone().filter_map(|kernel| {
        let gap = kernel.span_ns.saturating_sub(kernel.total_ns) / kernel.count.max(1);
        // The first launch of all has no gap, so a kernel that runs once and has none says nothing.
        (gap > 0 || kernel.count > 1).then_some(gap)
    });
    let copies = kernels.map(|kernel| kernel.copies.count / kernel.count.max(1));
    let fewest_copies = copies.min().unwrap_or(0).max(1);
    (gaps.min().unwrap_or(0) * 2 / (1 + fewest_copies)).min(DEAREST_NS)
}

#[cfg(test)]
mod tests {
    use acctune_wire::Copies;

    use super::*;

    /// Each kernel is its number of launches, and the gap and the copies of each.
    fn cost(kernels: &[(u64, u64, u64)]) -> u64 {
        let trace = |&(count, gap_ns, copies): &_| KernelTrace {
            count,
            total_ns: count * 1_000,
            span_ns: count * (1_000 + gap_ns),
            copies: Copies { count: count * copies, ..Copies::default() },
            ..KernelTrace::default()
        };
        of(kernels.iter().map(trace).collect::<Vec<_>>().iter())
    }

    #[test]
    fn the_copies_of_a_reduction_are_no_part_of_a_launch() {
        assert_eq!(cost(&[(10, 64_000, 3)]), 32_000);
        assert_eq!(cost(&[(10, 64_000, 3), (10, 30_000, 1)]), 30_000);
        assert_eq!(cost(&[(10, 8_000, 0)]), 8_000);
    }

    #[test]
    fn a_first_launch_and_the_hosts_own_work_say_nothing() {
        assert_eq!(cost(&[(1, 0, 1)]), 0);
        assert_eq!(cost(&[(1, 0, 1), (1, 40_000, 1)]), 40_000);
        assert_eq!(cost(&[(10, 5_000_000, 1)]), DEAREST_NS);
    }
}
