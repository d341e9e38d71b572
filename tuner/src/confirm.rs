//! Proves the winners in a plain build of the whole program. Only what passes goes into the patch.

use acctune_results::{
    BASELINE, Confirmation, Cost, Event, Hunk, Outcome, PATCH_FILE, Severity, Toolchain, Verdict,
    Worth, explain, format_count, format_time, lines_changed, write_atomically,
};

use crate::baseline::Baseline;
use crate::contest::{
    Alternative, Contest, Entrant, Exit, Failure, Picks, Rules, Yardstick, picked,
};
use crate::context::Context;
use crate::locate::Origin;
use crate::measurement::Measurement;
use crate::patched::{Patched, Runs, costs, runs_to_confirm};
use crate::searched::{Choice, Searched, name, reorders, rewrites};
use crate::sources::RegionId;
use crate::survey::totals;
use crate::variants::variant_id;
use crate::{Error, parallel, toolchains};

/// How many of a kernel's winners may fail before it stays as written.
const TRIES: usize = 3;

struct Confirming<'a> {
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    regions: &'a [Searched<'a>],
    yardstick: Yardstick,
    contest: Contest,
}

type Proof<'a> = (Patched<'a>, Runs);

/// Decides every region, and writes the patch.
pub fn confirm<'a>(
    context: &'a Context<'a>,
    baseline: &'a Baseline,
    regions: &'a [Searched<'a>],
    keep_all: bool,
) -> Result<(), Error> {
    let on_gpu = context.machine().is_some();
    let before = Runs::of_baseline(baseline, on_gpu);
    let entrant = |region: &Searched| Entrant {
        before: before.cost(&[region.id]),
        alternatives: vec![Alternative::default(); region.winners.len().min(TRIES)],
        can_win: true,
        first_gain_wins: true,
    };
    let yardstick = if on_gpu { Yardstick::Kernels } else { Yardstick::HostWall };
    let rules = Rules { yardstick, screen: false, keep_all };
    let contest = Contest::new(rules, before.whole(), regions.iter().map(entrant).collect());
    let mut confirming = Confirming { context, baseline, regions, yardstick, contest };
    let has_changes =
        baseline.sources.is_revised() || regions.iter().any(|it| !it.winners.is_empty());
    let (as_written, proof) = std::thread::scope(|scope| {
        // The device has nothing else to do while the patch is built.
        let again = (has_changes && runs_to_confirm(baseline) > 1)
            .then(|| scope.spawn(|| baseline.settled_as_written(context)));
        let proof = confirming.compete();
        (again.map(parallel::join), proof)
    });
    let (proof, as_written) = (proof?, as_written.transpose()?);
    let picks = confirming.contest.leaders();
    let choices = confirming.choices(&picks);

    let before = totals(as_written.as_ref().unwrap_or(&baseline.as_written), on_gpu);
    let mut confirmation = Confirmation { before, after: before, ..Confirmation::default() };
    if let Some((_, runs)) = &proof {
        confirming.record(&choices, runs)?;
        (confirmation.outcome, confirmation.after) = (runs.answer.outcome, runs.totals());
        confirmation.inputs.clone_from(&runs.inputs);
        confirmation.values_compared = baseline.reference.values();
        (confirmation.costs, confirmation.changes) = (confirming.costs(runs), confirming.worths());
        crate::rounding::explain_patch(context, baseline, &choices, &runs.answer)?;
    }
    for (index, &pick) in picks.iter().enumerate() {
        confirming.decide(index, pick)?;
    }
    write_atomically(
        &context.recorder.folder().join(PATCH_FILE),
        &baseline.sources.patch(&rewrites(&choices)),
    )?;
    let has_patch = proof.is_some();
    toolchains::confirm(context, baseline, regions, &choices, proof, &mut confirmation)?;
    if !has_patch && confirmation.with_toolchain.is_none() {
        return Ok(());
    }
    context.recorder.emit([Event::Confirmed(confirmation)])
}

