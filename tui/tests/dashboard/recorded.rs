//! Every view, and the README's picture, on a run that was recorded on a GPU.
//!
//! `INSTA_UPDATE=always` rewrites the snapshots and the picture.

use std::path::{Path, PathBuf};
use std::{env, fs};

use acctune_results::{Ledger, Report};
use acctune_tui::{App, Link};

use crate::driver::{Driver, LARGE, SMALL};
use crate::svg;

const RUN: &str = "results/runs/weather-h100.json";
const PICTURE: &str = "docs/dashboard.svg";
const PICTURE_SIZE: (u16, u16) = (140, 42);

/// A name, and the keys that lead there.
const SCREENS: [(&str, &str); 10] = [
    ("overview", "1"),
    ("variants", "2"),
    ("detail", "3"),
    ("source", "4"),
    ("space", "5"),
    ("toolchain", "6"),
    ("run", "7"),
    ("next_kernel", "]"),
    ("apply", "a"),
    ("help", "?"),
];

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn recorded() -> Report {
    let report = Report::load(&in_repository(RUN)).unwrap();
    assert!(!report.is_host());
    report
}

fn open(report: Report, size: (u16, u16)) -> Driver {
    Driver::new(App::new(Ledger::from_report(report), Link::Saved, true), size)
}

#[test]
fn every_view_matches_its_snapshot_at_both_sizes() {
    let report = recorded();
    for (name, keys) in SCREENS {
        for size in [SMALL, LARGE] {
            let screen = open(report.clone(), size).after(keys);
            insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(format!("{name}-{}x{}", size.0, size.1), screen);
            });
        }
    }
}

#[test]
fn the_picture_is_current() {
    let report = recorded();
    let title = format!("acctune's dashboard on a run recorded on an {}", report.run.device.name);
    let picture = svg::picture(open(report, PICTURE_SIZE).buffer(), &title);
    let path = in_repository(PICTURE);
    if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&path, &picture).unwrap();
    }
    let current = fs::read_to_string(&path).is_ok_and(|stored| stored == picture);
    assert!(current, "{PICTURE} is out of date; run this test with INSTA_UPDATE=always");
}
