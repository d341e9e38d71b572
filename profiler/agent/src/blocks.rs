//! Which device memory the program holds.
//!
//! NVIDIA's runtime takes large blocks for itself, and keeps in them both the program's data and
//! scratch space, such as a reduction's partial results. Only the data is the program's state.

use std::collections::BTreeMap;
use std::sync::Mutex;

use cupti_sys::driver::DevicePointer;

use crate::cuda::Object;
use crate::lock;

/// An allocation, a variable of a module, or data in one of the runtime's pools.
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

type ByStart = BTreeMap<DevicePointer, Block>;

struct Blocks {
    /// The program's state.
    live: ByStart,
    pools: ByStart,
    made: u64,
    /// Of all that the driver has given out.
    bytes: u64,
    peak_bytes: u64,
    managed: bool,
    unplaced: bool,
}

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks::new());

impl Blocks {
    const fn new() -> Self {
        Self {
            live: ByStart::new(),
            pools: ByStart::new(),
            made: 0,
            bytes: 0,
            peak_bytes: 0,
            managed: false,
            unplaced: false,
        }
    }

    fn next(&mut self, context: Object, start: DevicePointer, bytes: u64) -> Block {
        self.made += 1;
        Block { start, bytes, context, serial: self.made }
    }

    fn add(&mut self, context: Object, start: DevicePointer, bytes: u64, is_pool: bool) {
        let block = self.next(context, start, bytes);
        let table = if is_pool { &mut self.pools } else { &mut self.live };
        if *table.entry(start).or_insert(block) == block {
            self.bytes += bytes;
            self.peak_bytes = self.peak_bytes.max(self.bytes);
        }
    }

    fn remove(&mut self, start: DevicePointer) {
        let pool = self.pools.remove(&start);
        if let Some(pool) = pool {
            self.live.retain(|&start, _| !pool.holds(start));
        }
        self.bytes -= pool.or_else(|| self.live.remove(&start)).map_or(0, |block| block.bytes);
    }

    fn pool_of(&self, address: DevicePointer) -> Option<Block> {
        self.pools
            .range(..=address)
            .next_back()
            .map(|(_, pool)| *pool)
            .filter(|it| it.holds(address))
    }

    fn created(&mut self, start: DevicePointer, bytes: u64) {
        if let Some(pool) = self.pool_of(start).filter(|_| bytes > 0) {
            let block = self.next(pool.context, start, bytes);
            self.live.insert(start, block);
        }
    }

    fn deleted(&mut self, start: DevicePointer) {
        if self.pool_of(start).is_some() {
            self.live.remove(&start);
        }
    }
}

/// A pool is a block that a runtime which tells of its data allocates while it is at work.
pub fn add(context: Object, start: DevicePointer, bytes: u64, is_pool: bool) {
    lock(&BLOCKS).add(context, start, bytes, is_pool);
}

pub fn remove(start: DevicePointer) {
    lock(&BLOCKS).remove(start);
}

/// The runtime has made room for some of the program's data.
pub fn created(start: DevicePointer, bytes: u64) {
    lock(&BLOCKS).created(start, bytes);
}

pub fn deleted(start: DevicePointer) {
    lock(&BLOCKS).deleted(start);
}

pub fn clear(context: Object) {
    let mut blocks = lock(&BLOCKS);
    let all = blocks.pools.values().chain(blocks.live.values());
    let starts: Vec<_> = all.filter(|block| block.context == context).map(|it| it.start).collect();
    starts.into_iter().for_each(|start| blocks.remove(start));
}

/// The most that the process has held at once.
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

pub fn note_unplaced() {
    lock(&BLOCKS).unplaced = true;
}

/// The runtime made room for data without saying where, so its pools may hold unknown state.
pub fn any_unplaced() -> bool {
    lock(&BLOCKS).unplaced
}

/// A region cannot reach the memory of other contexts.
pub fn live(context: Object) -> Vec<Block> {
    lock(&BLOCKS).live.values().filter(|block| block.context == context).copied().collect()
}

pub fn is_live(block: &Block) -> bool {
    lock(&BLOCKS).live.get(&block.start) == Some(block)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn context() -> Object {
        std::ptr::null_mut::<std::ffi::c_void>().into()
    }

    #[test]
    fn the_peak_counts_what_was_held_together_and_a_variable_once() {
        let mut blocks = Blocks::new();
        blocks.add(context(), 0x1000, 100, false);
        blocks.add(context(), 0x1000, 100, false);
        blocks.add(context(), 0x2000, 50, true);
        blocks.created(0x2000, 20);
        blocks.remove(0x1000);
        blocks.remove(0x2000);
        blocks.add(context(), 0x1000, 140, false);
        assert_eq!((blocks.peak_bytes, blocks.bytes), (150, 140));
    }

    #[test]
    fn of_a_pool_only_the_data_that_is_in_it_now_is_state() {
        let mut blocks = Blocks::new();
        blocks.add(context(), 100, 50, false);
        blocks.add(context(), 1000, 1000, true);
        [(100, 50), (1000, 64), (1200, 32), (1500, 8)]
            .into_iter()
            .for_each(|(at, bytes)| blocks.created(at, bytes));
        [100, 1200].into_iter().for_each(|start| blocks.deleted(start));
        let state: Vec<_> = blocks.live.values().map(|block| (block.start, block.bytes)).collect();
        assert_eq!(state, [(100, 50), (1000, 64), (1500, 8)]);
    }
}
