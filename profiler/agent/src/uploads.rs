//! Keeps a device's copy of each large array that a replayed region only uploads.
//!
//! Every sample repeats that upload, which even from pinned memory can take a hundred times as long
//! as the kernels. A copy within the device then stands in for it.

use std::cell::RefCell;
use std::ops::Range;

use cupti_sys::driver::DevicePointer;

use crate::cuda::{Buffer, Cuda};
use crate::pinning::{LEAST_BYTES, overlap};

/// A copy may take this part of the device's free memory, so that the region's own arrays still fit.
const PARTS_OF_FREE: usize = 16;

thread_local! {
    /// Of the thread that replays.
    static UPLOADS: RefCell<Uploads<Buffer>> = const { RefCell::new(Uploads::NONE) };
}

struct Uploads<B> {
    kept: Vec<(Range<usize>, B)>,
    /// Host memory that some case has written, and that may thus differ from one upload to the next.
    changing: Vec<Range<usize>>,
}

impl<B> Uploads<B> {
    const NONE: Self = Self { kept: Vec::new(), changing: Vec::new() };

    fn get(&self, host: &Range<usize>) -> Option<&B> {
        self.kept.iter().find(|(own, _)| own == host).map(|(_, copy)| copy)
    }

    fn wants(&self, host: &Range<usize>) -> bool {
        host.len() >= LEAST_BYTES
            && self.get(host).is_none()
            && !self.changing.iter().any(|it| overlap(it, host))
    }

    fn note_write(&mut self, host: Range<usize>) {
        self.kept.retain(|(own, _)| !overlap(own, &host));
        if !self.changing.contains(&host) {
            self.changing.push(host);
        }
    }
}

/// Does the work of an upload and says so, if its array is kept.
pub fn stand_in(cuda: Cuda, host: Range<usize>, to: DevicePointer) -> bool {
    UPLOADS.with_borrow(|uploads| {
        let copied = |copy: &Buffer| cuda.copy(to, copy.start, host.len() as u64).is_ok();
        uploads.get(&host).is_some_and(copied) && cuda.synchronize().is_ok()
    })
}

/// Call after an upload of a case's.
pub fn keep(cuda: Cuda, host: Range<usize>, uploaded: DevicePointer) {
    UPLOADS.with_borrow_mut(|uploads| {
        let has_room = || cuda.free_bytes().is_ok_and(|free| host.len() <= free / PARTS_OF_FREE);
        if uploads.wants(&host)
            && has_room()
            && let Ok(copy) = cuda.allocate(host.len() as u64)
            && cuda.copy(copy.start, uploaded, host.len() as u64).is_ok()
            && cuda.synchronize().is_ok()
        {
            uploads.kept.push((host, copy));
        }
    });
}

/// Call for all host memory that a case may write.
pub fn note_write(host: Range<usize>) {
    UPLOADS.with_borrow_mut(|uploads| uploads.note_write(host));
}

pub fn release() {
    UPLOADS.set(Uploads::NONE);
}

#[test]
fn an_array_is_kept_only_while_no_case_has_written_any_of_it() {
    const MB: usize = 1 << 20;
    let (input, both) = (0..8 * MB, 8 * MB..16 * MB);
    let mut uploads = Uploads::NONE;
    assert!(uploads.wants(&input) && !uploads.wants(&(0..MB)));
    uploads.kept.extend([(input.clone(), 'a'), (both.clone(), 'b')]);
    uploads.note_write(9 * MB..9 * MB + 8);
    assert_eq!((uploads.get(&input), uploads.get(&both)), (Some(&'a'), None));
    assert!(!uploads.wants(&input) && !uploads.wants(&both));
}
