//! What the whole program shows of a region's arrays: which are apart, and who else uses them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use acctune_flow::{Action, Aliases, Object, Place, Procedure, Program, Summaries, Target, read};
use acctune_source::{Region, Span, Symbol, TypeClass};

use crate::candidate::RegionId;
use crate::revision::Revision;

/// What each array of each region may stand for, where all of that is known.
type Objects = BTreeMap<(RegionId, String), BTreeSet<Object>>;

pub struct Storage<'a> {
    revision: &'a Revision,
    /// Most programs never ask, and so are not read.
    program: OnceCell<Program>,
    objects: OnceCell<Objects>,
}

impl<'a> Storage<'a> {
    pub fn new(revision: &'a Revision) -> Self {
        Self { revision, program: OnceCell::new(), objects: OnceCell::new() }
    }

    fn program(&self) -> &Program {
        self.program.get_or_init(|| read(self.revision.each_file()))
    }

    /// No statement outside `within` reads a region's array or hands it on, and no doubt concerns it.
    pub fn is_read_only_within(&self, id: RegionId, array: &str, within: Span) -> bool {
        let (program, region) = (self.program(), self.revision.get(id).1);
        let Some((procedure, symbol)) = procedure_of(program, id, region).zip(region.symbol(array))
        else {
            return false;
        };
        let places = places(procedure, array, symbol);
        let is_it = |place: &Place| places.contains(place);
        let uses = |action: &Action| match action {
            Action::Read(own) => is_it(&own.place),
            Action::Point(_, Target::Same(place) | Target::Within(place)) => is_it(place),
            Action::Swap(one, other) => is_it(one) || is_it(other),
            Action::Call(call) => {
                call.arguments.iter().flat_map(|it| &it.references).any(|it| is_it(&it.place))
            }
            Action::Write(_) | Action::Set(..) | Action::Point(..) | Action::Free(_) => false,
        };
        let mut is_used = program.doubts.lost.iter().any(|it| is_it(&it.0))
            || program.doubts.in_bounds.iter().any(|it| is_it(&it.1));
        for own in program.procedures.iter().filter(|it| it.file == id.file) {
            own.walk(&mut |step| {
                is_used |= !within.contains(step.span) && step.actions.iter().any(uses)
            });
        }
        !is_used
    }

    /// Each is a region and the path of one of its arrays.
    pub fn are_apart(&self, one: (RegionId, &str), other: (RegionId, &str)) -> bool {
        let all = self.objects.get_or_init(|| objects(self.revision, self.program()));
        let [one, other] = [one, other].map(|(id, path)| all.get(&(id, path.to_owned())));
        one.zip(other).is_some_and(|(one, other)| one.is_disjoint(other))
    }
}

fn procedure_of<'p>(program: &'p Program, id: RegionId, region: &Region) -> Option<&'p Procedure> {
    let span = region.function.as_ref()?.span;
    program.procedures.iter().find(|own| own.file == id.file && own.function.span == span)
}

fn objects(revision: &Revision, program: &Program) -> Objects {
    // Code that is out of sight, or is not compiled now, could aim a pointer anywhere.
    let complete = revision.is_whole
        && program.procedures.iter().any(Procedure::is_main)
        && program.procedures.iter().all(|procedure| procedure.obscure.is_none());
    if !complete {
        return Objects::new();
    }
    let dormant = program.procedures.iter().flat_map(|procedure| &procedure.dormant);
    let dormant: BTreeSet<&str> =
        dormant.flat_map(|(_, words)| words).map(String::as_str).collect();
    let summaries = Summaries::new(program);
    let aliases = Aliases::new(&summaries);
    let mut all = Objects::new();
    for id in revision.ids() {
        let region = revision.get(id).1;
        let Some(procedure) = procedure_of(program, id, region) else { continue };
        for (path, symbol) in
            region.symbols.iter().filter(|(_, it)| it.rank > 0 && !it.declared_inside)
        {
            let places = places(procedure, path, symbol);
            let origins: Vec<_> = places.iter().flat_map(|place| aliases.origins(place)).collect();
            let is_settled = |origin: &Place| {
                let variable = program.variable(origin.variable);
                let owner = variable.owner.map(|owner| &*program.procedure(owner).function.name);
                let names = [Some(&*variable.name), origin.last_member(), owner];
                !names.into_iter().flatten().any(|name| dormant.contains(name))
            };
            let objects: BTreeSet<_> =
                places.iter().flat_map(|place| aliases.objects(place)).collect();
            if !objects.is_empty()
                && origins.iter().all(is_settled)
                && !program
                    .doubts
                    .lost
                    .iter()
                    .any(|(lost, _)| origins.iter().any(|it| lost.contains(it)))
                && objects.iter().all(|it| is_plain(program, it, &origins))
            {
                all.insert((id, path.clone()), objects);
            }
        }
    }
    all
}

/// All that a region's name may mean in its procedure.
fn places(procedure: &Procedure, path: &str, symbol: &Symbol) -> Vec<Place> {
    let path = if symbol.member { format!("this.{path}") } else { path.replace('%', ".") };
    let (root, members) =
        path.split_once('.').map_or((&*path, None), |(root, rest)| (root, Some(rest)));
    let named = procedure.names.iter().filter(|(_, name)| name == root);
    named
        .map(|(variable, _)| Place { variable: *variable, members: members.map(Into::into) })
        .collect()
}

/// An allocation, an array of numbers, an allocatable or a `std::vector`: no other object lies inside it.
fn is_plain(program: &Program, object: &Object, origins: &[Place]) -> bool {
    let is_vector = |symbol: &Symbol| symbol.allocatable && !symbol.reference;
    match object {
        Object::Allocation(_) => true,
        Object::Variable(id) => {
            let symbol = &program.variable(*id).symbol;
            let numbers =
                matches!(symbol.class, TypeClass::Integer | TypeClass::Real) && !symbol.pointer;
            !symbol.dummy && !symbol.aliased && (numbers || is_vector(symbol))
        }
        Object::Member(name) => {
            let mut own = origins.iter().filter(|origin| origin.last_member() == Some(name));
            own.all(|origin| program.symbol(origin).is_some_and(is_vector))
        }
        Object::Unknown => false,
    }
}
