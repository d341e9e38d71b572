//! A project that is only source files: what to copy, and what to compile in which order.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::survey;
use super::tree::{Rules, Tree, normalise, stays_inside};
use crate::compiler::Dialect;
use crate::error::IoContext;
use crate::language::is_source;
use crate::{Error, Language, Result};

/// One file to compile.
#[derive(Clone, Debug)]
pub(crate) struct SourceToCompile {
    pub path: PathBuf,
    pub language: Language,
    pub dialects: Vec<Dialect>,
}

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// Each module before its users.
    pub units: Vec<SourceToCompile>,
    /// The file name of the program.
    pub program: PathBuf,
    pub mpi: bool,
    /// Included files that lie outside the root, and are read where they are.
    pub outside_headers: BTreeSet<PathBuf>,
}

/// A unit with all that it includes.
struct Surveyed {
    unit: SourceToCompile,
    text: Vec<u8>,
    included: BTreeSet<PathBuf>,
}

pub(super) struct Gatherer<'a> {
    pub root: &'a Path,
    /// Where the user would start the program, and so where its input files are.
    pub start: &'a Path,
    /// From `-I`.
    pub include_folders: Vec<PathBuf>,
    pub rules: &'a Rules,
    pub tree: &'a mut Tree,
}

impl Recipe {
    pub fn languages(&self) -> Vec<Language> {
        let languages: BTreeSet<_> = self.units.iter().map(|unit| unit.language).collect();
        languages.into_iter().collect()
    }
}

