//! The gate for what may be written: loops that take a directive, names that a clause may hold,
//! and names and types as they are spelt where the region stands.

use acctune_source::{Construct, Integer, Language, Span, Symbol, TypeClass};

use super::access::{Access, Storage};
use super::conflict::Conflict;
use super::facts::VariableClass;
use super::findings::Analysis;
use super::header::Header;
use super::reduction::Operator;
use super::stated::Promise;
use super::syntax::{prefixes, unused_name, words};

/// The kind of clause that is to list a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// `private` or `firstprivate`.
    Private,
    Reduction(Operator),
    /// `copy`, `present` and their kin, of the whole variable.
    Data,
}

impl Analysis<'_> {
    /// Why a directive on the loop would not compile, or would run other iterations.
    pub(super) fn unfit_for_a_directive(&self, id: usize) -> Option<&'static str> {
        let (context, facts) = (&self.context, &self.loops[id]);
        let counted = facts.counted()?;
        let promised = facts.promise == Promise::Independent;
        if promised && (context.derived || context.region.construct == Construct::Parallel) {
            return None;
        }
        if counted.directive.is_none() && facts.promise == Promise::None {
            let index = context.symbol(&counted.index);
            let is_plain = |s: &Symbol| {
                let is_enumeration = !context.fortran()
                    && s.class == TypeClass::Integer
                    && context.index_type(counted).is_none()
                    && !s.type_spelling.is_empty();
                !(s.member
                    || s.captured && !context.fortran()
                    || s.reference
                    || s.volatile
                    || s.optional
                    || s.allocatable
                    || is_enumeration)
            };
            if !index.is_none_or(is_plain)
                || context.storage(&counted.index, true) != Storage::Scalar
            {
                return Some("its index is not a plain integer variable");
            }
            let is_taken =
                |header: Header| !header.unequal || context.dialect.capabilities().unequal_tests;
            if !context.fortran() && !Header::of(context.file, counted).is_some_and(is_taken) {
                return Some(
                    "compilers take a directive only on the form `for (i = a; i < b; i += c)`",
                );
            }
        }
        self.miscount(id)
    }

    /// A variable that the loop would need in a clause, and that none may hold.
    pub(super) fn lacks_a_clause(&self, id: usize) -> Option<Conflict> {
        self.loops[id].variables.iter().find_map(|(root, class)| {
            let within = self.uses(root).filter(|access| access.loops.contains(&id));
            let list = match class {
                VariableClass::Private
                    if self.is_counter(within.clone()) || self.declares(id, root) =>
                {
                    return None;
                }
                VariableClass::Private => List::Private,
                VariableClass::Reduction(operator) => List::Reduction(*operator),
                _ => return None,
            };
            let write = within.clone().find(|access| access.writes())?;
            let reason = "the loop needs a clause for a variable that no such clause may hold";
            self.name_in(list, root).is_none().then(|| self.conflict(reason, write, None))
        })
    }

    /// The variable as a clause of this kind must spell it; `None` where no such clause may hold it.
    pub fn name_in(&self, list: List, root: &str) -> Option<String> {
        let (context, stated) = (&self.context, &self.context.stated);
        let is_listed = match list {
            List::Private => stated.private.contains(root),
            List::Reduction(operator) => stated.reductions.get(root) == Some(&operator),
            List::Data => stated.mapped.contains(root),
        };
        let suits = |symbol: &Symbol| {
            let is_copied = !(symbol.in_namelist || symbol.optional || symbol.allocatable);
            let assumed = symbol
                .extents
                .last()
                .is_some_and(|last| last.text.ends_with('*') || last.text == "..");
            let method = context.region.function.as_ref().is_some_and(|own| own.module.is_some());
            // In a method, a name that is out of sight may be a member.
            let may_be_member = symbol.member
                || !symbol.declared && method && context.file.language == Language::Cpp;
            !may_be_member
                && !symbol.volatile
                && !assumed
                && (list == List::Private || !self.is_in_frame(root))
                && match list {
                    List::Private => is_copied,
                    List::Reduction(operator) => {
                        is_copied && !symbol.register && self.may_reduce(symbol, operator)
                    }
                    List::Data => {
                        let is_parameter = symbol.constant && context.fortran();
                        !(symbol.register
                            || is_parameter
                            || symbol.type_spelling.starts_with("class"))
                    }
                }
        };
        let name = self.spelling(root);
        if is_listed {
            return name.or_else(|| Some(root.to_owned()));
        }
        name.filter(|_| context.symbol(root).is_none_or(suits))
    }

    /// The compiler keeps the variable with the others that contained procedures use, where a new
    /// way of mapping it would go wrong.
    pub fn is_in_frame(&self, root: &str) -> bool {
        let is_local = |s: &Symbol| s.shared_inward && !(s.global || s.saved || s.constant);
        !self.context.dialect.capabilities().maps_shared_locals
            && self.context.symbol(root).is_some_and(is_local)
    }

    /// The region lies in a contained procedure, which reaches this argument of its host in that way.
    pub fn is_hosts_dummy(&self, root: &str) -> bool {
        self.context.fortran()
            && !self.context.dialect.capabilities().maps_shared_locals
            && self.context.symbol(root).is_some_and(|s| s.dummy && s.global)
    }

    fn may_reduce(&self, symbol: &Symbol, operator: Operator) -> bool {
        let fortran = self.context.fortran();
        // `&&` and `||` turn any other number into 1, even where the loop has no iteration.
        let keeps_its_value = !matches!(operator, Operator::And | Operator::Or)
            || symbol.class == TypeClass::Logical
            || self.starts_as_a_truth(symbol);
        let is_number = fortran || symbol.class != TypeClass::Integer || symbol.integer.is_some();
        keeps_its_value && is_number && self.may_call(operator.spelling(fortran))
    }

    /// The last that the function says of a local before the region sets it to 0 or 1, and every
    /// other assignment does so too or folds it by `&&` or `||`.
    fn starts_as_a_truth(&self, symbol: &Symbol) -> bool {
        let function = self.context.region.function.as_ref();
        let text = self.context.file.text(function.map_or(Span::default(), |own| own.span));
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut mentions = text.match_indices(&symbol.name).filter_map(|(at, name)| {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            (!before.ends_with(is_word) && !after.starts_with(is_word))
                .then(|| (before.trim_end(), after.trim_start()))
        });
        let is_harmless = |(before, after): (&str, &str)| {
            let changes = ["++", "--", "+=", "-=", "*=", "/=", "|=", "^=", "<<="];
            match after.strip_prefix('=').filter(|rest| !rest.starts_with('=')) {
                Some(rest) => {
                    let value = rest.split([';', ',']).next().unwrap_or(rest).trim();
                    ["0", "1", "true", "false"].contains(&value)
                        || value.contains("&&")
                        || value.contains("||")
                }
                None => !changes.iter().any(|own| after.starts_with(own) || before.ends_with(own)),
            }
        };
        !symbol.global && !symbol.dummy && !symbol.target && mentions.all(is_harmless)
    }

    /// The name with the case and the C++ scope that the region gives it.
    pub fn spelling(&self, root: &str) -> Option<String> {
        let context = &self.context;
        let spelt = |access: &Access| {
            let text = context.file.text(access.span);
            let text = text.trim_start_matches(['(', '*', ' ']);
            let end = text.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
            let name = &text[..end.unwrap_or(text.len())];
            let last = name.rsplit("::").next()?;
            (last == root || context.fortran() && last.eq_ignore_ascii_case(root))
                .then(|| name.to_owned())
        };
        let mut uses = self.accesses.iter().filter(|a| a.root == root && !a.is_index && !a.hidden);
        // Where only macros name it, one of them may hold its scope.
        let scoped = context.file.language == Language::Cpp
            && context.symbol(root).is_none_or(|symbol| symbol.global)
            && uses.clone().next().is_some();
        uses.find_map(spelt).or_else(|| (!scoped).then(|| root.to_owned()))
    }

    /// The program gives this Fortran intrinsic no meaning of its own.
    pub fn may_call(&self, intrinsic: &str) -> bool {
        !self.context.fortran()
            || self.context.symbol(intrinsic).is_none()
                && !self.context.file.macros.contains(intrinsic)
    }

    /// The type of the number at `path`, as a declaration just before the region must spell it.
    pub fn type_of(&self, path: &str) -> Option<String> {
        let context = &self.context;
        let symbol = context.symbol(path)?;
        let spelling = &symbol.type_spelling;
        let known =
            matches!(symbol.class, TypeClass::Integer | TypeClass::Real | TypeClass::Complex);
        (known && !spelling.is_empty() && !spelling.contains("auto")).then_some(())?;
        let parts: Vec<&Symbol> =
            prefixes(path).map(|own| context.symbol(own)).collect::<Option<_>>()?;
        let is_local = parts.len() == 1 && !symbol.global;
        let inside = parts[0].declared_inside;
        if context.fortran() {
            // A module's `real(wp)` may name a kind that is out of sight here, or that is another one.
            let (stem, kind) = spelling.split_once('(').unwrap_or_default();
            let named = words(kind).any(|word| word != "kind" && word.parse::<u32>().is_err());
            if !named || is_local && !inside {
                return Some(spelling.clone());
            }
            // The name of an `associate` is not yet in sight among the declarations.
            let nameable = !inside
                && !parts[0].aliased
                && parts[..parts.len() - 1].iter().all(|part| part.rank == 0);
            return (nameable && self.may_call("kind")).then(|| format!("{stem}(kind({path}))"));
        }
        let keywords = ["float", "double", "long", "_Complex", "complex"];
        let is_builtin = Integer::of_c(spelling).is_some() && !spelling.ends_with("_t")
            || spelling.split(' ').all(|word| keywords.contains(&word));
        let function = context.region.function.as_ref().map(|own| own.span);
        let text = context.file.text(function.unwrap_or(context.region.span));
        let redefined = (words(&text).zip(words(&text).skip(1)))
            .any(|(word, next)| word == "typedef" || word == "using" && next != "namespace");
        if is_builtin
            || !redefined && (context.file.language == Language::C || is_local && symbol.rank == 0)
        {
            return Some(spelling.clone());
        }
        // A C++ name for a type may belong to a class or a namespace.
        let promoted =
            symbol.class == TypeClass::Integer && symbol.integer.is_none_or(|own| own.bits < 32);
        let mut element = String::new();
        for (n, part) in parts.iter().enumerate() {
            let name = part.name.rsplit('.').next()?;
            element += &if n == 0 { self.spelling(name)? } else { format!(".{name}") };
            element += &"[0]".repeat(part.rank);
        }
        (context.file.language == Language::Cpp && !inside && !promoted)
            .then(|| format!("decltype(+{element})"))
    }

    /// `stem`, with a number if the file or anything that the region sees has that name already.
    pub fn fresh_name(&self, stem: &str) -> String {
        let context = &self.context;
        unused_name(stem, |name| context.symbol(name).is_some() || context.file.has_name(name))
    }

    /// Where the line that holds `offset` ends, or else the line that closes a C comment left open
    /// on it. Text may be cut there.
    pub fn end_of_line(&self, offset: usize) -> usize {
        let file = self.context.file;
        let (mut at, mut end) = (offset, file.lines.span_of(file.line_of(offset - 1)).end);
        while at + 1 < end && !self.context.fortran() && &file.bytes[at..at + 2] != b"//" {
            at += 1;
            if &file.bytes[at - 1..=at] == b"/*" {
                let close = file.bytes[at + 1..].windows(2).position(|pair| pair == b"*/");
                at = close.map_or(file.bytes.len(), |length| at + length + 3);
                end = file.lines.span_of(file.line_of(at - 1)).end;
            }
        }
        end
    }
}
