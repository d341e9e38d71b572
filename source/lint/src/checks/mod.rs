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

use acctune_loops::Dialect;
use acctune_loops::analysis::Analysis;
use acctune_source::{ObstacleKind, SourceFile};

use crate::allow;
use crate::finding::Finding;
use crate::program::ProgramFaults;
use crate::report::Findings;

/// What is wrong or wasteful in a file under one compiler's rules, in file order. What other
/// files do is out of sight.
pub fn lint(file: &SourceFile, dialect: Dialect) -> Vec<Finding> {
    lint_in(&ProgramFaults::of(file), file, dialect)
}

/// The same for one of the files of a program.
pub fn lint_in(program: &ProgramFaults, file: &SourceFile, dialect: Dialect) -> Vec<Finding> {
    let mut findings = Findings::new(file, dialect);
    directives::check_file(&mut findings);
    rejected::check_file(&mut findings);
    let mut tiny = Vec::new();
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
        data::check(&mut findings, program, region, &analysis);
        miscompiled::check(&mut findings, region);
        logic::check(&mut findings, region, &analysis);
        speed::check(&mut findings, region, &analysis);
        launches::few_gangs(&mut findings, region, &analysis);
        tiny.extend(launches::is_tiny(region, &analysis).then_some(index));
    }
    launches::tiny_runs(&mut findings, &tiny);
    residence::check(&mut findings, program);
    allow::apply(&mut findings);
    findings.finish()
}
