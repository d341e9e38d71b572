//! What a region's own directives say about its loops and variables.

use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{Construct, Directive, DirectiveKind, Loop, Region, Stmt, Symbol};

use super::reduction::Operator;
use super::syntax::{control_key, root_of, tight_child};

/// A level of parallelism, from coarse to fine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grain {
    Gang,
    Worker,
    Vector,
}

impl Grain {
    pub const ALL: [Self; 3] = [Self::Gang, Self::Worker, Self::Vector];

    pub fn name(self) -> &'static str {
        ["gang", "worker", "vector"][self as usize]
    }

    pub fn size_clause(self) -> &'static str {
        ["num_gangs", "num_workers", "vector_length"][self as usize]
    }

    /// The construct asks for just one of this level.
    pub fn is_single(self, construct: &Directive) -> bool {
        construct.clause(self.size_clause()).is_some_and(|size| size.constant() == Some(1))
    }
}

/// How far the author vouches that a loop's iterations are independent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    #[default]
    None,
    /// A schedule inside `kernels`, which the compiler is still free to refuse, or one that gives
    /// the loop a single thread. Neither says that the iterations are independent.
    Hint,
    Independent,
}

pub const DATA_CLAUSES: [&str; 8] =
    ["copy", "copyin", "copyout", "create", "present", "no_create", "deviceptr", "attach"];

/// The clauses that apply at one loop header. Those of a collapsed nest count at its last loop.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub private: Vec<String>,
    /// Listed at every loop of a collapsed nest.
    pub reductions: Vec<String>,
    /// Each iteration starts with new private copies.
    pub independent: bool,
    pub directed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Stated {
    /// By the start of the header.
    pub headers: BTreeMap<usize, Header>,
    /// By [`control_key`].
    pub promises: BTreeMap<usize, Promise>,
    /// By [`control_key`]: the levels that are written, or that a compiler would choose.
    pub grains: BTreeMap<usize, Vec<Grain>>,
    /// By [`control_key`]: the line of the directive that collapses the loop in a `parallel` region.
    pub collapsed: BTreeMap<usize, u32>,
    pub reductions: BTreeMap<String, Operator>,
    /// Named in any `private` clause, or `firstprivate` on the construct.
    pub private: BTreeSet<String>,
    /// Those of `private` that are named on the construct.
    pub private_to_construct: BTreeSet<String>,
    /// Private copies of what a pointer points to.
    pub private_sections: BTreeSet<String>,
    /// Named in a data clause of the region or of a `data` construct around it.
    pub mapped: BTreeSet<String>,
    /// Reduced by the construct or by an outermost loop directive, so the host gets the result.
    pub results: BTreeSet<String>,
    /// Clauses that cannot be honoured, in words.
    pub faults: Vec<String>,
}

impl Stated {
    pub fn of(region: &Region) -> Self {
        let mut stated = Self::default();
        let construct = &region.directive;
        for directive in region.data_constructs.iter().chain([construct]) {
            let names = DATA_CLAUSES.iter().flat_map(|clause| directive.variables(clause));
            stated.mapped.extend(names.map(|variable| root_of(&variable.name).to_owned()));
        }
        let in_mapped_block =
            |own: &&Symbol| own.common.as_ref().is_some_and(|it| stated.mapped.contains(it));
        let members: Vec<_> = region.symbols.values().filter(in_mapped_block).collect();
        stated.mapped.extend(members.into_iter().map(|own| own.name.clone()));
        stated.read_variables(construct);
        stated.results.extend(names(construct, "reduction"));
        stated.private_to_construct.extend(names(construct, "firstprivate"));
        if !construct.kind.is_combined() {
            stated.private_to_construct.extend(names(construct, "private"));
        }
        region.body.iter().for_each(|stmt| stated.visit(stmt, region, None, false));
        stated
    }

    fn read_variables(&mut self, directive: &Directive) {
        for clause in &directive.clauses {
            for variable in &clause.variables {
                let name = variable.name.clone();
                if matches!(clause.name.as_str(), "private" | "firstprivate") {
                    if variable.has_section {
                        self.private_sections.insert(name.clone());
                    }
                    self.private.insert(name);
                } else if clause.name == "reduction" {
                    match clause.modifier.as_deref().and_then(Operator::parse) {
                        Some(op) if *self.reductions.entry(name).or_insert(op) == op => {}
                        _ => self.faults.push(format!(
                            "the reduction of `{}` on line {} has an unknown or a second operator",
                            variable.text, directive.line
                        )),
                    }
                }
            }
        }
    }

