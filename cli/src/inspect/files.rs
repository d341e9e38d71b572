//! Parsing many files on all cores.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use acctune_source::SourceFile;

use super::reading::Reader;

/// Each thread holds one parsed file and its own cache of expressions, about 35 MB on a large code.
const MOST_THREADS: usize = 4;

/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// The command names it.
    Named,
    /// It lies in a folder, and has directives.
    Found,
    /// It lies in a folder, and has none.
    Plain,
}

pub struct Input {
    pub path: PathBuf,
    pub reader: Reader,
    pub standing: Standing,
}

impl Input {
    /// The path as messages give it.
    pub fn shown(&self) -> &Path {
        self.path.strip_prefix(".").unwrap_or(&self.path)
    }
}

pub struct Files {
    pub all: Vec<Input>,
    /// They are all the sources of the folders that were named.
    pub is_whole: bool,
}

/// Lets threads through in the order of their files.
struct Turns<F> {
    next: Mutex<(usize, F)>,
    moved: Condvar,
}

/// Passes the turn on when it is dropped, so that a thread which panics holds no other up.
struct Turn<'a, F: FnMut(&SourceFile)> {
    turns: &'a Turns<F>,
    at: usize,
    file: Option<SourceFile>,
}

impl<F: FnMut(&SourceFile)> Drop for Turn<'_, F> {
    fn drop(&mut self) {
        let next = self.turns.next.lock().unwrap_or_else(PoisonError::into_inner);
        let next = self.turns.moved.wait_while(next, |(next, _)| *next < self.at);
        let (next, in_order) = &mut *next.unwrap_or_else(PoisonError::into_inner);
        *next += 1;
        self.turns.moved.notify_all();
        self.file.iter().for_each(in_order);
    }
}

impl Files {
    /// What `work` makes of each file, in order. `in_order` gets each after that, one at a time. A
    /// file that cannot be read is an error if it was named, and a warning if it has directives.
    pub fn each<T: Send>(
        &self,
        work: impl Fn(&SourceFile, &Input) -> T + Sync,
        in_order: impl FnMut(&SourceFile) + Send,
    ) -> anyhow::Result<Vec<T>> {
        let (files, next) = (&self.all, AtomicUsize::new(0));
        let turns = Turns { next: Mutex::new((0, in_order)), moved: Condvar::new() };
        let examine = |at: usize| {
            let (input, mut turn) = (&files[at], Turn { turns: &turns, at, file: None });
            let file =
                SourceFile { path: input.shown().to_owned(), ..input.reader.read(&input.path)? };
            let result = work(&file, input);
            turn.file = Some(file);
            anyhow::Ok(result)
        };
        let drain = || {
            let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < files.len());
            std::iter::from_fn(take).map(|at| (at, examine(at))).collect::<Vec<_>>()
        };
        let threads = thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(MOST_THREADS)
            .min(files.len());
        let mut results = thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain).ok();
            let others: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut results = drain();
            for other in others {
                results
                    .extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        results.sort_by_key(|&(at, _)| at);
        let mut done = Vec::new();
        for (at, result) in results {
            match (result, files[at].standing) {
                (Ok(value), _) => done.push(value),
                (Err(error), Standing::Named) => return Err(error),
                (Err(error), Standing::Found) => eprintln!("warning: {error}"),
                (Err(_), Standing::Plain) => {}
            }
        }
        Ok(done)
    }
}
