//! Finding the modules, procedures and types of a Fortran file.

use std::path::Path;

use super::declare::type_spec;
use super::item::Item;
use super::scope::{FortranScopes, Scope, ScopeKind};
use super::statement::{Block, Form, Statement, ends_unit};
use crate::text::{Token, Tokens};
use crate::{Routine, Span, limits};

pub struct FortranOutline {
    pub scopes: FortranScopes,
    /// The scope of each item.
    pub scope_of: Vec<usize>,
    pub routines: Vec<Routine>,
    /// The first statement and name of a unit that never ends.
    pub unclosed: Option<(Span, String)>,
    open: Vec<usize>,
}

pub fn outline(path: &Path, items: &[Item]) -> FortranOutline {
    let scopes = FortranScopes { path: path.to_owned(), ..FortranScopes::default() };
    let mut outline = FortranOutline {
        scopes,
        scope_of: Vec::new(),
        routines: Vec::new(),
        unclosed: None,
        open: Vec::new(),
    };
    for (at, item) in items.iter().enumerate() {
        let closes = match item {
            Item::Statement(statement) => outline.statement(statement, at),
            Item::Directive(raw) => {
                if let Some((name, level)) = raw.routine() {
                    let name = name.unwrap_or_else(|| outline.current(at).name.clone());
                    outline.scopes.routines.insert(name.clone(), level);
                    outline.routines.push(Routine {
                        name,
                        level,
                        span: (!raw.foreign).then_some(raw.directive.span),
                    });
                } else if raw.directive.kind != crate::DirectiveKind::Declare {
                    outline.current(at).first_executable.get_or_insert(at);
                } else if !outline.open.is_empty() {
                    let listed = raw.directive.clauses.iter().flat_map(|clause| &clause.variables);
                    outline
                        .current(at)
                        .on_device
                        .extend(listed.map(|own| own.name.as_str().into()));
                }
                false
            }
            Item::Unread(_) => {
                if !outline.open.is_empty() {
                    let scope = outline.current(at);
                    scope.incomplete = true;
                    outline.note_declaration(at);
                }
                false
            }
        };
        outline.scope_of.push(outline.open.last().copied().unwrap_or(0));
        if closes {
            outline.close(at);
        }
    }
    let innermost = outline
        .open
        .last()
        .map(|&scope| &outline.scopes.all[scope])
        .filter(|scope| !scope.name.is_empty());
    outline.unclosed = innermost.map(|scope| (items[scope.items.start].span(), scope.name.clone()));
    while !outline.open.is_empty() {
        outline.close(items.len() - 1);
    }
    if outline.scopes.all.is_empty() {
        outline.scopes.all.push(Scope { kind: ScopeKind::Construct, ..Scope::default() });
    }
    outline
}

/// The index of `subroutine` or `function` in a procedure's first statement.
fn procedure_keyword(tokens: &[Token]) -> Option<usize> {
    let mut at = 0;
    loop {
        at = match tokens.word(at) {
            "subroutine" if tokens.name_at(at + 1).is_some() => return Some(at),
            "function" if tokens.name_at(at + 1).is_some() && tokens.word(at + 2) == "(" => {
                return Some(at);
            }
            "pure" | "impure" | "elemental" | "recursive" | "non_recursive" | "module" => at + 1,
            "attributes" => tokens.parenthesised(at + 1)?.1,
            _ => at + type_spec(tokens.from(at))?.1,
        };
    }
}

impl FortranOutline {
    /// Statements outside every unit start a main program without a name.
    fn current(&mut self, at: usize) -> &mut Scope {
        if self.open.is_empty() {
            self.open_scope(ScopeKind::Program, "", at).last_declaration = None;
        }
        let innermost = self.open[self.open.len() - 1];
        &mut self.scopes.all[innermost]
    }

    fn kind(&self) -> Option<ScopeKind> {
        self.open.last().map(|&scope| self.scopes.all[scope].kind)
    }

