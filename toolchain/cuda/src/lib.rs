//! Finds CUDA versions, and assembles PTX with them.
