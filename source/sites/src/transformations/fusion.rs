//! Fuses neighbouring regions, and neighbouring nests of one region, into one nest.
//!
//! The outermost statements of a file's regions form a run. Any stretch of it whose iterations meet
//! only themselves can become one nest, and a candidate is one way to cut the run into stretches.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use acctune_loops::analysis::{Alignment, Analysis, Nest, VariableClass};
use acctune_source::{Construct, Edit, SourceFile};

use crate::candidate::{Candidate, FileEdit, RegionId};
use crate::data::empty::joins_empty_arrays;
use crate::hindrance::Hindrance;
use crate::neighbours::{Member, lifted, runs};
use crate::offer::{Offer, OfferedSite, Transformation};
use crate::revision::Revision;
use crate::shared::SharedLoops;
use crate::step::SiteStep;
use crate::storage::Storage;
use crate::text::ranges::cover;
use crate::text::rename::{Renaming, rename};
use crate::text::splice::{Body, Splice};

/// The most nests that become one. The search of cuts grows with its square.
const LONGEST: usize = 16;

pub struct Fusion;

impl Transformation for Fusion {
    fn name(&self) -> &'static str {
        "fusion"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        let (mut offers, storage) = (Vec::new(), &Storage::new(revision));
        for (number, file) in revision.files.iter().enumerate() {
            let analyses: Vec<_> = (0..file.regions.len())
                .map(|region| Analysis::of(file, region, revision.dialect))
                .collect();
            for members in runs(revision, number, &analyses) {
                let (alignments, renamings) = Default::default();
                offers.extend(
                    Run { revision, storage, number, file, members, alignments, renamings }
                        .offers(),
                );
            }
        }
        offers.sort_by_key(|offer| (offer.site.file, offer.site.line));
        offers
    }
}

/// The first and the last member of a stretch.
type Stretch = (usize, usize);

/// The edits that rename in a member, where that is possible.
type Renamed = Option<Vec<Edit>>;

/// A stretch as one nest.
#[derive(Clone)]
struct Fused {
    edits: Vec<Edit>,
    /// The arrays that became scalars.
    scalars: Vec<String>,
    /// Those that only the whole program shows to be apart.
    apart: BTreeSet<String>,
    reorders: bool,
}

struct Run<'a> {
    revision: &'a Revision,
    storage: &'a Storage<'a>,
    number: usize,
    file: &'a SourceFile,
    members: Vec<Member<'a>>,
    alignments: RefCell<BTreeMap<Stretch, Alignment>>,
    renamings: RefCell<BTreeMap<(usize, Renaming), Renamed>>,
}

