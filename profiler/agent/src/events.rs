//! Hears the OpenACC runtime's own events, through the standard's profiling interface.
//!
//! NVIDIA's runtime recycles device memory, and copies through buffers of its own, so the driver's
//! calls show neither. Its events do, and they also name each kernel's source line.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use acctune_wire::{DirectiveKind, RegionLine};

use crate::cuda::{self, Cuda};
use crate::directives::{self, Frame, Origin};
use crate::goacc::SYNCHRONOUS;
use crate::{blocks, contained, launches, lock, runtime};

const INIT_START: i32 = 1;
const INIT_END: i32 = 2;
const CREATE: i32 = 6;
const DELETE: i32 = 7;
/// The starts of directives. Each one's end is the next number.
const DIRECTIVES: [(i32, DirectiveKind); 5] = [
    (10, DirectiveKind::EnterData),
    (12, DirectiveKind::ExitData),
    (14, DirectiveKind::Update),
    (16, DirectiveKind::Compute),
    (24, DirectiveKind::Wait),
];
const LAUNCH_START: i32 = 18;
const UPLOAD_START: i32 = 20;
const UPLOAD_END: i32 = 21;
const DOWNLOAD_START: i32 = 22;
const DOWNLOAD_END: i32 = 23;
/// `acc_reg`, as against the modes that toggle a callback.
const REGISTER: i32 = 0;

/// The start of `acc_prof_info`.
#[repr(C)]
pub struct Info {
    event: i32,
    valid_bytes: i32,
    _version_device_thread: [i32; 4],
    queue: isize,
    _device_queue: isize,
    file: *const c_char,
    _function: *const c_char,
    line: i32,
}

/// `acc_data_event_info`. A launch's has its kernel's `name` in the same place, and no addresses.
#[repr(C)]
pub struct Details {
    _event: i32,
    valid_bytes: i32,
    _construct_implicit: [i32; 2],
    _tool: *mut c_void,
    name: *const c_char,
    bytes: usize,
    host: usize,
    device: u64,
}

type Callback = unsafe extern "C" fn(*const Info, *const Details, *const c_void);

static SITES: Mutex<BTreeMap<String, RegionLine>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// How many directives, or starts of the device, this thread is in by the runtime's events.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static DOWNLOADING: Cell<bool> = const { Cell::new(false) };
}

/// Called by the runtime as it starts, through `ACC_PROFLIB`.
#[unsafe(no_mangle)]
pub extern "C" fn acc_register_library(
    register: extern "C" fn(i32, Callback, i32),
    _unregister: *const c_void,
    _look_up: *const c_void,
) {
    // Its events tell nothing that its driver calls and its PTX do not, and cost time.
    if runtime::is_libgomps(register as *const c_void) {
        return;
    }
    let directives = DIRECTIVES.iter().flat_map(|&(start, _)| [start, start + 1]);
    let others = [CREATE, LAUNCH_START, UPLOAD_START, UPLOAD_END, DOWNLOAD_START, DOWNLOAD_END];
    for event in directives.chain(others).chain([INIT_START, INIT_END, DELETE]) {
        register(event, callback, REGISTER);
    }
}

/// Where each kernel's region is, by symbol.
pub fn sites() -> BTreeMap<String, RegionLine> {
    lock(&SITES).clone()
}

/// Whether the runtime says that it is at work on this thread.
pub fn at_work() -> bool {
    DEPTH.get() > 0
}

/// Whether this thread's copies to the host are part of a download whose real target is known.
pub fn downloading() -> bool {
    DOWNLOADING.get()
}

