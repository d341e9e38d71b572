//! Sources and folders as people have them.

use std::os::unix::fs::symlink;
use std::path::Path;

use acctune_results::{Outcome, Report};

use crate::programs;
use crate::user::{Said, User, names_in, outcomes, slow_as_written};

fn tuned_and_applied(file: &'static str, text: &[u8]) -> Vec<u8> {
    let user = User::with([(file, text)]);
    user.tune(1, &[file, "--run", &slow_as_written(file, "fill")]).exits(0);
    user.apply_both_ways().remove(Path::new(file)).unwrap()
}

fn on_windows(text: &str) -> Vec<u8> {
    ["\u{feff}", text.trim_end()].concat().replace('\n', "\r\n").into()
}

#[test]
fn a_byte_order_mark_and_crlf_give_the_same_change_and_are_kept() {
    let clean = String::from_utf8(tuned_and_applied("fill.c", programs::C.as_bytes())).unwrap();
    assert_eq!(tuned_and_applied("fill.c", &on_windows(programs::C)), on_windows(&clean));
}

#[test]
fn latin_1_inside_a_region_is_kept_and_an_upper_case_extension_is_read() {
    let comment = b"! \xb0C, M\xfcller\n";
    let (head, tail) = programs::FORTRAN.split_at(programs::FORTRAN.find("    do i").unwrap());
    let text = [head.as_bytes(), comment, tail.as_bytes()].concat();
    let patched = tuned_and_applied("fill.F90", &text);
    assert_eq!(patched.windows(comment.len()).filter(|part| part == comment).count(), 1);
}

#[test]
fn blanks_quotes_and_accents_in_paths_are_never_syntax() {
    let (user, stem) = (User::in_folder("Zoë's \"new\" $(code); 1"), "-déjà 'vu' $(touch x)");
    let file = format!("./{stem}.c");
    user.write(&file, programs::C);
    user.tune(1, &[&file, "--run", &slow_as_written(&file, stem)]).exits(0);
    user.apply_both_ways();
    assert_eq!(names_in(&user.temporary), [""; 0]);
}

#[test]
fn make_works_in_a_folder_with_a_blank() {
    let user = User::in_folder("my project");
    programs::make_project().into_iter().for_each(|(name, text)| user.write(name, text));
    user.tune(1, &["--kernel", "halve"]).exits(0);
    let report = user.report();
    let kernel = report.kernels.iter().find(|kernel| kernel.file == "halve.c").unwrap();
    assert_eq!(kernel.variants[1].outcome, Outcome::Identical);
}

#[test]
fn a_linked_source_is_patched_where_it_lies_and_the_link_stays() {
    let user = User::with([("real/kernel.c", programs::C)]);
    symlink("real/kernel.c", user.root.join("fill.c")).unwrap();
    let run = slow_as_written("fill.c", "fill");
    for project in [&["fill.c"][..], &["--build", "gcc -fopenacc fill.c -o fill"]] {
        user.write("real/kernel.c", programs::C);
        user.tune(1, &[project, &["--run", &run]].concat()).exits(0);
        assert_eq!(user.report().kernels.len(), 1);
        user.shell("patch -p1 --dry-run < acctune.out/best.patch");
        user.acctune(&["apply"]).exits(0);
        assert!(user.root.join("fill.c").is_symlink());
        assert_ne!(user.shell("cat real/kernel.c"), programs::C);
    }
}

#[test]
fn a_read_only_tree_is_tuned_into_another_folder_and_apply_leaves_it_alone() {
    let user = User::with_c();
    user.shell("chmod -R a-w .");
    let run = slow_as_written("fill.c", "fill");
    user.tune(1, &["fill.c", "--out", "../out", "--run", &run]).exits(0);
    let report = Report::load(&user.home.path().join("out")).unwrap();
    assert_eq!(outcomes(&report), [Outcome::Identical]);
    user.acctune(&["apply", "../out"]).exits(2).says("read-only");
    assert_eq!(user.shell("chmod -R u+w .; cat fill.c"), programs::C);
}

#[test]
fn an_answer_with_decimal_commas_is_compared_and_its_timer_is_not() {
    let user = User::with_c();
    let run = r#"grep -q acctune_ fill.c || echo >> "$NOTES/runs"; n=$(grep -c '' "$NOTES/runs")
                 ./fill; echo "time: 0,0${n}1 s"; if [ $n = 3 ]; then echo "mean 36,7"; else echo "mean 36,2"; fi"#;
    user.tune(2, &["fill.c", "--jobs", "1", "--run", run]).exits(0);
    assert_eq!(outcomes(&user.report()), [Outcome::Wrong, Outcome::Identical]);
}

#[test]
fn an_output_folder_may_hold_the_users_files_but_none_is_overwritten() {
    let user = User::with([("fill.c", programs::C), ("results/report.json", "[1, 2]")]);
    user.tune(1, &["fill.c", "--out", "results"]).exits(2).says("report.json").says("--out");
    user.tune(1, &["fill.c", "--out", "fill.c"]).exits(2).says("--out");
    user.write("acctune-master/notes.txt", "mine");
    for project in ["fill.c", "."] {
        Said::by(&mut user.tuning(1, &[project, "--out", "."])).exits(0);
        assert_eq!(outcomes(&Report::load(&user.root).unwrap()), [Outcome::Identical]);
    }
    assert_eq!(user.shell("cat acctune-master/notes.txt"), "mine");
}
