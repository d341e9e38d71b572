//! How much of the difference between two costs is more than noise.

use acctune_results::{Cost, is_tie};

/// The gaps between kernels vary by about this share from run to run, far more than kernels do.
const GAP_NOISE: f64 = 0.08;
/// And by this much however few they are, since the host's scheduler has a say in them.
const LEAST_GAP_NOISE_NS: f64 = 100_000.0;
/// Argument blocks grow with the number of kernels, and take no time to speak of.
const FEW_BYTES: u64 = 16_000_000;
/// Copies before the first kernel and after the last lie outside the span, yet the user waits for
/// them. They are priced at what pageable memory reaches, about 10 GB/s.
const BYTES_PER_NS: u64 = 10;

/// What a change can move, and so what it is judged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yardstick {
    /// Kernels and the gaps between them.
    Span,
    /// Kernel time, which is steadier, unless the change adds or removes launches.
    Kernels,
    /// The whole program's wall time on a CPU.
    HostWall,
}

impl Yardstick {
    /// Negative for a loss, and 0 where the two cannot be told apart.
    pub fn saving_ns(self, before: Cost, after: Cost) -> i64 {
        let fall = |before: u64, after: u64| before as i64 - after as i64;
        let beyond = |fall: i64, noise: f64| if fall.abs() as f64 > noise { fall } else { 0 };
        if self == Self::HostWall {
            let noise = before.span_ns.min(after.span_ns) / 5 + 20_000_000;
            return beyond(fall(before.span_ns, after.span_ns), noise as f64);
        }
        let kernels = match is_tie(before.kernel_ns, after.kernel_ns) {
            true => 0,
            false => fall(before.kernel_ns, after.kernel_ns),
        };
        if self == Self::Kernels && before.launches == after.launches {
            return kernels;
        }
        let noise = GAP_NOISE * before.gaps_ns().min(after.gaps_ns()) as f64 + LEAST_GAP_NOISE_NS;
        kernels + beyond(fall(before.gaps_ns(), after.gaps_ns()), noise)
    }

    /// Whether a whole program lost time. Its gaps count whatever was changed, and so do its copies.
    pub fn is_slower(self, before: Cost, after: Cost) -> bool {
        let yardstick = if self == Self::Kernels { Self::Span } else { self };
        let copies_ns = added_bytes(before, after) / BYTES_PER_NS;
        let kernels_ns = before.kernel_ns.saturating_sub(after.kernel_ns);
        yardstick.saving_ns(before, after) < 0
            || copies_ns > kernels_ns.max(before.span_ns.saturating_sub(after.span_ns))
    }
}

/// How much more is copied, if that is worth speaking of.
pub fn added_bytes(before: Cost, after: Cost) -> u64 {
    Some(after.copied_bytes.saturating_sub(before.copied_bytes))
        .filter(|&added| added > FEW_BYTES)
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn cost(kernel_ms: u64, gaps_ms: u64, launches: u64) -> Cost {
        let (kernel_ns, span_ns) = (kernel_ms * MS, (kernel_ms + gaps_ms) * MS);
        Cost { span_ns, kernel_ns, launches, copied_bytes: 0 }
    }

    #[test]
    fn noisy_gaps_do_not_count_against_a_schedule_with_the_same_launches() {
        let (before, after) = (cost(10, 100, 50), cost(5, 150, 50));
        assert_eq!(Yardstick::Kernels.saving_ns(before, after), 5_000_000);
        assert_eq!(Yardstick::Span.saving_ns(before, after), -45_000_000);
    }

    #[test]
    fn an_added_launch_must_pay_for_its_gap() {
        assert_eq!(Yardstick::Kernels.saving_ns(cost(10, 10, 50), cost(5, 20, 100)), -5_000_000);
    }

    #[test]
    fn long_kernels_that_stay_alike_do_not_hide_cheaper_launches() {
        let (before, after) = (cost(40_000, 1_000, 50), cost(40_700, 400, 50));
        assert_eq!(Yardstick::Span.saving_ns(before, after), 600_000_000);
    }

    #[test]
    fn added_copies_count_even_outside_the_span() {
        let after = Cost { copied_bytes: 100_000_000, ..cost(5, 0, 1) };
        assert!(Yardstick::Kernels.is_slower(cost(10, 0, 1), after));
        assert!(!Yardstick::Kernels.is_slower(cost(20, 0, 1), after));
    }

    #[test]
    fn a_small_change_of_wall_time_on_the_host_is_noise() {
        assert_eq!(Yardstick::HostWall.saving_ns(cost(0, 120, 0), cost(0, 100, 0)), 0);
        assert_eq!(Yardstick::HostWall.saving_ns(cost(0, 200, 0), cost(0, 100, 0)), 100_000_000);
    }
}
