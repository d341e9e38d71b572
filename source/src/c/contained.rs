//! Finds the functions that work on nothing but numbers of their own.

use foldhash::{HashMap, HashSet};

use super::outline::Definition;
use super::scope::{CName, CScopes};
use super::types::is_type_word;
use crate::expression::is_intrinsic;
use crate::text::{Kind, Token, Tokens};
use crate::{Symbol, TypeClass};

const STATEMENTS: &[&str] = &[
    "if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return",
    "true", "false", "std",
];

/// Each may lead to memory that outlives a call.
const BANNED: &[&str] = &["[", "&", "auto", "void", "volatile", "struct", "union", "enum"];

/// Sets `self_contained`. A function may call those that are defined before it.
pub fn mark(definitions: &mut [Definition], tokens: &[Token], scopes: &CScopes) {
    let mut namesakes = HashMap::<String, usize>::default();
    for definition in definitions.iter() {
        *namesakes.entry(definition.function.name.clone()).or_default() += 1;
    }
    let mut found = HashSet::default();
    for Definition { function, parameters, body, .. } in definitions {
        if function.module.is_some() || namesakes[&function.name] > 1 {
            continue;
        }
        let end = tokens.closing(*body).unwrap_or(tokens.len());
        let callable = |name: &str| {
            found.contains(name) || is_intrinsic(name, false) && !namesakes.contains_key(name)
        };
        function.self_contained =
            is_contained(tokens.between(parameters.start, end), scopes, callable);
        if function.self_contained {
            found.insert(function.name.clone());
        }
    }
}

/// `text` is the parameters and the body.
fn is_contained(text: &[Token], scopes: &CScopes, callable: impl Fn(&str) -> bool) -> bool {
    let is_number = |symbol: &Symbol| {
        matches!(symbol.class, TypeClass::Integer | TypeClass::Real | TypeClass::Logical)
            && symbol.rank == 0
            && !symbol.reference
    };
    let is_type = |word: &str| {
        is_type_word(word) || matches!(scopes.get(word), Some(CName::Alias(it, _)) if is_number(it))
    };
    let mut locals = HashSet::default();
    // The depth of brackets, and the depth at which a comma goes on with a declaration.
    let (mut depth, mut declaring) = (0, None);
    text.iter().enumerate().all(|(at, token)| {
        let (word, before) = (token.text.as_str(), text.word(at.wrapping_sub(1)));
        depth += token.nesting();
        declaring = declaring.filter(|&own| own <= depth && word != ";");
        let declares = is_type(before) || before == "," && declaring == Some(depth);
        match token.kind {
            _ if BANNED.contains(&word) => false,
            Kind::Member | Kind::Text | Kind::Directive(_) => false,
            Kind::Number => true,
            Kind::Punct => !(declares && word.starts_with(['*', '&'])),
            Kind::Name if is_type(word) || STATEMENTS.contains(&word) => true,
            Kind::Name if text.word(at + 1) == "(" => callable(word) && !locals.contains(word),
            Kind::Name => match scopes.get(word) {
                // A local of that name need not be in scope everywhere.
                Some(CName::Variable(global, _)) => global.constant && is_number(global),
                _ if declares => {
                    declaring = Some(depth);
                    locals.insert(word);
                    !matches!(word, "static" | "extern")
                }
                _ => locals.contains(word),
            },
        }
    })
}
