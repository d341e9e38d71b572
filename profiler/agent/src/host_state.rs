//! The host memory that a region writes: its scalars, and the arrays that it copies out.

use acctune_wire::{Check, Mismatch, Tolerance};

use crate::compare::{Element, POISON, Tally};
use crate::threads::{PIECE_BYTES, share};
use crate::uploads;
use crate::watch::Watch;

/// Copies up to this size may go to a temporary of the compiler's, whose address means nothing.
const SCALAR_BYTES: usize = 16;

/// A range of the program's memory, and what it held.
pub struct Overwritten {
    address: usize,
    before: Vec<u8>,
}

impl Overwritten {
    /// # Safety
    /// The range must be writable memory of the program's that stays valid, and that nothing else
    /// uses, whenever the program is waiting at the region.
    pub unsafe fn keep(address: usize, bytes: usize) -> Self {
        uploads::note_write(address..address + bytes);
        // SAFETY: the caller vouches for the range.
        let before = unsafe { std::slice::from_raw_parts(address as _, bytes) }.to_vec();
        Self { address, before }
    }

    fn now(&self) -> &[u8] {
        // SAFETY: promised to `keep`.
        unsafe { std::slice::from_raw_parts(self.address as _, self.before.len()) }
    }

    fn reset(&mut self, poison: bool) {
        // SAFETY: promised to `keep`.
        let now = unsafe { std::slice::from_raw_parts_mut(self.address as _, self.before.len()) };
        share(now.chunks_mut(PIECE_BYTES).zip(self.before.chunks(PIECE_BYTES)), |(now, before)| {
            if poison { now.fill(POISON) } else { now.copy_from_slice(before) }
        });
    }
}

/// A range that the original writes.
struct Output {
    memory: Overwritten,
    watch: Option<Watch>,
    element: Element,
    reference: Vec<u8>,
    scale: f64,
    takes_poison: bool,
}

impl Output {
    fn new(memory: Overwritten, watch: Option<Watch>) -> Self {
        let element = watch.map_or(Element::Long, |watch| watch.element);
        let element = element.fitted(memory.address as u64, memory.before.len() as u64);
        Self { memory, watch, element, reference: Vec::new(), scale: 0.0, takes_poison: false }
    }
}

pub struct HostState {
    watches: Vec<Watch>,
    scalars_complete: bool,
    outputs: Vec<Output>,
    /// What the last case overwrote outside `outputs`, oldest first.
    strays: Vec<Overwritten>,
    /// The last case changed a scalar that can be neither compared nor put back.
    lost_scalar: bool,
}

impl HostState {
    /// Scalars are kept by address, because they reach the device through temporaries.
    ///
    /// # Safety
    /// The watches must name the program's variables at the region where it is waiting.
    pub unsafe fn new(watches: &[Watch], scalars_complete: bool) -> Self {
        let scalars = watches.iter().filter(|watch| !watch.is_array).filter_map(|watch| {
            // SAFETY: the caller vouches for the variable.
            let memory = unsafe { Overwritten::keep(watch.address, watch.bytes?) };
            Some(Output::new(memory, Some(*watch)))
        });
        let (outputs, watches) = (scalars.collect(), watches.to_vec());
        Self { watches, scalars_complete, outputs, strays: Vec::new(), lost_scalar: false }
    }

    pub fn kept(&self) -> Vec<(usize, usize)> {
        self.outputs
            .iter()
            .map(|output| (output.memory.address, output.memory.before.len()))
            .collect()
    }

    fn owner(&self, memory: &Overwritten) -> Option<Watch> {
        self.watches.iter().find(|watch| watch.owns(memory.address, memory.before.len())).copied()
    }

    /// Takes over what a case has overwritten.
    pub fn record(&mut self, overwritten: Vec<Overwritten>) {
        let (temporaries, strays): (Vec<_>, _) = overwritten.into_iter().partition(|memory| {
            memory.before.len() <= SCALAR_BYTES && self.owner(memory).is_none()
        });
        self.strays = strays;
        self.lost_scalar = !self.scalars_complete
            && temporaries.iter().any(|memory| memory.now() != memory.before);
    }

    pub fn copies_unwatched(&self) -> bool {
        self.outputs.iter().any(|output| output.watch.is_none())
    }

    pub fn restore(&mut self, poison: bool) {
        self.strays.drain(..).rev().for_each(|mut memory| memory.reset(false));
        for output in self.outputs.iter_mut().rev() {
            output.memory.reset(poison && output.takes_poison);
        }
    }

    /// Makes what the host holds now the reference. A range that a `poisoned` run is the first to
    /// reveal had no poison in that run, so it gets none in later ones either.
    pub fn adopt(&mut self, poisoned: bool) -> Result<(), String> {
        if self.lost_scalar {
            return Err("the region changes a scalar that its source does not reveal".into());
        }
        for memory in std::mem::take(&mut self.strays) {
            let watch = self.owner(&memory);
            let takes_poison = !poisoned && watch.is_some_and(|watch| watch.overwritten);
            self.outputs.push(Output { takes_poison, ..Output::new(memory, watch) });
        }
        for output in &mut self.outputs {
            output.reference = output.memory.now().to_vec();
            output.scale = output.element.scale(&output.reference);
        }
        Ok(())
    }

    pub fn compare(&self, within: Tolerance, check: &mut Check) {
        for output in &self.outputs {
            let Output { element, scale, .. } = *output;
            let (found, expected) = (output.memory.now(), &output.reference);
            let spare_poison = within.spare_poison && output.takes_poison;
            let tally =
                Tally::of(element, found, expected, scale, Tolerance { spare_poison, ..within });
            tally.add_to(check, (output.watch.map(|watch| watch.output), element, scale), |at| {
                (
                    found[at..][..element.bytes()].to_vec(),
                    expected[at..][..element.bytes()].to_vec(),
                )
            });
        }
        if self.lost_scalar || self.strays.iter().any(|memory| memory.now() != memory.before) {
            check.differs = true;
            check.mismatch.get_or_insert_with(|| Mismatch {
                count: 1,
                expected: "no change to other host memory".into(),
                found: "a change".into(),
                ..Mismatch::default()
            });
        }
    }
}
