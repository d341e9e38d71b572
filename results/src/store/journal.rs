//! The journal: one event a line, only ever appended to.
//!
//! A line counts once its line end is written, so a kill at any moment costs at most the line that
//! was being written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::validate::Counts;
use super::{BYTE_ORDER_MARK, JOURNAL_FILE};
use crate::{Error, Event, SCHEMA_VERSION};

/// A killed process loses nothing without a sync. This bounds what a crashed machine loses, at a
/// cost that a network file system can bear.
const SYNC_EVERY: Duration = Duration::from_secs(2);

/// The writing end. Hold the folder's [`FolderLock`](super::FolderLock) while it is open.
#[derive(Debug)]
pub struct Journal {
    file: File,
    path: PathBuf,
    /// The bytes of whole lines.
    length: u64,
    synced: Instant,
}

impl Journal {
    /// Starts an empty journal in `folder`. The run that is there is kept under other names.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(JOURNAL_FILE);
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        super::history::set_aside(folder)?;
        let file = File::create(&path).map_err(Error::io("create", &path))?;
        Ok(Self { file, path, length: 0, synced: Instant::now() })
    }

    /// Opens the journal in `folder` to go on with it, and returns its events. A last line that was
    /// cut off is dropped. Where there is no journal, an empty one is made.
    pub fn open(folder: &Path) -> Result<(Self, Vec<Event>), Error> {
        let path = folder.join(JOURNAL_FILE);
        if !path.exists() {
            return Ok((Self::create(folder)?, Vec::new()));
        }
        let mut reader = JournalReader::new(&path);
        let events = reader.read()?;
        let length = reader.parser.offset;
        let file = File::options().write(true).open(&path).map_err(Error::io("open", &path))?;
        file.set_len(length).map_err(Error::io("write", &path))?;
        Ok((Self { file, path, length, synced: Instant::now() }, events))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// On an error, such as a full disk, the journal is as it was and the call may be repeated.
    /// `Started` also marks the folder as this machine's own, for `apply`.
    pub fn append(&mut self, events: &[Event]) -> Result<(), Error> {
        if let (Some(Event::Started { run, .. }), Some(folder)) =
            (events.first(), self.path.parent())
        {
            super::origin::record(folder, &folder.join(&run.root));
        }
        self.write(events).map_err(|cause| {
            // Should this fail too, what stays is a cut-off line, which readers drop.
            let _ = self.file.set_len(self.length);
            Error::io("write", &self.path)(cause)
        })
    }

    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for event in events {
            let mut event = event.clone();
            event.make_finite();
            serde_json::to_writer(&mut bytes, &event)?;
            bytes.push(b'\n');
        }
        self.file.write_all_at(&bytes, self.length)?;
        let finished = matches!(events.last(), Some(Event::Finished { .. }));
        if finished || self.synced.elapsed() > SYNC_EVERY {
            self.file.sync_data()?;
            self.synced = Instant::now();
        }
        self.length += bytes.len() as u64;
        Ok(())
    }
}

/// Follows a journal that may still be growing.
#[derive(Debug)]
pub struct JournalReader {
    path: PathBuf,
    inode: u64,
    parser: Parser,
}

impl JournalReader {
    /// `path` is a journal or an output folder. The journal need not exist yet.
    pub fn new(path: &Path) -> Self {
        let path = if path.is_dir() { path.join(JOURNAL_FILE) } else { path.to_owned() };
        Self { path, inode: 0, parser: Parser::default() }
    }

    /// The events that were completed since the last call. Where a new run has replaced the
    /// journal they begin again with `Started`, at which a [`Ledger`](crate::Ledger) starts afresh.
    pub fn read(&mut self) -> Result<Vec<Event>, Error> {
        let bytes = match self.unread() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.map_err(Error::io("read", &self.path))?,
        };
        let mut parser = self.parser.clone();
        let mut events = Vec::new();
        parser.feed(&bytes, &self.path, |event| events.push(event))?;
        self.parser = parser;
        Ok(events)
    }

    fn unread(&mut self) -> io::Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        let metadata = file.metadata()?;
        if metadata.ino() != self.inode || metadata.len() < self.parser.offset {
            self.inode = metadata.ino();
            self.parser = Parser::default();
        }
        file.seek(SeekFrom::Start(self.parser.offset))?;
        let mut bytes = Vec::new();
        file.take(metadata.len() - self.parser.offset).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Turns whole lines into checked events.
#[derive(Clone, Debug, Default)]
pub(super) struct Parser {
    offset: u64,
    lines: u64,
    started: bool,
    counts: Counts,
}

impl Parser {
    /// Whether a `Started` event has been read.
    pub fn started(&self) -> bool {
        self.started
    }

    /// Stops before a line that has no line end.
    pub fn feed(
        &mut self,
        bytes: &[u8],
        path: &Path,
        mut take: impl FnMut(Event),
    ) -> Result<(), Error> {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            if !line.ends_with(b"\n") {
                break;
            }
            self.offset += line.len() as u64;
            self.lines += 1;
            let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
            if !text.is_empty() {
                take(self.parse(text, path)?);
            }
        }
        Ok(())
    }

    fn parse(&mut self, line: &[u8], path: &Path) -> Result<Event, Error> {
        if !self.started {
            check_version(line, path)?;
            self.started = true;
        }
        let damaged = |why: String| Error::Damaged {
            path: path.to_owned(),
            why: format!("line {}: {why}", self.lines),
        };
        let event = serde_json::from_slice(line).map_err(|error| {
            damaged(error.to_string().replace(" at line 1 column ", " at column "))
        })?;
        self.counts.admit(&event).map_err(damaged)?;
        Ok(event)
    }
}

/// Reads only the version, since a newer format may differ in everything else.
fn check_version(first_line: &[u8], path: &Path) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct First {
        started: Started,
    }
    #[derive(Deserialize)]
    struct Started {
        schema_version: u64,
    }
    let path = path.to_owned();
    match serde_json::from_slice::<First>(first_line).map(|first| first.started.schema_version) {
        Ok(version) if version > u64::from(SCHEMA_VERSION) => Err(Error::Newer { path, version }),
        Ok(_) => Ok(()),
        Err(_) => Err(Error::Foreign { path, why: "its first line does not start a run".into() }),
    }
}
