//! Reading C and C++ declarations.

use std::sync::Arc;

use super::scope::{CName, CScopes};
use super::types::{builtin, is_type_word};
use crate::cpp::{split_list, template_end};
use crate::text::{Token, Tokens};
use crate::{Extent, Integer, Symbol, TypeClass, expression};

const QUALIFIERS: &[&str] = &[
    "const",
    "constexpr",
    "volatile",
    "static",
    "extern",
    "register",
    "inline",
    "typedef",
    "mutable",
    "thread_local",
    "_Thread_local",
    "typename",
    "__inline",
    "__inline__",
    "__extension__",
    "virtual",
];

const RESTRICT: &[&str] = &["restrict", "__restrict", "__restrict__"];

/// Words that start a statement which is no declaration.
const KEYWORDS: &[&str] = &[
    "return", "goto", "delete", "new", "throw", "else", "case", "break", "continue", "using",
    "sizeof", "friend",
];

/// One name that a declaration introduces.
pub struct NewName<'a> {
    pub name: &'a Token,
    pub tokens: &'a [Token],
    pub value: Option<&'a [Token]>,
    /// It is a constructor's arguments, not an expression.
    pub constructed: bool,
    pub entry: CName,
}

/// What the words before the declarators say.
#[derive(Default)]
struct Specifiers {
    base: CName,
    symbol: Symbol,
    is_typedef: bool,
    length: usize,
}

fn skip_attribute(tokens: &[Token], at: usize) -> Option<usize> {
    match tokens.word(at) {
        "__attribute__" | "__declspec" | "alignas" | "_Alignas" => {
            Some(tokens.parenthesised(at + 1)?.1)
        }
        "[" if tokens.word(at + 1) == "[" => Some(tokens.closing(at)? + 1),
        _ => None,
    }
}

impl CScopes {
    fn specifiers(&mut self, tokens: &[Token], depth: usize) -> Option<Specifiers> {
        let mut found = Specifiers::default();
        let mut spelling: Vec<String> = Vec::new();
        let mut at = 0;
        loop {
            let word = tokens.word(at);
            let start = at;
            if let Some(after) = skip_attribute(tokens, at) {
                at = after;
                continue;
            } else if QUALIFIERS.contains(&word) {
                found.symbol.read_only |= word.starts_with("const");
                found.symbol.saved |= word == "static";
                found.symbol.global |= word == "extern";
                found.symbol.register |= word == "register";
                found.symbol.volatile |= word == "volatile" || word.ends_with("hread_local");
                found.is_typedef |= word == "typedef";
                at += 1;
                continue;
            } else if let Some(class) = builtin(word)
                .or((word == "complex" && !spelling.is_empty()).then_some(TypeClass::Complex))
            {
                if spelling.is_empty()
                    || class != TypeClass::Integer && found.symbol.class != TypeClass::Complex
                {
                    found.symbol.class = class;
                }
                at += 1;
            } else if matches!(word, "struct" | "union" | "class" | "enum") {
                at = self.tagged(tokens, at, &mut found, depth)?;
                spelling.push(tokens.between(start, start + 2).spell());
                continue;
            } else if spelling.is_empty()
                && (tokens.name_at(at).is_some() || word == "::")
                && !KEYWORDS.contains(&word)
            {
                at = self.named_type(tokens, at, &mut found)?;
            } else {
                break;
            }
            spelling.push(tokens[start..at].spell());
        }
        found.symbol.type_spelling = found
            .base
            .symbol()
            .filter(|alias| alias.rank > 0)
            .map_or(spelling.join(" "), |alias| alias.type_spelling.clone());
        let named = found.base.symbol().and_then(|alias| alias.integer);
        found.symbol.integer = named.or_else(|| Integer::of_c(&spelling.join(" ")));
        found.length = at;
        (!spelling.is_empty()).then_some(found)
    }

