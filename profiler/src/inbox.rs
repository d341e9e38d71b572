//! Where the agents of one run of a program call in.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use acctune_wire::{CUPTI_VARIABLE, FromAgent, SOCKET_VARIABLE, ToAgent, receive, send};
use tempfile::TempDir;

/// The libraries that go into the program.
#[derive(Clone, Debug)]
pub struct Injection {
    pub agent: PathBuf,
    pub cupti: PathBuf,
}

/// The agent in one of the program's processes.
#[derive(Clone, Debug)]
pub struct Peer {
    /// Counts the connections, from 0.
    pub id: usize,
    stream: Arc<UnixStream>,
}

impl Peer {
    /// A process that has gone shows up in the inbox, so a failure needs no handling here.
    pub fn answer(&self, message: &ToAgent) {
        let _ = send(&*self.stream, message);
    }
}

#[derive(Debug)]
pub struct Incoming {
    pub peer: Peer,
    /// `None` once the process has gone.
    pub message: Option<FromAgent>,
}

pub struct Inbox {
    injection: Injection,
    socket: PathBuf,
    messages: Receiver<Incoming>,
    closed: Arc<AtomicBool>,
    _folder: TempDir,
}

impl Inbox {
    /// The socket goes beside the agent, whose folder is private and has a short path.
    pub fn open(injection: &Injection) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(injection.agent.parent().unwrap_or(&injection.agent))?;
        let socket = folder.path().join("s");
        let listener = UnixListener::bind(&socket)?;
        let (sender, messages) = mpsc::channel();
        let closed = Arc::new(AtomicBool::new(false));
        let done = Arc::clone(&closed);
        thread::spawn(move || {
            let open = listener.incoming().take_while(|_| !done.load(Ordering::SeqCst));
            for (id, stream) in open.flatten().enumerate() {
                let (peer, sender) = (Peer { id, stream: Arc::new(stream) }, sender.clone());
                thread::spawn(move || forward(&peer, &sender));
            }
        });
        Ok(Self { injection: injection.clone(), socket, messages, closed, _folder: folder })
    }

    /// What the program's environment needs. Only a trial build calls the agent by name, so only
    /// that has it preloaded.
    pub fn environment(&self, trial: bool) -> Vec<(&'static str, OsString)> {
        let Injection { agent, cupti } = &self.injection;
        let mut variables = vec![
            ("CUDA_INJECTION64_PATH", agent.into()),
            (SOCKET_VARIABLE, self.socket.clone().into()),
            (CUPTI_VARIABLE, cupti.into()),
        ];
        variables.extend(trial.then(|| self.add_agent("LD_PRELOAD", ":")));
        variables
    }

    /// The variable that makes the OpenACC runtime send its events to the agent.
    pub fn events_variable(&self) -> (&'static str, OsString) {
        self.add_agent("ACC_PROFLIB", ";")
    }

    /// A list of libraries, with the agent after the user's own.
    fn add_agent(&self, variable: &'static str, separator: &str) -> (&'static str, OsString) {
        let mut list = std::env::var_os(variable).unwrap_or_default();
        list.push(if list.is_empty() { "" } else { separator });
        list.push(&self.injection.agent);
        (variable, list)
    }

    pub fn receive(&self, patience: Duration) -> Option<Incoming> {
        self.messages.recv_timeout(patience).ok()
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts.
        let _ = UnixStream::connect(&self.socket);
    }
}

fn forward(peer: &Peer, to: &Sender<Incoming>) {
    let mut reader = BufReader::new(&*peer.stream);
    loop {
        let message = receive(&mut reader).ok();
        let gone = message.is_none();
        if to.send(Incoming { peer: peer.clone(), message }).is_err() || gone {
            return;
        }
    }
}
