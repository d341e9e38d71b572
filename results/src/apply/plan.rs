//! Works out every change that some choices come to, without making any.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::annotate::{self, Annotations};
use super::choose::{self, Choice, Chosen};
use super::commit::{self, Rewrite};
use super::layers::{Layers, Standing};
use super::parser::{NoParser, Parser};
use super::root::{self, Links};
use super::wanted::Held;
use super::{ApplyError, MIGRATED};
use crate::model::{BASELINE, Candidate, Kernel, Report, Site, Variant};
use crate::source::Side;
use crate::{Error, FileChange, patch};

/// What happens to one region or site.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The id of the kernel or of the site.
    pub kernel: String,
    pub file: String,
    /// Where its text starts in the file as it is now.
    pub line: u32,
    pub variant: String,
    /// In words.
    pub schedule: String,
    /// The region is not where it was tuned.
    pub moved: bool,
    /// The file holds this variant already.
    pub already_applied: bool,
    pub warnings: Vec<String>,
}

/// How changes are written.
#[derive(Clone, Copy, Debug)]
pub struct Manner {
    pub links: Links,
    pub annotations: Annotations,
}

impl From<Links> for Manner {
    fn from(links: Links) -> Self {
        Self { links, annotations: Annotations::default() }
    }
}

/// Every change, worked out and checked.
#[derive(Clone, Debug)]
pub struct Plan {
    pub changes: Vec<Change>,
    files: Vec<Rewrite>,
}

impl Plan {
    /// Reads the sources under `root`, and writes nothing. A region may have moved, or hold another
    /// of its variants; one that has changed in any other way is refused.
    pub fn new(report: &Report, root: &Path, choices: &[Choice]) -> Result<Self, ApplyError> {
        Self::parsing(report, root, choices, Links::WithinRoot, &NoParser)
    }

    /// As `new`, but it also refuses a region that is now dead code, adds a variant's declarations,
    /// and migrates each file that the report notes as [`MIGRATED`].
    pub fn parsing(
        report: &Report,
        root: &Path,
        choices: &[Choice],
        manner: impl Into<Manner>,
        parser: &dyn Parser,
    ) -> Result<Self, ApplyError> {
        let Manner { links, annotations } = manner.into();
        let root = root.canonicalize().map_err(Error::io("open the project's root", root))?;
        let chosen = choices.iter().map(|choice| choice.resolve(report));
        let chosen = chosen.collect::<Result<Vec<_>, _>>()?;
        let mut layers = Layers::new(report, parser);
        let notes = report.notes.iter().filter(|note| note.code == MIGRATED);
        let legacy: Vec<&String> = notes.flat_map(|note| &note.file).collect();
        let load = |layers: &mut Layers, name: &String| {
            layers.load(name, root::source_path(&root, name, links)?, legacy.contains(&name))
        };
        let kernels = chosen.iter().filter_map(|chosen| match chosen {
            Chosen::Variant(kernel, _) => Some(&report.kernels[*kernel].file),
            Chosen::Candidate(..) => None,
        });
        let hunks = report.sites.iter().flat_map(|it| &it.candidates).flat_map(|it| &it.hunks);
        legacy.iter().copied().chain(kernels).try_for_each(|name| load(&mut layers, name))?;
        // One that cannot be read only stands in the way of the sites that need it.
        let evidence = report.sites.iter().flat_map(|site| site.rests_on.keys());
        for name in hunks.map(|hunk| &hunk.file).chain(evidence).collect::<BTreeSet<_>>() {
            _ = load(&mut layers, name);
        }

        let mut planner = Planner { report, layers, changes: Vec::new(), unclear: BTreeSet::new() };
        let (standing, present) = planner.take_off()?;
        let mut wanted = present.clone();
        chosen.iter().for_each(|&chosen| wanted.choose(report, chosen));
        planner.put_on_sites(&chosen, &present, &wanted)?;
        planner.put_on_kernels(&chosen, &standing, &wanted)?;
        let comments = planner.comments(&wanted);
        let mut files = planner.layers.finish(comments, annotations)?;
        for file in &mut files {
            file.name =
                file.path.strip_prefix(&root).unwrap_or(&file.path).to_string_lossy().into();
        }
        Ok(Self { changes: planner.changes, files })
    }

