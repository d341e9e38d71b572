//! Reading Fortran's specification statements into a scope.

use super::scope::{Scope, ScopeKind};
use crate::text::{Token, Tokens};
use crate::{Symbol, TypeClass};

/// The class of the type that starts `tokens`, and how many tokens it takes.
pub fn type_spec(tokens: &[Token]) -> Option<(TypeClass, usize)> {
    let (class, words) = match (tokens.word(0), tokens.word(1)) {
        ("integer" | "byte", _) => (TypeClass::Integer, 1),
        ("real", _) => (TypeClass::Real, 1),
        ("double", "precision") => (TypeClass::Real, 2),
        ("double", "complex") => (TypeClass::Complex, 2),
        ("complex", _) => (TypeClass::Complex, 1),
        ("logical", _) => (TypeClass::Logical, 1),
        ("character", _) => (TypeClass::Character, 1),
        ("type" | "class", "(") => (TypeClass::Derived, 1),
        _ => return None,
    };
    let starred = tokens.word(words) == "*";
    let selector = words + usize::from(starred);
    let plain = if starred { selector + 1 } else { selector };
    Some((class, tokens.parenthesised(selector).map_or(plain, |(_, after)| after)))
}

/// Sets the flag that an attribute stands for. Returns whether it is one that needs no other care.
fn set_attribute(symbol: &mut Symbol, attribute: &[Token]) -> bool {
    match attribute.word(0) {
        "pointer" => symbol.pointer = true,
        "target" => symbol.target = true,
        "allocatable" => symbol.allocatable = true,
        "optional" => symbol.optional = true,
        "save" => symbol.saved = true,
        "parameter" => symbol.constant = true,
        "intent" => symbol.read_only = attribute.word(2) == "in" && attribute.word(3) == ")",
        "volatile" | "asynchronous" => symbol.volatile = true,
        "value" => symbol.by_value = true,
        "contiguous" | "protected" | "dimension" | "intrinsic" | "bind" => {}
        _ => return false,
    }
    true
}

fn after_colons(tokens: &[Token], otherwise: usize) -> &[Token] {
    tokens.from(tokens.find_outside("::").map_or(otherwise, |colons| colons + 1))
}

fn dimensions(list: &[Token]) -> Vec<Vec<Token>> {
    list.split_outside(",").into_iter().map(<[Token]>::to_vec).collect()
}

/// The entries of a list that start with a name.
fn entities(list: &[Token]) -> impl Iterator<Item = &[Token]> {
    list.split_outside(",").into_iter().filter(|entity| entity.name_at(0).is_some())
}

/// The variables in a list of a `data` statement: its entities, and the arrays of its implied loops.
fn initialised(list: &[Token]) -> impl Iterator<Item = &Token> {
    let is_array = |&(at, _): &(usize, &Token)| matches!(list.word(at + 1), "(" | "%");
    entities(list).map(|entity| &entity[0]).chain(list.roots().filter(is_array).map(|it| it.1))
}

/// The entities of a `common` or `namelist` statement, each with its group's name, which may be empty.
pub fn grouped(tokens: &[Token]) -> Vec<(&str, &[Token])> {
    let mut all = Vec::new();
    for stretch in tokens.from(1).split_outside("//") {
        let pieces = stretch.split_outside("/");
        for at in (0..pieces.len()).step_by(2) {
            let name = at.checked_sub(1).map_or("", |before| pieces[before].word(0));
            all.extend(entities(pieces[at]).map(|entity| (name, entity)));
        }
    }
    all
}

