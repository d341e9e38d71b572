//! Directives that are ill-formed, whatever the loops do.

use acctune_loops::analysis::Grain;
use acctune_source::{
    Construct, Directive, DirectiveKind, ExprKind, Loop, ObstacleKind, Region, RoutineLevel, Span,
    Stmt, StmtKind, is_known_clause,
};

use super::{Report, directives_of};
use crate::Code;

pub fn check_file(report: &mut Report) {
    let file = report.file;
    for diagnostic in &file.diagnostics {
        report.add(Code::Malformed, diagnostic.span, &diagnostic.message, &diagnostic.help);
    }
    if let Some(first) = file.directives.iter().find(|directive| directive.legacy) {
        let message = "this is a PGI Accelerator directive, which predates OpenACC";
        report.add(
            Code::LegacyDirective,
            first.span,
            message,
            "`acctune migrate` writes a patch for the whole file",
        );
    }
    for directive in file.directives.iter().filter(|directive| directive.has("compare")) {
        report.add(
            Code::GccRejects,
            directive.span,
            "only NVIDIA's compilers have `compare`",
            "put it under `#ifdef __NVCOMPILER`",
        );
    }
    let clauses =
        file.directives.iter().filter(|d| !d.legacy).flat_map(|directive| &directive.clauses);
    for clause in clauses.filter(|clause| !clause.from_macro && !is_known_clause(&clause.name)) {
        let message = format!("`{}` is not an OpenACC clause", clause.name);
        report.add(
            Code::UnknownClause,
            clause.span,
            message,
            "correct its spelling, or define the macro with -D or -I",
        );
    }
}

pub fn check_region(report: &mut Report, region: &Region) {
    let is_reported = |span: Span| report.file.diagnostics.iter().any(|known| known.span == span);
    let of_kind = |kind| region.obstacles.iter().find(move |o| o.kind == kind);
    if let Some(fault) = of_kind(ObstacleKind::Malformed) {
        if !is_reported(fault.span) {
            report.add(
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
        report.add(Code::Generated, made.span, &made.message, help);
    }
    gcc_forms(report, region);
    region.body.iter().for_each(|stmt| levels(report, stmt, None));
    region.walk(&mut |stmt| {
        if let Some((counted, directive)) =
            stmt.as_loop().and_then(|l| Some((l, l.directive.as_ref()?)))
        {
            nest(report, counted, directive);
        }
    });
}

fn gcc_forms(report: &mut Report, region: &Region) {
    if let Some(end) =
        region.end_directive.as_ref().filter(|end| end.kind != region.directive.kind && !end.legacy)
    {
        let name = region.construct.name();
        let message = format!(
            "GCC does not accept this end for `{}`",
            report.file.text(region.directive.name_span)
        );
        let suffix = if region.directive.kind.is_combined() { " loop" } else { "" };
        report.add(Code::GccRejects, end.span, message, format!("write `end {name}{suffix}`"));
    }
    for clause in directives_of(region).into_iter().flat_map(|directive| &directive.clauses) {
        let sized = Grain::ALL
            .into_iter()
            .find(|grain| grain.name() == clause.name && !clause.values.is_empty());
        let is_size = !matches!(clause.modifier.as_deref(), Some("static" | "dim"));
        if let Some(grain) = sized.filter(|_| is_size && region.construct != Construct::Kernels) {
            let message = format!("`{}` takes a size only inside `kernels`", grain.name());
            report.add(
                Code::GccRejects,
                clause.span,
                message,
                format!("put `{}` on the construct", grain.size_clause()),
            );
        }
        let is_array = |name: &str| region.symbol(name).is_some_and(|symbol| symbol.rank > 0);
        if let Some(array) =
            clause.variables.iter().find(|v| clause.name == "reduction" && is_array(&v.name))
        {
            let message = format!("GCC cannot reduce the array `{}`", array.name);
            report.add(
                Code::GccRejects,
                array.span,
                message,
                "reduce into scalars, or update the array under `atomic`",
            );
        }
    }
}

/// `outer` is the finest level that an enclosing loop states, with its clause.
fn levels(report: &mut Report, stmt: &Stmt, outer: Option<(Grain, Span)>) {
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
                report.add(
                    Code::LevelOrder,
                    clause.span,
                    format!("a loop cannot be both `seq` and `{name}`"),
                    "remove one of the two",
                );
            }
            // `kernels` may repeat a level to shape its grid, and so may `gang(dim:)`.
            let in_kernels = report
                .region
                .is_some_and(|at| report.file.regions[at].construct == Construct::Kernels);
            let repeats = in_kernels || clause.modifier.as_deref() == Some("dim");
            if let Some((around, span)) = outer.filter(|&(around, _)| around >= grain && !repeats) {
                let message = format!("a `{name}` loop lies inside a `{}` loop", around.name());
                report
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
            let needed = match report.file.routine(name).map(|routine| routine.level) {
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
                report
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
    stmt.children().for_each(|child| levels(report, child, finest));
}

fn calls(stmt: &Stmt) -> Vec<(&str, Span)> {
    let mut found = Vec::new();
    if let StmtKind::Call { name, .. } = &stmt.kind {
        found.push((name.as_str(), stmt.span));
    }
    for expr in stmt.expressions() {
        expr.walk(&mut |inner| {
            if let ExprKind::Call { name, intrinsic: false, .. } = &inner.kind {
                found.push((name.as_str(), inner.span));
            }
        });
    }
    found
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

fn nest(report: &mut Report, first: &Loop, directive: &Directive) {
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
                let finding = report.add(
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
            report
                .add(Code::LooseCollapse, clause.span, message, help)
                .label(bound.span, "this varies");
            return;
        }
    }
}