    /// The files that would change, relative to the root.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    /// What each of those files would hold.
    pub fn contents(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|file| (file.name.as_str(), &file.new[..]))
    }

    /// The changes as text for `patch -p1`.
    pub fn patch(&self) -> Vec<u8> {
        patch(self.files.iter().map(|f| FileChange { path: &f.name, old: &f.old, new: &f.new }))
    }

    /// Makes the changes, all or none. Files keep their modes, and symbolic links stay links.
    pub fn commit(&self) -> Result<(), ApplyError> {
        commit::commit(&self.files)
    }
}

struct Planner<'r> {
    report: &'r Report,
    layers: Layers<'r>,
    changes: Vec<Change>,
    /// Sites that the files hold neither as written nor as any candidate.
    unclear: BTreeSet<usize>,
}

type Standings<'r> = BTreeMap<usize, Standing<'r>>;

impl<'r> Planner<'r> {
    /// The sites with their indices, the lowest layer first.
    fn site_layers(&self) -> Vec<Vec<(usize, &'r Site)>> {
        let mut sites: Vec<_> = self.report.sites.iter().enumerate().collect();
        sites.sort_by_key(|(_, site)| site.layer);
        sites.chunk_by(|a, b| a.1.layer == b.1.layer).map(Vec::from).collect()
    }

    /// Leaves the files as they were written, as far as they can be told, and says what they held.
    fn take_off(&mut self) -> Result<(Standings<'r>, Held<'r>), ApplyError> {
        let (mut standing, mut present, mut splices) = (BTreeMap::new(), Held::default(), vec![]);
        for (index, kernel) in self.report.kernels.iter().enumerate() {
            let Some((found, own)) = self.layers.stripping(kernel) else { continue };
            if found.variant.id != BASELINE {
                present.kernels.insert(index, found.variant);
                splices.extend(own);
            }
            standing.insert(index, found);
        }
        self.layers.splice(splices, true)?;
        for layer in self.site_layers().into_iter().rev() {
            let mut splices = Vec::new();
            for (index, site) in layer {
                let held = site.candidates.iter().filter(|it| self.layers.holds(it) == Some(true));
                // One candidate's hunks may all be among another's.
                let size =
                    |it: &&Candidate| it.hunks.iter().map(|it| it.lines_changed()).sum::<u32>();
                let lost = |(own, kernel): (usize, &Kernel)| {
                    let revised = kernel.revised.as_ref().filter(|it| it.fused_into.is_none());
                    revised.is_some_and(|it| it.sites.last() == Some(&index))
                        && !standing.contains_key(&own)
                };
                // Hunks can survive an edit of the region that they made.
                let edited = self.report.kernels.iter().enumerate().any(lost);
                let held = held
                    .max_by_key(size)
                    .filter(|it| !edited || site.best.as_ref() != Some(&it.id));
                let Some(held) = held else {
                    let as_written = |it| self.layers.holds(it) == Some(false);
                    self.unclear.extend((!site.winner().is_none_or(as_written)).then_some(index));
                    continue;
                };
                splices.extend(self.layers.turning(held, Side::Old).into_iter().flatten());
                present.sites.insert(index, held);
            }
            self.layers.splice(splices, false)?;
        }
        self.layers.mark_bare();
        Ok((standing, present))
    }

    fn put_on_sites(
        &mut self,
        chosen: &[Chosen],
        present: &Held,
        wanted: &Held,
    ) -> Result<(), ApplyError> {
        let id = |held: &Held, site| held.sites.get(&site).map(|it| it.id.clone());
        let added = wanted.sites.keys().filter(|&&site| id(wanted, site) != id(present, site));
        added.into_iter().try_for_each(|&site| self.check_evidence(&self.report.sites[site]))?;
        for layer in self.site_layers() {
            let mut splices = Vec::new();
            for (index, site) in layer {
                let candidate = wanted.sites.get(&index).copied();
                let named = chosen
                    .iter()
                    .any(|it| matches!(it, Chosen::Candidate(own, _) if *own == index));
                let already_applied = id(wanted, index) == id(present, index);
                match candidate {
                    Some(it) => splices
                        .extend(self.layers.turning(it, Side::New).ok_or_else(|| edited(site))?),
                    // It may be in the file, in a form that was edited since.
                    None if named
                        && self.unclear.contains(&index)
                        && site.needs.iter().all(|it| present.sites.contains_key(it)) =>
                    {
                        return Err(edited(site));
                    }
                    None => {}
                }
                if !already_applied || (named && candidate.is_some()) {
                    self.changes.push(Change {
                        kernel: site.id.clone(),
                        file: site.file.clone(),
                        line: site.line,
                        variant: candidate.map_or_else(|| site.baseline_id(), |it| it.id.clone()),
                        schedule: candidate.map_or("as written".into(), |it| it.steps.join("; ")),
                        moved: false,
                        already_applied,
                        warnings: choose::site_warnings(self.report, site, candidate),
                    });
                }
            }
            self.layers.splice(splices, false)?;
        }
        Ok(())
    }

