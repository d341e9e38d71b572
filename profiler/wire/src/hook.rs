//! The call that a trial build makes into the agent.
//!
//! A trial must link with the user's own command, so it cannot name a symbol of ours. It calls a
//! function that every C library has, and the preloaded agent stands in for it. Without the agent
//! the call sees an empty string and returns 0, which runs the region as written.
//!
//! The first argument is an array of [`LENGTH`] C `long`s, and the second an output's address.

/// The function that the agent stands in for.
pub const SYMBOL: &str = "a64l";

/// The array's first element. Its first byte in memory is 0.
pub const MAGIC: i64 = 0x4143_4300;

/// Places in the array.
pub const OPERATION: usize = 1;
pub const REGION: usize = 2;
/// Which of the region's outputs this is, from 0.
pub const OUTPUT: usize = 3;
pub const FLAGS: usize = 4;
/// Of an element: what C's `__builtin_classify_type` gives, or Fortran's `digits` of its magnitude.
pub const TYPE_CLASS: usize = 5;
pub const ELEMENT_BYTES: usize = 6;
/// From Fortran, how many elements there are.
pub const ELEMENTS: usize = 7;
/// From here on, the agent writes the run-time sizes of the case that it picks.
pub const FIRST_KNOB: usize = 8;
pub const LENGTH: usize = 72;

/// Operations. `NEXT` returns the case to run, and is called again after any but `LEAVE`.
pub const NEXT: i64 = 0;
pub const WATCH_ADDRESS: i64 = 1;
pub const WATCH_FORTRAN: i64 = 2;
/// The region is over.
pub const LEFT: i64 = 3;
/// Does nothing, but the compiler must take the output to have changed.
pub const TOUCH: i64 = 4;

/// Flags of a watched output.
pub const IS_ARRAY: i64 = 1;
pub const IS_OVERWRITTEN: i64 = 2;

/// Cases. A trial's variants count up from `FIRST_VARIANT`.
pub const LEAVE: u32 = 0;
pub const ORIGINAL: u32 = 1;
pub const NOTHING: u32 = 2;
pub const FIRST_VARIANT: u32 = 3;
