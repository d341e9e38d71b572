use acctune_remarks::{Log, compare};

use crate::{NVHPC, PGI_OLD, PGI_PASTED};

fn changes(old: &str, new: &str) -> Vec<String> {
    let differences = compare(&Log::parse(old), &Log::parse(new));
    let of_kernels = differences.into_iter().filter(|d| d.old_id.is_some() || d.new_id.is_some());
    let side = |text: Option<String>| text.unwrap_or("-".into());
    let changes = of_kernels.flat_map(|difference| difference.changes);
    changes.map(|c| format!("{}: {} => {}", c.what, side(c.old), side(c.new))).collect()
}

#[test]
fn arrays_that_left_the_registers_show_though_lines_moved_and_indentation_is_lost() {
    assert_eq!(
        changes(PGI_OLD, PGI_PASTED),
        [
            "time a launch: 18000 us => 29000 us",
            "kept in registers: land, roughness => -",
            "accessed with a stride: - => state",
        ]
    );
}

#[test]
fn a_releases_new_wording_is_no_change() {
    let older = NVHPC
        .replace("NVIDIA GPU code", "Tesla code")
        .replace("Generating reduction(max:change)", "Max reduction generated for change")
        .replace(" [if not already present]", "");
    assert_eq!(compare(&Log::parse(&older), &Log::parse(NVHPC)), []);
}

#[test]
fn a_new_schedule_more_registers_and_a_lost_kernel_are_changes() {
    let newer = NVHPC
        .replace("24, #pragma acc loop vector(128)", "24, #pragma acc loop seq")
        .replace("Used 40", "Used 64")
        .replace("main:", "start:");
    assert_eq!(
        changes(NVHPC, &newer),
        [
            "registers: 40 => 64",
            "schedule: gang > vector(128) => gang > seq",
            "kernel: l_12 => -",
            "kernel: - => l_12",
        ]
    );
}
