//! Decides by whole runs which changes go into the patch.
//!
//! Each entrant, a site or a region, has alternatives of which at most one wins. One run tries an
//! alternative of every entrant, since each is judged by its own share of the span. A contest only
//! makes requests and hears what came of them: it knows no process, clock or file.

mod harm;
mod picks;
mod saving;
#[cfg(test)]
mod tests;

use acctune_results::{Cost, Outcome, is_tie};

pub use harm::harmful;
pub use picks::{Costs, Picks, picked};
pub use saving::Yardstick;
use saving::added_bytes;

/// The patch may do without changes that together give this share of its gain, as long as that is
/// also no more than this share of the time that is left.
const DISPENSABLE: f64 = 0.02;
/// A patch that would lose fewer than one in this many of its changes is not built again for that.
const WORTH_TRIMMING: usize = 10;
/// A screening run that shortens the whole span by this share needs no second opinion.
const BEYOND_DOUBT: f64 = 0.25;
/// An entrant with less of the kernel time gets no second try, which would cost a build and a run.
const WORTH_ANOTHER_TRY: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// One run, to rank alternatives.
    Screen,
    /// As many runs as the baseline had.
    Confirm,
    /// The harder check of what regions read on the device. It gives no times.
    Inspect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub picks: Picks,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub outcome: Outcome,
    pub detail: String,
}

/// Why an alternative is out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed(Failure),
    /// It passes alone, but not together with others.
    Clashes(Failure),
    NoGain,
    /// It gains by itself, but the whole span grew.
    LengthensSpan,
    /// The program is slower with it on the input that has these arguments.
    SlowsInput(String),
    /// It gains, but too little to be worth its lines.
    Dispensable,
    Untried,
}

#[derive(Clone, Debug, Default)]
pub struct Alternative {
    /// Its entrant's cost in each build that held it.
    pub costs: Vec<Cost>,
    pub exit: Option<Exit>,
    pub needs_inspection: bool,
    /// It has gained in a confirmation. From then on only a loss counts against it, or noise would
    /// keep a large patch from ever settling.
    pub confirmed: bool,
}

#[derive(Clone, Debug)]
pub struct Entrant {
    pub before: Cost,
    pub alternatives: Vec<Alternative>,
    /// If not, its alternatives are only checked: no time that they seem to save can be theirs.
    pub can_win: bool,
    /// Its alternatives are ways to the same gain, so each is only screened if those before it lose.
    pub first_gain_wins: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub yardstick: Yardstick,
    /// Try every alternative. Otherwise they come ranked, and one is only tried if those before fail.
    pub screen: bool,
    /// Keep changes that gain next to nothing.
    pub keep_all: bool,
}

pub struct Contest {
    rules: Rules,
    whole_before: Cost,
    entrants: Vec<Entrant>,
    queue: Vec<Request>,
    /// Everything heard so far, in order.
    history: Vec<(Request, Result<Costs, Failure>)>,
}

impl Contest {
    /// Alternatives that come with costs, from an interrupted run, are not screened again.
    pub fn new(rules: Rules, whole_before: Cost, entrants: Vec<Entrant>) -> Self {
        let mut contest = Self { rules, whole_before, entrants, queue: vec![], history: vec![] };
        if rules.screen {
            contest.queue = contest.screening();
        }
        contest
    }

    pub fn entrants(&self) -> &[Entrant] {
        &self.entrants
    }

    /// What to run next, in any order. None are left once the contest is decided.
    pub fn requests(&mut self) -> Vec<Request> {
        while self.queue.is_empty() && self.advance() {}
        std::mem::take(&mut self.queue)
    }

    /// Gives up on all that has not been screened.
    pub fn stop_screening(&mut self) {
        self.queue.retain(|request| request.purpose != Purpose::Screen);
        let all = self.entrants.iter_mut().flat_map(|entrant| &mut entrant.alternatives);
        for alternative in all.filter(|it| it.costs.is_empty()) {
            alternative.exit.get_or_insert(Exit::Untried);
        }
    }

    /// A failure is traced to its cause by halving.
    pub fn observe(&mut self, request: Request, result: Result<Costs, Failure>) {
        let picked: Vec<_> = picked(&request.picks).collect();
        match (&result, &picked[..]) {
            (Ok(_), _) if request.purpose == Purpose::Inspect => {}
            (Ok(costs), _) => {
                picked.iter().for_each(|&at| self.alternative(at).costs.push(costs.each[at.0]));
            }
            (Err(failure), &[at]) => {
                self.alternative(at).exit = Some(Exit::Failed(failure.clone()))
            }
            (Err(_), _) => {
                let (first, second) = picked.split_at(picked.len() / 2);
                let halves = [first, second].map(|half| self.only(half));
                self.queue.extend(halves.map(|picks| Request { picks, purpose: request.purpose }));
            }
        }
        self.history.push((request, result));
    }

