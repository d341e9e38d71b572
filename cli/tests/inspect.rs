//! `list`, `lint` and `migrate`, as a user runs them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const RACE: &str = include_str!("../../source/lint/tests/hazards/missing_reduction.c");
const LEGACY: &str = include_str!("../../source/lint/tests/hazards/legacy_minimum.f90");
const LIFE: &str = include_str!("../../benches/cases/life/life.c");

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn acctune(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_acctune"))
        .current_dir(folder)
        .args(arguments)
        .output()
        .unwrap()
}

fn document(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[test]
fn list_searches_the_current_folder_but_not_its_own_output() {
    let folder = folder(&[
        ("my src/é.c", LIFE.as_bytes()),
        ("acctune.out/copy.c", LIFE.as_bytes()),
        ("plain.c", b"int x;"),
    ]);
    let listing = document(&acctune(folder.path(), &["list", "--json"]));
    let [kernel] = &listing["kernels"].as_array().unwrap()[..] else { panic!("{listing}") };
    let fields =
        ["id", "file", "line", "end_line", "level", "function"].map(|field| kernel[field].clone());
    assert_eq!(json!(fields), json!(["l_15", "my src/é.c", 15, 30, "restructure", "generation"]));
    assert_eq!(
        kernel["loops"][2],
        json!({"index": "t", "line": 21, "depth": 2, "trip": 24, "levels": ["vector"], "independent": "promised"})
    );
}

#[test]
fn list_leaves_out_the_sites_of_a_huge_program_and_says_so() {
    let function =
        |n| format!("void f{n}(int *a) {{\n#pragma acc serial copy(a[0:1])\n*a = 1;\n}}\n");
    for (regions, left_out) in [(3, false), (501, true)] {
        let source: String = (0..regions).map(function).collect();
        let folder = folder(&[("a.c", source.as_bytes())]);
        let listing = document(&acctune(folder.path(), &["list", "--json"]));
        assert_eq!(listing["kernels"].as_array().unwrap().len(), regions);
        assert_eq!(listing["sites_left_out"], left_out);
        assert_eq!(listing["sites"].as_array().unwrap().is_empty(), left_out);
    }
}

#[test]
fn list_says_which_condition_leaves_a_region_out() {
    let folder = folder(&[("a.c", format!("#ifdef GPU\n{LIFE}#endif\n").as_bytes())]);
    let left_out = text(&acctune(folder.path(), &["list", "a.c"]).stdout);
    assert!(
        left_out.contains("`#ifdef GPU` on line 1 leaves it out; this is its level with -DGPU"),
        "{left_out}"
    );
    for options in [["-D", "GPU"], ["--flags", "-O2 -DGPU"]] {
        let compiled =
            text(&acctune(folder.path(), &["list", "a.c", options[0], options[1]]).stdout);
        assert!(
            compiled.contains("restructure") && !compiled.contains("leaves it out"),
            "{compiled}"
        );
    }
}

#[test]
fn list_finds_a_directive_that_a_headers_macro_makes() {
    let source = b"#include \"on.h\"\nvoid f(int x) {\nON_DEVICE\nx = 1;\n}\n";
    let folder = folder(&[
        ("include/on.h", b"#define ON_DEVICE \\\n _Pragma(\"acc serial\")\n"),
        ("a.c", source),
    ]);
    assert_eq!(document(&acctune(folder.path(), &["list", "--json"]))["kernels"][0]["id"], "l_3");
}

#[test]
fn lint_fails_on_an_error_and_not_on_a_warning() {
    let folder = folder(&[("a.c", RACE.as_bytes())]);
    let run = |extra: &[&str]| {
        let output = acctune(folder.path(), &[&["lint", "--json", "a.c"], extra].concat());
        let first = document(&output)["findings"][0].clone();
        (
            output.status.code(),
            json!([first["code"], first["severity"], first["file"], first["line"]]),
        )
    };
    assert_eq!(run(&[]), (Some(1), json!(["missing-reduction", "error", "a.c", 9])));
    assert_eq!(
        run(&["--compiler", "nvc"]),
        (Some(0), json!(["missing-reduction", "warning", "a.c", 9]))
    );
    assert_eq!(run(&["--allow", "missing-reduction"]), (Some(0), json!([null, null, null, null])));
}

#[test]
fn lint_points_at_the_right_column_after_latin_1_text() {
    let source = RACE.replace("   dot +=", "/*@*/dot +=").replace('\n', "\r\n");
    let bytes: Vec<u8> =
        source.bytes().map(|byte| if byte == b'@' { 0xE9 } else { byte }).collect();
    let shown = text(&acctune(folder(&[("a.c", &bytes)]).path(), &["lint", "a.c"]).stdout);
    let column = |needle: &str| {
        shown.lines().find_map(|line| Some(line[..line.find(needle)?].chars().count()))
    };
    assert_eq!(column("dot +="), column("^^^"), "{shown}");
    assert!(shown.contains("help: put `reduction(+:dot)` on the loop"), "{shown}");
}

#[test]
fn migrate_prints_a_patch_and_changes_nothing() {
    let folder = folder(&[("src/old.f90", LEGACY.as_bytes())]);
    let patch = text(&acctune(folder.path(), &["migrate", "src"]).stdout);
    assert!(
        patch.contains("+++ b/src/old.f90") && patch.contains("\n+  !$acc loop gang, vector(256)"),
        "{patch}"
    );
    assert_eq!(fs::read_to_string(folder.path().join("src/old.f90")).unwrap(), LEGACY);
}

#[test]
fn bad_input_is_exit_2_with_the_cause() {
    let folder = folder(&[("notes.txt", b"x"), ("empty/README", b"x")]);
    for (path, cause) in [
        ("gone.c", "cannot read gone.c"),
        ("notes.txt", "usual extension"),
        ("empty", "holds no C, C++ or Fortran"),
    ] {
        let output = acctune(folder.path(), &["list", path]);
        assert_eq!(output.status.code(), Some(2));
        assert!(text(&output.stderr).contains(cause), "{}", text(&output.stderr));
    }
}

#[test]
fn a_truncated_file_is_listed_with_a_located_warning() {
    let folder = folder(&[("a.c", &LIFE.as_bytes()[..LIFE.find("int at").unwrap()])]);
    let output = acctune(folder.path(), &["list", "--json", "a.c"]);
    assert_eq!(document(&output)["kernels"][0]["level"], "profile");
    assert!(
        text(&output.stderr).contains("a.c:19: this `{` has no partner"),
        "{}",
        text(&output.stderr)
    );
    assert_eq!(acctune(folder.path(), &["lint", "a.c"]).status.code(), Some(1));
}

/// The loop's trip count is `N` times the header's `SCALE`, and it has a race only with `RACY`.
const CONFIGURED: &[u8] = b"#include <scale.h>\nvoid f(float *a, float s) {\n#ifdef N\n\
    #pragma acc parallel loop copy(s)\nfor (int i = 0; i < N * SCALE; i++) {\na[i] = 0;\n\
    #ifdef RACY\ns += i;\n#endif\n}\n#endif\n}\n";

fn configured(config: &str) -> TempDir {
    let header = |scale| format!("#define SCALE {scale}\n");
    folder(&[
        ("app/acctune.toml", config.as_bytes()),
        ("app/src/a.c", CONFIGURED),
        ("app/src/old/scale.h", header(7).as_bytes()),
        ("app/include/scale.h", header(10).as_bytes()),
    ])
}

#[test]
fn list_takes_the_flags_of_the_nearest_configuration_however_the_source_is_named() {
    let folder = configured("flags = '-O2 -DN=5 -I include'");
    let trip = |start: &str, arguments: &[&str]| {
        let output =
            acctune(&folder.path().join(start), &[&["list", "--json"], arguments].concat());
        document(&output)["kernels"][0]["loops"][0]["trip"].clone()
    };
    assert_eq!(trip("app", &[]), 50);
    assert_eq!(trip("app", &["acctune.toml"]), 50);
    assert_eq!(trip("app/src", &["a.c"]), 50);
    assert_eq!(trip("", &["app/src"]), 50);
    assert_eq!(trip("app", &["-DN=6"]), 60);
    assert_eq!(trip("app", &["--flags", "-DN=6"]), 42);
}

#[test]
fn lint_and_variants_take_the_configurations_flags_and_compiler() {
    let status = |config| acctune(configured(config).path(), &["lint", "app"]).status.code();
    assert_eq!(status("flags = ['-DN=5']"), Some(0));
    assert_eq!(status("flags = ['-DN=5', '-DRACY']"), Some(1));
    assert_eq!(status("flags = ['-DN=5', '-DRACY']\ncompiler = 'nvc'"), Some(0));
    let size = |config, extra: &[&str]| {
        let arguments = [&["variants", "--json", "--sample", "1", "app/src/a.c"], extra].concat();
        document(&acctune(configured(config).path(), &arguments))["space_size"].as_u64().unwrap()
    };
    let (gcc, nvc) = ("flags = '-DN=500'", "flags = '-DN=500'\ncompiler = 'nvc'");
    assert_ne!(size(nvc, &[]), size(gcc, &[]));
    assert_eq!(size(nvc, &["--dialect", "gcc"]), size(gcc, &[]));
}

#[test]
fn a_mistake_in_the_configuration_is_named_and_the_sources_are_still_listed() {
    let output = acctune(configured("flgas = '-DN=5'").path(), &["list", "--json", "app"]);
    assert_eq!(document(&output)["kernels"][0]["compiled"], false);
    assert!(text(&output.stderr).contains("did you mean `flags`?"), "{output:?}");
}

#[test]
fn a_search_names_what_it_could_not_look_into() {
    let utf_16: Vec<u8> =
        format!("\u{feff}{RACE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder =
        folder(&[("app/wide.c", &utf_16), ("app/own/x", b""), ("shared/a.c", RACE.as_bytes())]);
    let huge = fs::File::create(folder.path().join("app/huge.c")).unwrap();
    huge.set_len(acctune_source::limits::FILE_BYTES as u64 + 1).unwrap();
    symlink("../shared", folder.path().join("app/out")).unwrap();
    symlink("own", folder.path().join("app/in")).unwrap();
    let said = text(&acctune(folder.path(), &["lint", "app"]).stderr);
    let causes =
        ["app/out is a link", "huge.c: the file is larger", "wide.c: the file is in UTF-16"];
    assert_eq!(said.lines().count(), causes.len(), "{said}");
    assert!(causes.iter().all(|cause| said.contains(cause)), "{said}");
    assert_eq!(acctune(folder.path(), &["lint", "app/out"]).status.code(), Some(1));
}

#[test]
fn no_name_or_text_in_a_source_steers_the_terminal() {
    let source = RACE.replace("dot +=", "/*\x1b[2J*/dot +=")
        + "#if 0 /*\x1b[2J*/\n#pragma acc serial\n;\n#endif\n#if\n";
    let folder = folder(&[("\x1b[2J.c", source.as_bytes())]);
    for command in ["list", "lint"] {
        let output = acctune(folder.path(), &[command]);
        let said = text(&[output.stdout, output.stderr].concat());
        assert!(said.contains("[2J.c") && !said.contains('\x1b'), "{said:?}");
    }
}

#[test]
fn a_finding_on_a_huge_line_is_given_by_its_place_alone() {
    let source = RACE.replace("dot +=", &format!("{}dot +=", " ".repeat(5000)));
    let shown = text(&acctune(folder(&[("a.c", source.as_bytes())]).path(), &["lint"]).stdout);
    assert!(shown.contains("a.c:9") && !shown.contains("^^^"), "{shown}");
}

#[test]
fn lint_says_how_many_regions_it_checked() {
    let source =
        format!("{LIFE}#ifdef MPI\nvoid f(int x) {{\n#pragma acc serial\nx = 1;\n}}\n#endif\n");
    let shown = text(&acctune(folder(&[("a.c", source.as_bytes())]).path(), &["lint"]).stdout);
    assert_eq!(
        shown,
        "1 region checked, 1 not compiled under these flags (set macros with -D)\n0 errors and 0 warnings in 1 file\n"
    );
}

#[test]
fn lint_fix_prints_a_patch_and_changes_no_file() {
    let folder = folder(&[("my src/a.c", RACE.as_bytes())]);
    let output = acctune(folder.path(), &["lint", "--fix"]);
    assert_eq!(fs::read_to_string(folder.path().join("my src/a.c")).unwrap(), RACE);
    assert!(text(&output.stderr).contains("error[missing-reduction]"));
    fs::write(folder.path().join("fix.patch"), output.stdout).unwrap();
    let mut patch = Command::new("patch");
    assert!(
        patch.current_dir(&folder).args(["-sp1", "-i", "fix.patch"]).status().unwrap().success()
    );
    assert_eq!(document(&acctune(folder.path(), &["lint", "--json"]))["findings"], json!([]));
}

#[test]
fn lint_writes_sarif_with_rules_places_and_fixes() {
    let folder = folder(&[("my src/a.c", RACE.as_bytes())]);
    let output = acctune(folder.path(), &["lint", "--format", "sarif"]);
    let log = document(&output);
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!((output.status.code(), &log["version"]), (Some(1), &json!("2.1.0")));
    assert_eq!(json!([rule["id"], result["level"]]), json!(["missing-reduction", "error"]));
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "my%20src/a.c"},
            "region": {"startLine": 9, "startColumn": 13, "endLine": 9, "endColumn": 16},
        })
    );
    let change = &result["fixes"][0]["artifactChanges"][0]["replacements"][0];
    assert_eq!(change["insertedContent"]["text"], " reduction(+:dot)");
}
