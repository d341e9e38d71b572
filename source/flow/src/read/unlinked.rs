//! What is known of a call where it stands.

use acctune_source::host::Meant;

use crate::place::Place;

#[derive(Default)]
pub struct Unlinked {
    pub given: Vec<Given>,
    pub style: Style,
    /// It stands for text that is not understood.
    pub is_opaque: bool,
    /// The procedures that the name may stand for, if it is declared in sight.
    pub declared: Option<Vec<Meant>>,
    /// The C++ namespace or class that is written just before the name. Empty for a bare `::`.
    pub qualifier: Option<String>,
    /// The name may as well be one of the C++ library's, since the file needs no `std::`.
    pub sees_library: bool,
    /// The object of the C++ method that makes the call.
    pub this: Option<Place>,
    /// What a statement function or a namelist may use without naming it.
    pub captured: Vec<Place>,
}

/// How the callee is named.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Plain,
    /// After its object, which is the first argument.
    Method,
    /// By a pointer, a dummy procedure or an object.
    Variable,
    /// After `std::`.
    Standard,
    /// With no declaration in sight, in a file that needs no `std::`.
    Open,
}

/// How an argument is written.
#[derive(Default)]
pub struct Given {
    pub keyword: Option<String>,
    /// It is no C address, so only a C++ reference can reach its variable.
    pub is_value: bool,
    /// It names a pointer or a vector itself, which a callee might set.
    pub is_holder: bool,
    /// A literal, a null pointer or a procedure, which leads to no variable.
    pub is_plain: bool,
    /// In lower case, if the argument is just a name.
    pub name: Option<String>,
}
