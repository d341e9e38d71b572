//! Times the program's driver calls in a detailed run, and says what each copy moves.

use std::cell::Cell;
use std::sync::Mutex;

use acctune_wire::{Call, Cause, DirectiveKind, Record, Variable};
use cupti_sys::cupti::{CallbackData, MemcpyToDeviceParams, MemcpyToHostParams, call};

use crate::fingerprints::Fingerprints;
use crate::{Agent, activity, directives, lock, records, sampling};

pub const TIMED: [(Cause, &[u32]); 4] = [
    (
        Cause::Launch,
        &[call::LAUNCH_KERNEL, call::LAUNCH_KERNEL_PER_THREAD_STREAM, call::LAUNCH_KERNEL_EX],
    ),
    (Cause::Wait, &[call::STREAM_SYNCHRONIZE, call::CTX_SYNCHRONIZE, call::EVENT_SYNCHRONIZE]),
    (
        Cause::Allocation,
        &[
            call::MEM_ALLOC,
            call::MEM_FREE,
            call::MEM_ALLOC_MANAGED,
            call::MEM_ALLOC_ASYNC,
            call::MEM_FREE_ASYNC,
            call::MEM_ALLOC_HOST,
            call::MEM_HOST_ALLOC,
            call::MEM_FREE_HOST,
        ],
    ),
    (
        Cause::Copy,
        &[
            call::MEMCPY_TO_DEVICE,
            call::MEMCPY_TO_DEVICE_ASYNC,
            call::MEMCPY_TO_HOST,
            call::MEMCPY_TO_HOST_ASYNC,
            call::MEMCPY_ON_DEVICE,
            call::MEMCPY_ON_DEVICE_ASYNC,
            call::MEMCPY_2D,
            call::MEMCPY_2D_ASYNC,
            call::MEMCPY_3D,
            call::MEMCPY_3D_ASYNC,
            call::MEMCPY,
            call::MEMCPY_ASYNC,
        ],
    ),
];

/// Hashing less than this takes no longer than recording that it did.
const BRIEF_BYTES: usize = 4096;

static FINGERPRINTS: Mutex<Fingerprints> = Mutex::new(Fingerprints::new());

thread_local! {
    static ENTERED: Cell<Option<u64>> = const { Cell::new(None) };
}

pub fn entering(agent: &Agent) {
    ENTERED.set(Some(activity::now(agent)));
}

/// # Safety
/// `data` must describe the return from the driver call `id`.
pub unsafe fn left(agent: &Agent, id: u32, data: &CallbackData) {
    // The callbacks may have been switched on during the call.
    let Some(entered) = ENTERED.take() else { return };
    let Some(&(cause, _)) = TIMED.iter().find(|(_, ids)| ids.contains(&id)) else { return };
    let time = entered..activity::now(agent);
    // SAFETY: each arm reads its own call's parameters.
    let range = unsafe {
        match id {
            _ if *data.status != 0 => None,
            call::MEMCPY_TO_DEVICE | call::MEMCPY_TO_DEVICE_ASYNC => {
                let params = &*data.params.cast::<MemcpyToDeviceParams>();
                Some((params.source as usize, params.bytes))
            }
            call::MEMCPY_TO_HOST | call::MEMCPY_TO_HOST_ASYNC => {
                let params = &*data.params.cast::<MemcpyToHostParams>();
                Some((params.destination as usize, params.bytes))
            }
            _ => None,
        }
    };
    let thread = directives::thread();
    let mut call = Call { id: data.correlation, thread, time, cause, ..Call::default() };
    directives::current(|frame| {
        (call.directive, call.queue) = (Some(frame.number()), frame.queue);
        call.variable = range.and_then(|(start, bytes)| frame.variable(start, bytes));
        frame.moved |= match frame.kind {
            DirectiveKind::Compute => {
                call.variable.is_some() || range.is_some_and(|(_, bytes)| bytes > BRIEF_BYTES)
            }
            _ => matches!(cause, Cause::Copy | Cause::Allocation),
        };
    })
    .unwrap_or_else(sampling::disturb);
    if let (Some((start, bytes)), Some(Variable::Mapped(_))) = (range, &call.variable) {
        // SAFETY: the driver has just read or written the range.
        let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, bytes) };
        // The bytes of a queued download may not be there yet.
        call.unchanged = compare(agent, bytes, id != call::MEMCPY_TO_HOST_ASYNC, &call);
    }
    records::add(Record::Call(call));
}

fn compare(agent: &Agent, bytes: &[u8], arrived: bool, copy: &Call) -> Option<bool> {
    let mut fingerprints = lock(&FINGERPRINTS);
    if !arrived || !fingerprints.has_time(copy.time.end) {
        fingerprints.forget(bytes);
        return None;
    }
    let unchanged = fingerprints.is_unchanged(bytes);
    if bytes.len() > BRIEF_BYTES {
        let time = copy.time.end..activity::now(agent);
        fingerprints.spend(time.end.saturating_sub(time.start));
        let (thread, cause) = (copy.thread, Cause::Tracing);
        records::add(Record::Call(Call { thread, time, cause, ..Call::default() }));
    }
    unchanged
}
