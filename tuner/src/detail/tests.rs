//! From a made-up trace of a real program to the report's names.

use std::collections::BTreeMap;

use acctune_wire::{
    Cause, Charge, CopyTally, Detail, Directive, DirectiveKind, Place, Trace, Variable,
};

use super::*;

const SOURCE: &str = "\
double level[900], depth[900];
static inline __attribute__((always_inline)) void fetch(void)
{
#pragma acc update \\
    self(level, depth)
}
int main(int argc, char **argv)
{
    fetch();
    if (argc > 5) argv[0][0] = 0;
    fetch();
#pragma acc wait
    return 0;
}
";

/// The breakdown of a run in which each call into the runtime took 100 ns, and each `update` copied
/// both arrays.
fn breakdown_with(flag: &str) -> Breakdown {
    let folder = tempfile::tempdir().unwrap();
    let (root, binary) = (folder.path(), folder.path().join("app"));
    std::fs::write(root.join("tide.c"), SOURCE).unwrap();
    let flags = ["-O1", flag, "-fopenacc", "-foffload=disable", "tide.c", "-o", "app"];
    assert!(Command::new("gcc").args(flags).dir(root).run().unwrap().success());
    let code = Command::new("objdump").arg("-d").arg(&binary).run().unwrap();
    let code = code.stdout_text();
    let calls = code.lines().filter(|line| line.contains("<GOACC_") && line.ends_with("@plt>"));
    let (mut directives, mut detail) = (BTreeMap::new(), Detail::default());
    for (number, line) in (0..).zip(calls) {
        let address = u64::from_str_radix(line.split(':').next().unwrap().trim(), 16).unwrap();
        let (kind, maps) = if line.contains("update") {
            (DirectiveKind::Update, 2)
        } else {
            (DirectiveKind::Wait, 0)
        };
        let place = Place::Code { binary: binary.clone(), address };
        directives.insert(number, Directive { kind, place, maps });
        detail.charges.push(Charge { directive: Some(number), cause: Cause::Copy, time_ns: 100 });
        // C lists a clause's variables backwards, so `depth` is the first.
        detail.copies.extend((0..maps).map(|map| CopyTally {
            directive: Some(number),
            variable: Some(Variable::Mapped(map)),
            time_ns: 40 - u64::from(map),
            compared: 2,
            unchanged: if map == 0 { 2 } else { 1 },
            ..CopyTally::default()
        }));
    }
    let trace = Trace { directives, detail: Some(detail), ..Trace::default() };
    let seen = RunTrace { traces: vec![(None, trace)], ..RunTrace::default() };
    let sources = Sources::load(root, None, &["tide.c".into()], &[], None).unwrap();
    let mut legend = Legend::new(&seen, 0, &sources);
    legend.name_variables_of_binaries(copying(&seen), 1);
    breakdown::of(seen.of_rank(0), &legend).unwrap()
}

fn rows(breakdown: &Breakdown) -> Vec<(String, u64)> {
    breakdown.directives.iter().map(|it| (it.label(), it.times.total_ns())).collect()
}

#[test]
fn an_inlined_directive_is_one_row_at_its_first_line_and_its_variables_have_names() {
    let breakdown = breakdown_with("-g1");
    assert_eq!(rows(&breakdown), [("update tide.c:4".into(), 200), ("wait tide.c:12".into(), 100)]);
    let copies: Vec<_> = breakdown.copies.iter().map(|it| (it.label(), it.compared)).collect();
    assert_eq!(copies, [("depth", 4), ("level", 4)]);
    let notes = advice::on_updates(&breakdown);
    assert!(notes.len() == 1 && notes[0].message.contains("`depth`"), "{notes:?}");
    assert_eq!((breakdown.named_share(), notes[0].line), (1.0, Some(4)));
}

#[test]
fn without_line_information_a_directive_is_known_by_its_function_and_counts_as_unnamed() {
    let breakdown = breakdown_with("-g0");
    assert_eq!(rows(&breakdown), [("update in main".into(), 200), ("wait in main".into(), 100)]);
    assert_eq!((breakdown.copies[0].label(), breakdown.named_share()), ("#1", 0.0));
}
