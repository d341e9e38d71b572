//! Signs that the program as written is already wrong.

use std::sync::LazyLock;

use regex::Regex;

use super::text::{Filter, Text};

/// The first line in which the program says that its own test failed.
pub(super) fn failed_test(bytes: &[u8], filter: &Filter) -> Option<String> {
    static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
        let subject = "(?:test|check|valid|verif|result|answer|solution|compar)";
        let verdict = "(?:fail(?:ed|s|ure)?|incorrect|wrong|mismatch)";
        let loud = r"\b(?:FAIL(?:ED|URE)?|(?i:not\s+passed|unsuccessful))\b";
        Regex::new(&format!(r"(?-u){loud}|(?i:{subject}[[:print:]]*\b{verdict}\b)")).unwrap()
    });
    static NONE: LazyLock<Regex> = LazyLock::new(|| {
        let none = r"\b(?:0|no|zero)\s+(?:\w+\s+)?(?:fail|wrong|mismatch|incorrect)";
        Regex::new(&format!(r"(?i-u){none}|(?:fail\w*|wrong|mismatch|incorrect)\s*[:=]?\s*0\b"))
            .unwrap()
    });
    let text = String::from_utf8_lossy(bytes);
    let mut failures = text.lines().filter(|line| FAILURE.is_match(line));
    failures.find(|line| !NONE.is_match(line) && !filter.ignores(line)).map(|l| l.trim().into())
}

/// The first line in which a result is NaN, and does not merely speak of it.
pub(super) fn nan(text: &Text) -> Option<&str> {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| {
        let before = r"\b(?:no|for|of|without|any|0)\s+nan\b";
        Regex::new(&format!(r"(?i-u){before}|\bnan\s*(?:count|check|values|[:=?])")).unwrap()
    });
    let lines = text.values().filter(|(_, number)| number.value.is_nan());
    lines.map(|(line, _)| line.text.as_str()).find(|line| !PROSE.is_match(line))
}
