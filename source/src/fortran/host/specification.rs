//! What Fortran's specification statements do besides declaring names.

use super::homes::FortranSight;
use super::{FortranHostLowering, part};
use crate::fortran::declare::type_spec;
use crate::fortran::scope::{Scope, ScopeKind};
use crate::fortran::statement::{Form, Statement};
use crate::host::{DoubtKind, HostKind};
use crate::names::{Meaning, Names};
use crate::text::{Token, Tokens};

/// Statements that use no variable, and give none another name.
const IDLE: &str = "abstract block contains data end enum enumerator external format implicit \
    import interface intrinsic module parameter private program public sequence submodule use \
    namelist final";

/// Attributes under which a variable has its own storage, and only statements change it.
const PLAIN: &str = "allocatable common contiguous dimension external intent intrinsic optional \
    parameter pointer private protected public save target value";

/// They ask about an array, and read none of it.
const INQUIRIES: &str = "kind lbound len shape size ubound";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

impl FortranHostLowering<'_, '_> {
    /// Notes the doubts about the item `at`, which is not executable.
    pub(super) fn specification(&mut self, tokens: &[Token], at: usize) {
        let scope = &self.unit.scopes.all[self.unit.scope_of[at]];
        let in_interface = self
            .unit
            .scopes
            .outward(self.unit.scope_of[at])
            .any(|it| it.1.kind == ScopeKind::Interface);
        let (word, span) = (tokens.word(0), tokens.span());
        if at == scope.items.start && !(scope.is_unit() && scope.name.is_empty()) {
            // Code in another language may call it.
            let is_bound =
                scope.is_unit() && !in_interface && tokens.find_outside("bind").is_some();
            return self.namer.doubt(
                span,
                DoubtKind::Shared,
                is_bound.then(|| scope.name.clone()).into_iter().collect(),
            );
        } else if in_interface || is_among(IDLE, word) {
            return;
        }
        let sight = FortranSight::at(self.unit, at);
        let typed = type_spec(tokens).map(|(_, length)| length);
        let colons = tokens.find_outside("::");
        let attributes = tokens.between(typed.unwrap_or(0), colons.unwrap_or(typed.unwrap_or(1)));
        let attributes = attributes.split_outside(",");
        let is_cray = word == "pointer" && tokens.word(1) == "(";
        let is_plain = |it: &&[Token]| it.is_empty() || is_among(PLAIN, it.word(0));
        let is_binding = scope.kind == ScopeKind::Type && scope.contains.is_some_and(|it| it < at);
        let arrow = tokens.find_outside("=>").filter(|&arrow| tokens.word(arrow + 1) != "null");
        let shared = match word {
            "procedure" if is_binding => &[][..],
            "generic" if tokens.iter().any(|token| token.is("(")) => &[],
            "generic" | "procedure" => tokens.from(arrow.unwrap_or(tokens.len())),
            _ if is_cray || !attributes.iter().all(is_plain) || arrow.is_some() => tokens,
            _ if tokens.iter().any(|token| token.is("[")) && tokens.find_outside("=").is_none() => {
                tokens
            }
            _ => return self.declared_bounds(tokens, at, &sight),
        };
        if scope.kind == ScopeKind::Type && word != "generic" && word != "procedure" {
            self.namer.doubt(span, DoubtKind::Spelt, shared.mentioned());
        }
        let mut names = self.mentioned(shared, &sight);
        if word == "entry" {
            names.push(scope.name.clone());
        } else if word == "generic" {
            names.extend(shared.mentioned().iter().map(|name| format!("%{name}")));
        }
        self.namer.doubt(span, DoubtKind::Shared, names);
    }

    /// Notes the arrays and functions in a declaration's bounds and lengths.
    fn declared_bounds(&mut self, tokens: &[Token], at: usize, sight: &FortranSight) {
        let Some(procedure) = self.unit.procedure_at(at) else { return };
        let (mut depth, mut used) = (0, Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            depth += token.nesting();
            let is_asked =
                is_among(INQUIRIES, tokens.word(at.wrapping_sub(2))) && tokens[at - 1].is("(");
            let is_applied = matches!(tokens.word(at + 1), "(" | "%");
            if token.is_name() && depth > usize::from(!is_applied) as isize && !is_asked {
                match sight.lookup(&[&token.text]) {
                    Meaning::Variable(it) if it.constant => {}
                    Meaning::Variable(_) | Meaning::Procedure => used.push(token.clone()),
                    _ => {}
                }
            }
        }
        let names = self.mentioned(&used, sight);
        self.namer.doubt(tokens.span(), DoubtKind::Declared(procedure), names);
    }

    /// A statement function, or a specification that follows one or stands in a `block`.
    pub(super) fn late_specification(
        &mut self,
        statement: &Statement,
        at: usize,
    ) -> Option<HostKind> {
        let (tokens, sight) = (&statement.tokens, FortranSight::at(self.unit, at));
        if let Form::Assignment(equals) = statement.form {
            (tokens.word(1) == "(" && sight.is_statement_function(tokens.word(0))).then_some(())?;
            // Its variables are among those that are captured.
            let mut names = self.mentioned(tokens.from(equals), &sight);
            names.retain(|name| {
                self.namer.body.variables.get(name).is_none_or(|it| it.symbol.rank == 0)
            });
            self.namer.doubt(statement.span, DoubtKind::Kept, names);
            return Some(HostKind::Block(Vec::new()));
        }
        (tokens.word(0) != "entry" && Scope::default().declare(tokens)).then_some(())?;
        self.specification(tokens, at);
        let listed = tokens.from(tokens.find_outside("::").unwrap_or(0));
        let names = type_spec(tokens).map(|_| self.namer.mentioned(listed, &sight));
        let is_new = |key: &String| {
            let declared = self.namer.body.variables.get(key).and_then(|it| it.symbol.declaration);
            declared.is_some_and(|span| tokens.span().contains(span))
        };
        let declare = |name| {
            part(tokens.span(), HostKind::Declare { name, values: Vec::new(), constructed: false })
        };
        Some(HostKind::Block(names.into_iter().flatten().filter(is_new).map(declare).collect()))
    }
}
