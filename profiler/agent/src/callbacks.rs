//! Receives the program's driver calls from CUPTI, and hands each to its module.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use acctune_wire::{Problem, Setup};
use cupti_sys::Handle;
use cupti_sys::cupti::{self, CallbackData, Cupti, call};
use cupti_sys::driver::{FUNCTION_MAX_THREADS_PER_BLOCK, JIT_INPUT_PTX};

use crate::cuda::{self, Cuda};
use crate::{
    Agent, activity, blocks, calls, contained, counters, events, launches, linker, pinning, reads,
    tools, uploads,
};

const ALWAYS: &[u32] = &[
    call::LINK_ADD_DATA,
    call::MODULE_LOAD_DATA,
    call::MODULE_GET_FUNCTION,
    call::CTX_CREATE,
    call::PRIMARY_CTX_RETAIN,
    call::CTX_DESTROY,
    call::MEM_ALLOC,
    call::MEM_ALLOC_MANAGED,
    call::MEM_FREE,
    call::MODULE_GET_GLOBAL,
];
const LAUNCHES: &[u32] = &[call::LAUNCH_KERNEL, call::LAUNCH_KERNEL_PER_THREAD_STREAM];
const REPLAY: &[u32] = &[
    call::MEMCPY_TO_DEVICE,
    call::MEMCPY_TO_DEVICE_ASYNC,
    call::MEMCPY_TO_HOST,
    call::MEMCPY_TO_HOST_ASYNC,
    call::FUNC_GET_ATTRIBUTE,
    call::OCCUPANCY_MAX_POTENTIAL_BLOCK_SIZE,
];

/// No CUDA device takes larger blocks.
const MOST_THREADS: i32 = 1024;

static SUBSCRIBER: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

pub fn subscribe(cupti: &Cupti) -> Result<Handle, Problem> {
    let mut subscriber = std::ptr::null_mut();
    // SAFETY: the callback has the signature that CUPTI expects, and uses no user data.
    match unsafe { (cupti.cuptiSubscribe)(&mut subscriber, callback, std::ptr::null_mut()) } {
        0 => Ok(subscriber),
        cupti::ERROR_MULTIPLE_SUBSCRIBERS => Err(Problem::OtherSubscriber),
        status => Err(Problem::Refused { status }),
    }
}

pub fn steers_launches(setup: &Setup) -> bool {
    !setup.stops.is_empty() || !setup.counted.is_empty() || setup.reads.is_some()
}

/// A run that is only timed hears of no launch or copy, which keeps it cheap.
pub fn enable(agent: &Agent, subscriber: Handle) {
    SUBSCRIBER.store(subscriber, Ordering::Relaxed);
    let setup = &agent.setup;
    let groups =
        [(true, ALWAYS), (steers_launches(setup), LAUNCHES), (!setup.stops.is_empty(), REPLAY)];
    let timed = calls::TIMED.map(|(_, ids)| (setup.detailed.is_some(), ids));
    // SAFETY: the subscriber is ours.
    let enable =
        |domain, id| unsafe { (agent.cupti.cuptiEnableCallback)(1, subscriber, domain, id) };
    for (_, ids) in groups.into_iter().chain(timed).filter(|(wanted, _)| *wanted) {
        ids.iter().for_each(|&id| activity::require(enable(cupti::DOMAIN_DRIVER, id)));
    }
    // CUPTI before 12.3 has no such callback.
    enable(cupti::DOMAIN_STATE, cupti::STATE_FATAL_ERROR);
}

/// Switches the calls that a detailed run times on or off.
pub fn hear_timed_calls(agent: &Agent, on: bool) {
    let subscriber = SUBSCRIBER.load(Ordering::Relaxed);
    for &id in calls::TIMED.iter().flat_map(|(_, ids)| *ids) {
        // SAFETY: the subscriber is ours.
        activity::require(unsafe {
            (agent.cupti.cuptiEnableCallback)(on.into(), subscriber, cupti::DOMAIN_DRIVER, id)
        });
    }
}

unsafe extern "C" fn callback(_: *mut c_void, domain: u32, id: u32, data: *const CallbackData) {
    contained(|| {
        let Some(agent) = crate::agent() else { return };
        if domain == cupti::DOMAIN_STATE {
            // SAFETY: this domain passes its own kind of data.
            activity::require(unsafe { (*data.cast::<cupti::StateData>()).status });
        }
        if domain != cupti::DOMAIN_DRIVER || cuda::inside() {
            return;
        }
        let detailed = agent.setup.detailed.is_some();
        // SAFETY: CUPTI passes the data of the call that `id` names, valid until we return.
        cuda::as_agent(|| unsafe {
            let data = &*data;
            if data.site == cupti::SITE_ENTER {
                entering(agent, id, data);
                if detailed {
                    calls::entering(agent);
                }
                return;
            }
            if detailed {
                calls::left(agent, id, data);
            }
            if LAUNCHES.contains(&id) {
                launches::launched(agent);
            } else if *data.status == 0 {
                succeeded(agent, id, data);
            }
        });
    });
}

/// # Safety
/// `T` must be the layout of the parameters of the call that `data` describes.
unsafe fn params<'a, T>(data: &CallbackData) -> &'a mut T {
    // SAFETY: the driver does not look at them while a callback runs.
    unsafe { &mut *data.params.cast() }
}

