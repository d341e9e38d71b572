//! Data clauses that do not move what their author means.

use std::collections::BTreeSet;

use acctune_loops::analysis::Analysis;
use acctune_source::{ExprKind, Region, Symbol, TypeClass, Variable};

use super::unchanged::Unchanged;
use crate::code::Code;
use crate::report::Findings;
use crate::syntax::directives_of;

const MOVES: [&str; 4] = ["copy", "copyin", "copyout", "create"];

/// Returns what a `kernels` region copies back without having changed it.
pub fn check(findings: &mut Findings, region: &Region, analysis: &Analysis) -> Option<Unchanged> {
    let own = directives_of(region);
    let clauses = || {
        region
            .data_constructs
            .iter()
            .chain(own.iter().copied())
            .flat_map(|directive| &directive.clauses)
    };
    let listed: BTreeSet<&str> =
        clauses().flat_map(|clause| &clause.variables).map(|v| v.name.as_str()).collect();
    let defaults_to_present = region
        .directive
        .clause("default")
        .filter(|c| c.argument.as_deref().is_some_and(|a| a.eq_ignore_ascii_case("present")));
    let unchanged = Unchanged::of(findings.file, region, analysis, &listed);
    if findings.file.language.is_fortran() {
        return unchanged;
    }
    let pointers = dereferenced(region);
    for clause in clauses().filter(|clause| MOVES.contains(&clause.name.as_str())) {
        let has_section = |name: &str| {
            clauses().flat_map(|c| &c.variables).any(|v| v.name == name && v.has_section)
        };
        for variable in clause.variables.iter().filter(|variable| !has_section(&variable.name)) {
            if let Some(symbol) = pointers.iter().find(|symbol| symbol.name == variable.name) {
                bare_pointer(findings, &clause.name, variable, symbol);
            }
        }
    }
    let unlisted: Vec<&str> = pointers
        .iter()
        .map(|symbol| symbol.name.as_str())
        .filter(|name| !listed.contains(name))
        .collect();
    if let Some(clause) = defaults_to_present.filter(|_| !unlisted.is_empty()) {
        let message = format!(
            "GCC applies `default(present)` to the pointer `{}`, and not to what it points to",
            unlisted[0]
        );
        let sections: Vec<String> =
            unlisted.iter().map(|name| format!("{name}[0:length]")).collect();
        findings.add(
            Code::PointerDefault,
            clause.span,
            message,
            format!("add `present({})`", sections.join(", ")),
        );
    }
    unchanged
}

/// The plain pointers from outside through which the region reaches memory.
fn dereferenced(region: &Region) -> Vec<&Symbol> {
    let mut names = BTreeSet::new();
    region.walk(&mut |stmt| {
        for expr in stmt.expressions() {
            expr.walk(&mut |inner| {
                if let ExprKind::Index { base, .. } | ExprKind::Deref(base) = &inner.kind {
                    names.extend(base.as_name());
                }
            });
        }
    });
    let is_plain = |symbol: &&Symbol| {
        let starts_with_pointer = symbol.array_parameter
            || symbol.extents.first().is_some_and(|first| first.text.is_empty());
        symbol.pointer
            && starts_with_pointer
            && !symbol.declared_inside
            && symbol.class != TypeClass::Unknown
    };
    names.into_iter().filter_map(|name| region.symbol(name)).filter(is_plain).collect()
}

fn bare_pointer(findings: &mut Findings, clause: &str, variable: &Variable, symbol: &Symbol) {
    let name = &variable.name;
    let what = if symbol.array_parameter { "an array parameter is a pointer, so " } else { "" };
    let length =
        |text: &str| if text.is_empty() { "length".to_owned() } else { text.replace(' ', "") };
    let section: String =
        symbol.extents.iter().map(|extent| format!("[0:{}]", length(&extent.text))).collect();
    let message = format!("{what}`{clause}({name})` maps only the pointer, and not the elements");
    findings.add(
        Code::PointerMapped,
        variable.span,
        message,
        format!("write `{clause}({name}{section})`"),
    );
}
