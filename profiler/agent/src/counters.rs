//! Keeps one Range Profiler for the launches whose counters acctune wants.

use std::sync::{Mutex, Once};

use acctune_counters::{METRICS, ONE_PASS, RangeProfiler, is_instrumented};
use acctune_wire::{FromAgent, Passes, Reading};
use cupti_sys::driver::DEVICE_L2_CACHE_SIZE;

use crate::compare::Element;
use crate::cuda::{Cuda, Object, Result};
use crate::threads::background;
use crate::{Agent, ceilings, channel, lock, tools};

/// What a profiler was made for. Given a second configuration, CUPTI counts nothing.
type Purpose = (Object, Passes);

/// Dropped only while its context still lives.
static PROFILER: Mutex<Option<(Purpose, Result<RangeProfiler>)>> = Mutex::new(None);

/// Loads the counters' library in the background, once and if they will be read. While the program
/// starts, that would hold up the driver, which loads libraries of its own.
pub fn preload(agent: &'static Agent) {
    static LOADED: Once = Once::new();
    if agent.setup.expects_counters {
        LOADED.call_once(|| background(|| acctune_counters::preload(&agent.cupti.library)));
    }
}

/// Sends the device's ceilings, once and if they are wanted. That empties the caches, so it must
/// not come just before a reading of one pass.
pub fn measure_ceilings(agent: &'static Agent) {
    static CEILINGS: Once = Once::new();
    CEILINGS.call_once(|| {
        let measured = agent.setup.ceilings.then(|| ceilings::measure(Cuda(&agent.driver)));
        if let Some(Ok(ceilings)) = measured {
            channel::tell(&FromAgent::Ceilings(ceilings));
        }
    });
}

pub fn begin(agent: &'static Agent, context: Object, passes: Passes) -> Result<()> {
    let metrics = match passes {
        Passes::One => ONE_PASS.to_vec(),
        Passes::Few => METRICS.iter().copied().filter(|it| !is_instrumented(it)).collect(),
        Passes::All => METRICS.to_vec(),
    };
    let mut slot = lock(&PROFILER);
    slot.take_if(|(purpose, _)| *purpose != (context, passes));
    let enable = || {
        let (cupti, device) = (&agent.cupti.library, Cuda(&agent.driver).device()? as usize);
        // SAFETY: the library is CUPTI and stays loaded, and the context is the launch's.
        unsafe { RangeProfiler::with_metrics(cupti, context.handle(), device, &metrics) }
            .map_err(|error| error.to_string())
    };
    let (_, profiler) = slot.get_or_insert_with(|| ((context, passes), enable()));
    let profiler = profiler.as_mut().map_err(|error| error.clone())?;
    if agent.setup.cold_caches && passes == Passes::One {
        empty_l2(Cuda(&agent.driver))?;
    }
    profiler.begin().map_err(|error| error.to_string())
}

/// Reads a buffer several times its size, which leaves no line dirty either.
fn empty_l2(cuda: Cuda) -> Result<()> {
    let bytes = 5 * u64::from(cuda.device_attribute(DEVICE_L2_CACHE_SIZE)?);
    let buffer = cuda.allocate(bytes)?;
    cuda.fill(buffer.start, 0, bytes)?;
    let values = (Element::Double, buffer.start + 8, bytes / 8 - 1);
    tools::largest_below(cuda, values, f64::INFINITY, buffer.start).map(drop)
}

/// Call after a launch for which `begin` succeeded.
pub fn end() -> Result<Reading> {
    let Some((_, Ok(profiler))) = &mut *lock(&PROFILER) else {
        return Err("no counters were begun".into());
    };
    let values = profiler.end().map_err(|error| error.to_string())?;
    Ok(values.into_iter().map(|(metric, value)| (metric.to_owned(), value)).collect())
}

pub fn release() {
    *lock(&PROFILER) = None;
}
