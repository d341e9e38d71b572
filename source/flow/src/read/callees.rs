//! Which procedures a name may mean where it is called.

use acctune_source::Language;
use acctune_source::host::{Linkage, Meant, Prototype, TypeBinding};
use foldhash::{HashMap, HashSet};

use super::library;
use super::unlinked::{Style, Unlinked};
use crate::place::ProcedureId;
use crate::program::{Procedure, Program};
use crate::step::Call;

/// Where calls stand.
pub struct Caller {
    pub procedure: Option<ProcedureId>,
    pub file: usize,
    pub language: Language,
}

#[derive(Default)]
pub struct Found {
    pub candidates: Vec<ProcedureId>,
    /// The call can mean nothing else.
    pub is_all: bool,
}

#[derive(Default)]
pub struct Callees {
    pub bindings: Vec<TypeBinding>,
    /// One for each procedure.
    pub linkage: Vec<Linkage>,
    by_name: HashMap<String, Vec<ProcedureId>>,
    /// For the name of a C++ function, whether each of its signatures has a body in sight.
    signatures: HashMap<String, HashMap<String, bool>>,
    /// The files that hold a main program.
    mains: HashSet<usize>,
}

impl Callees {
    pub fn declare(&mut self, prototypes: Vec<Prototype>) {
        for Prototype { name, signature, has_body } in prototypes {
            *self.signatures.entry(name).or_default().entry(signature).or_default() |= has_body;
        }
    }

    pub fn index(&mut self, program: &Program) {
        for (id, procedure) in program.ids().zip(&program.procedures) {
            self.by_name.entry(procedure.function.name.clone()).or_default().push(id);
            self.mains.extend(procedure.is_main().then_some(procedure.file));
        }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = ProcedureId> + use<'_> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    pub fn find(&self, call: &Call, own: &Unlinked, caller: &Caller, program: &Program) -> Found {
        let mut found = match call.name.strip_prefix('%') {
            _ if matches!(own.style, Style::Variable | Style::Standard) => Found::default(),
            Some(binding) => self.bound(binding, call, caller, program),
            None if caller.language.is_fortran() => {
                let external = [Meant::external(&call.name)];
                self.in_fortran(own.declared.as_deref().unwrap_or(&external), caller, program)
            }
            None => {
                let candidates = self.in_c(&call.name, caller, program);
                Found { is_all: !self.may_mean_more(call, own, &candidates, program), candidates }
            }
        };
        if found.candidates.is_empty() {
            found = Found { candidates: self.across(&call.name, caller, program), is_all: false };
        }
        found.candidates.sort_unstable();
        found.candidates.dedup();
        found
    }

    /// The procedures of this name that the caller could reach.
    fn reachable(&self, name: &str, caller: &Caller, program: &Program) -> Vec<ProcedureId> {
        let own = caller.procedure.map(|id| &program.procedure(id).function);
        let is_reachable = |id: &ProcedureId| {
            let Procedure { file, function, language, .. } = program.procedure(*id);
            let is_in_sight = match &function.host {
                Some(host) => {
                    *file == caller.file
                        && own.is_some_and(|own| own.host.as_ref().unwrap_or(&own.name) == host)
                }
                None => self.linkage[id.0] == Linkage::Shared || *file == caller.file,
            };
            // Two files that each have a `main` are not linked together.
            let is_apart = *file != caller.file
                && self.mains.contains(file)
                && self.mains.contains(&caller.file);
            is_in_sight && !is_apart && language.is_fortran() == caller.language.is_fortran()
        };
        self.named(name).filter(is_reachable).collect()
    }

    /// The procedures of the other language that the linker may know by this name.
    fn across(&self, name: &str, caller: &Caller, program: &Program) -> Vec<ProcedureId> {
        let is_fortran = |id: &ProcedureId| program.procedure(*id).language.is_fortran();
        if caller.language.is_fortran() {
            return self.named(&format!("{name}_")).filter(|id| !is_fortran(id)).collect();
        }
        // A module's procedure is `__module_MOD_name` or `module_name_`.
        let is_mangled = name.ends_with('_') || name.contains("_MOD_");
        let whole = name.trim_end_matches('_').to_ascii_lowercase();
        let starts = [0].into_iter().chain(whole.match_indices('_').map(|(at, _)| at + 1));
        starts
            .filter(|_| is_mangled)
            .flat_map(|at| self.named(&whole[at..]))
            .filter(is_fortran)
            .collect()
    }