impl Run<'_> {
    /// One offer for each part of the run that no legal stretch reaches out of.
    fn offers(&self) -> Vec<Offer> {
        let count = self.members.len();
        let (mut legal, mut illegal) = (BTreeMap::new(), BTreeMap::new());
        for first in 0..count {
            for last in first + 1..count.min(first + LONGEST) {
                if let Err(why) = self.depth((first, last)) {
                    illegal.insert((first, last), why);
                    break;
                }
                match self.fuse((first, last), true) {
                    Ok(fused) => _ = legal.insert((first, last), fused),
                    Err(why) => _ = illegal.insert((first, last), why),
                }
            }
        }
        let reach =
            |first| legal.range((first, 0)..(first + 1, 0)).next_back().map_or(first, |(s, _)| s.1);
        let (mut offers, mut start) = (Vec::new(), 0);
        while start < count {
            let (mut end, mut refusals, mut first) = (start, Vec::new(), start);
            while first <= end {
                // Each longest stretch says what ends it.
                let last = reach(first);
                let stretch = (first, last + 1);
                if let Some(why) = illegal
                    .get(&stretch)
                    .filter(|_| (first == start || last > end) && self.is_tempting(last))
                {
                    let what = SiteStep::Fuse { lines: self.lines(stretch) }.to_string();
                    refusals.push(why.refusal(self.revision, self.number, what));
                }
                (end, first) = (end.max(last), first + 1);
            }
            let candidates = self.candidates((start, end), &legal);
            if !candidates.is_empty() || !refusals.is_empty() {
                let line = self.lines((start, start))[0];
                let site =
                    OfferedSite { file: self.number, line, regions: self.regions((start, end)) };
                offers.push(Offer { site, candidates, refusals });
            }
            start = end + 1;
        }
        offers
    }

    /// A reader may wonder why this member and the next stay apart.
    fn is_tempting(&self, member: usize) -> bool {
        let pair = &self.members[member..=member + 1];
        pair[0].region != pair[1].region || pair.iter().all(|own| own.stmt.as_loop().is_some())
    }

    /// The cut with the fewest kernels comes first. Long kernels can run out of registers, and a
    /// patch that declares nothing is plainer, so other cuts are worth a run too.
    fn candidates(
        &self,
        (start, end): Stretch,
        legal: &BTreeMap<Stretch, Fused>,
    ) -> Vec<Candidate> {
        let cut = |longest: usize, scalars: bool| {
            // From each member on: the kernels, the arrays that stay, and the stretches.
            let mut best = vec![(0, 0, Vec::new()); end - start + 2];
            for first in (start..=end).rev() {
                let choices = (first..=end.min(first + longest - 1)).filter_map(|last| {
                    let (kernels, arrays, mut rest) = best[last + 1 - start].clone();
                    let fused = legal.get(&(first, last));
                    rest.splice(0..0, fused.map(|_| (first, last)));
                    let saved =
                        fused.filter(|_| scalars).map_or(0, |fused| fused.scalars.len() as isize);
                    (first == last || fused.is_some()).then_some((
                        kernels + 1,
                        arrays - saved,
                        Reverse(last),
                        rest,
                    ))
                });
                if let Some((kernels, arrays, _, stretches)) = choices.min() {
                    best[first - start] = (kernels, arrays, stretches);
                }
            }
            best.swap_remove(0).2
        };
        let fewest = cut(LONGEST, true);
        let longest = fewest.iter().map(|(first, last)| last - first + 1).max().unwrap_or(1);
        let cuts = [
            (fewest, true),
            (cut(LONGEST, false), false),
            (cut(longest.div_ceil(2), true), true),
            (cut(2, true), true),
        ];
        let mut candidates: Vec<Candidate> = Vec::new();
        for (stretches, scalars) in cuts.into_iter().filter(|(stretches, _)| !stretches.is_empty())
        {
            let (mut candidate, mut apart) = (Candidate::default(), BTreeSet::new());
            for stretch in stretches {
                let plain = if scalars { None } else { self.fuse(stretch, false).ok() };
                let fused = plain.unwrap_or_else(|| legal[&stretch].clone());
                candidate.steps.push(SiteStep::Fuse { lines: self.lines(stretch) });
                candidate
                    .steps
                    .extend(fused.scalars.into_iter().map(|array| SiteStep::Scalarise { array }));
                candidate.edits.extend(
                    fused.edits.into_iter().map(|edit| FileEdit { file: self.number, edit }),
                );
                candidate
                    .merged
                    .extend(Some(self.regions(stretch)).filter(|regions| regions.len() > 1));
                candidate.reorders |= fused.reorders;
                apart.extend(fused.apart);
            }
            candidate.steps.extend(
                (!apart.is_empty())
                    .then(|| SiteStep::Apart { arrays: apart.into_iter().collect() }),
            );
            if !candidates.contains(&candidate) {
                candidates.push(candidate);
            }
        }
        candidates
    }

    /// A nest that is all of its region goes by the region's line, as its kernel does.
    fn lines(&self, (first, last): Stretch) -> Vec<u32> {
        let start = |own: &Member| match own.opens && own.closes {
            true => self.file.regions[own.region].span.start,
            false => own.stmt.span.start,
        };
        self.members[first..=last]
            .iter()
            .map(|own| self.revision.line(self.number, start(own)))
            .collect()
    }

    fn regions(&self, (first, last): Stretch) -> Vec<RegionId> {
        let regions = self.members[first].region..=self.members[last].region;
        regions.map(|region| RegionId { file: self.number, region }).collect()
    }

    fn alignment(&self, (first, last): Stretch) -> Result<Alignment, Hindrance> {
        let (earlier, later) =
            (self.members[first].nest.clone()?, self.members[last].nest.clone()?);
        let id =
            |member: usize| RegionId { file: self.number, region: self.members[member].region };
        let apart = |a: &str, b: &str| self.storage.are_apart((id(first), a), (id(last), b));
        Ok(self
            .alignments
            .borrow_mut()
            .entry((first, last))
            .or_insert_with(|| earlier.align(&later, &apart))
            .clone())
    }

    /// In how many loops the iterations of all these nests meet only themselves, and what ends that.
    fn depth(&self, (first, last): Stretch) -> Result<(usize, Option<Hindrance>), Hindrance> {
        let mut least = (usize::MAX, None);
        for later in first + 1..=last {
            lifted(self.file, &self.members, first, later)?;
            for earlier in first..later {
                let Alignment { shifts, end, .. } = self.alignment((earlier, later))?;
                match end.map(|objection| Hindrance::Loops(Box::new(objection))) {
                    Some(why) if shifts.is_empty() => return Err(why),
                    why if shifts.len() < least.0 => least = (shifts.len(), why),
                    _ => {}
                }
            }
        }
        Ok(least)
    }

    /// Fuses as many loops of the nests as it can.
    fn fuse(&self, stretch: Stretch, scalars: bool) -> Result<Fused, Hindrance> {
        let members = &self.members[stretch.0..=stretch.1];
        let (first, last) = (&members[0], &members[members.len() - 1]);
        if first.region != last.region && !(first.opens && last.closes) {
            return Err(Hindrance::at(
                last.stmt.span.start,
                "one of the regions holds more than these loops",
            ));
        }
        let regions = &self.file.regions[first.region..=last.region];
        if self.file.language.is_fortran()
            && !self.revision.dialect.capabilities().maps_empty_arrays
            && joins_empty_arrays(regions)
        {
            let why = "GCC's runtime would stop if both arrays had no elements";
            return Err(Hindrance::at(last.stmt.span.start, why));
        }
        let (deepest, end) = self.depth(stretch)?;
        let nests: Vec<_> = members.iter().filter_map(|own| own.nest.as_ref().ok()).collect();
        let at = |depth| {
            self.write(
                stretch,
                &SharedLoops::new(self.file, nests.clone(), depth, end.clone())?,
                scalars,
            )
        };
        (1..deepest)
            .rev()
            .fold(at(deepest), |tried, depth| tried.or_else(|why| at(depth).map_err(|_| why)))
    }

    fn write(
        &self,
        (first, last): Stretch,
        shared: &SharedLoops,
        scalars: bool,
    ) -> Result<Fused, Hindrance> {
        let file = self.file;
        let alignments =
            (first..last).map(|own| self.alignment((own, last))).collect::<Result<Vec<_>, _>>()?;
        let shifts: Vec<_> = alignments.iter().map(|own| &own.shifts[..]).collect();
        let cover = cover(file, &shared.style, &shared.nests, &shifts, shared.depth)?;
        let needs_device = |nest: &&Nest| {
            nest.loops[..shared.depth].iter().any(|&id| nest.analysis.is_counted_on_device(id))
        };
        if !cover.edits.is_empty()
            && shared.last.region().directive.kind.is_combined()
            && shared.nests.iter().any(needs_device)
        {
            let why = "the host would work out a bound that only the device may have";
            return Err(Hindrance::at(shared.last.stmt().span.start, why));
        }
        let whole = self.members[first].opens && self.members[last].closes;
        let reshaped =
            !shared.is_one_schedule() || cover.tests.iter().any(|tests| !tests.is_empty());
        // Without a barrier, its other loops may count on each gang keeping its iterations.
        if reshaped && !whole && shared.last.region().construct == Construct::Parallel {
            return Err(Hindrance::at(
                shared.last.stmt().span.start,
                "the gangs would get other iterations than in the region's other loops",
            ));
        }
        let (mut bodies, mut renamings) = (Vec::new(), Vec::new());
        for (position, (nest, tests)) in shared.nests.iter().zip(cover.tests).enumerate() {
            let (member, renaming) = (first + position, shared.renaming(position)?);
            let mut known = self.renamings.borrow_mut();
            let renamed = || rename(file, self.members[member].region, nest.stmt(), &renaming);
            let edits = known.entry((member, renaming.clone())).or_insert_with(renamed).clone();
            let why = "a macro or the length of a line keeps a variable from being renamed";
            let edits = edits.ok_or_else(|| Hindrance::at(nest.stmt().span.start, why))?;
            let region = nest.region();
            let construct = [&region.directive].into_iter().chain(&region.end_directive);
            let directives = construct.filter(|_| shared.across).collect();
            let mut body = Body {
                loops: nest.levels().take(shared.depth).collect(),
                directives,
                tests,
                edits,
            };
            let span = body.span();
            body.edits.retain(|edit| span.contains(edit.span));
            bodies.push(body);
            renamings.push(renaming);
        }
        let (mut arrays, mut declarations) = (Vec::new(), Vec::new());
        let mut results: BTreeSet<_> =
            shared.nests.iter().flat_map(|nest| nest.results()).collect();
        let mut apart = BTreeSet::new();
        for pair in (first..last).flat_map(|own| (own + 1..=last).map(move |later| (own, later))) {
            let Alignment { elsewhere, vouched, .. } = self.alignment(pair)?;
            results.retain(|array| !elsewhere.contains(*array));
            apart.extend(vouched);
        }
        for array in results {
            let is_private = |writer: usize, within| {
                let id =
                    RegionId { file: self.number, region: self.members[first + writer].region };
                self.storage.is_read_only_within(id, array, within)
            };
            if let Some((scalar, declaration)) =
                scalars.then(|| shared.scalarise(array, &mut bodies, is_private)).flatten()
            {
                arrays.push((array, scalar));
                declarations.extend(declaration);
            }
        }
        let mut opening = cover.edits;
        opening.extend(shared.clauses(&renamings, &arrays)?);
        let lifted = (first + 1..=last)
            .map(|later| lifted(file, &self.members, first, later))
            .collect::<Result<Vec<_>, _>>()?;
        let splice =
            Splice { file, style: &shared.style, bodies, opening, lifted: lifted.concat() };
        let mut variables = shared.nests.iter().flat_map(|nest| nest.variables().values());
        Ok(Fused {
            apart,
            edits: declarations.into_iter().chain(splice.edits()?).collect(),
            scalars: arrays.iter().map(|(array, _)| (*array).to_owned()).collect(),
            reorders: variables.any(|class| matches!(class, VariableClass::Reduction(_))),
        })
    }
}
