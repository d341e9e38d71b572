//! Fortran statements that open no block.

use super::homes::FortranSight;
use super::{FortranHostLowering, part};
use crate::fortran::declare::type_spec;
use crate::fortran::statement::assignment;
use crate::host::{HostKind, HostStmt, Jump, Standing};
use crate::names::{Meaning, Names};
use crate::text::{Kind, Token, Tokens};
use crate::{Expr, ExprKind, Span, limits};

/// The keywords of I/O and allocation that name a variable to be set.
const RESULTS: &[&str] = &["iostat", "iomsg", "size", "newunit", "id", "stat", "errmsg"];

impl FortranHostLowering<'_, '_> {
    pub(super) fn simple(
        &mut self,
        tokens: &[Token],
        sight: &FortranSight,
        depth: usize,
    ) -> HostKind {
        if let Some(equals) = assignment(tokens) {
            let target = self.expr(&tokens[..equals], sight);
            let value = self.expr(&tokens[equals + 1..], sight);
            return match target.kind {
                // A statement function.
                ExprKind::Call { name, .. }
                    if !matches!(sight.lookup(&[&name]), Meaning::Unknown) =>
                {
                    HostKind::Block(Vec::new())
                }
                _ => HostKind::Assign { target, updates: false, value },
            };
        }
        let list = tokens.parenthesised(1);
        match (tokens.word(0), list) {
            (word @ ("if" | "where" | "forall"), Some((test, after)))
                if depth < 2 && after < tokens.len() =>
            {
                let rest = &tokens[after..];
                let kind = match rest[0].kind {
                    Kind::Number => HostKind::Jump(Jump::Goto(None)),
                    _ => self.simple(rest, sight, depth + 1),
                };
                let standing = if word == "if" { Standing::Sole } else { Standing::Part };
                let then = vec![HostStmt { span: rest.span(), standing, kind }];
                if word == "forall" {
                    return HostKind::Loop {
                        count: None,
                        header: vec![self.uncounted(test, sight)],
                        body: then,
                    };
                }
                HostKind::If { condition: self.expr(test, sight), then, otherwise: Vec::new() }
            }
            _ if tokens.find_outside("=>").is_some() && type_spec(tokens).is_none() => {
                let arrow = tokens.find_outside("=>").unwrap_or(0);
                let (pointer, target) =
                    (self.expr(&tokens[..arrow], sight), self.expr(&tokens[arrow + 1..], sight));
                HostKind::Associate { pointer, target }
            }
            ("call", _) => self.call(tokens.from(1), sight),
            ("allocate" | "deallocate" | "nullify", Some((list, _))) => {
                self.allocation(tokens.word(0), list, sight)
            }
            (
                "read" | "write" | "print" | "open" | "close" | "inquire" | "rewind" | "backspace"
                | "flush" | "endfile",
                _,
            ) => self.transfer(tokens, sight),
            (word @ ("exit" | "cycle"), _) => {
                let name = tokens.name_at(1);
                let is_meant = |own: &Option<String>| name.is_none() || own.as_deref() == name;
                HostKind::Jump(match self.loops.iter().rev().position(is_meant) {
                    Some(at) if word == "exit" => Jump::Exit(at as u32 + 1),
                    Some(at) => Jump::Cycle(at as u32 + 1),
                    None => {
                        self.left.extend(name.map(Into::into));
                        Jump::Goto(name.map(Into::into))
                    }
                })
            }
            ("go", _) => goto(tokens.from(2)),
            ("return", _) => HostKind::Jump(Jump::Return),
            ("stop" | "error", _) => HostKind::Jump(Jump::Stop),
            ("entry", _) => {
                self.obscure(tokens.span(), "it has a second entry");
                HostKind::Block(Vec::new())
            }
            ("continue" | "format" | "data" | "use" | "implicit" | "import" | "pause", _) => {
                HostKind::Block(Vec::new())
            }
            _ if type_spec(tokens).is_some() => {
                let names = self
                    .namer
                    .mentioned(tokens.from(tokens.find_outside("::").unwrap_or(0)), sight);
                let is_new = |key: &String| {
                    let declared =
                        self.namer.body.variables.get(key).and_then(|it| it.symbol.declaration);
                    declared.is_some_and(|span| tokens.span().contains(span))
                };
                let declare = |name| {
                    part(
                        tokens.span(),
                        HostKind::Declare { name, values: Vec::new(), constructed: false },
                    )
                };
                HostKind::Block(names.into_iter().filter(is_new).map(declare).collect())
            }
            _ => HostKind::Opaque(self.namer.mentioned(tokens, sight)),
        }
    }

    fn call(&mut self, tokens: &[Token], sight: &FortranSight) -> HostKind {
        let open = (1..tokens.len())
            .find(|&at| tokens[at].is("(") && tokens.closing(at) == Some(tokens.len() - 1));
        let (callee, list) = open.map_or((tokens, &[][..]), |at| {
            (&tokens[..at], tokens.between(at + 1, tokens.len() - 1))
        });
        let mut arguments = Vec::new();
        let name = match callee {
            [object @ .., percent, binding] if percent.is("%") => {
                arguments.push((None, self.expr(object, sight)));
                format!("%{}", binding.text)
            }
            _ => callee.word(0).to_owned(),
        };
        sight.note_procedure(&name, &mut self.namer.body);
        for entry in list.split_outside(",") {
            if entry.word(0) == "*" {
                self.obscure(entry.span(), "a call has an alternate return");
            }
            let (keyword, value) = keyword(entry);
            arguments.push((keyword.map(Into::into), self.expr(value, sight)));
        }
        HostKind::Call { name, arguments }
    }

