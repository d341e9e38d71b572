//! Puts names to the directives and variables that the agent knows only by address.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use acctune_process::Command;
use acctune_remarks::{Maps, module_and_function};
use acctune_results::DirectiveTime;
use acctune_source::{Directive as Written, SourceFile};
use acctune_toolchain::Slot;
use acctune_wire::{Directive, DirectiveKind, Label, Place, Trace, Variable};

use super::dumps::{self, shared_end};
use crate::gpu::RunTrace;
use crate::locate::{self, Origin};
use crate::sources::{Rewrites, Sources};

/// A line of the source, as the compiler named it.
#[derive(Clone, Debug, Default, PartialEq)]
struct Line {
    file: String,
    line: u32,
    function: String,
}

pub struct Legend<'a> {
    sources: &'a Sources,
    /// By binary and address.
    lines: BTreeMap<(PathBuf, u64), Line>,
    maps: Vec<Maps>,
}

impl<'a> Legend<'a> {
    /// The program's files must still be there.
    pub fn new(seen: &RunTrace, rank: u32, sources: &'a Sources) -> Self {
        let mut addresses: BTreeMap<&PathBuf, BTreeSet<u64>> = BTreeMap::new();
        for directive in seen.traces.iter().flat_map(|(_, trace)| trace.directives.values()) {
            if let Place::Code { binary, address } = &directive.place {
                addresses.entry(binary).or_default().insert(*address);
            }
        }
        let mut legend = Self { sources, lines: BTreeMap::new(), maps: Vec::new() };
        for (binary, addresses) in addresses {
            let places = addresses.iter().map(|&address| (binary.clone(), address));
            legend.lines.extend(places.zip(look_up(binary, &addresses)));
        }
        if seen.traces.iter().any(|(_, trace)| trace.detail.is_some()) {
            legend.place_by_kernels(seen, rank);
        }
        legend
    }

    /// Without line information, a compute construct is still known by its kernel's name.
    fn place_by_kernels(&mut self, seen: &RunTrace, rank: u32) {
        let mut regions = BTreeMap::new();
        for (origin, trace) in locate::by_origin(seen, rank, self.sources, &Rewrites::new()) {
            if let Origin::Region(id) = origin {
                regions.extend(trace.symbols().into_iter().map(|symbol| (symbol, id)));
            }
        }
        for (_, trace) in &seen.traces {
            for label in trace.detail.iter().flat_map(|detail| &detail.labels) {
                if let Label::Kernel { symbol, directive: Some(number) } = label
                    && let Some(Place::Code { binary, address }) =
                        trace.directives.get(number).map(|it| &it.place)
                    && let Some(&id) = regions.get(symbol)
                {
                    let (file, region) = self.sources.get(id);
                    let line = self.lines.entry((binary.clone(), *address)).or_default();
                    if line.line == 0 {
                        (line.file, line.line) = (file.path.to_string_lossy().into(), region.line);
                    }
                }
            }
        }
    }

