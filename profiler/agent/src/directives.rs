//! Which directive each thread is carrying out, and what that directive maps.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

use acctune_wire::{Calls, Directive, DirectiveKind, Place, Record, RegionLine, Variable};

use crate::{activity, lock, records};

/// Host memory that a directive names.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Map {
    /// Its place among the directive's addresses, of which not all are data.
    pub index: u32,
    pub start: usize,
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    ReturnAddress(usize),
    Line(String, u32),
}

/// One thread's stay in the runtime.
#[derive(Clone, Debug)]
pub struct Frame {
    pub kind: DirectiveKind,
    pub origin: Origin,
    pub queue: Option<i32>,
    pub addresses: u32,
    pub maps: Vec<Map>,
    /// The variable that the runtime says it is copying.
    pub moving: Option<String>,
    pub calls: Calls,
    /// It was heard to copy a variable or, unless it is a region, to allocate or free.
    pub moved: bool,
    number: OnceCell<u32>,
}

/// A frame with its time of entry, which is unknown until CUDA has started.
type Entered = (Frame, Option<u64>);

thread_local! {
    // Outermost first. Never dropped: directives may still run in a thread's destructors.
    static FRAMES: ManuallyDrop<RefCell<Vec<Entered>>> = ManuallyDrop::default();
}

static NUMBERS: Mutex<BTreeMap<(Origin, DirectiveKind), u32>> = Mutex::new(BTreeMap::new());

pub fn enter(frame: Frame) {
    let start = crate::agent().map(activity::now);
    FRAMES.with(|frames| frames.borrow_mut().push((frame, start)));
}

pub fn leave() -> Option<Frame> {
    let (left, outermost) = FRAMES.with(|frames| {
        let mut frames = frames.borrow_mut();
        (frames.pop(), frames.is_empty())
    });
    let (frame, start) = left?;
    if let Some(agent) = crate::agent().filter(|agent| agent.setup.detailed.is_some() && outermost)
    {
        let time = start.unwrap_or_else(activity::started_at)..activity::now(agent);
        let calls = if frame.moved { Calls::Timed } else { frame.calls };
        records::add(Record::Entry { thread: thread(), time, directive: frame.number(), calls });
    }
    Some(frame)
}

/// Looks at the directive that this thread is in, if any.
pub fn current<T>(look: impl FnOnce(&mut Frame) -> T) -> Option<T> {
    FRAMES.with(|frames| frames.borrow_mut().first_mut().map(|(frame, _)| look(frame)))
}

/// Counts threads from 0, in the order in which they first ask.
pub fn thread() -> u32 {
    use std::sync::atomic::{AtomicU32, Ordering};
    static THREADS: AtomicU32 = AtomicU32::new(0);
    thread_local!(static THREAD: u32 = THREADS.fetch_add(1, Ordering::Relaxed));
    THREAD.with(|thread| *thread)
}

impl Frame {
    pub fn new(kind: DirectiveKind, origin: Origin) -> Self {
        Self {
            kind,
            origin,
            queue: None,
            addresses: 0,
            maps: Vec::new(),
            moving: None,
            calls: Calls::Timed,
            moved: false,
            number: OnceCell::new(),
        }
    }

    /// The directive's number, of which acctune is told the first time.
    pub fn number(&self) -> u32 {
        *self.number.get_or_init(|| self.look_up())
    }

    fn look_up(&self) -> u32 {
        let mut numbers = lock(&NUMBERS);
        let next = numbers.len() as u32;
        let number = *numbers.entry((self.origin.clone(), self.kind)).or_insert(next);
        drop(numbers);
        if number == next {
            let place = match &self.origin {
                Origin::ReturnAddress(address) => code_at(address - 1),
                Origin::Line(file, line) => {
                    Place::Line(RegionLine { file: file.clone(), line: *line })
                }
            };
            let directive = Directive { kind: self.kind, place, maps: self.addresses };
            records::add(Record::Directive(number, directive));
        }
        number
    }

    /// The variable that a copy of this host range is a copy of.
    pub fn variable(&self, start: usize, bytes: usize) -> Option<Variable> {
        let holds = |map: &&Map| map.start <= start && start + bytes <= map.start + map.bytes;
        let mapped = self.maps.iter().filter(holds).min_by_key(|map| map.bytes);
        let named = || self.moving.clone().map(Variable::Named);
        mapped.map(|map| Variable::Mapped(map.index)).or_else(named)
    }
}

/// The start of the loader's `link_map`.
#[repr(C)]
struct Loaded {
    bias: usize,
    /// Empty for the main program.
    path: *const c_char,
}

fn code_at(address: usize) -> Place {
    const RTLD_DL_LINKMAP: i32 = 2;
    let mut loaded: *mut c_void = std::ptr::null_mut();
    // SAFETY: the address is only looked up, and the loader's entry holds a C string.
    let (bias, path) = unsafe {
        libc::dladdr1(address as _, &mut std::mem::zeroed(), &mut loaded, RTLD_DL_LINKMAP);
        let loaded = loaded.cast::<Loaded>().as_ref();
        loaded.map_or((0, c""), |loaded| (loaded.bias, CStr::from_ptr(loaded.path)))
    };
    let binary = match path.to_bytes() {
        [] => std::env::current_exe(),
        path => std::path::absolute(OsStr::from_bytes(path)),
    };
    Place::Code { binary: binary.unwrap_or_default(), address: (address - bias) as u64 }
}

#[test]
fn a_copy_belongs_to_the_smallest_map_that_holds_it() {
    let maps =
        vec![Map { index: 0, start: 100, bytes: 900 }, Map { index: 3, start: 200, bytes: 80 }];
    let mut frame = Frame::new(DirectiveKind::Update, Origin::ReturnAddress(1));
    frame.maps = maps;
    assert_eq!(frame.variable(200, 80), Some(Variable::Mapped(3)));
    assert_eq!(frame.variable(200, 81), Some(Variable::Mapped(0)));
    assert_eq!(frame.variable(990, 20), None);
}
