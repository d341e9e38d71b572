//! The program's side of replay: the function that trial builds call around each tuned region.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_long, c_void};
use std::mem::ManuallyDrop;
use std::sync::Once;

use acctune_wire::hook::{self, FIRST_KNOB, LENGTH, MAGIC};

use crate::replay::Replay;
use crate::watch::Watch;
use crate::{Agent, contained, cuda, launches, runtime};

#[derive(Default)]
struct State {
    /// For each region, how many of its entries have launched a kernel.
    entries: HashMap<u32, u64>,
    /// Those of the region being entered.
    watches: Vec<Watch>,
    /// The launch count when the region as written began.
    launches_before: u64,
    replay: Option<Replay>,
}

thread_local! {
    // Never dropped: when a thread ends, the driver may be gone.
    static STATE: ManuallyDrop<RefCell<State>> = ManuallyDrop::default();
}

/// Stands in for the C library's function; see [`acctune_wire::hook`].
///
/// # Safety
/// `text` must be a C string, or a trial build's message with its `address`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn a64l(text: *mut c_char, address: *const c_void) -> c_long {
    let words = text.cast::<i64>();
    // SAFETY: an aligned word never crosses a page, so it can be read even if the string is
    // shorter. After the magic number comes a whole message.
    unsafe {
        if *text != 0 {
            let real = libc::dlsym(libc::RTLD_NEXT, c"a64l".as_ptr());
            type Real = Option<unsafe extern "C" fn(*const c_char) -> c_long>;
            return std::mem::transmute::<*mut c_void, Real>(real).map_or(0, |real| real(text));
        }
        if !words.is_aligned() || words.read_volatile() != MAGIC {
            return 0;
        }
        let message = std::slice::from_raw_parts_mut(words, LENGTH);
        contained(|| {
            // The region may be the program's first use of the device.
            static STARTED: Once = Once::new();
            STARTED.call_once(|| _ = runtime::is_present(text as usize, 1));
            let Some(agent) = crate::agent() else { return 0 };
            let answer = |state: &ManuallyDrop<RefCell<State>>| {
                cuda::as_agent(|| state.borrow_mut().answer(agent, message, address))
            };
            STATE.with(answer).into()
        })
    }
}

impl State {
    /// # Safety
    /// `message` and `address` must come from a trial build.
    unsafe fn answer(
        &mut self,
        agent: &'static Agent,
        message: &mut [i64],
        address: *const c_void,
    ) -> u32 {
        let region = message[hook::REGION] as u32;
        let entry = self.entries.entry(region).or_default();
        let stop =
            agent.setup.stops.iter().find(|stop| (stop.region, stop.entry) == (region, *entry));
        match (message[hook::OPERATION], stop) {
            (hook::LEFT, _) => {
                *entry += u64::from(launches::count() > self.launches_before);
                self.watches.clear();
            }
            (hook::NEXT, _) => {
                self.replay = match (self.replay.take(), stop) {
                    (Some(mut replay), _) => replay.next().then_some(replay),
                    // SAFETY: the trial has just named these variables.
                    (None, Some(stop)) => unsafe { Replay::enter(agent, *stop, &self.watches) },
                    (None, None) => None,
                };
                if let Some(run) = self.replay.as_ref().map(Replay::current) {
                    message[FIRST_KNOB..]
                        .iter_mut()
                        .zip(&run.knobs)
                        .for_each(|(to, knob)| *to = *knob);
                    return run.case;
                }
                self.launches_before = launches::count();
            }
            (hook::WATCH_ADDRESS | hook::WATCH_FORTRAN, Some(_)) if self.replay.is_none() => {
                let watch = Watch::read(message, address as usize);
                self.watches.extend(watch.filter(|watch| !self.watches.contains(watch)));
            }
            _ => {}
        }
        hook::LEAVE
    }
}
