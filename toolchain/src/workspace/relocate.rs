//! Turning absolute paths into the user's tree into paths into a copy.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use regex::bytes::{Match, Regex};

use crate::Project;
use crate::language::is_source;

pub(super) struct Relocator {
    /// The root, in each way that a script might spell it.
    root: Option<Regex>,
    /// Paths under the root that have no counterpart in a copy.
    omitted: Vec<PathBuf>,
}

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-+".contains(&byte) || !byte.is_ascii()
}

/// The absolute paths in build files and commands that reach the root through a link, as where
/// /home leads to a cluster's file system.
fn aliases(project: &Project) -> BTreeSet<PathBuf> {
    let absolute = Regex::new(r"(?-u)(?:^|[^\w./)}$]|\s-[IL])((?:/[\w.+-]+)+)").unwrap();
    let files = project.tree.files().filter(|(path, _)| !is_source(path));
    let commands = project.run.as_deref().into_iter().chain(project.build_command());
    let texts =
        files.filter_map(|(_, file)| file.kept.as_deref()).chain(commands.map(str::as_bytes));
    let found = texts.flat_map(|text| absolute.captures_iter(text).filter_map(|it| it.get(1)));
    let paths = found.flat_map(|path| Path::new(OsStr::from_bytes(path.as_bytes())).ancestors());
    let leads_here = |path: &&Path| fs::canonicalize(path).is_ok_and(|real| real == project.root);
    BTreeSet::from_iter(paths).into_iter().filter(leads_here).map(PathBuf::from).collect()
}

impl Relocator {
    pub fn new(project: &Project) -> Self {
        let root = &project.root;
        // The shell's own name for the root may lead through a link.
        let logical = env::var_os("PWD").map(PathBuf::from).and_then(|pwd| {
            let real = fs::canonicalize(&pwd).ok()?;
            Some(pwd.join(root.strip_prefix(real).ok()?).components().collect::<PathBuf>())
        });
        let home = env::var_os("HOME").map(PathBuf::from).unwrap_or_default();
        let mut spellings = Vec::new();
        for path in [root.clone()].into_iter().chain(logical).chain(aliases(project)) {
            if let Some(rest) = path.strip_prefix(&home).ok().filter(|r| r.file_name().is_some()) {
                let homes = ["~", "$HOME", "${HOME}", "$(HOME)"];
                spellings.extend(homes.map(|home| Path::new(home).join(rest)));
            }
            spellings.extend(path.parent().is_some().then_some(path));
        }
        // A backslash may stand before any character that is special to a shell.
        let pattern = |path: &PathBuf| -> String {
            let byte = |&b: &u8| {
                let backslash = if continues_name(b) || b == b'/' { "" } else { r"\\?" };
                format!(r"{backslash}\x{b:02x}")
            };
            path.as_os_str().as_bytes().iter().map(byte).collect()
        };
        let patterns: Vec<_> = spellings.iter().map(pattern).collect();
        let root = Regex::new(&format!("(?-u){}", patterns.join("|"))).ok();
        Self { root: root.filter(|_| !patterns.is_empty()), omitted: project.tree.omitted.clone() }
    }

    fn mentions<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = Match<'t>> {
        self.root.iter().flat_map(|root| root.find_iter(text)).filter(|found| {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            // `-I/root` is the root, and `/mnt/root` is not.
            let word = before.rsplit(|&b| !continues_name(b) && b != b'/').next().unwrap_or(&[]);
            let starts = word.is_empty() || word.starts_with(b"-") && !word.contains(&b'/');
            let rest = after.split(|&b| !continues_name(b) && b != b'/').next().unwrap_or(&[]);
            let omitted = |rest| self.omitted.iter().any(|o| Path::new(rest).starts_with(o));
            starts
                && match rest {
                    [] => true,
                    [b'/', rest @ ..] => !omitted(OsStr::from_bytes(rest)),
                    _ => false,
                }
        })
    }

    pub fn applies_to(&self, text: &[u8]) -> bool {
        self.mentions(text).next().is_some()
    }

    /// A copy's path holds no special character, so it is right inside any kind of quotes.
    pub fn bytes(&self, text: &[u8], copy: &Path) -> Vec<u8> {
        let (mut result, mut done) = (Vec::new(), 0);
        for found in self.mentions(text) {
            result.extend(&text[done..found.start()]);
            result.extend(copy.as_os_str().as_bytes());
            done = found.end();
        }
        result.extend(&text[done..]);
        result
    }

    pub fn word(&self, word: impl AsRef<OsStr>, copy: &Path) -> OsString {
        OsString::from_vec(self.bytes(word.as_ref().as_bytes(), copy))
    }

    /// The variables that point into the tree, such as a `LD_LIBRARY_PATH` that would load the
    /// user's library in place of the variant's.
    pub fn environment(&self, copy: &Path) -> Vec<(OsString, OsString)> {
        const KEPT: [&str; 5] = ["HOME", "PWD", "OLDPWD", "TMPDIR", "_"];
        let variables = env::vars_os().filter(|(name, value)| {
            !KEPT.iter().any(|kept| name == kept) && self.applies_to(value.as_bytes())
        });
        variables.map(|(name, value)| (name, self.word(value, copy))).collect()
    }
}
