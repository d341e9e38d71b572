//! Receives the program's driver calls from CUPTI, and hands each to its module.

use std::ffi::{CStr, c_void};

use acctune_wire::Problem;
use cupti_sys::Handle;
use cupti_sys::cupti::{self, CallbackData, Cupti, call};
use cupti_sys::driver::{FUNCTION_MAX_THREADS_PER_BLOCK, JIT_INPUT_PTX};

use crate::cuda::{self, Cuda};
use crate::{Agent, activity, blocks, contained, counters, events, launches, linker, tools};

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
    call::MEMCPY_TO_HOST,
    call::MEMCPY_TO_HOST_ASYNC,
    call::FUNC_GET_ATTRIBUTE,
    call::OCCUPANCY_MAX_POTENTIAL_BLOCK_SIZE,
];

/// No CUDA device takes larger blocks.
const MOST_THREADS: i32 = 1024;

pub fn subscribe(cupti: &Cupti) -> Result<Handle, Problem> {
    let mut subscriber = std::ptr::null_mut();
    // SAFETY: the callback has the signature that CUPTI expects, and uses no user data.
    match unsafe { (cupti.cuptiSubscribe)(&mut subscriber, callback, std::ptr::null_mut()) } {
        0 => Ok(subscriber),
        cupti::ERROR_MULTIPLE_SUBSCRIBERS => Err(Problem::OtherSubscriber),
        status => Err(Problem::Refused { status }),
    }
}

/// A run that is only timed hears of no launch or copy, which keeps it cheap.
pub fn enable(agent: &Agent, subscriber: Handle) {
    let replays = !agent.setup.stops.is_empty();
    let groups =
        [(true, ALWAYS), (replays || !agent.setup.counted.is_empty(), LAUNCHES), (replays, REPLAY)];
    for &id in groups.iter().filter(|(wanted, _)| *wanted).flat_map(|(_, ids)| *ids) {
        // SAFETY: the subscriber is ours.
        unsafe { (agent.cupti.cuptiEnableCallback)(1, subscriber, cupti::DOMAIN_DRIVER, id) };
    }
}

unsafe extern "C" fn callback(_: *mut c_void, domain: u32, id: u32, data: *const CallbackData) {
    if domain != cupti::DOMAIN_DRIVER || cuda::inside() {
        return;
    }
    contained(|| {
        let Some(agent) = crate::agent() else { return };
        // SAFETY: CUPTI passes the data of the call that `id` names, valid until we return.
        cuda::as_agent(|| unsafe {
            let data = &*data;
            if data.site == cupti::SITE_ENTER {
                entering(agent, id, data);
            } else if LAUNCHES.contains(&id) {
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
                    && agent.setup.assembles
                {
                    params.data = linker::EMPTY_PTX.as_ptr().cast();
                    params.bytes = linker::EMPTY_PTX.count_bytes() + 1;
                }
            }
            call::MODULE_LOAD_DATA => {
                if let Some(image) = linker::image_to_load(cuda, agent.setup.assembles) {
                    params::<cupti::ModuleLoadDataParams>(data).image = image;
                }
            }
            call::MEM_FREE => blocks::remove(params::<cupti::MemFreeParams>(data).pointer),
            call::MEMCPY_TO_HOST | call::MEMCPY_TO_HOST_ASYNC if !events::downloading() => {
                let params = params::<cupti::MemcpyToHostParams>(data);
                launches::copying_to_host(params.destination as usize, params.bytes);
            }
            call::OCCUPANCY_MAX_POTENTIAL_BLOCK_SIZE => {
                let params = params::<cupti::OccupancyParams>(data);
                params.function = launches::stand_in(cuda, params.function.into()).handle();
            }
            call::LAUNCH_KERNEL | call::LAUNCH_KERNEL_PER_THREAD_STREAM => {
                launches::launching(agent, data.context.into(), params(data));
            }
            call::CTX_DESTROY => {
                let _ = cuda.synchronize();
                activity::flush(agent);
                counters::release();
                let context = params::<cupti::CtxDestroyParams>(data).context.into();
                tools::forget(context);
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
            call::CTX_CREATE | call::PRIMARY_CTX_RETAIN => activity::still_starting(agent),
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
                    blocks::add(data.context.into(), *start, *bytes as u64);
                }
            }
            call::MEM_ALLOC => {
                let params = params::<cupti::MemAllocParams>(data);
                blocks::add(data.context.into(), *params.pointer, params.bytes as u64);
                launches::allocated(cuda, *params.pointer, params.bytes as u64);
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
