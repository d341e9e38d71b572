//! Finds the nests that follow each other with nothing between them that must stay there.

use std::collections::BTreeSet;

use acctune_loops::analysis::{Analysis, LoopFacts, Nest, Promise, VariableClass};
use acctune_loops::write::owns_lines;
use acctune_loops::{Level, assess};
use acctune_source::{Region, SourceFile, Span, Stmt, StmtKind};

use crate::candidate::RegionId;
use crate::hindrance::Hindrance;
use crate::revision::Revision;
use crate::text::tokens::{Kind, code, spelling};

/// Regions with more lines than this between them are no neighbours, and need no explanation.
const NEARBY: u32 = 8;

/// One statement of a run.
pub struct Member<'a> {
    pub region: usize,
    pub stmt: &'a Stmt,
    pub nest: Result<Nest<'a>, Hindrance>,
    /// It is the first statement of its region, or the last.
    pub opens: bool,
    pub closes: bool,
}

/// Neighbouring regions, and the statements under each sequential loop or branch in a region.
pub fn runs<'a>(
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
pub fn unfit(revision: &Revision, file: &SourceFile, index: usize) -> Option<Hindrance> {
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

/// The lines between member `later` and the region before it. They may only give its reductions
/// their first values, which they can as well do before member `first`.
pub fn lifted(
    file: &SourceFile,
    members: &[Member],
    first: usize,
    later: usize,
) -> Result<Vec<Span>, Hindrance> {
    let (before, region) = (members[later - 1].region, members[later].region);
    if before == region {
        return Ok(Vec::new());
    }
    let earlier = &file.regions[members[first].region..region];
    let (before, region) = (&file.regions[before], &file.regions[region]);
    let between = code(file, Span::new(before.span.end, region.span.start.max(before.span.end)));
    let starts_reduction = |words: &[String], line: Span| {
        let Some(equals) = words.iter().position(|word| word == "=").filter(|&at| at > 0) else {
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
                || words[at - 1] == "." && words[at - 2].starts_with(|c: char| c.is_ascii_digit())
                || at > 2 && words[at - 2] == "huge"
        };
        let calls =
            members[first..later].iter().any(|own| own.nest.as_ref().is_ok_and(Nest::calls));
        // The bounds of a clause's sections are among no region's symbols.
        let mentions = |own: &Region| {
            own.symbol(name).is_some()
                || code(file, own.span).iter().any(|token| spelling(file, token.span) == *name)
        };
        let reduces = |own: &Member| {
            let class = own.nest.as_ref().ok().and_then(|nest| nest.variables().get(name));
            own.region == members[later].region
                && matches!(class, Some(VariableClass::Reduction(_)))
        };
        let unseen = members[later..].iter().any(reduces)
            && region.symbol(name).is_some_and(|s| {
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
            && // A queue that one of them waits for may still be using the variable.
 earlier.iter().all(|own| !mentions(own) && !own.directive.has("wait"))
    };
    let mut lines = Vec::new();
    for tokens in between.chunk_by(|a, b| file.line_of(a.span.start) == file.line_of(b.span.start))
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
