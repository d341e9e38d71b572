use std::ffi::{CStr, c_char};
use std::ptr;

use acctune_counters::{CounterError, METRICS, RangeProfiler, Values};
use acctune_process::Command;
use libloading::Library;

use crate::nvidia::CUDA_13;
use crate::succeed;

/// Counts one launch while `failing` gives `status`, and returns the calls that were made.
fn count(
    cupti: &Library,
    failing: &CStr,
    status: i32,
    ranges: usize,
) -> (Result<Values, CounterError>, String) {
    // SAFETY: these are the stand-in's signatures, and it never reads the context.
    unsafe {
        let prepare = cupti.get::<unsafe extern "C" fn(*const c_char, i32, usize)>(b"prepare");
        prepare.unwrap()(failing.as_ptr(), status, ranges);
        let values = RangeProfiler::new(cupti, ptr::null_mut(), 0).and_then(|mut profiler| {
            profiler.begin()?;
            profiler.end()
        });
        let logged = cupti.get::<unsafe extern "C" fn() -> *const c_char>(b"logged").unwrap();
        (values, CStr::from_ptr(logged()).to_str().unwrap().to_owned())
    }
}

#[test]
fn calls_come_in_order_and_each_failure_has_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("libcupti.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/counters/stand_in.cpp");
    let compiler = Command::new("g++").args(["-shared", "-fPIC", "-Wall", "-Werror", source, "-o"]);
    succeed(compiler.arg(&path).arg("-isystem").arg(CUDA_13.join("include")));
    // SAFETY: the library was built just above.
    let cupti = unsafe { Library::new(path) }.unwrap();

    let (values, calls) = count(&cupti, c"", 0, 1);
    assert_eq!(values.unwrap()[3], (METRICS[3], 3.0));
    assert_eq!(
        calls,
        "ProfilerInitialize GetChipName Initialize ConfigAddMetrics GetConfigImageSize \
         GetConfigImage GetNumOfPasses Enable GetCounterDataSize CounterDataImageInitialize \
         SetConfig Start Stop DecodeData GetCounterDataInfo EvaluateToGpuValues Disable Deinitialize "
    );
    assert_eq!(count(&cupti, c"", 0, 0).0, Err(CounterError::ZeroRanges));
    assert_eq!(count(&cupti, c"ProfilerInitialize", 40, 1).0, Err(CounterError::Hypervisor));
    assert_eq!(count(&cupti, c"Enable", 35, 1).0, Err(CounterError::Restricted));
    let (values, calls) = count(&cupti, c"Start", 26, 1);
    assert_eq!(values, Err(CounterError::Busy));
    assert!(calls.ends_with("Start Disable Deinitialize "), "{calls}");
}

#[test]
fn a_library_without_the_range_profiler_is_called_old() {
    // SAFETY: libm is loaded already, and none of it is called.
    let made =
        unsafe { RangeProfiler::new(&Library::new("libm.so.6").unwrap(), ptr::null_mut(), 0) };
    assert_eq!(made.err(), Some(CounterError::OldCupti));
}
