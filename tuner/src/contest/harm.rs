//! Which changes make the program slower on an input that they were not chosen on.

use super::picks::{Costs, Picks, picked};
use super::saving::Yardstick;

/// The entrants to blame, if the whole program lost time between `before` and `after`.
pub fn harmful(yardstick: Yardstick, picks: &Picks, before: &Costs, after: &Costs) -> Vec<usize> {
    if !yardstick.is_slower(before.whole, after.whole) {
        return Vec::new();
    }
    let saving = |entrant: usize| yardstick.saving_ns(before.each[entrant], after.each[entrant]);
    let saving_under = |limit: i64| -> Vec<usize> {
        picked(picks).map(|(entrant, _)| entrant).filter(|&it| saving(it) < limit).collect()
    };
    // A site may push its cost onto others, so then those that gain nothing are blamed, or else all.
    // A schedule cannot.
    let limits: &[i64] = if yardstick == Yardstick::Kernels { &[0] } else { &[0, 1, i64::MAX] };
    limits.iter().map(|&limit| saving_under(limit)).find(|it| !it.is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use acctune_results::Cost;

    use super::*;

    /// Each entrant has 10 ms of kernels, and at first 100 ms of gaps. The last has no pick.
    fn blamed(yardstick: Yardstick, gaps_ms: [u64; 3]) -> Vec<usize> {
        let costs = |gaps_ms: [u64; 3]| {
            let cost = |gaps| Cost {
                span_ns: (10 + gaps) * 1_000_000,
                kernel_ns: 10_000_000,
                ..Cost::default()
            };
            Costs { whole: gaps_ms.map(cost).into_iter().sum(), each: gaps_ms.map(cost).into() }
        };
        harmful(yardstick, &vec![Some(0), Some(0), None], &costs([100; 3]), &costs(gaps_ms))
    }

    #[test]
    fn only_the_site_that_loses_is_blamed_and_only_if_the_whole_program_does() {
        assert_eq!(blamed(Yardstick::Span, [700, 100, 100]), [0]);
        assert_eq!(blamed(Yardstick::Span, [150, 20, 100]), [0; 0]);
        assert_eq!(blamed(Yardstick::Span, [104, 105, 103]), [0; 0]);
    }

    #[test]
    fn time_lost_elsewhere_is_laid_to_sites_and_not_to_schedules() {
        assert_eq!(blamed(Yardstick::Span, [50, 100, 700]), [1]);
        assert_eq!(blamed(Yardstick::Span, [50, 50, 700]), [0, 1]);
        assert_eq!(blamed(Yardstick::Kernels, [100, 100, 700]), [0; 0]);
    }
}
