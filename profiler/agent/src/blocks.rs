//! Which device memory the program holds.

use std::collections::BTreeMap;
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
    managed: bool,
}

static BLOCKS: Mutex<Blocks> =
    Mutex::new(Blocks { live: BTreeMap::new(), made: 0, managed: false });

pub fn add(context: Object, start: DevicePointer, bytes: u64) {
    let mut blocks = lock(&BLOCKS);
    blocks.made += 1;
    let serial = blocks.made;
    blocks.live.entry(start).or_insert(Block { start, bytes, context, serial });
}

pub fn remove(start: DevicePointer) {
    lock(&BLOCKS).live.remove(&start);
}

pub fn clear(context: Object) {
    lock(&BLOCKS).live.retain(|_, block| block.context != context);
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
