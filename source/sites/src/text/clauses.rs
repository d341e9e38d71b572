//! Adds to and takes from a directive's clauses, and finds those that do the work of several
//! constructs'.

use std::collections::BTreeSet;

use acctune_loops::analysis::syntax::root_of;
use acctune_loops::write::{Item, Style, Wording};
use acctune_source::{
    Clause, Construct, Directive, DirectiveKind, Edit, ExprKind, Region, SourceFile, Symbol,
    TypeClass, Variable,
};

use super::tokens::{names, spelling};
use crate::hindrance::Hindrance;

/// The clauses that say how loops are run. They do not change what a right program computes.
pub const SCHEDULE: [&str; 11] = [
    "gang",
    "worker",
    "vector",
    "seq",
    "auto",
    "independent",
    "collapse",
    "tile",
    "num_gangs",
    "num_workers",
    "vector_length",
];
pub const MOVES: [&str; 4] = ["copy", "copyin", "copyout", "create"];
const OTHER_DATA: [&str; 5] = ["present", "no_create", "deviceptr", "attach", "firstprivate"];
/// They hold for the whole construct, so each of the constructs must have them alike.
const ALIKE: [&str; 2] = ["if", "async"];

/// Changes to one directive.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    /// Variables that leave its data clauses.
    pub dropped: BTreeSet<String>,
    /// A clause's name and modifier, with an entry for its list.
    pub entries: Vec<(&'static str, Option<String>, String)>,
    /// Clauses as they are to be written.
    pub whole: Vec<String>,
}

impl Amendment {
    /// `None` where nothing changes.
    pub fn edit(&self, file: &SourceFile, style: &Style, directive: &Directive) -> Option<Edit> {
        let drops = |clause: &Clause, name: &str| is_data(clause) && self.dropped.contains(name);
        let touched =
            directive.clauses.iter().any(|c| c.variables.iter().any(|v| drops(c, &v.name)));
        if !touched && self.entries.is_empty() && self.whole.is_empty() {
            return None;
        }
        let mut items: Vec<((&str, Option<String>), Item)> = Vec::new();
        for clause in &directive.clauses {
            let item = Item::copy(file, style, (directive, clause), |name| !drops(clause, name));
            items.extend(item.map(|item| ((clause.name.as_str(), clause.modifier.clone()), item)));
        }
        for (name, modifier, entry) in &self.entries {
            let head = (*name, modifier.clone());
            if let Some((_, item)) = items.iter_mut().rfind(|(own, _)| *own == head) {
                item.text.insert_str(item.text.len() - 1, &format!("{}{entry}", style.comma));
            } else {
                let lead =
                    modifier.as_ref().map_or(String::new(), |word| style.keyword(word) + ":");
                items.push((head, style.clause(name, lead + entry).into()));
            }
        }
        let items = items.into_iter().map(|(_, item)| item);
        let items = items.chain(self.whole.iter().cloned().map(Item::from)).collect();
        let name = match directive.kind {
            DirectiveKind::ParallelLoop => "parallel loop",
            DirectiveKind::KernelsLoop => "kernels loop",
            kind => kind.construct().map_or("loop", Construct::name),
        };
        Some(Wording { name, items }.replace(file, style, directive))
    }

    /// The amended directive has the variable in a data clause.
    pub fn maps(&self, file: &SourceFile, directive: &Directive, name: &str) -> bool {
        let is_it = |entry: &str| match file.language.is_fortran() {
            true => entry.eq_ignore_ascii_case(name),
            false => entry == name,
        };
        stated(directive, name).is_some() && !self.dropped.contains(name)
            || self
                .entries
                .iter()
                .any(|(_, _, entry)| entry.split(['(', '[']).next().is_some_and(is_it))
    }
}

fn is_data(clause: &Clause) -> bool {
    MOVES.contains(&clause.name.as_str()) || OTHER_DATA.contains(&clause.name.as_str())
}

/// The data clause that names the variable.
fn stated<'d>(directive: &'d Directive, name: &str) -> Option<(&'static str, &'d Variable)> {
    directive.clauses.iter().find_map(|clause| {
        let known = MOVES.iter().chain(&OTHER_DATA).find(|known| **known == clause.name)?;
        Some((*known, clause.variables.iter().find(|variable| variable.name == name)?))
    })
}

/// A compute construct, with the variables that it changes.
pub struct Writer<'a> {
    pub region: &'a Region,
    pub results: BTreeSet<&'a str>,
}

