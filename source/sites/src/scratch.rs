//! Whether anything outside a stretch of code can read what an array holds.

use acctune_source::{Region, SourceFile, Span, TypeClass};

use crate::text::tokens::{Kind, code, spelling};

/// The array holds numbers and belongs to the procedure of `region`, which outside `within` only
/// declares, allocates, frees and maps it.
pub fn is_read_only_within(file: &SourceFile, region: &Region, array: &str, within: Span) -> bool {
    let (Some(symbol), Some(function)) = (region.symbol(array), &region.function) else {
        return false;
    };
    let fortran = file.language.is_fortran();
    let private = symbol.declared
        && matches!(symbol.class, TypeClass::Integer | TypeClass::Real)
        && !(symbol.dummy || symbol.global || symbol.target || symbol.aliased || symbol.reference)
        && !symbol.object
        && (!symbol.pointer || symbol.fresh)
        && !symbol.volatile
        && array != function.name;
    if !private {
        return false;
    }
    let contained =
        file.functions.iter().filter(|other| other.host.as_ref() == Some(&function.name));
    let all = code(file, contained.fold(function.span, |span, other| span.to(other.span)));
    let word = |at: usize| all.get(at).map_or(String::new(), |token| spelling(file, token.span));
    let data_clauses = ["create", "present", "delete", "copy", "copyin", "copyout"];
    let mapped: Vec<_> = (file.directives.iter().flat_map(|directive| &directive.clauses))
        .filter(|clause| data_clauses.contains(&clause.name.as_str()))
        .flat_map(|clause| &clause.variables)
        .map(|variable| variable.span.start)
        .collect();
    // The word before the parenthesis in whose list the token is an entry.
    let listed_by = |at: usize| {
        let mut depth = 0;
        let open = (0..at).rfind(|&before| {
            depth += i32::from(word(before) == ")") - i32::from(word(before) == "(");
            depth < 0
        });
        let entry = ["(", ",", "&"].contains(&word(at - 1).as_str());
        open.filter(|_| entry).map_or(String::new(), |open| word(open.wrapping_sub(1)))
    };
    let harmless = |at: usize| {
        let span = all[at].span;
        within.contains(span)
            || symbol.declaration.is_some_and(|declaration| declaration.start == span.start)
            || mapped.contains(&span.start)
            || if fortran {
                ["allocate", "deallocate", "allocated"].contains(&listed_by(at).as_str())
            } else {
                let allocates = word(at + 1) == "="
                    && word(at + 2) != "="
                    && [";", "{", "}"].contains(&word(at - 1).as_str());
                let deletes = word(at.wrapping_sub(3)) == "delete" && word(at + 1) == ";";
                allocates || deletes || listed_by(at) == "free"
            }
    };
    // A macro or an included file could read it without naming it here.
    let text = String::from_utf8_lossy(&file.bytes);
    let in_macro = text.split("#define").skip(1).any(|rest| {
        let mut continues = true;
        let mut lines = rest
            .lines()
            .take_while(|line| std::mem::replace(&mut continues, line.trim_end().ends_with('\\')));
        lines.any(|line| line.to_ascii_lowercase().contains(&array.to_ascii_lowercase()))
    });
    !in_macro
        && (1..all.len()).all(|at| match all[at].kind {
            Kind::Foreign => !word(at).contains("include") && !word(at).contains(array),
            _ => word(at) != "include" && (word(at) != array || harmless(at)),
        })
}
