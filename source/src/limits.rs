//! Bounds on input, far above real use, that keep time, memory and stack depth in check.

/// A larger file is refused unread.
pub const FILE_BYTES: usize = 32 << 20;

/// A region whose statements nest deeper, counting each `else if` as a level, is only profiled.
pub const STATEMENT_DEPTH: usize = 128;

/// An expression whose operators nest deeper is opaque.
pub const EXPRESSION_DEPTH: usize = 256;

/// An expression with more tokens is opaque.
pub const EXPRESSION_TOKENS: usize = 8192;

/// Headers, macro arguments and constants that refer to each other are followed this far.
pub const REFERENCE_DEPTH: usize = 32;

/// Macros may make a file this many times longer, and then stay unexpanded.
pub const MACRO_GROWTH: usize = 32;

/// Nor may they make more tokens than this.
pub const MACRO_TOKENS: usize = 4 << 20;
