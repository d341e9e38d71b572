//! Going on with an unfinished run, and when not to.

use std::fs;
use std::process::Stdio;

use acctune_results::{Event, Outcome, Report, Status, Verdict};

use crate::programs;
use crate::user::{ACCTUNE, Said, User, names_in, note, outcomes, wait_until};

/// Interrupts acctune from within the second variant's run, once.
const INTERRUPT: &str = r#"grep -q acctune_ *.c || echo >> "$NOTES/runs"
[ "$(grep -c '' "$NOTES/runs")" = 4 ] && kill -INT $PPID && sleep 600"#;

fn tune(user: &User, program: &str, arguments: &[&str]) -> Said {
    let run = format!("{INTERRUPT}\n{program}");
    user.tune(2, &[&["--jobs", "1", "--run", &run], arguments].concat())
}

/// A run of `fill.c` that has measured one of its two variants.
fn interrupted() -> User {
    let user = User::with_c();
    tune(&user, "./fill", &[]).exits(130).says("the same command goes on");
    let report = user.report();
    assert_eq!((report.status, outcomes(&report).len()), (Status::Interrupted, 1));
    user
}

#[track_caller]
fn assert_resumes(user: &User) {
    tune(user, "./fill", &[]).exits(0).says("kept its 1 measurement");
    assert_eq!(outcomes(&user.report()), [Outcome::Identical; 2]);
}

#[test]
fn the_same_command_goes_on_and_fresh_does_not() {
    assert_resumes(&interrupted());
    let user = interrupted();
    tune(&user, "./fill", &["--fresh"]).exits(0);
    assert!(!user.journal().contains(&Event::Resumed));
}

#[test]
fn what_made_a_run_stale_is_named() {
    let edited = interrupted();
    edited.write("fill.c", programs::C.replace("3 *", "4 *"));
    let cases = [
        (edited, "./fill", &[][..], "the source"),
        (interrupted(), "./fill", &["--flags", "-O1"], "the flags"),
        (interrupted(), "./fill 1", &[], "a command"),
        (interrupted(), "./fill", &["--rank", "1"], "the MPI rank"),
    ];
    for (user, program, arguments, what) in cases {
        tune(&user, program, arguments).exits(0).says(&format!("stale, because {what} changed"));
        assert!(!user.journal().contains(&Event::Resumed));
        let kept = Report::load(&user.out().join("journal.previous.jsonl")).unwrap();
        assert_eq!(outcomes(&kept).len(), 1);
    }
}

