//! The patches of `lint --fix`.

use acctune_lint::{fix, lint};
use acctune_loops::Dialect::Gcc;

use crate::{read, stored};

/// The fixed text, in which lint must find nothing more to fix.
pub fn fixed(name: &str, text: impl AsRef<[u8]>) -> Option<String> {
    let file = read(name, text);
    let bytes = fix(&file, Gcc, &lint(&file, Gcc))?.bytes;
    let left = lint(&read(name, &bytes), Gcc);
    assert!(left.iter().all(|finding| finding.fix.is_empty()), "{left:?}");
    Some(String::from_utf8(bytes).unwrap())
}

#[test]
fn a_sum_gets_its_reduction_on_every_level() {
    let with = |clause: &str| {
        format!(
            "double f(int n) {{\r\ndouble s = 0;\r\n#pragma acc parallel loop gang{clause} // sum\r\nfor (int i = 0; i < n; i++)\r\n#pragma acc loop vector{clause}\r\nfor (int j = 0; j < n; j++) s += i * j;\r\nreturn s;\r\n}}\r\n"
        )
    };
    assert_eq!(fixed("a.c", with("")), Some(with(" reduction(+:s)")));
}

#[test]
fn a_clause_that_would_pass_the_last_column_gets_a_line_of_its_own() {
    let full = format!("C$ACC PARALLEL LOOP COPYIN({})", "A".repeat(40));
    let with = |more: &str| {
        format!(
            "{full}{more}\n      DO I = 1, 9\n      S = S * I\n      END DO\n      PRINT *, S\n      END\n"
        )
    };
    assert_eq!(fixed("a.f", with("")), Some(with("\nC$ACC& REDUCTION(*:s)")));
}

#[test]
fn the_stored_faults_with_a_certain_cure_get_it() {
    for (path, old, new) in [
        ("reported/shared_scratch_array.f90", "copyout(rise)", "copyout(rise) private(inflow)"),
        ("hazards/private_outer_index.f90", "private(row, col)", "private(col)"),
    ] {
        let text = String::from_utf8(stored(&format!("tests/{path}")).bytes).unwrap();
        assert_eq!(fixed(path, &text), Some(text.replace(old, new)), "{path}");
    }
}

#[test]
fn an_array_that_is_needed_later_or_set_in_part_is_not_made_private_unasked() {
    let with = |set: &str, after: &str| {
        let nest = format!("do i = 1, n\n{set} = a(i)\na(i) = w(1) + w(2)\nend do");
        fixed(
            "a.f90",
            format!(
                "subroutine s(n, a)\nreal a(n), w(2)\n!$acc parallel loop\n{nest}\n{after}\nend\n"
            ),
        )
    };
    assert!(with("w(:)", "").is_some_and(|text| text.contains("loop private(w)")));
    assert_eq!((with("w(:)", "print *, w"), with("w(1)", "")), (None, None));
}

#[test]
fn a_bare_end_gets_its_loop() {
    let with = |end: &str| {
        format!(
            "real a(9)\n!$ACC PARALLEL LOOP\ndo i = 1, 9\na(i) = 0\nend do\n!$ACC END {end}\nend\n"
        )
    };
    assert_eq!(fixed("a.f90", with("PARALLEL")), Some(with("PARALLEL LOOP")));
}
