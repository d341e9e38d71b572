//! Regions that are wrong as written are named and not tuned; their repaired forms are tuned.

use acctune_loops::{Dialect, Level, RaceKind, plan};

use crate::support::{c, planned};

#[test]
fn each_hazard_has_its_race() {
    for (name, kind) in [
        ("collapsed_recurrence.f90", RaceKind::CarriedDependence),
        ("missing_reduction.c", RaceKind::MissingReduction),
        ("private_outer_index.f90", RaceKind::HiddenValue),
        ("scalars_in_create.c", RaceKind::SharedScalar),
        ("shared_scratch.f90", RaceKind::SharedScratch),
        ("sibling_gang_loops.c", RaceKind::SiblingGangs),
    ] {
        let plan = planned(name, hazard(name)).plan;
        assert_eq!(
            (plan.race.map(|race| race.kind), plan.level),
            (Some(kind), Level::Profile),
            "{name}"
        );
        assert!(plan.structures.is_empty());
    }
}

fn hazard(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../lint/tests/hazards/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn a_sum_that_is_overwritten_never_gains_a_reduction() {
    let planned = planned("overwritten_sum.c", hazard("overwritten_sum.c"));
    assert!(!planned.placements().is_empty());
    for name in planned.placements() {
        assert!(!name.contains("j:") && !planned.text(&[name]).contains("reduction"), "{name}");
    }
}

#[test]
fn nvidia_s_compilers_infer_the_missing_reduction() {
    let planned = planned("missing_reduction.c", hazard("missing_reduction.c"));
    let plan = plan(&planned.file, 0, Dialect::Nvhpc);
    assert_eq!((plan.race, plan.level), (None, Level::Restructure));
}

#[test]
fn an_inner_sum_must_be_private_to_the_gang_loop() {
    let product = |clause: &str| {
        let inner = "#pragma acc loop vector reduction(+:t)\nfor (k = x[i]; k < x[i + 1]; k++)\nt += b[x[k]];";
        c(&format!(
            "#pragma acc parallel loop gang {clause}\nfor (i = 0; i < n; i++) {{\nt = 0;\n{inner}\na[i] = t;\n}}"
        ))
    };
    assert_eq!(product("").plan.race.map(|race| race.kind), Some(RaceKind::SharedReduction));
    assert!(
        product("private(t)")
            .text(&["i:gang,worker k:vector"])
            .contains("loop gang worker private(t)")
    );
}

#[test]
fn a_collision_that_a_condition_may_prevent_is_no_race() {
    for body in
        ["if (i % 2) a[i] = a[i - 1];", "a[0] = 1;", "for (k = x[i]; k < x[i + 1]; k++) a[k] += 1;"]
    {
        let plan = c(&format!("#pragma acc parallel loop\nfor (i = 0; i < n; i++)\n{body}")).plan;
        assert!(plan.race.is_none() && plan.level >= Level::Remap, "{body}");
    }
}

#[test]
fn gangs_inside_a_sequential_loop_have_no_barrier_either() {
    let race = |body: &str| {
        let plan = c(&format!("#pragma acc parallel\nfor (k = 0; k < n; k++) {{\n{body}\n}}")).plan;
        plan.race.map(|race| race.kind)
    };
    let sweep =
        |statement: &str| format!("#pragma acc loop\nfor (i = 0; i < n; i++)\n{statement}\n");
    assert_eq!(
        race(&(sweep("b[i] = a[i + 1];") + &sweep("a[i] = b[i];"))),
        Some(RaceKind::SiblingGangs)
    );
    assert_eq!(race(&sweep("a[i] += a[k];")), Some(RaceKind::SiblingGangs));
    assert_eq!(race(&(sweep("b[i] = a[i];") + &sweep("a[i] = b[i] + g[k][i];"))), None);
}