    /// The type of the object is not followed, so the binding of any type may be meant.
    fn bound(&self, name: &str, call: &Call, caller: &Caller, program: &Program) -> Found {
        let alike = || self.bindings.iter().filter(|it| it.name == name);
        let spelling = call.object().and_then(|it| program.symbol(it)).map(|it| &it.type_spelling);
        let owner = spelling.and_then(|it| acctune_source::words(it).nth(1));
        // A library's type may have a binding of the same name.
        let is_own = self.bindings.iter().any(|it| Some(it.owner.as_str()) == owner);
        Found {
            candidates: alike()
                .flat_map(|it| self.reachable(&it.procedure, caller, program))
                .collect(),
            is_all: is_own && alike().all(|it| it.is_plain),
        }
    }

    fn in_fortran(&self, all: &[Meant], caller: &Caller, program: &Program) -> Found {
        let mut found = Found { candidates: Vec::new(), is_all: true };
        for Meant { module, name, is_direct, .. } in all {
            let mut own = self.reachable(name, caller, program);
            let mut prefer = |is_meant: &dyn Fn(&Procedure) -> bool| {
                let is_among = own.iter().any(|&id| is_meant(program.procedure(id)));
                own.retain(|&id| !is_among || is_meant(program.procedure(id)));
                is_among
            };
            // A module may hold only the interface of an external procedure.
            let is_in_scope = module.is_none() && prefer(&|it| it.function.host.is_some())
                || prefer(&|it| it.function.host.is_none() && it.function.module == *module)
                || prefer(&|it| it.function.host.is_none() && it.function.module.is_none());
            prefer(&|it| it.file == caller.file);
            found.is_all &= is_in_scope && *is_direct;
            found.candidates.extend(own);
        }
        found
    }

    fn in_c(&self, name: &str, caller: &Caller, program: &Program) -> Vec<ProcedureId> {
        let mut found = self.reachable(name, caller, program);
        // A header that is also read by itself gives each of its functions twice.
        let is_poor = |id: ProcedureId| {
            self.linkage[id.0] == Linkage::Included && program.procedure(id).obscure.is_some()
        };
        let all = found.clone();
        found.retain(|&id| {
            let is_better = |&other: &ProcedureId| match self.linkage[other.0] {
                _ if other == id || !is_twin(program, id, other) => false,
                _ if is_poor(id) != is_poor(other) => is_poor(id),
                linkage => linkage != Linkage::Shared && self.linkage[id.0] == Linkage::Shared,
            };
            !all.iter().any(is_better)
        });
        found
    }

    /// A C++ call may mean a namesake of these candidates whose body is out of sight.
    fn may_mean_more(
        &self,
        call: &Call,
        own: &Unlinked,
        candidates: &[ProcedureId],
        program: &Program,
    ) -> bool {
        let is_elsewhere = |qualifier: &String| {
            let module = |id: &ProcedureId| program.procedure(*id).function.module.as_deref();
            candidates.iter().any(|id| module(id).unwrap_or_default() != qualifier)
        };
        self.signatures.get(&call.name).is_some_and(|all| all.values().any(|has_body| !has_body))
            || own.qualifier.as_ref().is_some_and(is_elsewhere)
            || own.sees_library && library::is_algorithm(&call.name, call.arguments.len())
    }

    /// The functions of headers that are called by way of another file's copy.
    pub fn called_as_copies(&self, program: &Program) -> Vec<ProcedureId> {
        let is_copy = |id: &ProcedureId| self.linkage[id.0] == Linkage::Included;
        let is_called = |id: &ProcedureId| {
            program.procedure(*id).called_unseen || !program.procedure(*id).callers.is_empty()
        };
        let originals = |copy: ProcedureId| {
            let named = self.named(&program.procedure(copy).function.name);
            named.filter(move |id| !is_copy(id) && is_twin(program, copy, *id))
        };
        program.ids().filter(is_copy).filter(is_called).flat_map(originals).collect()
    }
}

/// No call could tell these functions of one name apart.
fn is_twin(program: &Program, one: ProcedureId, other: ProcedureId) -> bool {
    let [one, other] = [one, other].map(|id| program.procedure(id));
    let types = |own: &Procedure| -> Vec<_> {
        let symbols = own.parameters.iter().map(|&id| &program.variable(id).symbol);
        symbols.map(|it| (&it.type_spelling, it.rank, it.read_only)).collect()
    };
    one.language == Language::C && other.language == Language::C
        || one.function.module == other.function.module && types(one) == types(other)
}