    /// Puts out one of the alternatives that a build held, for what another input showed.
    pub fn veto(&mut self, at: (usize, usize), input: String) {
        self.alternative(at).exit.get_or_insert(Exit::SlowsInput(input));
    }

    /// Hears what the program costs without any alternative, once more runs of it have been made.
    pub fn rebase(&mut self, before: &Costs) {
        self.whole_before = before.whole;
        self.entrants.iter_mut().zip(&before.each).for_each(|(it, &cost)| it.before = cost);
    }

    /// The best alternative of each entrant that is still in. Once decided, the winners.
    pub fn leaders(&self) -> Picks {
        let leader = |entrant: &Entrant| {
            let open = || entrant.alternatives.iter().enumerate().filter(|it| it.1.exit.is_none());
            let quickest = |it: &Alternative| it.costs.iter().map(|cost| cost.span_ns).min();
            let best =
                open().filter_map(|(_, it)| quickest(it)).min().filter(|_| self.rules.screen);
            // Of those that tie, the first is the plainest.
            let ties = |it| quickest(it).zip(best).is_none_or(|(own, best)| is_tie(own, best));
            open().find(|(_, it)| ties(it)).map(|(index, _)| index)
        };
        self.entrants.iter().map(leader).collect()
    }

    /// What an alternative saved in the last build that held it.
    pub fn saving_ns(&self, (entrant, alternative): (usize, usize)) -> i64 {
        let Entrant { before, alternatives, can_win, .. } = &self.entrants[entrant];
        let last = alternatives[alternative].costs.last().filter(|_| *can_win);
        last.map_or(0, |&after| self.rules.yardstick.saving_ns(*before, after))
    }

    /// The n-th alternatives of all entrants share a run, except where no run can tell them apart.
    fn screening(&self) -> Vec<Request> {
        let mut rounds: Vec<Vec<(usize, usize)>> = Vec::new();
        for (entrant, Entrant { alternatives, first_gain_wins, .. }) in
            self.entrants.iter().enumerate()
        {
            let new =
                alternatives.iter().enumerate().take(if *first_gain_wins { 1 } else { usize::MAX });
            let new = new.filter(|(_, it)| it.costs.is_empty() && it.exit.is_none());
            for (round, (alternative, _)) in new.enumerate() {
                match rounds.get_mut(round) {
                    Some(round) if self.rules.yardstick != Yardstick::HostWall => {
                        round.push((entrant, alternative));
                    }
                    _ => rounds.push(vec![(entrant, alternative)]),
                }
            }
        }
        let screen = |round: &Vec<_>| Request { picks: self.only(round), purpose: Purpose::Screen };
        rounds.iter().map(screen).collect()
    }

    /// Puts an alternative out or asks for a run, and says whether there was anything left to do.
    fn advance(&mut self) -> bool {
        let leaders = self.leaders();
        let picked: Vec<_> = picked(&leaders).collect();
        if picked.is_empty() {
            return false;
        }
        if self.drop_losers(&picked) {
            return true;
        }
        let heard = || self.history.iter().filter(|(request, _)| request.picks == leaders);
        if let Some(failure) = heard().find_map(|(_, result)| result.clone().err()) {
            // Halving found no culprit, so the entrants that come last give way.
            let exit = Exit::Clashes(failure);
            picked[picked.len() / 2..].iter().for_each(|&at| self.withdraw(at, exit.clone()));
            return true;
        }
        let timed = heard().filter_map(|(request, result)| {
            let whole = result.as_ref().ok()?.whole;
            let fall = self.whole_before.span_ns.saturating_sub(whole.span_ns) as f64;
            let clear = fall > BEYOND_DOUBT * self.whole_before.span_ns as f64;
            match request.purpose {
                Purpose::Screen => clear.then_some(whole),
                Purpose::Confirm => Some(whole),
                Purpose::Inspect => None,
            }
        });
        let timed: Vec<Cost> = timed.collect();
        let inspected = heard().any(|(request, _)| request.purpose == Purpose::Inspect);
        let Some(&whole) = timed.iter().min_by_key(|whole| whole.span_ns) else {
            let is_new = picked.iter().any(|&at| self.alternative(at).costs.is_empty());
            let purpose =
                if is_new && self.rules.screen { Purpose::Screen } else { Purpose::Confirm };
            return self.ask(leaders, purpose);
        };
        picked.iter().for_each(|&at| self.alternative(at).confirmed = true);
        if self.rules.yardstick.is_slower(self.whole_before, whole) {
            // One slow run may be the machine's fault.
            return if timed.len() < 2 {
                self.ask(leaders, Purpose::Confirm)
            } else {
                self.drop_suspects(&picked, whole);
                true
            };
        }
        if !self.rules.keep_all && self.drop_dispensable(&picked, whole) {
            return true;
        }
        let unseen = !inspected && picked.iter().any(|&at| self.alternative(at).needs_inspection);
        unseen && self.ask(leaders, Purpose::Inspect)
    }

