//! Works out from a detailed run's records where its time went, in memory that does not grow.

mod slices;
mod steps;
mod sweep;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use acctune_wire::{
    Calls, Cause, Copies, CopyTally, Detail, KernelTrace, Label, OnDevice, Record, Track, Transfer,
    Variable,
};

use slices::Slices;
use sweep::{Kind, Stretch, Sweep};

use crate::summary::{LARGE_COPY_BYTES, copies};

/// Records come in batches, from the host and the device apart. This many wait to be put in order,
/// which covers several of the agent's flushes in the busiest program.
const WINDOW: usize = 200_000;

pub struct Details {
    /// By start, with the longer first, and then by arrival.
    waiting: BTreeMap<(u64, std::cmp::Reverse<u64>, u64), Event>,
    arrived: u64,
    /// The calls whose kernel or copy has yet to be dealt with, by id.
    requests: BTreeMap<u32, Request>,
    /// NVTX ranges that have started, by id.
    open_ranges: BTreeMap<u32, (u64, String)>,
    sweep: Sweep,
    slices: Slices,
    directives: BTreeMap<u32, Totals>,
    copies: BTreeMap<(Option<u32>, Option<Variable>, bool), CopyTally>,
    /// By symbol: the agent's own time in the gaps before its launches.
    tracing_ns: HashMap<String, u64>,
    /// The queue that each stream was first seen to serve.
    queues: HashMap<u32, Option<i32>>,
    /// The directive of the latest entry whose calls were not timed.
    untimed: Option<u32>,
    /// The directive that last launched each kernel in a timed call.
    launchers: HashMap<String, Option<u32>>,
}

enum Event {
    Kernel(OnDevice, String),
    Copy(OnDevice, Transfer),
    Host { thread: u32, cause: Cause, directive: Option<u32>, kind: Kind },
}

#[derive(Default)]
struct Request {
    directive: Option<u32>,
    /// Counted among the directive's.
    entry: u64,
    queue: Option<i32>,
    variable: Option<Variable>,
    unchanged: Option<bool>,
}

/// Of one directive.
#[derive(Default)]
struct Totals {
    entries: u64,
    /// Its kernels in the order first launched.
    symbols: Vec<String>,
    copies: Copies,
    entries_with_large_copies: u64,
    latest_of_those: Option<u64>,
}

impl Details {
    pub fn new(folder: &Path) -> Self {
        Self {
            waiting: BTreeMap::new(),
            arrived: 0,
            requests: BTreeMap::new(),
            open_ranges: BTreeMap::new(),
            sweep: Sweep::default(),
            slices: Slices::new(folder),
            directives: BTreeMap::new(),
            copies: BTreeMap::new(),
            tracing_ns: HashMap::new(),
            queues: HashMap::new(),
            untimed: None,
            launchers: HashMap::new(),
        }
    }

    pub fn add(&mut self, record: &Record) {
        match record {
            Record::Launch(at, launch) => {
                let kernel = Event::Kernel(*at, launch.symbol.clone());
                self.hold(&(at.start..at.start + launch.time_ns), kernel);
            }
            Record::Copy(at, copy) => {
                self.hold(&(at.start..at.start + copy.time_ns), Event::Copy(*at, *copy));
            }
            &Record::Entry { thread, ref time, directive, calls } => {
                self.directives.entry(directive).or_default().entries += 1;
                let (cause, directive) = (Cause::Runtime, Some(directive));
                self.hold(time, Event::Host { thread, cause, directive, kind: Kind::Entry(calls) });
            }
            Record::Call(call) => {
                let acctune_wire::Call { thread, cause, directive, queue, unchanged, .. } = *call;
                if matches!(cause, Cause::Launch | Cause::Copy) {
                    let totals = directive.and_then(|directive| self.directives.get(&directive));
                    let entry = totals.map_or(0, |totals| totals.entries);
                    let variable = call.variable.clone();
                    let request = Request { directive, entry, queue, variable, unchanged };
                    insert_bounded(&mut self.requests, call.id, request);
                }
                self.hold(&call.time, Event::Host { thread, cause, directive, kind: Kind::Call });
            }
            Record::Mark { id, time, name: Some(name) } => {
                insert_bounded(&mut self.open_ranges, *id, (*time, name.clone()));
            }
            Record::Mark { id, time, name: None } => {
                if let Some((start, name)) = self.open_ranges.remove(id) {
                    self.slices.add(Track::Ranges, Label::Range(name), &(start..*time), 0);
                }
            }
            Record::Lost | Record::Directive(..) | Record::Reads(_) => {}
        }
    }

    fn hold(&mut self, time: &Range<u64>, event: Event) {
        self.arrived += 1;
        self.waiting.insert((time.start, std::cmp::Reverse(time.end), self.arrived), event);
        if self.waiting.len() > WINDOW {
            self.take_earliest();
        }
    }

