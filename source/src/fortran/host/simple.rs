//! Fortran statements that open no block.

use super::homes::FortranSight;
use super::{FortranHostLowering, part};
use crate::fortran::declare::type_spec;
use crate::fortran::statement::assignment;
use crate::host::{HostKind, HostStmt, Jump, Standing};
use crate::names::{Meaning, Names};
use crate::text::{Kind, Token, Tokens};
use crate::{Expr, ExprKind, Span, TypeClass, limits};

/// The keywords of input and output whose values are only read, but in `inquire`.
const SETTINGS: &str = "access action advance blank convert decimal delim encoding file fmt form \
    pad pos position rec recl round sign status unit";

/// Those that name a variable to be set.
const RESULTS: &[&str] = &["iostat", "iomsg", "size", "newunit", "stat", "errmsg"];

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
            return HostKind::Assign { target, updates: false, value };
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
            (word @ ("go" | "goto"), _) if word == "goto" || tokens.word(1) == "to" => {
                let target = if word == "go" { 2 } else { 1 };
                match tokens.parenthesised(target) {
                    Some((_, after)) => {
                        let choice = tokens.from(after + usize::from(tokens.word(after) == ","));
                        let pieces =
                            [HostKind::Evaluate(vec![self.expr(choice, sight)]), goto(&[])];
                        block(tokens.span(), pieces.into_iter())
                    }
                    None => goto(tokens.from(target)),
                }
            }
            ("return", _) if tokens.len() == 1 => HostKind::Jump(Jump::Return),
            ("stop", _) | ("error", _) if tokens.iter().take(2).any(|token| token.is("stop")) => {
                let code = tokens.from(1 + usize::from(tokens[0].is("error")));
                if !code.iter().any(Token::is_name) {
                    return HostKind::Jump(Jump::Stop);
                }
                let pieces =
                    [HostKind::Evaluate(vec![self.expr(code, sight)]), HostKind::Jump(Jump::Stop)];
                block(tokens.span(), pieces.into_iter())
            }
            ("entry", _) => {
                self.obscure(tokens.span(), "it has a second entry");
                let mut names = self.mentioned(tokens, sight);
                names.push(self.unit.scopes.all[self.key].name.clone());
                HostKind::Opaque(names)
            }
            ("continue" | "pause", _) => HostKind::Block(Vec::new()),
            _ => HostKind::Opaque(self.mentioned(tokens, sight)),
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
        let mut asked = Vec::new();
        for (keyword, value) in list.split_outside(",").into_iter().map(keyword) {
            let expr = self.expr(value, sight);
            match keyword {
                None => objects.push(expr),
                Some("mold") => {
                    let (name, arguments) = ("shape".into(), vec![expr]);
                    let kind = ExprKind::Call { name, arguments, intrinsic: true };
                    asked.push(Expr { span: value.span(), kind });
                }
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
        read.append(&mut asked);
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
        let has_list = tokens.word(1) == "(" || !matches!(word, "read" | "print");
        let (mut parts, mut jumps) = (Vec::new(), Vec::new());
        for (at, (keyword, value)) in
            control.split_outside(",").into_iter().map(keyword).enumerate()
        {
            let meaning = value.name_at(0).map(|name| sight.lookup(&[name]));
            let is_variable = matches!(meaning, Some(Meaning::Variable(_)));
            let is_number = value.iter().all(|token| {
                !token.is_name() || !matches!(sight.lookup(&[&token.text]), Meaning::Variable(it) if it.class != TypeClass::Integer)
            });
            let is_unit = keyword == Some("unit")
                || keyword.is_none() && at == 0 && word != "print" && has_list;
            let is_format = keyword.map_or(!is_unit, |keyword| keyword == "fmt");
            let is_setting = |keyword: &str| {
                word != "inquire" && SETTINGS.split(' ').any(|it| it == keyword)
                    || matches!(keyword, "" | "unit" | "file")
            };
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
                    parts.push(HostKind::Evaluate(vec![self.namer.opaque(value, sight)]));
                }
                keyword
                    if RESULTS.contains(&keyword)
                        || word == "inquire" && !is_setting(keyword)
                        || word == "write" && is_unit && !is_number && is_variable =>
                {
                    parts.push(HostKind::Input(vec![self.expr(value, sight)]));
                }
                keyword if is_setting(keyword) => {
                    parts.push(HostKind::Evaluate(vec![self.expr(value, sight)]))
                }
                _ => return HostKind::Opaque(self.mentioned(tokens, sight)),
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