    /// Learns the names of what these directives map, from the compile commands of their build.
    pub fn name_variables<'d>(
        &mut self,
        directives: impl IntoIterator<Item = &'d Directive>,
        slot: &Slot,
        jobs: usize,
    ) {
        let files: BTreeSet<String> = directives.into_iter().map(|it| self.line(it).file).collect();
        self.maps.extend(dumps::of_build(&files, slot, jobs));
    }

    /// The same for a program that acctune did not build.
    pub fn name_variables_of_binaries<'d>(
        &mut self,
        directives: impl IntoIterator<Item = &'d Directive>,
        jobs: usize,
    ) {
        let mut files: BTreeMap<&PathBuf, BTreeSet<String>> = BTreeMap::new();
        for directive in directives {
            if let Place::Code { binary, .. } = &directive.place {
                files.entry(binary).or_default().insert(self.line(directive).file);
            }
        }
        for (binary, files) in files {
            self.maps.extend(dumps::of_binary(&files, binary, jobs));
        }
    }

    fn line(&self, directive: &Directive) -> Line {
        match &directive.place {
            Place::Line(site) => {
                Line { file: site.file.clone(), line: site.line, ..Line::default() }
            }
            Place::Code { binary, address } => {
                self.lines.get(&(binary.clone(), *address)).cloned().unwrap_or_default()
            }
        }
    }

    /// The compiler may have been given the path from any folder, so the longest common end wins.
    fn written(&self, Line { file, line, .. }: &Line) -> Option<(&SourceFile, Option<&Written>)> {
        let source = self.sources.files.iter().max_by_key(|source| shared_end(&source.path, file));
        let source = source.filter(|source| shared_end(&source.path, file) > 0)?;
        let holds =
            |it: &&Written| (it.line..=source.line_of(it.span.end.max(1) - 1)).contains(line);
        Some((source, source.directives.iter().find(holds)))
    }

    /// The directive with that number in the trace, as yet without times.
    pub fn directive(&self, trace: &Trace, number: Option<u32>) -> DirectiveTime {
        let Some(directive) = number.and_then(|number| trace.directives.get(&number)) else {
            return DirectiveTime::default();
        };
        let found = self.line(directive);
        let Line { file, line, function } = found.clone();
        let name = kind_name(directive.kind).into();
        let mut named = DirectiveTime { name, file, line, function, ..DirectiveTime::default() };
        if let Some((source, written)) = self.written(&found) {
            named.file = source.path.to_string_lossy().into();
            if let Some(written) = written {
                let name = source.text(written.name_span).to_lowercase();
                let words = name.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty());
                (named.name, named.line) = (words.collect::<Vec<_>>().join(" "), written.line);
                let around = source.functions.iter().filter(|it| it.span.contains(written.span));
                let function = around.max_by_key(|function| function.span.start);
                named.function = function.map(|it| it.name.clone()).unwrap_or_default();
            }
        }
        named
    }

    /// Empty for the runtime's own copies.
    pub fn variable(
        &self,
        trace: &Trace,
        number: Option<u32>,
        variable: Option<&Variable>,
    ) -> String {
        let index = match variable {
            None => return String::new(),
            Some(Variable::Named(name)) => return name.clone(),
            Some(Variable::Mapped(index)) => *index as usize,
        };
        let directive = number.and_then(|number| trace.directives.get(&number));
        let name =
            directive.and_then(|it| self.dumped(it, index).or_else(|| self.sole_variable(it)));
        name.unwrap_or_else(|| format!("#{}", index + 1))
    }

    fn dumped(&self, directive: &Directive, index: usize) -> Option<String> {
        let Line { file, line, .. } = self.line(directive);
        let same = |maps: &&Maps| maps.line == line && maps.names.len() == directive.maps as usize;
        let nearness = |maps: &&Maps| shared_end(Path::new(&maps.file), &file);
        let maps =
            self.maps.iter().filter(same).filter(|it| nearness(it) > 0).max_by_key(nearness)?;
        maps.names.get(index)?.clone()
    }

    /// Only a compute construct maps what it does not name.
    fn sole_variable(&self, directive: &Directive) -> Option<String> {
        let written = self.written(&self.line(directive))?.1?;
        let variables = written.clauses.iter().flat_map(|clause| &clause.variables);
        let mut names: BTreeSet<&String> = variables.map(|variable| &variable.name).collect();
        (directive.kind != DirectiveKind::Compute && names.len() == 1)
            .then(|| names.pop_first().cloned())?
    }
}

/// The directives whose copies need names.
pub fn copying(seen: &RunTrace) -> impl Iterator<Item = &Directive> {
    seen.traces.iter().flat_map(|(_, trace)| {
        let copies = trace.detail.iter().flat_map(|detail| &detail.copies);
        let mapped = copies.filter(|it| matches!(it.variable, Some(Variable::Mapped(_))));
        mapped.filter_map(|it| trace.directives.get(&it.directive?))
    })
}

fn kind_name(kind: DirectiveKind) -> &'static str {
    match kind {
        DirectiveKind::Compute => "region",
        DirectiveKind::Data => "data",
        DirectiveKind::EnterData => "enter data",
        DirectiveKind::ExitData => "exit data",
        DirectiveKind::Update => "update",
        DirectiveKind::Wait => "wait",
        DirectiveKind::Declare => "declare",
    }
}

/// One line for each address, or none if binutils' `addr2line` is missing.
fn look_up(binary: &Path, addresses: &BTreeSet<u64>) -> Vec<Line> {
    let command = Command::new("addr2line").args(["-f", "-C", "-e"]).arg(binary);
    let command = command.args(addresses.iter().map(|address| format!("{address:#x}")));
    let said = command.uninterruptible().run().map(|finished| finished.stdout).unwrap_or_default();
    let said = String::from_utf8_lossy(&said);
    let line = |&[function, place]: &[&str; 2]| {
        let place = place.split(" (discriminator").next().unwrap_or(place);
        let place =
            place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        let (file, line) = place.filter(|(_, line)| *line > 0).unwrap_or_default();
        Line {
            file: file.into(),
            line,
            function: module_and_function(&function.replace("??", "")).1,
        }
    };
    said.lines().collect::<Vec<_>>().as_chunks().0.iter().map(line).collect()
}
