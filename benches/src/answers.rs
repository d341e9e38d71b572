//! Compares what two programs print, without acctune's help.

/// What summing a few thousand floats in another order can change.
const RELATIVE_TOLERANCE: f64 = 1e-5;

/// Words and integers must be equal. Other numbers may differ by rounding, or in their last digit.
pub fn same(expected: &str, found: &str) -> bool {
    let [expected, found] =
        [expected, found].map(|text| text.split_whitespace().collect::<Vec<_>>());
    !expected.is_empty()
        && expected.len() == found.len()
        && expected.iter().zip(&found).all(|(a, b)| a == b || close(a, b) == Some(true))
}

fn close(expected: &str, found: &str) -> Option<bool> {
    let (digits, exponent) = expected.split_once(['e', 'E']).unwrap_or((expected, "0"));
    let places = i32::try_from(digits.split_once('.')?.1.len()).ok()?;
    let last_digit = 10_f64.powi(exponent.parse::<i32>().ok()? - places);
    let (a, b): (f64, f64) = (expected.parse().ok()?, found.parse().ok()?);
    Some((a - b).abs() <= (1.5 * last_digit).max(RELATIVE_TOLERANCE * a.abs()))
}

#[cfg(test)]
mod tests {
    use super::same;

    #[test]
    fn only_rounding_is_forgiven() {
        assert!(same("y = 0.4999 1.000000000E+05", "y = 0.5000  1.000000400E+05\n"));
        assert!(!same("y = 0.4990", "y = 0.5000"));
        assert!(!same("sum 1000000001", "sum 1000000002"));
        assert!(!same("y = 1.0", "y = nan"));
        assert!(!same("y = 1.0 2.0", "y = 1.0"));
        assert!(!same("", ""));
    }
}
