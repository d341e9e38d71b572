//! What kernels read on the device.

use serde::{Deserialize, Serialize};

/// Probes take registers, and with no more than these a gang of any size still fits.
pub const PROBED_REGISTERS: u32 = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaunchReads {
    pub symbol: String,
    /// Counted from 0 among the symbol's launches.
    pub launch: u64,
    pub arrays: Vec<ArrayRead>,
}

/// A digest of the elements of one array that a launch read, each as it first read it. Places
/// count from the lowest of them, so that it does not matter how much of the array is mapped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ArrayRead {
    /// The directive that last mapped the array, and its place among that one's addresses.
    pub directive: u32,
    pub map: u32,
    pub elements: u64,
    /// Of all values and their places.
    pub hash: [u64; 2],
    /// Of the values that are no finite floating-point numbers.
    pub exact_hash: u64,
    /// Of the others: their sum, the same with each weighted by its place in bytes, and the sum of
    /// their magnitudes.
    pub sum: f64,
    pub moment: f64,
    pub magnitude: f64,
    /// No place is beyond this.
    pub reach: u64,
    pub single_precision: bool,
}

/// Whether a kernel's launch is one of those that are digested: the first `dense`, and then ever
/// fewer, in no pattern that a program's own could fall in step with.
pub fn is_digested(launch: u64, dense: u64) -> bool {
    let scrambled = (launch + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 24;
    scrambled % (launch + 1) < dense
}

#[test]
fn the_first_launches_are_all_digested_and_later_ones_ever_more_rarely() {
    let digested = |launches: std::ops::Range<u64>| launches.filter(|&n| is_digested(n, 50));
    assert_eq!(digested(0..50).count(), 50);
    assert!((400..700).contains(&digested(0..1_000_000).count()));
    let odd = digested(1000..1_000_000).filter(|launch| launch % 2 == 1).count();
    assert!((120..230).contains(&odd), "{odd}");
}
