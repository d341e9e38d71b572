//! What would go wrong on a GPU and cannot on one thread with one memory, found in the text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::lines::{self, Line, WORD, regex};

static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^\s*(?:if \(.*\) |for \()?(\w+)(?: [-+*/&|^]?= |\+\+|--)"));
static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^\s*(?:for \()?(?:[\w:<>]+ )+[*&]?(\w+)(?: = |;|\[|\{|,)|:: (\w+)"));

const MAPPING: [&str; 5] = ["copy", "copyin", "copyout", "present", "reduction"];

/// What a pattern says of its variables.
#[derive(Default)]
pub struct Homes<'p> {
    /// Scalars whose value on the host is stale.
    pub device: Vec<&'p str>,
    /// Pointers that lead to the device's memory.
    pub pointers: Vec<&'p str>,
}

fn mentions(text: &str, name: &str) -> bool {
    WORD.find_iter(text).any(|word| word.as_str() == name)
}

/// The scalars that threads would race on: set in a partitioned loop that has no copy of them, or
/// reduced by an inner loop and not listed by the one around it.
fn unprotected(all: &[Line]) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    for (at, line) in all.iter().enumerate() {
        let Some(&directive) = line.partitions.last() else { continue };
        let is_atomic = all[at - 1].directive().is_some_and(|own| own.starts_with("atomic"));
        let assigned = ASSIGNMENT.captures(&line.text).and_then(|parts| parts.get(1));
        let assigned = assigned.filter(|_| line.header_of.is_none() && !is_atomic);
        let has_a_copy = |name: &str| {
            let mut declared =
                all[directive..at].iter().filter_map(|own| DECLARATION.captures(&own.text));
            ["private", "reduction"]
                .iter()
                .any(|clause| all[directive].listed(clause).contains(&name))
                || declared
                    .any(|parts| parts.iter().skip(1).flatten().any(|own| own.as_str() == name))
        };
        let set = assigned.map(|name| name.as_str()).into_iter().chain(line.listed("reduction"));
        found.extend(set.filter(|name| !has_a_copy(name)));
    }
    found
}

/// The line is part of the one statement that sets the gang count of the directive after it.
fn sets_gang_count(all: &[Line], at: usize) -> bool {
    let Some(next) = (at..all.len()).find(|&own| all[own].directive().is_some()) else {
        return false;
    };
    all[next].gang_variable().is_some_and(|name| {
        let sets = |line: &Line| line.text.contains(&format!("{name} ="));
        all[..next].iter().rposition(sets).is_some_and(|first| (first..next).contains(&at))
            && all[at..next - 1].iter().all(|line| !line.text.ends_with(';'))
    })
}

/// The C pointers and arrays of which a directive maps a section.
fn sections(line: &Line) -> impl Iterator<Item = &str> {
    let listed = MAPPING.iter().chain(&["create", "no_create"]).flat_map(|it| line.listed(it));
    listed.filter_map(|item| Some(item.split_once('[')?.0))
}

/// A pointer that a kernel of the original maps, and that a kernel of the variant uses unmapped.
fn unmapped<'l>(before: &'l [Line], after: &[Line]) -> Option<&'l str> {
    let mut mapped = before.iter().filter(|line| line.opens_construct()).flat_map(sections);
    let count = |all: &[Line], name: &str| {
        let maps = |line: &Line| sections(line).any(|own| own == name);
        let is_bare = |line: &&Line| line.construct.is_some_and(|own| !maps(&all[own]));
        let elsewhere = all.iter().any(|line| !line.opens_construct() && maps(line));
        all.iter().filter(is_bare).filter(|line| !elsewhere && mentions(&line.text, name)).count()
    };
    mapped.find(|name| count(before, name) == 0 && count(after, name) > 0)
}

/// A fault that `variant` has and `original` has not.
pub fn fault(original: &str, variant: &str, fortran: bool, homes: &Homes) -> Option<String> {
    let (before, after) = (lines::read(original, fortran), lines::read(variant, fortran));
    if let Some(name) = unprotected(&after).difference(&unprotected(&before)).next() {
        return Some(format!("threads would share `{name}`"));
    }
    if let Some(name) = unmapped(&before, &after) {
        return Some(format!("no clause would map `{name}`"));
    }
    let on_host = |line: &Line| line.construct.is_none() && line.directive().is_none();
    let is_new =
        |line: &Line| !before.iter().any(|own| on_host(own) && own.text.trim() == line.text.trim());
    after.iter().enumerate().find_map(|(at, line)| {
        // A stale value does no harm in a gang count.
        let is_count = sets_gang_count(&after, at);
        let sizes = if is_count { line.text.clone() } else { line.arguments("num_gangs").concat() };
        let moved = if on_host(line) && is_new(line) && !is_count { &line.text[..] } else { "" };
        let read =
            homes.pointers.iter().find(|name| mentions(&sizes, name) || mentions(moved, name));
        let copied = |name: &str| {
            let construct =
                line.construct.map(|own| &after[own]).filter(|own| own.text.contains("parallel"));
            mentions(&line.text, name)
                && construct.is_some_and(|own| {
                    !MAPPING.iter().any(|clause| own.listed(clause).contains(&name))
                })
        };
        let stale = homes.device.iter().find(|name| mentions(moved, name) || copied(name));
        (read.map(|name| format!("the host would read through `{name}`")))
            .or(stale.map(|name| format!("it would take the host's stale `{name}`")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNELS: &str =
        "#pragma acc kernels\nfor (i = 0; i < g->n; i++) {\nt = s;\nu[i] = t;\n}\n";

    fn fault_of(clauses: &str, homes: &Homes) -> Option<String> {
        fault(
            KERNELS,
            &KERNELS.replace("kernels", &format!("parallel loop gang {clauses}")),
            false,
            homes,
        )
    }

    #[test]
    fn a_temporary_that_no_clause_names_is_noticed() {
        assert_eq!(fault_of("", &Homes::default()).unwrap(), "threads would share `t`");
        assert_eq!(fault_of("private(t)", &Homes::default()), None);
    }

    #[test]
    fn a_pointer_that_loses_its_clause_is_noticed() {
        let with = |clause: &str| KERNELS.replace("kernels", &format!("kernels {clause}"));
        let original = with("present(u[0:n])");
        let fault_of = |variant: &str| fault(&original, variant, false, &Homes::default());
        assert_eq!(fault_of(&with("")).unwrap(), "no clause would map `u`");
        assert_eq!(fault_of(&format!("#pragma acc data present(u[0:n])\n{}", with(""))), None);
    }

    #[test]
    fn a_value_that_only_the_device_has_is_not_taken_from_the_host() {
        let homes = Homes { device: vec!["s"], pointers: vec!["g"] };
        assert!(fault_of("private(t)", &homes).unwrap().contains("stale `s`"));
        assert!(
            fault_of("private(t) copyin(s) num_gangs((g->n))", &homes).unwrap().contains("`g`")
        );
        assert_eq!(fault_of("private(t) copyin(s)", &homes), None);
        let named = |count: &str| {
            let clauses = "parallel loop gang private(t) copyin(s) num_gangs(k)";
            let variant =
                format!("const int k =\n{count};\n{}", KERNELS.replace("kernels", clauses));
            fault(KERNELS, &variant, false, &homes)
        };
        assert!(named("g->n").unwrap().contains("`g`"));
        assert_eq!(named("s"), None);
    }
}