impl Scope {
    /// Returns whether the statement belongs to the specification part.
    pub fn declare(&mut self, tokens: &[Token]) -> bool {
        if let Some((class, length)) = type_spec(tokens) {
            self.declare_typed(tokens, class, length);
            return true;
        }
        let head = tokens.parenthesised(1).map_or(1, |(_, after)| after);
        let list = after_colons(tokens, head);
        match tokens.word(0) {
            "use" => self.import(tokens),
            "implicit" => self.set_implicit(tokens.from(1)),
            "parameter" => {
                for entity in entities(tokens.between(2, head - 1)) {
                    let declared = self.entry(&entity[0]);
                    (declared.symbol.constant, declared.value) = (true, entity.from(2).to_vec());
                }
            }
            "enumerator" => self.declare_typed(tokens, TypeClass::Integer, 1),
            "private" if list.is_empty() => {
                self.private_by_default = matches!(self.kind, ScopeKind::Module | ScopeKind::Type)
            }
            "save" if list.is_empty() => self.saves_all = true,
            "private" => self.private.extend(entities(list).map(|entity| entity[0].text.clone())),
            "public" => self.public.extend(entities(list).map(|entity| entity[0].text.clone())),
            "external" | "procedure" | "generic" | "final" => {
                let has = |attribute| tokens.find_outside(attribute).is_some();
                for entity in entities(list) {
                    let declared = self.entry(&entity[0]);
                    declared.is_procedure = true;
                    declared.symbol.pointer |= has("pointer");
                    declared.is_bound |= has("bind");
                }
            }
            "common" | "namelist" => self.declare_grouped(tokens),
            "equivalence" => {
                for group in tokens.from(1).split_outside(",") {
                    let inside = group.between(1, group.len().saturating_sub(1));
                    entities(inside)
                        .for_each(|entity| self.entry(&entity[0]).symbol.aliased = true);
                }
            }
            "pointer" if tokens.word(1) == "(" => {
                for pair in tokens.from(1).split_outside(",") {
                    for entity in entities(pair.between(3, pair.len().saturating_sub(1))) {
                        let declared = self.entry(&entity[0]);
                        declared.symbol.aliased = true;
                        if let Some((list, _)) = entity.parenthesised(1) {
                            declared.dimensions = dimensions(list);
                        }
                    }
                }
            }
            "data" => {
                let lists = tokens.from(1).split_outside("/").into_iter().step_by(2);
                for name in lists.flat_map(initialised) {
                    match self.declared.get_mut(&name.text) {
                        Some(declared) => declared.symbol.saved = true,
                        None => _ = self.captured.insert(name.text.clone()),
                    }
                }
            }
            "import" | "format" | "entry" | "sequence" | "enum" | "intrinsic" => {}
            "end" if tokens.word(1) == "enum" => {}
            _ if set_attribute(&mut Symbol::default(), tokens) && tokens.word(1) != "=>" => {
                for entity in entities(list) {
                    let declared = self.entry(&entity[0]);
                    set_attribute(&mut declared.symbol, tokens);
                    if let Some((list, _)) = entity.parenthesised(1) {
                        declared.dimensions = dimensions(list);
                    }
                }
            }
            _ => return false,
        }
        true
    }

    /// Returns whether an assignment that precedes all executable statements may define a statement
    /// function. What such a function names can be read wherever it is called.
    pub fn define_function(&mut self, tokens: &[Token]) -> bool {
        let Some((dummies, after)) = tokens.parenthesised(1) else { return false };
        let own = self.declared.get(&tokens[0].text);
        if tokens.word(after) != "="
            || !dummies.iter().all(|token| token.is_name() || token.is(","))
            || own.is_some_and(|own| !own.dimensions.is_empty() || own.symbol.aliased)
        {
            return false;
        }
        // Without a declaration here, it may as well be an array from elsewhere.
        if own.is_some()
            || self.used.is_empty()
                && self.imported.is_empty()
                && self.parent.is_none()
                && !self.incomplete
        {
            let declared = self.entry(&tokens[0]);
            (declared.is_procedure, declared.is_statement_function) = (true, true);
        }
        let names = tokens.from(after).roots().map(|(_, name)| &name.text);
        self.captured
            .extend(names.filter(|name| !dummies.iter().any(|d| d.text == **name)).cloned());
        true
    }

