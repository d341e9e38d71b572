//! Asks the CUDA driver which GPUs there are.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use cupti_sys::driver::{self, Driver};
use serde::{Deserialize, Serialize};

use crate::Limits;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    pub name: String,
    /// As `CUDA_VISIBLE_DEVICES` takes it.
    pub uuid: String,
    pub compute_capability: (u32, u32),
    pub multiprocessors: u32,
    pub memory_bytes: u64,
    pub limits: Limits,
    /// The driver's CUDA version.
    pub cuda: (u32, u32),
    /// The driver's own version.
    pub driver: Option<String>,
    /// It is in exclusive-process mode, and so takes one context at a time.
    #[serde(default)]
    pub exclusive: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GpuError {
    #[error(
        "no NVIDIA driver was found (libcuda.so.1). Run on a machine with an NVIDIA GPU, or pass \
         `--device host` to check variants on the CPU"
    )]
    NoDriver,
    #[error(
        "the NVIDIA driver sees no GPU. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, ask your \
         cluster for a GPU node, or pass `--device host` to check variants on the CPU"
    )]
    NoDevice,
    #[error("the NVIDIA driver does not start: {0}. Check `nvidia-smi`")]
    Driver(String),
}

/// The visible GPUs; never none. This starts the driver but makes no context.
pub fn find_gpus() -> Result<Vec<Gpu>, GpuError> {
    static DRIVER: OnceLock<Option<Driver>> = OnceLock::new();
    // SAFETY: this is the driver's own name, and the library is never unloaded.
    let driver = DRIVER.get_or_init(|| unsafe { Driver::open(driver::LIBRARY.as_ref()) }.ok());
    let driver = driver.as_ref().ok_or(GpuError::NoDriver)?;
    let mut count = 0;
    // SAFETY: `count` is valid for the write.
    unsafe {
        check(driver, (driver.cuInit)(0))?;
        check(driver, (driver.cuDeviceGetCount)(&mut count))?;
    }
    if count == 0 {
        return Err(GpuError::NoDevice);
    }
    (0..count).map(|ordinal| describe(driver, ordinal)).collect()
}

fn check(driver: &Driver, status: i32) -> Result<(), GpuError> {
    match status {
        0 => Ok(()),
        driver::ERROR_NO_DEVICE => Err(GpuError::NoDevice),
        _ => Err(GpuError::Driver(driver.describe(status))),
    }
}

fn describe(driver: &Driver, ordinal: i32) -> Result<Gpu, GpuError> {
    let (mut device, mut cuda, mut memory) = (0, 0, 0);
    let (mut name, mut uuid) = ([0u8; 256], [0u8; 16]);
    // SAFETY: each pointer is valid for what its call writes.
    unsafe {
        check(driver, (driver.cuDeviceGet)(&mut device, ordinal))?;
        check(driver, (driver.cuDriverGetVersion)(&mut cuda))?;
        check(driver, (driver.cuDeviceGetName)(name.as_mut_ptr().cast(), 255, device))?;
        check(driver, (driver.cuDeviceGetUuid)(&mut uuid, device))?;
        check(driver, (driver.cuDeviceTotalMem_v2)(&mut memory, device))?;
    }
    let attribute = |attribute| {
        let mut value = 0;
        // SAFETY: `value` is valid for the write.
        check(driver, unsafe { (driver.cuDeviceGetAttribute)(&mut value, attribute, device) })?;
        Ok(value as u32)
    };
    let hex = |range: std::ops::Range<usize>| -> String {
        uuid[range].iter().map(|byte| format!("{byte:02x}")).collect()
    };
    Ok(Gpu {
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
        uuid: format!("GPU-{}", [0..4, 4..6, 6..8, 8..10, 10..16].map(hex).join("-")),
        compute_capability: (
            attribute(driver::DEVICE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(driver::DEVICE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        multiprocessors: attribute(driver::DEVICE_MULTIPROCESSOR_COUNT)?,
        memory_bytes: memory as u64,
        limits: Limits {
            threads_per_block: attribute(driver::DEVICE_MAX_THREADS_PER_BLOCK)?,
            threads: attribute(driver::DEVICE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            blocks: attribute(driver::DEVICE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            registers: attribute(driver::DEVICE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
            shared_bytes: attribute(driver::DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            reserved_shared_bytes: attribute(driver::DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK)?,
        },
        cuda: (cuda as u32 / 1000, cuda as u32 % 1000 / 10),
        driver: driver_version(),
        exclusive: attribute(driver::DEVICE_COMPUTE_MODE)? != 0,
    })
}

fn driver_version() -> Option<String> {
    let text = std::fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    let is_version =
        |word: &&str| word.contains('.') && word.split('.').all(|n| n.parse::<u32>().is_ok());
    text.split_whitespace().find(is_version).map(str::to_owned)
}

/// How many processes hold a context on the GPU, if NVIDIA's management library will say.
pub fn other_users(gpu: &Gpu) -> Option<u32> {
    const INSUFFICIENT_SIZE: i32 = 7;
    type Device = *mut c_void;
    static NVML: OnceLock<Option<libloading::Library>> = OnceLock::new();
    let uuid = std::ffi::CString::new(gpu.uuid.as_str()).ok()?;
    let (mut device, mut count) = (std::ptr::null_mut(), 0);
    // SAFETY: this is NVML's own name, it is never unloaded, and these are its signatures. With a
    // count of 0 it writes no list.
    unsafe {
        let nvml =
            NVML.get_or_init(|| libloading::Library::new("libnvidia-ml.so.1").ok()).as_ref()?;
        let start = nvml.get::<extern "C" fn() -> i32>(b"nvmlInit_v2\0").ok()?;
        let find = nvml
            .get::<extern "C" fn(*const std::ffi::c_char, *mut Device) -> i32>(
                b"nvmlDeviceGetHandleByUUID\0",
            )
            .ok()?;
        let list = nvml
            .get::<extern "C" fn(Device, *mut u32, *mut c_void) -> i32>(
                b"nvmlDeviceGetComputeRunningProcesses_v3\0",
            )
            .ok()?;
        (start() == 0
            && find(uuid.as_ptr(), &mut device) == 0
            && matches!(list(device, &mut count, std::ptr::null_mut()), 0 | INSUFFICIENT_SIZE))
        .then_some(count)
    }
}
