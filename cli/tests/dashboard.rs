//! `acctune show`, as the real binary in a pseudo-terminal, on a made-up run.

#[path = "../../tui/tests/dashboard/made_up.rs"]
mod made_up;

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use acctune_results::{DeviceKind, Event, Ledger, Report, Status};
use acctune_tui::{App, Feed, Host, Link};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use tempfile::TempDir;
use vt100::{Color, MouseProtocolMode};

const ACCTUNE: &str = env!("CARGO_BIN_EXE_acctune");

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A program on a terminal of 80 by 24.
struct Session {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    terminal: vt100::Parser,
    /// The terminal's settings before the program started.
    settings: String,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { cols, rows, ..PtySize::default() }
}

fn command(program: impl AsRef<OsStr>, arguments: &[&str], folder: &Path) -> CommandBuilder {
    let mut command = CommandBuilder::new(program);
    command.args(arguments);
    command.cwd(folder);
    command.env("TERM", "xterm-256color");
    command.env_remove("NO_COLOR");
    command
}

impl Session {
    fn start(command: CommandBuilder) -> Self {
        let pair = native_pty_system().openpty(size(80, 24)).unwrap();
        let master = pair.master;
        let settings = format!("{:?}", master.get_termios().unwrap());
        let child = pair.slave.spawn_command(command).unwrap();
        let (sender, output) = mpsc::channel();
        let mut reader = master.try_clone_reader().unwrap();
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let _ = sender.send(bytes[..count].to_vec());
            }
        });
        let keyboard = master.take_writer().unwrap();
        Self { child, master, keyboard, output, terminal: vt100::Parser::new(24, 80, 0), settings }
    }

    fn show(folder: &TempDir) -> Self {
        Self::start(command(ACCTUNE, &["show"], folder.path()))
    }

    fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn wait_for(&mut self, text: &str) {
        while !self.terminal.screen().contents().contains(text) {
            match self.output.recv_timeout(PATIENCE) {
                Ok(bytes) => self.terminal.process(&bytes),
                Err(_) => panic!("no `{text}` in\n{}", self.terminal.screen().contents()),
            }
        }
    }

    fn has_colour(&self) -> bool {
        let mut cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
        cells.any(|(row, column)| {
            let cell = self.terminal.screen().cell(row, column).unwrap();
            (cell.fgcolor(), cell.bgcolor()) != (Color::Default, Color::Default)
        })
    }

    /// Waits for the exit, checks that the terminal is as it was, and returns the status.
    #[track_caller]
    fn finish(&mut self) -> u32 {
        while let Ok(bytes) = self.output.recv_timeout(PATIENCE) {
            self.terminal.process(&bytes);
        }
        let screen = self.terminal.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor(), "{}", screen.contents());
        assert_eq!(screen.mouse_protocol_mode(), MouseProtocolMode::None);
        assert_eq!(format!("{:?}", self.master.get_termios().unwrap()), self.settings);
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}

fn source() -> String {
    "\n".repeat(9) + made_up::SOURCE
}

/// A project with a finished run in `acctune.out`.
fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let events = [made_up::searching(40, DeviceKind::Gpu), made_up::ending(Status::Done)];
    fs::create_dir(folder.path().join("acctune.out")).unwrap();
    Ledger::from_events(events.concat()).report().save(&folder.path().join("acctune.out")).unwrap();
    fs::write(folder.path().join("made_up.c"), source()).unwrap();
    folder
}

#[test]
fn a_user_browses_resizes_applies_a_pareto_point_and_quits() {
    let folder = project();
    let file = folder.path().join("made_up.c");
    let mut session = Session::show(&folder);
    session.wait_for("q quit");
    session.wait_for("9.00×");
    assert!(session.terminal.screen().alternate_screen() && session.has_colour());

    // A click on the second tab, and then the right arrow.
    session.send("\x1b[<0;16;2M\x1b[<0;16;2m");
    session.wait_for("Variants of l_10");
    session.send("\x1b[C");
    session.terminal.screen_mut().set_size(45, 160);
    session.master.resize(size(160, 45)).unwrap();
    session.wait_for("l_10: on the front");

    session.send("a");
    session.wait_for("y apply");
    assert_eq!(fs::read_to_string(&file).unwrap(), source());
    session.send("y");
    session.wait_for("Applied");
    let patched = source().replace("parallel loop", "parallel loop vector_length(128)");
    assert_eq!(fs::read_to_string(&file).unwrap(), patched);

    session.send("\rq");
    assert_eq!(session.finish(), 0);
    session.wait_for("Wrote variant 000001 of l_10");
}

#[test]
fn a_region_that_has_changed_is_left_alone() {
    let folder = project();
    let (file, edited) = (folder.path().join("made_up.c"), source().replace("+=", "-="));
    fs::write(&file, &edited).unwrap();
    let mut session = Session::show(&folder);
    session.wait_for("q quit");
    session.send("ay");
    session.wait_for("Not applied");
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);
}

