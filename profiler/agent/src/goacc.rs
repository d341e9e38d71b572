//! Stands in for the functions that GCC's code calls for each directive, and passes the calls on.
//!
//! libgomp's own events name neither a line nor a variable. The return address of such a call gives
//! the line, and its arguments give the variables' addresses.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use acctune_wire::DirectiveKind;

use crate::directives::{self, Frame, Map, Origin};
use crate::{contained, reads, sampling};

/// Some take any number of queues to wait for. This many words are passed on, whatever they hold.
const WORDS: usize = 48;

/// Where a function's arguments are.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// (flags, kernel, count, addresses, sizes, kinds, tags…)
    Launch,
    /// (flags, count, addresses, sizes, kinds)
    Maps,
    /// (flags, count, addresses, sizes, kinds, queue, …)
    QueuedMaps,
    /// (queue, …)
    Queue,
    /// None: it ends the innermost `data` construct.
    End,
}

thread_local! {
    // Never dropped, for the same reason as the frames.
    static OPEN_CONSTRUCTS: ManuallyDrop<RefCell<Vec<Frame>>> = ManuallyDrop::default();
}

macro_rules! stand_ins {
    ($words:tt $($name:ident $kind:ident $shape:ident;)*) => {
        $(stand_ins!(@one $words $name $kind $shape);)*
    };
    (@one [$($word:ident)*] $name:ident $kind:ident $shape:ident) => {
        /// Hands its return address on as a floating-point argument, which moves no other.
        ///
        /// # Safety
        /// Only GCC's code may call it.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            unsafe extern "C-unwind" fn body(caller: f64, $($word: usize),*) {
                static REAL: OnceLock<usize> = OnceLock::new();
                let caller = caller.to_bits() as usize;
                let real = *REAL.get_or_init(|| real(concat!(stringify!($name), "\0"), caller));
                // SAFETY: the words are the caller's arguments, and then some that nobody reads.
                unsafe {
                    let real: unsafe extern "C-unwind" fn(usize, ...) = std::mem::transmute(real);
                    let (kind, words) = (DirectiveKind::$kind, [$($word),*]);
                    around(kind, Shape::$shape, caller, &words, || real($($word),*));
                }
            }
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("movq xmm0, [rsp]", "jmp {}", sym body);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("fmov d0, x30", "b {}", sym body);
        }
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
stand_ins! {
    [a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7
     d0 d1 d2 d3 d4 d5 d6 d7 e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7]
    GOACC_parallel_keyed Compute Launch;
    GOACC_data_start Data Maps;
    GOACC_data_end Data End;
    GOACC_enter_data EnterData QueuedMaps;
    GOACC_exit_data ExitData QueuedMaps;
    GOACC_enter_exit_data EnterData QueuedMaps;
    GOACC_update Update QueuedMaps;
    GOACC_wait Wait Queue;
    GOACC_declare Declare Maps;
}

/// libgomp's function. A library that was opened privately has a libgomp that only it can see.
fn real(name: &str, caller: usize) -> usize {
    let name = CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default().as_ptr();
    // SAFETY: plain look-ups by C strings, and by an address in loaded code.
    unsafe {
        let mut found = libc::dlsym(libc::RTLD_NEXT, name);
        let mut library: libc::Dl_info = std::mem::zeroed();
        if found.is_null() && libc::dladdr(caller as *const c_void, &mut library) != 0 {
            let handle = libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            found = libc::dlsym(handle, name);
        }
        found as usize
    }
}

