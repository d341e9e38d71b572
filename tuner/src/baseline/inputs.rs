//! A project's several inputs: one is searched, and a patch must be right on all.

use std::time::Duration;

use acctune_results::{FAILED_INPUT, InputResult, Outcome, Program, Severity};
use acctune_toolchain::answer::Reference;

use super::judge::{judge, patience};
use super::vet::vet_in_copy;
use crate::context::Context;
use crate::executor::{Built, Observed};
use crate::measurement::Measurement;
use crate::sources::{Rewrites, Sources};
use crate::survey::totals;
use crate::timed::Timed;
use crate::{Error, ErrorKind, survey};

/// An input is searched in place of an earlier one only if its kernels take this many times as long.
const CLEARLY_LARGER: f64 = 1.25;

/// The program as written, on one input.
#[derive(Clone)]
pub struct Input {
    /// Its place among the project's inputs.
    pub index: usize,
    pub line: String,
    reference: Reference,
    program: Program,
    /// What a further change must not be slower than: the program with the sites' winners so far.
    pub so_far: Timed,
}

/// The inputs besides the one that is searched.
#[derive(Default)]
pub struct Others {
    pub kept: Vec<Input>,
    /// Why each of the rest was left out.
    failures: Vec<String>,
}

impl Others {
    /// Runs the program as written on each input, and makes the one with the most kernel time the
    /// workspace's main input, since what suits a large problem seldom harms a small one.
    pub fn measure(context: &Context, built: &mut Built, sources: &Sources) -> Result<Self, Error> {
        let lines = context.project.input_lines();
        let (mut others, mut first_error) = (Self::default(), None);
        if lines.len() == 1 {
            return Ok(others);
        }
        for (index, line) in lines.into_iter().enumerate() {
            context
                .recorder
                .progress(format!("running the program as written on `{line}`"), 0.03)?;
            match Input::measure(context, built, sources, index) {
                Ok(input) => others.kept.push(input),
                Err(error) if matches!(error.kind(), ErrorKind::Finding | ErrorKind::Input) => {
                    others.failures.push(format!("the input `{line}` is left out: {error}"));
                    first_error.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        let most = others.kept.iter().map(|it| it.program.kernel_ns).max().unwrap_or(0) as f64;
        let is_large = |it: &Input| it.program.kernel_ns as f64 * CLEARLY_LARGER >= most;
        match (others.kept.iter().position(is_large), first_error) {
            (Some(main), _) => built.set_main_input(others.kept.remove(main).index),
            (None, Some(Error::Finding(_))) => {
                return Err(Error::Finding(others.failures.join("\n")));
            }
            (None, error) => return Err(error.expect("each input was kept or failed")),
        }
        Ok(others)
    }

    pub fn note_failures(&self, context: &Context) -> Result<(), Error> {
        let note = |why| context.recorder.note(FAILED_INPUT, Severity::Warning, None, why);
        self.failures.iter().try_for_each(note)
    }
}

impl Input {
    pub fn new(context: &Context, index: usize, reference: Reference, program: Program) -> Self {
        let line = context.project.input_lines().swap_remove(index);
        Self { index, line, reference, program, so_far: Timed::default() }
    }

    fn measure(
        context: &Context,
        built: &mut Built,
        sources: &Sources,
        index: usize,
    ) -> Result<Self, Error> {
        let (mut runs, mut timed, rank) = (Vec::new(), Timed::default(), context.options.rank);
        for _ in 0..2 {
            let one = run_on(context, built, index, None)?;
            vet_in_copy(context.project, &one.run, context.machine().map(|_| &one.seen), rank)?;
            timed.absorb(Timed::of(context, &one, sources, &Rewrites::new()));
            runs.push(one.run);
        }
        let reference = Reference::learn(&runs, &context.project.answer);
        let reference = reference.map_err(|unstable| Error::Finding(unstable.to_string()))?;
        if let Some(suspect) = reference.suspect() {
            return Err(Error::Finding(suspect.into()));
        }
        let input = Self::new(context, index, reference, timed.program.clone());
        Ok(Self { so_far: timed, ..input })
    }

    /// Runs another build on this input, and judges its answer.
    pub fn try_build(
        &self,
        context: &Context,
        built: &mut Built,
        reorders: bool,
    ) -> Result<(InputResult, Observed), Error> {
        let patience = patience(Duration::from_nanos(self.program.wall_ns));
        let observed = run_on(context, built, self.index, Some(patience))?;
        let Measurement { outcome, detail, .. } =
            judge(&self.reference, patience, &observed.run, reorders);
        let program = survey::program(&observed.seen, context.options.rank, observed.run.wall);
        let after = outcome.is_correct().then(|| totals(&program, context.machine().is_some()));
        Ok((InputResult { after, ..self.failed(context, outcome, detail) }, observed))
    }

    pub fn failed(
        &self,
        context: &Context,
        outcome: Outcome,
        detail: Option<String>,
    ) -> InputResult {
        InputResult {
            arguments: self.line.clone(),
            outcome,
            detail,
            values_compared: self.reference.values(),
            before: totals(&self.program, context.machine().is_some()),
            after: None,
        }
    }
}

fn run_on(
    context: &Context,
    built: &mut Built,
    index: usize,
    patience: Option<Duration>,
) -> Result<Observed, Error> {
    built.use_input(Some(index));
    let observed = context.run(built, None, patience);
    built.use_input(None);
    observed
}