/// # Safety
/// `data` must describe the entry to the driver call `id`.
unsafe fn entering(agent: &'static Agent, id: u32, data: &CallbackData) {
    let cuda = Cuda(&agent.driver);
    // SAFETY: each arm reads its own call's parameters, whose pointers the driver is about to use
    // in the same way.
    unsafe {
        match id {
            call::LINK_ADD_DATA => {
                let params = params::<cupti::LinkAddDataParams>(data);
                if params.input == JIT_INPUT_PTX
                    && linker::collect(std::slice::from_raw_parts(params.data, params.bytes))
                    && linker::withholds(&agent.setup)
                {
                    params.data = linker::EMPTY_PTX.as_ptr().cast();
                    params.bytes = linker::EMPTY_PTX.count_bytes() + 1;
                }
            }
            call::MODULE_LOAD_DATA => {
                if let Some(image) = linker::image_to_load(cuda, &agent.setup) {
                    params::<cupti::ModuleLoadDataParams>(data).image = image;
                }
            }
            call::MEM_FREE => blocks::remove(params::<cupti::MemFreeParams>(data).pointer),
            call::MEMCPY_TO_DEVICE | call::MEMCPY_TO_DEVICE_ASYNC => {
                let params = params::<cupti::MemcpyToDeviceParams>(data);
                let may_pin = id == call::MEMCPY_TO_DEVICE && launches::replays_gccs();
                let host = params.source as usize..params.source as usize + params.bytes;
                if may_pin && uploads::stand_in(cuda, host, params.destination) {
                    params.bytes = 0;
                } else {
                    pinning::before_copy(cuda, params.source as usize, params.bytes, may_pin);
                }
            }
            call::MEMCPY_TO_HOST | call::MEMCPY_TO_HOST_ASYNC => {
                let params = params::<cupti::MemcpyToHostParams>(data);
                let may_pin = id == call::MEMCPY_TO_HOST && launches::replays_gccs();
                pinning::before_copy(cuda, params.destination as usize, params.bytes, may_pin);
                if !events::downloading() {
                    launches::copying_to_host(params.destination as usize, params.bytes);
                }
            }
            call::OCCUPANCY_MAX_POTENTIAL_BLOCK_SIZE => {
                let params = params::<cupti::OccupancyParams>(data);
                params.function = launches::stand_in(cuda, params.function.into()).handle();
            }
            _ if LAUNCHES.contains(&id) && steers_launches(&agent.setup) => {
                launches::launching(agent, data.context.into(), params(data));
            }
            call::CTX_DESTROY => {
                let _ = cuda.synchronize();
                activity::flush(agent);
                counters::release();
                let context = params::<cupti::CtxDestroyParams>(data).context.into();
                tools::forget(context);
                reads::forget(context);
                blocks::clear(context);
            }
            _ => {}
        }
    }
}

/// # Safety
/// `data` must describe the successful return from the driver call `id`.
unsafe fn succeeded(agent: &'static Agent, id: u32, data: &CallbackData) {
    let cuda = Cuda(&agent.driver);
    // SAFETY: each arm reads its own call's parameters, and results that the driver has written.
    unsafe {
        match id {
            call::CTX_CREATE | call::PRIMARY_CTX_RETAIN => {
                activity::still_starting(agent);
                if !agent.setup.stops.is_empty() {
                    tools::compile_meanwhile(cuda);
                }
            }
            call::MODULE_LOAD_DATA => {
                linker::loaded(cuda);
                activity::still_starting(agent);
            }
            call::MODULE_GET_FUNCTION => {
                let params = params::<cupti::ModuleGetFunctionParams>(data);
                let name = CStr::from_ptr(params.name).to_string_lossy();
                launches::name(cuda, (*params.function).into(), &name);
            }
            call::MODULE_GET_GLOBAL => {
                let params = params::<cupti::ModuleGetGlobalParams>(data);
                if let (Some(start), Some(bytes)) = (params.pointer.as_ref(), params.bytes.as_ref())
                {
                    blocks::add(data.context.into(), *start, *bytes as u64, false);
                }
            }
            call::MEM_ALLOC => {
                let params = params::<cupti::MemAllocParams>(data);
                let (start, bytes, is_pool) =
                    (*params.pointer, params.bytes as u64, events::at_work());
                blocks::add(data.context.into(), start, bytes, is_pool);
                launches::allocated(cuda, start, bytes);
            }
            call::MEMCPY_TO_DEVICE if launches::replays_gccs() => {
                let params = params::<cupti::MemcpyToDeviceParams>(data);
                let host = params.source as usize..params.source as usize + params.bytes;
                uploads::keep(cuda, host, params.destination);
            }
            call::MEM_ALLOC_MANAGED => blocks::note_managed(),
            call::FUNC_GET_ATTRIBUTE => {
                // libgomp ends the program when a block is too large for its kernel. Told that
                // nothing is, it goes on to the launch, where such a variant is skipped.
                let params = params::<cupti::FuncGetAttributeParams>(data);
                if params.attribute == FUNCTION_MAX_THREADS_PER_BLOCK
                    && launches::is_gccs(params.function.into())
                {
                    *params.value = MOST_THREADS;
                }
            }
            _ => {}
        }
    }
}
