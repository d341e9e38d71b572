//! What the fuzz targets in `bin/` share. A finding is a panic, a failed assertion or a hang.

mod mutate;
mod source;

pub use mutate::mutate;
pub use source::inspect;

/// Makes a program of a function that takes one input.
#[macro_export]
macro_rules! target {
    ($read:path) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $read(input));
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate(&mut buffer[..], size, most, seed)
                .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(buffer, size, most))
        });
    };
}
