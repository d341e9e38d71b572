//! Asks the program's own OpenACC runtime where data lives, and to finish its queues.

use std::ffi::{CStr, c_void};
use std::ops::Range;

use cupti_sys::driver::DevicePointer;

fn symbol(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: a plain look-up by a C string.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address)
}

/// Whether this function is libgomp's. Under another runtime, a library may still have loaded it.
pub fn is_libgomps(function: *const c_void) -> bool {
    let library = |address: *const c_void| {
        // SAFETY: the address is only looked up, and all zeros is a valid result.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address, &mut found);
            found.dli_fbase
        }
    };
    symbol(c"GOACC_get_num_threads").is_some_and(|own| library(own) == library(function))
}

/// The runtime starts the device on its first such question.
pub fn is_present(address: usize, bytes: usize) -> bool {
    type IsPresent = extern "C" fn(usize, usize) -> i32;
    symbol(c"acc_is_present").is_some_and(|function| {
        // SAFETY: OpenACC fixes the signature, and the address is only looked up.
        unsafe { std::mem::transmute::<*mut c_void, IsPresent>(function)(address, bytes) != 0 }
    })
}

/// Under unified memory all of the host's counts as present, even a variable that nothing mapped.
pub fn shares_host_memory() -> bool {
    let unmapped = std::hint::black_box([0u8; 8]);
    is_present(unmapped.as_ptr() as usize, unmapped.len())
}

pub fn device_address(address: usize) -> Option<DevicePointer> {
    type DevicePtr = extern "C" fn(usize) -> DevicePointer;
    let function = symbol(c"acc_deviceptr")?;
    // SAFETY: OpenACC fixes the signature, and the address is only looked up.
    Some(unsafe { std::mem::transmute::<*mut c_void, DevicePtr>(function)(address) })
        .filter(|&address| address != 0)
}

pub fn wait_all() {
    if let Some(function) = symbol(c"acc_wait_all") {
        // SAFETY: OpenACC fixes the signature.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn()>(function)() }
    }
}

/// The device copy of the one mapping that holds the host byte `probe`, cut to `within`.
pub fn mapping(probe: usize, within: Range<usize>) -> Option<Range<DevicePointer>> {
    if !within.contains(&probe) || !is_present(probe, 1) {
        return None;
    }
    let before = largest(probe - within.start, |bytes| is_present(probe - bytes, bytes + 1));
    let after = largest(within.end - probe, |bytes| is_present(probe, bytes));
    let device = device_address(probe)?;
    Some(device - before as u64..device + after as u64)
}

/// The largest number up to `limit` that `holds`, given that all smaller ones do.
fn largest(limit: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, limit);
    while low < high {
        let middle = high - (high - low) / 2;
        if holds(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

#[test]
fn the_search_finds_every_boundary() {
    for edge in 0..40 {
        assert_eq!(largest(32, |bytes| bytes <= edge), edge.min(32));
    }
}
