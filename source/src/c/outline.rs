//! The declarations and function definitions outside all functions.

use std::ops::Range;
use std::sync::Arc;

use super::scan::Stream;
use super::scope::{CName, CScopes};
use super::types::builtin;
use crate::cpp::template_end;
use crate::host::{Global, Prototype};
use crate::text::{Token, Tokens};
use crate::{Function, Routine, RoutineLevel, Span, Symbol, TypeClass, limits};

pub struct Definition {
    pub function: Function,
    pub is_static: bool,
    pub parameters: Range<usize>,
    /// The index of the body's `{`.
    pub body: usize,
}

pub struct COutline<'a> {
    stream: &'a Stream,
    pub scopes: CScopes,
    pub definitions: Vec<Definition>,
    /// Those that headers hold.
    pub included: Vec<Definition>,
    /// The declarations that give a value.
    pub initialised: Vec<Range<usize>>,
    /// The variables outside all functions, but for the members of objects.
    pub globals: Vec<Global>,
    pub prototypes: Vec<Prototype>,
    /// The namespaces and classes that are open.
    path: Vec<String>,
    /// How many classes are open.
    classes: usize,
    pub routines: Vec<Routine>,
    /// A `routine` directive that waits for the next function.
    pending: Option<(RoutineLevel, Option<Span>)>,
}

impl<'a> COutline<'a> {
    pub fn of(stream: &'a Stream) -> Self {
        let mut outline = Self {
            stream,
            scopes: CScopes::default(),
            definitions: Vec::new(),
            included: Vec::new(),
            initialised: Vec::new(),
            globals: Vec::new(),
            prototypes: Vec::new(),
            path: Vec::new(),
            classes: 0,
            routines: Vec::new(),
            pending: None,
        };
        outline.read(0..stream.tokens.len(), None, 0);
        outline
    }

    /// `owner` is the namespace or class around the range.
    fn read(&mut self, range: Range<usize>, owner: Option<&str>, depth: usize) {
        let tokens = &self.stream.tokens;
        let end = range.end.min(tokens.len());
        let mut at = range.start;
        while at < end && depth < limits::REFERENCE_DEPTH {
            at = match tokens.word(at) {
                "#acc" => self.directive(at),
                "public" | "private" | "protected" if tokens.word(at + 1) == ":" => at + 2,
                "template" => self.template(at),
                _ => self.declaration(at, end, owner, depth),
            };
        }
    }

    fn directive(&mut self, at: usize) -> usize {
        let Some(raw) = self.stream.directive(at) else { return at + 1 };
        let span = (!raw.foreign).then_some(raw.directive.span);
        match raw.routine() {
            Some((Some(name), level)) => self.routines.push(Routine { name, level, span }),
            Some((None, level)) => match self.stream.lambda_name(at) {
                Some(name) => self.routines.push(Routine { name, level, span }),
                None => self.pending = Some((level, span)),
            },
            None => {}
        }
        at + 1
    }

    /// Type parameters become types of unknown class.
    fn template(&mut self, at: usize) -> usize {
        let tokens = &self.stream.tokens;
        let Some(end) = template_end(tokens, at + 1) else { return at + 1 };
        for parameter in tokens[at + 2..end - 1].split_outside(",") {
            if let (Some("class" | "typename"), Some(name)) =
                (parameter.name_at(0), parameter.name_at(1))
            {
                self.scopes.insert(name, CName::Alias(Arc::default(), None));
            }
        }
        end
    }

    /// Reads one declaration or definition, and returns the index after it.
    fn declaration(
        &mut self,
        start: usize,
        end: usize,
        owner: Option<&str>,
        depth: usize,
    ) -> usize {
        let stream = self.stream;
        let tokens = &stream.tokens;
        let stop = stream.find(start, end, &[";", "{", "#acc"]).unwrap_or(end);
        let has_body = stop < end && tokens[stop].is("{");
        let inside = stop + 1..stream.skip(stop) - 1;
        let list = self.parameter_list(start, stop);
        let pending = self.pending.take();
        if let Some(open) = list {
            let name = tokens[open - 1].text.to_string();
            if let Some((level, span)) = pending {
                self.routines.push(Routine { name: name.clone(), level, span });
            }
            self.note_prototype(start, open, owner, has_body);
            if has_body {
                return self.definition(start, open, stop, end, owner);
            }
        }
        let class = tokens
            .name_at(start + 1)
            .filter(|_| has_body && matches!(tokens.word(start), "class" | "struct"));
        if has_body
            && (tokens[start..stop].iter().take(2).any(|token| token.is("namespace"))
                || tokens[start].is("extern") && stop == start + 2)
        {
            let head = &tokens[start..stop];
            let names = head.find_outside("namespace").map_or(&[][..], |at| head.from(at + 1));
            let outer = self.path.len();
            self.path.extend(names.iter().filter(|it| it.is_name()).map(|it| it.text.to_string()));
            self.read(
                inside,
                tokens.name_at(stop - 1).filter(|name| *name != "namespace").or(owner),
                depth + 1,
            );
            self.path.truncate(outer);
            return stream.skip(stop);
        }
        let semicolon =
            if has_body { stream.find(stop, end, &[";", "#acc"]).unwrap_or(end) } else { stop };
        for new in self.scopes.declare(&tokens[start..semicolon], false).unwrap_or_default() {
            let CName::Variable(symbol, _) = &new.entry else { continue };
            if self.classes == 0 || symbol.saved {
                let is_defined = !(symbol.global || symbol.saved || new.name.foreign);
                let (name, scope) = (new.name.text.to_string(), self.path.join("::"));
                self.globals.push(Global { name, scope, is_defined });
            }
        }
        if class.is_none() && self.classes == 0 && stream.find(start, stop, &["="]).is_some() {
            self.initialised.push(start..semicolon);
        }
        if let Some(class) = class {
            let symbol = Symbol { class: TypeClass::Derived, ..Symbol::default() };
            self.scopes.insert(class, CName::Alias(Arc::new(symbol), Some(class.into())));
            self.scopes.open();
            self.classes += 1;
            let hides = |own: &Token| own.is("private") || own.is("protected");
            let is_restricted =
                tokens[start].is("class") || tokens[start..inside.end].iter().any(hides);
            self.path.push(class.into());
            self.read(inside, Some(class), depth + 1);
            self.path.pop();
            self.classes -= 1;
            if is_restricted {
                self.scopes.restrict();
            }
            self.scopes.close_as_type(class, false);
        }
        semicolon + usize::from(tokens.word(semicolon) != "#acc" || semicolon == start)
    }

