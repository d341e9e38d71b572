//! From source files to a [`Program`]: each file's host code is lowered, and then calls are linked.

mod allocation;
mod callees;
mod calls;
mod conditions;
mod doubts;
mod graph;
mod intents;
mod library;
mod link;
mod lower;
mod objects;
mod opaque;
mod operation;
mod pointers;
mod references;
mod runtime;
mod unlinked;
mod unseen;
mod values;

use acctune_source::host::{Body, Global, Home, HostCode};
use acctune_source::{Language, SourceFile, Span};
use foldhash::{HashMap, HashSet};

use crate::place::{Location, ProcedureId, VariableId};
use crate::program::{Procedure, Program, Variable};
use crate::section::Section;
use link::Links;
use lower::Lowering;

/// Reads all procedures of these files. [`Location::file`](crate::Location::file) counts them in order.
pub fn read<'a>(files: impl IntoIterator<Item = &'a SourceFile>) -> Program {
    let mut reader = Reader::default();
    files.into_iter().for_each(|file| reader.add(file, &[]));
    reader.finish()
}

/// A variable's name, its home, a global constant's value, and its file where the home means nothing outside it.
type Identity = (String, Home, Option<i64>, Option<usize>);

/// Does what [`read`] does, one file at a time, so that the files need not all be in memory.
#[derive(Default)]
pub struct Reader {
    program: Program,
    files: usize,
    known: HashMap<Identity, VariableId>,
    commons: HashMap<String, Vec<String>>,
    /// The variables of common blocks that procedures lay out in different ways.
    overlaid: HashSet<String>,
    links: Links,
    /// The scope of each C++ variable outside all functions, and the file that defines it.
    globals: HashMap<String, (String, Option<usize>)>,
}

impl Reader {
    /// Each procedure that has one of the variables `wanted` in sight lists it among its names.
    pub fn add(&mut self, source: &SourceFile, wanted: &[String]) {
        let HostCode { procedures, outer, bindings, members, prototypes, commons, globals, teams } =
            source.host_code(wanted);
        let (file, first) = (self.files, self.program.procedures.len());
        self.files += 1;
        self.links.opens_library = source.language == Language::Cpp
            && source.bytes.windows(9).any(|it| it == b"space std" || it == b"using std");
        let owners: HashMap<usize, ProcedureId> =
            procedures.iter().zip(first..).map(|(own, id)| (own.key, ProcedureId(id))).collect();
        let here = |span| Location { file, span };
        self.program.doubts.teams.extend(teams.into_iter().map(|(span, it)| (here(span), it)));
        for Global { name, scope, is_defined } in globals {
            let known = self.globals.entry(name.clone()).or_insert_with(|| (scope.clone(), None));
            if known.0 != scope || is_defined && *known.1.get_or_insert(file) != file {
                self.links.doubted.spelt.push((name, here(Span::default())));
            }
        }
        for (block, names) in commons {
            let elsewhere = self.commons.iter().filter(|(other, _)| **other != block);
            self.overlaid
                .extend(elsewhere.flat_map(|it| it.1).filter(|it| names.contains(it)).cloned());
            let earlier = self.commons.entry(block).or_insert_with(|| names.clone());
            if *earlier != names {
                self.overlaid.extend(earlier.iter().cloned().chain(names));
            }
        }
        self.links.callees.bindings.extend(bindings);
        self.links.callees.declare(prototypes);
        self.program.declared_members.push(members.into_iter().collect());
        for body in &outer {
            let ids = self.variables(file, body, &owners);
            let named = self.program.variables.len();
            let (program, links) = (&mut self.program, &mut self.links);
            let steps = Lowering::new(source, file, body, &ids, program, links).run(&owners);
            self.program.outer.extend(steps.into_iter().map(|step| (file, step)));
            // The temporaries of an initialiser belong to no procedure.
            self.program.variables[named..].iter_mut().for_each(|it| it.owner = None);
        }
        for own in procedures {
            let ids = self.variables(file, &own.body, &owners);
            let (program, links) = (&mut self.program, &mut self.links);
            let body = Lowering::new(source, file, &own.body, &ids, program, links).run(&owners);
            let id = |key: &String| ids.get(key.as_str()).copied();
            let named = |(key, variable): (_, &acctune_source::host::HostVariable)| {
                Some((id(key)?, variable.name.clone()))
            };
            // A dummy procedure is no variable, but keeps its place among the parameters.
            let parameters =
                own.parameters.iter().map(|key| id(key).unwrap_or_else(|| self.nameless()));
            let parameters: Vec<VariableId> = parameters.collect();
            let is_reset = |id: &&VariableId| {
                intents::may_be_reset(
                    source,
                    own.function.span,
                    &self.program.variables[id.0].symbol,
                )
            };
            self.program.doubts.reset.extend(parameters.iter().filter(is_reset));
            self.links.callees.linkage.push(own.linkage);
            self.program.procedures.push(Procedure {
                file,
                language: source.language,
                function: own.function,
                parameters,
                result: own.result.as_ref().and_then(id),
                body,
                names: own.body.variables.iter().filter_map(named).collect(),
                callers: Vec::new(),
                called_unseen: false,
                has_directives: false,
                has_regions: false,
                obscure: own.body.obscure,
                dormant: own.dormant,
                groups: own.groups,
            });
        }
    }

