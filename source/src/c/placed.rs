//! The variables that a file may put on the device without naming them in a region's function.

use foldhash::{HashMap, HashSet};

use super::scan::Stream;
use crate::text::{Token, Tokens};
use crate::{DirectiveKind, Region, Span};

/// The library functions that are handed addresses, and are known to keep them on the host.
const ON_HOST: [&str; 8] =
    ["scanf", "sscanf", "fscanf", "fread", "fwrite", "memcpy", "memset", "gettimeofday"];

/// How many tokens an argument may lie behind the name of its function.
const LONGEST_CALL: usize = 256;

/// The function in whose arguments the token at `at` lies.
pub fn callee(tokens: &[Token], at: usize) -> Option<&str> {
    let mut depth = 0;
    for open in (at.saturating_sub(LONGEST_CALL)..at).rev() {
        depth += tokens[open].nesting();
        match tokens.word(open) {
            ";" | "=" | "{" if depth >= 0 => return None,
            "(" if depth > 0 => match tokens.name_at(open.wrapping_sub(1)) {
                Some(name) => return Some(name),
                None => depth = 0,
            },
            _ => {}
        }
    }
    None
}

/// Sets `on_device` and `placed`.
pub fn mark(stream: &Stream, regions: &mut [Region]) {
    if regions.is_empty() {
        return;
    }
    let tokens = &stream.tokens;
    let mut declared = HashSet::default();
    let mut handed = HashMap::<&str, Vec<Span>>::default();
    for (at, token) in tokens.iter().enumerate() {
        let raw = stream.directive(at).filter(|raw| raw.directive.kind == DirectiveKind::Declare);
        let clauses = raw.into_iter().flat_map(|raw| &raw.directive.clauses);
        declared.extend(clauses.flat_map(|c| &c.variables).map(|own| own.name.as_str()));
        let before = tokens.word(at.wrapping_sub(1));
        let stays = |name: &str| ON_HOST.contains(&name) || name.starts_with("MPI_");
        let name = tokens.name_at(at + 1 + usize::from(tokens.word(at + 1) == "("));
        if token.is("&")
            && (matches!(before, "(" | "," | "=")
                || tokens.word(at.wrapping_sub(2)) == "*" && before == ")")
            && let Some(name) = name
            && !callee(tokens, at).is_some_and(stays)
        {
            handed.entry(name).or_default().push(token.span);
        }
    }
    for region in regions {
        let function = region.function.as_ref().map(|function| function.span);
        for (name, symbol) in &mut region.symbols {
            let is_its_own = |at: &Span| symbol.global || function.is_none_or(|f| f.contains(*at));
            symbol.placed = handed.get(name.as_str()).is_some_and(|all| all.iter().any(is_its_own));
            symbol.on_device = symbol.global && declared.contains(name.as_str());
        }
    }
}
