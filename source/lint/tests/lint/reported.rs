//! Mistakes that people have reported, and correct look-alikes. Line 1 of each says what must hold.

use std::path::Path;

use acctune_lint::{Severity, lint, migrate};
use acctune_loops::{Dialect, Level, assess};

use crate::{read, stored};

#[test]
fn every_reported_mistake_meets_its_first_line() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reported");
    let mut failures = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let file = stored(&format!("tests/reported/{name}"));
        let dialect = if name == "routine_lambda.cpp" { Dialect::Nvhpc } else { Dialect::Gcc };
        let findings = lint(&file, dialect);
        let faults = || findings.iter().filter(|finding| finding.severity != Severity::Note);
        let first = file.text(file.lines.span_of(1));
        let words: Vec<&str> = first.split_whitespace().skip(2).collect();
        let within = |line: u32| {
            let (from, to) = words[1].split_once('-').unwrap();
            (from.parse().unwrap()..=to.parse().unwrap()).contains(&line)
        };
        let holds = match words[0] {
            "finding" => faults().count() == 1 && faults().all(|finding| within(finding.line)),
            "advice" => faults().count() == 0 && findings.iter().any(|it| within(it.line)),
            "clean" => findings.is_empty(),
            "cure" => faults().any(|finding| finding.help.contains(words[1])),
            "tunable" => file.regions.len() == 1 && assess(&file, 0, dialect).level >= Level::Remap,
            "migrate" => {
                migrate(&file).is_some_and(|done| migrate(&read(&name, done.bytes)).is_none())
            }
            other => panic!("{name} expects `{other}`"),
        };
        failures.extend((!holds).then(|| format!("{name}: {findings:#?}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
