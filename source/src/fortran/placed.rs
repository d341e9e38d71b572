//! The variables that a file may put on the device without naming them in a region's procedure.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::declare::grouped;
use super::item::Item;
use super::unit::FortranFile;
use crate::text::{Token, Tokens};
use crate::{DirectiveKind, Region};

/// A name, with the procedure that declares it; `None` for one of a module, or undeclared.
type Variable<'t> = (Option<usize>, &'t str);

impl FortranFile<'_> {
    /// Sets `placed`. `by_procedure` holds the index and the last item of each region.
    pub(super) fn mark_placed(
        &self,
        by_procedure: &BTreeMap<usize, Vec<(usize, usize)>>,
        regions: &mut [Region],
    ) {
        if regions.is_empty() {
            return;
        }
        let placed = self.placed();
        for &(region, last) in by_procedure.values().flatten() {
            for (name, symbol) in &mut regions[region].symbols {
                symbol.placed = placed.contains(&self.variable(last, name))
                    || symbol.common.as_deref().is_some_and(|it| placed.contains(&(None, it)));
            }
        }
    }

    fn variable<'t>(&self, at: usize, name: &'t str) -> Variable<'t> {
        let mut scopes = self.scopes.outward(self.scope_of[at]);
        let own = scopes.find(|(_, scope)| scope.is_unit() && scope.declared.contains_key(name));
        (own.map(|(index, _)| index), name)
    }

    /// Each name in a common block, with another name for its memory. Blocks that are laid out
    /// alike pair their names up, and in any other block each name stands for the whole.
    fn shared_memory(&self) -> Vec<(Variable<'_>, Variable<'_>)> {
        let mut blocks = HashMap::<&str, BTreeMap<usize, Vec<Variable>>>::default();
        for (at, item) in self.items.iter().enumerate() {
            let tokens = item.statement().map_or(&[][..], |statement| &statement.tokens);
            let scope = &self.scopes.all[self.scope_of[at]];
            for (_, entity) in
                tokens.first().filter(|it| it.is("common")).map_or(vec![], |_| grouped(tokens))
            {
                let own = scope.declared.get(&entity[0].text);
                if let Some(block) = own.and_then(|it| it.symbol.common.as_deref()) {
                    let list = blocks.entry(block).or_default().entry(self.scope_of[at]);
                    list.or_default().push(self.variable(at, &entity[0].text));
                }
            }
        }
        let mut pairs = Vec::new();
        for (block, lists) in blocks {
            let lists: Vec<_> = lists.into_values().collect();
            let names = |at: usize| lists[at].iter().map(|own| own.1);
            let alike = (1..lists.len()).all(|at| names(at).eq(names(0)));
            for (place, &own) in lists.iter().flat_map(|list| list.iter().enumerate()) {
                pairs.push(((None, block), own));
                pairs.push((own, if alike { lists[0][place] } else { (None, block) }));
                pairs.extend(alike.then(|| (lists[0][place], own)));
            }
        }
        pairs
    }

    /// Follows arguments and common blocks from every variable that a directive or the library places.
    fn placed(&self) -> HashSet<Variable<'_>> {
        let mut procedures = HashMap::<&str, Vec<usize>>::default();
        for (index, scope) in self.scopes.all.iter().enumerate().filter(|(_, own)| own.is_unit()) {
            procedures.entry(&scope.name).or_default().push(index);
        }
        let mut placed = HashSet::default();
        let mut pending = Vec::new();
        let mut other_names = HashMap::<Variable, Vec<Variable>>::default();
        for (at, item) in self.items.iter().enumerate() {
            pending.extend(kept_by(item).map(|name| self.variable(at, name)));
            let tokens = item.statement().map_or(&[][..], |statement| &statement.tokens);
            for (callee, place, keyword, name) in arguments(tokens, &procedures) {
                let actual = self.variable(at, name);
                if callee.starts_with("acc_") && place == 0 {
                    placed.insert(actual);
                    pending.push(actual);
                }
                for &index in procedures.get(callee).into_iter().flatten() {
                    let dummies = &self.scopes.all[index].dummies;
                    let dummy = keyword.or(dummies.get(place).map(|dummy| dummy.as_str()));
                    let Some(dummy) = dummy.map(|dummy| (Some(index), dummy)) else { continue };
                    if dummy != actual {
                        other_names.entry(actual).or_default().push(dummy);
                        other_names.entry(dummy).or_default().push(actual);
                    }
                }
            }
        }
        for (one, other) in self.shared_memory().into_iter().filter(|(one, other)| one != other) {
            other_names.entry(one).or_default().push(other);
        }
        placed.extend(pending.iter().filter(|(_, name)| name.starts_with('/')));
        while let Some(variable) = pending.pop() {
            let others = other_names.remove(&variable).unwrap_or_default();
            pending.extend(others.into_iter().filter(|&other| placed.insert(other)));
        }
        placed
    }
}

/// The names that a directive leaves on the device, or to a queue, when the host goes on.
fn kept_by(item: &Item) -> impl Iterator<Item = &str> {
    use DirectiveKind::{Data, Declare, EnterData, Update};
    let directive = item.directive().map(|raw| &raw.directive);
    let keeps = directive
        .filter(|d| matches!(d.kind, Data | EnterData | Update | Declare) || d.has("async"));
    let clauses = keeps.into_iter().flat_map(|directive| &directive.clauses);
    let mapping = clauses.filter(|clause| !clause.name.ends_with("private"));
    mapping.flat_map(|clause| &clause.variables).map(|variable| variable.name.as_str())
}

/// Each whole variable that is passed to the library or to one of `procedures`: the callee, the
/// argument's place and keyword, and the variable.
fn arguments<'t>(
    tokens: &'t [Token],
    procedures: &HashMap<&str, Vec<usize>>,
) -> Vec<(&'t str, usize, Option<&'t str>, &'t str)> {
    let mut all = Vec::new();
    for (at, callee) in tokens.roots().map(|(at, token)| (at, token.text.as_str())) {
        let wanted = || callee.starts_with("acc_") || procedures.contains_key(callee);
        if tokens.word(at + 1) != "(" || !wanted() {
            continue;
        }
        let list = tokens.parenthesised(at + 1).map_or(&[][..], |(list, _)| list);
        for (place, argument) in list.split_outside(",").into_iter().enumerate() {
            let keyword = argument.name_at(0).filter(|_| argument.word(1) == "=");
            if let [name] = argument.from(if keyword.is_some() { 2 } else { 0 }) {
                all.push((callee, place, keyword, name.text.as_str()));
            }
        }
    }
    all
}
