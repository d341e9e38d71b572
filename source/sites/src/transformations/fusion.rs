//! Fuses neighbouring regions, and neighbouring nests of one region, into one nest.
//!
//! The outermost statements of a file's regions form a run. Any stretch of it whose iterations meet
//! only themselves can become one nest, and a candidate is one way to cut the run into stretches.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use acctune_loops::analysis::{Alignment, Analysis, LoopFacts, Nest, Promise, VariableClass};
use acctune_loops::write::{Style, Temporary, owns_lines};
use acctune_loops::{Level, assess};
use acctune_source::{Construct, Directive, Edit, Loop, Region, SourceFile, Span, Stmt, StmtKind};

use crate::candidate::{Candidate, FileEdit, RegionId};
use crate::hindrance::Hindrance;
use crate::offer::{Offer, Site, Transformation};
use crate::revision::Revision;
use crate::scratch::is_read_only_within;
use crate::step::Step;
use crate::text::clauses::{Amendment, SCHEDULE, Writer, merge};
use crate::text::lines::{fit, line_start};
use crate::text::ranges::cover;
use crate::text::rename::{Renaming, mentioned, rename};
use crate::text::splice::{Body, Splice};
use crate::text::tokens::{Kind, code, names, spelling};

/// The most nests that become one. The search of cuts grows with its square.
const LONGEST: usize = 16;
/// Regions with more lines than this between them are no neighbours, and need no explanation.
const NEARBY: u32 = 8;

pub struct Fusion;

impl Transformation for Fusion {
    fn name(&self) -> &'static str {
        "fusion"
    }

    fn offers(&self, revision: &Revision) -> Vec<Offer> {
        let mut offers = Vec::new();
        for (number, file) in revision.files.iter().enumerate() {
            let analyses: Vec<_> = (0..file.regions.len())
                .map(|region| Analysis::of(file, region, revision.dialect))
                .collect();
            for members in runs(revision, number, &analyses) {
                let (alignments, renamings) = Default::default();
                offers.extend(
                    Run { revision, number, file, members, alignments, renamings }.offers(),
                );
            }
        }
        offers.sort_by_key(|offer| (offer.site.file, offer.site.line));
        offers
    }
}

/// One statement of a run.
struct Member<'a> {
    region: usize,
    stmt: &'a Stmt,
    nest: Result<Nest<'a>, Hindrance>,
    /// It is the first statement of its region, or the last.
    opens: bool,
    closes: bool,
}

/// Neighbouring regions, and the statements under each sequential loop or branch in a region.
fn runs<'a>(
    revision: &'a Revision,
    number: usize,
    analyses: &'a [Analysis<'a>],
) -> Vec<Vec<Member<'a>>> {
    let file = &revision.files[number];
    let (mut outer, mut inner): (Vec<Vec<Member>>, _) = (Vec::new(), Vec::new());
    for (index, (region, analysis)) in file.regions.iter().zip(analyses).enumerate() {
        if !revision.may_change(RegionId { file: number, region: index }) {
            continue;
        }
        let follows = |run: &&mut Vec<Member>| {
            run.last().is_some_and(|last| {
                let before = &file.regions[last.region];
                let between =
                    code(file, Span::new(before.span.end, region.span.start.max(before.span.end)));
                let lines: BTreeSet<_> =
                    between.iter().map(|t| file.line_of(t.span.start)).collect();
                last.region + 1 == index
                    && before.function == region.function
                    && lines.len() <= NEARBY as usize
            })
        };
        let fault = unfit(revision, file, index);
        let members = |list: &'a [Stmt], outermost: bool| -> Vec<_> {
            let member = |(at, stmt)| {
                let nest = || Nest::at(analysis, stmt).map_err(Hindrance::Loops);
                let (opens, closes) = (outermost && at == 0, outermost && at + 1 == list.len());
                Member {
                    region: index,
                    stmt,
                    nest: fault.clone().map_or_else(nest, Err),
                    opens,
                    closes,
                }
            };
            list.iter().enumerate().map(member).collect()
        };
        let mut lists = vec![&region.body[..]];
        while let Some(list) = lists.pop() {
            for stmt in list {
                let sequential = |facts: &LoopFacts| {
                    std::ptr::eq(facts.stmt, stmt)
                        && facts.promise == Promise::None
                        && !facts.is_parallel()
                };
                let below: Vec<&[Stmt]> = match &stmt.kind {
                    StmtKind::Loop(counted) if analysis.loops.iter().any(sequential) => {
                        vec![&counted.body]
                    }
                    StmtKind::If { then, otherwise, .. } => vec![then, otherwise],
                    StmtKind::Block(body) => vec![body],
                    _ => Vec::new(),
                };
                inner.extend(below.iter().map(|list| members(list, false)));
                lists.extend(below);
            }
        }
        match outer.last_mut().filter(follows) {
            Some(run) => run.extend(members(&region.body, true)),
            None => outer.push(members(&region.body, true)),
        }
    }
    outer.into_iter().chain(inner).filter(|run| run.len() > 1).collect()
}

