//! The library that acctune injects into the user's program.
//!
//! It is a guest: it never prints, never lets a panic reach the program, and does nothing at all
//! in a process that does not start CUDA.
#![allow(unsafe_code)]

mod activity;
mod blocks;
mod callbacks;
mod calls;
mod ceilings;
mod channel;
mod compare;
mod counters;
mod cuda;
mod device_state;
mod directives;
mod events;
mod fingerprints;
mod goacc;
mod hook;
mod host_state;
mod launches;
mod linker;
mod pinning;
mod probe;
mod reads;
mod records;
mod replay;
mod runtime;
mod sampling;
mod threads;
mod tools;
mod turn;
mod uploads;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use acctune_wire::{CUPTI_VARIABLE, FromAgent, OWN_STEP_VARIABLE, Problem, Setup, ToAgent};
use cupti_sys::cupti::Cupti;
use cupti_sys::driver::{self, Driver};

/// What the agent has once CUDA has started and acctune has answered.
struct Agent {
    driver: Driver,
    cupti: Cupti,
    setup: Setup,
    started: Instant,
}

static AGENT: OnceLock<Agent> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);

/// The agent, except in a forked child, which shares our socket but not our CUDA state.
fn agent() -> Option<&'static Agent> {
    AGENT.get().filter(|_| !FORKED.load(Ordering::Relaxed))
}

extern "C" fn forked() {
    FORKED.store(true, Ordering::Relaxed);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on behalf of C. After a panic the connection is closed, so that acctune sees a
/// cut-off run.
fn contained<T: Default>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        channel::close();
        T::default()
    })
}

/// Called by the CUDA driver as it starts, through `CUDA_INJECTION64_PATH`.
#[unsafe(no_mangle)]
pub extern "C" fn InitializeInjection() -> i32 {
    contained(start);
    1
}

fn start() {
    std::panic::set_hook(Box::new(|_| {}));
    let started = Instant::now();
    if AGENT.get().is_some() || !channel::connect() {
        return;
    }
    let loaded = load();
    let hello = FromAgent::Hello { rank: rank(variable), problem: loaded.as_ref().err().cloned() };
    let (Some(ToAgent::Setup(setup)), Ok((driver, cupti, subscriber))) =
        (channel::ask(&hello), loaded)
    else {
        return;
    };
    let agent = AGENT.get_or_init(|| Agent { driver, cupti, setup, started });
    callbacks::enable(agent, subscriber);
    activity::start(agent);
    if agent.setup.may_cut {
        records::start_ticking(agent);
    }
    // SAFETY: the library is never unloaded, so the handlers outlive the process.
    unsafe {
        libc::pthread_atfork(None, None, Some(forked));
        libc::atexit(finish);
    }
}

fn load() -> Result<(Driver, Cupti, cupti_sys::Handle), Problem> {
    let unloadable = |error: &dyn std::error::Error| Problem::Unloadable(error.to_string());
    let path = std::env::var_os(CUPTI_VARIABLE).unwrap_or_default();
    // SAFETY: the driver is what loaded us, and acctune names NVIDIA's CUPTI.
    let (driver, cupti) = unsafe { (Driver::open(driver::LIBRARY.as_ref()), Cupti::open(&path)) };
    let driver = driver.map_err(|error| unloadable(&error))?;
    let cupti = cupti.map_err(|error| unloadable(&error))?;
    let subscriber = callbacks::subscribe(&cupti)?;
    Ok((driver, cupti, subscriber))
}

/// Tells of a problem that shows only after the greeting.
fn report(problem: Problem) {
    channel::tell(&FromAgent::Hello { rank: rank(variable), problem: Some(problem) });
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// Plain `srun` sets only Slurm's own number, which a process also inherits from acctune's step.
fn rank(variable: impl Fn(&str) -> Option<String>) -> Option<u32> {
    let of_mpi =
        ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID"];
    let own_step = variable("SLURM_STEP_ID") == variable(OWN_STEP_VARIABLE);
    let of_slurm = (!own_step).then_some("SLURM_PROCID");
    of_mpi.into_iter().chain(of_slurm).find_map(|name| variable(name)?.parse().ok())
}

extern "C" fn finish() {
    contained(|| agent().map(records::finish));
}

#[test]
fn a_task_of_srun_has_a_rank_unless_it_only_inherited_it() {
    let of = |set: &[(&str, &str)]| {
        rank(|name| set.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string()))
    };
    let task = [("SLURM_PROCID", "3"), ("SLURM_STEP_ID", "1")];
    assert_eq!(of(&task), Some(3));
    assert_eq!(of(&[task[0], task[1], (OWN_STEP_VARIABLE, "0")]), Some(3));
    assert_eq!(of(&[task[0], task[1], (OWN_STEP_VARIABLE, "1")]), None);
    assert_eq!(of(&[task[0]]), None);
    assert_eq!(of(&[task[0], task[1], ("PMIX_RANK", "5")]), Some(5));
}
