//! Tuning through a real Slurm of one node, and under Open MPI, with `--device host`.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use acctune_results::{BASELINE, Report};
use assert_cmd::Command;
use assert_cmd::assert::Assert;

const ACCTUNE: &str = env!("CARGO_BIN_EXE_acctune");
const SLURM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../toolchain/tests/one-node-slurm");

const PROGRAM: &str = r#"#include <stdio.h>
#ifdef RANKS
#include <mpi.h>
#endif
int a[64][64];
int main(void) {
  int rank = 0, sum = 0;
#ifdef RANKS
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
#pragma acc parallel loop copyout(a)
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 64; j++)
      a[i][j] = i * j + rank;
  for (int i = 0; i < 64; i++) sum += a[i][i];
#ifdef RANKS
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
#endif
  printf("rank %d sum %d\n", rank, sum);
}
"#;

/// Logs each run but those that test the checks. What it appends to `trail` is part of the answer, so
/// a run that finds the leavings of another is wrong.
const RUN: &str = r#"
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
grep -q acctune_ main.c || echo "$SLURM_JOB_NAME $job $SLURM_ARRAY_TASK_ID $(cksum <main.c)" >>"$LOGS/runs"
echo once >>trail
if [ "$SLURM_ARRAY_TASK_ID" = "${CANCEL-none}" ] && mkdir "$LOGS/cancelled" 2>/dev/null; then
    scancel "${SLURM_ARRAY_JOB_ID}_$CANCEL"
    sleep 600
fi
./app
"#;

const PROJECT: [&str; 4] = ["--build", "gcc -fopenacc main.c -o app", "--run", "sh run.sh"];
const TUNE: [&str; 7] = ["--all", "--device", "host", "--budget", "3", "--jobs", "3"];

struct Scene(tempfile::TempDir);

/// One line of the log.
#[derive(Debug)]
struct Run {
    name: String,
    job: String,
    task: String,
    source: String,
}

impl Scene {
    fn new() -> Self {
        let scene = Self(tempfile::tempdir().unwrap());
        fs::create_dir(scene.path("project")).unwrap();
        fs::write(scene.path("project/main.c"), PROGRAM).unwrap();
        fs::write(scene.path("project/run.sh"), RUN).unwrap();
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("project")).env("LOGS", self.0.path());
        command
    }

    fn on_cluster(&self) -> Command {
        let mut command = self.command(SLURM);
        command.arg(ACCTUNE);
        command
    }

    fn runs(&self) -> Vec<Run> {
        let run = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            let [name, job, task, source] = [0, 1, 2, 3].map(|at| words[at].to_owned());
            Run { name, job, task, source }
        };
        fs::read_to_string(self.path("runs")).unwrap().lines().map(run).collect()
    }

    /// Of a run in which all three variants were right.
    fn report(&self) -> Report {
        let report = Report::load(&self.path("project/acctune.out")).unwrap();
        let variants = report.kernels[0].variants.iter().filter(|variant| variant.id != BASELINE);
        let faults: Vec<_> = variants.map(|it| (it.outcome.is_correct(), &it.detail)).collect();
        assert_eq!(faults, [(true, &None); 3]);
        report
    }
}

fn notes(report: &Report, code: &str) -> bool {
    report.notes.iter().any(|note| note.code == code)
}

#[track_caller]
fn says(ended: Assert, code: i32, part: &str) {
    let said = String::from_utf8_lossy(&ended.code(code).get_output().stderr).into_owned();
    assert!(said.contains(part), "`{part}` is not in: {said}");
}

#[test]
fn a_round_is_one_array_and_a_cancelled_task_runs_again() {
    let scene = Scene::new();
    let slurm = "--slurm=--job-name='mine' --time=10";
    scene.on_cluster().args(PROJECT).args(TUNE).arg(slurm).env("CANCEL", "1").assert().success();
    let (report, runs) = (scene.report(), scene.runs());
    assert!(notes(&report, "slurm-retried") && !notes(&report, "slurm-scaled"));
    assert!(runs.iter().all(|run| run.name == "mine"), "{runs:?}");
    let cancelled = runs.iter().find(|run| run.task == "1").unwrap();
    let round = runs.iter().filter(|run| run.job == cancelled.job);
    assert_eq!(round.map(|run| &run.source).collect::<HashSet<_>>().len(), 3, "{runs:?}");
    assert!(runs.iter().any(|run| run.source == cancelled.source && run.job != cancelled.job));
    let left = fs::read_dir(scene.path("project/acctune.out")).unwrap();
    assert!(!left.flatten().any(|entry| entry.path().is_dir()));
    assert!(!scene.path("project/trail").exists());
}

