//! Directives that are ill-formed, whatever the loops do.

use acctune_loops::analysis::Grain;
use acctune_source::{
    Construct, Directive, DirectiveKind, Loop, ObstacleKind, Region, RoutineLevel, Span, Stmt,
    StmtKind, is_known_clause,
};

use crate::code::Code;
use crate::report::Findings;
use crate::syntax::calls;

pub fn check_file(findings: &mut Findings) {
    let file = findings.file;
    for diagnostic in &file.diagnostics {
        findings.add(Code::Malformed, diagnostic.span, &diagnostic.message, &diagnostic.help);
    }
    if let Some(first) = file.directives.iter().find(|directive| directive.legacy) {
        let message = "this is a PGI Accelerator directive, which predates OpenACC";
        findings.add(
            Code::LegacyDirective,
            first.span,
            message,
            "`acctune migrate` writes a patch for the whole file",
        );
    }
    let clauses =
        file.directives.iter().filter(|d| !d.legacy).flat_map(|directive| &directive.clauses);
    for clause in clauses.filter(|clause| !clause.from_macro && !is_known_clause(&clause.name)) {
        let message = format!("`{}` is not an OpenACC clause", clause.name);
        findings.add(
            Code::UnknownClause,
            clause.span,
            message,
            "correct its spelling, or define the macro with -D or -I",
        );
    }
}

pub fn check_region(findings: &mut Findings, region: &Region) {
    let is_reported = |span: Span| findings.file.diagnostics.iter().any(|known| known.span == span);
    let of_kind = |kind| region.obstacles.iter().find(move |o| o.kind == kind);
    if let Some(fault) = of_kind(ObstacleKind::Malformed) {
        if !is_reported(fault.span) {
            findings.add(
                Code::Malformed,
                fault.span,
                &fault.message,
                "complete the construct, or remove its directive",
            );
        }
        return;
    }
    if let Some(made) = of_kind(ObstacleKind::Generated) {
        let help = "write it out to have it tuned, or change the macro or template by hand";
        findings.add(Code::Generated, made.span, &made.message, help);
    }
    region.body.iter().for_each(|stmt| levels(findings, region.construct, stmt, None));
    region.walk(&mut |stmt| {
        if let Some((counted, directive)) =
            stmt.as_loop().and_then(|l| Some((l, l.directive.as_ref()?)))
        {
            nest(findings, counted, directive);
        }
    });
}

/// `outer` is the finest level that an enclosing loop states, with its clause.
fn levels(
    findings: &mut Findings,
    construct: Construct,
    stmt: &Stmt,
    outer: Option<(Grain, Span)>,
) {
    let mut finest = outer;
    if let Some(directive) = stmt.as_loop().and_then(|counted| counted.directive.as_ref()) {
        let own = directive.clauses.iter().take_while(|clause| clause.name != "device_type");
        for clause in own {
            let Some(grain) = Grain::ALL.into_iter().find(|grain| grain.name() == clause.name)
            else {
                continue;
            };
            let name = grain.name();
            if directive.has("seq") && !directive.legacy && !directive.has("device_type") {
                findings.add(
                    Code::LevelOrder,
                    clause.span,
                    format!("a loop cannot be both `seq` and `{name}`"),
                    "remove one of the two",
                );
            }
            // `kernels` may repeat a level to shape its grid, and so may `gang(dim:)`.
            let repeats =
                construct == Construct::Kernels || clause.modifier.as_deref() == Some("dim");
            if let Some((around, span)) = outer.filter(|&(around, _)| around >= grain && !repeats) {
                let message = format!("a `{name}` loop lies inside a `{}` loop", around.name());
                findings
                    .add(
                        Code::LevelOrder,
                        clause.span,
                        message,
                        "use gang, worker and vector once each, from the outside in",
                    )
                    .label(span, "the outer loop");
            }
            finest = finest.max(Some((grain, clause.span)));
        }
    }
    if let Some((around, span)) = outer {
        for (name, at) in calls(stmt) {
            let needed = match findings.file.routine(name).map(|routine| routine.level) {
                Some(RoutineLevel::Gang) => Grain::Gang,
                Some(RoutineLevel::Worker) => Grain::Worker,
                Some(RoutineLevel::Vector) => Grain::Vector,
                _ => continue,
            };
            if needed <= around {
                let message = format!(
                    "`{name}` is a {} routine, called inside a `{}` loop",
                    needed.name(),
                    around.name()
                );
                findings
                    .add(
                        Code::LevelOrder,
                        at,
                        message,
                        "leave the routine's level free, or declare it `routine seq`",
                    )
                    .label(span, "the loop");
            }
        }
    }
    stmt.children().for_each(|child| levels(findings, construct, child, finest));
}

/// The statements of a body, seen through plain blocks.
fn working<'a>(body: &'a [Stmt], found: &mut Vec<&'a Stmt>) {
    for stmt in body {
        match &stmt.kind {
            StmtKind::Block(inside) => working(inside, found),
            StmtKind::Directive(directive) if directive.kind == DirectiveKind::Cache => {}
            _ => found.push(stmt),
        }
    }
}

fn nest(findings: &mut Findings, first: &Loop, directive: &Directive) {
    let Some(clause) =
        directive.clause("collapse").or(directive.clause("tile")).filter(|c| c.modifier.is_none())
    else {
        return;
    };
    let depth = if clause.name == "tile" {
        clause.values.len() as i64
    } else {
        clause.constant().unwrap_or(1)
    };
    let name = &clause.name;
    let mut outer = vec![first];
    for tight in 1..depth {
        let mut body = Vec::new();
        working(&outer[outer.len() - 1].body, &mut body);
        let help = format!(
            "cover only {tight} loop{}, or move what is in the way into a nest of its own",
            if tight == 1 { "" } else { "s" }
        );
        match body[..] {
            [Stmt { kind: StmtKind::Opaque { .. } | StmtKind::While { .. }, .. }] => return,
            [Stmt { kind: StmtKind::Loop(inner), .. }] => outer.push(inner),
            _ => {
                let finding = findings.add(
                    Code::LooseCollapse,
                    clause.span,
                    format!("`{name}` covers {depth} loops, but only {tight} nest tightly"),
                    help,
                );
                let stray = body.iter().find(|stmt| stmt.as_loop().is_none()).or(body.get(1));
                stray.map(|stmt| finding.label(stmt.span, "this is in the way"));
                return;
            }
        }
        let (inner, around) = (outer[outer.len() - 1], &outer[..outer.len() - 1]);
        let mut bounds = [&inner.start, &inner.limit].into_iter().chain(&inner.step);
        if let Some(bound) = bounds.find(|bound| around.iter().any(|l| bound.mentions(&l.index))) {
            let message = format!(
                "`{name}` covers the `{}` loop, whose bounds depend on an outer index",
                inner.index
            );
            findings
                .add(Code::LooseCollapse, clause.span, message, help)
                .label(bound.span, "this varies");
            return;
        }
    }
}
