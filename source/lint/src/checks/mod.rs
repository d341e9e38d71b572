//! Running every check over a file.

mod barrier;
mod data;
mod directives;
mod logic;
mod miscompiled;
mod queues;
mod races;
mod speed;

use acctune_loops::Dialect;
use acctune_loops::analysis::Analysis;
use acctune_source::{Directive, ObstacleKind, Region, SourceFile, Span};

use crate::{Code, Finding, Severity};

/// What is wrong or wasteful in a file under one compiler's rules, in file order.
pub fn lint(file: &SourceFile, dialect: Dialect) -> Vec<Finding> {
    let mut report = Report { file, dialect, region: None, findings: Vec::new() };
    directives::check_file(&mut report);
    let mut queues = queues::Queues::default();
    for (index, region) in file.regions.iter().enumerate() {
        report.region = Some(index);
        directives::check_region(&mut report, region);
        if region.obstacles.iter().any(|obstacle| obstacle.kind == ObstacleKind::Malformed) {
            continue;
        }
        let analysis = Analysis::of(file, index, dialect);
        races::check(&mut report, index, &analysis);
        barrier::check(&mut report, region, &analysis);
        data::check(&mut report, region, &analysis);
        miscompiled::check(&mut report, region);
        logic::check(&mut report, region, &analysis);
        speed::check(&mut report, region, &analysis);
        queues.check(&mut report, region, &analysis);
    }
    let mut findings = report.findings;
    findings.retain(|finding| finding.code.severity(dialect).is_some());
    findings.sort_by_key(|finding| (finding.span.start, finding.code));
    findings.dedup_by_key(|finding| (finding.span.start, finding.code));
    findings
}

struct Report<'a> {
    file: &'a SourceFile,
    dialect: Dialect,
    region: Option<usize>,
    findings: Vec<Finding>,
}

impl Report<'_> {
    fn add(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> &mut Finding {
        let at = self.findings.len();
        self.findings.push(Finding {
            code,
            severity: code.severity(self.dialect).unwrap_or(Severity::Note),
            line: self.file.line_of(span.start),
            span,
            message: message.into(),
            help: help.into(),
            labels: Vec::new(),
            region: self.region,
        });
        &mut self.findings[at]
    }
}

/// The region's own directive, and then those of its loops.
fn directives_of(region: &Region) -> Vec<&Directive> {
    let mut all = vec![&region.directive];
    region.walk(&mut |stmt| {
        all.extend(
            stmt.as_loop().and_then(|l| l.directive.as_ref()).filter(|d| !d.kind.is_combined()),
        );
    });
    all
}
