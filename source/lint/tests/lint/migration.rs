use acctune_lint::migrate;

use crate::{read, stored};

fn migrated(name: &str, text: &str) -> (String, usize) {
    let migration = migrate(&read(name, text)).unwrap();
    let again = read(name, &migration.bytes);
    assert!(migrate(&again).is_none() && again.diagnostics.is_empty(), "{again:?}");
    (String::from_utf8(migration.bytes).unwrap(), migration.notes.len())
}

#[test]
fn only_the_directives_change() {
    let file = stored("tests/hazards/legacy_minimum.f90");
    let old = String::from_utf8(file.bytes.clone()).unwrap();
    let expected = old
        .replace("acc region", "acc kernels")
        .replace("end region", "end kernels")
        .replace("acc do parallel,", "acc loop gang,");
    let migration = migrate(&file).unwrap();
    assert_eq!(String::from_utf8(migration.bytes).unwrap(), expected);
    let [note] = &migration.notes[..] else { panic!("{:?}", migration.notes) };
    assert_eq!((migration.directives, note.line), (3, 15));
    assert!(note.message.starts_with("a fault is carried over: `smallest` never changes"));
}

#[test]
fn a_modern_file_needs_no_migration() {
    assert_eq!(migrate(&stored("tests/hazards/missing_wait.f90")), None);
}

#[test]
fn c_sections_become_lengths() {
    let around = |data: &str, update: &str, region: &str| {
        format!(
            "void f() {{\n#pragma acc {data}\n{{\n#pragma acc {update}\n#pragma acc {region} // why\nfor (i = 0; i < n; i++) a[i] = 0;\n}}\n}}\n"
        )
    };
    let old = around(
        "data region copy(a[0:n-1]), local(b[1:m][2:5])",
        "update host(a[0:3])",
        "region for parallel(4) unroll(2) vector(64)",
    );
    let new = around(
        "data copy(a[0:n]), create(b[1:m][2:4])",
        "update host(a[0:4])",
        "kernels loop gang(4) vector(64)",
    );
    assert_eq!(migrated("a.c", &old), (new, 1));
}

#[test]
fn case_and_line_ends_are_kept() {
    let around = |first: &str, region: &str, end: &str| {
        format!(
            "real a(9)\r\n!$ACC {first}\r\n!$ACC {region}\r\ndo i=1,9\r\nend do\r\n!$ACC END {end}\r\nend\r\n"
        )
    };
    let old = around("MIRROR(A)", "REGION DO KERNEL, HOST(4)", "REGION");
    assert_eq!(
        migrated("a.f90", &old),
        (around("DECLARE CREATE(A)", "KERNELS LOOP SEQ", "KERNELS LOOP"), 2)
    );
}

#[test]
fn update_clauses_become_directives() {
    let old = "subroutine s(a, b)\n  !$acc region updatein(a(1:2)) updateout(b)\n  b = a\n  !$acc end region\nend\n";
    let new = "subroutine s(a, b)\n  !$acc update device(a(1:2))\n  !$acc kernels\n  b = a\n  !$acc end kernels\n  !$acc update self(b)\nend\n";
    assert_eq!(migrated("a.f90", old), (new.into(), 2));
}

#[test]
fn a_full_fixed_form_line_is_continued() {
    let clause = format!("copy({})", "a".repeat(53));
    let old = format!("c$acc region {clause}\n      x = 1\nc$acc end region\n      end\n");
    let new =
        format!("c$acc kernels\nc$acc& {clause}\n      x = 1\nc$acc end kernels\n      end\n");
    assert_eq!(migrated("a.f", &old), (new, 1));
}

fn reported(name: &str) -> (String, String) {
    let migration = migrate(&stored(&format!("tests/reported/{name}"))).unwrap();
    let notes = migration.notes.iter().map(|note| format!("{}: {}\n", note.line, note.message));
    let text = String::from_utf8(migration.bytes).unwrap();
    (text.lines().skip(2).collect(), notes.collect())
}

#[test]
fn an_independent_loop_keeps_the_reduction_that_pgi_inferred() {
    assert!(reported("legacy_product.c").0.contains("vector(128) reduction(*:chance)"));
}

#[test]
fn an_update_of_openacc_data_is_left_alone() {
    assert!(reported("legacy_mixed.c").0.contains("update host(ask[0:n])"));
}

#[test]
fn each_level_is_left_on_one_loop_of_a_nest() {
    let around = |region: &str, outer: &str, inner: &str| {
        format!(
            "real a(9, 9)\n!$acc {region}\n!$acc {outer}\ndo j = 1, 9\n!$acc {inner}\ndo i = 1, 9\na(i, j) = 0\nend do\nend do\n!$acc end {region}\nend\n"
        )
    };
    let old = around("region", "do parallel, vector(8)", "do parallel, vector(32)");
    assert_eq!(migrated("a.f90", &old), (around("kernels", "loop gang", "loop vector(32)"), 2));
    let old = around("parallel", "do parallel(4)", "do independent seq");
    assert_eq!(migrated("a.f90", &old), (around("parallel", "loop gang", "loop seq"), 1));
}

#[test]
fn a_fault_in_the_data_clauses_is_noted() {
    let notes = reported("legacy_read_copyout.f90").1;
    assert!(notes.starts_with("12: a fault is carried over: the device reads `store`"), "{notes}");
    let notes = reported("legacy_short_section.c").1;
    assert!(notes.contains("elements of `mile` beyond the section"), "{notes}");
}
