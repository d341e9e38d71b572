//! Nothing is called identical unless it ran, and unless a wrong result would have shown.

use acctune_results::{Outcome, Report, Verdict};

use crate::programs;
use crate::user::{Said, User, note, outcomes};

const MAKEFILE: &str = "fill: fill.c\n\tgcc -fopenacc -foffload=disable fill.c -o fill\n";

fn with_makefile(makefile: &str) -> User {
    User::with([("fill.c", programs::C), ("Makefile", makefile)])
}

#[track_caller]
fn assert_refused(user: &User, said: Said, cause: &str) {
    said.exits(2).says(cause);
    assert!(!user.report().is_tuned());
}

/// The lines of the kernels that are marked as not showing in the output.
fn blind(report: &Report) -> Vec<u32> {
    report.kernels.iter().filter(|it| report.is_blind_to(it)).map(|it| it.line).collect()
}

#[test]
fn a_file_that_is_not_compiled_and_a_kernel_that_is_not_reached_get_no_variants() {
    let user = with_makefile(MAKEFILE);
    let unused = "void unused(int *b) {\n#pragma acc parallel loop\nfor (int i = 0; i < 9; i++) b[i] = 0;\n}\n";
    user.write("fill.c", format!("{}{unused}", programs::C));
    user.write("old.c", programs::C);
    user.tune(2, &[]).exits(0);
    let report = user.report();
    assert_eq!(outcomes(&report), [Outcome::Identical; 2]);
    for (kernel, why) in
        report.kernels[1..].iter().zip(["does not reach it", "does not compile it"])
    {
        assert_eq!((kernel.verdict, kernel.variants.len()), (Verdict::NotTuned, 1));
        assert!(kernel.reason.contains(why), "{}", kernel.reason);
    }
}

#[test]
fn a_build_that_compiles_another_copy_is_named() {
    let user = with_makefile(&MAKEFILE.replace(" fill.c -o", " $(NOTES)/fill.c -o"));
    user.shell(r#"cp fill.c "$NOTES""#);
    assert_refused(&user, user.tune(1, &[]), "notes/fill.c, outside acctune's copy");
}

#[test]
fn a_build_that_generates_the_source_is_named() {
    for (rule, template, cause) in [
        ("fill.c: fill.in", programs::C.replace("3 *", "4 *"), "the build rewrote fill.c"),
        (".PHONY: fill.c\nfill.c:", programs::C.into(), "the build generates fill.c anew"),
    ] {
        let user = with_makefile(&format!("{MAKEFILE}{rule}\n\tcp fill.in fill.c\n"));
        user.shell("touch -d '1 minute ago' fill.c");
        user.write("fill.in", template);
        assert_refused(&user, user.tune(1, &[]), cause);
    }
}

#[test]
fn a_run_command_that_starts_another_program_is_named() {
    let user = with_makefile(MAKEFILE);
    user.shell(r#"gcc -fopenacc -foffload=disable fill.c -o "$NOTES/fill""#);
    let run = ["--run", "$NOTES/fill"];
    assert_refused(&user, user.tune(1, &run), "does not start the program that was built");
    let installing = [&run[..], &["--build", "make && cp fill $NOTES"]].concat();
    assert_refused(&user, user.tune(1, &installing), "put outside acctune's copy");
    user.tune(1, &["--run", "PATH=.:$PATH; fill"]).exits(0);
    assert_eq!(outcomes(&user.report()), [Outcome::Identical]);
}

/// Each has three kernels. The first stores what is there already, and the last is not printed.
const THREE_KERNELS: [(&str, &str, u32); 3] = [
    (
        "three.cpp",
        "#include <cstdio>
static double a[8], b[8], c[8];
template <class T> void clear(T *x) {
#pragma acc parallel loop copy(x[0:8])
    for (int i = 0; i < 8; i++) x[i] = 0;
}
int main() {
    clear(a);
    if (a[0] < 9)
#pragma acc parallel loop copy(a, b)
        for (int i = 0; i < 8; i++) if (i) b[i] = a[i] + i;
#pragma acc parallel loop copy(b, c)
    for (int i = 0; i < 8; i++) {
#pragma acc atomic
        c[0] = c[0] + b[i];
    }
    std::printf(\"last %f on line %d\\n\", b[7], __LINE__);
}",
        12,
    ),
    (
        "three.f90",
        "program three
  implicit none
  real :: a(8) = 0, b(8), c(8)
  integer :: i
  !$acc kernels
  a = 0
  !$acc end kernels
  !$acc parallel loop
  do i = 1, 8
    b(i) = a(i) + i ! a comment
  end do
  !$acc parallel loop
  do i = 1, 8
    c(i) = b(i)
  end do
  print *, 'last', b(8)
end
",
        12,
    ),
    (
        "three.f",
        "      program three
      real a(8), b(8), c(8)
      data a /8*0.0/
c$acc parallel loop
      do 10 i = 1, 8
        a(i) = 0
   10 continue
c$acc parallel loop
      do 20 i = 1, 8
        b(i) = a(i) + i
   20 continue
c$acc parallel loop
      do 30 i = 1, 8
        c(i) = b(i)
   30 continue
      print *, 'last', b(8)
      end
",
        12,
    ),
];

#[test]
fn only_a_kernel_that_the_output_does_not_depend_on_is_left_alone() {
    for (name, text, line) in THREE_KERNELS {
        let user = User::with([(name, text)]);
        user.tune(2, &[]).exits(0).says("output does not depend on this kernel");
        let report = user.report();
        assert_eq!((blind(&report), note(&report, "untested-check")), (vec![line], None), "{name}");
        assert!(note(&report, "blind-output").unwrap().contains("stores changed"), "{name}");
        assert_eq!(report.kernels[2].variants.len(), 1, "{name}");
    }
}

#[test]
fn a_check_that_cannot_fail_makes_nothing_identical() {
    let user = User::with_c();
    let said = user.tune(1, &["--check", "grep -q sum"]).exits(0);
    assert!(!said.stdout.contains("identical"), "{}", said.stdout);
    assert_eq!((blind(&user.report()), user.patch()), (vec![5], vec![]));
    user.tune(1, &["--check", &format!("grep -q {}", programs::SUM)]).exits(0);
    assert_eq!(outcomes(&user.report()), [Outcome::Identical]);
}

#[test]
fn a_file_that_the_copy_lacks_is_not_blamed_on_the_program() {
    let reading = |on_failure: &str| {
        let read = format!(
            "char n[9]; sprintf(n, \"in%d\", 1); if (!fopen(n, \"r\")) {{ {on_failure}; return 1; }}"
        );
        User::with([
            ("fill.c", programs::C.replace("fill();", &(read + "fill();"))),
            ("in1", "".into()),
        ])
    };
    reading("perror(n)").tune(1, &["fill.c"]).exits(2).says("which lacks in1").says("`inputs`");
    reading("")
        .tune(1, &["fill.c"])
        .exits(1)
        .says("which lacks in1")
        .says("in your own folder too");
}
