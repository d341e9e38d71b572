//! A plain `acctune` on a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::mpsc;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::user::{ACCTUNE, PATIENCE, User};

/// Tunes, types each key once its text is on the dashboard, and checks that the terminal ends as
/// it began. Returns the exit status and the last screen.
fn on_a_terminal(user: &User, run: &str, keys: &[(&str, &str)]) -> (u32, String) {
    let size = PtySize { cols: 100, rows: 40, ..PtySize::default() };
    let pair = native_pty_system().openpty(size).unwrap();
    let settings = || format!("{:?}", pair.master.get_termios().unwrap());
    let before = settings();
    let mut command = CommandBuilder::new(ACCTUNE);
    command.args(["--device", "host", "--budget", "2", "--run", run]);
    command.cwd(&user.root);
    command.env("TERM", "xterm-256color");
    let mut child = pair.slave.spawn_command(command).unwrap();
    drop(pair.slave);

    let (sender, output) = mpsc::channel();
    let mut reader = pair.master.try_clone_reader().unwrap();
    std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = reader.read(&mut bytes) {
            let _ = sender.send(bytes[..count].to_vec());
        }
    });
    let mut keyboard = pair.master.take_writer().unwrap();
    let mut terminal = vt100::Parser::new(size.rows, size.cols, 0);
    let (mut keys, began) = (keys.iter().peekable(), std::time::Instant::now());
    while let Ok(bytes) = output.recv_timeout(PATIENCE) {
        terminal.process(&bytes);
        let screen = terminal.screen();
        assert!(began.elapsed() < PATIENCE, "{}", screen.contents());
        let shown = |text: &str| screen.alternate_screen() && screen.contents().contains(text);
        if let Some((_, key)) = keys.next_if(|(text, _)| shown(text)) {
            keyboard.write_all(key.as_bytes()).unwrap();
        }
    }
    let screen = terminal.screen();
    assert_eq!(keys.next(), None, "{}", screen.contents());
    assert!(!screen.alternate_screen() && !screen.hide_cursor(), "{}", screen.contents());
    assert_eq!(settings(), before);
    (child.wait().unwrap().exit_code(), screen.contents())
}

#[test]
fn the_dashboard_follows_a_run_and_leaves_the_summary_behind() {
    let user = User::with_c();
    let (status, screen) = on_a_terminal(&user, "./fill", &[("l_5", ""), ("✓ done", "q")]);
    assert_eq!(status, 0);
    assert!(screen.contains("acctune show acctune.out"), "{screen}");
}

#[test]
fn ctrl_c_on_the_dashboard_interrupts_the_run() {
    let user = User::with_c();
    let (status, screen) = on_a_terminal(&user, "sleep 600", &[("running the program", "\x03")]);
    assert_eq!(status, 130);
    assert!(screen.contains("interrupted"), "{screen}");
}

#[test]
fn a_failure_outlives_the_dashboard() {
    let user = User::with_c();
    let (status, screen) = on_a_terminal(&user, "exit 7", &[]);
    assert_eq!(status, 1);
    assert!(screen.contains("status 7"), "{screen}");
}
