//! Every run gets the standard input that acctune was given.

use crate::programs;
use crate::user::{ACCTUNE, User};

/// Tunes under a shell's `line`, and gives what acctune said and what each run of the program read.
fn tune(source: &str, line: &str) -> (String, String) {
    let user = User::with([("fill.c", source), ("size.txt", "7\n")]);
    let tuning = format!("{ACCTUNE} --device host --budget 1 fill.c 2>&1");
    let said = user.shell(&line.replace("TUNE", &tuning));
    (said, user.shell(r#"touch "$NOTES/read"; sort -u "$NOTES/read""#))
}

fn reader() -> String {
    let read = r#"int n = 0; scanf("%d", &n);
        char line[64]; sprintf(line, "echo %d >> $NOTES/read", n); system(line); fill();"#;
    format!("#include <stdlib.h>\n{}", programs::C.replace("fill();", read))
}

#[test]
fn a_file_or_a_pipe_reaches_every_run() {
    assert_eq!(tune(&reader(), "echo 7 | TUNE").1, "7\n");
    let (said, read) = tune(&reader(), "{ TUNE; echo left $(cat); } < size.txt");
    assert!(read == "7\n" && said.ends_with("left 7\n"), "{read}{said}");
}

#[test]
fn input_that_is_not_passed_on_is_warned_of() {
    let (said, read) = tune(&reader(), "mkfifo ../idle; TUNE <> ../idle");
    assert!(read == "0\n" && said.contains("every run finds it empty"), "{read}{said}");
    let (said, _) = tune(programs::C, "echo 7 | { sleep 0.1; TUNE; }");
    assert!(said.contains("is not passed on"), "{said}");
}
