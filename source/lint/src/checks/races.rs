//! The races that dependence analysis proves, and their cures.

use acctune_loops::analysis::{Access, Analysis, Effect, Mention, Storage, Stride, VariableClass};
use acctune_loops::{Conflict, Dialect, Race, RaceKind};
use acctune_source::{Edit, Expr, ExprKind, Region, SourceFile, StmtKind};

use crate::code::{Code, Severity};
use crate::edits::{add_clause, remove_variable};
use crate::program::ProgramFaults;
use crate::report::Findings;
use crate::syntax::{governing, is_partitioned, lists};

pub fn check(findings: &mut Findings, index: usize, analysis: &Analysis) {
    let (file, region) = (findings.file, &findings.file.regions[index]);
    let mut races = analysis.races();
    if findings.dialect == Dialect::Nvhpc {
        // NVIDIA's compilers infer these, but the program then works with no other.
        let under_gcc = Analysis::of(file, index, Dialect::Gcc).races();
        races.extend(under_gcc.into_iter().filter(|race| race.kind == RaceKind::MissingReduction));
    }
    let known = |race: &Race| races.iter().any(|it| it.conflict.variable == race.conflict.variable);
    let scratch: Vec<Race> =
        whole_scratch(file, region, analysis).filter(|it| !known(it)).collect();
    for race in races.into_iter().chain(scratch) {
        let code = match race.kind {
            RaceKind::CarriedDependence => Code::CarriedDependence,
            RaceKind::MissingReduction => Code::MissingReduction,
            RaceKind::SharedReduction => Code::SharedReduction,
            RaceKind::SharedScalar => Code::SharedScalar,
            RaceKind::SharedScratch => Code::SharedScratch,
            RaceKind::HiddenValue => Code::HiddenValue,
            RaceKind::SiblingGangs => Code::SiblingGangs,
        };
        let scratch = is_scratch(analysis, &race);
        let cure =
            if scratch { scratch_cure(file, region, analysis, &race) } else { race.cure.clone() };
        let (first, second) = (&race.conflict.first, &race.conflict.second);
        let finding = findings.add(code, first.span, race.conflict.to_string(), cure);
        finding.fix = edits(file, region, analysis, &race, scratch).unwrap_or_default();
        let verb = |writes| if writes { "written here" } else { "read here" };
        match second {
            Some(second) if second.span == first.span && second.writes != first.writes => {
                finding.label(second.span, "read and written here")
            }
            Some(second) if second.span != first.span => finding
                .label(first.span, verb(first.writes))
                .label(second.span, verb(second.writes)),
            _ => finding.label(first.span, verb(first.writes)),
        };
    }
}

/// A race cannot happen in a region that this build never runs on the device.
pub fn excuse(findings: &mut Findings, program: &ProgramFaults) {
    use Code::*;
    let Some(own) = program.in_file(findings.file) else { return };
    for finding in &mut findings.list {
        let is_race = matches!(
            finding.code,
            CarriedDependence
                | MissingReduction
                | SharedReduction
                | SharedScalar
                | SharedScratch
                | HiddenValue
                | SiblingGangs
        );
        if is_race && own.refused.iter().any(|region| region.contains(finding.span)) {
            finding.severity = Severity::Note;
            finding.message += "; this build stops before it runs the region on the device";
        }
    }
}

/// The name of the array that a Fortran reference such as `w` or `w(:, :)` means all of.
fn whole_array(reference: &Expr) -> Option<&str> {
    let is_all = |subscript: &Expr| {
        matches!(subscript.kind, ExprKind::Section { lower: None, upper: None, stride: None })
    };
    match &reference.kind {
        ExprKind::Index { base, subscripts } if subscripts.iter().all(is_all) => base.as_name(),
        _ => reference.as_name(),
    }
}

