//! Changes to whole lines, words and numbers. They get past a parser more often than libFuzzer's
//! changes to bytes, and so reach the code behind it.

use std::ops::Range;

use acctune_spaces::Random;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

const EXTREMES: [&str; 12] = [
    "0",
    "1",
    "-1",
    "65536",
    "2147483647",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "1e-320",
    "null",
];

/// Changes the first `size` bytes of `buffer` into at most `most`, and gives their number. Half of
/// the time it declines, which leaves the change to libFuzzer.
pub fn mutate(buffer: &mut [u8], size: usize, most: usize, seed: u32) -> Option<usize> {
    let random = &mut Random::seed_from_u64(seed.into());
    let mut text = buffer[..size].to_vec();
    let (place, new) = match random.random_range(0..10) {
        0 => (line(&text, random)?, Vec::new()),
        1 => {
            let at = line(&text, random)?.start;
            (at..at, text[line(&text, random)?].to_vec())
        }
        2 => (word(&text, random)?, text[word(&text, random)?].to_vec()),
        3 | 4 => {
            (run(&text, random, u8::is_ascii_digit)?, EXTREMES.choose(random)?.as_bytes().to_vec())
        }
        _ => return None,
    };
    text.splice(place, new);
    buffer.get_mut(..text.len()).filter(|room| room.len() <= most)?.copy_from_slice(&text);
    Some(text.len())
}

fn line(text: &[u8], random: &mut Random) -> Option<Range<usize>> {
    let line = run(text, random, |&byte| byte != b'\n')?;
    Some(line.start..text.len().min(line.end + 1))
}

fn word(text: &[u8], random: &mut Random) -> Option<Range<usize>> {
    run(text, random, |&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The run of `wanted` bytes at or after a random place.
fn run(text: &[u8], random: &mut Random, wanted: fn(&u8) -> bool) -> Option<Range<usize>> {
    let from = random.random_range(0..=text.len());
    let at = from + text[from..].iter().position(wanted)?;
    let before = text[..at].iter().rev().take_while(|byte| wanted(byte)).count();
    Some(at - before..at + text[at..].iter().take_while(|byte| wanted(byte)).count())
}
