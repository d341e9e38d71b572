//! A running child, and the thread that looks after it.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::capture::Capture;
use crate::family::Family;
use crate::{Command, Finished, Status, Stopwatch, interrupt, watchdog};

/// Between SIGTERM and SIGKILL: enough for a compiler to remove its temporary files and for
/// `srun` to cancel its step.
const GRACE: Duration = Duration::from_millis(200);

/// A running program. Dropping it kills the program and all that it started.
#[derive(Debug)]
pub struct Child {
    id: u32,
    /// Closing it tells the supervisor to kill.
    lifeline: Option<PipeWriter>,
    supervisor: Option<JoinHandle<Finished>>,
    finished: Option<Finished>,
}

impl Child {
    pub(crate) fn start(command: &Command) -> io::Result<Self> {
        let alarm = command.interruptible.then(interrupt::alarm).transpose()?;
        let (cut, lifeline) = io::pipe()?;
        let (ended, end_signal) = io::pipe()?;
        let (mut process, started) = spawn_when_not_busy(command)?;
        let (id, pid) = (process.id(), Pid::from_child(&process));
        let streams = [
            Capture::new(process.stdout.take(), command.output_limit),
            Capture::new(process.stderr.take(), command.output_limit),
        ];
        let deadline = command.deadline.map(|limit| (Stopwatch::start(), limit));
        // A thread, because the kernels of many clusters are too old for `pidfd_open`.
        let waiter = thread::Builder::new().spawn(move || {
            let unreaped = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = retry_on_intr(|| waitid(WaitId::Pid(pid), unreaped));
            let wall = started.elapsed();
            drop(end_signal);
            wall
        });
        let supervisor = waiter.and_then(|waiter| {
            let supervisor = Supervisor { pid, streams, deadline, alarm, cut, ended, waiter };
            thread::Builder::new().spawn(|| supervisor.run())
        });
        let supervisor = supervisor.inspect_err(|_| Family::of(pid).kill())?;
        Ok(Self { id, lifeline: Some(lifeline), supervisor: Some(supervisor), finished: None })
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn wait(mut self) -> Finished {
        self.join();
        self.finished.take().expect("the supervisor was joined")
    }

    /// The result, if the program has ended. `wait` then returns the same at once.
    pub fn try_wait(&mut self) -> Option<&Finished> {
        if self.supervisor.as_ref().is_some_and(JoinHandle::is_finished) {
            self.join();
        }
        self.finished.as_ref()
    }

    /// Starts ending the program and all that it started. `wait` still gives its output.
    pub fn kill(&mut self) {
        self.lifeline = None;
    }

    fn join(&mut self) {
        if let Some(supervisor) = self.supervisor.take() {
            self.finished = Some(supervisor.join().expect("the supervisor does not panic"));
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        self.join();
    }
}

/// A file that one thread has just written stays busy while another is between fork and exec.
fn spawn_when_not_busy(command: &Command) -> io::Result<(std::process::Child, Instant)> {
    let mut tries = 0;
    loop {
        match watchdog::spawn_watched(command.to_std()) {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && tries < 200 => {
                tries += 1;
                thread::sleep(Duration::from_millis(1));
            }
            other => return other,
        }
    }
}

struct Supervisor {
    pid: Pid,
    streams: [Capture; 2],
    deadline: Option<(Stopwatch, Duration)>,
    alarm: Option<&'static UnixStream>,
    /// Readable once the `Child` wants the program killed.
    cut: PipeReader,
    /// Readable once the program has ended.
    ended: PipeReader,
    waiter: JoinHandle<Duration>,
}

enum Event {
    Ended,
    Cut,
    Stop(Status),
}

impl Supervisor {
    fn run(mut self) -> Finished {
        let event = self.next_event();
        let mut family = Family::of(self.pid);
        if !matches!(event, Event::Ended) {
            family.ask_to_end();
            wait_for_any(&[Some(self.ended.as_fd())], Some(GRACE));
        }
        family.kill();
        let wall = self.waiter.join().expect("the waiter does not panic");
        watchdog::forget(self.pid.as_raw_nonzero().get().unsigned_abs());
        let (own_status, peak_rss) = reap(self.pid);
        let status = match (event, own_status) {
            (Event::Stop(status), _) => status,
            // It caught our SIGTERM, and must not pass for a program that ran to its end.
            (Event::Cut, Status::Exited(_)) => Status::Signalled(libc::SIGTERM),
            (_, status) => status,
        };
        let [(stdout, cut_stdout), (stderr, cut_stderr)] = self.streams.map(Capture::finish);
        Finished { status, stdout, stderr, truncated: cut_stdout || cut_stderr, wall, peak_rss }
    }

    /// Gathers output until the program ends or must be ended.
    fn next_event(&mut self) -> Event {
        let deadline = self.deadline;
        let left = || deadline.map(|(watch, limit)| watch.left(limit));
        loop {
            let watched = [
                Some(self.ended.as_fd()),
                Some(self.cut.as_fd()),
                self.streams[0].open_pipe(),
                self.streams[1].open_pipe(),
                self.alarm.map(AsFd::as_fd),
            ];
            let [ended, cut, stdout, stderr, _] = wait_for_any(&watched, left());
            for (stream, ready) in self.streams.iter_mut().zip([stdout, stderr]) {
                if ready {
                    stream.read();
                }
            }
            // A scheduler signals all processes at once, and a child that dies of it is no crash.
            if self.alarm.is_some() && interrupt::interrupted() {
                return Event::Stop(Status::Interrupted);
            } else if ended {
                return Event::Ended;
            } else if cut {
                return Event::Cut;
            } else if left() == Some(Duration::ZERO) {
                return Event::Stop(Status::TimedOut);
            }
        }
    }
}

/// Says which of the files are readable or closed; none, if a signal or the deadline came first.
fn wait_for_any<const N: usize>(
    files: &[Option<BorrowedFd>; N],
    left: Option<Duration>,
) -> [bool; N] {
    let mut polled: Vec<_> =
        files.iter().flatten().map(|f| PollFd::new(f, PollFlags::IN)).collect();
    let _ = poll(&mut polled, left.and_then(|left| Timespec::try_from(left).ok()).as_ref());
    let mut ready = polled.iter().map(|file| !file.revents().is_empty());
    files.map(|file| file.is_some() && ready.next() == Some(true))
}

#[allow(unsafe_code)]
fn reap(pid: Pid) -> (Status, u64) {
    let mut raw = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers are to live locals.
    let (reaped, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid.as_raw_nonzero().get(), &mut raw, 0, &mut usage), usage)
    };
    let status = if reaped < 0 {
        Status::Exited(-1)
    } else if libc::WIFSIGNALED(raw) {
        Status::Signalled(libc::WTERMSIG(raw))
    } else {
        Status::Exited(libc::WEXITSTATUS(raw))
    };
    (status, u64::try_from(usage.ru_maxrss).unwrap_or(0) * 1024)
}
