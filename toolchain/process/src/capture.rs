//! Keeping the start and the end of a stream of any length.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::Errno;

/// A pipe holds this much unless its writer enlarges it.
const CHUNK: usize = 64 << 10;

pub(crate) struct Capture {
    pipe: Option<OwnedFd>,
    half_limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    pub fn new(pipe: Option<impl Into<OwnedFd>>, limit: usize) -> Self {
        let pipe = pipe.map(Into::into);
        if let Some(pipe) = &pipe {
            // This cannot fail on an open pipe.
            let _ = rustix::io::ioctl_fionbio(pipe, true);
        }
        Self { pipe, half_limit: limit / 2, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    pub fn open_pipe(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    /// Takes one chunk without waiting, and says whether there was one.
    pub fn read(&mut self) -> bool {
        let Some(pipe) = &self.pipe else { return false };
        let mut chunk = [0; CHUNK];
        match rustix::io::read(pipe, &mut chunk) {
            Err(Errno::AGAIN) => false,
            Err(Errno::INTR) => true,
            Ok(0) | Err(_) => {
                self.pipe = None;
                false
            }
            Ok(length) => {
                self.keep(&chunk[..length]);
                true
            }
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half_limit - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.half_limit);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    /// The bytes kept, and whether any were dropped.
    pub fn finish(mut self) -> (Vec<u8>, bool) {
        // A pipe holds 1 MiB at most. More than that comes from a daemon that left the session.
        for _ in 0..=(1 << 20) / CHUNK {
            if !self.read() {
                break;
            }
        }
        if self.dropped > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        (self.head, self.dropped > 0)
    }
}
