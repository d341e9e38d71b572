//! A bad variant costs only itself.

use std::os::unix::fs::symlink;

use acctune_results::{Outcome, Verdict};

use crate::programs;
use crate::user::{Said, User, is_variant, note, outcomes, slow_as_written};

/// Sets `$n` to how many times this has run, or to 0 in a build by which acctune tests the project.
fn count(name: &str) -> String {
    format!(
        r#"n=0; grep -q acctune_ fill.c || {{ echo >> "$NOTES/{name}"; n=$(grep -c '' "$NOTES/{name}"); }}"#
    )
}

#[test]
fn variants_that_fail_to_build_crash_or_are_wrong_are_recorded_and_the_search_goes_on() {
    let user = User::with_c();
    let compile = "gcc -fopenacc fill.c -o fill";
    let build = format!(
        "{}; case $n in 2) {compile} -Dsum=;; 3) kill -SEGV $$;; *) {compile};; esac",
        count("builds")
    );
    let run = format!(
        "{}; case $n in 3) kill -SEGV $$;; 4) echo sum 1;; 5) true;; *) {};; esac",
        count("runs"),
        slow_as_written("fill.c", "fill")
    );
    user.tune(6, &["--jobs", "1", "--build", &build, "--run", &run]).exits(0);

    let report = user.report();
    use Outcome::{BuildFailed, Crashed, Identical, Wrong};
    assert_eq!(outcomes(&report), [BuildFailed, BuildFailed, Crashed, Wrong, Wrong, Identical]);
    let kernel = &report.kernels[0];
    assert!(kernel.variants[1].detail.as_ref().unwrap().contains("error"));
    assert!(kernel.variants[1..6].iter().all(|variant| variant.time_ns.is_none()));
    assert_eq!((kernel.verdict, &kernel.best.id), (Verdict::Faster, &kernel.variants[6].id));
}

#[test]
fn a_winner_that_fails_in_confirmation_stays_out_of_the_patch() {
    let user = User::with_c();
    // Two runs as written and one of the variant come before the confirmation.
    let run = format!(
        "{}; if [ $n -gt 3 ]; then echo sum 1; else {}; fi",
        count("runs"),
        slow_as_written("fill.c", "fill")
    );
    user.tune(1, &["fill.c", "--run", &run]).exits(0).says("failed in the whole program");
    let report = user.report();
    assert_eq!(outcomes(&report), [Outcome::Wrong]);
    assert!(note(&report, "unconfirmed").is_some());
    assert_eq!((report.kernels[0].best.id.as_str(), user.patch()), ("baseline", vec![]));
    let id = &report.kernels[0].variants[1].id;
    user.acctune(&["apply", "--variant", id]).exits(2).says("cannot be applied");
}

#[test]
fn a_file_that_the_program_writes_is_part_of_its_answer() {
    let user = User::with_c();
    let run =
        format!("./fill > sum.txt; if {}; then echo sum 1 > sum.txt; fi", is_variant("fill.c"));
    user.tune(1, &["fill.c", "--run", &run]).exits(0);
    assert_eq!(outcomes(&user.report()), [Outcome::Wrong]);
}

#[test]
fn what_the_user_edits_or_removes_during_a_run_does_not_reach_a_variant() {
    let user = User::with(programs::make_project());
    user.write(".main.c.swp", "");
    symlink(&user.root, user.notes.join("project")).unwrap();
    let edit =
        r#"cd "$NOTES/project"; rm -f .main.c.swp; for f in Makefile *.c; do echo x > $f; done"#;
    let run = format!("./app; {edit}");
    Said::by(&mut user.tuning(4, &["--jobs", "2", "--run", &run])).exits(0);
    assert_eq!(user.shell("cat Makefile halve.c"), "x\nx\n");
    assert_eq!(outcomes(&user.report()), [Outcome::Identical; 2]);
}

#[test]
fn a_host_run_lists_no_kernel_of_a_file_that_was_never_built() {
    let user = User::with([("fill.c", programs::C), ("old.c", programs::C)]);
    user.tune(1, &["--build", "gcc -fopenacc fill.c -o fill", "--run", "./fill"]).exits(0);
    let files: Vec<_> = user.report().kernels.into_iter().map(|kernel| kernel.file).collect();
    assert_eq!(files, ["fill.c"]);
}
