//! `acctune variants` and `acctune simulate`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use acctune_results::{BASELINE, Kernel, Report, SCHEMA_VERSION, Variant};
use serde_json::{Value, json};
use tempfile::TempDir;

const ATAX: &str = include_str!("../../benches/cases/atax/atax.c");

const SMOOTH: &str = "\
void smooth(int n, int m, float (*restrict a)[512])
{
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        for (int k = 1; k < m; k++)
            a[i][k] = 0.5f * a[i][k - 1] + a[i][k] * a[i][k];
}
";

const NINETY_SIX: &str = r#"version = 1
structure = "as-written"
placement = ["i:gang,vector", "i:gang j:vector", "i:gang,worker j:vector"]
num_gangs = [132, 264, 528, 1056, 2048, 4096]
num_workers = [2, 4]
vector_length = [32, 64, 128, 256]
"#;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Stdout and stderr of a command that must exit with `status`.
fn run(folder: &TempDir, arguments: &str, status: i32) -> (String, String) {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_acctune"));
    let assert = command.current_dir(folder).args(arguments.split(' ')).assert().code(status);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (text(&assert.get_output().stdout), text(&assert.get_output().stderr))
}

fn json_of(folder: &TempDir, arguments: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("{arguments} --json"), 0).0).unwrap()
}

fn emitted(folder: &Path) -> Vec<String> {
    let read = |entry: fs::DirEntry| fs::read_to_string(entry.path().join("atax.c")).unwrap();
    fs::read_dir(folder).unwrap().flatten().map(read).collect()
}

#[test]
fn emit_writes_every_rewrite_once_and_changes_only_the_region() {
    let folder = folder(&[("atax.c", ATAX), ("96.toml", NINETY_SIX)]);
    let listing = json_of(&folder, "variants --kernel l_14 atax.c --space 96.toml --emit out");
    assert_eq!((&listing["space_size"], &listing["shown"]), (&json!(96), &json!("all")));
    let files = emitted(&folder.path().join("out"));
    assert_eq!(files.iter().collect::<HashSet<_>>().len(), 96);
    let before = &ATAX[..ATAX.find("#pragma acc parallel").unwrap()];
    let after = &ATAX[ATAX.rfind("\n#pragma acc parallel").unwrap()..];
    assert!(files.iter().all(|file| file.starts_with(before) && file.ends_with(after)));
    for variant in listing["variants"].as_array().unwrap() {
        let text =
            fs::read_to_string(folder.path().join(variant["path"].as_str().unwrap())).unwrap();
        assert!(
            text.contains(&format!("num_gangs({})", variant["schedule"]["num_gangs"])),
            "{variant}"
        );
    }
    assert_eq!(fs::read_to_string(folder.path().join("atax.c")).unwrap(), ATAX);
}

#[test]
fn a_sample_follows_its_seed() {
    let folder = folder(&[("atax.c", ATAX)]);
    let sample =
        |seed: u32| json_of(&folder, &format!("variants -k l_14 atax.c --sample 7 --seed {seed}"));
    let first = sample(1);
    assert!(first["space_size"].as_u64().unwrap() > 2000);
    assert_eq!(first["variants"].as_array().unwrap().len(), 7);
    assert_eq!(first, sample(1));
    assert_ne!(first["variants"], sample(2)["variants"]);
}

#[test]
fn emit_can_be_repeated_but_replaces_nothing() {
    let folder = folder(&[("atax.c", ATAX)]);
    let command = "variants -k l_14 atax.c --sample 3 --emit out";
    let listing = json_of(&folder, command);
    assert!(run(&folder, command, 0).0.contains("Wrote 3 variants under out"));
    let edited = folder.path().join(listing["variants"][1]["path"].as_str().unwrap());
    fs::write(&edited, "my notes").unwrap();
    assert!(run(&folder, command, 2).1.contains("exists with other contents"));
    assert_eq!(fs::read_to_string(edited).unwrap(), "my notes");
}

