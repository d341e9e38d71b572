//! Expressions that are not understood.

use crate::text::{Token, Tokens};
use crate::{Expr, ExprKind};

pub fn opaque(tokens: &[Token], fortran: bool) -> Expr {
    let assigns = |token: &Token| {
        let text = token.text.as_str();
        matches!(text, "++" | "--" | "=")
            || text.strip_suffix('=').is_some_and(is_compound_operator)
    };
    let calls = |pair: &[Token]| pair[0].is_name() && pair[1].is("(") && !pair[0].is("sizeof");
    let writes = !fortran && (tokens.iter().any(assigns) || tokens.windows(2).any(calls));
    Expr { span: tokens.span(), kind: ExprKind::Opaque { names: tokens.mentioned(), writes } }
}

/// C has an assignment made of this operator and `=`.
pub fn is_compound_operator(text: &str) -> bool {
    matches!(text, "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>")
}