    fn allocation(&mut self, word: &str, list: &[Token], sight: &FortranSight) -> HostKind {
        let whole = list.span();
        let list = list.from(list.find_outside("::").map_or(0, |colons| colons + 1));
        let (mut objects, mut read, mut written) = (Vec::new(), Vec::new(), Vec::new());
        for (keyword, value) in list.split_outside(",").into_iter().map(keyword) {
            let expr = self.expr(value, sight);
            match keyword {
                None => objects.push(expr),
                Some("mold") => {}
                Some(keyword) if RESULTS.contains(&keyword) => written.push(expr),
                Some(_) => read.push(expr),
            }
        }
        let null = |pointer: Expr| {
            let kind =
                ExprKind::Call { name: "null".into(), arguments: Vec::new(), intrinsic: true };
            HostKind::Associate { target: Expr { span: pointer.span, kind }, pointer }
        };
        if word == "allocate" && !read.is_empty() {
            written.extend(objects.iter().map(|object| match &object.kind {
                ExprKind::Index { base, .. } => (**base).clone(),
                _ => object.clone(),
            }));
        }
        let own = match word {
            "allocate" => vec![HostKind::Allocate(objects)],
            "deallocate" => vec![HostKind::Free(objects)],
            _ => objects.into_iter().map(null).collect(),
        };
        block(
            whole,
            [HostKind::Evaluate(read)].into_iter().chain(own).chain([HostKind::Input(written)]),
        )
    }

    /// Input and output.
    fn transfer(&mut self, tokens: &[Token], sight: &FortranSight) -> HostKind {
        let word = tokens.word(0);
        let (control, items) = match tokens.parenthesised(1).filter(|_| word != "print") {
            Some((control, after)) => (control, tokens.from(after)),
            None => tokens
                .from(1)
                .split_at(tokens.from(1).find_outside(",").unwrap_or(tokens.len() - 1)),
        };
        let (mut parts, mut jumps) = (Vec::new(), Vec::new());
        for (at, (keyword, value)) in
            control.split_outside(",").into_iter().map(keyword).enumerate()
        {
            let meaning = value.name_at(0).map(|name| sight.lookup(&[name]));
            let is_variable = matches!(meaning, Some(Meaning::Variable(_)));
            let is_text = matches!(&meaning, Some(Meaning::Variable(it)) if it.class == crate::TypeClass::Character);
            let is_format = keyword.is_none() && (at == 1 || word == "print");
            match keyword.unwrap_or_default() {
                _ if value.word(0) == "*" => {}
                "end" | "err" | "eor" => {
                    let condition = crate::expression::opaque(value, true);
                    let then = vec![part(value.span(), goto(value))];
                    jumps.push(HostKind::If { condition, then, otherwise: Vec::new() });
                }
                // A namelist, which may also be a module's.
                keyword
                    if keyword == "nml"
                        || is_format && value.len() == 1 && meaning.is_some() && !is_variable =>
                {
                    parts.push(HostKind::Opaque(Vec::new()));
                }
                keyword
                    if RESULTS.contains(&keyword)
                        || word == "inquire" && !matches!(keyword, "" | "unit" | "file")
                        || word == "write" && at == 0 && is_text =>
                {
                    parts.push(HostKind::Input(vec![self.expr(value, sight)]));
                }
                _ => parts.push(HostKind::Evaluate(vec![self.expr(value, sight)])),
            }
        }
        // After an error the list may be left unfinished.
        let listed = self.items(items, word == "read", sight, 0);
        match word == "read" {
            true => {
                let condition = Expr { span: control.span(), kind: ExprKind::Bool(true) };
                parts.push(HostKind::If { condition, then: listed, otherwise: Vec::new() });
            }
            false => parts.push(HostKind::Block(listed)),
        }
        block(tokens.span(), parts.into_iter().chain(jumps))
    }

    fn items(
        &mut self,
        list: &[Token],
        is_input: bool,
        sight: &FortranSight,
        depth: usize,
    ) -> Vec<HostStmt> {
        let mut items = Vec::new();
        for item in list.split_outside(",").into_iter().filter(|item| !item.is_empty()) {
            let inside = item
                .parenthesised(0)
                .filter(|&(_, after)| after == item.len() && depth < limits::REFERENCE_DEPTH);
            let implied = inside.and_then(|(inside, _)| {
                Some(inside.split_at(inside.find_outside("=")?.checked_sub(1)?))
            });
            let kind = match implied
                .and_then(|(body, control)| Some((body, self.count(control, sight)?)))
            {
                Some((body, count)) => {
                    let body = self.items(body, is_input, sight, depth + 1);
                    HostKind::Loop { count: Some(count), header: Vec::new(), body }
                }
                None if is_input => HostKind::Input(vec![self.expr(item, sight)]),
                None => HostKind::Evaluate(vec![self.expr(item, sight)]),
            };
            items.push(part(item.span(), kind));
        }
        items
    }
}

fn keyword(entry: &[Token]) -> (Option<&str>, &[Token]) {
    match entry.name_at(0).filter(|_| entry.word(1) == "=") {
        Some(keyword) => (Some(keyword), entry.from(2)),
        None => (None, entry),
    }
}

fn goto(target: &[Token]) -> HostKind {
    let label = target.word(0).parse::<u32>().ok().filter(|_| target.len() == 1);
    match label {
        Some(label) => HostKind::Jump(Jump::Goto(Some(label.to_string()))),
        // A computed `go to` may also fall through.
        None => HostKind::If {
            condition: crate::expression::opaque(target, true),
            then: vec![part(target.span(), HostKind::Jump(Jump::Goto(None)))],
            otherwise: Vec::new(),
        },
    }
}

/// The pieces of one statement.
fn block(span: Span, pieces: impl Iterator<Item = HostKind>) -> HostKind {
    HostKind::Block(pieces.map(|kind| part(span, kind)).collect())
}
