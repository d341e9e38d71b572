//! The device's memory on entry to a region, and after the original has run.

use std::ops::Range;

use acctune_wire::{Check, Run, Tolerance};
use cupti_sys::driver::DevicePointer;

use crate::blocks::{self, Block};
use crate::compare::{Element, POISON, SCALE_SHARE, Tally};
use crate::cuda::{Buffer, Cuda, Result};
use crate::tools;
use crate::watch::Watch;

/// Copies keep their offset from a boundary of this size, so every element stays aligned.
const ALIGNMENT: u64 = 256;
const TALLY_BYTES: u64 = 32;
const WORD: u64 = 8;
/// A shorter gap is compared byte by byte in less time than another launch takes.
const LONG_GAP: u64 = 4 << 20;

/// A stretch of one block that has one element type.
struct Segment {
    block: Block,
    start: DevicePointer,
    bytes: u64,
    element: Element,
    watch: Option<Watch>,
    /// Where the snapshot holds it.
    on_entry: DevicePointer,
    /// What the original left, if that is an output or differs from `on_entry`.
    reference: Option<Buffer>,
    scale: f64,
    /// The last variant wrote here, although the original does not.
    spoiled: bool,
}

impl Segment {
    fn expected(&self) -> DevicePointer {
        self.reference.as_ref().map_or(self.on_entry, |reference| reference.start)
    }

    fn count(&self) -> u64 {
        self.bytes / self.element.bytes() as u64
    }

    /// Of the floating-point values at `start`. `result` is a tally that it may use.
    fn scale_at(&self, cuda: Cuda, start: DevicePointer, result: DevicePointer) -> Result<f64> {
        let values = (self.element, start, self.count());
        let largest_below = |limit| tools::largest_below(cuda, values, limit, result);
        acctune_scale::beneath(largest_below(f64::INFINITY)?, largest_below)
    }
}

pub struct DeviceState {
    cuda: Cuda,
    segments: Vec<Segment>,
    tallies: Buffer,
    _snapshot: Buffer,
}

impl DeviceState {
    pub fn snapshot(cuda: Cuda, watches: &[Watch]) -> Result<Self> {
        let blocks = blocks::live(cuda.context()?);
        let is_lost = |watch: &Watch| {
            let start = watch.on_device().map_or(watch.address as u64, |range| range.start);
            cuda.is_device_memory(start) && blocks.iter().all(|block| !block.holds(start))
        };
        if watches.iter().any(is_lost) {
            return Err("the region writes device memory that came neither from cuMemAlloc nor from a data clause".into());
        }
        let room = |block: &Block| block.bytes.next_multiple_of(ALIGNMENT) + ALIGNMENT;
        let total = blocks.iter().map(room).sum();
        let snapshot = cuda.allocate(total).map_err(|error| {
            format!("no room on the GPU for a snapshot of {} MiB ({error})", total >> 20)
        })?;
        let mut outputs: Vec<_> = watches
            .iter()
            .filter_map(|watch| Some((watch.on_device().or_else(|| raw(watch, &blocks))?, *watch)))
            .collect();
        outputs.sort_by_key(|(range, _)| range.start);

        let (mut segments, mut next) = (Vec::new(), snapshot.start);
        for block in &blocks {
            let copy = next + block.start % ALIGNMENT;
            next += room(block);
            cuda.copy(copy, block.start, block.bytes)?;
            for (range, watch) in partition(block.start..block.end(), &outputs) {
                let bytes = range.end - range.start;
                let element = watch.map_or(Element::Long, |watch| watch.element);
                segments.push(Segment {
                    block: *block,
                    start: range.start,
                    bytes,
                    element: element.fitted(range.start, bytes),
                    watch,
                    on_entry: copy + (range.start - block.start),
                    reference: None,
                    scale: 0.0,
                    spoiled: false,
                });
            }
        }
        let tallies = cuda.allocate(segments.len() as u64 * TALLY_BYTES)?;
        Ok(Self { cuda, segments, tallies, _snapshot: snapshot })
    }

    /// libgomp frees the blocks of earlier asynchronous regions whenever it next allocates.
    fn drop_freed(&mut self) {
        self.segments.retain(|segment| blocks::is_live(&segment.block));
    }

    /// Before a sample that is `only_timed`, the arrays that the region never reads stay as they are,
    /// and so stay where its last run put them in the caches.
    pub fn restore(
        &mut self,
        Run { cold, poison, jitter, .. }: &Run,
        only_timed: bool,
    ) -> Result<()> {
        self.drop_freed();
        for segment in &mut self.segments {
            let spoiled = std::mem::take(&mut segment.spoiled);
            if *poison && segment.watch.is_some_and(|watch| watch.overwritten) {
                if *cold || !only_timed {
                    self.cuda.fill(segment.start, POISON, segment.bytes)?;
                }
            } else if *cold || spoiled || segment.watch.is_some() || segment.reference.is_some() {
                self.cuda.copy(segment.start, segment.on_entry, segment.bytes)?;
                let is_array = segment.watch.is_some_and(|watch| watch.is_array);
                if *jitter && is_array && segment.element.is_float() {
                    let (kernel, count) =
                        (tools::typed("jitter", segment.element), segment.count());
                    tools::launch(self.cuda, &kernel, count, &[segment.start, count])?;
                }
            }
        }
        self.cuda.synchronize()
    }

