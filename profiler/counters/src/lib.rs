//! Reads hardware counters through CUPTI's Range Profiler.
