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

/// The width and sign of an integer type, on a machine whose `long` has 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    /// C's `int`, and Fortran's default `integer`.
    pub const DEFAULT: Self = Self { bits: 32, signed: true };
    pub const LONG: Self = Self { bits: 64, signed: true };

    /// The type that C's keywords or standard headers give this name.
    pub fn of_c(spelling: &str) -> Option<Self> {
        let mut integer = None;
        for word in spelling.split_whitespace() {
            let own = integer.get_or_insert(Self::DEFAULT);
            match word.trim_start_matches("std::").trim_start_matches("::") {
                "int" | "signed" | "const" | "register" => {}
                "unsigned" => own.signed = false,
                "char" => own.bits = 8,
                "short" => own.bits = 16,
                "long" | "ssize_t" | "ptrdiff_t" | "intptr_t" | "intmax_t" => own.bits = 64,
                "size_t" | "uintptr_t" | "uintmax_t" => *own = Self { bits: 64, signed: false },
                sized => {
                    let width = sized.strip_suffix("_t")?.split_once("int")?;
                    let signed = ["u", ""].iter().position(|sign| *sign == width.0)? == 1;
                    let bits = match width.1.trim_start_matches("_least") {
                        "8" | "_fast8" => 8,
                        "16" => 16,
                        "32" => 32,
                        "64" | "_fast16" | "_fast32" | "_fast64" => 64,
                        _ => return None,
                    };
                    *own = Self { bits, signed };
                }
            }
        }
        integer
    }

    pub fn least(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn most(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed))) - 1
    }

    /// Every value of `other` is one of this type.
    pub fn holds(self, other: Self) -> bool {
        self.least() <= other.least() && other.most() <= self.most()
    }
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
    /// For an integer, its type behind any `typedef` or named kind, where that is in sight.
    pub integer: Option<Integer>,
    /// The subscripts needed to reach an element; 0 for a scalar. In C each `*` counts as one.
    pub rank: usize,
    /// One for each subscript, in source order.
    pub extents: Vec<Extent>,
    /// A `parameter`, an enumerator, or a scalar that is `const`.
    pub constant: bool,
    pub value: Option<i64>,
    /// What a Fortran `logical` is declared with, whether or not it is a constant.
    pub initial: Option<bool>,
    /// A Fortran `pointer`, or a C pointer, which an array parameter also is.
    pub pointer: bool,
    /// A C parameter that is written as an array, `double a[N][N]`.
    pub array_parameter: bool,
    /// A C++ object or a name of unknown type that is subscripted. It counts as a `pointer`, though
    /// its elements may lie inside it.
    pub object: bool,
    /// A `std::array`, or an array of them. A clause can name it only in whole.
    pub standard_array: bool,
    /// A member that only its own class or module may be allowed to name.
    pub restricted: bool,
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
    /// Fortran's `value`.
    pub by_value: bool,
    /// It belongs to a module, common block, file, class or host procedure.
    pub global: bool,
    /// The common block that holds it, as a clause would name it: `/b/`.
    pub common: Option<String>,
    /// `save` or `static`.
    pub saved: bool,
    /// `equivalence`, `associate`, `use`, a Cray pointer or a union gives its storage another name,
    /// or it is a bit-field.
    pub aliased: bool,
    /// The value that it has when the region ends may be read later.
    pub read_after: bool,
    pub declared_inside: bool,
    /// A data member of the C++ class whose method holds the region.
    pub member: bool,
    /// C's `register`, which has no address.
    pub register: bool,
    /// `volatile`, `asynchronous` or local to a thread, so that a copy is not the same thing.
    pub volatile: bool,
    /// A Fortran `namelist` holds it.
    pub in_namelist: bool,
    /// A Fortran statement function or contained procedure in sight names it, or it comes from
    /// outside the body of the C++ lambda that holds the region.
    pub captured: bool,
    /// The region's Fortran procedure contains another that names it.
    pub shared_inward: bool,
    /// C code of its function stores its address, or binds a reference to it.
    pub pointed_at: bool,
    /// A `declare` directive, in whichever file, gives it a place on the device.
    pub on_device: bool,
    /// A routine of the OpenACC library, or a directive that knows it by another name, may put it on
    /// the device.
    pub placed: bool,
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

impl Symbol {
    /// Every extent is a constant above zero.
    pub fn surely_has_elements(&self) -> bool {
        self.extents.iter().all(|it| it.size.is_some_and(|size| size > 0))
    }
}
