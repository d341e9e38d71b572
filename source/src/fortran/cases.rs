//! The list of a `case` statement, as a test of its selector.

use crate::gather::binary;
use crate::text::{Token, Tokens};
use crate::{BinaryOp, Expr, expression, limits};

/// `parse` reads one value of the list.
pub fn test(selector: &Expr, values: &[Token], mut parse: impl FnMut(&[Token]) -> Expr) -> Expr {
    let mut compare = |op, tokens: &[Token]| {
        (!tokens.is_empty()).then(|| binary(op, selector.clone(), parse(tokens)))
    };
    let entries = values.split_outside(",");
    let tests =
        entries.iter().filter(|_| entries.len() < limits::EXPRESSION_DEPTH).filter_map(|entry| {
            match entry.find_outside(":") {
                Some(colon) => {
                    let bounds = [
                        compare(BinaryOp::Ge, &entry[..colon]),
                        compare(BinaryOp::Le, &entry[colon + 1..]),
                    ];
                    bounds
                        .into_iter()
                        .flatten()
                        .reduce(|low, high| binary(BinaryOp::And, low, high))
                }
                None => compare(BinaryOp::Eq, entry),
            }
        });
    let any = tests.reduce(|either, or| binary(BinaryOp::Or, either, or));
    any.unwrap_or_else(|| binary(BinaryOp::Eq, selector.clone(), expression::opaque(values, true)))
}
