//! Decides which entries to a directive have their driver calls timed.
//!
//! Hearing of each call makes a tiny launch a fifth longer, and tells nothing new once a directive
//! has done the same many times. Kernels and copies are recorded on the device either way.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use acctune_wire::{Calls, DirectiveKind};

use crate::directives::{self, Frame};
use crate::{Agent, callbacks, lock};

/// How often a directive must have moved nothing, with the same addresses, before it goes unheard.
const PROVEN: u32 = 64;
/// The first `SAMPLED` entries of every `PERIOD` are heard in any case.
const PERIOD: u64 = 4096;
const SAMPLED: u64 = 64;
/// Switching takes time too, so after an entry that had to be heard, this many more are.
const LINGER: u64 = 16;
const MOST_KNOWN: usize = 4096;

static SAMPLER: Mutex<Sampler> = Mutex::new(Sampler::new());

/// Stands for a directive together with the memory that it names.
type Signature = u64;

struct Sampler {
    /// How often each has moved nothing, since data last came to the device or left it.
    idle: BTreeMap<Signature, u32>,
    entries: u64,
    heard_until: u64,
    listening: bool,
}

impl Sampler {
    const fn new() -> Self {
        Self { idle: BTreeMap::new(), entries: 0, heard_until: 0, listening: true }
    }

    fn hear_next(&mut self, entries: u64) {
        self.heard_until = self.heard_until.max(self.entries + entries);
    }

    fn enter(&mut self, signature: Option<Signature>) -> Calls {
        self.entries += 1;
        let repeats = signature.and_then(|it| self.idle.get(&it)).copied().unwrap_or(0);
        if repeats < PROVEN {
            self.hear_next(LINGER);
        }
        match repeats {
            0 => Calls::Timed,
            _ if self.entries < self.heard_until || self.entries % PERIOD < SAMPLED => {
                Calls::Sample
            }
            _ => Calls::Untimed,
        }
    }

    fn leave(&mut self, signature: Option<Signature>, kind: DirectiveKind, moved: bool) {
        use DirectiveKind::{Compute, Update, Wait};
        // Any other may have changed what is present, and so what the same directives will copy.
        if self.idle.len() > MOST_KNOWN || (moved && !matches!(kind, Compute | Update | Wait)) {
            self.idle.clear();
        }
        match signature {
            Some(signature) if moved => _ = self.idle.remove(&signature),
            Some(signature) => {
                let repeats = self.idle.entry(signature).or_default();
                *repeats = repeats.saturating_add(1);
            }
            None => {}
        }
    }
}

/// None for a directive that is always heard: it may exist to copy, or its work may outlast it.
fn signature(frame: &Frame) -> Option<Signature> {
    let is_construct = matches!(frame.kind, DirectiveKind::Compute | DirectiveKind::Data);
    (is_construct && frame.queue.is_none()).then(|| {
        let mut hasher = DefaultHasher::new();
        (&frame.origin, &frame.maps).hash(&mut hasher);
        hasher.finish()
    })
}

/// Switches the callbacks on or off for the entry that begins.
pub fn enter(agent: &Agent, frame: &mut Frame) {
    if agent.setup.detailed.is_none() || callbacks::steers_launches(&agent.setup) {
        return;
    }
    if directives::thread() != 0 {
        disturb();
    }
    let mut sampler = lock(&SAMPLER);
    frame.calls = sampler.enter(signature(frame));
    let listening = frame.calls != Calls::Untimed;
    if std::mem::replace(&mut sampler.listening, listening) != listening {
        callbacks::hear_timed_calls(agent, listening);
    }
}

pub fn leave(frame: &Frame) {
    if frame.calls != Calls::Untimed {
        lock(&SAMPLER).leave(signature(frame), frame.kind, frame.moved);
    }
}

/// Another thread, or the program's own code, uses the driver. Its calls must not be missed.
pub fn disturb() {
    lock(&SAMPLER).hear_next(PERIOD);
}

#[cfg(test)]
mod tests {
    use super::*;
    use DirectiveKind::{Compute, ExitData};

    /// How many of so many entries to one region are heard.
    fn heard(sampler: &mut Sampler, entries: u64, moves: bool) -> u64 {
        let is_heard = |_: &u64| {
            let heard = sampler.enter(Some(7)) != Calls::Untimed;
            if heard {
                sampler.leave(Some(7), Compute, moves);
            }
            heard
        };
        (0..entries).filter(is_heard).count() as u64
    }

    #[test]
    fn a_region_that_moves_nothing_is_sampled_and_one_that_copies_is_always_heard() {
        let mut sampler = Sampler::new();
        assert_eq!(heard(&mut sampler, PROVEN.into(), false), u64::from(PROVEN));
        heard(&mut sampler, PERIOD, false);
        assert_eq!(heard(&mut sampler, 10 * PERIOD, false), 10 * SAMPLED);
        assert_eq!(heard(&mut Sampler::new(), 2 * PERIOD, true), 2 * PERIOD);
    }

    #[test]
    fn a_region_is_heard_again_at_once_when_its_data_may_have_left_the_device() {
        let mut sampler = Sampler::new();
        heard(&mut sampler, 1000, false);
        assert_eq!(sampler.enter(Some(7)), Calls::Untimed);
        assert_eq!(sampler.enter(Some(8)), Calls::Timed, "it names other memory");
        assert_eq!(sampler.enter(None), Calls::Timed);
        sampler.leave(None, ExitData, true);
        assert_eq!(heard(&mut sampler, 1000, true), 1000);
    }
}