    fn declare_typed(&mut self, tokens: &[Token], class: TypeClass, length: usize) {
        let colons = tokens.find_outside("::");
        let attributes = tokens.between(length, colons.unwrap_or(length)).split_outside(",");
        let spelling = tokens.between(0, length).spell();
        for entity in entities(after_colons(tokens, length)) {
            let name = &entity[0];
            let declared = self.entry(name);
            declared.symbol.declaration = (!name.foreign).then_some(name.span);
            (declared.symbol.class, declared.symbol.type_spelling) = (class, spelling.clone());
            declared.type_name = (class == TypeClass::Derived).then(|| tokens.word(2).into());
            declared.symbol.constant |= tokens[0].is("enumerator");
            for attribute in &attributes {
                set_attribute(&mut declared.symbol, attribute);
                // CUDA Fortran's attributes.
                declared.symbol.on_device |= matches!(attribute.word(0), "device" | "constant");
                declared.is_procedure |= attribute.word(0) == "external";
            }
            let shared = || attributes.iter().find(|a| a.word(0) == "dimension")?.parenthesised(1);
            if let Some((list, _)) = entity.parenthesised(1).or_else(shared) {
                declared.dimensions = dimensions(list);
            }
            declared.symbol.initial = match entity.from(1) {
                [equals, value] if equals.is("=") && value.is(".true.") => Some(true),
                [equals, value] if equals.is("=") && value.is(".false.") => Some(false),
                _ => declared.symbol.initial,
            };
            match entity.find_outside("=") {
                Some(equals) if declared.symbol.constant => {
                    declared.value = entity.from(equals + 1).to_vec()
                }
                Some(_) => declared.symbol.saved = true,
                None => declared.symbol.saved |= entity.find_outside("/").is_some(),
            }
            if attributes.iter().any(|attribute| attribute.word(0) == "public") {
                self.public.insert(name.text.clone());
            } else if attributes.iter().any(|attribute| attribute.word(0) == "private") {
                self.private.insert(name.text.clone());
            }
        }
    }

    /// `common /block/ a, b(3)` or `namelist /group/ a, b`.
    fn declare_grouped(&mut self, tokens: &[Token]) {
        let is_common = tokens[0].is("common");
        for (group, entity) in grouped(tokens) {
            self.listed.extend((!is_common).then(|| entity[0].text.clone()));
            if is_common {
                let declared = self.entry(&entity[0]);
                declared.symbol.global = true;
                declared.symbol.common = Some(format!("/{group}/"));
                if let Some((list, _)) = entity.parenthesised(1) {
                    declared.dimensions = dimensions(list);
                }
            } else if let Some(declared) = self.declared.get_mut(&entity[0].text) {
                declared.escapes = true;
            } else {
                self.captured.insert(entity[0].text.clone());
            }
        }
    }

    fn import(&mut self, tokens: &[Token]) {
        let rest = after_colons(tokens, 1);
        let Some(module) = rest.name_at(0) else { return };
        let only = rest.word(2) == "only" && rest.word(3) == ":";
        if !only {
            self.used.push(module.into());
        }
        for entity in entities(rest.from(if only { 4 } else { 2 })) {
            let remote =
                entity.name_at(2).filter(|_| entity[1].is("=>")).unwrap_or(&entity[0].text);
            let name = &entity[0].text;
            if let Some(earlier) =
                self.imported.insert(name.clone(), (module.into(), remote.into()))
            {
                self.imported_again.entry(name.clone()).or_default().push(earlier);
            }
        }
    }

    fn set_implicit(&mut self, rules: &[Token]) {
        self.implicit_none |= rules.word(0) == "none";
        for rule in rules.split_outside(",") {
            let Some(open) = rule.iter().rposition(|token| token.is("(")) else { continue };
            let Some((class, _)) = type_spec(&rule[..open]) else { continue };
            for letters in rule.between(open + 1, rule.len() - 1).split_outside(",") {
                let letter = |token: Option<&Token>| token?.text.bytes().next();
                if let Some((first, last)) = letter(letters.first()).zip(letter(letters.last())) {
                    self.implicit.push((first, last, class, rule[..open].spell()));
                }
            }
        }
    }
}
