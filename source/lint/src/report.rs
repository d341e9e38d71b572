//! Collecting a file's findings.

use acctune_loops::Dialect;
use acctune_source::{SourceFile, Span};

use crate::code::{Code, Severity};
use crate::finding::Finding;

pub struct Findings<'a> {
    pub file: &'a SourceFile,
    pub dialect: Dialect,
    pub list: Vec<Finding>,
}

impl<'a> Findings<'a> {
    pub fn new(file: &'a SourceFile, dialect: Dialect) -> Self {
        Self { file, dialect, list: Vec::new() }
    }

    pub fn add(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> &mut Finding {
        let regions = &self.file.regions;
        let next = regions.partition_point(|region| region.span.end <= span.start);
        let at = self.list.len();
        self.list.push(Finding {
            code,
            severity: code.severity(self.dialect).unwrap_or(Severity::Note),
            line: self.file.line_of(span.start),
            span,
            message: message.into(),
            help: help.into(),
            labels: Vec::new(),
            region: regions.get(next).filter(|it| it.span.start <= span.start).map(|_| next),
            fix: Vec::new(),
        });
        &mut self.list[at]
    }

    /// Those that apply to the compiler, once each and in file order.
    pub fn finish(mut self) -> Vec<Finding> {
        self.list.retain(|finding| finding.code.severity(self.dialect).is_some());
        self.list.sort_by_key(|finding| (finding.span.start, finding.code));
        self.list.dedup_by_key(|finding| (finding.span.start, finding.code));
        self.list
    }
}