    fn note_prototype(&mut self, start: usize, open: usize, owner: Option<&str>, has_body: bool) {
        let tokens = &self.stream.tokens;
        let (head, list) =
            (&tokens[start..open], tokens.between(open + 1, self.stream.skip(open) - 1));
        let name_at = name_in(head);
        let mut signature = qualifier(&head[..name_at]).or(owner).unwrap_or_default().to_owned();
        for parameter in list.split_outside(",").into_iter().filter(|it| it.spell() != "void") {
            signature.push(',');
            for token in parameter.iter().take_while(|it| !it.is("=")) {
                let is_own_type = matches!(self.scopes.get(&token.text), Some(CName::Alias(..)));
                signature += match token.text.as_str() {
                    "*" | "[" => "*",
                    word if is_own_type || builtin(word).is_some() => word,
                    _ => "",
                };
            }
        }
        self.prototypes.push(Prototype {
            name: head[name_at].text.to_string(),
            signature,
            has_body,
        });
    }

    /// The `(` that starts a function's parameters in `start..stop`.
    fn parameter_list(&self, start: usize, stop: usize) -> Option<usize> {
        let tokens = &self.stream.tokens;
        let mut from = start;
        loop {
            let open = self.stream.find(from, stop, &["(", "=", "operator"])?;
            from = self.stream.skip(open);
            match tokens.word(open) {
                "=" => return None,
                "operator" => return self.stream.find(self.stream.skip(open + 1), stop, &["("]),
                _ if open == start
                    || matches!(
                        tokens.word(open - 1),
                        "__attribute__" | "__declspec" | "alignas" | "decltype"
                    ) => {}
                _ => return Some(open),
            }
        }
    }

    fn definition(
        &mut self,
        start: usize,
        open: usize,
        mut body: usize,
        end: usize,
        owner: Option<&str>,
    ) -> usize {
        let stream = self.stream;
        let tokens = &stream.tokens;
        // A constructor may initialise members with braces before its body.
        let initialises = stream.find(open, body, &[":"]).is_some();
        while initialises && tokens[body - 1].is_name() {
            let Some(next) = stream.find(stream.skip(body), end, &["{"]) else { return end };
            body = next;
        }
        let head = &tokens[start..open];
        let name_at = name_in(head);
        let qualifier = qualifier(&head[..name_at]);
        let name = if head[name_at].is("operator") {
            head[name_at..].spell()
        } else {
            head[name_at].text.to_string()
        };
        if qualifier.is_none() {
            self.scopes.insert(&name, CName::Function);
        }
        let after = stream.skip(body).min(tokens.len());
        let function = Function {
            name,
            module: qualifier.or(owner).map(str::to_owned),
            host: None,
            is_program: false,
            self_contained: false,
            array_dummies: Vec::new(),
            span: tokens[start..after].span(),
        };
        let is_static = head.iter().any(|token| token.is("static"));
        let list = if tokens[body].foreign { &mut self.included } else { &mut self.definitions };
        let parameters = open + 1..stream.skip(open) - 1;
        list.push(Definition { function, is_static, parameters, body });
        after
    }
}

/// Where a function's name stands, in what comes before its parameters.
fn name_in(head: &[Token]) -> usize {
    let last = head.len() - 1;
    // A specialisation, as in `dump<double>`.
    let arguments = (1..last).find(|&at| template_end(head, at) == Some(head.len()));
    let plain = arguments.map_or(last, |at| at - 1);
    head.iter().position(|token| token.is("operator")).unwrap_or(plain)
}

/// The class in a head that ends with `Class::` or `Class<T>::`.
fn qualifier(head: &[Token]) -> Option<&str> {
    let (last, before) = head.split_last()?;
    last.is("::").then_some(())?;
    let is_template = before.last()?.text.starts_with('>');
    let end =
        if is_template { before.iter().rposition(|token| token.is("<"))? } else { before.len() };
    before.name_at(end.checked_sub(1)?)
}
