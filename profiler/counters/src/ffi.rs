//! CUPTI's profiling calls. Each takes one structure, which starts with its own size.

#![allow(non_snake_case)]

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::{self, offset_of};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libloading::Library;

use crate::error::CounterError;

pub const RANGE_PROFILER: u32 = 0;
pub const AUTO_RANGE: u32 = 1;
pub const KERNEL_REPLAY: u32 = 2;
pub const NOT_INITIALIZED: u32 = 15;
pub const INVALID_CHIP_NAME: u32 = 46;

type Function = unsafe extern "C" fn(*mut c_void) -> u32;

/// The parameters of one call.
pub trait Call: Sized {
    const NAME: &'static str;
    fn function(api: &Api) -> Function;
}

/// A structure's name in the headers, the size passed for it, and each field's offset and size.
pub type Layout = (&'static str, usize, &'static [(&'static str, usize, usize)]);

macro_rules! calls {
    ($($name:ident = $function:ident($header:ident) { $($field:ident: $type:ty),* })*) => {
        $(
            #[repr(C)]
            pub struct $name {
                pub structSize: usize,
                pub pPriv: *mut c_void,
                $(pub $field: $type,)*
            }

            impl $name {
                /// Up to the end of the last field, without the padding after it.
                const SIZE: usize = {
                    let ends = [
                        2 * size_of::<usize>(),
                        $(offset_of!($name, $field) + size_of::<$type>()),*
                    ];
                    ends[ends.len() - 1]
                };
            }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: every field is an integer or a raw pointer.
                    let zeroed = unsafe { mem::zeroed() };
                    Self { structSize: Self::SIZE, ..zeroed }
                }
            }

            impl Call for $name {
                const NAME: &'static str = stringify!($function);
                fn function(api: &Api) -> Function {
                    api.$function
                }
            }
        )*

        #[derive(Clone, Copy)]
        pub struct Api {
            $($function: Function,)*
        }

        impl Api {
            fn look_up(cupti: &Library) -> Option<Self> {
                Some(Self {
                    // SAFETY: each of these takes a pointer to its parameters and gives a status.
                    $($function: *unsafe {
                        cupti.get(concat!(stringify!($function), "\0").as_bytes())
                    }.ok()?,)*
                })
            }
        }

        /// For comparing with the headers.
        pub const LAYOUTS: &[Layout] = &[$((
            stringify!($header),
            $name::SIZE,
            &[$((stringify!($field), offset_of!($name, $field), size_of::<$type>())),*],
        )),*];
    };
}

calls! {
    Initialize = cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params) {}
    ChipName = cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params) {
        deviceIndex: usize, pChipName: *const c_char
    }
    Availability = cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params) {
        ctx: *mut c_void, counterAvailabilityImageSize: usize, pCounterAvailabilityImage: *mut u8
    }
    HostInitialize = cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params) {
        profilerType: u32, pChipName: *const c_char, pCounterAvailabilityImage: *const u8,
        pHostObject: *mut c_void
    }
    HostDeinitialize = cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params) {
        pHostObject: *mut c_void
    }
    AddMetrics = cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params) {
        pHostObject: *mut c_void, ppMetricNames: *const *const c_char, numMetrics: usize
    }
    ConfigSize = cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params) {
        pHostObject: *mut c_void, configImageSize: usize
    }
    Config = cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params) {
        pHostObject: *mut c_void, configImageSize: usize, pConfigImage: *mut u8
    }
    Passes = cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params) {
        configImageSize: usize, pConfigImage: *mut u8, numOfPasses: usize
    }
    Evaluate = cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params) {
        pHostObject: *mut c_void, pCounterDataImage: *const u8, counterDataImageSize: usize,
        rangeIndex: usize, ppMetricNames: *const *const c_char, numMetrics: usize,
        pMetricValues: *mut f64
    }
    Enable = cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params) {
        ctx: *mut c_void, pRangeProfilerObject: *mut c_void
    }
    Disable = cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params) {
        pRangeProfilerObject: *mut c_void
    }
    DataSize = cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params) {
        pRangeProfilerObject: *mut c_void, pMetricNames: *const *const c_char, numMetrics: usize,
        maxNumOfRanges: usize, maxNumRangeTreeNodes: u32, counterDataSize: usize
    }
    DataInitialize = cuptiRangeProfilerCounterDataImageInitialize(
        CUpti_RangeProfiler_CounterDataImage_Initialize_Params
    ) {
        pRangeProfilerObject: *mut c_void, counterDataSize: usize, pCounterData: *mut u8
    }
    SetConfig = cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params) {
        pRangeProfilerObject: *mut c_void, configSize: usize, pConfig: *const u8,
        counterDataImageSize: usize, pCounterDataImage: *mut u8, range: u32, replayMode: u32,
        maxRangesPerPass: usize, numNestingLevels: u16, minNestingLevel: u16, passIndex: usize,
        targetNestingLevel: u16
    }
    Start = cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params) {
        pRangeProfilerObject: *mut c_void
    }
    Stop = cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params) {
        pRangeProfilerObject: *mut c_void, passIndex: usize, targetNestingLevel: usize,
        isAllPassSubmitted: u8
    }
    Decode = cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params) {
        pRangeProfilerObject: *mut c_void, numOfRangeDropped: usize
    }
    DataInfo = cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params) {
        pCounterDataImage: *const u8, counterDataImageSize: usize, numTotalRanges: usize
    }
}

impl Api {
    pub fn load(cupti: &Library) -> Result<Self, CounterError> {
        let api = Self::look_up(cupti).ok_or(CounterError::OldCupti)?;
        load_host_library(api.cuptiProfilerHostInitialize);
        Ok(api)
    }

    /// Makes a call, and gives its parameters back with the outputs filled in.
    ///
    /// # Safety
    ///
    /// CUPTI must still be loaded, and each pointer must be valid for what the call does with it.
    pub unsafe fn call<C: Call>(&self, mut parameters: C) -> Result<C, CounterError> {
        // SAFETY: `C` has the layout that its function takes; the caller vouches for the rest.
        let status = unsafe { C::function(self)((&raw mut parameters).cast()) };
        CounterError::check(C::NAME, status).map(|()| parameters)
    }
}

/// CUPTI asks the dynamic linker for `libnvperf_host.so` by name alone, and so misses the copy in
/// its own folder unless that is loaded already.
fn load_host_library(in_cupti: Function) {
    // SAFETY: `Dl_info` holds only pointers, and `dladdr` fills it or returns 0. The name lives as
    // long as the library does.
    let cupti = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        if libc::dladdr(in_cupti as *const c_void, &mut info) == 0 || info.dli_fname.is_null() {
            return;
        }
        CStr::from_ptr(info.dli_fname)
    };
    let cupti = Path::new(OsStr::from_bytes(cupti.to_bytes()));
    let real = cupti.canonicalize();
    let beside = real.as_deref().unwrap_or(cupti).with_file_name("libnvperf_host.so");
    // SAFETY: CUPTI is about to load this library itself. It is never unloaded.
    mem::forget(unsafe { Library::new(beside) });
}
