//! Ties the compiler's kernels to the regions that they come from, also in rewritten source.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use acctune_cuda::Entry;
use acctune_remarks::KernelName;
use acctune_source::SourceFile;
use acctune_wire::KernelTrace;

use crate::gpu::RunTrace;
use crate::sources::{RegionId, Rewrites, Sources};
use crate::timing::RegionTrace;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Region(RegionId),
    /// No source at hand holds it. The line is 0 unless the binary tells.
    Unknown {
        symbol: String,
        file: String,
        line: u32,
    },
}

struct Locator<'a> {
    sources: &'a Sources,
    rewrites: &'a Rewrites,
    entries: HashMap<String, Entry>,
    /// Only parsed for a kernel without line information.
    rewritten: OnceCell<Vec<SourceFile>>,
}

/// The launches of one MPI rank, by where they come from.
pub fn by_origin(
    seen: &RunTrace,
    rank: u32,
    sources: &Sources,
    rewrites: &Rewrites,
) -> BTreeMap<Origin, RegionTrace> {
    let entries = seen.objects.iter().flat_map(|ptx| acctune_cuda::entries(ptx));
    let told = seen.of_rank(rank).flat_map(|trace| &trace.sites).map(|(symbol, site)| Entry {
        name: symbol.clone(),
        file: site.file.clone(),
        line: site.line,
        ..Entry::default()
    });
    let entries = told.chain(entries).map(|entry| (entry.name.clone(), entry)).collect();
    let locator = Locator { sources, rewrites, entries, rewritten: OnceCell::new() };
    let mut regions: BTreeMap<Origin, RegionTrace> = BTreeMap::new();
    let mut previous = None;
    for kernel in seen.of_rank(rank).flat_map(|trace| &trace.kernels) {
        let ends_reduction =
            KernelName::parse(&kernel.launch.symbol).is_some_and(|name| name.reduction);
        let origin = previous.filter(|_| ends_reduction).unwrap_or_else(|| locator.origin(kernel));
        regions.entry(origin.clone()).or_default().kernels.push(kernel.clone());
        previous = Some(origin);
    }
    regions
}

impl Locator<'_> {
    fn origin(&self, kernel: &KernelTrace) -> Origin {
        let symbol = &kernel.launch.symbol;
        let entry = self.entries.get(symbol);
        match entry.and_then(|entry| self.by_line(entry)).or_else(|| self.by_name(symbol)) {
            Some(id) => Origin::Region(id),
            None => Origin::Unknown {
                symbol: symbol.clone(),
                file: entry.map(|entry| entry.file.clone()).unwrap_or_default(),
                line: entry.map_or(0, |entry| entry.line),
            },
        }
    }

    /// The compiler may have been given the path from any folder, so the longest common end wins.
    fn by_line(&self, entry: &Entry) -> Option<RegionId> {
        let named = Path::new(&entry.file);
        let files = self.sources.files.iter().enumerate();
        let found = files.filter_map(|(file, source)| {
            let pairs = source.path.components().rev().zip(named.components().rev());
            let common = pairs.take_while(|(ours, theirs)| ours == theirs).count();
            let mut lines = [entry.line].into_iter().chain(entry.lines.iter().copied());
            Some((common, (common > 0).then(|| lines.find_map(|line| self.at(file, line)))??))
        });
        let mut found: Vec<_> = found.collect();
        let longest = found.iter().map(|(common, _)| *common).max()?;
        found.retain(|(common, _)| *common == longest);
        (found.len() == 1).then(|| found[0].1)
    }

    fn by_name(&self, symbol: &str) -> Option<RegionId> {
        if self.rewrites.is_empty() {
            return self.sources.select_symbol(symbol);
        }
        let files = self.rewritten.get_or_init(|| {
            let parse = |(index, file): (usize, &SourceFile)| {
                file.reparse(self.sources.rewritten(index, self.rewrites))
            };
            self.sources.each_file().enumerate().map(parse).collect()
        });
        let (file, region) = acctune_source::select(files, symbol).ok()?;
        self.at(file, files[file].regions[region].line)
    }

    /// The region whose text holds this line of the rewritten file.
    fn at(&self, file: usize, line: u32) -> Option<RegionId> {
        let source = &self.sources.files[file];
        let count = |text: &[u8]| text.split_inclusive(|&byte| byte == b'\n').count() as i64;
        let (mut edits, mut added) =
            (self.sources.edits(file, self.rewrites).into_iter().peekable(), 0);
        source.regions.iter().enumerate().find_map(|(region, old)| {
            while let Some(edit) = edits.next_if(|edit| edit.span.end <= old.span.start) {
                added += count(&edit.text) - count(source.slice(edit.span));
            }
            let id = RegionId { file, region };
            let lines = count(self.rewrites.get(&id).map_or(source.slice(old.span), |it| &it.text));
            let first = i64::from(source.line_of(old.span.start)) + added;
            (first..first + lines).contains(&line.into()).then_some(id)
        })
    }
}
