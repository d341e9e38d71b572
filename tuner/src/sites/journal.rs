//! What the journal holds of sites, and of the regions that they leave.

use std::collections::BTreeSet;

use acctune_results::{
    BASELINE, Candidate, Cost, Event, Evidence, Hunk, LineTable, Outcome, Revised, Site, Variant,
    Verdict, code_digest, explain_site,
};
use acctune_sites::Offer;

use crate::baseline::Baseline;
use crate::contest::{Alternative, Entrant, Exit, Failure};
use crate::context::Context;
use crate::locate::Origin;
use crate::machine::Machine;
use crate::patched::Runs;
use crate::sources::{RegionId, Sources};
use crate::survey::Found;
use crate::{Error, timing};

pub const ONLY_ON_A_GPU: &str = "only a GPU can show whether it gains";

/// A site, and its place in the report.
pub struct Logged {
    pub index: usize,
    pub site: Site,
}

/// The report's indices of the kernels that a region stands for, as far as they ran.
fn kernels_of(baseline: &Baseline, sources: &Sources, id: RegionId) -> Vec<usize> {
    let index = |member| baseline.found(&Origin::Region(member)).map(|found| found.index);
    sources.members(id).filter_map(index).collect()
}

/// Describes an offer. `earlier` are the sites that have won so far.
pub fn describe(
    baseline: &Baseline,
    sources: &Sources,
    transformation: &str,
    offer: &Offer,
    earlier: &[Logged],
) -> Site {
    let (regions, file) = (&offer.site.regions, offer.site.file);
    let kernels: Vec<_> =
        regions.iter().flat_map(|&id| kernels_of(baseline, sources, id)).collect();
    let id = format!("{transformation}_{}", offer.site.line);
    let candidate = |candidate: &acctune_sites::Candidate| Candidate {
        id: format!("{id}:{}", candidate.name()),
        steps: candidate.steps.iter().map(ToString::to_string).collect(),
        hunks: hunks(sources, candidate),
        ..Candidate::default()
    };
    let shares = |won: &&Logged| won.site.kernels.iter().any(|kernel| kernels.contains(kernel));
    let written = &baseline.sources.files;
    let is_local = offer.candidates.iter().flat_map(|it| &it.steps).all(|step| step.is_local());
    let digests = written.iter().filter(|_| !is_local);
    let digests = digests.map(|it| (it.path.to_string_lossy().into(), code_digest(&it.bytes)));
    let around = written[file].functions.iter().rfind(|function| {
        let line = |offset| written[file].line_of(offset);
        (line(function.span.start)..=line(function.span.end)).contains(&offer.site.line)
    });
    Site {
        transformation: transformation.into(),
        file: written[file].path.to_string_lossy().into(),
        line: offer.site.line,
        function: around.map(|function| function.name.clone()).unwrap_or_default(),
        candidates: offer.candidates.iter().map(candidate).collect(),
        refusals: offer.refusals.iter().map(ToString::to_string).collect(),
        needs: earlier.iter().filter(shares).map(|won| won.index).collect(),
        rests_on: digests.collect(),
        id,
        kernels,
        ..Site::default()
    }
}

fn hunks(sources: &Sources, candidate: &acctune_sites::Candidate) -> Vec<Hunk> {
    let changed = sources.edited([candidate]).into_iter().flatten();
    let between = |(file, new): (usize, Vec<u8>)| {
        let old = &sources.files[file];
        Hunk::between(&old.path.to_string_lossy(), &old.bytes, &new)
    };
    changed.flat_map(between).collect()
}

/// Journals a site, unless a resumed run has the same one, with what it had measured.
pub fn open(context: &Context, site: Site) -> Result<Logged, Error> {
    let (known, next) = context.recorder.read(|ledger| {
        let same = |old: &&Site| {
            let mut pairs = old.candidates.iter().zip(&site.candidates);
            (old.layer, &old.file, &old.id, &old.needs)
                == (site.layer, &site.file, &site.id, &site.needs)
                && old.candidates.len() == site.candidates.len()
                && pairs.all(|(old, new)| (&old.id, &old.hunks) == (&new.id, &new.hunks))
        };
        let sites = &ledger.report().sites;
        let known = sites.iter().enumerate().find(|(_, old)| same(old));
        (known.map(|(index, old)| (index, old.clone())), sites.len())
    });
    let (index, site) = known.unwrap_or((next, site));
    let logged = Logged { index, site };
    logged.save(context).map(|()| logged)
}

impl Logged {
    pub fn save(&self, context: &Context) -> Result<(), Error> {
        let site = Box::new(self.site.clone());
        context.recorder.emit([Event::Site { index: self.index, site }])
    }

    pub fn is_decided(&self) -> bool {
        matches!(self.site.verdict, Verdict::Faster | Verdict::AlreadyBest)
    }

    /// Which of its candidates won.
    pub fn pick(&self) -> Option<usize> {
        self.site.candidates.iter().position(|it| Some(&it.id) == self.site.best.as_ref())
    }

    pub fn entrant(&self, offer: &Offer) -> Entrant {
        let alternative = |(known, offered): (&Candidate, &acctune_sites::Candidate)| {
            let failed = known.outcome.filter(|outcome| !outcome.is_correct());
            let detail = known.detail.clone().unwrap_or_default();
            Alternative {
                costs: known.costs.clone(),
                exit: failed.map(|outcome| Exit::Failed(Failure { outcome, detail })),
                needs_inspection: offered.needs_inspection(),
                confirmed: false,
            }
        };
        let alternatives = self.site.candidates.iter().zip(&offer.candidates).map(alternative);
        Entrant {
            before: self.site.before,
            alternatives: alternatives.collect(),
            can_win: true,
            first_gain_wins: false,
        }
    }