/// What the last of these constructs needs to do for data and queues what they all do in turn.
/// `private`, `reduction` and the schedule are left to the caller, as are the arrays in `unused`.
pub fn merge(file: &SourceFile, all: &[Writer], unused: &[&str]) -> Result<Amendment, Hindrance> {
    let mut amendment = Amendment::default();
    let Some(last) = all.last().map(|last| &last.region.directive) else { return Ok(amendment) };
    let argument = |directive: &Directive, name: &str| {
        let text = directive.clause(name)?.argument.clone().unwrap_or_default().replace(' ', "");
        Some(if file.language.is_fortran() { text.to_ascii_lowercase() } else { text })
    };
    let mut variables: Vec<&str> = Vec::new();
    for (position, Writer { region, .. }) in all.iter().enumerate() {
        let directive = &region.directive;
        let refuse = |why: String| Err(Hindrance::at(directive.span.start, why));
        if let Some(name) =
            ALIKE.iter().find(|name| argument(directive, name) != argument(last, name))
        {
            return refuse(format!("the regions differ in their `{name}` clauses"));
        }
        // A default that only the last one has must not reach arrays that relied on none.
        let default = argument(last, "default");
        let spelt_out = |(name, symbol): (&String, &Symbol)| {
            symbol.declared_inside
                || symbol.declared && symbol.rank == 0 && symbol.class != TypeClass::Derived
                || stated(directive, name).is_some()
                || is_enclosed(region, name)
        };
        let harmless = match (argument(directive, "default").as_deref(), default.as_deref()) {
            (own, kept) if own == kept => true,
            (_, Some("none")) => false,
            (Some("none"), _) => true,
            _ => region.symbols.iter().all(spelt_out),
        };
        if !harmless {
            return refuse("the regions differ in their `default` clauses".into());
        }
        for clause in &directive.clauses {
            let name = clause.name.as_str();
            let listed = is_data(clause) && clause.modifier.is_none();
            let others = ["private", "reduction", "default", "wait"];
            if !listed && !SCHEDULE.iter().chain(&ALIKE).chain(&others).any(|known| *known == name)
            {
                return refuse(format!("a `{name}` clause of this form cannot be merged"));
            }
            let mut calls = false;
            for value in &clause.values {
                value.walk(&mut |part| {
                    calls |= matches!(
                        part.kind,
                        ExprKind::Call { intrinsic: false, .. }
                            | ExprKind::Opaque { writes: true, .. }
                    )
                });
            }
            // All is worked out before the first loop runs, so nothing may wait for its results.
            let inputs = names(file, clause.span).into_iter().skip(1).filter(|(_, span)| {
                !clause.variables.iter().any(|variable| variable.span.start == span.start)
            });
            let mut inputs = inputs.filter(|_| name != "reduction").map(|(word, _)| word);
            let is_result = |word: &String| {
                let shaped = !clause.variables.is_empty()
                    && region.symbol(word).is_some_and(|s| s.rank > 0)
                    && clause.variables.iter().any(|v| v.name == *word);
                !shaped
                    && all[..position].iter().any(|earlier| earlier.results.contains(word.as_str()))
            };
            if calls || inputs.any(|word| is_result(&word)) {
                return refuse(format!(
                    "the `{name}` clause may change from one region to the next"
                ));
            }
            let own = spelling(file, clause.span);
            let known = |other: &Clause| spelling(file, other.span) == own;
            let text = clause.argument.as_ref().map_or_else(
                || file.text(clause.span).into_owned(),
                |list| format!("wait({list})"),
            );
            if name == "wait" && !last.clauses.iter().any(known) && !amendment.whole.contains(&text)
            {
                amendment.whole.push(text);
            }
            for variable in clause.variables.iter().filter(|_| listed) {
                if !variables.contains(&variable.name.as_str()) {
                    variables.push(&variable.name);
                }
            }
        }
    }
    for name in variables {
        check_structure(all, name)?;
        let wanted = if unused.contains(&name) { None } else { Some(clause_for(file, all, name)?) };
        if wanted != stated(last, name).map(|(clause, variable)| (clause, variable.text.clone())) {
            amendment.dropped.insert(name.to_owned());
            amendment.entries.extend(wanted.map(|(clause, text)| (clause, None, text)));
        }
    }
    Ok(amendment)
}

/// A construct that transfers a member maps no more of its structure, so each of the others must
/// name the members that it uses.
fn check_structure(all: &[Writer], member: &str) -> Result<(), Hindrance> {
    let root = root_of(member);
    let mut clauses = all.iter().filter_map(|own| stated(&own.region.directive, member));
    let Some((_, moved)) = clauses.find(|(clause, _)| root != member && *clause != "present")
    else {
        return Ok(());
    };
    let names_whole = |own: &Writer| stated(&own.region.directive, root).is_some();
    let names_members = |own: &Writer| {
        let data = own.region.directive.clauses.iter().filter(|clause| is_data(clause));
        data.flat_map(|clause| &clause.variables).any(|it| root_of(&it.name) == root)
    };
    let users = || all.iter().filter(|own| own.region.symbol(root).is_some() || names_members(own));
    let is_alike = users().all(names_whole)
        || users().all(|own| names_members(own) && !names_whole(own))
        || users().all(|own| is_enclosed(own.region, root));
    let why = format!("one region maps only a part of `{root}`, and another all of it");
    if is_alike { Ok(()) } else { Err(Hindrance::at(moved.span.start, why)) }
}

