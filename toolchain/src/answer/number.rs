//! Numbers as C and Fortran print them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    /// NaN also stands for the stars of a Fortran field that overflowed.
    pub value: f64,
    /// Its exact value, if it has neither point nor exponent.
    pub integer: Option<i128>,
    /// What a step in the last printed digit is worth.
    pub unit: f64,
    pub significant_digits: u8,
    pub decimals: u8,
    pub overflowed: bool,
}

impl Number {
    fn special(value: f64, overflowed: bool) -> Self {
        Self { value, integer: None, unit: 0.0, significant_digits: 0, decimals: 0, overflowed }
    }

    /// Reads the number that `text` starts with, and says how long it is.
    pub fn read(text: &str) -> Option<(Self, usize)> {
        let bytes = text.as_bytes();
        let digits =
            |from: usize| bytes.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
        let is_sign = |at: usize| matches!(bytes.get(at), Some(b'+' | b'-'));
        let start = usize::from(is_sign(0));
        let whole = digits(start);
        let has_point = bytes.get(start + whole) == Some(&b'.');
        let decimals = if has_point { digits(start + whole + 1) } else { 0 };
        if whole + decimals == 0 {
            return Self::read_special(text, start);
        }
        let mantissa_end = start + whole + usize::from(has_point) + decimals;
        let exponent_start = match bytes.get(mantissa_end) {
            Some(b'e' | b'E' | b'd' | b'D' | b'Q') => Some(mantissa_end + 1),
            // Fortran drops the letter to fit three digits: 1.5-100.
            Some(b'+' | b'-') if decimals > 0 && digits(mantissa_end + 1) == 3 => {
                Some(mantissa_end).filter(|at| bytes.get(at + 4) != Some(&b'.'))
            }
            _ => None,
        };
        let exponent = exponent_start.and_then(|at| {
            let first_digit = at + usize::from(is_sign(at));
            let end = first_digit + digits(first_digit);
            Some((text.get(at..end)?.parse::<i16>().ok()?, end))
        });
        let mantissa = &text[..mantissa_end];
        let (power, end) = exponent.unwrap_or((0, mantissa_end));
        let value = match exponent {
            Some(_) => format!("{mantissa}e{power}").parse(),
            None => mantissa.parse(),
        };
        let significant = mantissa.bytes().filter(u8::is_ascii_digit).skip_while(|&d| d == b'0');
        let small = |count: usize| u8::try_from(count).unwrap_or(u8::MAX);
        let number = Self {
            value: value.ok()?,
            // A full stop after digits ends a sentence as often as a number.
            integer: (decimals == 0 && exponent.is_none())
                .then(|| mantissa.trim_end_matches('.').parse().ok())
                .flatten(),
            unit: 10f64.powi(i32::from(power) - i32::from(small(decimals))),
            significant_digits: small(significant.count()),
            decimals: small(decimals),
            overflowed: false,
        };
        Some((number, end))
    }

    fn read_special(text: &str, start: usize) -> Option<(Self, usize)> {
        let stars = text.bytes().take_while(|&byte| byte == b'*').count();
        if stars >= 3 {
            return Some((Self::special(f64::NAN, true), stars));
        }
        let letters = text[start..].bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_');
        let word = &text[..start + letters.count()];
        // Rust reads `nan`, `inf` and `infinity` in any case, and no other word.
        word.parse().ok().map(|value| (Self::special(value, false), word.len()))
    }

    pub fn same(&self, other: &Self) -> bool {
        match (self.integer, other.integer) {
            (Some(a), Some(b)) => a == b,
            _ if self.value.is_nan() => other.value.is_nan() && self.overflowed == other.overflowed,
            _ => self.value == other.value,
        }
    }
}
