//! The outputs that a trial build points out, with their types.

use std::ffi::c_void;
use std::ops::Range;

use acctune_wire::hook;
use cupti_sys::driver::DevicePointer;

use crate::compare::Element;
use crate::cuda::Result;
use crate::runtime;

/// More than any array, and little enough that addresses do not wrap.
const UNBOUNDED: usize = 1 << 44;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Watch {
    pub output: u32,
    pub address: usize,
    /// C does not tell an array's length.
    pub bytes: Option<usize>,
    pub element: Element,
    element_bytes: usize,
    pub is_array: bool,
    pub overwritten: bool,
}

/// gfortran's `CFI_cdesc_t`, which one `Dimension` for each of its `rank` follows.
#[repr(C)]
struct Descriptor {
    address: usize,
    element_bytes: usize,
    version: i32,
    rank: i8,
    _attribute: i8,
    kind: i16,
}

#[repr(C)]
struct Dimension {
    _lower: isize,
    extent: isize,
    stride_bytes: isize,
}

/// What `__builtin_classify_type` and the low byte of a descriptor's type say.
const C_REAL: i64 = 8;
const C_COMPLEX: i64 = 9;
const FORTRAN_REAL: i16 = 3;
const FORTRAN_COMPLEX: i16 = 4;

impl Watch {
    /// `None` for a variable that is absent, empty or not allocated. An output that cannot be
    /// understood is an error, since any value would pass in it.
    ///
    /// # Safety
    /// `subject` must be null, or what the message's operation says that it is.
    pub unsafe fn read(message: &[i64], subject: *const c_void) -> Result<Option<Self>> {
        if subject.is_null() {
            return Ok(None);
        }
        let is_array = message[hook::FLAGS] & hook::IS_ARRAY != 0;
        let (address, bytes, element_bytes, floats);
        if message[hook::OPERATION] == hook::WATCH_ADDRESS {
            address = subject as usize;
            element_bytes = message[hook::ELEMENT_BYTES] as usize;
            let told = message[hook::FLAGS] & hook::HAS_LENGTH != 0;
            let elements =
                if is_array { told.then(|| message[hook::ELEMENTS].max(0)) } else { Some(1) };
            bytes = elements.map(|count| count as usize * element_bytes);
            floats = [C_REAL, C_COMPLEX].iter().position(|&c| c == message[hook::TYPE_CLASS]);
        } else {
            // SAFETY: the caller vouches for the descriptor; another compiler's has another
            // version, and is not read further.
            let (descriptor, dimensions) = unsafe {
                let descriptor = subject.cast::<Descriptor>();
                let (1, Ok(rank)) = ((*descriptor).version, usize::try_from((*descriptor).rank))
                else {
                    return Err(
                        "the compiler describes an output in a form that is not known".into()
                    );
                };
                (&*descriptor, std::slice::from_raw_parts(descriptor.add(1).cast(), rank))
            };
            (address, element_bytes) = (descriptor.address, descriptor.element_bytes);
            bytes = span(element_bytes, dimensions);
            floats =
                [FORTRAN_REAL, FORTRAN_COMPLEX].iter().position(|&k| k == descriptor.kind & 0xFF);
        }
        let element = match floats.map(|complex| element_bytes >> complex) {
            Some(4) => Element::Single,
            Some(8) => Element::Double,
            _ => Element::exact(element_bytes),
        };
        Ok((address != 0 && bytes != Some(0)).then_some(Self {
            output: message[hook::OUTPUT] as u32,
            address,
            bytes,
            element,
            element_bytes,
            is_array,
            overwritten: is_array && message[hook::FLAGS] & hook::IS_OVERWRITTEN != 0,
        }))
    }

    /// Where the output is present on the device. A data clause may leave out its first elements.
    pub fn on_device(&self) -> Option<Range<DevicePointer>> {
        let within = self.address..self.address + self.bytes.unwrap_or(UNBOUNDED);
        let further = self.bytes.map_or(self.element_bytes, |bytes| bytes / 2);
        [0, further]
            .iter()
            .find_map(|offset| runtime::mapping(self.address + offset, within.clone()))
    }

    /// Whether a copy to this host range is a copy of the output.
    pub fn owns(&self, address: usize, bytes: usize) -> bool {
        let reach = self.bytes.unwrap_or(2 * self.element_bytes);
        address < self.address + reach && self.address < address + bytes
    }
}

/// The bytes from the first element to the end of the last, unless the size is assumed.
fn span(element_bytes: usize, dimensions: &[Dimension]) -> Option<usize> {
    dimensions.iter().try_fold(element_bytes, |bytes, dimension| {
        match usize::try_from(dimension.extent).ok()? {
            0 => Some(0),
            _ if bytes == 0 => Some(0),
            extent => Some(bytes + (extent - 1) * usize::try_from(dimension.stride_bytes).ok()?),
        }
    })
}

#[test]
fn an_address_may_come_with_a_length_and_a_foreign_descriptor_is_refused() {
    let (mut message, array) = ([0; hook::LENGTH], [20_180_515i64; 8]);
    // SAFETY: the array is longer than the start of a descriptor, and is not one.
    let read = |message: &[i64]| unsafe { Watch::read(message, array.as_ptr().cast()) };
    message[hook::OPERATION] = hook::WATCH_DESCRIPTOR;
    assert!(read(&message).is_err());
    message[hook::OPERATION] = hook::WATCH_ADDRESS;
    (message[hook::TYPE_CLASS], message[hook::ELEMENT_BYTES], message[hook::ELEMENTS]) =
        (C_REAL, 8, 5);
    for (flags, bytes) in
        [(0, Some(8)), (hook::IS_ARRAY, None), (hook::IS_ARRAY | hook::HAS_LENGTH, Some(40))]
    {
        message[hook::FLAGS] = flags;
        let watch = read(&message).unwrap().unwrap();
        assert_eq!((watch.bytes, watch.element), (bytes, Element::Double));
    }
}
