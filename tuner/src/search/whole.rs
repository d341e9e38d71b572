//! Plain builds that are run whole: the fallback, and all that the host has.

use acctune_results::Outcome;

use super::messages::{Message, Outbox};
use crate::baseline::Baseline;
use crate::context::Context;
use crate::decide::{Mix, Tunable};
use crate::executor::gist;
use crate::measurement::Measurement;
use crate::patched::{Patched, Runs};
use crate::variants::build_name;
use crate::{Error, parallel};

pub struct WholeRuns<'a> {
    pub context: &'a Context<'a>,
    pub baseline: &'a Baseline,
    pub tunables: &'a [Tunable<'a>],
    pub outbox: Outbox,
}

/// A mix that has been built, and whether it may round differently.
type BuiltMix<'a> = (Mix, bool, Patched<'a>);

impl<'a> WholeRuns<'a> {
    /// Builds as many at once as there are cores. On a cluster their runs are one job array.
    pub fn run(&self, mixes: Vec<Mix>) -> Result<Message, Error> {
        let each = if self.context.executor.queues() { mixes.len() } else { 1 };
        let groups = mixes.chunks(each).map(<[_]>::to_vec).collect();
        let done = parallel::map(groups, self.context.options.jobs, |some| self.together(some));
        done.into_iter().collect::<Result<(), _>>().map(|()| Message::WholeRunsEnded)
    }

    /// Keeps all that comes back, even if some runs are lost.
    fn together(&self, mixes: Vec<Mix>) -> Result<(), Error> {
        let built = parallel::map(mixes, self.context.options.jobs, |mix| self.build(mix));
        let mut built: Vec<_> =
            built.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        let builds = built.iter_mut().map(|(_, _, patched)| patched.slot());
        let observed = self.context.run_each(builds, Some(self.baseline.patience()))?;
        let judge = |((mix, reorders, patched), observed): (BuiltMix, Result<_, Error>)| {
            let mut runs = Runs::default();
            patched.judge(&observed?, reorders, &mut runs);
            self.tell(mix, &runs)
        };
        built.into_iter().zip(observed).map(judge).fold(Ok(()), Result::and)
    }

    /// `None` if the search has been stopped, or the build failed.
    fn build(&self, mix: Mix) -> Result<Option<BuiltMix<'a>>, Error> {
        if !self.context.controls.proceed()? {
            return Ok(None);
        }
        let tunables = || mix.iter().map(|(region, _)| &self.tunables[*region]);
        let sources: Vec<_> = tunables().zip(&mix).map(|(it, (_, own))| it.source(own)).collect();
        let name = build_name(tunables().map(|it| it.found.index).zip(&sources));
        let reorders = sources.iter().any(|source| source.reorders);
        let rewrites = tunables().zip(sources).map(|(it, source)| (it.id, source.text)).collect();
        let options = self.baseline.build_options();
        match Patched::build(self.context, self.baseline, &name, rewrites, &options)? {
            Ok(mut patched) => {
                patched.slot().starts_quickly = true;
                Ok(Some((mix, reorders, patched)))
            }
            Err(log) => {
                let answer = Measurement::failed(Outcome::BuildFailed, gist(&log));
                self.tell(mix, &Runs { answer, ..Runs::default() }).map(|()| None)
            }
        }
    }

    fn tell(&self, mix: Mix, runs: &Runs) -> Result<(), Error> {
        if mix.len() > 1 && !runs.answer.outcome.is_correct() {
            return self.outbox.send(Message::MixFailed(mix));
        }
        let of =
            |(region, schedule): (usize, _)| (region, schedule, runs.of(self.tunables[region].id));
        let found = mix.into_iter().map(of).collect();
        self.outbox.ask(|reply| Message::RanWhole { found, reply })
    }
}
