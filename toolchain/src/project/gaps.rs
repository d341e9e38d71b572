//! What a copy of the project lacks, so that a failure in it is not blamed on the program.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fmt, fs};

use super::tree::{Rules, is_bookkeeping};
use super::{Builder, Project};

/// How many names a message lists.
const MOST_LISTED: usize = 6;

/// What a copy lacks that a failing build or run may have needed. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    names: Vec<String>,
    /// The failure's own words name one of them.
    pub is_the_cause: bool,
    whole_folder: bool,
}

impl Project {
    /// `start` is where the user would run the program.
    pub(super) fn find_gaps(&mut self, start: &Path, literals: &BTreeSet<String>, rules: &Rules) {
        let mut gaps = BTreeSet::from_iter(self.tree.omitted.iter().cloned());
        if !self.whole_folder {
            let entries = fs::read_dir(start).into_iter().flatten().flatten();
            let entries =
                entries.filter(|it| !rules.leave_out(it.file_name().as_ref(), &it.path()));
            gaps.extend(entries.map(|entry| entry.file_name().into()));
            let named =
                literals.iter().map(Path::new).filter(|it| self.tree.entries.contains_key(*it));
            for folder in named {
                let entries = fs::read_dir(start.join(folder)).into_iter().flatten().flatten();
                gaps.extend(entries.map(|entry| folder.join(entry.file_name())));
            }
        }
        let program = match &self.builder {
            Builder::Recipe(recipe) => Some(&recipe.program),
            Builder::Command(_) => None,
        };
        gaps.retain(|path| {
            !self.tree.entries.contains_key(path)
                && Some(path) != program
                && Some(self.root.join(path)) != self.config_file
                && !is_bookkeeping(&self.root.join(path))
                && !rules.is_output(&self.root.join(path))
        });
        let commands = self.run.iter().map(String::as_str).chain(self.build_command());
        let words = commands.flat_map(shlex::split).flatten().chain(self.args.concat());
        let above = words.chain(literals.clone()).filter(|word| {
            // A name may be completed at run time, as in `../data/step%d`.
            let path = start.join(word);
            word.starts_with("../") && (path.exists() || path.parent().is_some_and(Path::exists))
        });
        self.left_out =
            above.chain(gaps.iter().map(|path| path.to_string_lossy().into())).collect();
    }

    /// `said` is what the build or the program printed as it failed.
    pub fn gap(&self, said: &str) -> Option<Gap> {
        let complains = |line: &&str| {
            let line = line.to_lowercase();
            ["no such", "not found", "no rule", "open", "exist"].iter().any(|it| line.contains(it))
        };
        let words: Vec<&str> = said
            .lines()
            .filter(complains)
            .flat_map(|line| line.split([' ', '\'', '"', '`', ':', ',', '‘', '’']))
            .map(|word| word.trim_start_matches("./"))
            .collect();
        let is_named = |name: &&String| words.iter().any(|word| Path::new(word).starts_with(name));
        let mut named: Vec<String> = self.left_out.iter().filter(is_named).cloned().collect();
        let above = |word: &&&str| word.starts_with("../") && self.root.join(word).exists();
        named.extend(words.iter().filter(above).map(|&word| word.into()));
        named.sort();
        named.dedup();
        let is_the_cause = !named.is_empty();
        let names = if is_the_cause { named } else { self.left_out.clone() };
        (!names.is_empty()).then_some(Gap { names, is_the_cause, whole_folder: self.whole_folder })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let listed = &self.names[..self.names.len().min(MOST_LISTED)];
        write!(f, "acctune works in a copy of the project, which lacks {}", listed.join(", "))?;
        if self.names.len() > listed.len() {
            write!(f, " and {} more", self.names.len() - listed.len())?;
        }
        let cure = if listed.iter().any(|name| name.starts_with("../")) {
            "start acctune in a folder that holds it too, with --build 'make -C SUBFOLDER' and \
             --run 'cd SUBFOLDER && ./app'"
        } else if self.whole_folder {
            "list it under `inputs` in acctune.toml, and not under `exclude`"
        } else {
            "list it under `inputs` in acctune.toml, which `acctune init` writes"
        };
        write!(f, ". If something there is needed, {cure}")
    }
}
