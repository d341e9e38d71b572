//! Asks the CUDA driver which GPUs there are, through cudarc.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;

use cudarc::driver::result::{self, DriverError, device};
use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::{self, CUresult};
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

impl Gpu {
    /// The newest CUDA whose tools work with both the driver and the device. CUDA 13 dropped Volta
    /// and all before it.
    pub fn newest_cuda(&self) -> (u32, u32) {
        if self.compute_capability < (7, 5) { self.cuda.min((12, 9)) } else { self.cuda }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GpuError {
    #[error(
        "no NVIDIA driver was found (libcuda.so.1). Run on a machine with an NVIDIA GPU, or tune with \
         `--device host` to check variants on the CPU"
    )]
    NoDriver,
    #[error(
        "the NVIDIA driver sees no GPU. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, ask your \
         cluster for a GPU node, or tune with `--device host` to check variants on the CPU"
    )]
    NoDevice,
    #[error(
        "the libcuda.so on the library path is the CUDA toolkit's stub, and no driver. Take its \
         `stubs` folder out of LD_LIBRARY_PATH"
    )]
    Stub,
    #[error("the NVIDIA driver does not start: {0}. Check `nvidia-smi`")]
    Driver(String),
}

impl From<DriverError> for GpuError {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_NO_DEVICE => Self::NoDevice,
            CUresult::CUDA_ERROR_STUB_LIBRARY => Self::Stub,
            status => Self::Driver(match error.error_string() {
                Ok(words) => words.to_string_lossy().into(),
                Err(_) => format!("CUDA error {}", status as u32),
            }),
        }
    }
}

/// The visible GPUs; never none. This starts the driver but makes no context.
pub fn find_gpus() -> Result<Vec<Gpu>, GpuError> {
    // SAFETY: it opens the driver by its own names. Without one, any other call would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err(GpuError::NoDriver);
    }
    result::init()?;
    match device::get_count()? {
        0 => Err(GpuError::NoDevice),
        count => (0..count).map(describe).collect(),
    }
}

fn describe(ordinal: i32) -> Result<Gpu, GpuError> {
    let (device, mut cuda) = (device::get(ordinal)?, 0);
    // SAFETY: `cuda` is valid for the write, and the device came from the driver.
    let memory = unsafe {
        sys::cuDriverGetVersion(&mut cuda).result()?;
        device::total_mem(device)?
    };
    // SAFETY: the device came from the driver.
    let attribute = |which| unsafe { device::get_attribute(device, which) }.map(|it| it as u32);
    let uuid = device::get_uuid(device)?.bytes;
    let hex = |range: std::ops::Range<usize>| -> String {
        uuid[range].iter().map(|byte| format!("{byte:02x}")).collect()
    };
    Ok(Gpu {
        name: device::get_name(device)?,
        uuid: format!("GPU-{}", [0..4, 4..6, 6..8, 8..10, 10..16].map(hex).join("-")),
        compute_capability: (
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        memory_bytes: memory as u64,
        limits: Limits {
            threads_per_block: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            threads: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            blocks: attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            registers: attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
            shared_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            reserved_shared_bytes: attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)?,
        },
        cuda: (cuda as u32 / 1000, cuda as u32 % 1000 / 10),
        driver: driver_version(),
        exclusive: attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? != 0,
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
