//! Comparing a binary file, whose types are unknown, with the baseline's.

use super::rounding::{Allowance, DOUBLE, Precision, SINGLE};
use super::{Difference, Mismatch};

/// `None` means identical. Otherwise every word that differs must read as two close `double`s, or
/// every one as two close `float`s.
pub(super) fn compare(
    name: &str,
    expected: &[u8],
    found: &[u8],
    allowance: Option<&Allowance>,
) -> Result<Option<Difference>, Mismatch> {
    if expected.len() != found.len() {
        let [expected, found] = [expected, found].map(|bytes| format!("{} bytes", bytes.len()));
        return Err(Mismatch { place: format!("the length of {name}"), expected, found });
    }
    let Some(first) = expected.iter().zip(found).position(|(a, b)| a != b) else { return Ok(None) };
    let excuse = allowance.and_then(|allowance| {
        let doubles = |read| words(expected, found, read, &DOUBLE, allowance);
        let floats = |read| words(expected, found, read, &SINGLE, allowance);
        // NetCDF is big-endian.
        doubles(f64::from_le_bytes as fn([u8; 8]) -> f64)
            .or_else(|| doubles(f64::from_be_bytes))
            .or_else(|| floats((|word| f32::from_le_bytes(word).into()) as fn([u8; 4]) -> f64))
            .or_else(|| floats(|word| f32::from_be_bytes(word).into()))
    });
    excuse.map(Some).ok_or_else(|| {
        let show = |bytes: &[u8]| format!("{:02x?}", &bytes[first..bytes.len().min(first + 8)]);
        let place = format!("byte {first} of {name}");
        Mismatch { place, expected: show(expected), found: show(found) }
    })
}

fn words<const N: usize>(
    expected: &[u8],
    found: &[u8],
    read: fn([u8; N]) -> f64,
    precision: &Precision,
    allowance: &Allowance,
) -> Option<Difference> {
    // Integers and text read as floating-point numbers of absurd size.
    let plausible = |value: f64| value == 0.0 || (1e-30..1e30).contains(&value.abs());
    // Bytes that are all digits or blanks are text, whatever they read as.
    let is_text = |word: &[u8]| word.iter().all(|byte| byte.is_ascii_digit() || *byte == b' ');
    let (mut at, mut gap, mut close) = (0, 0f64, Vec::new());
    while let Some(offset) = expected[at..].iter().zip(&found[at..]).position(|(a, b)| a != b) {
        // Fortran's record marks shift doubles by four bytes, so either alignment may hold.
        let aligned = (at + offset) / 4 * 4;
        let starts = [Some(aligned), aligned.checked_sub(N - 4).filter(|&start| start >= at)];
        let readings = starts.into_iter().flatten().filter_map(|start| {
            let word = |bytes: &[u8]| bytes[start..].first_chunk::<N>().copied();
            let (a, b) = (word(expected).filter(|word| !is_text(word))?, word(found)?);
            Some((start, read(a), read(b))).filter(|&(_, a, b)| plausible(a) && plausible(b))
        });
        let (start, a, b) =
            readings.min_by(|x, y| (x.1 - x.2).abs().total_cmp(&(y.1 - y.2).abs()))?;
        // Only values that agree may vouch for the scale of those near zero.
        if (a - b).abs() <= allowance.relative(precision) * a.abs() {
            close.push((a, (a - b).abs()));
        } else {
            gap = gap.max((a - b).abs());
        }
        at = start + N;
    }
    let scale = acctune_scale::of(close.iter().map(|&(value, _)| value));
    let gaps = close.into_iter().chain([(0.0, gap)]).filter(|&(_, gap)| gap > 0.0);
    let relative = gaps.map(|(value, gap)| gap / scale.max(value.abs())).fold(0.0, f64::max);
    (relative <= allowance.relative(precision))
        .then_some(Difference { relative, ulps: relative / precision.epsilon })
}
