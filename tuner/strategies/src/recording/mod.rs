//! Fully measured spaces, and how well a strategy does on one.

mod report;
mod t4;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use acctune_results::Report;
use acctune_spaces::{Cell, Point, Space, Table};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::registry::{self, UnknownStrategy};
use crate::strategy::{Observation, Request};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// In bytes, as for a report. A small gzip file can stand for more than any machine's memory.
const MOST_UNPACKED: u64 = 2 << 30;

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("it unpacks to over the limit of 2 GiB; take a part of its results")]
    TooLarge,
    #[error("its gzip stream is damaged or cut short ({0}); copy the file again")]
    Gzip(std::io::Error),
    #[error(transparent)]
    Report(#[from] acctune_results::Error),
    #[error("it is neither a T4 results file nor an acctune report ({0})")]
    Format(String),
    #[error("it holds no successful measurement of `time`, so there is no optimum to find")]
    NothingMeasured,
}

/// What a file of measurements holds.
pub enum SpaceFile {
    T4(Recording),
    Report(Box<Report>),
}

impl SpaceFile {
    /// Reads JSON, gzipped or not. `path` is only for messages.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, RecordingError> {
        #[derive(Deserialize)]
        struct Either {
            results: Option<Vec<t4::T4Result>>,
            kernels: Option<IgnoredAny>,
        }
        let unpacked;
        let mut bytes = bytes;
        if bytes.starts_with(&GZIP_MAGIC) {
            unpacked = unpack(bytes, MOST_UNPACKED)?;
            bytes = &unpacked;
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let format = |error: serde_json::Error| RecordingError::Format(error.to_string());
        match serde_json::from_slice(bytes).map_err(format)? {
            Either { results: Some(entries), .. } => t4::recording(entries).map(Self::T4),
            Either { kernels: Some(_), .. } => Ok(Self::Report(Report::parse(bytes, path)?.into())),
            _ => Err(RecordingError::Format("it has no `results` and no `kernels`".to_owned())),
        }
    }
}

fn unpack(bytes: &[u8], most: u64) -> Result<Vec<u8>, RecordingError> {
    let mut unpacked = Vec::new();
    let mut stream = flate2::read::MultiGzDecoder::new(bytes).take(most + 1);
    stream.read_to_end(&mut unpacked).map_err(RecordingError::Gzip)?;
    if unpacked.len() as u64 > most { Err(RecordingError::TooLarge) } else { Ok(unpacked) }
}

/// A space with an observation for each of its points.
pub struct Recording {
    space: Arc<dyn Space>,
    observations: HashMap<Point, Observation>,
    optimum: f64,
}

/// What one search of a recording found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// Distinct points looked up, failures among them.
    pub evaluations: usize,
    /// `None` if all of them failed.
    pub best_time: Option<f64>,
    /// Which evaluation found that time, from 1.
    pub found_at: Option<usize>,
}

impl Recording {
    fn new(
        space: Arc<dyn Space>,
        observations: HashMap<Point, Observation>,
    ) -> Result<Self, RecordingError> {
        let times = observations.values().filter_map(Observation::usable_time);
        let optimum = times.min_by(f64::total_cmp).ok_or(RecordingError::NothingMeasured)?;
        Ok(Self { space, observations, optimum })
    }

    /// Of rows that are the same, the first counts.
    fn of_rows(
        names: &[String],
        mut rows: Vec<(Vec<Cell>, Observation)>,
    ) -> Result<Self, RecordingError> {
        let mut distinct = HashSet::new();
        rows.retain(|(cells, _)| distinct.insert(format!("{cells:?}")));
        let (rows, observations): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let table = Table::new(names, &rows).ok_or(RecordingError::NothingMeasured)?;
        let observations = (0..).map(|row| table.point(row)).zip(observations).collect();
        Self::new(Arc::new(table), observations)
    }

    pub fn size(&self) -> usize {
        self.observations.len()
    }

    /// The least time of any point.
    pub fn optimum(&self) -> f64 {
        self.optimum
    }

    /// Runs a strategy for `budget` evaluations, telling it their times after every `batch`.
    pub fn search(
        &self,
        strategy: &str,
        seed: u64,
        budget: usize,
        batch: usize,
    ) -> Result<Score, UnknownStrategy> {
        let mut strategy = registry::strategy(strategy, self.space.clone(), seed)?;
        let mut score = Score { evaluations: 0, best_time: None, found_at: None };
        while score.evaluations < budget.min(self.size()) {
            let points = strategy.ask(&Request::any(batch.min(budget - score.evaluations)));
            if points.is_empty() {
                break;
            }
            for point in points {
                let observation = &self.observations[&point];
                strategy.tell(&point, observation);
                score.evaluations += 1;
                if let Some(time) = observation.usable_time()
                    && score.best_time.is_none_or(|best| time < best)
                {
                    (score.best_time, score.found_at) = (Some(time), Some(score.evaluations));
                }
            }
        }
        Ok(score)
    }
}

#[test]
fn unpacking_stops_at_its_limit() {
    let mut packed = Vec::new();
    let mut packer = flate2::read::GzEncoder::new(&[0u8; 100][..], flate2::Compression::fast());
    packer.read_to_end(&mut packed).unwrap();
    assert_eq!(unpack(&packed, 100).unwrap().len(), 100);
    assert!(matches!(unpack(&packed, 99), Err(RecordingError::TooLarge)));
}
