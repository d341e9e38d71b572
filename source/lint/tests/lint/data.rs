//! Data and queue faults, each beside its cure.
//!
//! A case in `tests/data` starts with `=== title`. A line that starts with `-` belongs only to the
//! faulty program, and one with `+` only to the cured one. `@code` ends the line of the finding.

use acctune_lint::{Code, ProgramReader, Severity, fix, lint, lint_in};
use acctune_loops::Dialect::{Gcc, Nvhpc};

use crate::cures::fixed;
use crate::{found_in, read, stored};

/// The program without the lines of one sign, and the findings that it should get.
fn version(case: &str, left_out: char) -> (String, Vec<(u32, &str)>) {
    let (mut text, mut expected) = (String::new(), Vec::new());
    for (line, number) in case.lines().skip(1).filter(|line| !line.starts_with(left_out)).zip(1..) {
        let (code, finding) = line.split_once(" @").unzip();
        expected.extend(finding.filter(|_| left_out == '+').map(|code| (number, code)));
        text += code.unwrap_or(line).trim_start_matches(['+', '-']);
        text += "\n";
    }
    (text, expected)
}

fn check(extension: &str, cases: &str) {
    let mut failures = Vec::new();
    for case in cases.split("=== ").skip(1) {
        for sign in ['+', '-'] {
            let (text, expected) = version(case, sign);
            assert_eq!(expected.len(), usize::from(sign == '+'), "{case}");
            let mut found = found_in(&format!("a.{extension}"), &text);
            found.retain(|&(_, code)| !matches!(code, "serial-kernels" | "copied-constant"));
            let title = case.lines().next().unwrap();
            failures.extend(
                (found != expected).then(|| format!("{title}: {found:?}, not {expected:?}")),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_fault_in_c_is_found_and_its_cure_is_clean() {
    check("c", include_str!("../data/c.txt"));
}

#[test]
fn each_fault_in_cpp_is_found_and_its_cure_is_clean() {
    check("cpp", include_str!("../data/cpp.txt"));
}

#[test]
fn each_fault_in_fortran_is_found_and_its_cure_is_clean() {
    check("f90", include_str!("../data/f90.txt"));
}

#[test]
fn a_fault_is_an_error_only_where_no_caller_could_prevent_it() {
    let severities = |name: &str, dialect| {
        let findings = lint(&stored(&format!("tests/reported/{name}")), dialect);
        findings.iter().map(|finding| finding.severity).collect::<Vec<_>>()
    };
    assert_eq!(severities("unmapped_pointer.c", Gcc), [Severity::Error]);
    assert_eq!(severities("unmapped_pointer.c", Nvhpc), []);
    assert_eq!(severities("short_section.c", Gcc), [Severity::Warning]);
}

#[test]
fn a_cause_in_another_file_is_named_and_only_seen_with_that_file() {
    let kernel = "void step(int n, double *a) {\n#pragma acc parallel loop present(a[0:n])\nfor (int i = 0; i < n; i++) a[i] = i;\n}\n";
    let caller = "double f(int n, double *a) {\nstep(n, a);\nreturn a[0];\n}\n";
    let files = [read("kernel.c", kernel), read("caller.c", caller)];
    let mut reader = ProgramReader::default();
    files.iter().for_each(|file| reader.add(file));
    let [finding] = &lint_in(&reader.finish(true), &files[1], Gcc)[..] else { panic!() };
    assert_eq!((finding.code, finding.line), (Code::StaleHost, 3));
    assert!(finding.message.ends_with("on line 3 of kernel.c"), "{}", finding.message);
    assert_eq!(lint(&files[1], Gcc), []);
}

#[test]
fn a_missing_wait_and_a_missing_copy_in_have_certain_cures() {
    for (name, old, new) in [
        (
            "async_delete.c",
            "#pragma acc exit data delete",
            "#pragma acc wait(3)\n#pragma acc exit data delete",
        ),
        ("async_host_use.cpp", "    return", "#pragma acc wait\n    return"),
        ("async_send.f90", "  call mpi_send", "  !$acc wait(1)\n  call mpi_send"),
        ("read_before_copy.c", "copyout(balance", "copy(balance"),
    ] {
        let text = String::from_utf8(stored(&format!("tests/reported/{name}")).bytes).unwrap();
        assert_eq!(fixed(name, &text), Some(text.replace(old, new)), "{name}");
    }
    let stale = stored("tests/reported/stale_host.f90");
    assert_eq!(fix(&stale, Gcc, &lint(&stale, Gcc)), None);
}

#[test]
fn a_constant_that_kernels_copies_back_is_named_with_its_call() {
    let messages = |argument: &str| {
        let text = format!(
            "program p\nreal :: u(9), x\ncall fill(u, {argument})\nend\nsubroutine fill(u, x)\nreal :: u(9), x\n!$acc kernels\nu = x\n!$acc end kernels\nend\n"
        );
        let findings = lint(&read("a.f90", &text), Gcc).into_iter();
        findings
            .filter(|it| it.code == Code::CopiedConstant)
            .map(|it| it.message)
            .collect::<Vec<_>>()
    };
    let expected = "`kernels` copies `x` back to the host, which crashes with the constant that it gets from line 3";
    assert_eq!(messages("-2.0 * 3"), [expected]);
    assert_eq!(messages("2.0 * x"), [""; 0]);
}

#[test]
fn a_race_is_only_a_note_where_this_build_never_runs_the_region_on_the_device() {
    let severity = |before: &str, clause: &str| {
        let text = format!(
            "subroutine s(a, n, there, other)\nreal :: a(n)\nlogical :: there, other\n{before}\n!$acc parallel loop {clause}\ndo i = 2, n\na(i) = a(i - 1)\nend do\nend\n"
        );
        let [finding] = &lint(&read("a.F90", &text), Gcc)[..] else { panic!("{text}") };
        finding.severity
    };
    let refusal = "#ifdef _OPENACC\nif (there) stop 'not ported'\n#endif";
    assert_eq!(severity(refusal, "if(there)"), Severity::Note);
    assert_eq!(severity("#ifdef _OPENACC\nstop\n#endif", ""), Severity::Note);
    assert_eq!(severity(refusal, ""), Severity::Error);
    let option = |refused: u32| {
        let text = format!(
            "subroutine s(a, n)\nreal :: a(n)\n#ifdef _OPENACC\nif (n == {refused}) stop\n#endif\nif (n == 9) then\n!$acc parallel loop\ndo i = 2, n\na(i) = a(i - 1)\nend do\nend if\nend\n"
        );
        lint(&read("a.F90", &text), Gcc)[0].severity
    };
    assert_eq!([option(9), option(8)], [Severity::Note, Severity::Error]);
    assert_eq!(severity(refusal, "if(other)"), Severity::Error);
    assert_eq!(severity(&format!("{refusal}\nthere = other"), "if(there)"), Severity::Error);
    assert_eq!(
        severity(&format!("if (other) then\n{refusal}\nend if"), "if(there)"),
        Severity::Error
    );
}
