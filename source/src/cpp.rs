//! Telling C++'s template arguments from comparisons.

use crate::names::{Meaning, Names};
use crate::text::{Kind, Token};

/// The index after `<…>`, if what starts at `open` can be template arguments.
pub fn template_end(tokens: &[Token], open: usize) -> Option<usize> {
    tokens.get(open).filter(|token| token.is("<"))?;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open).take(64) {
        match token.text.as_str() {
            "<" => depth += 1,
            ">" => depth -= 1,
            ">>" => depth -= 2,
            "," | "::" | "*" | "&" | "=" | "..." | "+" | "-" | "/" => {}
            _ if token.is_name() || token.kind == Kind::Number => {}
            _ => return None,
        }
        if depth <= 0 {
            return (depth == 0).then_some(at + 1);
        }
    }
    None
}

/// The pieces between the commas that lie outside all brackets and template arguments.
pub fn split_list<'t>(tokens: &'t [Token], names: &dyn Names) -> Vec<&'t [Token]> {
    let (mut pieces, mut start, mut depth, mut at) = (Vec::new(), 0, 0, 0);
    while let Some(token) = tokens.get(at) {
        depth += token.nesting();
        if depth == 0 && token.is(",") {
            pieces.push(&tokens[start..at]);
            start = at + 1;
        }
        let is_template = |_: &usize| {
            token.is_name() && !matches!(names.lookup(&[&token.text]), Meaning::Variable(_))
        };
        at = template_end(tokens, at + 1).filter(is_template).unwrap_or(at + 1);
    }
    pieces.extend(tokens.get(start..).filter(|_| !tokens.is_empty()));
    pieces
}
