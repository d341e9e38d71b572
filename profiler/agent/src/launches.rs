//! Watches and steers the driver calls that a region makes while it is replayed or counted.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use acctune_wire::{FromAgent, Passes, Reading, is_digested};
use cupti_sys::cupti::LaunchKernelParams;
use cupti_sys::driver::{DevicePointer, FUNCTION_LOCAL_SIZE_BYTES, FUNCTION_MAX_THREADS_PER_BLOCK};

use crate::compare::POISON;
use crate::cuda::{Cuda, Object, Result};
use crate::host_state::Overwritten;
use crate::turn::Turn;
use crate::{Agent, channel, counters, lock, reads, tools};

struct Function {
    symbol: String,
    launches: u64,
}

impl Function {
    fn is_gccs(&self) -> bool {
        self.symbol.contains("$_omp_fn$")
    }
}

static FUNCTIONS: Mutex<BTreeMap<Object, Function>> = Mutex::new(BTreeMap::new());
static ALL_LAUNCHES: AtomicU64 = AtomicU64::new(0);
/// By symbol. CUPTI's records leave out a kernel's stack frame.
static LOCAL_BYTES: Mutex<BTreeMap<String, u32>> = Mutex::new(BTreeMap::new());

/// One execution of a case: the orders for it, and what it did.
#[derive(Default)]
pub struct Capture {
    /// The module whose kernels stand in for the program's.
    pub module: Option<Object>,
    pub counters: Option<Passes>,
    /// Host ranges whose bytes on entry are already kept, as (address, length).
    pub kept: Vec<(usize, usize)>,
    pub local_bytes: Vec<u32>,
    pub unlaunchable: Option<String>,
    pub readings: Vec<Result<Reading>>,
    pub overwritten: Vec<Overwritten>,
}

thread_local! {
    static CAPTURE: RefCell<Option<Capture>> = const { RefCell::new(None) };
    static LAUNCHES: Cell<u64> = const { Cell::new(0) };
    /// Held while the driver is launching.
    static TURN: Cell<Option<Turn>> = const { Cell::new(None) };
    /// The launch whose counters are being read.
    static COUNTING: Cell<Option<(String, Passes)>> = const { Cell::new(None) };
}

pub fn begin_capture(capture: Capture) {
    CAPTURE.set(Some(capture));
}

pub fn end_capture() -> Capture {
    CAPTURE.take().unwrap_or_default()
}

/// How many kernels this thread has launched.
pub fn count() -> u64 {
    LAUNCHES.get()
}

