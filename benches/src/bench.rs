//! What every check needs: scratch projects, `acctune` and GCC under deadlines, and a record.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use acctune_process::{Command, Finished};
use acctune_results::{DeviceKind, PATCH_FILE, REPORT_FILE, Report};
use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::cases::{CASES, Case, Source};
use crate::score::Score;

pub const GCC_FLAGS: &str = "-O2 -g1 -fopenacc -foffload=nvptx-none -no-pie \
    -foffload-options=nvptx-none=-misa=sm_80 -foffload-options=nvptx-none=-Wa,--no-verify \
    -foffload-options=-lm";

/// No single command of any check should come near this.
const COMMAND_DEADLINE: Duration = Duration::from_secs(300);

pub struct Bench {
    pub score: Score,
    /// The cases and programs that `--case` names. None means all.
    only: Vec<String>,
    /// What Kernel Tuner took, if it has run.
    pub peer_seconds: Option<f64>,
    pub acctune: PathBuf,
    /// Variables for every command, by which a check chooses another compiler.
    pub environment: Vec<(&'static str, OsString)>,
    scratch: TempDir,
    pub end: Instant,
    /// Every command of the current check, with what it printed.
    log: String,
}

/// A folder with one program in it.
pub struct Project {
    pub folder: PathBuf,
    pub source: Source,
    name: String,
}

impl Project {
    /// Where tuning leaves its results. Like the cache, it lies outside the project.
    pub fn out(&self) -> PathBuf {
        self.folder.with_file_name("out")
    }
}

pub struct Tuned {
    pub report: Report,
    pub finished: Finished,
}

impl Bench {
    pub fn new(acctune: PathBuf, only: Vec<String>, end: Instant) -> anyhow::Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        Ok(Self {
            score: Score::new(),
            only,
            peer_seconds: None,
            acctune,
            environment: Vec::new(),
            scratch,
            end,
            log: String::new(),
        })
    }

    pub fn attempt_check(
        &mut self,
        name: &'static str,
        check: impl FnOnce(&mut Self) -> anyhow::Result<()>,
    ) {
        println!("\n{name}");
        self.score.check = name;
        let start = Instant::now();
        self.attempt(name, check);
        let log = std::mem::take(&mut self.log);
        self.attempt("keeping the log", |bench| bench.keep("commands.log", log.as_bytes()));
        let seconds = start.elapsed().as_secs_f64();
        self.score.seconds.insert(name, seconds);
        println!("     ({seconds:.0} s)");
    }

    /// Counts an error as a miss, and goes on.
    pub fn attempt(&mut self, subject: &str, work: impl FnOnce(&mut Self) -> anyhow::Result<()>) {
        if let Err(error) = work(self) {
            self.score.fact(&format!("{subject} ran to its end"), false, &format!("{error:#}"));
        }
    }

