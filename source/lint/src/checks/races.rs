//! The races that dependence analysis proves.

use acctune_loops::analysis::{Analysis, Site};
use acctune_loops::{Dialect, Race, RaceKind};

use super::Report;
use crate::Code;

pub fn check(report: &mut Report, region: usize, analysis: &Analysis) {
    let mut races = analysis.races();
    if report.dialect == Dialect::Nvhpc {
        // NVIDIA's compilers infer these, but the program then works with no other.
        let under_gcc = Analysis::of(report.file, region, Dialect::Gcc).races();
        races.extend(under_gcc.into_iter().filter(|race| race.kind == RaceKind::MissingReduction));
    }
    for Race { kind, conflict, cure, .. } in races {
        let code = match kind {
            RaceKind::CarriedDependence => Code::CarriedDependence,
            RaceKind::MissingReduction => Code::MissingReduction,
            RaceKind::SharedReduction => Code::SharedReduction,
            RaceKind::SharedScalar => Code::SharedScalar,
            RaceKind::SharedScratch => Code::SharedScratch,
            RaceKind::HiddenValue => Code::HiddenValue,
            RaceKind::SiblingGangs => Code::SiblingGangs,
        };
        let finding = report.add(code, conflict.first.span, conflict.to_string(), cure);
        let verb = |site: &Site| if site.writes { "written here" } else { "read here" };
        match &conflict.second {
            Some(second)
                if second.span == conflict.first.span && second.writes != conflict.first.writes =>
            {
                finding.label(second.span, "read and written here")
            }
            Some(second) if second.span != conflict.first.span => finding
                .label(conflict.first.span, verb(&conflict.first))
                .label(second.span, verb(second)),
            _ => finding.label(conflict.first.span, verb(&conflict.first)),
        };
    }
}
