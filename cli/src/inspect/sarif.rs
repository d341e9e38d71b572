//! Findings as SARIF 2.1.0, which code scanning reads.

use std::path::Path;

use acctune_lint::{Code, Finding};
use acctune_source::{SourceFile, Span};
use serde_json::{Value, json};

/// `path` is the file as the reader of the log should find it.
pub fn result(file: &SourceFile, path: &Path, finding: &Finding) -> Value {
    let artifact = json!({"uri": uri(path)});
    let place = |span| json!({"artifactLocation": artifact, "region": region(file, span)});
    let related = finding.labels.iter().enumerate().map(|(id, label)| {
        json!({"id": id, "physicalLocation": place(label.span), "message": {"text": label.text}})
    });
    let mut result = json!({
        "ruleId": finding.code,
        "ruleIndex": Code::ALL.iter().position(|&code| code == finding.code),
        "level": finding.severity,
        "message": {"text": format!("{}; {}", finding.message, finding.help)},
        "locations": [{"physicalLocation": place(finding.span)}],
        "relatedLocations": related.collect::<Vec<_>>(),
    });
    if !finding.fix.is_empty() {
        let replacements = finding.fix.iter().map(|edit| {
            let text = String::from_utf8_lossy(&edit.text);
            json!({"deletedRegion": region(file, edit.span), "insertedContent": {"text": text}})
        });
        let change =
            json!({"artifactLocation": artifact, "replacements": replacements.collect::<Vec<_>>()});
        result["fixes"] =
            json!([{"description": {"text": finding.help}, "artifactChanges": [change]}]);
    }
    result
}

pub fn log(results: Vec<Value>) -> Value {
    let rule = |code: &Code| json!({"id": code, "shortDescription": {"text": code.meaning()}});
    let driver = json!({
        "name": "acctune",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Code::ALL.iter().map(rule).collect::<Vec<_>>(),
    });
    json!({
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    })
}

fn region(file: &SourceFile, span: Span) -> Value {
    let position = |offset: usize| {
        let line = file.line_of(offset);
        let start = file.lines.span_of(line).start.min(offset);
        (line, file.text(Span::new(start, offset)).chars().count() + 1)
    };
    let (start, end) = (position(span.start), position(span.end));
    json!({"startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1})
}

fn uri(path: &Path) -> String {
    let escaped = path.as_os_str().as_encoded_bytes().iter().map(|&byte| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    });
    let scheme = if path.is_absolute() { "file://" } else { "" };
    scheme.to_owned() + &escaped.collect::<String>()
}
