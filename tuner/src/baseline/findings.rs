//! What the user should know about the sources, the project and the machine before anything runs.

use acctune_loops::Dialect;
use acctune_results::Severity;

use crate::Error;
use crate::context::Context;
use crate::sources::Sources;

pub fn note_findings(context: &Context, sources: &Sources, dialect: Dialect) -> Result<(), Error> {
    let recorder = context.recorder;
    let mut program = acctune_lint::ProgramReader::default();
    sources.files.iter().for_each(|file| program.add(file));
    let faults = program.finish(false);
    for (index, file) in sources.files.iter().enumerate() {
        for finding in acctune_lint::lint_in(&faults, file, dialect) {
            let severity = match finding.severity {
                acctune_lint::Severity::Error => Severity::Error,
                acctune_lint::Severity::Warning => Severity::Warning,
                acctune_lint::Severity::Note => continue,
            };
            recorder.note(
                &finding.code.to_string(),
                severity,
                Some((&file.path, finding.line)),
                finding.message,
            )?;
        }
        if sources.is_changed(index) {
            let message = "its PGI Accelerator directives were turned into OpenACC first, and \
                           best.patch and `apply` make that change too";
            recorder.note(
                acctune_results::apply::MIGRATED,
                Severity::Note,
                Some((&file.path, 1)),
                message,
            )?;
        }
    }
    context.executor.note_limits()?;
    for warning in &context.project.warnings {
        recorder.note("project", Severity::Warning, None, warning)?;
    }
    if context.machine().is_some_and(|machine| machine.intruders > 0) {
        crate::survey::note_busy(recorder)?;
    }
    Ok(())
}
