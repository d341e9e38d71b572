//! Collects CUPTI's records of kernels, copies and NVTX ranges.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use acctune_wire::{Launch, OnDevice, Record, Transfer};
use cupti_sys::cupti::{self, CopyRecord, KernelRecord, MarkerRecord};
use cupti_sys::{Handle, Status};

use crate::{Agent, channel, contained, launches, lock, records, tools};

/// CUPTI clears each buffer, and replay takes a new one for every variant, so they stay small.
const BUFFER_WORDS: usize = 32 * 1024;
/// CUPTI 13.0 before its first update, which can deadlock when a kind of record is switched off.
const DEADLOCKING_VERSION: u32 = 130_000;

/// The launches of the replay that is under way, with their start times.
static REPLAYED: Mutex<Option<Vec<(u64, Launch)>>> = Mutex::new(None);
/// The last buffer that CUPTI gave back. A new one would cost a page fault for each of its pages.
static SPARE: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static STARTED_AT: AtomicU64 = AtomicU64::new(0);
static STARTUP_NS: AtomicU64 = AtomicU64::new(0);

pub fn start(agent: &Agent) {
    STARTED_AT.store(now(agent), Ordering::Relaxed);
    // SAFETY: both callbacks have the signatures that CUPTI expects.
    require(unsafe { (agent.cupti.cuptiActivityRegisterCallbacks)(requested, completed) });
    let (trace, detailed) = (agent.setup.trace, agent.setup.detailed.is_some());
    let kinds = [
        (trace, cupti::ACTIVITY_CONCURRENT_KERNEL),
        (trace, cupti::ACTIVITY_MEMCPY),
        (detailed, cupti::ACTIVITY_MARKER),
    ];
    for (_, kind) in kinds.into_iter().filter(|(wanted, _)| *wanted) {
        // SAFETY: takes a plain number.
        require(unsafe { (agent.cupti.cuptiActivityEnable)(kind) });
    }
}

/// A refusal that went unsaid would read as a program that launched no kernel.
pub fn require(status: Status) {
    if status != 0 {
        crate::report(acctune_wire::Problem::Refused { status });
    }
}

/// On the clock of CUPTI's records.
pub fn now(agent: &Agent) -> u64 {
    let mut time = 0;
    // SAFETY: `time` is valid for the write.
    unsafe { (agent.cupti.cuptiGetTimestamp)(&mut time) };
    time
}

pub fn started_at() -> u64 {
    STARTED_AT.load(Ordering::Relaxed)
}

/// Starts to keep launches for [`take_launches`].
pub fn begin_replay(agent: &Agent) {
    flush(agent);
    *lock(&REPLAYED) = Some(Vec::new());
    // SAFETY: takes a plain number.
    require(unsafe { (agent.cupti.cuptiActivityEnable)(cupti::ACTIVITY_CONCURRENT_KERNEL) });
}

pub fn end_replay(agent: &Agent) {
    flush(agent);
    *lock(&REPLAYED) = None;
    let mut version = 0;
    // SAFETY: `version` is valid for the write, and the other takes a plain number.
    unsafe {
        (agent.cupti.cuptiGetVersion)(&mut version);
        if version != DEADLOCKING_VERSION {
            (agent.cupti.cuptiActivityDisable)(cupti::ACTIVITY_CONCURRENT_KERNEL);
        }
    }
}

/// Counts the time until now as start-up, unless the program has begun its work.
pub fn still_starting(agent: &Agent) {
    if !launches::any_named() {
        let own = agent.started.elapsed().saturating_sub(channel::waited());
        STARTUP_NS.store(own.as_nanos() as u64, Ordering::Relaxed);
    }
}

pub fn startup_ns() -> u64 {
    STARTUP_NS.load(Ordering::Relaxed)
}

pub fn flush(agent: &Agent) {
    // SAFETY: takes a plain number.
    unsafe { (agent.cupti.cuptiActivityFlushAll)(cupti::FLUSH_FORCED) };
}

/// Delivers the buffers whose kernels and copies have all ended.
pub fn flush_complete(agent: &Agent) {
    // SAFETY: takes a plain number.
    unsafe { (agent.cupti.cuptiActivityFlushAll)(0) };
}

