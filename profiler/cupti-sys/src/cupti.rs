//! CUPTI's activity and callback interfaces.

use std::ffi::{c_char, c_void};

use crate::Handle;
use crate::driver::DevicePointer;

pub const ERROR_MULTIPLE_SUBSCRIBERS: i32 = 39;

pub const ACTIVITY_MEMCPY: u32 = 1;
pub const ACTIVITY_CONCURRENT_KERNEL: u32 = 10;
pub const ACTIVITY_MARKER: u32 = 12;

pub const MARKER_START: u32 = 2;
pub const MARKER_END: u32 = 4;

pub const COPY_TO_DEVICE: u8 = 1;
pub const COPY_TO_HOST: u8 = 2;

/// Also delivers records that are incomplete.
pub const FLUSH_FORCED: u32 = 1;

pub const DOMAIN_DRIVER: u32 = 1;
pub const DOMAIN_STATE: u32 = 6;
pub const STATE_FATAL_ERROR: u32 = 1;
pub const SITE_ENTER: u32 = 0;

/// The callback ids of driver functions.
pub mod call {
    pub const CTX_SYNCHRONIZE: u32 = 17;
    pub const MODULE_LOAD_DATA: u32 = 19;
    pub const MODULE_GET_FUNCTION: u32 = 23;
    pub const MEM_FREE_HOST: u32 = 38;
    pub const MEM_HOST_ALLOC: u32 = 39;
    pub const FUNC_GET_ATTRIBUTE: u32 = 85;
    pub const EVENT_SYNCHRONIZE: u32 = 121;
    pub const STREAM_SYNCHRONIZE: u32 = 126;
    pub const CTX_CREATE: u32 = 235;
    pub const MODULE_GET_GLOBAL: u32 = 241;
    pub const MEM_ALLOC: u32 = 243;
    pub const MEM_FREE: u32 = 245;
    pub const MEMCPY_TO_DEVICE: u32 = 276;
    pub const MEMCPY_TO_DEVICE_ASYNC: u32 = 277;
    pub const MEMCPY_TO_HOST: u32 = 278;
    pub const MEMCPY_TO_HOST_ASYNC: u32 = 279;
    pub const MEMCPY_ON_DEVICE: u32 = 280;
    pub const MEMCPY_ON_DEVICE_ASYNC: u32 = 281;
    pub const MEMCPY_2D: u32 = 287;
    pub const MEMCPY_2D_ASYNC: u32 = 289;
    pub const MEMCPY_3D: u32 = 290;
    pub const MEMCPY_3D_ASYNC: u32 = 291;
    pub const MEM_ALLOC_HOST: u32 = 294;
    pub const MEMCPY: u32 = 305;
    pub const MEMCPY_ASYNC: u32 = 306;
    pub const LAUNCH_KERNEL: u32 = 307;
    pub const CTX_DESTROY: u32 = 322;
    pub const MEM_ALLOC_MANAGED: u32 = 371;
    pub const LINK_ADD_DATA: u32 = 382;
    pub const OCCUPANCY_MAX_POTENTIAL_BLOCK_SIZE: u32 = 384;
    pub const PRIMARY_CTX_RETAIN: u32 = 386;
    pub const LAUNCH_KERNEL_PER_THREAD_STREAM: u32 = 442;
    pub const MEM_ALLOC_ASYNC: u32 = 598;
    pub const MEM_FREE_ASYNC: u32 = 600;
    pub const LAUNCH_KERNEL_EX: u32 = 652;
}

pub type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const CallbackData);
pub type BufferRequested = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type BufferCompleted = unsafe extern "C" fn(Handle, u32, *mut u8, usize, usize);

function_table! {
    /// `libcupti`.
    Cupti {
        fn cuptiGetResultString(i32, *mut *const c_char);
        fn cuptiGetVersion(*mut u32);
        fn cuptiGetTimestamp(*mut u64);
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
    _context_id: u32,
    _correlation_data: *mut u64,
    /// Shared with the record of the kernel or copy that the call starts.
    pub correlation: u32,
}

/// The start of what a callback of [`DOMAIN_STATE`] gets in place of [`CallbackData`].
#[repr(C)]
pub struct StateData {
    pub status: i32,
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
    _device_context: [u32; 2],
    pub stream: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub static_shared: u32,
    pub dynamic_shared: u32,
    pub local_per_thread: u32,
    _local_total: u32,
    pub correlation: u32,
    _grid_id: i64,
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
    _device_context: [u32; 2],
    pub stream: u32,
    pub correlation: u32,
}

/// The start of `CUpti_ActivityMarker2`.
#[repr(C)]
pub struct MarkerRecord {
    pub kind: u32,
    pub flags: u32,
    pub time: u64,
    pub id: u32,
    _object: [u32; 5],
    pub name: *const c_char,
}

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
pub struct MemcpyToDeviceParams {
    pub destination: DevicePointer,
    pub source: *const u8,
    pub bytes: usize,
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