    fn open_scope(&mut self, kind: ScopeKind, name: &str, at: usize) -> &mut Scope {
        // Past the limit, scopes become siblings, which keeps every look-up short.
        let parent =
            self.open.get(self.open.len().min(limits::STATEMENT_DEPTH).wrapping_sub(1)).copied();
        self.open.push(self.scopes.all.len());
        let scope = Scope {
            kind,
            name: name.to_owned(),
            parent,
            items: at..at + 1,
            last_declaration: Some(at),
            ..Scope::default()
        };
        self.scopes.all.push(scope);
        self.current(at)
    }

    fn close(&mut self, at: usize) {
        let Some(closed) = self.open.pop() else { return };
        self.scopes.all[closed].items.end = at + 1;
        if matches!(self.scopes.all[closed].kind, ScopeKind::Type | ScopeKind::Interface)
            && !self.open.is_empty()
        {
            self.note_declaration(at);
        }
    }

    fn note_declaration(&mut self, at: usize) {
        let scope = self.current(at);
        if scope.first_executable.is_none() && scope.contains.is_none() {
            scope.last_declaration = Some(at);
        }
    }

    /// Returns whether the statement closes the present scope.
    fn statement(&mut self, statement: &Statement, at: usize) -> bool {
        let tokens = &statement.tokens;
        match statement.form {
            Form::Other => return self.other(tokens, at),
            Form::Close(Block::Scope | Block::Associate) => {
                return self.kind() == Some(ScopeKind::Construct);
            }
            form => {
                let scope = self.current(at);
                scope.first_executable.get_or_insert(at);
                scope.has_started = scope.has_started
                    || !(scope.is_unit()
                        && matches!(form, Form::Assignment(_))
                        && scope.define_function(tokens));
            }
        }
        if let Form::Open(Block::Scope | Block::Associate) = statement.form {
            let scope = self.open_scope(ScopeKind::Construct, "", at);
            let list = tokens.parenthesised(1).map(|(list, _)| list).unwrap_or_default();
            for name in list.split_outside(",").into_iter().filter_map(<[Token]>::first) {
                scope.entry(name).symbol.aliased = true;
                scope.incomplete = true;
            }
        }
        false
    }

    fn other(&mut self, tokens: &[Token], at: usize) -> bool {
        let kind = self.kind();
        match (tokens.word(0), tokens.word(1)) {
            ("end", "type") => return kind == Some(ScopeKind::Type),
            ("end", "interface") => return kind == Some(ScopeKind::Interface),
            _ if ends_unit(tokens) => {
                while matches!(self.kind(), Some(ScopeKind::Construct | ScopeKind::Type)) {
                    self.close(at);
                }
                return true;
            }
            ("contains", "") => self.current(at).contains = Some(at),
            ("module", "procedure") | ("procedure", _) if kind == Some(ScopeKind::Interface) => {
                let names = tokens.iter().filter(|token| {
                    token.is_name() && !token.is("module") && !token.is("procedure")
                });
                names.for_each(|name| self.add_specific(name));
            }
            ("module", "procedure") => {
                self.open_scope(ScopeKind::Procedure, tokens.word(2), at).incomplete = true
            }
            ("module", name) if tokens.len() == 2 => {
                self.open.clear();
                self.scopes.modules.insert(name.to_owned(), self.scopes.all.len());
                self.open_scope(ScopeKind::Module, name, at);
            }
            ("submodule", "(") => {
                let scope = self.open_scope(ScopeKind::Module, tokens.word(2), at);
                scope.used.push(tokens.word(2).into());
                (scope.is_submodule, scope.incomplete) = (true, true);
            }
            ("program", name) if tokens.len() == 2 => {
                _ = self.open_scope(ScopeKind::Program, name, at)
            }
            ("block", "data") => _ = self.open_scope(ScopeKind::Module, tokens.word(2), at),
            ("interface", _) | ("abstract", "interface") if tokens.word(1) != "=>" => {
                let generic =
                    tokens.get(1).filter(|_| tokens.len() == 2 && tokens[0].is("interface"));
                if let Some(name) = generic {
                    self.current(at).entry(name).is_procedure = true;
                }
                self.open_scope(ScopeKind::Interface, generic.map_or("", |name| &name.text), at);
            }
            ("type", next) if !matches!(next, "(" | "=>" | "") => self.open_type(tokens, at),
            _ => match procedure_keyword(tokens) {
                Some(keyword) => self.open_procedure(tokens, keyword, at),
                None if self.current(at).declare(tokens) => self.note_declaration(at),
                None => _ = self.current(at).first_executable.get_or_insert(at),
            },
        }
        false
    }