/// What keeps all of a region's text as it is.
fn unfit(revision: &Revision, file: &SourceFile, index: usize) -> Option<Hindrance> {
    let region = &file.regions[index];
    if let Some(obstacle) = region.obstacles.first() {
        return Some(Hindrance::at(obstacle.span.start, obstacle.message.clone()));
    }
    // An OpenMP directive for the same loop stands on the line before.
    let above = file.lines.span_of(region.line.saturating_sub(1));
    let for_openmp =
        spelling(file, above).split(|c: char| !c.is_alphabetic()).any(|word| word == "omp");
    let text = if for_openmp { above.to(region.span) } else { region.span };
    if let Some(line) = code(file, text).iter().find(|token| token.kind == Kind::Foreign) {
        return Some(Hindrance::at(line.span.start, "a directive is not OpenACC's"));
    }
    let assessment = assess(file, index, revision.dialect);
    let why = || format!("a region cannot be rewritten: {}", assessment.held_back.join("; "));
    (assessment.level < Level::Remap).then(|| Hindrance::at(region.span.start, why()))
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
    reorders: bool,
}

struct Run<'a> {
    revision: &'a Revision,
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
                    let what = Step::Fuse { lines: self.lines(stretch) }.to_string();
                    refusals.push(why.refusal(self.revision, self.number, what));
                }
                (end, first) = (end.max(last), first + 1);
            }
            let candidates = self.candidates((start, end), &legal);
            if !candidates.is_empty() || !refusals.is_empty() {
                let line = self.lines((start, start))[0];
                let site = Site { file: self.number, line, regions: self.regions((start, end)) };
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
            let mut candidate = Candidate::default();
            for stretch in stretches {
                let plain = if scalars { None } else { self.fuse(stretch, false).ok() };
                let fused = plain.unwrap_or_else(|| legal[&stretch].clone());
                candidate.steps.push(Step::Fuse { lines: self.lines(stretch) });
                candidate
                    .steps
                    .extend(fused.scalars.into_iter().map(|array| Step::Scalarise { array }));
                candidate.edits.extend(
                    fused.edits.into_iter().map(|edit| FileEdit { file: self.number, edit }),
                );
                candidate
                    .merged
                    .extend(Some(self.regions(stretch)).filter(|regions| regions.len() > 1));
                candidate.reorders |= fused.reorders;
            }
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
        Ok(self
            .alignments
            .borrow_mut()
            .entry((first, last))
            .or_insert_with(|| earlier.align(&later))
            .clone())
    }

    /// In how many loops the iterations of all these nests meet only themselves, and what ends that.
    fn depth(&self, (first, last): Stretch) -> Result<(usize, Option<Hindrance>), Hindrance> {
        let mut least = (usize::MAX, None);
        for later in first + 1..=last {
            self.lifted(first, later)?;
            for earlier in first..later {
                let Alignment { shifts, end } = self.alignment((earlier, later))?;
                match end.map(|objection| Hindrance::Loops(Box::new(objection))) {
                    Some(why) if shifts.is_empty() => return Err(why),
                    why if shifts.len() < least.0 => least = (shifts.len(), why),
                    _ => {}
                }
            }
        }
        Ok(least)
    }

    /// The lines between member `later` and the region before it. They may only give its reductions
    /// their first values, which they can as well do before member `first`.
    fn lifted(&self, first: usize, later: usize) -> Result<Vec<Span>, Hindrance> {
        let file = self.file;
        let (before, region) = (self.members[later - 1].region, self.members[later].region);
        if before == region {
            return Ok(Vec::new());
        }
        let earlier = &file.regions[self.members[first].region..region];
        let (before, region) = (&file.regions[before], &file.regions[region]);
        let between =
            code(file, Span::new(before.span.end, region.span.start.max(before.span.end)));
        let starts_reduction = |words: &[String], line: Span| {
            let Some(equals) = words.iter().position(|word| word == "=").filter(|&at| at > 0)
            else {
                return false;
            };
            let name = &words[equals - 1];
            let constants =
                ["huge", "true", "false", "INFINITY", "DBL_MAX", "FLT_MAX", "INT_MAX", "INT_MIN"];
            let is_constant = |at: usize| {
                let word = words[at].as_str();
                word.starts_with(|c: char| c.is_ascii_digit())
                    || ["+", "-", ".", "(", ")"].contains(&word)
                    || constants.contains(&word)
                    || words[at - 1] == "."
                        && words[at - 2].starts_with(|c: char| c.is_ascii_digit())
                    || at > 2 && words[at - 2] == "huge"
            };
            let calls = self.members[first..later]
                .iter()
                .any(|own| own.nest.as_ref().is_ok_and(Nest::calls));
            let unseen = region.symbol(name).is_some_and(|s| {
                let declared_here = s.declaration.is_some_and(|place| line.contains(place));
                s.declared
                    && s.rank == 0
                    && !(s.target || s.aliased || s.reference || s.pointer)
                    && (!s.global || file.language.is_fortran() && !calls)
                    && (equals == 1 || declared_here)
            });
            unseen
                && equals + 1 < words.len()
                && (equals + 1..words.len()).all(is_constant)
                && earlier.iter().all(|own| own.symbol(name).is_none())
        };
        let mut lines = Vec::new();
        for tokens in
            between.chunk_by(|a, b| file.line_of(a.span.start) == file.line_of(b.span.start))
        {
            let line = file.lines.whole_lines(tokens[0].span);
            let words: Vec<_> = tokens.iter().map(|token| spelling(file, token.span)).collect();
            let whole = file.language.is_fortran() || words.last().is_some_and(|word| word == ";");
            let owned = owns_lines(file, tokens[0].span.to(tokens[tokens.len() - 1].span));
            let mut statements =
                words.split(|word| word == ";" || word == ",").filter(|words| !words.is_empty());
            if !whole || !owned || !statements.all(|words| starts_reduction(words, line)) {
                return Err(Hindrance::at(
                    line.start,
                    "host code or another directive lies between the regions",
                ));
            }
            lines.push(line);
        }
        if before.sole_statement || ends_outer_loop(file, before) || ends_outer_loop(file, region) {
            return Err(Hindrance::at(region.span.start, "the regions lie in different blocks"));
        }
        if before.construct != region.construct {
            return Err(Hindrance::at(
                region.span.start,
                "`parallel` and `kernels` treat scalars differently",
            ));
        }
        Ok(lines)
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
        let (deepest, end) = self.depth(stretch)?;
        let at = |depth| Joining::new(self, stretch, depth, end.clone())?.write(scalars);
        (1..deepest)
            .rev()
            .fold(at(deepest), |tried, depth| tried.or_else(|why| at(depth).map_err(|_| why)))
    }
}

