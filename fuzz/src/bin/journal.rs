//! A journal or a report, read and then summarised, exported or compared.
#![no_main]

use std::path::Path;

use acctune_results::compare::{Options, compare};
use acctune_results::{Report, export, profile_table, sanitize_lines, summary};

acctune_fuzz::target!(read);

fn read(input: &[u8]) {
    let report = match Report::parse(input, Path::new("journal.jsonl")) {
        Ok(report) => report,
        Err(error) => return assert_inert(&error.to_string()),
    };
    let kernels = report.kernels.iter();
    // One use for each input keeps the rate up.
    assert_inert(&match input.len() % 8 {
        0 => summary(&report) + &profile_table(&report),
        1 => export::html(&report),
        2 => export::markdown(&report),
        3 => export::csv(&report),
        4 => export::github_benchmark(&report),
        5 => kernels.map(|kernel| export::t4(&report, kernel)).collect(),
        6 => kernels.map(|kernel| sanitize_lines(&kernel.diff(&kernel.best))).collect(),
        _ => {
            compare(&report, &report, Options::default()).map(|c| c.to_string()).unwrap_or_default()
        }
    });
}

fn assert_inert(text: &str) {
    assert!(!text.contains('\x1b'), "this would steer a terminal: {text:?}");
}
