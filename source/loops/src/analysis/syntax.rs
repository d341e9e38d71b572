//! Questions about expressions and statements that need no analysis.

use acctune_source::{
    BinaryOp, Expr, ExprKind, Integer, Loop, Region, SourceFile, Span, Stmt, StmtKind, TypeClass,
    UnaryOp,
};

/// What a node is, apart from its children and its place.
pub fn label(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Int(value) => value.to_string(),
        ExprKind::Real(value) => format!("{value:?}"),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Name { name, .. } => name.clone(),
        ExprKind::Index { .. } => "[]".into(),
        ExprKind::Member { name, .. } => format!(".{name}"),
        // C's `sizeof` keeps no operand to tell it from another.
        ExprKind::Call { name, .. } if name == "sizeof" => format!("sizeof@{}", expr.span.start),
        ExprKind::Call { name, .. } => format!("{name}()"),
        ExprKind::Unary { op, .. } => format!("{op:?}"),
        ExprKind::Binary { op, .. } => format!("{op:?}"),
        ExprKind::Conditional { .. } => "?:".into(),
        ExprKind::Cast { to, .. } => format!("({to})"),
        ExprKind::Deref(_) => "*".into(),
        ExprKind::AddressOf(_) => "&".into(),
        ExprKind::Section { .. } | ExprKind::List(_) | ExprKind::Text | ExprKind::Opaque { .. } => {
            format!("@{}", expr.span.start)
        }
    }
}

/// The same expression, wherever it is written.
pub fn same(a: &Expr, b: &Expr) -> bool {
    let (left, right) = (a.children(), b.children());
    label(a) == label(b)
        && left.len() == right.len()
        && left.into_iter().zip(right).all(|(a, b)| same(a, b))
}

/// The nodes of an expression in order, with each variable under the name that `rename` gives it.
pub fn outline(expr: &Expr, rename: &impl Fn(&str) -> String) -> Vec<String> {
    let mut nodes = Vec::new();
    expr.walk(&mut |part| {
        let own = part.as_name().map_or_else(|| label(part), rename);
        let placeless = own.split('@').next().unwrap_or_default();
        nodes.push(format!("{placeless}/{}", part.children().len()));
    });
    nodes
}

/// The text of `part` holds nothing else of `whole`, as it would if one macro made both.
pub fn stands_alone(part: &Expr, whole: &Expr) -> bool {
    let count = |expr: &Expr| {
        let mut count = 0;
        expr.walk(&mut |inner| count += usize::from(part.span.contains(inner.span)));
        count
    };
    count(part) == count(whole)
}

/// The variables whose values an expression combines, leaving out those in subscripts.
pub fn operands(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        _ if expr.path().is_some() => vec![expr],
        ExprKind::Call { name, arguments, .. } if is_inquiry(name, arguments) => Vec::new(),
        _ => expr.children().into_iter().flat_map(operands).collect(),
    }
}

/// The value is certainly a whole number.
pub fn is_integer(expr: &Expr, region: &Region) -> bool {
    let all = |operands: Vec<&Expr>| operands.into_iter().all(|e| is_integer(e, region));
    match &expr.kind {
        ExprKind::Int(_) | ExprKind::Bool(_) | ExprKind::Name { value: Some(_), .. } => true,
        ExprKind::Name { .. }
        | ExprKind::Index { .. }
        | ExprKind::Member { .. }
        | ExprKind::Deref(_) => expr
            .path()
            .and_then(|path| region.symbol(&path))
            .is_some_and(|symbol| matches!(symbol.class, TypeClass::Integer | TypeClass::Logical)),
        ExprKind::Unary { op, operand } => *op != UnaryOp::Negate || is_integer(operand, region),
        ExprKind::Binary {
            op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div | BinaryOp::Pow,
            ..
        } => all(expr.children()),
        ExprKind::Binary { op, .. } => *op != BinaryOp::Concat,
        ExprKind::Conditional { then, otherwise, .. } => all(vec![then, otherwise]),
        ExprKind::Cast { to, .. } => Integer::of_c(to).is_some(),
        ExprKind::Call { name, arguments, intrinsic: true } => match name.as_str() {
            // C's `floor` gives a real.
            "int" | "nint" | "ceiling" | "size" | "lbound" | "ubound" | "count" | "iand"
            | "ior" | "ieor" | "ishft" | "popcnt" | "sizeof" => true,
            "min" | "max" | "abs" | "labs" | "mod" | "modulo" | "sign" | "sum" => {
                all(arguments.iter().collect())
            }
            "merge" => all(arguments.iter().take(2).collect()),
            _ => false,
        },
        _ => false,
    }
}

/// Old Fortran lets a loop have real bounds.
pub fn is_real(end: &Expr, region: &Region) -> bool {
    let mut real = false;
    end.walk(&mut |part| {
        let symbol = part.path().and_then(|path| region.symbol(&path));
        real |= matches!(part.kind, ExprKind::Real(_))
            || symbol.is_some_and(|symbol| symbol.class == TypeClass::Real);
    });
    real && !is_integer(end, region)
}

