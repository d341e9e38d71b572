//! Reads a program as lines, each with the directive that it lies under.
//!
//! That is enough for programs with one statement a line, whose C loops have braces.

use std::sync::LazyLock;

use regex::Regex;

pub static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"\w+"));
static DO: LazyLock<Regex> = LazyLock::new(|| regex(r"^(\w+: *)?do( |$)"));

pub fn regex(text: &str) -> Regex {
    Regex::new(text).expect("a fixed expression is valid")
}

#[derive(Debug)]
pub struct Line {
    /// With its continuation lines joined to it.
    pub text: String,
    /// The directive of the compute construct that it lies in.
    pub construct: Option<usize>,
    /// The directives of the loops around it whose iterations may run in any order, outermost first.
    pub partitions: Vec<usize>,
    /// It is the header of a loop that this directive partitions.
    pub header_of: Option<usize>,
}

impl Line {
    /// What follows the sentinel, if it is a directive.
    pub fn directive(&self) -> Option<&str> {
        let code = self.text.trim_start();
        code.strip_prefix("#pragma acc ").or_else(|| code.strip_prefix("!$acc "))
    }

    pub fn opens_construct(&self) -> bool {
        let first = self.directive().and_then(|own| own.split([' ', '(']).next());
        matches!(first, Some("parallel" | "kernels" | "serial"))
    }

    /// What the parentheses of each clause of this name hold.
    pub fn arguments(&self, clause: &str) -> Vec<&str> {
        let (opening, directive) = (format!(" {clause}("), self.directive().unwrap_or_default());
        let inside = |(at, _)| {
            let (rest, mut depth) = (&directive[at + opening.len()..], 1);
            let closes = |c: char| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0
            };
            rest.split(closes).next().unwrap_or(rest)
        };
        directive.match_indices(&opening).map(inside).collect()
    }

    /// The variables that such clauses list.
    pub fn listed(&self, clause: &str) -> Vec<&str> {
        let lists = self.arguments(clause).into_iter().map(|list| match clause {
            "reduction" => list.split_once(':').map_or(list, |(_, names)| names),
            _ => list,
        });
        lists.flat_map(split_outside).collect()
    }

    /// The variable that holds its gang count, if one does.
    pub fn gang_variable(&self) -> Option<&str> {
        let is_name = |count: &&str| {
            count.starts_with(char::is_alphabetic)
                && WORD.find(count).is_some_and(|word| word.as_str() == *count)
        };
        self.arguments("num_gangs").into_iter().find(is_name)
    }

    fn has(&self, word: &str) -> bool {
        self.directive().is_some_and(|own| own.split([' ', '(']).any(|other| other == word))
    }

    /// How many loops it says may run in any order.
    fn partitioned(&self, construct: &Line) -> usize {
        let free = self.has("independent") || construct.has("parallel") && !self.has("auto");
        let collapsed = self.arguments("collapse").first().and_then(|count| count.parse().ok());
        let count = collapsed.unwrap_or(self.listed("tile").len().max(1));
        if self.has("loop") && !self.has("seq") && !self.has("end") && free { count } else { 0 }
    }

    /// How many blocks it opens, less those that it closes.
    fn nesting(&self, fortran: bool) -> isize {
        let code = self.text.trim();
        if fortran {
            let closes = code.contains("end do") || code.ends_with(" continue");
            isize::from(DO.is_match(code)) - isize::from(closes)
        } else {
            code.matches('{').count() as isize - code.matches('}').count() as isize
        }
    }
}

/// The pieces between the commas that lie outside all brackets.
pub fn split_outside(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        c == ',' && depth == 0
    };
    list.split(separates).map(str::trim).collect()
}

fn joined(text: &str, fortran: bool) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        match lines.last_mut() {
            Some(last) if last.ends_with(if fortran { '&' } else { '\\' }) => {
                last.pop();
                *last += line.trim_start().trim_start_matches("!$acc").trim_start_matches('&');
            }
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

pub fn read(text: &str, fortran: bool) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    // Each open directive, with the depth at which what it applies to ends.
    let mut construct = None::<(usize, usize)>;
    let mut partitions = Vec::<(usize, usize)>::new();
    let (mut depth, mut awaited) = (0, (0, 0));
    for (at, text) in joined(text, fortran).into_iter().enumerate() {
        let around = partitions.iter().map(|own| own.0).collect();
        let (inside, header_of) = (construct.map(|own| own.0), None);
        let mut line = Line { text, construct: inside, partitions: around, header_of };
        let nesting = line.nesting(fortran);
        if line.opens_construct() {
            construct = Some((at, depth));
        }
        if line.directive().is_some() {
            let opening = construct.map(|(own, _)| lines.get(own).unwrap_or(&line));
            awaited = (at, opening.map_or(0, |opening| line.partitioned(opening)));
        } else if awaited.1 > 0 && nesting > 0 {
            (line.header_of, awaited.1) = (Some(awaited.0), awaited.1 - 1);
            partitions.extend((awaited.1 == 0).then_some((awaited.0, depth)));
        }
        depth = depth.saturating_add_signed(nesting);
        partitions.retain(|&(_, end)| depth > end);
        construct = construct.filter(|&(own, end)| match lines.get(own) {
            Some(opening) if fortran && !opening.has("loop") => {
                !(line.has("end")
                    && (line.has("parallel") || line.has("kernels") || line.has("serial")))
            }
            Some(_) => depth > end || nesting >= 0 && !line.text.ends_with(';'),
            None => true,
        });
        lines.push(line);
    }
    lines
}

/// The program without its directives.
pub fn sequential(text: &str, fortran: bool) -> String {
    let code = read(text, fortran).into_iter().filter(|line| line.directive().is_none());
    code.map(|line| line.text + "\n").collect()
}
