//! An outside program, written against release 0.1.0. It names every field and every signature on
//! purpose: a change that stops this file from compiling breaks such programs too.

use std::fs;
use std::path::{Path, PathBuf};

use acctune_lint::{Finding, Migration};
use acctune_loops::{Assessment, Dialect, Level, Plan};
use acctune_results::apply::{self, ApplyError, Choice};
use acctune_results::{DeviceKind, Event, Mode, Objective, Outcome, Report, Status};
use acctune_source::{LoadError, ParseOptions, SelectError, SourceFile};
use acctune_spaces::Spec;
use acctune_toolchain::{Project, ProjectOptions};
use acctune_tuner::{
    Budget, Caches, Controls, Error, Observer, Planted, Ran, RunOptions, SearchOptions,
};

type Reported = Result<Report, Error>;
type Tune = fn(&Project, &RunOptions, &SearchOptions, &Controls, Observer) -> Reported;
type RunWith = fn(&Report, &[String], &[u8], bool) -> Result<Ran, Error>;
type PlanApply = fn(&Report, &Path, &[Choice]) -> Result<apply::Plan, ApplyError>;
type Choose = fn(&Report, &[String], Option<&str>) -> Result<Vec<Choice>, ApplyError>;
type Load = fn(&Path, &[PathBuf], &ParseOptions) -> Result<Vec<SourceFile>, LoadError>;
type Select = fn(&[SourceFile], &str) -> Result<(usize, usize), SelectError>;

const RESOLVE: fn(&ProjectOptions, &Path) -> acctune_toolchain::Result<Project> = Project::resolve;
const TUNE: Tune = acctune_tuner::tune;
const PROFILE: fn(&Project, &RunOptions, Observer) -> Reported = acctune_tuner::profile;
const _: fn(&Project, &RunOptions, Caches, Observer) -> Reported = acctune_tuner::profile_with;
const _: fn(&[String], &RunOptions, Observer) -> Reported = acctune_tuner::profile_program;
const _: fn(&[String], &RunOptions, Caches, Observer) -> Reported =
    acctune_tuner::profile_program_with;
const _: RunWith = acctune_tuner::run_with;
const _: fn(&'static [u8]) -> Result<Vec<Planted>, Error> = acctune_tuner::self_test;
const PLAN_APPLY: PlanApply = acctune_tuner::plan_apply;
const CHOOSE: Choose = apply::choose;
const LOAD_SOURCES: Load = acctune_source::load;
const PARSE: fn(&Path, Vec<u8>, &ParseOptions) -> SourceFile = acctune_source::parse;
const SELECT: Select = acctune_source::select;
const ASSESS: fn(&SourceFile, usize, Dialect) -> Assessment = acctune_loops::assess;
const PLAN: fn(&SourceFile, usize, Dialect) -> Plan = acctune_loops::plan;
const LINT: fn(&SourceFile, Dialect) -> Vec<Finding> = acctune_lint::lint;
const MIGRATE: fn(&SourceFile) -> Option<Migration> = acctune_lint::migrate;
const LOAD_REPORT: fn(&Path) -> Result<Report, acctune_results::Error> = Report::load;
const SUMMARY: fn(&Report) -> String = acctune_results::summary;
const PROFILE_TABLE: fn(&Report) -> String = acctune_results::profile_table;

const PROGRAM: &str = r#"#include <stdio.h>
static int a[8][8];
int main(void) {
#pragma acc parallel loop copyout(a)
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            a[i][j] = 3 * i + 5 * j;
    printf("last %d\n", a[7][7]);
}
"#;

fn project_in(root: &Path) -> (Project, RunOptions) {
    fs::write(root.join("fill.c"), PROGRAM).unwrap();
    let options = ProjectOptions {
        paths: vec!["fill.c".into()],
        build: None,
        run: None,
        compiler: None,
        flags: None,
        tolerance: None,
        check: None,
        args: Vec::new(),
        out: None,
    };
    let run = RunOptions {
        device: DeviceKind::Host,
        out: root.join("out"),
        counters: false,
        compare_host: false,
        rank: 0,
        jobs: 1,
        slurm: None,
        agent: &[],
    };
    (RESOLVE(&options, root).unwrap(), run)
}

#[test]
fn a_program_tunes_reads_the_report_and_applies_a_variant() {
    let root = tempfile::tempdir().unwrap();
    let (project, run) = project_in(root.path());
    let search = SearchOptions {
        kernels: vec!["l_4".into()],
        budget: Some(Budget::Variants(1)),
        strategy: "random".into(),
        seed: 1,
        spec: Spec::load(Path::new("quick")).unwrap(),
        objectives: vec![Objective::Time],
        earlier: None,
        fresh: false,
        replay: true,
    };
    let report = TUNE(&project, &run, &search, &Controls::default(), &|_: &Event| {}).unwrap();
    assert_eq!(LOAD_REPORT(&run.out).unwrap(), report);
    let variant = &report.kernels[0].variants[1];
    assert_eq!((report.status, variant.outcome), (Status::Done, Outcome::Identical));
    assert!(SUMMARY(&report).contains("l_4"));

    let choices = CHOOSE(&report, &[], Some(&variant.id)).unwrap();
    PLAN_APPLY(&report, root.path(), &choices).unwrap().commit().unwrap();
    assert_ne!(fs::read_to_string(root.path().join("fill.c")).unwrap(), PROGRAM);
}

#[test]
fn a_program_profiles() {
    let root = tempfile::tempdir().unwrap();
    let (project, run) = project_in(root.path());
    let report = PROFILE(&project, &run, &|_: &Event| {}).unwrap();
    assert_eq!((report.run.mode, report.kernels[0].id.as_str()), (Mode::Profile, "l_4"));
    assert!(PROFILE_TABLE(&report).contains("l_4"));
}

#[test]
fn a_program_lists_and_lints() {
    let (root, options) = (tempfile::tempdir().unwrap(), ParseOptions::default());
    project_in(root.path());
    let files = LOAD_SOURCES(root.path(), &[root.path().join("fill.c")], &options).unwrap();
    assert_eq!(SELECT(&files, "main").unwrap(), (0, 0));
    assert_eq!(files[0].regions[0].id(), "l_4");
    assert!(ASSESS(&files[0], 0, Dialect::Gcc).level >= Level::Remap);
    assert!(!PLAN(&files[0], 0, Dialect::Nvhpc).structures.is_empty());
    assert!(MIGRATE(&files[0]).is_none());

    let racy = PROGRAM.replace("a[i][j] = 3", "a[i + 1][j] = a[i][j] + 3");
    let findings = LINT(&PARSE(Path::new("racy.c"), racy.into(), &options), Dialect::Gcc);
    let error = findings.iter().find(|it| it.severity == acctune_lint::Severity::Error).unwrap();
    assert!((4..=7).contains(&error.line) && !error.message.is_empty());
}
