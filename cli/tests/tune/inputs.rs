//! Several inputs in one run, and `verify`.

use acctune_results::{Outcome, Verdict};
use serde_json::Value;

use crate::user::{User, is_original, is_variant, names_in, note};

/// It takes a size, and fails for 0.
const SIZED: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    int n = atoi(words[count - 1]), a[64];
    if (n == 0) return 3;
#pragma acc parallel loop copyout(a[0:n])
    for (int i = 0; i < n; i++) a[i] = STEP * i;
    printf("last %d\n", a[n - 1]);
}
"#;

/// Every variant wins, and is wrong for a size of 13.
fn tuned(arguments: &[&str]) -> User {
    let (slow, varied) = (is_original("sized.c"), is_variant("sized.c"));
    let script =
        format!("{slow} && sleep 0.6\n{varied} && [ $1 = 13 ] && echo wrong\n./sized \"$@\"");
    let user = User::with([("sized.c", SIZED), ("run.sh", &script)]);
    let project = ["sized.c", "--flags", "-DSTEP=2", "--run", "sh run.sh"];
    user.tune(1, &[&project, arguments].concat()).exits(0);
    user
}

#[test]
fn an_input_on_which_the_original_fails_is_named_and_the_others_are_checked() {
    let report = tuned(&["--input", "0", "--input", "8", "--input", "-v 20"]).report();
    assert!(note(&report, "failed-input").unwrap().contains("`0` is left out"));
    assert_eq!(report.run.run_command, "sh run.sh 8");
    let [other] = &report.confirmation.unwrap().inputs[..] else {
        panic!("one other input is left")
    };
    assert_eq!((other.arguments.as_str(), other.outcome), ("-v 20", Outcome::Identical));
}

#[test]
fn a_winner_that_is_wrong_on_another_input_stays_out_of_the_patch() {
    let user = tuned(&["--input", "13", "--", "8"]);
    let report = user.report();
    assert!(note(&report, "unconfirmed").unwrap().contains("on the input `13`"));
    assert!(report.kernels[0].verdict != Verdict::Faster && user.patch().is_empty());
    user.acctune(&["verify", "--device", "host"]).exits(2).says("no patch to verify");
}

#[test]
fn inputs_come_from_the_configuration_too_and_all_may_not_fail() {
    let user = User::with([("sized.c", SIZED)]);
    user.acctune(&["init", "--flags", "-DSTEP=1", "--input", "0", "--input", "a 0"]).exits(0);
    user.tune(1, &[]).exits(1).says("`0` is left out").says("`a 0` is left out");
}

#[test]
fn verify_tries_the_patch_on_any_input_whether_or_not_it_is_applied() {
    let user = tuned(&["--", "8"]);
    let verify = |more: &[&str]| {
        let before = (user.files(), names_in(&user.out()));
        let said = user.acctune(&[&["verify", "--device", "host"], more].concat());
        assert_eq!((user.files(), names_in(&user.out())), before);
        said
    };
    verify(&[]).exits(0).says("On `8`: identical (1 number compared)");
    user.acctune(&["apply"]).exits(0);
    let said = verify(&["--json", "--input", "13", "--input", "0", "--input", "30"]).exits(1);
    let found: Value = serde_json::from_str(&said.says("`0` is left out").stdout).unwrap();
    let inputs = found["inputs"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(inputs.map(|input| &input["outcome"])), ["wrong", "identical"]);
    verify(&["--check", "true"]).exits(1).says("Not verified");
}
