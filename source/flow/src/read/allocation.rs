//! New storage, and its length.

use acctune_source::{Expr, ExprKind};

use super::library::elements;
use super::lower::Lowering;
use crate::place::Place;
use crate::section::{Range, Section};
use crate::step::{Action, Target};
use crate::value::{Atom, Inquiry, Value};

/// Fortran's functions that work on each element by itself, so that the result has their shape.
const ELEMENTAL: &str = "abs cos dble exp log max merge min mod real sign sin sqrt tanh";

impl Lowering<'_> {
    /// What one of C's allocating functions returns.
    pub fn allocation(
        &mut self,
        pointer: &Place,
        name: &str,
        arguments: &[Expr],
        is_part: bool,
    ) -> Option<Target> {
        let sizes = match name {
            _ if self.fortran => return None,
            "malloc" | "calloc" | "new" => arguments,
            "realloc" | "aligned_alloc" | "memalign" => arguments.get(1..)?,
            "acc_malloc" => {
                arguments.iter().for_each(|size| self.read(size));
                return Some(Target::Device);
            }
            _ => return None,
        };
        if name == "realloc" {
            let old = self.pointees(&arguments[0]);
            self.actions.extend(
                old.into_iter().flat_map(|it| [Action::Read(it.clone()), Action::Free(it.place)]),
            );
        }
        sizes.iter().for_each(|size| self.read(size));
        let size = sizes
            .iter()
            .try_fold(Value::from(1), |product, size| product.times(&self.value(size)?));
        let length =
            if name == "new" { size } else { size.and_then(|bytes| self.length(pointer, &bytes)) };
        Some(self.fresh(length.filter(|_| !is_part), true))
    }

    /// How many of its elements, or rows, a pointer's type gets out of so many bytes.
    pub fn length(&self, pointer: &Place, bytes: &Value) -> Option<Value> {
        let symbol = self.program.symbol(pointer)?;
        let atoms = bytes.terms().iter().flat_map(|(atoms, _)| atoms);
        let written = atoms.into_iter().find_map(|atom| match atom {
            Atom::Bytes(name) => Some(name.to_string()),
            _ => None,
        });
        match symbol.rank {
            _ if symbol.type_spelling.is_empty() => elements(bytes, &written?),
            2.. if !self.is_indirect(pointer) => {
                elements(bytes, &format!("{}[]", symbol.type_spelling))
            }
            // The bytes may be a variable, whose value is put in later.
            _ => bytes.quotient(&Atom::Bytes(symbol.type_spelling.as_str().into()).into()),
        }
    }

    pub fn fresh(&mut self, length: Option<Value>, sure: bool) -> Target {
        let last = length.and_then(|length| length.offset(-1));
        let shape = Section(vec![Range { first: Some(0.into()), last }]);
        self.note_sizes(&shape);
        Target::Fresh { shape, sure }
    }

    /// An assignment to a whole allocatable or vector, which takes the shape of an array value.
    pub fn reallocate(&mut self, target: &Place, value: &Expr) {
        let mut like = Vec::new();
        let is_plain = self.shape_givers(value, &mut like);
        if is_plain && (like.is_empty() || like.contains(target)) {
            return;
        }
        let bounds = |source: &Place| {
            let end = |inquiry, dimension| {
                Some(Atom::Inquiry(inquiry, source.clone(), Some(dimension)).into())
            };
            let range = |dimension| Range {
                first: end(Inquiry::Lower, dimension),
                last: end(Inquiry::Upper, dimension),
            };
            Section((1..=self.rank(source) as u8).map(range).collect())
        };
        let shape = like.first().filter(|_| is_plain).map(bounds).unwrap_or_default();
        self.actions.push(Action::Point(target.clone(), Target::Fresh { shape, sure: false }));
    }

    /// Adds the whole arrays whose shape a value has. Returns whether nothing else may give it one.
    fn shape_givers(&self, value: &Expr, like: &mut Vec<Place>) -> bool {
        match &value.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Bool(_) => true,
            ExprKind::Name { .. } | ExprKind::Member { .. } => {
                let Some(symbol) = self.symbol_of(value).filter(|it| it.declared) else {
                    return false;
                };
                like.extend(self.place(value).filter(|_| symbol.rank > 0));
                true
            }
            ExprKind::Index { subscripts, .. } => {
                let mut inner = Vec::new();
                self.symbol_of(value).is_some_and(|it| it.rank > 0)
                    && subscripts.iter().all(|it| self.shape_givers(it, &mut inner))
                    && inner.is_empty()
            }
            ExprKind::Call { name, arguments, intrinsic: true } => {
                let is_scalar = matches!(name.as_str(), "sum" | "maxval" | "minval" | "size")
                    && arguments.len() == 1;
                is_scalar
                    || ELEMENTAL.split(' ').any(|it| it == name)
                        && arguments.iter().all(|it| self.shape_givers(it, like))
            }
            ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
                let plain: Vec<bool> =
                    value.children().into_iter().map(|it| self.shape_givers(it, like)).collect();
                plain.iter().all(|&plain| plain)
            }
            _ => false,
        }
    }
}
