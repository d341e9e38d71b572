//! Damaged and oversized input. `PROPTEST_CASES` scales the seeded runs.

use acctune_source::{ObstacleKind, SourceFile, Span, limits};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::sketch::{obstacles, read};

const SAMPLES: &[(&str, &str)] = &[
    ("a.c", include_str!("../../../benches/cases/life/life.c")),
    ("a.f90", include_str!("../../../benches/cases/turbulence/turbulence.f90")),
    (
        "a.cpp",
        "#define AT(i, ...) a[i ## 1]\ntemplate <class T> struct S : B<T> { T *a; enum { N = 2 };\nT f(int n) {\n#pragma acc kernels copy(a[0:n])\n{ switch (n) { case 1: AT(n) = (T)1; break; default: n++; }\nif (n) do n--; while (n); else { auto &r = std::max<T>(n, 1); }\n}\n}\n};\n",
    ),
    (
        "a.F",
        "      SUBROUTINE S(A,N)\n      IMPLICIT REAL*8 (A-H)\n      COMMON /C/ B(9)\nC$ACC REGION DO PARALLEL,\nC$ACC& VECTOR(8)\n      DO 10 I=1,N\n#if X\n      IF (A(I)) 10,10,10\n#endif\n      SELECT CASE (I)\n      CASE (1:2)\n      CALL F(A(I),\n     1 'it''s')\n      END SELECT\n   10 CONTINUE\n      END\n",
    ),
];

const PIECES: &[&str] = &[
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "&",
    "&\n",
    "\\\n",
    "\n",
    "\r",
    "\t",
    "\"",
    "'",
    ",",
    ";",
    ":",
    "::",
    "=",
    "%",
    "<",
    "*",
    "/*",
    "//",
    "!",
    "é",
    "10 ",
    "\n#if 0\n",
    "\n#else\n",
    "\n#endif\n",
    "\n#define n (n, \n",
    "\n#define i\n",
    "\n#pragma acc loop\n",
    "\n#pragma acc parallel\n",
    "\n!$acc loop\n",
    "\n!$acc end parallel\n",
    "\n!$acc atomic capture\n",
    "\nend\n",
    "\nend do\n",
    "\nelse\n",
    "\ncontains\n",
    "\nblock\n",
    "\ntype t\n",
    "\ninterface g\n",
    " for ",
    " if ",
    " do ",
    " operator ",
    "_Pragma(",
];

fn assert_spans_fit(file: &SourceFile) {
    let whole = Span::new(0, file.bytes.len());
    for region in &file.regions {
        assert!(whole.contains(region.span) && region.line <= region.end_line, "{region:?}");
        region.walk(&mut |stmt| {
            assert!(stmt.span.start <= stmt.span.end && region.span.contains(stmt.span), "{stmt:?}")
        });
    }
    assert!(
        file.diagnostics.iter().all(|d| whole.contains(d.span) && d.line <= file.lines.count())
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_truncated_file_is_read_without_panic((name, text) in select(SAMPLES), cut: Index) {
        assert_spans_fit(&read(name, &text.as_bytes()[..cut.index(text.len())]));
    }

    #[test]
    fn a_mutated_file_is_read_without_panic(
        (name, text) in select(SAMPLES),
        changes in prop::collection::vec((any::<Index>(), 0..12_usize, select(PIECES)), 1..8),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        for (at, removed, piece) in changes {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), piece.bytes());
        }
        assert_spans_fit(&read(name, bytes));
    }
}

#[test]
fn a_statement_that_stops_short_stays_within_its_region() {
    for text in ["for (}", "a = 1,, b;\n}"] {
        assert_spans_fit(&read("a.c", format!("void f() {{\n#pragma acc serial\n{text}\n")));
    }
    assert_spans_fit(&read("a.f90", "x = 1\n!$acc serial\nif (x)\n10\n!$acc end serial\n"));
}

#[test]
fn an_unclosed_string_ends_within_its_line() {
    for last in ["C$ACC SERIAL IF('A", "C$ACC SERIAL\n      X = 'A"] {
        for end in ["", "\n", "\r\n"] {
            let file = read("a.f", format!("{last}{end}"));
            assert_spans_fit(&file);
            assert!(file.directives[0].span.end <= last.len());
        }
    }
}

#[test]
fn deep_nesting_is_refused_without_overflowing_the_stack() {
    let deep = 20 * limits::STATEMENT_DEPTH;
    let c = |inside: String| {
        read("a.c", format!("void f() {{\n#pragma acc serial\n{{\n{inside}\n}}\n}}\n"))
    };
    let fortran =
        |inside: String| read("a.f90", format!("!$acc serial\n{inside}\n!$acc end serial\nend\n"));
    for file in [
        c("{".repeat(deep) + &"}".repeat(deep)),
        c("for (i = 0; i < n; i++)\n".repeat(deep) + ";"),
        c("if (x) y = 1; else ".repeat(deep) + ";"),
        fortran("do i = 1, n\n".repeat(deep) + &"end do\n".repeat(deep)),
        fortran("if (x) then\n".to_owned() + &"else if (x) then\n".repeat(deep) + "end if"),
    ] {
        assert!(obstacles(&file.regions[0]).contains(&ObstacleKind::Malformed));
    }
    for value in [
        "(".repeat(deep) + "1" + &")".repeat(deep),
        "1 + ".repeat(deep) + "1",
        "- ".repeat(deep) + "1",
    ] {
        for file in [c(format!("x = {value};")), fortran(format!("x = {value}"))] {
            assert_eq!(obstacles(&file.regions[0]), [ObstacleKind::Unparsed]);
        }
    }
}

#[test]
fn macros_and_constants_that_explode_come_to_an_end() {
    let doubling: String = (1..30).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
    let file = read("a.c", format!("#define M0\n{doubling}M29\n"));
    assert!(file.diagnostics[0].message.contains("macros expand beyond"));
    let file = read(
        "a.f90",
        "integer, parameter :: a = b + b, b = a + a\n!$acc serial\nx = a\n!$acc end serial\nend\n",
    );
    assert_eq!(file.regions[0].symbols["a"].value, None);
}

#[test]
fn what_is_not_source_text_is_refused_with_the_cause() {
    let cause = |name: &str, bytes: Vec<u8>| {
        read(name, bytes).diagnostics.into_iter().find(|d| d.fatal).unwrap().message
    };
    assert!(cause("a.c", vec![b' '; limits::FILE_BYTES + 1]).contains("larger than 32 MiB"));
    assert!(cause("a.c", b"\xFF\xFEi\0".to_vec()).contains("UTF-16"));
    assert!(cause("a.c", b"\x7FELF\0".to_vec()).contains("not source text"));
    assert!(cause("a.c", b"int a;\rint b;\r".to_vec()).contains("carriage return"));
    assert!(cause("a.txt", Vec::new()).contains("which language"));
}
