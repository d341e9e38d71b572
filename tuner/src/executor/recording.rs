//! A recording of what a GPU answered, as JSON lines to which any number of runs may add.
//!
//! Answers are filed by variant and kind of request, never by their order, so a recording of a
//! whole space serves any search of it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use acctune_cuda::Assembled;
use acctune_process::Status;
use acctune_profiler::Gpu;
use acctune_toolchain::answer;
use acctune_wire::{Ceilings, Passes, Ran, Run, Stop, Trace};
use serde::{Deserialize, Serialize};

use super::interface::Observed;
use crate::Error;
use crate::gpu::{Arrival, Leaving, TrialProcess};
use crate::measurement::Measurement;
use crate::parallel::lock;

/// Names the file that a run on a local GPU adds its answers to.
pub const RECORD_VARIABLE: &str = "ACCTUNE_RECORD";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recorded {
    Gpu(Gpu),
    Whole(WholeAnswer),
    Replayed(ReplayAnswer),
}

#[derive(Serialize, Deserialize)]
pub struct WholeAnswer {
    pub build: String,
    #[serde(with = "Ending")]
    pub status: Status,
    pub wall: Duration,
    pub stdout: String,
    pub stderr: String,
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub traces: Vec<(Option<u32>, Trace)>,
    pub cut_off: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status")]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Interrupted,
}

#[derive(Serialize, Deserialize)]
pub struct ReplayAnswer {
    /// The region's place in the report, and which entry to it.
    pub at: (u32, u64),
    pub variant: String,
    pub kind: RunKind,
    /// Each sample's launches' times. `ran` keeps the first sample alone, for its shapes.
    pub times_ns: Vec<Vec<u64>>,
    pub ran: Result<Ran, Measurement>,
}

/// What an answer depends on, besides the variant.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RunKind {
    pub checked: bool,
    /// The sizes were set at run time.
    pub open: bool,
    pub poison: bool,
    pub jitter: bool,
    pub counters: Option<Passes>,
}

impl RunKind {
    pub fn of(run: &Run) -> Self {
        let (checked, open) = (run.check.is_some(), !run.knobs.is_empty());
        Self { checked, open, poison: run.poison, jitter: run.jitter, counters: run.counters }
    }
}

/// The key of a whole run of the build with this name.
pub fn build_key(name: &str, on_host: bool, assembled: bool) -> String {
    let words = [Some(name), on_host.then_some("on the host"), assembled.then_some("assembled")];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub struct Recording {
    path: PathBuf,
    file: Mutex<File>,
}

impl Recording {
    pub fn append_to(path: PathBuf, gpu: &Gpu) -> Result<Self, Error> {
        let file = File::options().create(true).append(true).open(&path);
        let file = file.map_err(|error| unwritable(&path, &error))?;
        let recording = Self { path, file: Mutex::new(file) };
        recording.add(&Recorded::Gpu(Gpu { uuid: String::new(), ..gpu.clone() }))?;
        Ok(recording)
    }

    fn add(&self, recorded: &Recorded) -> Result<(), Error> {
        let line = serde_json::to_string(recorded).map_err(std::io::Error::from);
        line.and_then(|line| lock(&self.file).write_all(format!("{line}\n").as_bytes()))
            .map_err(|error| unwritable(&self.path, &error))
    }

    /// The program's PTX is left out for its size. Kernels are then found by their names.
    pub fn add_whole(
        &self,
        build: String,
        Observed { run, seen, .. }: &Observed,
    ) -> Result<(), Error> {
        let answer::Run { status, wall, stdout, stderr, files, .. } = run.clone();
        let [stdout, stderr] = [stdout, stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        let (traces, cut_off) = (seen.traces.clone(), seen.cut_off);
        let answer = WholeAnswer { build, status, wall, stdout, stderr, files, traces, cut_off };
        self.add(&Recorded::Whole(answer))
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    let path = path.display();
    Error::Input(format!("cannot write the recording {path}: {error}; check {RECORD_VARIABLE}"))
}

pub fn read(path: &Path) -> Result<Vec<Recorded>, Error> {
    let unreadable = |why: String| {
        Error::Input(format!("cannot read the recording {}: {why}; record it anew", path.display()))
    };
    let text = fs::read_to_string(path).map_err(|error| unreadable(error.to_string()))?;
    let lines = serde_json::Deserializer::from_str(&text).into_iter();
    lines.collect::<Result<_, _>>().map_err(|error| unreadable(error.to_string()))
}

/// A trial whose answers go into the recording, if there is one.
pub struct RecordedTrial<'r, P> {
    pub process: P,
    pub recording: Option<&'r Recording>,
    pub at: (u32, u64),
}

impl<P: TrialProcess> TrialProcess for RecordedTrial<'_, P> {
    fn advance(&mut self, patience: Duration) -> Result<Arrival, Error> {
        let arrival = self.process.advance(patience)?;
        if let Arrival::At(Stop { region, entry, .. }, _) = arrival {
            self.at = (region, entry);
        }
        Ok(arrival)
    }

    fn run(
        &mut self,
        name: &str,
        run: Run,
        patience: Duration,
    ) -> Result<Result<Ran, Measurement>, Error> {
        // Playback has no assemblers to compare.
        let (kind, usual) = (RunKind::of(&run), run.cubins.is_empty());
        let answer = self.process.run(name, run, patience)?;
        if let Some(recording) = self.recording.filter(|_| usual) {
            let (mut ran, mut times_ns) = (answer.clone(), Vec::new());
            if let Ok(Ran { samples, .. }) = &mut ran {
                times_ns
                    .extend(samples.iter().map(|all| all.iter().map(|it| it.time_ns).collect()));
                samples.truncate(1);
            }
            let (at, variant) = (self.at, name.into());
            recording.add(&Recorded::Replayed(ReplayAnswer {
                at,
                variant,
                kind,
                times_ns,
                ran,
            }))?;
        }
        Ok(answer)
    }

    fn run_all(&mut self, runs: Vec<Run>, patience: Duration) -> Result<Option<Vec<Ran>>, Error> {
        match self.recording {
            // Answers are filed one by one.
            Some(_) => Ok(Some(Vec::new())),
            None => self.process.run_all(runs, patience),
        }
    }

    fn dismiss(self) -> Option<Leaving> {
        self.process.dismiss()
    }

    fn objects(&self) -> &[String] {
        self.process.objects()
    }

    fn assembled(&self) -> Option<&Assembled> {
        self.process.assembled()
    }

    fn take_ceilings(&mut self) -> Option<Ceilings> {
        self.process.take_ceilings()
    }
}
