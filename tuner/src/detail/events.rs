//! Joins each process's slices into the file of events, with words for their tracks and labels.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use acctune_results::{EVENTS_FILE, Process, SliceLabel};
use acctune_wire::{Cause, Label, Trace, Track, send};

use super::Legend;
use crate::gpu::RunTrace;

/// Returns the id by which the report knows the file.
pub fn write(folder: &Path, seen: &RunTrace, legend: &Legend) -> io::Result<String> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let events_id = format!("{:x}", now.as_nanos());
    let mut file = BufWriter::new(File::create(folder.join(EVENTS_FILE))?);
    let mut traces: Vec<_> = seen.traces.iter().collect();
    traces.sort_by_key(|(rank, _)| *rank);
    for (rank, trace) in traces {
        let Some(detail) = trace.detail.as_ref().filter(|it| !it.tracks.is_empty()) else {
            continue;
        };
        let slices = detail.slices.as_ref().ok_or(io::ErrorKind::StorageFull)?;
        let process = Process {
            events_id: events_id.clone(),
            name: rank.map_or("program".into(), |rank| format!("rank {rank}")),
            tracks: detail.tracks.iter().map(track).collect(),
            labels: detail.labels.iter().map(|it| label(it, trace, legend)).collect(),
        };
        send(&mut file, &process)?;
        io::copy(&mut File::open(slices)?, &mut file)?;
    }
    file.flush().map(|()| events_id)
}

/// Removes the files of slices.
pub fn discard(seen: &RunTrace) {
    let files = seen.traces.iter().filter_map(|(_, trace)| trace.detail.as_ref()?.slices.as_ref());
    files.for_each(|file| _ = fs::remove_file(file));
}

fn track(track: &Track) -> String {
    match *track {
        Track::Stream { queue: Some(queue @ 0..), .. } => format!("GPU queue {queue}"),
        Track::Stream { queue: Some(_), .. } => "GPU default queue".into(),
        Track::Stream { id, queue: None } => format!("GPU stream {id}"),
        Track::Thread(thread) => format!("host thread {thread}"),
        Track::Ranges => "NVTX".into(),
    }
}

fn label(label: &Label, trace: &Trace, legend: &Legend) -> SliceLabel {
    let directive = |number: Option<u32>| legend.directive(trace, number).label();
    let (category, name, details) = match label {
        Label::Kernel { symbol, directive: None } => ("kernel", symbol.clone(), vec![]),
        Label::Kernel { symbol, directive: number } => {
            ("kernel", directive(*number), vec![("symbol", symbol.clone())])
        }
        Label::Copy { directive: number, variable, to_device, unchanged } => {
            let variable = legend.variable(trace, *number, variable.as_ref());
            let what = if variable.is_empty() { "copy" } else { &variable };
            let to = if *to_device { "GPU" } else { "host" };
            let mark = if *unchanged { " (unchanged)" } else { "" };
            ("copy", format!("{what} to {to}{mark}"), vec![("directive", directive(*number))])
        }
        Label::Entry(number) => ("directive", directive(Some(*number)), vec![]),
        Label::Call(Cause::Tracing) => ("driver", "acctune compares bytes".into(), vec![]),
        Label::Call(cause) => ("driver", format!("{cause:?}").to_lowercase(), vec![]),
        Label::Range(name) => (SliceLabel::RANGE, name.clone(), vec![]),
    };
    let details = details.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    SliceLabel { name, category: category.into(), details }
}
