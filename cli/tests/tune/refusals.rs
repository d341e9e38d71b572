//! Programs, names and machines with which tuning cannot start.

use acctune_results::{Status, Verdict};

use crate::programs;
use crate::user::{Said, User, outcomes};

#[test]
fn a_program_that_does_not_build_is_bad_input() {
    let user = User::with([("fill.c", programs::C.replace("int sum = 0;", ""))]);
    user.tune(1, &["fill.c"]).exits(2).says("does not build as it is").says("fill.c:14");
}

#[test]
fn a_program_that_fails_is_a_finding() {
    let user = User::with_c();
    let said = user.tune(1, &["--json", "fill.c", "--run", "echo no input >&2; exit 7"]);
    assert_eq!(said.exits(1).says("status 7").says("no input").stdout, "");
    assert_eq!(user.report().status, Status::Failed);
}

#[test]
fn a_run_command_that_does_not_start_is_bad_input() {
    User::with_c().tune(1, &["fill.c", "--run", "./nothing"]).exits(2).says("check --run");
}

#[test]
fn an_answer_that_changes_between_runs_is_a_finding() {
    let user = User::with_c();
    let run = r#"test -e "$NOTES/ran" && echo sum 2304 || echo sum 1152; touch "$NOTES/ran""#;
    user.tune(1, &["fill.c", "--run", run]).exits(1).says("2304").says("1152");
    assert_eq!(outcomes(&user.report()), []);
}

#[test]
fn a_region_with_a_race_is_not_tuned() {
    let user = User::with([("fill.c", programs::C.replace("a[i][j] = ", "a[0][j] += "))]);
    user.tune(1, &["fill.c"]).exits(1).says("race");
    let report = user.report();
    assert_eq!((report.kernels[0].verdict, outcomes(&report)), (Verdict::Refused, vec![]));
}

#[test]
fn an_unknown_kernel_is_refused_before_anything_is_built() {
    let user = User::with_c();
    user.tune(1, &["--kernel", "l_99", "fill.c"]).exits(2).says("l_99").says("l_5");
    assert!(!user.out().exists());
}

#[test]
fn an_ambiguous_kernel_lists_the_candidates() {
    let user = User::with(programs::make_project());
    user.tune(1, &["--kernel", "l_2"]).exits(2).says("count.c:2").says("halve.c:2");
}

#[test]
fn without_a_gpu_the_host_is_offered_and_never_chosen() {
    let user = User::with_c();
    for arguments in [&["--all", "fill.c"], &["profile", "fill.c"]] {
        user.acctune(arguments).exits(3).says("--device host");
        assert!(!user.out().join("report.json").exists());
    }
}

#[test]
fn a_missing_compiler_is_named() {
    let user = User::with_c();
    user.tune(1, &["fill.c", "--compiler", "gcc-999"]).exits(3).says("gcc-999");
    let mut bare = user.tuning(1, &["fill.c"]);
    Said::by(bare.env_clear().env("PATH", &user.notes)).exits(3).says("gcc");
}

#[test]
fn a_finding_is_printed_once() {
    let user = User::with([("fill.c", programs::C.replace("a[i][j] = ", "a[0][j] += "))]);
    let output = user.tuning(1, &["fill.c"]).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(said.matches("[carried-dependence]").count(), 1, "{said}");
}
