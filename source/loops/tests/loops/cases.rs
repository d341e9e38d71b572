//! The bundled cases get the schedules of their references, and those give the same answers.

use std::path::Path;

use acctune_loops::{Dialect, Gangs, Level, Sizes, assess, plan};

use crate::support::{Planned, SIZES, planned, run, schedules, source};

fn case(name: &str) -> Planned {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benches/cases").join(name);
    planned(name, std::fs::read(path).unwrap())
}

#[test]
fn atax_sums_along_its_rows_with_the_lanes() {
    let case = case("atax/atax.c");
    assert_eq!(case.placements()[0], "i:gang j:vector");
    let text = case.sized(
        &["i:gang,worker j:vector"],
        Sizes { gangs: Gangs::PerTrip(1), workers: Some(16), vector: None },
    );
    assert!(
        text.starts_with(
            "        const int tuned_gangs_14 = (N + 15) / 16 < 65535 ? (N + 15) / 16 : 65535;\n\
             #pragma acc parallel loop gang worker num_gangs(tuned_gangs_14) num_workers(16)\n"
        ),
        "{text}"
    );
    assert!(
        text.contains("#pragma acc loop vector reduction(+:dot)\n            for (j"),
        "{text}"
    );
}

#[test]
fn dft_leaves_kernels_and_reduces_both_sums() {
    let text = case("dft/dft.c").text(&["bin:gang t:vector"]);
    assert!(text.starts_with("#pragma acc parallel copyin(signal[0:n]"), "{text}");
    assert!(text.contains("loop vector reduction(+:real, imaginary)"), "{text}");
}

#[test]
fn life_collapses_two_loops_as_written_and_never_three() {
    let case = case("life/life.c");
    let as_written = &case.plan.structures[0].parts[0].placements;
    assert_eq!(as_written.iter().map(|placement| placement.collapse).max(), Some(2));
    assert!(
        case.plan
            .refusals
            .iter()
            .any(|refusal| refusal.to_string().contains("do not nest tightly"))
    );
    assert_eq!(case.text(&["r*c:gang,worker,vector"]).matches("#pragma").count(), 1);
}

#[test]
fn nearest_is_searched_by_lanes_or_in_two_passes() {
    let case = case("nearest/nearest.f90");
    let once = case.text(&["p:gang m@21:vector,lanes256"]);
    assert_eq!(once.matches("gap = ").count(), 1);
    assert!(
        once.contains("vector_length(256)") && once.contains("do m = lane, points, 256"),
        "{once}"
    );
    let twice = case.text(&["p:gang m@21:vector,two-pass"]);
    assert!(
        twice.contains("reduction(min:best)") && twice.contains("reduction(min:best_at)"),
        "{twice}"
    );
    let narrow = case.text(&["p:gang m@21:vector,narrow"]);
    assert!(narrow.contains("do m = best_first, best_end - 1"), "{narrow}");
}

#[test]
fn turbulence_splits_off_its_recurrence_and_prints_the_same() {
    let case = case("turbulence/turbulence.f90");
    let text = case.sized(&["k*i:gang,vector", "i:gang,vector"], SIZES);
    assert!(text.contains("    do k = 2, max(nk, 1)\n      do i = 1, ni\n"), "{text}");
    let schedule = case.schedule(&["k*i:gang,vector", "i:gang,vector"], SIZES);
    let edits = case.plan.rewritten(&case.file, &schedule).edits(&case.file.regions[0]);
    let original = String::from_utf8(case.file.bytes.clone()).unwrap();
    let patched =
        String::from_utf8(acctune_source::apply_edits(&case.file.bytes, &edits).unwrap()).unwrap();
    let small = |program: &str| run("case.f90", program.replace("128*128", "130").as_bytes(), &[]);
    assert_eq!(small(&patched), small(&original));
}

#[test]
fn gcc_gets_no_tiles_and_no_constant_gang_count_beyond_16_bits() {
    let case = case("life/life.c");
    assert!(case.placements().iter().all(|name| !name.contains(",tile")));
    let gangs = |gangs| case.sized(&["r*c:gang,vector"], Sizes { gangs, ..Sizes::default() });
    assert!(gangs(Gangs::Fixed(70_000)).contains("num_gangs(65535)"));
    assert!(gangs(Gangs::PerTrip(1)).contains(" < 65535 ? "), "{}", gangs(Gangs::PerTrip(1)));
}

#[test]
fn a_case_with_a_line_missing_or_joined_is_still_planned_consistently() {
    for name in ["life/life.c", "dft/dft.c", "nearest/nearest.f90"] {
        let whole = case(name).file;
        let region = &whole.regions[0];
        for line in (region.line..=region.end_line).map(|line| whole.lines.span_of(line)) {
            for cut in [line.range(), line.end - 1..line.end] {
                let file =
                    source(name, [&whole.bytes[..cut.start], &whole.bytes[cut.end..]].concat());
                for n in 0..file.regions.len() {
                    let plan = plan(&file, n, Dialect::Gcc);
                    assert_eq!(assess(&file, n, Dialect::Gcc).level, plan.level);
                    assert_eq!(plan.structures.is_empty(), plan.level == Level::Profile);
                    assert!(
                        schedules(&plan)
                            .iter()
                            .all(|s| plan.rewritten(&file, s).text.ends_with(b"\n"))
                    );
                }
            }
        }
    }
}