#[test]
fn a_huge_space_is_refused_whole_and_can_be_sampled() {
    let space = "version = 1\nnum_gangs = { from = 1, to = 1_000_000_000 }";
    let folder = folder(&[("atax.c", ATAX), ("huge.toml", space)]);
    let command = "variants -k l_14 atax.c --space huge.toml --emit out";
    assert!(run(&folder, command, 2).1.contains("--sample"));
    assert!(!folder.path().join("out").exists());
    run(&folder, &format!("{command} --sample 4"), 0);
    assert_eq!(emitted(&folder.path().join("out")).len(), 4);
}

#[test]
fn a_refusal_shows_both_accesses() {
    let folder = folder(&[("smooth.c", SMOOTH)]);
    let (text, _) = run(&folder, "variants smooth.c", 0);
    assert!(
        text.contains("line 6 writes a[i][k]\n") && text.contains("line 6 reads a[i][k - 1]\n"),
        "{text}"
    );
    assert!(!text.contains("k:vector"), "{text}");
}

#[test]
fn a_region_that_is_wrong_as_written_has_no_variants() {
    let racing = SMOOTH.replace("parallel loop", "parallel loop collapse(2)");
    let folder = folder(&[("smooth.c", &racing)]);
    assert!(run(&folder, "variants smooth.c --emit out", 0).0.contains("wrong as written"));
    assert!(!folder.path().join("out").exists());
}

#[test]
fn bad_input_to_variants_names_the_cause() {
    let folder = folder(&[
        ("atax.c", ATAX),
        ("plain.c", "int main(void) { return 0; }\n"),
        ("typo.toml", "version = 1\nvector_lenght = 32\n"),
        ("none.toml", "version = 1\n[kernel.l_14]\nplacement = 'q:*'\n"),
    ]);
    for (arguments, expected) in [
        ("atax.c", "give --kernel one of l_14, l_22"),
        ("atax.c -k l_3", "l_22"),
        ("plain.c", "holds no OpenACC compute region"),
        ("absent.c", "cannot read absent.c"),
        ("typo.toml", "which language"),
        ("atax.c -k l_14 --space typo.toml", "typo.toml:2:1: unknown key `vector_lenght`"),
        ("atax.c -k l_14 --space none.toml", "\"i:gang j:vector\""),
        ("atax.c -k l_14 --sample 1 --emit plain.c", "give --emit a folder"),
    ] {
        let (stdout, stderr) = run(&folder, &format!("variants {arguments}"), 2);
        assert!(stdout.is_empty() && stderr.contains(expected), "{arguments}: {stderr}");
    }
    run(&folder, "variants atax.c -k l_22 --space none.toml", 0);
}

/// Forty sizes, of which 17 is the fastest.
fn t4() -> String {
    let entry = |size: u32| {
        let time = 2.0 + f64::from(size.abs_diff(17));
        json!({ "configuration": { "size": size }, "invalidity": "correct", "measurements": [{ "name": "time", "value": time }] })
    };
    json!({ "results": (1..=40).map(entry).collect::<Vec<_>>() }).to_string()
}

#[test]
fn simulate_spends_its_budget_and_no_more() {
    let folder = folder(&[("space.json", &t4())]);
    let fields = |budget: &str| {
        let result = json_of(
            &folder,
            &format!("simulate space.json --strategy exhaustive --budget {budget}"),
        );
        ["evaluations", "best_time", "optimum_time"].map(|field| result[field].as_f64().unwrap())
    };
    assert_eq!(fields("10"), [10.0, 9.0, 2.0]);
    assert_eq!(fields("10%"), [4.0, 15.0, 2.0]);
    assert_eq!(fields("1000"), [40.0, 2.0, 2.0]);
}