/// The labelled statement that ends a Fortran region also ends a loop around it.
fn ends_outer_loop(file: &SourceFile, region: &Region) -> bool {
    let label = region.body.last().and_then(Stmt::as_loop).and_then(|own| own.label.as_ref());
    let Some((label, function)) = label.zip(region.function.as_ref()) else { return false };
    let before = code(file, Span::new(function.span.start, region.span.start));
    before.windows(2).any(|pair| {
        spelling(file, pair[0].span) == "do"
            && spelling(file, pair[1].span).trim_start_matches('0') == label
    })
}

/// Nests on their way to sharing their first `depth` loops. The last one's loops and clauses stay.
struct Joining<'a> {
    run: &'a Run<'a>,
    stretch: Stretch,
    nests: Vec<&'a Nest<'a>>,
    last: &'a Nest<'a>,
    depth: usize,
    style: Style,
    /// The nests come from several regions.
    across: bool,
}

impl<'a> Joining<'a> {
    /// `end` says why no more loops can be shared.
    fn new(
        run: &'a Run<'a>,
        stretch: Stretch,
        depth: usize,
        end: Option<Hindrance>,
    ) -> Result<Self, Hindrance> {
        let members = &run.members[stretch.0..=stretch.1];
        let nests: Vec<_> = members.iter().filter_map(|own| own.nest.as_ref().ok()).collect();
        let last = nests[nests.len() - 1];
        let across = members[0].region != members[members.len() - 1].region;
        let joining = Self {
            run,
            stretch,
            last,
            depth,
            across,
            style: Style::of(run.file, last.region()),
            nests,
        };
        for (position, nest) in joining.nests.iter().enumerate() {
            let refuse = |why| Hindrance::at(nest.stmt().span.start, why);
            let reaches_below = nest.levels().take(depth).enumerate().any(|(level, own)| {
                let collapsed =
                    own.directive.as_ref().and_then(|d| d.clause("collapse")?.constant());
                let tiled =
                    own.directive.as_ref().and_then(|d| d.clause("tile")).map(|c| c.values.len());
                level + collapsed.map(|n| n as usize).or(tiled).unwrap_or(1) > depth
            });
            if reaches_below {
                return Err(end.unwrap_or_else(|| {
                    refuse("one nest collapses more loops than the other has")
                }));
            }
            if nest.skips(depth) && position + 1 < joining.nests.len() {
                return Err(refuse(
                    "a jump to the next iteration would pass over the loops that follow",
                ));
            }
            if nest.levels().nth(depth - 1).is_some_and(|own| own.body.is_empty()) {
                return Err(refuse("a loop is empty"));
            }
            let mut divided_below = false;
            nest.stmt().walk(&mut |stmt| {
                let shared =
                    |own: &Loop| nest.levels().take(depth).any(|level| std::ptr::eq(level, own));
                let directive = stmt
                    .as_loop()
                    .filter(|own| !shared(own))
                    .and_then(|own| own.directive.as_ref());
                divided_below |= directive.is_some_and(|directive| !directive.has("seq"));
            });
            if divided_below && !joining.is_one_schedule() {
                return Err(refuse("the nests divide their loops among threads differently"));
            }
        }
        Ok(joining)
    }

