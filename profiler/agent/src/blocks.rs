//! Which device memory the program holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;

use cupti_sys::driver::DevicePointer;

use crate::cuda::Object;
use crate::lock;

/// An allocation, or a variable of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: DevicePointer,
    pub bytes: u64,
    context: Object,
    /// Tells a block from a later one at the same address.
    serial: u64,
}

impl Block {
    pub fn end(&self) -> DevicePointer {
        self.start + self.bytes
    }

    pub fn holds(&self, address: DevicePointer) -> bool {
        (self.start..self.end()).contains(&address)
    }
}

struct Blocks {
    live: BTreeMap<DevicePointer, Block>,
    made: u64,
    bytes: u64,
    peak_bytes: u64,
    managed: bool,
}

static BLOCKS: Mutex<Blocks> =
    Mutex::new(Blocks { live: BTreeMap::new(), made: 0, bytes: 0, peak_bytes: 0, managed: false });

pub fn add(context: Object, start: DevicePointer, bytes: u64) {
    let mut blocks = lock(&BLOCKS);
    blocks.made += 1;
    let serial = blocks.made;
    if let Entry::Vacant(place) = blocks.live.entry(start) {
        place.insert(Block { start, bytes, context, serial });
        blocks.bytes += bytes;
        blocks.peak_bytes = blocks.peak_bytes.max(blocks.bytes);
    }
}

pub fn remove(start: DevicePointer) {
    let mut blocks = lock(&BLOCKS);
    blocks.bytes -= blocks.live.remove(&start).map_or(0, |block| block.bytes);
}

pub fn clear(context: Object) {
    live(context).iter().for_each(|block| remove(block.start));
}

/// The most that the program has held at once.
pub fn peak_bytes() -> u64 {
    lock(&BLOCKS).peak_bytes
}

pub fn note_managed() {
    lock(&BLOCKS).managed = true;
}

/// The host can write managed memory behind our back, so it cannot be replayed.
pub fn any_managed() -> bool {
    lock(&BLOCKS).managed
}

/// A region cannot reach the memory of other contexts.
pub fn live(context: Object) -> Vec<Block> {
    lock(&BLOCKS).live.values().filter(|block| block.context == context).copied().collect()
}

pub fn is_live(block: &Block) -> bool {
    lock(&BLOCKS).live.get(&block.start) == Some(block)
}

#[test]
fn the_peak_counts_what_was_held_together_and_a_variable_once() {
    let context = Object::from(std::ptr::null_mut());
    add(context, 0x1000, 100);
    add(context, 0x1000, 100);
    add(context, 0x2000, 50);
    remove(0x1000);
    add(context, 0x3000, 70);
    clear(context);
    add(context, 0x1000, 140);
    assert_eq!(peak_bytes(), 150);
}
