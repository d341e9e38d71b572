//! The `private` and `reduction` clauses that an arrangement needs, or that it cannot be made right.

use std::collections::BTreeMap;

use acctune_source::{Construct, Declarator, ExprKind, RoutineLevel, StmtKind};

use super::group::Group;
use super::host::may_reach_host;
use super::limits::conditionals;
use crate::analysis::{Access, Analysis, Grain, Operator, VariableClass};
use crate::write::{Item, Style};

/// What one group's directive must say about variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    pub private: Vec<String>,
    pub reductions: BTreeMap<Operator, Vec<String>>,
}

impl Needs {
    pub fn names(&self, root: &str) -> bool {
        self.private.iter().chain(self.reductions.values().flatten()).any(|name| name == root)
    }

    pub fn items(&self, analysis: &Analysis, style: &Style) -> Vec<Item> {
        let list = |names: &[String]| spelled(analysis, names).join(style.comma);
        let reductions = self.reductions.iter().map(|(operator, names)| {
            style.clause(
                "reduction",
                format!("{}:{}", style.keyword(operator.spelling(style.fortran())), list(names)),
            )
        });
        let private =
            (!self.private.is_empty()).then(|| style.clause("private", list(&self.private)));
        reductions.chain(private).map(Item::from).collect()
    }
}

/// The names as the region spells them. Whether a clause may hold them is for
/// [`Analysis::name_in`] to say.
pub(crate) fn spelled(analysis: &Analysis, names: &[String]) -> Vec<String> {
    names.iter().map(|name| analysis.spelling(name).unwrap_or_else(|| name.clone())).collect()
}

/// An outermost reduction is copied back, and under `async` perhaps after its variable is gone.
fn adds_late_copy(analysis: &Analysis, root: &str) -> bool {
    let region = analysis.context.region;
    region.construct == Construct::Parallel
        && region.directive.has("async")
        && !analysis.live.contains(root)
}

/// The finest level that the author put around this code.
fn finest_written(analysis: &Analysis, loops: &[usize]) -> Option<Grain> {
    loops.iter().flat_map(|&id| &analysis.loops[id].grains).max().copied()
}

/// The finest level that may go on a loop, given the code inside it that cannot be seen.
fn finest_allowed(analysis: &Analysis, id: usize) -> Option<Grain> {
    let facts = &analysis.loops[id];
    let calls =
        analysis.calls.iter().filter(|call| call.loops.contains(&id)).map(|call| {
            match call.level {
                Some(RoutineLevel::Seq) => Some(Grain::Vector),
                Some(RoutineLevel::Vector) => Some(Grain::Worker),
                Some(RoutineLevel::Worker | RoutineLevel::Gang) => None,
                None => finest_written(analysis, &call.loops),
            }
        });
    let unlisted =
        |a: &&Access| a.writes() && facts.variables.get(&a.root) == Some(&VariableClass::Unlisted);
    let temporaries =
        analysis.inside(id).iter().filter(unlisted).map(|a| finest_written(analysis, &a.loops));
    let hidden =
        conditionals(analysis).filter(|span| facts.stmt.span.contains(*span)).map(|span| {
            let around: Vec<_> = (0..analysis.loops.len())
                .filter(|&l| analysis.loops[l].stmt.span.contains(span))
                .collect();
            finest_written(analysis, &around)
        });
    calls.chain(temporaries).chain(hidden).min().unwrap_or(Some(Grain::Vector))
}

/// One entry for each group, or `None` where no clauses would make the arrangement right.
pub(crate) fn needs(analysis: &Analysis, groups: &[Group]) -> Option<Vec<Needs>> {
    let mut all: Vec<Needs> =
        groups.iter().map(|group| group_needs(analysis, groups, group)).collect::<Option<_>>()?;
    if conditionals(analysis).next().is_some() {
        keep_unseen_privates(analysis, groups, &mut all)?;
    }
    Some(all)
}

