//! What the procedure around a region tells about the region's names.

use foldhash::{HashMap, HashSet};

use super::flow;
use super::item::Item;
use super::scope::Scope;
use super::statement::{Block, Form};
use super::unit::FortranFile;
use crate::names::{Meaning, Names};
use crate::text::Tokens;
use crate::{Region, Symbol};

/// The intrinsics that a rewrite may add to a region.
const WRITTEN_INTRINSICS: [&str; 7] = ["max", "min", "int", "kind", "merge", "lbound", "ubound"];

impl FortranFile<'_> {
    /// Adds a symbol for each of [`WRITTEN_INTRINSICS`] that the program gives another meaning.
    pub(super) fn note_hidden_intrinsics(
        &self,
        procedure: usize,
        ends: &[(usize, usize)],
        regions: &mut [Region],
    ) {
        let host = self.scopes.outward(procedure).filter(|(_, scope)| scope.is_unit()).last();
        let items = host.map_or(&[][..], |(_, scope)| &self.items[scope.items.clone()]);
        let statements = items.iter().filter_map(Item::statement);
        let assigned: HashSet<&str> = statements
            .filter_map(|statement| {
                let tokens = &statement.tokens;
                Some(tokens.word(tokens.find_outside("=")?.checked_sub(1)?))
            })
            .collect();
        for (&(region, last), name) in
            ends.iter().flat_map(|end| WRITTEN_INTRINSICS.map(|name| (end, name)))
        {
            let symbol = match self.names(last).lookup(&[name]) {
                Meaning::Variable(symbol) => Symbol::clone(&symbol),
                Meaning::Implicit(_) | Meaning::Unknown if !assigned.contains(name) => continue,
                _ => Symbol { declared: true, ..Symbol::default() },
            };
            let symbols = &mut regions[region].symbols;
            symbols.entry(name.into()).or_insert(Symbol { name: name.into(), ..symbol });
        }
    }

    /// `ends` holds the index and the last item of each region of the procedure.
    pub(super) fn mark_later_reads(
        &self,
        procedure: usize,
        ends: &[(usize, usize)],
        regions: &mut [Region],
    ) {
        let scope = &self.scopes.all[procedure];
        let own_end = scope.contains.unwrap_or(scope.items.end).min(scope.items.end);
        let part = scope.first_executable.unwrap_or(own_end).min(own_end)..own_end;
        let unread = self.items[part.start..scope.items.end]
            .iter()
            .any(|item| matches!(item, Item::Unread(_)));
        let conditional = self.conditional_words(scope);
        let (reads, points) =
            flow::trace(self.items, part, &ends.iter().map(|&(_, last)| last).collect());
        // Contained procedures, and names that `associate` stands for, read out of the trace's sight.
        let is_hidden =
            |at: usize, form: Form| at >= own_end || form == Form::Open(Block::Associate);
        let (mut hidden, mut contained) = (HashSet::<&str>::default(), HashSet::<&str>::default());
        for at in scope.items.clone() {
            let Some(statement) = self.items[at].statement().filter(|s| is_hidden(at, s.form))
            else {
                continue;
            };
            let is_its_own = |name: &&str| {
                let inner = self.scopes.outward(self.scope_of[at]).map(|(_, inner)| inner);
                let mut inner = inner.take_while(|inner| inner.items.start >= own_end);
                inner.any(|inner| inner.declared.contains_key(*name))
            };
            let names = statement.tokens.roots().map(|(_, name)| name.text.as_str());
            for name in names.filter(|name| !is_its_own(name)) {
                hidden.insert(name);
                contained.extend((at >= own_end).then_some(name));
            }
        }
        for &(region, last) in ends {
            for (name, symbol) in &mut regions[region].symbols {
                let around = || self.scopes.outward(procedure).map(|(_, scope)| scope);
                symbol.captured = hidden.contains(name.as_str())
                    || around().any(|scope| scope.captured.contains(name.as_str()));
                symbol.shared_inward = contained.contains(name.as_str());
                symbol.in_namelist |= around().any(|scope| scope.listed.contains(name.as_str()));
                let escapes = symbol.dummy
                    || symbol.global
                    || symbol.saved
                    || symbol.target
                    || symbol.pointer
                    || symbol.aliased;
                let read = escapes
                    || unread
                    || scope.saves_all && symbol.declaration.is_none()
                    || conditional.contains(name)
                    || hidden.contains(name.as_str())
                    || scope.captured.contains(name.as_str())
                    || points.get(&last).is_none_or(|point| reads.after(name, point));
                symbol.read_after =
                    (symbol.read_after || read || !symbol.declared) && !symbol.declared_inside;
            }
        }
    }

    /// The words of a procedure's `!$` lines, which are code when OpenMP is on.
    fn conditional_words(&self, scope: &Scope) -> HashSet<String> {
        let items = &self.items[scope.items.clone()];
        let Some((first, last)) = items.first().zip(items.last()) else {
            return HashSet::default();
        };
        let text = self.place.bytes.get(first.span().to(last.span()).range()).unwrap_or_default();
        let code = text.split(|&byte| byte == b'\n').filter_map(|line| match line {
            [b'c' | b'C' | b'*', b'$', rest @ ..] => Some(rest),
            _ => line.trim_ascii_start().strip_prefix(b"!$"),
        });
        code.filter(|rest| rest.first().is_some_and(|byte| !byte.is_ascii_alphabetic()))
            .flat_map(|rest| rest.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_'))
            .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
            .collect()
    }

    /// Marks the names that stand for the same memory in a procedure's regions: those that `use` gives
    /// to one variable, and those from different declarations of one common block.
    pub(super) fn mark_renamed(&self, own: &[(usize, usize)], regions: &mut [Region]) {
        let mut by_memory = HashMap::<_, Vec<_>>::default();
        for &(region, last) in own {
            let names = self.names(last);
            let symbols = regions[region].symbols.iter().filter(|(_, s)| s.global && !s.constant);
            for (name, symbol) in symbols {
                let declarer = || names.declaration(name).map(|it| (it.0.path.clone(), it.1));
                let renamed = names.origin(name).map(|origin| (origin, (Some(name.clone()), None)));
                let block = symbol.common.clone().map(|it| ((it, "".into()), (None, declarer())));
                for (memory, view) in renamed.into_iter().chain(block) {
                    by_memory.entry(memory).or_default().push((view, region, name.clone()));
                }
            }
        }
        let differ = |all: &Vec<(_, _, _)>| all.iter().any(|it| it.0 != all[0].0);
        for (_, region, name) in by_memory.into_values().filter(differ).flatten() {
            regions[region].symbols.entry(name).and_modify(|symbol| symbol.aliased = true);
        }
    }
}
