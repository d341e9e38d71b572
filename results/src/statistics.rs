//! Medians, percentiles, and how sure a ratio of two times is.

use serde::Serialize;

/// Gains smaller than this share are ties: two copies of one schedule differ by about as much.
pub const TIE: f64 = 0.03;

/// The normal quantile for a two-sided 95% interval.
const Z_95: f64 = 1.96;

/// Whether `candidate_ns` is faster than `reference_ns` by more than a [`TIE`].
pub fn beats(candidate_ns: u64, reference_ns: u64) -> bool {
    candidate_ns as f64 * (1.0 + TIE) < reference_ns as f64
}

/// Whether neither time [`beats`] the other.
pub fn is_tie(a_ns: u64, b_ns: u64) -> bool {
    !beats(a_ns, b_ns) && !beats(b_ns, a_ns)
}

/// Of an even number of samples, the mean of the middle two.
pub fn median(samples: &[u64]) -> Option<u64> {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    let above = *sorted.get(sorted.len() / 2)?;
    Some(sorted[(sorted.len() - 1) / 2].midpoint(above))
}

/// The samples as (value, count), in rising order.
pub fn histogram(samples: &[u64]) -> Vec<(u64, u64)> {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u64)).collect()
}

/// The smallest value that at least `share` (0 to 1) of a rising histogram's samples do not exceed.
pub fn percentile(histogram: &[(u64, u64)], share: f64) -> Option<u64> {
    at_rank(histogram, (share * count(histogram) as f64).ceil())
}

/// A value and its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// The median of a rising histogram. The interval comes from order statistics, so it assumes
    /// no distribution; for fewer than about ten samples it is their whole range.
    pub fn median_of(histogram: &[(u64, u64)]) -> Option<Self> {
        let count = count(histogram) as f64;
        let middle = (count + 1.0) / 2.0;
        let around = |reach: f64| {
            let low = at_rank(histogram, (middle - reach).floor())?;
            Some((low as f64, at_rank(histogram, (middle + reach).ceil())? as f64))
        };
        let ((below, above), (low, high)) = (around(0.0)?, around(Z_95 * count.sqrt() / 2.0)?);
        Some(Self { value: below.midpoint(above), low, high })
    }

    /// `self` divided by `other`, taking the worst of both intervals. `None` where `other` may be 0.
    pub fn over(self, other: Self) -> Option<Self> {
        (other.low > 0.0).then(|| Self {
            value: self.value / other.value,
            low: self.low / other.high,
            high: self.high / other.low,
        })
    }
}

/// The median of `new` divided by the median of `old`: above 1, `new` is slower.
pub fn ratio_interval(old: &[u64], new: &[u64]) -> Option<Estimate> {
    Estimate::median_of(&histogram(new))?.over(Estimate::median_of(&histogram(old))?)
}

fn count(histogram: &[(u64, u64)]) -> u64 {
    histogram.iter().fold(0, |sum, &(_, count)| sum.saturating_add(count))
}

/// Ranks run from 1, and one beyond either end gives that end.
fn at_rank(histogram: &[(u64, u64)], rank: f64) -> Option<u64> {
    let rank = (rank as u64).min(count(histogram)).max(1);
    let mut seen = 0u64;
    histogram.iter().find_map(|&(value, count)| {
        seen = seen.saturating_add(count);
        (seen >= rank).then_some(value)
    })
}