/// A `data` construct around the region keeps the variable on the device.
fn is_enclosed(region: &Region, name: &str) -> bool {
    let keeps = |data: &Directive| {
        let clause = stated(data, name).map(|(clause, _)| clause);
        !data.has("if")
            && clause.is_some_and(|clause| clause == "present" || MOVES.contains(&clause))
    };
    region.data_constructs.iter().any(keeps)
}

/// The one clause and entry that do for a variable what each construct's do, whether or not the
/// variable is on the device already.
fn clause_for(
    file: &SourceFile,
    all: &[Writer],
    name: &str,
) -> Result<(&'static str, String), Hindrance> {
    let typed = all.iter().any(|own| own.region.symbol(name).is_some());
    let uses = |own: &&Writer| {
        stated(&own.region.directive, name).is_some()
            || own
                .region
                .symbol(if typed { name } else { root_of(name) })
                .is_some_and(|s| !s.declared_inside)
    };
    let users: Vec<_> =
        all.iter().filter(uses).map(|own| (own, stated(&own.region.directive, name))).collect();
    let written: Vec<_> = users.iter().filter_map(|(_, clause)| *clause).collect();
    let (&(clause, variable), region) = (&written[written.len() - 1], users[0].0.region);
    let refuse =
        |why: &str| Err(Hindrance::at(variable.span.start, format!("the regions {why} `{name}`")));
    let twice = |own: &Writer| {
        own.region
            .directive
            .clauses
            .iter()
            .filter(|c| is_data(c))
            .flat_map(|c| &c.variables)
            .filter(|v| v.name == name)
            .count()
            > 1
    };
    if all.iter().any(twice) {
        return refuse("name several parts of");
    }
    let section = |own: &Variable| {
        let text = own.text.replace(' ', "");
        if file.language.is_fortran() { text.to_ascii_lowercase() } else { text }
    };
    let implicit = written.len() < users.len();
    let one_section = written.iter().all(|(_, own)| section(own) == section(variable));
    let one_clause = written.iter().all(|(own, _)| *own == clause);
    let ordinary = written.iter().all(|(own, _)| *own == "present" || MOVES.contains(own));
    let symbol = region.symbol(name).filter(|symbol| symbol.declared);
    let scalar = symbol.is_none_or(|s| s.rank == 0 && s.class != TypeClass::Derived);
    let kept = Ok((clause, variable.text.clone()));
    if users.len() == 1 || ordinary && is_enclosed(region, name) {
        return kept;
    } else if !one_section {
        return refuse("name different parts of");
    } else if !ordinary {
        // `parallel` makes a scalar `firstprivate` anyway, unless it is kept on the device.
        let anyway = clause == "firstprivate"
            && scalar
            && symbol.is_some_and(|symbol| !symbol.global)
            && region.data_constructs.iter().all(|data| stated(data, name).is_none());
        return if one_clause && (!implicit || anyway) {
            kept
        } else {
            refuse("have different clauses for")
        };
    } else if implicit && scalar {
        return refuse("do not all keep on the device the scalar");
    } else if written.iter().any(|(own, _)| *own == "present") {
        return Ok(("present", variable.text.clone()));
    } else if implicit && variable.has_section {
        return refuse("name different parts of");
    }
    let moves = |clause: Option<(&str, _)>| {
        let clause = clause.map_or("copy", |(clause, _)| clause);
        (matches!(clause, "copy" | "copyin"), matches!(clause, "copy" | "copyout"))
    };
    let (mut inward, mut outward, mut lost) = (false, false, false);
    for (own, clause) in &users {
        let (copies_in, copies_out) = moves(*clause);
        // What one construct leaves on the device alone, the next must not see or hand back.
        if lost && (copies_in || copies_out) {
            return refuse("copy in and out different values of");
        }
        inward |= copies_in && !outward;
        outward |= copies_out;
        lost |= !copies_out && own.results.contains(root_of(name));
    }
    let clause = match (inward, outward) {
        (_, true) if lost => return refuse("copy in and out different values of"),
        (true, true) => "copy",
        (true, false) => "copyin",
        (false, true) => "copyout",
        (false, false) => "create",
    };
    Ok((clause, variable.text.clone()))
}
