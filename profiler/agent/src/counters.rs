//! Keeps one Range Profiler for the launches whose counters acctune wants.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Once;

use acctune_counters::RangeProfiler;
use acctune_wire::{FromAgent, Reading};

use crate::cuda::{Cuda, Object, Result};
use crate::{Agent, ceilings, channel};

thread_local! {
    // Dropped only by `release`: when a thread ends, the context may be gone.
    static PROFILER: ManuallyDrop<RefCell<Option<Result<RangeProfiler>>>> = ManuallyDrop::default();
}

fn with_profiler<T>(work: impl FnOnce(&mut Option<Result<RangeProfiler>>) -> T) -> T {
    PROFILER.with(|profiler| work(&mut profiler.borrow_mut()))
}

pub fn begin(agent: &'static Agent, context: Object) -> Result<()> {
    let cuda = Cuda(&agent.driver);
    static CEILINGS: Once = Once::new();
    CEILINGS.call_once(|| {
        if let Some(Ok(ceilings)) = agent.setup.ceilings.then(|| ceilings::measure(cuda)) {
            channel::tell(&FromAgent::Ceilings(ceilings));
        }
    });
    with_profiler(|profiler| {
        let profiler = profiler.get_or_insert_with(|| {
            let device = cuda.device()? as usize;
            // SAFETY: the library is CUPTI and stays loaded, and the context is the launch's.
            unsafe { RangeProfiler::new(&agent.cupti.library, context.handle(), device) }
                .map_err(|error| error.to_string())
        });
        profiler.as_mut().map_err(|error| error.clone())?.begin().map_err(|error| error.to_string())
    })
}

/// Call after a launch for which `begin` succeeded.
pub fn end() -> Result<Reading> {
    with_profiler(|profiler| {
        let Some(Ok(profiler)) = profiler else { return Err("no counters were begun".into()) };
        let values = profiler.end().map_err(|error| error.to_string())?;
        let finite = values.into_iter().filter(|(_, value)| value.is_finite());
        Ok(finite.map(|(metric, value)| (metric.to_owned(), value)).collect())
    })
}

pub fn release() {
    with_profiler(|profiler| *profiler = None);
}