    fn ask(&mut self, picks: Picks, purpose: Purpose) -> bool {
        self.queue.push(Request { picks, purpose });
        true
    }

    /// Puts out the leaders that their last run did not bear out.
    fn drop_losers(&mut self, picked: &[(usize, usize)]) -> bool {
        let mut dropped = false;
        for &at in picked {
            let (saving, alternative) = (self.saving_ns(at), self.alternative(at));
            if alternative.costs.is_empty() || saving > 0 || (saving == 0 && alternative.confirmed)
            {
                continue;
            }
            let share = self.entrants[at.0].before.kernel_ns as f64;
            let major = share > WORTH_ANOTHER_TRY * self.whole_before.kernel_ns as f64;
            // Ranked runners-up were no faster in replay, so they only have a chance if it misled.
            if self.rules.screen || (major && saving < 0) {
                self.alternative(at).exit = Some(Exit::NoGain);
            } else {
                self.withdraw(at, Exit::NoGain);
            }
            dropped = true;
        }
        dropped
    }

    /// Time that a change pushes onto others shows only in the whole. Those that add launches or
    /// copies are the first suspects, and failing them, the half that saves least.
    fn drop_suspects(&mut self, picked: &[(usize, usize)], whole: Cost) {
        let copies_more = added_bytes(self.whole_before, whole) > 0;
        let adds = |&(entrant, alternative): &(usize, usize)| {
            let Entrant { before, alternatives, .. } = &self.entrants[entrant];
            alternatives[alternative].costs.last().is_some_and(|after| {
                after.launches > before.launches
                    || (copies_more && added_bytes(*before, *after) > 0)
            })
        };
        let mut suspects: Vec<_> = picked.iter().copied().filter(adds).collect();
        if suspects.is_empty() {
            suspects = self.by_saving(picked);
            suspects.truncate(picked.len().div_ceil(2));
        }
        suspects.into_iter().for_each(|at| self.alternative(at).exit = Some(Exit::LengthensSpan));
    }

    /// Puts out the changes that save least, once. The host's times cannot tell changes apart.
    fn drop_dispensable(&mut self, picked: &[(usize, usize)], whole: Cost) -> bool {
        let mut all = self.entrants.iter().flat_map(|entrant| &entrant.alternatives);
        let left = match self.rules.yardstick {
            _ if all.any(|it| it.exit == Some(Exit::Dispensable)) => return false,
            Yardstick::HostWall => return false,
            Yardstick::Kernels => whole.span_ns,
            // The kernels are yet to be tuned, and may shrink to little.
            Yardstick::Span => whole.gaps_ns(),
        };
        let gain: i64 = picked.iter().map(|&at| self.saving_ns(at)).sum();
        let mut allowance = (DISPENSABLE * gain.min(left as i64) as f64) as i64;
        let mut least = self.by_saving(picked);
        least.retain(|&at| {
            allowance -= self.saving_ns(at);
            allowance >= 0
        });
        if least.len() * WORTH_TRIMMING < picked.len() {
            return false;
        }
        least.into_iter().for_each(|at| self.withdraw(at, Exit::Dispensable));
        true
    }

    /// Those that save least come first.
    fn by_saving(&self, picked: &[(usize, usize)]) -> Vec<(usize, usize)> {
        let mut ranked = picked.to_vec();
        ranked.sort_by_key(|&at| self.saving_ns(at));
        ranked
    }

    /// Puts out an alternative, and its entrant's others with it.
    fn withdraw(&mut self, at: (usize, usize), exit: Exit) {
        self.alternative(at).exit = Some(exit);
        for other in &mut self.entrants[at.0].alternatives {
            other.exit.get_or_insert(if other.costs.is_empty() {
                Exit::Untried
            } else {
                Exit::NoGain
            });
        }
    }

    fn alternative(&mut self, (entrant, alternative): (usize, usize)) -> &mut Alternative {
        &mut self.entrants[entrant].alternatives[alternative]
    }

    fn only(&self, picked: &[(usize, usize)]) -> Picks {
        let mut picks = vec![None; self.entrants.len()];
        picked.iter().for_each(|&(entrant, alternative)| picks[entrant] = Some(alternative));
        picks
    }
}