    /// A site's comment stands above the first region that it rewrote, or else above its first hunk.
    fn comments(&self, held: &Held) -> Vec<(&'r str, usize, String)> {
        let report = self.report;
        let of_site = |(&index, candidate): (&usize, &&Candidate)| {
            let site = &report.sites[index];
            let kernels = site.kernels.iter().map(|&kernel| &report.kernels[kernel]);
            let mut rewritten =
                kernels.filter(|it| it.revised.iter().any(|it| it.sites.contains(&index)));
            let hunks = &site.candidate(&candidate.id)?.hunks;
            let (file, line) = rewritten
                .find_map(|kernel| Some((&kernel.file, self.layers.start_of(kernel)?)))
                .or_else(|| {
                    hunks.iter().find_map(|it| Some((&it.file, self.layers.start_of_hunk(it)?)))
                })?;
            Some((file.as_str(), line, annotate::of_site(report, site, candidate)))
        };
        let of_kernel = |(&index, variant): (&usize, &&Variant)| {
            let kernel = &report.kernels[index];
            let text = annotate::of_kernel(report, kernel, variant);
            Some((kernel.file.as_str(), self.layers.start_of(kernel)?, text))
        };
        held.sites
            .iter()
            .filter_map(of_site)
            .chain(held.kernels.iter().filter_map(of_kernel))
            .collect()
    }

    /// A change that was proven for the whole program is only right for that program.
    fn check_evidence(&self, site: &Site) -> Result<(), ApplyError> {
        let stale =
            |(file, digest): &(&String, &String)| self.layers.digest(file).as_ref() != Some(digest);
        site.rests_on.iter().find(stale).map_or(Ok(()), |(file, _)| {
            Err(ApplyError::Changed(format!(
                "{file} has changed since it was tuned, and {} is only known to be right for the \
                 program as it was then, so nothing was applied; tune again, or name kernels with \
                 --kernel",
                site.id
            )))
        })
    }

    fn put_on_kernels(
        &mut self,
        chosen: &[Chosen],
        standing: &Standings,
        wanted: &Held,
    ) -> Result<(), ApplyError> {
        let (mut splices, mut changes) = (Vec::new(), Vec::new());
        for (index, kernel) in self.report.kernels.iter().enumerate() {
            let named =
                chosen.iter().any(|it| matches!(it, Chosen::Variant(own, _) if *own == index));
            let variant = wanted.kernels.get(&index).copied().unwrap_or(&kernel.baseline);
            let found = standing.get(&index);
            let already_applied = found.is_some_and(|it| it.variant.source == variant.source);
            // Text that only a site makes is gone with that site.
            let mut sites = kernel.revised.iter().flat_map(|revised| &revised.sites);
            let exists = sites.all(|site| wanted.sites.contains_key(site));
            let mut line = found.map_or(kernel.line, |found| found.line);
            if exists && (named || variant.id != BASELINE) {
                let own = self.layers.placing(kernel, variant)?;
                line = found.map_or(own[own.len() - 1].lines.start as u32 + 1, |found| found.line);
                splices.extend(own);
            }
            if (named && exists) || (found.is_some() && !already_applied) {
                let sites = self.report.sites.iter().enumerate().filter(|_| variant.id != BASELINE);
                let missing = sites.filter(|(own, site)| {
                    site.best.is_some()
                        && site.kernels.contains(&index)
                        && !wanted.sites.contains_key(own)
                });
                let mut warnings = choose::warnings(self.report, kernel, variant);
                warnings.extend(missing.map(|(_, site)| {
                    format!(
                        "it was confirmed together with {}, which is left out; test the program",
                        site.id
                    )
                }));
                changes.push(Change {
                    kernel: kernel.id.clone(),
                    file: kernel.file.clone(),
                    line,
                    variant: variant.id.clone(),
                    schedule: variant.describe(),
                    moved: kernel.revised.is_none() && line != kernel.text.first_line,
                    already_applied,
                    warnings,
                });
            }
        }
        changes.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        self.changes.extend(changes);
        self.layers.splice(splices, true)
    }
}

fn edited(site: &Site) -> ApplyError {
    ApplyError::Changed(format!(
        "the lines of {} in {} have changed since it was tuned, so nothing was changed; tune again, \
         or name kernels with --kernel",
        site.id, site.file
    ))
}
