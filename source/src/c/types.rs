//! The words of C's own types.

use crate::TypeClass;

pub fn builtin(word: &str) -> Option<TypeClass> {
    let sized = || word.trim_start_matches('u').starts_with("int") && word.ends_with("_t");
    Some(match word {
        "int" | "long" | "short" | "char" | "signed" | "unsigned" | "size_t" | "ssize_t"
        | "ptrdiff_t" => TypeClass::Integer,
        "float" | "double" => TypeClass::Real,
        "_Complex" => TypeClass::Complex,
        "bool" | "_Bool" => TypeClass::Logical,
        "void" | "auto" => TypeClass::Unknown,
        _ => return sized().then_some(TypeClass::Integer),
    })
}

/// The word can only start a type.
pub fn is_type_word(word: &str) -> bool {
    builtin(word).is_some() || matches!(word, "const" | "volatile" | "struct" | "union" | "enum")
}
