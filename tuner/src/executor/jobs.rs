//! Does a trial's jobs in its process: here, on a compute node, or from a recording.

use std::time::{Duration, Instant};

use acctune_wire::Stop;

use super::batches::Batches;
use crate::Error;
use crate::case::Case;
use crate::decide::{Briefing, ReplayEvent, ReplayJob, ReplayTask, samples_for};
use crate::gpu::{Leaving, Replayer, Rounding, StopHandler, TrialProcess, Unproven, handle_stops};

/// An original slower than this is not run again for its time alone.
const SLOW_NS: u64 = 20_000_000;
const BLIND: &str =
    "the region leaves memory as it found it, so replay could not tell a wrong variant";

/// Hears what comes of jobs. One that is in touch with the search also answers their questions.
pub trait Listener: Sync {
    /// `job` is a job's region and size.
    fn tell(&self, job: (usize, usize), event: ReplayEvent) -> Result<(), Error>;

    /// The latest on the job's region; `None` if replay has been given up there.
    fn brief(&self, job: &ReplayJob) -> Result<Option<Briefing>, Error> {
        Ok(Some(job.briefing.clone()))
    }

    /// Further cases for the copies that run these.
    fn refill(&self, _job: &ReplayJob, _open: Vec<Case>) -> Result<Vec<Case>, Error> {
        Ok(Vec::new())
    }

    /// Waits out a pause, and says whether to go on screening.
    fn proceed(&self) -> Result<bool, Error> {
        Ok(true)
    }

    /// May measure more of a race's cases, while the program still waits.
    fn after_race(
        &self,
        _job: &ReplayJob,
        _cases: &[Case],
        _replayer: &mut Replayer,
        _patience: Duration,
    ) -> Result<(), Error> {
        Ok(())
    }
}

/// `start` runs the trial with the given stops, and `patience` is how long it may take to reach one.
pub fn do_jobs<P: TrialProcess>(
    jobs: Vec<ReplayJob>,
    listener: &dyn Listener,
    patience: Duration,
    start: impl FnMut(Vec<Stop>) -> Result<P, Error>,
) -> Result<Option<Leaving>, Error> {
    let mut handlers: Vec<_> = jobs.into_iter().map(|job| Handler { job, listener }).collect();
    handle_stops(&mut handlers, patience, start)
}

struct Handler<'l> {
    job: ReplayJob,
    listener: &'l dyn Listener,
}

impl StopHandler for Handler<'_> {
    fn stops(&self) -> Vec<Stop> {
        self.job.stops.clone()
    }

    fn handle(&mut self, stop: Stop, replayer: &mut Replayer) -> Result<(), Error> {
        let (job, began) = (&mut self.job, Instant::now());
        let Some(briefing) = self.listener.brief(job)? else {
            job.stops.clear();
            return Ok(());
        };
        replayer.describe(&job.outputs, Rounding { chosen: job.tolerance }, job.once);
        let proven =
            replayer.prove(briefing.proof, job.witness.take(), job.expected, job.staged_copies)?;
        let (proof, original) = match proven {
            Ok(proven) => proven,
            Err(Unproven::Idle) => return Ok(()),
            Err(Unproven::Blind) => {
                job.stops.retain(|later| later.entry > stop.entry);
                return if job.stops.is_empty() { self.give_up(BLIND) } else { Ok(()) };
            }
            Err(Unproven::Failed(why)) => return self.give_up(&why),
        };
        job.briefing = Briefing { proof: Some(proof), ..briefing };
        let patience = job.patience(began.elapsed());
        self.listener.tell((job.region, job.size), ReplayEvent::Proved(proof))?;
        if std::mem::take(&mut job.times_original)
            && let Some(mut time_ns) = original.time_ns()
        {
            if time_ns < SLOW_NS {
                let (case, samples) = (Case::original(), samples_for(time_ns));
                let again = replayer.measure(&case, samples, false, patience)?;
                time_ns = again.time_ns().unwrap_or(time_ns);
            }
            self.listener.tell((job.region, job.size), ReplayEvent::Original(time_ns))?;
        }
        self.work(replayer, patience)
    }

    fn give_up(&mut self, why: &str) -> Result<(), Error> {
        self.job.stops.clear();
        self.listener.tell((self.job.region, self.job.size), ReplayEvent::Unreplayable(why.into()))
    }
}

impl Handler<'_> {
    /// Returns early if the replayer breaks while there is more to run.
    fn work(&mut self, replayer: &mut Replayer, patience: Duration) -> Result<(), Error> {
        let (job, listener) = (&mut self.job, self.listener);
        let mut batches = Batches::default();
        while let Some(mut task) = job.tasks.pop_front() {
            if let ReplayTask::Screen(screen) = &mut task {
                screen.catch_up(job.briefing.best_ns, &job.briefing.prospects);
            }
            // A search that is stopped still races what it has found.
            while listener.proceed()? || matches!(task, ReplayTask::Race(_)) {
                if let ReplayTask::Screen(screen) = &task
                    && !(job.one_by_one || replayer.is_broken() || replayer.has_run_ahead())
                {
                    batches.run_ahead(screen, replayer, patience)?;
                    job.one_by_one = replayer.is_broken();
                }
                match (task.next(), &mut task) {
                    (Some(_), _) if replayer.is_broken() => {
                        job.tasks.push_front(task);
                        return Ok(());
                    }
                    (Some(order), task) => {
                        let began = Instant::now();
                        let found =
                            replayer.measure(&order.case, order.samples, order.check, patience)?;
                        let took = began.elapsed() + replayer.take_spent_ahead();
                        batches.observe(took);
                        let event = task.observe(found, took);
                        event
                            .map_or(Ok(()), |event| listener.tell((job.region, job.size), event))?;
                    }
                    (None, ReplayTask::Screen(screen)) => {
                        if replayer.is_broken() || screen.refillable().is_empty() {
                            break;
                        }
                        screen.refill(listener.refill(job, screen.refillable().to_vec())?);
                    }
                    (None, ReplayTask::Race(race)) => {
                        listener.tell((job.region, job.size), ReplayEvent::RaceOver)?;
                        if job.size == 0 && !replayer.is_broken() {
                            listener.after_race(job, &race.cases(), replayer, patience)?;
                        }
                        break;
                    }
                }
            }
        }
        job.stops.clear();
        Ok(())
    }
}
