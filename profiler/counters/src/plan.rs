//! Schedules metrics into passes for one kind of chip, and decodes what was counted. Needs no GPU.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use libloading::Library;

use crate::error::CounterError;
use crate::ffi::{self, Api};
use crate::metrics::Values;

/// The metrics that a chip accepts, and how to collect them.
pub struct CounterPlan {
    host: Host,
    metrics: Vec<&'static str>,
    pub(crate) names: Names,
    pub(crate) config: Vec<u8>,
    passes: usize,
}

impl CounterPlan {
    /// Plans for a chip such as `GH100`, leaving out the metrics that it rejects.
    ///
    /// # Safety
    ///
    /// `cupti` must be CUPTI, and stay loaded as long as the plan lives.
    pub unsafe fn new(
        cupti: &Library,
        chip: &CStr,
        metrics: &[&'static str],
    ) -> Result<Self, CounterError> {
        Self::for_chip(Api::load(cupti)?, chip, None, metrics)
    }

    /// `availability` describes a chip that is newer than CUPTI.
    pub(crate) fn for_chip(
        api: Api,
        chip: &CStr,
        availability: Option<&[u8]>,
        metrics: &[&'static str],
    ) -> Result<Self, CounterError> {
        // A refusal may leave some metrics added, so each try starts afresh.
        let fresh = || Host::new(api, chip, availability);
        let mut metrics = metrics.to_vec();
        let mut host = fresh()?;
        if let Err(refusal) = host.add(&metrics) {
            metrics.retain(|&metric| fresh().and_then(|host| host.add(&[metric])).is_ok());
            if metrics.is_empty() {
                return Err(refusal);
            }
            host = fresh()?;
            host.add(&metrics)?;
        }
        // SAFETY: the host object is alive, and `config` has the size that is passed with it.
        let (config, passes) = unsafe {
            let size = ffi::ConfigSize { pHostObject: host.object, ..Default::default() };
            let mut config = vec![0; api.call(size)?.configImageSize];
            api.call(ffi::Config {
                pHostObject: host.object,
                configImageSize: config.len(),
                pConfigImage: config.as_mut_ptr(),
                ..Default::default()
            })?;
            let passes = api.call(ffi::Passes {
                configImageSize: config.len(),
                pConfigImage: config.as_mut_ptr(),
                ..Default::default()
            })?;
            (config, passes.numOfPasses)
        };
        Ok(Self { host, names: Names::new(&metrics), metrics, config, passes })
    }

    /// The metrics that the chip accepted.
    pub fn metrics(&self) -> &[&'static str] {
        &self.metrics
    }

    /// How often each kernel runs.
    pub fn passes(&self) -> usize {
        self.passes
    }

    /// The values of the first range in a decoded image.
    pub(crate) fn evaluate(&self, image: &[u8]) -> Result<Values, CounterError> {
        let mut values = vec![f64::NAN; self.metrics.len()];
        // SAFETY: the host object is alive, and there is one name and one value for each metric.
        unsafe {
            self.host.api.call(ffi::Evaluate {
                pHostObject: self.host.object,
                pCounterDataImage: image.as_ptr(),
                counterDataImageSize: image.len(),
                ppMetricNames: self.names.pointers.as_ptr(),
                numMetrics: self.names.pointers.len().min(values.len()),
                pMetricValues: values.as_mut_ptr(),
                ..Default::default()
            })?;
        }
        let named = self.metrics.iter().copied().zip(values);
        Ok(named.filter(|(_, value)| value.is_finite()).collect())
    }
}

/// An array of C strings.
pub(crate) struct Names {
    pub pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl Names {
    fn new(names: &[&str]) -> Self {
        let strings: Vec<_> =
            names.iter().map(|&name| CString::new(name).unwrap_or_default()).collect();
        Self { pointers: strings.iter().map(|name| name.as_ptr()).collect(), _strings: strings }
    }
}

struct Host {
    api: Api,
    object: *mut c_void,
}

impl Host {
    fn new(api: Api, chip: &CStr, availability: Option<&[u8]>) -> Result<Self, CounterError> {
        // SAFETY: both inputs outlive the call.
        let made = unsafe {
            api.call(ffi::HostInitialize {
                profilerType: ffi::RANGE_PROFILER,
                pChipName: chip.as_ptr(),
                pCounterAvailabilityImage: availability.map_or(ptr::null(), <[u8]>::as_ptr),
                ..Default::default()
            })
        };
        match made {
            Ok(made) => Ok(Self { api, object: made.pHostObject }),
            Err(CounterError::Failed { status: ffi::NOT_INITIALIZED, .. }) => {
                Err(CounterError::NoHostLibrary)
            }
            Err(other) => Err(other),
        }
    }

    fn add(&self, metrics: &[&str]) -> Result<(), CounterError> {
        let names = Names::new(metrics);
        let add = ffi::AddMetrics {
            pHostObject: self.object,
            ppMetricNames: names.pointers.as_ptr(),
            numMetrics: names.pointers.len(),
            ..Default::default()
        };
        // SAFETY: the host object is alive, and the names outlive the call.
        unsafe { self.api.call(add) }.map(drop)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let end = ffi::HostDeinitialize { pHostObject: self.object, ..Default::default() };
        // SAFETY: the object came from this library, and is not used again.
        let _ = unsafe { self.api.call(end) };
    }
}