    /// The directives of a nest's shared loops.
    fn directives(&self, nest: &Nest<'a>) -> impl Iterator<Item = &'a Directive> {
        nest.levels().take(self.depth).filter_map(|own| own.directive.as_ref())
    }

    /// The same loops have the same levels of parallelism in every nest.
    fn is_one_schedule(&self) -> bool {
        let schedule = |nest: &Nest| -> Vec<_> {
            let clauses = |directive: &Directive| -> BTreeSet<_> {
                let own = directive.clauses.iter().filter(|c| {
                    SCHEDULE[..8].contains(&c.name.as_str()) && c.name != "independent"
                });
                own.map(|clause| (clause.name.clone(), clause.argument.clone())).collect()
            };
            nest.levels().take(self.depth).map(|own| own.directive.as_ref().map(clauses)).collect()
        };
        self.nests.iter().all(|nest| schedule(nest) == schedule(self.last))
    }

    fn write(&self, scalars: bool) -> Result<Fused, Hindrance> {
        let (run, file, (first, last)) = (self.run, self.run.file, self.stretch);
        let alignments =
            (first..last).map(|own| run.alignment((own, last))).collect::<Result<Vec<_>, _>>()?;
        let shifts: Vec<_> = alignments.iter().map(|own| &own.shifts[..]).collect();
        let cover = cover(file, &self.style, &self.nests, &shifts, self.depth)?;
        let whole = run.members[first].opens && run.members[last].closes;
        let reshaped = !self.is_one_schedule() || cover.tests.iter().any(|tests| !tests.is_empty());
        // Without a barrier, its other loops may count on each gang keeping its iterations.
        if reshaped && !whole && self.last.region().construct == Construct::Parallel {
            return Err(Hindrance::at(
                self.last.stmt().span.start,
                "the gangs would get other iterations than in the region's other loops",
            ));
        }
        let (mut bodies, mut renamings) = (Vec::new(), Vec::new());
        for (position, (nest, tests)) in self.nests.iter().zip(cover.tests).enumerate() {
            let (member, renaming) = (first + position, self.renaming(position)?);
            let mut known = run.renamings.borrow_mut();
            let renamed = || rename(file, run.members[member].region, nest.stmt(), &renaming);
            let edits = known.entry((member, renaming.clone())).or_insert_with(renamed).clone();
            let why = "a macro or the length of a line keeps a variable from being renamed";
            let edits = edits.ok_or_else(|| Hindrance::at(nest.stmt().span.start, why))?;
            let region = nest.region();
            let construct = [&region.directive].into_iter().chain(&region.end_directive);
            let directives = construct.filter(|_| self.across).collect();
            let mut body =
                Body { loops: nest.levels().take(self.depth).collect(), directives, tests, edits };
            let span = body.span();
            body.edits.retain(|edit| span.contains(edit.span));
            bodies.push(body);
            renamings.push(renaming);
        }
        let (mut arrays, mut declarations) = (Vec::new(), Vec::new());
        for array in self.nests.iter().flat_map(|nest| nest.results()).collect::<BTreeSet<_>>() {
            if let Some((scalar, declaration)) =
                scalars.then(|| self.scalarise(array, &mut bodies)).flatten()
            {
                arrays.push((array, scalar));
                declarations.extend(declaration);
            }
        }
        let mut opening = cover.edits;
        opening.extend(self.clauses(&renamings, &arrays)?);
        let lifted = (first + 1..=last)
            .map(|later| run.lifted(first, later))
            .collect::<Result<Vec<_>, _>>()?;
        let splice = Splice { file, style: &self.style, bodies, opening, lifted: lifted.concat() };
        let mut variables = self.nests.iter().flat_map(|nest| nest.variables().values());
        Ok(Fused {
            edits: declarations.into_iter().chain(splice.edits()?).collect(),
            scalars: arrays.iter().map(|(array, _)| (*array).to_owned()).collect(),
            reorders: variables.any(|class| matches!(class, VariableClass::Reduction(_))),
        })
    }

    /// Gives a nest the indices of the last one, and moves its own variables out of the others' way.
    fn renaming(&self, position: usize) -> Result<Renaming, Hindrance> {
        let (file, nest) = (self.run.file, self.nests[position]);
        let indices = |nest: &Nest| -> Vec<_> {
            nest.levels().take(self.depth).map(|own| own.index.clone()).collect()
        };
        let (old, new, used) = (indices(nest), indices(self.last), mentioned(file, nest.stmt()));
        let mut renaming: Renaming = old.iter().cloned().zip(new.iter().cloned()).collect();
        // A temporary that has the name of a new index takes that of an old one.
        let freed = old.iter().filter(|name| !new.contains(name));
        for (taken, freed) in new
            .iter()
            .filter(|name| !old.contains(name))
            .zip(freed)
            .filter(|(name, _)| used.contains(*name))
        {
            let kind = |name: &str| nest.region().symbol(name).map(|s| (s.rank, &s.type_spelling));
            let alike =
                nest.is_temporary(taken) && !nest.declares(freed) && kind(taken) == kind(freed);
            if !alike && !nest.declares(taken) {
                return Err(Hindrance::at(
                    nest.stmt().span.start,
                    format!("`{taken}` is one loop's index, and means something else in another"),
                ));
            }
            renaming.insert(taken.clone(), freed.clone());
        }
        renaming.retain(|old, new| old != new);
        let mut declared = BTreeSet::new();
        nest.stmt().walk(&mut |stmt| match &stmt.kind {
            StmtKind::Declaration(list) => {
                declared.extend(list.iter().map(|own| (&own.name, true)))
            }
            StmtKind::Loop(own) if own.declares_index && !old.contains(&own.index) => {
                _ = declared.insert((&own.index, false))
            }
            _ => {}
        });
        for (name, lasts) in declared {
            let called = renaming.get(name).unwrap_or(name);
            let clashes = |(other, own): (usize, &&Nest)| {
                let kept =
                    other > position && own.declares(called) || !lasts && own.declares(called);
                other != position && !kept && mentioned(file, own.stmt()).contains(called)
            };
            if called != name && lasts || self.nests.iter().enumerate().any(clashes) {
                if !nest.declares(name) {
                    return Err(Hindrance::at(
                        nest.stmt().span.start,
                        format!("two variables are called `{name}`"),
                    ));
                }
                let fresh = Temporary::new(file, &format!("{name}_{}", position + 1), "", None);
                renaming.insert(name.clone(), fresh.name);
            }
        }
        let clauses =
            nest.region().directive.clauses.iter().filter(|c| self.across && c.name != "private");
        if let Some(variable) = clauses
            .flat_map(|c| &c.variables)
            .find(|v| renaming.contains_key(&v.name) && !nest.declares(&v.name))
        {
            return Err(Hindrance::at(
                variable.span.start,
                format!("a clause names `{}`, which would be renamed", variable.name),
            ));
        }
        Ok(renaming)
    }

    /// Replaces an array with a scalar, if each iteration sets one element before it reads it and
    /// nothing else reads any. Gives the scalar, and in Fortran its declaration.
    fn scalarise(&self, array: &str, bodies: &mut [Body]) -> Option<(String, Option<Edit>)> {
        let (file, region) = (self.run.file, self.last.region());
        let is_user =
            |own: &usize| self.nests[*own].accesses().iter().any(|access| access.root == array);
        let users: Vec<_> = (0..self.nests.len()).filter(is_user).collect();
        let uses = users.iter().map(|&own| self.nests[own].sole_element(array, self.depth));
        let uses = uses.collect::<Option<Vec<_>>>()?;
        let (writer, body) = (self.nests[users[0]], &bodies[users[0]]);
        let mentions = |stmt: &&Stmt| uses[0].1.iter().any(|span| stmt.span.contains(*span));
        let set = body.loops[self.depth - 1].body.iter().find(mentions)?;
        let StmtKind::Assign { target, op: None, value } = &set.kind else { return None };
        let symbol = writer.region().symbol(array)?;
        let within = match self.across {
            true => self.nests[0].region().span.to(region.span),
            false => self.nests[0].stmt().span.to(self.last.stmt().span),
        };
        let spelt_out = users.iter().zip(&uses).all(|(&own, (_, spans))| {
            let written = names(file, self.nests[own].stmt().span)
                .into_iter()
                .filter(|(name, _)| name == array);
            written.count() == spans.len()
                && spans.iter().all(|span| {
                    bodies[own].span().contains(*span)
                        && !file.slice(*span).contains(&b'\n')
                        && names(file, *span).first().is_some_and(|(name, _)| name == array)
                })
        });
        let sound = spelt_out
            && uses.iter().all(|(element, _)| *element == uses[0].0)
            && target.root() == Some(array)
            && target.span.start == set.span.start
            && !value.mentions(array)
            && body.tests.is_empty()
            && !writer.skips(self.depth)
            && !symbol.type_spelling.is_empty()
            && !symbol.type_spelling.contains("auto")
            && (!self.style.fortran() || self.directives(self.last).next().is_some())
            && is_read_only_within(file, writer.region(), array, within);
        if !sound {
            return None;
        }
        let indices: String =
            self.last.levels().take(self.depth).map(|own| own.index.as_str()).collect();
        let name = Temporary::new(file, &format!("{array}_{indices}"), "", None).name;
        let name = if self.style.fortran() { self.style.keyword(&name) } else { name };
        let declaration = match self.style.fortran() {
            false => None,
            true => {
                // The array's declaration may lie in a `block`, whose kinds the procedure cannot see.
                let point = region
                    .declaration_point
                    .filter(|&point| symbol.declaration.is_some_and(|own| own.start < point))?;
                let indent = file.indent_at(line_start(file, point - 1));
                Some(Edit::insert(
                    point,
                    self.style.statement(indent, &format!("{} :: {name}", symbol.type_spelling)),
                ))
            }
        };
        let mut edited = Vec::new();
        for (&own, (_, spans)) in users.iter().zip(&uses) {
            let mut edits = bodies[own].edits.clone();
            edits.retain(|edit| !spans.iter().any(|span| span.contains(edit.span)));
            edits.extend(spans.iter().map(|&span| {
                match span == target.span && !self.style.fortran() {
                    true => Edit::replace(span, format!("{} {name}", symbol.type_spelling)),
                    false => Edit::replace(span, name.clone()),
                }
            }));
            edited.push(Some((own, edits)).filter(|(_, edits)| fit(file, edits))?);
        }
        edited.into_iter().for_each(|(own, edits)| bodies[own].edits = edits);
        Some((name, declaration))
    }

    /// Gives the last nest's directives the clauses that the others need.
    fn clauses(
        &self,
        renamings: &[Renaming],
        arrays: &[(&str, String)],
    ) -> Result<Vec<Edit>, Hindrance> {
        let (file, region, fortran) = (self.run.file, self.last.region(), self.style.fortran());
        let mut writers: Vec<Writer> = Vec::new();
        for nest in self.nests.iter().filter(|_| self.across) {
            match writers.last_mut().filter(|own| std::ptr::eq(own.region, nest.region())) {
                Some(own) => own.results.extend(nest.results()),
                None => writers.push(Writer { region: nest.region(), results: nest.results() }),
            }
        }
        let unused: Vec<_> = arrays.iter().map(|(array, _)| *array).collect();
        let construct = merge(file, &writers, &unused)?;
        let all = |nest: &Nest<'a>| {
            self.directives(nest)
                .chain(self.across.then_some(&nest.region().directive))
                .collect::<Vec<_>>()
        };
        let lists = |directive: &Directive, clause, name: &str| {
            directive.variables(clause).any(|v| v.name == name)
        };
        let spelt = |name: &str| if fortran { self.style.keyword(name) } else { name.to_owned() };
        let mut private: Vec<_> =
            arrays.iter().filter(|_| fortran).map(|(_, scalar)| scalar.clone()).collect();
        let mut reductions = BTreeMap::new();
        for (nest, renaming) in self.nests.iter().zip(renamings) {
            for variable in
                all(nest).into_iter().flat_map(|directive| directive.variables("reduction"))
            {
                let reduces = |own: &&Nest| {
                    matches!(own.variables().get(&variable.name), Some(VariableClass::Reduction(_)))
                };
                if !self.nests.iter().any(reduces) || variable.has_section {
                    return Err(Hindrance::at(
                        variable.span.start,
                        format!(
                            "`{}` is not a scalar that its loop only accumulates into",
                            variable.name
                        ),
                    ));
                }
            }
            for variable in
                all(self.last).into_iter().flat_map(|directive| directive.variables("private"))
            {
                let name = &variable.name;
                if nest.accesses().iter().any(|a| a.root == *name)
                    && !nest.is_temporary(name)
                    && !nest.declares(name)
                {
                    return Err(Hindrance::at(
                        variable.span.start,
                        format!("`{name}` is private to one loop, and shared in another"),
                    ));
                }
            }
            for (name, class) in &nest.analysis.loops[nest.loops[self.depth - 1]].variables {
                let new = renaming.get(name).unwrap_or(name);
                let counts = fortran
                    && nest.accesses().iter().all(|a| a.root != *name || a.is_index || !a.writes());
                let listed =
                    all(nest).into_iter().any(|directive| lists(directive, "private", name));
                let implied = !self.is_one_schedule()
                    && !counts
                    && !std::ptr::eq(*nest, self.last)
                    && self.directives(self.last).next().is_some();
                if let VariableClass::Reduction(operator) = class {
                    reductions.insert(name, operator.spelling(fortran));
                } else if !nest.declares(name)
                    && (listed || implied)
                    && !private.contains(&spelt(new))
                {
                    if construct.maps(file, &region.directive, new) && self.across {
                        return Err(Hindrance::at(
                            nest.stmt().span.start,
                            format!(
                                "`{new}` is private to one loop, and in a data clause of another"
                            ),
                        ));
                    }
                    private.push(spelt(new));
                }
            }
        }
        let divided: Vec<_> =
            self.directives(self.last).filter(|directive| !directive.has("seq")).collect();
        let needed = self
            .nests
            .iter()
            .flat_map(|nest| self.directives(nest))
            .any(|d| d.has("private") || d.has("reduction"));
        if divided.is_empty() && (needed || !private.is_empty()) {
            return Err(Hindrance::at(
                self.last.stmt().span.start,
                "the last loop has no directive to take the others' clauses",
            ));
        }
        let mut amendments =
            BTreeMap::from([(region.directive.span, (&region.directive, construct))]);
        let reduces_too = self.across && region.construct == Construct::Parallel;
        for directive in divided.iter().copied().chain(reduces_too.then_some(&region.directive)) {
            let (_, amendment) =
                amendments.entry(directive.span).or_insert((directive, Amendment::default()));
            for (name, operator) in
                reductions.iter().filter(|(name, _)| !lists(directive, "reduction", name))
            {
                let entry = ("reduction", Some((*operator).to_owned()), spelt(name));
                if !amendment.entries.contains(&entry) {
                    amendment.entries.push(entry);
                }
            }
        }
        if let Some(&innermost) = divided.last() {
            let has =
                |name: &String| innermost.variables("private").any(|v| spelt(&v.name) == *name);
            let entries =
                private.into_iter().filter(|name| !has(name)).map(|name| ("private", None, name));
            amendments
                .entry(innermost.span)
                .and_modify(|(_, amendment)| amendment.entries.extend(entries));
        }
        Ok(amendments
            .values()
            .filter_map(|(directive, own)| own.edit(file, &self.style, directive))
            .collect())
    }
}
