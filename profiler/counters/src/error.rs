//! Why counters cannot be read, and what to do about it.

/// Each message names the cure. None of these stops kernels from being timed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CounterError {
    #[error(
        "the driver keeps hardware counters for administrators; run as root (in a container, with \
         --cap-add=SYS_ADMIN), or put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in \
         /etc/modprobe.d/nvidia-profiling.conf and reboot"
    )]
    Restricted,
    #[error(
        "the hypervisor keeps hardware counters from this virtual GPU; ask its administrator to \
         enable profiling for the machine, or to pass the GPU through"
    )]
    Hypervisor,
    #[error(
        "another tool is using the hardware counters; end ncu or nsys, or pause DCGM with \
         `dcgmi profile --pause`"
    )]
    Busy,
    #[error(
        "this CUPTI has no Range Profiler, which came with CUDA 12.6; `acctune doctor` names the \
         version to install"
    )]
    OldCupti,
    #[error(
        "CUPTI cannot load libnvperf_host.so; put it beside libcupti, or install both with \
         `acctune toolchains install`"
    )]
    NoHostLibrary,
    #[error(
        "CUPTI counted no kernel, as happens when it is older than the driver; `acctune doctor` \
         names the version to install"
    )]
    ZeroRanges,
    #[error(
        "CUPTI offers no hardware counters on this GPU as it is set up ({call} gave status \
         {status}); try a newer CUPTI, or pass --no-counters"
    )]
    Unsupported { call: &'static str, status: u32 },
    #[error("{call} gave CUPTI status {status}; pass --no-counters to do without counters")]
    Failed { call: &'static str, status: u32 },
}

impl CounterError {
    /// What a `CUptiResult` means.
    pub fn check(call: &'static str, status: u32) -> Result<(), Self> {
        Err(match status {
            0 => return Ok(()),
            35 => Self::Restricted,
            33 | 40 => Self::Hypervisor,
            26 | 36 | 39 => Self::Busy,
            27 | 41..=46 => Self::Unsupported { call, status },
            _ => Self::Failed { call, status },
        })
    }

    /// A word for the cause, for reports.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Restricted => "counters-restricted",
            Self::Hypervisor => "counters-hypervisor",
            Self::Busy => "counters-busy",
            Self::OldCupti | Self::NoHostLibrary => "counters-old-cupti",
            Self::ZeroRanges => "counters-zero-ranges",
            Self::Unsupported { .. } => "counters-unsupported",
            Self::Failed { .. } => "counters-failed",
        }
    }
}
