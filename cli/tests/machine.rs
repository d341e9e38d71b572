//! `remarks`, `toolchains` and `doctor`, through the real binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Runs in `folder`, which is also the user's home. No GPU is visible.
fn acctune(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_acctune"));
    command.current_dir(folder).args(arguments.split(' '));
    command.env("HOME", folder).env("CUDA_VISIBLE_DEVICES", "");
    command.env_remove("XDG_DATA_HOME").env_remove("ACCTUNE_CUPTI");
    command
}

/// Stdout and stderr of a command that must end with `code`.
fn outputs(command: &mut Command, code: i32) -> (String, String) {
    let output = command.assert().code(code).get_output().clone();
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn document(command: &mut Command, code: i32) -> Value {
    serde_json::from_str(&outputs(command.arg("--json"), code).0).unwrap()
}

/// A home whose `bin` holds a `python3` that runs `script`.
fn home_with_python(script: &str) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    let python = home.path().join("bin/python3");
    fs::create_dir(home.path().join("bin")).unwrap();
    fs::write(&python, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}")).unwrap();
    fs::set_permissions(&python, fs::Permissions::from_mode(0o755)).unwrap();
    home
}

const LOGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../toolchain/remarks/tests/remarks/logs");

#[test]
fn two_logs_show_the_arrays_that_left_the_registers() {
    let (text, _) =
        outputs(&mut acctune(LOGS.as_ref(), "remarks pgi11-old.log pgi11-pasted.log"), 0);
    assert_eq!(
        text,
        "l_977 -> l_979  mix_columns  /home/model/turbulence.f90
  time a launch: 18000 us -> 29000 us
  no longer kept in registers: land, roughness
  now accessed with a stride: state
"
    );
}

#[test]
fn gccs_own_remarks_are_tied_to_the_regions_of_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let source = "void fill(float *a, float *b)
{
#pragma acc parallel copy(a[0:64], b[0:64])
    {
#pragma acc loop gang
        for (int i = 0; i < 64; i++) a[i] = 1;
#pragma acc loop gang vector
        for (int i = 0; i < 64; i++) b[i] = 2;
    }
}
";
    fs::write(folder.path().join("fill.c"), source).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.current_dir(&folder).args(["-c", "-fopenacc", "-fopt-info-optimized-omp", "fill.c"]);
    let log = outputs(&mut gcc, 0).1;
    let read = document(acctune(folder.path(), "remarks -").write_stdin(log), 0);
    let [kernel] = &read["kernels"].as_array().unwrap()[..] else { panic!("{read}") };
    assert_eq!((&kernel["id"], &kernel["function"]), (&json!("l_3"), &json!("fill")));
    assert_eq!(
        kernel["loops"],
        json!([{"line": 5, "schedule": "gang"}, {"line": 7, "schedule": "gang, vector"}])
    );
}

#[test]
fn a_log_cannot_steer_the_terminal() {
    let log = "main:\n     14, Generating copyin(a\x1b[2J)\n";
    let (text, _) = outputs(acctune(LOGS.as_ref(), "remarks -").write_stdin(log), 0);
    assert!(text.contains("copyin(a") && !text.contains('\x1b'), "{text}");
}

#[test]
fn a_log_without_remarks_is_refused_with_the_flags_to_use() {
    let (_, error) =
        outputs(acctune(LOGS.as_ref(), "remarks -").write_stdin(&b"cc -c a.c\xff\n"[..]), 2);
    assert!(
        error.contains("-Minfo=accel") && error.contains("-fopt-info-optimized-omp"),
        "{error}"
    );
    let (_, error) = outputs(&mut acctune(LOGS.as_ref(), "remarks absent.log"), 2);
    assert!(error.contains("cannot read absent.log"), "{error}");
}

#[test]
fn an_installed_version_is_found_and_is_not_fetched_again() {
    let home = home_with_python(
        r#"echo "$@" >> "$HOME/calls"
while [ "$1" != --target ]; do shift; done
mkdir -p "$2/nvidia/cuda_nvcc/bin" "$2/nvidia/cuda_cupti/lib" && cd "$2/nvidia"
printf '#!/bin/sh\necho release 12.3, V12.3.1' > cuda_nvcc/bin/ptxas
chmod +x cuda_nvcc/bin/ptxas
touch cuda_cupti/lib/libcupti.so.12"#,
    );
    let run = |arguments| {
        document(acctune(home.path(), arguments).env("PATH", home.path().join("bin")), 0)
    };
    let installed = run("toolchains install 12.3");
    assert_eq!(run("toolchains install 12.3"), installed);
    let calls = fs::read_to_string(home.path().join("calls")).unwrap();
    assert_eq!(calls.lines().count(), 1);
    assert!(
        calls.contains("nvidia-cuda-nvcc-cu12==12.3.* nvidia-cuda-cupti-cu12==12.3.*"),
        "{calls}"
    );
    let found = run("toolchains");
    assert!(found["assemblers"].as_array().unwrap().iter().any(|ptxas| ptxas["version"] == "12.3"));
}

#[test]
fn a_failed_installation_says_why_and_leaves_nothing() {
    let home = home_with_python("echo 'No matching distribution' >&2; exit 1");
    let mut install = acctune(home.path(), "toolchains install 12.7");
    let (_, error) = outputs(install.env("PATH", home.path().join("bin")), 3);
    assert!(
        error.contains("pip: No matching distribution") && error.contains("micromamba: "),
        "{error}"
    );
    assert_eq!(fs::read_dir(home.path().join(".local/share/acctune/cuda")).unwrap().count(), 0);
    let (_, error) = outputs(&mut acctune(home.path(), "toolchains install latest"), 2);
    assert!(error.contains("such as 12.4"), "{error}");
}

#[test]
fn without_a_gpu_doctor_still_checks_the_rest() {
    let home = tempfile::tempdir().unwrap();
    let diagnosis = document(acctune(home.path(), "doctor").env("ACCTUNE_CUPTI", "absent.so"), 3);
    assert_eq!((&diagnosis["ready"], &diagnosis["self_tests"]), (&json!(false), &json!([])));
    let has = |name: &str, status: &str, words: &str| {
        diagnosis["checks"].as_array().unwrap().iter().any(|check| {
            check["name"] == name
                && check["status"] == status
                && check["message"].as_str().unwrap().contains(words)
        })
    };
    assert!(has("gpu", "error", "--device host"), "{diagnosis}");
    assert!(has("cupti", "error", "absent.so"), "{diagnosis}");
    assert!(has("compiler", "ok", "builds C and Fortran"), "{diagnosis}");
}

#[test]
fn a_bundle_holds_the_diagnosis_and_nothing_private() {
    let home = tempfile::tempdir().unwrap();
    let mut doctor = acctune(home.path(), "doctor --bundle");
    doctor
        .current_dir(home.path())
        .env("CUDA_HOME", home.path().join("cuda"))
        .env("TOKEN", "hidden");
    assert!(outputs(&mut doctor, 3).1.contains("none of your source"));
    let text = fs::read_to_string(home.path().join("acctune-doctor.json")).unwrap();
    let bundle: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (&bundle["diagnosis"]["ready"], &bundle["environment"]["CUDA_HOME"]),
        (&json!(false), &json!("~/cuda"))
    );
    assert!(text.contains("Fortran and C++") && !text.contains("hidden"));
    assert!(!text.contains(home.path().to_str().unwrap()));
    assert!(outputs(&mut doctor, 2).1.contains("exists already"));
}
