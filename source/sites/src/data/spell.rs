//! Writes places, values and sections as source, where their names are in sight.

use std::collections::BTreeSet;

use acctune_flow::{
    Action, Atom, HostStep, Inquiry, Item, Place, Procedure, ProcedureId, Range, Section, StepKind,
    Value, VariableId,
};
use acctune_source::host::Home;
use acctune_source::{Span, Symbol};

use super::facts::Facts;
use crate::text::tokens::{self, code};

/// A point in a procedure.
#[derive(Clone, Copy)]
pub struct Speller<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub procedure: ProcedureId,
    pub offset: usize,
}

impl Speller<'_, '_> {
    pub fn fortran(&self) -> bool {
        self.facts.program.procedure(self.procedure).language.is_fortran()
    }

    /// How far in the declaration of a variable lies, if that is in sight here.
    fn depth(&self, id: VariableId) -> Option<usize> {
        let program = self.facts.program;
        let (variable, procedure) = (program.variable(id), program.procedure(self.procedure));
        if let Some(scope) = variable.scope.filter(|_| variable.owner.is_some()) {
            return (scope.start < self.offset && self.offset < scope.end).then_some(scope.start);
        }
        let is_of_construct = match variable.home {
            Home::Local { procedure, scope } if self.fortran() => procedure != scope,
            Home::Local { .. } => !variable.symbol.dummy,
            _ => false,
        };
        if !is_of_construct {
            return Some(usize::from(variable.owner.is_some()));
        }
        // The index of a C `for`, or a name of `associate`.
        let around = procedure.steps_around(Span::new(self.offset, self.offset + 1));
        let opens = |step: &&HostStep| match &step.kind {
            StepKind::Loop { counter, .. } => {
                counter.as_ref().is_some_and(|it| it.index.variable == id)
            }
            StepKind::Block(inside) => inside
                .iter()
                .flat_map(|it| &it.actions)
                .any(|it| matches!(it, Action::Point(own, _) if own.variable == id)),
            _ => false,
        };
        around
            .into_iter()
            .filter(|step| step.span.start < self.offset)
            .find(opens)
            .map(|step| step.span.start + 2)
    }

    fn variable(&self, id: VariableId) -> Option<String> {
        let program = self.facts.program;
        let names = &program.procedure(self.procedure).names;
        let variable = program.variable(id);
        if program.doubts.confused.contains(&id) {
            return None;
        } else if let Home::Macro(_) = variable.home {
            let file = program.procedure(self.procedure).file;
            // Only a use in this file shows that it has the same value here.
            let uses = |it: &Procedure| it.file == file && it.names.iter().any(|it| it.0 == id);
            let first = program.procedures.iter().position(uses)?;
            let is_defined =
                first <= self.procedure.0 || self.written(&variable.name, true).is_some();
            return is_defined.then(|| variable.name.clone());
        }
        let (_, name) =
            names.iter().find(|(own, _)| *own == id).filter(|_| variable.symbol.declared)?;
        let depth = self.depth(id)?;
        let hides = |(other, own): &(VariableId, String)| {
            own == name && *other != id && self.depth(*other).is_some_and(|it| it >= depth)
        };
        (!names.iter().any(hides)).then_some(())?;
        let own = program.procedure(self.procedure).function.module.as_deref();
        let is_outside = |path: &&str| path.rsplit("::").next() != own;
        Some(match program.namespace(id).filter(is_outside) {
            Some(path) => format!("{path}::{name}"),
            None => self.written(name, false).unwrap_or_else(|| name.clone()),
        })
    }

    /// The name as the author last wrote it before this point, outside comments.
    fn written(&self, name: &str, same_case: bool) -> Option<String> {
        let file = self.facts.file(self.procedure);
        let text = file.text(Span::new(0, self.offset));
        let code = text.lines().rev().map(|line| {
            if self.fortran() { line.split(['!', '\'', '"']).next().unwrap_or(line) } else { line }
        });
        let mut words = code.flat_map(acctune_source::words);
        words
            .find(|word| {
                *word == name || self.fortran() && !same_case && word.eq_ignore_ascii_case(name)
            })
            .map(str::to_owned)
    }

    pub fn place(&self, place: &Place) -> Option<String> {
        let mut text = self.variable(place.variable)?;
        let mut owner = Place::from(place.variable);
        for member in place.members.iter().flat_map(|members| members.split('.')) {
            let Symbol { rank, pointer, type_spelling, .. } = self.facts.symbol(&owner)?;
            (type_spelling != "class(*)" && self.has_in_sight(member)).then_some(())?;
            let written = self.written(member, false).unwrap_or_else(|| member.into());
            text = match (rank, pointer) {
                _ if text == "this" && !self.fortran() => written,
                (0, _) => format!("{text}{}{written}", if self.fortran() { "%" } else { "." }),
                (1, true) if !self.fortran() => format!("{text}->{written}"),
                _ => return None,
            };
            owner =
                Place { variable: owner.variable, members: Some(member.into()) }.moved_to(&owner);
            let is_open = self.facts.symbol(&owner).is_some_and(|it| !it.restricted);
            (is_open || self.is_named_nearby(member)).then_some(())?;
        }
        Some(text)
    }

