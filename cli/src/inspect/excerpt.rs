//! Showing a finding with the source lines that it is about.

use acctune_lint::{Finding, Severity};
use acctune_results::sanitize;
use acctune_source::{SourceFile, Span};
use annotate_snippets::{Annotation, AnnotationKind, Level, Origin, Renderer, Snippet};

/// A longer line was made by a program. Each finding on it would cost its whole length to show.
const LONGEST_LINE: usize = 4096;

pub fn render(file: &SourceFile, finding: &Finding, colour: bool) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let path = sanitize(&file.path.to_string_lossy());
    let title = level.primary_title(sanitize(&finding.message)).id(finding.code.name());
    let mut spans = finding.labels.iter().map(|label| label.span).chain([finding.span]);
    let group =
        if spans.any(|span| file.lines.span_of(file.line_of(span.start)).len() > LONGEST_LINE) {
            title.element(Origin::path(&path).line(finding.line as usize))
        } else {
            title.element(snippet(file, finding, &path))
        };
    let group = group.element(Level::HELP.message(sanitize(&finding.help)));
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

fn snippet<'a>(
    file: &'a SourceFile,
    finding: &'a Finding,
    path: &'a str,
) -> Snippet<'a, Annotation<'a>> {
    let mut places: Vec<(Span, &str)> =
        finding.labels.iter().map(|label| (label.span, label.text.as_str())).collect();
    if places.iter().all(|&(span, _)| span != finding.span) {
        places.push((finding.span, ""));
    }
    // A statement may run over many lines, of which the first is enough.
    for (span, _) in &mut places {
        let line = file.lines.span_of(file.line_of(span.start));
        let end = line.start + file.slice(line).trim_ascii_end().len();
        let start = span.start.clamp(line.start, end);
        *span = Span::new(start, span.end.clamp(start, end));
    }
    let covered = places
        .iter()
        .map(|&(span, _)| file.lines.whole_lines(span))
        .reduce(Span::to)
        .unwrap_or_default();
    let source = file.text(covered);
    // Bytes that are not UTF-8 take more room in the text than in the file.
    let offset = |at: usize| {
        let length = file.text(Span::new(covered.start, at)).len();
        (0..=length).rev().find(|&at| source.is_char_boundary(at)).unwrap_or(0)
    };
    let mut snippet = Snippet::source(source.clone())
        .path(path)
        .line_start(file.line_of(covered.start) as usize)
        .fold(true);
    for &(span, text) in &places {
        let kind = if span.start == finding.span.start {
            AnnotationKind::Primary
        } else {
            AnnotationKind::Context
        };
        snippet = snippet.annotation(
            kind.span(offset(span.start)..offset(span.end))
                .label(Some(text).filter(|text| !text.is_empty())),
        );
    }
    snippet
}
