//! A run's events as Chrome's trace JSON, which Perfetto opens. It is written as it is read.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::events_file::{EVENTS_FILE, EventsLine, Process, SliceLabel};
use crate::model::Report;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    #[error("the report has no timeline; `acctune profile` records one on a GPU, without --slurm")]
    NoTimeline,
    #[error("cannot read the run's events in {path}: {1}; keep that file beside its report, or profile again", path = .0.display())]
    Unreadable(PathBuf, io::Error),
    #[error("{} is from another run than the report; profile again", .0.display())]
    OtherRun(PathBuf),
    #[error("cannot write the trace: {0}")]
    Write(#[from] io::Error),
}

/// `folder` holds the report. Nothing is written unless the whole file of events can be read.
pub fn perfetto(report: &Report, folder: &Path, mut to: impl Write) -> Result<(), TraceError> {
    let breakdown = report.program.as_ref().and_then(|program| program.breakdown.as_ref());
    let id =
        breakdown.and_then(|it| it.timeline.events_id.as_ref()).ok_or(TraceError::NoTimeline)?;
    let path = folder.join(EVENTS_FILE);
    let mut origin = u64::MAX;
    each_line(&path, id, |_, line| {
        if let EventsLine::Slice((_, _, start, ..)) = line {
            origin = origin.min(*start);
        }
        Ok(())
    })?;
    to.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let (mut pid, mut written) = (0, 0u64);
    each_line(&path, id, |process, line| {
        let events = match *line {
            EventsLine::Process(_) => {
                pid += 1;
                names(process, pid)
            }
            EventsLine::Slice((track, label, start, length, bytes)) => {
                let (label, time) = (&process.labels[label], (start - origin, length));
                slice(label, (pid, thread(pid, track)), time, bytes, written)
            }
        };
        events.iter().try_for_each(|event| {
            written += 1;
            write!(to, "{}\n{event}", if written == 1 { "" } else { "," })
        })
    })?;
    to.write_all(b"\n]}\n")?;
    Ok(to.flush()?)
}

fn each_line(
    path: &Path,
    id: &str,
    mut visit: impl FnMut(&Process, &EventsLine) -> io::Result<()>,
) -> Result<(), TraceError> {
    let unreadable = |cause: io::Error| TraceError::Unreadable(path.into(), cause);
    let reader = BufReader::new(File::open(path).map_err(unreadable)?);
    let mut process = Process::default();
    for line in serde_json::Deserializer::from_reader(reader).into_iter() {
        let line = line.map_err(|error| unreadable(error.into()))?;
        match &line {
            EventsLine::Process(next) if next.events_id != id => {
                return Err(TraceError::OtherRun(path.into()));
            }
            EventsLine::Process(next) => process = next.clone(),
            EventsLine::Slice((track, label, ..)) => {
                if *track >= process.tracks.len() || *label >= process.labels.len() {
                    return Err(unreadable(io::Error::other("a slice has no track or label")));
                }
            }
        }
        visit(&process, &line)?;
    }
    Ok(())
}

/// Perfetto takes threads of one number to be one thread, whatever their processes.
fn thread(pid: usize, track: usize) -> usize {
    pid * 10_000 + track
}

fn names(process: &Process, pid: usize) -> Vec<Value> {
    let name = |what: &str, tid: usize, name: &str| json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}});
    let tracks = process.tracks.iter().enumerate();
    let tracks = tracks.map(|(track, own)| name("thread_name", thread(pid, track), own));
    [name("process_name", pid, &process.name)].into_iter().chain(tracks).collect()
}

fn slice(
    label: &SliceLabel,
    (pid, tid): (usize, usize),
    (start, length): (u64, u64),
    bytes: u64,
    serial: u64,
) -> Vec<Value> {
    let microseconds = |time_ns: u64| time_ns as f64 / 1000.0;
    let event = |phase: &str, time_ns: u64| {
        let (name, category, time) = (&label.name, &label.category, microseconds(time_ns));
        json!({"ph": phase, "name": name, "cat": category, "pid": pid, "tid": tid, "ts": time})
    };
    if label.category == SliceLabel::RANGE {
        let mut ends = vec![event("b", start), event("e", start.saturating_add(length))];
        ends.iter_mut().for_each(|end| end["id2"] = json!({"local": format!("{serial:#x}")}));
        return ends;
    }
    let mut event = event("X", start);
    (event["dur"], event["args"]) = (microseconds(length).into(), json!(label.details));
    if bytes > 0 {
        event["args"]["bytes"] = bytes.into();
    }
    vec![event]
}
