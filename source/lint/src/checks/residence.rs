//! Puts into words what `acctune-flow` finds about host, device and queues.

use acctune_flow::{Hazard, HazardKind, Queue, User};
use acctune_source::{Edit, SourceFile, Span, StmtKind};

use super::rejected::Lack;
use crate::code::{Code, Severity};
use crate::edits::{add_clause, cased, insert_directive, remove_variable, rewrite};
use crate::program::ProgramFaults;
use crate::report::Findings;

pub fn check(findings: &mut Findings, faults: &ProgramFaults) {
    let file = findings.file;
    let Some(own) = faults.in_file(file) else { return };
    for (span, name) in &own.scattered {
        let what = format!("rejects a section over several rows of `{name}`, which are pointers");
        let help = "map the pointers and then each row in a loop, or use one flat array";
        Lack { what, help, since: None }.report(findings, *span);
    }
    let is_advice = |hazard: &&Hazard| hazard.kind == HazardKind::CopiedEachPass;
    let (copies, hazards): (Vec<_>, Vec<_>) = own.hazards.iter().partition(is_advice);
    for hazards in copies.chunk_by(|a, b| a.at == b.at) {
        let names: Vec<&str> = hazards.iter().map(|hazard| hazard.name.as_str()).collect();
        let list = names.join("`, `");
        let message = format!("each pass of this loop copies `{list}` between host and device");
        let help = format!(
            "put a `data` construct around the loop; `acctune --all {}` tries that",
            file.path.display()
        );
        let finding = findings.add(Code::RepeatedCopy, hazards[0].at.span, message, help);
        if hazards[0].since.file == hazards[0].at.file {
            finding.label(hazards[0].since.span, "copied here");
        }
    }
    for hazard in hazards {
        let is_harmless = match hazard.kind {
            HazardKind::Unwaited { .. } => is_among_atomics(file, hazard),
            _ => file.has_unified_memory(),
        };
        if !is_harmless && !names_other_members(file, hazard) {
            report(findings, faults, hazard);
        }
    }
}

fn is_among_atomics(file: &SourceFile, hazard: &Hazard) -> bool {
    let is_atomic = |span: Span| {
        let mut found = false;
        if let Some(region) = file.regions.iter().find(|region| region.span.contains(span)) {
            region.walk(&mut |stmt| {
                found |= matches!(stmt.kind, StmtKind::Atomic { .. }) && stmt.span.contains(span);
            });
        }
        found
    };
    is_atomic(hazard.at.span)
        && (hazard.since.file != hazard.at.file || is_atomic(hazard.since.span))
}

/// The members of an array's elements count as one in `acctune-flow`, so the text has to tell.
fn names_other_members(file: &SourceFile, hazard: &Hazard) -> bool {
    let member = |span: Span| {
        let text = file.text(span).to_ascii_lowercase();
        let (_, last) = text.rsplit_once(['%', '.', '>'])?;
        Some(last.split(['(', '[']).next()?.trim().to_owned())
    };
    let members = || member(hazard.at.span).zip(member(hazard.since.span));
    hazard.of_structures
        && (hazard.since.file != hazard.at.file || members().is_some_and(|(a, b)| a != b))
}

