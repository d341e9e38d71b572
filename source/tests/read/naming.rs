use acctune_source::{SelectError, SourceFile, select};

use crate::sketch::read;

fn files() -> Vec<SourceFile> {
    let nest = "#pragma acc parallel loop\nfor (i = 0; i < n; i++)\n  a[i] = 0;\n";
    let serial = "!$acc serial\nx = 1\n!$acc end serial\n";
    vec![
        read(
            "src/a.c",
            format!("void f() {{\n{nest}{nest}}}\nint main() {{\n{nest}#if 0\n{nest}#endif\n}}\n"),
        ),
        read(
            "b.f90",
            format!(
                "module m\ncontains\nsubroutine s\n{serial}end subroutine\nend module\nprogram p\n{}{serial}end\n",
                "\n".repeat(20)
            ),
        ),
        read("c.cpp", format!("{}void Stream<T>::dot() {{\n{nest}}}\n", "\n".repeat(40))),
    ]
}

#[test]
fn every_form_of_name_finds_its_region() {
    let files = files();
    for (name, expected) in [
        ("l_2", (0, 0)),
        ("_7", (0, 1)),
        ("l_4", (1, 0)),
        ("a.c:4", (0, 0)),
        ("/home/me/src/a.c:6", (0, 1)),
        ("main", (0, 2)),
        ("S", (1, 0)),
        ("Stream::dot", (2, 0)),
        ("f$_omp_fn$1", (0, 1)),
        ("__m_MOD_s$_omp_fn$0", (1, 0)),
        ("MAIN__$_omp_fn$0", (1, 1)),
        ("_ZN6StreamIdE3dotEv$_omp_fn$0", (2, 0)),
        ("main_11_gpu", (0, 2)),
        ("f_4_gpu__red", (0, 0)),
        ("m_s_4_gpu", (1, 0)),
        ("_ZN6StreamIdE10dot_42_gpuEv", (2, 0)),
    ] {
        assert_eq!(select(&files, name), Ok(expected), "{name}");
    }
}

#[test]
fn an_ambiguous_or_unknown_name_lists_the_candidates() {
    let files = files();
    assert_eq!(
        select(&files, "f").unwrap_err().to_string(),
        "`f` could mean several kernels; name one by its FILE:LINE:\n  l_2  src/a.c:2  in f\n  l_5  src/a.c:5  in f"
    );
    for name in ["l_99", "other/a.c:2", "g", "f$_omp_fn$2"] {
        assert!(
            matches!(select(&files, name), Err(SelectError::Unknown { candidates, .. }) if candidates.len() == 6),
            "{name}"
        );
    }
    assert!(matches!(
        select(&files, "l_14"),
        Err(SelectError::Inactive { condition_line: 13, .. })
    ));
}
