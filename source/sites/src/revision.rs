//! The program's sources after some candidates, and where each part of them came from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use acctune_loops::{Dialect, Plan};
use acctune_source::{Edit, Region, SelectError, SourceFile, apply_edits, select_among};

use crate::candidate::{Candidate, RegionId};

#[derive(Clone, Debug, Default)]
pub struct Revision {
    /// Each is shared with the revisions that leave it alone.
    pub files: Vec<Arc<SourceFile>>,
    pub dialect: Dialect,
    /// Every file that the build compiles is here, so code that is out of sight is a library's.
    pub is_whole: bool,
    /// The files that the build was not seen to compile: headers, and sources that it leaves out.
    pub uncompiled: BTreeSet<usize>,
    /// The regions of the user's text that a run was seen to leave out.
    pub idle: BTreeSet<RegionId>,
    /// One for each file.
    lineage: Vec<Lineage>,
    /// The only regions that may change, as they were numbered at first.
    named: Option<BTreeSet<RegionId>>,
}

/// Where one file's lines and regions stood in the user's own text.
#[derive(Clone, Debug)]
struct Lineage {
    lines: Vec<u32>,
    regions: Vec<Vec<usize>>,
}

/// Candidates that break the promises of [`Candidate`], or of the offers that they came from.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RevisionError {
    #[error("two edits of {} overlap", .0.display())]
    Overlap(PathBuf),
    #[error("the edits leave {} with other regions than they state", .0.display())]
    Regions(PathBuf),
}

impl Revision {
    /// The program as the user wrote it.
    pub fn new(files: Vec<SourceFile>, dialect: Dialect) -> Self {
        let untouched = |file: &SourceFile| Lineage {
            lines: (1..=file.lines.count()).collect(),
            regions: (0..file.regions.len()).map(|region| vec![region]).collect(),
        };
        let lineage = files.iter().map(untouched).collect();
        let files = files.into_iter().map(Arc::new).collect();
        Self { lineage, files, dialect, is_whole: true, ..Self::default() }
    }

    /// From now on, only these regions of the user's text may change.
    pub fn restrict_to(&mut self, regions: impl IntoIterator<Item = RegionId>) {
        self.named = Some(regions.into_iter().collect());
    }

    pub fn may_change(&self, id: RegionId) -> bool {
        self.named.as_ref().is_none_or(|named| self.members(id).all(|it| named.contains(&it)))
    }

    pub fn is_idle(&self, id: RegionId) -> bool {
        self.members(id).all(|it| self.idle.contains(&it))
    }

    pub fn each_file(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter().map(Arc::as_ref)
    }

    /// The region that a name means, as [`acctune_source::select`] reads it.
    pub fn select(&self, name: &str) -> Result<RegionId, SelectError> {
        let (file, region) = select_among(&Vec::from_iter(self.each_file()), name)?;
        Ok(RegionId { file, region })
    }

    pub fn ids(&self) -> impl Iterator<Item = RegionId> {
        let files = self.files.iter().enumerate();
        files.flat_map(|(file, source)| {
            (0..source.regions.len()).map(move |region| RegionId { file, region })
        })
    }

    pub fn get(&self, id: RegionId) -> (&SourceFile, &Region) {
        (&self.files[id.file], &self.files[id.file].regions[id.region])
    }

    /// The line of the user's own file that the byte at `offset` came from. New text has the line
    /// before which it was put.
    pub fn line(&self, file: usize, offset: usize) -> u32 {
        self.users_line(file, self.files[file].line_of(offset))
    }

    /// The same for a line of this revision.
    pub fn users_line(&self, file: usize, line: u32) -> u32 {
        let lines = &self.lineage[file].lines;
        lines.get((line as usize).saturating_sub(1)).or(lines.last()).copied().unwrap_or(1)
    }

    /// A region's schedules, named by the user's own lines, so that a change elsewhere renames none.
    pub fn plan(&self, id: RegionId, dialect: Dialect) -> Plan {
        let users_line = |line| self.users_line(id.file, line);
        acctune_loops::plan_revised(&self.files[id.file], id.region, dialect, &users_line)
    }

