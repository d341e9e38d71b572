//! A second front end reads the Fortran that each transformation writes. GCC accepts some text that
//! other compilers do not, and a patch must build under them too.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

const FLANG: &str = "flang-new-19";
const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/flang");

/// One size of each kind, and the longest expression for a count of gangs.
const SPACE: &str = "version = 1\npreset = 'thorough'\nnum_gangs = ['trip']\nnum_workers = [4]\nvector_length = [32]";

/// The words by which variants' names show the transformations of regions.
const WRITTEN: &str = "collapse expand flag jam keep lanes load loops narrow nests parallel pieces private reduce \
                       scalar search sink split swap test tile tiles two unroll";

fn variants(file: &str, options: &str, folder: &Path) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_acctune"));
    command.arg("variants").arg(Path::new(HERE).join(file)).args(options.split(' '));
    let done = command.args(["--json", "--emit", "."]).current_dir(folder).assert().success();
    serde_json::from_slice(&done.get_output().stdout).unwrap()
}

/// What flang has against a file.
fn complaint(file: &Path) -> Option<String> {
    let mut flang = Command::new(FLANG);
    flang.args(["-fopenacc", "-fsyntax-only"]).arg(file).current_dir(file.parent().unwrap());
    let output = flang.output().expect("scripts/setup installs flang");
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn emitted(folder: &Path, name: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path().join(name));
    files.filter(|file| file.exists()).collect()
}

#[test]
fn flang_refuses_a_clause_that_names_an_undeclared_variable() {
    let folder = tempfile::tempdir().unwrap();
    let (file, text) = (folder.path().join("bad.f90"), include_str!("sites.f90"));
    fs::write(&file, text).unwrap();
    assert_eq!(complaint(&file), None);
    fs::write(&file, text.replace("copyin(a)", "copyin(nothing)")).unwrap();
    assert!(complaint(&file).is_some());
}

#[test]
fn flang_accepts_what_each_transformation_of_a_region_writes() {
    let lines = include_str!("kernels.f90").lines().zip(1..);
    let starts =
        |line: &str| ["!$acc parallel", "!$acc kernels"].iter().any(|it| line.contains(it));
    let (mut seen, mut complaints) = (BTreeSet::new(), Vec::new());
    for (_, line) in lines.filter(|(text, _)| starts(text)) {
        let mut here = BTreeSet::new();
        for dialect in ["gcc", "nvhpc"] {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("space.toml"), SPACE).unwrap();
            let options =
                format!("-k l_{line} --dialect {dialect} --space space.toml --sample 400");
            for variant in
                variants("kernels.f90", &options, folder.path())["variants"].as_array().unwrap()
            {
                let names =
                    variant["schedule"].as_object().unwrap().values().filter_map(Value::as_str);
                // A placement shows a collapse by `*`, and a swap by the order of its loops.
                let signs = [("*", "collapse"), ("i*j", "swap")].into_iter();
                let signs =
                    signs.filter(|(sign, _)| variant["schedule"].to_string().contains(sign));
                let words = names.flat_map(|name| name.split(|c: char| !c.is_ascii_alphabetic()));
                let words: BTreeSet<String> = words
                    .chain(signs.map(|it| it.1))
                    .filter(|word| word.len() > 2)
                    .map(Into::into)
                    .collect();
                let file = folder.path().join(variant["id"].as_str().unwrap()).join("kernels.f90");
                if file.exists() && !words.is_subset(&here) {
                    here.extend(words);
                    complaints.extend(complaint(&file).map(|said| format!("{variant}\n{said}")));
                }
            }
        }
        seen.extend(here);
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    let missing: Vec<_> = WRITTEN.split(' ').filter(|word| !seen.contains(*word)).collect();
    assert!(missing.is_empty(), "no region got {missing:?}, only {seen:?}");
}

#[test]
fn flang_accepts_what_each_transformation_of_a_site_writes() {
    let folder = tempfile::tempdir().unwrap();
    let listed = variants("sites.f90", "--sites", folder.path()).to_string();
    // `constants` writes only C and C++.
    for name in acctune_tuner::transformation_names().filter(|name| *name != "constants") {
        assert!(
            listed.contains(&format!("{name}_")),
            "sites.f90 needs a site for {name}: {listed}"
        );
    }
    let files = emitted(folder.path(), "sites.f90");
    assert!(files.len() >= acctune_tuner::transformation_names().count());
    assert_eq!(Vec::from_iter(files.iter().filter_map(|file| complaint(file))), [""; 0]);
}