    fn take_earliest(&mut self) {
        let Some(((start, end, _), event)) = self.waiting.pop_first() else { return };
        let time = start..end.0;
        match event {
            Event::Kernel(at, symbol) => self.take_kernel(time, at, symbol),
            Event::Copy(at, copy) => self.take_copy(time, at, copy),
            Event::Host { thread, cause, directive, kind } => {
                if kind == Kind::Entry(Calls::Untimed) {
                    self.untimed = directive;
                }
                let entered = directive.filter(|_| cause == Cause::Runtime);
                let label = entered.map_or(Label::Call(cause), Label::Entry);
                self.slices.add(Track::Thread(thread), label, &time, 0);
                self.sweep.add(Stretch { time, cause, directive, kind });
            }
        }
    }

    /// Work whose call was not timed is taken to be that of the directive `otherwise`.
    fn request(&mut self, at: OnDevice, otherwise: Option<u32>) -> (Request, Track) {
        let untimed = Request { directive: otherwise, ..Request::default() };
        let request = self.requests.remove(&at.call).unwrap_or(untimed);
        let queue = *self.queues.entry(at.stream).or_insert(request.queue);
        (request, Track::Stream { id: at.stream, queue })
    }

    fn take_kernel(&mut self, time: Range<u64>, at: OnDevice, symbol: String) {
        let usual = self.launchers.get(&symbol).copied();
        let (Request { directive, .. }, track) = self.request(at, usual.flatten());
        if usual != Some(directive) {
            self.launchers.insert(symbol.clone(), directive);
        }
        if let Some(totals) = directive.map(|number| self.directives.entry(number).or_default())
            && !totals.symbols.contains(&symbol)
        {
            totals.symbols.push(symbol.clone());
        }
        self.slices.add(track, Label::Kernel { symbol: symbol.clone(), directive }, &time, 0);
        *self.tracing_ns.entry(symbol).or_default() +=
            self.sweep.add(Stretch { time, cause: Cause::Kernel, directive, kind: Kind::OnDevice });
    }

    fn take_copy(&mut self, time: Range<u64>, at: OnDevice, copy: Transfer) {
        let Transfer { time_ns, bytes, to_device } = copy;
        // An entry goes untimed only if it sends nothing but one small copy with its arguments.
        let sender = self.untimed.filter(|_| to_device && bytes < LARGE_COPY_BYTES);
        let (Request { directive, entry, variable, unchanged, .. }, track) =
            self.request(at, sender);
        if let Some(totals) = directive.map(|number| self.directives.entry(number).or_default()) {
            totals.copies += copies(copy);
            if bytes >= LARGE_COPY_BYTES && totals.latest_of_those.replace(entry) != Some(entry) {
                totals.entries_with_large_copies += 1;
            }
        }
        let tally = self.copies.entry((directive, variable.clone(), to_device)).or_default();
        tally.count += 1;
        tally.bytes += bytes;
        tally.time_ns += time_ns;
        tally.compared += u64::from(unchanged.is_some());
        let unchanged = unchanged == Some(true);
        tally.unchanged += u64::from(unchanged);
        self.slices.add(
            track,
            Label::Copy { directive, variable, to_device, unchanged },
            &time,
            bytes,
        );
        self.sweep.add(Stretch { time, cause: Cause::Copy, directive, kind: Kind::OnDevice });
    }

    /// Also corrects the kernels: each gets its own directive's copies in place of its neighbours,
    /// and loses the agent's time from its share of the span.
    pub fn finish(mut self, kernels: &mut [KernelTrace]) -> Detail {
        while !self.waiting.is_empty() {
            self.take_earliest();
        }
        for kernel in kernels {
            let symbol = &kernel.launch.symbol;
            let tracing_ns = self.tracing_ns.get(symbol).copied().unwrap_or(0);
            kernel.span_ns = kernel.span_ns.saturating_sub(tracing_ns);
            let own = || self.directives.values().filter(|totals| totals.symbols.contains(symbol));
            if own().next().is_some() {
                (kernel.copies, kernel.launches_with_copies) = Default::default();
            }
            for totals in own().filter(|totals| totals.symbols[0] == *symbol) {
                kernel.copies += totals.copies;
                kernel.launches_with_copies += totals.entries_with_large_copies;
            }
        }
        let charges = self.sweep.finish();
        let steps = self.sweep.steps.unwrap_or_default();
        let tally = |((directive, variable, to_device), tally)| CopyTally {
            directive,
            variable,
            to_device,
            ..tally
        };
        Detail {
            charges,
            entries: self.directives.iter().map(|(&number, it)| (number, it.entries)).collect(),
            copies: self.copies.into_iter().map(tally).collect(),
            step_ns: steps.step_ns,
            steps: steps.finish(),
            tracing_ns: self.sweep.tracing_ns,
            ..self.slices.finish()
        }
    }
}

/// Some calls never get a record from the device, and some ranges never end.
fn insert_bounded<T>(table: &mut BTreeMap<u32, T>, id: u32, item: T) {
    table.insert(id, item);
    if table.len() > WINDOW {
        table.pop_first();
    }
}
