//! Builds and tunes three small programs with a compiler, to see the whole chain work.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use acctune_process::{Command, Finished};
use acctune_results::{Kernel, Method, Outcome, Report, Verdict};
use acctune_toolchain::{Compiler, Language, Target};
use anyhow::Context;
use serde::Serialize;
use tempfile::TempDir;

/// A compiler that needs a build for each variant takes a few seconds for each.
const DEADLINE: Duration = Duration::from_secs(300);

pub struct Program {
    pub language: Language,
    file: &'static str,
    text: &'static str,
}

pub const PROGRAMS: [Program; 3] = [
    Program { language: Language::C, file: "rows.c", text: include_str!("programs/rows.c") },
    Program {
        language: Language::Fortran,
        file: "columns.f90",
        text: include_str!("programs/columns.f90"),
    },
    Program { language: Language::Cpp, file: "rows.cpp", text: include_str!("programs/rows.cpp") },
];

/// What came of tuning one program. It holds nothing of the user's own code.
#[derive(Serialize)]
pub struct SelfTest {
    pub compiler: String,
    pub program: &'static str,
    pub passed: bool,
    pub summary: String,
    /// What a maintainer needs in order to see what happened.
    pub details: String,
}

impl Program {
    fn in_new_folder(&self) -> anyhow::Result<TempDir> {
        let write =
            |folder: TempDir| fs::write(folder.path().join(self.file), self.text).map(|()| folder);
        tempfile::tempdir().and_then(write).context("cannot write a temporary file; check TMPDIR")
    }

    /// Compiles for a GPU, which needs none. The inner error is the compiler's complaint.
    pub fn compile(
        &self,
        compiler: &Compiler,
        driver: &Path,
        target: Target,
    ) -> anyhow::Result<Result<(), String>> {
        let folder = self.in_new_folder()?;
        let command =
            Command::new(driver).args(compiler.flags(target)).args([self.file, "-o", "app"]);
        let finished = command.dir(folder.path()).deadline(DEADLINE).run()?;
        if !finished.success() {
            return Ok(Err(finished.tail(4)));
        }
        let executable = fs::read(folder.path().join("app")).unwrap_or_default();
        if compiler.family.capabilities().links_ptx
            && acctune_cuda::embedded_ptx(&executable).is_empty()
        {
            return Ok(Err("the program that it builds holds no GPU code".into()));
        }
        Ok(Ok(()))
    }

    /// Tunes on the GPU by running this same executable.
    pub fn tune(&self, compiler: &Compiler, driver: &Path) -> anyhow::Result<SelfTest> {
        let folder = self.in_new_folder()?;
        let lines = self.text.lines().zip(1..).filter(|(line, _)| line.contains("acc parallel"));
        let kernels = lines.map(|(_, number)| format!("--kernel=l_{number}"));
        let command = Command::new(env::current_exe()?)
            .args(kernels)
            .args(acctune_tuner::transformation_names().flat_map(|name| ["--without", name]))
            .args(["--json", "--budget", "24", self.file, "--compiler"])
            .arg(driver);
        let finished = command.dir(folder.path()).deadline(DEADLINE).run()?;
        let report = Report::load(&folder.path().join("acctune.out")).ok();
        let (passed, summary) = match report.as_ref().filter(|_| finished.success()) {
            Some(report) => judge(report),
            None => (false, format!("acctune {}: {}", finished.status, finished.tail(1))),
        };
        let details = details(report.as_ref(), Some(&finished).filter(|_| !passed));
        Ok(SelfTest {
            compiler: compiler.to_string(),
            program: self.file,
            passed,
            summary,
            details,
        })
    }
}

