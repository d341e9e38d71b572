//! Finding the kernel that a name means.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use crate::{Function, Region, SourceFile};

/// More candidates than this would bury the message.
const LISTED: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub id: String,
    pub file: PathBuf,
    pub line: u32,
    pub function: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectError {
    #[error("no kernel is called `{name}`; {}", Listing("the kernels are", candidates))]
    Unknown { name: String, candidates: Vec<Candidate> },
    #[error(
        "`{name}` could mean several kernels; {}",
        Listing("name one by its FILE:LINE", candidates)
    )]
    Ambiguous { name: String, candidates: Vec<Candidate> },
    #[error("`{name}` is not compiled, because of the condition at {}:{condition_line}; set the macros that it tests with -D", file.display())]
    Inactive { name: String, file: PathBuf, condition_line: u32 },
}

struct Listing<'a>(&'a str, &'a [Candidate]);

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(heading, candidates) = self;
        if candidates.is_empty() {
            return write!(f, "the sources hold no OpenACC compute region");
        }
        write!(f, "{heading}:")?;
        for Candidate { id, file, line, function } in candidates.iter().take(LISTED) {
            write!(f, "\n  {id}  {}:{line}", file.display())?;
            if let Some(function) = function {
                write!(f, "  in {function}")?;
            }
        }
        match candidates.len().saturating_sub(LISTED) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more, which `acctune list` shows"),
        }
    }
}

type Found = Vec<(usize, usize)>;

/// The file and region that `name` means: `l_N`, `_N` or `FILE:LINE` for any line inside, a
/// function, or the name that GCC or NVIDIA's compilers give the kernel.
pub fn select(files: &[SourceFile], name: &str) -> Result<(usize, usize), SelectError> {
    select_among(&Vec::from_iter(files), name)
}

/// The same for files that are not kept side by side.
pub fn select_among(files: &[&SourceFile], name: &str) -> Result<(usize, usize), SelectError> {
    let name = name.trim();
    let place = place_in(name);
    let in_file = |file: &SourceFile| {
        place.is_some_and(|(path, _)| path.is_none_or(|p| same_file(&file.path, p)))
    };
    let found = match place {
        Some((_, line)) => at_line(files, line, |file, _| in_file(file)),
        None => by_name(files, name),
    };
    let candidates = |found: Found| -> Vec<Candidate> {
        let candidate = |(file, region): (usize, usize)| {
            let (file, region) = (files[file], &files[file].regions[region]);
            let function = region.function.as_ref().map(|function| function.name.clone());
            Candidate { id: region.id(), file: file.path.clone(), line: region.line, function }
        };
        found.into_iter().map(candidate).collect()
    };
    let name = name.to_owned();
    match found[..] {
        [only] => Ok(only),
        [] => {
            let line = place.map_or(0, |(_, line)| line);
            for file in files.iter().filter(|file| in_file(file)) {
                if let Some(dead) =
                    file.inactive_regions.iter().find(|r| (r.line..=r.end_line).contains(&line))
                {
                    return Err(SelectError::Inactive {
                        name,
                        file: file.path.clone(),
                        condition_line: dead.condition_line,
                    });
                }
            }
            Err(SelectError::Unknown { name, candidates: candidates(matching(files, |_, _| true)) })
        }
        _ => Err(SelectError::Ambiguous { name, candidates: candidates(found) }),
    }
}

fn place_in(name: &str) -> Option<(Option<&Path>, u32)> {
    let id =
        ["l_", "L_", "_", ""].iter().find_map(|prefix| name.strip_prefix(prefix)?.parse().ok());
    id.map(|line| (None, line)).or_else(|| {
        let (file, line) = name.rsplit_once(':')?;
        Some((Some(Path::new(file)), line.trim_start_matches("l_").parse().ok()?))
    })
}

/// One path ends in the other.
fn same_file(a: &Path, b: &Path) -> bool {
    let names =
        |path| Path::components(path).rev().take_while(|part| matches!(part, Component::Normal(_)));
    b.file_name().is_some() && names(a).zip(names(b)).all(|(a, b)| a == b)
}

fn matching(files: &[&SourceFile], fits: impl Fn(&SourceFile, &Region) -> bool) -> Found {
    let all =
        files.iter().enumerate().flat_map(|(f, file)| (0..file.regions.len()).map(move |r| (f, r)));
    all.filter(|&(f, r)| fits(files[f], &files[f].regions[r])).collect()
}

/// Regions whose directive is on the line, or else those that hold it.
fn at_line(files: &[&SourceFile], line: u32, fits: impl Fn(&SourceFile, &Region) -> bool) -> Found {
    let exact = matching(files, |file, region| region.line == line && fits(file, region));
    if !exact.is_empty() {
        return exact;
    }
    matching(files, |file, region| {
        (region.line..=region.end_line).contains(&line) && fits(file, region)
    })
}

fn by_name(files: &[&SourceFile], name: &str) -> Found {
    let within = |symbol: &str, file: &SourceFile, region: &Region| {
        region
            .function
            .as_ref()
            .is_some_and(|function| is_symbol_of(symbol, function, file.language.is_fortran()))
    };
    if let Some((symbol, number)) =
        name.split_once("$_omp_fn$").or_else(|| name.split_once("._omp_fn."))
    {
        let number: Option<usize> = number.parse().ok();
        let mut found = Found::new();
        for (index, file) in files.iter().enumerate() {
            let regions =
                matching(std::slice::from_ref(file), |file, region| within(symbol, file, region));
            let chosen = number.and_then(|number| regions.get(number));
            found.extend(chosen.map(|&(_, region)| (index, region)));
        }
        return found;
    }
    let plain = matching(files, |file, region| within(name, file, region));
    match nvidia_line(name) {
        Some((prefix, line)) if plain.is_empty() => at_line(files, line, |file, region| {
            let function = region.function.as_ref().map_or("", |function| &function.name);
            if file.language.is_fortran() {
                prefix.to_ascii_lowercase().ends_with(function)
            } else {
                prefix.contains(function)
            }
        }),
        _ => plain,
    }
}

/// Splits `main_11_gpu`, which may lie inside a mangled name or end in `__red`.
fn nvidia_line(name: &str) -> Option<(&str, u32)> {
    let (prefix, line) = name[..name.rfind("_gpu")?].rsplit_once('_')?;
    Some((prefix, line.parse().ok()?))
}

/// `symbol` is the function's name: plain, qualified, or as a linker sees it.
fn is_symbol_of(symbol: &str, function: &Function, fortran: bool) -> bool {
    let Function { name, module, .. } = function;
    let qualified =
        |separator: &str| module.as_ref().map(|module| format!("{module}{separator}{name}"));
    if !fortran {
        let mangled = |part: &str| symbol.contains(&format!("{}{part}", part.len()));
        let in_class = || module.as_deref().is_none_or(mangled);
        return symbol == name
            || qualified("::").is_some_and(|full| full == symbol)
            || symbol.starts_with("_Z") && mangled(name) && in_class();
    }
    let symbol = symbol.to_ascii_lowercase();
    // GCC numbers an internal procedure: `inner.0`, or `inner$0` in PTX.
    let stem = symbol.split(['.', '$']).next().unwrap_or_default();
    stem == name
        || stem.strip_suffix('_') == Some(name)
        || stem == "main__" && function.is_program
        || qualified("::").is_some_and(|full| full == symbol)
        || qualified("_mod_").is_some_and(|full| stem.strip_prefix("__") == Some(&full))
}