    pub fn finish(mut self) -> Program {
        // What lies over one variable of a block may reach into its neighbours.
        let common = self.program.variables.iter().filter(|it| it.home == Home::Common);
        self.overlaid.extend(common.filter(|it| it.symbol.aliased).map(|it| it.name.clone()));
        for names in self.commons.values() {
            if names.iter().any(|name| self.overlaid.contains(name)) {
                self.overlaid.extend(names.iter().cloned());
            }
        }
        for variable in &mut self.program.variables {
            if variable.home == Home::Common && self.overlaid.contains(&variable.name) {
                std::sync::Arc::make_mut(&mut variable.symbol).aliased = true;
            }
        }
        self.program.namespaces = self.globals.into_iter().map(|(name, it)| (name, it.0)).collect();
        let doubted = self.links.link(&mut self.program);
        graph::complete(&mut self.program);
        doubted.settle(&mut self.program);
        self.program
    }

    fn nameless(&mut self) -> VariableId {
        self.program.variables.push(Variable {
            name: String::new(),
            symbol: Default::default(),
            home: Home::Global,
            owner: Some(ProcedureId(self.program.procedures.len())),
            scope: None,
            shape: Section::default(),
        });
        VariableId(self.program.variables.len() - 1)
    }

    fn variables<'b>(
        &mut self,
        file: usize,
        body: &'b Body,
        owners: &HashMap<usize, ProcedureId>,
    ) -> HashMap<&'b str, VariableId> {
        let mut ids = HashMap::default();
        for (key, own) in &body.variables {
            let (name, file, owner) = match &own.home {
                Home::Local { procedure, .. } => (&own.name, Some(file), owners.get(procedure)),
                Home::File => (&own.name, Some(file), None),
                Home::Module { name, .. } => (name, None, None),
                // A `use` statement may have renamed it.
                Home::Common => (&own.symbol.name, None, None),
                Home::Global | Home::Macro(_) => (&own.name, None, None),
            };
            // Two files may each have their own constant of one name.
            let value = own.symbol.value.filter(|_| own.home == Home::Global);
            let identity = (name.clone(), own.home.clone(), value, file);
            let variables = &mut self.program.variables;
            let id = *self.known.entry(identity).or_insert_with(|| {
                variables.push(Variable {
                    name: name.clone(),
                    symbol: own.symbol.clone(),
                    home: own.home.clone(),
                    owner: owner.copied(),
                    scope: None,
                    shape: Section::default(),
                });
                VariableId(variables.len() - 1)
            });
            let known = &mut variables[id.0].symbol;
            let sizes = |symbol: &acctune_source::Symbol| -> Vec<_> {
                symbol.extents.iter().map(|extent| (extent.lower, extent.size)).collect()
            };
            // No clause in a file that says `extern double a[]` can do without a length.
            let is_unsized = own.home == Home::Global
                && own.symbol.extents.first().is_some_and(|it| it.text.is_empty());
            if !known.declared || is_unsized {
                known.clone_from(&own.symbol);
            } else if own.home == Home::Common
                && (sizes(known) != sizes(&own.symbol)
                    || known.type_spelling.replace(' ', "")
                        != own.symbol.type_spelling.replace(' ', ""))
            {
                self.overlaid.insert(name.clone());
            }
            ids.insert(key.as_str(), id);
        }
        ids
    }
}
