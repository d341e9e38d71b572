//! What is known about a name.

use super::Span;

/// The class of a scalar, or of an array's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TypeClass {
    Integer,
    Real,
    Complex,
    Logical,
    Character,
    /// A derived type, structure or class.
    Derived,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    /// A declaration was found, or Fortran's implicit typing applies. Otherwise only `rank` means
    /// anything: it is the most subscripts that the region gives the name.
    pub declared: bool,
    /// Its name in the declaration, when that is in this file.
    pub declaration: Option<Span>,
    pub class: TypeClass,
    /// The element type as written, without qualifiers or attributes: `unsigned long`, `real(wp)`.
    pub type_spelling: String,
    /// The subscripts needed to reach an element; 0 for a scalar. In C each `*` counts as one.
    pub rank: usize,
    /// One for each subscript, in source order.
    pub extents: Vec<Extent>,
    /// A `parameter`, an enumerator, or a scalar that is `const`.
    pub constant: bool,
    pub value: Option<i64>,
    /// A Fortran `pointer`, or a C pointer, which an array parameter also is.
    pub pointer: bool,
    /// A C parameter that is written as an array, `double a[N][N]`.
    pub array_parameter: bool,
    /// A C++ object or a name of unknown type that is subscripted. It counts as a `pointer`, though
    /// its elements may lie inside it.
    pub object: bool,
    /// A C++ reference.
    pub reference: bool,
    pub restrict: bool,
    /// A `restrict` parameter from which its function derives no other pointer.
    pub exclusive: bool,
    /// A C pointer that its function only ever sets from an allocation of its own.
    pub fresh: bool,
    /// A C pointer that its function assigns to.
    pub reassigned: bool,
    pub target: bool,
    pub allocatable: bool,
    pub optional: bool,
    /// `intent(in)`, or elements that are `const`.
    pub read_only: bool,
    /// A dummy argument or a function's parameter.
    pub dummy: bool,
    /// It belongs to a module, common block, file, class or host procedure.
    pub global: bool,
    /// `save` or `static`.
    pub saved: bool,
    /// `equivalence`, `associate`, `use`, a Cray pointer or a union gives its storage another name,
    /// or it is a bit-field.
    pub aliased: bool,
    /// The value that it has when the region ends may be read later.
    pub read_after: bool,
    pub declared_inside: bool,
}

/// One dimension as declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// As written (`n`, `0:n+1`, `:`); empty for a C pointer.
    pub text: String,
    /// The first index, where it is a constant.
    pub lower: Option<i64>,
    /// The number of elements, where it is a constant.
    pub size: Option<i64>,
}
