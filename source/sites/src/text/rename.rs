//! Gives variables other names within one statement.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use acctune_loops::analysis::syntax::outline;
use acctune_source::{Edit, ExprKind, SourceFile, Stmt, StmtKind, apply_edits};

use super::lines::fit;
use super::tokens::names;

/// New names by old name. All are given at once, so two variables can trade names.
pub type Renaming = BTreeMap<String, String>;

/// The edits that rename throughout `stmt`, which lies in `file.regions[region]`. `None` if a line
/// would grow too long, or the new text is not read as the same statement with the new names, as
/// when a macro hides one.
pub fn rename(file: &SourceFile, region: usize, stmt: &Stmt, to: &Renaming) -> Option<Vec<Edit>> {
    if to.is_empty() {
        return Some(Vec::new());
    }
    let edit = |(name, span)| {
        let new: &String = to.get(&name)?;
        let capitals =
            file.language.is_fortran() && !file.slice(span).iter().any(u8::is_ascii_lowercase);
        Some(Edit::replace(span, if capitals { new.to_ascii_uppercase() } else { new.clone() }))
    };
    let edits: Vec<_> = names(file, stmt.span).into_iter().filter_map(edit).collect();
    let renamed =
        file.reparse(apply_edits(&file.bytes, &edits).ok().filter(|_| fit(file, &edits))?);
    let mut found = None;
    renamed.regions.get(region)?.walk(&mut |new| {
        found = found.or(Some(new).filter(|new| new.span.start == stmt.span.start));
    });
    (shape(found?, &Renaming::new()) == shape(stmt, to)).then_some(edits)
}

/// What a statement says, apart from its layout.
fn shape(stmt: &Stmt, to: &Renaming) -> Vec<String> {
    let new = |name: &str| to.get(name).map_or(name, String::as_str).to_owned();
    let mut shape = Vec::new();
    stmt.walk(&mut |inner| {
        shape.push(format!("{:?} {}", discriminant(&inner.kind), inner.children().count()));
        match &inner.kind {
            StmtKind::Loop(counted) => {
                shape.push(new(&counted.index));
                // The statement's own directive lies before its span.
                let directive = counted.directive.iter().filter(|d| stmt.span.contains(d.span));
                for clause in directive.flat_map(|directive| &directive.clauses) {
                    shape.push(clause.name.clone());
                    shape.extend(clause.variables.iter().map(|variable| new(&variable.name)));
                }
            }
            StmtKind::Declaration(list) => shape.extend(list.iter().map(|own| new(&own.name))),
            _ => {}
        }
        shape.extend(inner.expressions().into_iter().flat_map(|expr| outline(expr, &new)));
    });
    shape
}

/// Every name in a statement, whether it is written there or comes out of a macro.
pub fn mentioned(file: &SourceFile, stmt: &Stmt) -> BTreeSet<String> {
    let mut all: BTreeSet<_> = names(file, stmt.span).into_iter().map(|(name, _)| name).collect();
    stmt.walk(&mut |inner| {
        for expr in inner.expressions() {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Name { name, .. } | ExprKind::Call { name, .. } => {
                    _ = all.insert(name.clone())
                }
                _ => {}
            });
        }
        if let StmtKind::Declaration(list) = &inner.kind {
            all.extend(list.iter().map(|own| own.name.clone()));
        }
    });
    all
}
