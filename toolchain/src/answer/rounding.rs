//! How far apart two floating-point results may be and still count as the same.

use super::number::Number;
use super::{Difference, Spec};

/// What reordering a long sum can do in one precision.
pub(super) struct Precision {
    pub epsilon: f64,
    /// Relative; about a thousand times the epsilon in single precision, and far more in double,
    /// where solvers amplify rounding and a real fault still stands out.
    tolerance: f64,
    /// The most that the program as written may differ from itself.
    noise_limit: f64,
    /// Below this, an error or a residual is made of rounding. A larger one, being the difference
    /// of numbers near 1, may move by a hundredth of this.
    residual_floor: f64,
}

pub(super) const SINGLE: Precision = Precision {
    epsilon: f32::EPSILON as f64,
    tolerance: 1e-4,
    noise_limit: 1e-3,
    residual_floor: 1e-5,
};
pub(super) const DOUBLE: Precision =
    Precision { epsilon: f64::EPSILON, tolerance: 1e-9, noise_limit: 1e-7, residual_floor: 1e-9 };

/// A value that cancels to nearly nothing keeps an error of this many epsilons of its neighbours.
const CANCELLATION: f64 = 32.0;

/// Two runs show only a sample of the noise.
const NOISE_MARGIN: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    tolerance: Option<f64>,
    double_only: bool,
    /// The largest relative difference between runs of the baseline; `None` while learning it.
    noise: Option<f64>,
}

impl Allowance {
    pub fn for_learning(spec: &Spec) -> Self {
        Self { tolerance: spec.tolerance, double_only: spec.double_precision_only, noise: None }
    }

    pub fn with_noise(self, noise: f64) -> Self {
        Self { noise: Some(noise), ..self }
    }

    pub fn relative(&self, precision: &Precision) -> f64 {
        match (self.tolerance, self.noise) {
            (Some(tolerance), _) => tolerance,
            (None, None) => precision.noise_limit,
            (None, Some(noise)) => {
                precision.tolerance.max((noise * NOISE_MARGIN).min(precision.noise_limit * 2.0))
            }
        }
    }

    /// Double, if the number has digits that no `float` has.
    fn precision(&self, a: &Number, b: &Number) -> &'static Precision {
        let fits = |n: &Number| (f64::from(n.value as f32) - n.value).abs() <= n.unit * 0.51;
        if !self.double_only && fits(a) && fits(b) { &SINGLE } else { &DOUBLE }
    }

    /// The difference, if rounding explains it. `scale` is the largest of the value's neighbours.
    pub fn excuse(&self, a: &Number, b: &Number, scale: f64, residual: bool) -> Option<Difference> {
        if a.integer.is_some() && b.integer.is_some() || !(a.value - b.value).is_finite() {
            return None;
        }
        let precision = self.precision(a, b);
        let (gap, size) = ((a.value - b.value).abs(), a.value.abs().max(b.value.abs()));
        // `%g` drops trailing zeros, so the last digit of 0.5 is not where it was rounded.
        let precise = |n: &Number| n.significant_digits >= 3 || n.decimals >= 3;
        let flip = if precise(a) || precise(b) { a.unit.min(b.unit) * 1.001 } else { 0.0 };
        let floor = precision.residual_floor.max(self.tolerance.unwrap_or(0.0));
        let against = if gap <= flip + self.relative(precision) * size {
            size
        } else if gap <= CANCELLATION * precision.epsilon * scale {
            scale
        } else if residual && (size < floor || gap < floor / 100.0) {
            1.0
        } else {
            return None;
        };
        let ulp = precision.epsilon * against.log2().floor().exp2();
        Some(Difference { relative: gap / against, ulps: gap / ulp })
    }
}
