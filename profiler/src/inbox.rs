//! Where the agents of one run of a program call in.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use acctune_wire::{
    CUPTI_VARIABLE, FromAgent, OWN_STEP_VARIABLE, SOCKET_VARIABLE, Setup, ToAgent, receive, send,
};
use tempfile::TempDir;

use crate::fold::Fold;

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
    setup: Setup,
    shared: Arc<Shared>,
    _folder: TempDir,
}

/// Between the inbox and its threads.
#[derive(Default)]
struct Shared {
    closed: AtomicBool,
    cut: AtomicBool,
    /// How many threads are at work on a trace.
    folding: AtomicUsize,
}

impl Shared {
    fn fold<T>(&self, work: impl FnOnce() -> T) -> T {
        self.folding.fetch_add(1, Ordering::SeqCst);
        let result = work();
        self.folding.fetch_sub(1, Ordering::SeqCst);
        result
    }
}

impl Inbox {
    /// The socket goes beside the agent, whose folder is private and has a short path.
    pub fn open(injection: &Injection, setup: &Setup) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(injection.agent.parent().unwrap_or(&injection.agent))?;
        let socket = folder.path().join("s");
        let listener = UnixListener::bind(&socket)?;
        let (sender, messages) = mpsc::channel();
        let shared = Arc::new(Shared::default());
        let (theirs, detailed) = (shared.clone(), setup.detailed.clone());
        thread::spawn(move || {
            let open = listener.incoming().take_while(|_| !theirs.closed.load(Ordering::SeqCst));
            for (id, stream) in open.flatten().enumerate() {
                let (peer, sender) = (Peer { id, stream: Arc::new(stream) }, sender.clone());
                let (fold, shared) = (Fold::new(detailed.as_deref()), theirs.clone());
                thread::spawn(move || forward(&peer, &sender, fold, &shared));
            }
        });
        let (injection, setup) = (injection.clone(), setup.clone());
        Ok(Self { injection, socket, messages, setup, shared, _folder: folder })
    }

    /// What the program's environment needs. The agent is preloaded only where it must stand in for
    /// a function: a trial's hook, or the runtime's entry points.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let Injection { agent, cupti } = &self.injection;
        let mut variables = vec![
            ("CUDA_INJECTION64_PATH", agent.into()),
            (SOCKET_VARIABLE, self.socket.clone().into()),
            (CUPTI_VARIABLE, cupti.into()),
        ];
        let preloaded = !self.setup.stops.is_empty() || self.setup.follows_directives();
        let users = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        variables.extend(preloaded.then(|| ("LD_PRELOAD", preload_list(agent, &users))));
        let ranges = self.setup.detailed.is_some().then(|| ("NVTX_INJECTION64_PATH", cupti.into()));
        let step = std::env::var_os("SLURM_STEP_ID").map(|step| (OWN_STEP_VARIABLE, step));
        variables.extend(ranges.into_iter().chain(step));
        variables
    }

    /// The variable that makes the OpenACC runtime send its events to the agent.
    pub fn events_variable(&self) -> (&'static str, OsString) {
        let mut list = std::env::var_os("ACC_PROFLIB").unwrap_or_default();
        list.push(if list.is_empty() { "" } else { ";" });
        list.push(&self.injection.agent);
        ("ACC_PROFLIB", list)
    }

    /// Makes the agents, if their set-up allows for it, finish their traces now.
    pub fn cut(&self) {
        self.shared.cut.store(true, Ordering::SeqCst);
    }

    pub fn receive(&self, patience: Duration) -> Option<Incoming> {
        self.messages.recv_timeout(patience).ok()
    }

    /// The same once the program has ended. Time spent on its records does not count.
    pub fn last_words(&self, patience: Duration) -> Option<Incoming> {
        loop {
            let busy = self.shared.folding.load(Ordering::SeqCst) > 0;
            match self.receive(patience) {
                None if busy || self.shared.folding.load(Ordering::SeqCst) > 0 => {}
                incoming => return incoming,
            }
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts.
        let _ = UnixStream::connect(&self.socket);
    }
}

/// The agent comes before the user's own libraries: it passes each call on, whereas a preloaded
/// runtime would keep the directives from it. Only AddressSanitizer insists on being first.
fn preload_list(agent: &Path, users: &OsStr) -> OsString {
    let users = users.as_bytes().split(|byte| b": ".contains(byte)).filter(|it| !it.is_empty());
    let mut list: Vec<&OsStr> = users.map(OsStr::from_bytes).collect();
    let is_asan = |library: &&OsStr| {
        let name = Path::new(library).file_name().unwrap_or_default().as_bytes();
        name.starts_with(b"libasan.") || name.starts_with(b"libclang_rt.asan")
    };
    list.insert(list.first().is_some_and(is_asan).into(), agent.as_os_str());
    list.join(OsStr::new(":"))
}

/// Passes on all messages but records, which go into the trace. An agent that sends them faster
/// than they are folded has to wait, so they cannot pile up.
fn forward(peer: &Peer, to: &Sender<Incoming>, mut fold: Fold, shared: &Shared) {
    let (mut reader, mut was_cut) = (BufReader::new(&*peer.stream), false);
    loop {
        let message = match receive(&mut reader).ok() {
            Some(FromAgent::Records(records)) => {
                shared.fold(|| fold.add(records));
                continue;
            }
            Some(FromAgent::Tick) => {
                was_cut = shared.cut.load(Ordering::SeqCst);
                peer.answer(if was_cut { &ToAgent::Cut } else { &ToAgent::GoOn });
                continue;
            }
            Some(FromAgent::Finished(told)) => {
                let trace = shared.fold(|| std::mem::take(&mut fold).finish(*told, was_cut));
                Some(FromAgent::Finished(Box::new(trace)))
            }
            other => other,
        };
        let gone = message.is_none();
        if to.send(Incoming { peer: peer.clone(), message }).is_err() || gone {
            return;
        }
    }
}

#[test]
fn the_agent_is_preloaded_before_all_but_the_address_sanitizer() {
    let list = |users: &str| preload_list(Path::new("/agent.so"), users.as_ref());
    assert_eq!(list(""), "/agent.so");
    assert_eq!(list("libgomp.so.1 /b.so"), "/agent.so:libgomp.so.1:/b.so");
    assert_eq!(list("/lib/libasan.so.8:/b.so"), "/lib/libasan.so.8:/agent.so:/b.so");
}