/// The programs work in whole numbers and their first kernel is slow on purpose, so no variant may be
/// wrong, each kernel must have a right one, and the first must get faster.
fn judge(report: &Report) -> (bool, String) {
    let Some(kernel) = report.kernels.first() else {
        return (false, "no kernel was seen on the GPU".into());
    };
    let variants = || report.kernels.iter().flat_map(|kernel| kernel.variants.iter().skip(1));
    let wrong = variants().filter(|variant| variant.outcome == Outcome::Wrong).count();
    let is_untried = |it: &&Kernel| !it.variants.iter().skip(1).any(|it| it.outcome.is_correct());
    if let Some(untried) = report.kernels.iter().find(is_untried).filter(|_| wrong == 0) {
        return (false, format!("no variant of {} ran correctly: {}", untried.id, untried.reason));
    }
    let times = kernel.baseline.time_ns.zip(kernel.best.time_ns);
    match (wrong, kernel.verdict, times) {
        (1.., ..) => (false, format!("{wrong} variants gave a wrong answer")),
        (0, Verdict::Faster, Some((before, after))) => {
            let (count, kernels, gain) =
                (variants().count(), report.kernels.len(), before as f64 / after as f64);
            let replayed = report.kernels.iter().filter(|it| it.method == Method::Replay).count();
            (
                true,
                format!(
                    "{count} variants of {kernels} kernels, {replayed} of those by replay; the best is {gain:.1} times as fast"
                ),
            )
        }
        _ => (false, format!("no faster variant was confirmed: {}", kernel.reason)),
    }
}

fn details(report: Option<&Report>, failure: Option<&Finished>) -> String {
    let mut text = String::new();
    if let Some(report) = report {
        let _ = writeln!(text, "flags: {}", report.run.flags.join(" "));
        for kernel in &report.kernels {
            let counters = if kernel.baseline.counters.is_some() { "with" } else { "without" };
            let _ = writeln!(
                text,
                "{} is {}, {counters} counters",
                kernel.id,
                kernel.symbols.join(", ")
            );
            for variant in &kernel.variants {
                let shapes: Vec<_> = (variant.launches.iter())
                    .map(|at| format!("{}x{}x{}", at.gangs, at.workers, at.vector_length))
                    .collect();
                let time = variant.time_ns.map_or(String::new(), |ns| format!("{ns} ns"));
                let detail = variant.detail.as_deref().and_then(|text| text.lines().last());
                let (id, outcome, detail) =
                    (&variant.id, variant.outcome, detail.unwrap_or_default());
                let _ = writeln!(text, "  {id} {outcome:?} {} {time}{detail}", shapes.join("+"));
            }
        }
        for note in &report.notes {
            let _ = writeln!(text, "{}: {}", note.code, note.message);
        }
    }
    if let Some(finished) = failure {
        let _ = writeln!(text, "{}", finished.tail(25));
    }
    text
}

#[cfg(test)]
mod tests {
    use acctune_results::Variant;

    use super::*;

    #[test]
    fn the_programs_agree_on_their_answer() {
        let cell = |i: i64, j: i64| (i * 31 + j * 7) % 101;
        let row = |i: i64| (0..1024).map(|j| cell(i, j)).sum::<i64>() * (3 * i + 6);
        let expected = format!("check {}\n", (0..1024).map(row).sum::<i64>());
        for (program, compiler) in PROGRAMS.iter().zip(["gcc", "gfortran", "g++"]) {
            let folder = program.in_new_folder().unwrap();
            let script =
                format!("{compiler} -fopenacc -foffload=disable {} && ./a.out", program.file);
            assert_eq!(
                Command::shell(script).dir(folder.path()).run().unwrap().stdout_text(),
                expected
            );
        }
    }

    #[test]
    fn only_a_confirmed_gain_without_wrong_variants_passes() {
        let timed = |ns| Variant { time_ns: Some(ns), ..Variant::default() };
        let passes = |verdict, outcome| {
            let variants = vec![timed(100), Variant { outcome, ..timed(50) }];
            let kernel = Kernel {
                verdict,
                baseline: timed(100),
                best: timed(50),
                variants,
                ..Kernel::default()
            };
            judge(&Report { kernels: vec![kernel], ..Report::default() }).0
        };
        assert!(passes(Verdict::Faster, Outcome::Identical));
        assert!(!passes(Verdict::Faster, Outcome::Wrong));
        assert!(!passes(Verdict::Faster, Outcome::BuildFailed));
        assert!(!passes(Verdict::AlreadyBest, Outcome::Identical));
        assert!(!judge(&Report::default()).0);
    }
}
