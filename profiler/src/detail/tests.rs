//! Made-up runs, whose every nanosecond is accounted for by hand.

use acctune_wire::{Call, Launch, Trace};

use super::*;
use crate::fold::Fold;

const REGION: u32 = 0;
const UPDATE: u32 = 1;

/// Gathers records as the agent would send them: the device's apart from the host's.
#[derive(Default)]
struct Run {
    host: Vec<Record>,
    device: Vec<Record>,
    calls: u32,
}

impl Run {
    fn call(&mut self, directive: u32, cause: Cause, time: Range<u64>) -> &mut Call {
        self.calls += 1;
        let call =
            Call { id: self.calls, time, cause, directive: Some(directive), ..Call::default() };
        self.host.push(Record::Call(call));
        let Some(Record::Call(call)) = self.host.last_mut() else { unreachable!() };
        call
    }

    fn on_device(&self, time: &Range<u64>) -> OnDevice {
        OnDevice { start: time.start, stream: 7, call: self.calls }
    }

    /// 100 ns: 10 to allocate, 10 to launch, 50 of kernel, 10 more of waiting, 20 of the runtime's.
    fn region(&mut self, at: u64, calls: Calls) {
        let before = self.host.len();
        self.call(REGION, Cause::Allocation, at + 10..at + 20);
        self.call(REGION, Cause::Launch, at + 20..at + 30);
        let launch = Launch { symbol: "k".into(), time_ns: 50, ..Launch::default() };
        self.device.push(Record::Launch(self.on_device(&(at + 30..at + 80)), launch));
        self.call(REGION, Cause::Wait, at + 30..at + 90);
        if calls == Calls::Untimed {
            self.host.truncate(before);
        }
        self.host.push(Record::Entry { thread: 0, time: at..at + 100, directive: REGION, calls });
    }

    /// 300 ns: 200 in the copy's call, and 100 of comparing its bytes.
    fn update(&mut self, at: u64, unchanged: Option<bool>) {
        let call = self.call(UPDATE, Cause::Copy, at..at + 200);
        (call.variable, call.unchanged) = (Some(Variable::Mapped(2)), unchanged);
        let copy = Transfer { time_ns: 150, bytes: 1 << 20, to_device: false };
        self.device.push(Record::Copy(self.on_device(&(at + 20..at + 170)), copy));
        self.call(UPDATE, Cause::Tracing, at + 200..at + 300);
        let calls = Calls::Timed;
        self.host.push(Record::Entry { thread: 0, time: at..at + 300, directive: UPDATE, calls });
    }

    fn send(&mut self, fold: &mut Fold) {
        fold.add(std::mem::take(&mut self.device));
        fold.add(std::mem::take(&mut self.host));
    }
}

/// Each step takes 1,000 ns, of which the host's own code has the last 600.
fn time_loop(steps: u64) -> (Trace, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let (mut run, mut fold) = (Run::default(), Fold::new(Some(folder.path())));
    for step in 0..steps {
        run.region(5000 + 1000 * step, Calls::Timed);
        run.update(5100 + 1000 * step, (step > 0).then_some(step == 2));
        if step % 1000 == 999 {
            run.send(&mut fold);
        }
    }
    run.send(&mut fold);
    (fold.finish(Trace::default(), false), folder)
}

fn charges(trace: &Trace) -> Vec<(Option<u32>, Cause, u64)> {
    let charges = &trace.detail.as_ref().unwrap().charges;
    charges.iter().map(|charge| (charge.directive, charge.cause, charge.time_ns)).collect()
}

