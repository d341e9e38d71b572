//! Lets one thread show the faults of a schedule that running it in order would hide.
//!
//! The header of a partitioned loop stays as it is, for GCC to count. Its body sees the index that
//! the driver's `shuffled` gives instead, and starts with its private variables spoilt.

use std::sync::LazyLock;

use regex::Regex;

use crate::lines::{self, Line, regex, split_outside};

pub const C_DECLARATIONS: &str = "#pragma acc routine seq
long shuffled(long index, long first, long last, long step);
#pragma acc routine seq
void spoil(long address, long bytes);
void check_gangs(long count);
";

pub const FORTRAN_DECLARATIONS: &str = "module driver
  interface
    pure integer(8) function shuffled(index, first, last, step) bind(c)
      !$acc routine seq
      integer(8), value :: index, first, last, step
    end function
    subroutine spoil(address, bytes) bind(c)
      !$acc routine seq
      integer(8), value :: address, bytes
    end subroutine
    pure subroutine check_gangs(count) bind(c)
      integer(8), value :: count
    end subroutine
  end interface
end module
";

static FOR: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^\s*for \([^=;]*?(\w+) = ([^;]+); (\w+) (<=|<|>=|>|!=) ([^;]+); ([^;]+)\) \{$")
});
static DO: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*(?:\w+: *)?do (\w+) = ([^!]+)$"));

/// The index of a loop, and a call that gives another of its values. No macro is spelt `Int`.
fn other_value(header: &str, fortran: bool) -> Option<(String, String)> {
    if fortran {
        let parts = DO.captures(header)?;
        let (index, mut range) = (&parts[1], split_outside(parts.get(2)?.as_str()));
        range.resize(3, "1");
        let long: Vec<_> =
            [index].into_iter().chain(range).map(|own| format!("Int({own}, 8)")).collect();
        return Some((index.into(), format!("Int(shuffled({}), kind({index}))", long.join(", "))));
    }
    let parts = FOR.captures(header).filter(|parts| parts[1] == parts[3])?;
    let (index, first, test, limit, change) =
        (&parts[1], &parts[2], &parts[4], &parts[5], &parts[6]);
    let sign = if change.contains("--") || change.contains("-=") { "-" } else { "" };
    let step = match change.split_once("+=").or(change.split_once("-=")) {
        Some((_, amount)) => format!("{sign}(long)({amount})"),
        None => (!change.contains('=')).then(|| format!("{sign}1"))?,
    };
    let beyond = match test {
        "<=" | ">=" => "0",
        "<" => "1",
        ">" => "-1",
        _ => &step,
    };
    let range = format!("(__typeof__({index}))({first}), (long)({limit}) - ({beyond})");
    Some((index.into(), format!("shuffled({index}, {range}, {step})")))
}

/// The lines that open and close the body of the loops of `directive`.
fn wrapping(all: &[Line], directive: usize, fortran: bool) -> (String, String) {
    let headers = all.iter().filter(|line| line.header_of == Some(directive));
    let Some(values) =
        headers.map(|line| other_value(&line.text, fortran)).collect::<Option<Vec<_>>>()
    else {
        return Default::default();
    };
    let (mut opening, mut closing) = (String::new(), String::new());
    for (index, value) in &values {
        if fortran {
            opening += &format!("associate ({index} => {value})\n");
            closing += "end associate\n";
        } else {
            opening += &format!(
                "__typeof__({index}) {index}_ = {value}; {{ __typeof__({index}) {index} = {index}_;\n"
            );
            closing += "}\n";
        }
    }
    let has_address = |name: &&str| {
        !all.iter().any(|line| {
            line.text.contains("register ")
                && lines::WORD.find_iter(&line.text).any(|word| word.as_str() == *name)
        })
    };
    let private = all[directive].listed("private").into_iter().filter(has_address);
    for name in private.filter(|name| values.iter().all(|(index, _)| index != name)) {
        opening += &match fortran {
            true => format!("call spoil(loc({name}), sizeof({name}))\n"),
            false => format!("spoil((long)&{name}, sizeof {name});\n"),
        };
    }
    (opening, closing)
}

pub fn shuffled(text: &str, fortran: bool) -> String {
    let all = lines::read(text, fortran);
    let (mut result, mut closings) = (String::new(), Vec::new());
    for (at, line) in all.iter().enumerate() {
        let after = all.get(at + 1).map_or(&[][..], |next| &next.partitions);
        if after.len() < line.partitions.len() {
            result.extend(closings.pop());
        }
        // The host ignores a gang count, so one that a variable holds is checked apart.
        let is_set =
            |name: &&str| all[..at].iter().any(|own| own.text.contains(&format!("{name} =")));
        match line.gang_variable().filter(is_set) {
            Some(name) if fortran => result += &format!("call check_gangs(Int({name}, 8))\n"),
            Some(name) => result += &format!("check_gangs({name});\n"),
            None => {}
        }
        result += &format!("{}\n", line.text);
        if fortran && line.text.starts_with("module ") {
            result += "use driver\n";
        } else if !fortran && line.directive().is_some_and(|own| own.starts_with("routine")) {
            // GCC would ask for a `declare` directive for this sanitizer's own tables.
            result += "__attribute__((no_sanitize_undefined))\n";
        }
        if let Some(&directive) = after.get(line.partitions.len()) {
            let (opening, closing) = wrapping(&all, directive, fortran);
            result += &opening;
            closings.push(closing);
        }
    }
    result
}
