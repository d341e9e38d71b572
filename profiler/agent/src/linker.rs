//! Shows acctune the PTX that libgomp loads, and loads acctune's cubins in its place.
//!
//! libgomp links a module's PTX objects through the driver, which compiles them one after another.
//! When acctune assembles, the driver gets empty objects, and the real image is swapped in as the
//! module is loaded.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use acctune_wire::{FromAgent, PROBED_REGISTERS, Setup, ToAgent};
use cupti_sys::Handle;
use cupti_sys::driver::{JIT_INPUT_CUBIN, JIT_INPUT_PTX, JIT_MAX_REGISTERS};

use crate::cuda::{Cuda, Object, Result};
use crate::{channel, probe, reads};

pub const EMPTY_PTX: &CStr = c".version 6.0\n.target sm_30\n.address_size 64\n";

/// How each of GCC's objects starts.
const PREAMBLE: &[u8] = b"// BEGIN PREAMBLE";

thread_local! {
    static OBJECTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    /// The link that owns the image being loaded.
    static LOADING: Cell<Option<Object>> = const { Cell::new(None) };
}

/// A link, and the image that it owns.
type Linked = (Object, *const [u8]);

/// Says whether the object is GCC's. What the program links by itself is left alone.
pub fn collect(ptx: &[u8]) -> bool {
    let text = ptx.split(|&byte| byte == 0).next().unwrap_or_default();
    let is_gccs = text.trim_ascii_start().starts_with(PREAMBLE);
    if is_gccs {
        if OBJECTS.with_borrow(Vec::is_empty) {
            channel::tell(&FromAgent::Compiling);
        }
        OBJECTS.with_borrow_mut(|objects| objects.push(String::from_utf8_lossy(text).into_owned()));
    }
    is_gccs
}

/// Whether the driver gets empty objects.
pub fn withholds(setup: &Setup) -> bool {
    setup.assembles || setup.reads.is_some()
}

/// The image to load in place of the program's, valid until [`loaded`].
pub fn image_to_load(cuda: Cuda, setup: &Setup) -> Option<*const c_void> {
    let objects = OBJECTS.take();
    if objects.is_empty() {
        return None;
    }
    let probed = setup.reads.map(|_| with_probes(cuda, &objects));
    let shown = probed.iter().flatten().next().filter(|_| setup.assembles).unwrap_or(&objects);
    let answer = channel::ask(&FromAgent::Module { objects: shown.clone() });
    if !withholds(setup) {
        return None;
    }
    let cubins = match answer {
        Some(ToAgent::Load { cubins }) => cubins,
        _ => Vec::new(),
    };
    let linked = match probed {
        Some(probed) => probed.and_then(|it| link_probed(cuda, it, &cubins)).or_else(|error| {
            reads::fail(format!("the driver refuses the probed kernels: {error}"));
            link_ptx(cuda, objects, None)
        }),
        None if cubins.is_empty() => link_ptx(cuda, objects, None),
        None => link_cubins(cuda, &cubins),
    };
    let (state, image) = linked.ok()?;
    LOADING.set(Some(state));
    Some(image.cast())
}

pub fn loaded(cuda: Cuda) {
    if let Some(state) = LOADING.take() {
        destroy(cuda, state);
    }
}

/// Links relocatable cubins into a module of their own.
pub fn load_cubins(cuda: Cuda, cubins: &[PathBuf]) -> Result<Object> {
    let (state, image) = link_cubins(cuda, cubins)?;
    // SAFETY: the image lives as long as its link.
    let module = unsafe { load_image(cuda, image.cast()) };
    destroy(cuda, state);
    module
}

/// The cubin of some PTX. Unlike loading it, this leaves the GPU alone.
pub fn compile(cuda: Cuda, ptx: String) -> Result<Vec<u8>> {
    let (state, image) = link_ptx(cuda, vec![ptx], None)?;
    // SAFETY: the image lives as long as its link.
    let cubin = unsafe { &*image }.to_vec();
    destroy(cuda, state);
    Ok(cubin)
}

/// # Safety
/// `image` must be a cubin, or PTX that ends in a zero byte.
pub unsafe fn load_image(cuda: Cuda, image: *const c_void) -> Result<Object> {
    let mut module: Handle = null_mut();
    // SAFETY: the caller vouches for the image.
    cuda.check(unsafe { (cuda.0.cuModuleLoadData)(&mut module, image) })?;
    Ok(module.into())
}

fn link_cubins(cuda: Cuda, paths: &[PathBuf]) -> Result<Linked> {
    let cubins: std::io::Result<Vec<_>> = paths.iter().map(std::fs::read).collect();
    link(cuda, JIT_INPUT_CUBIN, cubins.map_err(|error| error.to_string())?.into_iter(), None)
}

fn link_ptx(cuda: Cuda, objects: Vec<String>, cap: Option<usize>) -> Result<Linked> {
    link(cuda, JIT_INPUT_PTX, objects.into_iter().map(|ptx| (ptx + "\0").into_bytes()), cap)
}

fn with_probes(cuda: Cuda, objects: &[String]) -> Result<Vec<String>> {
    let switch = reads::switch(cuda)?;
    let probed = objects.iter().map(|object| probe::probed(object, switch));
    Ok(probed.chain([probe::RECEIVER.to_owned()]).collect())
}

/// From acctune's cubins of these objects if they link, and otherwise through the driver's compiler.
fn link_probed(cuda: Cuda, objects: Vec<String>, cubins: &[PathBuf]) -> Result<Linked> {
    let assembled = (!cubins.is_empty()).then(|| link_cubins(cuda, cubins).ok()).flatten();
    assembled.map_or_else(|| link_ptx(cuda, objects, Some(PROBED_REGISTERS as usize)), Ok)
}

fn link(
    cuda: Cuda,
    kind: u32,
    mut inputs: impl Iterator<Item = Vec<u8>>,
    most_registers: Option<usize>,
) -> Result<Linked> {
    let (mut state, mut image, mut bytes) = (null_mut(), null_mut(), 0);
    let (mut option, mut value) = (JIT_MAX_REGISTERS, most_registers.unwrap_or(0) as *mut c_void);
    let options = most_registers.is_some().into();
    // SAFETY: the one option is a plain number, and the driver keeps no pointer into an input.
    let linked = unsafe {
        cuda.check((cuda.0.cuLinkCreate_v2)(options, &mut option, &mut value, &mut state))?;
        let add = cuda.0.cuLinkAddData_v2;
        inputs
            .try_for_each(|input| {
                let data = input.as_ptr().cast();
                cuda.check(add(state, kind, data, input.len(), null(), 0, null_mut(), null_mut()))
            })
            .and_then(|()| cuda.check((cuda.0.cuLinkComplete)(state, &mut image, &mut bytes)))
    };
    linked.inspect_err(|_| destroy(cuda, state.into()))?;
    Ok((state.into(), std::ptr::slice_from_raw_parts(image.cast(), bytes)))
}

fn destroy(cuda: Cuda, state: Object) {
    // SAFETY: the link is ours, and is not used again.
    unsafe { (cuda.0.cuLinkDestroy)(state.handle()) };
}
