//! Running every check over a file.

mod barrier;
mod data;
mod directives;
mod launches;
mod logic;
mod miscompiled;
mod races;
mod rejected;
mod residence;
mod routines;
mod running;
mod speed;
mod unchanged;

use acctune_loops::Dialect;
use acctune_loops::analysis::Analysis;
use acctune_source::{ObstacleKind, SourceFile};

use crate::allow;
use crate::finding::Finding;
use crate::program::ProgramFaults;
use crate::report::Findings;
use unchanged::Unchanged;

/// What is wrong or wasteful in a file under one compiler's rules, in file order. What other
/// files do is out of sight.
pub fn lint(file: &SourceFile, dialect: Dialect) -> Vec<Finding> {
    lint_in(&ProgramFaults::of(file), file, dialect)
}

/// The same for one of the files of a program.
pub fn lint_in(program: &ProgramFaults, file: &SourceFile, dialect: Dialect) -> Vec<Finding> {
    Draft::of(file, dialect).complete(program, file)
}

/// What a file shows by itself. It is small, and can be kept while the other files are read.
pub struct Draft {
    dialect: Dialect,
    list: Vec<Finding>,
    unchanged: Vec<Unchanged>,
}

impl Draft {
    pub fn of(file: &SourceFile, dialect: Dialect) -> Self {
        let mut findings = Findings::new(file, dialect);
        directives::check_file(&mut findings);
        rejected::check_file(&mut findings);
        let (mut tiny, mut unchanged) = (Vec::new(), Vec::new());
        for (index, region) in file.regions.iter().enumerate() {
            directives::check_region(&mut findings, region);
            if region.obstacles.iter().any(|obstacle| obstacle.kind == ObstacleKind::Malformed) {
                continue;
            }
            let analysis = Analysis::of(file, index, dialect);
            rejected::check_region(&mut findings, region);
            routines::check(&mut findings, region);
            races::check(&mut findings, index, &analysis);
            running::check(&mut findings, region, &analysis);
            barrier::check(&mut findings, region, &analysis);
            unchanged.extend(data::check(&mut findings, region, &analysis));
            miscompiled::check(&mut findings, region);
            logic::check(&mut findings, region, &analysis);
            speed::check(&mut findings, region, &analysis);
            launches::few_gangs(&mut findings, region, &analysis);
            tiny.extend(launches::is_tiny(region, &analysis).then_some(index));
        }
        launches::tiny_runs(&mut findings, &tiny);
        Self { dialect, list: findings.list, unchanged }
    }

    /// The findings in the file that this was made of, with those that need the whole program.
    pub fn complete(&self, program: &ProgramFaults, file: &SourceFile) -> Vec<Finding> {
        let mut findings = Findings { file, dialect: self.dialect, list: self.list.clone() };
        self.unchanged.iter().for_each(|region| region.check(&mut findings, program));
        races::excuse(&mut findings, program);
        residence::check(&mut findings, program);
        allow::apply(&mut findings);
        findings.finish()
    }
}
