//! Runs a program on the host.

use std::process::Command;

/// Builds a program with OpenACC, and gives what it prints.
pub fn printed(name: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let compiler = match name.rsplit('.').next() {
        Some("c") => "gcc",
        Some("cpp") => "g++",
        _ => "gfortran",
    };
    let flags = ["-fopenacc", "-foffload=disable", name, "-o", "program", "-lm"];
    let built = Command::new(compiler).current_dir(&folder).args(flags).output();
    let built = built.unwrap_or_else(|error| panic!("these tests need {compiler}: {error}"));
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.path().join("program")).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}
