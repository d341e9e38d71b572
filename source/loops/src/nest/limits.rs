//! What keeps a region from being rewritten, or from being remapped.

use acctune_source::{
    Construct, Directive, DirectiveKind, Expr, ExprKind, Language, ObstacleKind, Region,
    RoutineLevel, Span, Stmt, StmtKind,
};

use crate::analysis::syntax::declaration_of_more;
use crate::analysis::syntax::holds_loop;
use crate::analysis::{
    Access, Analysis, DATA_CLAUSES, Effect, Grain, Promise, Storage, VariableClass,
};

/// The clauses that a placement writes afresh.
pub(crate) const LOOP_CLAUSES: [&str; 10] = [
    "gang",
    "worker",
    "vector",
    "seq",
    "auto",
    "independent",
    "collapse",
    "tile",
    "private",
    "reduction",
];

/// The other clauses of a construct whose meaning every rewrite keeps.
const CONSTRUCT_CLAUSES: [&str; 8] =
    ["num_gangs", "num_workers", "vector_length", "firstprivate", "async", "wait", "if", "default"];

/// The words that a schedule may add to a directive. C expands a macro of such a name there too.
const SCHEDULE_WORDS: [&str; 14] = [
    "parallel",
    "loop",
    "gang",
    "worker",
    "vector",
    "seq",
    "collapse",
    "tile",
    "private",
    "firstprivate",
    "reduction",
    "num_gangs",
    "num_workers",
    "vector_length",
];

/// Why no text may change.
pub(crate) fn against_any_change(analysis: &Analysis) -> Vec<String> {
    let region = analysis.context.region;
    let mut reasons = described(analysis, |kind, span| {
        region.fixed_by().any(|obstacle| (obstacle.kind, obstacle.span) == (kind, span))
    });
    if region.directive.legacy {
        reasons.push(
            "it has PGI Accelerator directives; `acctune migrate` turns them into OpenACC".into(),
        );
    } else if region.construct == Construct::Serial {
        reasons.push("a `serial` region runs on one thread".into());
    } else if !region.body.iter().any(holds_loop) && region.construct != Construct::Kernels {
        reasons.push("it holds no loop".into());
    }
    if region.directive.has("device_type") {
        reasons.push("`device_type` gives it a schedule for each kind of device".into());
    }
    let is_macro =
        |word: &&str| !analysis.context.fortran() && analysis.context.file.macros.contains(*word);
    let hidden = SCHEDULE_WORDS.into_iter().find(is_macro);
    reasons
        .extend(hidden.map(|word| format!("a macro hides OpenACC's `{word}`; rename the macro")));
    reasons.extend(analysis.context.stated.faults.iter().cloned());
    reasons
}

fn described(analysis: &Analysis, wanted: impl Fn(ObstacleKind, Span) -> bool) -> Vec<String> {
    let obstacles = analysis.context.region.obstacles.iter().filter(|o| wanted(o.kind, o.span));
    obstacles.map(|o| format!("{} on line {}", o.message, analysis.line(o.span))).collect()
}

/// The `#if` groups that may give another build with this region other statements or directives.
pub(crate) fn conditionals<'a>(analysis: &'a Analysis) -> impl Iterator<Item = Span> + 'a {
    let region = analysis.context.region;
    let obstacles = region.obstacles.iter();
    obstacles
        .filter(|obstacle| obstacle.kind == ObstacleKind::Conditional)
        .map(|obstacle| obstacle.span)
        .filter(|group| !region.guard.settled.contains(group))
}

/// The statements must stay as they are. Other builds read them differently, since an `#if` lies
/// among them or OpenMP directives for a build without OpenACC; or they declare more than variables.
pub(crate) fn is_pinned(analysis: &Analysis) -> bool {
    let text = analysis.context.file.slice(analysis.context.region.span);
    conditionals(analysis).next().is_some()
        || declaration_of_more(analysis.context.file, &analysis.context.region.body).is_some()
        || !analysis.context.region.guard.settled.is_empty()
        || text.windows(4).any(|word| word[0] == b'$' && word[1..].eq_ignore_ascii_case(b"omp"))
}