    pub fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|own| own == name)
    }

    /// Attempts `work` on each case.
    pub fn each_case(&mut self, work: impl Fn(&mut Self, Case) -> anyhow::Result<()>) {
        for case in CASES {
            if self.wants(case.name) {
                self.attempt(case.name, |bench| work(bench, case));
            }
        }
    }

    /// A new project, with an empty build cache.
    pub fn project(&self, name: &str, source: Source) -> anyhow::Result<Project> {
        let folder = tempfile::tempdir_in(self.scratch.path())?.keep().join(name);
        fs::create_dir(&folder)?;
        fs::write(folder.join(source.name), source.text)?;
        Ok(Project { folder, source, name: name.to_owned() })
    }

    /// A program to run in a project: on the GPU or not at all, and with the driver's cache off.
    pub fn command(&self, project: &Project, program: impl AsRef<Path>) -> Command {
        Command::new(program.as_ref())
            .dir(&project.folder)
            .envs(self.environment.iter().cloned())
            .env("ACC_DEVICE_TYPE", "nvidia")
            .env("CUDA_CACHE_DISABLE", "1")
            .env("XDG_CACHE_HOME", project.folder.with_file_name("cache"))
            .deadline(COMMAND_DEADLINE.min(self.end.saturating_duration_since(Instant::now())))
    }

    pub fn acctune(&self, project: &Project) -> Command {
        self.command(project, &self.acctune)
    }

    /// Runs a command that may fail.
    pub fn try_run(&mut self, command: &Command) -> anyhow::Result<Finished> {
        ensure!(Instant::now() < self.end, "the run's --deadline has passed");
        let finished = command.run()?;
        self.note(command, &finished);
        Ok(finished)
    }

    pub fn run(&mut self, command: &Command) -> anyhow::Result<Finished> {
        succeeded(command, self.try_run(command)?)
    }

    /// Also gives the process's own peak size in MB. The one that Linux reports at its end is the
    /// largest of any descendant's.
    pub fn run_watched(&mut self, command: &Command) -> anyhow::Result<(Finished, f64)> {
        let (mut child, mut peak_mb) = (command.spawn()?, f64::NAN);
        while child.try_wait().is_none() {
            peak_mb = peak_mb.max(size_mb(child.id()).unwrap_or(f64::NAN));
            thread::sleep(Duration::from_millis(10));
        }
        let finished = child.wait();
        self.note(command, &finished);
        Ok((succeeded(command, finished)?, peak_mb))
    }

    pub fn note(&mut self, command: &Command, finished: &Finished) {
        let (status, seconds) = (finished.status, finished.wall.as_secs_f64());
        let stdout = finished.stdout_text();
        let stdout = if stdout.starts_with('{') && stdout.len() > 4000 { "" } else { &stdout };
        let stderr = finished.stderr_text();
        let _ =
            writeln!(self.log, "$ {command}\n{stderr}{stdout}[{status} after {seconds:.2} s]\n");
    }

    /// Compiles a project to `./app`.
    pub fn build(&mut self, project: &Project) -> anyhow::Result<()> {
        let compiler = match project.source.name.rsplit('.').next() {
            Some("c") => "gcc",
            Some("cpp") => "g++",
            _ => "gfortran",
        };
        let command = self.command(project, compiler).args(GCC_FLAGS.split_whitespace());
        self.run(&command.args([project.source.name, "-o", "app", "-lm"])).map(drop)
    }

    /// Replaces each old text of a project's source by the new one, and compiles it again.
    pub fn rebuild_with(&mut self, project: &Project, changes: &[[&str; 2]]) -> anyhow::Result<()> {
        let path = project.folder.join(project.source.name);
        let mut text = fs::read_to_string(&path)?;
        for [old, new] in changes {
            ensure!(text.contains(old), "{} no longer holds `{old}`", path.display());
            text = text.replace(old, new);
        }
        fs::write(path, text)?;
        self.build(project)
    }

    /// Runs `./app`, and gives what it prints.
    pub fn answer(&mut self, project: &Project) -> anyhow::Result<String> {
        let command = self.command(project, project.folder.join("app"));
        Ok(self.run(&command)?.stdout_text().into_owned())
    }

    /// A copy of a tuned project with its patch applied by `patch`, compiled.
    pub fn build_patched(&mut self, tuned: &Project) -> anyhow::Result<Project> {
        let copy = self.project(&format!("{}-patched", tuned.name), tuned.source)?;
        let patch = tuned.out().join(PATCH_FILE);
        // A run that finds nothing faster has no patch to give.
        if fs::metadata(&patch).is_ok_and(|file| file.len() > 0) {
            self.run(&self.command(&copy, "patch").args(["-p1", "-i"]).arg(patch))?;
        }
        self.build(&copy)?;
        Ok(copy)
    }

    pub fn tune_command(&self, project: &Project, flags: &str) -> Command {
        let command = self.acctune(project).args(flags.split_whitespace());
        command.arg(project.source.name).arg("--out").arg(project.out())
    }

    /// Tunes a project, and keeps its report and patch even if that fails.
    pub fn tune(&mut self, project: &Project, flags: &str) -> anyhow::Result<Tuned> {
        let finished = self.run(&self.tune_command(project, flags));
        for file in [REPORT_FILE, PATCH_FILE] {
            if let Ok(bytes) = fs::read(project.out().join(file)) {
                self.keep(&format!("{}/{file}", project.name), &bytes)?;
            }
        }
        let finished = finished?;
        Ok(Tuned { report: self.on_gpu(Report::load(&project.out())?)?, finished })
    }

    /// Runs `acctune profile FLAGS --json -- ./app ARGUMENTS`.
    pub fn profile(
        &mut self,
        project: &Project,
        flags: &str,
        arguments: &str,
    ) -> anyhow::Result<Tuned> {
        let words = format!("profile {flags} --json -- ./app {arguments}");
        let finished = self.run(&self.acctune(project).args(words.split_whitespace()))?;
        let report = Report::parse(&finished.stdout, Path::new("the profile"))?;
        Ok(Tuned { report: self.on_gpu(report)?, finished })
    }

    fn on_gpu(&mut self, report: Report) -> anyhow::Result<Report> {
        ensure!(report.run.device.kind == DeviceKind::Gpu, "acctune ran on the host");
        self.score.device.get_or_insert_with(|| report.run.device.clone());
        Ok(report)
    }

    /// Adds a file to the archive, in the current check's folder.
    pub fn keep(&self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        let path = self.scratch.path().join("benches").join(self.score.check).join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn save(&self, out: &Path) -> anyhow::Result<()> {
        let json = serde_json::to_vec_pretty(&self.score)?;
        for folder in [out, &self.scratch.path().join("benches")] {
            acctune_results::write_atomically(&folder.join("results.json"), &json)?;
        }
        let tar =
            Command::new("tar").arg("-czf").arg(std::path::absolute(out.join("benches.tar.gz"))?);
        let tar = tar.arg("-C").arg(self.scratch.path()).arg("benches");
        let finished = tar.deadline(COMMAND_DEADLINE).uninterruptible().run()?;
        ensure!(finished.success(), "tar {}: {}", finished.status, finished.tail(4));
        Ok(())
    }
}

fn succeeded(command: &Command, finished: Finished) -> anyhow::Result<Finished> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().display();
    ensure!(finished.success(), "{program} {}: {}", finished.status, finished.tail(4));
    Ok(finished)
}

fn size_mb(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name));
    // Sandboxed kernels tell only the present size.
    let kilobytes = field("VmHWM:").or_else(|| field("VmRSS:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1e3)
}