#[test]
fn several_seeds_give_the_median_search() {
    let folder = folder(&[("space.json", &t4())]);
    let command = "simulate space.json --strategy random --budget 2";
    let result = json_of(&folder, &format!("{command} --seed 3 --seeds 5"));
    let alone =
        |seed| json_of(&folder, &format!("{command} --seed {seed}"))["best_time"].as_f64().unwrap();
    let mut times: Vec<_> = (3..8).map(alone).collect();
    times.sort_by(f64::total_cmp);
    assert!(times[0] < times[4]);
    assert_eq!(result["best_time"], json!(times[2]));
}

#[test]
fn a_report_is_searched_with_its_source_or_else_as_a_table() {
    let folder = folder(&[("atax.c", ATAX), ("96.toml", NINETY_SIX)]);
    let listing = json_of(&folder, "variants -k l_14 atax.c --space 96.toml");
    let baseline = Variant { id: BASELINE.into(), time_ns: Some(1), ..Variant::default() };
    let variants =
        listing["variants"].as_array().unwrap().iter().zip(500..).map(|(variant, time)| Variant {
            id: variant["id"].as_str().unwrap().into(),
            schedule: serde_json::from_value(variant["schedule"].clone()).unwrap(),
            time_ns: Some(time),
            ..Variant::default()
        });
    let kernel = Kernel {
        id: "l_14".into(),
        file: "atax.c".into(),
        line: 14,
        end_line: 20,
        variants: std::iter::once(baseline.clone()).chain(variants).collect(),
        best: baseline.clone(),
        baseline,
        ..Kernel::default()
    };
    let report =
        Report { schema_version: SCHEMA_VERSION, kernels: vec![kernel], ..Report::default() };
    report.save(folder.path()).unwrap();

    let searched = |flags: &str| {
        let result = json_of(&folder, &format!("simulate report.json --budget 3{flags}"));
        assert_eq!((&result["space_size"], &result["optimum_time"]), (&json!(96), &json!(500.0)));
        result["kind"].clone()
    };
    assert_eq!(searched(""), "kernel");
    fs::rename(folder.path().join("atax.c"), folder.path().join("moved.c")).unwrap();
    assert_eq!(searched(""), "kernel_table");
    assert_eq!(searched(" --kernel l_14 --source moved.c"), "kernel");
}

#[test]
fn bad_input_to_simulate_names_the_cause() {
    let folder = folder(&[("space.json", &t4()), ("other.json", "{}")]);
    for (arguments, expected) in [
        ("absent.json", "cannot simulate on absent.json"),
        ("other.json", "neither a T4 results file nor an acctune report"),
        ("space.json --budget 0", "at least 1"),
        ("space.json --strategy genetic", "use one of guided, exhaustive"),
        ("space.json --kernel l_3", "leave out --kernel"),
    ] {
        let (stdout, stderr) = run(&folder, &format!("simulate {arguments}"), 2);
        assert!(stdout.is_empty() && stderr.contains(expected), "{arguments}: {stderr}");
    }
}

const CHAIN: &str = include_str!("../../benches/programs/chain/chain.f90");

#[test]
fn sites_are_listed_explained_and_written() {
    let folder = folder(&[("chain.f90", CHAIN)]);
    let fusion = |arguments: &str| {
        let sites = json_of(&folder, arguments)["sites"].as_array().unwrap().clone();
        sites.into_iter().find(|site| site["transformation"] == "fusion").unwrap()
    };
    assert_eq!(fusion("list")["kernels"].as_array().unwrap().len(), 7);
    assert!(run(&folder, "list", 0).0.contains("fusion_17 at chain.f90:17 (l_17 l_21"));
    let (text, _) = run(&folder, "variants chain.f90 -k l_29", 0);
    assert!(
        text.contains("`u(i - 1)` is read on line 19 and `u(i)` is written on line 31"),
        "{text}"
    );

    let regions = |site: Value| {
        let path = folder.path().join(site["candidates"][0]["path"].as_str().unwrap());
        fs::read_to_string(path).unwrap().matches("parallel loop").count()
    };
    assert_eq!(regions(fusion("variants chain.f90 --sites --emit all")), 2);
    assert_eq!(regions(fusion("variants chain.f90 -k l_29 -k l_33 --emit two")), 6);
}