/// The construct's own directive cannot be printed anew.
pub(crate) fn is_spliced(analysis: &Analysis) -> bool {
    let region = analysis.context.region;
    let spliced = region.obstacles.iter().filter(|o| o.kind == ObstacleKind::SplicedDirective);
    spliced.map(|o| o.span).any(|at| at.overlaps(region.directive.span) && !picks_queue(region, at))
}

/// The splice at `span` is only the `#if` that ends the construct's directive with its queue.
fn picks_queue(region: &Region, span: Span) -> bool {
    span == region.directive.span && region.guard.queue_clauses_from.is_some()
}

/// Its guard does not allow it to be cut into kernels: each would need the queue that an `#if`
/// picks, or braces that the other branch lacks.
pub(crate) fn is_held_together(analysis: &Analysis) -> bool {
    let guard = &analysis.context.region.guard;
    guard.queue_clauses_from.is_some() || !analysis.context.fortran() && !guard.settled.is_empty()
}

/// Why the directives of its loops must stay as they are.
pub(crate) fn against_remapping(analysis: &Analysis) -> Vec<String> {
    let region = analysis.context.region;
    let own = &region.directive;
    let untouched =
        own.kind == DirectiveKind::Parallel && !Grain::ALL.iter().any(|g| own.has(g.size_clause()));
    let mut reasons = described(analysis, |kind, span| match kind {
        ObstacleKind::Unparsed => analysis.context.stepped(span).is_none(),
        ObstacleKind::SplicedDirective if picks_queue(region, span) => false,
        ObstacleKind::Conditional if region.guard.settled.contains(&span) => false,
        ObstacleKind::SplicedDirective => !(untouched && span.overlaps(own.span)),
        ObstacleKind::Conditional => {
            !span.overlaps(own.span) && shapes_loops(analysis, span)
                || span.overlaps(own.span) && !own.span.contains(span) && !untouched
        }
        _ => false,
    });
    reasons.extend(unknown_clause(own));
    region.walk(&mut |stmt| reasons.extend(statement(analysis, stmt)));
    reasons.extend(foreign_directive(analysis));
    reasons.extend(outer_scalar(analysis));
    let is_lost = |own: &&Access| {
        own.writes() && own.storage == Storage::Shared && analysis.is_in_frame(&own.root)
    };
    reasons.extend(analysis.accesses.iter().find(is_lost).map(|access| {
        format!("GCC may lose a store to `{}`, which a contained procedure shares", access.root)
    }));
    let untraced = analysis.accesses.iter().find(|access| analysis.is_through_private(access));
    reasons.extend(untraced.map(|access| {
        format!(
            "the private `{}` may hold a pointer, which line {} goes through",
            access.root,
            analysis.line(access.span)
        )
    }));
    let partitioned = analysis.calls.iter().find(|call| call.level > Some(RoutineLevel::Vector));
    reasons.extend(partitioned.map(|call| {
        format!(
            "`{}`, called on line {}, has gang or worker loops of its own",
            call.name,
            analysis.line(call.span)
        )
    }));
    reasons.extend((0..analysis.loops.len()).filter_map(|id| clause_fault(analysis, id)));
    reasons.extend(redundant_effect(analysis).filter(|_| has_many_gangs(analysis)).map(|span| {
        format!("every gang runs line {}, which changes what they share", analysis.line(span))
    }));
    reasons.dedup();
    reasons
}