    /// A C file may have only a handle to a structure that another defines.
    fn has_in_sight(&self, member: &str) -> bool {
        let file = self.facts.program.procedure(self.procedure).file;
        self.fortran()
            || self.facts.program.declares_member(file, member)
            || self.is_named_nearby(member)
    }

    /// This procedure, or another of its class or module, names a member of this name.
    fn is_named_nearby(&self, member: &str) -> bool {
        let (program, own) = (self.facts.program, self.facts.program.procedure(self.procedure));
        let is_near = |id: &ProcedureId| {
            let module = &program.procedure(*id).function.module;
            *id == self.procedure || module.is_some() && *module == own.function.module
        };
        program.ids().filter(is_near).any(|id| {
            let (file, span) = (self.facts.file(id), program.procedure(id).function.span);
            // Only a C++ method names a member by itself.
            let is_method = !self.fortran() && own.function.module.is_some();
            is_method && tokens::names(file, span).into_iter().any(|(name, _)| name == member)
                || code(file, span).windows(2).any(|pair| {
                    matches!(file.slice(pair[0].span), b"%" | b"." | b">" | b"->")
                        && file.text(pair[1].span).eq_ignore_ascii_case(member)
                })
        })
    }

    fn atom(&self, atom: &Atom, is_alone: bool) -> Option<String> {
        let operand = |value: &Value| {
            let is_simple = value.constant().is_some_and(|it| it >= 0)
                || matches!(value.terms(), [(atoms, 1)] if matches!(atoms[..], [Atom::Variable(_) | Atom::Inquiry(..)]));
            self.value(value).map(|text| if is_simple { text } else { format!("({text})") })
        };
        let joined = |left, sign: &str, right| {
            let text = format!("{}{sign}{}", operand(left)?, operand(right)?);
            Some(if is_alone { text } else { format!("({text})") })
        };
        match atom {
            Atom::Variable(place) => self.place(place),
            Atom::Inquiry(_, place, _) if !self.fortran() => {
                Some(format!("{}.size()", self.place(place)?))
            }
            Atom::Inquiry(inquiry, place, dimension) => {
                let name = match inquiry {
                    Inquiry::Size => "size",
                    Inquiry::Lower => "lbound",
                    Inquiry::Upper => "ubound",
                };
                let dimension = dimension.map(|it| format!(", {it}")).unwrap_or_default();
                Some(format!("{}({}{dimension})", self.intrinsic(name)?, self.place(place)?))
            }
            Atom::Quotient(left, right) => joined(left, "/", right),
            Atom::Remainder(left, right) if self.fortran() => Some(format!(
                "{}({}, {})",
                self.intrinsic("mod")?,
                self.value(left)?,
                self.value(right)?
            )),
            Atom::Remainder(left, right) => joined(left, "%", right),
            Atom::Bytes(_) => None,
        }
    }

