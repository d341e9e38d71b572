//! Finding and ending everything that a child started.
//!
//! A process group is not enough: Open MPI gives each rank a group of its own, and MPICH a
//! session. The family is the child's session and every descendant of a member.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

pub(crate) struct Family {
    leader: Pid,
    members: HashSet<Pid>,
}

impl Family {
    /// The leader must not have been reaped, so that its number is still its own.
    pub fn of(leader: Pid) -> Self {
        Self { leader, members: HashSet::new() }
    }

    /// Sends the child's group SIGTERM, having noted who would be orphaned by its end.
    pub fn ask_to_end(&mut self) {
        self.find_more();
        let _ = kill_process_group(self.leader, Signal::TERM);
    }

    pub fn kill(mut self) {
        let stays = |pid| pid != self.leader && session_of(pid) == Some(self.leader);
        if !self.members.is_empty() || processes().any(stays) {
            // Stopped processes cannot start more while we look.
            while {
                self.signal(Signal::STOP);
                self.find_more()
            } {}
            self.signal(Signal::KILL);
        }
        let _ = kill_process_group(self.leader, Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        for &pid in &self.members {
            // It may have ended by itself.
            let _ = kill_process(pid, signal);
        }
    }

    fn find_more(&mut self) -> bool {
        let table: Vec<_> = processes().filter_map(|pid| Some((pid, parent_of(pid)?))).collect();
        let known = self.members.len();
        let pids = table.iter().map(|&(pid, _)| pid);
        self.members.extend(pids.filter(|&pid| session_of(pid) == Some(self.leader)));
        loop {
            let before = self.members.len();
            for (pid, parent) in &table {
                if self.members.contains(parent) {
                    self.members.insert(*pid);
                }
            }
            if self.members.len() == before {
                return before > known;
            }
        }
    }
}

fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// rustix's `getsid` cannot return the session 0 of kernel threads.
#[allow(unsafe_code)]
fn session_of(pid: Pid) -> Option<Pid> {
    // SAFETY: the call takes and returns plain numbers.
    Pid::from_raw(unsafe { libc::getsid(pid.as_raw_nonzero().get()) }.max(0))
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name before these fields may hold anything.
    let (_, fields) = stat.rsplit_once(") ")?;
    Pid::from_raw(fields.split(' ').nth(1)?.parse().ok()?)
}