    /// `struct tag { … }` or `enum { … }`. Returns the index after it.
    fn tagged(
        &mut self,
        tokens: &[Token],
        start: usize,
        found: &mut Specifiers,
        depth: usize,
    ) -> Option<usize> {
        let is_enum = tokens[start].is("enum");
        let mut at = start + 1 + usize::from(is_enum && tokens.word(start + 1) == "class");
        let tag = tokens
            .name_at(at)
            .map_or_else(|| format!("@{}", tokens[start].span.start), str::to_owned);
        at += usize::from(tokens.name_at(at).is_some());
        found.symbol.class = if is_enum { TypeClass::Integer } else { TypeClass::Derived };
        found.symbol.aliased = tokens[start].is("union");
        found.base = CName::Alias(
            Arc::new(Symbol { class: found.symbol.class, ..Symbol::default() }),
            Some(tag.as_str().into()),
        );
        if matches!(tokens.word(at), ":" | "final") {
            at += tokens.from(at).find_outside("{")?;
        }
        if tokens.word(at) != "{" {
            return Some(at);
        }
        let close = tokens.closing(at)?;
        if is_enum {
            self.enumerators(&tokens[at + 1..close]);
        } else if depth < crate::limits::REFERENCE_DEPTH {
            self.open();
            for member in tokens[at + 1..close].split_outside(";") {
                self.declare_nested(member, false, depth + 1);
            }
            self.close_as_type(&tag, found.symbol.aliased);
        }
        Some(close + 1)
    }

    fn enumerators(&mut self, list: &[Token]) {
        let mut next = Some(0);
        for item in list.split_outside(",").into_iter().filter(|item| item.name_at(0).is_some()) {
            let value = if item.len() > 2 {
                expression::parse(&item[2..], false, self).constant()
            } else {
                next
            };
            next = value.and_then(|value| value.checked_add(1));
            let symbol = Symbol {
                declared: true,
                class: TypeClass::Integer,
                type_spelling: "int".into(),
                integer: Some(Integer::DEFAULT),
                constant: true,
                value,
                ..Symbol::default()
            };
            self.insert(&item[0].text, CName::Variable(Arc::new(symbol), None));
        }
    }

    /// A typedef, class or template. Returns the index after it.
    fn named_type(&self, tokens: &[Token], start: usize, found: &mut Specifiers) -> Option<usize> {
        let mut last = start + usize::from(tokens[start].is("::"));
        let end = loop {
            tokens.name_at(last)?;
            let end = template_end(tokens, last + 1).unwrap_or(last + 1);
            if tokens.word(end) != "::" {
                break end;
            }
            last = end + 1;
        };
        let name = tokens.word(last);
        if let Some(array) = self.standard_array(tokens.between(last, end)) {
            found.symbol.class = array.class;
            found.base = CName::Alias(Arc::new(array), None);
            return Some(end);
        }
        found.base = match self.get(name) {
            Some(CName::Variable(..) | CName::Function) if last == start => return None,
            Some(alias @ CName::Alias(..)) => alias.clone(),
            _ => CName::Alias(Arc::default(), Some(name.into())),
        };
        found.symbol.class = match name {
            "complex" => TypeClass::Complex,
            _ => builtin(name).or(found.base.symbol().map(|alias| alias.class)).unwrap_or_default(),
        };
        Some(end)
    }

    /// `array<double, 3>`, which is laid out and subscripted as `double[3]` is.
    fn standard_array(&self, tokens: &[Token]) -> Option<Symbol> {
        let arguments = tokens.between(2, tokens.len() - 1).split_outside(",");
        let ("array", None, [element, size]) = (tokens.word(0), self.get("array"), &arguments[..])
        else {
            return None;
        };
        let named = || self.get(element.word(0))?.symbol().filter(|alias| alias.rank == 0);
        let class = builtin(&element.last()?.text).or_else(|| Some(named()?.class))?;
        let extent = Extent {
            text: size.spell(),
            lower: Some(0),
            size: expression::parse(size, false, self).constant(),
        };
        let (type_spelling, extents) = (element.spell(), vec![extent]);
        let integer = Integer::of_c(&type_spelling).or_else(|| named()?.integer);
        let (rank, standard_array) = (1, true);
        Some(Symbol {
            class,
            type_spelling,
            integer,
            rank,
            extents,
            standard_array,
            ..Symbol::default()
        })
    }

