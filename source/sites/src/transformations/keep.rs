//! Keeps arrays on the device across host loops and calls, with updates where the host uses them.

use std::collections::BTreeSet;

use crate::candidate::{Candidate, RegionId};
use crate::data::facts::{Facts, with_facts};
use crate::data::lengths::Lengths;
use crate::data::messages::arrivals;
use crate::data::patch::Patch;
use crate::data::plan::{Plan, Planner};
use crate::data::stretch::{Stretch, stretches};
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::step::SiteStep;

pub struct Keep;

impl Transformation for Keep {
    fn name(&self) -> &'static str {
        "data"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        with_facts(revision, |facts| {
            let (lengths, arrivals) = (Lengths::new(facts), arrivals(facts));
            let planner =
                |frugal| Planner { facts, lengths: &lengths, arrivals: &arrivals, frugal };
            let mut all = stretches(facts);
            all.retain(|it| it.regions(facts).into_iter().all(|id| revision.may_change(id)));
            let plans = plan_all(&planner(false), all);
            sites(facts, plans).into_iter().map(|plans| offer_of(&planner(true), plans)).collect()
        })
    }
}

fn plan_all<'p>(planner: &Planner<'_, 'p>, stretches: Vec<Stretch<'p>>) -> Vec<Plan<'p>> {
    let mut plans = Vec::new();
    for stretch in stretches {
        plans.push(planner.plan(stretch, &plans));
    }
    plans
}

/// Puts together the plans that share regions or change the same procedure.
fn sites<'p>(facts: &Facts<'p>, plans: Vec<Plan<'p>>) -> Vec<Vec<Plan<'p>>> {
    let mut sites: Vec<Vec<(usize, Plan)>> = Vec::new();
    for (order, plan) in plans
        .into_iter()
        .enumerate()
        .filter(|(_, it)| !it.patch.is_empty() || !it.refused.is_empty())
    {
        let (regions, procedures) = (plan.stretch.regions(facts), plan.patch.procedures());
        let meets = |(_, other): &(usize, Plan<'p>)| {
            !other.stretch.regions(facts).is_disjoint(&regions)
                || !other.patch.procedures().is_disjoint(&procedures)
        };
        let mut site: Vec<_> =
            sites.extract_if(.., |site| site.iter().any(meets)).flatten().collect();
        site.push((order, plan));
        site.sort_by_key(|(order, _)| *order);
        sites.push(site);
    }
    sites.sort_by_key(|site| site[0].1.stretch.at);
    sites.into_iter().map(|site| site.into_iter().map(|(_, plan)| plan).collect()).collect()
}

fn offer_of<'p>(frugal: &Planner<'_, 'p>, plans: Vec<Plan<'p>>) -> Offer {
    let (facts, revision) = (frugal.facts, frugal.facts.revision);
    let line = |plan: &Plan| revision.line(plan.stretch.at.file, plan.stretch.at.span.start);
    let is_refused = plans.iter().all(|plan| plan.patch.is_empty());
    let regions: BTreeSet<RegionId> = plans
        .iter()
        .filter(|plan| !plan.patch.is_empty() || is_refused)
        .flat_map(|plan| plan.stretch.regions(facts))
        .collect();
    let first = plans.iter().find(|plan| !plan.patch.is_empty()).unwrap_or(&plans[0]);
    let site = OfferedSite {
        file: first.stretch.at.file,
        line: line(first),
        regions: regions.into_iter().collect(),
    };
    let (mut refusals, mut named) = (Vec::new(), BTreeSet::new());
    for plan in &plans {
        let is_kept = |name: &String| {
            plans
                .iter()
                .any(|it| it.stretch.procedure == plan.stretch.procedure && it.kept.contains(name))
        };
        for (name, obstacle) in
            plan.refused.iter().filter(|(name, _)| !is_kept(name) && named.insert(name))
        {
            refusals.push(obstacle.refusal(
                revision,
                site.file,
                format!("keep `{name}` on the device from line {}", line(plan)),
            ));
        }
        for (name, obstacle) in plan.blind.iter().filter(|(name, _)| named.insert(name)) {
            refusals.push(obstacle.refusal(
                revision,
                site.file,
                format!("spare the updates of `{name}`"),
            ));
        }
    }
    let kept = plans.iter().filter(|plan| !plan.patch.is_empty()).map(|plan| plan.stretch.clone());
    let smaller = plan_all(frugal, kept.collect());
    let mut candidates: Vec<Candidate> = Vec::new();
    for plans in [plans, smaller] {
        let (mut patch, mut steps) = (Patch::default(), Vec::new());
        for plan in plans.into_iter().filter(|plan| !plan.patch.is_empty()) {
            let arrays =
                plan.kept.iter().flat_map(|names| names.split("`, `")).map(str::to_owned).collect();
            steps.push(SiteStep::Keep { arrays, line: line(&plan) });
            patch.append(plan.patch);
        }
        if !steps.is_empty() && candidates.iter().all(|other| other.steps != steps) {
            candidates.push(Candidate {
                steps,
                edits: patch.edits(facts, site.regions[0]),
                ..Candidate::default()
            });
        }
    }
    Offer { site, candidates, refusals }
}