/// Shared arrays that each iteration sets as a whole from its index, and then reads. Dependence
/// analysis proves nothing about sections.
fn whole_scratch<'a>(
    file: &'a SourceFile,
    region: &'a Region,
    analysis: &'a Analysis,
) -> impl Iterator<Item = Race> + 'a {
    let site = |access: &Access| Mention {
        span: access.span,
        line: file.line_of(access.span.start),
        text: file.text(access.span).into_owned(),
        writes: access.writes(),
    };
    let partitioned = (0..analysis.loops.len()).filter(|&id| is_partitioned(region, analysis, id));
    partitioned.filter(|_| file.language.is_fortran()).filter_map(move |id| {
        let counted = analysis.loops[id].counted()?;
        counted.body.iter().find_map(|stmt| {
            let StmtKind::Assign { target, value, .. } = &stmt.kind else { return None };
            let name = whole_array(target).filter(|_| value.mentions(&counted.index))?;
            region.symbol(name).filter(|symbol| symbol.rank > 0 && !symbol.pointer)?;
            let own = |access: &&Access| access.path == name && access.storage == Storage::Shared;
            let mut uses = analysis.inside(id).iter().filter(own);
            let write = uses.find(|access| access.span == target.span)?;
            let conflict = Conflict {
                reason: format!(
                    "two iterations of the `{}` loop use the same element",
                    counted.index
                ),
                variable: name.to_owned(),
                first: site(write),
                second: Some(site(uses.find(|access| !access.writes())?)),
            };
            let cure = format!("run the `{}` loop sequentially", counted.index);
            let line = file.line_of(counted.header.start);
            Some(Race { kind: RaceKind::CarriedDependence, line, loop_id: id, conflict, cure })
        })
    })
}

fn uses<'a>(analysis: &'a Analysis, race: &'a Race) -> impl Iterator<Item = &'a Access> + Clone {
    analysis.inside(race.loop_id).iter().filter(|access| access.path == race.conflict.variable)
}

/// The iterations collide on a shared array only because each sets the same elements, and then
/// reads them.
fn is_scratch(analysis: &Analysis, race: &Race) -> bool {
    let mut uses = uses(analysis, race);
    let still = |access: &Access| analysis.stride(access, race.loop_id) == Stride::Zero;
    race.kind == RaceKind::CarriedDependence
        && uses.clone().all(|access| access.storage == Storage::Shared && still(access))
        && uses.next().is_some_and(|first| first.effect == Effect::Write)
        && uses.any(|access| !access.writes())
}

fn scratch_cure(file: &SourceFile, region: &Region, analysis: &Analysis, race: &Race) -> String {
    let name = &race.conflict.variable;
    let index = analysis.loops[race.loop_id].index().unwrap_or_default();
    let is_pointer = region.symbol(name).is_some_and(|s| s.pointer && !file.language.is_fortran());
    if is_pointer || name.contains(['%', '.']) {
        format!(
            "each iteration needs a private `{name}`: use a local array in a `private` clause, or \
             give each `{index}` a part of its own"
        )
    } else {
        format!(
            "each iteration needs its own `{name}`: put `private({name})` on the `{index}` loop"
        )
    }
}

fn edits(
    file: &SourceFile,
    region: &Region,
    analysis: &Analysis,
    race: &Race,
    scratch: bool,
) -> Option<Vec<Edit>> {
    let directive = governing(analysis, race.loop_id)?;
    let name = &race.conflict.variable;
    let symbol = region.symbol(name).filter(|symbol| symbol.declared)?;
    let is_free = !lists(directive, name) && !symbol.pointer && !name.contains(['%', '.']);
    let private = || is_free.then(|| add_clause(file, directive, "private", name));
    match race.kind {
        RaceKind::MissingReduction => {
            let class = analysis.loops[race.loop_id].variables.get(name)?;
            let VariableClass::Reduction(operator) = class else { return None };
            let argument = format!("{}:{name}", operator.spelling(file.language.is_fortran()));
            let is_copied = directive.variables("copy").any(|variable| variable.name == *name);
            (is_free || is_copied).then(|| add_clause(file, directive, "reduction", &argument))
        }
        RaceKind::SharedReduction | RaceKind::SharedScratch
            if analysis.loops[race.loop_id].variables.get(name)
                == Some(&VariableClass::Private) =>
        {
            private()
        }
        // A private copy starts unset, so only an array that is set as a whole may get one unasked.
        RaceKind::CarriedDependence if scratch && !symbol.read_after => {
            let first = uses(analysis, race).next()?;
            let body = &analysis.loops[race.loop_id].counted()?.body;
            let is_whole = body.iter().any(|stmt| {
                matches!(&stmt.kind, StmtKind::Assign { target, .. }
                    if target.span == first.span && whole_array(target).is_some())
            });
            let all = analysis.accesses.iter().filter(|access| access.path == *name);
            private().filter(|_| is_whole && all.count() == uses(analysis, race).count())
        }
        RaceKind::HiddenValue => {
            let mut clauses = directive.clauses.iter().filter(|clause| clause.name == "private");
            clauses.find_map(|clause| {
                let variable = clause.variables.iter().find(|variable| variable.name == *name)?;
                Some(remove_variable(file, directive, clause, variable))
            })
        }
        _ => None,
    }
}
