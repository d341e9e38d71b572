use std::fs::{self, Permissions};
use std::ops::Range;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use acctune_results::apply::{ApplyError, Change, Links, Parser, Plan, choose, project_root};
use acctune_results::*;
use tempfile::{TempDir, tempdir};

use crate::made_up::{self, FILE, ROWS, ROWS_TUNED, SCALE, SCALE_TUNED, source};

/// A project in a folder of its own, with room beside it for what is outside.
struct Project {
    outside: TempDir,
    root: PathBuf,
    report: Report,
}

impl Project {
    fn new(text: &str) -> Self {
        let outside = tempdir().unwrap();
        let root = outside.path().canonicalize().unwrap().join("project");
        fs::create_dir_all(root.join("src")).unwrap();
        fs::write(root.join(FILE), text).unwrap();
        Self { outside, root, report: made_up::report() }
    }

    fn plan(&self, kernels: &[&str], variant: Option<&str>) -> Result<Plan, ApplyError> {
        let kernels: Vec<String> = kernels.iter().map(|&name| name.into()).collect();
        Plan::new(&self.report, &self.root, &choose(&self.report, &kernels, variant)?)
    }

    fn apply(&self, kernels: &[&str], variant: Option<&str>) -> Vec<Change> {
        let plan = self.plan(kernels, variant).unwrap();
        plan.commit().unwrap();
        plan.changes
    }

    /// The message, once it is seen that nothing changed.
    fn refusal(&self, kernels: &[&str], variant: Option<&str>) -> String {
        let before = self.text();
        let error = self.plan(kernels, variant).and_then(|plan| plan.commit()).unwrap_err();
        assert_eq!(self.text(), before);
        error.to_string()
    }

    fn text(&self) -> String {
        fs::read_to_string(self.root.join(FILE)).unwrap()
    }
}

#[test]
fn the_best_variants_go_in_once_and_the_baseline_undoes_them() {
    let project = Project::new(&source(ROWS, SCALE));
    fs::set_permissions(project.root.join(FILE), Permissions::from_mode(0o750)).unwrap();
    let changes = project.apply(&[], None);
    assert!(changes.iter().all(|c| !c.moved && !c.already_applied && c.warnings.is_empty()));
    assert_eq!(project.text(), source(ROWS_TUNED, SCALE_TUNED));
    assert!(project.apply(&[], None).iter().all(|change| change.already_applied));
    project.apply(&[], Some(BASELINE));
    assert_eq!(project.text(), source(ROWS, SCALE));
    assert_eq!(fs::metadata(project.root.join(FILE)).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(project.root.join("src")).unwrap().count(), 1);
}

#[test]
fn a_chosen_variant_changes_only_its_kernel_and_names_its_toolchain() {
    let project = Project::new(&source(ROWS, SCALE));
    let changes = project.apply(&[], Some("rows-j-12.4-32"));
    assert_eq!(project.text(), source(ROWS_TUNED, SCALE));
    assert!(changes[0].warnings.concat().contains("needs CUDA 12.4, at most 32 registers"));
}

#[test]
fn a_region_that_only_moved_is_found() {
    let project = Project::new(&format!("// New.\n{}", source(SCALE, ROWS)));
    assert!(project.apply(&[], None).iter().all(|change| change.moved));
    assert_eq!(project.text(), format!("// New.\n{}", source(SCALE_TUNED, ROWS_TUNED)));
}

#[test]
fn converted_line_ends_are_kept() {
    let project = Project::new(&source(ROWS, SCALE).replace('\n', "\r\n"));
    project.apply(&[], None);
    assert_eq!(project.text(), source(ROWS_TUNED, SCALE_TUNED).replace('\n', "\r\n"));
}

#[test]
fn one_edited_region_stops_them_all() {
    let project = Project::new(&source(ROWS, &SCALE.replace("sqrtf", "cbrtf")));
    assert!(project.refusal(&[], None).contains("l_10 in src/solver.c has changed"));
    project.apply(&["l_5"], None);
    assert!(project.text().contains(ROWS_TUNED));
}

#[test]
fn a_twin_is_never_taken_for_the_tuned_region() {
    let file = source(SCALE, SCALE);
    let twin = |text: &str| {
        let mut project = Project::new(text);
        let mut table = LineTable::new(file.as_bytes(), 9);
        table.intern(SCALE.as_bytes());
        let tuned = &mut project.report.kernels[1].text;
        (tuned.first_line, tuned.copies) = (9, table.text().copies.clone());
        project
    };
    let moved = twin(&format!("\n\n\n\n{file}"));
    moved.apply(&["l_10"], None);
    assert_eq!(moved.text(), format!("\n\n\n\n{}", source(SCALE, SCALE_TUNED)));
    let edited = twin(&source(SCALE, &SCALE.replace("sqrtf", "cbrtf")));
    assert!(edited.refusal(&["l_10"], None).contains("unclear which was tuned"));
}

#[test]
fn variants_that_failed_or_do_not_exist_are_refused() {
    let mut project = Project::new(&source(ROWS, SCALE));
    assert!(project.refusal(&[], Some("racy")).contains("its outcome is `wrong`"));
    assert!(project.refusal(&[], Some("nope")).contains("no variant `nope`"));
    assert!(project.refusal(&["l_10"], Some("rows-j")).contains("no variant `rows-j`"));
    project.report.kernels[1].variants[1].id = "rows-j".into();
    assert!(project.refusal(&[], Some("rows-j")).contains("several kernels"));
    project.report.confirmation.as_mut().unwrap().outcome = Outcome::Wrong;
    assert!(project.refusal(&[], None).contains("failed its check"));
}

