//! A source file, taken as far as `list`, `lint` and `migrate` take it.

use std::path::Path;

use acctune_lint::{lint, migrate};
use acctune_loops::analysis::Analysis;
use acctune_loops::{Dialect, assess};
use acctune_source::{ParseOptions, Span, parse};

/// Also asserts that every place that would be shown to the user lies in the file.
pub fn inspect(name: &str, input: &[u8], options: &ParseOptions) {
    let file = parse(Path::new(name), input.to_vec(), options);
    let dialect = if input.len().is_multiple_of(3) { Dialect::Nvhpc } else { Dialect::Gcc };
    let check = |span: Span| assert!(span.start <= span.end && span.end <= input.len(), "{span:?}");
    file.diagnostics.iter().for_each(|diagnostic| check(diagnostic.span));
    for (at, region) in file.regions.iter().enumerate() {
        check(region.span);
        region.walk(&mut |statement| check(statement.span));
        assess(&file, at, dialect);
        Analysis::of(&file, at, dialect).loops.iter().for_each(|facts| _ = facts.trip());
    }
    for region in &file.inactive_regions {
        check(file.lines.span_of(region.condition_line));
    }
    for finding in lint(&file, dialect) {
        check(finding.span);
        finding.labels.iter().for_each(|label| check(label.span));
    }
    migrate(&file);
}