/// An `#if` group holds a directive or part of a loop, so its other branches nest differently.
fn shapes_loops(analysis: &Analysis, group: Span) -> bool {
    let text = analysis.context.file.text(group).to_ascii_lowercase();
    let cut = |facts: &crate::analysis::LoopFacts| {
        let span = facts.stmt.span;
        let ends = [span.start, span.end - 1].map(|at| group.range().contains(&at));
        ends[0] != ends[1] || ends[0] && facts.promise != Promise::None
    };
    let in_a_loop = analysis
        .loops
        .iter()
        .any(|facts| facts.counted().is_some_and(|l| l.body_span.contains(group)));
    text.contains("$acc") || text.contains("pragma") || !in_a_loop || analysis.loops.iter().any(cut)
}

fn unknown_clause(directive: &Directive) -> Option<String> {
    let known = |name: &str| {
        LOOP_CLAUSES.contains(&name)
            || directive.kind != DirectiveKind::Loop
                && (CONSTRUCT_CLAUSES.contains(&name) || DATA_CLAUSES.contains(&name))
    };
    let mut listed = directive.clauses.iter().flat_map(|clause| &clause.variables);
    if let Some(block) = listed.find(|own| own.is_common_block()) {
        let (name, line) = (&block.name, directive.line);
        return Some(format!(
            "line {line} names the common block `{name}`; name its variables instead"
        ));
    }
    let clause = directive.clauses.iter().find(|clause| {
        !known(&clause.name) || matches!(clause.modifier.as_deref(), Some("force" | "dim"))
    })?;
    Some(format!("the `{}` clause on line {} is not understood", clause.name, directive.line))
}

fn statement(analysis: &Analysis, stmt: &Stmt) -> Option<String> {
    let line = analysis.line(stmt.span);
    match &stmt.kind {
        StmtKind::Goto | StmtKind::Return => Some(format!("line {line} jumps")),
        StmtKind::Assign { target: Expr { kind: ExprKind::Conditional { .. }, .. }, .. } => {
            Some(format!("line {line} chooses which variable to set"))
        }
        StmtKind::While { directive: Some(_), .. } => {
            Some(format!("the loop on line {line} has a directive but does not count"))
        }
        StmtKind::Directive(directive) if directive.kind != DirectiveKind::Cache => {
            Some(format!("the directive on line {line} belongs to no statement"))
        }
        StmtKind::Loop(counted)
            if counted.start.span == counted.limit.span
                || counted.start.span.start <= counted.header.start =>
        {
            Some(format!("a macro makes the loop on line {line}"))
        }
        StmtKind::Loop(counted)
            if analysis.context.fortran() && is_concurrent(analysis, counted.header) =>
        {
            Some(format!("the loop on line {line} is a `do concurrent` or a `forall`"))
        }
        StmtKind::Loop(counted) => {
            counted.directive.as_ref().filter(|d| !d.kind.is_combined()).and_then(unknown_clause)
        }
        _ => None,
    }
}

fn is_concurrent(analysis: &Analysis, header: Span) -> bool {
    let text = analysis.context.file.text(header);
    text.split('=').next().is_some_and(|before| before.contains('('))
}

/// Another tool's directive, which a new line of ours could part from its loop.
fn foreign_directive(analysis: &Analysis) -> Option<String> {
    let (file, region) = (analysis.context.file, analysis.context.region);
    let foreign = |line: &u32| {
        let text = file.text(file.lines.span_of(*line)).to_ascii_lowercase();
        let text = text.trim_start();
        let pragma =
            text.strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("pragma"));
        let is_twin = |rest: &str| {
            let at = file.lines.span_of(*line);
            rest.starts_with("omp") && region.guard.settled.iter().any(|group| group.contains(at))
        };
        pragma.map(str::trim_start).is_some_and(|rest| !rest.starts_with("acc") && !is_twin(rest))
            || text.starts_with("_pragma")
            || ["!gcc$", "!$ "].iter().any(|sentinel| text.starts_with(sentinel))
    };
    (region.line..=region.end_line)
        .find(foreign)
        .map(|line| format!("line {line} has a directive that is not OpenACC"))
}

