//! The agent's own use of the driver, which its callbacks must not take for the program's.

use std::cell::Cell;

use cupti_sys::driver::{DevicePointer, Driver, MEMORY_TYPE_DEVICE, POINTER_MEMORY_TYPE};
use cupti_sys::{Handle, Status};

/// Failures are only ever reported to acctune, so they are text.
pub type Result<T> = std::result::Result<T, String>;

thread_local! {
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is running the agent's own code.
pub fn inside() -> bool {
    INSIDE.get()
}

pub fn as_agent<T>(work: impl FnOnce() -> T) -> T {
    let before = INSIDE.replace(true);
    let result = work();
    INSIDE.set(before);
    result
}

/// Safe calls on the current context. A bad device address is an error, not undefined behaviour.
#[derive(Clone, Copy)]
pub struct Cuda(pub &'static Driver);

impl Cuda {
    pub fn check(self, status: Status) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.0.describe(status)) }
    }

    pub fn synchronize(self) -> Result<()> {
        // SAFETY: takes no arguments.
        self.check(unsafe { (self.0.cuCtxSynchronize)() })
    }

    pub fn allocate(self, bytes: u64) -> Result<Buffer> {
        let mut start = 0;
        // SAFETY: `start` is valid for the write.
        self.check(unsafe { (self.0.cuMemAlloc_v2)(&mut start, bytes.max(1) as usize) })?;
        Ok(Buffer { cuda: self, start })
    }

    pub fn free_bytes(self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are valid for the writes.
        self.check(unsafe { (self.0.cuMemGetInfo_v2)(&mut free, &mut total) })?;
        Ok(free)
    }

    pub fn fill(self, start: DevicePointer, byte: u8, bytes: u64) -> Result<()> {
        // SAFETY: touches device memory only.
        self.check(unsafe { (self.0.cuMemsetD8_v2)(start, byte, bytes as usize) })
    }

    pub fn copy(self, to: DevicePointer, from: DevicePointer, bytes: u64) -> Result<()> {
        // SAFETY: touches device memory only.
        self.check(unsafe { (self.0.cuMemcpyDtoD_v2)(to, from, bytes as usize) })
    }

    pub fn read(self, from: DevicePointer, bytes: usize) -> Result<Vec<u8>> {
        let mut data = vec![0; bytes];
        if bytes == 0 {
            return Ok(data);
        }
        // SAFETY: `data` has room for the copy, which is over when the call returns.
        self.check(unsafe { (self.0.cuMemcpyDtoH_v2)(data.as_mut_ptr().cast(), from, bytes) })?;
        Ok(data)
    }

    pub fn write(self, to: DevicePointer, words: &[u64]) -> Result<()> {
        // SAFETY: the driver has taken the words when the call returns.
        self.check(unsafe { (self.0.cuMemcpyHtoD_v2)(to, words.as_ptr().cast(), 8 * words.len()) })
    }

    pub fn pin(self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the driver only locks the pages, and refuses any that are not mapped.
        self.check(unsafe { (self.0.cuMemHostRegister_v2)(address as _, bytes, 0) })
    }

    pub fn unpin(self, address: usize) {
        // SAFETY: the address is only looked up.
        unsafe { (self.0.cuMemHostUnregister)(address as _) };
    }

    pub fn is_device_memory(self, address: DevicePointer) -> bool {
        let mut kind = 0u32;
        // SAFETY: `kind` has this attribute's type, and the address is only looked up.
        let status = unsafe {
            (self.0.cuPointerGetAttribute)((&raw mut kind).cast(), POINTER_MEMORY_TYPE, address)
        };
        status == 0 && kind == MEMORY_TYPE_DEVICE
    }

    pub fn function(self, module: Object, name: &str) -> Result<Object> {
        let name = std::ffi::CString::new(name).map_err(|error| error.to_string())?;
        let mut function = std::ptr::null_mut();
        // SAFETY: the module came from the driver, and the name is a C string.
        self.check(unsafe {
            (self.0.cuModuleGetFunction)(&mut function, module.handle(), name.as_ptr())
        })?;
        Ok(function.into())
    }

    pub fn attribute(self, function: Object, attribute: i32) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the function came from the driver.
        self.check(unsafe {
            (self.0.cuFuncGetAttribute)(&mut value, attribute, function.handle())
        })?;
        Ok(value as u32)
    }

    pub fn context(self) -> Result<Object> {
        let mut context = std::ptr::null_mut();
        // SAFETY: `context` is valid for the write.
        self.check(unsafe { (self.0.cuCtxGetCurrent)(&mut context) })?;
        Ok(context.into())
    }

    pub fn use_context(self, context: Object) -> Result<()> {
        // SAFETY: the context came from the driver, which refuses one that is gone.
        self.check(unsafe { (self.0.cuCtxSetCurrent)(context.handle()) })
    }

    /// The current context's device.
    pub fn device(self) -> Result<i32> {
        let mut device = 0;
        // SAFETY: `device` is valid for the write.
        self.check(unsafe { (self.0.cuCtxGetDevice)(&mut device) })?;
        Ok(device)
    }

    pub fn device_attribute(self, attribute: i32) -> Result<u32> {
        let (device, mut value) = (self.device()?, 0);
        // SAFETY: `value` is valid for the write.
        self.check(unsafe { (self.0.cuDeviceGetAttribute)(&mut value, attribute, device) })?;
        Ok(value as u32)
    }
}

/// A handle that the driver gave out, in a form that threads may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object(usize);

impl Object {
    pub fn handle(self) -> Handle {
        self.0 as Handle
    }
}

impl From<Handle> for Object {
    fn from(handle: Handle) -> Self {
        Self(handle as usize)
    }
}

/// Device memory of the agent's own.
pub struct Buffer {
    cuda: Cuda,
    pub start: DevicePointer,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: we allocated it, and free it once.
        as_agent(|| unsafe { (self.cuda.0.cuMemFree_v2)(self.start) });
    }
}
