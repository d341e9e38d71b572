//! A small summary of an answer, which tells a later run whether it still solves the same problem.

use super::role::Role;
use super::text::{Line, Text};

/// How many of an answer's numbers are kept, evenly spread.
const MOST_VALUES: usize = 256;

/// Twice the most by which a stable program may differ from itself.
const NOISE: f64 = 2e-3;

/// A value this small beside the largest may be nothing but rounding.
const CANCELLED: f64 = 1e-6;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    /// A hash of all but the numbers.
    pub form: String,
    /// `None` for what may be a timer, a residual, or is not finite.
    pub values: Vec<Option<f64>>,
}

impl Digest {
    /// `binaries` holds what must not change of the answer's binary files.
    pub(super) fn new<'a>(texts: impl Iterator<Item = &'a Text>, binaries: &[&[u8]]) -> Self {
        let (mut hasher, mut values) = (blake3::Hasher::new(), Vec::new());
        for text in texts {
            // Ranks may interleave their lines in any way.
            let mut lines: Vec<&Line> = text.lines.iter().collect();
            lines.sort_by_key(|line| (&line.shape, line.speaker));
            for line in lines {
                hasher.update(line.shape.as_bytes());
                values.extend(line.values.iter().map(|(number, role)| {
                    let counts = !matches!(role, Role::Timer | Role::Residual);
                    Some(number.value).filter(|value| counts && value.is_finite())
                }));
            }
        }
        binaries.iter().for_each(|bytes| _ = hasher.update(bytes));
        let step = values.len().div_ceil(MOST_VALUES).max(1);
        Self {
            form: hasher.finalize().to_hex()[..32].to_owned(),
            values: values.into_iter().step_by(step).collect(),
        }
    }

    /// `tolerance` is the user's, if any.
    pub fn matches(&self, other: &Self, tolerance: Option<f64>) -> bool {
        let scale = acctune_scale::of(self.values.iter().flatten().copied());
        let allowed = NOISE.max(tolerance.unwrap_or(0.0));
        let mut pairs = self.values.iter().zip(&other.values).filter_map(|(a, b)| a.zip(*b));
        self.form == other.form
            && pairs.all(|(a, b)| {
                let size = a.abs().max(b.abs());
                let is_count = a.fract() == 0.0 && b.fract() == 0.0 && size < 1e6;
                a == b || !is_count && ((a - b).abs() <= allowed * size || size < CANCELLED * scale)
            })
    }
}