unsafe extern "C" fn callback(info: *const Info, details: *const Details, _: *const c_void) {
    // SAFETY: the runtime passes both, and says how much of each it has filled in.
    contained(|| unsafe {
        let fills = |valid: i32, end: usize| usize::try_from(valid).is_ok_and(|valid| valid >= end);
        let has_addresses = || fills((*details).valid_bytes, size_of::<Details>());
        let has_line = fills((*info).valid_bytes, std::mem::offset_of!(Info, line) + 4);
        let has_name = fills((*details).valid_bytes, std::mem::offset_of!(Details, bytes));
        let starts = |event| event == INIT_START || DIRECTIVES.iter().any(|it| it.0 == event);
        let event = (*info).event;
        DEPTH
            .set((DEPTH.get() + u32::from(starts(event))).saturating_sub(starts(event - 1).into()));
        if has_line {
            follow(&*info, if has_name { (*details).name } else { std::ptr::null() });
        }
        match (*info).event {
            LAUNCH_START if has_line && has_name => {
                launching((*details).name, (*info).file, (*info).line);
            }
            CREATE if has_addresses() && (*details).device != 0 => {
                let (start, bytes) = ((*details).device, (*details).bytes as u64);
                blocks::created(start, bytes);
                if let Some(agent) = crate::agent() {
                    cuda::as_agent(|| launches::allocated(Cuda(&agent.driver), start, bytes));
                }
            }
            CREATE if !has_addresses() || (*details).bytes > 0 => blocks::note_unplaced(),
            DELETE if has_addresses() => blocks::deleted((*details).device),
            DOWNLOAD_START if has_addresses() && (*details).host != 0 => {
                launches::copying_to_host((*details).host, (*details).bytes);
                DOWNLOADING.set(true);
            }
            DOWNLOAD_START => blocks::note_unplaced(),
            DOWNLOAD_END => DOWNLOADING.set(false),
            _ => {}
        }
    });
}

/// Keeps track of the directive that this thread is in, and of the variable that it is copying.
///
/// # Safety
/// The event's file, and for a copy `name`, must be null or C strings.
unsafe fn follow(info: &Info, name: *const c_char) {
    // SAFETY: the caller vouches for the strings.
    let text = |text: *const c_char| unsafe {
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    };
    let directive = |event| DIRECTIVES.iter().find(|(start, _)| *start == event);
    if let Some(&(_, kind)) = directive(info.event) {
        let origin = Origin::Line(text(info.file).unwrap_or_default(), info.line.max(0) as u32);
        let queue = Some(info.queue as i32).filter(|&queue| queue != SYNCHRONOUS);
        let mut frame = Frame::new(kind, origin);
        frame.queue = queue;
        directives::enter(frame);
    } else if directive(info.event - 1).is_some() {
        directives::leave();
    } else if (UPLOAD_START..=DOWNLOAD_END).contains(&info.event) {
        let starts = [UPLOAD_START, DOWNLOAD_START].contains(&info.event);
        directives::current(|frame| frame.moving = starts.then(|| text(name)).flatten());
    }
}

/// # Safety
/// Each name must be null or a C string.
unsafe fn launching(symbol: *const c_char, file: *const c_char, line: i32) {
    let (false, false, Ok(line @ 1..)) = (symbol.is_null(), file.is_null(), u32::try_from(line))
    else {
        return;
    };
    // SAFETY: the caller vouches for both.
    let [symbol, file] =
        [symbol, file].map(|name| unsafe { CStr::from_ptr(name) }.to_string_lossy());
    let mut sites = lock(&SITES);
    if !sites.contains_key(&*symbol) {
        sites.insert(symbol.into(), RegionLine { file: file.into(), line });
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// A runtime that makes its events from the types in GCC's `acc_prof.h`.
    const RUNTIME: &str = include_str!("events/runtime.c");

    #[test]
    fn a_staged_download_keeps_its_real_target_and_a_launch_names_its_line() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("runtime.c"), RUNTIME).unwrap();
        let flags = ["-shared", "-fPIC", "-Wall", "-Werror", "runtime.c", "-o", "runtime.so"];
        assert!(Command::new("gcc").args(flags).current_dir(&folder).status().unwrap().success());

        type Start = extern "C" fn(extern "C" fn(i32, Callback, i32), *const c_void, *const c_void);
        type Region = unsafe extern "C" fn(Start, *mut u8, usize, extern "C" fn());
        extern "C" fn at_the_drivers_copy() {
            assert!(downloading());
        }
        let mut array = [7; 64];
        launches::begin_capture(launches::Capture::default());
        // SAFETY: the library was built just above, and writes the bytes that it is given.
        unsafe {
            let runtime = libloading::Library::new(folder.path().join("runtime.so")).unwrap();
            let region = runtime.get::<Region>(b"region").unwrap();
            region(acc_register_library, array.as_mut_ptr(), 48, at_the_drivers_copy);
        }
        assert!(!downloading());
        assert_eq!((array[47], array[48]), (1, 7));

        // SAFETY: there are no watches.
        let mut host = unsafe { crate::host_state::HostState::new(&[], true) };
        host.record(launches::end_capture().overwritten);
        host.restore(false);
        assert_eq!(std::hint::black_box(array), [7; 64]);
        let site = RegionLine { file: "/src/solver.f90".into(), line: 41 };
        assert_eq!(sites(), [("solve_43_gpu".to_owned(), site)].into());
    }
}
