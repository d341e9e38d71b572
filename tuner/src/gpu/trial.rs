//! Writes the source of a trial: a region's cases side by side, in a loop that the agent drives.

use acctune_loops::Output;
use acctune_source::Language;
use acctune_wire::hook;

/// How many characters of an output's expression go on one line of Fortran.
const FORTRAN_WIDTH: usize = 48;

pub struct TrialRegion<'a> {
    pub language: Language,
    pub number: u32,
    pub outputs: &'a [Output],
    pub original: &'a [u8],
    /// Case `hook::FIRST_VARIANT` and up.
    pub variants: &'a [Vec<u8>],
}

/// The expression for one of the run-time sizes that the agent sets for each case.
pub fn knob(language: Language, index: usize) -> String {
    let place = hook::FIRST_KNOB + index;
    if language.is_fortran() {
        format!("acctune_m({place})")
    } else {
        format!("acctune_m[{place}]")
    }
}

/// Completes a file that holds trials. C declares the hook at its top, because GCC forgets the
/// symbol's name where that is given inside a template.
pub fn complete_file(language: Language, bytes: &mut Vec<u8>) {
    if !language.is_fortran() {
        let top = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let line = format!(
            "extern long acctune_hook(long *, const void *) __asm__(\"{}\");\n",
            hook::SYMBOL
        );
        bytes.splice(top..top, line.bytes());
    }
}

fn flags(output: &Output) -> i64 {
    i64::from(output.is_array) * hook::IS_ARRAY
        + i64::from(output.overwritten) * hook::IS_OVERWRITTEN
}

/// The pieces of a trial that depend on the language.
struct Frame {
    opening: String,
    /// Comes between cases, and starts the one with this number.
    label: fn(u32) -> String,
    closing: String,
}

impl TrialRegion<'_> {
    /// Whole lines that replace the region.
    pub fn text(&self) -> Vec<u8> {
        let frame = if self.language.is_fortran() { self.fortran() } else { self.c() };
        let mut text = frame.opening.into_bytes();
        let variants = (hook::FIRST_VARIANT..).zip(self.variants.iter().map(Vec::as_slice));
        text.extend(self.original);
        for (number, case) in [(hook::NOTHING, &b""[..])].into_iter().chain(variants) {
            text.extend(format!("\n{}\n", (frame.label)(number)).bytes());
            text.extend(case);
        }
        text.extend(format!("\n{}", frame.closing).bytes());
        text
    }

    fn c(&self) -> Frame {
        let call = |operation: i64, subject: &str| {
            format!(
                "(acctune_m[{}] = {operation}, acctune_hook(acctune_m, {subject}))",
                hook::OPERATION
            )
        };
        let mut watches = String::new();
        for (index, output) in self.outputs.iter().enumerate() {
            let element = &output.expression;
            for (place, value) in [
                (hook::OUTPUT, index.to_string()),
                (hook::FLAGS, flags(output).to_string()),
                (hook::TYPE_CLASS, format!("__builtin_classify_type({element})")),
                (hook::ELEMENT_BYTES, format!("(long)sizeof({element})")),
            ] {
                watches += &format!("acctune_m[{place}] = {value};\n");
            }
            let address = format!("(const void *)&({element})");
            watches += &format!("(void){};\n", call(hook::WATCH_ADDRESS, &address));
        }
        Frame {
            opening: format!(
                "{{\nlong acctune_m[{}], acctune_case;\nacctune_m[0] = {};\nacctune_m[{}] = {};\n\
                 {watches}do {{\nacctune_case = {};\nswitch (acctune_case) {{\ndefault: {{\n",
                hook::LENGTH,
                hook::MAGIC,
                hook::REGION,
                self.number,
                call(hook::NEXT, "0"),
            ),
            label: |number| format!("}} break;\ncase {number}: {{"),
            closing: format!(
                "}} break;\n}}\n}} while (acctune_case != {});\n(void){};\n}}\n",
                hook::LEAVE,
                call(hook::LEFT, "0")
            ),
        }
    }

    /// Valid in both source forms. A Fortran compiler takes it that no procedure keeps an argument's
    /// address, so the outputs are passed on both sides of the call that compares and restores them.
    fn fortran(&self) -> Frame {
        let lines =
            |text: &str| text.lines().map(|line| format!("      {line}\n")).collect::<String>();
        let set = |place: usize, value: i64| lines(&format!("acctune_m({place}) = {value}"));
        let continuation =
            if self.language == Language::FortranFixed { "\n     &" } else { "&\n     &" };
        let mut watches = set(hook::OPERATION, hook::WATCH_DESCRIPTOR);
        for (index, output) in self.outputs.iter().enumerate() {
            watches += &(set(hook::OUTPUT, index as i64) + &set(hook::FLAGS, flags(output)));
            watches += "      acctune_none = acctune_hook(acctune_m,";
            for piece in output.expression.as_bytes().chunks(FORTRAN_WIDTH) {
                watches += &format!("{continuation}{}", String::from_utf8_lossy(piece));
            }
            watches += ")\n";
        }
        let declarations = lines(&format!(
            "block\nuse, intrinsic :: iso_c_binding, only: acctune_k => c_long\ninterface\n\
             function acctune_hook(m, x) bind(c, name='{}')\nimport :: acctune_k\n\
             integer(acctune_k) :: acctune_hook, m(*)\ntype(*), dimension(..), optional :: x\n\
             end function\nend interface\ninteger(acctune_k) :: acctune_m(0:{})\n\
             integer(acctune_k) :: acctune_case, acctune_none",
            hook::SYMBOL,
            hook::LENGTH - 1
        ));
        Frame {
            opening: [
                declarations,
                set(0, hook::MAGIC),
                set(hook::REGION, self.number.into()),
                lines("do"),
                watches.clone(),
                set(hook::OPERATION, hook::NEXT),
                lines("acctune_case = acctune_hook(acctune_m)"),
                watches,
                lines("select case (acctune_case)\ncase default"),
            ]
            .concat(),
            label: |number| format!("      case ({number})"),
            closing: [
                lines(&format!("end select\nif (acctune_case == {}) exit\nend do", hook::LEAVE)),
                set(hook::OPERATION, hook::LEFT),
                lines("acctune_none = acctune_hook(acctune_m)\nend block"),
            ]
            .concat(),
        }
    }
}
