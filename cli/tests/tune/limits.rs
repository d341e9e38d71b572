//! Limits of time and size strike by name, and never because acctune was suspended.

use std::process::Stdio;

use acctune_results::Outcome;

use crate::user::{ACCTUNE, Said, User, is_variant, names_in, outcomes, wait_until};

#[test]
fn a_suspension_is_not_held_against_a_variant() {
    let user = User::with_c();
    // The variant's first run stops acctune for longer than the run's limit of 10 s and a bit.
    let suspend =
        r#"mkdir "$NOTES/once" && kill -STOP $PPID && sleep 12 && kill -CONT $PPID && sleep 0.2"#;
    let run = format!("{} && {suspend}; ./fill", is_variant("fill.c"));
    user.tune(1, &["--run", &run]).exits(0);
    let report = user.report();
    assert!(user.notes.join("once").exists());
    assert_eq!(outcomes(&report), [Outcome::Identical]);
    assert!(report.kernels[0].variants[1].time_ns < Some(10_000_000_000));
}

#[test]
fn a_time_limit_is_named_and_can_be_raised() {
    let run = format!("{} && sleep 14; ./fill", is_variant("fill.c"));
    let tune = |more: &[&str]| {
        let user = User::with_c();
        user.tune(1, &[&["--run", &run], more].concat()).exits(0);
        user.report().kernels[0].variants[1].clone()
    };
    let (usual, raised) = std::thread::scope(|scope| {
        let raised = scope.spawn(|| tune(&["--time-limit", "5m"]));
        (tune(&[]), raised.join().unwrap())
    });
    assert_eq!((usual.outcome, raised.outcome), (Outcome::TimedOut, Outcome::Identical));
    assert!(usual.detail.unwrap().contains("s, which --time-limit raises"));
}

#[test]
fn a_limit_on_file_size_is_named_and_leaves_no_copy() {
    let user = User::with(crate::programs::make_project());
    user.write("data.bin", vec![0; 3 << 20]);
    let limited = ["-c", r#"ulimit -f 2000; exec "$0" --device host --budget 1"#, ACCTUNE];
    Said::by(user.command("sh").args(limited)).exits(3).says("data.bin").says("ulimit -f");
    assert_eq!(names_in(&user.out()), ["lock"]);
}

#[test]
fn a_compiler_that_is_stopped_leaves_no_temporary_file() {
    let user = User::with_c();
    let build = r#"mktemp; touch "$NOTES/up"; sleep 600"#;
    let mut tuning = user.tuning(1, &["--build", build]);
    let mut tuning = tuning.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the build runs", || user.notes.join("up").exists());
    user.shell(&format!("kill {}", tuning.id()));
    assert_eq!(tuning.wait().unwrap().code(), Some(130));
    assert_eq!((names_in(&user.temporary), names_in(&user.out())), (vec![], vec!["lock".into()]));
}