    /// Takes over what a contest has heard so far.
    pub fn update(&mut self, entrant: &Entrant) {
        for (candidate, alternative) in self.site.candidates.iter_mut().zip(&entrant.alternatives) {
            candidate.costs.clone_from(&alternative.costs);
            if let Some(Exit::Failed(failure)) = &alternative.exit {
                candidate.outcome = Some(failure.outcome);
                candidate.detail = Some(failure.detail.clone());
            }
        }
    }

    pub fn decide(&mut self, entrant: &Entrant, pick: Option<usize>) {
        self.site.best = pick.map(|pick| self.site.candidates[pick].id.clone());
        let exits = || entrant.alternatives.iter().flat_map(|it| &it.exit);
        let telling = exits().find_map(|exit| match exit {
            Exit::Clashes(failure) => {
                Some(format!("it fails together with other changes: {}", failure.detail))
            }
            Exit::LengthensSpan => Some("the whole program's span grew with it".into()),
            Exit::SlowsInput(input) => Some(format!("it makes the input `{input}` slower")),
            Exit::Dispensable => Some("it gains too little; --keep-all keeps it".into()),
            _ => None,
        });
        let failure = exits().find_map(|exit| match exit {
            Exit::Failed(failure) => Some(&failure.detail),
            _ => None,
        });
        (self.site.verdict, self.site.reason) = match (pick, telling, failure) {
            (Some(_), ..) => (Verdict::Faster, explain_site(&self.site)),
            (None, Some(why), _) => (Verdict::AlreadyBest, why),
            _ if exits().any(|exit| *exit == Exit::NoGain) => match entrant.can_win {
                true => {
                    (Verdict::AlreadyBest, "no candidate was faster by more than the noise".into())
                }
                false => (
                    Verdict::NotTuned,
                    format!("it builds and gives the answer, but {ONLY_ON_A_GPU}"),
                ),
            },
            (None, None, Some(why)) => {
                (Verdict::NotTuned, format!("no candidate ran correctly; the first: {why}"))
            }
            (None, None, None) => (Verdict::NotTuned, "the budget ended before its turn".into()),
        };
    }
}

/// A resumed run may have had other winners, which this one's patch does not hold.
pub fn close_others(context: &Context, won: &[Logged]) -> Result<(), Error> {
    let sites = context.recorder.read(|ledger| ledger.report().sites.clone());
    for (index, mut site) in sites.into_iter().enumerate() {
        let open = matches!(site.verdict, Verdict::Faster | Verdict::Searching);
        if open && won.iter().all(|it| it.index != index) {
            (site.verdict, site.best) = (Verdict::NotTuned, None);
            site.reason = "the run was interrupted, and went on without it".into();
            Logged { index, site }.save(context)?;
        }
    }
    Ok(())
}

/// Puts each region of the revised program on record, and gives them hottest first. `rewrote` pairs
/// regions of the user's text with the sites that changed them.
pub fn revise_kernels(
    context: &Context,
    baseline: &Baseline,
    (sources, runs): (&Sources, &Runs),
    rewrote: &BTreeSet<(RegionId, usize)>,
) -> Result<Vec<Found>, Error> {
    let (mut found, mut events) = (Vec::new(), Vec::new());
    for id in sources.ids() {
        let kernels = kernels_of(baseline, sources, id);
        let Some((&first, others)) = kernels.split_first() else { continue };
        let members: Vec<_> = sources.members(id).collect();
        let sites = rewrote.iter().filter(|(member, _)| members.contains(member));
        let sites = Vec::from_iter(sites.map(|&(_, site)| site).collect::<BTreeSet<_>>());
        let measured = Variant {
            id: BASELINE.into(),
            outcome: Outcome::Identical,
            evidence: Evidence::Program,
            difference: None,
            ..timing::variant(&runs.of(id), context.machine().map(Machine::gpu))
        };
        let (file, region) = sources.get(id);
        let mut lines = LineTable::new(&file.bytes, file.line_of(region.span.start));
        let source = lines.intern(file.slice(region.span)).runs;
        context.recorder.read(|ledger| {
            let known = &ledger.report().kernels;
            let old = &known[first];
            let same = old.source_of(&old.baseline) == file.slice(region.span)
                && old.text.copies.len() == lines.text().copies.len();
            let text = (!same).then(|| lines.text().clone());
            let baseline = Box::new(match same {
                // Its variants were measured beside the baseline that is on record.
                true if old.variants.len() > 1 => old.baseline.clone(),
                true => Variant { source: old.baseline.source.clone(), ..measured },
                false => Variant { source, ..measured },
            });
            let revised =
                Revised { sites: sites.clone(), fused_into: None, cost: runs.cost(&[id]) };
            events.push(Event::Revised { kernel: first, revised, text, baseline });
            events.extend(others.iter().map(|&kernel| Event::Revised {
                kernel,
                revised: Revised {
                    sites: sites.clone(),
                    fused_into: Some(first),
                    cost: Cost::default(),
                },
                text: None,
                baseline: Box::new(known[kernel].baseline.clone()),
            }));
            events.extend(others.iter().map(|&kernel| Event::Decided {
                kernel,
                verdict: Verdict::NotTuned,
                best: BASELINE.into(),
                reason: format!("it was fused into {}, and is tuned with it", old.id),
            }));
        });
        let trace = runs.trace(id).cloned().unwrap_or_default();
        found.push(Found { origin: Origin::Region(id), index: first, trace });
    }
    context.recorder.emit(events)?;
    found.retain(|found| runs.regions.is_none() || !found.trace.kernels.is_empty());
    found.sort_by_key(|found| std::cmp::Reverse(found.trace.total_ns()));
    Ok(found)
}