/// A store to a scalar that may be on the device without a clause saying so: a C++ member, or a
/// global that the region only writes. A `private` clause would swallow it.
fn outer_scalar(analysis: &Analysis) -> Option<String> {
    let context = &analysis.context;
    let in_class = context.file.language == Language::Cpp
        && context.region.function.as_ref().is_some_and(|f| f.module.is_some());
    let doubtful = |write: &&Access| {
        write.storage == Storage::Scalar
            && write.effect == Effect::Write
            && !write.is_index
            && context.symbol(&write.root).is_some_and(|symbol| symbol.global)
            && !analysis.live.contains(&write.root)
            && !analysis.is_private_copy(write)
            && (in_class || analysis.uses(&write.root).all(Access::writes))
    };
    let write = analysis.accesses.iter().find(doubtful)?;
    Some(format!(
        "`{}`, set on line {}, may be kept on the device",
        write.root,
        analysis.line(write.span)
    ))
}

/// A `private` or `reduction` clause whose effect a rewrite could not reproduce.
fn clause_fault(analysis: &Analysis, id: usize) -> Option<String> {
    let facts = &analysis.loops[id];
    let counted = facts.counted()?;
    let header = analysis.context.stated.header(counted)?;
    let line = analysis.line(facts.stmt.span);
    for root in header.private.iter().chain([&counted.index]) {
        let copies = |shared: bool| {
            analysis.uses(root).any(|a| a.writes() && analysis.is_private_copy(a) != shared)
        };
        if analysis.escape(id, root).is_some()
            || analysis.live.contains(root) && copies(false) && copies(true)
        {
            return Some(format!(
                "`{root}` is private to the loop on line {line}, but its outer value is used too"
            ));
        }
        let first = analysis
            .uses(root)
            .find(|a| a.loops.contains(&id) && counted.body_span.contains(a.span));
        let unset = first.is_some_and(|first| {
            !first.writes() && first.effect == Effect::Read && first.reduction.is_some()
        });
        let sectioned = analysis.context.stated.private_sections.contains(root);
        if unset || sectioned {
            return Some(format!(
                "the private copy of `{root}` on line {line} is a section, or is read before it is set"
            ));
        }
    }
    let reduces = |root: &&String| match facts.variables.get(*root) {
        Some(class) => matches!(class, VariableClass::Reduction(_)),
        None => {
            let written = analysis.inside(id).iter().any(|a| a.writes() && a.root == **root);
            !written && conditionals(analysis).next().is_none()
        }
    };
    let root = header.reductions.iter().find(|root| !reduces(root))?;
    Some(format!("`{root}` is not a scalar that the loop on line {line} only accumulates into"))
}

pub(crate) fn is_gang_loop(analysis: &Analysis, id: usize) -> bool {
    analysis.loops[id].grains.contains(&Grain::Gang)
}

fn has_many_gangs(analysis: &Analysis) -> bool {
    let region = analysis.context.region;
    let stated = region.directive.clause("num_gangs").map(|clause| clause.constant() != Some(1));
    let implied = || (0..analysis.loops.len()).any(|id| is_gang_loop(analysis, id));
    region.construct == Construct::Parallel && stated.unwrap_or_else(implied)
}

/// Code outside every gang loop that changes what the gangs share.
pub(crate) fn redundant_effect(analysis: &Analysis) -> Option<Span> {
    let outside = |loops: &[usize]| !loops.iter().any(|&id| is_gang_loop(analysis, id));
    let shared = |access: &Access| {
        access.storage == Storage::Shared
            || analysis.live.contains(&access.root) && !analysis.is_private_copy(access)
    };
    let write = analysis.accesses.iter().find(|a| a.writes() && shared(a) && outside(&a.loops));
    let call = analysis.calls.iter().find(|call| outside(&call.loops));
    write.map(|write| write.span).or(call.map(|call| call.span))
}
