use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use acctune_process::{Command, Status};
use rustix::process::{Pid, Signal, kill_process};

/// Leaves one sleeper in the child's group and one in a session of its own, and notes both.
const SLEEPERS: &str = "sleep 600 & a=$!; setsid sleep 600 & echo $a $! >new; mv new pids; wait";

fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("never saw that {what}");
}

fn wait_for_sleepers(dir: &Path) {
    eventually("the sleepers started", || dir.join("pids").exists());
}

fn assert_sleepers_end(dir: &Path) {
    for pid in fs::read_to_string(dir.join("pids")).unwrap().split_whitespace() {
        let stat = || fs::read_to_string(format!("/proc/{pid}/stat"));
        eventually("a sleeper ended", || stat().map_or(true, |stat| stat.contains(") Z ")));
    }
}

#[test]
fn status_streams_folder_and_environment_are_passed_through() {
    let script = r#"cat; echo "$1 $WORD $PWD"; echo oops >&2; exit 7"#;
    let finished = Command::shell(script).arg("a; b").env("WORD", "c").dir("/").run().unwrap();
    assert_eq!(finished.status, Status::Exited(7));
    assert_eq!(finished.stdout_text(), "a; b c /\n");
    assert_eq!(finished.tail(3), "oops");
    assert!(finished.peak_rss > 0 && !finished.truncated);
}

#[test]
fn a_signal_is_named() {
    let status = Command::shell("kill -s USR1 $$").run().unwrap().status;
    assert_eq!(status.to_string(), "was killed by SIGUSR1");
}

#[test]
fn a_missing_program_is_told_from_a_missing_folder() {
    assert!(Command::new("no-such-program").run().unwrap_err().is_not_found());
    let error = Command::new("true").dir("/no/such/folder").run().unwrap_err();
    assert!(!error.is_not_found() && error.to_string().contains("/no/such/folder"));
}

#[test]
fn long_output_keeps_its_start_and_end() {
    let finished = Command::new("seq").arg("200000").output_limit(14).run().unwrap();
    assert!(finished.truncated);
    assert_eq!(finished.stdout_text(), "1\n2\n3\n4\n[1288881 bytes left out]\n200000\n");
}

#[test]
fn the_deadline_ends_a_program_that_ignores_sigterm_and_never_stops_printing() {
    let command = Command::shell("trap '' TERM; yes").output_limit(100);
    assert_eq!(command.deadline(Duration::from_millis(50)).run().unwrap().status, Status::TimedOut);
}

#[test]
fn what_a_program_leaves_in_the_background_ends_with_it() {
    let dir = tempfile::tempdir().unwrap();
    assert!(Command::shell("sleep 600 & echo $! >pids").dir(&dir).run().unwrap().success());
    assert_sleepers_end(dir.path());
}

#[test]
fn dropping_a_child_ends_its_descendants() {
    let dir = tempfile::tempdir().unwrap();
    let mut child = Command::shell(SLEEPERS).dir(&dir).spawn().unwrap();
    wait_for_sleepers(dir.path());
    assert!(child.try_wait().is_none());
    drop(child);
    assert_sleepers_end(dir.path());
}

#[test]
fn a_killed_program_that_exits_cleanly_is_no_success() {
    let dir = tempfile::tempdir().unwrap();
    let script = format!("trap 'exit 0' TERM; {SLEEPERS}");
    let mut child = Command::shell(script).dir(&dir).spawn().unwrap();
    wait_for_sleepers(dir.path());
    child.kill();
    eventually("it ended", || child.try_wait().is_some());
    assert!(matches!(child.wait().status, Status::Signalled(_)));
}

/// With `OWNER` set, this test plays acctune for its own second copy.
#[test]
fn nothing_survives_a_signal_to_the_owner() {
    if env::var_os("OWNER").is_some() {
        acctune_process::install_interrupt_handler().unwrap();
        assert_eq!(Command::shell(SLEEPERS).run().unwrap().status, Status::Interrupted);
        assert!(acctune_process::interrupted());
        assert!(Command::new("true").uninterruptible().run().unwrap().success());
        return;
    }
    for (signal, status) in [(Signal::KILL, Status::Signalled(9)), (Signal::INT, Status::Exited(0))]
    {
        let dir = tempfile::tempdir().unwrap();
        let owner = Command::new(env::current_exe().unwrap()).arg("nothing_survives");
        let owner = owner.env("OWNER", "1").dir(&dir).spawn().unwrap();
        wait_for_sleepers(dir.path());
        kill_process(Pid::from_raw(owner.id() as i32).unwrap(), signal).unwrap();
        assert_eq!(owner.wait().status, status);
        assert_sleepers_end(dir.path());
    }
}
