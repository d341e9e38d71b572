//! Pins the large host arrays that a replayed region copies at each entry.
//!
//! Every sample repeats those copies, and from ordinary memory they can take a hundred times as
//! long as the kernels. The driver copies pinned memory directly.

use std::ops::Range;
use std::sync::Mutex;

use crate::cuda::Cuda;
use crate::lock;

/// libgomp's own buffers, which it frees at once, are smaller than this.
pub const LEAST_BYTES: usize = 4 << 20;

static PINS: Mutex<Pins> = Mutex::new(Pins { held: Vec::new(), avoided: Vec::new() });

struct Pins {
    held: Vec<Range<usize>>,
    /// What could not be pinned, or could not stay so.
    avoided: Vec<Range<usize>>,
}

/// What must happen before a copy.
#[derive(Debug, Default, PartialEq)]
struct Change {
    release: Vec<Range<usize>>,
    pin: Option<Range<usize>>,
}

pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Pins {
    /// The driver refuses a copy that is pinned only in part, so one that crosses the edge of a
    /// pinned range either extends that range or ends it.
    fn before_copy(&mut self, copy: Range<usize>, may_pin: bool) -> Change {
        if self.held.iter().any(|held| held.start <= copy.start && copy.end <= held.end) {
            return Change::default();
        }
        let release: Vec<_> = self.held.extract_if(.., |held| overlap(held, &copy)).collect();
        let is_avoided = self.avoided.iter().any(|avoided| overlap(avoided, &copy));
        if !may_pin || copy.len() < LEAST_BYTES || is_avoided {
            self.avoided.extend(release.iter().cloned());
            return Change { release, pin: None };
        }
        let pin = release.iter().fold(copy, |all, it| all.start.min(it.start)..all.end.max(it.end));
        Change { release, pin: Some(pin) }
    }
}

/// Call before each copy between the host and the device. `may_pin` says that the range stays the
/// program's until [`release`].
pub fn before_copy(cuda: Cuda, address: usize, bytes: usize, may_pin: bool) {
    // SAFETY: takes a plain number.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let pages = address - address % page..(address + bytes).next_multiple_of(page);
    let mut pins = lock(&PINS);
    let Change { release, pin } = pins.before_copy(pages, may_pin);
    release.iter().for_each(|range| cuda.unpin(range.start));
    if let Some(range) = pin {
        match cuda.pin(range.start, range.len()) {
            Ok(()) => pins.held.push(range),
            Err(_) => pins.avoided.push(range),
        }
    }
}

pub fn release(cuda: Cuda) {
    let mut pins = lock(&PINS);
    pins.held.drain(..).for_each(|range| cuda.unpin(range.start));
    pins.avoided.clear();
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: usize = 1 << 20;

    fn holding(range: Range<usize>) -> Pins {
        Pins { held: vec![range], avoided: Vec::new() }
    }

    #[test]
    fn only_a_large_copy_of_the_regions_own_is_pinned_and_only_once() {
        let mut pins = holding(0..8 * MB);
        assert_eq!(pins.before_copy(MB..8 * MB, true), Change::default());
        assert_eq!(pins.before_copy(8 * MB..9 * MB, true), Change::default());
        assert_eq!(pins.before_copy(8 * MB..16 * MB, false), Change::default());
        assert_eq!(pins.before_copy(8 * MB..16 * MB, true).pin, Some(8 * MB..16 * MB));
    }

    #[test]
    fn no_copy_is_left_pinned_in_part() {
        let first = 0..8 * MB;
        let extended = holding(first.clone()).before_copy(7 * MB..16 * MB, true);
        assert_eq!(extended, Change { release: vec![first.clone()], pin: Some(0..16 * MB) });

        let mut pins = holding(first.clone());
        let ended = pins.before_copy(7 * MB..9 * MB, true);
        assert_eq!(ended, Change { release: vec![first.clone()], pin: None });
        assert_eq!(pins.before_copy(first, true), Change::default(), "it would be released again");
    }
}