fn group_needs(analysis: &Analysis, groups: &[Group], group: &Group) -> Option<Needs> {
    let id = group.first();
    if group.grains.last().copied() > finest_allowed(analysis, id) {
        return None;
    }
    let class =
        |group: &Group, root: &str| analysis.loops[group.first()].variables.get(root).copied();
    let is_index = |group: &Group, root: &str| {
        group.loops.iter().any(|&l| analysis.loops[l].index() == Some(root))
    };
    let others = || groups.iter().filter(|other| other.first() != id);
    let around: Vec<_> = others().filter(|outer| analysis.encloses(outer.first(), id)).collect();
    if !analysis.context.dialect.capabilities().broadcasts_tables
        && around.iter().any(|outer| {
            outer.grains.contains(&Grain::Worker) && declares_table(analysis, outer.first())
        })
    {
        return None;
    }
    let mut needs = Needs::default();
    let mut variables: Vec<_> =
        analysis.loops[id].variables.iter().filter(|(root, _)| !is_index(group, root)).collect();
    variables.sort_by_key(|(root, _)| order(analysis, root));
    for (root, &own) in variables {
        let outer = around.last().map(|outer| class(outer, root));
        match own {
            VariableClass::Private => {
                let inner = others().filter(|inner| analysis.encloses(id, inner.first()));
                let owners: Vec<_> =
                    inner.filter(|g| is_index(g, root) || class(g, root) == Some(own)).collect();
                let mut uses = analysis.uses(root).filter(|access| access.loops.contains(&id));
                let counter = analysis.is_counter(uses.clone());
                let here = uses.any(|access| {
                    !owners.iter().any(|owner| access.loops.contains(&owner.first()))
                });
                if here && !counter && !analysis.declares(id, root) {
                    needs.private.push(root.clone());
                } else if here && !counter && is_also_outside(analysis, id, root) {
                    return None;
                }
            }
            VariableClass::Reduction(operator) => {
                match outer {
                    None if may_reach_host(analysis, root) && !adds_late_copy(analysis, root) => {}
                    Some(Some(outer)) if outer == own || outer == VariableClass::Private => {}
                    _ => return None,
                }
                needs.reductions.entry(operator).or_default().push(root.clone());
            }
            VariableClass::Flag if outer.is_none_or(|outer| outer == Some(own)) => {}
            VariableClass::Unlisted => {}
            // Only a gang's arrays are in memory that its workers and lanes all see.
            VariableClass::LiveOut | VariableClass::Carried
                if around.len() == 1
                    && around[0].grains == [Grain::Gang]
                    && outer == Some(Some(VariableClass::Private)) => {}
            _ => return None,
        }
    }
    Some(needs)
}

/// The loop declares an array of 32-bit integers with constants that are not all zero.
fn declares_table(analysis: &Analysis, id: usize) -> bool {
    let is_table = |own: &Declarator| {
        let Some(ExprKind::List(values)) = own.value.as_ref().map(|it| &it.kind) else {
            return false;
        };
        let symbol = analysis.context.symbol(&own.name).filter(|it| !it.saved);
        symbol.and_then(|it| it.integer).is_some_and(|it| it.bits == 32)
            && values.iter().all(|it| it.constant().is_some())
            && values.iter().any(|it| it.constant() != Some(0))
    };
    let mut found = false;
    analysis.loops[id].stmt.walk(&mut |stmt| {
        found |= matches!(&stmt.kind, StmtKind::Declaration(all) if all.iter().any(is_table));
    });
    found
}

/// A name that the loop declares also stands for a variable of the region's outer scope.
fn is_also_outside(analysis: &Analysis, id: usize, root: &str) -> bool {
    let declaration = analysis.uses(root).find(|access| access.loops.contains(&id));
    declaration
        .is_some_and(|first| !first.is_index && first.effect != crate::analysis::Effect::Declare)
}

/// The author's order for names that they listed, and then the order of first use.
fn order(analysis: &Analysis, root: &str) -> (usize, usize) {
    let listed = analysis
        .context
        .stated
        .headers
        .values()
        .flat_map(|header| &header.private)
        .position(|name| name == root);
    (listed.unwrap_or(usize::MAX), analysis.uses(root).next().map_or(0, |access| access.position))
}

/// Another branch of an `#if` may use what this one does not, so every `private` name stays.
fn keep_unseen_privates(analysis: &Analysis, groups: &[Group], all: &mut [Needs]) -> Option<()> {
    for (id, facts) in analysis.loops.iter().enumerate() {
        let header = facts.counted().and_then(|counted| analysis.context.stated.header(counted));
        let Some(header) = header.filter(|header| !header.private.is_empty()) else { continue };
        let owner = groups.iter().rposition(|group| analysis.encloses(group.first(), id))?;
        // A collapsed nest's copies belong to its last loop, so they cannot stay further out.
        let deeper =
            groups.iter().any(|group| group.first() > id && analysis.encloses(id, group.first()));
        if deeper && facts.grains.contains(&Grain::Vector) {
            return None;
        }
        for name in &header.private {
            let index =
                groups[owner].loops.iter().any(|&l| analysis.loops[l].index() == Some(name));
            let spans = groups[owner].last() > id && !facts.grains.contains(&Grain::Vector);
            if spans && analysis.uses(name).next().is_none() {
                return None;
            }
            if !all[owner].names(name) && !index {
                all[owner].private.push(name.clone());
            }
        }
    }
    Some(())
}
