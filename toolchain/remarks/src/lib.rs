//! Reads what compilers say about kernels: their remarks, timings and names.