/// The start, limit and step.
pub fn bounds(counted: &Loop) -> impl Iterator<Item = &Expr> {
    [&counted.start, &counted.limit].into_iter().chain(&counted.step)
}

/// Identifies a loop's index and bounds, which keep this key when they move to another header.
pub fn control_key(counted: &Loop) -> usize {
    counted.start.span.start
}

/// The loop that is all of this one's body.
pub fn tight_child(counted: &Loop) -> Option<&Loop> {
    match flatten(&counted.body)[..] {
        [only] => only.as_loop(),
        _ => None,
    }
}

pub fn holds_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::While { .. })
        || stmt.children().any(holds_loop)
}

/// Each statement has text of its own, which those that come from one macro or one `a = b = c` lack.
pub fn are_apart<'a>(body: impl IntoIterator<Item = &'a Stmt>) -> bool {
    body.into_iter().flat_map(|stmt| [stmt.span.start, stmt.span.end]).is_sorted()
}

/// The names and numbers in some text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first declaration in these statements that may bring a name which is no variable's: a type, an
/// enumerator or a function. Uses of such names are not followed, so none of the text may move.
pub fn declaration_of_more(file: &SourceFile, body: &[Stmt]) -> Option<Span> {
    let mut found = None;
    let mut visit = |stmt: &Stmt| {
        let StmtKind::Declaration(list) = &stmt.kind else { return };
        let is_plain = list.first().is_some_and(|first| {
            let specifiers =
                file.text(Span::new(stmt.span.start, first.span.start.max(stmt.span.start)));
            // A macro that makes the whole declaration leaves no type to be seen.
            file.language.is_fortran() || !specifiers.is_empty() && !specifiers.contains('{')
        });
        found = found.or((!is_plain).then_some(stmt.span));
    };
    body.iter().for_each(|stmt| stmt.walk(&mut visit));
    found
}

/// A name of the program's own, or a macro, hides this Fortran intrinsic.
pub fn is_hidden(file: &SourceFile, region: &Region, intrinsic: &str) -> bool {
    region.symbol(intrinsic).is_some() || file.macros.contains(intrinsic)
}

/// `p` for `p%q` and for `p.q`.
pub fn root_of(path: &str) -> &str {
    path.split(['%', '.']).next().unwrap_or(path)
}

/// `p`, `p%q`, `p%q%r`.
pub fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices(['%', '.']).map(|(at, _)| &path[..at]).chain([path])
}

/// Source text on one line.
pub fn excerpt(file: &SourceFile, span: Span) -> String {
    let (mut text, fortran) = (String::new(), file.language.is_fortran());
    for line in file.text(span).lines() {
        // These marks join two lines without a blank, even within a word.
        let spliced = match fortran {
            true => text.trim_end().strip_suffix('&').zip(line.trim_start().strip_prefix('&')),
            false => text.strip_suffix('\\').zip(Some(line)),
        };
        text = spliced.map_or(format!("{text} {line}"), |(head, tail)| format!("{head}{tail}"));
    }
    let words = text.split_whitespace().filter(|word| *word != "&" || !fortran);
    words.collect::<Vec<_>>().join(" ")
}

/// The statements of a list, looking through braces.
pub fn flatten(body: &[Stmt]) -> Vec<&Stmt> {
    match body {
        [Stmt { kind: StmtKind::Block(inner), .. }] => flatten(inner),
        _ => body.iter().collect(),
    }
}

/// An intrinsic that looks at the type or shape of the variable that is its first argument, and not
/// at its value.
pub fn is_inquiry(name: &str, arguments: &[Expr]) -> bool {
    let asks = matches!(
        name,
        "size"
            | "lbound"
            | "ubound"
            | "huge"
            | "tiny"
            | "epsilon"
            | "kind"
            | "present"
            | "allocated"
            | "associated"
            | "sizeof"
    );
    asks && arguments.first().is_some_and(|first| first.path().is_some())
}

/// Every subscript along a reference, from its root outwards.
pub fn inner_subscripts(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Index { base, subscripts } => {
            inner_subscripts(base).into_iter().chain(subscripts).collect()
        }
        ExprKind::Member { base, .. } | ExprKind::Deref(base) => inner_subscripts(base),
        _ => Vec::new(),
    }
}

/// `stem`, with a number if that is needed to make it a name that is not used.
pub fn unused_name(stem: &str, is_used: impl Fn(&str) -> bool) -> String {
    // Fortran allows names of 63 characters.
    let short: String = stem.chars().skip(stem.chars().count().saturating_sub(56)).collect();
    let stem = short.trim_start_matches(|c: char| !c.is_alphabetic());
    let mut names = [stem.to_owned()].into_iter().chain((1..).map(|n| format!("{stem}_{n}")));
    names.find(|name| !is_used(name)).unwrap_or_default()
}
