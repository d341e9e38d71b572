//! The outputs that a trial build points out, with their types.

use std::ops::Range;

use acctune_wire::hook;
use cupti_sys::driver::DevicePointer;

use crate::compare::Element;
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

/// What `__builtin_classify_type` says.
const C_REAL: i64 = 8;
const C_COMPLEX: i64 = 9;
/// Fortran's `digits` of single and double precision, each with the bytes of such a number.
const FORTRAN_DIGITS: [(i64, usize); 2] = [(24, 4), (53, 8)];

impl Watch {
    /// `None` for a variable that is empty or not allocated.
    pub fn read(message: &[i64], address: usize) -> Option<Self> {
        let is_array = message[hook::FLAGS] & hook::IS_ARRAY != 0;
        let (class, element_bytes) =
            (message[hook::TYPE_CLASS], message[hook::ELEMENT_BYTES] as usize);
        let (elements, float_bytes) = if message[hook::OPERATION] == hook::WATCH_FORTRAN {
            let float = FORTRAN_DIGITS.iter().find(|(digits, _)| *digits == class);
            (Some(message[hook::ELEMENTS].max(0) as usize), float.map(|(_, bytes)| *bytes))
        } else {
            let complex = [C_REAL, C_COMPLEX].iter().position(|&own| own == class);
            ((!is_array).then_some(1), complex.map(|complex| element_bytes >> complex))
        };
        let bytes = elements.map(|count| count * element_bytes);
        let element = match float_bytes {
            Some(4) => Element::Single,
            Some(8) => Element::Double,
            _ => Element::exact(element_bytes),
        };
        (address != 0 && bytes != Some(0)).then_some(Self {
            output: message[hook::OUTPUT] as u32,
            address,
            bytes,
            element,
            element_bytes,
            is_array,
            overwritten: is_array && message[hook::FLAGS] & hook::IS_OVERWRITTEN != 0,
        })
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

#[test]
fn fortran_tells_a_length_and_a_precision_and_c_only_a_type() {
    let read = |operation, class, element_bytes, elements| {
        let mut message = [0; hook::LENGTH];
        (message[hook::OPERATION], message[hook::FLAGS]) = (operation, hook::IS_ARRAY);
        (message[hook::TYPE_CLASS], message[hook::ELEMENT_BYTES]) = (class, element_bytes);
        message[hook::ELEMENTS] = elements;
        Watch::read(&message, 64).map(|watch| (watch.bytes, watch.element))
    };
    assert_eq!(read(hook::WATCH_ADDRESS, C_COMPLEX, 8, 5), Some((None, Element::Single)));
    assert_eq!(read(hook::WATCH_FORTRAN, 24, 8, 5), Some((Some(40), Element::Single)));
    assert_eq!(read(hook::WATCH_FORTRAN, 53, 8, 5), Some((Some(40), Element::Double)));
    assert_eq!(read(hook::WATCH_FORTRAN, 63, 8, 5), Some((Some(40), Element::exact(8))));
    assert_eq!(read(hook::WATCH_FORTRAN, 53, 8, 0), None);
}
