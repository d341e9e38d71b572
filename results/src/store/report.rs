//! Loading and saving `report.json`.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::journal::Parser;
use super::{Age, BYTE_ORDER_MARK, REPORT_FILE, validate};
use crate::{Error, Ledger, Report, SCHEMA_VERSION};

/// About four million variants.
const MAX_FILE_BYTES: u64 = 2 << 30;

impl Report {
    /// Reads a `report.json`, a journal, or the output folder that holds them.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let path = Self::locate(path);
        Self::parse(&read(&path)?, &path)
    }

    /// The file that [`load`](Self::load) reads. Of a folder that is its report, unless the journal
    /// was written later: then a run is still going, or was killed.
    pub fn locate(path: &Path) -> PathBuf {
        if path.is_dir() { Age::Latest.record(path) } else { path.to_owned() }
    }

    /// Reads the contents of a report or a journal. `path` is only for messages.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, Error> {
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii_start();
        if text.starts_with(br#"{"started""#) {
            return parse_journal(text, path);
        }
        let report: Self =
            serde_json::from_slice(text).map_err(|error| diagnose(text, &error, path))?;
        if report.schema_version > SCHEMA_VERSION {
            let version = report.schema_version.into();
            return Err(Error::Newer { path: path.to_owned(), version });
        }
        validate::report(&report).map_err(|why| Error::Damaged { path: path.to_owned(), why })?;
        Ok(report)
    }

    /// Replaces the file at `path`, or `report.json` in the folder at `path`, in one step.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let path = if path.is_dir() { path.join(REPORT_FILE) } else { path.to_owned() };
        replace(&path, |file| {
            let mut buffered = io::BufWriter::new(file);
            serde_json::to_writer(&mut buffered, self)?;
            buffered.write_all(b"\n")?;
            buffered.flush()
        })
    }

    /// The JSON Schema of `report.json`.
    pub fn schema() -> String {
        format!("{:#}\n", schemars::schema_for!(Self).as_value())
    }

    /// The project's root, given the `path` that the report was loaded from.
    pub fn root(&self, path: &Path) -> PathBuf {
        folder_of(path).join(&self.run.root)
    }
}

/// Writes a file so that a reader, or a kill at any moment, finds its old contents or its new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace(path, |file| file.write_all(bytes))
}

fn replace(path: &Path, fill: impl Fn(&mut File) -> io::Result<()>) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        let mut file = tempfile::Builder::new()
            .prefix(".acctune-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(parent(path))
            // The temporary name in the message would only confuse.
            .map_err(|error| io::Error::from(error.kind()))?;
        fill(file.as_file_mut())?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(Error::io("write", path))
}

/// The output folder, given it or a file in it.
pub(crate) fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { parent(path) }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut file = File::open(path).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => Error::Missing { path: path.to_owned() },
        _ => Error::io("read", path)(cause),
    })?;
    let failed = Error::io("read", path);
    let size = file.metadata().map_err(&failed)?.len();
    let mut bytes = Vec::with_capacity(size.min(MAX_FILE_BYTES) as usize);
    // The start is enough to refuse a large file of something else.
    (&mut file).take(4096).read_to_end(&mut bytes).map_err(&failed)?;
    let foreign = |why: &str| Err(Error::Foreign { path: path.to_owned(), why: why.to_owned() });
    match bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).trim_ascii_start() {
        [] | [b'{', ..] => {}
        [0x1F, 0x8B, ..] => return foreign("it is compressed: unpack it with gunzip"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => return foreign("it is UTF-16: save it as UTF-8"),
        _ => return foreign("it is not a JSON object"),
    }
    if size <= MAX_FILE_BYTES {
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(&failed)?;
    }
    if size.max(bytes.len() as u64) > MAX_FILE_BYTES {
        return foreign("it is over the limit of 2 GiB");
    }
    Ok(bytes)
}

fn parse_journal(bytes: &[u8], path: &Path) -> Result<Report, Error> {
    let (mut parser, mut ledger) = (Parser::default(), Ledger::new());
    parser.feed(bytes, path, |event| ledger.apply(event))?;
    if !parser.started() {
        return Err(Error::CutOff { path: path.to_owned() });
    }
    Ok(ledger.into_report())
}

/// Says why `bytes` did not parse as a report.
fn diagnose(bytes: &[u8], error: &serde_json::Error, path: &Path) -> Error {
    #[derive(Deserialize)]
    struct Outline {
        schema_version: Option<serde_json::Value>,
        run: Option<IgnoredAny>,
        kernels: Option<IgnoredAny>,
    }
    let path = path.to_owned();
    let outline = match serde_json::from_slice::<Outline>(bytes) {
        Ok(outline) => outline,
        // Skipping over a number that is cut short is not reported as the end of the input.
        Err(skipped) if skipped.is_eof() || error.is_eof() => return Error::CutOff { path },
        Err(error) => return Error::Foreign { path, why: format!("it is not JSON: {error}") },
    };
    match outline.schema_version.and_then(|version| version.as_u64()) {
        None => Error::Foreign { path, why: "it has no whole-number `schema_version`".into() },
        Some(version) if version > u64::from(SCHEMA_VERSION) => Error::Newer { path, version },
        Some(_) if outline.run.is_none() && outline.kernels.is_none() => {
            Error::Foreign { path, why: "it has no `run` and no `kernels`".into() }
        }
        Some(_) => Error::Damaged { path, why: error.to_string() },
    }
}
