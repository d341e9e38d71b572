//! Signals at seeded random moments. `ACCTUNE_TEST_KILLS` says how many each test sends, and
//! `ACCTUNE_TEST_SEED` chooses other moments.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use acctune_results::{Event, Ledger, Outcome, Status};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::programs;
use crate::user::{User, is_original, names_in, outcomes, wait_until};

const SIGNALS: [Signal; 4] = [Signal::KILL, Signal::TERM, Signal::KILL, Signal::INT];
const BUDGET: usize = 6;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().expect(name))
}

fn dice() -> (usize, ChaCha8Rng) {
    let dice = ChaCha8Rng::seed_from_u64(setting("ACCTUNE_TEST_SEED", 0));
    (setting("ACCTUNE_TEST_KILLS", 8) as usize, dice)
}

fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// The child is reaped only here, so its number is still its own.
fn end(mut child: Child, signal: Signal) -> ExitStatus {
    if child.try_wait().unwrap().is_none() {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    child.wait().unwrap()
}

/// How many live processes descend from this user's commands.
fn processes(user: &User) -> usize {
    let mark = format!("NOTES={}", user.notes.display());
    let environments = fs::read_dir("/proc").unwrap().flatten();
    let environments = environments.flat_map(|entry| fs::read(entry.path().join("environ")));
    environments.filter(|all| all.split(|&byte| byte == 0).any(|it| it == mark.as_bytes())).count()
}

#[test]
fn no_process_outlives_a_signal() {
    let linger = r#"trap '' TERM INT; sleep 600 & setsid sleep 600 & touch "$NOTES/up"; wait"#;
    for (signal, flag) in [(Signal::KILL, "--build"), (Signal::KILL, "--run")]
        .into_iter()
        .chain([Signal::TERM, Signal::INT].map(|signal| (signal, "--run")))
    {
        let user = User::with_c();
        let child = start(&mut user.tuning(1, &[flag, linger]));
        wait_until("the script is up", || user.notes.join("up").exists());
        wait_until("acctune, a shell and two sleepers run", || processes(&user) >= 4);
        assert_eq!(end(child, signal).code(), (signal != Signal::KILL).then_some(130));
        wait_until("no process is left", || processes(&user) == 0);
    }
}

/// The search measures a variant with one run, and the confirmation with more.
fn searched(journal: &[Event]) -> Vec<&str> {
    let variants = journal.iter().filter_map(|event| match event {
        Event::Measured { variant, .. } if variant.samples_ns.len() == 1 => Some(&*variant.id),
        _ => None,
    });
    variants.collect()
}

fn is_done(journal: &[Event]) -> bool {
    Ledger::from_events(journal.iter().cloned()).report().status == Status::Done
}

#[test]
fn tuning_loses_and_repeats_nothing() {
    let (wanted, mut dice) = dice();
    let (mut kills, mut with_measurements) = (0, 0);
    let run = format!("{} && sleep 0.05; ./fill", is_original("fill.c"));
    while kills < wanted {
        let user = User::with_c();
        let (files, mut earlier) = (user.files(), Vec::new());
        let mut command = user.tuning(BUDGET, &["--jobs", "2", "--run", &run]);
        while !(is_done(&earlier) && user.out().join("report.json").exists()) {
            let (mut child, signal) = (start(&mut command), SIGNALS[kills % SIGNALS.len()]);
            // Counting events spreads the moments over the run, however fast the machine is.
            let events = earlier.len() + dice.random_range(0..16);
            let delay = Duration::from_secs_f64(0.2 * dice.random::<f64>().powi(3));
            wait_until("the moment comes", || {
                let come = kills < wanted && user.journal().len() >= events;
                come || child.try_wait().unwrap().is_some()
            });
            std::thread::sleep(delay);
            let status = end(child, signal);
            wait_until("no process is left", || processes(&user) == 0);

            let (journal, at) = (user.journal(), format!("kill {kills}, {signal:?}: {status}"));
            // A signal that comes before its handler ends the process by itself.
            let unhandled = signal == Signal::KILL || journal == earlier;
            match status.code() {
                Some(0) => assert!(is_done(&journal), "{at}"),
                Some(code) => assert_eq!(code, 130, "{at}"),
                None => assert!(status.signal() == Some(signal.as_raw()) && unhandled, "{at}"),
            }
            assert_eq!(user.files(), files, "{at}");
            assert!(searched(&earlier).is_empty() || journal.starts_with(&earlier), "{at}");
            let ids = searched(&journal);
            assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), ids.len(), "{at}: {ids:?}");
            if !status.success() {
                kills += 1;
                with_measurements += usize::from(!ids.is_empty());
            }
            earlier = journal;
        }
        let report = user.report();
        assert_eq!(report.status, Status::Done);
        assert_eq!(outcomes(&report), [Outcome::Identical; BUDGET]);
        let left = ["best.patch", "journal.jsonl", "lock", "origin", "report.json"];
        let mut names = names_in(&user.out());
        names.retain(|name| !name.contains(".previous."));
        assert_eq!(names, left);
    }
    println!("{kills} kills of tuning, {with_measurements} with measurements to lose");
    assert!(with_measurements > 0);
}

#[test]
fn apply_changes_every_file_or_none() {
    let user = User::with(programs::make_project());
    let [count, halve] = ["count.c", "halve.c"].map(is_original);
    let run = format!("{count}; a=$?; {halve} && test $a = 0 && sleep 1.5; ./app");
    user.tune(2, &["--run", &run]).exits(0);
    let old = user.files();
    let apply = || {
        let began = Instant::now();
        user.acctune(&["apply"]).exits(0);
        began.elapsed()
    };
    let mut usual = apply();
    let new = user.files();
    assert_eq!(old.iter().filter(|&(name, text)| new[name] != *text).count(), 2);

    let (wanted, mut dice) = dice();
    let (mut kills, mut applied) = (0, 0);
    // Each is tried once in turn, since a shell's background job ignores SIGINT.
    let mut signals = SIGNALS.into_iter().cycle();
    while kills < wanted {
        user.restore(&old);
        let child = start(user.command(crate::user::ACCTUNE).arg("apply"));
        std::thread::sleep(usual.mul_f64(dice.random()));
        let killed = !end(child, signals.next().unwrap()).success();
        wait_until("all files are old or all are new", || {
            let now = user.files();
            assert!(old.keys().all(|name| now[name] == old[name] || now[name] == new[name]));
            now == old || now == new
        });
        kills += usize::from(killed);
        applied += usize::from(killed && user.files() == new);
        usual = apply();
        assert_eq!(user.files(), new);
    }
    println!("{kills} kills of apply, {applied} after which the files were new");
}