fn report(findings: &mut Findings, faults: &ProgramFaults, hazard: &Hazard) {
    let (file, name) = (findings.file, &hazard.name);
    let since = faults.describe(hazard.since, hazard.at.file);
    let section =
        if file.language.is_fortran() { name.clone() } else { format!("{name}[0:length]") };
    let (code, message, help, cause) = match &hazard.kind {
        HazardKind::StaleHost => (
            Code::StaleHost,
            format!("the host reads `{name}`, which only the device has changed, on {since}"),
            format!("put an `update self` of `{name}` before this, or copy it out"),
            "written on the device",
        ),
        HazardKind::StaleDevice => (
            Code::StaleDevice,
            format!("the device reads `{name}`, which only the host has changed, on {since}"),
            format!(
                "put an `update device` of `{name}` before this; `copyin` does nothing to what is present"
            ),
            "written on the host",
        ),
        HazardKind::Lost => (
            Code::StaleDevice,
            format!(
                "the device reads an old `{name}`: what it wrote on {since} was never copied out"
            ),
            format!("copy `{name}` out there, or keep it on the device in between"),
            "written on the device",
        ),
        HazardKind::Unset => (
            Code::UnsetOnDevice,
            format!("the device reads `{name}`, which {since} creates there without values"),
            format!("use `copyin` or `copy` for `{name}`, or set it on the device first"),
            "not copied in",
        ),
        HazardKind::NotPresent => (
            Code::NotPresent,
            format!(
                "`{name}` must be on the device here, and nothing has put it there since {since}"
            ),
            "name it in a `data` or `enter data` directive before this".to_owned(),
            "not on the device from here on",
        ),
        HazardKind::Unmapped => (
            Code::UnmappedPointer,
            format!("the region follows `{name}` into the host's memory, since no clause maps it"),
            format!("add `copy({section})`, or map it before the region"),
            "on the host only",
        ),
        HazardKind::Shallow => (
            Code::ShallowCopy,
            format!(
                "the region follows `{name}` into the host's memory: a structure is copied without what it points to"
            ),
            format!("name `{section}` in a data clause too, after its structure"),
            "not mapped",
        ),
        HazardKind::FreedWhileMapped => (
            Code::FreedWhileMapped,
            format!("`{name}` is freed while it is still on the device"),
            format!("take `{name}` off the device with `exit data` first"),
            "the directive for it",
        ),
        HazardKind::ShortSection => (
            Code::ShortSection,
            format!("the region uses elements of `{name}` beyond the section that {since} maps"),
            match file.language.is_fortran() {
                true => "widen the section".to_owned(),
                false => "widen the section, which is `[first:length]`".to_owned(),
            },
            "the section",
        ),
        HazardKind::Unwaited { queue, writes, user } => {
            let (queue, wait) = queue_words(queue);
            let verb = if *writes { "writing" } else { "reading" };
            let what = match user {
                User::Host => format!("the host uses `{name}`"),
                User::Region => format!("this region uses `{name}`"),
                User::Transfer => format!("`{name}` is copied"),
                User::Removal => format!("`{name}` leaves the device"),
                User::Library(procedure) => format!("`{procedure}` gets `{name}`"),
            };
            let help = match user {
                User::Host | User::Library(_) => format!("put a `{wait}` directive before this"),
                _ => format!("put a `{wait}` directive before this, or use the same queue"),
            };
            let message = format!("{what} while {queue} may still be {verb} it, since {since}");
            (Code::MissingWait, message, help, "queued here")
        }
        HazardKind::CopiedEachPass => return,
    };
    let finding = findings.add(code, hazard.at.span, message, help);
    finding.fix = cure(file, hazard).unwrap_or_default();
    if !hazard.sure {
        finding.severity = finding.severity.max(Severity::Warning);
    }
    if hazard.since.file == hazard.at.file && hazard.since.span != hazard.at.span {
        finding.label(hazard.since.span, cause);
    }
}

/// The queue, and what waits for it.
fn queue_words(queue: &Queue) -> (String, String) {
    match queue {
        Queue::Numbered(value) if value.constant().is_some() => {
            let number = value.constant().unwrap_or_default();
            (format!("queue {number}"), format!("wait({number})"))
        }
        Queue::Default => ("the default queue".into(), "wait".into()),
        _ => ("another queue".into(), "wait".into()),
    }
}

/// A wait and a copy in can do no harm, where an update might overwrite newer values.
fn cure(file: &SourceFile, hazard: &Hazard) -> Option<Vec<Edit>> {
    let is_here = hazard.since.file == hazard.at.file;
    match &hazard.kind {
        HazardKind::Unwaited { queue, user, .. } => {
            let statement = hazard.statement?.span;
            // At the end of a construct, a wait before its start is too early.
            let is_at_end = is_here && statement.contains(hazard.since.span);
            let is_before = !is_at_end || *user == User::Region;
            insert_directive(file, statement.start, &queue_words(queue).1).filter(|_| is_before)
        }
        HazardKind::Unset if is_here => {
            let directive =
                file.directives.iter().find(|it| it.span.contains(hazard.since.span))?;
            let clause = directive.clauses.iter().find(|it| it.span.contains(hazard.since.span))?;
            let variable =
                clause.variables.iter().find(|it| it.span.overlaps(hazard.since.span))?;
            let better = if clause.name == "copyout" { "copy" } else { return None };
            let name = Span::new(clause.span.start, clause.span.start + clause.name.len());
            if clause.variables.len() == 1 && file.text(name).eq_ignore_ascii_case("copyout") {
                return Some(rewrite(file, directive, name, &cased(file, directive, better)));
            }
            let removal = remove_variable(file, directive, clause, variable);
            let addition = add_clause(file, directive, better, &variable.text);
            (!removal.is_empty() && !addition.is_empty()).then(|| [removal, addition].concat())
        }
        _ => None,
    }
}
