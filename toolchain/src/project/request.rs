//! Merging the command line with `acctune.toml`, and finding the root.

use std::fs;
use std::path::{Path, PathBuf};

use super::as_text;
use super::config::{CONFIG_FILE, Config};
use super::spelling;
use super::tree::normalise;
use crate::error::IoContext;
use crate::language::{extension, is_source};
use crate::{Error, Result};

/// A project as named on the command line. Whatever is set here overrides `acctune.toml`.
#[derive(Clone, Debug, Default)]
pub struct ProjectOptions {
    /// Source files, one folder, or one configuration file. Empty means the current folder.
    pub paths: Vec<PathBuf>,
    pub build: Option<String>,
    pub run: Option<String>,
    pub compiler: Option<String>,
    /// Split as a shell would.
    pub flags: Option<String>,
    pub tolerance: Option<f64>,
    pub check: Option<String>,
    /// For the program.
    pub args: Vec<String>,
    /// acctune's output folder, which is no part of the project even if it lies inside.
    pub out: Option<PathBuf>,
}

/// What the user asked for, with every path absolute.
pub(super) struct Request {
    pub root: PathBuf,
    /// What relative paths in `args` start from.
    pub start: PathBuf,
    pub config_file: Option<PathBuf>,
    /// Without its `flags`.
    pub config: Config,
    pub flags: Vec<String>,
    /// Source files were named alone, so the rest of their folder is not the project's.
    pub files_only: bool,
    /// Of the `sources` of a configuration, the user named only these.
    pub chosen: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Request {
    pub fn new(options: &ProjectOptions, inputs: &[Vec<String>], cwd: &Path) -> Result<Self> {
        let (mut sources, mut places) = (Vec::new(), Vec::new());
        for given in &options.paths {
            let path = locate(given, cwd)?;
            let list = if path.is_dir() || extension(&path) == "toml" {
                &mut places
            } else if is_source(&path) {
                &mut sources
            } else {
                return Err(Error::input(format!(
                    "{} is not a C, C++ or Fortran source, a folder or an acctune.toml; give a \
                     build with --build, a program with --run, and its arguments after `--`",
                    given.display()
                )));
            };
            list.extend(Some(path).filter(|path| !list.contains(path)));
        }
        if let [first, second, ..] = &places[..] {
            let (first, second) = (first.display(), second.display());
            return Err(Error::input(format!("{first} and {second} are two projects; name one")));
        }
        let mut files_only = places.is_empty() && !sources.is_empty() && options.build.is_none();
        let place = places.pop().unwrap_or_else(|| cwd.into());
        let (named_alone, mut warnings) = (files_only, Vec::new());
        let (root, config_file) = if files_only {
            let root = common_folder(&sources);
            let file = governing(&root, &sources, &mut warnings)?;
            (root, file)
        } else if place.is_dir() {
            (place.clone(), Some(place.join(CONFIG_FILE)).filter(|file| file.exists()))
        } else {
            (common_folder(std::slice::from_ref(&place)), Some(place))
        };
        let mut config = config_file.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        files_only &= config.build.is_none();
        // Naming one file of a program does not take the others out of it.
        let among_listed = files_only && sources.iter().all(|it| lists(&config, &root, it));
        let chosen = if among_listed { std::mem::take(&mut sources) } else { Vec::new() };
        if sources.is_empty() {
            let listed = config.sources.iter().map(|source| locate(source, &root));
            sources = listed.collect::<Result<_>>()?;
        }
        config.sources = sources;
        let flags = match &options.flags {
            Some(line) => anchor_flags(spelling::split(line).map_err(Error::input)?, cwd)?,
            None => anchor_flags(std::mem::take(&mut config.flags), &root)?,
        };
        let anchor = |name: &String, base: &Path| match name.contains('/') {
            true => base.join(name).to_string_lossy().into_owned(),
            false => name.clone(),
        };
        let compiler = options.compiler.as_ref().map(|name| anchor(name, cwd));
        config.compiler = compiler.or(config.compiler.map(|name| anchor(&name, &root)));
        config.build = options.build.clone().or(config.build);
        config.run = options.run.clone().or(config.run);
        config.answer.tolerance = options.tolerance.or(config.answer.tolerance);
        config.answer.check = options.check.clone().or(config.answer.check);
        let overridden = !options.args.is_empty() || !inputs.is_empty();
        if overridden {
            (config.args, config.input_args) = (options.args.clone(), inputs.to_vec());
        }
        // From here on, `input_args` holds every input.
        let first =
            (!config.args.is_empty() || config.input_args.is_empty()).then(|| config.args.clone());
        for args in first.into_iter().chain(std::mem::take(&mut config.input_args)) {
            if !config.input_args.contains(&args) {
                config.input_args.push(args);
            }
        }
        let commands = [("build", &config.build), ("run", &config.run)];
        for (name, command) in commands.into_iter().chain([("check", &config.answer.check)]) {
            if command.as_ref().is_some_and(|command| command.trim().is_empty()) {
                return Err(Error::input(format!("the {name} command is empty; fill it in")));
            }
        }
        config.answer.validate()?;
        let from_here = named_alone && (config_file.is_none() || overridden);
        let start = if from_here { cwd.into() } else { root.clone() };
        Ok(Self { root, start, config_file, config, flags, files_only, chosen, warnings })
    }
}

fn lists(config: &Config, root: &Path, source: &Path) -> bool {
    config.sources.iter().any(|listed| source.starts_with(normalise(&root.join(listed))))
}

/// The `acctune.toml` beside sources that were named alone, unless it describes another program.
fn governing(
    root: &Path,
    named: &[PathBuf],
    warnings: &mut Vec<String>,
) -> Result<Option<PathBuf>> {
    let file = root.join(CONFIG_FILE);
    if !file.is_file() {
        return Ok(None);
    }
    let config = Config::read(&file)?;
    if config.sources.is_empty() || named.iter().any(|source| lists(&config, root, source)) {
        return Ok(Some(file));
    }
    warnings.push(format!(
        "the {CONFIG_FILE} beside the files that you named lists none of them under `sources`, so it \
         is not used"
    ));
    Ok(None)
}

/// The absolute path with its folders resolved. A link to a file keeps its own name and place.
fn locate(given: &Path, base: &Path) -> Result<PathBuf> {
    let path = base.join(given);
    if let Err(cause) = fs::metadata(&path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let entries = fs::read_dir(path.parent().unwrap_or(base)).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let near = names.map(|other| (strsim::damerau_levenshtein(&other, &name), other)).min();
        let hint = match near {
            Some((1..=2, other)) => {
                format!("did you mean {}?", given.with_file_name(other).display())
            }
            _ => "name source files, a folder or an acctune.toml".into(),
        };
        return Err(Error::input(format!("cannot open {}: {cause}; {hint}", given.display())));
    }
    match (path.is_dir(), path.parent(), path.file_name()) {
        (false, Some(folder), Some(name)) => {
            Ok(fs::canonicalize(folder).cannot("find", folder)?.join(name))
        }
        _ => fs::canonicalize(&path).cannot("find", &path),
    }
}

fn common_folder(files: &[PathBuf]) -> PathBuf {
    let mut folders = files[0].ancestors().skip(1);
    let common = folders.find(|folder| files.iter().all(|file| file.starts_with(folder)));
    common.unwrap_or(Path::new("/")).into()
}

/// Makes the paths in flags absolute, since the compiler will run in another folder.
pub(super) fn anchor_flags(flags: Vec<String>, base: &Path) -> Result<Vec<String>> {
    let absolute = |path: &str| as_text(&normalise(&base.join(path))).map(str::to_owned);
    let mut flags = flags.into_iter();
    let mut anchored = Vec::new();
    while let Some(flag) = flags.next() {
        anchored.push(match flag.split_at_checked(2) {
            Some((option @ ("-I" | "-L"), "")) => {
                format!("{option}{}", absolute(&flags.next().unwrap_or_default())?)
            }
            Some((option @ ("-I" | "-L"), path)) => format!("{option}{}", absolute(path)?),
            _ if !flag.starts_with('-')
                && flag.contains(['.', '/'])
                && base.join(&flag).exists() =>
            {
                absolute(&flag)?
            }
            _ => flag,
        });
    }
    Ok(anchored)
}
