//! Changes that span several regions, from tuning to applying and undoing them.

use acctune_results::{Report, Verdict};

use crate::user::{Files, User, is_original};

/// The first two regions can be fused, and the third reads their neighbours.
const STEPS: &str = "\
#include <stdio.h>
static double a[1000], b[1000], c[1000];

int main(void)
{
#pragma acc parallel loop
    for (int i = 0; i < 1000; i++)
        a[i] = i % 7;
#pragma acc parallel loop
    for (int k = 0; k < 1000; k++)
        b[k] = 2 * a[k];
#pragma acc parallel loop
    for (int i = 1; i < 999; i++)
        c[i] = b[i - 1] * b[i + 1];
    printf(\"%.1f %.1f %.1f\\n\", a[10], b[500], c[998] + c[3]);
    return 0;
}
";

/// Tunes with a run that is slow as written, and still slow until some schedule is changed.
fn tuned(arguments: &[&str]) -> (User, Files, Report) {
    let user = User::with([("steps.c", STEPS)]);
    let run = format!(
        "{} && sleep 2; grep -q 'gang\\|vector\\|worker' steps.c || sleep 0.7; ./steps",
        is_original("steps.c")
    );
    let build = ["--build", "gcc -O1 -fopenacc steps.c -o steps", "--run", &run];
    let written = user.files();
    user.tune(2, &[&build, arguments].concat()).exits(0);
    let report = user.report();
    (user, written, report)
}

fn regions(user: &User) -> usize {
    String::from_utf8_lossy(&user.files()[std::path::Path::new("steps.c")])
        .matches("acc parallel")
        .count()
}

#[test]
fn a_site_that_gains_on_one_input_and_loses_on_another_is_left_out() {
    // The first input is slow as written, and the second once the regions are fused.
    let script =
        "case $1-$(grep -c 'acc parallel' steps.c) in first-3 | second-2) sleep 1 ;; esac; ./steps";
    let user = User::with([("steps.c", STEPS), ("run.sh", script)]);
    let project = ["--build", "gcc -O1 -fopenacc steps.c -o steps", "--run", "sh run.sh"];
    user.tune(1, &[&project[..], &["--all", "--input", "first", "--input", "second"]].concat())
        .exits(0);
    let report = user.report();
    let site = report.sites.iter().find(|site| site.id == "fusion_6").unwrap();
    assert_eq!((&site.best, site.reason.as_str()), (&None, "it makes the input `second` slower"));
}

#[test]
fn fused_regions_are_tuned_as_one_and_applied_and_undone_together() {
    let (user, written, report) = tuned(&["--all"]);
    let site = report.sites.iter().find(|site| site.id == "fusion_6").unwrap();
    assert_eq!(site.verdict, Verdict::Faster, "{site:?}");
    let ids: Vec<_> = report.kernels.iter().map(|kernel| kernel.id.as_str()).collect();
    assert_eq!(ids, ["l_6", "l_9", "l_12"]);
    assert_eq!(report.kernels[1].revised.as_ref().unwrap().fused_into, Some(0));
    assert_eq!(report.kernels[0].verdict, Verdict::Faster, "{}", report.kernels[0].reason);

    let patched = user.apply_both_ways();
    assert_eq!(regions(&user), 2);
    user.acctune(&["apply"]).exits(0).says("Nothing to change");
    user.acctune(&["apply", "--variant", "baseline"]).exits(0);
    assert_eq!(user.files(), written);

    user.acctune(&["apply", "--kernel", "l_9"]).exits(0).says("fusion_6");
    assert_eq!(regions(&user), 2);
    user.acctune(&["apply", "--variant", "fusion_6:baseline"]).exits(0);
    assert_eq!(user.files(), written);

    user.acctune(&["apply", "--comments", "--keep-original"]).exits(0).says("-DACCTUNE");
    let code = |flags: &str, file: &str| user.shell(&format!("gcc -fopenacc -E -P {flags} {file}"));
    let (on, off) = (code("-DACCTUNE", "steps.c"), code("", "steps.c"));
    let comments = user.shell("grep -c 'acctune: .* as fast on the CPU with GCC' steps.c");
    assert_eq!(comments.trim(), report.confirmation.as_ref().unwrap().changes.len().to_string());
    user.acctune(&["apply"]).exits(0).says("Nothing to change");
    user.acctune(&["apply", "--variant", "baseline"]).exits(0);
    assert_eq!(user.files(), written);
    assert_eq!(off, code("", "steps.c"));
    user.restore(&patched);
    assert_eq!(on, code("", "steps.c"));

    let moved = |text: &[u8]| {
        [b"// moved\r\n", String::from_utf8_lossy(text).replace('\n', "\r\n").as_bytes()].concat()
    };
    user.write("steps.c", moved(STEPS.as_bytes()));
    user.acctune(&["apply"]).exits(0);
    assert_eq!(
        Vec::from_iter(user.files().into_values()),
        [moved(patched.values().next().unwrap())]
    );

    let edited = String::from_utf8_lossy(patched.values().next().unwrap()).replace("% 7", "% 9");
    user.write("steps.c", &edited);
    user.acctune(&["apply", "--variant", "baseline"]).exits(2).says("changed since it was tuned");
    assert_eq!(Vec::from_iter(user.files().into_values()), [edited.into_bytes()]);
}

#[test]
fn a_named_region_is_joined_only_with_neighbours_that_are_named_too() {
    let fused = |report: &Report| {
        report.kernels.iter().flat_map(|it| &it.revised).any(|it| it.fused_into.is_some())
    };
    assert!(!fused(&tuned(&["--kernel", "l_6"]).2));
    assert!(fused(&tuned(&["--kernel", "l_6", "--kernel", "l_9"]).2));
}

#[test]
fn a_transformation_can_be_left_out() {
    let (_, _, report) = tuned(&["--all", "--without", "fusion"]);
    assert!(report.sites.iter().all(|site| site.transformation != "fusion"));
}