    /// `taken` is the finest level of the loops around `stmt`; `directed`, that one has a directive.
    fn visit(&mut self, stmt: &Stmt, region: &Region, taken: Option<Grain>, directed: bool) {
        let Some((first, directive)) =
            stmt.as_loop().and_then(|l| Some((l, l.directive.as_ref()?)))
        else {
            return stmt.children().for_each(|child| self.visit(child, region, taken, directed));
        };
        self.read_variables(directive);
        if !directed {
            self.results.extend(names(directive, "reduction"));
        }
        let nest = self.nest(first, directive);
        let last = nest[nest.len() - 1];
        let promise = promise(directive, region.construct);
        let grains = if promise == Promise::None { vec![] } else { grains(last, directive, taken) };
        let alone = region.construct == Construct::Parallel
            && grains.iter().all(|grain| grain.is_single(&region.directive));
        let promise = if alone { promise.min(Promise::Hint) } else { promise };
        for counted in &nest {
            self.promises.insert(control_key(counted), promise);
            self.grains.insert(control_key(counted), grains.clone());
            if nest.len() > 1 && region.construct == Construct::Parallel {
                self.collapsed.insert(control_key(counted), directive.line);
            }
            let header = self.headers.entry(counted.header.start).or_default();
            header.directed = true;
            header.independent = promise == Promise::Independent;
            header.reductions = names(directive, "reduction").collect();
        }
        let indices = |name: &String| nest.iter().any(|counted| counted.index == *name);
        self.headers.entry(last.header.start).or_default().private =
            names(directive, "private").filter(|name| !indices(name)).collect();
        let taken = taken.max(grains.last().copied());
        last.body.iter().for_each(|child| self.visit(child, region, taken, true));
    }

    /// The loops that one directive collapses or tiles.
    fn nest<'a>(&mut self, first: &'a Loop, directive: &Directive) -> Vec<&'a Loop> {
        let depth = match (directive.clause("collapse"), directive.clause("tile")) {
            (Some(collapse), _) => collapse.constant().and_then(|n| usize::try_from(n).ok()),
            (_, Some(tile)) => Some(tile.values.len()),
            _ => Some(1),
        };
        let tight = |outer: &&'a Loop| tight_child(outer).filter(|l| l.directive.is_none());
        let nest: Vec<_> =
            std::iter::successors(Some(first), tight).take(depth.unwrap_or(1).max(1)).collect();
        if Some(nest.len()) != depth {
            self.faults.push(format!(
                "the directive on line {} does not apply to a known number of tightly nested loops",
                directive.line
            ));
        }
        nest
    }

    pub fn header(&self, counted: &Loop) -> Option<&Header> {
        self.headers.get(&counted.header.start)
    }
}

fn names<'a>(directive: &'a Directive, clause: &'a str) -> impl Iterator<Item = String> + 'a {
    directive.variables(clause).map(|variable| variable.name.clone())
}

fn written_grains(directive: &Directive) -> Vec<Grain> {
    let legacy_gang = |grain| grain == Grain::Gang && directive.legacy && directive.has("parallel");
    Grain::ALL.into_iter().filter(|&g| directive.has(g.name()) || legacy_gang(g)).collect()
}

fn promise(directive: &Directive, construct: Construct) -> Promise {
    let scheduled = !written_grains(directive).is_empty() || directive.has("collapse");
    if directive.has("seq") || directive.has("auto") || construct == Construct::Serial {
        Promise::None
    } else if directive.has("independent") || construct == Construct::Parallel {
        Promise::Independent
    } else if scheduled {
        Promise::Hint
    } else {
        Promise::None
    }
}

/// Compilers give a bare loop the coarsest free level, and the innermost one vector as well.
fn grains(last: &Loop, directive: &Directive, taken: Option<Grain>) -> Vec<Grain> {
    let written = written_grains(directive);
    if !written.is_empty() {
        return written;
    }
    let (mut claimed, mut bare_inside) = (None::<Grain>, false);
    for stmt in &last.body {
        stmt.walk(&mut |inner| {
            let directive = inner.as_loop().and_then(|counted| counted.directive.as_ref());
            if let Some(inner) =
                directive.filter(|d| d.kind == DirectiveKind::Loop && !d.has("seq"))
            {
                let coarsest = written_grains(inner).first().copied();
                bare_inside |= coarsest.is_none();
                claimed = claimed.into_iter().chain(coarsest).min();
            }
        });
    }
    let is_free = |grain: &Grain| Some(*grain) > taken && claimed.is_none_or(|c| *grain < c);
    let free: Vec<_> = Grain::ALL.into_iter().filter(is_free).collect();
    let keep = |grain: &Grain| match grain {
        Grain::Gang => true,
        Grain::Worker => {
            bare_inside && !free.contains(&Grain::Gang) || !free.contains(&Grain::Vector)
        }
        Grain::Vector => !bare_inside,
    };
    free.iter().copied().filter(keep).collect()
}