#[test]
fn a_read_only_second_file_stops_the_first_too() {
    let mut project = Project::new(&source(ROWS, SCALE));
    fs::write(project.root.join("z.c"), SCALE).unwrap();
    fs::set_permissions(project.root.join("z.c"), Permissions::from_mode(0o444)).unwrap();
    project.report.kernels[1].file = "z.c".into();
    assert!(project.refusal(&[], None).contains("z.c is read-only"));
}

#[test]
fn an_edit_between_plan_and_commit_is_kept() {
    let project = Project::new(&source(ROWS, SCALE));
    let plan = project.plan(&[], None).unwrap();
    fs::write(project.root.join(FILE), "edited").unwrap();
    assert!(matches!(plan.commit(), Err(ApplyError::Changed(_))));
    assert_eq!(project.text(), "edited");
}

#[test]
fn nothing_outside_the_project_or_other_than_source_is_written() {
    let mut project = Project::new(&source(ROWS, SCALE));
    let victim = project.outside.path().join("victim.c");
    fs::write(&victim, SCALE).unwrap();
    fs::write(project.root.join("Makefile"), SCALE).unwrap();
    symlink(&victim, project.root.join("link.c")).unwrap();
    symlink(project.outside.path(), project.root.join("up")).unwrap();
    symlink("Makefile", project.root.join("make.c")).unwrap();
    for file in
        ["../victim.c", victim.to_str().unwrap(), "link.c", "up/victim.c", "Makefile", "make.c"]
    {
        project.report.kernels[1].file = file.into();
        assert!(project.refusal(&[], None).contains("left alone"), "{file}");
        assert_eq!(fs::read_to_string(project.root.join(file)).unwrap(), SCALE);
    }
}

#[test]
fn a_link_within_the_project_stays_a_link() {
    let mut project = Project::new(&source(ROWS, SCALE));
    symlink(FILE, project.root.join("link.c")).unwrap();
    project.report.kernels[1].file = "link.c".into();
    project.apply(&[], None);
    assert_eq!(project.text(), source(ROWS_TUNED, SCALE_TUNED));
    assert!(project.root.join("link.c").is_symlink());
}

#[test]
fn a_root_elsewhere_is_believed_only_of_a_folder_made_here() {
    let (project, elsewhere) = (Project::new(&source(ROWS, SCALE)), tempdir().unwrap());
    let (own, foreign) = (project.root.join("own"), project.root.join("foreign"));
    Journal::create(&own).unwrap().append(&made_up::events()).unwrap();
    fs::create_dir(&foreign).unwrap();
    for entry in fs::read_dir(&own).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), foreign.join(entry.file_name())).unwrap();
    }
    let root = |report: &Path, current: &Path| project_root(&project.report, report, current);
    assert_eq!(root(&own, elsewhere.path()).unwrap(), project.root);
    assert!(root(&foreign, elsewhere.path()).unwrap_err().to_string().contains("--root"));
    assert_eq!(root(&foreign, project.outside.path()).unwrap(), project.root);
    assert_eq!(root(elsewhere.path(), &project.root).unwrap(), project.root);
}

#[test]
fn a_link_out_of_the_project_is_followed_only_on_request() {
    struct Text;
    impl Parser for Text {
        fn migrate(&self, _: &Path, _: &[u8]) -> Option<Vec<u8>> {
            None
        }
        fn misplaced(&self, _: &Path, _: &[u8], _: &Kernel, _: Range<u32>) -> Option<String> {
            None
        }
    }
    let project = Project::new(&source(ROWS, SCALE));
    let shared = project.outside.path().join("shared.c");
    fs::rename(project.root.join(FILE), &shared).unwrap();
    symlink(&shared, project.root.join(FILE)).unwrap();
    assert!(project.refusal(&[], None).contains("--follow-links"));
    let choices = choose(&project.report, &[], None).unwrap();
    let plan = Plan::parsing(&project.report, &project.root, &choices, Links::Anywhere, &Text);
    plan.unwrap().commit().unwrap();
    assert_eq!(fs::read_to_string(shared).unwrap(), source(ROWS_TUNED, SCALE_TUNED));
    assert!(project.root.join(FILE).is_symlink());
}

#[test]
fn a_change_that_the_patch_left_out_can_still_be_written() {
    let mut project = Project::new(&source(ROWS, SCALE));
    let mut changes = project.report.changes();
    let last = changes.last_mut().unwrap();
    last.kept = false;
    let kernel = &mut project.report.kernels[last.kernel.unwrap()];
    (kernel.verdict, kernel.best) = (Verdict::AlreadyBest, kernel.baseline.clone());
    project.report.confirmation.as_mut().unwrap().changes = changes;
    assert_eq!(project.apply(&[], None).len(), 1);
    let left_out = apply::choose_left_out(&project.report);
    Plan::new(&project.report, &project.root, &left_out).unwrap().commit().unwrap();
    assert_eq!(project.text(), source(ROWS_TUNED, SCALE_TUNED));
}
