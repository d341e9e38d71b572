//! Counts one launch at a time. CUPTI replays the kernel for each pass, and restores its memory.

use std::ffi::{CStr, c_void};

use libloading::Library;

use crate::error::CounterError;
use crate::ffi::{self, Api};
use crate::metrics::{METRICS, Values};
use crate::plan::CounterPlan;

/// The Range Profiler, enabled on one context until this is dropped.
///
/// A counted launch has no duration in CUPTI's activity records, so time the kernel in another.
pub struct RangeProfiler {
    api: Api,
    object: *mut c_void,
    plan: CounterPlan,
    /// CUPTI keeps a pointer to this from `begin` to `end`, so it is never resized.
    image: Vec<u8>,
    started: bool,
}

// SAFETY: CUPTI ties its objects to a context and not to a thread, and `&mut self` keeps calls apart.
unsafe impl Send for RangeProfiler {}

impl RangeProfiler {
    /// Prepares to collect [`METRICS`]. `device_index` is the context's `CUdevice`.
    ///
    /// # Safety
    ///
    /// `cupti` must be CUPTI and `context` a `CUcontext` that is current whenever the profiler is
    /// used. Both must outlive the profiler: once the context is gone, forget it and do not drop it.
    pub unsafe fn new(
        cupti: &Library,
        context: *mut c_void,
        device_index: usize,
    ) -> Result<Self, CounterError> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::with_metrics(cupti, context, device_index, METRICS) }
    }

    /// Prepares to collect those of `metrics` that the chip has.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    pub unsafe fn with_metrics(
        cupti: &Library,
        context: *mut c_void,
        device_index: usize,
        metrics: &[&'static str],
    ) -> Result<Self, CounterError> {
        let api = Api::load(cupti)?;
        // SAFETY: the caller vouches for the context. CUPTI owns the chip's name, and every buffer
        // has the size that is passed with it.
        unsafe {
            api.call(ffi::Initialize::default())?;
            let chip =
                api.call(ffi::ChipName { deviceIndex: device_index, ..Default::default() })?;
            let chip = if chip.pChipName.is_null() { c"" } else { CStr::from_ptr(chip.pChipName) };
            let plan = match CounterPlan::for_chip(api, chip, None, metrics) {
                Err(CounterError::Unsupported { status: ffi::INVALID_CHIP_NAME, .. }) => {
                    let mut ask =
                        api.call(ffi::Availability { ctx: context, ..Default::default() })?;
                    let mut availability = vec![0; ask.counterAvailabilityImageSize];
                    ask.pCounterAvailabilityImage = availability.as_mut_ptr();
                    api.call(ask)?;
                    CounterPlan::for_chip(api, chip, Some(&availability), metrics)?
                }
                plan => plan?,
            };
            let enabled = api.call(ffi::Enable { ctx: context, ..Default::default() })?;
            let object = enabled.pRangeProfilerObject;
            let mut profiler = Self { api, object, plan, image: Vec::new(), started: false };
            let size = api.call(ffi::DataSize {
                pRangeProfilerObject: object,
                pMetricNames: profiler.plan.names.pointers.as_ptr(),
                numMetrics: profiler.plan.names.pointers.len(),
                maxNumOfRanges: 1,
                maxNumRangeTreeNodes: 1,
                ..Default::default()
            })?;
            profiler.image = vec![0; size.counterDataSize];
            Ok(profiler)
        }
    }

    pub fn plan(&self) -> &CounterPlan {
        &self.plan
    }

    /// Call before one launch.
    pub fn begin(&mut self) -> Result<(), CounterError> {
        if self.started {
            // The last launch failed before it reached `end`.
            let _ = self.end();
        }
        let (api, object) = (self.api, self.object);
        // SAFETY: the profiler is enabled, and both images stay where they are while it lives.
        unsafe {
            api.call(ffi::DataInitialize {
                pRangeProfilerObject: object,
                counterDataSize: self.image.len(),
                pCounterData: self.image.as_mut_ptr(),
                ..Default::default()
            })?;
            api.call(ffi::SetConfig {
                pRangeProfilerObject: object,
                configSize: self.plan.config.len(),
                pConfig: self.plan.config.as_ptr(),
                counterDataImageSize: self.image.len(),
                pCounterDataImage: self.image.as_mut_ptr(),
                range: ffi::AUTO_RANGE,
                replayMode: ffi::KERNEL_REPLAY,
                maxRangesPerPass: 1,
                numNestingLevels: 1,
                minNestingLevel: 1,
                targetNestingLevel: 1,
                ..Default::default()
            })?;
            api.call(ffi::Start { pRangeProfilerObject: object, ..Default::default() })?;
        }
        self.started = true;
        Ok(())
    }

    /// Call after that launch. Gives its metrics, from which [`Reading`](crate::Reading) is made.
    pub fn end(&mut self) -> Result<Values, CounterError> {
        if !std::mem::take(&mut self.started) {
            return Err(CounterError::ZeroRanges);
        }
        let (api, object) = (self.api, self.object);
        // SAFETY: the profiler was started, on the image that is passed here.
        let info = unsafe {
            api.call(ffi::Stop { pRangeProfilerObject: object, ..Default::default() })?;
            api.call(ffi::Decode { pRangeProfilerObject: object, ..Default::default() })?;
            api.call(ffi::DataInfo {
                pCounterDataImage: self.image.as_ptr(),
                counterDataImageSize: self.image.len(),
                ..Default::default()
            })?
        };
        match info.numTotalRanges {
            0 => Err(CounterError::ZeroRanges),
            _ => self.plan.evaluate(&self.image),
        }
    }
}

impl Drop for RangeProfiler {
    fn drop(&mut self) {
        let _ = self.end();
        let disable = ffi::Disable { pRangeProfilerObject: self.object, ..Default::default() };
        // SAFETY: the context outlives the profiler, whose object is not used again.
        let _ = unsafe { self.api.call(disable) };
    }
}
