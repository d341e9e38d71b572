//! Compares what the kernels of two runs read.

use std::collections::HashMap;

use acctune_wire::{ArrayRead, LaunchReads};

/// What another order of a reduction's terms may leave in values that are read later, as a share
/// of the sum of their magnitudes.
const DOUBLE_ROUNDING: f64 = 1e-11;
const SINGLE_ROUNDING: f64 = 1e-5;
/// Two runs of the original are one sample of how far it strays from itself.
const NOISE_MARGIN: f64 = 100.0;
/// Once that comes to this, nothing more can be told.
const HOPELESS: f64 = 1e-2;

/// An array that a launch of the original read, and that the other run did not read alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// Its place among the original's launches.
    pub launch: usize,
    pub array: ArrayRead,
    /// Infinite where no rounding could explain it.
    pub size: f64,
}

impl Difference {
    pub fn is_rounding(&self) -> bool {
        self.size <= if self.array.single_precision { SINGLE_ROUNDING } else { DOUBLE_ROUNDING }
    }
}

/// The differences in the order of the original's launches, and how many launches both runs have.
///
/// Arrays are paired by what was read of them, since a patch changes how they are mapped. One that
/// only the other run reads is a structure that the patch maps whole.
pub fn differences(original: &[LaunchReads], other: &[LaunchReads]) -> (Vec<Difference>, usize) {
    let other: HashMap<_, _> =
        other.iter().map(|it| ((&it.symbol, it.launch), &it.arrays)).collect();
    let (mut found, mut compared) = (Vec::new(), 0);
    for (launch, reads) in original.iter().enumerate() {
        let Some(mut unpaired) = other.get(&(&reads.symbol, reads.launch)).map(|it| it.to_vec())
        else {
            continue;
        };
        compared += usize::from(!reads.arrays.is_empty());
        let mut pair = |array: &&ArrayRead| {
            let same = |it: &ArrayRead| (it.elements, it.hash) == (array.elements, array.hash);
            unpaired.iter().position(same).map(|at| unpaired.swap_remove(at)).is_none()
        };
        let differing: Vec<&ArrayRead> = reads.arrays.iter().filter(&mut pair).collect();
        found.extend(differing.into_iter().map(|array| {
            let size = unpaired.iter().map(|it| distance(array, it)).fold(f64::INFINITY, f64::min);
            Difference { launch, array: *array, size }
        }));
    }
    (found, compared)
}

fn distance(a: &ArrayRead, b: &ArrayRead) -> f64 {
    // Integers that are the same as a set, and yet hash otherwise, have changed places.
    let only_integers = a.magnitude == 0.0 && a.exact_hash != 0;
    if only_integers || (a.elements, a.exact_hash) != (b.elements, b.exact_hash) {
        return f64::INFINITY;
    }
    let moments = (a.moment - b.moment) / a.reach.max(b.reach) as f64;
    let gaps = [a.sum - b.sum, a.magnitude - b.magnitude, moments];
    gaps.map(f64::abs).into_iter().fold(0.0, f64::max) / a.magnitude.max(f64::MIN_POSITIVE)
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// More than rounding, and more than the original differs from itself.
    Misread(Difference),
    /// From this launch on the original differs too much from itself to judge by.
    Unsteady(usize),
    WithinRounding,
}

/// `noise` holds the differences between two runs of the original.
pub fn judge(found: &[Difference], noise: &[Difference]) -> Finding {
    for difference in found {
        // Rounding may by chance first show in one pair of runs some launches after the other.
        let horizon = 2 * difference.launch + 8;
        let nearby = noise.iter().take_while(|it| it.launch <= horizon);
        let strayed = NOISE_MARGIN * nearby.map(|it| it.size).fold(0.0, f64::max);
        if difference.is_rounding() {
            continue;
        } else if strayed >= HOPELESS {
            return Finding::Unsteady(difference.launch);
        } else if difference.size > strayed {
            return Finding::Misread(*difference);
        }
    }
    Finding::WithinRounding
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(map: u32, sum: f64) -> ArrayRead {
        let (hash, magnitude) = ([sum.to_bits(), 0], sum.abs());
        ArrayRead { map, elements: 100, hash, sum, magnitude, reach: 800, ..ArrayRead::default() }
    }

    /// Each launch reads a constant array and one with this sum.
    fn run(sums: &[f64]) -> Vec<LaunchReads> {
        let launch = |(launch, &sum)| LaunchReads {
            symbol: "k".into(),
            launch,
            arrays: vec![array(0, 7.0), array(1, sum)],
        };
        (0..).zip(sums).map(launch).collect()
    }

    fn finding(original: &[f64], again: &[f64], patched: &[f64]) -> Finding {
        let against = |other| differences(&run(original), &run(other)).0;
        judge(&against(patched), &against(again))
    }

    #[test]
    fn arrays_may_be_mapped_in_another_order_and_beside_others() {
        let mut patched = run(&[1.0, 2.0]);
        patched[1].arrays.reverse();
        patched[1].arrays.push(array(5, 0.0));
        assert_eq!(differences(&run(&[1.0, 2.0]), &patched), (vec![], 2));
    }

    #[test]
    fn a_stale_array_is_named_at_the_first_launch_that_reads_it() {
        let original = [1.0, 2.0, 3.0, 4.0];
        let Finding::Misread(found) = finding(&original, &original, &[1.0, 2.0, 2.0, 2.0]) else {
            panic!("it passed")
        };
        assert_eq!((found.launch, found.array.map), (2, 1));
    }

    #[test]
    fn an_array_that_is_not_read_at_all_or_in_part_differs() {
        let (original, mut patched) = (run(&[1.0, 2.0]), run(&[1.0, 2.0]));
        patched[0].arrays.pop();
        patched[1].arrays[0].elements -= 1;
        let (found, _) = differences(&original, &patched);
        assert!(found.len() == 2 && found.iter().all(|it| it.size > 1.0), "{found:?}");
    }

    #[test]
    fn integers_that_only_changed_places_are_no_rounding() {
        let mask = |place| {
            let array = ArrayRead {
                elements: 9,
                hash: [5, place],
                exact_hash: 5,
                reach: 36,
                ..Default::default()
            };
            [LaunchReads { arrays: vec![array], ..LaunchReads::default() }]
        };
        assert!(matches!(judge(&differences(&mask(0), &mask(4)).0, &[]), Finding::Misread(_)));
    }

    #[test]
    fn rounding_passes_as_far_as_the_original_strays_from_itself() {
        assert_eq!(finding(&[1.0], &[1.0], &[1.0 + 1e-15]), Finding::WithinRounding);
        assert_eq!(finding(&[1.0], &[1.0 + 1e-9], &[1.0 - 3e-9]), Finding::WithinRounding);
        assert!(matches!(finding(&[1.0], &[1.0 + 1e-9], &[1.001]), Finding::Misread(_)));
    }

    #[test]
    fn a_program_that_reads_other_values_in_every_run_cannot_be_judged() {
        assert_eq!(finding(&[1.0, 5.0], &[1.0, 6.0], &[1.0, 7.0]), Finding::Unsteady(1));
    }
}
