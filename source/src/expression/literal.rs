//! The values of numeric literals.

use crate::ExprKind;

pub fn number(text: &str, fortran: bool) -> Option<ExprKind> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    if fortran {
        let digits = text.split('_').next()?;
        let real = || digits.replace(['d', 'q'], "e").parse().ok().map(ExprKind::Real);
        return digits.parse().ok().map(ExprKind::Int).or_else(real);
    }
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        _ if digits.contains(['.', 'e']) => {
            return digits.trim_end_matches(['f', 'd']).parse().ok().map(ExprKind::Real);
        }
        [b'0', _, ..] => (&digits[1..], 8),
        _ => (digits, 10),
    };
    i64::from_str_radix(digits, radix).ok().map(ExprKind::Int)
}
