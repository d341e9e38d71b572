//! One name for each index, and none for two variables.

use std::collections::BTreeSet;

use acctune_loops::analysis::Nest;

use acctune_source::StmtKind;

use super::loops::SharedLoops;
use crate::hindrance::Hindrance;
use crate::text::rename::{Renaming, mentioned};

impl SharedLoops<'_> {
    /// Gives a nest the indices of the last one, and moves its own variables out of the others' way.
    pub fn renaming(&self, position: usize) -> Result<Renaming, Hindrance> {
        let (file, nest) = (self.file, self.nests[position]);
        let indices = |nest: &Nest| -> Vec<_> {
            nest.levels().take(self.depth).map(|own| own.index.clone()).collect()
        };
        let (old, new, used) = (indices(nest), indices(self.last), mentioned(file, nest.stmt()));
        let mut renaming: Renaming = old.iter().cloned().zip(new.iter().cloned()).collect();
        // A temporary that has the name of a new index takes that of an old one.
        let freed = old.iter().filter(|name| !new.contains(name));
        for (taken, freed) in new
            .iter()
            .filter(|name| !old.contains(name))
            .zip(freed)
            .filter(|(name, _)| used.contains(*name))
        {
            let kind = |name: &str| nest.region().symbol(name).map(|s| (s.rank, &s.type_spelling));
            let alike =
                nest.is_temporary(taken) && !nest.declares(freed) && kind(taken) == kind(freed);
            if !alike && !nest.declares(taken) {
                return Err(Hindrance::at(
                    nest.stmt().span.start,
                    format!("`{taken}` is one loop's index, and means something else in another"),
                ));
            }
            renaming.insert(taken.clone(), freed.clone());
        }
        renaming.retain(|old, new| old != new);
        let mut declared = BTreeSet::new();
        nest.stmt().walk(&mut |stmt| match &stmt.kind {
            StmtKind::Declaration(list) => {
                declared.extend(list.iter().map(|own| (&own.name, true)))
            }
            StmtKind::Loop(own) if own.declares_index && !old.contains(&own.index) => {
                _ = declared.insert((&own.index, false))
            }
            _ => {}
        });
        for (name, lasts) in declared {
            let called = renaming.get(name).unwrap_or(name);
            let clashes = |(other, own): (usize, &&Nest)| {
                let kept =
                    other > position && own.declares(called) || !lasts && own.declares(called);
                other != position && !kept && mentioned(file, own.stmt()).contains(called)
            };
            if called != name && lasts || self.nests.iter().enumerate().any(clashes) {
                if !nest.declares(name) {
                    return Err(Hindrance::at(
                        nest.stmt().span.start,
                        format!("two variables are called `{name}`"),
                    ));
                }
                let fresh = nest.analysis.fresh_name(&format!("{name}_{}", position + 1));
                renaming.insert(name.clone(), fresh);
            }
        }
        let clauses =
            nest.region().directive.clauses.iter().filter(|c| self.across && c.name != "private");
        if let Some(variable) = clauses
            .flat_map(|c| &c.variables)
            .find(|v| renaming.contains_key(&v.name) && !nest.declares(&v.name))
        {
            return Err(Hindrance::at(
                variable.span.start,
                format!("a clause names `{}`, which would be renamed", variable.name),
            ));
        }
        Ok(renaming)
    }
}
