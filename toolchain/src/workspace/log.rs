//! Reading the cause of a failure off a build's log.

use std::sync::LazyLock;

use regex::Regex;

use crate::Error;
use crate::compiler::DriverName;

/// The end of a log mostly holds what followed from this.
pub(super) fn first_error(log: &str) -> Option<String> {
    let is_error = |line: &&str| {
        ["error:", "Error:", "undefined reference", "-S-", "not found", "No such file", ": *** "]
            .iter()
            .any(|word| line.contains(word))
    };
    let line = log.lines().find(is_error)?;
    // gfortran names the place some lines above the message.
    let before = log.lines().take_while(|other| !is_error(other));
    let is_place = |line: &&str| line.ends_with(':') && line.matches(':').count() == 3;
    match before.filter(is_place).last().filter(|_| line.starts_with(['E', 'F'])) {
        Some(place) => Some(format!("{place} {line}")),
        None => Some(line.trim().into()),
    }
}

pub(super) const OUTSIDE: &str = "acctune copies only the project's folder; run it in one that holds all \
                       that the build reads, with --build 'make -C SUBFOLDER'";

pub(super) fn reaches_outside(log: &str) -> bool {
    log.lines()
        .any(|line| line.contains("../") && (line.contains("No such") || line.contains("No rule")))
}

/// Reads "command not found", as shells and make say it, for the tools that a build is likely to
/// lack.
pub(super) fn missing_tool(log: &str) -> Option<Error> {
    static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mi): ([\w.+-]+): (?:(?:command )?not found|No such file or directory)$")
            .unwrap()
    });
    let mut tools = NOT_FOUND.captures_iter(log).map(|found| found[1].to_owned());
    let tool = tools.find(|tool| {
        let builder = ["make", "cmake", "ninja", "meson", "ftn"].contains(&tool.as_str());
        builder
            || tool.starts_with("mpi") && !tool.contains('.')
            || DriverName::parse(tool).is_some()
    })?;
    Some(Error::lacking(format!(
        "the build needs `{tool}`, which is not on PATH; install it or load its module, or have \
         --build use another, as in --build 'make CC=gcc'"
    )))
}
