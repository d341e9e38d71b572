//! The findings that need all files together.

use std::collections::HashMap;
use std::path::PathBuf;

use acctune_flow::{Hazard, Item, Location, Program, Range, Reader, hazards, refused_regions};
use acctune_source::{LineIndex, SourceFile, Span};

use crate::constants;

/// Takes a program's files one at a time, so that they need not all be in memory.
#[derive(Default)]
pub struct ProgramReader {
    reader: Reader,
    files: Vec<(PathBuf, LineIndex)>,
}

/// What is wrong with a program's data and queues, for [`lint_in`](crate::lint_in) to put in words.
pub struct ProgramFaults {
    files: Vec<(PathBuf, LineIndex)>,
    by_file: HashMap<PathBuf, FileFaults>,
}

#[derive(Default)]
pub(crate) struct FileFaults {
    pub hazards: Vec<Hazard>,
    /// The regions that this build never runs on the device.
    pub refused: Vec<Span>,
    /// The sections that span several rows of an array of pointers, with its name.
    pub scattered: Vec<(Span, String)>,
    /// The scalar parameters that may be given a constant, by where their procedure starts, and
    /// the place of the call that does so.
    pub given_constants: HashMap<(usize, String), Option<String>>,
}

impl ProgramReader {
    pub fn add(&mut self, file: &SourceFile) {
        self.reader.add(file, &[]);
        self.files.push((file.path.clone(), file.lines.clone()));
    }

    /// `is_whole` says that it was given all the sources of the project, so that whatever they call
    /// and do not define is a library.
    pub fn finish(self, is_whole: bool) -> ProgramFaults {
        let (program, files) = (self.reader.finish(), self.files);
        let mut by_file: HashMap<PathBuf, FileFaults> = HashMap::new();
        for hazard in hazards(&program, is_whole) {
            by_file.entry(files[hazard.at.file].0.clone()).or_default().hazards.push(hazard);
        }
        for region in refused_regions(&program) {
            by_file.entry(files[region.file].0.clone()).or_default().refused.push(region.span);
        }
        for procedure in program.procedures.iter().filter(|it| !it.language.is_fortran()) {
            procedure.walk(&mut |step| {
                let items = step.operation().into_iter().flat_map(|operation| &operation.items);
                for item in items.filter(|item| is_scattered(&program, item)) {
                    let name = program.name(&item.reference.place, procedure.language);
                    let own = by_file.entry(files[procedure.file].0.clone()).or_default();
                    own.scattered.push((item.reference.span, name));
                }
            });
        }
        let mut faults = ProgramFaults { files, by_file };
        for (procedure, name, call) in constants::given_constants(&program, faults.files.len() == 1)
        {
            let call = call.map(|call| faults.describe(call, procedure.file));
            let own = faults.by_file.entry(faults.files[procedure.file].0.clone()).or_default();
            own.given_constants.insert((procedure.function.span.start, name.to_owned()), call);
        }
        faults
    }
}

fn is_scattered(program: &Program, item: &Item) -> bool {
    let Some(symbol) = program.symbol(&item.reference.place) else { return false };
    let ranges = &item.reference.section.0;
    let is_several = |range: &Range| !range.is_point() && !range.is_whole();
    let through_pointer = |at: usize| symbol.extents.get(at).is_some_and(|it| it.text.is_empty());
    item.written.is_some()
        && !symbol.object
        && (1..ranges.len()).any(|at| through_pointer(at) && ranges[..at].iter().any(is_several))
}

impl ProgramFaults {
    /// Those of a file that is read by itself.
    pub fn of(file: &SourceFile) -> Self {
        let mut reader = ProgramReader::default();
        if !file.directives.is_empty() {
            reader.add(file);
        }
        reader.finish(false)
    }

    /// None at all, for a first pass over files whose program is still being read.
    pub fn none() -> Self {
        ProgramReader::default().finish(false)
    }

    pub fn concerns(&self, path: &std::path::Path) -> bool {
        self.by_file.contains_key(path)
    }

    pub(crate) fn in_file(&self, file: &SourceFile) -> Option<&FileFaults> {
        self.by_file.get(&file.path)
    }

    /// "line 9", or "line 9 of a.c" for a place outside the file `from`.
    pub(crate) fn describe(&self, place: Location, from: usize) -> String {
        let (path, lines) = &self.files[place.file];
        let line = lines.line_of(place.span.start);
        match place.file == from {
            true => format!("line {line}"),
            false => format!("line {line} of {}", path.display()),
        }
    }
}