impl<'a> Confirming<'a> {
    fn choices(&self, picks: &Picks) -> Vec<Choice<'a>> {
        let regions = self.regions;
        picked(picks)
            .map(|(index, pick)| (&regions[index], &regions[index].winners[pick]))
            .collect()
    }

    /// Gives the build of the patch and its runs, unless the patch is empty.
    fn compete(&mut self) -> Result<Option<Proof<'a>>, Error> {
        let mut proofs: Vec<(Picks, Proof)> = Vec::new();
        loop {
            let requests = self.contest.requests();
            if requests.is_empty() {
                break;
            }
            for request in requests {
                let choices = self.choices(&request.picks);
                let mut tried = self.try_patch(&choices)?;
                if let Ok(proof) = &mut tried {
                    self.veto_the_harmful(&request.picks, proof)?;
                }
                let result = match tried.and_then(|proof| proof.1.verdict().map(|()| proof)) {
                    Ok(proof) => {
                        self.record(&choices, &proof.1)?;
                        let costs = costs(&proof.1, &self.shares());
                        proofs.push((request.picks.clone(), proof));
                        Ok(costs)
                    }
                    Err(failure) => Err(failure),
                };
                self.contest.observe(request, result);
            }
        }
        let picks = self.contest.leaders();
        let own = proofs.into_iter().filter(|(built, _)| *built == picks).map(|(_, proof)| proof);
        match own.min_by_key(|(_, runs)| runs.whole().span_ns) {
            None if self.baseline.sources.is_revised() => {
                self.try_patch(&[])?.map(Some).map_err(|failure| {
                    Error::Finding(format!(
                        "the program with its sites changed passed before and now fails, so no \
                         patch was written: {}. Tune again with --without, naming the sites' \
                         transformations",
                        failure.detail
                    ))
                })
            }
            proof => Ok(proof),
        }
    }

    fn shares(&self) -> Vec<Vec<RegionId>> {
        self.regions.iter().map(|region| vec![region.id]).collect()
    }

    /// Puts out the winners that make another input slower, as one that adds launches may.
    fn veto_the_harmful(
        &mut self,
        picks: &Picks,
        (patched, runs): &mut Proof,
    ) -> Result<(), Error> {
        let before: Vec<_> = self.baseline.inputs.iter().map(|it| it.so_far.clone()).collect();
        let (shares, reorders) = (self.shares(), reorders(&self.choices(picks)));
        for (region, input) in patched.harmful(
            (self.yardstick, picks),
            (&before, &shares),
            (runs, &shares),
            reorders,
        )? {
            self.contest.veto((region, picks[region].expect("it was picked")), input);
        }
        Ok(())
    }

    fn try_patch(&self, choices: &[Choice]) -> Result<Result<Proof<'a>, Failure>, Error> {
        let (context, baseline) = (self.context, self.baseline);
        context.recorder.progress("confirming the patch in a plain build", 0.92)?;
        let options = baseline.build_options();
        let mut patched =
            match Patched::build(context, baseline, &name(choices), rewrites(choices), &options)? {
                Ok(patched) => patched,
                Err(log) => return Ok(Err(Failure::of_build(&log))),
            };
        let runs = patched.run(runs_to_confirm(baseline), reorders(choices), None)?;
        Ok(runs.verdict().map(|()| (patched, runs)))
    }

    fn record(&self, choices: &[Choice], runs: &Runs) -> Result<(), Error> {
        let is_alone = choices.len() == 1 && !self.baseline.sources.is_revised();
        choices.iter().try_for_each(|(region, source)| {
            let mut own = runs.of(region.id);
            // The program's difference may be another change's. The search saw the kernel's own.
            if !is_alone && own.outcome.is_correct() {
                (own.outcome, own.difference) = (Outcome::Identical, None);
            }
            region.record(self.context, Some(source), &Toolchain::default(), &own)
        })
    }

    /// Of each of the report's kernels.
    fn costs(&self, runs: &Runs) -> Vec<Cost> {
        let Some(traces) = &runs.regions else { return Vec::new() };
        self.context.recorder.read(|ledger| {
            let kernels = &ledger.report().kernels;
            let mut costs = vec![Cost::default(); kernels.len()];
            for (origin, trace) in traces {
                let index = match origin {
                    Origin::Region(_) => self.baseline.found(origin).map(|found| found.index),
                    Origin::Unknown { symbol, .. } => kernels.iter().position(|it| {
                        it.baseline.source.is_empty() && it.symbols.contains(symbol)
                    }),
                };
                index.into_iter().for_each(|index| costs[index] = trace.cost());
            }
            costs
        })
    }

    fn worths(&self) -> Vec<Worth> {
        let mut worths: Vec<_> = self.context.recorder.read(|ledger| {
            let sites = ledger.report().sites.iter().enumerate();
            let worth = |(index, site): (usize, &acctune_results::Site)| {
                let winner = site.winner()?;
                Some(Worth {
                    site: Some(index),
                    kernel: None,
                    id: winner.id.clone(),
                    lines: winner.hunks.iter().map(Hunk::lines_changed).sum(),
                    saves_ns: site.before.span_ns.saturating_sub(winner.cost()?.span_ns),
                    kept: true,
                })
            };
            sites.filter_map(worth).collect()
        });
        for (index, (region, entrant)) in
            self.regions.iter().zip(self.contest.entrants()).enumerate()
        {
            let gains = |it: &Alternative| matches!(it.exit, None | Some(Exit::Dispensable));
            let Some(pick) = entrant.alternatives.iter().position(gains) else { continue };
            let (source, (file, old)) =
                (&region.winners[pick], self.baseline.sources.get(region.id));
            worths.push(Worth {
                site: None,
                kernel: Some(region.found.index),
                id: source.id.clone(),
                lines: lines_changed(file.slice(old.span), &source.text.text)
                    + source.text.declarations.len() as u32,
                saves_ns: self.contest.saving_ns((index, pick)).try_into().unwrap_or(0),
                kept: entrant.alternatives[pick].exit.is_none(),
            });
        }
        worths.sort_by_key(|worth| std::cmp::Reverse(worth.saves_ns));
        worths
    }

    /// Journals why a region's winners were dropped, and gives the reason that tells most.
    fn exits(&self, index: usize) -> Result<Option<String>, Error> {
        let (region, mut reason) = (&self.regions[index], None);
        let warn = |message: String| {
            let at = self.baseline.sources.place(region.id);
            self.context.recorder.note("unconfirmed", Severity::Warning, Some(at), message)
        };
        let alternatives = &self.contest.entrants()[index].alternatives;
        for (pick, (source, alternative)) in region.winners.iter().zip(alternatives).enumerate() {
            let id = &source.id;
            match &alternative.exit {
                Some(Exit::Failed(Failure { outcome, detail })) => {
                    let failure = Measurement::failed(*outcome, detail);
                    region.record(self.context, Some(source), &Toolchain::default(), &failure)?;
                    warn(format!(
                        "variant {id} failed in the whole program and was dropped: {detail}"
                    ))?;
                }
                Some(Exit::Clashes(Failure { detail, .. })) => warn(format!(
                    "left as written, because its best variant fails together with others: {detail}"
                ))?,
                Some(Exit::LengthensSpan) => {
                    reason.get_or_insert(format!(
                        "variant {id} has faster kernels, but the program's span grew with it"
                    ));
                }
                Some(Exit::SlowsInput(input)) => {
                    reason.get_or_insert(format!("variant {id} makes the input `{input}` slower"));
                }
                Some(Exit::Dispensable) => {
                    let saving = self.contest.saving_ns((index, pick)).try_into().unwrap_or(0);
                    reason = Some(format!(
                        "variant {id} saves {}, too little for its lines; `apply --keep-all` writes it too",
                        format_time(saving)
                    ));
                }
                Some(Exit::NoGain | Exit::Untried) | None => {}
            }
        }
        Ok(reason)
    }

    fn decide(&self, index: usize, pick: Option<usize>) -> Result<(), Error> {
        let (region, dropped) = (&self.regions[index], self.exits(index)?);
        let chosen = pick.map(|pick| &region.winners[pick]);
        let (best, kernel) = (variant_id(chosen, &Toolchain::default()), region.found.index);
        let (verdict, reason) = self.context.recorder.read(|ledger| {
            let report = ledger.report();
            let own = &report.kernels[kernel];
            let others = || own.variants.iter().filter(|variant| variant.id != BASELINE);
            let correct = others().filter(|variant| variant.outcome.is_correct()).count();
            match (chosen.and(ledger.variant(kernel, &best)), others().next()) {
                (Some(winner), _) => {
                    (Verdict::Faster, explain(own, &own.baseline, winner, &report.run.device))
                }
                (None, None) => (Verdict::NotTuned, "the budget ended before its turn".to_owned()),
                (None, Some(first)) if correct == 0 => {
                    let why = first.detail.as_deref().unwrap_or_default();
                    (Verdict::NotTuned, format!("no variant ran correctly; the first: {why}"))
                }
                (None, Some(_)) => {
                    let none = match correct {
                        1 => "its one correct variant was not".to_owned(),
                        _ => {
                            format!("none of {} correct variants was", format_count(correct as u64))
                        }
                    };
                    let tied = format!("{none} confirmed as faster by more than the noise");
                    (Verdict::AlreadyBest, dropped.unwrap_or(tied))
                }
            }
        });
        self.context.recorder.emit([Event::Decided { kernel, verdict, best, reason }])
    }
}