/// The launches since the last call, in order. The context must be idle.
pub fn take_launches(agent: &Agent) -> Vec<Launch> {
    flush(agent);
    let mut launches = lock(&REPLAYED).as_mut().map(std::mem::take).unwrap_or_default();
    launches.sort_by_key(|(start, _)| *start);
    launches.into_iter().map(|(_, launch)| launch).collect()
}

unsafe extern "C" fn requested(buffer: *mut *mut u8, bytes: *mut usize, most_records: *mut usize) {
    // SAFETY: CUPTI passes three places to fill, and copes with a null buffer.
    unsafe {
        *buffer = match SPARE.swap(null_mut(), Ordering::AcqRel) {
            spare if spare.is_null() => libc::malloc(BUFFER_WORDS * 8).cast(),
            spare => spare,
        };
        *bytes = BUFFER_WORDS * 8;
        *most_records = 0;
    }
}

unsafe extern "C" fn completed(_: Handle, _: u32, buffer: *mut u8, _: usize, valid: usize) {
    contained(|| {
        let Some(agent) = crate::agent() else { return };
        let (mut decoded, mut record) = (Vec::new(), std::ptr::null());
        // SAFETY: CUPTI walks its own buffer, and every record starts with its kind.
        unsafe {
            while (agent.cupti.cuptiActivityGetNextRecord)(buffer, valid, &mut record) == 0 {
                decoded.extend(decode(record));
            }
        }
        if agent.setup.trace {
            return records::add_from_device(agent, decoded);
        }
        if let Some(replayed) = &mut *lock(&REPLAYED) {
            replayed.extend(decoded.into_iter().filter_map(|record| match record {
                Record::Launch(at, launch) => Some((at.start, launch)),
                _ => None,
            }));
        }
    });
    // SAFETY: `requested` allocated the spare, and CUPTI is done with it.
    unsafe { libc::free(SPARE.swap(buffer, Ordering::AcqRel).cast()) };
}

/// # Safety
/// `record` must point at an activity record.
unsafe fn decode(record: *const u32) -> Option<Record> {
    // SAFETY: the kind says which layout follows, and names are C strings.
    unsafe {
        match *record {
            cupti::ACTIVITY_CONCURRENT_KERNEL => {
                let kernel = &*record.cast::<KernelRecord>();
                if kernel.start == 0 || kernel.end <= kernel.start || kernel.name.is_null() {
                    return Some(Record::Lost);
                }
                let symbol = CStr::from_ptr(kernel.name).to_string_lossy();
                let launch = Launch {
                    local_bytes: kernel.local_per_thread.max(launches::local_bytes(&symbol)),
                    symbol: (!symbol.starts_with(tools::PREFIX)).then(|| symbol.into_owned())?,
                    time_ns: kernel.end - kernel.start,
                    grid: kernel.grid,
                    block: kernel.block,
                    registers: kernel.registers.into(),
                    shared_bytes: kernel.static_shared + kernel.dynamic_shared,
                };
                let KernelRecord { start, stream, correlation: call, .. } = *kernel;
                Some(Record::Launch(OnDevice { start, stream, call }, launch))
            }
            cupti::ACTIVITY_MEMCPY => {
                let CopyRecord { start, end, bytes, direction, stream, correlation: call, .. } =
                    *record.cast();
                let to_device = direction == cupti::COPY_TO_DEVICE;
                let copy = Transfer { time_ns: end.saturating_sub(start), bytes, to_device };
                (start > 0 && (to_device || direction == cupti::COPY_TO_HOST))
                    .then_some(Record::Copy(OnDevice { start, stream, call }, copy))
            }
            cupti::ACTIVITY_MARKER => {
                let MarkerRecord { flags, time, id, name, .. } = *record.cast();
                let name = if name.is_null() { c"" } else { CStr::from_ptr(name) };
                let name =
                    (flags & cupti::MARKER_START != 0).then(|| name.to_string_lossy().into());
                (name.is_some() || flags & cupti::MARKER_END != 0).then_some(Record::Mark {
                    id,
                    time,
                    name,
                })
            }
            _ => None,
        }
    }
}