    fn intrinsic<'n>(&self, name: &'n str) -> Option<&'n str> {
        let names = &self.facts.program.procedure(self.procedure).names;
        (!names.iter().any(|(_, own)| own == name)).then_some(name)
    }

    pub fn value(&self, value: &Value) -> Option<String> {
        let mut terms: Vec<_> = value.terms().iter().collect();
        terms.sort_by_key(|(atoms, factor)| (*factor < 0, std::cmp::Reverse(atoms.len())));
        let mut text = String::new();
        for (atoms, factor) in terms {
            let size = factor.unsigned_abs();
            let number = (size != 1 || atoms.is_empty()).then(|| Some(size.to_string()));
            let factors = number
                .into_iter()
                .chain(atoms.iter().map(|atom| self.atom(atom, size == 1 && atoms.len() == 1)));
            let factors = factors.collect::<Option<Vec<_>>>()?;
            text += if *factor < 0 { "-" } else { &"+"[..usize::from(!text.is_empty())] };
            // Where the author guards products against overflow, these need it too.
            if self.facts.program.widens && !self.fortran() && atoms.len() > 1 {
                text += "(long)";
            }
            text += &factors.join("*");
        }
        Some(if text.is_empty() { "0".into() } else { text })
    }

    /// `count > 0`, with its constant on the right.
    pub fn is_positive(&self, count: &Value) -> Option<String> {
        let constant =
            count.terms().iter().find(|(atoms, _)| atoms.is_empty()).map_or(0, |term| term.1);
        let (plus, minus): (Vec<_>, Vec<_>) =
            count.terms().iter().filter(|it| !it.0.is_empty()).partition(|it| it.1 > 0);
        let sum = |terms: Vec<&(Vec<Atom>, i64)>, start: i64| {
            terms.into_iter().try_fold(Value::from(start), |sum, (atoms, factor)| {
                let product =
                    atoms.iter().try_fold(Value::from(factor.checked_abs()?), |it, atom| {
                        it.times(&atom.clone().into())
                    });
                sum.plus(&product?)
            })
        };
        let (left, right) =
            (sum(plus, constant.max(0))?, sum(minus, constant.min(0).checked_neg()?)?);
        Some(format!("{} > {}", self.value(&left)?, self.value(&right)?))
    }

    /// A clause's entry for an array that is written as `name`. In C every range needs both ends.
    pub fn section(&self, name: &str, rank: usize, section: &Section) -> Option<String> {
        if section.is_whole() {
            return Some(name.into());
        } else if !self.fortran() {
            let range = |it: &Range| {
                // GCC rejects a constant length under 1, even where an `if` clause is false.
                let length = self.value(&it.length()?)?;
                (!length.parse::<i64>().is_ok_and(|own| own < 1)).then_some(())?;
                Some(format!("[{}:{length}]", self.value(it.first.as_ref()?)?))
            };
            return Some(
                name.to_owned() + &section.0.iter().map(range).collect::<Option<String>>()?,
            );
        }
        let is_element = section.0.len() == rank && section.0.iter().all(Range::is_point);
        let end =
            |end: &Option<Value>| end.as_ref().map_or(Some(String::new()), |it| self.value(it));
        let range = |dimension| match section.range(dimension) {
            // GCC takes no single element. It also moves whole columns for all ranges but the last.
            range if range.is_point() && !(is_element && dimension == 0) => end(&range.first),
            range => Some(format!("{}:{}", end(&range.first)?, end(&range.last)?)),
        };
        Some(format!("{name}({})", (0..rank).map(range).collect::<Option<Vec<_>>>()?.join(", ")))
    }

    /// The compiler takes such a section of this variable in a clause, and means the elements by it.
    fn takes(&self, symbol: &Symbol, place: &Place, section: &Section) -> bool {
        if self.fortran() {
            // gfortran crashes on the member of a structure that is reached through a pointer.
            let is_indirect =
                |it: &Place| self.facts.symbol(it).is_none_or(|it| it.pointer || it.allocatable);
            return !symbol.type_spelling.starts_with("class")
                && !place.structures().iter().any(is_indirect)
                && symbol.extents.iter().all(|extent| extent.text.replace(' ', "") != "..");
        }
        let has_elements = match section.is_whole() {
            // The bare name of a pointer is the pointer, even where it is declared as `double a[9]`.
            true => !symbol.pointer,
            false if symbol.standard_array => symbol.pointer && section.0.len() == 1,
            false => !symbol.object || symbol.allocatable || self.has_section_of(place),
        };
        has_elements && !symbol.register && symbol.type_spelling != "void"
    }

    /// A clause of this procedure has a section of it, so it is a pointer and no class.
    fn has_section_of(&self, place: &Place) -> bool {
        let is_it = |it: &Item| {
            it.written.is_some() && it.reference.place == *place && !it.reference.section.is_whole()
        };
        let mut found = false;
        self.facts.program.procedure(self.procedure).walk(&mut |step| {
            found |= step.operation().is_some_and(|it| it.items.iter().any(is_it));
        });
        found
    }

    /// The entry for a place, in the author's own words where a clause of this procedure has them.
    pub fn entry(&self, place: &Place, section: &Section) -> Option<String> {
        let rank = self.facts.symbol(place).filter(|it| self.takes(it, place, section))?.rank;
        let own = self.section(&self.place(place)?, rank, section)?;
        if self.fortran() && section.0.len() > 1 {
            return Some(own);
        }
        let mut written = None;
        self.facts.program.procedure(self.procedure).walk(&mut |step| {
            let Some((operation, directive)) =
                step.operation().and_then(|it| Some((it, it.directive.as_ref()?)))
            else {
                return;
            };
            let is_it = |item: &&Item| {
                item.reference.exact
                    && item.reference.place == *place
                    && item.reference.section == *section
            };
            let found = operation.items.iter().filter(is_it).find_map(|item| item.written);
            written = written.take().or(found
                .map(|(clause, entry)| directive.clauses[clause].variables[entry].text.clone()));
        });
        // Its names must be those of the section, since others may be out of sight here.
        let names = |text: &str| -> BTreeSet<String> {
            acctune_source::words(text)
                .filter(|word| {
                    word.starts_with(|c: char| !c.is_ascii_digit())
                        && !matches!(*word, "long" | "size_t")
                })
                .map(str::to_lowercase)
                .collect()
        };
        Some(
            written
                .filter(|text| names(text) == names(&own) && !text.contains("$$"))
                .unwrap_or(own),
        )
    }
}

/// A C clause names its data through a pointer of its own: GCC cannot map a vector, and for a member
/// it also maps part of the structure, which a region may then fail to map in whole.
pub fn needs_pointer(facts: &Facts, procedure: ProcedureId, place: &Place) -> bool {
    let is_indirect =
        |it: &Symbol| it.allocatable || place.members.is_some() && it.pointer && it.rank == 1;
    !facts.file(procedure).language.is_fortran() && facts.symbol(place).is_some_and(is_indirect)
}
