//! Sends the run's records to acctune as it goes, so that the agent's memory stays small and a run
//! that is ended early still counts.

use std::sync::Mutex;
use std::time::Duration;

use acctune_wire::{FromAgent, Record, ToAgent, Trace};

use crate::threads::background;
use crate::{Agent, activity, blocks, channel, events, lock};

const TICK: Duration = Duration::from_millis(50);
/// CUPTI is asked for its records at one tick in this many, since the program may wait meanwhile.
const TICKS_TO_A_FLUSH: u64 = 4;
/// With more than this unsent, the program waits for acctune.
const MOST_UNSENT: usize = 1 << 16;

static UNSENT: Mutex<Vec<Record>> = Mutex::new(Vec::new());
/// Held while a tick or the end is being dealt with.
static FINISHED: Mutex<bool> = Mutex::new(false);

pub fn add(record: Record) {
    let mut unsent = lock(&UNSENT);
    unsent.push(record);
    if unsent.len() > MOST_UNSENT {
        drop(unsent);
        send();
    }
}

/// Takes what CUPTI delivers. Where there are ticks they send it, so that CUPTI is not kept waiting.
pub fn add_from_device(agent: &Agent, records: Vec<Record>) {
    let mut unsent = lock(&UNSENT);
    unsent.extend(records);
    if !agent.setup.may_cut || unsent.len() > MOST_UNSENT {
        drop(unsent);
        send();
    }
}

fn send() {
    static SENDING: Mutex<Vec<Record>> = Mutex::new(Vec::new());
    // The two lists change places and keep their memory, so the program's threads meet no new pages.
    let mut spare = lock(&SENDING);
    std::mem::swap(&mut *spare, &mut *lock(&UNSENT));
    if !spare.is_empty() {
        let message = FromAgent::Records(std::mem::take(&mut spare));
        channel::tell(&message);
        if let FromAgent::Records(mut sent) = message {
            sent.clear();
            *spare = sent;
        }
    }
}

/// Starts the thread that sends records, and asks whether to go on.
pub fn start_ticking(agent: &'static Agent) {
    let tick = move |number: u64| {
        let finished = lock(&FINISHED);
        if *finished {
            return None;
        }
        if number.is_multiple_of(TICKS_TO_A_FLUSH) {
            activity::flush_complete(agent);
        }
        send();
        channel::ask(&FromAgent::Tick)
    };
    let ticker = move || {
        for number in 1.. {
            std::thread::sleep(TICK);
            match tick(number) {
                Some(ToAgent::GoOn) => {}
                Some(_) => return finish(agent),
                None => return,
            }
        }
    };
    background(ticker);
}

/// Ends the trace, once.
pub fn finish(agent: &Agent) {
    let mut finished = lock(&FINISHED);
    if std::mem::replace(&mut *finished, true) {
        return;
    }
    activity::flush(agent);
    send();
    channel::tell(&FromAgent::Finished(Box::new(Trace {
        startup_ns: activity::startup_ns(),
        sites: events::sites(),
        peak_device_bytes: blocks::peak_bytes(),
        ..Trace::default()
    })));
}
