//! What a child left behind.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    /// Also after [`Child::kill`](crate::Child::kill).
    Signalled(i32),
    TimedOut,
    /// acctune was asked to stop.
    Interrupted,
}

impl Status {
    pub fn success(self) -> bool {
        self == Self::Exited(0)
    }
}

/// Completes "the program …".
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "exited with status {code}"),
            Self::Signalled(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(f, "was killed by {name}"),
                None => write!(f, "was killed by signal {signal}"),
            },
            Self::TimedOut => f.write_str("ran past its time limit"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finished {
    pub status: Status,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether the middle of a stream was dropped to keep it within the output limit.
    pub truncated: bool,
    pub wall: Duration,
    /// In bytes, of the largest process that the child was or waited for. The kernel never
    /// reports less than the caller's own size at the start.
    pub peak_rss: u64,
}

impl Finished {
    pub fn success(&self) -> bool {
        self.status.success()
    }

    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }

    /// The last lines of stderr, or of stdout where stderr is blank.
    pub fn tail(&self, lines: usize) -> String {
        let blank = self.stderr.trim_ascii().is_empty();
        let text = if blank { self.stdout_text() } else { self.stderr_text() };
        let mut last: Vec<&str> = text.trim_end().lines().rev().take(lines).collect();
        last.reverse();
        last.join("\n")
    }
}
