//! The clauses of the compute construct, for a region that stays whole and for the parts of one
//! that is split.

use std::collections::BTreeSet;

use acctune_source::{Clause, Construct, Variable};

use super::clauses::{Needs, spelled};
use super::draft::{Draft, Frame};
use super::limits::LOOP_CLAUSES;
use crate::analysis::syntax::root_of;
use crate::analysis::{Access, Analysis, DATA_CLAUSES, Grain};
use crate::write::Item;

/// `head` is what the same directive says for its loop. `loose` tells the accesses that lie outside
/// every partitioned loop.
pub(crate) fn items(
    analysis: &Analysis,
    &Draft { style, settled, frame, .. }: &Draft,
    head: &Needs,
    loose: impl Fn(&Access) -> bool,
) -> Vec<Item> {
    let (file, region) = (analysis.context.file, analysis.context.region);
    let (directive, stated) = (&region.directive, &analysis.context.stated);
    let used: BTreeSet<&str> =
        analysis.accesses.iter().map(|access| access.root.as_str()).collect();
    let written = |root: &str| analysis.uses(root).any(Access::writes);
    let mut items = Vec::new();
    for clause in &directive.clauses {
        let name = clause.name.as_str();
        let own = frame == Frame::Whole && !directive.kind.is_combined();
        let is_data = DATA_CLAUSES.contains(&name);
        if Grain::ALL.iter().any(|grain| grain.size_clause() == name)
            || LOOP_CLAUSES.contains(&name) && !own
            // A part takes values from the host that no clause of the whole had to name.
            || frame != Frame::Whole && name == "default" && is_none(clause)
        {
            continue;
        }
        let keep = |path: &str| {
            let root = root_of(path);
            let needed = frame == Frame::Whole || used.contains(root) || mentions(analysis, root);
            let moved = is_data && frame == Frame::Wrapped && name != "deviceptr";
            let superseded = head.private.iter().any(|private| private == root)
                || name == "firstprivate"
                    && (head.names(root) || frame != Frame::Whole && analysis.live.contains(root));
            needed && !moved && !superseded
        };
        items.extend(Item::copy(file, style, (directive, clause), keep));
        if is_data && frame == Frame::Wrapped && !matches!(name, "deviceptr" | "attach") {
            let is_meant = |v: &&Variable| {
                let root = root_of(&v.name);
                (used.contains(root) || mentions(analysis, root))
                    && (name == "no_create" || needs_repeating(analysis, v))
            };
            let parts = clause.variables.iter().filter(is_meant).map(|own| own.text.as_str());
            let parts = parts.collect::<Vec<_>>().join(style.comma);
            // In Fortran, `present` stops at a section of no elements, where the others do not.
            let again = if style.fortran() || name == "no_create" { name } else { "present" };
            items.extend((!parts.is_empty()).then(|| style.clause(again, parts).into()));
        }
    }
    let mut lists: [(&str, Vec<String>); 4] =
        ["private", "firstprivate", "copy", "copyin"].map(|name| (name, Vec::new()));
    let firstprivate = |root: &str| directive.variables("firstprivate").any(|v| v.name == root);
    for root in used {
        let uses = analysis.uses(root);
        let list = if uses.clone().next().is_none() && settled.resident.contains(root) {
            if analysis.may_write(root) { 2 } else { 3 }
        } else if uses.clone().next().is_none()
            || head.names(root)
            || region.symbol(root).is_some_and(|s| s.constant)
        {
            continue;
        } else if analysis.live.contains(root) && written(root) {
            let implied = region.construct == Construct::Parallel && frame == Frame::Whole;
            if stated.mapped.contains(root) || implied { continue } else { 2 }
        } else if frame != Frame::Whole && stated.private.contains(root) && written(root) {
            let counter = analysis.is_counter(uses.clone());
            if !uses.clone().any(&loose)
                || counter
                || firstprivate(root)
                || stated.mapped.contains(root) && frame == Frame::Bare
            {
                continue;
            }
            usize::from(uses.clone().any(|access| !access.writes() && access.covered_from == 0))
        } else if settled.resident.contains(root)
            && uses.clone().any(|access| !access.writes() && access.covered_from == 0)
            && !written(root)
        {
            // `kernels` reads the device's copy of a scalar, where `parallel` would take the host's.
            3
        } else {
            continue;
        };
        lists[list].1.push(root.to_owned());
    }
    for (name, roots) in lists.iter().filter(|(_, roots)| !roots.is_empty()) {
        items.push(style.clause(name, spelled(analysis, roots).join(style.comma)).into());
    }
    items
}

/// A kernel with no clause of its own would look for all of the array or structure, or for a
/// pointer's first element, and that may not be what was mapped.
fn needs_repeating(analysis: &Analysis, part: &Variable) -> bool {
    let starts_at_pointer = || {
        let section = part.text.replace(' ', "");
        let section = section.strip_prefix(&part.name).unwrap_or_default();
        !analysis.context.fortran()
            && analysis.context.symbol(&part.name).is_some_and(|own| own.pointer)
            && (section.starts_with("[0:") || section.starts_with("[:"))
    };
    part.name != root_of(&part.name) || part.has_section && !starts_at_pointer()
}

fn is_none(default: &Clause) -> bool {
    default.argument.as_deref().is_some_and(|own| own.trim().eq_ignore_ascii_case("none"))
}

/// The part names the variable, if only to ask for its shape.
fn mentions(analysis: &Analysis, root: &str) -> bool {
    let mut found = false;
    for stmt in analysis.body {
        stmt.walk(&mut |inner| found |= inner.expressions().iter().any(|expr| expr.mentions(root)));
    }
    found
}
