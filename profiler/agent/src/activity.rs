//! Collects CUPTI's records of kernels and copies.

use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use acctune_wire::{Copies, Launch, Trace};
use cupti_sys::Handle;
use cupti_sys::cupti::{self, CopyRecord, KernelRecord};

use crate::summary::{Record, Summary};
use crate::{Agent, blocks, channel, contained, events, launches, lock, tools};

/// CUPTI clears each buffer, and replay takes a new one for every variant, so they stay small.
const BUFFER_WORDS: usize = 32 * 1024;

enum Sink {
    /// A whole run, summed up as it goes.
    Summary(Summary),
    /// Replay's launches one by one, with their start times.
    Launches(Vec<(u64, Launch)>),
}

static SINK: Mutex<Sink> = Mutex::new(Sink::Launches(Vec::new()));
static STARTUP_NS: AtomicU64 = AtomicU64::new(0);

pub fn start(agent: &Agent) {
    // SAFETY: both callbacks have the signatures that CUPTI expects.
    unsafe { (agent.cupti.cuptiActivityRegisterCallbacks)(requested, completed) };
    if agent.setup.trace {
        *lock(&SINK) = Sink::Summary(Summary::default());
        time_kernels(agent, true);
        // SAFETY: takes a plain number.
        unsafe { (agent.cupti.cuptiActivityEnable)(cupti::ACTIVITY_MEMCPY) };
    }
}

pub fn time_kernels(agent: &Agent, on: bool) {
    let cupti = &agent.cupti;
    let switch = if on { cupti.cuptiActivityEnable } else { cupti.cuptiActivityDisable };
    // SAFETY: takes a plain number.
    unsafe { switch(cupti::ACTIVITY_CONCURRENT_KERNEL) };
}

/// Counts the time until now as start-up, unless the program has begun its work.
pub fn still_starting(agent: &Agent) {
    if !launches::any_named() {
        let own = agent.started.elapsed().saturating_sub(channel::waited());
        STARTUP_NS.store(own.as_nanos() as u64, Ordering::Relaxed);
    }
}

pub fn flush(agent: &Agent) {
    // SAFETY: takes a plain number.
    unsafe { (agent.cupti.cuptiActivityFlushAll)(cupti::FLUSH_FORCED) };
}

/// The launches since the last call, in order. The context must be idle.
pub fn take_launches(agent: &Agent) -> Vec<Launch> {
    flush(agent);
    let Sink::Launches(launches) = &mut *lock(&SINK) else { return Vec::new() };
    launches.sort_by_key(|(start, _)| *start);
    launches.drain(..).map(|(_, launch)| launch).collect()
}

pub fn finish(agent: &Agent) -> Trace {
    flush(agent);
    let mut trace = match &*lock(&SINK) {
        Sink::Summary(summary) => summary.trace(),
        Sink::Launches(_) => Trace::default(),
    };
    for kernel in &mut trace.kernels {
        launches::add_local_memory(&mut kernel.launch);
    }
    trace.startup_ns = STARTUP_NS.load(Ordering::Relaxed);
    trace.peak_device_bytes = blocks::peak_bytes();
    trace.sites = events::sites();
    trace
}

unsafe extern "C" fn requested(buffer: *mut *mut u8, bytes: *mut usize, most_records: *mut usize) {
    // SAFETY: CUPTI passes three places to fill, and copes with a null buffer.
    unsafe {
        *buffer = libc::malloc(BUFFER_WORDS * 8).cast();
        *bytes = BUFFER_WORDS * 8;
        *most_records = 0;
    }
}

unsafe extern "C" fn completed(_: Handle, _: u32, buffer: *mut u8, _: usize, valid: usize) {
    contained(|| {
        let Some(agent) = crate::agent() else { return };
        let (mut records, mut record) = (Vec::new(), std::ptr::null());
        // SAFETY: CUPTI walks its own buffer, and every record starts with its kind.
        unsafe {
            while (agent.cupti.cuptiActivityGetNextRecord)(buffer, valid, &mut record) == 0 {
                records.extend(decode(record));
            }
        }
        records.sort_by_key(|(start, _)| *start);
        let mut sink = lock(&SINK);
        for (start, record) in records {
            match (&mut *sink, record) {
                (Sink::Summary(summary), record) => summary.add(start, record),
                (Sink::Launches(all), Record::Launch(launch)) => all.push((start, launch)),
                (Sink::Launches(_), _) => {}
            }
        }
    });
    // SAFETY: `requested` allocated it, and CUPTI is done with it.
    unsafe { libc::free(buffer.cast()) };
}

/// # Safety
/// `record` must point at an activity record.
unsafe fn decode(record: *const u32) -> Option<(u64, Record)> {
    // SAFETY: the kind says which layout follows, and a kernel's name is a C string.
    unsafe {
        match *record {
            cupti::ACTIVITY_CONCURRENT_KERNEL => {
                let kernel = &*record.cast::<KernelRecord>();
                if kernel.start == 0 || kernel.end <= kernel.start || kernel.name.is_null() {
                    return Some((0, Record::Lost));
                }
                let symbol = CStr::from_ptr(kernel.name).to_string_lossy();
                let launch = Launch {
                    symbol: (!symbol.starts_with(tools::PREFIX)).then(|| symbol.into_owned())?,
                    time_ns: kernel.end - kernel.start,
                    grid: kernel.grid,
                    block: kernel.block,
                    registers: kernel.registers.into(),
                    shared_bytes: kernel.static_shared + kernel.dynamic_shared,
                    local_bytes: kernel.local_per_thread,
                };
                Some((kernel.start, Record::Launch(launch)))
            }
            cupti::ACTIVITY_MEMCPY => {
                let copy = &*record.cast::<CopyRecord>();
                let time_ns = copy.end.saturating_sub(copy.start);
                let mut copies = Copies { count: 1, time_ns, ..Copies::default() };
                match copy.direction {
                    cupti::COPY_TO_DEVICE => copies.to_device_bytes = copy.bytes,
                    cupti::COPY_TO_HOST => copies.to_host_bytes = copy.bytes,
                    _ => return None,
                }
                Some((copy.start, Record::Copy(copies)))
            }
            _ => None,
        }
    }
}