    fn open_type(&mut self, tokens: &[Token], at: usize) {
        let Some(name) = tokens.get(tokens.find_outside("::").unwrap_or(0) + 1) else { return };
        self.current(at);
        let members = self.scopes.all.len();
        let host = self.current(at);
        host.entry(name).members = Some(members);
        if tokens.iter().any(|token| token.is("public")) {
            host.public.insert(name.text.clone());
        }
        let extends = tokens.find_outside("extends").map(|word| tokens.word(word + 2).into());
        self.open_scope(ScopeKind::Type, &name.text, at).extends = extends;
    }

    /// Adds a procedure to the interface block that is open.
    fn add_specific(&mut self, name: &Token) {
        let [.., host, interface] = self.open[..] else { return };
        let generic = self.scopes.all[interface].name.clone();
        if let Some(declared) = self.scopes.all[host].declared.get_mut(generic.as_str()) {
            declared.specifics.push(name.text.clone());
        }
    }

    fn open_procedure(&mut self, tokens: &[Token], keyword: usize, at: usize) {
        let name = &tokens[keyword + 1];
        let in_interface = self.kind() == Some(ScopeKind::Interface);
        if in_interface {
            self.add_specific(name);
        } else if self.open.last().is_some_and(|&scope| self.scopes.all[scope].contains.is_none()) {
            // Whatever is open was never closed, and cannot be this one's host.
            self.close(at.saturating_sub(1));
        }
        if let Some(&host) = self.open.iter().rev().nth(usize::from(in_interface)) {
            let declared = self.scopes.all[host].entry(name);
            declared.is_procedure = true;
            declared.is_bound |= in_interface && tokens.find_outside("bind").is_some();
        }
        // CUDA Fortran's `attributes(device)` compiles it for the device, as `routine seq` does.
        if tokens[..keyword].iter().any(|token| token.is("device")) {
            let (name, level) = (name.text.to_string(), crate::RoutineLevel::Seq);
            self.scopes.routines.insert(name.clone(), level);
            self.routines.push(Routine { name, level, span: None });
        }
        let scope = self.open_scope(ScopeKind::Procedure, &name.text, at);
        let (dummies, after) = tokens.parenthesised(keyword + 2).unwrap_or((&[], keyword + 2));
        scope.dummies = dummies.iter().filter(|t| !t.is(",")).map(|t| t.text.clone()).collect();
        dummies
            .iter()
            .filter(|token| token.is_name())
            .for_each(|dummy| scope.entry(dummy).symbol.dummy = true);
        if tokens[keyword].is("function") {
            let suffix = tokens.from(after);
            let named = suffix.find_outside("result").and_then(|word| suffix.get(word + 2));
            let result = scope.entry(named.unwrap_or(name));
            result.escapes = true;
            if let Some((start, (class, length))) =
                (0..keyword).find_map(|start| Some((start, type_spec(&tokens[start..])?)))
            {
                (result.symbol.class, result.symbol.type_spelling) =
                    (class, tokens.between(start, start + length).spell());
            }
        }
    }
}
