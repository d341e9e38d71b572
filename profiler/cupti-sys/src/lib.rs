//! Loads CUPTI and the CUDA driver by path, and calls them.