/// Call with the turn. Other threads go on freeing, allocating and copying until their next launch,
/// where they wait, and none of that may meet a snapshot.
pub fn let_others_rest() {
    if ALL_LAUNCHES.load(Ordering::Relaxed) > count() {
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub fn name(cuda: Cuda, function: Object, symbol: &str) {
    let local_bytes = cuda.attribute(function, FUNCTION_LOCAL_SIZE_BYTES).unwrap_or(0);
    lock(&LOCAL_BYTES).insert(symbol.to_owned(), local_bytes);
    lock(&FUNCTIONS).insert(function, Function { symbol: symbol.to_owned(), launches: 0 });
}

pub fn is_gccs(function: Object) -> bool {
    lock(&FUNCTIONS).get(&function).is_some_and(Function::is_gccs)
}

/// Whether this thread is running a case under libgomp, which copies straight from the program's arrays.
pub fn replays_gccs() -> bool {
    CAPTURE.with_borrow(Option::is_some) && lock(&FUNCTIONS).values().any(Function::is_gccs)
}

pub fn any_named() -> bool {
    !lock(&FUNCTIONS).is_empty()
}

pub fn local_bytes(symbol: &str) -> u32 {
    lock(&LOCAL_BYTES).get(symbol).copied().unwrap_or(0)
}

/// A recycled block would still hold the last variant's answer, and hide what this one leaves out.
pub fn allocated(cuda: Cuda, start: DevicePointer, bytes: u64) {
    if CAPTURE.with_borrow(Option::is_some) {
        // A failure here sticks to the context, and shows when the case is synchronised.
        let _ = cuda.fill(start, POISON, bytes).and_then(|()| cuda.synchronize());
    }
}

/// # Safety
/// The range must be host memory that the program is about to let the driver write.
pub unsafe fn copying_to_host(address: usize, bytes: usize) {
    CAPTURE.with_borrow_mut(|capture| {
        let Some(capture) = capture else { return };
        let covers = |&(start, length): &(usize, usize)| {
            start <= address && address + bytes <= start + length
        };
        if bytes > 0 && !capture.kept.iter().any(covers) {
            // SAFETY: the caller vouches for the range.
            capture.overwritten.push(unsafe { Overwritten::keep(address, bytes) });
        }
    });
}

/// The kernel that runs when the program asks for `function`.
pub fn stand_in(cuda: Cuda, function: Object) -> Object {
    CAPTURE.with_borrow_mut(|capture| {
        let Some(Capture { module: Some(module), unlaunchable, .. }) = capture else {
            return function;
        };
        let symbol = lock(&FUNCTIONS).get(&function).map(|known| known.symbol.clone());
        cuda.function(*module, &symbol.unwrap_or_default()).unwrap_or_else(|error| {
            *unlaunchable = Some(format!("the assembled module lacks the kernel: {error}"));
            function
        })
    })
}

pub fn launching(agent: &'static Agent, context: Object, params: &mut LaunchKernelParams) {
    let cuda = Cuda(&agent.driver);
    TURN.set(Some(Turn::take()));
    ALL_LAUNCHES.fetch_add(1, Ordering::Relaxed);
    LAUNCHES.set(LAUNCHES.get() + 1);
    let (symbol, index) = match lock(&FUNCTIONS).get_mut(&params.function.into()) {
        Some(known) => {
            known.launches += 1;
            (known.symbol.clone(), known.launches - 1)
        }
        None => (String::new(), 0),
    };
    if agent.setup.reads.is_some_and(|dense| is_digested(index, dense) && !symbol.is_empty()) {
        reads::begin(cuda, symbol.clone(), index);
    }
    let function = stand_in(cuda, params.function.into());
    params.function = function.handle();
    let replay_counts = CAPTURE.with_borrow_mut(|capture| {
        let capture = capture.as_mut()?;
        admit(cuda, capture, params).then_some(capture.counters).flatten()
    });
    let listed = || agent.setup.counted.iter().find(|it| it.symbol == symbol && it.launch == index);
    let listed = || listed().inspect(|_| let_others_rest()).map(|it| it.passes);
    if let Some(passes) = replay_counts.or_else(listed) {
        match counters::begin(agent, context, passes) {
            Ok(()) => COUNTING.set(Some((symbol, passes))),
            Err(error) => deliver(agent, symbol, passes, Err(error)),
        }
    }
}

/// Turns a launch that the device would refuse, and every later one of the case, into nothing.
fn admit(cuda: Cuda, capture: &mut Capture, params: &mut LaunchKernelParams) -> bool {
    let function = params.function.into();
    let threads: u32 = params.block.iter().product();
    if let Ok(most) = cuda.attribute(function, FUNCTION_MAX_THREADS_PER_BLOCK)
        && threads > most
    {
        capture.unlaunchable = Some(format!(
            "a gang of {threads} threads needs too many registers; at most {most} threads fit"
        ));
    }
    if capture.unlaunchable.is_none() {
        capture.local_bytes.push(cuda.attribute(function, FUNCTION_LOCAL_SIZE_BYTES).unwrap_or(0));
        return true;
    }
    if let Ok(nothing) = tools::kernel(cuda, "nothing") {
        (params.function, params.grid, params.block) = (nothing.handle(), [1; 3], [1; 3]);
    }
    false
}

/// Also after a launch that failed.
pub fn launched(agent: &'static Agent) {
    let _turn = TURN.take();
    reads::end(Cuda(&agent.driver));
    if let Some((symbol, passes)) = COUNTING.take() {
        deliver(agent, symbol, passes, counters::end());
    }
}

fn deliver(agent: &'static Agent, symbol: String, passes: Passes, reading: Result<Reading>) {
    static DELIVERED: AtomicUsize = AtomicUsize::new(0);
    CAPTURE.with_borrow_mut(|capture| match capture {
        Some(capture) => capture.readings.push(reading),
        None => {
            if DELIVERED.fetch_add(1, Ordering::Relaxed) + 1 == agent.setup.counted.len() {
                counters::measure_ceilings(agent);
            }
            channel::tell(&FromAgent::Counted { symbol, passes, reading });
        }
    });
}
