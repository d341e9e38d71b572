//! Runs that reach their end, and what they leave.

use acctune_results::{DeviceKind, Mode, Outcome, Report, Status, Verdict};
use serde_json::Value;

use crate::programs::{self, SUM};
use crate::user::{User, is_original, names_in, note, outcomes, slow_as_written};

fn tunes_and_applies(file: &'static str, text: &str, compiler: &str) -> User {
    let user = User::with([(file, text)]);
    let said = user.tune(2, &[file, "--run", &slow_as_written(file, "fill")]);
    said.exits(0).says("host time").says("acctune apply acctune.out");
    let report = user.report();
    assert_eq!((report.status, report.kernels[0].verdict), (Status::Done, Verdict::Faster));
    assert_eq!(outcomes(&report), [Outcome::Identical; 2]);
    assert_eq!(report.confirmation.unwrap().values_compared, 1);
    user.apply_both_ways();
    let printed = user.shell(&format!("{compiler} -fopenacc -foffload=disable {file}; ./a.out"));
    assert_eq!(printed.split_whitespace().collect::<Vec<_>>(), ["sum", SUM]);
    user
}

#[test]
fn c_is_tuned_and_only_the_results_are_left() {
    let user = tunes_and_applies("fill.c", programs::C, "gcc");
    let left = ["best.patch", "journal.jsonl", "lock", "origin", "report.json"];
    assert_eq!(names_in(&user.out()), left);
    assert_eq!(names_in(&user.temporary), [""; 0]);
}

#[test]
fn cpp_is_tuned() {
    tunes_and_applies("fill.cpp", programs::CPP, "g++");
}

#[test]
fn fortran_is_tuned() {
    tunes_and_applies("fill.f90", programs::FORTRAN, "gfortran");
}

#[test]
fn pgi_directives_are_migrated_in_the_copy_and_by_the_patch() {
    let user = tunes_and_applies("fill.f90", &programs::pgi(), "gfortran");
    assert!(note(&user.report(), "migrated").is_some());
    assert!(!user.shell("cat fill.f90").contains("region"));
}

#[test]
fn apply_also_migrates_a_file_that_has_no_kernel() {
    let main = "program main\n  integer :: a(8, 8)\n  !$acc data region copyout(a)\n  \
                call fill(a)\n  !$acc end data region\n  print *, sum(a)\nend program\n";
    let kernel = programs::pgi().replace("program fill", "subroutine fill");
    let kernel = kernel.replacen("fill", "fill(a)", 1).replace("  print *, 'sum', sum(a)\n", "");
    let user = User::with([("main.f90", main), ("fill.f90", &kernel)]);
    user.tune(1, &["--run", &slow_as_written("fill.f90", "main")]).exits(0);
    user.apply_both_ways();
    user.acctune(&["apply"]).exits(0).says("already applied");
    let printed = user.shell("gfortran -fopenacc -foffload=disable *.f90; ./a.out");
    assert_eq!(printed.trim(), SUM);
}

#[test]
fn a_make_project_gets_one_patch_for_two_files() {
    let user = User::with(programs::make_project());
    let [count, halve] = ["count.c", "halve.c"].map(is_original);
    let run = format!("{count}; a=$?; {halve} && test $a = 0 && sleep 1.5; ./app");
    let before = user.files();
    user.tune(2, &["--all", "--build", "make", "--run", &run]).exits(0);
    let after = user.apply_both_ways();
    let changed: Vec<_> = before.keys().filter(|&name| before[name] != after[name]).collect();
    assert_eq!(changed, ["count.c", "halve.c"]);
    assert_eq!(user.shell("make -s; ./app"), "last 3\n");
}

#[test]
fn json_is_the_report_with_every_promised_field_and_labelled_host() {
    let user = User::with_c();
    let said = user.tune(2, &["--json", "--kernel", "fill", "fill.c"]).exits(0);
    let report: Value = serde_json::from_str(&said.stdout).unwrap();
    let saved = std::fs::read(user.out().join("report.json")).unwrap();
    assert_eq!(report, serde_json::from_slice::<Value>(&saved).unwrap());
    assert_eq!(report["schema_version"], 1);
    assert_eq!(report["run"]["device"]["kind"], "host");

    let kernel = &report["kernels"][0];
    assert_eq!((&kernel["id"], &kernel["file"]), (&"l_5".into(), &"fill.c".into()));
    assert_eq!(kernel["line"], 5);
    let variants = kernel["variants"].as_array().unwrap();
    assert_eq!(variants.len(), 3);
    for variant in variants.iter().chain([&kernel["baseline"], &kernel["best"]]) {
        assert!(variant["id"].is_string() && variant["time_ns"].is_u64(), "{variant}");
        assert!(variant["schedule"].is_object() && variant["toolchain"].is_object(), "{variant}");
        assert_eq!(variant["outcome"], "identical");
        for only_on_a_gpu in ["registers", "occupancy"] {
            assert_eq!(variant.get(only_on_a_gpu), Some(&Value::Null));
        }
    }
    let front = kernel["pareto"].as_array().unwrap();
    assert!(!front.is_empty());
    assert!(front.iter().all(|id| variants.iter().any(|variant| variant["id"] == *id)));
}

#[test]
fn a_program_that_no_variant_beats_gets_an_empty_patch() {
    let user = User::with_c();
    let run = format!("{} || sleep 1.5; ./fill", is_original("fill.c"));
    user.tune(1, &["fill.c", "--run", &run]).exits(0).says("none faster");
    assert_eq!((user.report().kernels[0].best.id.as_str(), user.patch()), ("baseline", vec![]));
    user.acctune(&["apply"]).exits(0).says("Nothing to apply");
}

#[test]
fn from_tries_an_earlier_runs_schedules_first() {
    let user = User::with_c();
    let tried = |arguments: &[&str]| {
        user.tune(1, &[&["fill.c", "--strategy", "random"], arguments].concat()).exits(0);
        user.report().kernels[0].variants[1].id.clone()
    };
    let (first, second) = (tried(&["--seed", "1"]), tried(&["--seed", "2"]));
    assert_ne!(first, second);
    assert_eq!(tried(&["--seed", "1", "--from", "acctune.out"]), second);
}

#[test]
fn profile_on_the_host_finds_the_kernel_and_tries_nothing() {
    let user = User::with_c();
    let arguments = ["profile", "--device", "host", "fill.c"];
    user.acctune(&arguments).exits(0).says("host time").says("l_5");
    let said = user.acctune(&[&arguments[..], &["--json"]].concat()).exits(0);
    let report: Report = serde_json::from_str(&said.stdout).unwrap();
    assert_eq!((report.run.mode, report.run.device.kind), (Mode::Profile, DeviceKind::Host));
    assert_eq!(outcomes(&report), []);
}
