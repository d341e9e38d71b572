//! When an element counts as right. `tools/compare.ptx` applies the same rule on the device.

use std::sync::Mutex;

use acctune_wire::{Check, Mismatch, Tolerance};

use crate::lock;
use crate::threads::{self, PIECE_BYTES};

/// All ones: a NaN as a floating-point number, and -1 as an integer.
pub const POISON: u8 = 0xFF;

/// An element may also be off by the tolerance times this share of its array's scale,
/// since a sum that cancels keeps the rounding error of its terms.
pub const SCALE_SHARE: f64 = 0.125;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Byte,
    Word,
    Long,
    Single,
    Double,
}

impl Element {
    /// For values of this size that must match bit for bit.
    pub fn exact(bytes: usize) -> Self {
        match bytes.trailing_zeros() {
            0 | 1 => Self::Byte,
            2 => Self::Word,
            _ => Self::Long,
        }
    }

    /// `self` if whole elements fill the range, and otherwise the widest exact ones that do.
    pub fn fitted(self, start: u64, bytes: u64) -> Self {
        let both = (start | bytes) as usize;
        if both.is_multiple_of(self.bytes()) { self } else { Self::exact(both) }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Word | Self::Single => 4,
            Self::Long | Self::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Single | Self::Double)
    }

    /// The tolerance for this type and its machine epsilon, if it is floating-point.
    pub fn rounding(self, tolerance: Tolerance) -> Option<(f64, f64)> {
        match self {
            Self::Single => Some((tolerance.single, f32::EPSILON.into())),
            Self::Double => Some((tolerance.double, f64::EPSILON)),
            _ => None,
        }
    }

    fn float(self, bytes: &[u8]) -> Option<f64> {
        match self {
            Self::Single => Some(f32::from_ne_bytes(bytes.try_into().ok()?).into()),
            Self::Double => Some(f64::from_ne_bytes(bytes.try_into().ok()?)),
            _ => None,
        }
    }

    pub fn show(self, bytes: &[u8]) -> String {
        let mut wide = [0; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        let bits = i64::from_le_bytes(wide);
        match self.float(bytes) {
            Some(_) if is_poison(bytes) => "nothing written".into(),
            Some(value) if self == Self::Single => format!("{:e}", value as f32),
            Some(value) => format!("{value:e}"),
            None if self == Self::Word => (bits as i32).to_string(),
            None => bits.to_string(),
        }
    }

    /// The largest finite magnitude that is no fill value.
    pub fn scale(self, array: &[u8]) -> f64 {
        acctune_scale::of(array.chunks_exact(self.bytes()).map_while(|bytes| self.float(bytes)))
    }
}

fn is_poison(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == POISON)
}

/// How one array compares.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub differing: u64,
    pub wrong: u64,
    pub first_wrong: u64,
    /// The largest difference that was accepted. That of a value above the scale, which derives
    /// from a fill value, is brought down to the scale.
    pub largest: f64,
}

impl Tally {
    pub fn of(
        element: Element,
        found: &[u8],
        expected: &[u8],
        scale: f64,
        within: Tolerance,
    ) -> Self {
        let whole = Mutex::new(Self::default());
        let pieces = found.chunks(PIECE_BYTES).zip(expected.chunks(PIECE_BYTES));
        threads::share(pieces.enumerate(), |(number, (found, expected))| {
            let own = Self::of_piece(element, found, expected, scale, within);
            let first_wrong = own.first_wrong + (number * PIECE_BYTES / element.bytes()) as u64;
            let whole = &mut *lock(&whole);
            if own.wrong > 0 && (whole.wrong == 0 || first_wrong < whole.first_wrong) {
                whole.first_wrong = first_wrong;
            }
            whole.differing += own.differing;
            whole.wrong += own.wrong;
            whole.largest = whole.largest.max(own.largest);
        });
        *lock(&whole)
    }

    fn of_piece(
        element: Element,
        found: &[u8],
        expected: &[u8],
        scale: f64,
        within: Tolerance,
    ) -> Self {
        let mut tally = Self::default();
        if found == expected {
            return tally;
        }
        let share = element.rounding(within).map_or(0.0, |(share, _)| share);
        let pairs = found.chunks_exact(element.bytes()).zip(expected.chunks_exact(element.bytes()));
        for (index, (found, expected)) in pairs.enumerate() {
            if found == expected || (within.spare_poison && is_poison(found)) {
                continue;
            }
            tally.differing += 1;
            if let (Some(x), Some(y)) = (element.float(found), element.float(expected)) {
                let gap = (x - y).abs();
                if gap.is_finite() && gap <= share * (y.abs() + SCALE_SHARE * scale) {
                    tally.largest = tally.largest.max(gap * (scale / y.abs()).min(1.0));
                    continue;
                }
                if x.is_nan() && y.is_nan() && !is_poison(found) && !is_poison(expected) {
                    continue;
                }
            }
            if tally.wrong == 0 {
                tally.first_wrong = index as u64;
            }
            tally.wrong += 1;
        }
        tally
    }