impl Gatherer<'_> {
    /// Adds to the tree the sources, and the headers, modules and input files that they name.
    pub fn gather(&mut self, sources: &[PathBuf]) -> Result<Recipe> {
        let mut units = Vec::new();
        for source in sources {
            self.tree.add(source, &self.root.join(source), self.rules)?;
            units.extend(Language::of(source).map(|l| self.survey(source, l)).transpose()?);
        }
        self.add_missing_modules(&mut units)?;
        let included: BTreeSet<_> = units.iter().flat_map(|u| u.included.clone()).collect();
        units.retain(|surveyed| !included.contains(&self.root.join(&surveyed.unit.path)));
        let program = self.program_name(&units)?;
        for surveyed in &units {
            self.add_named_inputs(&surveyed.text)?;
        }
        Ok(Recipe {
            program,
            mpi: units.iter().any(|surveyed| survey::needs_mpi(&surveyed.text)),
            outside_headers: included.into_iter().filter(|h| !h.starts_with(self.root)).collect(),
            units: in_module_order(units),
        })
    }

    fn survey(&mut self, path: &Path, language: Language) -> Result<Surveyed> {
        let origin = self.root.join(path);
        let (mut text, mut included, mut late) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        let mut queue = vec![origin];
        while let Some(file) = queue.pop() {
            let own_text = fs::read(&file).cannot("read", &file)?;
            let folder = file.parent().unwrap_or(self.root);
            for name in survey::includes(&own_text) {
                let folders = [folder, self.root].into_iter();
                let mut folders = folders.chain(self.include_folders.iter().map(AsRef::as_ref));
                let Some(base) = folders.find(|base| base.join(&name).is_file()) else { continue };
                let header = normalise(&base.join(&name));
                if let Ok(inside) = header.strip_prefix(self.root) {
                    self.tree.add(inside, &header, self.rules)?;
                } else if base.starts_with(self.root) {
                    late.insert(base.to_string_lossy().into_owned());
                }
                if included.insert(header.clone()) {
                    queue.push(header);
                }
            }
            text.extend(own_text);
            text.push(b'\n');
        }
        let mut dialects = survey::dialects(path, &text, language);
        dialects.extend(late.into_iter().map(Dialect::LateInclude));
        Ok(Surveyed {
            unit: SourceToCompile { path: path.into(), language, dialects },
            text,
            included,
        })
    }

    /// Looks beside the sources for the Fortran modules that they use and do not define.
    fn add_missing_modules(&mut self, units: &mut Vec<Surveyed>) -> Result<()> {
        const PROVIDED: [&str; 6] = ["openacc", "iso_", "ieee_", "omp_lib", "mpi", "cudafor"];
        let mut neighbours = None;
        loop {
            let defined: Vec<_> = units.iter().flat_map(Surveyed::modules_defined).collect();
            let used = units.iter().flat_map(Surveyed::modules_used);
            let mut missing = used.filter(|module| {
                !defined.contains(module) && !PROVIDED.iter().any(|name| module.starts_with(name))
            });
            let found = missing.find_map(|module| {
                neighbours.get_or_insert_with(|| self.modules_beside(units)).remove(&module)
            });
            let Some(path) = found else { return Ok(()) };
            self.tree.add(&path, &self.root.join(&path), self.rules)?;
            units.push(self.survey(&path, Language::Fortran)?);
        }
    }

    fn modules_beside(&self, units: &[Surveyed]) -> BTreeMap<String, PathBuf> {
        let folders: BTreeSet<_> = units.iter().filter_map(|u| u.unit.path.parent()).collect();
        let files = folders.into_iter().flat_map(|folder| {
            let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
            entries.map(|entry| folder.join(entry.file_name()))
        });
        let files = files.filter(|path| Language::of(path) == Some(Language::Fortran));
        let mut modules = BTreeMap::new();
        for path in files.collect::<BTreeSet<_>>() {
            let text = fs::read(self.root.join(&path)).unwrap_or_default();
            if !survey::has_main(&text, Language::Fortran) {
                for module in survey::modules_defined(&text) {
                    modules.entry(module).or_insert_with(|| path.clone());
                }
            }
        }
        modules
    }

    fn program_name(&self, units: &[Surveyed]) -> Result<PathBuf> {
        let mains = units.iter().filter(|u| survey::has_main(&u.text, u.unit.language));
        let mains: Vec<_> = mains.map(|surveyed| surveyed.unit.path.to_string_lossy()).collect();
        if mains.len() > 1 {
            return Err(Error::input(format!(
                "{} are each a program; name the files of one, as in `acctune {}`, or give --build",
                mains.join(", "),
                self.root.join(&*mains[0]).display()
            )));
        }
        let first = units.first().map(|surveyed| surveyed.unit.path.as_path());
        let Some(main) = mains.first().map(|main| Path::new(&**main)).or(first) else {
            return Err(Error::input("a header cannot be built alone; name the sources too"));
        };
        let stem = PathBuf::from(main.file_stem().unwrap_or_default());
        Ok(if self.root.join(&stem).is_dir() { "a.out".into() } else { stem })
    }

    /// A string that names a file or a folder is probably one that the program opens.
    fn add_named_inputs(&mut self, text: &[u8]) -> Result<()> {
        for literal in survey::literals(text).into_iter().collect::<BTreeSet<_>>() {
            let path = normalise(Path::new(&literal));
            if !stays_inside(&path) || is_source(&path) {
                continue;
            }
            let folder = if literal.ends_with('/') { Some(path.as_path()) } else { path.parent() };
            let folder = folder.filter(|folder| stays_inside(folder));
            let find = |path: &Path, test: fn(&Path) -> bool| {
                [self.start, self.root].iter().map(|base| base.join(path)).find(|p| test(p))
            };
            if let Some(origin) = find(&path, Path::is_file) {
                self.tree.add(&path, &origin, self.rules)?;
            } else if let Some(folder) = folder
                && let Some(origin) = find(folder, Path::is_dir)
            {
                self.tree.add(folder, &origin, self.rules)?;
            } else if find(&path, Path::is_dir).is_some() {
                // A plain word may be a folder's name by chance, so its files are not copied.
                self.tree.add_folders(&path);
            }
        }
        Ok(())
    }
}

impl Surveyed {
    fn fortran_text(&self) -> &[u8] {
        if self.unit.language == Language::Fortran { &self.text } else { &[] }
    }

    fn modules_defined(&self) -> Vec<String> {
        survey::modules_defined(self.fortran_text())
    }

    fn modules_used(&self) -> Vec<String> {
        survey::modules_used(self.fortran_text())
    }
}

/// Keeps the given order where modules allow. A cycle is left for the compiler to explain.
fn in_module_order(units: Vec<Surveyed>) -> Vec<SourceToCompile> {
    let mut definer = BTreeMap::new();
    for (index, surveyed) in units.iter().enumerate() {
        definer.extend(surveyed.modules_defined().into_iter().map(|module| (module, index)));
    }
    let needs = |index: usize| {
        let used = units[index].modules_used();
        used.iter().filter_map(|module| definer.get(module).copied()).collect::<Vec<_>>()
    };
    let mut seen = vec![false; units.len()];
    let mut order = Vec::new();
    let mut stack: Vec<_> = (0..units.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, ready)) = stack.pop() {
        if ready {
            order.push(units[index].unit.clone());
        } else if !std::mem::replace(&mut seen[index], true) {
            stack.push((index, true));
            stack.extend(needs(index).into_iter().map(|needed| (needed, false)));
        }
    }
    order
}