    /// Makes what the device holds now the reference.
    pub fn adopt(&mut self, jittered: bool) -> Result<()> {
        let tallies = self.tally(Tolerance::default())?;
        for (segment, tally) in self.segments.iter_mut().zip(tallies) {
            if segment.reference.is_none() && (segment.watch.is_some() || tally.differing > 0) {
                segment.reference = Some(self.cuda.allocate(segment.bytes).map_err(|error| {
                    format!("no room on the GPU for the original's output ({error})")
                })?);
            }
            let Some(reference) = &segment.reference else { continue };
            self.cuda.copy(reference.start, segment.start, segment.bytes)?;
            if segment.element.is_float() {
                let scale_at = |start| segment.scale_at(self.cuda, start, self.tallies.start);
                // A fill value that was moved by 1% is no longer known for one.
                let unmoved = if jittered { scale_at(segment.on_entry)? } else { 0.0 };
                let scale = scale_at(segment.start)?;
                segment.scale = if unmoved > 0.0 { scale.min(unmoved) } else { scale };
            }
        }
        Ok(())
    }

    pub fn compare(&mut self, within: Tolerance, check: &mut Check) -> Result<()> {
        let (cuda, tallies) = (self.cuda, self.tally(within)?);
        for (segment, tally) in self.segments.iter_mut().zip(tallies) {
            segment.spoiled |= tally.differing > 0;
            let output = segment.watch.map(|watch| watch.output);
            tally.add_to(check, (output, segment.element, segment.scale), |offset| {
                let bytes = segment.element.bytes();
                let read = |start| cuda.read(start + offset as u64, bytes).unwrap_or_default();
                (read(segment.start), read(segment.expected()))
            });
        }
        Ok(())
    }

    fn tally(&mut self, within: Tolerance) -> Result<Vec<Tally>> {
        self.drop_freed();
        self.clear_tallies()?;
        for (index, segment) in self.segments.iter().enumerate() {
            let poisoned = segment.watch.is_some_and(|watch| watch.overwritten);
            let arguments = [
                segment.start,
                segment.expected(),
                segment.count(),
                self.tallies.start + index as u64 * TALLY_BYTES,
                (within.spare_poison && poisoned).into(),
                segment.element.rounding(within).map_or(0.0, |(share, _)| share).to_bits(),
                (SCALE_SHARE * segment.scale).to_bits(),
                segment.scale.to_bits(),
            ];
            let kernel = tools::typed("compare", segment.element);
            tools::launch(self.cuda, &kernel, segment.count(), &arguments)?;
        }
        let tally = |[differing, wrong, first, largest]: [u64; 4]| Tally {
            differing,
            wrong,
            first_wrong: !first,
            largest: f64::from_bits(largest),
        };
        Ok(self.read_tallies()?.into_iter().map(tally).collect())
    }

    fn clear_tallies(&self) -> Result<()> {
        self.cuda.fill(self.tallies.start, 0, self.segments.len() as u64 * TALLY_BYTES)
    }

    fn read_tallies(&self) -> Result<Vec<[u64; 4]>> {
        let bytes =
            self.cuda.read(self.tallies.start, self.segments.len() * TALLY_BYTES as usize)?;
        let words: Vec<u64> =
            bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
        Ok(words.as_chunks().0.to_vec())
    }
}

/// Where an output lies that the program holds by its device address, as with `deviceptr`.
fn raw(watch: &Watch, blocks: &[Block]) -> Option<Range<DevicePointer>> {
    let address = watch.address as u64;
    let block = blocks.iter().find(|block| block.holds(address))?;
    Some(address..watch.bytes.map_or(block.end(), |bytes| address + bytes as u64))
}

/// Cuts a block into the outputs that lie in it, sorted by start, and the gaps between them. An
/// output ends where the next starts, since C does not tell how long an array is.
fn partition<T: Copy>(
    block: Range<u64>,
    outputs: &[(Range<u64>, T)],
) -> Vec<(Range<u64>, Option<T>)> {
    let mut inside = outputs.iter().filter(|(range, _)| block.contains(&range.start)).peekable();
    let (mut pieces, mut at) = (Vec::new(), block.start);
    while let Some((range, output)) = inside.next() {
        let end = range.end.min(inside.peek().map_or(block.end, |(next, _)| next.start));
        pieces.extend([(at..range.start, None), (range.start..end, Some(*output))]);
        at = end;
    }
    pieces.push((at..block.end, None));
    let pieces = pieces.into_iter().flat_map(|(range, output)| {
        let parts = if output.is_none() { by_words(range) } else { vec![range] };
        parts.into_iter().map(move |part| (part, output))
    });
    pieces.filter(|(range, _)| !range.is_empty()).collect()
}

/// Cuts the odd bytes off the ends of a long gap, which would have all of it compared byte by byte.
/// libgomp's blocks end in such bytes.
fn by_words(gap: Range<u64>) -> Vec<Range<u64>> {
    let (start, end) = (gap.start.next_multiple_of(WORD), gap.end - gap.end % WORD);
    if gap.end - gap.start < LONG_GAP {
        return vec![gap];
    }
    vec![gap.start..start, start..end, end..gap.end]
}

#[test]
fn a_long_gap_is_compared_in_whole_words() {
    let end = 2 * LONG_GAP + 15;
    assert_eq!(
        partition(0..end, &[(0..12, 'a')]),
        [(0..12, Some('a')), (12..16, None), (16..end - 7, None), (end - 7..end, None)]
    );
    assert_eq!(partition::<char>(0..LONG_GAP, &[]), [(0..LONG_GAP, None)]);
}

#[test]
fn a_block_is_covered_once_by_its_outputs_and_their_gaps() {
    let outputs = [(0..50, 'x'), (110..400, 'a'), (150..160, 'b'), (190..900, 'c')];
    assert_eq!(
        partition(100..200, &outputs),
        [
            (100..110, None),
            (110..150, Some('a')),
            (150..160, Some('b')),
            (160..190, None),
            (190..200, Some('c'))
        ]
    );
}
