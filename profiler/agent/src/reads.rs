//! Digests what a launch reads of each mapped array, through the probes in its code.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use acctune_wire::{ArrayRead, LaunchReads, Record};
use cupti_sys::driver::DevicePointer;

use crate::cuda::{Buffer, Cuda, Object, Result};
use crate::directives::{self, Frame};
use crate::{lock, records, runtime};

/// Each lane of a warp has sums of its own, so that fewer threads meet there.
const LANES: usize = 32;
const SUM_WORDS: usize = 12;
const SUMS_BYTES: usize = LANES * SUM_WORDS * 8;
/// Anything up to this size is a scalar, which a kernel may load before it has a value.
const SCALAR_BYTES: usize = 8;
const MOST_MAPPED: usize = 1 << 14;

/// A range of host memory, and the directive that last named it.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Array {
    start: usize,
    bytes: usize,
    directive: u32,
    map: u32,
}

/// All that directives have named and that may still be mapped, by start and length.
static MAPPED: Mutex<BTreeMap<(usize, usize), Array>> = Mutex::new(BTreeMap::new());
/// By context.
static SWITCHES: Mutex<BTreeMap<Object, DevicePointer>> = Mutex::new(BTreeMap::new());

/// A launch whose probes are on.
struct Probing {
    reads: LaunchReads,
    arrays: Vec<Array>,
    /// The sums, the table, and one mark for each byte of the arrays.
    memory: Buffer,
}

thread_local! {
    static PROBING: Cell<Option<Probing>> = const { Cell::new(None) };
}

/// The word on the device that switches the current context's probes on.
pub fn switch(cuda: Cuda) -> Result<DevicePointer> {
    let (mut switches, context) = (lock(&SWITCHES), cuda.context()?);
    if let Some(switch) = switches.get(&context) {
        return Ok(*switch);
    }
    let word = std::mem::ManuallyDrop::new(cuda.allocate(8)?);
    cuda.fill(word.start, 0, 8).and_then(|()| cuda.synchronize())?;
    switches.insert(context, word.start);
    Ok(word.start)
}

pub fn forget(context: Object) {
    lock(&SWITCHES).remove(&context);
}

pub fn note_mapped(frame: &Frame) {
    if crate::agent().is_none_or(|agent| agent.setup.reads.is_none()) {
        return;
    }
    let (directive, mut mapped) = (frame.number(), lock(&MAPPED));
    if mapped.len() > MOST_MAPPED {
        mapped.retain(|&(start, bytes), _| runtime::is_present(start, bytes));
    }
    for map in frame.maps.iter().filter(|map| map.bytes > SCALAR_BYTES) {
        let array = Array { start: map.start, bytes: map.bytes, directive, map: map.index };
        mapped.insert((map.start, map.bytes), array);
    }
}

/// Switches the probes on for the launch that is about to be made.
pub fn begin(cuda: Cuda, symbol: String, launch: u64) {
    match prepare(cuda, LaunchReads { symbol, launch, arrays: Vec::new() }) {
        Ok(probing) => PROBING.set(Some(probing)),
        Err(error) => fail(error),
    }
}

pub fn end(cuda: Cuda) {
    if let Some(probing) = PROBING.take() {
        records::add(Record::Reads(collect(cuda, probing)));
    }
}

pub fn fail(error: String) {
    records::add(Record::Reads(Err(error)));
}

fn prepare(cuda: Cuda, reads: LaunchReads) -> Result<Probing> {
    cuda.synchronize()?;
    directives::current(|frame| note_mapped(frame));
    let mut mapped = lock(&MAPPED);
    mapped.retain(|&(start, bytes), _| runtime::is_present(start, bytes));
    let on_device = |array: Array| Some((runtime::device_address(array.start)?, array));
    let mut arrays: Vec<_> = merged(mapped.values().copied()).filter_map(on_device).collect();
    arrays.sort_by_key(|(start, _)| *start);

    let marks_bytes = |array: &Array| array.bytes.div_ceil(32) as u64 * 4;
    let sums_bytes = (arrays.len() * SUMS_BYTES) as u64;
    let before_marks = sums_bytes + 8 + 32 * arrays.len() as u64;
    let bytes = before_marks + arrays.iter().map(|(_, array)| marks_bytes(array)).sum::<u64>();
    let memory = cuda.allocate(bytes).map_err(|error| format!("no room on the GPU ({error})"))?;
    let (mut table, mut marks) = (vec![arrays.len() as u64], memory.start + before_marks);
    for (index, (start, array)) in arrays.iter().enumerate() {
        let sums = memory.start + (index * SUMS_BYTES) as u64;
        table.extend([*start, start + array.bytes as u64, marks, sums]);
        marks += marks_bytes(array);
    }
    cuda.fill(memory.start, 0, bytes)?;
    cuda.write(memory.start + sums_bytes, &table)?;
    cuda.write(switch(cuda)?, &[memory.start + sums_bytes])?;
    cuda.synchronize()?;
    Ok(Probing { reads, arrays: arrays.into_iter().map(|(_, array)| array).collect(), memory })
}