#[test]
fn ctrl_c_and_signals_restore_the_terminal() {
    let folder = project();
    for signal in [None, Some("INT"), Some("TERM"), Some("HUP"), Some("QUIT")] {
        let mut session = Session::show(&folder);
        session.wait_for("q quit");
        match signal {
            None => session.send("\x03"),
            Some(signal) => {
                let kill = format!("kill -{signal} {}", session.child.process_id().unwrap());
                assert!(
                    process::Command::new("sh").args(["-c", &kill]).status().unwrap().success()
                );
            }
        }
        assert_eq!(session.finish(), 130, "{signal:?}");
    }
}

#[test]
fn it_ends_when_the_terminal_hangs_up() {
    let folder = project();
    let pair = native_pty_system().openpty(size(80, 24)).unwrap();
    let mut child = pair.slave.spawn_command(command(ACCTUNE, &["show"], folder.path())).unwrap();
    // Nothing is written until the dashboard is open.
    pair.master.try_clone_reader().unwrap().read_exact(&mut [0]).unwrap();
    drop(pair);
    let deadline = Instant::now() + PATIENCE;
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(20));
    }
    let status = child.try_wait().unwrap().ok_or_else(|| child.kill());
    assert_eq!(status.unwrap().exit_code(), 130);
}

/// The test runs itself again on a terminal, and there it panics under the dashboard.
#[test]
fn a_panic_restores_the_terminal_and_its_message_can_be_read() {
    struct Faulty;
    impl Host for Faulty {
        fn feed(&mut self) -> Feed {
            panic!("a planted fault")
        }
        fn apply(&mut self, _: &Report, _: usize, _: &str) -> Result<String, String> {
            Err(String::new())
        }
    }
    if env::var_os("ACCTUNE_TEST_PANIC").is_some() {
        let mut app = App::new(Ledger::new(), Link::Saved, true);
        return drop(acctune_tui::run_on_terminal(&mut app, &mut Faulty));
    }
    let arguments = ["a_panic_restores", "--nocapture"];
    let mut command = command(env::current_exe().unwrap(), &arguments, &env::temp_dir());
    command.env("ACCTUNE_TEST_PANIC", "1");
    command.env("RUST_BACKTRACE", "0");
    let mut session = Session::start(command);
    assert_eq!(session.finish(), 101);
    session.wait_for("a planted fault");
}

#[test]
fn no_color_is_honoured() {
    let folder = project();
    let mut command = command(ACCTUNE, &["show", "acctune.out/report.json"], folder.path());
    command.env("NO_COLOR", "1");
    let mut session = Session::start(command);
    session.wait_for("q quit");
    assert!(!session.has_colour());
}

#[test]
fn a_growing_journal_is_followed_until_it_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("acctune.out")).unwrap();
    let mut journal = fs::File::create(folder.path().join("acctune.out/journal.jsonl")).unwrap();
    let lines = |events: &[Event]| -> String {
        events.iter().map(|event| serde_json::to_string(event).unwrap() + "\n").collect()
    };
    let events = made_up::searching(40, DeviceKind::Gpu);
    let rest = lines(&events[4..]);
    journal.write_all((lines(&events[..4]) + &rest[..10]).as_bytes()).unwrap();

    let mut session = Session::show(&folder);
    session.wait_for("following");
    session.wait_for("not tuned");
    journal.write_all(&rest.as_bytes()[10..]).unwrap();
    session.wait_for("9.00×");
    journal.write_all(b"not an event\n").unwrap();
    assert_eq!(session.finish(), 2);
    session.wait_for("damaged");
}

#[test]
fn a_run_whose_process_is_gone_is_shown_as_unfinished() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("acctune.out");
    let lock = acctune_results::FolderLock::acquire(&out).unwrap();
    let mut journal = acctune_results::Journal::create(&out).unwrap();
    journal.append(&made_up::searching(40, DeviceKind::Gpu)).unwrap();

    let mut session = Session::show(&folder);
    session.wait_for("following");
    drop(lock);
    session.wait_for("unfinished");
    Session::show(&folder).wait_for("unfinished");
}

#[test]
fn off_a_terminal_it_prints_the_summary_or_the_report() {
    let folder = project();
    let show = |arguments: &[&str]| {
        let mut command = process::Command::new(ACCTUNE);
        command.arg("show").args(arguments).current_dir(folder.path()).output().unwrap()
    };
    let path = folder.path().join("acctune.out/report.json");
    let report = Report::load(&path).unwrap();
    assert_eq!(String::from_utf8(show(&[]).stdout).unwrap(), acctune_results::summary(&report));
    assert_eq!(serde_json::from_slice::<Report>(&show(&["--json"]).stdout).unwrap(), report);

    fs::write(&path, &fs::read(&path).unwrap()[..500]).unwrap();
    let refused = show(&[]);
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("cut off"));
}