    /// Adds this array to a check. `fetch` gives the found and expected bytes of one element.
    pub fn add_to(
        self,
        check: &mut Check,
        (output, element, scale): (Option<u32>, Element, f64),
        fetch: impl FnOnce(usize) -> (Vec<u8>, Vec<u8>),
    ) {
        check.differs |= self.differing > 0;
        if let Some((_, epsilon)) = element.rounding(Tolerance::default())
            && scale > 0.0
        {
            check.relative = check.relative.max(self.largest / scale);
            check.ulps = check.ulps.max(self.largest / (scale.log2().floor().exp2() * epsilon));
        }
        if self.wrong > 0 && check.mismatch.is_none() {
            let (found, expected) = fetch(self.first_wrong as usize * element.bytes());
            check.mismatch = Some(Mismatch {
                output,
                index: self.first_wrong,
                count: self.wrong,
                expected: element.show(&expected),
                found: element.show(&found),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITHIN: Tolerance = Tolerance { single: 1e-4, double: 1e-10, spare_poison: false };

    fn singles(found: &[f32], expected: &[f32], within: Tolerance) -> Tally {
        let bytes =
            |values: &[f32]| values.iter().flat_map(|v| v.to_ne_bytes()).collect::<Vec<_>>();
        let scale = Element::Single.scale(&bytes(expected));
        Tally::of(Element::Single, &bytes(found), &bytes(expected), scale, within)
    }

    #[test]
    fn an_array_of_several_pieces_counts_as_one() {
        let expected = vec![1.0; PIECE_BYTES];
        let (mut found, first) = (expected.clone(), PIECE_BYTES / 4 + 7);
        (found[3], found[first], found[PIECE_BYTES - 1]) = (1.0 + f32::EPSILON, 2.0, 3.0);
        let largest = f32::EPSILON.into();
        let tally = Tally { differing: 3, wrong: 2, first_wrong: first as u64, largest };
        assert_eq!(singles(&found, &expected, WITHIN), tally);
    }

    #[test]
    fn the_last_bit_of_a_float_is_one_ulp_and_no_mismatch() {
        let tally = singles(&[23_000.0f32.next_up()], &[23_000.0], WITHIN);
        let mut check = Check::default();
        tally.add_to(&mut check, (None, Element::Single, 23_000.0), |_| unreachable!());
        assert_eq!((check.differs, check.ulps, check.mismatch), (true, 1.0, None));
    }

    #[test]
    fn nans_and_infinities_must_stay_in_place() {
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        assert_eq!(singles(&[-nan, infinity], &[nan, infinity], WITHIN).wrong, 0);
        let tally =
            singles(&[1.0, nan, 1.0, 1.0, -infinity], &[1.0, 1.0, nan, infinity, infinity], WITHIN);
        assert_eq!((tally.wrong, tally.first_wrong), (4, 1));
    }

    #[test]
    fn an_unwritten_element_is_wrong_even_where_the_answer_is_nan() {
        let poison = f32::from_bits(u32::MAX);
        assert_eq!(singles(&[poison, poison], &[1.0, f32::NAN], WITHIN).wrong, 2);
        assert_eq!(singles(&[poison], &[1.0], Tolerance { spare_poison: true, ..WITHIN }).wrong, 0);
    }

    #[test]
    fn a_fill_value_excuses_no_error_beside_it() {
        for fill in [1e30, -9999.0] {
            let tally = singles(&[fill, 2.01, 1e-9], &[fill, 2.0, 0.0], WITHIN);
            assert_eq!((tally.wrong, tally.first_wrong), (1, 1));
        }
        let tally = singles(&[1e30f32.next_up(), 2.0], &[1e30, 2.0], WITHIN);
        assert!(tally.wrong == 0 && tally.largest < 1e-6);
    }

    #[test]
    fn integers_get_no_tolerance() {
        let (found, expected) = (1_000_000_001i32.to_ne_bytes(), 1_000_000_000i32.to_ne_bytes());
        assert_eq!(Tally::of(Element::Word, &found, &expected, 0.0, WITHIN).wrong, 1);
    }
}
