//! Lends `apply` a parser, set up as the run's compiler was.

use std::cell::{OnceCell, RefCell, RefMut};
use std::ops::Range;
use std::path::{Path, PathBuf};

use acctune_results::apply::{ApplyError, Choice, Links, Manner, Parser, Plan};
use acctune_results::{Kernel, Report};
use acctune_source::{ParseOptions, Project, Region, SourceFile, SourceTree};

use crate::sources::NEARBY;

/// The changes that put `choices` into the sources under `root`, migrated as the run did its copy.
pub fn plan_apply(report: &Report, root: &Path, choices: &[Choice]) -> Result<Plan, ApplyError> {
    plan_apply_with(report, root, choices, Links::WithinRoot)
}

pub fn plan_apply_with(
    report: &Report,
    root: &Path,
    choices: &[Choice],
    manner: impl Into<Manner>,
) -> Result<Plan, ApplyError> {
    let parser = AsBuilt { report, root, project: OnceCell::new(), last: RefCell::default() };
    Plan::parsing(report, root, choices, manner, &parser)
}

struct AsBuilt<'a> {
    report: &'a Report,
    root: &'a Path,
    project: OnceCell<Project>,
    /// A file's kernels are asked about one after another.
    last: RefCell<Option<(PathBuf, SourceFile)>>,
}

impl AsBuilt<'_> {
    fn parsed(&self, path: &Path, text: &[u8]) -> RefMut<'_, SourceFile> {
        RefMut::map(self.last.borrow_mut(), |last| {
            last.take_if(|(parsed, file)| parsed != path || file.bytes != text);
            &mut last.get_or_insert_with(|| (path.to_owned(), self.parse(path, text))).1
        })
    }

    fn parse(&self, path: &Path, text: &[u8]) -> SourceFile {
        let project = self.project.get_or_init(|| {
            let (run, root) = (&self.report.run, self.root);
            let driver =
                acctune_toolchain::Family::of_title(&run.compiler).map_or("cc", |it| it.c_driver());
            let flags: Vec<_> = [driver.to_owned()].into_iter().chain(run.flags.clone()).collect();
            let mut options = ParseOptions::from_flags(&flags);
            options.include_dirs.iter_mut().for_each(|folder| *folder = root.join(&*folder));
            let depth = run.build_command.is_none().then_some(NEARBY);
            Project::new(SourceTree::scan_to_depth(&[root.to_owned()], depth, &options), &options)
        });
        project.parse(path, text.to_vec())
    }
}

impl Parser for AsBuilt<'_> {
    fn migrate(&self, path: &Path, text: &[u8]) -> Option<Vec<u8>> {
        Some(acctune_lint::migrate(&self.parse(path, text))?.bytes)
    }

    fn misplaced(
        &self,
        path: &Path,
        text: &[u8],
        kernel: &Kernel,
        lines: Range<u32>,
    ) -> Option<String> {
        misplaced(&self.parsed(path, text), &kernel.function, lines)
    }

    fn declaration_line(&self, path: &Path, text: &[u8], lines: Range<u32>) -> Option<u32> {
        let own = |file: &SourceFile| {
            let region = file.regions.iter().find(|region| lines.contains(&region.line))?;
            Some(file.line_of(region.declaration_point?))
        };
        let file = self.parsed(path, text);
        own(&file).or_else(|| {
            let region = file.inactive_regions.iter().find(|it| lines.contains(&it.line))?;
            own(&file.with_macro(region.wanted_macro.as_ref()?))
        })
    }
}

/// Why the region on `lines` is not live code of the routine that it was tuned in.
fn misplaced(file: &SourceFile, routine: &str, lines: Range<u32>) -> Option<String> {
    let routine_of = |region: &Region| region.function.as_ref().map(|it| it.name.clone());
    if let Some(region) = file.regions.iter().find(|region| lines.contains(&region.line)) {
        let now = routine_of(region).filter(|now| !routine.is_empty() && now != routine)?;
        return Some(format!(
            "in `{now}` and not in `{routine}`, where its names may mean otherwise"
        ));
    }
    let Some(region) = file.inactive_regions.iter().find(|region| lines.contains(&region.line))
    else {
        return Some("outside any code that is compiled, as in a comment".into());
    };
    // A report holds one file's macros, and this file may have been compiled with others. So an
    // `#if` that asks for a macro counts only if the routine has live kernels without it.
    let condition = file.text(file.lines.span_of(region.condition_line));
    let is_constant = condition.trim_start_matches(['#', ' ', '\t']).starts_with("if 0");
    let lives_on = file.regions.iter().any(|live| routine_of(live).as_deref() == Some(routine));
    (is_constant || lives_on).then(|| {
        format!("switched off by the `{}` of line {}", condition.trim(), region.condition_line)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGION: &str = "#pragma acc parallel loop\nfor (int i = 0; i < 9; i++) a[i] = i;\n";

    /// The region that was tuned in `fill` is on lines 3 and 4.
    fn verdict(opening: &str, closing: &str) -> Option<String> {
        let text = format!("{opening}\n{REGION}{closing}\n}}\n");
        let file = acctune_source::parse("a.c".as_ref(), text.into(), &ParseOptions::default());
        misplaced(&file, "fill", 3..5)
    }

    #[test]
    fn a_region_that_is_dead_or_in_another_routine_is_misplaced() {
        let fill = |line: &str| format!("void fill(int *a) {{\n{line}");
        assert_eq!(verdict(&fill(""), ""), None);
        assert!(verdict(&fill("#if 0"), "#endif").unwrap().contains("`#if 0` of line 2"));
        assert!(verdict(&fill("/*"), "*/").unwrap().contains("comment"));
        assert!(verdict("void old(int *a) {\n", "").unwrap().contains("in `old`"));
        let live_copy = format!("#else\n{REGION}#endif");
        assert!(verdict(&fill("#ifdef OLD"), &live_copy).unwrap().contains("#ifdef OLD"));
    }

    #[test]
    fn a_macro_that_only_this_file_was_built_with_does_not_make_it_dead() {
        assert_eq!(verdict("void fill(int *a) {\n#ifdef GPU", "#endif"), None);
    }
}
