//! Parsing an expression with tree-sitter.
//!
//! tree-sitter sees only the expression's [skeleton](skeleton), in which every name is `v` and every
//! literal `1`. So no variable can be taken for a keyword, C++'s qualified names need no grammar of
//! their own, and expressions of the same shape share one parse.

mod convert;
mod intrinsics;
mod literal;
mod opaque;
mod skeleton;

use std::cell::RefCell;

use foldhash::HashMap;
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use crate::names::Names;
use crate::text::Token;
use crate::{Expr, limits};
use convert::Converter;
pub use convert::binary_operator;
pub use intrinsics::{is_intrinsic, is_supplied_subroutine};
pub use opaque::{is_compound_operator, opaque};
use skeleton::Skeleton;

/// Enough shapes for a large file, and few enough to keep memory flat over a large tree.
const CACHED_SHAPES: usize = 8192;

struct Grammar {
    parser: Parser,
    shapes: HashMap<String, Option<Tree>>,
}

thread_local! {
    /// C, then Fortran.
    static GRAMMARS: RefCell<[Grammar; 2]> = RefCell::new(
        [tree_sitter_c::LANGUAGE, tree_sitter_fortran::LANGUAGE].map(|language| {
            let mut parser = Parser::new();
            parser.set_language(&language.into()).expect("the grammar suits the linked tree-sitter");
            Grammar { parser, shapes: HashMap::default() }
        })
    );
}

impl Grammar {
    fn tree(&mut self, text: &str) -> Option<Tree> {
        if let Some(known) = self.shapes.get(text) {
            return known.clone();
        }
        // Error recovery can take long, and its result is of no use here.
        let mut stop_at_error = |state: &ParseState| state.has_error();
        let options = ParseOptions::new().progress_callback(&mut stop_at_error);
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        let tree = self.parser.parse_with_options(&mut read, None, Some(options));
        self.parser.reset();
        let tree = tree.filter(|tree| !tree.root_node().has_error());
        if self.shapes.len() >= CACHED_SHAPES {
            self.shapes.clear();
        }
        self.shapes.insert(text.to_owned(), tree.clone());
        tree
    }
}

/// What cannot be parsed comes back opaque.
pub fn parse(tokens: &[Token], fortran: bool, names: &dyn Names) -> Expr {
    try_parse(tokens, fortran, names).unwrap_or_else(|| opaque(tokens, fortran))
}

fn try_parse(tokens: &[Token], fortran: bool, names: &dyn Names) -> Option<Expr> {
    if tokens.is_empty() || tokens.len() > limits::EXPRESSION_TOKENS {
        return None;
    }
    let skeleton = Skeleton::of(tokens, fortran, names)?;
    let converter = Converter { skeleton: &skeleton, tokens, fortran, names };
    if let Some(leaf) = converter.sole_leaf() {
        return Some(leaf);
    }
    let tree =
        GRAMMARS.with_borrow_mut(|grammars| grammars[usize::from(fortran)].tree(&skeleton.text))?;
    let range = skeleton.expression.clone();
    let node = tree.root_node().named_descendant_for_byte_range(range.start, range.end)?;
    (node.byte_range() == range).then(|| converter.convert(node, 0))?
}