    /// The type that `auto` takes from a small number, a container's size, or sums and products
    /// of integers of one type.
    fn deduced(&self, value: &[Token]) -> Option<Integer> {
        if let [_, dot, size, _, _] = value
            && dot.is(".")
            && size.is("size")
        {
            return Integer::of_c("size_t");
        }
        let mut found = None;
        for token in value {
            let own = match self.get(&token.text).and_then(CName::symbol) {
                Some(own) => own.integer.filter(|integer| own.rank == 0 && integer.bits >= 32)?,
                None if token.text.parse::<i32>().is_ok() => continue,
                None if matches!(token.text.as_str(), "+" | "-" | "*" | "/" | "(" | ")") => {
                    continue;
                }
                None => return None,
            };
            (*found.get_or_insert(own) == own).then_some(())?;
        }
        found.or(Some(Integer::DEFAULT))
    }

    /// Adds what a declaration declares to the innermost scope. `None` if it is not a declaration.
    pub fn declare<'t>(
        &mut self,
        tokens: &'t [Token],
        is_parameter: bool,
    ) -> Option<Vec<NewName<'t>>> {
        self.declare_nested(tokens, is_parameter, 0)
    }

    fn declare_nested<'t>(
        &mut self,
        tokens: &'t [Token],
        is_parameter: bool,
        depth: usize,
    ) -> Option<Vec<NewName<'t>>> {
        if tokens.word(0) == "using" && tokens.word(2) == "=" {
            let reference = matches!(tokens.word(tokens.len() - 1), "&" | "&&");
            let mut alias = self
                .specifiers(&tokens[3..], depth)
                .filter(|alias| alias.length + 3 + usize::from(reference) == tokens.len())
                .unwrap_or_default();
            alias.symbol.reference =
                reference || alias.base.symbol().is_some_and(|it| it.reference);
            self.insert(
                tokens.word(1),
                CName::Alias(Arc::new(alias.symbol), alias.base.type_name()),
            );
            return Some(Vec::new());
        }
        let specifiers = self.specifiers(tokens, depth)?;
        let mut all = Vec::new();
        for piece in split_list(tokens.from(specifiers.length), self) {
            let Some(declared) = self.declarator(piece, &specifiers, is_parameter) else {
                return (!all.is_empty()).then_some(all);
            };
            self.insert(&declared.name.text, declared.entry.clone());
            all.push(declared);
        }
        (!all.is_empty() || tokens.iter().any(|token| token.is("{"))).then_some(all)
    }

    fn declarator<'t>(
        &self,
        tokens: &'t [Token],
        specifiers: &Specifiers,
        is_parameter: bool,
    ) -> Option<NewName<'t>> {
        let mut symbol =
            Symbol { declared: true, dummy: is_parameter, ..specifiers.symbol.clone() };
        // The stars outside and inside the parenthesis of `(*a)[N]`.
        let mut stars = [0, 0];
        let mut grouped = false;
        let mut at = 0;
        let name = loop {
            let token = tokens.get(at)?;
            match token.text.as_str() {
                "*" => stars[usize::from(grouped)] += 1,
                "&" | "&&" => symbol.reference = true,
                "(" if !grouped && matches!(tokens.word(at + 1), "*" | "&") => grouped = true,
                word if RESTRICT.contains(&word) => symbol.restrict = true,
                "const" | "volatile" => {}
                // Of two names in a row, the first is a macro that is defined out of sight.
                word if token.is_name()
                    && (tokens.name_at(at + 1).is_some_and(|next| !next.starts_with("__"))
                        || tokens.word(at + 1) == "::") =>
                {
                    symbol.restrict |= word.to_ascii_lowercase().contains("restrict");
                    at += usize::from(tokens.word(at + 1) == "::");
                }
                _ if token.is_name() => break token,
                _ => return None,
            }
            at += 1;
        };
        at += 1;
        if grouped {
            // `f(*p)` is a call; `T (*p)[N]` and `T (*f)(…)` declare.
            (tokens.word(at) == ")" && matches!(tokens.word(at + 1), "[" | "("))
                .then(|| at += 1)?;
        }
        let pointers = |count: usize| {
            std::iter::repeat_n(Extent { lower: Some(0), ..Extent::default() }, count)
        };
        symbol.extents = pointers(stars[1]).collect();
        while tokens.word(at) == "[" {
            let close = tokens.closing(at)?;
            let mut size = &tokens[at + 1..close];
            while RESTRICT.contains(&size.word(0)) || QUALIFIERS.contains(&size.word(0)) {
                symbol.restrict |= RESTRICT.contains(&size.word(0));
                size = &size[1..];
            }
            symbol.extents.push(Extent {
                text: size.spell(),
                lower: Some(0),
                size: expression::parse(size, false, self).constant(),
            });
            at = close + 1;
        }
        symbol.array_parameter = is_parameter && !grouped && !symbol.extents.is_empty();
        symbol.extents.extend(pointers(stars[0]));
        symbol.pointer = stars != [0, 0] || symbol.array_parameter;
        if let Some(alias) = specifiers.base.symbol() {
            symbol.extents.extend(alias.extents.iter().cloned());
            symbol.pointer |= alias.pointer || is_parameter && alias.rank > 0;
            symbol.restrict |= alias.restrict;
            symbol.reference |= alias.reference;
            symbol.standard_array = alias.standard_array;
            // A variable of the alias's own type could not stand in for an element.
            if alias.read_only || alias.volatile || alias.rank > 0 && !alias.standard_array {
                symbol.type_spelling.clone_from(&alias.type_spelling);
            }
        }
        symbol.rank = symbol.extents.len();
        while let Some(after) = skip_attribute(tokens, at) {
            at = after;
        }
        let constructed = matches!(tokens.word(at), "(" | "{");
        let value = match tokens.word(at) {
            "=" => Some(tokens.from(at + 1)),
            "(" | "{" if !grouped => Some(&tokens[at + 1..tokens.closing(at)?]),
            "" | ":" | "(" => None,
            _ => return None,
        };
        symbol.aliased |= tokens.word(at) == ":" && !symbol.reference && !self.in_function;
        // A bit-field wraps sooner than its declared type, so it has no type that a copy could take.
        if tokens.word(at) == ":" && symbol.class == TypeClass::Integer && symbol.rank == 0 {
            (symbol.type_spelling, symbol.integer) = (String::new(), None);
        }
        symbol.name = name.text.to_string();
        if symbol.type_spelling == "auto" && symbol.rank == 0 {
            symbol.integer = value.and_then(|value| self.deduced(value));
            symbol.class = symbol.integer.map_or(TypeClass::Unknown, |_| TypeClass::Integer);
        }
        symbol.declaration = (!name.foreign).then_some(name.span);
        symbol.constant =
            symbol.read_only && symbol.rank == 0 && !is_parameter && !symbol.reference;
        if symbol.constant && symbol.class == TypeClass::Integer {
            symbol.value = value.and_then(|value| expression::parse(value, false, self).constant());
        }
        let lists_parameters =
            |list: &[Token]| self.is_outermost() || list.is_empty() || is_type_word(list.word(0));
        let entry = if tokens.word(at) == "(" && value.is_some_and(lists_parameters) {
            CName::Function
        } else if specifiers.is_typedef {
            CName::Alias(Arc::new(symbol), specifiers.base.type_name())
        } else {
            CName::Variable(Arc::new(symbol), specifiers.base.type_name())
        };
        Some(NewName { name, tokens, value, constructed, entry })
    }
}
