//! Rewrites GCC's PTX so that each load can report its address first.

use std::fmt::Write;

use cupti_sys::driver::DevicePointer;

/// The object that defines the function which probes call.
pub const RECEIVER: &str = include_str!("tools/read.ptx");

const END_OF_PREAMBLE: &str = "// END PREAMBLE";
const DECLARATION: &str = ".extern .func acctune_read(.param .u64 table, .param .u64 address, \
                           .param .u32 kind);";

/// Whether the object can read the program's arrays. GCC turns some loops into calls of `memcpy`.
fn reads_arrays(object: &str) -> bool {
    object.contains(".entry ")
        || ["memcpy", "memmove"].iter().any(|name| object.contains(&format!("DEF: {name}\n")))
}

/// The probes do nothing while the word at `switch` is 0. Otherwise it is their table's address.
pub fn probed(object: &str, switch: DevicePointer) -> String {
    if !reads_arrays(object) {
        return object.to_owned();
    }
    let mut text = String::with_capacity(4 * object.len());
    for line in object.lines() {
        for read in Read::all_in(line) {
            read.write_probe(&mut text, switch);
        }
        text.extend([line, "\n"]);
        if line == END_OF_PREAMBLE {
            text.extend([DECLARATION, "\n"]);
        }
    }
    text
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Read<'a> {
    /// The instruction's predicate, such as `!%r5`.
    guard: Option<&'a str>,
    base: &'a str,
    offset: i64,
    bytes: u32,
    float: bool,
}

impl<'a> Read<'a> {
    /// The elements that a line loads from what may be global memory, or updates atomically.
    fn all_in(line: &'a str) -> impl Iterator<Item = Self> {
        Self::first_in(line).into_iter().flat_map(|(first, count)| {
            let step = i64::from(first.bytes);
            (0..count).map(move |index| Self { offset: first.offset + index * step, ..first })
        })
    }

    fn first_in(line: &'a str) -> Option<(Self, i64)> {
        let (guard, instruction) = match line.trim_start().strip_prefix('@') {
            Some(guarded) => {
                let register = guarded.find('%')?;
                let (guard, rest) =
                    guarded.split_at(register + guarded[register..].find([' ', '\t'])?);
                (Some(guard.trim()), rest.trim_start())
            }
            None => (None, line.trim_start()),
        };
        let (opcode, operands) = instruction.split_once([' ', '\t'])?;
        let parts: Vec<&str> = opcode.split('.').collect();
        let elsewhere = |part: &&str| ["param", "shared", "local", "const"].contains(part);
        if !["ld", "atom", "red"].contains(&parts[0]) || parts.iter().any(elsewhere) {
            return None;
        }
        let (class, bits) = parts.last()?.split_at_checked(1)?;
        let bytes = bits.parse::<u32>().ok().filter(|bits| *bits <= 64)? / 8;
        let count = parts.iter().find_map(|part| part.strip_prefix('v')?.parse().ok());
        let address = operands.split_once('[')?.1.split_once(']')?.0;
        let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
        let (base, offset) = (base.trim(), offset.trim().parse().ok()?);
        // A variable is named only where its state space is.
        (base.starts_with('%') || parts.contains(&"global")).then_some(())?;
        let read = Self { guard, base, offset, bytes, float: class == "f" && bytes >= 4 };
        Some((read, count.unwrap_or(1)))
    }

    fn write_probe(self, text: &mut String, switch: DevicePointer) {
        let Self { guard, base, offset, bytes, float } = self;
        let kind = bytes + 16 * u32::from(float);
        let on = match guard {
            Some(guard) => format!("setp.ne.and.u64 %acctune_on, %acctune_table, 0, {guard};"),
            None => "setp.ne.u64 %acctune_on, %acctune_table, 0;".to_owned(),
        };
        let _ = writeln!(
            text,
            "{{\n.reg .u64 %acctune_table, %acctune_at;\n.reg .pred %acctune_on;\n\
             mov.u64 %acctune_table, {switch};\nld.global.u64 %acctune_table, [%acctune_table];\n\
             {on}\n@!%acctune_on bra $acctune_off;\n\
             mov.u64 %acctune_at, {base};\nadd.s64 %acctune_at, %acctune_at, {offset};\n\
             {{\n.param .u64 %acctune_0;\n.param .u64 %acctune_1;\n.param .u32 %acctune_2;\n\
             st.param.u64 [%acctune_0], %acctune_table;\nst.param.u64 [%acctune_1], %acctune_at;\n\
             st.param.u32 [%acctune_2], {kind};\n\
             call acctune_read, (%acctune_0, %acctune_1, %acctune_2);\n}}\n$acctune_off:\n}}"
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads(line: &str) -> Vec<(Option<&str>, &str, i64, u32, bool)> {
        Read::all_in(line).map(|it| (it.guard, it.base, it.offset, it.bytes, it.float)).collect()
    }

    #[test]
    fn loads_and_atomic_updates_of_global_memory_are_probed() {
        assert_eq!(reads("ld.f64 %r5,[%r7+-8];"), [(None, "%r7", -8, 8, true)]);
        assert_eq!(reads("@ ! %r2 ld.s8 %r5,[%r7];"), [(Some("! %r2"), "%r7", 0, 1, false)]);
        assert_eq!(reads("atom.add.u32 _,[%r1],%r2;"), [(None, "%r1", 0, 4, false)]);
        assert_eq!(reads("\tld.global.f32\t%r1, [field+4];"), [(None, "field", 4, 4, true)]);
        let pair = reads("ld.v2.u64 %r9,[%r3+16];");
        assert_eq!(pair, [(None, "%r3", 16, 8, false), (None, "%r3", 24, 8, false)]);
    }

    #[test]
    fn stores_and_other_state_spaces_are_not() {
        for line in
            ["st.f64 [%r1],%r2;", "ld.param.u64 %ar0,[%in_ar0];", "ld.shared.u32 %r1,[%r2];"]
        {
            assert_eq!(reads(line), []);
        }
        let library = "// END PREAMBLE\n// BEGIN GLOBAL FUNCTION DEF: exp\nld.f64 %r1,[%r2];\n";
        assert_eq!(probed(library, 8), library);
        assert!(probed(&library.replace("exp", "memcpy"), 8).contains("call acctune_read"));
    }
}
