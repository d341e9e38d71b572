//! The model in a short notation, so that a test can state all of it.

use std::path::Path;

use acctune_source::{
    Expr, ExprKind, ObstacleKind, ParseOptions, Region, SourceFile, Stmt, StmtKind, parse,
};

pub fn read(name: &str, text: impl AsRef<[u8]>) -> SourceFile {
    read_with(name, text, &[])
}

pub fn read_with(name: &str, text: impl AsRef<[u8]>, flags: &[&str]) -> SourceFile {
    let flags: Vec<String> = flags.iter().map(ToString::to_string).collect();
    parse(Path::new(name), text.as_ref().to_vec(), &ParseOptions::from_flags(&flags))
}

pub fn obstacles(region: &Region) -> Vec<ObstacleKind> {
    region.obstacles.iter().map(|obstacle| obstacle.kind).collect()
}

pub fn body(list: &[Stmt]) -> String {
    list.iter().map(stmt).collect::<Vec<_>>().join("; ")
}

fn stmt(stmt: &Stmt) -> String {
    match &stmt.kind {
        StmtKind::Loop(l) => {
            let step =
                l.step.as_ref().map(|step| format!(" by {}", expr(step))).unwrap_or_default();
            let (mark, range) = (
                if l.directive.is_some() { "@" } else { "" },
                if l.inclusive { "..=" } else { ".." },
            );
            format!(
                "{mark}for {} {}{range}{}{step} {{{}}}",
                l.index,
                expr(&l.start),
                expr(&l.limit),
                body(&l.body)
            )
        }
        StmtKind::Assign { target, op, value } => {
            let op = op.map(|op| format!("{op:?}")).unwrap_or_default();
            format!("{} {op}= {}", expr(target), expr(value))
        }
        StmtKind::If { condition, then, otherwise } if otherwise.is_empty() => {
            format!("if {} {{{}}}", expr(condition), body(then))
        }
        StmtKind::If { condition, then, otherwise } => {
            format!("if {} {{{}}} else {{{}}}", expr(condition), body(then), body(otherwise))
        }
        StmtKind::Declaration(list) => {
            let one = |d: &acctune_source::Declarator| {
                d.value
                    .as_ref()
                    .map_or(d.name.clone(), |value| format!("{}={}", d.name, expr(value)))
            };
            format!("let {}", list.iter().map(one).collect::<Vec<_>>().join(","))
        }
        StmtKind::Call { name, arguments } => format!("call {name}({})", list(arguments)),
        StmtKind::Block(inside) => format!("{{{}}}", body(inside)),
        StmtKind::While { body: inside, .. } => format!("while {{{}}}", body(inside)),
        StmtKind::Atomic { body: inside, .. } => format!("atomic {{{}}}", body(inside)),
        StmtKind::Exit { levels } => format!("exit {levels}"),
        StmtKind::Cycle { levels } => format!("cycle {levels}"),
        StmtKind::Goto => "goto".into(),
        StmtKind::Return => "return".into(),
        StmtKind::Directive(directive) => format!("{:?}", directive.kind),
        StmtKind::Opaque { names } => format!("?{}", names.join(",")),
    }
}

fn list(items: &[Expr]) -> String {
    items.iter().map(expr).collect::<Vec<_>>().join(",")
}

pub fn expr(whole: &Expr) -> String {
    match &whole.kind {
        ExprKind::Int(value) => value.to_string(),
        ExprKind::Real(value) => format!("{value:?}"),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Text => "text".into(),
        ExprKind::Name { name, .. } => name.clone(),
        ExprKind::Index { base, subscripts } => format!("{}[{}]", expr(base), list(subscripts)),
        ExprKind::Section { lower, upper, stride } => [lower, upper, stride]
            .map(|part| part.as_deref().map(expr).unwrap_or_default())
            .join(":"),
        ExprKind::Member { base, name, .. } => format!("{}.{name}", expr(base)),
        ExprKind::Call { name, arguments, intrinsic } => {
            format!("{name}{}({})", if *intrinsic { "" } else { "!" }, list(arguments))
        }
        ExprKind::Unary { op, operand } => format!("{op:?}({})", expr(operand)),
        ExprKind::Binary { op, left, right } => format!("{op:?}({},{})", expr(left), expr(right)),
        ExprKind::Conditional { condition, then, otherwise } => {
            format!("If({},{},{})", expr(condition), expr(then), expr(otherwise))
        }
        ExprKind::Cast { to, operand } => format!("<{to}>{}", expr(operand)),
        ExprKind::Deref(inner) => format!("*{}", expr(inner)),
        ExprKind::AddressOf(inner) => format!("&{}", expr(inner)),
        ExprKind::List(items) => format!("[{}]", list(items)),
        ExprKind::Opaque { names, writes } => {
            format!("?{}{}", if *writes { "!" } else { "" }, names.join(","))
        }
    }
}
