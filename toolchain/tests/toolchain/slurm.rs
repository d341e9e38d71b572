//! Against a real Slurm of one node.

use std::time::Duration;

use acctune_process::{Command, Finished, Status};
use acctune_toolchain::ErrorKind;
use acctune_toolchain::slurm::{Cluster, Event, Task};

use super::*;

fn finished(task: &Task) -> &Finished {
    match task {
        Task::Finished { finished, .. } => finished,
        Task::Lost => panic!("the task was lost"),
    }
}

/// One test, because a cluster takes seconds to start and an interrupt cannot be taken back.
#[test]
fn job_arrays() {
    let launcher = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/one-node-slurm");
    if in_own_process("slurm::job_arrays", &[&launcher], &[("UNWANTED", "1".into())]) {
        let scene = Scene::named("it's %a $HOME\n#SBATCH", &[]);
        results_come_back_and_a_lost_task_runs_again(&scene);
        bad_options_are_explained(&scene);
        an_interrupt_cancels_the_job(&scene);
        assert_eq!(fs::read_dir(scene.root.join("shared")).unwrap().count(), 0);
    }
}

/// Runs `count` tasks, and gives the size of each job that Slurm took. `then` hears of each wait.
fn job_sizes(scene: &Scene, count: usize, mut then: impl FnMut(&str)) -> Vec<usize> {
    // The first lasts until `squeue` has been asked, and any lag of its files has passed.
    let task = |number: usize| {
        Command::shell(format!("sleep {}; echo {number}", if number == 0 { 3 } else { 0 }))
    };
    let (commands, mut sizes): (Vec<_>, _) = ((0..count).map(task).collect(), Vec::new());
    let tasks = cluster(scene, "--job-name=limited").run(&commands, |event| match event {
        Event::Submitted { tasks, .. } => sizes.push(tasks),
        Event::Waiting { reason } => then(reason),
        Event::Retrying { index } => panic!("task {index} was taken for lost"),
        Event::Ended { .. } => {}
    });
    for (number, task) in tasks.unwrap().iter().enumerate() {
        assert_eq!(finished(task).stdout_text().trim(), number.to_string());
    }
    sizes
}

#[test]
fn small_limits_on_arrays_and_queued_jobs_are_met() {
    let launcher = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/one-node-slurm");
    let limits = [("MAX_ARRAY_SIZE", "4".into()), ("MAX_SUBMIT_JOBS", "3".into())];
    if in_own_process(
        "slurm::small_limits_on_arrays_and_queued_jobs_are_met",
        &[&launcher],
        &limits,
    ) {
        let scene = Scene::new(&[]);
        let sizes = job_sizes(&scene, 8, |_| {});
        assert!(sizes[0] == 2 && sizes.iter().all(|&size| size <= 3), "{sizes:?}");

        scene.shell("until [ -z \"$(squeue -h)\" ]; do sleep 0.1; done");
        scene.shell(
            "until sbatch --hold --array=0-2 --job-name=other --wrap=true; do sleep 0.2; done",
        );
        let mut waited = false;
        job_sizes(&scene, 1, |reason| {
            if reason.contains("limit on queued jobs") {
                waited = true;
                scene.shell("scancel --name=other");
            }
        });
        assert!(waited);
    }
}

#[test]
fn a_cluster_without_arrays_and_a_users_filters_lose_no_task() {
    let launcher = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/one-node-slurm");
    let variables = [
        ("MAX_ARRAY_SIZE", "0"),
        ("SQUEUE_USERS", "nobody"),
        ("SQUEUE_LICENSES", "none"),
        ("SLURM_ARRAY_TASK_ID", "7"),
    ];
    let name = "slurm::a_cluster_without_arrays_and_a_users_filters_lose_no_task";
    if in_own_process(name, &[&launcher], &variables.map(|(name, value)| (name, value.into()))) {
        assert_eq!(job_sizes(&Scene::new(&[]), 2, |_| {}), [1, 1]);
    }
}

fn cluster(scene: &Scene, option: &str) -> Cluster {
    Cluster::new(&scene.root.join("shared"), &[option.into()]).unwrap()
}

fn results_come_back_and_a_lost_task_runs_again(scene: &Scene) {
    let script = r#"printf '%s|' "$1" "$WORD" "$UNWANTED" "$SLURM_JOB_NAME"; echo e >&2; exit 7"#;
    let once = "if mkdir tried; then scancel ${SLURM_ARRAY_JOB_ID}_2; sleep 600; fi; echo again";
    let commands = [
        Command::shell(script).arg("a 'b' $c").env("WORD", "`d`\n").env_remove("UNWANTED"),
        Command::new("sleep").arg("600").deadline(Duration::from_millis(100)),
        Command::shell(once).dir(&scene.root),
        Command::shell("ulimit -c 0; kill -s SEGV $$"),
    ];
    let (mut retried, mut ended) = (Vec::new(), 0);
    let tasks = cluster(scene, "--job-name=mine").run(&commands, |event| match event {
        Event::Retrying { index } => retried.push(index),
        Event::Ended { .. } => ended += 1,
        _ => {}
    });
    let tasks = tasks.unwrap();
    let statuses: Vec<_> = tasks.iter().map(|task| finished(task).status).collect();
    let crashed = Status::Signalled(11);
    assert_eq!(statuses, [Status::Exited(7), Status::TimedOut, Status::Exited(0), crashed]);
    assert_eq!(finished(&tasks[0]).stdout_text(), "a 'b' $c|`d`\n||mine|");
    assert_eq!(finished(&tasks[0]).stderr, b"e\n");
    assert_eq!(finished(&tasks[2]).stdout, b"again\n");
    assert_eq!((retried, ended), (vec![2], 4));
    assert!(matches!(&tasks[0], Task::Finished { node, .. } if node == "localhost"));
}

fn bad_options_are_explained(scene: &Scene) {
    let error =
        cluster(scene, "--partition=none").run(&[Command::new("true")], |_| {}).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Input);
    assert_says(error, "invalid partition");
}

fn an_interrupt_cancels_the_job(scene: &Scene) {
    let result = cluster(scene, "--hold").run(&[Command::new("true")], |event| {
        if let Event::Waiting { reason } = event {
            assert_eq!(reason, "JobHeldUser");
            acctune_process::interrupt();
        }
    });
    assert_eq!(result.unwrap_err().kind, ErrorKind::Interrupted);
    let squeue = Command::new("squeue").args(["--noheader", "--states=PENDING"]).uninterruptible();
    let queue = squeue.run().unwrap();
    assert!(queue.success() && queue.stdout.is_empty());
}