fn collect(cuda: Cuda, Probing { mut reads, arrays, memory }: Probing) -> Result<LaunchReads> {
    cuda.synchronize()?;
    cuda.write(switch(cuda)?, &[0])?;
    cuda.synchronize()?;
    let bytes = cuda.read(memory.start, arrays.len() * SUMS_BYTES)?;
    let words: Vec<u64> =
        bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
    let lanes = words.as_chunks().0.chunks(LANES);
    reads.arrays =
        arrays.iter().zip(lanes).filter_map(|(array, lanes)| digest(array, lanes)).collect();
    Ok(reads)
}

/// Joins ranges that overlap, as an array and its sections do. They must be sorted by start.
fn merged(sorted: impl Iterator<Item = Array>) -> impl Iterator<Item = Array> {
    let mut arrays: Vec<Array> = Vec::new();
    for array in sorted {
        match arrays.last_mut().filter(|last| array.start < last.start + last.bytes) {
            Some(last) => {
                let bytes = last.bytes.max(array.start + array.bytes - last.start);
                let named = if array.bytes > last.bytes { array } else { *last };
                *last = Array { start: last.start, bytes, ..named };
            }
            None => arrays.push(array),
        }
    }
    arrays.into_iter()
}

/// `None` if nothing was read. The words are those that `tools/read.ptx` adds to.
fn digest(array: &Array, lanes: &[[u64; SUM_WORDS]]) -> Option<ArrayRead> {
    let total = |word: usize| lanes.iter().fold(0u64, |sum, lane| sum.wrapping_add(lane[word]));
    let real = |word: usize| lanes.iter().map(|lane| f64::from_bits(lane[word])).sum::<f64>();
    let lowest = !lanes.iter().map(|lane| lane[3]).max()?;
    (total(0) > 0).then(|| ArrayRead {
        directive: array.directive,
        map: array.map,
        elements: total(0),
        hash: [total(1), total(2).wrapping_sub(total(1).wrapping_mul(lowest))],
        exact_hash: total(4),
        sum: real(5),
        moment: real(6) - real(5) * lowest as f64,
        magnitude: real(7),
        reach: array.bytes as u64,
        single_precision: total(8) > 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(start: usize, bytes: usize, map: u32) -> Array {
        Array { start, bytes, directive: 0, map }
    }

    #[test]
    fn sections_join_their_array_and_neighbours_stay_apart() {
        let ranges = [array(100, 16, 1), array(100, 400, 2), array(180, 16, 3), array(500, 64, 4)];
        let joined: Vec<_> = merged(ranges.into_iter()).collect();
        assert_eq!(joined, [array(100, 400, 2), array(500, 64, 4)]);
    }

    #[test]
    fn a_digest_follows_the_order_of_the_values_and_not_where_the_mapping_starts() {
        let of = |elements: [(u64, u64); 2]| {
            let lane = |(place, hash): (u64, u64)| {
                let [value, moment] = [hash, hash * place].map(|it| (it as f64).to_bits());
                [1, hash, hash * place, !place, 0, value, moment, value, 0, 0, 0, 0]
            };
            digest(&array(0, 800, 0), &[lane(elements[0]), [0; SUM_WORDS], lane(elements[1])])
        };
        assert_eq!(of([(0, 5), (8, 7)]), of([(408, 7), (400, 5)]));
        let (right, swapped) = (of([(0, 5), (8, 7)]).unwrap(), of([(0, 7), (8, 5)]).unwrap());
        assert!(right.hash != swapped.hash && right.moment != swapped.moment);
        assert_eq!(digest(&array(0, 800, 0), &[[0; SUM_WORDS]]), None);
    }
}
