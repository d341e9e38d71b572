//! A user's project in a temporary folder, and the commands that they type there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use acctune_results::{Event, JournalReader, Outcome, Report};
use tempfile::TempDir;

use crate::programs;

pub const ACCTUNE: &str = env!("CARGO_BIN_EXE_acctune");

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Each file's bytes, or each link's target, by its path from the root.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub struct User {
    pub root: PathBuf,
    /// `$NOTES`, where the tests' own scripts keep what must outlast a copy.
    pub notes: PathBuf,
    /// `$TMPDIR`.
    pub temporary: PathBuf,
    pub home: TempDir,
}

#[derive(Debug)]
pub struct Said {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A shell test for whether `file` is as the first run saw it, which is to say as written.
pub fn is_original(file: &str) -> String {
    let file = shlex::try_quote(file).unwrap();
    format!(
        "{{ test -e \"$NOTES\"/{file} || cp {file} \"$NOTES\"; cmp -s {file} \"$NOTES\"/{file}; }}"
    )
}

/// A shell test for whether `file` holds a variant: it is neither as written nor one of the builds
/// by which acctune tests the project.
pub fn is_variant(file: &str) -> String {
    format!("! {} && ! grep -q acctune_ {}", is_original(file), shlex::try_quote(file).unwrap())
}

/// A run command under which every variant of `file` wins by far more than any noise.
pub fn slow_as_written(file: &str, program: &str) -> String {
    format!("{} && sleep 1.5; ./{}", is_original(file), shlex::try_quote(program).unwrap())
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The outcomes of the first kernel's variants, without the baseline's.
pub fn outcomes(report: &Report) -> Vec<Outcome> {
    report.kernels[0].variants[1..].iter().map(|variant| variant.outcome).collect()
}

pub fn note<'a>(report: &'a Report, code: &str) -> Option<&'a str> {
    report.notes.iter().find(|note| note.code == code).map(|note| note.message.as_str())
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

impl User {
    pub fn in_folder(name: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let [root, notes, temporary] = [name, "notes", "tmp"].map(|name| {
            fs::create_dir(home.path().join(name)).unwrap();
            home.path().join(name)
        });
        Self { root, notes, temporary, home }
    }

    pub fn with<T: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, T)>) -> Self {
        let user = Self::in_folder("project");
        files.into_iter().for_each(|(name, text)| user.write(name, text));
        user
    }

    pub fn with_c() -> Self {
        Self::with([("fill.c", programs::C)])
    }

    pub fn write(&self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn restore(&self, files: &Files) {
        files.iter().for_each(|(name, text)| self.write(name, text));
    }

    pub fn out(&self) -> PathBuf {
        self.root.join("acctune.out")
    }

    /// All but the output folder.
    pub fn files(&self) -> Files {
        let (mut files, mut folders) = (Files::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(&self.root).unwrap().to_owned();
                if let Ok(target) = fs::read_link(&path) {
                    files.insert(name, target.into_os_string().into_encoded_bytes());
                } else if let Ok(bytes) = fs::read(&path) {
                    files.insert(name, bytes);
                } else if path.is_dir() && path != self.out() {
                    folders.push(path);
                }
            }
        }
        files
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env("CUDA_VISIBLE_DEVICES", "");
        command.env("NOTES", &self.notes).env("TMPDIR", &self.temporary).env_remove("MAKEFLAGS");
        command
    }

    pub fn acctune(&self, arguments: &[&str]) -> Said {
        Said::by(self.command(ACCTUNE).args(arguments))
    }

    /// Tuning on the host, of `budget` variants.
    pub fn tuning(&self, budget: usize, arguments: &[&str]) -> Command {
        let mut command = self.command(ACCTUNE);
        command.args(["--device", "host", "--budget", &budget.to_string()]).args(arguments);
        command
    }

    /// Tunes, and checks that this changed none of the user's files.
    #[track_caller]
    pub fn tune(&self, budget: usize, arguments: &[&str]) -> Said {
        let before = self.files();
        let said = Said::by(&mut self.tuning(budget, arguments));
        assert_eq!(self.files(), before, "{said:?}");
        said
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        Said::by(self.command("sh").args(["-ec", script])).exits(0).stdout
    }

    #[track_caller]
    pub fn report(&self) -> Report {
        Report::load(&self.out().join("report.json")).unwrap()
    }

    #[track_caller]
    pub fn journal(&self) -> Vec<Event> {
        JournalReader::new(&self.out().join("journal.jsonl")).read().unwrap()
    }

    pub fn patch(&self) -> Vec<u8> {
        fs::read(self.out().join("best.patch")).unwrap()
    }

    /// Checks that `patch -p1` and `acctune apply` make the same change, and leaves it made.
    #[track_caller]
    pub fn apply_both_ways(&self) -> Files {
        let before = self.files();
        self.shell("patch -p1 --fuzz 0 --binary < acctune.out/best.patch");
        let patched = self.files();
        assert_ne!(patched, before, "the patch is empty");
        self.restore(&before);
        self.acctune(&["apply"]).exits(0);
        assert_eq!(self.files(), patched);
        patched
    }
}

impl Said {
    pub fn by(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream, wherever the lines are broken.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        let unwrapped = all.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(unwrapped.contains(text), "no `{text}` in\n{all}");
        self
    }
}