#[test]
fn on_another_node_the_original_runs_beside_each_variant() {
    let scene = Scene::new();
    // Every task starts through `timeout`, so this gives each job a node of its own.
    let script = "#!/bin/sh\nSLURMD_NODENAME=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} \
                  PATH=${PATH#*:} exec timeout \"$@\"\n";
    fs::write(scene.path("timeout"), script).unwrap();
    fs::set_permissions(scene.path("timeout"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", scene.0.path().display(), std::env::var("PATH").unwrap());
    scene.on_cluster().args(PROJECT).args(TUNE).arg("--slurm").env("PATH", path).assert().success();
    assert!(notes(&scene.report(), "slurm-scaled"));
    let runs = scene.runs();
    let (originals, variants): (Vec<_>, Vec<_>) =
        runs.iter().partition(|run| run.source == runs[0].source);
    assert!(variants.len() >= 2, "{runs:?}");
    for variant in variants {
        let beside = |run: &&Run| (&run.job, &run.task) == (&variant.job, &variant.task);
        assert!(originals.iter().any(beside), "{runs:?}");
    }
}

#[test]
fn a_profile_runs_the_program_once_in_a_job() {
    let scene = Scene::new();
    let profile = ["profile", "--device", "host", "--slurm"];
    scene.on_cluster().args(profile).args(PROJECT).assert().success();
    assert_eq!(scene.runs().iter().map(|run| &run.name).collect::<Vec<_>>(), ["acctune"]);
}

#[test]
fn what_the_cluster_cannot_do_is_explained_before_the_program_runs() {
    let scene = Scene::new();
    let tune = |mut command: Command, more: &[&str]| {
        command.arg("--all").args(PROJECT).args(more).env("CUDA_VISIBLE_DEVICES", "").assert()
    };
    says(tune(scene.on_cluster(), &["--slurm=--time=10"]), 3, "the job has no NVIDIA GPU");
    let odd = ["--slurm", "--device", "host", "--out", "a b"];
    says(tune(scene.on_cluster(), &odd), 2, "give --out a shared folder");
    says(tune(scene.command(ACCTUNE), &["--slurm=gpu"]), 2, "as sbatch takes them");
    let mut without_slurm = scene.command(ACCTUNE);
    without_slurm.env("PATH", scene.0.path());
    says(tune(without_slurm, &["--slurm"]), 3, "`sbatch` is not on PATH");
    assert!(!scene.path("runs").exists());
}

#[test]
fn a_worker_refuses_the_job_of_another_version() {
    let scene = Scene::new();
    fs::write(scene.path("0.job"), "0.0.0\n{}").unwrap();
    says(
        scene.command(ACCTUNE).arg("worker").arg(scene.path("0.job")).assert(),
        2,
        "need the same version",
    );
}

#[test]
fn an_mpi_program_is_tuned_through_its_wrapper_and_launcher() {
    let scene = Scene::new();
    let build = "mpicc -fopenacc -DRANKS main.c -o app";
    let run = "mpirun --allow-run-as-root -np 2 --oversubscribe --mca pml ob1 --mca btl self,vader \
               --mca oob_tcp_if_include lo ./app >out && cat out && cat out >>$LOGS/printed && rm out";
    scene.command(ACCTUNE).args(["--build", build, "--run", run]).args(TUNE).assert().success();
    scene.report();
    // Twice the sum of the squares below 64, and 64 more from rank 1.
    let printed = fs::read_to_string(scene.path("printed")).unwrap();
    for rank in ["rank 0 sum 170752", "rank 1 sum 170752"] {
        assert!(printed.lines().filter(|line| *line == rank).count() >= 5, "{printed}");
    }
}
