//! Which metrics are collected, and what is worked out from them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const OCCUPANCY: &str = "sm__warps_active.avg.pct_of_peak_sustained_active";
const ACTIVE_CYCLES: &str = "sm__cycles_active.sum";
const DRAM_READ: &str = "dram__bytes_read.sum";
const DRAM_WRITE: &str = "dram__bytes_write.sum";
const L2_SECTORS: &str = "lts__t_sectors.sum";
const L2_HIT_RATE: &str = "lts__t_sector_hit_rate.pct";
const LOAD_SECTORS: &str = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
const LOAD_REQUESTS: &str = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
const STORE_SECTORS: &str = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
const STORE_REQUESTS: &str = "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum";
const LOCAL_LOADS: &str = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum";
const LOCAL_STORES: &str = "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum";
const THREAD_INSTRUCTIONS: &str = "smsp__thread_inst_executed.sum";
const WARP_INSTRUCTIONS: &str = "smsp__inst_executed.sum";
const F32_ADD: &str = "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum";
const F32_MUL: &str = "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum";
const F32_FMA: &str = "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum";
const F64_ADD: &str = "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum";
const F64_MUL: &str = "smsp__sass_thread_inst_executed_op_dmul_pred_on.sum";
const F64_FMA: &str = "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum";

const STALL_START: &str = "smsp__average_warps_issue_stalled_";
const STALL_END: &str = "_per_issue_active.ratio";
const SECTOR_BYTES: f64 = 32.0;

/// Everything that a [`Reading`] is made from.
pub const METRICS: &[&str] = &[
    OCCUPANCY,
    ACTIVE_CYCLES,
    DRAM_READ,
    DRAM_WRITE,
    L2_SECTORS,
    L2_HIT_RATE,
    LOAD_SECTORS,
    LOAD_REQUESTS,
    STORE_SECTORS,
    STORE_REQUESTS,
    LOCAL_LOADS,
    LOCAL_STORES,
    THREAD_INSTRUCTIONS,
    WARP_INSTRUCTIONS,
    F32_ADD,
    F32_MUL,
    F32_FMA,
    F64_ADD,
    F64_MUL,
    F64_FMA,
    "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_short_scoreboard_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_lg_throttle_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_math_pipe_throttle_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_wait_per_issue_active.ratio",
];

/// The metrics that depend most on what ran before. They fit one pass, so the kernel is not replayed.
pub const ONE_PASS: &[&str] = &[OCCUPANCY, ACTIVE_CYCLES, DRAM_READ, DRAM_WRITE];

/// Whether CUPTI gets a metric by patching the kernel's code, in a pass that runs more slowly.
pub fn is_instrumented(metric: &str) -> bool {
    metric.contains("__sass_")
}

/// Metrics by name, for one launch.
pub type Values = Vec<(&'static str, f64)>;

/// Hardware counters for one entry to a region. Shares run from 0 to 1. A field is `None` where the
/// chip lacks its metric, or where there was nothing to take a ratio of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub achieved_occupancy: Option<f64>,
    pub dram_read_bytes: Option<f64>,
    pub dram_write_bytes: Option<f64>,
    pub l2_bytes: Option<f64>,
    pub l2_hit_rate: Option<f64>,
    pub load_sectors_per_request: Option<f64>,
    pub store_sectors_per_request: Option<f64>,
    pub local_sectors: Option<f64>,
    pub active_threads_per_warp: Option<f64>,
    /// A multiply-add counts as two.
    pub flops_f32: Option<f64>,
    pub flops_f64: Option<f64>,
    /// Warps stalled per instruction issued, by reason.
    pub stalls: BTreeMap<String, f64>,
}

impl Reading {
    /// Of one launch.
    pub fn new(values: &[(&'static str, f64)]) -> Self {
        Self::of_launches(&[values.to_vec()])
    }

    /// Of several launches together: counts add up, and each ratio is that of the whole.
    pub fn of_launches(launches: &[Values]) -> Self {
        let value = |launch: &Values, metric: &str| {
            let found = launch.iter().find(|(name, _)| *name == metric);
            found.map(|found| found.1).filter(|value| value.is_finite())
        };
        let sum = |metric: &str| -> Option<f64> {
            launches.first()?;
            launches.iter().map(|launch| value(launch, metric)).sum()
        };
        let ratio = |top: Option<f64>, bottom: &str| Some(top? / sum(bottom).filter(|&n| n > 0.0)?);
        let mean = |metric: &str, weight: &str| {
            let terms = launches.iter().map(|at| Some(value(at, metric)? * value(at, weight)?));
            ratio(terms.sum(), weight)
        };
        // A share whose two counts come from different passes can pass 100%.
        let share = |metric, weight| Some((mean(metric, weight)? / 100.0).min(1.0));
        let flops = |add, mul, fma| Some(sum(add)? + sum(mul)? + 2.0 * sum(fma)?);
        let stalls = METRICS.iter().filter_map(|metric| {
            let reason = metric.strip_prefix(STALL_START)?.strip_suffix(STALL_END)?;
            Some((reason.to_owned(), mean(metric, WARP_INSTRUCTIONS)?))
        });
        Self {
            achieved_occupancy: share(OCCUPANCY, ACTIVE_CYCLES),
            dram_read_bytes: sum(DRAM_READ),
            dram_write_bytes: sum(DRAM_WRITE),
            l2_bytes: sum(L2_SECTORS).map(|sectors| sectors * SECTOR_BYTES),
            l2_hit_rate: share(L2_HIT_RATE, L2_SECTORS),
            load_sectors_per_request: ratio(sum(LOAD_SECTORS), LOAD_REQUESTS),
            store_sectors_per_request: ratio(sum(STORE_SECTORS), STORE_REQUESTS),
            local_sectors: sum(LOCAL_LOADS).zip(sum(LOCAL_STORES)).map(|(ld, st)| ld + st),
            active_threads_per_warp: ratio(sum(THREAD_INSTRUCTIONS), WARP_INSTRUCTIONS),
            flops_f32: flops(F32_ADD, F32_MUL, F32_FMA),
            flops_f64: flops(F64_ADD, F64_MUL, F64_FMA),
            stalls: stalls.collect(),
        }
    }
}
