//! The detailed run, in which each directive and driver call is timed, and what it shows.

mod advice;
mod breakdown;
mod dumps;
mod events;
mod legend;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::{Duration, Instant};

use acctune_process::{Command, Finished, Status};
use acctune_results::{Breakdown, Event, Severity, format_count, format_percent};
use acctune_toolchain::Compiler;
use acctune_wire::Setup;

pub use events::discard;
pub use legend::{Legend, copying};

use crate::Error;
use crate::baseline::vet_in_copy;
use crate::context::Context;
use crate::executor::{Built, Observed};
use crate::gpu::{Launcher, RunTrace};
use crate::record::Recorder;
use crate::settings::ProfileSettings;
use crate::sources::Sources;

/// With less of the span tied to lines, the user is told how to get them.
const WELL_NAMED: f64 = 0.95;

/// Runs a program to its end, for `duration`, or until Ctrl-C. One that was ended early counts as
/// having succeeded, and its traces say that they were cut.
pub fn run(
    launcher: Launcher,
    command: Command,
    folder: &Path,
    ProfileSettings { duration, no_breakdown, .. }: ProfileSettings,
) -> Result<(Finished, RunTrace), Error> {
    let detailed = (!no_breakdown).then(|| folder.into());
    let setup = Setup { trace: true, may_cut: true, detailed, ..Setup::default() };
    // AddressSanitizer otherwise refuses to start behind a preloaded library.
    let sanitizer = std::env::var("ASAN_OPTIONS").unwrap_or_default();
    let command = command.env("ASAN_OPTIONS", format!("verify_asan_link_order=0:{sanitizer}"));
    let began = Instant::now();
    let mut execution = launcher.start(command.uninterruptible(), setup, None)?;
    let is_over =
        || acctune_process::interrupted() || duration.is_some_and(|it| began.elapsed() > it);
    let cut = execution.cut_when(is_over)?;
    let (mut finished, seen) = execution.finish(Duration::MAX)?;
    let details = seen.of_rank(launcher.rank).filter_map(|trace| trace.detail.as_ref());
    let tracing = Duration::from_nanos(details.map(|detail| detail.tracing_ns).sum());
    finished.wall = finished.wall.saturating_sub(tracing);
    if !cut {
        return Ok((finished, seen));
    }
    if seen.cut_off > 0 || seen.of_rank(launcher.rank).all(|trace| trace.kernels.is_empty()) {
        events::discard(&seen);
        return Err(match acctune_process::interrupted() {
            true => Error::Interrupted,
            false => Error::Input(
                "no kernel had ended when --duration was over; give a longer one".into(),
            ),
        });
    }
    finished.status = Status::Exited(0);
    Ok((finished, seen))
}

/// What a detailed run shows of one rank. All ranks' events go into their file beside the report.
pub fn record(
    recorder: &Recorder,
    seen: &RunTrace,
    rank: u32,
    legend: &Legend,
) -> Result<Option<Box<Breakdown>>, Error> {
    if seen.is_cut() {
        let message = "the program was ended early, so all figures are of the run until then";
        recorder.note("partial-profile", Severity::Note, None, message)?;
    }
    let Some(mut breakdown) = breakdown::of(seen.of_rank(rank), legend) else { return Ok(None) };
    match events::write(recorder.folder(), seen, legend) {
        Ok(id) => breakdown.timeline.events_id = Some(id),
        Err(error) => {
            let message = format!("the run's events were not kept for `export`: {error}");
            recorder.note("no-timeline", Severity::Note, None, message)?;
        }
    }
    events::discard(seen);
    let details = seen.traces.iter().filter_map(|(_, trace)| trace.detail.as_ref());
    if let left_out @ 1.. = details.map(|detail| detail.slices_left_out).sum() {
        let message = format!(
            "the exported trace leaves out the run's last {} events; the tables count them all",
            format_count(left_out)
        );
        recorder.note("long-timeline", Severity::Note, None, message)?;
    }
    recorder.emit(advice::on_updates(&breakdown).into_iter().map(Event::Noted))?;
    if breakdown.named_share() < WELL_NAMED {
        let message = format!(
            "only {} of the device span is tied to a directive's line. Build with -g and link the \
             OpenACC runtime dynamically; calls of CUDA or of OpenACC's own functions have no directive",
            format_percent(breakdown.named_share())
        );
        recorder.note("no-lines", Severity::Note, None, message)?;
    }
    Ok(Some(Box::new(breakdown)))
}

/// Runs the program as written `count` times, the first of them in detail if the GPU is here.
/// Where there are others, their times stand for all, since patches are timed as they are.
pub fn baseline_runs(
    context: &Context,
    built: &mut Built,
    sources: &Sources,
    count: usize,
) -> Result<(Vec<Observed>, Option<Box<Breakdown>>), Error> {
    let Context { recorder, options, .. } = context;
    let (mut runs, mut breakdown) = (Vec::new(), None);
    for number in 1..=count {
        recorder.progress(format!("running the program as written ({number} of {count})"), 0.05)?;
        let one = match context.executor.local_machine().filter(|_| number == 1) {
            Some(machine) => {
                let launcher = machine.launcher(0, Compiler::capabilities(built.compiler()));
                let settings = context.controls.profile;
                let (finished, seen) =
                    run(launcher, built.run_command()?, recorder.folder(), settings)?;
                let run = if seen.is_cut() { finished.into() } else { built.observe(finished)? };
                Observed { run, seen, place: None }
            }
            None => context.run(built, None, None)?,
        };
        let vetted = vet_in_copy(
            context.project,
            &one.run,
            context.machine().map(|_| &one.seen),
            options.rank,
        );
        // Tuning cannot go on from a part of a run.
        let whole = if one.seen.is_cut() && count > 1 { Err(Error::Interrupted) } else { Ok(()) };
        vetted.and(whole).inspect_err(|_| events::discard(&one.seen))?;
        if number == 1 {
            let mut legend = Legend::new(&one.seen, options.rank, sources);
            legend.name_variables(copying(&one.seen), built, options.jobs);
            breakdown = record(recorder, &one.seen, options.rank, &legend)?;
        }
        runs.push(one);
    }
    if let ([detailed, timed @ ..], Some(_)) = (&mut runs[..], &breakdown) {
        timed.iter_mut().for_each(|timed| lend_copies(&detailed.seen, &mut timed.seen));
        if let Some(timed) = timed.first() {
            detailed.seen = timed.seen.clone();
        }
    }
    Ok((runs, breakdown))
}

/// Gives the kernels of a run that was only timed their own directives' copies.
fn lend_copies(detailed: &RunTrace, timed: &mut RunTrace) {
    for (rank, trace) in &mut timed.traces {
        for kernel in &mut trace.kernels {
            let same_rank = detailed.traces.iter().filter(|(own, _)| own == rank);
            let mut known = same_rank.flat_map(|(_, trace)| &trace.kernels);
            if let Some(known) = known.find(|it| it.launch.symbol == kernel.launch.symbol) {
                kernel.copies = known.copies;
                kernel.launches_with_copies = known.launches_with_copies;
            }
        }
    }
}

impl RunTrace {
    /// Whether acctune ended the run early.
    pub fn is_cut(&self) -> bool {
        self.traces.iter().any(|(_, trace)| trace.cut)
    }
}
