//! The scale of an array: the magnitude against which the rounding of its small values is judged.
//!
//! That is its largest magnitude, unless this is a fill value, such as 1e30 for land points or -9999
//! for missing data. A fill value would excuse any error in the values beside it. Taking a real
//! value for one can only make a right variant look wrong, never the reverse.

use std::convert::Infallible;

/// A fill value is at least this large, and this many times the largest real value.
const LEAST_FILL: f64 = 97.0;
const GAP: f64 = 8.0;

/// Replay may move all values by up to 1.6%, so those this close to the largest count as one.
const SPREAD: f64 = 0.04;

/// Values smaller than this share of the largest may be nothing but its rounding errors. They stand
/// for the array only beside a conventional fill value.
const NOISE: f64 = 1e-5;

/// Arithmetic on a huge fill value gives many different huge values. All from here on count as
/// one, if the rest of the array is smaller by `HUGE_GAP`.
const HUGE: f64 = 1e15;
const HUGE_GAP: f64 = 1e6;

/// How many different fill values one array may hold.
const MOST_FILLS: usize = 4;

/// The scale of values in memory. Infinities and NaNs do not count.
pub fn of(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest_below = |limit: f64| {
        let below = values.clone().map(f64::abs).filter(|&value| value < limit);
        Ok::<_, Infallible>(below.fold(0.0, f64::max))
    };
    let Ok(scale) = largest_below(f64::INFINITY).and_then(|most| beneath(most, largest_below));
    scale
}

/// The scale of an array whose largest finite magnitude is `largest`. `largest_below` gives the
/// largest magnitude under a limit, or 0. An array of small values needs no call of it.
pub fn beneath<E>(
    mut largest: f64,
    mut largest_below: impl FnMut(f64) -> Result<f64, E>,
) -> Result<f64, E> {
    for _ in 0..MOST_FILLS {
        let mut next = largest;
        if largest >= HUGE {
            next =
                Some(largest_below(HUGE)?).filter(|next| next * HUGE_GAP < largest).unwrap_or(next);
        }
        if next == largest && largest >= LEAST_FILL {
            let rest = largest_below(largest * (1.0 - SPREAD))?;
            if rest * GAP < largest && (rest > NOISE * largest || is_conventional(largest)) {
                next = rest;
            }
        }
        // Where nothing but 0 is small, the huge values may be the real ones.
        if next == 0.0 && largest >= HUGE && !is_conventional(largest) {
            break;
        }
        if next == largest {
            break;
        }
        largest = next;
    }
    Ok(largest)
}

/// Whether people choose this magnitude to mark a missing value, as far as single precision shows:
/// nearly but not quite a power of ten, 8888, a round number from 1e5 on, netCDF's default, or the limit of a type.
fn is_conventional(magnitude: f64) -> bool {
    const LIMITS: [f64; 7] =
        [32767.0, 32768.0, 65535.0, 2147483647.0, 9.969209968386869e36, f32::MAX as f64, f64::MAX];
    let near = |usual: f64| (magnitude / usual - 1.0).abs() < SPREAD / 2.0;
    let printed = format!("{magnitude:.5e}");
    let digits = printed.split('e').next().unwrap_or_default().replace('.', "");
    let digits = digits.trim_end_matches('0').as_bytes();
    near(10f64.powf(magnitude.log10().round())) && digits != b"1"
        || digits.len() >= 3 && digits.iter().all(|&digit| digit == digits[0])
        || digits.len() <= 2 && magnitude >= 1e5
        || LIMITS.into_iter().any(near)
}

#[cfg(test)]
mod tests {
    fn of(values: &[f64]) -> f64 {
        super::of(values.iter().copied())
    }

    #[test]
    fn fill_values_do_not_count() {
        let fills = [1e30, -1e20, 9.96921e36, -9999.0, -999.9, 99999.0, 1e10, -32768.0, f64::MAX];
        for fill in fills.into_iter().chain([f32::MAX.into(), 1e30f32.into(), (-999.9f32).into()]) {
            assert_eq!(of(&[1.5, fill, -2.5, fill, 0.0]), 2.5, "{fill}");
            assert_eq!(of(&[fill, 0.0]), 0.0, "{fill}");
        }
        assert_eq!(of(&[1e30, -9999.0, f64::INFINITY, f64::NAN, 2.5]), 2.5);
    }

    #[test]
    fn nor_does_what_arithmetic_made_of_them() {
        assert_eq!(of(&[1e30, 2.5123e29, 6.2512e28, 300.25, 290.5]), 300.25);
        assert_eq!(of(&[-10061.3, -9999.0, -9932.1, 0.025]), 0.025);
        assert_eq!(of(&[-12345.0, 2.5]), 2.5);
    }

    #[test]
    fn real_values_count_however_large() {
        assert_eq!(of(&[1000.0, 1e-17]), 1000.0);
        assert_eq!(of(&[1.234e3, 1e-14]), 1.234e3);
        assert_eq!(of(&[9999.0, 4321.0, 1e-14]), 9999.0);
        assert_eq!(of(&[1.989e33, 5.972e27, 0.0]), 1.989e33);
        assert_eq!(of(&[3.456e18, 9.1e17, 7.891e14, 1.0]), 3.456e18);
        assert_eq!(of(&[]), 0.0);
    }
}