    /// The regions of the user's own text that this one stands for, in order. Never empty.
    pub fn members(&self, id: RegionId) -> impl Iterator<Item = RegionId> {
        let members = &self.lineage[id.file].regions[id.region];
        members.iter().map(move |&region| RegionId { file: id.file, region })
    }

    /// The region that now stands for one of the user's own text.
    pub fn holder(&self, original: RegionId) -> Option<RegionId> {
        let regions = &self.lineage.get(original.file)?.regions;
        let region = regions.iter().position(|members| members.contains(&original.region))?;
        Some(RegionId { file: original.file, region })
    }

    /// The next revision. The candidates come from different offers on this one.
    pub fn revise<'a>(
        &self,
        candidates: impl IntoIterator<Item = &'a Candidate>,
    ) -> Result<Self, RevisionError> {
        let candidates: Vec<_> = candidates.into_iter().collect();
        let absorbed: BTreeSet<_> = candidates
            .iter()
            .flat_map(|candidate| &candidate.merged)
            .flat_map(|group| group.iter().skip(1))
            .collect();
        let mut next = self.clone();
        for (file, own) in edits_by_file(candidates) {
            let old = &self.files[file];
            let new = old.reparse(self.apply(file, &own)?);
            let mut regions: Vec<Vec<usize>> = Vec::new();
            for (region, members) in self.lineage[file].regions.iter().enumerate() {
                match regions.last_mut() {
                    Some(last) if absorbed.contains(&RegionId { file, region }) => {
                        last.extend(members);
                    }
                    _ => regions.push(members.clone()),
                }
            }
            if regions.len() != new.regions.len() {
                return Err(RevisionError::Regions(old.path.clone()));
            }
            let starts = (1..=new.lines.count()).map(|line| new.lines.span_of(line).start);
            let lines = offsets_before(&own, starts).map(|at| self.line(file, at)).collect();
            next.lineage[file] = Lineage { lines, regions };
            next.files[file] = new.into();
        }
        Ok(next)
    }

    /// The new bytes of each file that the candidates change, without parsing them.
    pub fn edited<'a>(
        &self,
        candidates: impl IntoIterator<Item = &'a Candidate>,
    ) -> Result<Vec<(usize, Vec<u8>)>, RevisionError> {
        let files = edits_by_file(candidates).into_iter();
        files.map(|(file, edits)| Ok((file, self.apply(file, &edits)?))).collect()
    }

    /// The regions whose own text a candidate changes.
    pub fn rewritten_by(&self, candidate: &Candidate) -> impl Iterator<Item = RegionId> {
        self.ids().filter(|&id| {
            let span = self.get(id).1.span;
            candidate.edits.iter().any(|it| it.file == id.file && it.edit.span.overlaps(span))
        })
    }

    fn apply(&self, file: usize, edits: &[Edit]) -> Result<Vec<u8>, RevisionError> {
        let old = &self.files[file];
        apply_edits(&old.bytes, edits).map_err(|_| RevisionError::Overlap(old.path.clone()))
    }
}

/// Each file's in file order.
fn edits_by_file<'a>(
    candidates: impl IntoIterator<Item = &'a Candidate>,
) -> BTreeMap<usize, Vec<Edit>> {
    let mut files = BTreeMap::<usize, Vec<Edit>>::new();
    for edit in candidates.into_iter().flat_map(|candidate| &candidate.edits) {
        files.entry(edit.file).or_default().push(edit.edit.clone());
    }
    files.values_mut().for_each(|edits| edits.sort_by_key(|edit| edit.span));
    files
}

/// Where each of the rising `offsets` lay before the sorted `edits`. New text lay at its edit's start.
fn offsets_before(
    edits: &[Edit],
    offsets: impl Iterator<Item = usize>,
) -> impl Iterator<Item = usize> {
    let mut edits = edits.iter().peekable();
    // The end of the last edit that was passed, in the old text and in the new.
    let (mut old, mut new) = (0, 0);
    offsets.map(move |offset| {
        while let Some(edit) = edits.peek() {
            let start = new + (edit.span.start - old);
            if offset < start {
                break;
            } else if offset < start + edit.text.len() {
                return edit.span.start;
            }
            (old, new) = (edit.span.end, start + edit.text.len());
            edits.next();
        }
        old + (offset - new)
    })
}
