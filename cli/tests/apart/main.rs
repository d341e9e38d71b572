//! Correct programs that were once offered a wrong change, run where the device has its own memory.
//!
//! Each is given a size. Those in `regions/` are checked with a sample of the variants of their one region,
//! and the others with every candidate of their sites. Each folder in `files/` and `flags/` is one program,
//! compiled in the order of its names; acctune is not shown a file that is named `0_library`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use acctune_generator::apart;
use acctune_loops::Dialect;
use acctune_process::Command;
use acctune_sites::{Revision, TRANSFORMATIONS};
use acctune_source::ParseOptions;

const SIZES: [&str; 4] = ["0", "1", "2", "7"];
const OPENACC: &[&str] = &["-fopenacc", "-foffload=disable"];
const DEADLINE: Duration = Duration::from_secs(300);

#[test]
fn every_candidate_of_a_site_is_right() {
    check("sites", &["--sites"], &[]);
}

#[test]
fn a_program_with_no_safe_change_is_offered_none() {
    assert_eq!(checked_changes(&programs_in("refused"), &["--sites"], &[]), 0);
}

#[test]
fn every_candidate_is_right_beside_openmp() {
    check("threads", &["--sites"], &["-fopenmp"]);
}

#[test]
fn every_candidate_is_right_beside_mpi() {
    let mpi = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/apart/mpi");
    let flags = ["-I", mpi, &format!("{mpi}/mpi.c")];
    check("messages", &["--sites"], &flags);
    assert_eq!(checked_changes(&programs_in("pending"), &["--sites"], &flags), 0);
}

#[test]
fn every_variant_of_a_region_is_right() {
    check("regions", &["--sample", "16", "--seed", "1"], &[]);
}

#[test]
fn every_candidate_is_right_across_files() {
    let bench = Bench::new();
    let programs = programs_in("files");
    let (mut wrong, mut checked) = (Vec::new(), 0);
    for program in &programs {
        let (count, are_right) = bench.check_files(program, &[]);
        wrong.extend(program.file_name().filter(|_| !are_right));
        checked += count;
    }
    assert!(wrong.is_empty(), "{wrong:?}");
    assert!(checked * 2 >= programs.len(), "only {checked} changes were offered");
}

/// Each folder is named after the flag.
#[test]
fn every_candidate_is_right_under_a_flag_that_changes_the_language() {
    let bench = Bench::new();
    let mut checked = 0;
    for program in programs_in("flags") {
        let flag = format!("-{}", program.file_name().unwrap().display());
        let (count, are_right) = bench.check_files(&program, &[&flag]);
        assert!(are_right, "{flag}");
        checked += count;
    }
    assert!(checked > 0);
}

fn programs_in(folder: &str) -> Vec<PathBuf> {
    entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/apart").join(folder))
}

fn check(folder: &str, selection: &[&str], flags: &[&str]) {
    let programs = programs_in(folder);
    let checked = checked_changes(&programs, selection, flags);
    assert!(checked >= programs.len(), "only {checked} changes were offered");
}

/// Asserts that all are right, and counts them.
fn checked_changes(programs: &[PathBuf], selection: &[&str], flags: &[&str]) -> usize {
    let with_openacc = &[flags, OPENACC].concat();
    let bench = Bench::new();
    let (mut wrong, mut checked) = (BTreeSet::new(), 0);
    for program in programs {
        let name = program.file_name().unwrap();
        let expected = bench.outputs(&[program], flags);
        // GCC's runtime stops some programs at size 0 as they are written.
        let as_written = bench.outputs(&[program], with_openacc);
        let sizes = || (0..SIZES.len()).filter(|&at| as_written[at] == expected[at]);
        assert!(expected.iter().all(Option::is_some) && sizes().count() >= 3, "{name:?}");

        let out = bench.folder.path().join(name);
        let acctune = Command::new(env!("CARGO_BIN_EXE_acctune")).arg("variants").arg(program);
        let emitted = acctune.args(selection).arg("--emit").arg(&out).deadline(DEADLINE).run();
        assert!(emitted.unwrap().success(), "{name:?}");
        for change in entries(&out).iter().filter(|it| !it.to_string_lossy().contains("launches_"))
        {
            let found = bench.outputs(&[&change.join(name)], with_openacc);
            wrong.extend(sizes().any(|at| found[at] != expected[at]).then_some(name));
            checked += 1;
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
    checked
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let all: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    all.into_iter().collect()
}

struct Bench {
    folder: tempfile::TempDir,
    stand_in: PathBuf,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { stand_in: apart::build(folder.path()).unwrap(), folder }
    }

    /// How many candidates a folder's program has, and whether all are right.
    fn check_files(&self, folder: &Path, flags: &[&str]) -> (usize, bool) {
        let names: Vec<PathBuf> =
            entries(folder).iter().map(|it| it.file_name().unwrap().into()).collect();
        let is_header = |name: &Path| name.extension().is_some_and(|it| it == "h");
        let words: Vec<String> = flags.iter().map(ToString::to_string).collect();
        let files = acctune_source::load(folder, &names, &ParseOptions::from_flags(&words));
        let mut revision = Revision::new(files.unwrap(), Dialect::Gcc);
        let is_unseen = |name: &Path| is_header(name) || name.file_stem().unwrap() == "0_library";
        revision.uncompiled = (0..names.len()).filter(|&at| is_unseen(&names[at])).collect();
        let sources: Vec<_> = names.iter().filter(|it| !is_header(it)).collect();
        let outputs = |revision: &Revision, more: &[&str]| {
            for file in revision.each_file() {
                fs::write(self.folder.path().join(&file.path), &file.bytes).unwrap();
            }
            self.outputs(&sources, &[flags, more].concat())
        };
        let expected = outputs(&revision, &[]);
        assert!(expected.iter().all(Option::is_some), "{folder:?}");
        assert_eq!(outputs(&revision, OPENACC), expected, "{folder:?}");

        let kinds = TRANSFORMATIONS.iter().filter(|it| it.name() != "launches");
        let offers = kinds.flat_map(|it| it.offers(&revision));
        let changed: Vec<_> =
            offers.flat_map(|it| it.candidates).map(|it| revision.revise([&it]).unwrap()).collect();
        (changed.len(), changed.iter().all(|it| outputs(it, OPENACC) == expected))
    }

    /// What the program prints at each size, if it builds and ends well.
    fn outputs(&self, sources: &[&PathBuf], flags: &[&str]) -> [Option<String>; SIZES.len()] {
        let all_are = |extension| sources.iter().all(|it| it.extension().unwrap() == extension);
        let compiler = match (all_are("c"), all_are("cpp")) {
            (true, _) => "gcc",
            (_, true) => "g++",
            _ => "gfortran",
        };
        let build = Command::new(compiler).dir(self.folder.path()).args(flags).args(sources);
        let built = build.args(["-O1", "-o", "app"]).deadline(DEADLINE).run().unwrap().success();
        SIZES.map(|size| {
            let app = Command::new(self.folder.path().join("app")).arg(size).deadline(DEADLINE);
            let ran = built.then(|| apart::on_it(app, &self.stand_in).run().unwrap())?;
            ran.success().then(|| ran.stdout_text().into_owned())
        })
    }
}
