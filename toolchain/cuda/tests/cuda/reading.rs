use acctune_cuda::{entries, has_mutable_globals};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::tools::{PROGRAM, objects};

#[test]
fn each_kernel_has_the_line_of_its_directive() {
    let mut found: Vec<_> = objects().into_iter().flat_map(entries).collect();
    found.sort_by(|a, b| a.name.cmp(&b.name));
    let directives = (1..).zip(PROGRAM.lines()).filter(|(_, line)| line.contains("acc parallel"));
    let expected: Vec<_> = directives
        .enumerate()
        .map(|(ordinal, (line, _))| (format!("main$_omp_fn${ordinal}"), "program.c".into(), line))
        .collect();
    assert_eq!(expected.len(), 5);
    assert_eq!(found.into_iter().map(|e| (e.name, e.file, e.line)).collect::<Vec<_>>(), expected);
}

#[test]
fn a_kernel_without_line_information_has_no_place() {
    let found =
        entries(".version 7.0\n.entry k (.param .u64 %a);\n.entry k (.param .u64 %a)\n{\nret;\n}");
    let [kernel] = &found[..] else { panic!("{found:?}") };
    assert_eq!((&*kernel.name, &*kernel.file, kernel.line), ("k", "", 0));
}

#[test]
fn only_the_users_variables_count_as_mutable() {
    let objects = objects();
    assert!(objects.len() > 10, "the program should pull in libm and printf");
    let mutable: Vec<_> = objects.into_iter().filter(|ptx| has_mutable_globals(ptx)).collect();
    assert_eq!(mutable.len(), 1);
    assert!(mutable[0].contains("totals"));
    let from_gcc_13_on =
        ".file 1 \"<dummy>\"\n.visible .global .align 8 .u64 _impure_data[2] = {0};";
    assert!(!has_mutable_globals(from_gcc_13_on));
    assert!(!has_mutable_globals(".const .u32 c[1] = {1};\n.extern .global .u32 x[1];"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_can_be_read(text in r#"(\.entry|\.func|\.global|\.loc|\.file|ret;|/\*|[ \n{}();="/%:é1k.]){0,40}"#) {
        prop_assert!(entries(&text).len() <= text.matches(".entry").count());
        prop_assert!(!has_mutable_globals(&text) || text.contains(".global"));
    }
}
