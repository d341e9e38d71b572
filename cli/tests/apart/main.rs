//! Correct programs that were once offered a wrong change, run where the device has its own memory.
//!
//! Each takes a size. Those in `sites/` are checked with every candidate of their sites, and those in
//! `regions/` with a sample of the variants of their one region. Those in `threads/` are like the first,
//! and also use OpenMP.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use acctune_generator::apart;
use acctune_process::Command;

const SIZES: [&str; 4] = ["0", "1", "2", "7"];
const OPENACC: &[&str] = &["-fopenacc", "-foffload=disable"];
const DEADLINE: Duration = Duration::from_secs(300);

#[test]
fn every_candidate_of_a_site_is_right() {
    check("sites", &["--sites"], &[]);
}

#[test]
fn every_candidate_is_right_beside_openmp() {
    check("threads", &["--sites"], &["-fopenmp"]);
}

#[test]
fn every_variant_of_a_region_is_right() {
    check("regions", &["--sample", "16", "--seed", "1"], &[]);
}

fn check(folder: &str, selection: &[&str], flags: &[&str]) {
    let with_openacc = &[flags, OPENACC].concat();
    let scratch = tempfile::tempdir().unwrap();
    let bench = Bench { folder: scratch.path(), stand_in: apart::build(scratch.path()).unwrap() };
    let programs = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/apart").join(folder));
    let (mut wrong, mut checked) = (BTreeSet::new(), 0);
    for program in &programs {
        let name = program.file_name().unwrap();
        let expected = bench.outputs(program, flags);
        // GCC's runtime stops some programs at size 0 as they are written.
        let as_written = bench.outputs(program, with_openacc);
        let sizes = || (0..SIZES.len()).filter(|&at| as_written[at] == expected[at]);
        assert!(expected.iter().all(Option::is_some) && sizes().count() >= 3, "{name:?}");

        let out = scratch.path().join(name);
        let acctune = Command::new(env!("CARGO_BIN_EXE_acctune")).arg("variants").arg(program);
        let emitted = acctune.args(selection).arg("--emit").arg(&out).deadline(DEADLINE).run();
        assert!(emitted.unwrap().success(), "{name:?}");
        for change in entries(&out).iter().filter(|it| !it.to_string_lossy().contains("launches_"))
        {
            let found = bench.outputs(&change.join(name), with_openacc);
            wrong.extend(sizes().any(|at| found[at] != expected[at]).then_some(name));
            checked += 1;
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
    assert!(checked >= programs.len(), "only {checked} changes were offered");
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

struct Bench<'a> {
    folder: &'a Path,
    stand_in: PathBuf,
}

impl Bench<'_> {
    /// What the program prints at each size, if it builds and ends well.
    fn outputs(&self, source: &Path, flags: &[&str]) -> [Option<String>; SIZES.len()] {
        let compiler = match source.extension().and_then(|it| it.to_str()) {
            Some("c") => "gcc",
            Some("cpp") => "g++",
            _ => "gfortran",
        };
        let build = Command::new(compiler).dir(self.folder).args(flags).arg(source);
        let built = build.args(["-O1", "-o", "app"]).deadline(DEADLINE).run().unwrap().success();
        SIZES.map(|size| {
            let app = Command::new(self.folder.join("app")).arg(size).deadline(DEADLINE);
            let ran = built.then(|| apart::on_it(app, &self.stand_in).run().unwrap())?;
            ran.success().then(|| ran.stdout_text().into_owned())
        })
    }
}