/// # Safety
/// `words` must be the arguments of a function of that shape.
unsafe fn around(
    kind: DirectiveKind,
    shape: Shape,
    caller: usize,
    words: &[usize; WORDS],
    call: impl FnOnce(),
) {
    // The first directive is what starts CUDA, so it is followed before acctune has been asked.
    if crate::AGENT.get().is_some() && !crate::agent().is_some_and(|a| a.setup.follows_directives())
    {
        return call();
    }
    if shape == Shape::Launch && runs_on_the_host(words[0]) {
        return call();
    }
    contained(|| {
        let open = || OPEN_CONSTRUCTS.with(|open| open.borrow_mut().pop());
        // SAFETY: the caller vouches for the words.
        let own = || unsafe { frame(kind, shape, caller, words) };
        let mut frame = (shape == Shape::End).then(open).flatten().unwrap_or_else(own);
        frame.moved = false;
        if let Some(agent) = crate::agent() {
            sampling::enter(agent, &mut frame);
        }
        directives::enter(frame);
    });
    call();
    contained(|| {
        let Some(frame) = directives::leave() else { return };
        sampling::leave(&frame);
        reads::note_mapped(&frame);
        if (kind, shape) == (DirectiveKind::Data, Shape::Maps) {
            OPEN_CONSTRUCTS.with(|open| open.borrow_mut().push(frame));
        }
    });
}

/// # Safety
/// As for [`around`].
unsafe fn frame(kind: DirectiveKind, shape: Shape, caller: usize, words: &[usize]) -> Frame {
    let mut frame = Frame::new(kind, Origin::ReturnAddress(caller));
    let (first, queue) = match shape {
        Shape::Launch => (Some(2), queue_of_launch(&words[6..])),
        Shape::Maps => (Some(1), None),
        Shape::QueuedMaps => (Some(1), Some(words[5] as i32)),
        Shape::Queue => (None, Some(words[0] as i32)),
        Shape::End => (None, None),
    };
    frame.queue = queue.filter(|&queue| queue != SYNCHRONOUS);
    if let Some(&[count, addresses, sizes, kinds, ..]) = first.map(|first| &words[first..]) {
        frame.addresses = count as u32;
        // SAFETY: each of the three arrays has `count` elements.
        let map =
            |index: usize| unsafe {
                let start = *(addresses as *const usize).add(index);
                let bytes = *(sizes as *const usize).add(index);
                (is_data(*(kinds as *const u16).add(index)) && start != 0 && bytes > 0)
                    .then_some(Map { index: index as u32, start, bytes })
            };
        frame.maps = (0..count).filter_map(map).collect();
    }
    frame
}

/// A region whose `if` clause is false is the program's own code. The flags come inverted.
fn runs_on_the_host(flags: usize) -> bool {
    const HOST_FALLBACK: usize = 1;
    !flags & HOST_FALLBACK != 0
}

/// `acc_async_sync`.
pub const SYNCHRONOUS: i32 = -2;

/// As against pointers, descriptors and values. The numbers are those of GCC's `gomp-constants.h`.
fn is_data(kind: u16) -> bool {
    const PRESENT: u8 = 6;
    const NO_CREATE: u8 = 16;
    matches!(kind as u8, 0..=3 | 128..=131 | PRESENT | NO_CREATE)
}

/// Each tag has a code in its top four bits and an operand in its low sixteen.
fn queue_of_launch(mut tags: &[usize]) -> Option<i32> {
    const DIMENSIONS: u32 = 1;
    const ASYNC: u32 = 2;
    const WAIT: u32 = 3;
    loop {
        let (&tag, rest) = tags.split_first()?;
        tags = match (tag as u32 >> 28, tag as u16) {
            (DIMENSIONS, mask) => rest.get(mask.count_ones() as usize..)?,
            (WAIT, count) => rest.get(count.into()..)?,
            (ASYNC, u16::MAX) => return Some(*rest.first()? as i32),
            (ASYNC, queue) => return Some(queue.into()),
            _ => return None,
        };
    }
}

#[test]
fn a_launch_names_its_queue_in_a_tag_or_after_it() {
    let dimensions = 1 << 28 | 0b101;
    assert_eq!(queue_of_launch(&[dimensions, 64, 32, 2 << 28 | 7, 0]), Some(7));
    assert_eq!(queue_of_launch(&[2 << 28 | 0xFFFF, u32::MAX as usize, 0]), Some(-1));
    assert_eq!(queue_of_launch(&[dimensions, 2 << 28, 32, 0, 2 << 28 | 7]), None);
}
