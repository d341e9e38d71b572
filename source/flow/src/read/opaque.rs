//! The one way to lower what no rule accounts for.

use acctune_source::host::{Doubt, DoubtKind};
use acctune_source::{Expr, ExprKind, Span, Symbol, TypeClass};
use foldhash::HashMap;

use super::calls::QUESTIONS;
use super::doubts::is_plain_number;
use super::lower::Lowering;
use super::unlinked::Unlinked;
use crate::doubts::is_foreign;
use crate::place::{Location, Place, ProcedureId};
use crate::section::Section;
use crate::step::{Action, Argument, Reference, Target};

impl Lowering<'_> {
    pub fn here(&self, span: Span) -> Location {
        Location { file: self.file, span }
    }

    fn places(&self, names: &[String]) -> Vec<Place> {
        names.iter().filter_map(|name| self.ids.get(name.as_str())).map(|&id| id.into()).collect()
    }

    /// From now on, anything may happen to it at any time.
    pub fn lose(&mut self, place: Place, span: Span) {
        let at = self.here(span);
        self.program.doubts.lost.push((place, at));
    }

    /// The variable's own address goes where it is not followed. That of an array never changes.
    pub fn keep(&mut self, place: Place, span: Span) {
        let can_move = |it: &Symbol| {
            it.pointer
                || it.allocatable
                || it.class == TypeClass::Derived
                || it.declared && is_foreign(it) && !it.constant
        };
        match self.program.symbol(&place).is_none_or(can_move) {
            true => self.lose(place, span),
            false => self.links.doubted.kept.push(place),
        }
    }

    /// A procedure's name stands where it is not called.
    pub fn mention(&mut self, name: &str) {
        let meant = self.body.procedures.get(name).into_iter().flatten();
        self.links.mentioned.extend(meant.map(|it| it.name.clone()).chain([name.into()]));
    }

    pub fn doubt(&mut self, doubt: &Doubt, owners: &HashMap<usize, ProcedureId>) {
        let (Doubt { span, kind, names }, at) = (doubt, self.here(doubt.span));
        let places = self.places(names);
        match kind {
            DoubtKind::Shared => places.into_iter().for_each(|it| self.lose(it, *span)),
            DoubtKind::Kept => places.into_iter().for_each(|it| self.keep(it, *span)),
            DoubtKind::Declared(key) => {
                let Some(&owner) = owners.get(key) else { return };
                let specifics = names.iter().filter_map(|name| self.body.procedures.get(name));
                let called = specifics.flatten().map(|it| (owner, it.name.clone()));
                let read = places
                    .into_iter()
                    .filter(|it| !self.program.symbol(it).is_some_and(is_plain_number));
                let read: Vec<_> = read.map(|place| (owner, place)).collect();
                self.program.doubts.called_in_bounds.extend(called);
                return self.program.doubts.in_bounds.extend(read);
            }
            DoubtKind::Spelt | DoubtKind::Foreign => {
                self.links.doubted.spelt.extend(names.iter().map(|name| (name.clone(), at)));
            }
            DoubtKind::Listed => {
                return self
                    .links
                    .doubted
                    .listed
                    .extend(names.iter().map(|name| (name.clone(), at)));
            }
            DoubtKind::Unread => {
                let mut all: Vec<Place> = self.ids.values().map(|&id| id.into()).collect();
                all.sort_unstable();
                all.into_iter().for_each(|it| self.lose(it, *span));
            }
        }
        if matches!(kind, DoubtKind::Foreign | DoubtKind::Unread) {
            self.program.doubts.unread.push(at);
        }
        names.iter().for_each(|name| self.mention(name));
    }

    /// A statement of a form that is not known.
    pub fn unread(&mut self, names: &[String], span: Span) {
        let at = self.here(span);
        self.program.doubts.unread.push(at);
        self.places(names).into_iter().for_each(|place| self.lose(place, span));
        self.opaque(names, true, span);
    }

    /// An expression that is not understood is a call of code out of sight, which gets all that it
    /// names. Only one of plain numbers, or a Fortran value that calls nothing, does less.
    pub fn opaque(&mut self, names: &[String], writes: bool, span: Span) {
        let inexact = |it| Reference { exact: false, sure: false, ..self.whole(it, span) };
        let references: Vec<Reference> = self.places(names).into_iter().map(inexact).collect();
        let only_counts = references.len() == names.len()
            && !(writes && names.is_empty())
            && references
                .iter()
                .all(|it| self.program.symbol(&it.place).is_some_and(is_plain_number))
            && !(writes && self.fortran);
        let calls = names.iter().any(|name| self.body.procedures.contains_key(name));
        names.iter().for_each(|name| self.mention(name));
        if only_counts || !writes && !calls && (self.fortran || references.is_empty()) {
            for reference in references {
                self.emit(Action::Read(reference.clone()));
                if writes {
                    self.emit(Action::Write(reference));
                }
            }
            return;
        }
        let only_asks =
            |it: &String| self.ids.contains_key(it.as_str()) || QUESTIONS.contains(&it.as_str());
        if !names.iter().all(only_asks) {
            references.iter().for_each(|it| self.may_resize(&it.place));
        }
        let argument = |reference| Argument {
            references: vec![reference],
            pointer_address: writes,
            ..Argument::default()
        };
        let captured = self.places(&self.body.captured);
        let arguments = references.into_iter().map(argument).collect();
        self.add_call(
            String::new(),
            arguments,
            None,
            span,
            Unlinked { captured, is_opaque: true, ..Unlinked::default() },
        );
    }

    /// If it is a vector, it may get other storage.
    pub fn may_resize(&mut self, place: &Place) {
        if !self.fortran
            && self.program.symbol(place).is_some_and(|it| it.allocatable && !it.read_only)
        {
            let target = Target::Fresh { shape: Section::default(), sure: false };
            self.actions.push(Action::Point(place.clone(), target));
        }
    }

    /// Lowers an expression as an opaque one.
    pub fn not_understood(&mut self, expr: &Expr, writes: bool) {
        let (mut names, mut kept) = (Vec::new(), Vec::new());
        let mut calls = false;
        expr.walk(&mut |inner| match &inner.kind {
            ExprKind::Name { name, .. } => names.push(name.clone()),
            ExprKind::Call { name, intrinsic: false, .. } => {
                calls = true;
                names.push(name.rfind('%').map_or(&**name, |at| &name[at..]).into());
            }
            ExprKind::Opaque { names: mentioned, writes } => {
                calls |= writes;
                names.extend(mentioned.iter().cloned());
            }
            ExprKind::AddressOf(own) if !matches!(own.kind, ExprKind::Index { .. }) => {
                kept.extend(self.place(own))
            }
            _ => {}
        });
        kept.into_iter().for_each(|place| self.keep(place, expr.span));
        self.opaque(&names, writes || calls, expr.span);
    }

    /// The same, where it may also keep references to the variables that it names.
    pub fn not_followed(&mut self, expr: &Expr) {
        let mut named = Vec::new();
        expr.walk(&mut |inner| named.extend(inner.as_name().and_then(|_| self.place(inner))));
        named.into_iter().for_each(|place| self.keep(place, expr.span));
        self.not_understood(expr, true);
    }
}
