//! The agent's own GPU kernels, which the driver compiles as one module.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr::null_mut;
use std::sync::Mutex;

use cupti_sys::driver::{DEVICE_MULTIPROCESSOR_COUNT, DevicePointer};

use crate::compare::Element;
use crate::cuda::{Cuda, Object, Result};
use crate::threads::background;
use crate::{linker, lock};

/// Starts the name of each, so that their launches are not taken for the program's.
pub const PREFIX: &str = "acctune_";

const HEADER: &str = ".version 6.0\n.target sm_50\n.address_size 64\n";
const THREADS: u32 = 256;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 8;

/// By context.
static TOOLS: Mutex<BTreeMap<Object, Tools>> = Mutex::new(BTreeMap::new());

struct Tools {
    cubin: Vec<u8>,
    module: Option<Object>,
    /// By name.
    kernels: BTreeMap<String, Object>,
}

pub fn forget(context: Object) {
    lock(&TOOLS).remove(&context);
}

/// The name of the kernel that does a job for an element type.
pub fn typed(job: &str, element: Element) -> String {
    format!("{job}_{element:?}")
}

fn ptx(name: &str) -> String {
    let (job, kind) = name.split_once('_').unwrap_or((name, ""));
    let template = match job {
        "compare" => include_str!("tools/compare.ptx"),
        "scale" => include_str!("tools/scale.ptx"),
        "jitter" => include_str!("tools/jitter.ptx"),
        "chains" => include_str!("tools/chains.ptx"),
        _ => ".visible .entry acctune_nothing(.param .u64 unused) { ret; }",
    };
    let (bits, register, size, ones, widen) = match kind {
        "Byte" => ("u8", "b32", "1", "0xFF", None),
        "Word" => ("b32", "b32", "4", "0xFFFFFFFF", None),
        "Single" => ("b32", "b32", "4", "0xFFFFFFFF", Some("cvt.f64.f32")),
        "Double" => ("b64", "b64", "8", "0xFFFFFFFFFFFFFFFF", Some("mov.b64")),
        _ => ("b64", "b64", "8", "0xFFFFFFFFFFFFFFFF", None),
    };
    let fills = [
        ("NAME", kind),
        ("TYPE", if size == "4" { "f32" } else { "f64" }),
        ("BITS", bits),
        ("REGISTER", register),
        ("SIZE", size),
        ("ONES", ones),
        ("WIDEN", widen.unwrap_or_default()),
        ("FLOAT", if widen.is_some() { "" } else { "//" }),
    ];
    fills.iter().fold(template.to_owned(), |text, (hole, fill)| text.replace(hole, fill))
}

fn module_ptx() -> String {
    use Element::{Byte, Double, Long, Single, Word};
    let of_floats =
        ["scale", "jitter", "chains"].map(|job| [Single, Double].map(|it| typed(job, it)));
    let compare = [Byte, Word, Long, Single, Double].map(|element| typed("compare", element));
    let names = of_floats.into_iter().flatten().chain(compare).chain(["nothing".to_owned()]);
    names.fold(HEADER.to_owned(), |text, name| text + &ptx(&name))
}

fn with_tools<T>(cuda: Cuda, work: impl FnOnce(&mut Tools) -> Result<T>) -> Result<T> {
    match lock(&TOOLS).entry(cuda.context()?) {
        Entry::Occupied(known) => work(known.into_mut()),
        Entry::Vacant(new) => {
            let cubin = linker::compile(cuda, module_ptx())?;
            work(new.insert(Tools { cubin, module: None, kernels: BTreeMap::new() }))
        }
    }
}

/// Compiles for the current context while the program starts, and so not during its turn on the GPU.
pub fn compile_meanwhile(cuda: Cuda) {
    let Ok(context) = cuda.context() else { return };
    // Whatever fails here is tried again, and reported, when a kernel is needed.
    background(move || _ = cuda.use_context(context).and_then(|()| with_tools(cuda, |_| Ok(()))));
}

pub fn kernel(cuda: Cuda, name: &str) -> Result<Object> {
    with_tools(cuda, |Tools { cubin, module, kernels }| {
        if let Some(kernel) = kernels.get(name) {
            return Ok(*kernel);
        }
        // SAFETY: the driver made the cubin.
        let load = || unsafe { linker::load_image(cuda, cubin.as_ptr().cast()) };
        let module = *module.insert(module.map_or_else(load, Ok)?);
        let kernel = cuda.function(module, &format!("{PREFIX}{name}"))?;
        Ok(*kernels.entry(name.to_owned()).or_insert(kernel))
    })
}

/// The largest magnitude under `limit` among `count` floating-point values. `result` is a word of
/// device memory that it may use.
pub fn largest_below(
    cuda: Cuda,
    (element, start, count): (Element, DevicePointer, u64),
    limit: f64,
    result: DevicePointer,
) -> Result<f64> {
    cuda.fill(result, 0, size_of::<f64>() as u64)?;
    launch(cuda, &typed("scale", element), count, &[start, count, result, limit.to_bits()])?;
    let bytes = cuda.read(result, size_of::<f64>())?;
    Ok(f64::from_ne_bytes(bytes.try_into().unwrap_or_default()))
}

/// Launches enough threads for `items`, up to a full device, and returns how many. Every
/// parameter of these kernels is 64 bits wide.
pub fn launch(cuda: Cuda, name: &str, items: u64, arguments: &[u64]) -> Result<u64> {
    let kernel = kernel(cuda, name)?.handle();
    let most = cuda.device_attribute(DEVICE_MULTIPROCESSOR_COUNT)? * BLOCKS_PER_MULTIPROCESSOR;
    let blocks = items.div_ceil(THREADS.into()).clamp(1, most.into()) as u32;
    let mut pointers: Vec<_> =
        arguments.iter().map(|argument| std::ptr::from_ref(argument).cast_mut().cast()).collect();
    let (launch, pointers) = (cuda.0.cuLaunchKernel, pointers.as_mut_ptr());
    // SAFETY: callers pass one argument for each parameter, and the driver only reads them.
    cuda.check(unsafe {
        launch(kernel, blocks, 1, 1, THREADS, 1, 1, 0, null_mut(), pointers, null_mut())
    })?;
    Ok(u64::from(blocks * THREADS))
}
