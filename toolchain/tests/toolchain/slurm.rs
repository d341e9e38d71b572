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