#[test]
fn every_moment_between_the_first_and_the_last_kernel_has_one_cause() {
    let (trace, _folder) = time_loop(3);
    let expected = [
        (Some(REGION), Cause::Kernel, 150),
        (Some(REGION), Cause::Allocation, 20),
        (Some(REGION), Cause::Launch, 20),
        (Some(REGION), Cause::Wait, 20),
        (Some(REGION), Cause::Runtime, 40),
        (Some(REGION), Cause::Host, 1200),
        (Some(UPDATE), Cause::Copy, 400),
    ];
    assert_eq!(charges(&trace), expected);
    assert_eq!(trace.span_ns(), 2050 - 200, "the agent's own time is left out");
}

#[test]
fn entries_whose_calls_were_not_timed_add_up_as_if_they_had_been() {
    let of = |later: Calls| {
        let folder = tempfile::tempdir().unwrap();
        let (mut run, mut fold) = (Run::default(), Fold::new(Some(folder.path())));
        for step in 0..50 {
            run.region(5000 + 1000 * step, if step % 10 == 0 { Calls::Sample } else { later });
        }
        run.send(&mut fold);
        let trace = fold.finish(Trace::default(), false);
        (charges(&trace), trace.detail.unwrap().entries)
    };
    let ((sampled, entries), (timed, _)) = (of(Calls::Untimed), of(Calls::Timed));
    assert_eq!(entries, [(REGION, 50)]);
    let total = |charges: &[(_, _, u64)]| charges.iter().map(|it| it.2).sum::<u64>();
    assert_eq!(
        (sampled.len(), sampled[0], total(&sampled)),
        (timed.len(), timed[0], total(&timed))
    );
    for (sampled, timed) in sampled.into_iter().zip(timed) {
        assert_eq!((sampled.0, sampled.1), (timed.0, timed.1));
        assert!(sampled.2.abs_diff(timed.2) <= 10, "{sampled:?} against {timed:?}");
    }
}

#[test]
fn an_update_keeps_its_copies_and_its_neighbour_gets_none() {
    let (trace, _folder) = time_loop(3);
    assert_eq!((trace.kernels[0].copies.count, trace.kernels[0].launches_with_copies), (0, 0));
    let tally = CopyTally {
        directive: Some(UPDATE),
        variable: Some(Variable::Mapped(2)),
        to_device: false,
        count: 3,
        bytes: 3 << 20,
        time_ns: 450,
        compared: 2,
        unchanged: 1,
    };
    assert_eq!(trace.detail.unwrap().copies, [tally]);
}

#[test]
fn a_run_longer_than_the_window_still_adds_up() {
    let steps = WINDOW as u64 / 8;
    let (trace, _folder) = time_loop(steps);
    let charges = charges(&trace);
    assert_eq!(charges.iter().map(|charge| charge.2).sum::<u64>(), trace.span_ns());
    assert_eq!(charges[0], (Some(REGION), Cause::Kernel, 50 * steps));
    let slices = std::fs::read_to_string(trace.detail.unwrap().slices.unwrap()).unwrap();
    assert_eq!(slices.lines().count() as u64, 9 * steps);
}

#[test]
fn a_queued_kernel_hides_what_the_host_does_meanwhile_and_ranges_reach_the_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let (mut run, mut fold) = (Run::default(), Fold::new(Some(folder.path())));
    run.call(REGION, Cause::Launch, 10..20).queue = Some(3);
    let launch = Launch { symbol: "k".into(), time_ns: 1000, ..Launch::default() };
    run.device.push(Record::Launch(run.on_device(&(30..1030)), launch));
    run.call(UPDATE, Cause::Allocation, 100..500);
    run.device.push(Record::Mark { id: 1, time: 5, name: Some("step".into()) });
    run.device.push(Record::Mark { id: 1, time: 900, name: None });
    run.send(&mut fold);
    let trace = fold.finish(Trace::default(), false);
    assert_eq!(charges(&trace), [(Some(REGION), Cause::Kernel, 1000)]);
    let detail = trace.detail.unwrap();
    assert!(detail.tracks.contains(&Track::Stream { id: 7, queue: Some(3) }));
    assert!(detail.labels.contains(&Label::Range("step".into())));
}
