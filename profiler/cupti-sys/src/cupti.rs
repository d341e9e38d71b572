//! CUPTI's activity and callback interfaces.

use std::ffi::{c_char, c_void};

use crate::Handle;
use crate::driver::DevicePointer;

pub const ERROR_MULTIPLE_SUBSCRIBERS: i32 = 39;

pub const ACTIVITY_MEMCPY: u32 = 1;
pub const ACTIVITY_CONCURRENT_KERNEL: u32 = 10;

pub const COPY_TO_DEVICE: u8 = 1;
pub const COPY_TO_HOST: u8 = 2;

/// Also delivers records that are incomplete.
pub const FLUSH_FORCED: u32 = 1;

pub const DOMAIN_DRIVER: u32 = 1;
pub const SITE_ENTER: u32 = 0;

/// The callback ids of driver functions.
pub mod call {
    pub const MODULE_LOAD_DATA: u32 = 19;
    pub const MODULE_GET_FUNCTION: u32 = 23;
    pub const FUNC_GET_ATTRIBUTE: u32 = 85;
    pub const CTX_CREATE: u32 = 235;
    pub const MODULE_GET_GLOBAL: u32 = 241;
    pub const MEM_ALLOC: u32 = 243;
    pub const MEM_FREE: u32 = 245;
    pub const MEMCPY_TO_HOST: u32 = 278;
    pub const MEMCPY_TO_HOST_ASYNC: u32 = 279;
    pub const LAUNCH_KERNEL: u32 = 307;
    pub const CTX_DESTROY: u32 = 322;
    pub const MEM_ALLOC_MANAGED: u32 = 371;
    pub const LINK_ADD_DATA: u32 = 382;
    pub const OCCUPANCY_MAX_POTENTIAL_BLOCK_SIZE: u32 = 384;
    pub const PRIMARY_CTX_RETAIN: u32 = 386;
    pub const LAUNCH_KERNEL_PER_THREAD_STREAM: u32 = 442;
}

pub type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const CallbackData);
pub type BufferRequested = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type BufferCompleted = unsafe extern "C" fn(Handle, u32, *mut u8, usize, usize);

function_table! {
    /// `libcupti`.
    Cupti {
        fn cuptiGetResultString(i32, *mut *const c_char);
        fn cuptiSubscribe(*mut Handle, Callback, *mut c_void);
        fn cuptiEnableCallback(u32, Handle, u32, u32);
        fn cuptiActivityRegisterCallbacks(BufferRequested, BufferCompleted);
        fn cuptiActivityEnable(u32);
        fn cuptiActivityDisable(u32);
        fn cuptiActivityFlushAll(u32);
        fn cuptiActivityGetNextRecord(*mut u8, usize, *mut *const u32);
    }
}

#[repr(C)]
pub struct CallbackData {
    pub site: u32,
    pub function_name: *const c_char,
    /// One of the `…Params` below. The driver honours changes made on entry.
    pub params: *mut c_void,
    pub status: *const i32,
    pub symbol_name: *const c_char,
    pub context: Handle,
}

/// The start of `CUpti_ActivityKernel9`, to which later versions only append.
#[repr(C)]
pub struct KernelRecord {
    pub kind: u32,
    _cache: [u8; 2],
    pub registers: u16,
    _partitioned_cache: [u32; 2],
    pub start: u64,
    pub end: u64,
    _completed: u64,
    _device_context_stream: [u32; 3],
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub static_shared: u32,
    pub dynamic_shared: u32,
    pub local_per_thread: u32,
    _local_total_correlation_grid: [u32; 4],
    pub name: *const c_char,
}

/// The start of every `CUpti_ActivityMemcpy` version.
#[repr(C)]
pub struct CopyRecord {
    pub kind: u32,
    pub direction: u8,
    _memory_kinds_flags: [u8; 3],
    pub bytes: u64,
    pub start: u64,
    pub end: u64,
}

const _: () = {
    use std::mem::offset_of;
    assert!(offset_of!(KernelRecord, start) == 16 && offset_of!(KernelRecord, grid) == 52);
    assert!(offset_of!(KernelRecord, name) == 104 && offset_of!(CopyRecord, end) == 24);
};

#[repr(C)]
pub struct CtxDestroyParams {
    pub context: Handle,
}

#[repr(C)]
pub struct MemAllocParams {
    pub pointer: *const DevicePointer,
    pub bytes: usize,
}

#[repr(C)]
pub struct MemFreeParams {
    pub pointer: DevicePointer,
}

/// Also the start of the asynchronous form's.
#[repr(C)]
pub struct MemcpyToHostParams {
    pub destination: *mut u8,
    pub source: DevicePointer,
    pub bytes: usize,
}

#[repr(C)]
pub struct ModuleLoadDataParams {
    pub module: *mut Handle,
    pub image: *const c_void,
}

#[repr(C)]
pub struct ModuleGetFunctionParams {
    pub function: *const Handle,
    pub module: Handle,
    pub name: *const c_char,
}

#[repr(C)]
pub struct ModuleGetGlobalParams {
    pub pointer: *const DevicePointer,
    pub bytes: *const usize,
}

#[repr(C)]
pub struct FuncGetAttributeParams {
    pub value: *mut i32,
    pub attribute: i32,
    pub function: Handle,
}

#[repr(C)]
pub struct LinkAddDataParams {
    pub state: Handle,
    pub input: u32,
    pub data: *const u8,
    pub bytes: usize,
}

#[repr(C)]
pub struct OccupancyParams {
    pub grid: *mut i32,
    pub block: *mut i32,
    pub function: Handle,
}

#[repr(C)]
pub struct LaunchKernelParams {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}
