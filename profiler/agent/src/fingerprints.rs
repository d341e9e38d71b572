//! Tells whether a copy moves the same bytes as the last copy of its range.
//!
//! Hashing takes about as long as copying, so it goes on in bursts that take a twentieth of the run.

use std::collections::BTreeMap;

const BURST_NS: i64 = 100_000_000;
const RUN_PER_HASHING: i64 = 20;
const MOST_RANGES: usize = 1 << 14;

pub struct Fingerprints {
    /// By address and length.
    hashes: BTreeMap<(usize, usize), u64>,
    allowance_ns: i64,
    asked_at: Option<u64>,
    resting: bool,
}

fn range(bytes: &[u8]) -> (usize, usize) {
    (bytes.as_ptr() as usize, bytes.len())
}

impl Fingerprints {
    pub const fn new() -> Self {
        Self { hashes: BTreeMap::new(), allowance_ns: BURST_NS, asked_at: None, resting: false }
    }

    pub fn has_time(&mut self, now: u64) -> bool {
        let passed = now.saturating_sub(self.asked_at.replace(now).unwrap_or(now));
        self.allowance_ns = BURST_NS.min(self.allowance_ns + passed as i64 / RUN_PER_HASHING);
        self.resting = self.allowance_ns < if self.resting { BURST_NS } else { 1 };
        !self.resting
    }

    pub fn spend(&mut self, time_ns: u64) {
        self.allowance_ns -= time_ns as i64;
    }

    /// `None` if the last copy of the range is not known.
    pub fn is_unchanged(&mut self, bytes: &[u8]) -> Option<bool> {
        if self.hashes.len() == MOST_RANGES {
            self.hashes.clear();
        }
        let hash = xxhash_rust::xxh3::xxh3_64(bytes);
        self.hashes.insert(range(bytes), hash).map(|before| before == hash)
    }

    pub fn forget(&mut self, bytes: &[u8]) {
        self.hashes.remove(&range(bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_changed_byte_shows_and_a_copy_that_was_passed_over_leaves_the_next_unknown() {
        let (mut fingerprints, mut array) = (Fingerprints::new(), vec![0; 100_000]);
        assert_eq!(fingerprints.is_unchanged(&array), None);
        assert_eq!(fingerprints.is_unchanged(&array), Some(true));
        array[61_803] = 1;
        assert_eq!(fingerprints.is_unchanged(&array), Some(false));
        fingerprints.forget(&array);
        assert_eq!(fingerprints.is_unchanged(&array), None);
    }

    #[test]
    fn hashing_takes_a_twentieth_of_a_long_run_in_unbroken_bursts() {
        let (mut fingerprints, mut now, mut hashed) = (Fingerprints::new(), 0, Vec::new());
        for _ in 0..100_000 {
            now += 1_000_000;
            hashed.push(fingerprints.has_time(now));
            if hashed.last() == Some(&true) {
                fingerprints.spend(1_000_000);
            }
        }
        assert!((4900..5200).contains(&hashed.iter().filter(|&&hashed| hashed).count()));
        assert!(hashed.chunk_by(|a, b| a == b).rev().skip(1).all(|run| run.len() >= 100));
    }
}
