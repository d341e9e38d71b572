//! The clauses of the shared loops, and of the construct around them.

use std::collections::BTreeMap;

use acctune_loops::analysis::{List, Nest, VariableClass};
use acctune_source::{Construct, Directive, Edit};

use super::loops::SharedLoops;
use crate::hindrance::Hindrance;
use crate::text::clauses::{Amendment, Writer, merge};
use crate::text::rename::Renaming;

impl<'a> SharedLoops<'a> {
    /// Gives the last nest's directives the clauses that the others need.
    pub fn clauses(
        &self,
        renamings: &[Renaming],
        arrays: &[(&str, String)],
    ) -> Result<Vec<Edit>, Hindrance> {
        let (file, region, fortran) = (self.file, self.last.region(), self.style.fortran());
        let mut writers: Vec<Writer> = Vec::new();
        for nest in self.nests.iter().filter(|_| self.across) {
            match writers.last_mut().filter(|own| std::ptr::eq(own.region, nest.region())) {
                Some(own) => own.results.extend(nest.results()),
                None => writers.push(Writer { region: nest.region(), results: nest.results() }),
            }
        }
        let unused: Vec<_> = arrays.iter().map(|(array, _)| *array).collect();
        let construct = merge(file, &writers, &unused)?;
        let all = |nest: &Nest<'a>| {
            self.directives(nest)
                .chain(self.across.then_some(&nest.region().directive))
                .collect::<Vec<_>>()
        };
        let lists = |directive: &Directive, clause, name: &str| {
            directive.variables(clause).any(|v| v.name == name)
        };
        let spelt = |name: &str| if fortran { self.style.keyword(name) } else { name.to_owned() };
        let mut private: Vec<_> =
            arrays.iter().filter(|_| fortran).map(|(_, scalar)| scalar.clone()).collect();
        let mut reductions = BTreeMap::new();
        for (nest, renaming) in self.nests.iter().zip(renamings) {
            for variable in
                all(nest).into_iter().flat_map(|directive| directive.variables("reduction"))
            {
                let reduces = |own: &&Nest| {
                    matches!(own.variables().get(&variable.name), Some(VariableClass::Reduction(_)))
                };
                if !self.nests.iter().any(reduces) || variable.has_section {
                    return Err(Hindrance::at(
                        variable.span.start,
                        format!(
                            "`{}` is not a scalar that its loop only accumulates into",
                            variable.name
                        ),
                    ));
                }
            }
            for variable in
                all(self.last).into_iter().flat_map(|directive| directive.variables("private"))
            {
                let name = &variable.name;
                if nest.accesses().iter().any(|a| a.root == *name)
                    && !nest.is_temporary(name)
                    && !nest.declares(name)
                {
                    return Err(Hindrance::at(
                        variable.span.start,
                        format!("`{name}` is private to one loop, and shared in another"),
                    ));
                }
            }
            for (name, class) in &nest.analysis.loops[nest.loops[self.depth - 1]].variables {
                let new = renaming.get(name).unwrap_or(name);
                let counts = fortran
                    && nest.accesses().iter().all(|a| a.root != *name || a.is_index || !a.writes());
                let listed =
                    all(nest).into_iter().any(|directive| lists(directive, "private", name));
                let implied = !self.is_one_schedule()
                    && !counts
                    && !std::ptr::eq(*nest, self.last)
                    && self.directives(self.last).next().is_some();
                let entry = |list| {
                    let why = format!("no clause may hold `{name}`");
                    let spelling = nest
                        .analysis
                        .name_in(list, name)
                        .ok_or_else(|| Hindrance::at(nest.stmt().span.start, why));
                    spelling
                        .map(|spelling| if new == name && !fortran { spelling } else { spelt(new) })
                };
                if let VariableClass::Reduction(operator) = class {
                    reductions.insert(
                        name,
                        (operator.spelling(fortran), entry(List::Reduction(*operator))?),
                    );
                } else if !nest.declares(name)
                    && (listed || implied)
                    && !private.contains(&entry(List::Private)?)
                {
                    if construct.maps(file, &region.directive, new) && self.across {
                        return Err(Hindrance::at(
                            nest.stmt().span.start,
                            format!(
                                "`{new}` is private to one loop, and in a data clause of another"
                            ),
                        ));
                    }
                    private.push(entry(List::Private)?);
                }
            }
        }
        let divided: Vec<_> =
            self.directives(self.last).filter(|directive| !directive.has("seq")).collect();
        let needed = self
            .nests
            .iter()
            .flat_map(|nest| self.directives(nest))
            .any(|d| d.has("private") || d.has("reduction"));
        if divided.is_empty() && (needed || !private.is_empty()) {
            return Err(Hindrance::at(
                self.last.stmt().span.start,
                "the last loop has no directive to take the others' clauses",
            ));
        }
        let mut amendments =
            BTreeMap::from([(region.directive.span, (&region.directive, construct))]);
        let reduces_too = self.across && region.construct == Construct::Parallel;
        for directive in divided.iter().copied().chain(reduces_too.then_some(&region.directive)) {
            let (_, amendment) =
                amendments.entry(directive.span).or_insert((directive, Amendment::default()));
            for (_, (operator, name)) in
                reductions.iter().filter(|(name, _)| !lists(directive, "reduction", name))
            {
                let entry = ("reduction", Some((*operator).to_owned()), name.clone());
                if !amendment.entries.contains(&entry) {
                    amendment.entries.push(entry);
                }
            }
        }
        if let Some(&innermost) = divided.last() {
            let has =
                |name: &String| innermost.variables("private").any(|v| spelt(&v.name) == *name);
            let entries =
                private.into_iter().filter(|name| !has(name)).map(|name| ("private", None, name));
            amendments
                .entry(innermost.span)
                .and_modify(|(_, amendment)| amendment.entries.extend(entries));
        }
        Ok(amendments
            .values()
            .filter_map(|(directive, own)| own.edit(file, &self.style, directive))
            .collect())
    }
}
