//! Host code that uses the array `a` in a way that is easy to miss. No transformation may miss it.
//!
//! A case starts with `=== reads NAME` or `=== writes NAME`. It has three parts, with `--` between
//! them: what stands above the main program, what that starts with, and the use.

use crate::patches::patched;

const C: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n@top
int main(void) {\n@setup\n@open\nfor (int t = 1; t < 6; t++) {
#pragma acc parallel loop copy(a[0:16])\nfor (int i = 0; i < 16; i++) a[i] += t + i;\n@inside\n}\n@after\n}\n";

const FORTRAN: &str = "@top\nprogram p\n@setup\n@open\ndo k = 1, 5\n!$acc parallel loop copy(a)
do i = 1, 16\na(i) = a(i) + k + i\nend do\n@inside\nend do\n@after\nend program\n";

struct Case {
    name: String,
    writes: bool,
    parts: Vec<String>,
}

impl Case {
    fn is_fortran(&self) -> bool {
        self.name.ends_with("f90")
    }

    fn directive(&self, text: &str) -> String {
        match self.is_fortran() {
            true => format!("!$acc {text}"),
            false if self.parts[1].contains("*a =") => {
                format!("#pragma acc {}", text.replace("(a)", "(a[0:16])"))
            }
            false => format!("#pragma acc {text}"),
        }
    }

    /// The program's main part after a transformation, or `None` if that changes nothing.
    fn after(&self, transformation: &str, [open, inside, after]: [&str; 3]) -> Option<String> {
        let parts = [&self.parts[0], &self.parts[1], open, inside, after];
        let marks = ["@top", "@setup", "@open", "@inside", "@after"];
        let template = if self.is_fortran() { FORTRAN } else { C };
        let text =
            marks.iter().zip(parts).fold(template.to_owned(), |text, it| text.replace(it.0, it.1));
        let changed = patched(transformation, &[(&self.name, text.clone())]).remove(0);
        (changed != text).then_some(changed)
    }

    /// The transformations that take no notice of the use.
    fn missed_by(&self) -> Vec<&'static str> {
        let used = &self.parts[2];
        let is_updated = |text: &String| {
            text.contains(if self.writes { "update device(" } else { "update self(" })
        };
        let open = self.directive("data copy(a)");
        let close = if self.is_fortran() { "!$acc end data" } else { "" };
        let [fetch, send] = ["update self(a)", "update device(a)"].map(|it| self.directive(it));
        let updated = format!("{fetch}\n{used}\n{send}");
        let waits_inside = |text: &String| text.matches("wait(1)").count() > 1;
        let copies_back = |text: &String| text.contains("copy(a");
        let noticed = [
            ("data", self.after("data", ["", used, ""]).as_ref().is_none_or(is_updated)),
            (
                "updates",
                self.after("updates", [&open, &updated, close]).as_ref().is_none_or(is_updated),
            ),
            ("copies", self.writes || self.after_one_region(used).as_ref().is_none_or(copies_back)),
            ("async", self.after("async", [&open, used, close]).as_ref().is_none_or(waits_inside)),
        ];
        noticed.into_iter().filter(|it| !it.1).map(|it| it.0).collect()
    }

    /// `copies`, where the loop lies in a `data` construct that only the use follows.
    fn after_one_region(&self, used: &str) -> Option<String> {
        let close = if self.is_fortran() { "!$acc end data\n" } else { "" };
        let later = match self.is_fortran() {
            true => "!$acc serial\nk = 0\n!$acc end serial",
            false => "#pragma acc serial\n{ }",
        };
        let after = format!("{close}{later}\n{used}");
        let text = self.after("copies", [&self.directive("data copy(a)"), "", &after])?;
        Some(text.lines().filter(|line| line.contains("acc data")).collect())
    }
}

fn cases(extension: &str, text: &str) -> Vec<Case> {
    let case = |text: &str| {
        let (head, body) = text.split_once('\n').unwrap();
        let (verb, name) = head.split_once(' ').unwrap();
        let parts: Vec<String> =
            format!("\n{body}").split("\n--").map(|it| it.trim().into()).collect();
        assert_eq!(parts.len(), 3, "{name}");
        Case { name: format!("{name}.{extension}"), writes: verb == "writes", parts }
    };
    text.split("=== ").skip(1).map(case).collect()
}

fn assert_noticed(extension: &str, text: &str) {
    let all = cases(extension, text);
    let missed =
        all.iter().map(|case| (&case.name, case.missed_by())).filter(|it| !it.1.is_empty());
    assert_eq!(missed.collect::<Vec<_>>(), []);
}

#[test]
fn uses_in_c_are_noticed() {
    assert_noticed("c", include_str!("c.txt"));
}

#[test]
fn uses_in_cpp_are_noticed() {
    assert_noticed("cpp", include_str!("cpp.txt"));
}

#[test]
fn uses_in_fortran_are_noticed() {
    assert_noticed("f90", include_str!("f90.txt"));
}

#[test]
fn code_that_leaves_the_array_alone_hinders_nothing() {
    let all = ["data", "updates", "copies", "async"];
    let c = "=== reads idle\n--\ndouble a[16] = {0}, b[2] = {0};\n--\nb[1] += sizeof a;";
    let fortran = "=== reads idle\n--\nreal :: a(16), b(2)\na = 0\n--\nb(1) = size(a)";
    for (extension, text) in [("c", c), ("cpp", c), ("f90", fortran)] {
        assert_eq!(cases(extension, text)[0].missed_by(), all, "{extension}");
    }
}

/// None of these is in any language, so no rule can have been written for them.
#[test]
fn a_form_that_is_not_known_is_opaque() {
    let in_c = ["with (b) do_something;", "b[0] ?? 2;", "spin b until 3;", "yield b[0] b[1];"];
    let in_fortran = ["twiddle b", "rotate (b) with 3", "lock (b) now", "sync images b"];
    let c = in_c.map(|form| ("c", format!("double a[16], b[2];\n--\n{form}")));
    let fortran = in_fortran.map(|form| ("f90", format!("real :: a(16), b(2)\n--\n{form}")));
    for (extension, text) in c.into_iter().chain(fortran) {
        let case = &cases(extension, &format!("=== reads unknown\n--\n{text}"))[0];
        // It names only `b`, but may jump.
        let open = case.directive("data copy(a)");
        let close = if case.is_fortran() { "!$acc end data" } else { "" };
        assert_eq!(case.after("data", ["", &case.parts[2], ""]), None, "{text}");
        assert_eq!(case.after("async", [&open, &case.parts[2], close]), None, "{text}");
        // Before the loop, it may give `a` another name.
        let earlier = case.parts[2].replace('b', "a");
        assert_eq!(case.after("data", [&earlier, "", ""]), None, "{text}");
    }
}
