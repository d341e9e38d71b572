//! Puts names to the directives and variables that the agent knows only by address.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use acctune_process::Command;
use acctune_remarks::{MAPS_FLAG, Maps};
use acctune_results::DirectiveTime;
use acctune_source::{Directive as Written, Language, SourceFile};
use acctune_toolchain::{CompileCommand, Slot};
use acctune_wire::{Directive, DirectiveKind, Label, Place, Trace, Variable};

use crate::gpu::RunTrace;
use crate::locate::{self, Origin};
use crate::parallel;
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
        legend.place_by_kernels(seen, rank);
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

    /// Learns the names of all that the program's directives copy, by asking the compiler.
    pub fn name_copies(&mut self, seen: &RunTrace, slot: &Slot, jobs: usize) {
        let copying = seen.traces.iter().flat_map(|(_, trace)| {
            let copies = trace.detail.iter().flat_map(|detail| &detail.copies);
            let mapped = copies.filter(|it| matches!(it.variable, Some(Variable::Mapped(_))));
            mapped.filter_map(|it| trace.directives.get(&it.directive?))
        });
        self.name_variables(copying, slot, jobs);
    }

    pub fn name_variables<'d>(
        &mut self,
        directives: impl IntoIterator<Item = &'d Directive>,
        slot: &Slot,
        jobs: usize,
    ) {
        let files: BTreeSet<String> = directives.into_iter().map(|it| self.line(it).file).collect();
        let compiles =
            |command: &CompileCommand, file: &String| shared_end(&command.file, file) > 0;
        let commands = || slot.compile_commands().iter().filter(|command| command.openacc);
        // Any file may have included a header.
        let header = |file: &String| !file.is_empty() && !commands().any(|it| compiles(it, file));
        let any_header = files.iter().any(header);
        let wanted =
            commands().filter(|it| any_header || files.iter().any(|file| compiles(it, file)));
        let dumps = parallel::map(wanted.collect(), jobs, |command| dump(command, slot.root()));
        self.maps.extend(dumps.into_iter().flatten().flatten());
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

/// How many of two paths' last components are the same.
fn shared_end(path: &Path, other: &str) -> usize {
    let pairs = path.components().rev().zip(Path::new(other).components().rev());
    pairs.take_while(|(ours, theirs)| ours == theirs).count()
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
        Line { file: file.into(), line, function: function.replace("??", "") }
    };
    said.lines().collect::<Vec<_>>().as_chunks().0.iter().map(line).collect()
}

/// Compiles a file again, for the dump alone.
fn dump(command: &CompileCommand, root: &Path) -> Option<Vec<Maps>> {
    let dump = tempfile::NamedTempFile::new().ok()?;
    // The build's own files of dependencies must stay as they are.
    let mut is_value = false;
    let flags = command.flags.iter().filter(|flag| {
        let takes_value = ["-MF", "-MT", "-MQ"].contains(&flag.as_str());
        !(std::mem::replace(&mut is_value, takes_value) || flag.starts_with("-M"))
    });
    // With -flto the compiler stops before it optimises.
    let own = ["-flto", "-S", "-o", "/dev/null", &format!("{MAPS_FLAG}={}", dump.path().display())];
    let compile = Command::new(&command.driver).args(flags).args(own).arg(root.join(&command.file));
    compile.dir(&command.directory).uninterruptible().run().ok()?;
    let fortran = Language::of_path(&command.file).is_some_and(Language::is_fortran);
    Some(acctune_remarks::maps(&String::from_utf8_lossy(&std::fs::read(dump).ok()?), fortran))
}