#[test]
fn another_compiler_or_device_makes_a_run_stale() {
    for (field, what) in [("compiler", "the compiler"), ("name", "the device or its driver")] {
        let user = interrupted();
        user.shell(&format!(r#"sed -i '1s/"{field}":"/&older /' acctune.out/journal.jsonl"#));
        tune(&user, "./fill", &[]).exits(0).says(&format!("stale, because {what} changed"));
    }
}

#[test]
fn an_input_that_a_source_names_makes_a_run_stale_and_a_log_does_not() {
    let source = format!("{}const char *input = \"size.txt\";\n", programs::C);
    for (changed, said) in [("size.txt", "because an input file"), ("job.log", "went on")] {
        let user = User::with([("fill.c", &*source), ("size.txt", "8"), ("job.log", "8")]);
        tune(&user, "./fill", &[]).exits(130);
        user.write(changed, "9");
        tune(&user, "./fill", &[]).exits(0).says(said);
    }
}

#[test]
fn another_answer_or_time_makes_a_run_stale_whatever_caused_it() {
    for (change, what) in [("echo steps 9", "answer"), ("sleep 3", "time")] {
        let user = User::with_c();
        let program = r#"./fill; [ ! -e "$NOTES/change" ] || . "$NOTES/change""#;
        tune(&user, program, &[]).exits(130);
        fs::write(user.notes.join("change"), change).unwrap();
        tune(&user, program, &[]).exits(0).says(&format!("because the {what} of the program"));
        assert!(!user.journal().contains(&Event::Resumed));
        let kept = Report::load(&user.out().join("journal.previous.jsonl")).unwrap();
        assert_eq!(outcomes(&kept).len(), 1);
    }
}

#[test]
fn runs_that_measure_no_variant_do_not_displace_one_that_did() {
    let user = interrupted();
    user.acctune(&["profile", "--device", "host"]).exits(0);
    user.tune(1, &["--run", "exit 7"]).exits(1);
    assert_resumes(&user);
}

#[test]
fn a_cut_off_line_is_dropped_and_a_damaged_journal_is_set_aside() {
    let user = interrupted();
    user.shell(r#"printf '{"measured":{"ker' >> acctune.out/journal.jsonl"#);
    assert_resumes(&user);

    let user = interrupted();
    let damaged = user.shell("echo nonsense >> acctune.out/journal.jsonl; cat acctune.out/j*l");
    tune(&user, "./fill", &[]).exits(0);
    assert!(note(&user.report(), "stale").unwrap().contains("journal.previous.jsonl"));
    assert_eq!(user.shell("cat acctune.out/journal.previous.jsonl"), damaged);
}

#[test]
fn a_kernel_that_the_resumed_run_leaves_out_is_not_left_searching() {
    let user = User::with(programs::make_project());
    tune(&user, "./app", &["--kernel", "count", "--without", "copies,data"]).exits(130);
    tune(&user, "./app", &["--kernel", "halve"]).exits(0).says("went on");
    let count = &user.report().kernels[0];
    assert_eq!((count.file.as_str(), count.variants.len()), ("count.c", 2));
    assert_eq!((count.verdict, count.best.id.as_str()), (Verdict::NotTuned, "baseline"));
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let user = User::with_c();
    let run = r#"touch "$NOTES/running"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; ./fill"#;
    let mut first = user.tuning(1, &["--run", run]);
    let mut first = first.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the first runs", || user.notes.join("running").exists());
    let second = user.tune(1, &[]);
    fs::write(user.notes.join("go"), "").unwrap();
    assert!(first.wait().unwrap().success());
    second.exits(2).says(&format!("process {}", first.id())).says("--out");
    assert_eq!(outcomes(&user.report()), [Outcome::Identical]);
}

#[test]
fn a_full_disk_is_no_variants_fault() {
    let full = |when: u32| {
        format!(
            r#"grep -q acctune_ fill.c || echo >> "$NOTES/calls"; if [ "$(grep -c '' "$NOTES/calls")" = {when} ]
               then echo 'cannot write: Disk quota exceeded' >&2; exit 1; fi"#
        )
    };
    let compile = "gcc -fopenacc fill.c -o fill";
    let in_a_build = [format!("{}; {compile}", full(3)), "./fill".into()];
    let in_a_run = [compile.into(), format!("{}; ./fill", full(4))];
    for [build, run] in [in_a_build, in_a_run] {
        let (user, arguments) = (User::with_c(), ["--jobs", "1", "--build", &build, "--run", &run]);
        user.tune(2, &arguments).exits(3).says("free some space");
        user.tune(2, &arguments).exits(0).says("kept its 1 measurement");
        assert_eq!(outcomes(&user.report()), [Outcome::Identical; 2]);
    }
}

/// A limit on file size refuses the first variant's record, and the next build lifts it.
#[test]
fn a_journal_that_is_full_for_a_moment_keeps_every_measurement() {
    let user = User::with_c();
    let build = "prlimit --pid $PPID --fsize=unlimited:; ulimit -S -f unlimited
                 gcc -fopenacc fill.c -o fill";
    let run = r#"grep -q acctune_ fill.c || echo >> "$NOTES/runs"; ./fill
                 [ "$(grep -c '' "$NOTES/runs")" != 3 ] || prlimit --pid $PPID --fsize=1000:"#;
    let mut tuning = user.command("sh");
    tuning.args(["-c", r#"trap '' XFSZ; exec "$@""#, "sh", ACCTUNE, "--device", "host"]);
    tuning.args(["--budget", "2", "--jobs", "1", "--build", build, "--run", run]);
    Said::by(&mut tuning).exits(3).says("journal.jsonl").says("make room");
    Said::by(&mut tuning).exits(0).says("kept its 2 measurements");
}

#[test]
fn a_report_that_cannot_be_written_costs_no_measurement() {
    let user = interrupted();
    let report = user.out().join("report.json");
    fs::remove_file(&report).unwrap();
    fs::create_dir_all(report.join("report.json/in the way")).unwrap();
    tune(&user, "./fill", &[]).exits(2).says("report.json");
    fs::remove_dir_all(&report).unwrap();
    tune(&user, "./fill", &[]).exits(0).says("kept its 2 measurements");
}

#[test]
fn what_a_killed_run_left_half_written_is_removed() {
    let user = interrupted();
    user.write("acctune.out/.acctune-Ab3dE9", "half a report");
    user.write("acctune.out/acctune-Ab3dE9/CACHEDIR.TAG", "");
    fs::create_dir(user.out().join("acctune-000000")).unwrap();
    assert_resumes(&user);
    assert_eq!(names_in(&user.out()).iter().find(|name| name.contains("acctune-")), None);
}
