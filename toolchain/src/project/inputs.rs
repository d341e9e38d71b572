//! The data files that a program reads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::request::Request;
use super::tree::Rules;
use super::{File, LARGE, Project, Tree, TreeItem, inside, normalise, stays_inside};
use crate::Result;

/// Where a copy keeps the files from outside the root that the program's arguments name.
const OUTSIDE_INPUTS: &str = "acctune-inputs";

impl Project {
    pub(super) fn find_inputs(&mut self, literals: BTreeSet<String>, listed: &[PathBuf]) {
        let words = self.run.iter().flat_map(|run| shlex::split(run)).flatten();
        let words = words.chain(self.args.concat()).chain(literals);
        let named =
            words.map(|word| normalise(Path::new(word.rsplit(['=', '<']).next().unwrap_or(&word))));
        let listed: Vec<_> = listed.iter().map(|path| normalise(path)).collect();
        let files = self.tree.files().map(|(path, _)| path.clone());
        let listed = files.filter(|path| listed.iter().any(|input| path.starts_with(input)));
        let is_data = |path: &PathBuf| {
            let linked =
                |it: &Path| matches!(self.tree.entries.get(it), Some(TreeItem::ReadOnlyLink(_)));
            self.tree.file(path).is_some_and(|file| !file.executable && file.kept.is_none())
                || path.ancestors().any(linked) && self.root.join(path).is_file()
        };
        self.inputs = named.chain(listed).filter(is_data).collect();
        for path in &self.inputs {
            let small = self.tree.file(path).filter(|file| file.len < LARGE);
            if let Some(Ok(bytes)) = small.map(|file| fs::read(&file.origin)) {
                self.tree.keep(path, bytes);
            }
        }
    }

    /// The arguments of each input that the program is run on, as the user would type them.
    pub fn input_lines(&self) -> Vec<String> {
        self.given_args.iter().map(|args| quoted(args)).collect()
    }

    /// Whether the sources seem to read a standard input that the run command does not supply.
    pub fn wants_stdin(&self) -> bool {
        self.reads_stdin && !self.run.as_ref().is_some_and(|run| run.contains(['<', '|']))
    }

    /// Every run gets these bytes on its standard input.
    pub fn set_stdin(&mut self, bytes: Vec<u8>) {
        self.stdin = Some(bytes.into()).filter(|bytes: &Arc<[u8]>| !bytes.is_empty());
    }

    /// The length and a hash of each input.
    pub(super) fn content_marks(&self) -> Vec<(u64, Option<blake3::Hash>)> {
        let mark = |path: &PathBuf| match self.tree.file(path) {
            Some(file) => (file.len, hash_of(file).ok()),
            // What is under `read_only` may be too large to read, so its date stands for it.
            None => fs::metadata(self.root.join(path)).map_or((0, None), |it| {
                (it.len(), Some(blake3::hash(format!("{:?}", it.modified().ok()).as_bytes())))
            }),
        };
        let stdin = self.stdin.iter().map(|bytes| (bytes.len() as u64, Some(blake3::hash(bytes))));
        self.inputs.iter().map(mark).chain(stdin).collect()
    }
}

/// Adds the files that the configuration and the commands name, and returns the program's
/// arguments for each input as they are in a copy.
pub(super) fn add_inputs(
    request: &Request,
    rules: &Rules,
    tree: &mut Tree,
) -> Result<Vec<Vec<String>>> {
    let Request { root, start, config, files_only, .. } = request;
    for input in &config.inputs {
        tree.add(&inside(&normalise(&root.join(input)), root)?, &root.join(input), rules)?;
    }
    let mut add = |path: &Path, origin: &Path| match tree.entries.contains_key(path) {
        true => Ok(()),
        false => tree.add(path, origin, rules),
    };
    let commands = config.run.iter().chain(&config.answer.check);
    let words = commands.flat_map(|command| shlex::split(command)).flatten();
    for word in words.chain(config.input_args.concat()) {
        let value = word.rsplit(['=', '<']).next().unwrap_or(&word);
        let path = normalise(Path::new(value));
        let origin = [start, root].map(|base| base.join(&path)).into_iter().find(|p| p.exists());
        let under_root = path.strip_prefix(root).ok().filter(|_| *files_only).unwrap_or(&path);
        if let Some(origin) = origin.filter(|_| stays_inside(under_root)) {
            add(under_root, &origin)?;
        }
    }
    let mut args = config.input_args.clone();
    for (index, arg) in args.iter_mut().flatten().enumerate() {
        let origin = normalise(&start.join(&*arg));
        // An absolute path into the root is relocated when the program runs.
        let in_copy = stays_inside(Path::new(arg)) || Path::new(arg).starts_with(root);
        if !in_copy && origin.is_file() {
            let name = origin.file_name().unwrap_or_default();
            let path = Path::new(OUTSIDE_INPUTS).join(index.to_string()).join(name);
            add(&path, &origin)?;
            *arg = path.to_string_lossy().into_owned();
        }
    }
    Ok(args)
}

pub(crate) fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

fn hash_of(file: &File) -> io::Result<blake3::Hash> {
    Ok(match &file.kept {
        Some(bytes) => blake3::hash(bytes),
        None => blake3::Hasher::new().update_reader(fs::File::open(&file.origin)?)?.finalize(),
    })
}
