//! Exposes, on one thread, the faults of a schedule that running it in order would hide.
//!
//! It reads only the text of a variant, so it shares no mistake with the analysis.

use std::collections::BTreeSet;

/// A directive's lines joined into one, or any other line.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        match lines.last_mut() {
            Some(last) if last.ends_with(['\\', '&']) => {
                last.pop();
                *last += line.trim_start().trim_start_matches("!$acc").trim_start_matches('&');
            }
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

fn arguments<'a>(directive: &'a str, clause: &str) -> Vec<&'a str> {
    let opening = format!(" {clause}(");
    let lists = directive
        .match_indices(&opening)
        .map(|(at, _)| directive[at + opening.len()..].split(')').next().unwrap());
    lists.flat_map(|list| list.rsplit(':').next().unwrap().split(',')).map(str::trim).collect()
}

/// How many loops a directive partitions.
fn partitioned(line: &str) -> usize {
    let level = |word: &str| ["gang", "worker", "vector", "gang(static:1)"].contains(&word);
    if !line.contains("acc ") || !line.split(' ').any(level) {
        return 0;
    }
    arguments(line, "collapse")
        .first()
        .map_or(arguments(line, "tile").len().max(1), |n| n.parse().unwrap())
}

/// The index, the first and last value, and the step.
fn header(line: &str) -> Option<(String, String, String, i64)> {
    let line = line.trim();
    if let Some(control) = line.strip_prefix("do ") {
        let (index, range) = control.split_once(" = ")?;
        let mut depth = 0;
        let separates = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let parts: Vec<_> = range.split(separates).map(str::trim).collect();
        return Some((
            index.into(),
            parts[0].into(),
            parts[1].into(),
            parts.get(2).map_or(1, |s| s.parse().unwrap()),
        ));
    }
    let parts: Vec<_> = line.strip_prefix("for (")?.strip_suffix(") {")?.split("; ").collect();
    let (index, first) = parts[0].split_once(" = ")?;
    let (test, limit) = parts[1][index.len() + 1..].split_once(' ')?;
    let last = if test == "<" { format!("{limit} - 1") } else { limit.to_owned() };
    Some((
        index.into(),
        first.into(),
        last,
        parts[2].split_once("+= ").map_or(1, |(_, s)| s.parse().unwrap()),
    ))
}

/// Runs every partitioned loop backwards, and spoils its private variables at each iteration.
pub fn reversed(text: &str, fortran: bool) -> String {
    let (mut result, mut pending, mut spoil) = (String::new(), 0, String::new());
    for line in logical_lines(text) {
        let Some((index, first, last, step)) = header(&line).filter(|_| pending > 0) else {
            if partitioned(&line) > 0 {
                pending = partitioned(&line);
                let scalars = arguments(&line, "private")
                    .into_iter()
                    .filter(|name| fortran || *name != "w" && !name.starts_with("lane_"));
                spoil = scalars
                    .map(|name| format!("{name} = 777{}\n", if fortran { "" } else { ";" }))
                    .collect();
            }
            result += &format!("{line}\n");
            continue;
        };
        let start =
            format!("{first} + (({last}) - ({first}) + ({step}))/({step})*({step}) - ({step})");
        result += &match fortran {
            true => format!("do {index} = {start}, {first}, {}\n", -step),
            false => format!(
                "for ({index} = {start}; {index} {} {first}; {index} += {}) {{\n",
                if step > 0 { ">=" } else { "<=" },
                -step
            ),
        };
        pending -= 1;
        if pending == 0 {
            result += &spoil;
        }
    }
    result
}

/// The scalars that threads would race on: set in a partitioned loop whose directive does not name
/// them, or reduced by an inner loop and not named by an outer one.
pub fn unprotected(text: &str, fortran: bool) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    // For each open block, the directive that partitions it.
    let mut open: Vec<Option<String>> = Vec::new();
    let (mut directive, mut pending) = (String::new(), 0);
    let names = |directive: &str, name: &str| {
        [arguments(directive, "private"), arguments(directive, "reduction")]
            .concat()
            .contains(&name)
    };
    for line in logical_lines(text) {
        let code = line.trim();
        let mut set = None;
        let mut opens = code.ends_with('{') || code.ends_with("then") || code == "block";
        let around = open.iter().flatten().next_back().cloned();
        let mut own = None;
        if partitioned(code) > 0 {
            (directive, pending) = (code.to_owned(), partitioned(code));
            let unnamed = |name: &&str| around.as_ref().is_some_and(|outer| !names(outer, name));
            found.extend(
                arguments(code, "reduction").into_iter().filter(unnamed).map(str::to_owned),
            );
        } else if let Some((index, ..)) = header(code) {
            opens = true;
            own = (pending > 0).then(|| directive.clone());
            set = (pending == 0 && !fortran).then_some(index);
            pending = pending.saturating_sub(1);
        } else if code == "}" || code.starts_with("end ") {
            open.pop();
        } else if let Some((target, _)) = code.split_once(" = ") {
            set = target
                .rsplit(' ')
                .next()
                .filter(|name| !name.contains([')', ']']))
                .map(str::to_owned);
        }
        found.extend(set.filter(|name| around.is_some_and(|directive| !names(&directive, name))));
        if opens {
            open.push(own);
        }
    }
    found
}
