//! The CUDA driver's functions and constants.

use std::ffi::{c_char, c_void};

use crate::Handle;

/// An address in device memory.
pub type DevicePointer = u64;

pub const LIBRARY: &str = "libcuda.so.1";

pub const JIT_MAX_REGISTERS: u32 = 0;

pub const JIT_INPUT_CUBIN: u32 = 0;
pub const JIT_INPUT_PTX: u32 = 1;

pub const FUNCTION_MAX_THREADS_PER_BLOCK: i32 = 0;
pub const FUNCTION_LOCAL_SIZE_BYTES: i32 = 3;

pub const DEVICE_MULTIPROCESSOR_COUNT: i32 = 16;
pub const DEVICE_L2_CACHE_SIZE: i32 = 38;

pub const POINTER_MEMORY_TYPE: i32 = 2;
pub const MEMORY_TYPE_DEVICE: u32 = 2;

function_table! {
    /// `libcuda`.
    Driver {
        fn cuGetErrorString(i32, *mut *const c_char);
        fn cuDeviceGetAttribute(*mut i32, i32, i32);
        fn cuCtxGetCurrent(*mut Handle);
        fn cuCtxSetCurrent(Handle);
        fn cuCtxGetDevice(*mut i32);
        fn cuCtxSynchronize();
        fn cuMemAlloc_v2(*mut DevicePointer, usize);
        fn cuMemFree_v2(DevicePointer);
        fn cuMemGetInfo_v2(*mut usize, *mut usize);
        fn cuMemHostRegister_v2(*mut c_void, usize, u32);
        fn cuMemHostUnregister(*mut c_void);
        fn cuPointerGetAttribute(*mut c_void, i32, DevicePointer);
        fn cuMemsetD8_v2(DevicePointer, u8, usize);
        fn cuMemcpyDtoD_v2(DevicePointer, DevicePointer, usize);
        fn cuMemcpyDtoH_v2(*mut c_void, DevicePointer, usize);
        fn cuMemcpyHtoD_v2(DevicePointer, *const c_void, usize);
        fn cuLinkCreate_v2(u32, *mut u32, *mut *mut c_void, *mut Handle);
        fn cuLinkAddData_v2(
            Handle, u32, *const c_void, usize, *const c_char, u32, *mut u32, *mut *mut c_void
        );
        fn cuLinkComplete(Handle, *mut *mut c_void, *mut usize);
        fn cuLinkDestroy(Handle);
        fn cuModuleLoadData(*mut Handle, *const c_void);
        fn cuModuleGetFunction(*mut Handle, Handle, *const c_char);
        fn cuFuncGetAttribute(*mut i32, i32, Handle);
        fn cuLaunchKernel(
            Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut *mut c_void
        );
        fn cuEventCreate(*mut Handle, u32);
        fn cuEventRecord(Handle, Handle);
        fn cuEventElapsedTime(*mut f32, Handle, Handle);
        fn cuEventDestroy_v2(Handle);
    }
}

impl Driver {
    /// The driver's words for a status code.
    pub fn describe(&self, status: crate::Status) -> String {
        let mut text = std::ptr::null();
        // SAFETY: on success the driver points `text` at a static C string.
        unsafe {
            if (self.cuGetErrorString)(status, &mut text) == 0 && !text.is_null() {
                return std::ffi::CStr::from_ptr(text).to_string_lossy().into_owned();
            }
        }
        format!("CUDA error {status}")
    }
}
