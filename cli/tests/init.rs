//! `acctune init`, and the arguments that name a project.

use std::fs;
use std::path::Path;

use assert_cmd::assert::Assert;

const SOURCE: &str = "int main(void) {\n#pragma acc parallel\n;\n}\n";

fn acctune(folder: &Path, arguments: &[&str]) -> Assert {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_acctune"));
    command.current_dir(folder).args(arguments).assert()
}

fn settings(path: &Path) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    text.lines()
        .filter(|line| line.contains('=') && !line.starts_with('#'))
        .map(Into::into)
        .collect()
}

#[test]
fn init_finds_a_makefile_and_never_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, config) = (folder.path(), folder.path().join("acctune.toml"));
    fs::write(folder.join("main.c"), SOURCE).unwrap();
    fs::write(folder.join("Makefile"), "").unwrap();
    let done = acctune(folder, &["init", "--json"]).success();
    let found: serde_json::Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    assert_eq!(found["sources"], serde_json::json!(["main.c"]));
    let written = ["version = 1", r#"build = "make""#];
    assert_eq!(settings(&config), written);

    let refused = acctune(folder, &["init", "--run", "./other"]).code(2);
    assert!(String::from_utf8_lossy(&refused.get_output().stderr).contains("exists already"));
    assert_eq!(settings(&config), written);
}

#[test]
fn init_keeps_what_the_command_line_says_beside_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let app = folder.path().join("app");
    fs::create_dir(&app).unwrap();
    fs::write(app.join("main.c"), SOURCE).unwrap();
    let arguments =
        ["init", "app/main.c", "--flags", "-DN=8 -O3", "--tolerance", "0.5", "--", "-v"];
    acctune(folder.path(), &arguments).success();
    let written = [
        "version = 1",
        r#"sources = ["main.c"]"#,
        r#"args = ["-v"]"#,
        r#"flags = ["-DN=8", "-O3"]"#,
        "tolerance = 0.5",
    ];
    assert_eq!(settings(&app.join("acctune.toml")), written);
}

#[test]
fn init_writes_nothing_where_there_is_no_project() {
    let folder = tempfile::tempdir().unwrap();
    acctune(folder.path(), &["init"]).code(2).stdout("");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
