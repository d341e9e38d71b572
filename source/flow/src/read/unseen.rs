//! What a call does to its arguments when it leads to no one procedure in sight.

use acctune_source::{Language, Symbol, TypeClass};

use super::doubts::Doubted;
use super::library;
use super::unlinked::{Style, Unlinked};
use crate::place::Location;
use crate::program::Program;
use crate::section::Section;
use crate::step::{Action, Argument, Call, Callee, Library, Reference, Target};

/// Functions of the C++ library that take pointers by value, and so cannot set them.
const BY_VALUE: &str = "accumulate all_of any_of copy_if count_if find find_if for_each generate \
    inner_product max_element min_element minmax_element none_of partial_sum qsort reduce shuffle \
    sort span stable_sort transform transform_reduce";

pub struct OutOfSight {
    pub at: Location,
    pub language: Language,
    /// No procedure of the program can be meant.
    pub is_foreign: bool,
    pub unlinked: Unlinked,
}

impl OutOfSight {
    /// Makes it a call of a library or of unseen code.
    pub fn actions(
        self,
        call: &mut Call,
        program: &mut Program,
        doubted: &mut Doubted,
    ) -> Vec<Action> {
        let known = library::find(&call.name, self.language, &self.unlinked);
        let is_stream = call
            .object()
            .and_then(|it| program.symbol(it))
            .is_none_or(|it| !it.declared || it.type_spelling.ends_with("stream"));
        let is_namesake = self.unlinked.style == Style::Method
            && library::OF_STREAMS.contains(&call.name.as_str())
            && !is_stream;
        match known.filter(|_| self.is_foreign && !is_namesake) {
            Some((library, uses)) => self.of_library(call, library, uses, program),
            None => self.of_unseen(call, program, doubted),
        }
    }

    fn of_library(
        self,
        call: &mut Call,
        library: Library,
        uses: &str,
        program: &mut Program,
    ) -> Vec<Action> {
        call.callee = Callee::Library(library);
        let (fortran, given) = (self.language.is_fortran(), &self.unlinked.given);
        let mut actions = library::actions(program, fortran, uses, &call.arguments, given);
        // Bytes that it writes into a pointer or an array of them may be any address.
        let is_indirect = |it: &Symbol| {
            !fortran && it.rank > 1 && it.extents.iter().skip(1).any(|it| it.text.is_empty())
        };
        for action in &actions {
            if let Action::Write(own) = action
                && program.symbol(&own.place).is_some_and(is_indirect)
                && matches!(
                    call.name.as_str(),
                    "memcpy" | "memmove" | "copy" | "copy_n" | "swap" | "fill"
                )
                && call.arguments.iter().flat_map(|it| &it.references).any(|it| {
                    it.place == own.place && it.section.0.len() <= usize::from(call.name == "swap")
                })
            {
                let all = call.arguments.iter().flat_map(|it| &it.references);
                program.doubts.lost.extend(all.map(|it| (it.place.clone(), self.at)));
            }
        }
        for own in
            call.arguments.iter().filter(|it| it.pointer_address).flat_map(|it| &it.references)
        {
            actions.push(Action::Point(own.place.clone(), Target::Unknown));
            program.doubts.lost.push((own.place.clone(), self.at));
        }
        let Some(result) = &call.result else { return actions };
        let is_named = !program.variable(result.variable).name.is_empty();
        if library::returns_view(&call.name) {
            let is_count = |it: &Reference| {
                let symbol = program.symbol(&it.place);
                symbol.is_some_and(|it| it.rank == 0 && it.class == TypeClass::Integer)
            };
            let arrays = call.arguments.iter().enumerate().flat_map(|(at, argument)| {
                let is_value = given.get(at).is_some_and(|it| it.is_value);
                argument.references.iter().filter(move |it| !(is_value && is_count(it)))
            });
            actions.extend(
                arrays.map(|it| Action::Point(result.clone(), Target::Within(it.place.clone()))),
            );
        } else if is_named && program.symbol(result).is_none_or(|it| it.pointer) {
            actions.push(Action::Point(result.clone(), Target::Unknown));
        }
        actions
    }

    /// It may take a pointer or a vector by reference.
    fn may_set(&self, call: &Call) -> bool {
        let is_by_value = BY_VALUE.split_whitespace().any(|it| it == call.name);
        match self.unlinked.style {
            _ if self.language.is_fortran() => {
                call.name.starts_with("c_f_")
                    || self.unlinked.declared.is_some()
                    || !self.is_foreign
            }
            Style::Standard | Style::Open => !is_by_value,
            Style::Plain | Style::Method | Style::Variable => {
                self.language == Language::Cpp
                    && (!self.is_foreign || self.unlinked.style == Style::Variable)
            }
        }
    }

    fn of_unseen(
        self,
        call: &mut Call,
        program: &mut Program,
        doubted: &mut Doubted,
    ) -> Vec<Action> {
        call.callee = Callee::Unseen;
        let (fortran, may_set) = (self.language.is_fortran(), self.may_set(call));
        let Unlinked { given, captured, this, is_opaque, style, .. } = self.unlinked;
        // As `std::tie` does, a function of the C++ library may return a reference to a number.
        let hands_on = matches!(style, Style::Standard | Style::Open)
            && may_set
            && call.result.is_some()
            && !call.name.starts_with("make_");
        let mut actions: Vec<Action> =
            call.result.clone().map(|it| Action::Point(it, Target::Unknown)).into_iter().collect();
        let whole = |place| Reference {
            place,
            section: Section::default(),
            exact: false,
            sure: false,
            span: call.span,
        };
        let hidden: Vec<Reference> = captured.into_iter().chain(this).map(whole).collect();
        call.arguments.extend(
            (!hidden.is_empty()).then(|| Argument { references: hidden, ..Argument::default() }),
        );
        for (at, argument) in call.arguments.iter_mut().enumerate() {
            let (is_value, is_holder) =
                given.get(at).map_or((false, false), |it| (it.is_value, it.is_holder));
            argument.references.retain(|reference| {
                let place = &reference.place;
                let symbol = program.symbol(place).cloned().unwrap_or_default();
                // What a call returns may be an address.
                let is_copied = is_value
                    && self.language == Language::C
                    && symbol.class != TypeClass::Derived
                    && !program.variable(place.variable).name.is_empty();
                let reached = if is_value {
                    reference.clone()
                } else {
                    library::reach(program, fortran, reference, None)
                };
                let reached = Reference { sure: reached.sure && is_value, exact: false, ..reached };
                actions.push(Action::Read(reached.clone()));
                if !(is_copied || symbol.constant || symbol.read_only && fortran) {
                    actions.push(Action::Write(reached));
                }
                if symbol.pointer && (argument.pointer_address || is_holder && may_set) {
                    actions.push(Action::Point(place.clone(), Target::Unknown));
                } else if is_holder && symbol.allocatable && !symbol.read_only {
                    let target = Target::Fresh { shape: Section::default(), sure: false };
                    actions.push(Action::Point(place.clone(), target));
                }
                // `std::ref` and its kin hand the reference on.
                if is_holder && may_set && style == Style::Standard && !symbol.read_only
                    || call.name.starts_with("acc_")
                    || call.name.starts_with("omp_")
                {
                    program.doubts.lost.push((place.clone(), self.at));
                }
                if (hands_on || !is_opaque && !is_value)
                    && symbol.rank == 0
                    && (!fortran || symbol.target)
                {
                    doubted.kept.push(place.clone());
                }
                !is_copied
            });
        }
        actions
    }
}
